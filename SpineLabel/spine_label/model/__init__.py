"""A trained model, and the directory that holds one."""

import hashlib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from spine_label.anatomy import STANDARD
from spine_label.default.calibrator import Calibrator
from spine_label.default.chain import LinkModel
from spine_label.default.detector import Detector
from spine_label.etm.texture_model import TextureModel
from spine_label.image.geometry import Array
from spine_label.model.store import SHIPPED_MODEL, read_model, write_model
from spine_label.network.unet import Network
from spine_label.published.thesis_model import ThesisModel
from spine_label.settings import Settings


@dataclass(frozen=True)
class Model:
    """All that the methods need. Its scans showed the discs from number `lowest` to `highest`."""

    settings: Settings
    lowest: int
    highest: int
    card: str
    detector: Detector
    network: Network
    midline: Array
    geometry: LinkModel
    calibrator: Calibrator
    local_models: dict[int, TextureModel]
    thesis: ThesisModel | None
    published_calibrators: dict[str, Array]

    @cached_property
    def checksum(self) -> str:
        """Tells models apart in results, by a part of every stage that training changes."""
        arrays = (
            self.detector.root.verdicts,
            self.network.answer.weights,
            self.geometry.means,
            self.calibrator.counted,
        )
        return hashlib.sha256(b"".join([self.card.encode(), *(each.tobytes() for each in arrays)])).hexdigest()[:12]

    @property
    def numbers(self) -> range:
        return range(self.lowest, self.highest + 1)

    @property
    def levels(self) -> list[str]:
        """The names of the discs covered, from the head down."""
        return [name for number, name in reversed(STANDARD.discs.items()) if number in self.numbers]


def load_model(directory: str | Path | None = None) -> Model:
    """Open a model directory, or the shipped model."""
    return _shipped_model() if directory is None else read_model(Path(directory), Model)


def save_model(model: Model, directory: str | Path, *, overwrite: bool = False) -> None:
    """A former model in the directory stays whole until the new one is."""
    write_model(Path(directory), model, model.card, overwrite=overwrite)


@cache
def _shipped_model() -> Model:
    return read_model(SHIPPED_MODEL, Model)
