"""What all claims share. A claim is a sentence that draws a conclusion, by one stated test."""

from collections.abc import Iterable
from typing import Self

import scipy

from lewidi_plugin.data.arrays import ROUNDING_ERROR
from lewidi_plugin.stats.bootstrap import Z_95, Estimate

#: Each kind of claim shares this among all its comparisons. It is half of the 5% that may be
#: false, as the tests are approximate.
FALSE_CLAIMS = 0.025


class Claim(str):
    kind: str
    #: The people or groups that it names.
    about: tuple[str, ...]

    def __new__(cls, text: str, kind: str = "", about: Iterable[str] = ()) -> Self:
        claim = super().__new__(cls, text)
        claim.kind, claim.about = kind, tuple(about)
        return claim


def is_beyond_chance(difference: Estimate, comparisons: int = 1) -> bool:
    """By Bonferroni's rule, with the standard error that its interval has on the side of zero."""
    value, low, high = difference.value, difference.low, difference.high
    if value is None or low is None or high is None:
        return False
    error = (value - low if value > 0 else high - value) / Z_95
    bar = -scipy.special.ndtri(FALSE_CLAIMS / 2 / comparisons)
    return bool(abs(value) > bar * error + ROUNDING_ERROR)
