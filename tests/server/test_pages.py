"""The pages of live projects."""

import httpx
import pytest

from tests.support.pages import serious_faults, viewed, words_of
from tests.support.services import backend, eventually, no_studio

LOGIN = ("lewidi", "secret")


def test_the_projects_and_their_pages_follow_the_syncs(
    studio, lewidi, settings, browser, monkeypatch
):
    monkeypatch.setenv("BASIC_AUTH_PASS", "secret")
    project = studio.project("pos pos neg", "neg neg neg", "pos neg", title="<i>Pilot")
    with backend() as server, httpx.Client(base_url=server.url, auth=LOGIN, timeout=60) as http:
        assert "No project is connected yet" in http.get("/projects/").text
        missing = http.get(f"/projects/{project.id}/")
        assert missing.status_code == 404
        assert "has not been synced" in words_of(missing.text)

        lewidi("connect", project.id, "--url", server.url)
        eventually(lambda: "2 of 3 tasks" in http.get("/projects/").text)
        page = browser.new_page(
            http_credentials=dict(zip(("username", "password"), LOGIN, strict=True))
        )
        page.goto(server.url)
        assert serious_faults(page) == []
        assert "0.07 [" in page.inner_text("tbody")
        page.get_by_text("<i>Pilot").click()
        assert page.url == f"{server.url}/projects/{project.id}/"
        assert "2 of 3" in page.inner_text(".headline")

        studio.people[2].vote(project.ids[2], "oth")
        item = f"/projects/{project.id}/item?id={project.ids[2]}"
        eventually(
            lambda: "ann3@example.comOther" in words_of(http.get(item).text).replace(" ", "")
        )
        settings(groups={"kaitiaki": ["ann3@example.com"]})
        eventually(lambda: "kaitiaki" in http.get(f"/projects/{project.id}/groups").text)

        studio.owner("DELETE", f"projects/{project.id}/")
        # It is refused as long as the backend's own sync is still running.
        eventually(lambda: "has no project" in lewidi("sync", project.id).err)
        for path in ("/projects/", f"/projects/{project.id}/"):
            assert "has no project" in http.get(path).text
        assert http.get(f"/projects/{project.id}", follow_redirects=True).status_code == 200
    assert "kaitiaki" not in server.log


@pytest.mark.slow
def test_refusals_are_pages():
    as_browser = {"Accept": "text/html"}
    with backend(BASIC_AUTH_PASS="secret", **no_studio()) as server:
        for path, login, status in [
            ("/projects/", None, 401),
            ("/projects/1/items.csv", ("lewidi", "wrong"), 401),
            ("/projects/x/", LOGIN, 404),
            ("/report/1", LOGIN, 404),
            ("/elsewhere", LOGIN, 404),
        ]:
            page = httpx.get(server.url + path, auth=login, headers=as_browser, timeout=60)
            assert (page.status_code, page.text[:15]) == (status, "<!doctype html>"), path
        assert "detail" in httpx.get(f"{server.url}/report/1", auth=LOGIN, timeout=60).json()


@pytest.mark.slow
def test_without_a_password_the_pages_say_how_to_get_them():
    with backend(**no_studio()) as server:
        assert "Set BASIC_AUTH_PASS" in words_of(httpx.get(f"{server.url}/projects/").text)


def test_view_follows_a_project_and_writes_nothing(studio):
    project = studio.project("pos pos neg", "pos neg")
    with viewed("--project", str(project.id)) as server:
        item = server.http.get(f"/item?id={project.ids[0]}").text
        assert f"{studio.url}/projects/{project.id}/data?task={project.ids[0]}" in item
        studio.people[2].vote(project.ids[1], "neg")
        eventually(lambda: "2 of 2" in server.http.get("/").text)
    assert project.results() == [None, None]
