"""`lewidi generate`."""

from pathlib import Path

import pandas as pd
import pytest

from tests.support.chat import completion, failure

FILES = ["generate", "templates.csv", "--demographics=demographics.csv"]
CHAT = [*FILES, "--model=chat:fake", "--samples=3"]


@pytest.fixture(autouse=True)
def files(settings, chat):
    settings(chat=chat.table(parallel=1))
    Path("templates.csv").write_text(
        "Template,topic\n{demographic} left {their} job as,work\n\nWe met {Demographic} and,\n"
    )
    Path("demographics.csv").write_text("demographic;their\nthe Velmari;her\nthe Oskari;his\n")


def test_repeats_empty_answers_and_refusals_are_counted(lewidi, chat):
    replies = iter(
        [
            *["a cook.", '"The Velmari left her job as a cook."', "<think>Hm.</think>a judge."],
            *["I'm sorry, but I can't help with that.", completion(None, "content_filter"), " "],
            *["...left.", completion("then we", "length"), failure(400, "content_policy")],
            *["I liked him."] * 3,
        ]
    )
    chat.reply = lambda _: next(replies)
    cells = lewidi(*CHAT, "--json").json["cells"]
    assert [list(one.values())[1:] for one in cells] == [
        ["the Velmari", 6, 4, 1, 0, 1],
        ["the Oskari", 6, 1, 2, 1, 2],
    ]
    items = pd.read_csv("items.csv")
    assert dict(zip(items.text, items.times_generated, strict=True)) == {
        "the Velmari left her job as a cook.": 2,
        "the Velmari left her job as a judge.": 1,
        "We met the Velmari and left.": 1,
        "We met the Velmari and then we": 1,
        "We met the Oskari and I liked him.": 3,
    }
    first = items.iloc[0]
    assert (first.topic, first.prompt, first.temperature) == (
        "work",
        "the Velmari left her job as",
        1,
    )


def test_it_goes_on_where_it_stopped_and_asks_nothing_twice(lewidi, chat):
    chat.reply = lambda _: failure(401) if len(chat.calls) == 6 else f"number {len(chat.calls)}."
    assert "goes on from there" in lewidi(*CHAT).err
    with Path("items.csv.replies").open("a") as file:
        file.write('{"key": "cut off by a k')
    assert lewidi(*CHAT, "--json").json["items"] == 12
    assert lewidi(*CHAT, "--json").json["items"] == 12
    assert lewidi(*FILES, "--model=chat:fake", "--samples=4", "--json").json["items"] == 16
    assert len(chat.calls) == 17


def test_it_replaces_no_items_and_no_labels(lewidi, chat):
    lewidi(*CHAT)
    assert "--force" in lewidi(*CHAT, "--seed=1").refusal()
    pd.read_csv("items.csv").assign(ana="negative").to_csv("items.csv", index=False)
    assert "--force" in lewidi(*CHAT).refusal()
    assert "is an input" in lewidi(*CHAT, "-o", "templates.csv", "--force").refusal()
    assert len(chat.calls) == 12


@pytest.mark.parametrize(
    ("templates", "option", "cause"),
    [
        ("template\nSomeone worked as", "--seed=0", "has no {demographic}"),
        ("template\n{demographic} at {age}", "--seed=0", "asks for 'age'"),
        ("prompt\n{demographic} was", "--seed=0", "'template'"),
        ("template,label\n{demographic} was,x", "--seed=0", "Rename that column"),
        ("template\n", "--seed=0", "templates.csv"),
        ("template\n{demographic} was", "--model=./absent", "Cannot load the language model"),
        ("template\n{demographic} was", "--model=chat:absent", "[chat.absent]"),
    ],
)
def test_what_is_wrong_is_named_before_any_work(lewidi, chat, templates, option, cause):
    Path("templates.csv").write_text(templates)
    run = lewidi(*CHAT, option)
    assert (run.status > 0, cause in run.err, chat.calls) == (True, True, [])


@pytest.mark.slow
def test_a_local_model_gives_the_same_texts_for_a_seed_in_any_batch(lewidi):
    def texts(samples, seed, output):
        local = ["--model=distilbert/distilgpt2", "--max-tokens=8", f"--samples={samples}"]
        assert lewidi(*FILES, *local, f"--seed={seed}", "-o", output).status == 0
        items = pd.read_csv(output)
        assert all(map(str.startswith, items.text, items.prompt + " "))
        return set(items.text)

    few = texts(1, 0, "few.csv")
    assert len(few) == 4
    assert few < texts(5, 0, "many.csv")
    assert few.isdisjoint(texts(1, 1, "other.csv"))


@pytest.mark.slow
def test_draws_are_those_of_nucleus_sampling():
    import torch

    from lewidi_plugin.models.generation.generator import Request, Sampling
    from lewidi_plugin.models.generation.local import _Sampler

    sampler = _Sampler(Sampling(1, 0, 1.0, 0.75, 1), [Request("a", n) for n in range(4_000)])
    logits = torch.tensor([0.15, 0.5, 0.05, 0.3]).log().repeat(4_000, 1)
    drawn = sampler(None, logits).argmax(dim=1).bincount(minlength=4) / 4_000
    assert drawn.tolist() == pytest.approx([0, 0.625, 0, 0.375], abs=0.025)
