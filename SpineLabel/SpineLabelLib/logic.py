"""Labeling volumes of the scene. Needs no widget."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

import SimpleITK as sitk
import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from spine_label import Labeler
from spine_label.anatomy import STANDARD, Numbering, level_name
from spine_label.appearance.names import SHOWN
from spine_label.correcting.correction import Correction, label_afresh
from spine_label.correcting.outcome import Outcome
from spine_label.demo.samples import SAMPLES
from spine_label.demo.synthetic import synthetic_scan
from spine_label.errors import ScanError, SeedError, SpineLabelError
from spine_label.image.geometry import Point
from spine_label.reading.working_scan import WorkingScan
from SpineLabelLib import drawing, scene_format
from SpineLabelLib.markups import NamedPoint, read_points
from SpineLabelLib.options import Option
from SpineLabelLib.scan_result import NAMES, ScanResult
from SpineLabelLib.volumes import image_to_volume, placement_of, volume_to_image

Seeds: TypeAlias = "slicer.vtkMRMLMarkupsNode | Mapping[str, Point] | None"
Change = Callable[[Labeler], Outcome]
Tool = TypeVar("Tool")


class Computed(NamedTuple):
    volume: slicer.vtkMRMLScalarVolumeNode
    volume_state: object
    outcome: Outcome
    normalised: sitk.Image | None


class _Copy(NamedTuple):
    """A volume in world coordinates. `working` gives the same every time, and may be called in any thread."""

    volume_state: object
    image: sitk.Image
    working: Callable[[], WorkingScan]


class SpineLabelLogic(ScriptedLoadableModuleLogic):
    """`label` and `correct` do all at once. The panel calls `prepare`, computes in a thread, and calls `accept`."""

    level = Option("L5/S1")
    lumbar = Option(STANDARD.lumbar)
    thoracic = Option(STANDARD.thoracic)
    method = Option("default")
    model_directory = Option("")
    shown_names = Option("both")
    show_masks = Option(False)
    show_cylinders = Option(False)
    show_curve = Option(False)
    show_normalised = Option(False)
    tilt_axial_view = Option(False)

    def __init__(self) -> None:
        super().__init__()
        self.hidden = False
        self._tools: dict[object, tuple[object, Callable[[], Any]]] = {}
        self._copy: _Copy | None = None

    @property
    def volume(self) -> slicer.vtkMRMLScalarVolumeNode | None:
        return self.getParameterNode().GetNodeReference("Volume")

    @volume.setter
    def volume(self, volume: slicer.vtkMRMLScalarVolumeNode | None) -> None:
        if volume is not self.volume:
            self.getParameterNode().SetNodeReferenceID("Volume", volume and volume.GetID())
            # One person's sixth lumbar vertebra must not be given to the next.
            self.lumbar, self.thoracic = STANDARD.lumbar, STANDARD.thoracic
            self.show_normalised = False
            self.update_visibility(with_points=True)

    @property
    def seed_points(self) -> slicer.vtkMRMLMarkupsNode | None:
        return self.getParameterNode().GetNodeReference("SeedPoints")

    @seed_points.setter
    def seed_points(self, points: slicer.vtkMRMLMarkupsNode | None) -> None:
        self.getParameterNode().SetNodeReferenceID("SeedPoints", points and points.GetID())

    @property
    def model(self) -> Path | None:
        return Path(self.model_directory) if self.model_directory else None

    @property
    def result(self) -> ScanResult | None:
        return ScanResult.of(self.volume)

    @property
    def numbering(self) -> Numbering:
        return result.outcome.labeling.numbering if (result := self.result) else Numbering(self.lumbar, self.thoracic)

    def label(self, volume: slicer.vtkMRMLScalarVolumeNode, seeds: Seeds = None) -> ScanResult:
        """Label a volume from a list whose points are named after levels, from RAS points by name, or from nothing."""
        return self.accept(self.prepare(volume, self.seeding(volume, seeds))())

    def correct(self, result: ScanResult, correction: Correction) -> ScanResult:
        return self.accept(self.prepare(result.volume, correction.follow)())

    def step(self, change: int) -> None:
        """Undo with -1, redo with 1."""
        if result := self.result:
            result.step(change)
            self.draw(result)

    def record(self, volume: slicer.vtkMRMLScalarVolumeNode, outcome: Outcome) -> ScanResult:
        """Add a step that needs no labeling, such as `result.outcome.confirm()`."""
        return self.accept(Computed(volume, state_of(volume), outcome, None))

    def load_sample(self, key: str = "lumbar") -> slicer.vtkMRMLScalarVolumeNode:
        """`key` is one of `SAMPLES`."""
        title, region, contrast = SAMPLES[key]
        name = "Synthetic spine" if key == "lumbar" else f"Synthetic {title[0].lower()}{title[1:]}"
        return image_to_volume(synthetic_scan(region, contrast)[0], slicer.mrmlScene.GenerateUniqueName(name))

    def seeding(self, volume: slicer.vtkMRMLScalarVolumeNode, seeds: Seeds) -> Change:
        descriptions = {}
        if isinstance(seeds, slicer.vtkMRMLMarkupsNode):
            points = seeds_in(seeds)
            seeds = {name: point.position for name, point in points.items()}
            descriptions = {name: point.description for name, point in points.items()}
        before = result.outcome if (result := ScanResult.of(volume)) else None
        numbering = before.labeling.numbering if before else self.numbering if volume is self.volume else STANDARD
        return partial(label_afresh, seeds=seeds, numbering=numbering, before=before, descriptions=descriptions)

    def prepare(self, volume: slicer.vtkMRMLScalarVolumeNode, change: Change) -> Callable[[], Computed]:
        """Read the scene. The function that is returned does not touch it."""
        if scene_format.scene_is_newer():
            raise SpineLabelError(scene_format.NEWER)
        state, normalise = state_of(volume), self.show_normalised
        labeler = self.tool(volume, Labeler, method=self.method)
        return lambda: Computed(volume, state, change(labeler()), labeler().normalised() if normalise else None)

    def tool(
        self, volume: slicer.vtkMRMLScalarVolumeNode, kind: Callable[..., Tool], **options: str
    ) -> Callable[[], Tool]:
        """A function that makes the volume's `Labeler` or `Segmenter` on its first call, in any thread."""
        model = self.model
        key = (state_of(volume), options, model, model and model.exists() and model.stat().st_mtime_ns)
        if kind not in self._tools or self._tools[kind][0] != key:
            working = self._copy_of(volume).working
            self._tools[kind] = key, cache(lambda: kind(working(), model=model, **options))
        return self._tools[kind][1]

    def image(self, volume: slicer.vtkMRMLScalarVolumeNode) -> sitk.Image:
        """The scan in world coordinates. One copy serves all work on it."""
        return self._copy_of(volume).image

    def _copy_of(self, volume: slicer.vtkMRMLScalarVolumeNode) -> _Copy:
        """Only the latest scan's is kept: with its tools it takes more memory than the scan."""
        if not self._copy or self._copy.volume_state != state_of(volume):
            self.forget_scans()
            image = volume_to_image(volume)
            self._copy = _Copy(state_of(volume), image, cache(partial(WorkingScan.of, image)))
        return self._copy

    def accept(self, computed: Computed, *, record: bool = True) -> ScanResult:
        volume = computed.volume
        if not slicer.mrmlScene.IsNodePresent(volume) or state_of(volume) != computed.volume_state:
            raise ScanError("The scan was changed or removed while it was being labeled.")
        ScanResult.discard_broken()
        known = ScanResult.of(volume)
        result = known or ScanResult.create(volume)
        if record or not known:
            result.record(computed.outcome)
        self.draw(result)
        drawing.draw_normalised(result, computed.normalised)
        self.volume = volume
        self.update_visibility(with_points=not known)
        return result

    def draw(self, result: ScanResult) -> None:
        drawing.draw(result, self.shown_names)
        self.update_visibility()

    def update_visibility(self, *, with_points: bool = False) -> None:
        """Only one result is on view: another scan's names would be taken for this one's."""
        current = None if self.hidden else ScanResult.for_reading(self.volume, None)
        for result in ScanResult.all():
            on_view = current is not None and result.node is current.node
            wanted = dict.fromkeys(NAMES, True) | {"Cylinders": self.show_cylinders, "Curve": self.show_curve}
            wanted |= dict.fromkeys(("Masks", "Lines"), self.show_masks)
            if with_points:
                wanted |= {"Discs": True in SHOWN[self.shown_names], "Vertebrae": False in SHOWN[self.shown_names]}
            for role, node in result.parts(tuple(wanted)).items():
                node.SetDisplayVisibility(on_view and wanted[role])
            if not (self.show_normalised and result.volume is self.volume):
                drawing.draw_normalised(result, None)

    def hide_results(self, hidden: bool) -> None:
        """While a case is annotated, results would be mistaken for its points and dragged in their place."""
        if hidden != self.hidden:
            self.hidden = hidden
            if hidden and self.show_normalised:
                self.show_normalised = False
            self.update_visibility(with_points=True)
            self.getParameterNode().Modified()

    def forget_scans(self) -> None:
        self._tools, self._copy = {}, None


def seeds_in(points: slicer.vtkMRMLMarkupsNode) -> dict[str, NamedPoint]:
    seeds: dict[str, NamedPoint] = {}
    for point in read_points(points):
        if name := level_name(point.label):
            if name in seeds:
                raise SeedError(f"Two points of {points.GetName()} are named {name}.")
            seeds[name] = point
    # A list of one point is often named in the point's place.
    if not seeds and (name := level_name(points.GetName())) and len(placed := read_points(points)) == 1:
        return {name: placed[0]}
    if not seeds:
        raise SeedError(f"No point of {points.GetName()} is named after a level, such as L4/L5 or L4.")
    return seeds


def state_of(volume: slicer.vtkMRMLScalarVolumeNode) -> object:
    return volume.GetImageData() and volume.GetImageData().GetMTime(), placement_of(volume)
