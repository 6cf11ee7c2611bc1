"""Where a crop has discs, and the points at which the network is asked about it, with the right answers."""

import numpy as np

from spine_label.image.geometry import Array
from spine_label.network import outputs as out
from spine_label.spine import Spine, tilts_of
from spine_label.training.network.lessons import Lesson

_MOST_POINTS = 40
# In steps from disc to disc: a slice this near a centre shows the disc, and one beyond the second does not.
_ON_SLICE, _OFF_SLICE = 0.45, 0.85


def heat_map(spine: Spine, is_inside: Array) -> tuple[Array, Array]:
    """At 2 mm: a peak at each disc, or -1 where there may be one; and where there surely is none."""
    down, back = (np.arange(0.5, size, 2, dtype=np.float32) for size in is_inside.shape)
    heat, is_unknown = np.zeros((len(down), len(back)), np.float32), ~is_inside[::2, ::2]
    is_near = is_unknown.copy()
    for row, (center, axis, step) in enumerate(zip(spine.centers, spine.axes, spine.steps, strict=True)):
        rows, columns = (down[:, None] - np.float32(center[1])), (back - np.float32(center[2]))
        up, behind = (axis[1:] / step).astype(np.float32)
        along, across = rows * up + columns * behind, rows * behind - columns * up
        distance = (along / 0.1) ** 2 + (across / 0.15) ** 2
        if abs(center[0]) < _OFF_SLICE * step:
            is_near |= distance < 12
            if abs(center[0]) < _ON_SLICE * step:
                np.maximum(heat, np.exp(-distance / 2), out=heat)
            else:
                is_unknown |= distance < 12
        # The spine goes on beyond its annotated discs, except above C2.
        for outward in [-along] * (row == 0) + [along] * (spine.numbers[row] == spine.numbers[-1] < out.LOOKS - 1):
            is_unknown |= (outward > 0.55) & (np.abs(across) < 0.3 + 0.7 * outward)
    heat[is_unknown] = -1
    return heat, ~(is_near | is_unknown)


def questions(
    lesson: Lesson, spine: Spine, is_inside: Array, void: Array | None, flips: Array, random: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    """Points, the levels that each may be, the answers in the network's units, and the weight of each answer.

    `spine` is the lesson's as it lies in the crop; its first coordinate is the distance from the slice.
    """
    parts = [
        _at_discs(lesson, spine, random),
        _at_discs(lesson, spine, random),
        _at_bodies(lesson, spine, random),
        _past_ends(spine, random),
    ]
    points, levels, answers, weights = (np.concatenate(each) for each in zip(*parts, strict=True))
    pixels = np.rint(points).astype(int)
    rows = np.flatnonzero(((pixels >= 0) & (pixels < is_inside.shape)).all(axis=1))
    rows = random.permutation(rows[is_inside[tuple(pixels[rows].T)]])[:_MOST_POINTS]
    points, levels, answers, weights = points[rows], levels[rows], answers[rows], weights[rows]

    answers[:, out.SHAPE] /= out.SHAPE_UNITS
    answers[:, [out.UPSIDE_DOWN, out.BACK_TO_FRONT]] = flips
    answers[:, out.HIDDEN] = void is not None and void[tuple(pixels[rows].T)] < 0
    weights[:, out.FLAGS] = ~levels[:, :1]
    if flips.any():
        # A flipped disc is still a disc, of no particular level. Its vectors are flipped with it.
        levels[:, 1:] = ~levels[:, :1]
        vectors = slice(out.TO_DISC.start, out.TO_CANAL.stop)
        answers[:, vectors] *= np.tile(1 - 2 * flips, 5)
        answers[:, out.TILT] *= np.prod(1 - 2 * flips)
        if flips[0]:
            for each in (answers, weights):
                each[:, out.TO_ABOVE], each[:, out.TO_BELOW] = (
                    each[:, out.TO_BELOW].copy(),
                    each[:, out.TO_ABOVE].copy(),
                )
    padding = ((0, _MOST_POINTS - len(rows)), (0, 0))
    points, answers, weights = (np.pad(each.astype(np.float32), padding) for each in (points, answers, weights))
    return points, np.pad(levels, padding, constant_values=True), answers, weights


def _at_discs(lesson: Lesson, spine: Spine, random: np.random.Generator) -> tuple[Array, ...]:
    centers, steps, trust = spine.centers[:, 1:], spine.steps, lesson.trust
    points = centers + random.normal(0, (0.055, 0.085), centers.shape) * steps[:, None]
    answers, weights = np.zeros((2, len(centers), out.ANSWERS))
    # Beyond the ends, the next disc would lie twice as far as the body.
    ends = 2 * spine.bodies[[0, -1], 1:] - centers[[0, -1]]
    above, below = np.vstack([centers[1:], ends[1]]), np.vstack([ends[0], centers[:-1]])
    aside = np.abs(spine.centers[:, 0])
    is_central = aside < 0.2 * steps
    for columns, values, weight in (
        (out.TO_DISC, centers - points, 2.2 * trust.centers * np.where(is_central, 1, 0.4)),
        (out.TO_ABOVE, above - centers, np.append(np.ones(len(steps) - 1), 0.2)),
        (out.TO_BELOW, below - centers, np.append(0.2, np.ones(len(steps) - 1))),
        (out.TO_CANAL, spine.canal[:, 1:] - centers, trust.canal * is_central),
        ([out.TILT], tilts_of(spine.axes)[:, None], trust.cylinders),
        ([out.RADIUS, out.HEIGHT], np.column_stack([spine.radii, spine.heights]), trust.cylinders * is_central),
    ):
        answers[:, columns], weights[:, columns] = values, (weight * (aside < _ON_SLICE * steps))[:, None]
    answers[:, out.ASIDE], weights[:, out.ASIDE] = (
        aside,
        2 * trust.centers * lesson.is_wide * (aside < _OFF_SLICE * steps),
    )
    levels = np.where((aside < _ON_SLICE * steps)[:, None], lesson.looks, True)
    levels[aside > 1.3 * _OFF_SLICE * steps, 1:] = False
    return points, levels, answers, weights


def _at_bodies(lesson: Lesson, spine: Spine, random: np.random.Generator) -> tuple[Array, ...]:
    centers, steps = spine.bodies[:, 1:], np.append(spine.steps[0], spine.steps)
    points = centers + random.normal(0, 0.08, centers.shape).clip(-0.15, 0.15) * steps[:, None]
    answers, weights = np.zeros((2, len(centers), out.ANSWERS))
    aside, trust = np.abs(spine.bodies[:, 0]), lesson.trust.bodies
    answers[:, out.TO_BODY], weights[:, out.TO_BODY] = centers - points, (trust * (aside < 0.3 * steps))[:, None]
    answers[:, out.ASIDE], weights[:, out.ASIDE] = aside, 2 * trust * lesson.is_wide * (aside < _OFF_SLICE * steps)
    return points, _no_disc(len(points)), answers, weights


def _past_ends(spine: Spine, random: np.random.Generator) -> tuple[Array, ...]:
    """Where a disc would be below L5/S1 and above C2/C3: the remnants that a count must not start from."""
    ends = [end for end, is_last in ((0, spine.lowest == 1), (-1, spine.numbers[-1] == out.LOOKS - 1)) if is_last] * 3
    onward = (spine.bodies[ends] - spine.centers[ends])[:, 1:] * random.uniform(1.5, 2.4, (len(ends), 1))
    points = spine.centers[ends, 1:] + onward + random.normal(0, 0.15, (len(ends), 2)) * spine.steps[ends, None]
    return points, _no_disc(len(points)), *np.zeros((2, len(points), out.ANSWERS))


def _no_disc(count: int) -> Array:
    return np.tile(np.arange(out.LOOKS) == 0, (count, 1))
