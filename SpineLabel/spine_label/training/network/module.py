"""The network as a torch module: the twin of `network/unet.py` that can be differentiated."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from spine_label.network.outputs import ANSWERS, TISSUES
from spine_label.network.unet import INPUTS, Layer, Network

_WIDTHS, _HIDDEN = (24, 32, 64, 96, 128), 128
# torch convolves eight channels three times as fast as six.
_PADDED_INPUTS = 8
# Neighbouring discs' looks err together, and at full weight would outvote a plain disc at the sacrum.
_LOOK_WEIGHT = 0.3


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        stages = [nn.Sequential(_convolution(_PADDED_INPUTS, _WIDTHS[0], 4, 2), _convolution(_WIDTHS[0], _WIDTHS[0]))]
        for narrow, wide in pairwise(_WIDTHS):
            # The coarse stages are cheap, and see how far the sacrum or the skull is.
            repeats = [_convolution(wide, wide) for _ in range(2 if wide == _WIDTHS[-1] else 1)]
            stages.append(nn.Sequential(_convolution(narrow, wide, 3, 2), *repeats))
        self.down = nn.ModuleList(stages)
        self.narrowings = nn.ModuleList(nn.Conv2d(wide, narrow, 1) for wide, narrow in pairwise(_WIDTHS[::-1]))
        self.up = nn.ModuleList(_convolution(width, width) for width in _WIDTHS[-2::-1])
        self.centers = nn.Linear(_WIDTHS[0], 1)
        self.outlining = _convolution(_WIDTHS[0], _WIDTHS[0])
        self.tissues = nn.Linear(_WIDTHS[0], 4 * TISSUES)
        self.hidden = nn.ModuleList([nn.Linear(sum(_WIDTHS[:-1]), _HIDDEN), nn.Linear(_HIDDEN, _HIDDEN)])
        self.answer = nn.Linear(_HIDDEN, ANSWERS)

    def forward(self, values: Tensor) -> list[Tensor]:
        """The maps, finest first, of inputs (slices, rows, columns, INPUTS)."""
        values = functional.pad(values, (0, _PADDED_INPUTS - INPUTS)).permute(0, 3, 1, 2)
        skips, maps = [], []
        for stage in self.down:
            skips.append(values := stage(values))
        for narrowing, layer, skip in zip(self.narrowings, self.up, skips[-2::-1], strict=True):
            maps.append(values := layer(skip + functional.interpolate(narrowing(values), scale_factor=2)))
        return maps[::-1]

    def answers(self, maps: list[Tensor], points: Tensor) -> Tensor:
        """(slices, n, ANSWERS) in the network's own units, at points (slices, n, 2)."""
        values = torch.cat(
            [_sampled(each, (points + 0.5) / 2 ** (level + 1) - 0.5) for level, each in enumerate(maps)], -1
        )
        for layer in self.hidden:
            values = layer(values).relu()
        return self.answer(values)

    def exported(self) -> Network:
        (first, second), *rest = (tuple(map(_folded, stage.children())) for stage in self.down)
        down = ((Layer(first.weights[:, :, :INPUTS].copy(), first.bias), second), *rest)
        up = tuple(zip(map(_linear, self.narrowings), map(_folded, self.up), strict=True))
        pixels = _linear(self.centers), _folded(self.outlining), _linear(self.tissues)
        return Network(down, up, *pixels, tuple(map(_linear, self.hidden)), _linear(self.answer), (), _LOOK_WEIGHT)


def _sampled(maps: Tensor, points: Tensor) -> Tensor:
    """Bilinear. Unlike `grid_sample`, this leaves the maps' gradient in their own memory order, which is faster."""
    count, channels, rows, columns = maps.shape
    last = torch.tensor([rows - 1, columns - 1])
    points, corners = points.clamp(min=0).minimum(last)[:, :, None], torch.tensor([[0, 0], [0, 1], [1, 0], [1, 1]])
    down, back = (points.long() + corners).minimum(last).unbind(-1)
    places = (torch.arange(count)[:, None, None] * rows + down) * columns + back
    weights = torch.where(corners > 0, points % 1, 1 - points % 1).prod(-1, keepdim=True)
    return (functional.embedding(places, maps.permute(0, 2, 3, 1).reshape(-1, channels)) * weights).sum(2)


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)
    )


def _folded(block: nn.Module) -> Layer:
    convolution, norm, _ = (each.state_dict() for each in block.children())
    gain = norm["weight"] / (norm["running_var"] + 1e-5).sqrt()
    return _layer(convolution["weight"].permute(2, 3, 1, 0) * gain, norm["bias"] - gain * norm["running_mean"])


def _linear(module: nn.Module) -> Layer:
    state = module.state_dict()
    return _layer(state["weight"].flatten(1).T, state["bias"])


def _layer(weights: Tensor, bias: Tensor) -> Layer:
    """Rounded to half precision, which changes no result and makes the stored model two fifths smaller."""
    return Layer(*(np.ascontiguousarray(each.half().float().numpy()) for each in (weights, bias)))
