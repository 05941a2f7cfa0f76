"""What the tagger knows of a token: the words around it, their shapes, and an encoder's vector."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Self

import numpy as np
from scipy import sparse

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.data.texts import encodable
from lewidi_plugin.kinds.words import token_offsets
from lewidi_plugin.models.text.encoders import load_encoder
from lewidi_plugin.settings import NO_ENCODER

#: Traits are hashed into so many columns, so that a model's file holds no word.
COLUMNS = 2**20
_SHAPED_CHARACTERS = 30


@dataclass(frozen=True)
class Tokens:
    """Of one text."""

    #: Tokens × 2: where each begins and ends.
    offsets: Ints
    #: Tokens × `COLUMNS`, and tokens × the encoder's width.
    traits: sparse.csr_array
    vectors: Floats

    @classmethod
    def of(cls, text: str, encoder: str) -> Self:
        from sklearn.feature_extraction import FeatureHasher

        text = encodable(text)
        offsets = token_offsets(text)
        traits = sparse.csr_array((0, COLUMNS), dtype=np.float32)
        if len(offsets):
            hasher = FeatureHasher(COLUMNS, input_type="string", dtype=np.float32)
            words = [text[start:end] for start, end in offsets.tolist()]
            traits = sparse.csr_array(hasher.transform(_traits(words)))
        if encoder == NO_ENCODER:
            return cls(offsets, traits, np.zeros((len(offsets), 0), np.float32))
        return cls(offsets, traits, load_encoder(encoder).by_token(text, offsets))


def _traits(words: Sequence[str]) -> Iterator[list[str]]:
    plain = ["", "", *(word.casefold() for word in words), "", ""]
    shapes = ["", "", *(_shape(word[:_SHAPED_CHARACTERS]) for word in words), "", ""]
    # A word with a capital is less likely to be a name if the text also has it without.
    in_lower_case = {word for word in words if word.islower()}
    for at in range(2, len(words) + 2):
        word, shape = plain[at], shapes[at]
        traits = [
            *plain[at - 2 : at + 3],
            *shapes[at - 2 : at + 3],
            *(word[:3], word[-2:], word[-3:], word[-4:]),
            *(f"{own[at + step]} {shape}" for own in (plain, shapes) for step in (-1, 1)),
            f"{shape[:2]} {word in in_lower_case}",
        ]
        yield [f"{place} {trait}" for place, trait in enumerate(traits)]


@lru_cache(50_000)
def _shape(word: str) -> str:
    """As in Xxx for London, and 00 for 1996."""
    sorts = (
        "X" if one.isupper() else "x" if one.isalpha() else "0" if one.isdigit() else one
        for one in word
    )
    return "".join("".join(run)[:2] for _, run in groupby(sorts))
