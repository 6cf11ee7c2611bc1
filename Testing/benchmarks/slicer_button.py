"""What the SpineLabel module adds to `label()`, from the click to the markups, and its longest freeze.

    PYTHONPATH=Testing python Testing/benchmarks/slicer_button.py

Runs in the host, which draws no views meanwhile.
"""

import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import SimpleITK as sitk
from PySide6 import QtCore

import slicer_host
import spine_label
from benchmarks.speed import resized
from slicer_tests.clinician import Clinician
from spine_label.demo.synthetic import synthetic_spine
from spine_label.writing.markups import write_annotation

RUNS = 5
CASES = (("default", 15), ("default", 150), ("thesis", 15), ("local-etm", 15))


def write_scan(folder, slices):
    image, truth = synthetic_spine(slices=15)
    image = sitk.Cast(resized(image, (512, 512, slices)), image.GetPixelID())
    sitk.WriteImage(image, folder / "scan.nii.gz", compressionLevel=1)
    write_annotation(truth, folder / "scan.mrk.json", overwrite=True)
    return image, truth


def timed(action, *arguments, **keywords):
    """The action's seconds, and the longest time that the event loop did not run during it."""
    ticks, timer = [time.perf_counter()], QtCore.QTimer()
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start(1)
    action(*arguments, **keywords)
    timer.stop()
    ticks.append(time.perf_counter())
    return ticks[-1] - ticks[0], np.diff(ticks).max()


def measure(host, folder, method, slices):
    image, truth = write_scan(folder, slices)
    seed = truth.discs["L4/L5"]

    def click():
        host.click(seed)
        clinician.wait()

    rows = []
    for _ in range(RUNS):
        host.reset()
        clinician = Clinician(host, folder / "scan.nii.gz")
        clinician.widget.logic.method = method
        alone, _ = timed(spine_label.label, image, {"L4/L5": seed}, method=method)
        clinician.choose("levelBox", "L4/L5")
        clinician.press("clickButton")
        button, freeze = timed(click)
        shift, _ = timed(clinician.press, "shiftUpButton")
        rows.append((alone, button, button - alone, shift, freeze))
    *times, freezes = zip(*rows, strict=True)
    return *map(median, times), max(freezes)


def main():
    host = slicer_host.start()
    print(f"Seconds, median of {RUNS}; the freeze is the longest of all runs.")
    print(
        f"{'method':10} {'scan':>15}",
        *(f"{name:>10}" for name in ("label()", "button", "added", "correction", "freeze")),
    )
    with tempfile.TemporaryDirectory() as folder:
        for method, slices in CASES:
            seconds = measure(host, Path(folder), method, slices)
            print(f"{method:10} {slices:3} × 512 × 512", *(f"{each:10.2f}" for each in seconds))


if __name__ == "__main__":
    main()
