"""Going through a results folder in the SpineLabel module."""

import csv
import json
import shutil

import pytest
import SimpleITK as sitk
import slicer

from doubtful import in_doubt
from scan_files import saved
from slicer_tests.clinician import Clinician, scene_contents
from spine_label import Labeling
from spine_label.batch.review import ResultsFolder
from spine_label.batch.saving import save_result
from spine_label.batch.store import Store
from spine_label.batch.summary import write_summary
from spine_label.cli import main
from spine_label.correcting import Outcome
from spine_label.demo.synthetic import synthetic_scan
from spine_label.model import load_model
from spine_label.reading.annotation import read_annotation
from spine_label.reading.working_scan import WorkingScan


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """The scan `b` is doubtful, `a` is sure, and `c` is no scan."""
    folder = tmp_path_factory.mktemp("cohort")
    image, truth, _ = synthetic_scan(slices=3)
    saved(image, folder / "scans" / "a.nrrd")
    saved(sitk.Cast(image, sitk.sitkFloat32) * 2, folder / "scans" / "b.nrrd")
    (folder / "scans" / "c.nrrd").write_text("damaged")
    seeds = ("{},L4/L5,{},{},{}".format(name, *truth.discs["L4/L5"]) for name in "ab")
    (folder / "seeds.csv").write_text("\n".join(["scan,level,R,A,S", *seeds]))
    options = ["--seeds", folder / "seeds.csv", "--jobs", 1, "--format", "markups", "--format", "json"]
    main(list(map(str, ["label", folder / "scans", "-o", folder / "results", *options])))
    # Whatever the model makes of them.
    store = Store(folder / "results")
    for name, change in (("a", Labeling.confirm), ("b", in_doubt)):
        opened = ResultsFolder(store.folder).open(name)
        outcome = Outcome.of(change(opened.outcome.labeling))
        save_result(store, store.read(name), outcome, WorkingScan(opened.image), load_model())
    write_summary(store)
    return folder, truth


@pytest.fixture
def reviewer(host, cohort, tmp_path):
    shutil.copytree(cohort[0], tmp_path / "cohort")
    user = Clinician(host)
    user.truth, user.results = cohort[1].points, tmp_path / "cohort" / "results"
    user.ui.reviewSection.collapsed = False
    return user


def open_folder(reviewer, *answers):
    reviewer.host.answer(reviewer.results, *answers)
    reviewer.press("folderButton")


def test_a_doubtful_scan_comes_first_and_saving_refreshes_its_outputs_and_the_summary(host, reviewer):
    ui = reviewer.ui
    open_folder(reviewer)
    assert ui.reviewBox.currentText == "b (doubtful)" and reviewer.is_right()
    host.type(ui.checkerField, "A. B.")
    reviewer.press("otherCountButton")
    host.answer("OK")
    reviewer.press("saveButton")
    assert ui.reviewBox.currentText == "c (failed)" and "c.nrrd" in host.dialogs[-1]
    assert scene_contents() == [] and not ui.saveButton.enabled
    discs = read_annotation(reviewer.results / "b.mrk.json").discs
    assert discs["L4/L5"] == pytest.approx(reviewer.truth["L5/S1"], abs=4)
    document = json.loads((reviewer.results / "b_levels.json").read_text())
    assert document["confirmed"] and "L5/S1" not in document["discs"]
    with (reviewer.results / "summary.csv").open(encoding="utf-8-sig") as table:
        rows = {row["name"]: (row["status"], row["checked_by"]) for row in csv.DictReader(table)}
    assert rows["b"] == ("checked", "A. B.")
    reviewer.press("skipButton")
    assert ui.scanSelector.currentNode().GetName() == "a" and reviewer.is_right()
    reviewer.choose("reviewBox", "b (checked)")
    assert "confirmed by A. B." in ui.summaryLabel.text and reviewer.name_at("L5/S1") == "L4/L5"


def test_changes_are_dropped_only_after_a_question_and_a_moved_scan_is_not_saved(host, reviewer):
    open_folder(reviewer)
    before = (reviewer.results / "b.mrk.json").read_bytes()
    reviewer.press("shiftUpButton")
    host.answer("No")
    reviewer.choose("reviewBox", reviewer.ui.reviewBox.itemText(2))
    assert reviewer.ui.reviewBox.currentText == "b (doubtful)" and reviewer.name_at("L4") == "L3"
    reviewer.result.volume.SetOrigin(0, 0, 0)
    reviewer.wait()
    host.answer("OK")
    reviewer.press("saveButton")
    assert "was moved" in host.dialogs[-1] and (reviewer.results / "b.mrk.json").read_bytes() == before
    host.answer("Yes")
    reviewer.choose("reviewBox", "b (doubtful)")
    assert reviewer.is_right() and len(slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")) == 1


def test_scans_that_lie_elsewhere_are_asked_for(host, reviewer, tmp_path):
    (tmp_path / "far").mkdir()
    scans = (tmp_path / "cohort" / "scans").rename(tmp_path / "far" / "scans")
    open_folder(reviewer, scans)
    assert "is not found" in host.dialogs[-1] and reviewer.is_right()
