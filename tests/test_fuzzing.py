"""Seeded mutations of valid input. Each gets an answer or a refusal, and never a traceback."""

import json
import os
import random
from pathlib import Path

import httpx
import pytest

from lewidi_plugin import InputError
from lewidi_plugin.studio.label_config import parse_label_config
from tests.support.asserting import every
from tests.support.files import task
from tests.support.services import backend, no_studio
from tests.support.studio import REGARD, choice, result
from tests.support.texts import simulated_frame

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("LEWIDI_TEST_FUZZ_ROUNDS", "25"))
ANSWERED, REFUSED = 0, 2
ODD = [
    None,
    True,
    -1,
    0,
    2**70,
    1e308,
    "",
    " ",
    "\x00",
    "\ud800",
    "a@b.c",
    "1.5",
    [],
    {},
    [[]],
    [None],
]
ODD += [{"a": {}}, [1, "a"], [{"id": None}], "x" * 300]
CONFIG = REGARD.replace(
    "</View>",
    '<Rating name="stars" toName="text" maxRating="5"/><Choices name="many" toName="text" '
    'choice="multiple"><Choice value="a"/><Choice value="b"/></Choices></View>',
)


def mutated(value, chance):
    """With one part, at any depth, replaced or removed."""
    if not isinstance(value, dict | list) or not value or chance.random() < 0.12:
        return chance.choice(ODD)
    copy, key = (
        value.copy(),
        chance.choice(list(value) if isinstance(value, dict) else range(len(value))),
    )
    if chance.random() < 0.1:
        del copy[key]
    else:
        copy[key] = mutated(value[key], chance)
    return copy


def damaged(content, chance):
    place, other = (chance.randrange(len(content)) for _ in "ab")
    parts = [b"", bytes([chance.randrange(256)]), b'"', b"\n", b",", content[other : other + 9]]
    return content[:place] + chance.choice(parts) + content[place + chance.choice((0, 1, 9)) :]


def export():
    tasks = [task(n, {"text": f"A text {n}.", "kind": n % 2}, "pos", "neg") for n in (1, 2)]
    for annotation in (a for one in tasks for a in one["annotations"]):
        annotation["result"] += [result("stars", "rating", 3), choice("a", "b", control="many")]
        annotation |= {"lead_time": 1.5, "updated_at": "2026-01-01T00:00:00Z"}
    return tasks


DOCUMENTS = {
    "export": export(),
    "records": simulated_frame(3).assign(kind="k").to_dict("records"),
    "lewidi": {
        n: {"text": "A b", "annotators": "a,b", "annotations": "0,1", "kind": n} for n in "12"
    },
}


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_json_readers(lewidi, kind):
    Path("config.xml").write_text(CONFIG)
    text = json.dumps(DOCUMENTS[kind])
    found = [
        text.replace('"kind": ', '"kind": "\\ud800", "_": '),
        text.replace('"text": ', '"text": {"a": 1}, "_": '),
    ]
    statuses = {}
    for seed in range(ROUNDS):
        fuzzed = json.dumps(mutated(DOCUMENTS[kind], random.Random(seed)))
        Path("votes.json").write_text(found[seed // 2] if seed < 4 else fuzzed)
        config = ["--label-config=config.xml"] * (kind == "export" and seed % 2)
        command = [["export", f"-o{seed}", "--keep"], ["aggregate", "--json", "-oout.csv", "--by"]]
        statuses[seed] = lewidi(*command[seed % 3 > 0], "kind", "votes.json", *config).status
    assert set(statuses.values()) == {ANSWERED, REFUSED}, statuses


@pytest.mark.parametrize(
    "name", ["v.csv", "v.parquet", "v.xlsx", "out/lewidi.json", "out/data/train.parquet"]
)
def test_damaged_bytes(lewidi, name):
    frame = simulated_frame(4)
    for write in ("csv", "parquet", "xlsx"):
        getattr(frame, f"to_{write.replace('xlsx', 'excel')}")(f"v.{write}", index=False)
    lewidi("export", "v.csv", "-o", "out")
    content = Path(name).read_bytes()
    source = name.partition("/")[0]
    assert lewidi("aggregate", source).status == ANSWERED
    statuses = {}
    for seed in range(ROUNDS):
        Path(name).write_bytes(damaged(content, random.Random(seed)))
        statuses[seed] = lewidi("aggregate", source, "--json").status
    assert {REFUSED} <= set(statuses.values()) <= {ANSWERED, REFUSED}, statuses


def test_label_configs():
    refused = 0
    for seed in range(ROUNDS * 20):
        try:
            config = parse_label_config(
                damaged(CONFIG.encode(), random.Random(seed)).decode("latin-1")
            )
            assert every(
                control.text({"text": "A"}) in ("A", "") for control in config.controls.values()
            )
        except InputError:
            refused += 1
    assert 0 < refused < ROUNDS * 20


@pytest.mark.parametrize(
    ("xml", "why"),
    [
        ('<!DOCTYPE v [<!ENTITY a "b">]><View>&a;</View>', "Forbidden"),
        ("<View>" * 60 + "</View>" * 60, "nested more than 50"),
        ("<View>" + "".join(f'<Text name="{n}"/>' for n in range(2001)) + "</View>", "named tags"),
    ],
    ids=["entity", "depth", "size"],
)
def test_label_configs_past_a_limit(xml, why):
    with pytest.raises(InputError, match=why):
        parse_label_config(xml)


def test_routes(word_model):
    Path("lewidi.toml").write_text(
        f"pretrained = '{word_model}'\nprelabel_where = {{ kind = [0, 1] }}"
    )
    tasks = [one | {"predictions": [{"id": 1, "model_version": "v"}]} for one in export()]
    body = {"project": "1.2", "schema": REGARD, "label_config": REGARD, "tasks": tasks}
    with (
        backend(BASIC_AUTH_PASS="p", **no_studio()) as server,
        httpx.Client(base_url=server.url, auth=("lewidi", "p"), timeout=60) as http,
    ):
        statuses, prelabels = {}, 0
        for seed in range(ROUNDS * 5):
            chance = random.Random(seed)
            content = json.dumps(mutated(body, chance)).encode()
            route = chance.choice(["/setup", "/predict", "/predict", "/webhook"])
            response = http.post(route, content=content if seed % 4 else damaged(content, chance))
            statuses[seed] = response.status_code
            prelabels += response.text.count('"score"')
        assert set(statuses.values()) == {200, 400}, statuses
        assert prelabels > 0
        for path in ("-1", "1e9", "9" * 30, "1?by=%00%ff", "%00"):
            assert http.get(f"/report/{path}").status_code == 404
    assert "Traceback" not in server.log
