"""No figure counts a scan that the network was trained on."""

import json
import shutil
from dataclasses import replace

import pytest
import SimpleITK as sitk

from spine_label import SpineLabelError, label, read_scan
from spine_label.annotations.annotation import Annotation
from spine_label.annotations.examples import load_examples
from spine_label.annotations.fingerprint import fingerprint
from spine_label.cases import find_cases
from spine_label.cli import main, training_job
from spine_label.evaluation.folds import Fold, cross_validate
from spine_label.evaluation.held_out import with_figures
from spine_label.evaluation.runs import evaluate
from spine_label.model import load_model, save_model
from spine_label.writing.markups import write_annotation

NOTE = "The network was trained on 1 of the 2 scans"


@pytest.fixture
def folder(data, tmp_path):
    """With the cases `new` and `seen`, under other names and in another format than their sources."""
    for source, name in (("test/sudirman_0011", "new"), ("train/sudirman_0017", "seen")):
        sitk.WriteImage(sitk.DICOMOrient(read_scan(data / f"{source}.nii.gz"), "RAS"), tmp_path / f"{name}.nrrd")
        shutil.copy(data / f"{source}.mrk.json", tmp_path / f"{name}.mrk.json")
    return tmp_path


@pytest.fixture
def model(data):
    shipped, seen = load_model(), fingerprint(read_scan(data / "train" / "sudirman_0017.nii.gz"))
    return replace(shipped, network=replace(shipped.network, seen=(seen,)))


def test_the_command_leaves_a_seen_scan_out_and_says_so(folder, model, capsys):
    save_model(model, folder / "model")
    options = ["--model", str(folder / "model"), "--seeds", "none", "-o", str(folder / "out")]
    assert main(["evaluate", str(folder), *options]) == 0
    assert list(json.loads((folder / "out" / "summary.json").read_text())["groups"]["source"]) == ["new"]
    assert capsys.readouterr().err.count(NOTE) == 1
    assert NOTE in (folder / "out" / "report.html").read_text("utf-8")


def test_python_and_the_card_leave_it_out_but_a_method_without_a_network_counts_it(folder, model, caplog):
    new, seen = cases = find_cases(folder)
    assert [run.case for run in evaluate(cases, model=model, seeds="none")] == [new]
    assert NOTE in caplog.text
    assert len(evaluate(cases, "local-etm", model, seeds="none")) == 2
    with pytest.raises(SpineLabelError, match="every one of these scans"):
        evaluate([seen], model=model)
    card = with_figures(replace(model, card=""), load_examples(cases)).card
    assert "| Scans | 1 | 1 |" in card and NOTE in card


def test_cross_validation_learns_from_a_seen_scan_and_never_tests_on_it(folder, model, monkeypatch):
    monkeypatch.setattr("spine_label.evaluation.folds.load_model", lambda: model)
    new, seen = find_cases(folder)
    assert [run.case for run in cross_validate([Fold([new], [seen]), Fold([seen], [new])], seeds="none")] == [new]


def test_the_module_holds_out_neither_a_seen_scan_nor_a_models_draft(data, folder, model):
    scan = shutil.copy(data / "train" / "sudirman_0092.nii.gz", folder / "unconfirmed.nii.gz")
    draft = Annotation.from_labeling(label(scan))
    draft.descriptions = dict.fromkeys(draft.descriptions, "model-labelled")
    write_annotation(draft, folder / "unconfirmed.mrk.json")
    assert training_job._held_out_subjects(load_examples(find_cases(folder)), model) == {"new"}
