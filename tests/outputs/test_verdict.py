"""The report's opening sentences, on simulated teams whose agreement is known."""

import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from lewidi_plugin import Votes
from lewidi_plugin.findings.agreement import Trust
from lewidi_plugin.telling.wording import told_apart
from tests.support.snapshots import answer_of

pytestmark = pytest.mark.usefixtures("unrendered_plots")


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
        (8, 200, "0.92", "Yes: people agree enough"),
        (18, 200, "0.82", "For tentative conclusions"),
        (32, 200, "0.68", "As soft labels"),
        (6, 40, "0.70", "It is too early to tell whether one label"),
        (0, 32, "1.00", "For tentative conclusions"),
        (100, 200, "0.00", "Not yet: people agree little more than chance"),
        (0, 10, "1.00", "It is too early to tell from 10 items"),
    ],
)
def test_each_band_of_alpha_has_its_verdict(differing, of, alpha, opening):
    verdict, figures = answer_of(pair_who_differ_on(differing, of), Trust)
    assert verdict.startswith(opening)
    assert f"agree {1 - differing / of:.0%} of the time" in figures
    assert f"α is {alpha}" in figures


def team(chances, items=300, seed=0, **fields):
    """`chances` has, for each person, the chance of "yes" on each item."""
    random = np.random.default_rng(seed)
    rows = [
        (item, name, "yes" if is_yes else "no")
        for name, chance in chances.items()
        for item, is_yes in enumerate(random.random(items) < chance)
    ]
    frame = pd.DataFrame(rows, columns=["item", "annotator", "label"])
    return frame.assign(**{name: np.array(own)[frame.item] for name, own in fields.items()})


@pytest.fixture
def report(lewidi):
    """The text of the report on a table."""

    def text_of(frame, *options):
        frame.to_csv("votes.csv", index=False)
        run = lewidi("aggregate", "votes.csv", *options, "--report=report.html")
        assert run.status == 0, run.err
        page = Path("report.html").read_text().partition("<body>")[2]
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())

    return text_of


TRUTH = np.arange(300) % 2
CAREFUL = np.where(TRUTH, 0.9, 0.1)
DIALECT = np.where(np.arange(300) % 3, "SAE", "AAE")


def test_without_groups_a_gap_is_compared_between_annotators(report):
    biased = np.where(DIALECT == "AAE", 0.85, 0.1)
    text = report(team({"Ana": biased, "Ben": 0.1, "Chen": 0.1}, dialect=DIALECT), "--by=dialect")
    sizes = re.search(r"It depends on whose labels count: .* \+(\d+) from “Ana”, .(\d+) from", text)
    assert int(sizes[1]) == approx(75, abs=12)
    assert int(sizes[2]) < 12


def test_the_opening_and_the_table_give_a_gap_one_sign(report):
    alike = dict.fromkeys("abc", np.where(DIALECT == "SAE", 0.8, 0.2))
    text = report(team(alike, dialect=DIALECT), "--by=dialect")
    size = re.search(r"“SAE” gets the label “yes” (\d+) percentage points more", text)[1]
    assert re.search(rf"SAE minus AAE .* \+{size} \[", text)


def test_agreement_just_above_guessing_is_not_recommended(report):
    text = report(team(dict.fromkeys("abc", 0.38 + 0.24 * (np.arange(3000) % 2)), items=3000))
    assert "little more than chance would have them" in text
    assert "soft labels" not in text.partition("Agreement")[0]
    assert "Publish" not in text


def test_a_dissenter_is_defended_and_a_clicker_is_not(report):
    careful = dict.fromkeys("abcd", CAREFUL)
    dissenter = report(team(careful | {"odd": np.where(TRUTH, 1, 0.55)}))
    assert re.search("“odd” is outvoted more often.* no sign of poor work", dissenter)
    clicker = report(team(careful | {"odd": 0.5}))
    assert "Look at the work of “odd”" in clicker
    assert "no sign of poor work" not in clicker


def test_the_group_that_is_overruled_most_is_found_by_its_rate(report):
    frame = team(
        dict.fromkeys("abcd", CAREFUL) | {"busy": np.where(TRUTH, 0.8, 0.2), "rare": 1 - CAREFUL}
    )
    frame = frame[(frame.annotator != "rare") | (frame.item < 40)]
    text = report(frame, *(f"--group={name}={name}" for name in frame.annotator.unique()))
    assert "In the labels that you export, “rare” loses" in text
    assert text.count("sides with") == 1


def test_advice_on_ties_goes_once_a_rule_is_set(report):
    frame = team(dict.fromkeys("abc", CAREFUL))
    assert "chance now decides" in report(frame, "--group=one=a")
    assert "chance now decides" not in report(frame, "--group=one=a", "--ties=group:one")


def test_on_a_scale_distance_makes_an_item_contested_and_the_gap_is_in_the_mean(report):
    ratings = [(4, 5), (1, 5), *[(1, 2), (3, 3), (2, 2), (5, 5)] * 15]
    rows = [
        (item, name, rating, "odd" if item % 2 else "even")
        for item, own in enumerate(ratings)
        for name, rating in zip("ab", own, strict=True)
    ]
    frame = pd.DataFrame(rows, columns=["item", "annotator", "label", "topic"])
    text = report(frame, "--scale=ordinal", "--by=topic")
    assert re.search(r"Item (\d+)", text)[1] == "1"
    means = frame.groupby("topic").label.mean()
    assert f"“odd” gets a mean rating that is {means.odd - means.even:.2f} higher" in text


def test_a_multiple_choice_counts_items_in_one_way_and_gets_advice_on_an_option(report):
    random = np.random.default_rng(0)
    chances = {"spam": CAREFUL, "rude": np.where(TRUTH, 0.7, 0.3)}
    rows = [
        (item, name, json.dumps([o for o in chances if random.random() < chances[o][item]]))
        for item in range(300)
        for name in "abc"
    ]
    frame = pd.DataFrame(rows, columns=["item", "annotator", "label"])
    text = report(frame, "--group=one=a")
    overruled = re.search(r"By majority vote it would lose (\d+)", text)[1]
    assert int(overruled) == int(re.search(r"differ on some option on (\d+) of 300", text)[1])
    assert "it is unclear when to tick “rude”" in text


@pytest.mark.parametrize(
    "names",
    [
        [f"annotation.team.{name}@example.com" for name in ("anna", "anne", "bruno")],
        [f"Offensive - targeted at {whom}" for whom in ("a person", "a group", "nobody")],
        [f"{'x' * 30}{n}{'x' * 30}" for n in range(3)],
    ],
)
@pytest.mark.parametrize("width", [10, 14, 22])
def test_long_names_are_cut_so_that_they_still_differ(names, width):
    shown = told_apart(names, width).values()
    assert len(set(shown)) == 3
    assert max(map(len, shown)) <= width
