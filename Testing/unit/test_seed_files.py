from pathlib import Path

import pytest

from spine_label import SpineLabelError
from spine_label.annotations.annotation import Annotation
from spine_label.reading.seeds import SeedFile, parse_seed
from spine_label.writing.markups import write_annotation

CLEAN = "scan,level,R,A,S\nMüller 1.nii.gz,L4/L5,-1.5,42.25,-1030.5\n007,L3,2,-38,12\n"
SCANS = {"Müller 1": Path("/data/Müller 1.nii.gz"), "007": Path("/data/007"), "x": Path("/data/x.nrrd")}
SEEDS = {"Müller 1": {"L4/L5": (-1.5, 42.25, -1030.5)}, "007": {"L3": (2, -38, 12)}}
GERMAN = CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25")


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "seeds.csv").write_bytes(text.encode(encoding))
        return SeedFile.read(tmp_path / "seeds.csv")

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace("\n", "\r"), "mac-roman"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("sep=;\n" + GERMAN, "cp1252"),
        (GERMAN.replace("-1030", "-1.030"), "cp1252"),
        (CLEAN.replace("-1030.5", '"-1,030.5"').replace("007", "7"), "utf-8"),
        ("Seeds, second reading,,,\n,,,,\n" + CLEAN.replace("\n", ",,\n") + "x,,,,\n,,,,\n", "utf-8"),
        (CLEAN.replace("scan,level,R,A,S", " File , Label,R (mm),A [mm],s_mm").replace("L4/L5", " l4-5"), "utf-8"),
        (CLEAN.replace("-", "\u2212").replace("ü", "u\u0308").replace(" ", "\xa0"), "utf-8"),
        ("S,P,L,note,level,scan\n-1030.5,-42.25,1.5,a,L4/L5,data\\müller 1\n12,38,-2,,L3,/data/007/\n", "utf-8"),
    ],
)
def test_a_table_gives_the_same_seeds_however_a_spreadsheet_saved_it(read, text, encoding):
    assert read(text, encoding).assigned(SCANS) == (SEEDS, [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        ("scan,level,R,A,S\n", "no placed point"),
        ("level,R,A,S,S\nL4,1,2,3,4", "two columns for s"),
        (CLEAN.replace("42.25", "42,25"), "line 2, has more cells"),
        *[(CLEAN.replace("42.25", bad), "line 2: .* is no number") for bad in ("", "nan", "#DIV/0!", "1e999", "4_2")],
        (CLEAN.replace("L3", "L9"), "line 3: 'L9' is no level"),
        (CLEAN.replace("007", ""), "line 3: the seed names no scan"),
        (CLEAN + "007,l3,0,0,0", "line 4: two seeds are named L3"),
        ("PK\x03\x04", "save it as CSV"),
        ("level,R,A,S\nL4,1,2,3", "its seeds name no scan"),
        ("scan,level,R,A,S\nother,L4,1,2,3", "names none of the scans"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(read, text, cause):
    with pytest.raises(SpineLabelError, match=cause):
        read(text).assigned(SCANS)


def test_a_row_must_fit_one_scan_only_and_rows_for_none_are_reported(read):
    scans = {"a/t2": Path("/data/a/t2.nii"), "b/t2": Path("/data/b/t2.nii")}
    found = read("scan,level,R,A,S\nb/t2.nii,L4,1,2,3\nc/t2,L4,1,2,3").assigned(scans)
    assert found == ({"b/t2": {"L4": (1, 2, 3)}}, ["c/t2"])
    with pytest.raises(SpineLabelError, match="could be a/t2 or b/t2"):
        read("scan,level,R,A,S\nt2.nii,L4,1,2,3").assigned(scans)


@pytest.mark.parametrize(
    ("encoding", "name", "other"),
    [
        ("cp1252", "Müller", "Möller"),
        ("cp850", "Peña", "Peça"),
        ("cp1250", "Dvořák", "Dvošák"),
        ("cp1251", "Иванов", "Петров"),
        ("cp932", "表田", "山田"),
    ],
)
def test_a_name_in_a_code_page_fits_its_own_scan_and_no_other(read, encoding, name, other):
    file = read(f"scan,level,R,A,S\n{name.upper()},L4,1,2,3", encoding)
    scans = {each: Path(f"/data/{each}.nii") for each in (name, other)}
    assert file.assigned(scans) == ({name: {"L4": (1, 2, 3)}}, [])
    with pytest.raises(SpineLabelError, match="names none of the scans"):
        file.assigned({other: scans[other]})


def test_markups_give_their_centres_as_seeds_and_no_misspelt_seed_is_dropped(tmp_path):
    path = tmp_path / "a.mrk.json"
    write_annotation(Annotation({"L4/L5": (1, 2, 3)}, {"L4": (1, 2, 20)}, {"L4": (1, -20, 20)}), path)
    assert SeedFile.read(path).by_scan == {"": {"L4/L5": (1, 2, 3), "L4": (1, 2, 20)}}
    path.write_text(path.read_text().replace('"L4"', '"L4 body"'))
    with pytest.raises(SpineLabelError, match="'L4 body', which is no level"):
        SeedFile.read(path)


def test_the_rows_of_a_result_are_described_as_its_markups_would_be(read):
    rows = "x,l4,1,2,3,FALSE,SpineLabel 0.3.0\n007,L4,1,2,3,WAHR,SpineLabel 0.3.0\n007,L3,1,2,40,,"
    described = read(f"scan,level,r,a,s,doubtful,program\n{rows}").descriptions_of(SCANS)
    assert described == {"x": {"L4": "model-labelled"}, "007": {"L4": "model-labelled, doubtful"}}


def test_a_typed_seed_is_a_level_and_three_numbers():
    assert parse_seed("L4/L5=(-1.5, 2, 3e1)") == ("L4/L5", (-1.5, 2, 30))
    for text in ("L4/L5", "L4/L5=1,2", "L4/L5=1,5,2,5,3,5", "L4/L5=1,2,x"):
        with pytest.raises(SpineLabelError, match="millimetres"):
            parse_seed(text)


def test_numbers_of_vertebrae_need_no_seed_and_must_be_possible(read):
    assert read("Scan;Lumbar vertebrae;thoracic\n7;6,0;\nx;;\n").counts_of(SCANS) == {"007": {"lumbar": 6}}
    for rows, cause in (("x,7", "line 2: .* 4, 5 or 6"), ("x,5.5", "no number of lumbar"), ("x,4\nx,6", "two numbers")):
        with pytest.raises(SpineLabelError, match=cause):
            read(f"scan,lumbar\n{rows}")
