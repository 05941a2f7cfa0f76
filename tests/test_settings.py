import subprocess
import sys
from pathlib import Path

import pytest

import lewidi_plugin
from lewidi_plugin import InputError
from lewidi_plugin.environment import Environment
from lewidi_plugin.settings import load_settings


def load(text, project=None):
    Path("lewidi.toml").write_text(text, encoding="utf-8-sig")
    return load_settings(Environment.read(), project)


def test_a_project_overrides_the_defaults_and_an_option_overrides_both():
    text = """
        min_votes = 3
        threshold = 1
        [projects.3]
        min_votes = 4
        groups = { community = [2, "a@example.com"] }
        controls.safe.threshold = 2
    """
    assert (load(text).min_votes, load(text, 4).groups) == (3, {})
    settings = load(text, 3)
    assert (settings.min_votes, settings.groups["community"]) == (4, ["2", "a@example.com"])
    assert [settings.for_control(name).threshold for name in ("safe", "other")] == [2, 1]
    assert settings.overridden(threshold=5, min_votes=None).for_control("safe").threshold == 5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "[projects.3]\ngruops = {}",
            "`projects.3.gruops` in lewidi.toml: there is no such setting",
        ),
        ("blind_fraction = 2", "blind_fraction"),
        ("format = 2", "format"),
        ("min_votes = ", "line 1|end of document"),
    ],
)
def test_wrong_settings(text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)


@pytest.mark.parametrize(
    "text", ['groups = { whanau = ["a"], whanau = ["b"] }', 'whanau = ["a"]', "groups.whanau = 1"]
)
def test_a_mistake_near_a_group_is_logged_without_its_name(text):
    with pytest.raises(InputError, match="whanau") as refusal:
        load(text)
    assert "whanau" not in refusal.value.anonymous


def test_a_wrong_environment(lewidi, monkeypatch):
    monkeypatch.setenv("LEWIDI_CONFIG", "missing.toml")
    assert "missing.toml" in lewidi("aggregate", "votes.csv").refusal()
    monkeypatch.setenv("PORT", "http")
    assert "Correct PORT" in lewidi("serve").refusal()


def test_the_public_names():
    names = lewidi_plugin.__all__
    assert [getattr(lewidi_plugin, name).__name__ for name in names] == names


def test_the_statistics_load_the_slow_parts_of_scipy_only_to_use_them():
    script = """
import sys, lewidi_plugin.study.study, lewidi_plugin.outputs.files.label_formats
assert not {"scipy.linalg", "scipy.special", "scipy.stats"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.slow
def test_nothing_heavy_is_imported_until_it_is_used():
    script = """
import sys, lewidi_plugin.cli
assert not {"numpy", "pandas"} & set(sys.modules)
import lewidi_plugin.server.app, lewidi_plugin.workers.jobs, lewidi_plugin.readers.sources
assert not {"torch", "sklearn", "crowdkit", "onnxruntime", "label_studio_sdk"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    ("flags", "toml"),
    [
        ("--people=people.csv --group-by=side", 'people = "people.csv"\ngroup_by = "side"'),
        ("--where=split=a", 'reading.where = ["split=a"]'),
        ("--column=item=prompt", 'reading.columns = { item = "prompt" }'),
    ],
)
def test_a_setting_does_what_its_flag_does(lewidi, flags, toml):
    Path("people.csv").write_text("annotator,side\nana,in\nben,out\n")
    Path("votes.csv").write_text(
        "item,annotator,label,split,prompt\n1,ana,x,a,p\n1,ben,y,a,p\n2,ana,x,b,q\n2,ben,x,b,q\n"
    )
    without = lewidi("aggregate", "votes.csv", "--json").json
    with_flags = lewidi("aggregate", "votes.csv", *flags.split(), "--json").json
    Path("lewidi.toml").write_text(toml)
    assert lewidi("aggregate", "votes.csv", "--json").json == with_flags != without
