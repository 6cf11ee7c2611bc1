"""Annotated scans in memory, as every stage's training takes them."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from spine_label.annotations.annotation import Annotation
from spine_label.annotations.as_spine import annotated_spine
from spine_label.annotations.fingerprint import fingerprint
from spine_label.annotations.validation import problems
from spine_label.cases import Case
from spine_label.errors import AnnotationError, SpineLabelError
from spine_label.image.geometry import Array
from spine_label.image.volume import Volume, working_volume
from spine_label.progress import Progress, silent
from spine_label.reading.annotation import read_annotation
from spine_label.reading.scan import read_scan
from spine_label.spine import Spine


@dataclass(frozen=True)
class Example:
    """A working volume and its spine. `measured` says, per disc, that the centre is no estimate."""

    case: Case
    volume: Volume
    spine: Spine
    annotation: Annotation
    measured: Array
    fingerprint: str

    @staticmethod
    def load(case: Case) -> "Example":
        scan = read_scan(case.scan)
        volume, annotation = working_volume(scan), read_annotation(case.annotation)
        spine, names = annotated_spine(annotation, volume), annotation.numbering.discs
        measured = np.array([not annotation.is_estimated(names[number]) for number in spine.numbers])
        return Example(case, volume, spine, annotation, measured, fingerprint(scan))

    @property
    def is_volume(self) -> bool:
        return self.volume.is_full_width


def load_examples(cases: Sequence[Case], progress: Progress = silent) -> list[Example]:
    """Every bad case is listed in one error, before hours are spent on the others.

    A draft with doubtful levels may well be misnumbered, so it is left out until someone has confirmed it.
    """
    examples = [example for example in each_example(cases, progress) if not example.annotation.doubtful]
    if cases and not examples:
        raise AnnotationError("Every annotation is a draft with doubtful levels; check and confirm them first.")
    if note := doubtful_note(len(cases) - len(examples)):
        logging.getLogger(__name__).warning(note)
    return examples


def doubtful_note(count: int) -> str:
    return f"Drafts with doubtful levels are left out until they are confirmed: {count}." if count else ""


def each_example(cases: Sequence[Case], progress: Progress = silent) -> Iterator[Example]:
    """One in memory at a time. The error that lists the bad cases comes after the last good one."""
    faults = []
    for index, case in enumerate(cases):
        progress(index / len(cases), "Reading the scans")
        try:
            example = Example.load(case)
        except SpineLabelError as error:
            faults.append(f"{case.name}: {error}")
        else:
            faults += [f"{case.name}: {problem.sentence}" for problem in problems(example.annotation, example.volume)]
            yield example
    if faults:
        raise AnnotationError("\n".join(["Some cases cannot be used; mend them or set them aside:", *faults]))
