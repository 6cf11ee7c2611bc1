"""Labeling one scan, once or again and again as the user corrects it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import SimpleITK as sitk
from numpy.typing import ArrayLike

from spine_label.anatomy import Numbering
from spine_label.constraints import Constraints, Seeds
from spine_label.correcting.doubting import as_doubtful_as, doubting_odd_steps
from spine_label.default.pipeline import DefaultMethod
from spine_label.errors import SpineLabelError
from spine_label.image.geometry import as_point
from spine_label.image.volume import Volume
from spine_label.model import Model, load_model
from spine_label.published.local_etm import LocalEtmMethod
from spine_label.published.thesis import ThesisEtmMethod, ThesisMethod
from spine_label.reading.masks_as_scans import refuse_mask
from spine_label.reading.scan import Scan, chosen_series
from spine_label.reading.working_scan import WorkingScan
from spine_label.result import Labeling


class Method(Protocol):
    """Made once per scan, so that it can keep whatever does not depend on the seeds."""

    def label(self, constraints: Constraints) -> Labeling: ...

    def normalised(self) -> Volume:
        """The scan in the texture model's few grey levels, as matched by the latest `label`."""


METHODS: dict[str, Callable[[Volume, Model], Method]] = {
    "default": DefaultMethod,
    **{method.name: method for method in (ThesisMethod, ThesisEtmMethod, LocalEtmMethod)},
}


class Labeler:
    """Reads and searches a scan once; each `label` after the first takes a few hundredths of a second."""

    def __init__(
        self,
        scan: Scan | WorkingScan,
        *,
        method: str = "default",
        model: str | Path | Model | None = None,
        series: str | None = None,
        frame: int | None = None,
    ) -> None:
        if method not in METHODS:
            raise SpineLabelError(f"There is no method {method!r}; choose from {', '.join(METHODS)}.")
        loaded = model if isinstance(model, Model) else load_model(model)
        working = WorkingScan.of(scan, series=series, frame=frame)
        refuse_mask(working.image)
        self._volume, self._series = working.volume, chosen_series(working.image)
        self._method_name, self._model = method, loaded.checksum
        self._method = METHODS[method](self._volume, loaded)

    def label(
        self,
        seeds: Seeds | None = None,
        *,
        fixed: Seeds | None = None,
        excluded: Iterable[ArrayLike] = (),
        unconfirmed: Collection[str] = (),
        lumbar: int = 5,
        thoracic: int = 12,
    ) -> Labeling:
        """Name the levels. All points are RAS millimetres.

        `seeds` are clicks within 10 mm of a level's centre, `fixed` are centres to keep exactly, and no disc is
        reported at the `excluded` places. The seeds and fixed points named in `unconfirmed` are obeyed, but settle no
        doubt: no person vouches for their names. `lumbar` and `thoracic` are the person's numbers of vertebrae.
        """
        numbering, seeds, fixed, excluded = Numbering(lumbar, thoracic), seeds or {}, fixed or {}, list(excluded)
        constraints = Constraints.checked(self._volume, numbering, seeds, fixed, excluded)
        labeling = self._method.label(constraints)
        unsure = set(map(numbering.level, unconfirmed))
        placed = [numbering.name(seed.level) for seed in constraints.seeds if seed.exact]
        named = [numbering.name(seed.level) for seed in constraints.seeds if seed.level not in unsure]
        if len(named) < len(constraints.seeds):
            # The method takes each name for a fact. Where that name was its own guess, its doubt must remain.
            seeds, fixed = (
                {name: point for name, point in points.items() if numbering.level(name) not in unsure}
                for points in (seeds, fixed)
            )
            try:
                guess = self.label(seeds, fixed=fixed, excluded=excluded, lumbar=lumbar, thoracic=thoracic)
            except SpineLabelError:
                guess = None
            labeling = as_doubtful_as(guess, labeling, placed)
        return self._signed(doubting_odd_steps(labeling, list(map(as_point, excluded)), placed, named))

    def _signed(self, labeling: Labeling) -> Labeling:
        alternative = labeling.alternative and self._signed(labeling.alternative)
        return replace(
            labeling, series=self._series, method=self._method_name, model=self._model, alternative=alternative
        )

    def normalised(self) -> sitk.Image:
        """The scan in the texture model's few grey levels, as matched by the latest `label`."""
        return self._method.normalised().to_image()


def label(
    scan: Scan,
    seeds: Seeds | None = None,
    *,
    method: str = "default",
    model: str | Path | Model | None = None,
    lumbar: int = 5,
    thoracic: int = 12,
    series: str | None = None,
    frame: int | None = None,
) -> Labeling:
    """Name the discs and vertebrae of a scan, given as a path or a SimpleITK image.

    `seeds` maps level names to RAS points, such as `{"L4/L5": (r, a, s)}`; without any, levels are counted from the
    sacrum or C2. `series` chooses among a DICOM folder's series and `frame` among a 4D file's frames.
    Bad input raises `SpineLabelError`.
    """
    labeler = Labeler(scan, method=method, model=model, series=series, frame=frame)
    return labeler.label(seeds, lumbar=lumbar, thoracic=thoracic)
