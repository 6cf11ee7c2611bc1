"""A labeled scan with its masks, each level of which is traced once, when first asked for."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from spine_label.anatomy import is_disc
from spine_label.image.geometry import Array
from spine_label.image.volume import Volume, in_hounsfield_units
from spine_label.masks.spaces import USUAL_END_BODY, joints_of
from spine_label.masks.values import CANAL
from spine_label.measures import reasons
from spine_label.measures.frames import up_of
from spine_label.measures.outlines import END_BODIES, Outline, Plate, body_outline, disc_outline
from spine_label.measures.reasons import UnmeasurableError
from spine_label.measures.sections import Piece, Section
from spine_label.measures.voids import hidden_vertebrae
from spine_label.result import Labeling

_LEVEL_REACH_MM = 45.0
_CANAL_REACH_MM = (20.0, 12.0, 20.0)
# A level is traced in a slab that reaches this share of its discs' radius to each side. One slice's outline is noisy.
_SLAB_RADII, _SMALL_RADIUS_MM = 0.3, 8.0
_STOPPED_MM, _PADDING_MM = 1.5, 4.0
# Fluid is the brightest part of the canal, which holds the cord and the nerves too.
_FLUID_PERCENTILE, _FLUID_OVER_MARROW = 90, 1.6
_METAL_HU, _METAL_MM3 = 2500, 20.0


class TracedSpine:
    """`labels` is indexed like the scan's voxels. Whatever cannot be traced raises `UnmeasurableError`."""

    def __init__(self, scan: Volume, labeling: Labeling, labels: Array) -> None:
        self.scan, self.labeling, self._labels = scan, labeling, labels
        self.levels = labeling.levels
        sample = scan.voxels[:: 1 + len(labels) // 40, ::3, ::3]
        self.darkest, self.is_ct = float(np.percentile(sample, 1)), in_hounsfield_units(sample)
        self._hidden = set() if self.is_ct else hidden_vertebrae(scan, labeling, self.darkest)
        self._pieces: dict[str, Piece] = {}
        self._outlines: dict[str, Outline] = {}

    @cached_property
    def has_bright_fluid(self) -> bool:
        brighter = []
        for name in self.labeling.vertebrae:
            with suppress(UnmeasurableError):
                marrow = np.median(self.piece(name).values) - self.darkest
                brighter.append(self.fluid(name) > _FLUID_OVER_MARROW * marrow)
        return not self.is_ct and 2 * sum(brighter) > len(brighter)

    def fluid(self, name: str) -> float:
        """The signal of the fluid behind a level, above the scan's background."""
        return float(np.percentile(self.canal(name).values, _FLUID_PERCENTILE)) - self.darkest

    def up(self, name: str) -> Array:
        return up_of(self.scan, self.labeling, name)

    def piece(self, name: str) -> Piece:
        if name not in self.levels:
            raise UnmeasurableError(reasons.NOT_IN_VIEW.format(name))
        self._refuse_hidden(name)
        if name not in self._pieces:
            piece = Piece.near(self.scan, self._labels, name, self.levels[name].center, _LEVEL_REACH_MM)
            if self.is_ct and (piece.intensities > _METAL_HU).sum() * self.scan.spacing.prod() > _METAL_MM3:
                raise UnmeasurableError(reasons.METAL.format(name))
            self._pieces[name] = piece
        return self._pieces[name]

    def canal(self, name: str) -> Piece:
        """The canal behind a level."""
        self._refuse_hidden(name)
        return Piece.near(self.scan, self._labels, CANAL, self.levels[name].canal, _CANAL_REACH_MM)

    def outline(self, name: str) -> Outline:
        """In the level's mid-sagittal plane. Either plate may be cut."""
        if name not in self._outlines:
            self._outlines[name] = self._disc(name) if is_disc(name) else self._body(name)
        return self._outlines[name]

    def whole(self, name: str) -> Outline:
        if name in END_BODIES:
            raise UnmeasurableError(reasons.NO_USUAL_SHAPE.format(name))
        if (outline := self.outline(name)).is_cut:
            raise UnmeasurableError(reasons.CUT.format(name))
        return outline

    def plate(self, name: str, *, top: bool) -> Plate:
        outline = self.outline(name)
        if (plate := outline.top if top else outline.bottom).is_cut:
            raise UnmeasurableError(reasons.CUT.format(name))
        return plate

    def _refuse_hidden(self, name: str) -> None:
        if hidden := sorted(self._hidden.intersection(name.split("/"))):
            raise UnmeasurableError(reasons.VOID.format(hidden[0]))

    def _section(self, name: str) -> Section:
        piece, center = self.piece(name), self.levels[name].center
        discs = sorted(self.labeling.discs.values(), key=lambda disc: math.dist(disc.center, center))
        return piece.sagittal(center, self.up(name), _SLAB_RADII * (discs[0].radius if discs else _SMALL_RADIUS_MM))

    def _body(self, name: str) -> Outline:
        section, level = self._section(name), self.levels[name]
        # A user's mask may hold the arch too.
        outline = body_outline(section.only(section.points[..., 0] > section.from_ras(level.canal)[0]), name)
        discs = [disc for disc in self.labeling.discs if name in disc.split("/")]
        if len(discs) == 1:
            side = "top" if discs[0].split("/")[0] == name else "bottom"
            if not self._is_endplate(far := getattr(outline, side), discs[0]):
                return replace(outline, **{side: replace(far, is_cut=True)})
        return outline

    def _is_endplate(self, plate: Plate, disc: str) -> bool:
        """With no disc beyond it, a body's mask may end where it was stopped, or at the padding of a turned scan."""
        joint, points = joints_of(self.labeling, self.scan)[disc], self.scan.from_ras(plate.points)
        height = (points.mean(axis=0) - joint.center) @ joint.up
        beyond = np.clip(points + np.sign(height) * _PADDING_MM * joint.up, 0, self.scan.extent)
        return bool(abs(height) < USUAL_END_BODY * joint.step - _STOPPED_MM and self.scan.shows(beyond).all())

    def _disc(self, name: str) -> Outline:
        section = self._section(name)
        endplates = []
        for vertebra, top in zip(name.split("/"), (False, True), strict=True):
            with suppress(UnmeasurableError):
                endplates.append(self.plate(vertebra, top=top))
        return disc_outline(section, name, endplates)
