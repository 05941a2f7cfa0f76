"""Names as people write them: how they compare and sort, and which are numbers."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from lewidi_plugin.data.arrays import MISSING

# A comma before exactly three digits could as well separate thousands.
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+|\d+,(?!\d{3}$)\d+)([eE][+-]?\d{1,2})?", re.ASCII)
#: A whole number that has been through a column of floats.
_AS_FLOAT = re.compile(r"(-?\d+)\.0+")
#: Larger numbers would overflow in the sums of squares that statistics take.
_LARGEST_NUMBER = 1e30


class Spelling:
    """Finds a name in a list: exactly, or in another letter case if only one name fits."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact = {name: code for code, name in enumerate(names)}
        self._loose: dict[str, int] = {}
        for code, name in enumerate(names):
            key = comparable(name)
            self._loose[key] = MISSING if key in self._loose else code

    def code(self, name: str) -> int:
        """The name's place in the list, or MISSING."""
        if name in self._exact:
            return self._exact[name]
        return self._loose.get(comparable(name), MISSING)


def comparable(name: str) -> str:
    """A name without what people vary by accident: case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def as_number(text: str) -> float | None:
    text = text.strip().replace("−", "-")
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    return number if abs(number) < _LARGEST_NUMBER else None


def as_name(value: object) -> str:
    """A typed value as a name. Whole floats lose their ".0": a gap turns integers into floats."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def cell_name(value: object) -> str:
    """As a table's typed cell is read. The parts of a tuple name an item together."""
    if isinstance(value, tuple):
        return "|".join(re.sub(r"([|\\])", r"\\\1", cell_name(part).strip()) for part in value)
    return str(value).lower() if isinstance(value, bool | np.bool_) else as_name(value)


def natural_order(names: Iterable[str]) -> list[str]:
    """Distinct names, sorted so that -3 comes before -1, and Ann2 before Ann10."""

    def key(name: str) -> tuple[float, str, str]:
        number = as_number(name)
        padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
        return (math.inf if number is None else number, padded, name)

    return sorted(set(names), key=key)


def name_gist(name: str) -> str:
    """What is left of a name without its case, spacing, character width, full stop and ".0"."""
    gist = comparable(unicodedata.normalize("NFKC", name)).rstrip(".\0") or name
    return whole[1] if (whole := _AS_FLOAT.fullmatch(gist)) else gist
