"""The neck, CT, and what a count says about itself."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from real_examples import example_of
from spine_label import Labeler, SpineLabelError, label, label_stations
from spine_label.cases import find_cases
from spine_label.demo.synthetic import synthetic_scan
from spine_label.evaluation.runs import evaluate
from spine_label.evaluation.summary import figures
from spine_label.image.volume import working_volume


@pytest.fixture(scope="module")
def lumbar(data):
    return example_of(data / "test", "chu_08")


@pytest.fixture(scope="module")
def neck(data):
    return example_of(data / "neck" / "test", "sct_20")


@pytest.fixture(scope="module")
def whole():
    image, truth, _ = synthetic_scan("whole", "T2", slices=1)
    return working_volume(image), truth.discs


def rows_of(volume, start, stop):
    return replace(volume, voxels=volume.voxels[:, start:stop], origin=volume.to_ras((0, start, 0)))


def respliced(volume, upper, lower, times):
    """With the stretch between two disc centres left out (0) or doubled (2). All above it stays in place."""
    (_, top, front), (_, bottom, back) = np.rint(volume.from_ras([upper, lower])).astype(int)
    first, rest = (top, bottom) if times == 0 else (bottom, top)
    below = np.roll(volume.voxels[:, rest:], (back - front) * (times - 1), axis=2)
    return volume.with_voxels(np.concatenate([volume.voxels[:, :first], below], axis=1)).to_image()


def is_at(result, name, point, within=6):
    return np.linalg.norm(np.subtract(result.discs[name].center, point)[1:]) < within


@pytest.mark.parametrize("seeds", ["none", "discs"])
def test_necks_are_labeled(data, seeds):
    assert figures(evaluate(find_cases(data / "neck" / "test"), seeds=seeds))["scans_right"] == 100


def test_cts_are_labeled_from_every_level(data):
    # One annotation has C7/T1 in the canal and T1 beside its body, where its scan cuts through that vertebra.
    runs = [run for run in evaluate(find_cases(data / "ct" / "test")) if run.seed not in ("C7/T1", "T1")]
    assert len({run.case for run in runs}) == 2
    assert {name for run in runs for name in run.missed} <= {"C7/T1"}


def test_a_ct_gives_the_same_result_whatever_pads_it(data):
    image = sitk.Cast(sitk.ReadImage(data / "ct" / "test" / "total_s0002.nii.gz"), sitk.sitkInt16)
    plain, padded = (label(each) for each in (image, sitk.ConstantPad(image, (8, 40, 0), (8, 40, 0), -3024)))
    assert all(is_at(padded, name, disc.center, 2) for name, disc in plain.discs.items() if not disc.doubtful)
    assert "C2/C3" in padded.discs


def test_the_basis_says_what_was_counted_from(lumbar, neck):
    labeler, seed = Labeler(lumbar.volume.to_image()), lumbar.annotation.discs["L2/L3"]
    assert labeler.label().basis == "Counted from the sacrum, assuming 5 lumbar vertebrae."
    assert labeler.label().alternative is None
    assert "the count from the sacrum agrees" in labeler.label({"L2/L3": seed}).basis
    cut = rows_of(lumbar.volume, 0, int(lumbar.spine.bodies[2, 1])).to_image()
    assert label(cut, {"L2/L3": seed}).basis == "Counted from your seed alone; nothing in view can check it."
    assert label(neck.volume.to_image()).basis == "Counted from C2."


def test_a_misnamed_seed_has_the_free_count_as_its_rival(lumbar):
    result = label(lumbar.volume.to_image(), {"L3/L4": lumbar.annotation.discs["L4/L5"]})
    assert "disagrees" in result.basis
    assert all(is_at(result.alternative, name, point) for name, point in lumbar.annotation.discs.items())


@pytest.mark.parametrize(("times", "count"), [(0, 4), (2, 6)])
def test_a_true_seed_that_implies_another_number_of_lumbar_vertebrae_gets_that_offered(lumbar, times, count):
    discs = lumbar.annotation.discs
    result = label(respliced(lumbar.volume, discs["L2/L3"], discs["L3/L4"], times), {"T12/L1": discs["T12/L1"]})
    assert f"this spine has {count} lumbar vertebrae" in result.warnings[1]
    assert f"L{count}/S1" in result.alternative.discs
    assert is_at(result.alternative, "T12/L1", discs["T12/L1"])


@pytest.mark.parametrize("share", [0.3, 0.5, 0.7, 0.9])
@pytest.mark.parametrize("name", ["myoseg_08", "myoseg_16"])
def test_a_scan_that_ends_within_l5_is_never_counted_from_it_in_silence(data, name, share):
    example = example_of(data / "test", name)
    lowest, next_up = example.spine.centers[:2, 1]
    try:
        result = label(rows_of(example.volume, 0, int(next_up + share * (lowest - next_up))).to_image())
    except SpineLabelError as refusal:
        assert "click one disc" in str(refusal)
    else:
        assert all(level.doubtful for level in result.levels.values())


def test_a_few_cervical_discs_are_a_spine_that_needs_a_seed(data):
    with pytest.raises(SpineLabelError, match="click one disc"):
        label(data / "other" / "cervical_t2_crop.nii.gz")


@pytest.mark.parametrize("share", [0.35, 0.6])
def test_the_lower_part_of_c2_is_no_anchor(neck, share):
    top = neck.spine.centers[-1, 1] - share * neck.spine.steps[-1]
    with pytest.raises(SpineLabelError, match="C2 is not clearly in view"):
        label(rows_of(neck.volume, int(top), None).to_image())


def test_no_level_is_sure_that_is_counted_from_an_unclear_disc(data):
    result = label(data / "unlabeled" / "look-only" / "pmc3139344_1.nii.gz")
    assert result.basis == "Counted from C2."
    assert result.doubtful == list(result.levels)
    assert "click one disc to confirm" in result.warnings[0]


def test_a_neck_without_c2_asks_for_a_seed(neck):
    cut = rows_of(neck.volume, int(neck.spine.centers[-3, 1]) - 8, None).to_image()
    with pytest.raises(SpineLabelError, match=r"C2 is not clearly in view.*click one disc"):
        label(cut)
    result = label(cut, {"C6/C7": neck.annotation.discs["C6/C7"]})
    assert is_at(result, "T2/T3", neck.annotation.discs["T2/T3"])


@pytest.mark.parametrize("is_cut", [False, True])
def test_a_seed_from_another_region_is_never_trusted(lumbar, neck, is_cut):
    for example, true, given, rows in ((lumbar, "L2/L3", "C5/C6", (0, 200)), (neck, "C6/C7", "L3/L4", (80, None))):
        volume = rows_of(example.volume, *rows) if is_cut else example.volume
        result = label(volume.to_image(), {given: example.annotation.discs[true]})
        assert result.warnings[0].startswith(f"The seed {given} looks like")
        assert all(level.doubtful for level in result.levels.values())


@pytest.mark.parametrize(("axis", "words"), [(1, "upside down"), (2, "back to front")])
def test_a_flipped_scan_is_called_that_with_a_seed_and_without(lumbar, neck, axis, words):
    for example in (lumbar, neck):
        volume, point = example.volume, example.spine.centers[2].copy()
        point[axis] = volume.extent[axis] - point[axis]
        labeler = Labeler(volume.with_voxels(np.flip(volume.voxels, axis)).to_image())
        for seeds in (None, {"L3/L4": volume.to_ras(point)}):
            with pytest.raises(SpineLabelError, match=words):
                labeler.label(seeds)


def test_a_whole_spine_is_counted_from_both_ends(whole):
    volume, discs = whole
    result = label(volume.to_image())
    assert result.basis == "Counted from C2 and the sacrum, with 12 thoracic and 5 lumbar vertebrae between them."
    assert all(is_at(result, name, point) for name, point in discs.items())


@pytest.mark.parametrize("times", [0, 2])
@pytest.mark.parametrize(("upper", "lower"), [("T6/T7", "T7/T8"), ("L1/L2", "L2/L3")])
def test_a_vertebra_more_or_less_is_counted_and_said(whole, upper, lower, times):
    volume, discs = whole
    labeler = Labeler(respliced(volume, discs[upper], discs[lower], times))
    for seeds in (None, {"C4/C5": discs["C4/C5"]}):
        result = labeler.label(seeds)
        assert len(result.discs) == 22 + times == result.numbering.lumbar + result.numbering.thoracic + 6
        assert is_at(result, "C2/C3", discs["C2/C3"])
        assert result.vertebrae["L1"].doubtful
        assert any("check the count" in warning for warning in result.warnings)


def test_three_stations_share_one_chain(whole):
    volume, discs = whole
    third = volume.voxels.shape[1] // 3
    stations = [rows_of(volume, max(n * third - 30, 0), (n + 1) * third + 30).to_image() for n in (1, 2, 0)]
    results = label_stations(stations)
    assert {name for result in results for name in result.discs} == set(discs)
    for result in results:
        assert "C2 and the sacrum" in result.basis
        assert all(is_at(result, name, discs[name]) for name in result.discs)
