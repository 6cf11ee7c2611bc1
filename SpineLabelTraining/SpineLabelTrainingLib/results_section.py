"""How good the new model is, and putting it to use."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import SimpleITK as sitk
import slicer

from spine_label import Labeler
from SpineLabelLib.feedback import disable_because
from SpineLabelLib.markups import NamedPoint, remove_node
from SpineLabelLib.volumes import normalised_to_volume
from SpineLabelTrainingLib.section import BUSY, NO_CASE, Section, Table, counted

if TYPE_CHECKING:
    from SpineLabelTrainingLib.panel import Panel


class ResultsSection(Section):
    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        self._figures, self._worst = Table(self.ui.figureTable, wide=0), Table(self.ui.worstTable, wide=1)
        self.on(self.ui.worstTable, "cellClicked(int,int)", self._open_worst)
        self.on_buttons(normalised=self._switch_image, use=self._use)

    @property
    def _outcome(self) -> dict[str, Any]:
        """As `spine_label.cli.training_job` gives it."""
        return json.loads(self.logic.outcome or "{}")

    def refresh(self) -> None:
        ui, outcome = self.ui, self._outcome
        ui.resultsSection.visible = bool(outcome)
        if outcome:
            ui.outcomeLabel.text = _sentences(outcome)
            self._figures.show(outcome["figures"])
            self._worst.show([(each["case"], each["verdict"]) for each in outcome["worst"]])
            self._worst.select(self.logic.case)
            ui.figureTable.visible = ui.worstTable.visible = bool(outcome["tested"])
        ui.normalisedButton.checked = bool(self.logic.nodes.node("Normalised"))
        busy = BUSY * self.panel.job.running
        disable_because(ui.normalisedButton, busy if self.logic.volume else NO_CASE)

    def reveal(self) -> None:
        self._hide_normalised()
        remove_node(self.logic.nodes.node("Result"))
        self.ui.resultsSection.collapsed = False
        self.ui.annotatingSection.collapsed = not self.logic.unsaved

    def _open_worst(self, row: int, _column: int) -> None:
        worst, collapsed = self._outcome["worst"][row], self.ui.annotatingSection.collapsed
        if self.panel.cases.open_case(worst["case"]):
            # The list of worst cases stays under the mouse.
            self.ui.annotatingSection.collapsed = collapsed
            # The names of the discs that were found would only cover the annotation's.
            shown = [("" if name in worst["found"] else name, tuple(at)) for name, at in worst["discs"].items()]
            self.logic.nodes.show_result([NamedPoint(*each) for each in shown])

    def _switch_image(self) -> None:
        if self._hide_normalised():
            return
        image, model, annotation = self.logic.image, self._outcome["directory"], self.logic.annotation

        def normalise() -> sitk.Image:
            labeler, numbering = Labeler(image, model=model), annotation.numbering
            labeler.label(fixed=annotation.discs, lumbar=numbering.lumbar, thoracic=numbering.thoracic)
            return labeler.normalised()

        self.panel.compute(normalise, self._show_normalised)

    def _show_normalised(self, image: sitk.Image) -> None:
        volume = self.logic.nodes.keep("Normalised", normalised_to_volume(image, self.logic.case))
        slicer.util.setSliceViewerLayers(background=volume)

    def _hide_normalised(self) -> bool:
        if volume := self.logic.nodes.node("Normalised"):
            slicer.util.setSliceViewerLayers(background=self.logic.volume)
            remove_node(volume)
        return bool(volume)

    def _use(self) -> None:
        if self.panel.cases.close_case():
            slicer.util.selectModule("SpineLabel")
            slicer.util.getModuleWidget("SpineLabel").use_model(self._outcome["directory"])


def _sentences(outcome: dict[str, Any]) -> str:
    levels, scans, tested = outcome["levels"], counted(outcome["trained"], "scan"), counted(outcome["tested"], "scan")
    sentences = [
        f"Trained on {scans}, with {counted(outcome['drafts'], 'unconfirmed draft')}.",
        f"It covers {levels[0]} to {levels[-1]}.",
        f"Tested on {tested} of other people." if outcome["tested"] else "Not tested: no subject was held out.",
        # The outcome in an older scene has none.
        *outcome.get("notes", []),
    ]
    return " ".join(filter(None, sentences))
