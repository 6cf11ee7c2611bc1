"""Imports point one way, as CONTRIBUTING.md says."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import spine_label

CORE = Path(spine_label.__file__).parent
PARTS = {"image", "anatomy", "spine", "etm", "pbt", "network"}
METHODS = {"default", "published"}
API = {"labeler", "stations"}
CALLERS = {"training", "evaluation", "sweep", "batch", "cli", "demo"}


def imported_by(part):
    """The core's folders and top modules, and other packages, that a part names in any import."""
    files = [*(CORE / part).rglob("*.py"), *CORE.glob(f"{part}.py")]
    assert files
    names = set()
    for node in (node for file in files for node in ast.walk(ast.parse(file.read_bytes()))):
        if isinstance(node, ast.Import):
            names |= {each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {f"{node.module}.{each.name}" for each in node.names}
    return {name.removeprefix("spine_label.").split(".")[0] for name in names} - {part}


@pytest.mark.parametrize(
    ("parts", "above"),
    [
        (PARTS, METHODS | API | CALLERS | {"model", "reading", "writing"}),
        (METHODS | {"model", "masks", "measures", "reading", "writing", "annotations"}, API | CALLERS),
        (API | {"correcting"}, CALLERS),
        ({"training", "batch", "demo"}, CALLERS),
        ({"evaluation", "sweep"}, {"cli"}),
        ({"."}, {"slicer", "qt", "vtk", "vtkmodules"}),
    ],
)
def test_nothing_imports_what_lies_above_it(parts, above):
    assert {part: upward for part in parts if (upward := imported_by(part) & above)} == {}


def test_evaluation_loads_no_training_until_it_cross_validates():
    modules = ", ".join(f"spine_label.evaluation.{file.stem}" for file in CORE.glob("evaluation/[a-z]*.py"))
    loaded = subprocess.check_output([sys.executable, "-c", f"import {modules}, sys; print(*sys.modules)"], text=True)
    assert "spine_label.evaluation.folds" in loaded
    assert "spine_label.training" not in loaded
