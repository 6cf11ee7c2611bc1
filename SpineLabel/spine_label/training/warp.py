"""Random deformations of a sagittal slice, in (down, back) millimetres: another patient, in another posture."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from spine_label.image.geometry import Array, unit
from spine_label.image.volume import LEFT, turn
from spine_label.spine import Spine, backward

# Gives, for new positions (..., 2), how far away their former ones lie.
Displacement = Callable[[Array], Array]


class Warp:
    """Perhaps a collapse, a slip, a bend, a wedge and a stenosis, then a turn and a scaling."""

    def __init__(self, spine: Spine, random: np.random.Generator) -> None:
        # Mostly at the lowest levels, and together: a slipped disc is often a collapsed one.
        worn, anywhere = min(random.geometric(0.4), len(spine.centers)) - 1, int(random.integers(len(spine.centers)))
        kinds = [(_collapse, anywhere, 0.3), (_collapse, worn, 0.2), (_slip, worn, 0.2), (_bend, worn, 0.4)]
        kinds += [(kind, int(random.integers(len(spine.centers))), 0.3) for kind in (_wedge, _stenosis)]
        self._displacements = [kind(spine, row, random) for kind, row, share in kinds if random.random() < share]
        # Children are small, but a neck's discs must stay several pixels apart.
        smallest = np.clip(13 / np.median(spine.steps), 0.6, 0.85)
        self.scale = random.uniform(smallest, 0.9) if random.random() < 0.2 else np.exp(random.normal(0.01, 0.1))
        rotation = turn(random.normal(0, np.radians(10)))[1:, 1:]
        self._matrix = rotation * self.scale * np.exp(random.normal((-0.02, 0), (0.07, 0.06)))

    def backward(self, points: Array) -> Array:
        return self._undeformed(points @ np.linalg.inv(self._matrix).T)

    def forward(self, points: Array) -> Array:
        moved = points
        for _ in range(30):
            moved = moved + 0.4 * (points - self._undeformed(moved))
        return moved @ self._matrix.T

    def moved(self, spine: Spine, across: float | None) -> Spine:
        """The spine in the warped slice that lies at `across`, or through all its points if that is None."""
        half, rim = spine.axes * spine.heights[:, None] / 2, backward(spine.axes) * spine.radii[:, None]
        parts = [spine.centers, spine.canal, spine.bodies, spine.body_canal]
        parts += [spine.centers + offset for offset in (half, -half, rim, -rim)]
        points = np.vstack(parts)
        aside = np.zeros(len(points)) if across is None else (points[:, 0] - across) * self.scale
        points = np.column_stack([aside, self.forward(points[:, 1:])])
        centers, canal, bodies, body_canal, top, bottom, back, front = np.split(
            points, np.cumsum([len(each) for each in parts[:-1]])
        )
        axes = unit(np.cross(LEFT, back - front))
        heights, radii = ((top - bottom) * axes).sum(axis=1), np.linalg.norm(back - front, axis=1) / 2
        return Spine(spine.lowest, centers, axes, radii, heights, canal, bodies, body_canal)

    def source_pixels(self, corner: Array, shape: tuple[int, int]) -> Array:
        """Where each 1 mm pixel of a warped image came from: (2, rows, columns). Both sizes must be even."""
        coarse = np.indices((shape[0] // 2 + 1, shape[1] // 2 + 1)).reshape(2, -1).T * 2.0 + corner
        source = self.backward(coarse).T.reshape(2, shape[0] // 2 + 1, -1).astype(np.float32)
        for _ in range(2):
            source = source.repeat(2, axis=1)
            source = ((source[:, :-2] + source[:, 1:-1]) / 2).swapaxes(1, 2)
        return source

    def _undeformed(self, points: Array) -> Array:
        return points + sum(displacement(points) for displacement in self._displacements)


def _collapse(spine: Spine, row: int, random: np.random.Generator) -> Displacement:
    """Of a disc or of a vertebral body; or now and then the opposite, so that no height is known in advance."""
    up, step = spine.axes[row, 1:], spine.steps[row]
    middle, height = (
        (spine.centers[row], 0.25 * step) if random.random() < 0.55 else (spine.bodies[row + 1], 0.7 * step)
    )
    kept = random.uniform(0.3, 0.85) if random.random() < 0.85 else random.uniform(1.1, 1.35)
    return lambda points: ((points - middle[1:]) @ up / kept).clip(-height / 2, height / 2)[..., None] * up * (1 - kept)


def _slip(spine: Spine, row: int, random: np.random.Generator) -> Displacement:
    """Mostly forward."""
    up = spine.axes[row, 1:]
    shift = np.array([-up[1], up[0]]) * spine.steps[row] * random.uniform(-0.4, 0.15)
    return lambda points: expit((points - spine.centers[row, 1:]) @ up / 2)[..., None] * shift


def _bend(spine: Spine, row: int, random: np.random.Generator) -> Displacement:
    """More or less lordosis, or the kink of a wedged vertebra."""
    hinge, up = spine.bodies[row + random.integers(2), 1:], spine.axes[row, 1:]
    change = turn(random.uniform(-0.35, 0.35))[1:, 1:] - np.eye(2)
    width = random.uniform(0.2, 0.6) * spine.steps[row]
    return lambda points: (expit((points - hinge) @ up / width) - 0.5)[..., None] * ((points - hinge) @ change)


def _wedge(spine: Spine, row: int, random: np.random.Generator) -> Displacement:
    """A disc opens or closes in front."""
    hinge, up, angle = spine.centers[row, 1:], spine.axes[row, 1:], random.uniform(-0.16, 0.16)
    back, width = np.array([-up[1], up[0]]), 0.045 * spine.steps[row]

    def displacement(points: Array) -> Array:
        above, behind = (points - hinge) @ up, (points - hinge) @ back
        share = angle * (expit(above / np.hypot(width, 0.07 * behind)) - 0.5)
        return share[..., None] * (behind[..., None] * up - above[..., None] * back)

    return displacement


def _stenosis(spine: Spine, row: int, random: np.random.Generator) -> Displacement:
    """The canal is narrower behind a disc, or now and then wider."""
    middle, up, squeeze = spine.canal[row, 1:], spine.axes[row, 1:], random.uniform(-0.3, 0.9)
    back, (length, depth) = np.array([-up[1], up[0]]), spine.steps[row] * random.uniform((0.15, 0.2), (0.6, 0.3))

    def displacement(points: Array) -> Array:
        above, behind = (points - middle) @ up, (points - middle) @ back
        return (squeeze * behind * np.exp(-((above / length) ** 2 + (behind / depth) ** 2) / 2))[..., None] * back

    return displacement
