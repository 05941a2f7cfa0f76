"""Rulings from the queue and the command, for every kind of answer."""

import html
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from lewidi_plugin import example_votes, load
from lewidi_plugin.data.rulings import KeptRuling
from lewidi_plugin.outputs.pages.review_page import Desk
from lewidi_plugin.study.books import FileBook
from lewidi_plugin.study.source import Session, Source
from tests.support.files import export, task
from tests.support.kinds import EXAMPLES, config_of, simulated_team
from tests.support.pages import Site, words_of

BOOK = "--rulings=rulings.csv"
TABLE = """\
item,annotator,label,text,reason
all,ana,a,All agree.,
all,ben,a,All agree.,
all,cai,a,All agree.,
mild,ana,a,Ben differs.,
mild,ben,b,Ben differs.,
mild,cai,a,Ben differs.,
tie,ana,a,Cai differs.,
tie,ben,a,Cai differs.,
tie,cai,b,Cai differs.,I have <b>heard</b> it.
"""


class Lead:
    """Uses the queue's form as a browser without script does."""

    def __init__(self, *paths, name="lead", **options):
        options = {"rulings": Path("rulings.csv")} | options
        source = Source([Path(one) for one in paths], [], options, [], Session())
        study = source.load(may_rule=True)
        self.site = Site(study, Desk(source.book(study), name, "the key"))
        self.open("review")

    def open(self, address):
        self.site.pages.has_new_rulings()
        self.page = self.site.html(address)

    @property
    def fields(self):
        found = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', self.page)
        return {name: html.unescape(value) for name, value in found}

    @property
    def words(self):
        return words_of(self.page.partition("<script>")[0])

    def press(self, **pressed):
        form = {
            name: [own] if isinstance(own, str) else own
            for name, own in (self.fields | pressed).items()
        }
        reply = self.site.get("review", form)
        if reply.status == 303:
            self.open(reply.headers["Location"])
        else:
            self.page = reply.body.decode()
        return reply.status


@pytest.fixture
def lead():
    Path("votes.csv").write_text(TABLE)
    return Lead("votes.csv", groups={"community": ["cai"]})


def finals(lewidi, *options, source="votes.csv"):
    items = lewidi("aggregate", source, BOOK, *options, "--json").json["controls"]["label"]["items"]
    return {one["id"]: one["ruling"] for one in items if "ruling" in one}


def test_a_tie_between_groups_comes_first_with_each_persons_reason(lead):
    assert lead.fields["id"] == "tie"
    assert "community cai b I have <b>heard</b> it." in lead.words
    assert "2 to settle" in lead.words


def test_a_ruling_moves_on_and_is_counted_against_a_group(lead, lewidi):
    assert lead.press(label="a", note="=Why not.") == 303
    assert lead.fields["id"] == "mild"
    assert "community 1 of 1 ruling rest 0 of 1 ruling" in lead.words
    [(item, ruling)] = finals(lewidi).items()
    assert (item, ruling["label"], ruling["by"], ruling["note"]) == (
        "tie",
        "a",
        "lead",
        "=Why not.",
    )
    assert ruling["stale"] is False
    assert "'=Why not." in Path("rulings.csv").read_text()


def test_undo_goes_back_through_rulings_and_skips_and_overwrites_nothing(lead, lewidi):
    lead.press(label="a")
    lead.open(f"review?id=tie&trail={lead.fields['trail']}")
    lead.press(label="b")
    lead.press(action="skip")
    assert "You skipped 1 item" in lead.words
    for item, ruled in [("mild", ["b"]), ("tie", ["a"]), ("tie", [])]:
        assert lead.press(action="undo") == 303
        assert lead.fields["id"] == item
        assert [one["label"] for one in finals(lewidi).values()] == ruled
    assert pd.read_csv("rulings.csv")["action"].tolist() == ["rule"] * 3 + ["withdraw"]


def test_the_second_of_two_leads_is_told_and_nothing_is_replaced(lead, lewidi):
    other = Lead("votes.csv", name="other", groups={"community": ["cai"]})
    lead.press(label="a")
    assert other.press(label="b") == 409
    assert "Nothing was stored" in other.words
    assert "lead ruled a" in other.words
    assert other.press(label="b") == 303
    assert finals(lewidi)["tie"]["by"] == "other"


def test_a_key_that_is_pressed_twice_rules_once(lead):
    form = {name: [value] for name, value in (lead.fields | {"label": "a"}).items()}
    assert [lead.site.get("review", form).status for _ in range(2)] == [303, 303]
    assert len(pd.read_csv("rulings.csv")) == 1


@pytest.mark.parametrize(
    ("wrong", "status"),
    [
        ({"key": ""}, 403),
        ({"key": "a guess"}, 403),
        ({"votes": "others"}, 409),
        ({"label": "c"}, 400),
        ({"note": "x" * 2_001}, 400),
        ({"id": "nothing"}, 404),
    ],
)
def test_a_wrong_form_stores_nothing(lead, wrong, status):
    assert lead.press(**{"label": "a"} | wrong) == status
    assert not Path("rulings.csv").exists()


def test_many_writers_lose_no_ruling():
    def write(author):
        book = FileBook(Path("rulings.csv"), "label")
        for item in range(15):
            book.add(KeptRuling("label", str(item), "a", author))

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, "wxyz"))
    assert pd.read_csv("rulings.csv")["author"].value_counts().tolist() == [15] * 4


def test_a_changed_vote_makes_it_stale_and_one_key_confirms_it(lead, lewidi):
    lead.press(label="b")
    Path("votes.csv").write_text(TABLE.replace("tie,ben,a", "tie,ben,b"))
    assert finals(lewidi)["tie"]["stale"] is True
    again = Lead("votes.csv", groups={"community": ["cai"]})
    again.open("review?id=tie")
    assert "Confirm b" in again.words
    again.press(label="b")
    assert finals(lewidi)["tie"]["stale"] is False


@pytest.mark.parametrize("kind", EXAMPLES)
def test_every_kind_is_ruled_and_the_queue_counts_as_the_figures_do(lewidi, kind):
    Path("config.xml").write_text(config_of(EXAMPLES[kind]))
    source = export("export.json", *simulated_team(EXAMPLES[kind], items=30))
    options = {"groups": {"community": ["3"]}, "adjudicators": ["4"], "label_config": "config.xml"}
    lead, ruled = Lead(source, **options), []
    for place in range(5):
        offers = re.findall(r'name="label" value="([^"]*)"', lead.page)
        ruled.append(lead.fields["id"])
        assert lead.press(label=offers[place % len(offers)]) == 303
    as_it_went = lead.words.partition("Whom the rulings")[2]
    assert "ruling" in as_it_went
    assert Lead(source, **options).words.partition("Whom the rulings")[2] == as_it_went

    flags = [source, BOOK, "--group=community=3", "--adjudicator=4", "--label-config=config.xml"]
    assert lewidi("export", *flags, "--with-groups", "-o", "dataset").status == 0
    here, published = (
        load(given, **own)["words"].to_frame().reset_index(drop=True)
        for given, own in ((source, options | {"rulings": "rulings.csv"}), ("dataset", {}))
    )
    assert here["decided_by"].eq("ruling").sum() == 5 + 3
    assert here[["label", "decided_by"]].equals(published[["label", "decided_by"]])


def test_the_command_rules_and_withdraws(lead, lewidi):
    command = ["rule", "votes.csv", "--item=tie"]
    assert "--rulings" in lewidi(*command, "--label=a").refusal()
    assert "no such file" in lewidi("aggregate", "votes.csv", BOOK).refusal()
    assert "'a', 'b'" in lewidi(*command, BOOK, "--label=c").refusal()
    assert "keeps no ruling" in lewidi(*command, BOOK, "--withdraw").refusal()
    assert lewidi(*command, BOOK, "--label=B", "--author=cai", "--json").json["label"] == "b"
    grouped = lewidi("aggregate", "votes.csv", BOOK, "--group=community=cai", "--json").json
    assert grouped["controls"]["label"]["counts"]["votes"] == 9
    assert (
        "is an input"
        in lewidi("aggregate", "votes.csv", BOOK, "-o", "rulings.csv", "--force").refusal()
    )
    assert lewidi(*command, BOOK, "--withdraw").status == 0
    assert finals(lewidi) == {}


@pytest.mark.parametrize(
    ("named", "ticks"), [(["a", "c"], ["a", "c"]), (["b;a"], ["a", "b"]), (["none"], [])]
)
def test_a_multiple_choice_is_ruled_by_its_ticks(lewidi, named, ticks):
    Path("votes.csv").write_text("item,annotator,label\n1,ana,a;b\n1,ben,c\n")
    labels = (f"--label={one}" for one in named)
    assert lewidi("rule", "votes.csv", BOOK, "--multiple", "--item=1", *labels).status == 0
    assert finals(lewidi, "--multiple")["1"]["label"] == ticks


def test_a_file_that_was_written_by_hand_is_read_and_keeps_its_columns(lead, lewidi):
    Path("rulings.csv").write_text("Our decisions\r\nID;Label;Meeting\r\ntie;b;3 May\r\n\r\n")
    assert lewidi("rule", "votes.csv", BOOK, "--item=mild", "--label=a").status == 0
    assert {item: own["label"] for item, own in finals(lewidi).items()} == {"tie": "b", "mild": "a"}
    assert pd.read_csv("rulings.csv")["Meeting"][0] == "3 May"


def test_a_file_of_votes_is_never_taken_for_one_of_rulings(lead, lewidi):
    run = lewidi("rule", "votes.csv", "--rulings=votes.csv", "--item=tie", "--label=a")
    assert "no file of rulings" in run.refusal()
    assert Path("votes.csv").read_text() == TABLE


def test_the_later_of_an_accounts_ruling_and_ours_holds(lewidi):
    rows = "item,annotator,label,updated_at\n" + "".join(
        f"{item},{who},{label},{year}-01-01\n"
        for item, year in (("past", 2020), ("future", 2999))
        for who, label in (("ana", "a"), ("ben", "b"), ("judge", "a"))
    )
    Path("votes.csv").write_text(rows)
    for item in ("past", "future"):
        lewidi("rule", "votes.csv", BOOK, "--adjudicator=judge", f"--item={item}", "--label=b")
    found = finals(lewidi, "--adjudicator=judge")
    assert {item: own["label"] for item, own in found.items()} == {"past": "b", "future": "a"}


def test_nothing_that_is_shared_has_a_reason_a_note_or_who_ruled(lead, lewidi):
    lewidi(
        "rule", "votes.csv", BOOK, "--item=tie", "--label=a", "--note=Private", "--author=Hinewai"
    )
    assert lewidi("export", "votes.csv", BOOK, "-o", "dataset").status == 0
    printed = lewidi("aggregate", "votes.csv", BOOK, "--anonymise", "--json", "--report=r.html").out
    files = [
        one.read_text()
        for one in (Path("r.html"), *Path("dataset").rglob("*.*"))
        if one.suffix != ".parquet"
    ]
    assert not re.search("Private|Hinewai|heard", " ".join([printed, *files]))


def test_a_text_box_beside_a_choice_is_that_persons_reason():
    given = task(1, "One.", "pos", "neg")
    box = {
        "from_name": "why",
        "to_name": "text",
        "type": "textarea",
        "value": {"text": ["Too", "sly"]},
    }
    given["annotations"][1]["result"].append(box)
    assert load(export("export.json", given))["regard"].to_frame("votes")["reason"].tolist() == [
        "",
        "Too\nsly",
    ]


@pytest.mark.usefixtures("unrendered_plots")
def test_all_outputs_agree_on_every_count(lewidi):
    example_votes().to_csv("votes.csv", index=False)
    lead = Lead("votes.csv", groups={"community": ["cai"]})
    for label in ("fine", "harsh", "fine"):
        lead.press(label=label)
    flags = ["votes.csv", BOOK, "--group=community=cai"]
    printed = lewidi("aggregate", *flags, "-o", "labels.csv", "--report=report.html").out
    assert lewidi("export", *flags, "--with-groups", "-o", "dataset").status == 0

    labels = pd.read_csv("labels.csv", index_col="item")
    theirs = example_votes().query("annotator == 'cai'").set_index("item")["label"]
    is_lost = labels["label"] != theirs
    lost, ties = is_lost.sum(), (is_lost & labels["tied"]).sum()
    left = example_votes().groupby("item")["label"].nunique().gt(1).sum() - 3
    assert 0 < ties < lost

    group = lewidi("aggregate", *flags, "--json").json["controls"]["label"]["groups"]["community"]
    assert (group["overruled"]["final"], group["overruled_in_ties"]["final"]) == (lost, ties)
    site, report = (
        Lead("votes.csv", groups={"community": ["cai"]}).site,
        words_of(Path("report.html").read_text()),
    )
    for text in (printed, report, Path("dataset/README.md").read_text(), site.words("groups")):
        assert f"{lost} ({ties} ties)" in text
    for text in (report, site.words(""), site.words("groups")):
        assert f"“community” loses {lost} of 120 items, {ties} of them ties" in text
    for text in (
        " ".join(printed.split()),
        report,
        site.words(""),
        Path("dataset/README.md").read_text(),
    ):
        assert f"Still to settle: {left} contested items" in text
    assert f"{left} to settle" in site.words("review")
    assert f"{left} to settle" in lead.words
    assert f"{lost} items of 120" in site.words("items?overruled=community&scheme=final")


@pytest.mark.parametrize("page", ["", "review", "items", "item?id=tie", "annotators", "groups"])
def test_no_code_name_stands_before_the_method(lead, page):
    before = lead.site.html(page).partition('<details class="fold">')[0].partition("<script>")[0]
    assert not re.search(r"\w_\w|balanced|scheme", words_of(before))


def test_annotators_are_searched_and_sorted(shared):
    site = Lead(shared / "lewidi/MD-Agreement_dev.json").site

    def names(query):
        return re.findall(r"annotator\?name=(\w+)", site.html(f"annotators?{query}"))

    people = site.pages._study["label"].analysis.annotators
    assert names("name=ANN70") == [one for one in names("name=ANN70") if "Ann70" in one] != []
    assert people[names("sort=votes")[0]].votes == max(one.votes for one in people.values())
    assert people[names("sort=-votes")[0]].votes == min(one.votes for one in people.values())


def test_the_two_ways_in_which_someone_departs_open_two_lists(shared):
    site = Lead(shared / "lewidi/HS-Brexit_train.json").site
    links = re.findall(r'href="(\./items\?[^"]*gave[^"]*)"', site.html("annotator?name=Ann5"))
    assert [
        site.words(html.unescape(link)).partition(" items of")[0].split()[-1] for link in links
    ] == ["152", "5"]


@pytest.mark.parametrize(
    ("votes", "typed", "read"),
    [
        (("no", "yes"), "YES", "yes"),
        (("no", "yes"), "yess", None),
        (("no", "yes"), '["yes"]', None),
        (("1", "5"), "3", "3"),
        (("1", "5"), "44", None),
        (("a", "a;b"), "B; a", ["a", "b"]),
        (("a", "a;b"), "none", []),
        (("a", "a;b"), "a;c", None),
    ],
)
def test_a_typed_ruling_is_held_to_the_votes_labels(lewidi, votes, typed, read):
    rows = [(item, name, label) for item in "12" for name, label in zip("xy", votes, strict=True)]
    pd.DataFrame(rows, columns=["item", "annotator", "label"]).to_csv("votes.csv", index=False)
    pd.DataFrame({"Item": [1, 2], "Label": [typed, ""]}).to_csv("rulings.csv", index=False)
    run = lewidi("aggregate", "votes.csv", BOOK, "--json", *["--multiple"] * (";" in votes[1]))
    if read is None:
        assert "rulings.csv: the ruling on item '1'" in run.refusal()
    else:
        first, second = run.json["controls"]["label"]["items"]
        assert (first["ruling"]["label"], second.get("ruling")) == (read, None)


def test_a_digit_is_its_own_key_and_groups_that_are_split_alike_do_not_tie():
    Path("votes.csv").write_text("item,annotator,label\n1,a,0\n1,b,3\n1,c,0\n1,d,3\n")
    lead = Lead("votes.csv", scale="ordinal", groups={"one": ["a", "b"]})
    assert re.findall(r'value="(\d)" data-key="(\d)"', lead.page) == [("0", "0"), ("3", "3")]
    assert "The groups tie" not in lead.words


def test_a_refusal_keeps_the_note_and_shows_the_item_that_it_is_about(lead):
    other = Lead("votes.csv", name="other", groups={"community": ["cai"]})
    other.press(label="a")
    assert lead.press(label="b", note="A long thought") == 409
    assert ">A long thought</textarea>" in lead.page
    lead.press(label="b")
    assert other.press(action="undo") == 409
    assert (other.fields["id"], "lead ruled b" in other.words) == ("tie", True)


@pytest.mark.parametrize("second", [["--label=b"], ["--withdraw"]])
def test_pages_on_a_file_with_replaced_rulings_are_not_behind_it(lead, lewidi, second):
    for given in (["--label=a"], second):
        lewidi("rule", "votes.csv", BOOK, "--item=tie", *given)
    assert len(Path("rulings.csv").read_text().splitlines()) == 3
    assert not Lead("votes.csv").site.pages.has_new_rulings()
