import pytest

from scan_files import small_scan, write_multiframe, write_series
from spine_label.cases import find_cases, pair_cases, read_case_names
from spine_label.errors import AnnotationError


def touch(folder, *names):
    for name in names:
        (folder / name).touch()


def test_scans_of_every_format_are_paired_with_their_annotations(tmp_path):
    touch(tmp_path, "a.nii.gz", "a.mrk.json", "a_seg.nii.gz", "b 1.5T.NRRD", "b 1.5T.fcsv", "c.mrk.json", "d.mrk.json")
    touch(tmp_path, "new.mha", "._a.mrk.json", "notes.txt")
    write_series(small_scan(), tmp_path / "c" / "series")
    write_multiframe([small_scan()], tmp_path / "d.dcm")
    (tmp_path / "model").mkdir()
    cases, unannotated, problems = pair_cases(tmp_path)
    assert {case.name: case.scan.name for case in cases} == {
        **{"a": "a.nii.gz", "b 1.5T": "b 1.5T.NRRD", "c": "c", "d": "d.dcm"}
    }
    assert (list(unannotated), problems) == (["new"], [])


def test_every_annotation_that_makes_no_case_is_reported(tmp_path):
    touch(tmp_path, "good.nii", "good.mrk.json", "lone.mrk.json", "a.nii", "a.nrrd", "a.mrk.json")
    touch(tmp_path, "b.nii", "b.fcsv", "b.mrk.json")
    with pytest.raises(AnnotationError, match=r"(?s)both named a.*both named b.*lone.mrk.json has no scan"):
        find_cases(tmp_path)


def test_an_empty_or_missing_folder_is_refused(tmp_path):
    for folder, cause in ((tmp_path, "holds no scan"), (tmp_path / "absent", "No such file")):
        with pytest.raises(AnnotationError, match=cause):
            find_cases(folder)


def test_subjects_are_read_from_a_table_that_a_spreadsheet_saved(tmp_path):
    touch(tmp_path, *(name + ending for name in ("007", "site_é", "x_1") for ending in (".nii", ".mrk.json")))
    (tmp_path / "cases.csv").write_text("Case;Subject;Sequence\n7;one;T1\nsite_é;one;\n", "cp1252")
    found = [(case.subject, case.sequence, case.source) for case in find_cases(tmp_path)]
    assert found == [("one", "T1", "007"), ("one", "", "site"), ("x_1", "", "x")]


def test_a_case_may_be_listed_by_its_file_name(tmp_path):
    touch(tmp_path, "a.nii.gz", "a.mrk.json")
    (tmp_path / "cases.csv").write_text("case,subject\na.nii.gz,one\n")
    assert find_cases(tmp_path)[0].subject == "one"


def test_a_mask_beside_a_scan_is_its_case_s(tmp_path):
    touch(tmp_path, "a.nii", "a.mrk.json", "a_seg.nii.gz", "a_mask.nii", "a_1.nii", "a_1.mrk.json")
    touch(tmp_path, "b.nrrd", "b.mrk.json", "b.seg.nrrd")
    masks = {case.name: case.mask and case.mask.name for case in find_cases(tmp_path)}
    assert masks == {"a": "a_seg.nii.gz", "a_1": None, "b": "b.seg.nrrd"}


def test_cases_that_are_set_aside_are_neither_listed_nor_faulted(tmp_path):
    touch(tmp_path, "a.nii", "a.mrk.json", "b#2.nii", "b#2.mrk.json", "lone.mrk.json")
    (tmp_path / "aside.txt").write_text("# Wrong\r\nb#2  # one level off\r\n\r\nlone\r\nelsewhere\r\n", "utf-8-sig")
    assert [case.name for case in find_cases(tmp_path, read_case_names(tmp_path / "aside.txt"))] == ["a"]
    touch(tmp_path, "é.nii", "é.mrk.json")
    (tmp_path / "aside.txt").write_text("é\nb#2.nii\nlone", "cp1252")
    assert [case.name for case in find_cases(tmp_path, read_case_names(tmp_path / "aside.txt"))] == ["a"]
    with pytest.raises(AnnotationError, match="except those set aside"):
        find_cases(tmp_path, ["a", "b#2", "lone", "é"])
