"""A tree of dataclasses as a directory of JSON and `.npz`, so that opening it runs no code.

`model.json` names its arrays' file by checksum. Replacing `model.json` therefore switches models in one step.
"""

import hashlib
import io
import json
import os
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from spine_label.errors import ModelError, OutputError
from spine_label.image.geometry import Array
from spine_label.model.migrations import from_format_1_or_2, from_format_3
from spine_label.writing.atomic import atomic_path, write_text

FORMAT_VERSION = 4
SHIPPED_MODEL = Path(__file__).parents[1] / "shipped_model"
INDEX, CARD = "model.json", "MODEL_CARD.md"

Stored = TypeVar("Stored")
_field_types = cache(get_type_hints)


def refuse_occupied(directory: Path, *, overwrite: bool) -> None:
    if directory.is_file():
        raise OutputError(f"{directory} is a file; a model needs a directory.")
    nearest = next(folder for folder in (directory.absolute(), *directory.absolute().parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise OutputError(f"Cannot write {directory}: {nearest} is no writable folder.")
    if not overwrite and any((directory / name).exists() for name in (INDEX, CARD)):
        raise OutputError(f"{directory} holds a model already; choose another or allow overwriting (--overwrite).")


def write_model(directory: Path, model: object, card: str, *, overwrite: bool) -> None:
    refuse_occupied(directory, overwrite=overwrite)
    arrays: dict[str, Any] = {}
    tree, packed = _encode(model, "model", arrays), io.BytesIO()
    np.savez_compressed(packed, **arrays)
    name = _arrays_name(packed.getvalue())
    with atomic_path(directory / name, overwrite=True) as partial:
        partial.write_bytes(packed.getvalue())
    index = {"format_version": FORMAT_VERSION, "arrays": name, "model": tree}
    write_text(directory / INDEX, json.dumps(index, indent=1) + "\n", overwrite=True)
    write_text(directory / CARD, card, overwrite=True)
    for former in set(directory.glob(f"arrays-{'[0-9a-f]' * 16}.npz")) - {directory / name}:
        former.unlink()


def read_model(directory: Path, kind: type[Stored]) -> Stored:
    if not (directory / INDEX).is_file():
        raise ModelError(f"{directory} is no model directory: it has no {INDEX}.")
    try:
        tree, arrays, version = _stored(directory)
        if version < FORMAT_VERSION:
            migrate = from_format_3 if version == 3 else from_format_1_or_2
            migrate(tree, arrays, *_stored(SHIPPED_MODEL)[:2])
        return _decode(tree, kind, arrays)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ModelError(f"The model in {directory} is damaged ({cause}); copy or train it again.") from error


def _stored(directory: Path) -> tuple[dict[str, Any], dict[str, Array], int]:
    """The tree, its arrays and its format version."""
    index = json.loads((directory / INDEX).read_bytes())
    if (version := index["format_version"]) > FORMAT_VERSION:
        raise ModelError(f"The model in {directory} is of a newer format, {version}; update SpineLabel.")
    packed = (directory / Path(index["arrays"]).name).read_bytes()
    if _arrays_name(packed) != index["arrays"]:
        raise ValueError(f"{index['arrays']} fails its checksum")
    with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
        return index["model"], dict(arrays), version


def _arrays_name(packed: bytes) -> str:
    return f"arrays-{hashlib.sha256(packed).hexdigest()[:16]}.npz"


def _encode(value: Any, path: str, arrays: dict[str, Array]) -> Any:
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {str(key): _encode(item, f"{path}.{key}", arrays) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_encode(item, f"{path}.{index}", arrays) for index, item in enumerate(value)]
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return path
    return value.item() if isinstance(value, np.generic) else value


def _decode(stored: Any, kind: Any, arrays: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind == Array:
        return arrays[stored]
    if origin in (Union, UnionType):
        return None if stored is None else _decode(stored, arguments[0], arrays)
    if origin is dict:
        return {arguments[0](key): _decode(item, arguments[1], arrays) for key, item in stored.items()}
    if origin is tuple:
        return tuple(_decode(item, arguments[0], arrays) for item in stored)
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: _decode(stored[name], each, arrays) for name, each in _field_types(kind).items()})
    return kind(stored)
