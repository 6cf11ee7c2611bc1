import numpy as np
import pytest

import spine_label
from benchmarks.masks import labeled, overlaps
from spine_label.cases import find_cases
from true_masks import true_labeling, true_masks


def opened(folder, name):
    case = next(case for case in find_cases(folder) if case.name == name)
    image = spine_label.read_scan(case.scan)
    truth = true_labeling(case, image)
    return case, image, truth, labeled(image, truth, None)


@pytest.mark.parametrize(("folder", "name"), [("test", "spider_041"), ("ct/test", "verse008")])
def test_masks_overlap_the_datas_own(data, folder, name):
    case, image, truth, result = opened(data / folder, name)
    found = list(overlaps(case, truth, spine_label.segment(image, result), true_masks(case, truth)))
    for group in dict(found):
        assert np.mean([dice for each, dice in found if each == group]) > 0.8, group


@pytest.mark.parametrize(
    ("name", "key", "level", "least"),
    [("zukic_F02", "height_loss_percent", "L1", 15), ("zukic_S02", "slip_mm", "L5/S1", 2.5)],
)
def test_a_fracture_and_a_slip_stand_out(data, name, key, level, least):
    _, image, _, result = opened(data / "test", name)
    rows = spine_label.measure(image, result).levels
    values = {each: row[key].value for each, row in rows.items() if key in row and row[key].value is not None}
    assert max(values, key=values.get) == level
    assert values[level] > least


def test_a_cts_own_voxels_sharpen_the_bodies_between_the_networks_slices(data, monkeypatch):
    case, image, truth, result = opened(data / "ct/train", "total_s0003")

    def dice():
        found = overlaps(case, truth, spine_label.segment(image, result), true_masks(case, truth))
        return np.mean([value for group, value in found if group == "bodies, CT"])

    sharpened = dice()
    monkeypatch.setattr("spine_label.masks.segmenter._SAY_OF_A_VOXEL", 0)
    assert sharpened > dice() + 0.005
