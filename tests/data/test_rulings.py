"""Rulings in files: what they decide, and what they leave alone."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from lewidi_plugin import InputError, Votes, analyse, read_votes
from tests.releases.comparing import assert_kept
from tests.support.tables import frame_of, random_frame

TEAM = ["ana", "ben", "cai", "lead"]
OPTIONS = ["--adjudicator=lead", "--group=community=cai"]
#: Ruled, unanimous, decided by the balanced votes, and tied.
ITEMS = [("a", "a", "b", "c"), ("a", "a", "a"), ("a", "b", "b"), ("a", "a", "b")]


def analysed(frame, adjudicators=("lead",), **options):
    return analyse(Votes.from_frame(frame, adjudicators=adjudicators), **options)


def timed(*rows):
    return pd.DataFrame(rows, columns=["annotator", "label", "updated_at"]).assign(item=1)


@pytest.fixture
def source():
    frame_of(*ITEMS, people=TEAM).to_csv("votes.csv", index=False)
    return "votes.csv"


def test_final_is_the_ruling_where_there_is_one_and_balanced_elsewhere(lewidi, source):
    control = lewidi("aggregate", source, *OPTIONS, "--json").json["controls"]["label"]
    ruled, *others = control["items"]
    assert ruled["soft"]["final"] == {"c": 1}
    assert ruled["hard"]["final"] == "c"
    assert ruled["ruling"] == {"label": "c", "stale": None, "by": "lead"}
    for item in others:
        assert item["soft"]["final"] == item["soft"]["balanced"]
        assert item["hard"]["final"] == item["hard"]["balanced"]
        assert "ruling" not in item
    decided_by = [item["decided_by"] for item in control["items"]]
    assert decided_by == ["ruling", "unanimous", "balanced", "tie"]
    assert control["counts"]["votes"] == 12
    assert control["counts"]["rulings"] == 1
    community = control["groups"]["community"]
    assert (community["overruled"]["final"], community["overruled_in_ties"]["final"]) == (2, 1)


@pytest.mark.parametrize("seed", range(8))
def test_rulings_change_no_other_figure_even_with_a_label_of_their_own(seed):
    frame = random_frame(seed)
    random = np.random.default_rng(seed)
    items = frame.item.unique()[::2]
    labels = random.choice([*frame.label.unique(), 99], len(items))
    rulings = pd.DataFrame({"item": items, "annotator": 77, "label": labels})
    groups = {"one": [0]}
    plain = analysed(frame, (), groups=groups)
    ruled = analysed(pd.concat([frame, rulings]), [77], groups=groups)

    assert ruled.votes.annotators == plain.votes.annotators
    assert ruled.entropy == approx(plain.entropy)
    for name, estimate in plain.agreement.items():
        assert ruled.agreement[name].value == approx(estimate.value), name
    for before, after in zip(plain.items(), ruled.items(), strict=True):
        for scheme, soft in before["soft"].items():
            assert after["soft"][scheme] == approx(soft, abs=1e-6), scheme
    for name, person in plain.annotators.items():
        assert ruled.annotators[name].kappa_with_others.value == approx(
            person.kappa_with_others.value
        )
        assert ruled.annotators[name].flags == person.flags
    final = {item["id"]: item["hard"]["final"] for item in ruled.items()}
    assert [final[str(item)] for item in items] == list(map(str, labels))


def test_the_latest_ruling_holds_whoever_gave_it():
    frame = timed(
        ("ana", "a", "2026-01-01"), ("two", "c", "2026-01-03"), ("one", "b", "2026-01-02")
    )
    analysis = analysed(frame, ["one", "two"])
    assert analysis.item(0)["ruling"] == {"label": "c", "stale": False, "by": "two"}
    assert analysis.votes.ignored == {"superseded_rulings": 1}


@pytest.mark.parametrize(
    ("voted", "ruled", "stale"),
    [
        ("2026-01-02 10:00", "2026-01-02 11:00", False),
        ("2026-01-02 12:00", "2026-01-02 11:00", True),
        ("2026-01-02 11:00", "2026-01-02 11:00", False),
        ("2026-01-02T12:00:00+02:00", "2026-01-02T11:00:00Z", False),
        ("1767351700", "1767351600", True),
        ("03/02/2026", "02/02/2026", True),
        ("01/02/2026", "02/01/2026", None),
        ("", "2026-01-02 11:00", None),
        ("2026-01-02 11:00", "", None),
        ("soon", "2026-01-02 11:00", None),
    ],
)
def test_a_ruling_is_stale_once_a_vote_is_later(voted, ruled, stale):
    item = analysed(timed(("ana", "a", voted), ("lead", "b", ruled))).item(0)
    assert item["ruling"]["stale"] is stale
    assert item["hard"]["final"] == "b"


def test_a_multiple_choice_is_ruled_as_a_whole():
    frame = frame_of((["x"], ["x", "y"], ["x"], ["y", "z"]), (["x"], ["x"], []), people=TEAM)
    ruled, other = analysed(frame).items()
    assert ruled["hard"]["final"] == ["y", "z"]
    assert ruled["ruling"]["label"] == ["y", "z"]
    assert other["hard"]["final"] == ["x"]


def test_rulings_that_cannot_count_are_named():
    frame = frame_of(("a", "b", "a", "typo"), (None, None, None, "a"), people=TEAM)
    votes = Votes.from_frame(frame, labels=["a", "b"], adjudicators=["lead"])
    assert votes.ignored == {"rulings_without_votes": 1, "rulings_with_unknown_label": 1}
    assert [caution.kind for caution in votes.cautions] == ["rulings", "rulings"]


def test_the_label_table_is_of_final_and_says_what_decided(lewidi, source):
    lewidi("aggregate", source, *OPTIONS, "-o", "labels.csv")
    rows = list(csv.DictReader(Path("labels.csv").read_text("utf-8-sig").splitlines()))
    assert {row["scheme"] for row in rows} == {"final"}
    assert [row["decided_by"] for row in rows] == ["ruling", "unanimous", "balanced", "tie"]
    for name, read in {
        "labels.parquet": lambda path: pd.read_parquet(path).iloc[0],
        "labels.jsonl": lambda path: json.loads(path.read_text().splitlines()[0]),
        "labels.json": lambda path: json.loads(path.read_text())["1"]["other_info"],
    }.items():
        lewidi("aggregate", source, *OPTIONS, "-o", name)
        assert read(Path(name))["decided_by"] == "ruling"


def test_the_summary_and_the_report_say_whom_the_rulings_overrule(lewidi, source):
    run = lewidi("aggregate", source, *OPTIONS, "--report=report.html")
    for text in (" ".join(run.out.split()), Path("report.html").read_text()):
        assert "Rulings decide 1 item. Still to settle: 2 contested items." in text
        assert "“community” on 1 item" in text


def test_a_wide_tables_column_of_rulings_needs_no_guess(lewidi):
    Path("wide.csv").write_text("id,Ann1,Ann2,Final\n1,a,b,b\n2,a,a,\n3,b,a,\n")
    votes = read_votes("wide.csv", adjudicators=["final"])
    assert votes.annotators == ("Ann1", "Ann2")
    assert analyse(votes).item(0)["hard"]["final"] == "b"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--adjudicator=nobody"], "who is unknown here"),
        (["--adjudicator=lead", "--group=g=lead"], "use a second account"),
        (["--scheme=final"], "--adjudicator"),
    ],
)
def test_refusals(lewidi, source, options, cause):
    assert cause in lewidi("aggregate", source, *options).refusal()


def test_a_string_is_no_list_of_adjudicators():
    with pytest.raises(InputError, match="as a list"):
        analysed(frame_of(*ITEMS, people=TEAM), "lead")


class TestExport:
    @pytest.fixture
    def exported(self, lewidi):
        frame = frame_of(*ITEMS, people=TEAM)
        frame["updated_at"] = np.where(frame.annotator == "lead", "2026-01-01", "2026-01-02")
        frame.to_csv("votes.csv", index=False)

        def export(*options):
            run = lewidi("export", "votes.csv", *OPTIONS, "-o", "set", "--splits=1,0,0", *options)
            assert run.status == 0, run.err
            return pd.read_parquet("set/data/train.parquet")

        return export

    def test_without_groups_there_are_rulings_and_no_final(self, exported):
        table = exported("--without-groups")
        assert {"hard_final", "soft_final", "decided_by"}.isdisjoint(table)
        assert table.ruling[0] == "c"
        assert "hard_final" not in Path("set/README.md").read_text()
        assert "community" not in Path("set/README.md").read_text()

    def test_the_folder_gives_the_same_results_and_names_nobody(self, exported, lewidi):
        table = exported("--with-groups")
        assert table.ruled_by[0] == "adjudicator-1"
        assert "The rulings go against" in Path("set/README.md").read_text()
        assert "lead" not in Path("set/lewidi.json").read_text()
        source, again = (
            lewidi("aggregate", *arguments, "--json").json["controls"]["label"]
            for arguments in (["votes.csv", *OPTIONS], ["set"])
        )
        assert again["items"][0]["ruling"] == {"label": "c", "stale": True, "by": "adjudicator-1"}
        assert again["counts"] == source["counts"]
        assert again["agreement"] == source["agreement"]
        assert_kept([item | {"ruling": {}} for item in source["items"]][:1], again["items"][:1])
        assert_kept(source["items"][1:], again["items"][1:])

    def test_a_folder_without_rulings_opens_beside_settings_with_adjudicators(self, lewidi, source):
        lewidi("export", source, "-o", "set")
        Path("lewidi.toml").write_text('adjudicators = ["lead"]')
        assert lewidi("aggregate", "set").status == 0
