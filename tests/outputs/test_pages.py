"""What the pages say, and which items their filters find."""

import csv
import re
import threading
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest

from lewidi_plugin.errors import InputError
from lewidi_plugin.findings import breakdown as by_field
from lewidi_plugin.outputs.pages import source_pages
from lewidi_plugin.outputs.pages.source_pages import KeptPages, Reading
from lewidi_plugin.readers.source_file import ReadOptions
from lewidi_plugin.readers.sources import combine, read_files
from lewidi_plugin.settings import Settings
from lewidi_plugin.study.control import Resources
from lewidi_plugin.study.study import Study
from tests.support.pages import Site, links_of, words_of
from tests.support.services import eventually
from tests.support.snapshots import snapshot_of
from tests.support.texts import simulated_frame

TABLE = """\
item,text,topic,ana,ben,cai,lead
all,They all agree.,work,a,a,a,
three,Three ways.,home,a,b,c,
ruled,=A RULED one,work,a,a,b,a
lone,Cai alone.,Work ,a,a,b,
../pair?,Ben alone.,,c,b,c,
"""
TEAM = {"groups": {"community": ["cai"]}, "adjudicators": ["lead"]}


def site_of(*paths, label_config=None, **settings):
    options = ReadOptions(Settings(**settings, reading={"label_config": label_config}))
    answers = combine(read_files(paths, options), options)
    return Site(Study(answers, options.settings, Resources(with_quick_model=True)))


@pytest.fixture
def site(tmp_path):
    (tmp_path / "votes.csv").write_text(TABLE)
    return site_of(tmp_path / "votes.csv", **TEAM)


@pytest.mark.parametrize(
    ("query", "items"),
    [
        ("", ["lone", "three", "../pair?", "ruled", "all"]),
        ("sort=contested", ["three", "../pair?", "lone", "ruled", "all"]),
        ("sort=id", ["../pair?", "all", "lone", "ruled", "three"]),
        ("state=unsettled", ["lone", "three", "../pair?"]),
        ("state=settled", ["ruled", "all"]),
        ("state=ruled", ["ruled"]),
        ("overruled=community", ["lone", "three", "ruled"]),
        ("label=b&other_label=c", ["three", "../pair?"]),
        ("annotator=ben&alone=1", ["three", "../pair?"]),
        ("annotator=cai&gave=b&colleagues=a", ["lone", "ruled"]),
        ("annotator=cai&gave=a&colleagues=b", []),
        ("field=topic&value=WORK", ["lone", "ruled", "all"]),
        ("field=topic&value=(none)", ["../pair?"]),
        ("text=ALONE", ["lone", "../pair?"]),
        ("text=a.*", []),
        ("text=ai++ALO", ["lone"]),
        ("text=alone+cai", []),
        ("text=alone&overruled=community", ["lone"]),
    ],
)
def test_a_filter_finds_its_items_in_order_and_downloads_the_same(site, query, items):
    assert site.listed(f"items?{query}") == items
    assert re.search(rf"\b{len(items)} items?\b", site.words(f"items?{query}"))
    rows = csv.DictReader(site.get(f"items.csv?{query}").body.decode("utf-8-sig").splitlines())
    assert [row["item"] for row in rows] == items


def test_a_download_has_the_final_label_and_runs_no_formula(site):
    [row] = csv.DictReader(site.get("items.csv?state=ruled").body.decode("utf-8-sig").splitlines())
    assert (row["label"], row["decided_by"]) == ("a", "ruling")
    assert (row["group_community"], row["each_vote"]) == ("b", "ana: a; ben: a; cai: b")
    assert row["text"] == "'=A RULED one"


def test_paging_reaches_each_item_once_and_keeps_the_filter(tmp_path):
    simulated_frame(130, noise=0.5).to_csv(tmp_path / "votes.csv", index=False)
    site, seen, address = site_of(tmp_path / "votes.csv"), [], "items?text=cruel"
    while address:
        seen += site.listed(address)
        following = re.search(r'rel="next" href="([^"]+)"', site.html(address))
        address = following and following[1].replace("&amp;", "&")
    assert sorted(map(int, seen)) == list(range(0, 130, 2))
    assert "Page 6 of 6" in site.words("items?page=99")


def test_an_item_has_its_votes_labels_and_ruling(site):
    words = site.words("item?id=ruled")
    for part in ("=A RULED one", "lead ruled a.", "community cai b", "a 50% b 50%", "(a tie)"):
        assert part in words


def test_the_next_unsettled_item_goes_round(site):
    assert [site.listed(f"item?id={item}") for item in ("three", "lone", "ruled", "all")] == [
        ["../pair?"],
        ["three"],
        ["three"],
        ["lone"],
    ]


def test_an_item_has_the_label_of_a_model_that_did_not_see_it(tmp_path):
    frame = simulated_frame(60, noise=0)
    frame.loc[frame.item == 0, "label"] = 1
    frame.to_csv(tmp_path / "votes.csv", index=False)
    assert "did not see these votes. 0 0 " in site_of(tmp_path / "votes.csv").words("item?id=0")


def test_an_annotator_is_set_beside_the_rest_and_their_group(site):
    words = site.words("annotator?name=ben")
    assert "To differ is not to be wrong." in words
    # Ben gave b on two of five items. Ana and Cai gave it twice in ten votes, and Ana never.
    beside_all, beside_group = words.split("Beside their group")
    assert "b 40% 20% +20 points" in beside_all
    assert "b 40% 0% +40 points" in beside_group
    assert "On 2 items, no colleague gave their label" in words


def test_the_votes_of_an_open_task_are_hidden_until_asked_for():
    snapshot = snapshot_of("pos pos neg", "oth oth")
    site = Site(Study(snapshot.answers, snapshot.settings))
    assert site.listed("items") == ["1", "2"]
    assert "Other ×2" not in site.words("items")
    assert "Other" not in site.words("item?id=2")
    assert "Other" in site.words("item?id=2&votes=show")


def test_a_breakdown_is_computed_on_first_request_and_kept(site, monkeypatch):
    calls, breakdown = [], by_field.breakdown
    monkeypatch.setattr(
        by_field, "breakdown", lambda *given: calls.append(given[2]) or breakdown(*given)
    )
    assert '<option value="topic">' in site.html("breakdown")
    assert calls == []
    assert site.words("breakdown?by=topic") == site.words("breakdown?by=topic")
    assert calls == ["topic"]


@pytest.mark.parametrize(
    ("address", "status", "advice"),
    [
        ("nowhere", 404, "Check the address"),
        ("item?id=9", 404, "Look for it under Items"),
        ("item", 404, "Look for it under Items"),
        ("annotator?name=lead", 404, "See Annotators"),
        ("?control=other", 404, "There is no control"),
        ("items?page=-1", 400, "must be a number"),
        ("items?overruled=x", 400, "There are: 'community', 'rest'"),
        ("items.csv?label=x", 400, "There is no label"),
        ("items?value=work", 400, "Choose the data field"),
        ("items?field=topic", 400, "Give the value"),
        ("items?alone=1", 400, "Choose the annotator"),
        ("items?scheme=final", 400, "Choose the group"),
        ("annotators?sort=age", 400, "Sort by one of"),
        ("breakdown?by=x", 400, "Use one of"),
        ("report?by=x", 400, "Use one of"),
    ],
)
def test_a_wrong_address_gives_a_page_that_says_what_to_do(site, address, status, advice):
    reply = site.get(address)
    assert reply.status == status
    assert advice in words_of(reply.body.decode())
    assert "./items" in links_of(reply.body.decode())


def assert_no_link_is_dead(site):
    waiting, seen = ["./"], set()
    while waiting:
        address = waiting.pop()
        # One of each kind: the same page, with the same parameters and of the same control.
        parts = urlsplit(address)
        query = dict(parse_qsl(parts.query))
        kind = (parts.path, *query, query.get("control"))
        if kind not in seen and parts.path != "./report":
            seen.add(kind)
            waiting += links_of(site.html(address))
    assert {"./", "./items", "./annotators", "./groups", "./model"} <= {kind[0] for kind in seen}


@pytest.mark.parametrize(
    "rows", ["1,a,\n", "1,a,x\n", "1,a,x\n1,b,x\n2,a,x\n2,b,x\n", "1,a,x\n1,b,y\n"]
)
def test_with_hardly_any_votes_every_page_works(tmp_path, rows):
    (tmp_path / "votes.csv").write_text(f"item,annotator,label\n{rows}")
    assert_no_link_is_dead(site_of(tmp_path / "votes.csv"))


def test_every_kind_of_control_has_its_pages(shared):
    export = shared / "exports/three_controls.json"
    config = export.with_suffix(".xml")
    site = site_of(export, label_config=config, groups={"one": ["2"]}, adjudicators=["3"])
    assert_no_link_is_dead(site)


def test_a_text_that_is_the_id_is_no_title(tmp_path):
    frame = pd.DataFrame({"text": ["A slur."] * 2, "annotator": ["a", "b"], "label": ["x", "y"]})
    frame.to_csv(tmp_path / "votes.csv", index=False)
    site = site_of(tmp_path / "votes.csv", blur_text=True)
    assert "<title>Item no. 1 ·" in site.html("item?id=A+slur.")


class TestKeptPages:
    @pytest.fixture
    def source(self, monkeypatch):
        monkeypatch.setattr(source_pages, "PATIENCE_SECONDS", 0.2)
        monkeypatch.setattr(source_pages, "REST_FACTOR", 0)

        class Source:
            version, reads, is_readable = 1, 0, threading.Event()

            def read(self):
                self.is_readable.wait()
                self.reads += 1
                if (version := self.version) is None:
                    raise InputError("It is broken.")
                return Reading(version, lambda: self.version != version)

        Source.is_readable.set()
        return Source()

    def test_a_source_is_read_once_for_each_change(self, source):
        kept = KeptPages(source.read)
        assert [kept.current(), kept.current()] == [(1, None), (1, None)]
        assert source.reads == 1
        source.version = 2
        assert eventually(lambda: kept.current() == (2, None))
        assert source.reads == 2

    def test_the_old_pages_serve_while_a_large_source_is_read_and_say_so(self, source):
        kept = KeptPages(source.read)
        kept.current()
        source.version = 2
        source.is_readable.clear()
        pages, notice = kept.current()
        assert pages == 1
        assert "being counted" in notice
        source.is_readable.set()
        assert eventually(lambda: kept.current() == (2, None))

    def test_they_outlive_a_source_that_is_broken_for_a_while(self, source):
        kept = KeptPages(source.read)
        kept.current()
        source.version = None
        assert eventually(lambda: "It is broken." in kept.current()[1])
        source.version = 3
        assert eventually(lambda: kept.current() == (3, None))
