"""Claims are seldom false, and are made where the effect is plain. See `benchmarks/claims.py`."""

import re

import numpy as np
import pytest
import scipy
from pytest import approx
from sklearn.metrics import cohen_kappa_score

from benchmarks.claims import PLAIN, false_claims, hits
from lewidi_plugin import load
from lewidi_plugin.stats.bias.contrasts import Clusters, Contrasts
from tests.support.manual import ROOT
from tests.support.tables import frame_of

GROUPS = "--group=outsiders=o1,o2,o3 --group=community=c1,c2,c3"


@pytest.mark.slow
def test_where_nothing_is_there_few_teams_get_a_claim():
    assert max(false_claims(range(20)).values(), default=0) <= 1


@pytest.mark.slow
@pytest.mark.parametrize("kind", PLAIN)
def test_a_plain_effect_is_claimed(kind):
    assert hits(kind, [2]) == 1


def test_every_kind_of_claim_is_simulated_and_in_the_manual():
    source = " ".join(path.read_text() for path in (ROOT / "lewidi_plugin").rglob("*.py"))
    kinds = set(re.findall(r'\bClaim\(\s*(?:\w+|f"[^"]*"|" "\.join\(.*\)),\s+"(\w+)"', source))
    assert kinds == PLAIN.keys()
    manual = (ROOT / "docs/reference/claims.md").read_text()
    assert [kind for kind in kinds if f"`{kind}`" not in manual] == []


@pytest.mark.parametrize(
    ("arguments", "made", "not_made", "says"),
    [
        ("alike.csv --by=dialect", {"gap": []}, ["gap_depends_on_who_labels"], "from 22 to 27"),
        (
            f"three_groups.csv --by=dialect {GROUPS}",
            {"gap_depends_on_who_labels": ["outsiders", "community"]},
            [],
            "+29 from “outsiders”, +1 from “community”.",
        ),
        (
            "fourteen_people.csv --by=dialect",
            {"gap_depends_on_who_labels": ["zoe"]},
            ["gap"],
            "+34 from “zoe”",
        ),
        ("blank_field.csv --by=dialect", {"gap": []}, [], "more often than “SAE”"),
        ("gap.csv --group=community=Chen", {}, ["outvoted"], "67 (67 ties)"),
        (
            "one_clicker.csv",
            {"careless": ["Cal"]},
            [],
            "“Cal” first. Without those votes, α goes from 0.19 to 0.77",
        ),
        ("two_camps.csv", {"outvoted": ["Dee", "Eli"]}, ["careless"], "a point of view"),
        ("rare_label.csv", {"near_chance": []}, [], "but not on which items are rare"),
        ("few_shared.csv", {}, ["reliable", "tentative"], "too early to tell"),
        (
            "harsh_rater.csv --scale=interval",
            {"rates_differently": ["Dee"]},
            ["careless"],
            "“Dee” rates 25 lower",
        ),
        ("../ordinary/likert.csv --annotators=Ana,Ben", {}, ["near_chance"], "α is then 0.86"),
        ("one_rare_cell.csv", {}, ["careless"], "Next: Go through"),
    ],
    ids=lambda value: value.partition(" ")[0] if str(value).count(".csv") else "",
)
def test_teams_that_were_once_misjudged(lewidi, shared, arguments, made, not_made, says):
    name, *options = arguments.split()
    command = ["aggregate", shared / "reports" / name, *options]
    found = lewidi(*command, "--json").json["controls"]["label"]["claims"]
    about = {claim["kind"]: claim["about"] for claim in found}
    assert about.items() >= made.items()
    assert about.keys().isdisjoint(not_made)
    printed = " ".join(lewidi(*command).out.split())
    assert says in printed
    assert "reopen" not in printed


def test_on_a_scale_a_persons_kappa_has_quadratic_weights():
    random = np.random.default_rng(0)
    one = random.integers(1, 8, 200)
    other = (one + random.integers(-1, 2, 200)).clip(1, 7)
    person = load(frame_of(*zip(one, other, strict=True)), scale="ordinal")["label"].annotators[
        "Ann1"
    ]
    assert person.kappa_with_others.value == approx(
        cohen_kappa_score(one, other, weights="quadratic")
    )


def test_the_test_of_a_gap_is_no_bolder_than_welchs():
    random = np.random.default_rng(0)
    is_first, scores = np.arange(90) < 30, random.normal(size=90)
    scores[is_first] = 3 * scores[is_first] + 1
    found = Contrasts({"a": is_first, "b": ~is_first}, None).of(np.arange(90), scores[:, None])
    welch = scipy.stats.ttest_ind(scores[is_first], scores[~is_first], equal_var=False)
    assert found.z.item() == approx(abs(welch.statistic))
    assert welch.pvalue <= found.p.item() < 1.2 * welch.pvalue


def test_over_prompts_it_is_the_t_test_of_their_means():
    random = np.random.default_rng(0)
    prompt = np.arange(500) // 50
    scores = random.normal(size=10)[prompt] + random.normal(size=500)
    contrasts = Contrasts({"a": prompt < 5, "b": prompt >= 5}, Clusters("prompt", prompt))
    found = contrasts.of(np.arange(500), scores[:, None])
    means = scores.reshape(10, 50).mean(axis=1)
    assert found.p.item() == approx(scipy.stats.ttest_ind(means[:5], means[5:]).pvalue)


def test_a_breakdown_takes_its_intervals_over_prompts_unless_told_otherwise():
    random = np.random.default_rng(0)
    prompt = np.arange(500) // 50
    labels = (random.random(500) < random.random(10)[prompt]).astype(int)
    frame = frame_of(*zip(labels)).assign(Prompt=prompt, side=np.where(prompt < 5, "a", "b"))

    def gap(**options):
        return load(frame, **options)["label"].to_frame("gaps", by="side").iloc[1]

    means = labels.reshape(10, 50).mean(axis=1)
    expected = scipy.stats.ttest_ind(means[:5], means[5:]).confidence_interval()
    assert (gap().gap_low, gap().gap_high) == approx(tuple(expected))
    by_item = gap(cluster="none")
    assert by_item.gap_high - by_item.gap_low < (expected.high - expected.low) / 2
