"""A results folder of record format 1, as 0.3.0 wrote it with an earlier model from a synthetic slice.

`reviewed` was confirmed with its canal erased. The check pictures and the page were deleted to save room.
"""

import shutil
from pathlib import Path

import pytest
import SimpleITK as sitk

from results_folders import DOUBT, label, result, summary, table, work_in
from spine_label.batch import job
from spine_label.batch.review import ResultsFolder
from spine_label.masks.values import CANAL_VALUE, label_value
from spine_label.model import SHIPPED_MODEL

STATUSES = {"doubt": "doubtful", "broken": "failed", "plain": "labeled", "reviewed": "checked"}


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored" / "results-1.zip", tmp_path)
    work_in(tmp_path, monkeypatch)
    monkeypatch.setattr(job, "PROGRAM", "A later SpineLabel")


def statuses():
    return {name: row["status"] for name, row in summary().items()}


def test_it_opens_whole_for_review():
    folder = ResultsFolder("out")
    assert [(row.name, row.status) for row in folder.rows()] == list(STATUSES.items())
    doubt, reviewed = folder.open("doubt"), folder.open("reviewed")
    for name, disc in result("doubt")["discs"].items():
        assert doubt.outcome.labeling.discs[name].center == pytest.approx(disc["center"], abs=0.001)
    assert DOUBT in doubt.outcome.labeling.warnings
    assert reviewed.outcome.labeling.confirmed_by == "A. B."
    values = sitk.GetArrayViewFromImage(reviewed.masks)
    assert (label_value("L4") in values, CANAL_VALUE in values) == (True, False)
    folder.save("doubt", doubt.outcome.use_other_count(), doubt.image)
    assert (statuses()["doubt"], summary()["doubt"]["bottom_disc"]) == ("checked", "L4/L5")


def test_after_an_update_the_same_command_keeps_its_results_and_applies_the_decisions():
    def rows_of_plain():
        return [(row["level"], row["s"], row["model"]) for row in table("out/measures.csv") if row["name"] == "plain"]

    before = rows_of_plain()
    Path("out/decisions.csv").write_text("name,decision\ndoubt,confirm\n")
    label()
    assert statuses() == STATUSES | {"doubt": "checked"}
    assert rows_of_plain() == before != []
    assert Path("out/plain_check.png").exists()


@pytest.mark.parametrize("option", [("--model", str(SHIPPED_MODEL)), ("--method", "thesis")])
def test_its_results_are_not_passed_off_as_those_of_a_model_or_method_that_is_asked_for(option):
    label(*option)
    assert statuses() == STATUSES | {"doubt": "failed", "plain": "failed"}
