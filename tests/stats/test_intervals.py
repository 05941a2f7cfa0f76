import numpy as np
import pytest

from benchmarks.simulation import crowd
from lewidi_plugin import Votes, analyse
from lewidi_plugin.stats.agreement import annotator_pairs as pairs
from tests.releases.comparing import assert_kept
from tests.support.asserting import every
from tests.support.tables import random_frame, votes_of

pytestmark = pytest.mark.slow


def estimates_in(document):
    if isinstance(document, dict) and "value" in document:
        yield document
    elif isinstance(document, dict | list):
        for part in document.values() if isinstance(document, dict) else document:
            yield from estimates_in(part)


def test_every_coefficient_has_an_interval():
    votes = Votes.from_frame(crowd(100, 4, 4, 3), scale="ordinal")
    found = list(estimates_in(analyse(votes, groups={"g": [0, 1]}).to_dict()))
    assert len(found) > 100
    assert every(e["low"] < e["value"] < e["high"] for e in found)


@pytest.mark.parametrize(("annotators", "items"), [(3, 100), (60, 300)], ids=["team", "crowd"])
def test_intervals_cover_about_95_percent(annotators, items):
    frame, samples = crowd(items * 60, annotators, 3, 3), []
    for _, part in frame.groupby(frame["item"] // items):
        samples.append(analyse(Votes.from_frame(part)).agreement)
    for name in samples[0]:
        centre = np.mean([sample[name].value for sample in samples])
        assert (
            np.mean([sample[name].low <= centre <= sample[name].high for sample in samples]) >= 0.85
        )
        width = np.mean([sample[name].high - sample[name].low for sample in samples])
        assert 0.7 < width / (3.92 * np.std([sample[name].value for sample in samples])) < 1.4


def test_a_crowd_lists_the_pairs_that_share_most():
    analysis = analyse(Votes.from_frame(crowd(4000, 150, 5, 3)))
    assert len(analysis.annotator_pairs) == pairs.MAX_LISTED_PAIRS
    assert min(pair.items for pair in analysis.annotator_pairs) > 4000 * 10 / (150 * 149 / 2)
    kappa = analysis.agreement["cohen_kappa"]
    assert kappa.low < kappa.value < kappa.high
    assert [warning.kind for warning in analysis.warnings] == ["sparse_pairs"]


@pytest.mark.parametrize("people", [6, 150])
def test_measuring_the_pairs_in_parts_changes_nothing(monkeypatch, people):
    votes = Votes.from_frame(crowd(2000, people, 5, 3), scale="ordinal")
    whole = analyse(votes).to_dict()
    monkeypatch.setattr(pairs, "_CELLS_AT_A_TIME", people * 4)
    assert_kept(whole, analyse(votes).to_dict(), tolerance=1e-12)


def test_too_many_pairs_of_votes_cost_only_the_pair_measures(monkeypatch):
    monkeypatch.setattr(pairs, "MAX_VOTE_PAIRS", 10)
    agreement = analyse(Votes.from_frame(random_frame(0))).agreement
    assert "more than 10 pairs" in agreement["cohen_kappa"].why
    assert agreement["krippendorff_alpha"].value > 0


@pytest.mark.parametrize(
    ("items", "kinds"),
    [
        (["aa"] * 80 + ["ab"] * 10 + ["ba"] * 5 + ["bb"] * 5, {"dominant_label"}),
        (["aa", "bb", "ab", "ba"] * 25, set()),
        (["aa"] * 90 + ["bb"] * 10, set()),
        (["aa", "bb", "ab"] * 9, {"too_few_items"}),
    ],
)
def test_misleading_numbers_are_explained_in_words(items, kinds):
    assert {w.kind for w in analyse(votes_of(*items)).warnings} - {"not_converged"} == kinds
