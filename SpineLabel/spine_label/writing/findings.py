"""All that is known of one scan, for its outputs to share."""

from functools import cached_property
from pathlib import Path

import SimpleITK as sitk

from spine_label.annotations.annotation import Annotation
from spine_label.appearance.names import SHOWN
from spine_label.errors import OutputError
from spine_label.image.geometry import Array
from spine_label.image.volume import Volume
from spine_label.masks.given import masks_on_grid
from spine_label.masks.segmenter import Segmenter
from spine_label.measures.measuring import measure_labels
from spine_label.measures.reasons import NO_SCAN
from spine_label.measures.table import Measures, unmeasured
from spine_label.model import Model
from spine_label.reading.grid import Grid
from spine_label.reading.scan import Scan
from spine_label.reading.working_scan import WorkingScan
from spine_label.result import Labeling


class Findings:
    """Whatever takes time is worked out when an output first needs it, and kept for the others."""

    def __init__(
        self,
        labeling: Labeling,
        scan: Scan | WorkingScan | None = None,
        *,
        masks: Scan | None = None,
        model: str | Path | Model | None = None,
        annotation: Annotation | None = None,
        show: str = "both",
    ) -> None:
        """`masks` may have been edited; without them the scan is segmented with `model`.

        `annotation` knows which points a person has placed. `show` chooses the names in pictures.
        """
        if show not in SHOWN:
            raise OutputError(f"The names to show are one of {', '.join(SHOWN)}, not {show!r}.")
        self.annotation, self.show = annotation or Annotation.from_labeling(labeling), show
        self.labeling, self.scan, self._given_masks, self._model = labeling, scan, masks, model

    @cached_property
    def _working(self) -> WorkingScan:
        if self.scan is None:
            raise OutputError("This format can only be written together with its scan.")
        return WorkingScan.of(self.scan)

    @property
    def image(self) -> sitk.Image:
        return self._working.image

    @property
    def grid(self) -> Grid:
        return Grid.of(self.image)

    @cached_property
    def masks(self) -> sitk.Image:
        if self._given_masks is None:
            return self.grid.image(self._segmented)
        return masks_on_grid(self._given_masks, self.image)

    @cached_property
    def labels(self) -> Volume:
        """The masks for outputs that need no image of them, which is slow to make for a large scan."""
        if self._given_masks is None:
            return Volume.from_image(self.image, self._segmented)
        return Volume.from_image(self.masks)

    @cached_property
    def _segmented(self) -> Array:
        return Segmenter(self._working, model=self._model).labels(self.labeling)

    @cached_property
    def measures(self) -> Measures:
        if self.scan is None:
            return unmeasured(self.labeling, NO_SCAN)
        return measure_labels(self.image, self.labeling, self.labels)
