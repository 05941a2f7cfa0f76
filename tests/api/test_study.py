"""Python gives what the commands give, with the caller's own ids and labels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from lewidi_plugin import Analysis, InputError, Votes, analyse, example_votes, load, load_model
from tests.support.files import export
from tests.support.kinds import EXAMPLES, config_of, simulated_team

GROUPS = {"community": ["cai"]}


def test_the_json_the_labels_and_the_data_set_are_the_commands(lewidi):
    example_votes().to_csv("votes.csv", index=False)
    command = ["votes.csv", "--group=community=cai"]
    printed = lewidi("aggregate", *command, "--by=dialect", "-o", "theirs.csv", "--json").json
    study = load(example_votes(), groups=GROUPS, by="dialect")
    assert study.to_dict()["controls"] == printed["controls"]
    study.write_labels("ours.csv")
    assert Path("ours.csv").read_bytes() == Path("theirs.csv").read_bytes()
    assert lewidi("export", *command, "--with-groups", "-o", "theirs").status == 0
    study.export("ours", with_groups=True)
    names = [sorted(one.name for one in Path(own).rglob("*")) for own in ("ours", "theirs")]
    assert names[0] == names[1]
    assert load("ours")["label"].agreement == study["label"].agreement


@pytest.mark.parametrize(
    "ids",
    [
        [30, 4, 100],
        ["007", "7", "x"],
        [1.5, 2.0, 2.25],
        list(pd.date_range("2026-01-01", periods=3)),
        [("a", 1), ("a", 2), ("b", 1)],
    ],
    ids=str,
)
@pytest.mark.parametrize("labels", [[0, 1], [False, True], ["no", "yes"], [0.5, 1.0]], ids=str)
def test_ids_and_labels_keep_their_type(ids, labels):
    given = [labels[0], labels[1], labels[1]]
    frame = pd.DataFrame({"item": ids * 2, "annotator": [7] * 3 + [8] * 3, "label": given * 2})
    for analysis in (load(frame)["label"], analyse(Votes.from_frame(frame))):
        assert type(analysis) is Analysis
        found = analysis.to_frame()["label"]
        assert found.to_dict() == dict(zip(ids, given, strict=True))
        assert found.dtype == frame["label"].dtype
        assert analysis.to_frame("soft").columns.tolist() == labels
        assert analysis.to_frame("annotators").index.tolist() == [7, 8]


def test_a_wide_frame_is_indexed_as_it_was():
    frame = pd.DataFrame({"Ana": ["pos", "neg", "pos"], "Ben": ["pos", "neg", None]}, [9, 5, 7])
    found = load(frame)["label"].to_frame()
    assert frame.join(found)["votes"].tolist() == [2, 2, 1]
    assert frame.join(found)["label"].tolist() == frame["Ana"].tolist()


def test_several_columns_as_the_item_give_an_index_of_several_levels():
    frame = example_votes().assign(
        doc=lambda own: own["item"] // 10, line=lambda own: own["item"] % 10
    )
    found = load(frame.drop(columns="item"), columns={"item": ["doc", "line"]})["label"].to_frame()
    assert frame.join(found["votes"], on=["doc", "line"])["votes"].eq(3).all()


def test_a_tie_that_nobody_decides_has_no_label():
    frame = pd.DataFrame({"item": [1, 1, 2], "annotator": ["a", "b", "a"], "label": [0, 1, 1]})
    found = load(frame, ties="none")["label"].to_frame()
    assert (found["label"].tolist(), found["tied"].tolist()) == ([pd.NA, 1], [True, False])


@pytest.mark.parametrize("kind", EXAMPLES)
def test_every_kind_has_every_table(kind):
    Path("config.xml").write_text(config_of(EXAMPLES[kind]))
    options = {"groups": {"community": [3]}, "adjudicators": [4], "label_config": "config.xml"}
    source = export("export.json", *simulated_team(EXAMPLES[kind]))
    study = load(source, rounds="round", model_annotators=["column:machine"], **options)
    words = study["words"]
    assert words.to_frame()["votes"].tolist() == [3] * 60
    assert len(words.to_frame("votes")) == 180
    rows = {"annotators": 3, "groups": 2, "rounds": 2, "model_annotators": 1}
    assert {name: len(words.to_frame(name)) for name in rows} == rows
    assert len(words.to_frame("breakdown", by="side")) == 2
    assert words.to_frame("agreement").loc["krippendorff_alpha", "value"] == words.alpha.value
    assert words.to_frame("labels").index.nunique() == 60
    assert len(words.plan(budget=5).to_frame()) == 5
    study.report("report.html")
    assert "180 votes" in repr(study)
    assert "180 votes" in words._repr_html_()


def test_a_summary_shows_names_as_text():
    frame = example_votes().replace({"harsh": "<script>"})
    assert "<script>" not in load(frame)._repr_html_()


def test_a_plan_counts_as_its_file_does():
    plan = load(example_votes())["label"].plan(budget=10)
    plan.save("plan.json")
    with pytest.raises(InputError, match="force"):
        plan.save("plan.json")
    studies = [load(example_votes(), plans=[one]).to_dict() for one in (plan, "plan.json")]
    assert studies[0] == studies[1]


def test_a_model_predicts_as_the_command_does(lewidi):
    frame = example_votes().assign(label=lambda own: own["label"].eq("harsh").astype(int))
    model = load(frame, groups=GROUPS)["label"].train(encoder="tfidf")
    texts = pd.Series(["The cook was loud.", None, "The nurse was kind."], ["a", "b", "c"])
    found = model.predict_proba(texts)
    assert (found.index.tolist(), found.columns.tolist()) == (["a", "b", "c"], [0, 1])
    assert found.loc["b"].isna().all()
    assert model.predict_proba(texts, group="community").loc["a", 1] > found.loc["a", 1]
    model.save("tone.model")
    assert load_model("tone.model").predict_proba(texts).to_numpy() == approx(
        found.to_numpy(), nan_ok=True
    )

    table = texts.rename("text").rename_axis("code").reset_index().assign(note=["=1+1", "", "007"])
    table.to_csv("new.csv", index=False)
    for suffix, read in {"csv": pd.read_csv, "parquet": pd.read_parquet}.items():
        assert lewidi("predict", "tone.model", "new.csv", "-o", f"out.{suffix}").status == 0
        written = read(f"out.{suffix}")
        assert list(written)[:3] == ["code", "text", "note"]
        assert written["note"].tolist()[::2] == ["'=1+1" if suffix == "csv" else "=1+1", "007"]
        assert written["p_1"].to_numpy(float) == approx(found[1].to_numpy(), nan_ok=True)
    assert "--force" in lewidi("predict", "tone.model", "out.parquet", "-o", "new.csv").refusal()


def test_predictions_keep_the_types_of_json(lewidi):
    load(example_votes())["label"].train(encoder="tfidf").save("tone.model")
    record = {"id": 5, "text": "The cook was rude.", "meta": {"score": 0.5}, "label": None}
    records = [record | {"reply_to": one} for one in (2**60 + 1, None, 1.2345678901e-12)]
    Path("new.jsonl").write_text("".join(f"{json.dumps(one)}\n" for one in records))
    assert lewidi("predict", "tone.model", "new.jsonl", "-o", "out.jsonl").status == 0
    written = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert [{key: one[key] for key in records[0]} for one in written] == records
    assert lewidi("predict", "tone.model", "new.jsonl", "-o", "out.csv").status == 0
    assert f",{2**60 + 1}," in Path("out.csv").read_text()


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        (
            lambda: load(example_votes().rename(columns={"label": "tone"})),
            "columns={'label': 'tone'}",
        ),
        (lambda: load(example_votes(), groups={"a": ["dee"]}), "dee"),
        (lambda: load(example_votes(), groups=["cai"]), "as a dict"),
        (lambda: load(example_votes(), by="age"), "age"),
        (lambda: load(example_votes(), groups=GROUPS).export("out"), "with_groups=True"),
        (lambda: load(example_votes())["tone"], "'label'"),
        (lambda: load(example_votes())["label"].to_frame("breakdown"), "by"),
        (lambda: load(example_votes())["label"].to_frame("nothing"), "'soft'"),
        (lambda: load(example_votes())["label"].to_frame(scheme="nothing"), "votes"),
        (lambda: load(example_votes())["label"].plan(), "budget"),
        (lambda: load(np.zeros((2, 2))), "DataFrame"),
    ],
)
def test_an_error_names_the_keyword_and_no_flag(slip, advice):
    with pytest.raises(InputError) as caught:
        slip()
    assert advice in str(caught.value)
    assert "--" not in str(caught.value)


def test_a_live_project(studio, lewidi):
    project = studio.project(*(studio.task(votes, votes) for votes in ["pos pos neg", "neg neg"]))
    study = load(project=project.id)
    assert study["regard"].to_frame()["label"].tolist() == ["Positive", "Negative"]
    printed = lewidi("aggregate", "--project", project.id, "--json").json
    assert study.to_dict()["controls"] == printed["controls"]


def test_data_fields_and_an_ordered_categorical_keep_their_types():
    frame = example_votes().assign(batch=lambda own: own["item"] % 3)
    frame["label"] = pd.Categorical(frame["label"], ["harsh", "mild", "fine"], ordered=True)
    tone = load(frame)["label"]
    assert (tone.votes.scale, tone.to_frame("soft").columns.tolist()) == (
        "ordinal",
        ["harsh", "mild", "fine"],
    )
    assert tone.to_frame(keep=["batch"])["batch"].tolist()[:3] == [1, 2, 0]
    assert tone.to_frame("breakdown", by="batch").index.tolist() == [0, 1, 2]
