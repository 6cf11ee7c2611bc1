from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from spine_label import Disc, Labeling, SpineLabelError, Vertebra
from spine_label.anatomy import STANDARD
from spine_label.annotations.annotation import ESTIMATED, Annotation
from spine_label.annotations.drafts import confirmed
from spine_label.cases import Case
from spine_label.evaluation.folds import left_out_folds, subject_folds
from spine_label.evaluation.runs import Run, worst_runs
from spine_label.evaluation.scoring import score_levels
from spine_label.evaluation.summary import figures, head_down_key, summarize


def case(name="a", subject=None, sequence="T2", source="here"):
    return Case(name, Path(name), Path(name), subject or name, sequence, source)


def column(numbers, shift=(0, 0, 0), confidence=1.0, warnings=()):
    """Discs 30 mm apart, 10 mm high and 15 mm in radius, each under its vertebra."""
    discs, vertebrae = {}, {}
    for number in numbers:
        center = np.add((0, 0, 30 * number), shift)
        discs[STANDARD.discs[number]] = Disc(tuple(center), (0, 0, 1), 15, 10, (0, 0, 0), confidence, confidence < 0.9)
        vertebrae[STANDARD.vertebrae[number]] = Vertebra(tuple(np.add(center, (0, 0, 15))), (0, 0, 0), 1, False)
    return Labeling(discs, vertebrae, list(warnings))


@pytest.fixture
def truth():
    return replace(Annotation.from_labeling(column(range(1, 5))), descriptions={})


def run(labeling, truth, of=None, unknown_axis=None):
    scores = score_levels(labeling, truth, unknown_axis)
    return Run(of or case(), "volume", None, None, labeling, None if labeling else "No spine.", scores, 1.0)


def test_errors_shares_and_cylinder_distances_are_those_of_the_offsets(truth):
    found = figures([run(column(range(1, 5), (0, 3, 0)), truth), run(column(range(1, 5), (0, 0, 7)), truth)])
    expected = {"p2": 0, "p4": 50, "p6": 50, "p10": 100, "mean_error": 5, "error_deviation": 2, "vertebra_error": 5}
    expected |= {"recall": 50, "precision": 100, "strict_precision": 50, "to_cylinder": 1, "scans_right": 100}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_levels_above_the_annotation_are_no_false_positives(truth):
    found = figures([run(column(range(1, 9)), truth)])
    assert (found["extra"], found["precision"], found["runs_right"]) == (0, 100, 100)


def test_names_one_level_off_miss_every_disc_and_add_an_extra_one(truth):
    found = figures([run(column(range(1, 7), (0, 0, -30)), truth)])
    assert (found["missed"], found["extra"], found["mean_error"], found["wrong_unwarned"]) == (4, 1, 30, 100)
    assert (found["precision"], found["found_error"]) == (0, None)


def test_a_disc_that_is_not_reported_counts_against_every_share(truth):
    found = figures([run(column(range(1, 4)), truth)])
    assert (found["p2"], found["p10"], found["recall"], found["mean_error"]) == (75, 75, 75, 0)


def test_an_estimated_disc_counts_only_as_found_or_missed(truth):
    truth.discs["L5/S1"], truth.descriptions["L5/S1"] = (0, 0, 22), ESTIMATED
    found = figures([run(column(range(1, 5)), truth)])
    assert (found["discs"], found["measured_discs"], found["mean_error"], found["recall"]) == (4, 3, 0, 100)
    truth.discs["L5/S1"] = (0, 0, 19)
    assert run(column(range(1, 5)), truth).missed == ["L5/S1"]


def test_a_model_is_not_measured_against_its_own_points_even_once_they_are_confirmed():
    labeling = column(range(1, 5))
    draft = Annotation.from_labeling(labeling)
    checked = replace(draft, descriptions={label: confirmed(text) for label, text in draft.descriptions.items()})
    for truth in (draft, checked):
        found = figures([run(labeling, truth)])
        assert [found[name] for name in ("p10", "mean_error", "vertebra_error", "recall")] == [100, None, None, None]


def test_a_slab_is_scored_within_its_plane(truth):
    beside = run(column(range(1, 5), (20, 4, 0)), truth, unknown_axis=np.array([1.0, 0, 0]))
    assert (beside.error, beside.to_cylinder) == (4, 0)


def test_a_refusal_is_wrong_with_a_warning_and_one_bad_run_spoils_its_scan(truth):
    right, warned = column(range(1, 5)), column(range(1, 5), warnings=["Look."])
    found = figures([run(None, truth), run(right, truth), run(warned, truth, case("b")), run(right, truth, case("b"))])
    assert (found["runs_right"], found["scans_right"], found["refused"], found["wrong_unwarned"]) == (75, 50, 1, 0)
    assert found["right_warned"] == pytest.approx(100 / 3)


def test_a_wrong_disc_that_is_not_marked_doubtful_is_silent_whatever_else_is_warned_of(truth):
    sure, unsure = (column(range(1, 6), (0, 0, -30), confidence, ["Look."]) for confidence in (1, 0.5))
    one_sure = replace(unsure, discs=unsure.discs | {"L4/L5": sure.discs["L4/L5"]})
    assert [run(each, truth).silently_wrong for each in (sure, one_sure, unsure)] == [True, True, False]
    assert [run(column(range(1, 4), warnings=each), truth).silently_wrong for each in ([], ["Look."])] == [True, False]


def test_a_cervical_disc_is_found_within_6_mm():
    neck = Annotation.from_labeling(column(range(16, 20)))
    assert run(column(range(16, 20), (0, 5.9, 0)), neck).right
    assert run(column(range(16, 20), (0, 6.1, 0)), neck).missed == ["C7/T1", "C6/C7"]


def test_the_summary_groups_runs_and_bins_confidence(truth):
    sure = run(column(range(1, 5)), truth)
    unsure = run(column(range(1, 3), (0, 20, 0), confidence=0.3), truth, case("b", sequence="T1"))
    summary = summarize([sure, unsure])
    assert {name: each["p10"] for name, each in summary.groups["sequence"].items()} == {"T1": 0, "T2": 100}
    assert summary.groups["level"]["L4/L5"]["mean_error"] == 10
    assert summary.reliability == [(2, 0.3, 0), (4, 1, 1)]


def test_the_verdict_counts_runs_and_scans_and_names_those_that_are_silently_wrong(truth):
    right, warned = column(range(1, 5), (0, 2, 0)), column(range(1, 5), (0, 2, 0), warnings=["Look."])
    runs = [run(right, truth), run(warned, truth), run(None, truth, case("b"))]
    assert summarize([*runs, run(column(range(1, 6), (0, 0, -30)), truth, case("c"))]).verdict == [
        "Wholly right: 2 of 4 runs (50.0 %), and in every run 1 of 3 scans (33.3 %).",
        "Silently wrong: 1 of 4 runs (25.0 %), on c.",
        "Right, but with a warning: 1 of 2 right runs (50.0 %).",
        "Found discs lie 2.0 mm from their measured centres, on average.",
    ]


def test_silently_wrong_scans_are_the_worst(truth):
    runs = [run(column(range(1, 5), (0, 1, 0)), truth), run(None, truth, case("b"))]
    runs += [run(column(range(1, top)), truth, case("c")) for top in (4, 5)]
    assert worst_runs(runs) == [runs[2], runs[1], runs[0]]


def test_levels_of_any_numbering_sort_from_the_head_down():
    levels = ["C7/T1", "T9", "T12", "T12/T13", "T12/L1", "L5", "L5/L6", "L5/S1", "S1"]
    assert sorted(sorted(levels), key=head_down_key) == levels


CASES = [case(f"{n}{sequence}", str(n), sequence, "AB"[n % 2]) for n in range(6) for sequence in ("T1", "T2")]


def subjects(cases):
    return {each.subject for each in cases}


@pytest.mark.parametrize(
    ("folds", "group"),
    [
        (subject_folds(CASES, 3), "subject"),
        (left_out_folds(CASES, "source"), "source"),
        (left_out_folds(CASES, "sequence"), "sequence"),
    ],
)
def test_every_case_is_tested_once_by_a_model_that_saw_neither_its_subject_nor_its_group(folds, group):
    assert sorted(each.name for fold in folds for each in fold.test) == sorted(each.name for each in CASES)
    for fold in folds:
        assert fold.train
        assert not subjects(fold.train) & subjects(fold.test)
        assert not {getattr(each, group) for each in fold.train} & {getattr(each, group) for each in fold.test}


def test_one_sequence_can_be_left_out_alone():
    cases = [replace(each, subject=each.name) for each in CASES]
    (fold,) = left_out_folds(cases, "sequence", "T1")
    assert (fold.test, fold.train) == (cases[::2], cases[1::2])


@pytest.mark.parametrize(
    ("split", "words"),
    [
        (lambda: subject_folds(CASES, 7), "6 subjects into 7"),
        (lambda: left_out_folds(CASES, "age"), "a sequence or a source"),
        (lambda: left_out_folds(CASES, "sequence", "CT"), "there are 'T1', 'T2'"),
        (lambda: left_out_folds(CASES[::2], "sequence"), "cases.csv"),
    ],
)
def test_an_impossible_split_is_refused(split, words):
    with pytest.raises(SpineLabelError, match=words):
        split()
