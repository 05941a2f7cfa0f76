"""The compact features of a training's texts, without a second copy of a large project's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.models.text.features import SKETCH_WIDTH, Features

#: Up to this many numbers are simply copied.
_SMALL = 16_000_000
_ROWS_AT_ONCE = 1_000


@dataclass(frozen=True)
class CompactColumns:
    #: Side by side, they are `Features.compact()`.
    blocks: Sequence[Floats]

    def rows(self, rows: Ints) -> Floats | LinearOperator:
        """To multiply with. Rather than copy most of many rows, it multiplies them all."""
        texts = len(self.blocks[0])
        shape = (len(rows), sum(block.shape[1] for block in self.blocks))
        if shape[0] * shape[1] <= _SMALL or len(rows) < texts / 2:
            copy = np.empty(shape, dtype=np.float32)
            for part in _parts(len(rows)):
                copy[part] = np.hstack([block[rows[part]] for block in self.blocks])
            return copy
        spread = sparse.eye_array(texts, dtype=np.float32, format="csr")[rows].T
        bounds = np.cumsum([block.shape[1] for block in self.blocks[:-1]], dtype=int)

        def times(slopes: Floats) -> Floats:
            pairs = zip(self.blocks, np.split(slopes, bounds), strict=True)
            return np.asarray(sum(block @ own for block, own in pairs))[rows]

        def transposed_times(by_row: Floats) -> Floats:
            by_text = spread @ by_row
            return np.concatenate([block.T @ by_text for block in self.blocks])

        return LinearOperator(
            shape, times, transposed_times, times, np.float32, rmatmat=transposed_times
        )


@contextmanager
def compact_columns(features: Features) -> Iterator[CompactColumns]:
    """Of many texts, the sum of the layers takes the first layer's place until the block ends.
    That layer is then worked out again, up to rounding."""
    texts, fields, _, width = features.layers.shape
    if texts * features.compact_width <= _SMALL:
        yield CompactColumns([features.compact()])
        return
    first = features.layers[:, 0, 0]
    sketch = np.empty((texts, SKETCH_WIDTH), dtype=np.float32)
    for part in _parts(texts):
        compact = features.rows(np.arange(texts)[part]).compact()
        first[part], sketch[part] = np.hsplit(compact, [width])
    try:
        yield CompactColumns([first, sketch])
    finally:
        for part in _parts(texts):
            total = first[part] * np.float32(np.sqrt(fields))
            first[part] = 0
            first[part] = total - features.layers[part].sum(axis=(1, 2))


def _parts(rows: int) -> list[slice]:
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, rows, _ROWS_AT_ONCE)]
