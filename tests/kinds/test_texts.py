"""What is particular to texts."""

import pytest
from pytest import approx

from benchmarks.kinds import against_the_expert
from lewidi_plugin.kinds.texts.outputs import differing
from lewidi_plugin.kinds.words import text_distance, word_f1
from tests.support.files import export
from tests.support.studio import choice


def written(*texts, beside=()):
    def vote(text):
        return [{"from_name": "said", "type": "textarea", "value": {"text": [text]}}, *beside]

    annotations = [
        {"completed_by": at, "result": vote(text)} for at, text in enumerate(texts, start=1)
    ]
    return {"data": {"text": "Le chat dort."}, "annotations": annotations}


def test_a_crowds_chosen_translations_are_near_the_professionals(shared):
    assert min(against_the_expert(shared / "kinds", "translations")) >= 0.68


@pytest.mark.parametrize(
    ("one", "other", "f1"),
    [
        ("The cat sleeps.", " the  CAT sleeps", 1),
        ("It\u2019s here", "it's here", 1),
        ("the cat", "the dog sleeps", 0.4),
        ("猫が寝る", "猫が走る", 0.75),
        ("-5 degrees", "5 degrees", 0.5),
        ("?", "!", 0),
    ],
)
def test_words_in_common(one, other, f1):
    assert word_f1(one, other) == approx(f1)
    assert (text_distance(one, other) == 0) is (f1 == 1)


def test_order_and_spelling_count_too():
    assert 0 < text_distance("dog bites man", "man bites dog") < 0.5
    assert text_distance("colour", "color") < text_distance("colour", "shape")


def test_the_text_that_is_nearest_to_the_others_is_chosen(lewidi):
    task = written("The cat sleeps", "The cat is asleep", "The cat is sleeping", "No idea")
    [item] = lewidi("aggregate", export("e.json", task), "--json").json["texts"]["said"]["items"]
    assert item["hard"]["votes"] == "The cat is asleep"


def test_beside_another_control_it_is_a_reason_unless_it_is_named(lewidi):
    source = export("e.json", written("Rude", "Too rude", beside=[choice("neg")]))
    assert lewidi("aggregate", source, "--json").json["texts"] == {}
    found = lewidi("aggregate", source, "--control=said", "--json").json
    assert (found["controls"], found["texts"]["said"]["counts"]["votes"]) == ({}, 2)


def test_differences_are_marked_and_markup_stays_text():
    shown = differing("The <b> cat sleeps on the mat", "The old cat sleeps well on the mat").html
    assert "<b>" not in shown
    assert ">&lt;b&gt;</mark>" in shown
    assert shown.count("<del>") == 2
    assert "<del>" not in differing("No idea at all", "The cat sleeps").html


def test_an_answer_beyond_the_limit_is_refused(lewidi):
    assert (
        "100,000 characters"
        in lewidi("aggregate", export("e.json", written("a " * 50_001, "b"))).refusal()
    )


def test_spelling_alone_makes_no_answer_less_sure(lewidi):
    tasks = written("Hello world", "hello world.", "Hello, world!"), written(*["Good day"] * 3)
    found = lewidi("aggregate", export("e.json", *tasks), "--json").json["texts"]["said"]
    assert found["items"][0]["certainty"] == found["items"][1]["certainty"]
