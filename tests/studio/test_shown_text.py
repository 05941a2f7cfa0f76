"""The text that spans count in and that models read is the one that the editor shows."""

from base64 import b64encode
from pathlib import Path

import pytest

from lewidi_plugin.studio.label_config import parse_label_config
from tests.support.files import export
from tests.support.markup import MARKUP, TAIL
from tests.support.studio import choice
from tests.support.texts import labelled_texts


def encoded(text):
    return b64encode(text.encode()).decode()


def in_markup(start):
    offsets = {"start": start, "end": start + 6}
    place = {"start": "/p[1]", "startOffset": 2, "globalOffsets": offsets}
    return place | {"text": "target", "hypertextlabels": ["A"]}


def marking(tag, data, value):
    config = f'<View><{tag} name="t" value="$x"/><Labels name="words" toName="t"/></View>'
    return parse_label_config(config).controls["words"].reader({"x": data})([value])


@pytest.mark.parametrize("name", MARKUP)
def test_offsets_in_markup(name):
    before, in_a_frame, inline = MARKUP[name]
    for tag, start in [("HyperText", in_a_frame), ('HyperText inline="true"', inline)]:
        found = marking(tag, before + TAIL, in_markup(start))
        assert (found.spans, found.repaired) == (((start, start + 6, "A"),), 0)
        assert found.text.index("target") == start


def test_a_span_can_cross_what_is_counted_but_not_shown():
    value = in_markup(0) | {"text": "target", "globalOffsets": {"start": 0, "end": 9}}
    assert marking("HyperText", "tar<style>b{}</style>get", value).spans == ((0, 9, "A"),)


@pytest.mark.parametrize(
    ("tag", "data", "text"),
    [
        ('Text encoding="base64unicode"', encoded("é😀 x"), "é😀 x"),
        ('Text encoding="base64"', encoded("é x"), "Ã© x"),
        ('Text encoding="base64"', "YSBi\nYw", "a bc"),
        ('Text encoding="base64"', "Not encoded!", ""),
        ('Text encoding="base64unicode"', "/w==", ""),
        ('Text encoding="none"', "YSBi", "YSBi"),
        ('HyperText encoding="base64"', encoded("<p>a &amp; b</p>"), "a & b"),
        ("HyperText", "<script>let a = '<p>'</script><p>b</p>", "b"),
        ('Paragraphs textKey="said"', [{"author": "A", "said": "Hi"}, {"said": "Ho"}], "Hi\nHo"),
        ('Paragraphs nameKey="author" textKey="text"', [{"author": "A", "text": "Hi"}], "Hi"),
    ],
)
def test_spans_and_models_get_the_text_that_is_shown(tag, data, text):
    assert marking(tag, data, {}).text == text
    config = f'<View><{tag} name="t" value="$x"/><Rating name="r" toName="t"/></View>'
    assert parse_label_config(config).controls["r"].text({"x": data}) == text


@pytest.mark.parametrize(("encode", "shown_as"), [(str, 1), (str, 2), (encoded, 1), (encoded, 2)])
def test_an_export_without_its_config_is_read_as_its_spans_fit(lewidi, encode, shown_as):
    start = MARKUP["a page"][shown_as]
    result = {"from_name": "words", "type": "hypertextlabels", "value": in_markup(start)}
    task = {
        "id": 1,
        "data": {"html": encode(MARKUP["a page"][0] + TAIL)},
        "annotations": [{"id": 1, "completed_by": 1, "result": [result]}],
    }
    control = lewidi("aggregate", export("e.json", task), "--json").json["spans"]["words"]
    [span] = control["items"][0]["hard"]["votes"]
    assert (span["start"], span["text"]) == (start, "target")


CHAT = """<View><Paragraphs name="text" value="$messages" nameKey="role" textKey="content"/>
<Choices name="regard" toName="text"><Choice value="pos"/><Choice value="neg"/></Choices></View>"""


def messages(answer):
    return [{"role": "user", "content": "And he?"}, {"role": "assistant", "content": answer}]


def test_a_model_reads_who_speaks_if_the_config_names_that_key():
    text = parse_label_config(CHAT).controls["regard"].text({"messages": messages("Kind.")})
    assert text == "user: And he?\nassistant: Kind."


@pytest.mark.parametrize("options", [["--label-config=chat.xml"], [], ["--text=messages"]])
def test_a_chat_trains(lewidi, options):
    Path("chat.xml").write_text(CHAT)
    tasks = [
        {
            "id": n,
            "data": {"messages": messages(text)},
            "annotations": [{"id": n, "completed_by": 1, "result": [choice(label)]}],
        }
        for n, (text, label) in enumerate(labelled_texts(30), start=1)
    ]
    run = lewidi("train", export("e.json", *tasks), "--encoder=tfidf", "-o", "model", *options)
    assert run.status == 0, run.err
