"""A scan's possible discs: where the network sees them, their neighbours expect them or the user clicks."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from spine_label.constraints import Constraints, Seed
from spine_label.default.poses import Poses, clearance, in_plane, sagittal_distances
from spine_label.default.survey import Survey
from spine_label.image.geometry import Array
from spine_label.network import outputs as out

PLAIN_ODDS, LEAST_ODDS = 1.0, -7.0
# Taught to see discs through strong noise, the network half sees some in pure noise.
UNMISTAKABLE_ODDS = 3.5
_ROUNDS_OF_EXPECTING = 3
_STEPS_MM = (8.0, 55.0)
# In steps from disc to disc: two candidates this near are one, and an excluded place reaches this far.
_SAME, _EXCLUDED = 0.2, 0.3


@dataclass(frozen=True)
class Candidates:
    """Poses, and the network's answers at them; see `network.outputs`. `odds` are the log-odds of being a disc."""

    poses: Poses
    answers: Array
    odds: Array

    @staticmethod
    def at(survey: Survey, points: Array, *, moves: int = 1) -> "Candidates":
        """The discs nearest to points (n, 2)."""
        answers, across = survey.ask(points)
        for _ in range(moves):
            points = points + answers[:, out.TO_DISC]
            answers, across = survey.ask(points)
        down, back = (answers[:, out.TO_BELOW] - answers[:, out.TO_ABOVE]).T / 2
        poses = Poses(np.column_stack([across, points]), np.arctan2(back, down), np.hypot(down, back).clip(*_STEPS_MM))
        return Candidates(poses, answers, logsumexp(answers[:, 1 : out.LOOKS], axis=1) - answers[:, 0])

    @property
    def looks(self) -> Array:
        """(n, LOOKS): the log-probability of each level, given that this is a disc. Column 0 is unused."""
        return self.answers[:, out.LEVEL] - logsumexp(self.answers[:, 1 : out.LOOKS], axis=1, keepdims=True)

    def __len__(self) -> int:
        return len(self.poses)

    def __getitem__(self, rows: Array | list[int]) -> "Candidates":
        return Candidates(self.poses[rows], self.answers[rows], self.odds[rows])

    def __add__(self, other: "Candidates") -> "Candidates":
        poses = Poses.joined([self.poses, other.poses])
        return Candidates(poses, np.vstack([self.answers, other.answers]), np.append(self.odds, other.odds))

    def distinct(self) -> "Candidates":
        """Only the likeliest at each place."""
        is_near = sagittal_distances(self.poses.centers, self.poses.centers) < _SAME * self.poses.steps
        kept: list[int] = []
        for row in np.argsort(-self.odds):
            if not is_near[row, kept].any():
                kept.append(row)
        return self[kept]


def peak_candidates(survey: Survey) -> Candidates:
    found = Candidates.at(survey, survey.peaks())
    return found[found.odds > LEAST_ODDS].distinct()


def with_neighbours(found: Candidates, survey: Survey) -> Candidates:
    """With one wherever a disc expects the next, and without any that the scan does not show."""
    newest = found
    for _ in range(_ROUNDS_OF_EXPECTING):
        # Even a faint disc's neighbours: they bridge a void, and give the rival count its place to start.
        sources = newest[newest.odds > -1]
        points = np.vstack(
            [sources.poses.centers[:, 1:] + sources.answers[:, way] for way in (out.TO_ABOVE, out.TO_BELOW)]
        )
        is_new = clearance(in_plane(points), found.poses.centers) > 0.3 * np.tile(sources.poses.steps, 2)
        if not is_new.any():
            break
        newest = Candidates.at(survey, points[is_new], moves=2).distinct()
        found += newest
    return found[survey.volume.shows(found.poses.centers)].distinct()


def with_constraints(seen: Candidates, survey: Survey, constraints: Constraints) -> Candidates:
    """Without those that the user excluded, and with one wherever the user says that a disc is."""
    found = seen[clearance(seen.poses.centers, constraints.excluded) > _EXCLUDED * seen.poses.steps]
    for seed in constraints.seeds:
        found += _at_seed(seen, survey, seed)
    return found


def _at_seed(seen: Candidates, survey: Survey, seed: Seed) -> Candidates:
    clicked = Candidates.at(survey, seed.position[None, 1:], moves=0)
    poses = replace(clicked.poses, centers=seed.position[None])
    plain = seen[seen.odds > PLAIN_ODDS]
    if clicked.odds[0] < PLAIN_ODDS and clearance(poses.centers, plain.poses.centers)[0] < _STEPS_MM[1]:
        # Away from a disc the network cannot tell one's tilt and size.
        poses = replace(
            plain.poses[sagittal_distances(poses.centers, plain.poses.centers).argmin(axis=1)], centers=poses.centers
        )
    if seed.exact and seed.level.is_disc:
        return Candidates(poses, clicked.answers, np.full(1, -LEAST_ODDS))
    guesses = poses if seed.level.is_disc else Poses.joined([poses.stepped(0.5), poses.stepped(-0.5)])
    # Only a last resort, for a disc that cannot be seen.
    found = Candidates.at(survey, guesses.centers[:, 1:], moves=0)
    return Candidates(guesses, found.answers, found.odds.clip(LEAST_ODDS, -1))
