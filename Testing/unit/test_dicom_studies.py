"""Studies as hospitals and anonymisers write them."""

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import uid

from scan_files import AXIAL, assert_same_scan, saved, small_scan, write_multiframe, write_series
from spine_label.errors import ScanError
from spine_label.reading.dicom.contrast import contrast_of
from spine_label.reading.dicom.study import read_files
from spine_label.reading.provenance import provenance
from spine_label.reading.scan import chosen_series, read_scan

CT = {"Modality": "CT", "RescaleSlope": 1, "RescaleIntercept": -1024}


def axial(seed, slices, step, direction=AXIAL):
    image = small_scan(seed, (slices, 40, 30), direction)
    image.SetSpacing((0.8, 0.8, step))
    return image


@pytest.mark.parametrize("others", [[], ["SeriesNumber"], ["StudyInstanceUID", "FrameOfReferenceUID"]])
def test_slices_that_each_have_a_series_of_their_own_are_one_stack(tmp_path, others):
    def anonymise(dataset):
        dataset.SeriesInstanceUID = uid.generate_uid()
        for keyword in others:
            is_number = keyword == "SeriesNumber"
            dataset.update(
                {keyword: dataset.SeriesNumber * 100 + dataset.InstanceNumber if is_number else uid.generate_uid()}
            )

    write_series(small_scan(1), tmp_path, 2, "t1_sag", anonymise)
    paths = write_series(small_scan(2), tmp_path, 3, "t2_sag", anonymise)
    assert_same_scan(read_scan(tmp_path), small_scan(2))
    paths[-1].write_bytes(paths[-1].read_bytes()[:600])
    with pytest.raises(ScanError, match="truncated"):
        read_scan(tmp_path)


@pytest.mark.parametrize("study", ["", "2.25.1"])
def test_people_whom_an_anonymiser_made_alike_are_not_taken_for_one(tmp_path, study):
    for person in range(2):
        image = small_scan(person)
        image.SetOrigin((12.5, -40 + 7 * person, 90))
        write_series(image, tmp_path, StudyInstanceUID=study)
    with pytest.raises(ScanError, match="several studies"):
        read_scan(tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        ("WATER: Sag T2 Flex", "FAT: Sag T2 Flex", "OutPhase: Sag T2 Flex", "InPhase: Sag T2 Flex"),
        tuple(f"t2_tse_dixon_sag_{kind}" for kind in ("W", "F", "opp", "in")),
        tuple(f"T2W mDIXON TSE {kind}" for kind in ("Water", "Fat", "OP", "IP")),
    ],
)
def test_of_a_dixon_study_the_in_phase_image_is_chosen_even_if_derived(tmp_path, names):
    for number, name in enumerate(names):
        write_series(small_scan(number), tmp_path, number, name, ImageType=["DERIVED" if number == 3 else "ORIGINAL"])
    assert_same_scan(read_scan(tmp_path), small_scan(3))


def test_dixon_images_within_one_series_are_told_apart_by_their_type(tmp_path):
    for seed, kind in enumerate(("W", "IP", "OP", "F")):
        write_series(small_scan(seed), tmp_path, SeriesInstanceUID="2.25.7", ImageType=["DERIVED", "PRIMARY", kind])
    assert_same_scan(read_scan(tmp_path), small_scan(1))


def test_no_description_gives_any_word_but_the_known_ones():
    known = {"T1", "T2", "in-phase", "opposed-phase", "water", "fat", "fat-suppressed", "localiser", "projection"}
    pieces = ["t2", "T1", "MUESTERMANN", "123 456", "21 Mar 47", "stir", "Fatima", "water", "scout", "_", " ", "é"]
    random = np.random.default_rng(0)
    assert all(set(contrast_of("MR", "".join(random.choice(pieces, 5)), [])) <= known for _ in range(300))
    assert contrast_of("MR", "T2 SAG Fatima Waterhouse", []) == ("T2",)
    assert contrast_of("MR", "Sag T2 fat sat", []) == ("T2", "fat-suppressed")


def test_of_a_ct_study_the_long_thin_original_is_chosen_and_held_as_whole_hounsfield_units(tmp_path):
    write_series(small_scan(1, (1, 40, 30)), tmp_path, 1, "", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], **CT)
    write_series(axial(2, 24, 5), tmp_path, 2, "Abdomen 5.0", **CT)
    write_series(axial(3, 50, 2), tmp_path, 3, "Abdomen 2.0", **CT)
    write_series(axial(4, 55, 0.5), tmp_path, 4, "One disc", **CT)
    write_series(small_scan(5), tmp_path, 5, "Sag", ImageType=["DERIVED", "SECONDARY", "MPR"], **CT)
    write_series(axial(6, 60, 2), tmp_path, 6, "PET", Modality="PT")
    image = read_scan(tmp_path)
    assert_same_scan(image, axial(3, 50, 2) - 1024)
    assert (image.GetPixelID(), chosen_series(image)) == (sitk.sitkInt16, "series 3 (axial CT, 50 slices)")
    for path, _ in provenance(image).frames + provenance(read_scan(tmp_path, series="4")).frames:
        path.unlink()
    assert chosen_series(read_scan(tmp_path)) == "series 5 (sagittal CT, 7 slices)"


def test_a_tilted_gantry_leaves_each_voxel_in_its_place(tmp_path):
    tilt = np.radians(22)
    image = axial(0, 9, 2, (1, 0, 0, 0, np.cos(tilt), 0, 0, -np.sin(tilt), 1))
    write_series(image, tmp_path, GantryDetectorTilt=22, **CT)
    assert_same_scan(read_scan(tmp_path), image - 1024)


@pytest.mark.parametrize("signed", [0, 1])
@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
def test_unused_bits_are_ignored_and_a_slice_beyond_16_bits_is_not_wrapped(tmp_path, signed, syntax):
    def change(dataset):
        dataset.PixelData = (dataset.pixel_array | 0x4000).tobytes()
        dataset.update({"BitsStored": 12, "HighBit": 11, "PixelRepresentation": signed})
        dataset.RescaleSlope = 30 if dataset.InstanceNumber == 3 else 1
        dataset.file_meta.TransferSyntaxUID = syntax

    write_series(small_scan(), tmp_path, change=change)
    expected = sitk.GetArrayFromImage(small_scan()).astype(int)
    expected -= 4096 * signed * (expected > 2047)
    expected[2] *= 30
    np.testing.assert_array_equal(sitk.GetArrayFromImage(read_scan(tmp_path)), expected)


def test_an_axial_series_in_several_blocks_is_not_blamed_on_the_folder(tmp_path):
    write_series(small_scan(), tmp_path)
    for direction in (AXIAL, (1, 0, 0, 0, 0.96, 0.28, 0, -0.28, 0.96)):
        write_series(axial(1, 4, 4, direction), tmp_path, 6, SeriesInstanceUID="2.25.6")
    with pytest.raises(ScanError, match=r"Several stacks .* series 6\.1 .* series 6\.2"):
        read_scan(tmp_path, series="6")
    assert read_scan(tmp_path, series="6.1").GetDepth() == 4


def test_an_image_knows_its_files_and_frame_of_reference_but_no_saved_copy_does(tmp_path):
    paths = write_series(small_scan(), tmp_path / "Zzyzx", FrameOfReferenceUID="2.25.777")
    for image in (read_scan(read_scan(tmp_path / "Zzyzx")), read_files(paths[::-1])):
        source = provenance(image)
        assert (source.modality, source.frame_of_reference) == ("MR", "2.25.777")
        assert [path for path, _ in source.frames] == (paths if image.GetOrigin()[0] == 12.5 else paths[::-1])
        content = saved(image, tmp_path / "a.nrrd").read_bytes()
        assert b"Zzyzx" not in content and b"2.25.777" not in content
    enhanced = provenance(read_scan(write_multiframe([small_scan()], tmp_path / "IM")))
    assert sorted(index for _, index in enhanced.frames) == list(range(7))


def test_a_slice_that_was_left_empty_is_not_passed_over(tmp_path):
    last = write_series(small_scan(), tmp_path)[-1]
    last.rename(last.with_suffix(".dcm")).write_bytes(b"")
    with pytest.raises(ScanError, match="truncated"):
        read_scan(tmp_path)


def test_the_same_bytes_in_two_character_sets_are_two_descriptions(tmp_path):
    for number, (character_set, description) in enumerate((("ISO_IR 100", "ä"), ("ISO_IR 144", "ф")), 1):
        write_series(small_scan(number), tmp_path, number, description, SpecificCharacterSet=character_set)
    assert_same_scan(read_scan(tmp_path, series="ä"), small_scan(1))
    assert_same_scan(read_scan(tmp_path, series="ф"), small_scan(2))
