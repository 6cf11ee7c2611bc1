"""Which scan a name in a user's table means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from spine_label.reading.names import scan_name

# A few names are too little text to detect a code page by, but the scans' own names show which one fits.
_CODE_PAGES = (
    *(f"cp{number}" for number in (*range(1250, 1259), 437, 850, 852, 866, 874, 932, 936, 949, 950)),
    *(f"iso8859_{number}" for number in (2, 5, 7, 15)),
    *("mac_roman", "mac_latin2", "mac_cyrillic", "koi8_r"),
)
_ESCAPED_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")


def matching_scans(names: Iterable[str], scans: Mapping[str, Path]) -> dict[str, list[str]]:
    """The keys of the scans that each name fits: as a key, or as the end of a path with or without its ending.

    Bytes that are no Unicode are escaped in the names, as `backslashreplace` leaves them.
    """
    index = defaultdict(set)
    for key, path in scans.items():
        parts = (*path.absolute().parts[1:-1], scan_name(path))
        tails = ["/".join(parts[start:]) for start in range(len(parts))]
        ending = path.name[len(parts[-1]) :]
        for name in (key, *tails, *(tail + ending for tail in tails)):
            index[folded(name)].add(key)
    return {
        name: [name] if name in scans else sorted(index[folded(name)] or _in_a_code_page(name, index)) for name in names
    }


def folded(name: str) -> str:
    """A scan's name without what systems and spreadsheets change: case, slashes, an apostrophe, leading zeros."""
    plain = unicodedata.normalize("NFKC", name).lower().replace("\\", "/")
    plain = plain.removeprefix("'").removeprefix("./").strip("/")
    return re.sub(r"^0+(?=\d+$)", "", plain)


def _in_a_code_page(name: str, index: Mapping[str, set[str]]) -> set[str]:
    stored = _ESCAPED_BYTE.sub(lambda byte: bytes([int(byte[1], 16)]), name.encode(errors="replace"))
    return {key for page in _CODE_PAGES for key in index.get(folded(stored.decode(page, "replace")), ())}
