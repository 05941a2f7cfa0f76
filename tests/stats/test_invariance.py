import json

import numpy as np
import pytest
from pytest import approx

from lewidi_plugin import Votes, analyse
from tests.support.asserting import every
from tests.support.tables import frame_of, random_frame, votes_of

MEASURES = {
    "all_agree",
    "pairwise",
    "cohen_kappa",
    "fleiss_kappa",
    "bennett_s",
    "gwet_ac1",
    "krippendorff_alpha",
}


@pytest.mark.parametrize("seed", range(8))
def test_row_order_changes_nothing(seed):
    frame = random_frame(seed)
    first, second = (
        analyse(Votes.from_frame(rows, scale="ordinal"), groups={"g": ["0"]}).to_dict()
        for rows in (frame, frame.sample(frac=1, random_state=seed))
    )
    assert first == second


@pytest.mark.parametrize("seed", range(8))
def test_renaming_changes_no_soft_label_coefficient_or_interval(seed):
    frame, random = random_frame(seed), np.random.default_rng(seed)
    names = {c: {old: f"n{random.integers(10**9)}" for old in set(frame[c])} for c in frame}
    renamed = frame.apply(lambda column: column.map(names[column.name]))
    schemes = ["mace"] if seed == 0 else []
    before = analyse(Votes.from_frame(frame), groups={"g": ["0"]}, schemes=schemes)
    after = analyse(
        Votes.from_frame(renamed), groups={"g": [names["annotator"][0]]}, schemes=schemes
    )

    for name in MEASURES:
        assert vars(after.agreement[name]) == approx(vars(before.agreement[name]))
    assert vars(after.group_pairs[0].cross_kappa) == approx(vars(before.group_pairs[0].cross_kappa))
    rows = [after.votes.items.index(names["item"][int(item)]) for item in before.votes.items]
    columns = [after.labels.index(names["label"][int(label)]) for label in before.labels]
    for name, scheme in before.schemes.items():
        assert after.schemes[name].soft[np.ix_(rows, columns)] == approx(scheme.soft, abs=1e-7)


@pytest.mark.parametrize("scale", ["nominal", "ordinal", "ratio"])
@pytest.mark.parametrize(
    ("items", "why"),
    [
        ([], "no item has two votes"),
        (["1", "2", "1"], "no item has two votes"),
        ([("1", None), (None, "2")], "no item has two votes"),
        (["11", "11", "11"], "only one label was given"),
        (["00", "00"], "only one label was given"),
    ],
    ids=["empty", "one annotator", "no overlap", "one label", "only zeros"],
)
def test_degenerate_data_gives_reasons(items, why, scale):
    votes = votes_of(*items, scale=scale)
    analysis = analyse(votes, groups={"g": ["Ann1"]} if items else None, schemes=["mace"])
    json.dumps(analysis.to_dict(), allow_nan=False)
    assert why in analysis.agreement["krippendorff_alpha"].why
    assert analysis.agreement.keys() >= MEASURES
    assert every(e.value is not None or e.why for e in analysis.agreement.values())
    assert "too_few_items" in {warning.kind for warning in analysis.warnings}


@pytest.mark.parametrize("seed", range(60))
def test_any_tiny_table_gives_valid_numbers(seed):
    random = np.random.default_rng(seed)
    answers = [["1", "2", "5", None], [(), ("a",), ("a", "b"), None]][seed % 2]
    shape = random.integers(1, 5, size=2)
    frame = frame_of(*[[answers[n] for n in row] for row in random.integers(4, size=shape)])
    frame.loc[frame["annotator"].eq("Ann3"), "annotator"] = None
    votes = Votes.from_frame(frame, scale="nominal" if seed % 2 else "interval")
    analysis = analyse(votes, groups={"g": votes.annotators[:1]} if votes.annotators else None)
    json.dumps(analysis.to_dict(), allow_nan=False)
    for estimate in analysis.agreement.values():
        assert estimate.low is None or estimate.low <= estimate.value <= estimate.high
    for scheme in analysis.schemes.values():
        assert ((scheme.soft >= 0) & (scheme.soft <= 1 + 1e-12)).all()
        assert seed % 2 or scheme.soft.sum(axis=1) == approx(1)
