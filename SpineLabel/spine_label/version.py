"""The program's version. pyproject.toml reads it from here, since inside Slicer no package is installed."""

VERSION = "0.5.0"
PROGRAM = f"SpineLabel {VERSION}"
