import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import slicer

from slicer_tests.annotator import Annotator, rows
from spine_label.annotations.annotation import DERIVED
from spine_label.model import SHIPPED_MODEL, load_model
from spine_label.writing.markups import write_annotation

CASES = ["sudirman_0017", "sudirman_0092", "sudirman_0177", "sudirman_0248", "sudirman_0332"]


@pytest.fixture
def user(host, data, tmp_path):
    """With five annotated slices, and a model directory that holds a former model."""
    user = Annotator(host, data / "train", tmp_path / "set")
    # The shipped network has seen the training scans, so only another can be held out.
    for path in (data / "test").glob(f"{CASES[-1]}.*"):
        shutil.copy(path, user.folder)
    user.start(annotated=CASES[:-1])
    user.directory = shutil.copytree(SHIPPED_MODEL, tmp_path / "my modèl")
    user.press("model", user.directory)
    user.process = user.widget.panel.training.process
    yield user
    user.process.cancel()
    host.wait_until(lambda: not user.process.running)


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def children(pid):
    return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_a_trained_model_is_compared_with_the_shipped_one_inspected_and_put_to_use(host, user):
    ui, draft = user.ui, user.truth(CASES[0])
    write_annotation(
        replace(draft, descriptions={"L4/L5": DERIVED}), user.folder / f"{CASES[0]}.mrk.json", overwrite=True
    )
    ui.advancedSection.collapsed = False
    host.type(ui.sourceLevelsBox, 64)
    host.choose(ui.biasCorrectionBox, "per-slice")
    user.press("train", "Yes")
    host.wait_until(lambda: "left." in ui.trainingLabel.text, 300)
    assert (ui.trainButton.enabled, ui.progressBar.visible, 0 < ui.progressBar.value < 100) == (False, True, True)
    user.wait_until(lambda: not user.process.running, 300)

    settings = load_model(user.directory).settings
    assert (settings.source_levels, settings.bias_correction) == (64, "per-slice")
    assert "4 scans, with 1 unconfirmed draft. It covers T11/T12 to L5/S1. Tested on 1 scan" in ui.outcomeLabel.text
    assert "Figures on held-out scans" in load_model(user.directory).card
    new, shipped = next(row[1:] for row in rows(ui.figureTable) if row[0] == "Discs found")
    assert min(float(new.split()[0]), float(shipped.split()[0])) > 80

    host.click_row(ui.worstTable, 0)
    assert user.logic.case == CASES[-1]
    result = user.logic.nodes.node("Result")
    labels = [result.GetNthControlPointLabel(index) for index in range(result.GetNumberOfControlPoints())]
    assert labels.count("") >= 3
    layers = slicer.app.applicationLogic().GetSliceLogic(host.views["Yellow"].node).GetBackgroundLayer()
    user.press("normalised")
    assert 2 <= len(np.unique(slicer.util.arrayFromVolume(layers.GetVolumeNode()))) <= 4
    user.press("normalised")
    assert layers.GetVolumeNode() is user.logic.volume

    user.press("use")
    assert slicer.util.selectedModule() == "SpineLabel"
    assert slicer.util.getModuleLogic("SpineLabel").model_directory == str(user.directory)


@pytest.mark.skipif(sys.platform != "linux", reason="finds the worker through /proc")
@pytest.mark.parametrize("end", ["cancel", "kill the worker", "kill the launcher", "reload"])
def test_an_interrupted_training_leaves_the_former_model_and_no_process(host, user, end):
    before = contents(user.directory)
    user.press("train", "Yes")
    host.wait_until(lambda: user.process.state["step"].startswith("Training"))
    launcher = user.process._process.processId()
    (worker,) = children(launcher)
    if end == "cancel":
        user.press("cancel")
    elif end == "reload":
        host.reload_module("SpineLabelTraining")
    else:
        host.answer("OK")
        os.kill(worker if "worker" in end else launcher, signal.SIGKILL)
    user.wait_until(lambda: not (user.process.running or is_alive(worker) or is_alive(launcher)), 20)
    assert contents(user.directory) == before
    if end != "reload":
        assert ("cancelled" if end == "cancel" else "failed") in user.ui.trainingLabel.text
        assert user.ui.trainButton.enabled


def test_the_worker_ends_when_slicer_is_gone(user, tmp_path):
    job = {"folder": str(user.folder), "directory": str(tmp_path / "new"), "settings": {}, "hold_out": False}
    (tmp_path / "job.json").write_text(json.dumps(job | {"overwrite": False}))
    command = [sys.executable, "-m", "spine_label.cli.training_job", tmp_path / "job.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as worker:
        worker.stdout.readline()
        worker.stdout.close()
    assert worker.returncode != 0
    assert not (tmp_path / "new").exists()


def test_all_bad_cases_are_listed_before_work_starts(host, user):
    gap = user.saved(CASES[-1])
    del gap.discs["L3/L4"]
    write_annotation(gap, user.folder / f"{CASES[-1]}.mrk.json", overwrite=True)
    (user.folder / f"{CASES[0]}.nii.gz").write_text("damaged")
    user.press("train", "Yes", "OK")
    host.wait_until(lambda: not user.process.running)
    assert [line.partition(":")[0] for line in host.dialogs[-1].splitlines()[1:]] == [CASES[0], CASES[-1]]
    assert user.process.state["fraction"] < 0.03


def test_training_asks_before_it_replaces_a_model_or_leaves_out_unsaved_edits(user):
    user.press("train", "No")
    user.open(CASES[0])
    user.drag("L4/L5", (0, 3, 0))
    user.press("train", "Cancel")
    assert not user.process.running


def test_a_failure_is_reported_with_its_own_cause(host, user, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import spine_label.training.fit as fit\n"
        "def fit_model(*_): raise TypeError('an argument is gone')\n"
        "fit.fit_model = fit_model\n"
    )
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), str(SHIPPED_MODEL.parents[1])]))
    user.press("train", "Yes", "OK")
    user.wait_until(lambda: not user.process.running)
    assert "an argument is gone" in host.dialogs[-1] and "memory" not in host.dialogs[-1]
