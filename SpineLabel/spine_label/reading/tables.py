"""Tables as spreadsheets save them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from spine_label.errors import AnnotationError
from spine_label.reading.text import read_text

DELIMITERS = ",;\t|"

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
# Thousands separators, where they cannot be a decimal mark.
_THOUSANDS = re.compile(r"(?<=\d)(,(?=\d{3}\.\d)|\.(?=\d{3},\d)|[\s'](?=\d{3}(?!\d)))")


def split_rows(path: Path, text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """The rows that have any content, each with its line number."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise AnnotationError(f"{path}, line {reader.line_num}, is no row of a table.") from error
    return [(line, cells) for line, cells in rows if any(cells)]


def read_table(
    path: Path, synonyms: Mapping[str, str], is_header: Callable[[set[str]], bool], needs: str
) -> list[tuple[int, dict[str, str]]]:
    """The numbered rows below the header, by column name in lower case, without a unit of mm and after `synonyms`.

    The header is the first row whose names satisfy `is_header`; `needs` says in words what that takes.
    """
    text = read_text(path, "backslashreplace")
    # `csv.Sniffer` is misled by titles and notes above the header.
    for delimiter in DELIMITERS:
        rows = split_rows(path, text, delimiter)
        for start, (_, header) in enumerate(rows):
            names = [re.sub(r"[\s_]*[(\[]?mm[)\]]?$|^\W+", "", cell.lower()) for cell in header]
            columns = [synonyms.get(name, name) if synonyms.get(name) not in names else name for name in names]
            if is_header(set(columns)):
                if twice := {name for name in columns if columns.count(name) > 1} & set(synonyms.values()):
                    raise AnnotationError(f"{path} has two columns for {min(twice)}.")
                body = [(line, cells) for line, cells in rows[start + 1 :] if cells != header]
                return [(line, _named(path, line, columns, cells)) for line, cells in body]
    raise AnnotationError(f"{path} has no header row with {needs}.")


def number(text: str, place: str) -> float:
    """A number of millimetres, with a decimal point or comma."""
    plain = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    plain = _THOUSANDS.sub("", plain).removeprefix("'").removesuffix("mm").strip()
    if not _NUMBER.fullmatch(plain) or not math.isfinite(value := float(plain.replace(",", "."))):
        raise AnnotationError(f"{place}: {text!r} is no number of millimetres, such as -12.5.")
    return value


def _named(path: Path, line: int, columns: Sequence[str], cells: list[str]) -> dict[str, str]:
    if any(cells[len(columns) :]):
        raise AnnotationError(f"{path}, line {line}, has more cells than the header; is a decimal comma not in quotes?")
    return dict(zip(columns, cells + [""] * len(columns), strict=False))
