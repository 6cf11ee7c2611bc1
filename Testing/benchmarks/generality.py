"""Training at a site, and the shipped model's recipe at a hospital that it has never seen."""

import os
import resource
import time

from benchmarks.accuracy import JOBS, cases_in, print_default
from benchmarks.tables import print_runs, print_table
from spine_label.annotations.examples import Example
from spine_label.evaluation.runs import evaluate
from spine_label.model import load_model
from spine_label.training.fit import train


def left_out(data):
    """Needs the model that `Resources/ShippedModel/build.py --without-spider` leaves in WORK/without-spider."""
    if "WITHOUT_SPIDER" not in os.environ:
        print("\nSet WITHOUT_SPIDER to the folder of that model to measure it.")
        return
    cases = [case for folder in ("train", "test") for case in cases_in(data / folder) if case.source == "spider"]
    model = load_model(os.environ["WITHOUT_SPIDER"])
    runs = (evaluate(cases, model=model, seeds=seeds, jobs=JOBS) for seeds in ("all", "none"))
    print_default("SPIDER left out", *runs)


def training(data):
    volumes = [case for case in cases_in(data / "train") if Example.load(case).is_volume]
    start = time.perf_counter()
    model = train(volumes[:: len(volumes) // 11][:11])
    seconds, memory = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print_table("Training", ["", "Time", "Peak memory"], [["11 volumes", f"{seconds:.0f} s", f"{memory:.1f} GB"]])
    runs = {
        seeds: evaluate(cases_in(data / "test"), model=model, seeds=seeds, jobs=JOBS) for seeds in ("discs", "none")
    }
    print_runs("That model, by its seeds", runs, ["scans", "p10", "runs_right", "wrong_unwarned", "right_warned"])
