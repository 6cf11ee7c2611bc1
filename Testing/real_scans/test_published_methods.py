import re
from dataclasses import replace
from math import dist

import numpy as np
import pytest
import SimpleITK as sitk

from spine_label import Labeler, label
from spine_label.anatomy import STANDARD
from spine_label.constraints import Constraints
from spine_label.errors import ModelError, SeedError
from spine_label.image.volume import Volume, working_volume
from spine_label.model import load_model
from spine_label.published.cross_check import CrossCheck
from spine_label.published.propagation import Walk
from spine_label.reading.annotation import read_annotation
from spine_label.spine import Spine

METHODS = ["thesis", "thesis-etm", "local-etm"]
every_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(scope="module")
def truth(data):
    return read_annotation(data / "test" / "chu_05.mrk.json")


@pytest.fixture(scope="module", params=METHODS)
def labeler(data, request):
    return Labeler(data / "test" / "chu_05.nii.gz", method=request.param)


def seeds_at(truth, *names, offset=(2, -4, 5)):
    return {name: np.add(truth.points[name], offset) for name in names}


def assert_lumbar_discs_found(labeling, truth):
    for name in ("T12/L1", "L1/L2", "L2/L3", "L3/L4", "L4/L5"):
        assert dist(labeling.discs[name].center, truth.discs[name]) < 10, name


@every_method
@pytest.mark.parametrize("case", ["myoseg_16", "spider_041", "sudirman_0011"])
def test_volumes_slabs_and_slices_are_labeled_from_one_click(data, method, case):
    truth = read_annotation(data / "test" / f"{case}.mrk.json")
    labeling = label(data / "test" / f"{case}.nii.gz", seeds_at(truth, "L3/L4"), method=method)
    assert_lumbar_discs_found(labeling, truth)
    assert labeling.basis.startswith("Counted from your seed")
    assert labeling.warnings or not any(disc.doubtful for disc in labeling.discs.values())


@pytest.mark.parametrize("names", [["L5/S1"], ["L2"], ["L5", "L4/L5", "T12/L1"]])
def test_seeds_may_be_discs_vertebrae_or_several(labeler, truth, names):
    assert_lumbar_discs_found(labeler.label(seeds_at(truth, *names)), truth)


def test_the_same_seed_gives_the_same_result_and_a_normalised_scan(labeler, truth):
    assert labeler.label(seeds_at(truth, "L4/L5")) == labeler.label(seeds_at(truth, "L4/L5"))
    assert np.unique(sitk.GetArrayFromImage(labeler.normalised())).tolist() == [0, 1, 2]


def test_fixed_points_are_kept_exactly(labeler, truth):
    fixed = seeds_at(truth, "L2/L3", "L1", offset=(1, 2, 1))
    labeling = labeler.label(seeds_at(truth, "L4/L5"), fixed=fixed)
    for name, point in fixed.items():
        assert labeling.levels[name].center == pytest.approx(point)


def test_an_excluded_place_ends_the_walk_with_a_warning(labeler, truth):
    labeling = labeler.label(seeds_at(truth, "L4/L5"), excluded=[truth.discs["L1/L2"]])
    assert next(iter(labeling.discs)) == "L2/L3"
    assert any("excluded" in warning for warning in labeling.warnings)
    with pytest.raises(SeedError, match="cannot follow the spine to the seed T12/L1"):
        labeler.label(seeds_at(truth, "L4/L5", "T12/L1"), excluded=[truth.discs["L1/L2"]])


def test_seeds_one_level_at_odds_are_refused_or_doubted(labeler, truth):
    try:
        labeling = labeler.label({"L4/L5": truth.discs["L4/L5"], "L1/L2": truth.discs["L2/L3"]})
    except SeedError:
        return
    assert labeling.discs["L1/L2"].doubtful


@pytest.mark.parametrize("wrong_name", ["L2/L3", "L4/L5"])
def test_a_seed_one_level_off_makes_every_level_doubtful_and_keeps_its_name(labeler, truth, wrong_name):
    labeling = labeler.label({wrong_name: truth.discs["L3/L4"]})
    assert dist(labeling.discs[wrong_name].center, truth.discs["L3/L4"]) < 10
    assert all(level.doubtful for level in labeling.levels.values())
    assert labeling.warnings
    assert labeling.alternative.discs["L3/L4"].center == labeling.discs[wrong_name].center


def test_a_true_seed_leaves_the_lumbar_discs_sure(labeler, truth):
    labeling = labeler.label(seeds_at(truth, "L3/L4"))
    assert not any(labeling.discs[name].doubtful for name in ("L1/L2", "L2/L3", "L3/L4", "L4/L5"))


def test_the_check_against_the_default_adds_doubt_and_changes_nothing_else(data, truth):
    image = sitk.ReadImage(data / "test" / "chu_05.nii.gz")
    volume = working_volume(image)
    check = CrossCheck(volume, load_model(), "local-etm")
    constraints = Constraints.checked(volume, STANDARD, seeds_at(truth, "L3/L4"), {}, ())
    centers = volume.from_ras([truth.discs[name] for name in ("L4/L5", "L3/L4", "L2/L3", "T12/L1")])
    skipping = Walk(Spine.from_centers(2, centers), np.full(4, 0.3), np.zeros(4), [])
    labeling = check.labeling(skipping, constraints)
    assert [name for name, disc in labeling.discs.items() if disc.doubtful] == ["L1/L2"]
    assert labeling.discs["L1/L2"].center == pytest.approx(truth.discs["T12/L1"])
    assert "does not confirm L1/L2;" in labeling.warnings[0]
    short = check.labeling(Walk(Spine.from_centers(2, centers[:3]), np.full(3, 0.3), np.zeros(3), []), constraints)
    assert list(short.discs) == ["L2/L3", "L3/L4", "L4/L5"]
    assert "stops short of" in short.warnings[0]


@every_method
def test_confidence_falls_as_a_point_leaves_its_disc(data, truth, method):
    volume = working_volume(sitk.ReadImage(data / "test" / "chu_05.nii.gz"))
    check = CrossCheck(volume, load_model(), method)
    constraints = Constraints.checked(volume, STANDARD, seeds_at(truth, "L4/L5"), {}, ())
    centers, results = volume.from_ras([truth.discs[name] for name in ("L4/L5", "L3/L4", "L2/L3")]), []
    for back, evidence, unevenness in ((0, 0.2, 0), (6, 0.2, 0), (9, 0.2, 0), (9, 0, 0.7), (14, 0, 0.7)):
        spine = Spine.from_centers(2, centers + np.outer((0, 1, 0), (0, 0, back)))
        results.append(check.labeling(Walk(spine, np.full(3, evidence), np.full(3, unevenness), []), constraints))
    discs = [result.discs["L3/L4"] for result in results]
    assert (np.diff([disc.confidence for disc in discs]) < 0).all()
    assert [discs[row].doubtful for row in (0, 3, 4)] == [False, True, True]
    assert re.search(r"may have missed the centre of .*L3/L4", results[3].warnings[0])
    assert "does not confirm L3/L4" in results[4].warnings[0]


@every_method
def test_a_seed_that_the_count_is_too_unsure_to_check_is_doubtful(data, method):
    discs = read_annotation(data / "train" / "sudirman_0255.mrk.json").discs
    labeler = Labeler(data / "train" / "sudirman_0255.nii.gz", method=method)
    for name in ("L3/L4", "L4/L5", "L2/L3"):
        labeling = labeler.label({name: discs["L3/L4"]})
        assert labeling.doubtful == list(labeling.levels)
        assert any("too unsure" in each or "check its name" in each for each in labeling.warnings)


def test_a_poor_first_match_is_refused_only_beside_the_spine(data, truth):
    volume = working_volume(sitk.ReadImage(data / "test" / "chu_05.nii.gz"))
    check = CrossCheck(volume, load_model(), "local-etm")

    def labeling(offset):
        seeds = seeds_at(truth, "L4/L5", "L3/L4", offset=offset)
        walk = Walk(Spine.from_centers(2, volume.from_ras(list(seeds.values()))), np.zeros(2), np.zeros(2), [])
        return check.labeling(walk, Constraints.checked(volume, STANDARD, seeds, {}, ()))

    assert list(labeling((0, 0, 0)).discs) == ["L3/L4", "L4/L5"]
    with pytest.raises(SeedError, match="finds no spine"):
        labeling((0, 70, 0))


def test_unusable_seeds_are_refused(labeler, truth):
    with pytest.raises(SeedError, match="need a seed"):
        labeler.label()
    with pytest.raises(SeedError, match="finds no spine at the seed L3/L4"):
        labeler.label(seeds_at(truth, "L3/L4", offset=(0, 70, 0)))


def test_six_lumbar_vertebrae_change_the_names(labeler, truth):
    labeling = labeler.label({"L5/L6": truth.discs["L4/L5"]}, lumbar=6)
    assert dist(labeling.discs["L3/L4"].center, truth.discs["L2/L3"]) < 10


@every_method
def test_a_model_without_the_method_says_so(data, method):
    with pytest.raises(ModelError, match="cannot serve"):
        Labeler(
            data / "test" / "myoseg_16.nii.gz", method=method, model=replace(load_model(), thesis=None, local_models={})
        )


@pytest.mark.parametrize("method", ["thesis", "local-etm"])
def test_a_blacked_out_level_is_warned_about(data, truth, method):
    image = sitk.ReadImage(data / "test" / "chu_05.nii.gz")
    volume = Volume.from_image(image)
    row, half = np.rint([volume.from_ras(truth.discs["L1/L2"])[1], 45] / volume.spacing[1]).astype(int)
    voxels = volume.voxels.copy()
    voxels[:, row - half : row + half // 2] = 0
    labeling = label(volume.with_voxels(voxels).to_image(), seeds_at(truth, "L4/L5"), method=method)
    for name, disc in labeling.discs.items():
        assert disc.doubtful or name not in truth.discs or dist(disc.center, truth.discs[name]) < 15
    assert labeling.warnings
