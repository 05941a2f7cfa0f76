"""The report in Chromium."""

import base64
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.texts import simulated_frame

MARKUP = "<img src=x onerror=alert(1)></svg></style>$\\frac{"
ARABIC = "هذا نص عربي."
CUT_OFF_TABLES = """[...document.querySelectorAll(".table")].filter(
    box => box.firstElementChild.scrollWidth > box.clientWidth + 1 && box.clientWidth).length"""


@pytest.fixture
def opened(browser, lewidi):
    def open_report(*arguments):
        run = lewidi("aggregate", *arguments, "--report", "report.html")
        assert run.status == 0, run.err
        page, events = browser.new_page(viewport={"width": 360, "height": 700}), []
        for event in ("console", "pageerror", "dialog", "request"):
            page.on(event, lambda happening: events.append(happening))
        page.goto(address := Path("report.html").absolute().as_uri())
        assert [getattr(event, "url", event) for event in events] == [address]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate(CUT_OFF_TABLES) == 0
        return page

    return open_report


def plotted_text(page):
    sources = page.eval_on_selector_all("img", "images => images.map(image => image.src)")
    images = (base64.b64decode(source.partition(",")[2]) for source in sources)
    return " ".join(text for image in images for text in ElementTree.fromstring(image).itertext())


def test_markup_stays_text_and_right_to_left_text_runs_that_way(opened):
    frame = simulated_frame(60, labels=3, noise=0.5)
    frame["text"] = frame.text.where(frame.item % 2 == 0, ARABIC) + MARKUP + "x" * 200
    frame["label"] = [f"<b>{label}</b>\x07" for label in frame.label]
    frame["annotator"] = [f"<i>{name}{MARKUP}" for name in frame.annotator]
    frame["kind"] = [f"<u>{item % 2}{ARABIC}" for item in frame.item]
    frame.to_csv("<s>votes.csv", index=False)
    page = opened("<s>votes.csv", "--by=kind", f"--group=<em>=<i>p0{MARKUP}")
    assert page.locator("i, u, s, em, svg, script, b b, img:not([alt])").count() == 0
    for shown in (MARKUP, "<b>0</b>", "<em>", "<u>1", "<s>votes.csv"):
        assert shown in page.inner_text("body")
    assert "<i>p1<img" in plotted_text(page)
    text = page.locator(".item p", has_text=ARABIC).first
    assert text.evaluate("element => getComputedStyle(element).direction") == "rtl"
    assert page.locator("h3").count() == 10


def test_a_crowd_gives_a_small_page(opened):
    simulated_frame(3000, people=800, per_item=5).to_csv("votes.csv", index=False)
    page = opened("votes.csv")
    assert page.get_by_text("788 more annotators").is_visible()
    assert Path("report.html").stat().st_size < 600_000


def test_in_print_nothing_is_folded_away_or_cut_off(opened):
    frame = simulated_frame(200, people=15, labels=5, noise=0.5)
    frame.assign(kind=frame.item % 3).to_csv("votes.csv", index=False)
    page = opened("votes.csv", "--by=kind", "--group=one=p0", "--group=two=p1")
    assert not page.locator("details .item").first.is_visible()
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})
    shown = "parts => parts.every(part => part.checkVisibility())"
    assert page.eval_on_selector_all(".item, tbody tr", shown)
    assert page.evaluate(CUT_OFF_TABLES) == 0


def test_every_kind_of_control(opened, shared):
    config = ["--label-config", shared / "exports/three_controls.xml"]
    page = opened(shared / "exports/three_controls.json", *config, "--group=one=2", "--by=text")
    assert page.locator("h2").all_inner_texts() == ["regard", "fluency", "topics"]
    assert "too early to tell from 6 items" in page.inner_text("body")


@pytest.mark.parametrize(
    "rows", ["1,a,\n", "1,a,x\n", "1,a,x\n1,b,x\n2,a,x\n2,b,x\n", "1,a,x\n1,b,y\n"]
)
def test_hardly_any_votes(lewidi, rows):
    Path("votes.csv").write_text(f"item,annotator,label\n{rows}")
    assert lewidi("aggregate", "votes.csv", "--report", "report.html").status == 0
    assert "What to do next" in Path("report.html").read_text()


def test_anonymise(opened):
    frame = simulated_frame(40, noise=0.5)
    frame.assign(annotator=frame.annotator + "@example.com").to_csv("moana.csv", index=False)
    page = opened("moana.csv", "--group=kaitiaki=p1@example.com", "--anonymise")
    everything = page.inner_html("html") + plotted_text(page)
    assert [word for word in ("example.com", "moana", "kaitiaki") if word in everything] == []
    assert "annotator-3" in plotted_text(page)


def test_anonymise_reaches_names_in_fields_and_columns(lewidi):
    rows = "".join(f"{n},{['Moana', 'tama'][n % 2]},x,{'xy'[n % 3 == 0]}\n" for n in range(40))
    Path("votes.csv").write_text(f"id,checked,Moana,Tama\n{rows}")
    options = ["--anonymise", "--by=checked", "--keep=checked", "--report=r.html", "-o", "o.csv"]
    runs = [lewidi("aggregate", "votes.csv", *options, *more) for more in ([], ["--json"])]
    assert [run.status for run in runs] == [0, 0], runs[0].err
    texts = [run.out + run.err for run in runs] + [Path(n).read_text() for n in ("r.html", "o.csv")]
    for text in texts:
        assert "annotator-1" in text
        assert not re.search(r"\b(moana|tama)\b", text, re.IGNORECASE)
