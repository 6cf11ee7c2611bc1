"""A header's values. pydicom converts each anew and slowly, though the files of a series hold mostly the same bytes."""

from typing import Any

import pydicom
from pydicom.datadict import tag_for_keyword
from pydicom.dataelem import RawDataElement

# Converted values by their keyword and by all that decides the conversion.
Converted = dict[tuple[object, ...], Any]


class Values:
    """Like the dataset's own `get`. The headers of one study share `converted`."""

    def __init__(self, dataset: pydicom.Dataset, converted: Converted) -> None:
        self._dataset, self._converted = dataset, converted
        self._elements: dict[int | None, object] = {int(tag): element for tag, element in dataset.items()}
        self._character_set = str(dataset.get("SpecificCharacterSet"))

    def get(self, keyword: str, default: Any = None) -> Any:
        if (element := self._elements.get(tag_for_keyword(keyword))) is None:
            return default
        if not isinstance(element, RawDataElement) or keyword.endswith("Sequence"):
            return self._dataset.get(keyword)
        key = keyword, element.VR, element.is_little_endian, element.value, self._character_set
        if key not in self._converted:
            self._converted[key] = self._dataset.get(keyword)
        return self._converted[key]
