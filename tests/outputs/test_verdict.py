"""The report's opening sentences, on simulated teams whose agreement is known."""

import pandas as pd
import pytest

from lewidi_plugin import Votes, analyse
from lewidi_plugin.outputs.verdict import about_trust


def pair_who_differ_on(differing, of):
    """Two people and two equally common labels, so that α is close to 1 − 2 × differing ÷ of."""
    rows = []
    for item in range(of):
        label = item % 2
        rows += [(item, "ana", label), (item, "ben", 1 - label if item < differing else label)]
    return Votes.from_frame(pd.DataFrame(rows, columns=["item", "annotator", "label"]))


@pytest.mark.parametrize(
    ("differing", "of", "alpha", "opening"),
    [
        (18, 200, "0.82", "Yes: people agree enough"),
        (22, 200, "0.78", "For tentative conclusions"),
        (32, 200, "0.68", "For tentative conclusions"),
        (36, 200, "0.64", "As soft labels"),
        (100, 200, "0.00", "No: people agree no more than chance"),
        (0, 10, "1.00", "It is too early to tell from 10 items"),
    ],
)
def test_each_band_of_alpha_has_its_verdict(differing, of, alpha, opening):
    verdict, figures = about_trust(analyse(pair_who_differ_on(differing, of)))
    assert verdict.startswith(opening)
    assert f"agree {1 - differing / of:.0%} of the time" in figures
    assert f"α is {alpha}" in figures
