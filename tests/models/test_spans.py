"""Models that mark spans."""

import json
from pathlib import Path

import numpy as np
import pytest

from benchmarks.tagger import without_a_quarter
from lewidi_plugin import InputError, load, load_model
from lewidi_plugin.errors import ModelError, OtherKindError
from lewidi_plugin.kinds.words import token_offsets
from lewidi_plugin.models.pretrained import Pretrained, read_model
from lewidi_plugin.models.spans.pretrained import PretrainedTagger
from lewidi_plugin.models.spans.tags import marked
from lewidi_plugin.models.text.encoders import load_encoder
from lewidi_plugin.settings import DEFAULT_ENCODER
from tests.support.files import export
from tests.support.spans import lessons_on, marked_task, spans_in, tagger_of

NER_MODEL = "dslim/bert-base-NER"


def words(spans):
    return [(one["text"], one["label"]) for one in spans]


def test_from_a_crowds_votes_it_finds_an_experts_spans(shared):
    tasks, gold = (
        json.loads((shared / "spans" / f"ner_{one}.json").read_text()) for one in ("crowd", "gold")
    )
    assert without_a_quarter(tasks, gold, 3, encoder="tfidf") >= 0.58


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ([1, 2, 0, 3], [("a b", "X"), ("d", "Y")]),
        ([1, 1, 0, 0], [("a", "X"), ("b", "X")]),
        ([2, 2, 4, 0], [("a b", "X"), ("c", "Y")]),
        ([0, 0, 0, 0], []),
    ],
)
def test_tags_become_spans(tags, expected):
    spans, score = marked("a b c d", token_offsets("a b c d"), np.eye(5)[tags], "XY")
    assert (words(spans), score) == (expected, 1)


def test_train_and_predict_count_offsets_in_the_text_as_it_is(lewidi):
    run = lewidi(
        "train", export("e.json", *lessons_on("target", "A")), "--encoder=tfidf", "-o", "m"
    )
    assert "exact F1 with the votes is 1.00" in run.out
    assert b"target" not in Path("m").read_bytes()
    texts = ["  \n😀 a target, one target", "the words", " ", "here " * 3_000 + "target"]
    source = export(
        "new.json", *({"id": at, "data": {"text": text}} for at, text in enumerate(texts, 1))
    )
    items = lewidi("predict", "m", source, "--json", "-o", "out.jsonl").json["items"]
    places = [one["spans"] and [own["start"] for own in one["spans"]] for one in items]
    assert places == [[7, 19], [], None, [15_000]]
    assert json.loads(Path("out.jsonl").read_text().splitlines()[0])["spans"] == items[0]["spans"]
    assert load_model("m").predict(texts)[0] == items[0]["spans"]
    for name in ("out.csv", "out.csv", "out.parquet"):
        assert lewidi("predict", "m", source, "-o", name).status == 0
    assert "A: target; A: target" in lewidi("predict", "m", source).out
    Path("new.csv").write_text("item,text\n1,   a target\n2,<b>a</b> target\n")
    run = lewidi("predict", "m", "new.csv", "--json")
    assert (run.json["items"][0]["spans"][0]["start"], "HTML" in run.err) == (5, True)
    assert "no annotators" in lewidi("predict", "m", source, "--per-annotator").refusal()
    with pytest.raises(InputError, match="marks spans"):
        load_model("m").predict_proba(texts)


def test_the_same_votes_in_any_order_give_the_same_file(lewidi):
    tasks = [task | {"id": at} for at, task in enumerate(lessons_on("target", "A"), start=1)]
    for name, own in {"one": tasks, "other": tasks[::-1]}.items():
        assert lewidi("train", export("e.json", *own), "--encoder=tfidf", "-o", name).status == 0
    assert Path("one").read_bytes() == Path("other").read_bytes()


def test_no_task_is_pre_labelled_from_its_own_votes():
    odd = marked_task("Zorp " * 30, [], [])
    for annotation in odd["annotations"]:
        annotation["result"] = [
            spans_in(" " * at + "Zorp", ["Zorp:A"])[0] for at in range(0, 150, 5)
        ]
    load(export("e.json", *lessons_on("target", "A"), odd))["words"].train(encoder="tfidf").save(
        "m"
    )
    model, text = read_model(Path("m").read_bytes()), odd["data"]["text"]
    assert model.predict([text]).spans[0]
    assert model.predict([text, text.lower()], unseen_as=["41", "99"]).spans == [[], []]


def test_a_group_of_one_has_an_equal_voice_and_a_ruling_decides():
    tasks = lessons_on("target", "A", people=range(1, 7))
    for task in tasks:
        for annotation in task["annotations"][1:]:
            annotation["result"] = []

    def marks(**options):
        model = load(export("e.json", *tasks), **options)["words"].train(encoder="tfidf")
        return bool(model.predict(["one target here"])[0])

    assert (marks(), marks(groups={"community": ["1"]}), marks(adjudicators=["1"])) == (
        False,
        True,
        True,
    )


def test_a_damaged_file_and_a_model_of_the_other_kind_are_refused(lewidi, word_model):
    path = tagger_of("target", "A")
    with pytest.raises(OtherKindError, match="marks spans"):
        Pretrained(name=str(path), labels=["A", "B"]).load()
    with pytest.raises(OtherKindError, match="whole texts"):
        PretrainedTagger(name=str(word_model), labels=["A"]).load()
    path.write_bytes(path.read_bytes()[:-9] + bytes(9))
    assert "damaged" in lewidi("predict", path, "lessons.json").refusal()


@pytest.mark.slow
def test_the_encoder_gives_each_token_of_a_long_text_its_vector():
    text = "The dog barked. " * 300
    vectors = load_encoder(DEFAULT_ENCODER).by_token(text, token_offsets(text))
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert ((unit @ unit[:4].T).argmax(axis=1) == np.arange(1_200) % 4).all()


@pytest.mark.slow
def test_a_token_classifier_from_the_hub():
    sentence = "😀 Angela Merkel flew from Berlin to the United Nations. "
    labels = ["Person", "Town", "ORG"]
    model = PretrainedTagger(name=NER_MODEL, labels=labels, label_map={"loc": "Town"})
    expected = [("Angela Merkel", "Person"), ("Berlin", "Town"), ("United Nations", "ORG")]
    short, long = model.predict([sentence, sentence * 45]).spans
    assert words(short) == expected
    assert sum(one["text"].startswith("Angela") for one in long) == 45
    assert words(read_model(model.to_bytes()).predict([sentence]).spans[0]) == expected
    with pytest.raises(ModelError, match="`label_map`"):
        PretrainedTagger(name=NER_MODEL, labels=["Insult"]).load()
