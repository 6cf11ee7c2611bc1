import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from block_spine import CT, MRI, BlockSpine
from spine_label import Labeling, SpineLabelError, export, measure
from spine_label.masks.values import label_value
from spine_label.measures.table import SPINE_MEASURES, columns_of
from spine_label.reading.grid import Grid
from spine_label.version import PROGRAM

HEIGHTS = ("front_height_mm", "middle_height_mm", "back_height_mm")
ILL = BlockSpine(heights={"L2": (18, 27), "L3/L4": (3, 3)}, slips={"L4/L5": 8, "L1/L2": -3})


@pytest.fixture(scope="module")
def ill():
    return ILL.images()


@pytest.fixture(scope="module")
def measured(ill):
    return measure(ill[0], ILL.labeling, ill[1])


def values(measures, name, *keys):
    return [measures.levels[name][key].value for key in keys]


def every(measures):
    return {
        (name, key): each for name, row in [*measures.levels.items(), ("", measures.spine)] for key, each in row.items()
    }


def edited(image, change):
    voxels = sitk.GetArrayFromImage(image)
    change(voxels)
    return Grid.of(image).image(voxels)


def taken(spine, grid=None, tissues=MRI):
    scan, masks = spine.images(grid, tissues)
    return measure(scan, spine.labeling, masks)


@pytest.mark.parametrize("seed", range(6))
def test_blocks_of_any_size_on_any_grid_measure_true_to_a_fraction_of_a_pixel(seed):
    random = np.random.default_rng(seed)
    body, disc, slip = random.uniform(21, 29, 2), random.uniform(4, 10, 2), random.uniform(-4, 9)
    sizes = {"depth": random.uniform(28, 38), "canal": random.uniform(7, 16), "lean": random.uniform(15, 35)}
    spine = BlockSpine(1, 4, heights={"L4": body, "L3/L4": disc}, slips={"L4/L5": slip}, **sizes)
    pixel = random.uniform(0.7, 1.1)
    found = taken(spine, spine.grid((random.uniform(2, 5), pixel, pixel), random.uniform(-1, 1, 3) * (15, 3, 3), 30))
    assert values(found, "L4", *HEIGHTS) == pytest.approx([body[0], body.mean(), body[1]], abs=0.5)
    at = np.interp([0.15, 0.5, 0.85], (0, 1), disc)
    assert values(found, "L3/L4", *HEIGHTS) == pytest.approx(at, abs=0.5)
    assert values(found, "L4/L5", "slip_mm") == pytest.approx([slip], abs=0.5)
    assert values(found, "L4", "canal_depth_mm") == pytest.approx([spine.canal], abs=0.5)
    assert values(found, "L3/L4", "wedge_angle_deg") == pytest.approx([spine.angle(("L3", 0), ("L4", 1))], abs=1.5)


def test_a_fracture_a_narrow_disc_and_slips_have_their_true_sizes(measured):
    assert values(measured, "L2", "wedging_percent", "height_loss_percent") == pytest.approx([33.3, 33.3], abs=2)
    assert values(measured, "L4", "wedging_percent", "height_loss_percent") == pytest.approx([0, 0], abs=2)
    assert values(measured, "L3/L4", *HEIGHTS) == pytest.approx([3, 3, 3], abs=0.3)
    assert values(measured, "L4/L5", "slip_percent") == pytest.approx([100 * 8 / 34], abs=1.5)
    assert values(measured, "L1/L2", "slip_mm") == pytest.approx([-3], abs=0.5)
    assert values(measured, "L2/L3", "signal_ratio") == pytest.approx([0.4], abs=0.01)
    assert measured.spine["lordosis_l1_s1_deg"].value == pytest.approx(ILL.angle(("L1", 1), ("S1", 1)), abs=1)


@pytest.mark.parametrize(("heights", "loss"), [((29.7, 24.3), 0), ((27, 17), 30), ((20, 24.3), 26)])
def test_an_l5_that_is_as_low_at_the_back_as_usual_has_lost_no_height(heights, loss):
    found = taken(BlockSpine(heights={"L5": heights}))
    assert values(found, "L5", "height_loss_percent") == pytest.approx([loss], abs=2)


def test_a_flaw_in_one_slice_of_a_mask_does_not_turn_an_endplate(ill, measured):
    i, j, k = np.rint(Grid.of(ill[0]).to_indices(ILL.labeling.discs["L2/L3"].center)).astype(int)
    flawed = edited(ill[1], lambda voxels: voxels[k - 12 : k, j - 30 : j, i : i + 1].fill(0))
    found = measure(ill[0], ILL.labeling, flawed)
    assert (sitk.GetArrayViewFromImage(flawed) != sitk.GetArrayViewFromImage(ill[1])).sum() > 200
    assert values(found, "L2/L3", "wedge_angle_deg") == pytest.approx(
        values(measured, "L2/L3", "wedge_angle_deg"), abs=1
    )


def test_a_mask_whose_walls_are_far_off_gives_no_slip():
    spine = BlockSpine(lean=0, disc=(9, 9))
    scan, masks = spine.images()

    def narrow(voxels):
        body = voxels == label_value("L4")
        voxels[body & ~ndimage.binary_erosion(body, np.ones((1, 17, 1)))] = 0

    levels = measure(scan, spine.labeling, edited(masks, narrow)).levels
    for disc in ("L3/L4", "L4/L5"):
        assert levels[disc]["slip_mm"].reason.startswith(f"The endplates at {disc} differ too much in length")
    assert levels["L2/L3"]["slip_mm"].value == pytest.approx(0, abs=0.5)


def test_a_vertebra_with_no_disc_is_measured(ill):
    found = measure(ill[0], Labeling({}, {"L3": ILL.labeling.vertebrae["L3"]}), ill[1])
    assert values(found, "L3", *HEIGHTS) == pytest.approx([27] * 3, abs=0.5)


def test_each_measure_has_a_value_and_lines_or_else_a_reason(measured):
    assert {name: list(row) for name, row in measured.levels.items()} == {
        name: list(columns_of(name)) for name in ILL.labeling.levels
    }
    for (_, key), each in every(measured).items():
        assert (each.value is not None) == bool(each.lines) != bool(each.reason)
        if each.lines and key.endswith("_mm"):
            assert np.linalg.norm(np.subtract(*each.lines[0])) == pytest.approx(abs(each.value))
    ends = np.array(measured.levels["L2"]["front_height_mm"].lines[0])
    np.testing.assert_allclose(ends[:, 1:], ILL.blocks["L2"][1:3], atol=0.6)


def test_the_neck_and_the_chest_have_their_curves():
    neck = BlockSpine(18, 6, depth=17, body=(13, 13), disc=(5.5, 4), lean=25)
    lordosis = taken(neck, neck.grid((3, 0.5, 0.5), width=9)).spine["lordosis_c2_c7_deg"]
    assert lordosis.value == pytest.approx(neck.angle(("C2", 0), ("C7", 0)), abs=1.5)
    chest = BlockSpine(6, 9, depth=28, body=(19, 21), disc=(5, 5), lean=-15)
    curves = taken(chest, chest.grid(width=4)).spine
    assert curves["kyphosis_t4_t12_deg"].value == pytest.approx(-chest.angle(("T4", 1), ("T12", 0)), abs=1)
    assert curves["kyphosis_t4_t12_deg"].value > 30
    assert curves["lordosis_l1_s1_deg"].reason == "L1 is not in view."


@pytest.mark.parametrize("bend", [-20, 12])
def test_the_cobb_angle_is_that_of_the_bend_and_needs_the_whole_width(bend):
    spine = BlockSpine(1, 3, disc=(8, 8), lean=0, side_bend=bend)
    wide = taken(spine, spine.grid((2, 1.5, 0.8), width=100))
    assert wide.spine["coronal_cobb_deg"].value == pytest.approx(abs(bend) * 0.97, abs=1.5)
    narrow = taken(spine, spine.grid((2, 1.5, 0.8), width=52))
    assert narrow.spine["coronal_cobb_deg"].reason == "The scan does not show the whole width of the spine."


def test_one_slice_gives_all_that_lies_in_it(measured):
    found = every(taken(ILL, ILL.grid(width=4)))
    assert "width" in found.pop(("", "coronal_cobb_deg")).reason
    expected = {at: each.value for at, each in every(measured).items() if at in found}
    assert {at: each.value for at, each in found.items()} == pytest.approx(expected, abs=0.1)


def test_a_level_that_the_scan_cuts_is_empty_but_its_whole_endplate_counts(ill, measured):
    rows = int(Grid.of(ill[0]).to_indices(ILL.labeling.vertebrae["L1"].center)[2]) + 6
    found = measure(ill[0][:, :, :rows], ILL.labeling, ill[1][:, :, :rows])
    assert {found.levels["L1"][key].reason for key in HEIGHTS} == {"L1 is not wholly in view."}
    assert found.spine["lordosis_l1_s1_deg"].value is None
    assert values(found, "L1/L2", "slip_mm") == pytest.approx(values(measured, "L1/L2", "slip_mm"), abs=0.5)


def test_an_end_body_that_runs_on_past_the_place_of_the_next_disc_is_empty():
    found = taken(BlockSpine(1, 3, heights={"L3": (38, 38)}))
    assert found.levels["L3"]["middle_height_mm"].reason == "L3 is not wholly in view."
    assert values(found, "L5", "middle_height_mm") == pytest.approx([27], abs=0.5)


def test_a_body_that_padding_cuts_short_is_no_fracture(ill):
    rows = int(Grid.of(ill[0]).to_indices(ILL.labeling.vertebrae["L1"].center)[2]) + 10
    scan, masks = (edited(each, lambda voxels: voxels[rows:].fill(0)) for each in ill)
    assert measure(scan, ILL.labeling, masks).levels["L1"]["height_loss_percent"].reason == "L1 is not wholly in view."


def test_nothing_is_measured_in_or_next_to_a_signal_void(ill):
    _, j, k = Grid.of(ill[0]).to_indices(ILL.labeling.vertebrae["L3"].center).astype(int)
    found = measure(edited(ill[0], lambda voxels: voxels[k - 20 : k + 20, j - 30 : j].fill(5)), ILL.labeling, ill[1])
    for name in ("L2/L3", "L3", "L3/L4"):
        reasons = {found.levels[name][key].reason for key in (*HEIGHTS, "canal_depth_mm")}
        assert reasons == {"A signal void, as from metal or cement, hides L3."}
    assert values(found, "L4", "middle_height_mm") == pytest.approx([27], abs=0.5)


def test_a_level_beside_the_slices_is_empty():
    spine = BlockSpine(1, 5, disc=(8, 8), lean=0, side_bend=12)
    found = taken(spine, spine.grid(width=20))
    assert found.levels["L1"]["middle_height_mm"].reason == "L1 lies beside the scan's slices."
    assert values(found, "L5", "middle_height_mm") == pytest.approx([27], abs=0.7)


def test_ct_gives_the_marrows_density_except_near_metal():
    spine = BlockSpine(1, 3)
    scan, masks = spine.images(spine.grid((2, 1, 1)), CT)
    i, j, k = np.rint(Grid.of(scan).to_indices(spine.labeling.vertebrae["L5"].center)).astype(int)
    scan[int(i) : int(i) + 2, int(j) - 10 : int(j), int(k) : int(k) + 4] = 3071
    found = measure(scan, spine.labeling, masks)
    assert values(found, "L4", "density_hu") == [CT["marrow"]]
    assert {found.levels["L5"][key].reason for key in (*HEIGHTS, "density_hu")} == {"L5 holds metal."}
    assert found.levels["L3/L4"]["signal_ratio"].value is None


def test_dark_fluid_is_no_yardstick_and_mri_has_no_density():
    found = taken(BlockSpine(1, 2), tissues=MRI | {"canal": 150})
    assert found.levels["L4/L5"]["signal_ratio"].reason == "The scan is no MRI with bright fluid."
    assert found.levels["L4"]["density_hu"].reason == "The scan is no CT in Hounsfield units."


def test_measures_follow_edits_and_ignore_an_arch_and_stray_voxels(ill, measured):
    grid = Grid.of(ill[1])

    def edit(labels):
        labels[labels == label_value("L1/L2")] = 0
        body = labels == label_value("L3")
        labels[body & ~ndimage.binary_erosion(body, np.ones((7, 1, 1)))] = 0
        i, j, k = np.rint(grid.to_indices(ILL.labeling.vertebrae["L5"].canal)).astype(int)
        labels[k - 9 : k + 9, : j - 11, i - 2 : i + 2] = labels[-1, -1, -1] = label_value("L5")

    found = measure(ill[0], ILL.labeling, edited(ill[1], edit))
    assert found.levels["L1/L2"]["middle_height_mm"].reason == "L1/L2 has no mask."
    assert values(found, "L3", "middle_height_mm") == pytest.approx([27 - 6 * 0.7], abs=0.4)
    assert values(found, "L5", *HEIGHTS) == pytest.approx(values(measured, "L5", *HEIGHTS), abs=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_scribbled_masks_give_finite_values_or_reasons(seed):
    spine = BlockSpine(0, 3)
    scan, masks = spine.images(spine.grid((4, 1, 1)))
    random, present = np.random.default_rng(seed), np.unique(sitk.GetArrayViewFromImage(masks))

    def scribble(labels):
        labels *= random.random(labels.shape) < (1, 0.5, 0.01, 0)[seed]
        for _ in range(40):
            corner = random.integers(labels.shape)
            labels[tuple(map(slice, corner, corner + random.integers(1, 40, 3)))] = random.choice(present)

    found = every(measure(scan, spine.labeling, edited(masks, scribble))).values()
    assert all(each.reason or np.isfinite([each.value, *np.ravel(each.lines)]).all() for each in found)


def test_axis_order_intensity_range_and_a_cropped_mask_make_no_difference(tmp_path, ill, measured):
    scan = sitk.DICOMOrient(sitk.Cast(ill[0], sitk.sitkFloat32) * 0.5 - 300, "ILP")
    sitk.WriteImage(sitk.Cast(ill[1][1:-1, 3:-3, 3:-3], sitk.sitkInt16), tmp_path / "masks.nrrd")
    found = {at: each.value for at, each in every(measure(scan, ILL.labeling, tmp_path / "masks.nrrd")).items()}
    assert found == pytest.approx({at: each.value for at, each in every(measured).items()}, abs=0.01)


def test_a_scan_given_as_masks_is_refused_and_no_level_is_no_error(ill):
    with pytest.raises(SpineLabelError, match="no label image"):
        measure(ill[0], ILL.labeling, ill[0])
    assert list(measure(ill[0], Labeling({}, {}), ill[1]).spine) == list(SPINE_MEASURES)


def test_csv_and_json_hold_the_measures_their_reasons_and_their_origin(tmp_path, ill, measured):
    labeling = replace(ILL.labeling, basis="Counted from the sacrum.", model="abc")
    for name in ("a.csv", "a.json"):
        export(labeling, tmp_path / name, ill[0], masks=ill[1])
    document = json.loads((tmp_path / "a.json").read_text())
    rows = {row["level"]: row for row in csv.DictReader((tmp_path / "a.csv").read_text().splitlines())}
    slip = round(measured.levels["L4/L5"]["slip_mm"].value, 3)
    assert float(rows["L4/L5"]["slip_mm"]) == document["discs"]["L4/L5"]["slip_mm"] == slip
    assert float(rows["L2"]["lordosis_l1_s1_deg"]) == document["lordosis_l1_s1_deg"]
    assert (rows["L2"]["density_hu"], document["vertebrae"]["L2"]["density_hu"]) == ("", None)
    assert f"density_hu: {document['vertebrae']['L2']['not_measured']['density_hu']}" in rows["L2"]["not_measured"]
    for table in (rows["L2"], document):
        assert [table[key] for key in ("basis", "program", "model")] == [labeling.basis, PROGRAM, "abc"]
    export(labeling, tmp_path / "b.json")
    assert set(json.loads((tmp_path / "b.json").read_text())["not_measured"].values()) == {"The scan was not given."}
