"""The rules for renumbering after a correction, and the words for levels."""

from itertools import pairwise
from math import dist

import numpy as np
import pytest

from doubtful import doubt_the_count
from spine_label import Labeler, SpineLabelError
from spine_label.anatomy import NUMBERINGS, STANDARD, Numbering
from spine_label.correcting import Correction, Outcome, label_afresh, levels
from spine_label.demo.synthetic import synthetic_scan, synthetic_spine
from spine_label.model import load_model


@pytest.fixture(scope="module")
def spine():
    image, truth = synthetic_spine()
    return Labeler(image), truth


def test_a_disc_added_below_the_lowest_one_becomes_the_lumbosacral_disc(spine):
    labeler, truth = spine
    outcome = label_afresh(labeler, {"L5/S1": truth.discs["L4/L5"]}, STANDARD, None)
    correction = Correction(outcome)
    correction.add(truth.discs["L5/S1"])
    found = correction.follow(labeler).labeling.discs
    assert all(dist(found[name].center, truth.discs[name]) < 5 for name in ("L2/L3", "L4/L5", "L5/S1"))


def test_the_name_that_the_user_gave_stands_when_a_disc_below_it_goes_and_comes_back(spine):
    labeler, truth = spine
    outcome = label_afresh(labeler, {"L1/L2": truth.discs["L1/L2"]}, STANDARD, None)
    for edit, argument in (("delete", "L3/L4"), ("add", truth.discs["L3/L4"])):
        correction = Correction(outcome)
        getattr(correction, edit)(argument)
        outcome = correction.follow(labeler)
        assert dist(outcome.labeling.discs["L1/L2"].center, truth.discs["L1/L2"]) < 5
    assert dist(outcome.labeling.discs["L5/S1"].center, truth.discs["L5/S1"]) < 5


def corrected(labeler, outcome, edit, *arguments):
    correction = Correction(outcome)
    edit(correction, *arguments)
    return correction.follow(labeler)


def test_excluding_a_true_disc_puts_the_names_beyond_it_in_doubt(spine):
    labeler, truth = spine
    found = labeler.label({"L4/L5": truth.discs["L4/L5"]}, excluded=[truth.discs["L2/L3"]])
    misnamed = [name for name, disc in found.discs.items() if dist(disc.center, truth.discs[name]) > 10]
    assert "L2/L3" in misnamed and set(misnamed) <= set(found.doubtful) and "L4/L5" not in found.doubtful
    assert any("There is room for a disc between L2/L3 and L3/L4" in warning for warning in found.warnings)


@pytest.mark.parametrize("is_confirmed", [False, True])
def test_a_results_points_given_back_are_as_doubtful_as_it_was(spine, monkeypatch, is_confirmed):
    labeler, truth = spine
    doubt_the_count(monkeypatch)
    first = corrected(labeler, label_afresh(labeler), Correction.move, "L3/L4", truth.discs["L3/L4"])
    for _ in range(2):
        saved = (first.confirm() if is_confirmed else first).annotation
        first = label_afresh(labeler, saved.discs | saved.vertebrae, descriptions=saved.descriptions)
        assert first.labeling.doubtful == ([] if is_confirmed else list(first.labeling.levels))
    assert is_confirmed or corrected(labeler, first, Correction.move, "L2", truth.vertebrae["L2"]).labeling.doubtful
    assert "L3/L4" not in corrected(labeler, first, Correction.rename, "L3/L4", "L3/L4").labeling.doubtful


def test_a_seed_in_the_top_vertebra_brings_no_warning_about_the_disc_beyond_the_scan(spine):
    labeler, _ = spine
    name, top = next(iter(labeler.label().levels.items()))
    assert name == "T11"
    result = labeler.label({name: top.center})
    assert (result.warnings, result.doubtful) == ([], [])


def test_the_other_count_is_confirmed_and_saved_with_its_model(spine, monkeypatch):
    labeler, truth = spine
    doubt_the_count(monkeypatch)
    outcome = Outcome.from_json(label_afresh(labeler).to_json())
    other = outcome.use_other_count("A. B.").labeling
    assert dist(other.discs["L3/L4"].center, truth.discs["L4/L5"]) < 5 and other.model == load_model().checksum
    assert (other.doubtful, other.warnings, other.confirmed, other.confirmed_by) == ([], [], True, "A. B.")
    with pytest.raises(SpineLabelError, match="no other count"):
        other.use_other_count()


def test_a_disc_deleted_after_confirming_brings_doubt_again(spine):
    labeler, _ = spine
    found = corrected(labeler, label_afresh(labeler).confirm(), Correction.delete, "L3/L4").labeling
    assert found.doubtful and not found.confirmed


@pytest.mark.parametrize(("edit", "arguments"), [("delete", ["C5"]), ("move", ["L4", (1, 2)]), ("rename", ["x", "L4"])])
def test_a_bad_correction_is_refused(spine, edit, arguments):
    with pytest.raises(SpineLabelError):
        getattr(Correction(label_afresh(spine[0])), edit)(*arguments)


@pytest.fixture(scope="module")
def neck():
    image, truth, _ = synthetic_scan("neck", slices=3)
    return Labeler(image), truth


def is_right(outcome, truth, *names):
    return all(dist(outcome.labeling.discs[name].center, truth.discs[name]) < 5 for name in names)


def test_a_neck_keeps_its_names_whatever_the_numbers_of_vertebrae(neck):
    labeler, truth = neck
    outcome = label_afresh(labeler, {"C4/C5": truth.discs["C4/C5"]})
    for numbering in (Numbering(6, 13), Numbering(4), STANDARD):
        outcome = corrected(labeler, outcome, Correction.count, numbering)
        assert is_right(outcome, truth, "C2/C3", "C6/C7")


def test_a_neck_is_counted_from_c2_across_a_deleted_disc_and_its_placed_points(neck):
    labeler, truth = neck
    outcome = corrected(labeler, label_afresh(labeler), Correction.move, "C3/C4", truth.discs["C3/C4"])
    outcome = corrected(labeler, outcome, Correction.delete, "C5/C6")
    assert is_right(outcome, truth, "C2/C3", "C3/C4", "C4/C5") and "C5/C6" in outcome.labeling.doubtful
    outcome = corrected(labeler, outcome, Correction.add, truth.discs["C5/C6"])
    assert is_right(outcome, truth, "C2/C3", "C5/C6", "C6/C7")


def test_a_cervical_disc_dragged_into_the_next_body_is_not_taken_for_the_next_disc(neck):
    labeler, truth = neck
    outcome = label_afresh(labeler, {"C2/C3": truth.discs["C2/C3"]})
    dropped = np.average([truth.discs["C4/C5"], truth.discs["C5/C6"]], axis=0, weights=(0.48, 0.52))
    assert dist(dropped, truth.discs["C5/C6"]) < 10
    found = corrected(labeler, outcome, Correction.move, "C4/C5", dropped)
    assert is_right(found, truth, "C2/C3", "C3/C4")


@pytest.mark.parametrize("seed", range(4))
def test_any_run_of_corrections_is_obeyed_or_refused_and_can_be_saved(spine, seed):
    (labeler, truth), random = spine, np.random.default_rng(seed)
    outcome = label_afresh(labeler, {"L3/L4": truth.discs["L3/L4"]}, STANDARD, None)
    obeyed = 0
    for _ in range(12):
        name = str(random.choice(list(outcome.labeling.levels)))
        edit, *arguments = (
            ("move", name, tuple(outcome.labeling.levels[name].center + random.uniform(-3, 3, 3))),
            ("add", truth.discs[random.choice(list(truth.discs))]),
            ("delete", name),
            ("shift", int(random.choice([-1, 1]))),
            ("count", NUMBERINGS[random.integers(9)]),
        )[random.integers(5)]
        correction = Correction(outcome)
        try:
            getattr(correction, edit)(*arguments)
            outcome = correction.follow(labeler)
        except SpineLabelError:
            continue
        obeyed += 1
        found = outcome.labeling.levels
        assert all(upper.center[2] > lower.center[2] for upper, lower in pairwise(outcome.labeling.discs.values()))
        for name, pin in outcome.instructions.pins_by_name.items():
            assert dist(found[name].center, pin.position) < (0.01 if pin.exact else 12)
        assert type(outcome).from_json(outcome.to_json()) == outcome
    assert obeyed >= 9


@pytest.mark.parametrize(
    ("name", "numbering", "words"),
    [
        ("L5/S1", STANDARD, "lowest full-sized disc"),
        ("L6/S1", Numbering(6), "lowest full-sized disc"),
        ("L4", STANDARD, "body of L4: the second vertebra up from the sacrum"),
        ("L4", Numbering(6), "the third vertebra up"),
        ("T13", Numbering(5, 13), "lowest vertebra with ribs"),
        ("T9/T10", STANDARD, "the 9th disc up"),
        ("C2", STANDARD, "body of C2: the vertebra with the dens"),
        ("C2/C3", STANDARD, "the first disc below C2"),
        ("C5", STANDARD, "the third vertebra below C2"),
        ("C5/C6", STANDARD, "the fourth disc below C2"),
    ],
)
def test_the_place_to_click_is_told_in_anatomical_words(name, numbering, words):
    assert words in levels.where_to_click(name, numbering)


def test_an_axial_plane_passes_every_level_once_and_in_order(spine):
    labeler, truth = spine
    labeling = labeler.label({"L3/L4": truth.discs["L3/L4"]})
    met = [levels.level_at(labeling, np.array([0, 0, height]), np.array([0, 0, 1])) for height in range(300, -300, -1)]
    assert [name for before, name in pairwise(met) if name != before] == [*labeling.levels, None]
