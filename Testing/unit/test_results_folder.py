"""Nothing in a results folder is stale, lost or leaked."""

import errno
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import SimpleITK as sitk

from results_folders import cohort, contents, label, outputs, phantom, result, summary, table, work_in
from scan_files import saved, small_scan, write_series
from spine_label.batch import job, store
from spine_label.batch.bids import find_studies
from spine_label.batch.job import Options, label_study
from spine_label.batch.sources import find_sources, group_stations
from spine_label.cli import main
from spine_label.image.volume import working_volume
from spine_label.reading import working_scan
from spine_label.version import VERSION
from spine_label.writing.atomic import atomic_path, atomic_paths
from spine_label.writing.export import FORMATS


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    work_in(tmp_path, monkeypatch)


def seed(name, at):
    return f"--seed={name}={','.join(map(str, phantom()[1].discs[at]))}"


def fill_the_disk(monkeypatch):
    def write(_found, path, _overwrite):
        raise OSError(errno.ENOSPC, "No space left on device", str(path))

    monkeypatch.setitem(FORMATS, "picture", replace(FORMATS["picture"], write=write))


def test_one_scans_former_outputs_follow_a_new_labeling_or_stay_as_they_all_were(monkeypatch):
    cohort("a")
    one = ["label", "in/a.nii", "-o", "out"]
    assert main(one) == main([*one, "--format", "verse"]) == 0
    before = contents()
    assert main([*one, "--format", "sct", seed("L3/L4", "L4/L5")]) == 1
    with monkeypatch.context() as full:
        fill_the_disk(full)
        assert main([*one, "--overwrite", seed("L3/L4", "L4/L5")]) == 1
    assert contents() == before
    assert main([*one, "--overwrite", seed("L3/L4", "L4/L5")]) == 0
    assert [path for path, content in contents().items() if content == before[path]] == []


@pytest.mark.parametrize("scans", ["in", "in/a.nii"])
def test_names_and_masks_share_one_resampling(monkeypatch, scans):
    resampled = []
    monkeypatch.setattr(working_scan, "working_volume", lambda scan: resampled.append(scan) or working_volume(scan))
    cohort("a")
    assert main(["label", scans, "-o", "out"]) == 0
    assert len(resampled) == 1


def test_a_mask_beside_the_scan_is_not_replaced_unasked():
    cohort("a")
    for mine in ("a.mrk.json", "a_dseg.nii.gz"):
        Path("in", mine).write_text("mine")
    assert main(["label", "in/a.nii", "-o", "in", "--overwrite"]) == 1
    assert Path("in/a_dseg.nii.gz").read_text() == "mine"


def test_a_full_disk_or_a_kill_costs_a_batch_no_result(monkeypatch):
    def killed(targets):
        next(iter(targets)).replace(next(iter(targets.values())))
        patch.setattr(shutil, "rmtree", lambda *_, **__: None)
        raise KeyboardInterrupt

    cohort("a")
    assert label() == 0
    before = outputs("a")
    with monkeypatch.context() as patch:
        fill_the_disk(patch)
        assert label("--overwrite", seed("L3/L4", "L4/L5")) == 1
    assert outputs("a") == before
    assert "No space" in summary()["a"]["messages"]
    with monkeypatch.context() as patch:
        patch.setattr(store, "swap_in", killed)
        assert label("--overwrite", seed("L3/L4", "L4/L5")) == 130
    assert label(seed("L3/L4", "L4/L5")) == 0
    assert outputs("a").keys() == before.keys()
    assert [path for path, content in outputs("a").items() if content == before[path]] == []


def test_a_changed_data_file_is_noticed_and_a_mere_copy_is_no_change():
    for name in ("a.mhd", "b.nhdr"):
        saved(phantom()[0], Path("in", name))
    assert label() == 0
    for name in ("a.raw", "b.raw"):
        os.utime(Path("in", name), (0, 0))
    assert label() == 0
    for name in ("a.raw", "b.raw"):
        Path("in", name).write_bytes(Path("in", name).read_bytes()[::-1])
    assert label() == 1
    assert all("other input" in row["messages"] for row in summary().values())


def test_runs_share_a_folder_and_its_summaries():
    cohort("a", folder="in")
    cohort("b", folder="other")
    study, results = tuple(find_sources([Path("in")])), store.Store(Path("out").absolute())
    with results.holding(["a"]):
        assert label_study(Options(results.folder, ("picture",)), False, study) == []
        assert main(["label", "other", "-o", "out"]) == 0
    assert label() == 0
    assert list(summary()) == ["a", "b"]
    levels = [(row["name"], row["level"]) for row in table("out/measures.csv")]
    assert levels == [(name, row["level"]) for name in "ab" for row in table(f"out/{name}_levels.csv")]


def test_what_a_killed_writer_left_goes_and_what_another_is_writing_stays(tmp_path):
    # Entered and never left, as after a kill.
    writers = [atomic_path("a.csv"), atomic_paths([Path("b.csv")]), atomic_path("c.csv")]
    killed, (old,), busy = (writer.__enter__() for writer in writers)
    for path in (killed, old, busy):
        path.touch()
    os.utime(old.parent, (0, 0))
    with atomic_path("a.csv") as partial:
        partial.touch()
    assert sorted(path.name for path in tmp_path.iterdir()) == [busy.name, "a.csv"]


def test_no_folder_above_the_one_given_is_repeated(tmp_path):
    scans, output = tmp_path / "Zzyzx" / "in", tmp_path / "Zzyzx" / "out"
    cohort("good", "site/cut", "taken", folder=scans)
    os.truncate(scans / "site/cut.nii", 500)
    output.mkdir()
    (output / "taken.mrk.json").touch()
    Path("seeds.csv").write_text(f"scan,lumbar\ngood,5\n{scans / 'godo.nii'},5")
    assert main(["label", str(scans), "-o", str(output), "--seeds", "seeds.csv"]) == 1
    assert [path for path, content in contents(output).items() if b"Zzyzx" in content] == []
    rows = {row["name"]: row for row in table(output / "summary.csv")}
    assert rows["site/cut"]["messages"].startswith("in/site/cut.nii is truncated")
    assert (rows["good"]["scan"], rows["godo.nii"]["status"]) == ("in/good.nii", "unmatched")
    assert "is it good?" in rows["godo.nii"]["messages"]
    (scans / "site/cut.nii").unlink()
    main(["label", str(scans), "-o", str(output)])
    assert [row["name"] for row in table(output / "summary.csv")] == ["taken", "good"]


@pytest.mark.parametrize("study", ["", "2.25.1"])
def test_people_whom_an_anonymiser_made_alike_are_a_scan_each_and_no_stations(study):
    for person in range(3):
        image = small_scan(person)
        image.SetOrigin((12.5, -40 + 7 * person, 90))
        write_series(image, Path("in", str(person)), StudyInstanceUID=study, FrameOfReferenceUID="2.25.2")
    Path("in/3.mgz").touch()
    studies = group_stations(find_sources([Path("in")]))
    assert sorted([source.key for source in each] for each in studies) == [["0"], ["1"], ["2"], ["3.mgz"]]


def test_a_seed_table_gives_each_scan_its_numbers_of_vertebrae():
    cohort("a", "b")
    point = ",".join(map(str, phantom()[1].discs["L5/S1"]))
    Path("seeds.csv").write_text(f"scan,level,R,A,S,lumbar,thoracic\na,L6/S1,{point},6,\nb,,,,,4.0,13\n")
    assert label("--seeds", "seeds.csv", "--thoracic", "11") == 0
    assert [result(name)["numbering"] for name in "ab"] == [
        {"lumbar": 6, "thoracic": 11},
        {"lumbar": 4, "thoracic": 13},
    ]
    assert main(["label", "in/a.nii", "--seeds", "out/a.mrk.json", "-o", "again.json"]) == 0
    assert "L6/S1" in json.loads(Path("again.json").read_text())["discs"]


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("Failed to allocate memory for image.")])
def test_running_out_of_memory_is_said_in_a_sentence(monkeypatch, capsys, error):
    def run_out(*_, **__):
        raise error

    saved(phantom()[0], Path("in/a.nrrd"))
    monkeypatch.setattr(job, "name_levels", run_out)
    monkeypatch.setattr(sitk.ImageFileReader, "Execute", run_out)
    assert main(["label", "in/a.nrrd"]) == label() == 1
    assert capsys.readouterr().err.count("The memory ran out") == 2


def test_no_output_replaces_a_slice_of_the_scan():
    first = write_series(phantom()[0], Path("in"))[0]
    before = first.rename("in/1.dcm").read_bytes()
    assert main(["label", "in", "--format", "dicom-picture", "-o", "in/1.dcm", "--overwrite"]) == 1
    assert Path("in/1.dcm").read_bytes() == before


def test_a_bids_name_has_one_description():
    cohort("sub-1/anat/sub-1_desc-clean_T2w")
    assert find_studies(Path("in"))[0][0].key == "sub-1/anat/sub-1_desc-cleanT2w"


def test_the_command_says_its_version_and_what_the_count_rests_on(capsys):
    cohort("a")
    with pytest.raises(SystemExit):
        main(["--version"])
    assert main(["label", "in/a.nii", "-o", "out"]) == 0
    printed = capsys.readouterr().out
    assert VERSION in printed
    assert result("a")["basis"] in printed.splitlines()
