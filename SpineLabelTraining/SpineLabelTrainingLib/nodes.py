"""The open annotation in the scene: four point lists, and the names and cylinders drawn from them."""

from __future__ import annotations

from collections.abc import Callable

import slicer

from spine_label.anatomy import is_disc
from spine_label.appearance import colours
from SpineLabelLib import markups, views
from SpineLabelLib.scan_result import PART_ATTRIBUTE
from SpineLabelTrainingLib.points import HANDLES, Points, names_in_front, split_label, to_annotation

# Colour, glyph, its size, and whether the names show in views that are not sagittal.
_LISTS = {
    "Discs": (colours.DISC, "Sphere3D", 3.0, True),
    "Vertebrae": (colours.VERTEBRA, "Sphere3D", 3.0, True),
    "Canal": (colours.CANAL, "Sphere3D", 3.0, False),
    "Handles": (colours.MEASURE, "Diamond2D", 3.8, False),
}
# Locked lists that show the names in sagittal views: in front of the spine, hiding neither anatomy nor a handle.
_NAMES = {"Disc names": colours.DISC, "Vertebra names": colours.VERTEBRA, "Doubtful names": colours.DOUBT}
_POINTS = (*_LISTS, *_NAMES, "Result")
_DRAWN = (*_POINTS, "Cylinders")


class AnnotationNodes:
    """The module's parameter node refers to each node, so that a saved scene brings the work back."""

    def __init__(self, parameters: Callable[[], slicer.vtkMRMLScriptedModuleNode]) -> None:
        self._parameters = parameters

    @property
    def lists(self) -> list[slicer.vtkMRMLMarkupsFiducialNode]:
        return list(filter(None, map(self.node, _LISTS)))

    def node(self, role: str) -> slicer.vtkMRMLNode | None:
        return self._parameters().GetNodeReference(role)

    def read(self) -> Points:
        return [point for node in self.lists for point in markups.read_points(node)]

    def write(self, points: Points) -> None:
        for role, style in _LISTS.items():
            node = self.node(role) or self.keep(role, _new_list(f"Annotation: {role.lower()}", *style))
            _update(node, [point for point in points if _role(point.label) == role])
        names = names_in_front(points)
        for role, colour in _NAMES.items():
            node = self.node(role) or self.keep(role, _new_names(f"Annotation: {role.lower()}", colour))
            _update(node, [name for name in names if _name_role(name) == role])
        model = self.node("Cylinders") or self.keep(
            "Cylinders", markups.new_cylinder_model("Annotation: cylinders", colours.DISC.fractions)
        )
        markups.draw_cylinders(model, to_annotation(points).cylinders.values())
        self.assign_views()

    def show_result(self, points: Points) -> None:
        """A model's discs beside the annotated ones, only to look at."""
        markups.remove_node(self.node("Result"))
        node = self.keep("Result", _new_list("Annotation: the model's discs", colours.COMPARISON, "Sphere3D", 2, True))
        node.GetDisplayNode().SetPointLabelsVisibility(True)
        markups.write_points(node, points)
        # Slicer makes up a name for a point that is added without one.
        for index, point in enumerate(points):
            node.SetNthControlPointLabel(index, point.label)
        node.SetLocked(True)
        self.assign_views()

    def assign_views(self) -> None:
        """Only sagittal views show the points of other slices: in any other, they would hide each other."""
        slices = slicer.util.getNodesByClass("vtkMRMLSliceNode")
        others = [view.GetID() for view in slices if not views.is_sagittal(view)]
        everywhere = [view.GetID() for view in slicer.util.getNodesByClass("vtkMRMLAbstractViewNode")]
        for node in filter(None, map(self.node, _POINTS)):
            for index, wanted in enumerate(([each for each in everywhere if each not in others], others)):
                # An empty list would mean all views.
                if (display := node.GetNthDisplayNode(index)) and list(display.GetViewNodeIDs()) != (
                    wanted or ["none"]
                ):
                    display.SetViewNodeIDs(wanted or ["none"])

    def set_visible(self, visible: bool) -> None:
        for node in filter(None, map(self.node, _DRAWN)):
            node.SetDisplayVisibility(visible)

    def remove(self) -> None:
        for node in filter(None, map(self.node, _DRAWN)):
            markups.remove_node(node.GetNthDisplayNode(1))
            markups.remove_node(node)

    def keep(self, role: str, node: slicer.vtkMRMLNode) -> slicer.vtkMRMLNode:
        # So that SpineLabel takes it for neither a scan nor a list of seeds.
        node.SetAttribute(PART_ATTRIBUTE, role)
        self._parameters().SetNodeReferenceID(role, node.GetID())
        return node


def _role(label: str) -> str:
    level, part = split_label(label)
    return (
        "Handles" if part in HANDLES else "Canal" if part else "Vertebrae" if level and not is_disc(level) else "Discs"
    )


def _name_role(name: markups.NamedPoint) -> str:
    return (
        "Doubtful names"
        if name.label.endswith("?")
        else "Disc names"
        if _role(name.label) == "Discs"
        else "Vertebra names"
    )


def _new_list(
    name: str, colour: colours.Colour, glyph: str, size: float, named: bool
) -> slicer.vtkMRMLMarkupsFiducialNode:
    node = markups.new_point_list(name, colour.fractions)
    projected = node.GetDisplayNode()
    projected.SetGlyphTypeFromString(glyph)
    projected.SetGlyphScale(size)
    projected.SetPointLabelsVisibility(False)
    on_slice = slicer.mrmlScene.AddNewNodeByClass(projected.GetClassName())
    on_slice.CopyContent(projected)
    on_slice.SetSliceProjection(False)
    on_slice.SetPointLabelsVisibility(named)
    node.AddAndObserveDisplayNodeID(on_slice.GetID())
    return node


def _new_names(name: str, colour: colours.Colour) -> slicer.vtkMRMLMarkupsFiducialNode:
    node = _new_list(name, colour, "Vertex2D", 0.1, named=False)
    node.GetDisplayNode().SetPointLabelsVisibility(True)
    node.GetDisplayNode().GetTextProperty().SetJustificationToRight()
    node.SetLocked(True)
    return node


def _update(node: slicer.vtkMRMLMarkupsFiducialNode, points: Points) -> None:
    """Points stay in their places in the list where they can, or a drag would lose its point."""
    shown = markups.read_points(node)
    if [point.label for point in shown] != [point.label for point in points]:
        markups.write_points(node, points)
    elif shown != points:
        indices = (
            i
            for i in range(node.GetNumberOfControlPoints())
            if node.GetNthControlPointPositionStatus(i) == node.PositionDefined
        )
        with slicer.util.NodeModify(node):
            for index, point in zip(indices, points, strict=True):
                node.SetNthControlPointPositionWorld(index, *point.position)
                node.SetNthControlPointDescription(index, point.description)
