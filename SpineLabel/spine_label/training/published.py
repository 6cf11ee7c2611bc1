"""Training the thesis's method: its texture models (5.3.2), then their detectors on the normalised scans (5.3.3)."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from spine_label.anatomy import region
from spine_label.annotations.examples import Example
from spine_label.etm.landmarks import Layout
from spine_label.published.search_block import NormalisedScan
from spine_label.published.thesis_model import Section, ThesisModel
from spine_label.settings import Settings
from spine_label.training.cloud_detector import TrainingDisc, fit_cloud_detector
from spine_label.training.texture import Textures, best_annotated, without_bias

_FEWEST_DISCS, _ENOUGH_SHAPES = 3, 10
_LUMBOSACRAL_WEIGHT = 2


def fit_thesis(examples: Sequence[Example], settings: Settings, extra: Sequence[Example] = ()) -> ThesisModel | None:
    """Sections are added while some scan has three discs that none covers. None if no scan has three at all.

    The `extra` examples teach those sections too, but do not choose their levels: many short scans would split them.
    """
    sections: list[Section] = []
    covered: set[int] = set()
    while numbers := _common_levels(examples, covered):
        sections.append(_fit_section(_showing([*examples, *extra], numbers), numbers, settings))
        # The method follows the spine a little beyond a section's ends.
        covered.update(range(numbers.start - 1, numbers.stop + 1))
    sections = [section for section in sections if section.detectors]
    return ThesisModel(tuple(sorted(sections, key=lambda each: each.texture.layout.lowest))) if sections else None


def thesis_examples(examples: Sequence[Example]) -> list[Example]:
    """The examples that the first texture model learns from: those with at least three discs of its levels."""
    return _showing(examples, _common_levels(examples))


def thesis_textures(examples: Sequence[Example], settings: Settings, numbers: range | None = None) -> Textures:
    numbers = numbers or _common_levels(examples)
    return Textures.extract(examples, Layout(settings.landmark_method, numbers.start, len(numbers)), settings)


def _fit_section(examples: Sequence[Example], numbers: range, settings: Settings) -> Section:
    corrected = [without_bias(example, settings) for example in examples]
    texture, mappings = thesis_textures(corrected, settings, numbers).optimise(settings)
    discs: dict[str, list[TrainingDisc]] = defaultdict(list)
    for example, mapping in zip(corrected, mappings, strict=True):
        scan = NormalisedScan(example.volume, mapping, settings.target_levels, settings.voxel_size)
        for row, number in enumerate(example.spine.numbers):
            # Only the lumbosacral disc has the sacrum below it; the trees would pass it over as an exception.
            times = _LUMBOSACRAL_WEIGHT if number == 1 else 1
            discs[region(example.annotation.numbering.discs[number])] += [
                TrainingDisc(scan, example.spine, row)
            ] * times
    rng = np.random.default_rng(settings.random_seed)
    detectors = {name: fit_cloud_detector(each, settings.tree_depth, rng) for name, each in discs.items()}
    return Section(texture, {name: detector for name, detector in detectors.items() if detector})


def _showing(examples: Sequence[Example], numbers: range) -> list[Example]:
    """The best of the examples with three of these discs, and enough of those with all of them to learn the shape."""
    shown = {id(example): len(set(numbers).intersection(example.spine.numbers)) for example in examples}
    best = best_annotated([example for example in examples if shown[id(example)] >= _FEWEST_DISCS])
    whole = [example for example in (*best, *examples) if shown[id(example)] == max(len(numbers), _FEWEST_DISCS)]
    return list({id(example): example for example in best + whole[:_ENOUGH_SHAPES]}.values())


def _common_levels(examples: Sequence[Example], covered: Collection[int] = ()) -> range:
    """The longest run of discs that ten examples, or half, have whole; failing that, the commonest three, or none."""
    runs: Counter[range] = Counter()
    usable = 0
    for span in (example.spine.numbers for example in examples):
        own = [range(low, high + 1) for low in span for high in span if high - low + 1 >= _FEWEST_DISCS]
        own = [run for run in own if not any(number in covered for number in run)]
        runs.update(own)
        usable += bool(own)
    enough = min(usable / 2, _ENOUGH_SHAPES)
    return max(runs, key=lambda run: (min(runs[run], enough), len(run), runs[run], -run.start), default=range(0))
