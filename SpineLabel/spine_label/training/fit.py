"""Training a model from annotated scans."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec

import numpy as np

from spine_label.annotations.examples import Example, load_examples
from spine_label.cases import Case
from spine_label.errors import AnnotationError, SpineLabelError
from spine_label.model import Model, load_model
from spine_label.progress import Progress, part_of, silent
from spine_label.settings import Settings
from spine_label.training.calibration import fit_calibrator
from spine_label.training.card import ADAPTED, FROM_SCRATCH, model_card
from spine_label.training.chain import fit_link_model
from spine_label.training.detector import fit_detector
from spine_label.training.network.adapting import adapted
from spine_label.training.network.lessons import scan_lesson
from spine_label.training.published import fit_thesis
from spine_label.training.texture import fit_local_models

_FEWEST_DISCS = 3
_SLICES_OF_A_SCAN, _MOST_SLICES = 5, 600
# A site has too few mistakes to calibrate on alone.
_CALIBRATOR_STIFFNESS = 20.0
_HELD_OUT_OF_THE_NETWORK = 7


def train(
    cases: Sequence[Case], settings: Settings | None = None, progress: Progress = silent, *, network_crops: int = 0
) -> Model:
    """The same cases and settings give the same model. An exception raised by `progress` cancels training.

    The shipped network is adapted, unless `network_crops` asks for a new one, fitted to so many crops with torch.
    """
    if network_crops and find_spec("torch") is None:
        raise SpineLabelError('Fitting a whole network needs torch; install it with: pip install ".[network]"')
    examples = load_examples(cases, part_of(progress, 0, 0.03))
    return fit_model(examples, settings or Settings(), part_of(progress, 0.03, 1), network_crops=network_crops)


def fit_model(
    examples: Sequence[Example], settings: Settings, progress: Progress = silent, *, network_crops: int = 0
) -> Model:
    if not any(len(example.spine.centers) >= _FEWEST_DISCS for example in examples):
        raise AnnotationError(f"Training needs a scan with at least {_FEWEST_DISCS} annotated discs.")
    random, share = np.random.default_rng(settings.random_seed), 0.05 if network_crops else 0.6
    model = with_classical_parts(load_model(), examples, settings, random, part_of(progress, 0, share))
    progress(share, "Training the network")
    if network_crops:
        from spine_label.training.network.descent import fit_network

        # A new network is right about all that it has seen, so confidence must be learned on other people.
        others = set(sorted({example.case.subject for example in examples})[1::_HELD_OUT_OF_THE_NETWORK])
        seen = [example for example in examples if example.case.subject not in others]
        unseen = [example for example in examples if example.case.subject in others] or seen
        network = fit_network(list(map(scan_lesson, seen)), network_crops, random, part_of(progress, share, 0.85))
        network = replace(network, seen=tuple(each.fingerprint for each in examples))
    else:
        network, unseen = adapted(model.network, list(map(scan_lesson, examples)), random), list(examples)
    model, slices = replace(model, network=network), min(_SLICES_OF_A_SCAN * len(examples), _MOST_SLICES)
    calibrator = fit_calibrator(model, unseen, slices, _CALIBRATOR_STIFFNESS, random, part_of(progress, 0.85, 1))
    progress(1, "Done")
    return replace(
        model, calibrator=calibrator, card=model_card(model, examples, FROM_SCRATCH if network_crops else ADAPTED)
    )


def with_classical_parts(
    base: Model,
    examples: Sequence[Example],
    settings: Settings,
    random: np.random.Generator,
    progress: Progress = silent,
    extra: Sequence[Example] = (),
) -> Model:
    """With boosting trees, texture models and a chain of its own: all but the network, midline and calibrators.

    Only the texture models and the thesis's detectors learn from the `extra` examples, whose names may be a guess.
    """
    progress(0, "Training the boosting tree")
    detector = fit_detector(examples, settings.tree_depth, random)
    progress(0.4, "Optimising the texture models")
    local_models = fit_local_models([*examples, *extra], settings)
    progress(0.6, "Training the thesis's detectors")
    numbers = [number for example in examples for number in example.spine.numbers]
    return replace(
        base,
        settings=settings,
        lowest=min(numbers),
        highest=max(numbers),
        detector=detector,
        geometry=fit_link_model(examples),
        local_models=local_models,
        thesis=fit_thesis(examples, settings, extra),
    )
