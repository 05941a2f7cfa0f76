from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from benchmarks.simulation import crowd
from lewidi_plugin import InputError, LewidiWarning, Votes, analyse, dawid_skene
from tests.support.tables import frame_of, random_frame, votes_of


def hard_labels(analysis, scheme="votes"):
    return [item["hard"][scheme] for item in analysis.items()]


def test_balanced_is_the_vote_share_without_groups():
    schemes = analyse(Votes.from_frame(random_frame(0))).schemes
    assert schemes["balanced"].soft == approx(schemes["votes"].soft)


def test_a_weight_counts_only_within_its_group():
    soft = analyse(votes_of("abc"), groups={"g": ["Ann3"]}, weights={"Ann1": 3, "Ann3": 9}).item(0)[
        "soft"
    ]
    assert soft["balanced"] == approx({"a": 3 / 8, "b": 1 / 8, "c": 1 / 2})
    assert soft["votes"] == approx(dict.fromkeys("abc", 1 / 3))


def test_a_group_counts_only_where_it_voted():
    analysis = analyse(votes_of("aab", ("a", "b", None)), groups={"g": ["ann3"]})
    assert analysis.item(1)["soft"]["balanced"] == {"a": 0.5, "b": 0.5}
    assert analysis.item(0)["groups"] == {"g": {"b": 1}, "rest": {"a": 1}}
    assert analysis.item(1)["groups"] == {"rest": {"a": 0.5, "b": 0.5}}
    assert (analysis.groups["g"].coverage, analysis.groups["g"].label_rates) == (0.5, {"b": 1})


def test_a_tie_overrules_nobody():
    groups = analyse(votes_of("aab", "aab", "abb", "aaa"), groups={"g": ["Ann3"]}).groups
    assert (groups["g"].overruled["votes"], groups["g"].overruled["balanced"]) == (2, 0)
    assert groups["rest"].overruled["votes"] == 0


def test_agreement_within_a_group_is_that_of_its_votes_alone():
    frame = crowd(80, 6, 6, 3)
    within = analyse(Votes.from_frame(frame), groups={"g": [0, 1, 2]}).groups["g"].agreement
    alone = analyse(Votes.from_frame(frame.query("annotator < 3"))).agreement
    assert {k: e.value for k, e in within.items()} == approx({k: e.value for k, e in alone.items()})


@pytest.mark.parametrize("items", [29, 30])
def test_a_group_gets_its_own_fit_from_thirty_items(items):
    frame = crowd(items, 4, 4, 2)
    three, one = (
        Votes.from_frame(frame.query(q), labels=[0, 1]) for q in ("annotator > 0", "annotator == 0")
    )
    rest = dawid_skene(three).posteriors if items == 30 else three.counts / 3
    found = analyse(Votes.from_frame(frame), groups={"g": [0]}).schemes["balanced_dawid_skene"]
    assert found.soft == approx((rest + one.counts) / 2)


@pytest.mark.parametrize(("differing", "warned"), [(19, False), (20, True)])
def test_siding_needs_twenty_items(differing, warned):
    votes = votes_of(*["aaaab"] * differing, *["aaaaa", "bbbbb"] * 10)
    warnings = analyse(votes, groups={"g": ["Ann5"]}).warnings
    siding = {w.message.split()[0] for w in warnings if w.kind == "sides_with_group"}
    assert ("votes" in siding) == warned
    assert "balanced" not in siding


def test_random_ties_are_fair_and_depend_on_the_item_alone():
    many = hard_labels(analyse(votes_of(*["ab"] * 1000)))
    assert 450 < Counter(many)["a"] < 550
    assert hard_labels(analyse(votes_of(*["ba"] * 9, labels=["c", "b", "a"]))) == many[:9]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("none", None), ("group:g", "b"), ("annotator:ANN1", "a"), ("pretrained", "b")],
)
def test_tie_rules(rule, expected):
    model = dict.fromkeys(map(str, range(1, 21)), "b")
    analysis = analyse(votes_of(*["ab"] * 20), groups={"g": ["Ann2"]}, ties=rule, pretrained=model)
    assert hard_labels(analysis) == [expected] * 20
    assert analysis.to_dict()["ties"]["votes"] == 20


def test_a_tie_rule_cannot_pick_a_label_outside_the_tie():
    assert set(hard_labels(analyse(votes_of(*["aabbc"] * 20), ties="annotator:Ann5"))) == {"a", "b"}


def test_the_pretrained_model_never_counts_in_agreement():
    votes = votes_of("aab", "bbb", "aba")
    with_model = analyse(votes, pretrained={"1": "b", "2": "a"})
    assert with_model.agreement == analyse(votes).agreement
    assert list(with_model.annotators) == ["Ann1", "Ann2", "Ann3"]
    as_person = dawid_skene(votes_of("aabb", "bbba", "aba")).posteriors
    assert with_model.schemes["dawid_skene_pretrained"].soft == approx(as_person)


def test_a_deleted_users_votes_count_in_shares_and_alpha_but_are_nobodys():
    frame = frame_of("aab", "bbb", "aba", (None, None, "a"))
    named = analyse(Votes.from_frame(frame))
    deleted = analyse(Votes.from_frame(frame.replace({"annotator": {"Ann3": None}})))
    assert deleted.schemes["votes"].soft == approx(named.schemes["votes"].soft)
    assert deleted.agreement["krippendorff_alpha"].value == approx(
        named.agreement["krippendorff_alpha"].value
    )
    assert list(deleted.annotators) == ["Ann1", "Ann2"]
    assert deleted.item(3)["soft"]["dawid_skene"] == {"a": 1}


def test_dawid_skene_gives_nothing_to_a_label_that_nobody_gave():
    frame = random_frame(1)
    seen = dawid_skene(Votes.from_frame(frame)).posteriors
    wider = dawid_skene(
        Votes.from_frame(frame, labels=[*sorted(set(frame["label"])), 99])
    ).posteriors
    assert wider == approx(np.c_[seen, np.zeros(len(seen))])


def test_check_items_anchor_dawid_skene_against_a_wrong_majority():
    # Where the first two say "a" and the third says "b", the third is right.
    votes = votes_of(*["aab", "aaa", "bbb", "bbb"] * 15, *["aba", "baa"] * 3)
    check = np.where(np.arange(66) < 40, np.resize([1, 0, 1, 1], 66), -1)
    free, anchored = (dawid_skene(replace(votes, check=check), anchor=a) for a in (False, True))
    assert anchored.posteriors[0].tolist() == [0, 1]
    assert free.posteriors[40, 1] < 0.5 < anchored.posteriors[40, 1]


def test_dawid_skene_warns_when_it_runs_out_of_rounds():
    with pytest.warns(LewidiWarning, match="after 2 rounds"):
        dawid_skene(Votes.from_frame(random_frame(0)), max_iter=2)


def test_mean_median_and_entropy_on_a_scale():
    analysis = analyse(votes_of("115", "1245", "33", scale="ordinal", labels=range(1, 6)))
    assert analysis.mean.tolist() == approx([7 / 3, 3, 3])
    assert analysis.median.tolist() == [1, 3, 3]
    assert analysis.entropy[1:].tolist() == approx([np.log(4) / np.log(5), 0])


def test_threshold():
    votes = votes_of(["no", "no", "Yes"], ["no", "Yes", "Yes"], ["no"] * 3)
    assert hard_labels(analyse(votes, threshold=1), "threshold") == ["Yes", "Yes", "no"]
    assert hard_labels(analyse(votes, threshold=3, positive="no"), "threshold") == [
        "Yes",
        "Yes",
        "no",
    ]
    assert hard_labels(analyse(votes, threshold=2), "threshold") == ["no", "Yes", "no"]


def test_a_multiple_choice_is_decided_option_by_option():
    votes = votes_of([["a", "b"], ["a"], []], [["b"], ["b"], ["a", "b"]])
    analysis = analyse(votes, groups={"g": ["Ann3"]}, threshold=1)
    first = analysis.item(0)
    assert first["soft"]["votes"] == approx({"a": 2 / 3, "b": 1 / 3})
    assert first["soft"]["balanced"] == approx({"a": 1 / 2, "b": 1 / 4})
    assert (first["hard"]["votes"], first["hard"]["threshold"]) == (["a"], ["a", "b"])
    assert "balanced" in first["tied"]
    assert analysis.groups["g"].overruled["votes"] == 2
    as_binary = analyse(votes_of("ynn", "yyy")).agreement["fleiss_kappa"].value
    assert analysis.options["b"].agreement["fleiss_kappa"].value == approx(as_binary)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"groups": {"g": ["Nobody"]}}, "Use one of 'Ann1', 'Ann2'"),
        ({"groups": {"g": ["Ann1"], "h": ["ann1"]}}, "Keep each person in one"),
        ({"groups": {"g": "Ann1"}}, "needs a list"),
        ({"weights": {"Ann1": 0}}, "exclude"),
        ({"ties": "coin"}, "no tie rule"),
        ({"ties": "group:g"}, "Use one of 'rest'"),
        ({"schemes": ["best"]}, "no scheme"),
        ({"schemes": ["votes_pretrained"]}, "`pretrained`"),
        ({"pretrained": {"1": "z"}}, "List all labels"),
        ({"threshold": 1}, "`positive`"),
    ],
)
def test_wrong_options_get_advice(options, advice):
    with pytest.raises(InputError, match=advice):
        analyse(votes_of("ab"), **options)
