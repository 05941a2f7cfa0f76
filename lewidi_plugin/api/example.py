"""A small table to try things on."""

from itertools import product

import numpy as np
import pandas as pd

_WHO = ("cook", "driver", "teacher", "neighbour", "nurse", "farmer")
_WHEN = ("", " today", " again", " as ever")
_TRAITS = ("kind", "clever", "rude", "lazy", "loud")
#: What each simulated annotator finds harsh.
_HARSH = {"ana": {"rude", "lazy"}, "ben": {"rude", "lazy"}, "cai": {"rude", "lazy", "loud"}}
_SLIPS = 0.05


def example_votes() -> pd.DataFrame:
    """Simulated votes on 120 invented sentences. Of three annotators, only cai finds "loud" harsh.

    Returns
    -------
    pandas.DataFrame
        A row for each vote.

    Examples
    --------
    >>> from lewidi_plugin import example_votes
    >>> example_votes().columns.tolist()
    ['item', 'text', 'dialect', 'annotator', 'label']
    """
    random = np.random.default_rng(0)
    rows = []
    for item, (who, when, trait) in enumerate(product(_WHO, _WHEN, _TRAITS), start=1):
        text, dialect = f"The {who} was {trait}{when}.", ("coast", "hills")[item % 2]
        for annotator, harsh in _HARSH.items():
            is_harsh = (trait in harsh) != (random.random() < _SLIPS)
            rows.append((item, text, dialect, annotator, "harsh" if is_harsh else "fine"))
    return pd.DataFrame(rows, columns=["item", "text", "dialect", "annotator", "label"])
