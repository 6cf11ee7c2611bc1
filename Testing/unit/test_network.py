import numpy as np
import pytest
import torch

from spine_label.annotations.annotation import Annotation
from spine_label.annotations.as_spine import annotated_spine
from spine_label.annotations.examples import Example
from spine_label.cases import Case
from spine_label.demo.synthetic import synthetic_spine
from spine_label.image.volume import working_volume
from spine_label.network import outputs
from spine_label.network.unet import network_input
from spine_label.training.network.crops import random_crop
from spine_label.training.network.descent import descend, losses
from spine_label.training.network.lessons import scan_lesson
from spine_label.training.network.module import UNet
from spine_label.training.nudging import nudged_regression, nudged_softmax


@pytest.fixture(scope="module")
def lesson():
    image, truth = synthetic_spine(slices=1)
    volume, annotation = working_volume(image), Annotation(truth.discs)
    case = Case("spine", None, None, "", "", "")
    return scan_lesson(Example(case, volume, annotated_spine(annotation, volume), annotation, None, ""))


def test_numpy_computes_what_torch_does():
    torch.manual_seed(0)
    random, module = np.random.default_rng(0), UNet()
    image, points = random.random((3, 96, 64), np.float32), random.uniform(-2, (98, 66), (20, 2)).astype(np.float32)
    inputs = torch.from_numpy(network_input(image, is_ct=True))[None]
    with torch.no_grad():
        for _ in range(30):
            module.outlining(module(inputs)[0])
        maps = module.eval()(inputs)
        answers = module.answers(maps, torch.from_numpy(points)[None])[0].numpy()
        scores = module.tissues(module.outlining(maps[0]).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
    answers[:, outputs.SHAPE] *= outputs.SHAPE_UNITS
    sight = module.exported().look(image, is_ct=True)
    assert sight.answers(points) == pytest.approx(answers, abs=0.02)
    assert sight.tissues() == pytest.approx(torch.pixel_shuffle(scores, 2)[0].permute(1, 2, 0).numpy(), abs=0.05)


def test_the_network_sees_the_neighbouring_slices_but_not_which_is_left():
    slices = np.random.default_rng(0).random((3, 64, 64), np.float32)
    whole, mirrored, alone = (network_input(slices[order], is_ct=False) for order in ([0, 1, 2], [2, 1, 0], [1, 1, 1]))
    assert np.array_equal(whole, mirrored)
    assert not np.array_equal(whole, alone)


@pytest.mark.parametrize("seed", range(60))
def test_a_crops_answers_point_at_its_discs_however_it_is_warped_or_flipped(lesson, seed):
    crop = random_crop(lesson, (224, 128), np.random.default_rng(seed))
    rows = crop.weights[:, outputs.TO_DISC.start] > 0
    centers = np.rint(crop.points + 2 * crop.answers[:, outputs.TO_DISC])[rows].astype(int)
    centers = centers[((centers >= 0) & (centers < (224, 128))).all(axis=1)]
    heat, tissues = crop.heat[tuple(centers.T // 2)], crop.tissues[tuple(centers.T)]
    assert ((heat > 0.6) | (heat < 0)).all()
    assert (tissues & (1 << outputs.DISC)).all()


def test_descent_lowers_the_loss_of_other_crops(lesson):
    torch.manual_seed(0)
    random, module = np.random.default_rng(0), UNet()
    crops = [vars(random_crop(lesson, (160, 128), random)) for _ in range(6)]
    batch = {name: torch.from_numpy(np.stack([crop[name] for crop in crops])) for name in crops[0]}
    before = sum(losses(module, batch)).item()
    descend(module, [lesson], 180, random)
    assert sum(losses(module.train(), batch)).item() < 0.95 * before


def test_nudging_follows_many_samples_and_keeps_its_start_against_few():
    random = np.random.default_rng(0)
    features, truth, start = random.normal(size=(4000, 3)), np.array([2.0, -1, 0]), np.array([0.0, 1, 1])
    ones, is_right = np.ones(4000), random.logistic(size=4000) < features @ truth
    allowed, both = np.column_stack([~is_right, is_right]), np.outer(start, (-0.5, 0.5))
    assert nudged_softmax(both, features, allowed, 1) @ (-1, 1) == pytest.approx(truth, abs=0.2)
    assert nudged_softmax(both, features[:3], allowed[:3], 100) @ (-1, 1) == pytest.approx(start, abs=0.1)
    assert nudged_regression(start, features, features @ truth, ones, 1) == pytest.approx(truth, abs=0.01)
    assert nudged_regression(start, features[:3], features[:3] @ truth, ones[:3], 100) == pytest.approx(start, abs=0.1)
