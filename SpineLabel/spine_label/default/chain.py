"""Choosing and naming the whole column of discs at once, by dynamic programming."""

from dataclasses import dataclass

import numpy as np

from spine_label.anatomy import Numbering
from spine_label.default.candidates import LEAST_ODDS, Candidates
from spine_label.default.poses import Poses
from spine_label.image.geometry import Array

# Disc numbers run from 1 to below this; see `anatomy.Level`.
NUMBERS = 26
# A link may pass over two discs that cannot be seen, as under metal.
_GAPS = (1, 2, 3)
_COST_OF_A_GAP = 2.5
_LINK_REWARD = 3.0
# Limits on a link's measures, beyond which two discs are no neighbours.
_SHORTEST, _LONGEST, _LONGEST_OVER_A_GAP, _MOST_ASKEW = -0.9, 0.55, 0.25, 0.9
# One odd-looking disc must not outvote the rest, nor drop out because a seed gives it an unlikely name.
_LEAST_LOOK = -7.0
# No annotated MRI shows the middle of the thoracic spine, so its levels are not told apart.
_MID_THORACIC = slice(8, 17)
_MOST_ODDS = 9.0
# The network's own errors: above all from left to right, and in the size of a disc beside a fracture.
_LEAST_SPREADS, _COLLAPSE = np.array([0.055, 0.07, 0.2, 0.08, 0.13]), 0.45
_FAINT_TO_PLAIN, _STRICTNESS = (2.0, 4.0), 1.5
# The lowest levels slip, and their steep discs are the hardest to align.
_SLACK = np.interp(range(NUMBERS), (0, 1, 2, 3), (2, 1.8, 1.3, 1))


@dataclass(frozen=True)
class LinkModel:
    """The usual `link_measures` from each disc number to the next (NUMBERS, 5), and their spreads (5,)."""

    means: Array
    spreads: Array

    def link_scores(self, poses: Poses, sight: Array) -> Array:
        """Scores (gap, lower number, lower pose, upper pose), heavy-tailed because patients have fractures.

        A disc of poor `sight` is believed only at the usual distance, or the rim of a metal void would pass for one.
        """
        count, spreads = len(poses), np.maximum(self.spreads, _LEAST_SPREADS)
        lower, upper = np.indices((count, count)).reshape(2, -1)
        strictness = np.interp(np.minimum(sight[lower], sight[upper]), _FAINT_TO_PLAIN, (_STRICTNESS, 0))
        scores = np.full((len(_GAPS), NUMBERS, count * count), -np.inf, np.float32)
        for gap, table in zip(_GAPS, scores, strict=True):
            measures = link_measures(poses[lower], poses[upper], gap)
            length, askew = measures[:, 0], np.hypot(measures[:, 1], measures[:, 2])
            shortest, longest = (_SHORTEST, _LONGEST) if gap == 1 else (-_LONGEST_OVER_A_GAP, _LONGEST_OVER_A_GAP)
            possible = (length > shortest) & (length < longest) & (askew < _MOST_ASKEW)
            deviations = (measures[possible] - self.means[:, None]) / (spreads * _SLACK[:, None, None])
            # A vertebra can collapse, but not grow.
            deviations[..., 0] *= np.where(deviations[..., 0] < 0, _COLLAPSE, 1)
            costs = 2 * np.log1p(deviations**2 / 3)
            costs[..., 0] *= 1 + strictness[possible]
            table[:, possible] = _LINK_REWARD - _COST_OF_A_GAP * (gap - 1) - costs.sum(axis=2)
        return scores.reshape(len(_GAPS), NUMBERS, count, count)


def link_measures(lower: Poses, upper: Poses, gap: int = 1) -> Array:
    """Per level crossed (n, 5): log length against the poses' steps, slant back, slant left, turn and log growth."""
    span = lower.centers - upper.centers
    tilts = (lower.tilts + upper.tilts) / 2
    slant = np.arctan2(span[:, 2], span[:, 1]) - tilts
    length = np.maximum(np.hypot(span[:, 1], span[:, 2]), 1e-3)
    turn, growth = upper.tilts - lower.tilts, np.log(upper.steps / lower.steps)
    stretch = np.log(length / (gap * np.sqrt(lower.steps * upper.steps)))
    return np.column_stack([stretch, slant, span[:, 0] / length, turn / gap, growth / gap])


def naming_scores(candidates: Candidates, numbering: Numbering, look_weight: float) -> Array:
    """How much better each candidate (NUMBERS, n) passes for each disc than for background."""
    scores, numbers = np.full((NUMBERS, len(candidates)), -np.inf), list(numbering.discs)
    scores[numbers] = candidates.odds.clip(LEAST_ODDS, _MOST_ODDS)
    if look_weight:
        looks = candidates.looks
        looks[:, _MID_THORACIC] = looks[:, _MID_THORACIC].max(axis=1, keepdims=True)
        looks -= looks[:, 1:].max(axis=1, keepdims=True)
        scores[numbers] += look_weight * looks.T[numbering.looks[numbers]].clip(min=_LEAST_LOOK)
    return scores


@dataclass(frozen=True)
class Chain:
    """The chosen candidates (`rows`) and their disc `numbers`, from the lowest up; numbers may skip.

    `links` scores each pair of neighbours. `margins` is by how much this chain beats the best one that gives a disc
    another number, and `rivals` is that number.
    """

    rows: Array
    numbers: Array
    links: Array
    margins: Array
    rivals: Array
    total: float


def best_chain(
    poses: Poses, scores: Array, links: Array, ends: tuple[Array, Array], required: list[range]
) -> Chain | None:
    """The chain with the highest total that holds a number from each `required` range, or None if there is none.

    `scores` and both `ends`, which score starting and stopping there, are (NUMBERS, n).
    """
    numbers = np.arange(NUMBERS)
    starts, stops, links = ends[0].copy(), ends[1].copy(), links.copy()
    starts[0] = -np.inf
    for wanted in required:
        starts[wanted.stop :] = stops[: wanted.start] = -np.inf
        for gap, table in zip(_GAPS, links, strict=True):
            table[(numbers < wanted.start) & (numbers + gap >= wanted.stop)] = -np.inf
    # The best totals below and above each choice, without the choice's own score.
    below, above = starts.copy(), stops.copy()
    for number in range(2, NUMBERS):
        for gap in _GAPS[: number - 1]:
            lower, upper = number - gap, NUMBERS - number + gap
            arrivals = (below[lower] + scores[lower])[:, None] + links[gap - 1, lower]
            np.maximum(below[number], arrivals.max(axis=0), out=below[number])
            departures = links[gap - 1, upper - gap] + (above[upper] + scores[upper])
            np.maximum(above[upper - gap], departures.max(axis=1), out=above[upper - gap])
    finished = below + scores + stops
    if not np.isfinite(finished.max()):
        return None
    path = [tuple(int(index) for index in np.unravel_index(finished.argmax(), finished.shape))]
    link_scores = []
    while below[path[-1]] > starts[path[-1]]:
        number, row = path[-1]
        gaps = np.array(_GAPS[: number - 1])
        arrivals = links[gaps - 1, number - gaps, :, row]
        index, row = np.unravel_index(((below + scores)[number - gaps] + arrivals).argmax(), arrivals.shape)
        path.append((number - gaps[index], int(row)))
        link_scores.append(arrivals[index, row])
    chosen, rows = np.array(path[::-1]).T
    margins, rivals = _rivals(poses, below + scores + above, rows, chosen)
    return Chain(rows, chosen, np.array(link_scores[::-1]), margins, rivals, float(finished.max()))


def _rivals(poses: Poses, totals: Array, rows: Array, numbers: Array) -> tuple[Array, Array]:
    """For each chosen disc, the margin over the best chain that numbers it otherwise, and that number.

    `totals` (NUMBERS, n) holds the best total of any chain through each choice.
    """
    # How many levels below each chosen disc (rows) each candidate lies, to the nearest level.
    offsets = (poses.centers[:, 1:] - poses.centers[rows, None, 1:]) / poses.steps[rows, None, None]
    levels_below = np.rint(np.linalg.norm(offsets, axis=2) * np.sign(offsets[..., 0])).astype(int)
    # A chain that passes the disc by still numbers it, through the candidates next to it.
    implied = np.arange(NUMBERS)[:, None] + levels_below[:, None]
    is_own = np.arange(NUMBERS)[:, None] == numbers[:, None, None]
    is_rival = (implied != numbers[:, None, None]) & (
        (levels_below[:, None] == 0) | is_own & (np.abs(levels_below[:, None]) == 1)
    )
    rival_totals = np.where(is_rival, totals, -np.inf).reshape(len(rows), -1)
    best = np.arange(len(rows)), rival_totals.argmax(axis=1)
    return totals.max() - rival_totals[best], implied.reshape(len(rows), -1)[best]
