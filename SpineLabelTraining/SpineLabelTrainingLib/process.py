"""Training in a process of its own."""

import json
import logging
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
import slicer

import spine_label
from spine_label.errors import SpineLabelError

_STOP_MILLISECONDS = 10_000


class TrainingProcess:
    """Runs `spine_label.cli.training_job`, which stops as soon as its job file is gone.

    Killing the process would not do: `PythonSlicer` is only a launcher, and its child would train on.
    """

    def __init__(self, changed: Callable[[], None] = lambda: None) -> None:
        self._changed = changed
        self._folder: Path | None = None
        self.state: dict[str, Any] = {}
        self._process = qt.QProcess()
        # There `-m` finds the package.
        self._process.setWorkingDirectory(str(Path(spine_label.__file__).parents[1]))
        self._process.connect("readyReadStandardOutput()", self._read)
        self._process.connect("finished(int,QProcess::ExitStatus)", self._finish)

    @property
    def running(self) -> bool:
        return self._folder is not None

    @property
    def seconds_left(self) -> float | None:
        """None until there is enough to judge by."""
        fraction = self.state.get("fraction", 0)
        return (time.monotonic() - self._started) * (1 - fraction) / fraction if fraction > 0.05 else None

    def start(self, data: Path, directory: Path, settings: dict[str, Any], *, hold_out: bool, overwrite: bool) -> None:
        """`state` gets `fraction` and `step`, and in the end one of `outcome`, `error` and `cancelled`."""
        folder = Path(tempfile.mkdtemp(prefix="SpineLabelTraining-", dir=slicer.app.temporaryPath))
        job = {"folder": str(data.absolute()), "directory": str(directory.absolute()), "settings": settings}
        (folder / "job.json").write_text(json.dumps(job | {"hold_out": hold_out, "overwrite": overwrite}), "utf-8")
        self.state, self._pending, self._started = {"fraction": 0, "step": "Starting"}, b"", time.monotonic()
        arguments = ["-u", "-m", "spine_label.cli.training_job", str(folder / "job.json")]
        self._process.start(shutil.which("PythonSlicer") or "PythonSlicer", arguments)
        if not self._process.waitForStarted():
            shutil.rmtree(folder)
            raise SpineLabelError("Slicer's Python interpreter, PythonSlicer, could not be started.")
        self._folder = folder

    def cancel(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def wait(self, milliseconds: int = 100) -> bool:
        """Whether the process has ended by then."""
        self._process.waitForFinished(milliseconds)
        return not self.running

    def close(self) -> None:
        self._changed = lambda: None
        self.cancel()
        self.wait(_STOP_MILLISECONDS)

    def _read(self) -> None:
        *lines, self._pending = (self._pending + self._process.readAllStandardOutput().data()).split(b"\n")
        for line in lines:
            if line.startswith(b"{"):
                self.state |= json.loads(line)
        self._changed()

    def _finish(self, *_: object) -> None:
        self._read()
        if "trace" in self.state:
            logging.error(self.state["trace"])
        if not self.state.keys() & {"outcome", "error"}:
            if self._folder and self._folder.exists():
                logging.error(self._process.readAllStandardError().data().decode(errors="replace"))
                self.state["error"] = "Training was ended from outside, as when memory runs out; see the error log."
            else:
                self.state["cancelled"] = True
        self.cancel()
        self._folder = None
        self._changed()
