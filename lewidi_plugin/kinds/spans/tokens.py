"""A token is a word or a punctuation mark, or a character in a script without spaces."""

import numpy as np
import regex

from lewidi_plugin.data.arrays import Ints

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# \X is a character as people see it: with its accents, or an emoji of several parts.
_TOKEN = regex.compile(rf"[\w--[{_UNSPACED}]]+|(?=\S)\X", regex.VERSION1)


def token_offsets(text: str) -> Ints:
    """Tokens × 2: where each begins and ends."""
    return np.array([token.span() for token in _TOKEN.finditer(text)], dtype=np.int64).reshape(
        -1, 2
    )
