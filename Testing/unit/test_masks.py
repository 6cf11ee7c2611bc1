"""Masks of a painted spine, which the network has never seen, and their files."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from block_spine import MRI, BlockSpine
from spine_label import Labeling, Segmenter, export, label, measure, segment
from spine_label.anatomy import NUMBERINGS
from spine_label.default.outlined_discs import disc_heights, to_centroids
from spine_label.demo.synthetic import synthetic_scan
from spine_label.image.volume import Volume
from spine_label.masks.instances import instances
from spine_label.masks.renaming import new_names, renamed
from spine_label.masks.scores import Margins
from spine_label.masks.segments import segments
from spine_label.masks.values import CANAL, CANAL_VALUE, label_value
from spine_label.network.outputs import DISC, TISSUES
from spine_label.network.unet import Network
from spine_label.reading.grid import Grid

voxels = sitk.GetArrayFromImage
BLOCKS = BlockSpine(1, 3)


@pytest.fixture(scope="module")
def painted():
    scan, annotation, truth = synthetic_scan("lumbar", "T2")
    result = label(scan, {"L4/L5": annotation.discs["L4/L5"]})
    return scan, result, segment(scan, result), truth


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def one_level_up(labeling):
    def moved(levels):
        numbering = labeling.numbering
        above = (numbering.level(name) for name in levels)
        return {
            numbering.name(at._replace(number=at.number + 1)): level
            for at, level in zip(above, levels.values(), strict=True)
        }

    return Labeling(moved(labeling.discs), moved(labeling.vertebrae))


def test_each_level_is_one_piece_at_its_place_on_the_scans_grid(painted):
    scan, result, masks, truth = painted
    assert (masks.GetSize(), masks.GetPixelID()) == (scan.GetSize(), sitk.sitkUInt8)
    np.testing.assert_allclose(Grid.of(masks).to_ras(np.eye(3)), Grid.of(scan).to_ras(np.eye(3)))
    assert set(np.unique(voxels(masks))) == {0, *(each.value for each in segments(result))}
    for name in result.levels:
        assert ndimage.label(voxels(masks) == label_value(name), np.ones((3, 3, 3)))[1] == 1
    for name in ("L2", "L3/L4", "L5", "L5/S1", CANAL):
        assert dice(*(voxels(each) == label_value(name) for each in (masks, truth))) > 0.7


def test_the_same_anatomy_has_the_same_masks_on_any_grid(painted):
    scan, result, masks, _ = painted
    assert np.array_equal(
        voxels(segment(sitk.DICOMOrient(scan, "SLA"), result)), voxels(sitk.DICOMOrient(masks, "SLA"))
    )
    grid = Grid.of(scan)
    sheared = Grid(
        (320, 400, 26), np.array([[1, 0.03, 0], [0, 1, 0], [0.05, 0, 1]]) @ grid.steps * (0.75, 0.75, 0.5), grid.origin
    )
    finer = segment(sitk.Resample(scan, sheared.image(np.zeros(sheared.size[::-1], np.uint8))), result)
    back = sitk.Resample(finer, scan, interpolator=sitk.sitkNearestNeighbor)
    assert dice(*(voxels(each) == label_value("L4") for each in (masks, back))) > 0.9


def test_new_names_need_no_second_look_and_keep_a_users_edits(painted, monkeypatch):
    scan, result, masks, _ = painted
    result = replace(result, vertebrae={name: each for name, each in result.vertebrae.items() if name != "S1"})
    segmenter, higher = Segmenter(scan), one_level_up(result)
    masks = segmenter.segment(result)
    monkeypatch.delattr(Network, "look")
    assert np.array_equal(voxels(segmenter.segment(higher)), voxels(renamed(masks, result, higher)))
    masks[0, 0, 0] = label_value("L4")
    del higher.discs["L3/L4"]
    assert "L4/L5" not in new_names(result, higher)
    after = renamed(masks, result, higher)
    assert after[0, 0, 0] == label_value("L3")
    assert not voxels(after)[voxels(masks) == label_value("L4/L5")].any()


def test_a_labeling_of_nothing_or_of_another_place_has_no_masks(painted):
    scan, result, _, _ = painted
    elsewhere = sitk.Image(scan)
    elsewhere.SetOrigin((900, 900, 900))
    assert not voxels(segment(scan, Labeling({}, {}))).any()
    assert not voxels(segment(elsewhere, result)).any()


def test_fused_bodies_are_parted_and_specks_are_dropped():
    _, masks = BLOCKS.images(BLOCKS.grid((4, 1, 1), width=56))
    true = Volume.from_image(masks)
    fused = true.voxels == label_value("L4/L5")
    tissues = [
        (true.voxels > 0) & (true.voxels < 100) | fused,
        true.voxels == label_value("L3/L4"),
        true.voxels == CANAL_VALUE,
    ]
    for tissue in tissues:
        tissue[0, ::5, ::5] = True
    margins = Margins(*(true.with_voxels(tissue - np.float32(0.5)) for tissue in tissues))
    sizes = {name: (piece.voxels > 0).sum() for name, piece in instances(margins, BLOCKS.labeling)}
    expected = {name: (true.voxels == label_value(name)).sum() for name in ("L3", "L3/L4", "L4", "L5", CANAL)}
    expected |= {name: expected[name] + fused.sum() / 2 for name in ("L4", "L5")}
    assert sizes.pop("L4/L5", 0) <= 1
    assert sizes == pytest.approx(expected, rel=0.02)


def test_every_level_of_every_numbering_has_a_value_and_a_code_of_its_own_kind():
    disc, vertebra = BLOCKS.labeling.discs["L4/L5"], BLOCKS.labeling.vertebrae["L4"]
    for numbering in NUMBERINGS:
        discs, vertebrae = (
            dict.fromkeys(numbering.discs.values(), disc),
            dict.fromkeys(numbering.vertebrae.values(), vertebra),
        )
        found = segments(Labeling(discs, vertebrae, numbering=numbering))
        assert len({each.value for each in found}) == len(found)
        assert all(each.type.meaning.endswith("disc") == (each.name in discs) for each in found)


def test_crops_are_upright_centred_and_lead_back_to_the_scan(tmp_path):
    scan, masks = BLOCKS.images(BLOCKS.grid(turn=(12, 0, 0), width=24))
    export(BLOCKS.labeling, tmp_path / "a.npz", sitk.DICOMOrient(scan, "SLA"), masks=masks)
    crops = np.load(tmp_path / "a.npz")
    assert list(crops["names"]) == list(BLOCKS.labeling.levels)
    row = list(crops["names"]).index("L5")
    image, mask, in_scan, affine = (crops[key][row] for key in ("images", "masks", "in_scan", "affines"))
    rows, columns = np.nonzero(mask[4] == crops["values"][row])
    assert np.std([rows, columns], axis=1) * 0.75 * 12**0.5 == pytest.approx([27, 34], abs=0.5)
    assert (affine @ (4, rows.mean(), columns.mean(), 1))[:3] == pytest.approx(
        BLOCKS.labeling.vertebrae["L5"].center, abs=0.3
    )
    assert (image[4, 48, 64], image[4, 48, 96], mask[4, 24, 64]) == (MRI["marrow"], MRI["canal"], label_value("L4/L5"))
    assert np.linalg.det(affine) > 0
    assert in_scan[4, 48, 64] > in_scan[0].any()


@pytest.mark.parametrize(("height", "tilt"), [(2, 0.1), (5, -0.4), (13, 0.7)])
def test_a_discs_height_is_its_thickness_in_the_scores(height, tilt):
    down, back = np.indices((80, 90)) - np.array([40, 50])[:, None, None]
    tissues = np.zeros((80, 90, TISSUES))
    tissues[..., DISC] = 4 * (height / 2 - np.abs(down * np.cos(tilt) + back * np.sin(tilt)))
    found = disc_heights(tissues, np.array([[41.0, 50]]), np.array([tilt]), np.array([16.0]))
    assert found == pytest.approx([height], abs=0.35)


@pytest.mark.parametrize("tilt", [0, -0.4, 0.7])
def test_a_discs_centroid_is_found_along_its_own_axes(tilt):
    axes = np.array([[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]])
    down, back = np.tensordot(axes, np.indices((80, 90)) - np.array([40, 50])[:, None, None], 1)
    tissues = np.zeros((80, 90, TISSUES))
    tissues[..., DISC] = 4 * np.minimum(4 - np.abs(down), 16 - np.abs(back))
    start = np.array([40, 50]) - np.array([1.5, -3]) @ axes
    arguments = start[None], np.array([tilt]), np.array([16.0])
    assert to_centroids(tissues, *arguments)[0] == pytest.approx([1.5, -3], abs=0.2)
    tissues[..., DISC] = -5
    assert to_centroids(tissues, *arguments)[0] == pytest.approx([0, 0], abs=0.01)


def test_measures_are_the_same_with_the_masks_given_as_without(painted):
    scan, result, masks, _ = painted
    assert measure(scan, result) == measure(scan, result, masks)
