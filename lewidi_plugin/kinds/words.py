"""The words of a text, and how many of them two texts have in common."""

import unicodedata
from collections import Counter
from functools import lru_cache

import numpy as np
import regex

from lewidi_plugin.data.arrays import Ints

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# \X is a character as people see it: with its accents, or an emoji of several parts.
_TOKEN = regex.compile(rf"[\w--[{_UNSPACED}]]+|(?=\S)\X", regex.VERSION1)


_WORD = regex.compile(
    rf"(?<!\w)[-−]?\d+(?:[.,:/]\d+)*(?!\w)|[\w--[{_UNSPACED}]]+|(?=[^\s\p{{P}}])\X", regex.VERSION1
)
_KEPT_TEXTS = 4_096


def token_offsets(text: str) -> Ints:
    """Tokens × 2: where each begins and ends."""
    return np.array([token.span() for token in _TOKEN.finditer(text)], dtype=np.int64).reshape(
        -1, 2
    )


def word_f1(one: str, other: str) -> float:
    """Twice the words in common ÷ all words, in any order."""
    (mine, _), (theirs, _) = _words(one), _words(other)
    words = mine.total() + theirs.total()
    return 2 * (mine & theirs).total() / words if words else 1.0


def text_distance(one: str, other: str) -> float:
    """1 − the mean of the word F1 and of the share of characters that stand in the same order."""
    from rapidfuzz.distance import Indel

    if one == other:
        return 0.0
    in_order = Indel.normalized_similarity(_words(one)[1], _words(other)[1])
    return 1 - (word_f1(one, other) + in_order) / 2


@lru_cache(_KEPT_TEXTS)
def _words(text: str) -> tuple[Counter[str], str]:
    """How often each stands, and all in a row. Letter case, spacing and punctuation make no
    difference, but a sign that belongs to a number does."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    words = _WORD.findall(plain) or plain.split()
    return Counter(words), " ".join(words)
