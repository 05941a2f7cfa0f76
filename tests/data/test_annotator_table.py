"""The table of annotators, and what a vote keeps besides its label."""

import numpy as np
import pandas as pd
import pytest

from lewidi_plugin import Votes, analyse, read_votes
from lewidi_plugin.data.annotators import Annotator, Role
from tests.support.files import export, read, task
from tests.support.tables import votes_of

VOTES = [("a", "a", "b"), ("b", "a", "b")]


def test_each_person_is_a_row_with_their_group_and_weight():
    votes = votes_of(*VOTES).grouped({"community": ["ann3"]}, {"Ann1": 2})
    assert votes.team.rows == (
        Annotator("Ann1", group="rest", weight=2),
        Annotator("Ann2", group="rest"),
        Annotator("Ann3", group="community"),
    )


def test_there_is_no_group_rest_if_nobody_is_in_it():
    votes = votes_of(*VOTES).grouped({"one": ["Ann1"], "two": ["Ann2", "Ann3"]}, {})
    assert votes.team.groups == ("one", "two")


def test_a_model_is_a_row_but_not_among_the_people():
    votes = votes_of(*VOTES).with_model("robot", {"2": "b"})
    assert votes.team.rows[-1] == Annotator("robot", Role.MODEL)
    assert votes.annotators == ("Ann1", "Ann2", "Ann3")
    assert len(votes) == 6


def test_a_models_labels_follow_their_items():
    votes = votes_of(*VOTES).with_model("robot", {"2": "b"})
    assert votes.other_labels["robot"].tolist() == [-1, 1]
    assert votes.of_items(np.array([False, True])).other_labels["robot"].tolist() == [1]


def test_analyse_takes_the_team_from_its_arguments_alone():
    first = analyse(votes_of(*VOTES), groups={"one": ["Ann1"]}, pretrained={"1": "a"})
    assert analyse(first.votes).to_dict() == analyse(votes_of(*VOTES)).to_dict()


def test_a_vote_keeps_the_time_of_the_answer_that_counts():
    votes = read(
        "item,annotator,label,updated_at\n"
        "1,ben,x,\n"
        "1,ana,y,2026-03-05T12:00:00+02:00\n"
        "1,ana,x,2026-03-04 09:00\n"
    )
    assert votes.time.astype(str).tolist() == ["2026-03-05T10:00:00.000000", "NaT"]


def test_an_exports_votes_keep_their_time():
    one = task(1, "A text.", "pos")
    one["annotations"][0]["updated_at"] = "2026-01-02T03:04:05.000006Z"
    assert str(read_votes(export("export.json", one)).time[0]) == "2026-01-02T03:04:05.000006"


@pytest.mark.parametrize(
    ("written", "first"),
    [
        (["01/02/2026", "03/02/2026"], "NaT"),
        (["01/02/2026", "13/02/2026"], "2026-02-01"),
        (["45000", "45001"], "NaT"),
        (["soon", "later"], "NaT"),
    ],
)
def test_a_time_that_is_in_doubt_is_unknown(written, first):
    frame = pd.DataFrame({"item": [1, 2], "annotator": "ana", "label": "x", "updated_at": written})
    assert str(Votes.from_frame(frame).time[0]).startswith(first)


def test_a_source_without_times_has_none():
    assert np.isnat(votes_of(*VOTES).time).tolist() == [True] * 6
