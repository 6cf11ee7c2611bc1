"""A method's arrays as the named levels that users get."""

import numpy as np

from spine_label.anatomy import Numbering
from spine_label.image.geometry import Array, as_point, unit
from spine_label.image.volume import Volume
from spine_label.result import DOUBTFUL_BELOW, Disc, Labeling, Vertebra
from spine_label.spine import Spine

# A level whose centre is beside a thin slab is still in view.
_LATERAL_MARGIN = np.array([10.0, 0, 0])


def is_in_view(centers: Array, volume: Volume) -> Array:
    """Which of the levels with these centres (..., 3) are reported."""
    return volume.contains(centers, _LATERAL_MARGIN)


def named_levels(
    spine: Spine, volume: Volume, numbering: Numbering, confidence: Array, warnings: list[str]
) -> Labeling:
    """Name the levels that lie in the volume. `confidence` has one value per disc."""
    discs, vertebrae = {}, {}
    for row, number in reversed(list(enumerate(spine.numbers))):
        if number in numbering.discs and is_in_view(spine.centers[row], volume):
            discs[numbering.discs[number]] = Disc(
                center=as_point(volume.to_ras(spine.centers[row])),
                axis=as_point(unit(volume.axes @ spine.axes[row])),
                radius=float(spine.radii[row]),
                height=float(spine.heights[row]),
                canal=as_point(volume.to_ras(spine.canal[row])),
                confidence=float(confidence[row]),
                doubtful=bool(confidence[row] < DOUBTFUL_BELOW),
            )
    for row in reversed(range(len(spine.bodies))):
        number = spine.lowest - 1 + row
        if number in numbering.vertebrae and is_in_view(spine.bodies[row], volume):
            # A vertebra is as sure as the less sure of its two discs.
            sureness = float(confidence[max(row - 1, 0) : row + 1].min())
            center, canal = (as_point(volume.to_ras(points[row])) for points in (spine.bodies, spine.body_canal))
            vertebrae[numbering.vertebrae[number]] = Vertebra(center, canal, sureness, sureness < DOUBTFUL_BELOW)
    return Labeling(discs, vertebrae, warnings, numbering)
