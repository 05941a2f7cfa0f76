"""The review queue in Chromium, under `view` and under `serve`."""

import re
from pathlib import Path

import httpx
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.outputs.test_review import BOOK, TABLE
from tests.support.pages import serious_faults, viewed
from tests.support.services import backend, eventually

SOURCE = ("votes.csv", "--group=community=cai", BOOK)


@pytest.fixture(autouse=True)
def votes():
    Path("votes.csv").write_text(TABLE)


def stored():
    rows = pd.read_csv("rulings.csv", keep_default_na=False)
    return rows[["item", "label", "note"]].to_numpy().tolist()


def test_keys_rule_skip_and_undo_and_a_killed_server_loses_nothing(browser):
    page = browser.new_page()

    def press(key, then):
        with page.expect_navigation():
            page.keyboard.press(key)
        expect(page.locator("main")).to_contain_text(then)

    with viewed(*SOURCE) as server:
        page.goto(server.address)
        page.get_by_role("link", name="Settle", exact=True).click()
        page.wait_for_load_state()
        assert serious_faults(page) == []
        press("s", then="Ben differs.")
        press("u", then="Cai differs.")
        page.keyboard.press("n")
        page.keyboard.type("sure: 1")
        page.keyboard.press("Escape")
        press("2", then="ruled “b”, and stored")
        server.process.kill()
    assert stored() == [["tie", "b", "sure: 1"]]
    with viewed(*SOURCE) as server:
        page.goto(server.address)
        page.goto(f"{server.url}/review")
        expect(page.locator(".status")).to_contain_text("1 to settle · 1 ruled")


def test_it_works_without_script_and_not_from_another_site(browser):
    page = browser.new_page(java_script_enabled=False)
    with viewed(*SOURCE) as server:
        page.goto(server.address)
        page.goto(f"{server.url}/review")
        page.locator("button[value=a]").click()
        expect(page.locator("main")).to_contain_text("Ben differs.")

        # The very same form, with its key, on a page from elsewhere.
        form = page.locator("form.review").evaluate("form => form.outerHTML")
        Path("other.html").write_text(form.replace('action="./', f'action="{server.url}/'))
        page.goto(Path("other.html").resolve().as_uri())
        with page.expect_response("**/review*") as response:
            page.locator("button[value=a]").click()
        assert response.value.status == 403
    assert stored() == [["tie", "a", ""]]


def test_a_ruling_under_serve_reaches_the_task(studio, lewidi, settings, browser, monkeypatch):
    monkeypatch.setenv("BASIC_AUTH_PASS", "secret")
    settings(quiet_seconds=1, poll_seconds=3600)
    project = studio.project("pos pos neg", "neg neg neg")
    page = browser.new_page(http_credentials={"username": "lewidi", "password": "secret"})
    with backend() as server:
        lewidi("connect", project.id, "--url", server.url)
        eventually(lambda: project.results()[0])
        address = f"{server.url}/projects/{project.id}/review"
        page.goto(address)
        fields = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.content()))
        form, login = fields | {"label": "Other"}, ("lewidi", "secret")
        for sent, auth, headers, status in [
            (form, None, {}, 401),
            (form | {"key": ""}, login, {}, 403),
            (form, login, {"Sec-Fetch-Site": "same-site"}, 403),
            (form, login, {"Origin": studio.url}, 403),
        ]:
            assert httpx.post(address, data=sent, auth=auth, headers=headers).status_code == status

        page.get_by_role("button", name="Negative").click()
        expect(page.locator("main")).to_contain_text("Nothing is left to settle")
        eventually(lambda: project.results()[0]["hard"].get("final") == "Negative")
        rulings = httpx.get(f"{server.url}/projects/{project.id}/rulings.csv", auth=login).text
        assert len(rulings.splitlines()) == 2
