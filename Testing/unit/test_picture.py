import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from scipy import ndimage

from spine_label.appearance.colours import CANAL, DISC, DOUBT, VERTEBRA
from spine_label.image.volume import Volume, turn
from spine_label.version import PROGRAM
from spine_label.writing.export import write_output
from spine_label.writing.lettering import spelled, wrapped
from spine_label.writing.picture import check_picture
from spine_label.writing.spine_plane import SpinePlane, field_of_view
from true_findings import BASIS, WARNING, true_findings


def inked(picture, colour):
    return (np.array(picture) == colour).all(axis=-1)


@pytest.mark.parametrize("seed", range(8))
def test_a_point_is_drawn_where_its_voxel_is_however_the_scan_lies(seed):
    random = np.random.default_rng(seed)
    voxels, index = np.zeros((9, 60, 50), np.float32), random.integers(3, (6, 57, 47))
    voxels[tuple(index)] = 1
    sideways = np.roll(turn(random.uniform(-0.3, 0.3)), 1, axis=(0, 1))
    axes = -np.eye(3)[:, (0, 2, 1)] @ sideways @ turn(random.uniform(-0.6, 0.6))
    volume = Volume(voxels, np.array([4, 1.5, 2]), axes, random.uniform(-200, 200, 3))
    point = tuple(volume.to_ras(index * volume.spacing))
    plane = SpinePlane.cut(volume, [point], field_of_view(volume, [point]), 3)
    assert ndimage.center_of_mass(plane.labels(volume))[::-1] == pytest.approx(plane.pixel(point), abs=0.7)


@pytest.mark.parametrize("region", ["lumbar", "neck"])
def test_names_lie_in_front_of_the_outlines_and_hide_none(region):
    found = true_findings(region)
    plain, named = (check_picture(found.image, found.labeling, masks=found.labels, show=s) for s in ("neither", "both"))
    assert plain.height == named.height
    changed = (np.array(plain) != np.array(named)[:, -plain.width :]).any(axis=-1)
    outlines = inked(plain, DISC) | inked(plain, VERTEBRA)
    rows = outlines.any(axis=1)
    assert changed.sum() > 2000 and inked(plain, CANAL).any()
    # A leader ends on its level's front.
    behind_the_front = np.arange(plain.width) > outlines.argmax(axis=1)[:, None] + 12
    assert (changed & behind_the_front)[rows].sum() < 0.005 * changed.sum()


def test_a_doubtful_level_has_the_colour_of_doubt():
    sure, unsure = true_findings(), true_findings(doubtful={"L4"})
    counts = [inked(check_picture(f.image, f.labeling, masks=f.labels), DOUBT).sum() for f in (sure, unsure)]
    assert counts[0] == 0 and counts[1] > 150


def test_neither_metal_nor_padding_changes_how_a_ct_looks():
    found = true_findings("lumbar", "CT")
    voxels = sitk.GetArrayFromImage(found.image)
    voxels[:30], voxels[-30:] = 12000, -3024
    spoilt = sitk.GetImageFromArray(voxels)
    spoilt.CopyInformation(found.image)
    plain, other = (np.array(check_picture(image, None))[70:-70] for image in (found.image, spoilt))
    assert np.array_equal(plain, other)
    assert len(np.unique(plain)) > 200


@pytest.mark.parametrize("size", [(1, 1, 1), (3, 2, 2), (5, 40, 1)])
def test_even_a_blank_sliver_has_a_picture(size):
    assert not np.array(check_picture(sitk.Image(size, sitk.sitkInt16), None)).any()


def test_the_png_says_what_it_rests_on(tmp_path):
    found = true_findings(doubtful={"L4"})
    write_output(found, tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as picture:
        assert all(each in picture.text["Description"] for each in (BASIS, WARNING, PROGRAM, "0123abcd"))
        assert inked(picture, DOUBT)[check_picture(found.image, found.labeling).height :].any()


def test_text_is_wrapped_without_loss_and_spelled_as_the_font_allows():
    random = np.random.default_rng(0)
    for _ in range(100):
        text = "".join(random.choice(list("abcdefgh \n"), random.integers(80)))
        lines = wrapped(text, 9, len)
        assert "".join(text.split()) == "".join(lines).replace(" ", "") and all(0 < len(each) <= 9 for each in lines)
    assert [spelled("Zukić\nMu\u0308ller 山", each) for each in ("ascii", "cp1252")] == [
        "Zukic Muller ?",
        "Zukic Müller ?",
    ]
