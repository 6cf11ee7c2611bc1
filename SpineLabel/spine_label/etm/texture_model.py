"""An entropy-optimized texture model: a shape, and how often each of its texels shows each target level."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spine_label.etm.landmarks import Layout
from spine_label.etm.shape_model import ShapeModel
from spine_label.etm.texels import Texels
from spine_label.image.geometry import Array
from spine_label.spine import Spine

# Votes added to every level, so that one never seen in training is unlikely but not impossible.
_SPARE_VOTES = 1.0


@dataclass(frozen=True)
class TextureModel:
    """`counts` (s, texels) are the training scans' votes: the distributions p_j of the thesis's section 4.1.2.2."""

    layout: Layout
    shape: ShapeModel
    texels: Texels
    counts: Array
    source_levels: int

    @property
    def target_levels(self) -> int:
        return len(self.counts)

    @cached_property
    def usual(self) -> Spine:
        """The mean shape's discs."""
        return self.layout.spine(self.shape.mean)

    @cached_property
    def log_probabilities(self) -> Array:
        votes = self.counts + _SPARE_VOTES
        return np.log(votes / votes.sum(axis=0))


def nearest_model(models: dict[int, TextureModel], number: int) -> TextureModel:
    """The three-disc model around this disc. For a level that was not trained, the closest one stands in."""
    model = models[min(models, key=lambda middle: abs(middle - number))]
    return model if number in models else replace(model, layout=replace(model.layout, lowest=number - 1))
