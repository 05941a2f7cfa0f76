"""One part of a long list."""

import math
import re
from dataclasses import dataclass
from typing import Self

from lewidi_plugin.errors import InputError
from lewidi_plugin.outputs.pages.replies import Query


@dataclass(frozen=True)
class Paging:
    #: From 1.
    number: int
    size: int
    total: int

    @classmethod
    def asked(cls, query: Query, size: int, total: int) -> Self:
        """A list can have shrunk since its address was shared, so a page past the end is the
        last."""
        number = query.get("page") or "1"
        if not re.fullmatch(r"[0-9]{1,9}", number):
            raise InputError("The page must be a number, such as 2.")
        last = max(1, math.ceil(total / size))
        return cls(min(max(int(number), 1), last), size, total)

    @property
    def last(self) -> int:
        return max(1, math.ceil(self.total / self.size))

    @property
    def rows(self) -> slice:
        return slice((self.number - 1) * self.size, self.number * self.size)
