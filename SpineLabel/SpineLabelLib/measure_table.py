"""The panel's table of measures, and the lines of the chosen one in the views."""

from typing import Any

import numpy as np
import qt

from spine_label.appearance.colours import MEASURE
from spine_label.image.geometry import as_point
from spine_label.measures.table import LEVEL_MEASURES, SPINE_MEASURES, Measure, Measures
from spine_label.writing.statements import digits
from SpineLabelLib import markups, views
from SpineLabelLib.level_table import forget_choice
from SpineLabelLib.logic import SpineLabelLogic
from SpineLabelLib.parts import part


class MeasureTable:
    def __init__(self, ui: Any, logic: SpineLabelLogic) -> None:
        self._ui, self._table, self._logic = ui, ui.measureTable, logic
        self._shown: Measures | None = None
        self._table.columnCount = len(LEVEL_MEASURES)
        self._table.setHorizontalHeaderLabels(
            [title.replace(" ", "\n", 1) + (f"\n{unit}" if unit else "") for title, unit in LEVEL_MEASURES.values()]
        )
        self._table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        self._table.connect("itemSelectionChanged()", self._choose_cell)
        ui.curveBox.connect("activated(int)", self._choose_curve)

    def show(self, measures: Measures | None, doubtful: list[str]) -> None:
        if measures is None:
            self._ui.measureLabel.text = (
                "" if self._logic.show_masks else "Tick “Masks and measures” to fill this table."
            )
        self._ui.curveBox.visible = measures is not None
        if measures is self._shown:
            return
        forget_choice(self._table)
        self._shown, levels = measures, measures.levels if measures else {}
        self._table.rowCount = len(levels)
        self._table.setVerticalHeaderLabels([f"{name} ?" if name in doubtful else name for name in levels])
        for row, taken in enumerate(levels.values()):
            for column, key in enumerate(LEVEL_MEASURES):
                item = qt.QTableWidgetItem(_number(taken[key]) if key in taken else "")
                item.setTextAlignment(qt.Qt.AlignCenter)
                self._table.setItem(row, column, item)
        self._ui.curveBox.clear()
        self._ui.curveBox.addItem("Angles of the whole spine…", "")
        for key, each in measures.spine.items() if measures else ():
            self._ui.curveBox.addItem(f"{SPINE_MEASURES[key].title}: {_with_unit(each)}", key)
        if measures:
            self._ui.measureLabel.text = "Choose a value to see its lines. These are measurements, not diagnoses."
        if result := self._logic.result:
            markups.remove_node(result.part("Lines"))

    def _choose_cell(self) -> None:
        if self._shown and (items := self._table.selectedItems()):
            name, key = list(self._shown.levels)[items[0].row()], list(LEVEL_MEASURES)[items[0].column()]
            absent = Measure(None, "", reason="This kind of level has no such measure.")
            self._ui.curveBox.currentIndex = 0
            self._draw(f"{LEVEL_MEASURES[key].title} of {name}", self._shown.levels[name].get(key, absent))

    def _choose_curve(self, _index: int) -> None:
        if self._shown and (key := self._ui.curveBox.currentData):
            self._table.clearSelection()
            self._draw(SPINE_MEASURES[key].title, self._shown.spine[key])

    def _draw(self, title: str, chosen: Measure) -> None:
        self._ui.measureLabel.text = f"{title}: {chosen.reason or _with_unit(chosen)}"
        if result := self._logic.result:
            lines = part(result, "Lines", markups.new_line_model, MEASURE.fractions)
            lines.GetDisplayNode().SetSliceIntersectionThickness(3)
            lines.GetDisplayNode().SetLineWidth(3)
            markups.draw_lines(lines, chosen.lines)
            views.keep_out_of_axial_views(lines)
            if chosen.lines:
                views.jump_to(as_point(np.mean(chosen.lines, axis=(0, 1))))


def _number(measure: Measure) -> str:
    return "\N{EN DASH}" if measure.value is None else digits(measure)


def _with_unit(measure: Measure) -> str:
    return _number(measure) + ("" if measure.value is None else "°" if measure.unit == "°" else f" {measure.unit}")
