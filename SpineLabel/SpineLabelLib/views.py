"""Pointing the slice views at the spine."""

from collections.abc import Callable

import numpy as np
import slicer
from scipy.spatial.transform import Rotation

from spine_label.anatomy import USUAL_STEP_MM
from spine_label.image.geometry import Array, Point, as_point, unit
from spine_label.image.volume import in_hounsfield_units

_RIGHT, _, _UP = np.eye(3)
# Enough to see the sacrum, by which the names are checked.
_SURROUNDINGS_MM = 50
_LEAST_HEIGHT_MM = 280
_TILTED = "Disc"
# Width and level, in Hounsfield units.
_BONE_WINDOW = 1500, 350


def slice_nodes() -> list[slicer.vtkMRMLSliceNode]:
    """The views of the current layout; all of them where there is no layout."""
    nodes = slicer.util.getNodesByClass("vtkMRMLSliceNode")
    return [node for node in nodes if node.IsMappedInLayout()] or nodes


def view_nodes() -> list[slicer.vtkMRMLNode]:
    """The nodes that change when a view is scrolled, turned or given another volume."""
    return slicer.util.getNodesByClass("vtkMRMLSliceNode") + slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")


def plane_of(view: slicer.vtkMRMLSliceNode) -> tuple[Array, Array]:
    """A point of the slice, and its normal."""
    matrix = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())
    return matrix[:3, 3], matrix[:3, 2]


def is_across_spine(view: slicer.vtkMRMLSliceNode) -> bool:
    """Axial, or tilted as far as a steep L5/S1."""
    return bool(abs(plane_of(view)[1] @ _UP) > 0.4)


def keep_out_of_axial_views(node: slicer.vtkMRMLDisplayableNode) -> None:
    """Projected on an axial slice, the names of all levels would lie on top of each other."""
    _show_in(node, lambda view: not is_across_spine(view))


def keep_to_sagittal_views(node: slicer.vtkMRMLDisplayableNode) -> None:
    """Seen from the front, what stands in front of the spine hides it."""
    _show_in(node, is_sagittal)


def is_sagittal(view: slicer.vtkMRMLSliceNode) -> bool:
    return bool(abs(plane_of(view)[1] @ _RIGHT) >= 0.7)


def _show_in(node: slicer.vtkMRMLDisplayableNode, suits: Callable[[slicer.vtkMRMLSliceNode], bool]) -> None:
    """In the 3D views too."""
    slices = filter(suits, slicer.util.getNodesByClass("vtkMRMLSliceNode"))
    wanted = [view.GetID() for view in (*slicer.util.getNodesByClass("vtkMRMLViewNode"), *slices)]
    display = node.GetDisplayNode()
    if display and list(display.GetViewNodeIDs()) != wanted:
        display.SetViewNodeIDs(wanted)


def background_of(view: slicer.vtkMRMLSliceNode) -> slicer.vtkMRMLScalarVolumeNode | None:
    logic = slicer.app.applicationLogic().GetSliceLogic(view)
    layers = logic and logic.GetSliceCompositeNode()
    return slicer.mrmlScene.GetNodeByID(layers.GetBackgroundVolumeID() or "") if layers else None


def volume_on_view() -> slicer.vtkMRMLScalarVolumeNode | None:
    """The volume in the most sagittal view that shows one."""
    return next(filter(None, map(background_of, _facing(_RIGHT))), None)


def show_volume(volume: slicer.vtkMRMLScalarVolumeNode) -> None:
    """Make sure that a sagittal view shows the volume. Views that are right already keep their zoom."""
    views = _facing(_RIGHT)
    if views and not is_sagittal(views[0]):
        views[0].SetOrientationToSagittal()
        slicer.app.applicationLogic().GetSliceLogic(views[0]).FitSliceToAll()
    if views and background_of(views[0]) is not volume:
        slicer.util.setSliceViewerLayers(background=volume, fit=True)


def window_for_bone(volume: slicer.vtkMRMLScalarVolumeNode) -> None:
    """Slicer's automatic window makes a CT's discs as grey as its bone. A window that was chosen stays."""
    display = volume.GetDisplayNode()
    sample = slicer.util.arrayFromVolume(volume)[::3, ::7, ::7].ravel()
    if display and display.GetAutoWindowLevel() and in_hounsfield_units(sample):
        display.SetAutoWindowLevel(False)
        display.SetWindowLevel(*_BONE_WINDOW)


def sagittal_point_mm() -> float:
    """How much of the scan a typographic point covers in the sagittal view."""
    view, layout = _facing(_RIGHT)[:1], slicer.app.layoutManager()
    if not (widget := view and layout and layout.sliceWidget(view[0].GetLayoutName())):
        return 0.4
    pixels = widget.sliceView().renderWindow().GetDPI() / 72
    return pixels * view[0].GetFieldOfView()[1] / view[0].GetDimensions()[1]


def jump_to(point: Point) -> None:
    """Scroll every view to the point, and pan those in which it would be out of sight."""
    for view in slice_nodes():
        view.JumpSliceByOffsetting(*point)
        across = np.linalg.solve(slicer.util.arrayFromVTKMatrix(view.GetXYToRAS()), [*point, 1])[:2]
        if np.abs(across / view.GetDimensions()[:2] - 0.5).max() > 0.45:
            view.JumpSliceByCentering(*point)


def frame_spine(centers: list[Point], *, zoom: bool) -> None:
    """Show the sagittal slice through the middle of the discs and, with `zoom`, fill the view with them."""
    midline = as_point([np.median(centers, axis=0)[0], *centers[len(centers) // 2][1:]])
    jump_to(midline)
    # A neck is half the size of a lumbar spine.
    size = np.max(np.linalg.norm(np.diff(centers, axis=0), axis=1)) / USUAL_STEP_MM if len(centers) > 1 else 1
    low, high = np.min(centers, axis=0) - size * _SURROUNDINGS_MM, np.max(centers, axis=0) + size * _SURROUNDINGS_MM
    for view in _facing(_RIGHT)[:1] if zoom else []:
        width, height, depth = view.GetFieldOfView()
        scale = max(*(high - low)[1:] / (width, height), size * _LEAST_HEIGHT_MM / height)
        view.SetFieldOfView(scale * width, scale * height, depth)
        view.JumpSliceByCentering(midline[0], *(low + high)[1:] / 2)


def tilt_axial_view(axis: Point | None) -> None:
    """Turn the axial view to look along a disc's axis, or back to the plain axial plane."""
    for view in _facing(_UP)[:1]:
        if abs(plane_of(view)[1] @ _UP) > 0.2:
            view.SetOrientationToAxial()
            if axis is not None:
                matrix = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, :3]
                turn = Rotation.from_rotvec(unit(np.cross(_UP, axis)) * np.arccos(np.clip(_UP @ axis, -1, 1)))
                # Slicer logs an error when it loads a view whose orientation has no name.
                if view.HasSliceOrientationPreset(_TILTED):
                    view.RemoveSliceOrientationPreset(_TILTED)
                view.AddSliceOrientationPreset(_TILTED, slicer.util.vtkMatrixFromArray(turn.as_matrix() @ matrix))
                view.SetOrientation(_TILTED)


def _facing(direction: Array) -> list[slicer.vtkMRMLSliceNode]:
    return sorted(slice_nodes(), key=lambda view: -abs(plane_of(view)[1] @ direction))
