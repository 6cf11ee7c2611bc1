"""Fitting the whole network by gradient descent on random crops."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

from spine_label.image.geometry import Array
from spine_label.network.outputs import FLAGS, LEVEL, LOOKS, SHAPE, TISSUES
from spine_label.network.unet import Network
from spine_label.progress import Progress, silent
from spine_label.training.network.crops import random_crop
from spine_label.training.network.lessons import Lesson
from spine_label.training.network.module import UNet

_BATCH, _SHAPES = 12, ((224, 128), (224, 128), (160, 160), (288, 128), (160, 128))
_MATRIX_RATE, _OTHER_RATE, _DECAY = 0.012, 4e-3, 0.03
_HARD_POINTS, _BORDER_WEIGHT = 3, 2.0


def fit_network(
    lessons: Sequence[Lesson], crops: int, random: np.random.Generator, progress: Progress = silent
) -> Network:
    """From random weights."""
    torch.manual_seed(random.integers(2**31))
    descend(module := UNet(), lessons, crops, random, progress)
    return module.exported()


def descend(
    module: UNet, lessons: Sequence[Lesson], crops: int, random: np.random.Generator, progress: Progress = silent
) -> None:
    """Show the module this many crops, drawn by the lessons' weights."""
    module.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    # Muon (Jordan et al., 2024) needs far fewer steps than Adam for the inner layers.
    parts = module.down, module.up, module.narrowings, module.outlining, module.hidden
    inner = [weights for part in parts for weights in part.parameters()]
    momenta = {weights: torch.zeros_like(weights) for weights in inner[1:] if weights.ndim > 1}
    adam = torch.optim.AdamW([p for p in module.parameters() if p not in momenta], betas=(0.9, 0.98), weight_decay=0.01)
    steps = max(crops // _BATCH, 1)
    batches = _Batches(lessons, random.integers(2**63, size=steps))
    for step, batch in enumerate(DataLoader(batches, batch_size=None, num_workers=1)):
        progress(step / steps, "Training the network")
        pace = min((step + 1) / 60, 1, 1.4 * (1 - step / steps))
        module.zero_grad()
        sum(losses(module, batch), torch.zeros(())).backward()
        torch.nn.utils.clip_grad_norm_(module.parameters(), 5)
        adam.param_groups[0]["lr"] = pace * _OTHER_RATE
        adam.step()
        with torch.no_grad(), _short_floats():
            for weights, momentum in momenta.items():
                assert weights.grad is not None
                change = _orthogonal(weights.grad.lerp(momentum.lerp_(weights.grad, 0.08), 0.92))
                weights.mul_(1 - pace * _MATRIX_RATE * _DECAY).sub_(change, alpha=pace * _MATRIX_RATE)
    module.eval()


def losses(module: UNet, batch: dict[str, Tensor]) -> list[Tensor]:
    """Of centres, tissues, levels, flags and shapes. Each counts only where a crop's source says something."""
    with _short_floats():
        maps = module(batch["inputs"])
        outlines = module.outlining(maps[0])
    maps, outlines = [each.float() for each in maps], outlines.float().permute(0, 2, 3, 1).flatten(0, 2)
    # With the outputs as the slowest axis, the softmax runs over whole rows of memory.
    scores = torch.addmm(module.tissues.bias[:, None], module.tissues.weight, outlines.T)
    odds = module.centers(maps[0].permute(0, 2, 3, 1))[..., 0]
    heat, is_known = batch["heat"].clamp(min=0), batch["heat"] >= 0
    centers = functional.binary_cross_entropy_with_logits(odds, heat, is_known * (1 + 4 * heat))
    allowed = ((_quarters(batch["tissues"]) >> torch.arange(TISSUES, dtype=torch.uint8)[:, None]) & 1).float()
    tissues = -((scores.view(TISSUES, -1).softmax(0) * allowed).sum(0) + 1e-4).log()
    tissues = (tissues * (1 + _BORDER_WEIGHT * _quarters(_borders(batch["tissues"])))).mean()

    # The levels also learn from the places that are most mistaken for a disc.
    mistaken = torch.where(batch["is_empty"], odds.detach(), -torch.inf)
    mistaken = torch.where(mistaken == functional.max_pool2d(mistaken, 5, 1, 2), mistaken, -torch.inf)
    odds, places = mistaken.flatten(1).topk(_HARD_POINTS)
    hard = 2 * torch.stack(torch.unravel_index(places, mistaken.shape[1:]), -1) + 0.5
    answers = module.answers(maps, torch.cat([hard, batch["points"]], 1))
    is_none = (torch.arange(LOOKS) == 0) | odds.isinf()[..., None]
    chances = (answers[..., LEVEL].softmax(-1) * torch.cat([is_none, batch["levels"]], 1)).sum(-1)
    # The floor keeps a miscounted annotation from being learned by heart.
    levels = -(chances + 2e-3).log().sum() / (8 * len(answers))

    answers, weights = answers[:, _HARD_POINTS:], batch["weights"] / (8 * len(answers))
    flags = functional.binary_cross_entropy_with_logits(
        answers[..., FLAGS], batch["answers"][..., FLAGS], weights[..., FLAGS], reduction="sum"
    )
    errors = functional.smooth_l1_loss(answers[..., SHAPE], batch["answers"][..., SHAPE], reduction="none", beta=0.2)
    return [6 * centers, 14 * tissues, levels, 0.3 * flags, 0.4 * (errors * weights[..., SHAPE]).sum()]


def _short_floats() -> torch.autocast:
    """Much faster where the processor has them, and far slower where it has not."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu.get_capabilities().get("avx512_bf16", False))


def _quarters(images: Tensor) -> Tensor:
    """Pixels of 1 mm, in the order of the outputs that score them."""
    return functional.pixel_unshuffle(images[:, None], 2).transpose(0, 1).flatten()


def _borders(tissues: Tensor) -> Tensor:
    """Where a tissue surely ends within two pixels. Heights and widths are measured there."""
    neighbours = [tissues.roll(shift, axis) for shift in (-2, 2) for axis in (1, 2)]
    return torch.stack([(tissues & other) == 0 for other in neighbours]).any(0)


@dataclass
class _Batches(Dataset[dict[str, Tensor]]):
    """Each has a random seed of its own, so that another process can make it while the network learns."""

    lessons: Sequence[Lesson]
    seeds: Array

    def __len__(self) -> int:
        return len(self.seeds)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        random, shares = np.random.default_rng(self.seeds[index]), np.array([each.weight for each in self.lessons])
        shape = _SHAPES[random.integers(len(_SHAPES))]
        rows = random.choice(len(shares), _BATCH, p=shares / shares.sum())
        crops = [vars(random_crop(self.lessons[row], shape, random)) for row in rows]
        return {name: torch.from_numpy(np.stack([crop[name] for crop in crops])) for name in crops[0]}


def _orthogonal(gradient: Tensor) -> Tensor:
    """About the nearest matrix with orthonormal rows, by Newton-Schulz steps."""
    matrix = gradient.flatten(1) / (gradient.norm() + 1e-9)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, 2.0315 * gram @ gram - 4.775 * gram, matrix, beta=3.4445)
    return matrix.view(gradient.shape)
