"""Cross-validation: no model is tested on a person it was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from spine_label.annotations.examples import load_examples
from spine_label.cases import Case
from spine_label.errors import SpineLabelError
from spine_label.evaluation.runs import Run, evaluate, unseen_cases
from spine_label.model import load_model
from spine_label.progress import Progress, part_of, silent
from spine_label.settings import Settings

GROUPS = ("sequence", "source")


@dataclass(frozen=True)
class Fold:
    train: list[Case]
    test: list[Case]


def subject_folds(cases: Sequence[Case], count: int) -> list[Fold]:
    """Deal the subjects out in turn, so that every fold gets its share of each source and sequence."""
    ordered = sorted(cases, key=lambda case: (case.source, case.sequence, case.subject))
    subjects = list(dict.fromkeys(case.subject for case in ordered))
    if not 2 <= count <= len(subjects):
        raise SpineLabelError(f"Cannot split {len(subjects)} subjects into {count} folds of at least one each.")
    return [_split(cases, cases, set(subjects[fold::count])) for fold in range(count)]


def left_out_folds(cases: Sequence[Case], group: str, only: str | None = None) -> list[Fold]:
    """Test each sequence or source, or `only` one, on a model that was trained without it."""
    if group not in GROUPS:
        raise SpineLabelError(f"What is left out must be a {' or a '.join(GROUPS)}, not {group!r}.")
    values = sorted({getattr(case, group) for case in cases})
    if len(values) < 2:
        raise SpineLabelError(f"All cases have the same {group}; give each case's {group} in cases.csv.")
    if only is not None and only not in values:
        raise SpineLabelError(f"No case has the {group} {only!r}; there are {', '.join(map(repr, values))}.")
    folds = []
    for value in values if only is None else [only]:
        test = [case for case in cases if getattr(case, group) == value]
        others = [case for case in cases if getattr(case, group) != value]
        fold = _split(others, test, {case.subject for case in test})
        if 2 * len(fold.train) >= len(others):
            folds.append(fold)
        else:
            # Most people were scanned both ways, so they take turns.
            folds += [_split(others, test, {case.subject for case in half.test}) for half in subject_folds(test, 2)]
    return folds


def cross_validate(
    folds: Sequence[Fold],
    method: str = "default",
    settings: Settings | None = None,
    *,
    progress: Progress = silent,
    **options: Any,
) -> list[Run]:
    """`options` are those of `evaluate`. Each model starts from the shipped network, so its scans are not tested."""
    # Evaluation's only use of training: whoever just scores a model or deals folds loads none of it.
    from spine_label.training.fit import fit_model

    cases = list(dict.fromkeys(case for fold in folds for case in (*fold.train, *fold.test)))
    examples = load_examples(cases, part_of(progress, 0, 0.03))
    held_out = {case for fold in folds for case in fold.test}
    unseen = set(unseen_cases([each for each in examples if each.case in held_out], method, load_model()))
    runs, progress = [], part_of(progress, 0.03, 1)
    for index, fold in enumerate(folds):
        if tested := [case for case in fold.test if case in unseen]:
            report = part_of(progress, index / len(folds), (index + 1) / len(folds), f"Fold {index + 1}: ")
            trained = [example for example in examples if example.case in fold.train]
            model = fit_model(trained, settings or Settings(), part_of(report, 0, 0.8))
            runs += evaluate(tested, method, model, progress=part_of(report, 0.8, 1), **options)
    return runs


def _split(for_training: Sequence[Case], for_testing: Sequence[Case], tested: set[str]) -> Fold:
    train = [case for case in for_training if case.subject not in tested]
    return Fold(train, [case for case in for_testing if case.subject in tested])
