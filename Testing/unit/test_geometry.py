import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from spine_label.annotations.annotation import Annotation
from spine_label.annotations.as_spine import annotated_spine
from spine_label.default.detector import reduced
from spine_label.demo.synthetic import synthetic_spine
from spine_label.image.geometry import LPS_RAS, Cylinder
from spine_label.image.resampling import resampled
from spine_label.image.volume import Volume, working_volume


def blob_scan(random):
    """A bright ball on a grid of any orientation and spacing, and its centre in RAS."""
    spacing = random.uniform(0.7, 2.5, 3)
    size = np.rint(70 / spacing).astype(int)
    index = size / 2 + random.uniform(-3, 3, 3)
    offsets = (np.indices(size).T - index) * spacing
    image = sitk.GetImageFromArray(np.exp(-(offsets**2).sum(axis=-1) / 120))
    image.SetSpacing(spacing)
    image.SetOrigin(random.uniform(-200, 200, 3))
    image.SetDirection((Rotation.random(None, random).as_matrix() * random.choice((-1, 1), 3)).ravel())
    return image, LPS_RAS * image.TransformContinuousIndexToPhysicalPoint(index)


def center_of_mass(volume):
    weights = (volume.voxels - 0.2).clip(0)
    return volume.to_ras((np.indices(weights.shape) * weights).sum(axis=(1, 2, 3)) / weights.sum() * volume.spacing)


@pytest.mark.parametrize("seed", range(20))
def test_anatomy_stays_in_place_on_every_grid(seed):
    image, center = blob_scan(np.random.default_rng(seed))
    working = working_volume(image)
    restored = working.to_image()
    for volume in (Volume.from_image(image), working, reduced(working), Volume.from_image(restored)):
        assert center_of_mass(volume) == pytest.approx(center, abs=0.25)
    assert working.from_ras(working.to_ras((1, 2, 3))) == pytest.approx((1, 2, 3))


@pytest.mark.parametrize("seed", range(20))
def test_the_working_grid_is_head_up_within_its_slices(seed):
    left, down, back = working_volume(blob_scan(np.random.default_rng(seed))[0]).axes.T
    assert left[0] < 0
    assert abs(np.degrees(np.arctan2(back[2], -down[2]))) <= 10


@pytest.mark.parametrize("seed", range(30))
def test_resampling_is_a_tent_along_each_axis_however_the_voxels_lie_in_memory(seed):
    random = np.random.default_rng(seed)
    stored = random.integers(-1000, 1000, random.choice((1, 2, 17, 45), 3), np.int16)
    voxels = np.flip(stored.transpose(random.permutation(3)), tuple(np.flatnonzero(random.random(3) < 0.5)))
    steps, expected = random.choice((0.4, 1, 1.7, 2, 5.3), 3), voxels.astype(float)
    found = resampled(voxels, steps)
    for count, new_count, step in zip(voxels.shape, found.shape, steps, strict=True):
        assert new_count == 1 or abs(new_count - count / step) < 0.502
        old, new = (np.arange(each) - (each - 1) / 2 for each in (count, new_count))
        tents = (1 - abs(old[:, None] - step * new) / max(step, 1)).clip(0)
        expected = np.tensordot(expected, tents / tents.sum(axis=0), (0, 0))
    assert np.abs(found - expected).max() < 0.01


def test_the_distance_to_a_cylinder_is_to_its_face_its_side_or_its_rim():
    cylinder = Cylinder.between((0, 0, 14), (0, 0, 6), radius=15)
    assert cylinder.distance([(3, 3, 12), (0, 5, 20), (17, 0, 10), (0, -18, 2)]) == pytest.approx([0, 6, 2, 5])


def test_bodies_cylinders_and_canal_are_estimated_from_disc_centres_alone():
    image, truth = synthetic_spine()
    volume = working_volume(image)
    full, estimated = (annotated_spine(each, volume) for each in (truth, Annotation(truth.discs)))
    assert np.linalg.norm(estimated.bodies - full.bodies, axis=1).max() < 8
    assert np.linalg.norm(estimated.canal - full.canal, axis=1).max() < 8
    assert estimated.radii == pytest.approx(full.radii, abs=5)
    assert (estimated.axes * full.axes).sum(axis=1).min() > np.cos(np.radians(12))
