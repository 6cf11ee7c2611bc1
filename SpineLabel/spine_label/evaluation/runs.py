"""Labeling annotated scans from every level, or with no seed."""

import logging
import os
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from spine_label.annotations.examples import Example
from spine_label.annotations.validation import is_draft
from spine_label.batch.workers import run_each
from spine_label.cases import Case
from spine_label.constraints import reach
from spine_label.errors import AnnotationError, SpineLabelError
from spine_label.evaluation.scoring import Score, mean, score_levels
from spine_label.image.geometry import Point, as_point, unit
from spine_label.labeler import METHODS, Labeler
from spine_label.model import Model, load_model
from spine_label.progress import Progress, silent
from spine_label.reading.scan import Scan
from spine_label.result import Labeling

SEEDINGS = ("all", "discs", "none")


@dataclass(frozen=True)
class Run:
    """One labeling of one scan, from a click near the level `seed` or with none.

    Only a scan's first run has `seconds`: the time of a whole `label()`, from reading the file on. `draft` says that
    nobody has confirmed the annotation.
    """

    case: Case
    kind: str
    seed: str | None
    click: Point | None
    labeling: Labeling | None
    refusal: str | None
    scores: list[Score]
    seconds: float | None
    draft: bool = False

    @property
    def missed(self) -> list[str]:
        return [score.level for score in self.scores if score.is_disc and score.annotated and not score.found]

    @property
    def right(self) -> bool:
        """Every annotated disc was found under its own name."""
        return not self.missed

    @property
    def silently_wrong(self) -> bool:
        """A wrong disc is not marked doubtful, whatever else is warned of; or a disc is missing with no warning."""
        return any(score.misleads for score in self.scores) or not (self.right or self.warnings)

    @property
    def warnings(self) -> list[str]:
        """A refusal counts as a warning."""
        return self.labeling.warnings if self.labeling else [str(self.refusal)]

    @property
    def error(self) -> float | None:
        """The mean over the measured discs that were reported."""
        return mean(score.error for score in self.scores if score.is_disc and score.measured)

    @property
    def to_cylinder(self) -> float | None:
        return mean(score.to_cylinder for score in self.scores)

    @property
    def verdict(self) -> str:
        found = "All discs found" if self.right else f"Missed {', '.join(self.missed)}"
        return f"{found}." if self.error is None else f"{found}; mean error {self.error:.1f} mm."


def evaluate(
    cases: Sequence[Case],
    method: str = "default",
    model: str | Path | Model | None = None,
    *,
    seeds: str = "all",
    random_seed: int = 0,
    jobs: int = 1,
    progress: Progress = silent,
) -> list[Run]:
    """Label each case from every annotated level (`seeds="all"`), from every disc (`"discs"`) or once (`"none"`).

    A case's clicks depend only on its name and `random_seed`, so that methods and models get the same ones. Scans
    that the model's network was trained on get no runs, and a warning is logged.
    """
    for option, value, choices in (("method", method, METHODS), ("seeds", seeds, SEEDINGS)):
        if value not in choices:
            raise SpineLabelError(f"{option} must be one of {', '.join(choices)}, not {value!r}.")
    loaded = model if isinstance(model, Model) else load_model(model)
    runs = {}
    for case, its_runs in run_each(partial(_run_case, method, loaded, seeds, random_seed), cases, jobs):
        runs[case] = its_runs
        progress(len(runs) / len(cases), "Labeling")
    _say_left_out(sum(map(bool, runs.values())), len(runs))
    return [run for case in cases for run in runs[case]]


def has_seen(model: Model, example: Example, method: str = "default") -> bool:
    """Whether the method's network was trained on this scan. The published methods use no network."""
    return method == "default" and example.fingerprint in model.network.seen


def unseen_cases(examples: Iterable[Example], method: str, model: Model) -> list[Case]:
    seen = {example.case: has_seen(model, example, method) for example in examples}
    unseen = [case for case in seen if not seen[case]]
    _say_left_out(len(unseen), len(seen))
    return unseen


def left_out_note(tested: int, given: int) -> str:
    """A sentence, unless all the scans given were tested."""
    return f"The network was trained on {given - tested} of the {given} scans, so no figure counts them." * (
        tested < given
    )


def worst_runs(runs: Sequence[Run]) -> list[Run]:
    """Each scan's worst run, worst first: wrong in silence, then by missed discs, then by error."""

    def badness(run: Run) -> tuple[bool, int, float]:
        return run.silently_wrong, len(run.missed), run.error or 0

    worst = {run.case: run for run in sorted(runs, key=badness)}
    return sorted(worst.values(), key=badness, reverse=True)


def runs_on(
    example: Example, scan: Scan, method: str, model: Model, seedings: Iterable[str], random_seed: int = 0
) -> list[Run]:
    """The scan is searched once for all its runs."""
    annotation, numbering = example.annotation, example.annotation.numbering
    kind = "volume" if example.is_volume else "slab" if len(example.volume.voxels) > 1 else "slice"
    unknown_axis = None if example.is_volume else example.volume.axes[:, 0]
    runs: list[Run] = []
    labeler = None
    for seed, click in (each for seeds in seedings for each in _clicks(example, seeds, random_seed)):
        start, labeling, refusal = time.perf_counter(), None, None
        try:
            labeler = labeler or Labeler(scan, method=method, model=model)
            given = {seed: click} if seed and click else None
            labeling = labeler.label(given, lumbar=numbering.lumbar, thoracic=numbering.thoracic)
        except SpineLabelError as error:
            refusal = str(error)
        seconds = None if runs else time.perf_counter() - start
        scores = score_levels(labeling, annotation, unknown_axis)
        runs.append(Run(example.case, kind, seed, click, labeling, refusal, scores, seconds, is_draft(annotation)))
    return runs


def _run_case(method: str, model: Model, seeds: str, random_seed: int, case: Case) -> list[Run]:
    example = Example.load(case)
    return [] if has_seen(model, example, method) else runs_on(example, case.scan, method, model, [seeds], random_seed)


def _say_left_out(tested: int, given: int) -> None:
    if given and not tested:
        raise AnnotationError("The network was trained on every one of these scans; evaluate on other people's.")
    if note := left_out_note(tested, given):
        logging.getLogger(__name__).warning(note)


def _clicks(example: Example, seeds: str, random_seed: int) -> Iterator[tuple[str | None, Point | None]]:
    """Each click is anywhere in the ball around the level's centre, or in its circle in a slab or slice."""
    if seeds == "none":
        yield None, None
        return
    volume, annotation, spine = example.volume, example.annotation, example.spine
    free_axes = np.array([example.is_volume, True, True])
    for name, center in (annotation.discs | (annotation.vertebrae if seeds == "all" else {})).items():
        random = np.random.default_rng(zlib.crc32(os.fsencode(f"{random_seed} {example.case.name} {name}")))
        nearest = np.linalg.norm(spine.centers - volume.from_ras(center), axis=1).argmin()
        way = unit(random.normal(size=3) * free_axes)
        offset = way * reach(spine)[nearest] * random.random() ** (1 / free_axes.sum())
        yield name, as_point(volume.to_ras(np.clip(volume.from_ras(center) + offset, 0, volume.extent)))
