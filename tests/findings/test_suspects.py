import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from benchmarks.corpora import corpus
from benchmarks.slips import beside_cleanlab
from lewidi_plugin import InputError, Votes, load
from lewidi_plugin.findings.suspects import LikelySlips
from lewidi_plugin.stats.annotators.slips import slips
from tests.outputs.test_review import Lead
from tests.support.snapshots import finding_on

SLIPS = [7, 108, 209]


def careful_team(people=("ana", "ben", "dev", "cai"), view=range(0)):
    """Ben slips on three items. Cai alone calls those of `view` harsh."""
    rows = []
    for item in range(300):
        right = "harsh" if item % 3 == 0 else "fine"
        for name in people:
            label = "harsh" if name == "cai" and item in view else right
            if name == "ben" and item in SLIPS:
                label = {"harsh": "fine", "fine": "harsh"}[right]
            rows.append((item, name, label, f"Text {item}."))
    return pd.DataFrame(rows, columns=["item", "annotator", "label", "text"])


def single_votes(labels=2, items=1_000, people=1, seed=0):
    """With a tenth flipped, and the probabilities of a fair model."""
    random = np.random.default_rng(seed)
    right, is_flipped = random.integers(labels, size=items), random.random(items) < 0.1
    given = (right + is_flipped * random.integers(1, labels, items)) % labels
    guess = softmax(2.5 * np.eye(labels)[right] + random.normal(size=(items, labels)), axis=1)
    frame = pd.DataFrame({"item": range(items), "annotator": random.integers(people, size=items)})
    return frame.assign(label=given), is_flipped, pd.DataFrame(guess)


@pytest.mark.parametrize("groups", [{}, {"community": ["cai"]}])
def test_slips_are_listed_and_a_steady_view_is_not(groups):
    found = load(careful_team(view=range(1, 300, 10)), groups=groups)["label"].to_frame("suspects")
    assert sorted(found["item"]) == SLIPS
    assert set(found.annotator) == {"ben"}
    assert found.set_index("item").loc[7, ["label", "likelier"]].tolist() == ["harsh", "fine"]


def test_a_group_of_one_is_never_judged(lewidi):
    careful_team(("ana", "dev", "eli", "cai"), view=[1, 2]).to_csv("votes.csv", index=False)
    assert len(lewidi("suspects", "votes.csv", "--json").json["suspects"]) == 2
    found = lewidi("suspects", "votes.csv", "--group=community=cai", "--json").json
    assert found["suspects"] == []
    assert "300 votes without two colleagues of their own group" in found["not_judged"][0]


def test_on_hs_brexit_no_vote_with_backing_in_its_group_is_listed(shared):
    votes = corpus(shared / "lewidi", "HS-Brexit", "train")[0]
    votes = votes.grouped({"target": ["Ann1", "Ann2", "Ann3"]}, {})
    listed = [one.vote for one in slips(votes)]
    assert listed
    for vote in listed:
        own = votes.by_group[votes.team.rows[votes.annotator[vote]].group]
        assert own.counts[votes.item[vote], votes.label[vote]] == 1
        assert votes.voter(vote) != "Ann5", "who steadily draws the line lower"


@pytest.mark.parametrize(("labels", "people"), [(2, 1), (5, 1), (3, 8)])
def test_single_votes_are_found_as_well_as_by_cleanlab(labels, people):
    frame, is_flipped, guess = single_votes(labels, people=people)
    found = beside_cleanlab(Votes.from_frame(frame), is_flipped, guess.to_numpy())
    assert found["first, ours"] > found["first, cleanlab"] - 0.04
    assert found["F1, ours"] > found["F1, cleanlab"] - 0.07


def test_a_groups_view_that_the_model_lacks_is_not_listed():
    frame, is_flipped, guess = single_votes(people=4)
    frame["label"] = np.where(is_flipped, 1 - frame.label, frame.label)
    has_view = (frame.annotator < 2) & (frame.label == 0) & (frame.index % 3 == 0)
    frame.loc[has_view, "label"] = 1
    analysis = load(frame, groups={"community": [0, 1]})["label"]
    assert has_view[analysis.to_frame("suspects", probabilities=guess)["item"]].sum() < 5


@pytest.mark.parametrize(
    "saved",
    [
        lambda guess: guess.add_prefix("p_").to_csv("p.csv", index_label="item"),
        lambda guess: guess[[1]].iloc[::-1].to_csv("p.csv", index_label="ID"),
        lambda guess: guess.add_prefix("P_").to_csv(
            "p.csv", sep=";", decimal=",", index_label="Item"
        ),
    ],
)
def test_a_file_of_probabilities_gives_what_a_frame_does(lewidi, saved):
    frame, _, guess = single_votes(items=200)
    frame.to_csv("votes.csv", index=False)
    saved(guess)
    flags = ["votes.csv", "--probabilities=p.csv"]
    for _ in range(2):
        assert lewidi("suspects", *flags, "-o", "found.csv").status == 0
    in_python = load(frame)["label"].to_frame("suspects", probabilities=guess)
    assert len(in_python) > 10
    assert pd.read_csv("found.csv")["item"].tolist() == in_python["item"].tolist()
    in_json = lewidi("aggregate", *flags, "--json").json["controls"]["label"]["suspects"]
    assert [int(one["item"]) for one in in_json] == in_python["item"].tolist()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda guess: guess * 100, "add up to 1"),
        (lambda guess: guess.set_axis(guess.index + 5_000), "none of the items"),
        (lambda guess: guess.set_axis(["a", "b"], axis=1), "a column for each"),
        (lambda guess: pd.concat([guess, 1 - guess]), "two rows"),
    ],
)
def test_probabilities_that_do_not_fit_are_refused(change, cause):
    frame, _, guess = single_votes(items=100)
    with pytest.raises(InputError, match=cause):
        load(frame)["label"].to_frame("suspects", probabilities=change(guess))


def test_without_probabilities_a_model_learns_from_the_texts():
    frame, is_flipped, _ = single_votes(items=300)
    words = np.where(np.where(is_flipped, 1 - frame.label, frame.label), "rude", "kind")
    frame["text"] = [f"Waiter {item} was {word}." for item, word in enumerate(words)]
    found = load(frame)["label"].to_frame("suspects")
    assert set(found["item"]) == set(np.flatnonzero(is_flipped))


def test_the_queue_goes_through_them():
    careful_team().to_csv("votes.csv", index=False)
    lead = Lead("votes.csv")
    assert "3 votes could be slips" in lead.site.words("suspects")
    lead.open("review?queue=suspects")
    ruled = []
    for _ in SLIPS:
        assert "Chance of a slip" in lead.words
        ruled.append(int(lead.fields["id"]))
        lead.press(label="fine")
    assert sorted(ruled) == SLIPS
    assert "Nothing is left" in lead.words
    assert load("votes.csv", rulings="rulings.csv")["label"].to_frame("suspects").empty


@pytest.mark.parametrize(
    "spoil",
    [
        lambda guess: guess * 0 + 1 / 3,
        lambda guess: guess.set_axis(np.roll(guess.index, 1)),
        lambda guess: guess.set_axis([1, 0, 2], axis=1),
    ],
    ids=["even", "ids off by one", "columns swapped"],
)
def test_a_model_that_knows_nothing_lists_nothing(lewidi, spoil):
    frame, _, guess = single_votes(labels=3)
    frame.to_csv("votes.csv", index=False)
    spoil(guess).to_csv("p.csv")
    found = lewidi("suspects", "votes.csv", "--probabilities=p.csv", "--json").json
    assert found["suspects"] == []
    assert "no better than chance" in found["not_judged"][0]


def test_probabilities_as_people_save_them(lewidi):
    frame, _, guess = single_votes(labels=3)
    frame.to_csv("votes.csv", index=False)

    def listed(table, **saving):
        table.to_csv("p.csv", **saving)
        return lewidi("suspects", "votes.csv", "--probabilities=p.csv", "--json")

    clean = listed(guess, index_label="item").json["suspects"]
    assert len(clean) > 50
    assert listed(guess).json["suspects"] == clean
    assert listed(guess.set_axis(guess.index * 1.0), index_label="item").json["suspects"] == clean
    assert listed(guess.round(3), decimal=",").json == listed(guess.round(3)).json
    assert len(listed(guess.round(1)).json["suspects"]) > 50
    assert "all 0 or 1" in listed(pd.get_dummies(guess.idxmax(axis=1)) * 1).refusal()


def test_it_says_where_a_ruling_would_overrule_a_group():
    frame = careful_team(("ana", "ben", "dev", "eli", "cai"), view=[7])
    frame.loc[(frame["item"] == 7) & (frame.annotator == "cai"), "label"] = "odd"
    votes = Votes.from_frame(frame)
    finding = finding_on(votes, LikelySlips, {"community": ["cai"]})
    told = {one.item: str(finding.told([one])) for one in finding.result}
    assert [item for item in told if "would overrule" in told[item]] == ["7"]
