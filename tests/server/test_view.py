"""`lewidi view`, and its pages in Chromium."""

import re
import signal
from pathlib import Path

import httpx
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.outputs.test_report import ARABIC, CUT_OFF_TABLES, MARKUP
from tests.support.pages import serious_faults, viewed
from tests.support.services import LEWIDI, backend, eventually
from tests.support.texts import simulated_frame

PAGES = [
    "",
    "review",
    "items",
    "items?text=nothing+has+this",
    "item?id=1",
    "annotators",
    "annotator?name=p1",
    "groups",
    "plan",
    "breakdown?by=kind",
    "score",
    "score?label=%3Cb%3E0%3C/b%3E&by=kind",
    "model",
    "report",
    "no/such/page",
]


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    frame = simulated_frame(60, people=4, per_item=4, labels=3, noise=0.4)
    frame["text"] = frame.text.where(frame.item % 2 == 0, ARABIC) + MARKUP + "x" * 200
    frame["label"] = [f"<b>{label}</b>" for label in frame.label]
    frame["annotator"] = frame.annotator.replace({"p0": f"<i>p0{ARABIC}"})
    frame["kind"] = [f"<u>{item % 2}{ARABIC}" for item in frame.item]
    rulings = frame.drop_duplicates("item").head(5).assign(annotator="<s>lead")
    people = pd.DataFrame({"annotator": frame.annotator.unique(), "<u>age": ["<i>20", "30"] * 2})
    folder = tmp_path_factory.mktemp("view")
    pd.concat([frame, rulings]).to_csv(folder / "<em>votes.csv", index=False)
    options = ["--group=<em>=p1,p2", "--adjudicator=<s>lead", "--blur"]
    options += ["--adaptive=5", "--rounds=kind", "--people=people.csv", "--rulings=rulings.csv"]
    people.to_csv(folder / "people.csv", index=False)
    with viewed("<em>votes.csv", *options, folder=folder) as running:
        yield running


@pytest.fixture
def page(browser, viewer):
    """Without script, as the pages need none."""
    window = browser.new_context(base_url=viewer.url, java_script_enabled=False)
    page = window.new_page()
    page.goto(viewer.address)
    yield page
    window.close()


@pytest.mark.parametrize(("width", "colours"), [(360, "dark"), (1200, "light")])
def test_each_page_fits_keeps_markup_as_text_and_passes_axe(browser, viewer, width, colours):
    page = browser.new_page(viewport={"width": width, "height": 700}, color_scheme=colours)
    page.goto(viewer.address)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    for address in PAGES:
        page.goto(f"{viewer.url}/{address}")
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        assert page.locator("i, u, s, em, svg, b b, img:not([alt])").count() == 0, address
        assert page.locator("script").count() == (address == "review"), address
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)"), address
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
        assert page.evaluate(CUT_OFF_TABLES) == 0, address
        # In the second layout, the pages that have the most colours will do.
        if colours == "dark" or address.partition("?")[0] in ("", "item", "review"):
            assert serious_faults(page) == [], address
    assert requests == [f"{viewer.url}/{address}" for address in PAGES]
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (background == "rgb(255, 255, 255)") == (colours == "light")


def test_from_the_overview_to_an_items_text_by_keyboard(page):
    page.goto("/")

    def press_on(target):
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.and_(page.locator(":focus")).count():
                page.keyboard.press("Enter")
                return
        pytest.fail(f"Tab does not reach {target}")

    press_on(page.get_by_role("link", name="Items", exact=True))
    press_on(page.locator(".item a").first)
    text = page.locator("p.text")
    expect(text).to_be_attached()
    expect(text).to_be_hidden()
    press_on(page.locator(".veil summary"))
    expect(text).to_contain_text(MARKUP)
    expect(text).to_be_visible()


def test_the_form_gives_an_address_to_share_and_a_download(page):
    page.goto("/items")
    page.get_by_label("Text or id").fill(ARABIC)
    page.get_by_text("More filters").click()
    page.get_by_label("Data field").select_option("kind")
    page.get_by_label("Its value").fill(f"<u>1{ARABIC}")
    page.get_by_role("button", name="Filter").last.click()
    page.goto(page.url)
    expect(page.get_by_role("status")).to_contain_text("30 items of 60")
    with page.expect_download() as download:
        page.get_by_text("Download as CSV").click()
    assert len(pd.read_csv(download.value.path())) == 30
    expect(page.locator(".item p").first).to_have_css("direction", "rtl")
    expect(page.locator(".veil span").first).not_to_have_css("filter", "none")


def test_the_field_of_the_breakdown_is_chosen_on_the_page(page):
    page.goto("/breakdown")
    page.get_by_label("Data field").select_option("kind")
    page.get_by_role("button", name="Split").click()
    expect(page.get_by_text("The clearest gaps")).to_be_visible()


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]", 200), ("example.com", 400), ("localhost.example.com", 400)],
)
def test_only_loopback_names_are_answered(viewer, host, status):
    for path in ("/", "/health", "/items.csv"):
        assert viewer.http.get(path, headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    "path", ["/", "/items.csv", "/report", "/groups?token=", "/?token=é", "/x/y"]
)
def test_nothing_but_health_opens_without_the_token(viewer, path):
    name = next(iter(viewer.http.cookies))
    for headers in ({}, {"Cookie": f"{name}=wrong"}):
        refused = httpx.get(viewer.url + path, headers=headers)
        assert (refused.status_code, refused.cookies) == (403, {})
    assert httpx.get(f"{viewer.url}/health").json() == {"status": "UP"}


def test_the_token_is_in_no_link_log_referer_or_command_line(browser, viewer):
    """A second viewer opens its pages by itself, in the browser that shows the first."""
    Path("votes.csv").write_text("item,annotator,label\n1,a,x\n1,b,y\n")
    Path("browser").write_text('#!/bin/sh\necho "$@" > opened.partial; mv opened.partial opened')
    Path("browser").chmod(0o700)
    page = browser.new_page()
    page.goto(viewer.address)
    with backend([*LEWIDI, "view", "votes.csv"], BROWSER="./browser") as second:
        eventually(Path("opened").exists)
        opened = Path("opened").read_text().strip()
        [token] = re.findall(r"token=(\w+)", second.log)
        folder = Path(opened.removeprefix("file://")).parent
        assert token not in opened
        assert folder.stat().st_mode & 0o077 == 0
        page.goto(opened)
        with page.expect_request("**/items") as request:
            page.get_by_role("link", name="Items", exact=True).click()
        assert "referer" not in request.value.all_headers()
        expect(page.get_by_role("status")).to_contain_text("1 item")
        assert token not in page.goto(f"{second.url}/items?token={token}").text()
        assert page.goto(f"{viewer.url}/items").status == 200
        assert httpx.get(f"{viewer.url}/?token={token}").status_code == 403
    assert second.log.count(token) == 1
    assert not folder.exists()


def test_only_the_queue_takes_a_form(viewer):
    refused = viewer.http.post("/items")
    assert refused.status_code == 405
    assert refused.headers["content-type"].startswith("text/html")


@pytest.mark.slow
def test_it_follows_the_file_and_stops_on_ctrl_c():
    Path("votes.csv").write_text("item,annotator,label\n1,a,x\n1,b,y\n")
    with viewed("votes.csv") as server:
        assert f"The pages are at {server.url}/" in server.log
        with Path("votes.csv").open("a") as file:
            file.write("2,a,x\n")
        eventually(lambda: "2 items" in server.http.get("/items").text)
        Path("votes.csv").unlink()
        eventually(lambda: "could not be brought up to date" in server.http.get("/").text)
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(20) == 0
    assert "Traceback" not in server.log


def test_a_source_that_cannot_be_read_is_refused_at_once(lewidi):
    assert "Check the path" in lewidi("view", "gone.csv", "--no-browser").refusal()
