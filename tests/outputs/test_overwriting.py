"""Which files a command replaces, and which options it takes twice."""

import json
from pathlib import Path

import pandas as pd
import pytest
import typer

from lewidi_plugin.cli import app
from lewidi_plugin.models.evaluation import cross_validation
from tests.support.texts import simulated_frame

TRAIN = "train votes.csv --encoder=tfidf -o"


@pytest.fixture(autouse=True)
def votes(own_folder):
    simulated_frame(30, noise=0.5).to_csv("votes.csv", index=False)


def assert_needs_force(lewidi, *command):
    before = Path(command[-1]).read_bytes()
    assert "add --force" in lewidi(*command).refusal()
    assert Path(command[-1]).read_bytes() == before


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"aggregate votes.csv -o ben.{end}"
            for end in ("csv", "tsv", "json", "jsonl", "parquet")
        ),
        "aggregate votes.csv --report ben.html",
        f"{TRAIN} ben.model",
    ],
)
def test_only_our_own_output_is_replaced(lewidi, command):
    *_, name = command = command.split()
    for contents in (b"item,annotator,label\n1,ben,x\n", b"\xff\x00", b"[1]"):
        Path(name).write_bytes(contents)
        assert_needs_force(lewidi, *command)
    assert lewidi(*command, "--force").status == 0
    assert lewidi(*command).status == 0


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet", "out.json"])
def test_other_options_make_no_table_foreign(lewidi, name):
    Path(name).touch()
    for options in ("--keep=text --labels=0,1,2,3", "--adjudicator=p0", "--min-votes=99", ""):
        run = lewidi("aggregate", "votes.csv", "-o", name, *options.split())
        assert run.status == 0, run.err


@pytest.mark.parametrize("column", ["notes", "p_value", "support", ""])
def test_a_table_with_an_added_column_is_not_ours(lewidi, column):
    for name in ("out.csv", "out.parquet", "out.jsonl"):
        lewidi("aggregate", "votes.csv", "-o", name)
    pd.read_csv("out.csv").assign(**{column: 0.3}).to_csv("out.csv", index=False)
    pd.read_parquet("out.parquet").assign(**{column: 0.3}).to_parquet("out.parquet")
    *rows, last = Path("out.jsonl").read_text().splitlines()
    Path("out.jsonl").write_text("\n".join([*rows, json.dumps(json.loads(last) | {column: 0.3})]))
    for name in ("out.csv", "out.parquet", "out.jsonl"):
        assert_needs_force(lewidi, "aggregate", "votes.csv", "-o", name)


def test_lewidi_json_can_be_raw_votes(lewidi):
    lewidi("aggregate", "votes.csv", "-o", "out.json")
    entries = json.loads(Path("out.json").read_text())
    entries["1"]["other_info"] = {"annotators group": "a,b,c"}
    Path("out.json").write_text(json.dumps(entries))
    assert_needs_force(lewidi, "aggregate", "votes.csv", "-o", "out.json")


def test_a_plan_is_replaced_only_by_force(lewidi):
    command = ["plan", "votes.csv", "--budget=5", "-o", "plan.json"]
    assert lewidi(*command).status == 0
    assert_needs_force(lewidi, *command)
    assert_needs_force(lewidi, "aggregate", "votes.csv", "-o", "plan.json")
    assert_needs_force(lewidi, *TRAIN.split(), "plan.json")
    assert lewidi(*command, "--force").status == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ranks.png", "ranks.pdf"])
def test_a_plot_replaces_only_a_plot(lewidi, monkeypatch, name):
    monkeypatch.setattr(cross_validation, "EVALUATION_FOLDS", 2)
    monkeypatch.setattr(cross_validation, "MAX_PROCESSES", 1)
    command = ["evaluate", "votes.csv", "--encoder=tfidf", "--models=pooled", "--plot", name]
    Path(name).write_text("A drawing.")
    assert_needs_force(lewidi, *command)
    assert lewidi(*command, "--force").status == 0
    assert lewidi(*command).status == 0


def test_not_even_force_replaces_an_input(lewidi):
    lewidi("export", "votes.csv", "-o", "set")
    lewidi(*TRAIN.split(), "model")
    Path("lewidi.toml").write_text("min_votes = 2")
    Path("link.csv").symlink_to("votes.csv")
    for command in (
        "aggregate votes.csv -o link.csv",
        "aggregate set -o set/data/train.parquet",
        "aggregate set -o set/lewidi.json",
        "plan votes.csv --budget=1 -o votes.csv",
        f"{TRAIN} lewidi.toml",
        f"{TRAIN} model --pretrained=model",
    ):
        assert "is an input" in lewidi(*command.split(), "--force").refusal(), command


def test_no_option_of_any_command_replaces_itself():
    group = typer.main.get_command(app)
    tried = 0
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        options = [one for one in command.params if one.param_type_name == "option"]
        for option in (one for one in options if not one.multiple and not one.is_flag):
            with pytest.raises(ValueError, match="is given 2 times"):
                command.make_context(name, [option.opts[0], "2", option.opts[-1], "3"])
            tried += 1
    assert tried > 100


@pytest.mark.parametrize(
    "options",
    ["--cluster=a --cluster b", "-o a.csv --output=b.csv", "--weight=p0=1 --weight=p0=2"],
)
def test_a_second_value_is_refused(lewidi, options):
    assert "Give it on" in lewidi("aggregate", "votes.csv", *options.split()).refusal()


def test_what_can_be_repeated_all_counts(lewidi):
    options = ["--group=g=p0", "--group=g=p1", "--json", "--json", "--weight=p0=2", "--weight=p0=2"]
    groups = lewidi("aggregate", "votes.csv", *options).json["controls"]["label"]["groups"]
    assert groups["g"]["members"] == ["p0", "p1"]
