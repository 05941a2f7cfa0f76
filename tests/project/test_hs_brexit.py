"""A real corpus through a real server. Its texts are abusive, so no assertion prints them."""

import json
from pathlib import Path

import httpx
import krippendorff
import numpy as np
import pandas as pd
from pytest import approx
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from tests.support.oracles import crowd_kit_dawid_skene
from tests.support.services import backend
from tests.support.studio import choice

CONFIG = """<View><Text name="text" value="$text"/>
<Choices name="hate" toName="text"><Choice value="0"/><Choice value="1"/></Choices></View>"""


def test_hs_brexit(studio, lewidi, settings, shared):
    train, dev = (
        list(json.loads((shared / "lewidi" / f"HS-Brexit_{split}.json").read_bytes()).values())
        for split in ("train", "dev")
    )
    users = [
        studio.owner("POST", "users/", {"email": f"brexit{n}@example.com", "username": f"b{n}"})[
            "id"
        ]
        for n in range(1, 7)
    ]
    labels = np.array([entry["annotations"].split(",") for entry in train])
    tasks = [
        {
            "data": {"text": entry["text"]},
            "annotations": [
                {"completed_by": user, "result": [choice(label, control="hate")]}
                for user, label in zip(users, row.tolist(), strict=True)
            ],
        }
        for entry, row in zip(train, labels, strict=True)
    ]
    project = studio.project(*tasks, config=CONFIG, overlap=6)
    Path("config.xml").write_text(CONFIG)

    def sync_and_compare(groups):
        settings(groups=groups)
        assert lewidi("sync", project.id, "--json").json["unwritten"] == 0
        settings()
        options = [f"--group={name}={','.join(map(str, ids))}" for name, ids in groups.items()]
        export = project.export(Path("export.json"))
        found = lewidi("aggregate", export, "--label-config=config.xml", *options, "--json").json
        found, written = found["controls"]["hate"], project.results("hate")
        for stored, item in zip(written, found["items"], strict=True):
            assert (stored["hard"], stored["tied"]) == (item["hard"], item["tied"])
            assert stored["entropy"] == approx(item["entropy"], abs=1e-4)
            for scheme, soft in item["soft"].items():
                assert stored["soft"][scheme].get("1", 0) == approx(soft.get("1", 0), abs=0.0101)
        alpha = found["agreement"]["krippendorff_alpha"]
        assert (
            f"α {alpha['value']:.2f} ({alpha['low']:.2f} to {alpha['high']:.2f})"
            in project.get()["description"]
        )
        return found["agreement"], {
            s: np.array([w["soft"][s].get("1", 0) for w in written]) for s in written[0]["soft"]
        }

    agreement, soft = sync_and_compare({"target": users[:3], "control": users[3:]})
    hateful = labels.astype(int)
    assert agreement["fleiss_kappa"]["value"] == approx(fleiss_kappa(aggregate_raters(hateful)[0]))
    assert agreement["krippendorff_alpha"]["value"] == approx(
        krippendorff.alpha(hateful.T, level_of_measurement="nominal")
    )
    frame = (
        pd.DataFrame(hateful)
        .rename_axis(index="item", columns="annotator")
        .stack()
        .reset_index(name="label")
    )
    # crowd-kit has no smoothing, which moves a posterior by less than a material change here.
    assert soft["dawid_skene"] == approx(crowd_kit_dawid_skene(frame, 100)[:, 1], abs=0.01)

    with backend() as server:
        tasks = [{"id": 10**9 + n, "data": {"text": entry["text"]}} for n, entry in enumerate(dev)]
        body = {"project": str(project.id), "label_config": CONFIG, "tasks": tasks}
        results = httpx.post(f"{server.url}/predict", json=body, timeout=100).json()["results"]
    losses = [
        -np.log([r["score"], 1 - r["score"]])
        @ [share := entry["soft_label"][r["result"][0]["value"]["choices"][0]], 1 - share]
        for r, entry in zip(results, dev, strict=True)
    ]
    assert np.mean(losses) <= 0.298

    options = ["--project", project.id, f"--group=one={users[0]}", "--json"]
    items = lewidi("aggregate", *options).json["controls"]["hate"]["items"]
    balanced = [item["soft"]["balanced"].get("1", 0) for item in items]
    assert balanced == approx(hateful[:, 0] / 2 + hateful[:, 1:].mean(axis=1) / 2)
