"""Lengths: the heights of bodies and discs, the slip and the canal's depth."""

from contextlib import suppress

import numpy as np

from spine_label.image.geometry import Array
from spine_label.measures import reasons
from spine_label.measures.reasons import UnmeasurableError
from spine_label.measures.sections import line
from spine_label.measures.table import Reading
from spine_label.measures.traced import TracedSpine

PARTS = ("front", "middle", "back")
# A sound L5 is lower at the back than L4: the median of 39 training masks.
_LOWEST_LUMBAR_SHARES = (1, 1, 0.9)
# Of the lengths of two facing endplates; none of 328 training pairs is more unlike. A mask that leaks would be a slip.
_MOST_UNLIKE = 1.3
_CANAL_MIDLINE_MM, _CANAL_REACH_MM = 1.0, 16.0
# Three chords even out the voxels' steps.
_SIDE_BY_SIDE_MM = np.array([(0, -1), (0, 0), (0, 1)])
_CANAL_TURNS = np.radians(np.arange(-40, 41, 10))


def height(spine: TracedSpine, name: str, part: str) -> Reading:
    outline = spine.whole(name)
    return _length(getattr(outline.bottom, part), getattr(outline.top, part))


def wedging(spine: TracedSpine, name: str) -> Reading:
    front, back = height(spine, name, "front"), height(spine, name, "back")
    return Reading(100 * (1 - front.value / back.value), front.lines + back.lines)


def height_loss(spine: TracedSpine, name: str) -> Reading:
    """The greatest loss of the three heights, each against its mean in the vertebrae above and below."""
    own, numbering = [height(spine, name, part) for part in PARTS], spine.labeling.numbering
    neighbours = []
    for step in (1, -1):
        with suppress(UnmeasurableError):
            neighbour = numbering.vertebrae[numbering.level(name).number + step]
            neighbours.append([height(spine, neighbour, part) for part in PARTS])
    if not neighbours:
        raise UnmeasurableError(reasons.NO_NEIGHBOUR.format(name))
    usual = _LOWEST_LUMBAR_SHARES if numbering.level(name).number == 1 else (1, 1, 1)
    return max(
        Reading(
            100 * (1 - mine.value * len(theirs) / (share * sum(each.value for each in theirs))),
            tuple(each.lines[0] for each in (mine, *theirs)),
        )
        for share, mine, *theirs in zip(usual, own, *neighbours, strict=True)
    )


def slip(spine: TracedSpine, disc: str) -> Reading:
    """Along the lower vertebra's endplate, from its back corner to the foot of the upper vertebra's."""
    upper, lower = disc.split("/")
    above, plate = spine.plate(upper, top=False), spine.plate(lower, top=True)
    if not 1 / _MOST_UNLIKE < plate.length / above.length < _MOST_UNLIKE:
        raise UnmeasurableError(reasons.UNLIKE_PLATES.format(disc))
    corner = above.back
    forward = (corner - plate.back) @ plate.forward
    foot = plate.back + forward * plate.forward
    return Reading(forward, (line(plate.back, foot), line(foot, corner), line(plate.back, plate.front)))


def slip_share(spine: TracedSpine, disc: str) -> Reading:
    forward, lines = slip(spine, disc)
    return Reading(100 * forward / spine.plate(disc.split("/")[1], top=True).length, lines)


def canal_depth(spine: TracedSpine, name: str) -> Reading:
    """The shortest chord through the canal's middle behind a level, which is square to the canal however it runs."""
    level, canal = spine.levels[name], spine.canal(name)
    section = canal.sagittal(level.canal, spine.up(name), _CANAL_MIDLINE_MM)
    behind = np.array([[0, section.from_ras(level.center)[1]]])
    middle, (found,) = section.chords(behind, np.array([1.0, 0]), _CANAL_REACH_MM)
    if not found:
        raise UnmeasurableError(reasons.NO_MASK.format(canal.title))
    directions = np.column_stack([np.cos(_CANAL_TURNS), np.sin(_CANAL_TURNS)])
    middles, depths = section.chords(middle + _SIDE_BY_SIDE_MM[:, None], directions, _CANAL_REACH_MM)
    best = depths.mean(axis=0).argmin()
    outward = np.outer((-1, 1), directions[best])
    ends = middles[1, best] + depths[:, best].mean() / 2 * outward
    if section.is_cut(ends, outward).any():
        raise UnmeasurableError(reasons.CUT.format(canal.title))
    return _length(*section.to_ras(ends))


def _length(start: Array, end: Array) -> Reading:
    return Reading(float(np.linalg.norm(end - start)), (line(start, end),))
