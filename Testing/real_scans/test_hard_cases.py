from dataclasses import replace

import numpy as np
import pytest

from acquisitions import ACQUISITIONS, low_field
from alterations import ALTERATIONS, altered, cut_above_sacrum, metal_void
from real_examples import example_of
from spine_label import Labeler, SpineLabelError

# This patient has a slip and an S1/S2 disc as wide as the sacrum, so the junction can be read either way.
AMBIGUOUS = "zukic_S02"
VISIBLE = [each for each in (*ALTERATIONS, *ACQUISITIONS) if each not in (metal_void, cut_above_sacrum)]


@pytest.fixture(scope="module", params=["chu_08", AMBIGUOUS])
def example(data, request):
    return example_of(data / "test", request.param)


def missed(result, discs):
    errors = {name: np.linalg.norm(np.subtract(disc.center, discs.get(name, 0))) for name, disc in result.discs.items()}
    return [name for name in discs if errors.get(name, np.inf) > 10]


def right_count(example, result, discs):
    """The result itself. Only at the ambiguous junction may it be the rival, and then every level must be doubtful."""
    if example.case.name == AMBIGUOUS and "L5/S1" in missed(result, discs):
        assert all(level.doubtful for level in result.levels.values())
        assert "click one disc to confirm" in result.warnings[0]
        return result.alternative
    return result


@pytest.mark.parametrize("alteration", VISIBLE)
def test_every_disc_is_found_with_a_seed_and_without(example, alteration):
    image, discs = altered(example, alteration)
    labeler = Labeler(image)
    for seeds in ({"L5/S1": discs["L5/S1"]}, {"T12/L1": np.add(discs["T12/L1"], (2, 4, -4))}):
        assert missed(labeler.label(seeds), discs) == []
    assert missed(right_count(example, labeler.label(), discs), discs) == []


def test_the_count_goes_on_across_a_metal_void_and_the_hidden_disc_is_in_doubt(example):
    image, discs = altered(example, metal_void)
    labeler = Labeler(image)
    for seeds in (None, {"L5/S1": discs["L5/S1"]}, {"T12/L1": discs["T12/L1"]}):
        result = labeler.label(seeds) if seeds else right_count(example, labeler.label(), discs)
        assert set(missed(result, discs)) <= {"L3/L4"}
        assert result.discs["L3/L4"].doubtful
        assert result.warnings


@pytest.mark.parametrize("lowest", [2, 3, 5])
def test_a_scan_cut_off_above_the_sacrum_needs_a_seed(example, lowest):
    image, discs = altered(example, lambda volume, spine: cut_above_sacrum(volume, spine, lowest))
    labeler = Labeler(image)
    with pytest.raises(SpineLabelError, match=r"sacrum is not clearly in view.*click one disc"):
        labeler.label()
    result = labeler.label({"T12/L1": discs["T12/L1"]})
    assert missed(result, discs) == []
    assert list(result.discs)[-1] == next(iter(discs))


def padded(volume):
    margins = np.array([0, 90, 60])
    voxels = np.pad(volume.voxels, np.column_stack([margins, margins]))
    return replace(volume, voxels=voxels, origin=volume.to_ras(-margins * volume.spacing)).to_image()


def test_padding_is_taken_neither_for_missing_discs_nor_for_a_sacrum(example):
    plain, result = Labeler(example.volume.to_image()).label(), Labeler(padded(example.volume)).label()
    assert missed(right_count(example, result, example.annotation.discs), example.annotation.discs) == []
    assert len(result.warnings) <= len(plain.warnings)
    with pytest.raises(SpineLabelError, match="sacrum is not clearly in view"):
        Labeler(padded(cut_above_sacrum(example.volume, example.spine)[0])).label()


def test_a_very_bright_spot_does_not_hide_the_spine(example):
    voxels = example.volume.voxels.copy()
    voxels[:, -50:, :40] = 200
    result, discs = Labeler(example.volume.with_voxels(voxels).to_image()).label(), example.annotation.discs
    assert missed(right_count(example, result, discs), discs) == []


def test_a_count_from_less_than_half_of_s1_is_never_given_without_doubt(data):
    example = example_of(data / "test", "chu_20")
    rows = int(example.spine.centers[0, 1] + 0.45 * example.spine.steps[0])
    result = Labeler(example.volume.with_voxels(example.volume.voxels[:, :rows]).to_image()).label()
    assert missed(result, example.annotation.discs) == []
    assert "click one disc to confirm" in result.warnings[0]


def test_a_steep_junction_with_a_full_disc_below_it_is_counted_rightly_or_in_doubt(data):
    example = example_of(data / "train", "sudirman_0108")
    result = Labeler(example.case.scan).label()
    assert all(result.discs[name].doubtful for name in missed(result, example.annotation.discs))


def test_a_disc_that_stays_to_the_side_in_strong_noise_is_doubtful(data):
    example = example_of(data / "train", "chu_17")
    image, discs = altered(example, low_field)
    result = Labeler(image).label({"L2/L3": discs["L2/L3"]})
    assert set(missed(result, discs)) <= set(result.doubtful)
    assert not result.discs["L3/L4"].doubtful


def test_a_disc_that_noise_leads_to_the_side_is_brought_back(data):
    example = example_of(data / "train", "chu_10")
    image, discs = altered(example, low_field)
    assert missed(Labeler(image).label({"L2/L3": discs["L2/L3"]}), discs) == []


@pytest.mark.parametrize(("folder", "name"), [("train", "sudirman_0108"), ("test", AMBIGUOUS)])
def test_a_count_that_may_start_in_the_sacrum_neither_disputes_a_true_seed_nor_vouches_for_another(data, folder, name):
    example = example_of(data / folder, name)
    labeler, discs = Labeler(example.case.scan), example.annotation.discs
    result = labeler.label({"L4/L5": discs["L4/L5"]})
    assert missed(result, discs) == []
    assert not result.discs["L3/L4"].doubtful
    assert "nothing in view can check it" in labeler.label({"L3/L4": discs["L4/L5"]}).basis


def test_a_hidden_disc_lies_between_its_neighbours_from_left_to_right(data):
    example = example_of(data / "train", "zukic_AKa4")
    image, discs = altered(example, metal_void)
    result = Labeler(image).label()
    above, hidden, below = (result.discs[name].center[0] for name in ("L2/L3", "L3/L4", "L4/L5"))
    assert hidden == pytest.approx((above + below) / 2, abs=1)
    assert missed(result, discs) == []
