"""Reading a text file."""

import json
from pathlib import Path

from spine_label.errors import AnnotationError

LARGEST_BYTES = 50_000_000
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_text(path: Path, errors: str = "replace") -> str:
    """Unicode of any width. `errors` is as for `bytes.decode`, and says what becomes of a code page's accents."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_BYTES + 1)
    except OSError as error:
        raise AnnotationError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > LARGEST_BYTES:
        raise AnnotationError(f"{path} is too large for a file of points: the limit is {LARGEST_BYTES // 10**6} MB.")
    if content.startswith(_WORKBOOK_STARTS):
        raise AnnotationError(f"{path} is a workbook or an archive, not text; save it as CSV.")
    return content.decode(json.detect_encoding(content), errors)
