"""Spans in the terminal, the table, the data set, the report and the pages."""

import csv
import json
from pathlib import Path

import pandas as pd
import pytest

from tests.outputs.test_pages import assert_no_link_is_dead, site_of
from tests.releases.comparing import assert_kept
from tests.support.files import export
from tests.support.spans import marked_task
from tests.support.studio import choice

TEXT = "=Mail me@example.com, you <b>lazy</b> and loud lot"
OPTIONS = ["--group=community=3", "--adjudicator=4", "--ties=group:community"]


@pytest.fixture
def source():
    votes = (["lazy:A"], ["lazy:A"], ["=Mail:B b", "lazy:A", "loud lot:B b"])
    return export(
        "e.json",
        marked_task(TEXT, *votes),
        marked_task("Ruled on.", ["Ruled:A"], [], [], ["Ruled on:A"]),
        marked_task("Nothing here.", [], [], []),
    )


def test_the_summary(lewidi, source):
    summary = " ".join(lewidi("aggregate", source, *OPTIONS).out.split())
    assert "words (6 spans): 3 items, 3 annotators, 9 votes" in summary
    assert "Exact F1 0.50" in summary
    assert "“community” marked 2 spans that no other group touched, 67% of its own." in summary
    assert "Rulings decide 1 item." in summary


def test_the_table_has_a_row_for_each_span(lewidi, source):
    lewidi("aggregate", source, *OPTIONS, "-o", "spans.csv", "--keep=text")
    rows = list(csv.DictReader(Path("spans.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["text"], row["support"], row["decided_by"]) for row in rows] == [
        ("'=Mail", "0.5", "tie"),
        ("lazy", "1.0", "tie"),
        ("loud lot", "0.5", "tie"),
        ("Ruled on", "1.0", "ruling"),
        ("", "", "unanimous"),
    ]
    assert rows[-2]["data.text"] == "Ruled on."
    lewidi("aggregate", source, "--scheme=votes", "--scheme=dawid_skene", "-o", "spans.parquet")
    assert set(pd.read_parquet("spans.parquet").scheme) == {"votes", "dawid_skene"}
    assert "holds no spans" in lewidi("aggregate", source, "-o", "spans.json").refusal()
    assert "no scheme 'mace'" in lewidi("aggregate", source, "--scheme=mace").refusal()


def test_the_data_set_has_offsets_and_tags_and_gives_its_results_again(lewidi, source):
    run = lewidi("export", source, *OPTIONS, "--with-groups", "--splits=1,0,0", "-o", "set")
    assert run.status == 0, run.err
    first, *_ = map(json.loads, Path("set/spans/train.jsonl").read_text().splitlines())
    assert first["text"] == TEXT.replace("me@example.com", "xx@xxxxxxx.xxx")
    assert [first["text"][one["start"] : one["end"]] for one in first["hard_votes"]] == ["lazy"]
    conll = Path("set/spans/train.conll").read_text()
    assert "loud\tB-B_b\nlot\tI-B_b\n\nRuled\tB-A\non\tI-A\n.\tO\n\n" in conll
    assert "token-classification" in Path("set/README.md").read_text()

    before, again = (
        lewidi("aggregate", *arguments, "--json").json["spans"]["words"]
        for arguments in ([source, *OPTIONS], ["set"])
    )
    for item in before["items"]:
        item.get("ruling", {}).pop("by", None)
    for key in ("agreement", "counts", "items", "disagreements"):
        assert_kept(before[key], again[key])


def test_without_groups_the_data_set_has_no_balanced_spans(lewidi, source):
    lewidi("export", source, *OPTIONS, "--without-groups", "--splits=1,0,0", "-o", "set")
    table = pd.read_parquet("set/spans/train.parquet")
    assert [name for name in table if "balanced" in name or name == "groups"] == []
    assert {"hard_final", "decided_by", "tags"}.isdisjoint(table)
    assert "B-A" in table.tags_votes[0]
    assert table.ruling.notna().tolist() == [False, True, False]
    assert [file.name for file in Path("set/spans").glob("*.conll")] == ["train.votes.conll"]
    for arguments in (["set"], [source, *OPTIONS, "--anonymise"]):
        found = lewidi("aggregate", *arguments, "--json", "--report=r.html").json["spans"]["words"]
        assert list(found["items"][0]["hard"]) == list(found["ties"]) == ["votes", "dawid_skene"]


@pytest.mark.slow
def test_datasets_loads_choices_and_spans(lewidi, source, tmp_path):
    import datasets

    tasks = json.loads(Path(source).read_text())
    for annotation in (one for task in tasks for one in task["annotations"]):
        annotation["result"].append(choice("neg"))
    lewidi("export", export("both.json", *tasks), "--splits=1,0,0", "-o", "set")
    options = {"split": "train", "cache_dir": str(tmp_path / "cache")}
    assert datasets.load_dataset("set", **options)[0]["hard_votes"] == "neg"
    for loaded in (
        datasets.load_dataset("set", "words", **options),
        datasets.Dataset.from_json("set/spans/train.jsonl", cache_dir=options["cache_dir"]),
    ):
        assert loaded[0]["tags"][loaded[0]["tokens"].index("lazy")] == "B-A"
    found = lewidi("aggregate", "set", "--json").json
    assert (
        found["controls"]["regard"]["counts"]["votes"] == found["spans"]["words"]["counts"]["votes"]
    )


def test_the_pages(source):
    site = site_of(Path(source), groups={"community": ["3"]}, adjudicators=["4"])
    assert_no_link_is_dead(site)
    assert site.listed("items?only_by=community") == ["1"]
    assert site.listed("items?annotator=1&alone=1") == ["2"]
    assert site.listed("items?label=B+b") == ["1"]
    page = site.html("item?id=1")
    assert '<mark class="shade-4">lazy</mark><sub><bdi>A 100%' in page
    assert '<mark class="shade-2">loud lot</mark><sub><bdi>B b 50%' in page
    assert "loud lot" in site.get("items.csv?only_by=community").body.decode() + site.words(
        "groups"
    )


def test_with_no_span_at_all_every_output_works(lewidi, tmp_path):
    from tests.support.spans import SPANS_ONLY

    Path("config.xml").write_text(SPANS_ONLY)
    for tasks in ([], [marked_task("")], [marked_task("", [], [])], [marked_task("A b.", [], [])]):
        source = [export("e.json", *tasks), "--label-config=config.xml"]
        for options in (["--json"], ["--report=r.html", "-o", "o.parquet"]):
            run = lewidi("aggregate", *source, *options)
            assert run.status == 0, run.err
        assert_no_link_is_dead(site_of(Path("e.json"), label_config=Path("config.xml")))
