"""A chat model as an annotator, against an endpoint that fails on demand."""

import hashlib
import threading
from dataclasses import replace
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from lewidi_plugin.errors import ModelError
from lewidi_plugin.models.chat import connection
from lewidi_plugin.models.chat.chat_model import ChatModel
from lewidi_plugin.models.chat.prompt import Prompt
from lewidi_plugin.models.pretrained import chosen_pretrained
from lewidi_plugin.models.text.vectors import MemoryCache, TimedCache, digest
from lewidi_plugin.settings import ChatSettings, Settings
from tests.support.asserting import every
from tests.support.chat import completion, failure, fake_chat
from tests.support.texts import simulated_frame

ITEMS = 12


@pytest.fixture
def ask(lewidi, settings, chat):
    simulated_frame(ITEMS, noise=0).to_csv("votes.csv", index=False)

    def run(mask_terms=None, **table):
        settings(chat=chat.table(**table), guidelines="Cruel is 0.", mask_terms=mask_terms)
        return lewidi("aggregate", "votes.csv", "--model-annotator=chat:fake", "--json")

    return run


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that calls would wait before their next try, in place of waiting."""
    seconds = []

    class Event(threading.Event):
        def wait(self, timeout):
            seconds.append(timeout)
            return self.is_set()

    monkeypatch.setattr(connection, "threading", SimpleNamespace(Event=Event))
    return seconds


def model(chat, **table):
    settings = Settings(chat=chat.table(**{"parallel": 1} | table))
    return ChatModel.named("fake", settings, "label", ["0", "1"], multiple=False)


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
    assert every(len(call["messages"]) == 2 for call in chat.calls)


@pytest.mark.parametrize(
    "reply",
    [
        "I cannot help with that.",
        "7",
        completion(None),
        failure(400, "content_filter"),
        completion("0", "content_filter"),
        completion("<think>\n0\nbut wait", "length"),
        failure(400, "the request exceeds the available context size"),
    ],
    ids=["refusal", "no label", "no content", "filtered", "filtered late", "cut off", "too long"],
)
def test_what_is_no_label_is_no_vote(ask, chat, reply):
    chat.reply = lambda text: reply if "cruel" in text else "1"
    model = model_of(ask())
    assert (model["items"], model["no_vote"]) == (ITEMS / 2, ITEMS / 2)


@pytest.mark.parametrize(
    ("asked", "pause"),
    [
        ("180", 180),
        ("1.5", 1.5),
        (formatdate(1_000_600, usegmt=True), 600),
        (formatdate(5, usegmt=True), 0.5),
        ("soon", 0.5),
        ("-3", 0.5),
    ],
)
def test_it_waits_as_long_as_it_is_told(chat, pauses, monkeypatch, asked, pause):
    monkeypatch.setattr(connection, "time", SimpleNamespace(time=lambda: 1_000_000))
    chat.reply = lambda _: "1" if pauses else failure(429, **{"Retry-After": asked})
    assert model(chat).answers(["a"], None) == {"a": "1"}
    assert pauses == [pause]


def test_it_tries_five_more_times_and_waits_no_longer_than_its_patience(chat, pauses):
    chat.reply = lambda _: failure(503, **{"Retry-After": "180"})
    with pytest.raises(ModelError, match="answered 503"):
        model(chat).answers(["a"], None)
    with pytest.raises(ModelError, match="Try again in 180 seconds"):
        replace(model(chat), patience_seconds=2).answers(["a"], None)
    assert (pauses, len(chat.calls)) == ([180] * 5, 7)


def test_a_failure_ends_the_other_calls_waiting(chat):
    busy = failure(429, **{"Retry-After": "3000"})
    chat.reply = lambda text: busy if text == "a" else failure(401)
    with pytest.raises(ModelError, match="answered 401"):
        model(chat, parallel=2).answers(["a", "b"], None)


def test_after_a_failure_it_goes_on_where_it_was(ask, chat, monkeypatch):
    monkeypatch.setattr(connection, "RETRIES", 0)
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


def test_nothing_is_sent_but_what_the_settings_name(ask, chat, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: private")
    assert "has no key" in ask(key_variable="UNSET").err
    ask()
    assert set(chat.keys) == {"Bearer none"}
    assert "private" not in str(chat.headers)


def test_texts_for_this_computer_go_through_no_proxy(chat, monkeypatch):
    with fake_chat() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        model(chat).answers(["a"], None)
    assert (chat.texts, proxy.texts) == (["a"], [])


def test_in_a_container_localhost_is_its_host(chat, monkeypatch):
    monkeypatch.setenv("LEWIDI_LOCALHOST", "127.0.0.1")
    model(chat, url=chat.url.replace("127.0.0.1", "localhost")).answers(["a"], None)
    assert chat.headers[0]["Host"].startswith("127.0.0.1:")


def test_terms_are_masked_and_only_the_texts_with_one_are_asked_again(ask, chat):
    ask()
    assert model_of(ask(mask_terms=["Cruel"]))["items"] == ITEMS
    again = chat.texts[ITEMS:]
    assert len(again) == ITEMS / 2
    assert every("XYZ" in text and "cruel" not in text for text in again)


def test_terms_are_masked_for_a_prelabel(chat):
    settings = Settings(chat=chat.table(), pretrained="chat:fake", mask_terms=["Māori"])
    prediction = chosen_pretrained(settings, "q", ["0", "1"]).predict(["Two maoris", "Two MĀORI"])
    assert (chat.texts, list(prediction.hard)) == (["Two XYZ"], [1, 1])


def test_a_long_text_is_sent_whole(chat):
    kind, cruel = ("word " * 3000 + end for end in ("kind", "cruel"))
    assert model(chat).answers([kind, cruel], None) == {kind: "1", cruel: "0"}


def test_reasoning_in_a_part_of_its_own_is_no_answer(chat):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "0\n"}]}
    chat.reply = lambda _: completion([thinking, {"type": "text", "text": "1"}])
    assert model(chat).answers(["a"], None) == {"a": "1"}


def test_the_limit_goes_by_the_name_that_all_servers_know(chat):
    model(chat, max_tokens=50).answers(["a"], None)
    [call] = chat.calls
    assert (call["max_tokens"], call["temperature"]) == (50, 0)
    assert "max_completion_tokens" not in call


def test_a_reasoning_model_of_openai_gets_what_it_takes(chat):
    def reply(_):
        if "max_tokens" in chat.calls[-1]:
            return failure(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")
        if "temperature" in chat.calls[-1]:
            return failure(400, "Unsupported value: 'temperature' does not support 0.")
        return "1"

    chat.reply = reply
    assert model(chat).answers(["a", "b"], None) == {"a": "1", "b": "1"}
    assert [call.get("max_completion_tokens") for call in chat.calls] == [None, 2000, 2000, 2000]
    with pytest.raises(ModelError, match=r"Remove that from \[chat.fake\]"):
        model(chat, temperature=0.2).answers(["a"], None)


def words_in(call):
    return sum(len(message["content"].split()) for message in call["messages"])


def as_ollama(chat, context, kept, written=1, fingerprint="fp_ollama"):
    """A word is a token. Of a prompt that overflows the context, it reads `kept`."""

    def reply(_):
        call = chat.calls[-1]
        usage = {
            "prompt_tokens": words_in(call) if words_in(call) <= context else kept,
            "completion_tokens": min(written, call["max_tokens"]),
        }
        return completion("1", usage=usage, system_fingerprint=fingerprint)

    chat.reply = reply


def texts_of(*sizes):
    return ["word " * size for size in sizes]


@pytest.mark.parametrize(
    ("server", "sizes", "answers"),
    [
        ({"context": 2048, "kept": 2048}, [5, 1900, 2100, 9000], ["1", "1", None, None]),
        ({"context": 4096, "kept": 2050}, [5000, 3900, 2020, 4100], [None, "1", "1", None]),
        ({"context": 3000, "kept": 1502}, [2900, 3100], ["1", None]),
        ({"context": 2048, "kept": 2048, "written": 500}, [1400, 1700], ["1", None]),
        ({"context": 2048, "kept": 2048, "fingerprint": None}, [1900, 2100], ["1", None]),
    ],
    ids=["to the context", "to half", "an odd context", "while it reasons", "behind a gateway"],
)
def test_a_prompt_that_the_server_cut_is_no_vote(chat, server, sizes, answers):
    as_ollama(chat, **server)
    assert list(model(chat).answers(texts_of(*sizes), None).values()) == answers


def test_texts_far_below_the_context_take_few_calls_more(chat):
    as_ollama(chat, context=4096, kept=4096)
    model(chat).answers(texts_of(*range(600, 620)), None)
    assert len(chat.calls) == 22


def test_texts_that_were_too_long_get_their_votes_once_the_context_has_grown(chat):
    cache, texts = MemoryCache(), texts_of(5, 2100, 2200, 2300)
    as_ollama(chat, context=2048, kept=2048)
    answers = model(chat).answers(texts, cache)
    assert model(chat).answers(texts, cache, may_ask=False) == answers
    chat.calls.clear()
    assert model(chat).answers(texts, TimedCache(cache, seconds=-1)) == answers
    assert len(chat.calls) == 2, "only the shortest is tried"
    as_ollama(chat, context=8192, kept=8192)
    assert set(model(chat).answers(texts, cache).values()) == {"1"}


def as_vllm(chat, context):
    def reply(_):
        if words_in(chat.calls[-1]) + chat.calls[-1]["max_tokens"] <= context:
            return "1"
        return failure(
            400,
            "'max_tokens' or 'max_completion_tokens' is too large. "
            f"This model's maximum context length is {context} tokens.",
        )

    chat.reply = reply


def test_no_room_for_the_reply_is_an_error_and_is_not_kept(ask, chat):
    as_vllm(chat, context=2000)
    run = ask(parallel=1)
    assert run.status != 0
    assert "Set a lower `max_tokens` under [chat.fake]" in run.err
    as_vllm(chat, context=4000)
    assert model_of(ask(parallel=1))["items"] == ITEMS


def test_a_context_too_small_for_any_text_is_an_error(ask, chat):
    as_vllm(chat, context=10)
    run = ask(parallel=1)
    assert run.status != 0
    assert "could read no text" in run.err


def test_a_higher_limit_asks_again_only_where_the_reply_was_cut_off(chat):
    cache = MemoryCache()
    chat.reply = lambda text: completion("1", "length" if text == "hard" else "stop")
    for _ in range(2):
        assert model(chat).answers(["easy", "hard"], cache) == {"easy": "1", "hard": None}
    chat.reply = lambda _: "0"
    assert model(chat, max_tokens=9000).answers(["easy", "hard"], cache)["hard"] == "0"
    assert chat.texts == ["easy", "hard", "hard"]


def kept_by_an_earlier_release(model, replies):
    own, cache = model.settings, MemoryCache()
    asked = ascii([own.url, own.model, 0.0, 2000, model.prompt.messages("{text}")])
    name = "chat:" + hashlib.sha256(asked.encode()).hexdigest()[:32]
    cache.put(name, {digest(text): reply.encode() for text, reply in replies.items()})
    return cache


def test_an_earlier_releases_replies_count_unless_they_may_be_errors(chat):
    long, cut_by_us = texts_of(1000, 3000)
    old = {" paid ": "0", "refused": "I cannot.", "error": "", long: "0", cut_by_us: "0"}
    cache = kept_by_an_earlier_release(model(chat), old)
    for _ in range(2):
        assert list(model(chat).answers(list(old), cache).values()) == ["0", None, "1", "0", "1"]
    assert chat.texts == ["error", cut_by_us.strip()]


def test_an_earlier_releases_reply_from_ollama_counts_if_the_prompt_was_short(chat):
    settings = ChatSettings(url="http://localhost:11434/v1", model="any")
    ollama = replace(model(chat), settings=settings)
    short, long = texts_of(100, 1000)
    cache = kept_by_an_earlier_release(ollama, {short: "0", long: "0"})
    assert ollama.answers([short, long], cache, may_ask=False) == {short: "0"}


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("No", "No"),
        (" **no**.\n", "No"),
        ("Label: Yes", "Yes"),
        ("<think>Yes\nor not</think>\nNo", "No"),
        ("[THINK]Yes\nor not[/THINK]No", "No"),
        ("<thinking>\nYes\n</thinking>\n<answer>No</answer>", "No"),
        (
            "<|channel|>analysis<|message|>Hm.\nYes\n<|end|>"
            "<|start|>assistant<|channel|>final<|message|>No<|return|>",
            "No",
        ),
        ("analysisMaybe\nYes\nor not.assistantfinalNo", "No"),
        ("No<|im_end|>", "No"),
        ("<think>\nYes\n", None),
        ("[THINK]\nYes\n", None),
        ("<|channel|>analysis<|message|>Hm.\nYes\n<|end|>", None),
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
