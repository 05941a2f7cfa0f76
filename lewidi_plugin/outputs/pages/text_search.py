"""Finds the texts that contain a phrase, without reading them all for each search."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from lewidi_plugin.data.arrays import Mask
from lewidi_plugin.data.names import comparable
from lewidi_plugin.data.texts import encodable


class TextSearch:
    """Letter case, spacing and Unicode form make no difference."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = pa.array([_plain(text) for text in texts], pa.large_string())
        words_by_text = pc.split_pattern(self._texts, " ")
        words = pc.dictionary_encode(pc.list_flatten(words_by_text))
        self._words = words.dictionary
        places = (words.indices.to_numpy(), pc.list_parent_indices(words_by_text).to_numpy())
        #: Different words × texts.
        self._occurs = sparse.csr_array(
            (np.ones(len(words), dtype=bool), places), (len(self._words), len(texts))
        )

    def containing(self, phrase: str) -> Mask:
        phrase = _plain(phrase)
        longest = max(phrase.split(" "), key=len)
        words = np.flatnonzero(pc.match_substring(self._words, longest))
        found = np.zeros(len(self._texts), dtype=bool)
        found[self._occurs[words].indices] = True
        if phrase != longest:
            found[found] = pc.match_substring(self._texts.filter(found), phrase)
        return found


def _plain(text: str) -> str:
    return comparable(encodable(text))
