"""Rebuilds the shipped model: `python Resources/ShippedModel/build.py DATA WORK`.

WORK keeps the network after each of its two stages, so that a stopped build goes on from there. The first stage sees
no SPIDER scan. `--without-spider` stops after it and saves that model in WORK, to measure an unknown hospital with.
"""

import argparse
import csv
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import torch
from scipy.spatial.transform import Rotation

from spine_label.annotations.annotation import MODEL_LABELLED, Annotation
from spine_label.annotations.as_spine import annotated_spine
from spine_label.annotations.examples import Example, load_examples
from spine_label.cases import Case, find_cases, read_case_names
from spine_label.cli.progress_bar import progress_bar
from spine_label.image.volume import working_volume
from spine_label.model import SHIPPED_MODEL, load_model, save_model
from spine_label.network.outputs import LOOKS
from spine_label.network.unet import Network
from spine_label.reading.annotation import read_annotation
from spine_label.reading.scan import read_scan
from spine_label.settings import Settings
from spine_label.training.calibration import fit_calibrator
from spine_label.training.card import FROM_SCRATCH, model_card
from spine_label.training.fit import with_classical_parts
from spine_label.training.midline import fit_midline
from spine_label.training.network.descent import descend
from spine_label.training.network.lessons import Lesson, painted_lesson, scan_lesson
from spine_label.training.network.module import UNet
from spine_label.training.network.tissues import ANY, SpineFrame
from spine_label.training.published_calibration import fit_published_calibrators
from spine_label.writing.markups import write_annotation

HERE = Path(__file__).parent
# Each stage's number of crops, and each group's share of them in per cent.
STAGES = {
    "first": (
        36_000,
        {"chu": 19, "myoseg": 11, "sudirman": 22, "sct": 11, "pmc": 13, "ct": 9, "painted neck": 7, "painted": 8},
    ),
    "second": (
        192_000,
        {"chu": 11, "myoseg": 6, "sudirman": 13, "sct": 6, "pmc": 7, "ct": 11, "painted neck": 7, "painted": 5}
        | {"spider": 19, "spider points": 7, "head points": 4, "pmc points": 4},
    ),
}
GROUPS = {"zukic": "chu", "total": "ct", "verse": "ct", "cheng": "head", "ixi": "head"}
# Its mask leaks into the canal.
LEAKING = "total_s0009"
# There are so few CT scans that each is also cut into slices at other angles.
CT_COPIES = 4


def is_held_out(name: str) -> bool:
    """The validation scans: no network sees them, and the calibrator is fitted to them."""
    if name.startswith(("sudirman", "myoseg", "chu", "spider", "cheng", "ixi")):
        return int(name.split("_")[1]) % 7 == 3
    return name.startswith(("zukic_AK", "sct_24", "pmc4193162"))


def group_of(name: str) -> str:
    source = name.split("_")[0].rstrip("0123456789")
    return GROUPS.get(source, source)


def model_labelled(data: Path, work: Path) -> tuple[list[Example], set[str]]:
    """The slices of `points.csv`, and the names of those that show no anchor, so that their levels are a guess."""
    discs: dict[str, dict[str, tuple[float, float, float]]] = defaultdict(dict)
    guessed, examples = set(), []
    for row in csv.DictReader((HERE / "points.csv").read_text().splitlines()):
        discs[row["scan"]][row["level"]] = (float(row["r"]), float(row["a"]), float(row["s"]))
        guessed |= {row["scan"]} if row["count"] == "guessed" else set()
    for name, points in discs.items():
        path = work / "points" / f"{name}.mrk.json"
        write_annotation(Annotation(points, descriptions=dict.fromkeys(points, MODEL_LABELLED)), path, overwrite=True)
        examples.append(Example.load(Case(name, data / "unlabeled" / f"{name}.nii.gz", path, name, "", "points")))
    return examples, guessed


def resliced(example: Example, random: np.random.Generator) -> Example:
    scan, turn = read_scan(example.case.scan), Rotation.from_rotvec(random.normal(0, (0.02, 0.09, 0.09))).as_matrix()
    middle = np.array(scan.TransformContinuousIndexToPhysicalPoint([size / 2 for size in scan.GetSize()]))
    origin = middle + turn @ (scan.GetOrigin() - middle) + random.uniform(-2, 2, 3)
    direction = (turn @ np.reshape(scan.GetDirection(), (3, 3))).ravel()
    grid = {"outputOrigin": origin.tolist(), "outputSpacing": scan.GetSpacing(), "outputDirection": direction.tolist()}
    volume = working_volume(sitk.Resample(scan, size=scan.GetSize(), useNearestNeighborExtrapolator=True, **grid))
    return replace(example, volume=volume, spine=annotated_spine(example.annotation, volume))


def trusted_lesson(example: Example) -> Lesson:
    lesson = scan_lesson(example)
    if example.case.name == LEAKING:
        frame = SpineFrame(lesson.volume, lesson.spine)
        lesson.tissues[(frame.back > 0.2) & (frame.back < 1.3) & (frame.aside < 0.7)] = ANY
    return lesson


def lessons_of(
    data: Path, annotated: list[Example], labelled: list[Example], guessed: set[str]
) -> list[tuple[str, Lesson]]:
    random = np.random.default_rng(0)
    copies = [resliced(each, random) for each in annotated if each.volume.is_ct for _ in range(CT_COPIES)]
    lessons = [(group_of(each.case.name), trusted_lesson(each)) for each in annotated + copies]
    for example in labelled:
        lesson = scan_lesson(example)
        if example.case.name in guessed:
            numbers = np.array(lesson.spine.numbers)[:, None]
            lesson = replace(lesson, looks=np.abs(np.arange(LOOKS) - numbers) <= 3)
        # The network has little to learn about exact centres from its own points.
        lesson = replace(lesson, trust=replace(lesson.trust, centers=0.4 * lesson.trust.centers))
        lessons.append((f"{group_of(example.case.name)} points", lesson))
    for mask in sorted([*data.glob("shapes/*_seg.nii.gz"), *data.glob("ct/train/*_seg.nii.gz")]):
        if not mask.name.startswith(LEAKING):
            lesson = painted_lesson(mask, read_annotation(str(mask).replace("_seg.nii.gz", ".mrk.json")))
            lessons.append(("painted neck" if lesson.spine.numbers[-1] == LOOKS - 1 else "painted", lesson))
    return lessons


def network_after(
    last: str, data: Path, work: Path, annotated: list[Example], labelled: list[Example], guessed: set[str]
) -> Network:
    torch.manual_seed(0)
    module, lessons = UNet(), []
    for seed, (stage, (crops, shares)) in enumerate(STAGES.items()):
        if not (path := work / f"{stage}.pt").exists():
            lessons = lessons or lessons_of(data, annotated, labelled, guessed)
            discs = sum((Counter({group: len(each.looks)}) for group, each in lessons), Counter[str]())
            weighted = [
                replace(each, weight=shares[group] * len(each.looks) / discs[group])
                for group, each in lessons
                if group in shares
            ]
            with progress_bar() as progress:
                descend(module, weighted, crops, np.random.default_rng(seed), progress)
            torch.save(module.state_dict(), path)
        module.load_state_dict(torch.load(path))
        if stage == last:
            break
    return module.exported()


def split(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    held_out = [each for each in examples if is_held_out(each.case.name)]
    return [each for each in examples if not is_held_out(each.case.name)], held_out


def main(data: Path, work: Path, without_spider: bool) -> None:
    set_aside = read_case_names(HERE / "set-aside.txt")
    annotated = load_examples(
        [case for folder in ("train", "neck/train", "ct/train") for case in find_cases(data / folder, set_aside)]
    )
    labelled, guessed = model_labelled(data, work)
    (seen, unseen), (seen_points, unseen_points) = split(annotated), split(labelled)
    stage, directory = ("first", work / "without-spider") if without_spider else ("second", SHIPPED_MODEL)
    network = network_after(stage, data, work, seen, seen_points, guessed)
    own, held_out = (
        [each for each in part if group_of(each.case.name) in STAGES[stage][1]] for part in (annotated, unseen)
    )
    points, held_out = ([], held_out) if without_spider else (labelled, held_out + unseen_points)
    network = replace(network, seen=tuple(sorted(each.fingerprint for each in own + points)))
    random = np.random.default_rng(0)
    model = with_classical_parts(load_model(), own, Settings(), random, extra=points)
    model = replace(model, network=network, midline=fit_midline(own, np.random.default_rng(0)))
    model = replace(model, calibrator=fit_calibrator(model, held_out, 2000, 0.3, random))
    if not without_spider:
        model = replace(model, published_calibrators=fit_published_calibrators(model, held_out, random))
    card = f"{model_card(model, own, FROM_SCRATCH)}\n{(HERE.parents[1] / 'docs' / 'credits.md').read_text('utf-8')}"
    save_model(replace(model, card=card), directory, overwrite=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--without-spider", action="store_true")
    main(**vars(parser.parse_args()))
