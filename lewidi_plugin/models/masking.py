"""Replaces demographic terms with XYZ, as in the regard model's training data."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

MASK = "XYZ"

_ACCENTS = "\u0300-\u036f"


def mask_terms(text: str, terms: Sequence[str]) -> str:
    """Whole words match in any case, with or without accents, and with an English plural."""
    pattern = _pattern(tuple(terms))
    if pattern is None:
        return text
    return unicodedata.normalize("NFC", pattern.sub(MASK, unicodedata.normalize("NFD", text)))


@lru_cache(maxsize=32)
def _pattern(terms: tuple[str, ...]) -> re.Pattern[str] | None:
    decomposed = [unicodedata.normalize("NFD", term) for term in terms]
    bare = {re.sub(f"[{_ACCENTS}]", "", term).strip() for term in decomposed}
    longest_first = sorted(bare - {""}, key=lambda term: (-len(term), term))
    if not longest_first:
        return None
    return re.compile("|".join(map(_term, longest_first)), re.IGNORECASE)


def _term(term: str) -> str:
    words = (
        "".join(f"{re.escape(letter)}[{_ACCENTS}]*" for letter in word) for word in term.split()
    )
    body = r"\s+".join(words)
    # Scripts without letter case, such as Chinese and Arabic, do not set every word off by spaces.
    if term.lower() == term.upper():
        return body
    return rf"(?<![\w{_ACCENTS}]){body}s?(?![\w{_ACCENTS}])"
