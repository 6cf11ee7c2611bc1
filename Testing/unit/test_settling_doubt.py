"""From a doubtful scan of a cohort to a checked one, by each way there is."""

import json
import math
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import SimpleITK as sitk

from browser import ask_page
from results_folders import DOUBT, cohort, contents, label, outputs, phantom, result, summary, table, work_in
from scan_files import saved, small_scan
from spine_label.batch.records import Record, SummaryRow
from spine_label.batch.review import ResultsFolder, ScanNotFoundError
from spine_label.batch.store import Store
from spine_label.batch.summary_page import write_summary_page
from spine_label.cli import main
from spine_label.masks.values import label_value
from spine_label.reading.annotation import read_annotation
from spine_label.reading.grid import Grid
from spine_label.reading.scan import read_scan

PRESS = """(async () => {
    const card = name => [...document.querySelectorAll(".card")].find(it => it.querySelector("h3").textContent == name);
    const press = (name, button) => card(name).querySelectorAll("button")[button].click();
    press("doubt-a", 1); press("doubt-a", 0); press("doubt-b", 1); press("doubt-c", 0); press("doubt-c", 0);
    const pictures = [...document.images].filter(image => image.naturalHeight).length;
    by.value = '=Dr "X", Y';
    undecided.click();
    const left = [...document.querySelectorAll("h3")].map(heading => heading.textContent);
    let file;
    URL.createObjectURL = blob => { file = blob; return "#"; };
    HTMLAnchorElement.prototype.click = () => {};
    document.getElementById("save").click();
    return [pictures, left, await file.text()];
})()"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    work_in(tmp_path, monkeypatch)


def name_of_true_l4_l5(name):
    lowest_disc(name)
    discs, truth = result(name)["discs"], phantom()[1].discs["L4/L5"]
    return next(level for level, disc in discs.items() if math.dist(disc["center"], truth) < 5)


def lowest_disc(name):
    """According to each of the outputs, which must agree."""
    measures = [row["level"] for row in table("out/measures.csv") if row["name"] == name and row["kind"] == "disc"]
    discs = read_annotation(f"out/{name}.mrk.json").discs
    assert measures == list(result(name)["discs"]) == sorted(discs, key=lambda disc: -discs[disc][2])
    assert summary()[name]["bottom_disc"] == measures[-1]
    return measures[-1]


def edit_markups(name, change):
    document = json.loads(Path(f"out/{name}.mrk.json").read_text())
    for markup in document["markups"]:
        for point in markup.get("controlPoints", []):
            change(point)
    Path(f"out/{name}.mrk.json").write_text(json.dumps(document))
    return json.dumps(document)


def test_decisions_from_the_page_are_applied_once_by_the_next_run(capsys):
    cohort("doubt-a", "doubt-b", "doubt-c")
    saved(small_scan(shape=(1, 240, 300)), Path("in/noise.nii"))
    assert label() == 1
    pictures, left, decisions = ask_page(Path("out/summary.html").absolute(), PRESS)
    assert (pictures, left) == (7, ["doubt-c", "noise"])
    Path("out/decisions (1).csv").write_text(decisions, "utf-8")
    label()
    assert [row["status"] for row in summary().values()] == ["doubtful", "failed", "checked", "checked"]
    assert (lowest_disc("doubt-a"), lowest_disc("doubt-b")) == ("L5/S1", "L4/L5")
    assert (result("doubt-b")["warnings"], summary()["doubt-b"]["checked_by"]) == ([], '\'=Dr "X", Y')
    before = outputs("doubt-b")
    label()
    assert outputs("doubt-b") == before
    Path("late.csv").write_text("name;decision;result\ndoubt-c;Confirm;r0123\ndoubt-x;confirm;\n")
    label("--decisions", "late.csv")
    assert "an earlier result" in summary()["doubt-c"]["messages"]
    assert summary()["doubt-x"]["status"] == "unmatched"


def test_the_page_of_ten_thousand_scans_is_small_and_makes_few_cards(tmp_path):
    row = SummaryRow("", "", "labeled", [], "", "", 6, "T12/L1", "L5/S1", 0.99, 40, "Counted from the sacrum. " * 3)
    records = [Record(replace(row, name=f"site/</script>{number}")) for number in range(10_000)]
    write_summary_page(page := tmp_path / "summary.html", Store(tmp_path), records, "", ())
    assert page.stat().st_size < 4e6
    find = "search.value = '>777'; search.dispatchEvent(new Event('input'))"
    first, found = ask_page(
        page, f"(() => {{ const n = cards.children.length; {find}; return [n, cards.children.length] }})()"
    )
    assert (first < 200, found) == (True, 11)


def test_markups_corrected_elsewhere_are_taken_up_and_never_lost():
    def drag(point):
        point["position"][1] += 3 * (point["label"] == "L4/L5")

    def rename(point):
        point["label"] = {"L4/L5": "L3/L4"}.get(point["label"], point["label"])

    cohort("dragged", "renamed")
    assert label() == 0
    dragged, renamed = edit_markups("dragged", drag), edit_markups("renamed", rename)
    assert label() == label() == 0
    assert Path("out/dragged.mrk.json").read_text() == dragged
    for name, point in read_annotation("out/dragged.mrk.json").discs.items():
        assert math.dist(result("dragged")["discs"][name]["center"], point) < 0.01
    assert (name_of_true_l4_l5("dragged"), name_of_true_l4_l5("renamed")) == ("L4/L5", "L3/L4")
    assert [path.read_text() for path in Path("out").glob("*edited*")] == [renamed]
    assert summary()["dragged"]["checked"].startswith("corrected in its markups")


@pytest.mark.parametrize("own", ["out/doubt.mrk.json", "out/doubt_levels.csv"])
def test_doubt_survives_its_own_outputs_but_not_a_persons_seed(own):
    cohort("doubt")
    assert label() == 0
    assert main(["label", "in/doubt.nii", "--seeds", own, "-o", "again.json"]) == 0
    again = json.loads(Path("again.json").read_text())
    assert again["warnings"]
    assert all(disc["doubtful"] for disc in again["discs"].values())
    Path("seeds.csv").write_text("scan,level,R,A,S\ndoubt,L4/L5,{},{},{}".format(*phantom()[1].discs["L4/L5"]))
    assert label("--seeds", "seeds.csv") == 0
    assert DOUBT not in summary()["doubt"]["messages"]


def test_a_review_finds_the_very_scan_and_saves_a_result_that_the_next_run_keeps(tmp_path):
    cohort("a", "doubt")
    assert label("--format", "markups", "--format", "json", "--format", "verse") == 0
    before, folder = outputs("doubt"), ResultsFolder("out")
    assert [row.name for row in folder.rows()] == ["doubt", "a"]
    shutil.move("in", tmp_path / "moved" / "in")
    saved(phantom()[0] * 2, Path("in/doubt.nii"))
    with pytest.raises(ScanNotFoundError):
        folder.open("doubt")
    opened = folder.open("doubt", tmp_path / "moved" / "in")
    folder.save("doubt", opened.outcome.use_other_count(), opened.image, "A. Reader")
    assert [path for path, content in outputs("doubt").items() if content == before[path]] == []
    assert (lowest_disc("doubt"), summary()["doubt"]["checked_by"]) == ("L4/L5", "A. Reader")
    assert main(["label", "moved/in", "-o", "out"]) == 0
    assert (lowest_disc("doubt"), summary()["doubt"]["status"]) == ("L4/L5", "checked")


def test_edited_masks_and_outputs_outlast_a_later_change_of_names():
    cohort("doubt")
    assert label("--format", "labels", "--format", "csv") == 0
    folder = ResultsFolder("out")
    opened = folder.open("doubt")
    masks = read_scan("out/doubt_dseg.nii.gz")
    only_l4 = masks * (masks == label_value("L4"))
    folder.save("doubt", opened.outcome, opened.image, masks=only_l4)
    Path("out/doubt_levels.csv").write_text("my notes")
    folder.save("doubt", opened.outcome.use_other_count(), opened.image)
    assert sitk.Hash(read_scan("out/doubt_dseg.nii.gz")) == sitk.Hash((only_l4 > 0) * label_value("L3"))
    assert Path("out/doubt_edited-1_levels.csv").read_text() == "my notes"


def test_the_other_stations_follow_the_one_that_a_person_settled():
    image, truth = phantom()
    row = round(Grid.of(image).to_indices(truth.discs["L2/L3"])[1])
    half = round(45 / image.GetSpacing()[1])
    parts = sorted((image[:, row - half :], image[:, : row + half]), key=lambda part: Grid.of(part).origin[2])
    for name, part in zip(("doubt-lower", "upper"), parts, strict=True):
        saved(part, Path(f"in/{name}.nii"))
    assert label("--stations") == 0
    Path("out/decisions.csv").write_text("name,decision\ndoubt-lower,other count")
    assert label("--stations") == 0
    for name in ("doubt-lower", "upper"):
        assert math.dist(result(name)["discs"]["L1/L2"]["center"], truth.discs["L2/L3"]) < 8


def test_one_scan_labeled_again_keeps_its_place_in_the_summaries():
    cohort("site/a")
    assert label() == 0
    point = ",".join(map(str, phantom()[1].discs["L4/L5"]))
    assert main(["label", "in/site/a.nii", "-o", "out", "--seed", f"L3/L4={point}", "--overwrite"]) == 0
    assert (list(summary()), name_of_true_l4_l5("site/a")) == (["site/a"], "L3/L4")
    assert not any(".partial" in str(path) for path in contents())
