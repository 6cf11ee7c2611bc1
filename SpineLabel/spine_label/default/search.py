"""The search among a scan's candidates for its column of discs, under whatever the user has said about it."""

from dataclasses import dataclass, replace

import numpy as np

from spine_label.anatomy import NUMBERINGS, STANDARD, Level, Numbering
from spine_label.constraints import CLICK_MM, Constraints, Seed
from spine_label.default.candidates import PLAIN_ODDS, Candidates, with_constraints
from spine_label.default.chain import NUMBERS, Chain, LinkModel, best_chain, naming_scores
from spine_label.default.poses import Poses, clearance, sagittal_distances
from spine_label.default.survey import Survey
from spine_label.image.geometry import Array
from spine_label.image.volume import DOWN
from spine_label.network.outputs import TILT
from spine_label.spine import SACRAL_TURN

# In steps from disc to disc: a click may be anywhere in the disc or the body, not only near its centre.
_REACH_ALONG, _REACH_ACROSS = 0.5, 0.68
# For ending the chain where the scan has room for another disc: below, and above, where the spine often fades out.
_COSTS_OF_STOPPING = (6.0, 3.5)
# For each region with an unusual number of vertebrae: little, since such a count is marked doubtful and the usual one
# is not. It takes this many discs to tell.
_COST_OF_A_VARIANT, _WHOLE_SPINE = 2.0, 18
_WORST_LINK = -12.0
_FAR_FAINTER = 5.0
# About one L4/L5 disc in a hundred is steeper, but most L5/S1 discs are.
_STEEPEST_L4_L5 = np.radians(26)
_DEPTHS = np.linspace(0, 1, 21)


@dataclass(frozen=True)
class Column:
    """A chain and its own candidates, from the lowest up.

    `open_ends` says that the scan has room for another disc below and above it. `clearances` are how far it goes on
    there, up to one step from disc to disc.
    """

    chain: Chain
    discs: Candidates
    numbering: Numbering
    open_ends: tuple[bool, bool]
    clearances: tuple[float, float]

    @property
    def reaches_sacrum(self) -> bool:
        return bool(self.chain.numbers[0] == 1)

    @property
    def reaches_c2(self) -> bool:
        return bool(self.chain.numbers[-1] == len(self.numbering.discs))

    @property
    def anchor_in_view(self) -> float:
        """How much of S1 or of C2 the scan shows: from 0, which is also for a column that reaches neither, to 1."""
        return max(self.reaches_sacrum * self.clearances[0], self.reaches_c2 * self.clearances[1])

    @property
    def may_start_in_sacrum(self) -> bool:
        """Its L5/S1 may be S1/S2: it is far fainter than the rest, or the next disc is as steep as L5/S1."""
        odds, next_tilts = self.discs.odds, self.discs.answers[1:2, TILT]
        is_odd = np.median(odds) - odds[0] > _FAR_FAINTER or (next_tilts > _STEEPEST_L4_L5).any()
        return bool(self.reaches_sacrum and is_odd)

    @property
    def rival_shift(self) -> int:
        """How many levels higher the next best count numbers the least sure disc."""
        return int((self.chain.rivals - self.chain.numbers)[self.chain.margins.argmin()])

    def number_in(self, other: "Column", seed: Seed) -> int | None:
        """The number that a seed's level has in another column, if that has the disc at the seed too."""
        row = np.abs(self.chain.numbers - seed.level.number).argmin()
        distances = sagittal_distances(self.discs.poses.centers, other.discs.poses.centers)[row]
        number = seed.level.number + other.chain.numbers[distances.argmin()] - self.chain.numbers[row]
        return int(number) if distances.min() < 0.3 * self.discs.poses.steps[row] else None


class Search:
    def __init__(self, survey: Survey, seen: Candidates, links: LinkModel) -> None:
        self.survey, self._seen, self._links = survey, seen, links
        self._counts: dict[tuple[Numbering, bytes], list[Column]] = {}

    def sees_disc_near(self, point: Array) -> bool:
        plain = self._seen.poses[self._seen.odds > PLAIN_ODDS]
        return bool((np.linalg.norm(plain.centers - point, axis=1) < 0.8 * plain.steps).any())

    def counted(self, numbering: Numbering = STANDARD) -> Column | None:
        """The column found with no help from the user."""
        return next(iter(self.counts(Constraints((), np.empty((0, 3)), numbering))), None)

    def counts(self, constraints: Constraints) -> list[Column]:
        """The best column with no seed; with both ends in view, one for each number of vertebrae, likeliest first."""
        key = constraints.numbering, constraints.excluded.tobytes()
        if key not in self._counts:
            self._counts[key] = self._all_counts(constraints)
        return self._counts[key]

    def _all_counts(self, constraints: Constraints) -> list[Column]:
        asked, top, first = constraints.numbering, len(constraints.numbering.discs), self.column(constraints)
        if first is None or len(first.chain.numbers) < _WHOLE_SPINE:
            return [first] if first else []
        # The usual numbers are only an assumption, but any other is the user's word.
        variants = [
            each
            for each in NUMBERINGS
            if asked.lumbar in (each.lumbar, STANDARD.lumbar) and asked.thoracic in (each.thoracic, STANDARD.thoracic)
        ]
        # Only the total can be counted.
        columns = [self.column(replace(constraints, numbering=each)) for each in variants if len(each.discs) != top]
        whole = [each for each in columns if each and each.reaches_sacrum and each.reaches_c2]

        def cost(column: Column) -> float:
            changes = (column.numbering.lumbar != asked.lumbar) + (column.numbering.thoracic != asked.thoracic)
            return _COST_OF_A_VARIANT * changes - column.chain.total

        return sorted([first, *whole], key=cost)

    def rival(self, column: Column, constraints: Constraints) -> Column | None:
        """The best column whose numbers are all shifted as the least sure disc's next best one is."""
        chain, row = column.chain, len(column.discs) // 2
        # From the middle, since the disc at an end may have no number at all in the other count.
        seed = Seed(Level(int(chain.numbers[row] + column.rival_shift), is_disc=True), column.discs.poses.centers[row])
        if seed.level.number not in column.numbering.discs:
            return None
        return self.column(replace(constraints, seeds=(seed,), numbering=column.numbering))

    def column(self, constraints: Constraints) -> Column | None:
        """None if no chain satisfies the constraints."""
        candidates, numbering = with_constraints(self._seen, self.survey, constraints), constraints.numbering
        if not len(candidates):
            return None
        poses, excluded, top = candidates.poses, constraints.excluded, len(numbering.discs)
        # Given a seed, the chain must not skip or invent a disc to get back to the names that the looks suggest.
        scores = naming_scores(candidates, numbering, 0 if constraints.seeds else self.survey.network.look_weight)
        required = [seeded_discs(seed, numbering) for seed in constraints.seeds]
        for seed, numbers in zip(constraints.seeds, required, strict=True):
            for number in numbers:
                scores[number] += _seed_scores(poses, seed, number)
        links = self._link_scores(candidates, constraints)
        room = self._has_room(poses, 1.3, excluded), self._has_room(poses, -1.1, excluded)
        starts, stops = (np.tile(-cost * has, (NUMBERS, 1)) for cost, has in zip(_COSTS_OF_STOPPING, room, strict=True))
        starts[1] = stops[top] = 0
        chain = best_chain(poses, scores, links, (starts, stops), required)
        if chain is None:
            return None
        discs = candidates[chain.rows]
        below = bool(room[0][chain.rows[0]] and chain.numbers[0] > 1)
        above = bool(self._has_room(discs.poses[-1:], -1.5, excluded)[0] and chain.numbers[-1] < top)
        return Column(
            chain,
            discs,
            numbering,
            (below, above),
            (self._clearance(discs.poses[:1], 1), self._clearance(discs.poses[-1:], -1)),
        )

    def _link_scores(self, candidates: Candidates, constraints: Constraints) -> Array:
        centers, steps = candidates.poses.centers, candidates.poses.steps
        links = self._links.link_scores(candidates.poses, candidates.odds)
        # A point that the user placed exactly is obeyed, however near its neighbour.
        is_fixed = (
            clearance(centers, np.reshape([seed.position for seed in constraints.seeds if seed.exact], (-1, 3))) == 0
        )
        is_just_above = (centers[:, None, 1] - centers[:, 1] > 0.25 * steps) & (
            sagittal_distances(centers, centers) < steps
        )
        is_obeyed = (is_fixed[:, None] | is_fixed) & is_just_above
        links[0][:, is_obeyed] = links[0][:, is_obeyed].clip(min=_WORST_LINK)
        # Across an excluded place the discs on either side are neighbours, however far apart.
        across = _passes(centers, constraints.excluded)
        links[0][:, across], links[1:, :, across] = links.max(axis=0)[:, across], -np.inf
        return links

    def _has_room(self, poses: Poses, steps: float, excluded: Array) -> Array:
        """Whether the scan goes on this many steps below each pose, and the next disc that way is not excluded."""
        is_wanted = clearance(poses.stepped(np.sign(steps)).centers, excluded) > 0.4 * poses.steps
        # An excluded place ends the chain only if no plain disc lies beyond it.
        plain = self._seen.poses.centers[self._seen.odds > PLAIN_ODDS]
        is_wanted |= (
            clearance(poses.stepped(2 * np.sign(steps)).centers, plain[clearance(plain, excluded) > CLICK_MM])
            < 0.8 * poses.steps
        )
        return is_wanted & self.survey.volume.shows(poses.stepped(steps).centers)

    def _clearance(self, end: Poses, way: int) -> float:
        onward = end.centers + np.outer(_DEPTHS * end.steps, way * DOWN)
        return float(_DEPTHS[self.survey.volume.shows(onward)].max(initial=0))


def seeded_discs(seed: Seed, numbering: Numbering) -> range:
    """The number of a seed's disc, or those of the discs below and above its vertebra."""
    (number, is_disc), top = seed.level, len(numbering.discs)
    return range(min(max(number, 1), top), min(number + (not is_disc), top) + 1)


def _seed_scores(poses: Poses, seed: Seed, number: int) -> Array:
    """How well each pose, taken as this disc, agrees with the seed; minus infinity if it cannot."""
    offsets = (seed.position - poses.centers) / poses.steps[:, None]
    if seed.exact and seed.level.is_disc:
        return np.where(offsets.any(axis=1), -np.inf, 0)
    if seed.level == Level(0, is_disc=False):
        poses = replace(poses, tilts=poses.tilts + SACRAL_TURN)
    above, across = (
        -(offsets * poses.down).sum(axis=1),
        np.hypot(offsets[:, 0] / 1.5, (offsets * poses.back).sum(axis=1)),
    )
    miss = np.abs(above - (seed.level.height - (number - 0.5)))
    return np.where((miss < _REACH_ALONG) & (across < _REACH_ACROSS), -6 * miss**2, -np.inf)


def _passes(centers: Array, places: Array) -> Array:
    """Which straight lines from one centre to another (n, n) run through one of the places."""
    legs = sagittal_distances(centers, places)
    return (legs[:, None] + legs).min(axis=2, initial=np.inf) < 1.1 * sagittal_distances(centers, centers)
