"""A real corpus: all of it from a file, and a part through a real server.

Its texts are abusive, so no assertion prints them.
"""

import json
from pathlib import Path

import httpx
import krippendorff
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from tests.support.oracles import crowd_kit_dawid_skene
from tests.support.services import backend
from tests.support.studio import choice

CONFIG = """<View><Text name="text" value="$text"/>
<Choices name="hate" toName="text"><Choice value="0"/><Choice value="1"/></Choices></View>"""
LIVE_TASKS = 40


@pytest.fixture
def corpus(shared):
    Path("config.xml").write_text(CONFIG)
    return {
        split: list(json.loads((shared / f"lewidi/HS-Brexit_{split}.json").read_bytes()).values())
        for split in ("train", "dev")
    }


def as_tasks(entries, users):
    return [
        {
            "data": {"text": entry["text"]},
            "annotations": [
                {"completed_by": user, "result": [choice(label, control="hate")]}
                for user, label in zip(users, entry["annotations"].split(","), strict=True)
            ],
        }
        for entry in entries
    ]


def as_export(entries, name):
    tasks = as_tasks(entries, users=range(1, 7))
    Path(name).write_text(json.dumps([task | {"id": n} for n, task in enumerate(tasks, start=1)]))
    return [name, "--label-config=config.xml"]


def hateful(entries):
    """Items × annotators."""
    return np.array([entry["annotations"].split(",") for entry in entries], dtype=int)


def share_hateful(items, scheme):
    return [item["soft"][scheme].get("1", 0) for item in items]


def test_the_figures_match_the_libraries(lewidi, corpus):
    source, table = as_export(corpus["train"], "export.json"), hateful(corpus["train"])
    found = lewidi("aggregate", *source, "--group=one=1", "--json").json["controls"]["hate"]

    agreement = {name: estimate["value"] for name, estimate in found["agreement"].items()}
    assert agreement["fleiss_kappa"] == approx(fleiss_kappa(aggregate_raters(table)[0]))
    alpha = krippendorff.alpha(table.T, level_of_measurement="nominal")
    assert agreement["krippendorff_alpha"] == approx(alpha)

    by_vote = pd.DataFrame(table).rename_axis(index="item", columns="annotator").stack()
    theirs = crowd_kit_dawid_skene(by_vote.reset_index(name="label"), 100)[:, 1]
    # crowd-kit has no smoothing, which moves a posterior by less than a material change here.
    assert share_hateful(found["items"], "dawid_skene") == approx(theirs, abs=0.01)
    balanced = table[:, 0] / 2 + table[:, 1:].mean(axis=1) / 2
    assert share_hateful(found["items"], "balanced") == approx(balanced)


@pytest.mark.slow
def test_the_default_model_predicts_the_held_out_soft_labels(lewidi, corpus):
    groups = ["--group=target=1,2,3", "--group=control=4,5,6"]
    trained = lewidi("train", *as_export(corpus["train"], "train.json"), *groups, "-o", "model")
    assert trained.status == 0
    pd.DataFrame(corpus["dev"])[["text"]].to_csv("dev.csv", index_label="item")
    predicted = lewidi("predict", "model", "dev.csv", "--json").json["items"]
    losses = [
        -sum(share * np.log(item["soft"][label]) for label, share in entry["soft_label"].items())
        for item, entry in zip(predicted, corpus["dev"], strict=True)
    ]
    assert np.mean(losses) <= 0.298


def test_a_live_project_gets_the_results_of_its_export(studio, lewidi, settings, corpus):
    accounts = [{"email": f"brexit{n}@example.com", "username": f"b{n}"} for n in range(6)]
    users = [studio.owner("POST", "users/", account)["id"] for account in accounts]
    entries = corpus["train"][:LIVE_TASKS]
    project = studio.project(*as_tasks(entries, users), config=CONFIG, overlap=6)
    groups = {"target": users[:3], "control": users[3:]}
    settings(groups=groups, write_balanced=True)
    assert lewidi("sync", project.id, "--json").json["unwritten"] == 0

    settings()
    options = [f"--group={name}={','.join(map(str, ids))}" for name, ids in groups.items()]
    export = project.export(Path("export.json"))
    run = lewidi("aggregate", export, "--label-config=config.xml", *options, "--json")
    found = run.json["controls"]["hate"]
    written = project.results("hate")
    for stored, item in zip(written, found["items"], strict=True):
        assert stored["hard"] == item["hard"]
        assert stored["tied"] == item["tied"]
        assert stored["entropy"] == approx(item["entropy"], abs=1e-4)
    for scheme in found["items"][0]["soft"]:
        expected = share_hateful(found["items"], scheme)
        assert share_hateful(written, scheme) == approx(expected, abs=0.0101)
    alpha = found["agreement"]["krippendorff_alpha"]
    summary = f"α {alpha['value']:.2f} ({alpha['low']:.2f} to {alpha['high']:.2f})"
    assert summary in project.get()["description"]

    run = lewidi("aggregate", "--project", project.id, f"--group=one={users[0]}", "--json")
    table = hateful(entries)
    balanced = table[:, 0] / 2 + table[:, 1:].mean(axis=1) / 2
    assert share_hateful(run.json["controls"]["hate"]["items"], "balanced") == approx(balanced)

    unseen = [
        {"id": 10**9 + n, "data": {"text": entry["text"]}} for n, entry in enumerate(corpus["dev"])
    ]
    with backend() as server:
        body = {"project": str(project.id), "label_config": CONFIG, "tasks": unseen[:10]}
        results = httpx.post(f"{server.url}/predict", json=body, timeout=100).json()["results"]
    assert [0 < result["score"] < 1 for result in results] == [True] * 10
