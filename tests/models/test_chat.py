"""A chat model as an annotator, against an endpoint that fails on demand."""

import time

import pytest

from lewidi_plugin.models.chat import endpoint
from lewidi_plugin.models.chat.prompt import Prompt
from tests.support.chat import completion, failure
from tests.support.texts import simulated_frame

ITEMS = 12


@pytest.fixture
def ask(lewidi, settings, chat):
    simulated_frame(ITEMS, noise=0).to_csv("votes.csv", index=False)

    def run(**table):
        settings(chat=chat.table(**table), guidelines="Cruel is 0.")
        return lewidi("aggregate", "votes.csv", "--model-annotator=chat:fake", "--json")

    return run


def model_of(run):
    return run.json["controls"]["label"]["model_annotators"]["fake"]


def test_it_says_how_many_calls_it_makes_and_makes_each_once(ask, chat):
    run = ask()
    assert f"{ITEMS} calls" in run.err
    assert model_of(run)["agreement"]["pairwise"]["value"] == 1
    assert model_of(ask()) == model_of(run)
    assert len(chat.calls) == ITEMS
    ask(prompt="Think again.")
    assert len(chat.calls) == 2 * ITEMS


def test_it_asks_again_when_the_text_moves_within_the_prompt(ask, chat):
    ask(prompt="A{text}B")
    ask(prompt="AB{text}")
    assert len(chat.calls) == 2 * ITEMS


def test_it_is_told_the_guidelines_the_labels_and_the_text_and_no_vote(ask, chat):
    ask()
    [instructions] = {call["messages"][0]["content"] for call in chat.calls}
    assert "Cruel is 0." in instructions
    assert "are:\n0\n1\n" in instructions
    assert set(chat.texts) == set(simulated_frame(ITEMS, noise=0).text)
    assert all(len(call["messages"]) == 2 for call in chat.calls)


@pytest.mark.parametrize(
    "reply",
    [
        "I cannot help with that.",
        "7",
        completion(None),
        failure(400, "content_filter"),
        completion("<think>\n0\nbut wait", "length"),
    ],
    ids=["refusal", "no label", "no content", "filtered", "cut off"],
)
def test_what_is_no_label_is_no_vote(ask, chat, reply):
    chat.reply = lambda text: reply if "cruel" in text else "1"
    model = model_of(ask())
    assert (model["items"], model["no_vote"]) == (ITEMS / 2, ITEMS / 2)


def test_it_waits_as_long_as_it_is_told(ask, chat):
    times = []

    def reply(_):
        times.append(time.monotonic())
        return failure(429, **{"Retry-After": "1"}) if len(times) == 1 else "1"

    chat.reply = reply
    assert model_of(ask(parallel=1))["items"] == ITEMS
    assert times[1] - times[0] >= 1


def test_after_a_failure_it_goes_on_where_it_was(ask, chat, monkeypatch):
    monkeypatch.setattr(endpoint, "RETRIES", 0)
    chat.reply = lambda _: failure(503, "busy") if len(chat.calls) == 6 else "1"
    run = ask(parallel=1)
    assert run.status != 0
    assert "answered 503" in run.err
    assert model_of(ask(parallel=1))["items"] == ITEMS
    assert len(chat.calls) == ITEMS + 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (failure(401, "sk-secret is wrong"), "Check its `key_variable`"),
        (failure(400, "sk-secret is odd"), "answered 400: (the key) is odd"),
        (failure(404), "Check its `model`"),
        ((200, {"Content-Type": "text/html"}, b"<html>"), "no chat completion"),
        ((307, {"Location": "/elsewhere"}, b""), "answered 307."),
    ],
)
def test_a_failure_names_its_cause_and_never_the_key(ask, chat, monkeypatch, reply, cause):
    monkeypatch.setenv("MY_KEY", "sk-secret")
    chat.reply = lambda _: reply
    run = ask(key_variable="MY_KEY", parallel=1)
    assert chat.keys == ["Bearer sk-secret"]
    assert cause in run.err
    assert "sk-secret" not in run.err


def test_no_key_is_sent_but_the_one_that_the_settings_name(ask, chat, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-other")
    assert "has no key" in ask(key_variable="UNSET").err
    ask()
    assert set(chat.keys) == {"Bearer none"}


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("No", "No"),
        (" **no**.\n", "No"),
        ("Label: Yes", "Yes"),
        ("<think>Yes\nor not</think>\nNo", "No"),
        ("It is mild.\n\nYes", "Yes"),
        ("No, I cannot help with that.", None),
        ("Yes\nNo", None),
        ("", None),
    ],
)
def test_a_reply_is_a_label_on_a_line_of_its_own(reply, label):
    assert Prompt("q", ("Yes", "No"), False, "", None).answer(reply) == label


@pytest.mark.parametrize(
    ("reply", "ticks"), [("work; Home", {"Work", "Home"}), ("None.", set()), ("Work; Play", None)]
)
def test_a_reply_to_a_multiple_choice(reply, ticks):
    assert Prompt("q", ("Work", "Home"), True, "", None).answer(reply) == ticks


def test_a_text_with_braces_stays_as_it_is():
    prompt = Prompt("q", ("a", "b"), False, "", "{text} Choose: {labels}")
    assert prompt.messages("{labels}") == [{"role": "user", "content": "{labels} Choose: a, b"}]
