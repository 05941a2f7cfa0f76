"""Running and reading the pages."""

import html
import re
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import httpx
from axe_playwright_python.sync_playwright import Axe

from lewidi_plugin.outputs.pages.review_page import NO_DESK
from lewidi_plugin.outputs.pages.source_pages import SourcePages
from lewidi_plugin.outputs.report import Origin
from tests.support.services import LEWIDI, backend


@contextmanager
def viewed(*arguments, folder=None):
    with backend([*LEWIDI, "view", *arguments, "--no-browser"], folder) as server:
        #: The printed address, which has the token, and a client that has opened it.
        server.address = re.search(r"The pages are at (\S+)", server.log)[1]
        with httpx.Client(base_url=server.url, timeout=60) as server.http:
            server.http.head(server.address.replace("/?", "/no/page?"))
            yield server


def serious_faults(page):
    """What axe-core finds in a browser's page."""
    violations = Axe().run(page).response["violations"]
    serious = [one for one in violations if one["impact"] in ("serious", "critical")]
    return [(one["id"], one["nodes"][0]["html"]) for one in serious]


def words_of(page):
    """The text of an HTML page, on one line."""
    body = page.partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", body)).split())


def links_of(page):
    return [html.unescape(link) for link in re.findall(r'<a [^>]*href="(\./[^"]*)"', page)]


class Site:
    def __init__(self, study, desk=NO_DESK):
        self.pages = SourcePages(study, Origin("A source"), desk)

    def get(self, address, form=None):
        parts = urlsplit(address)
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        return self.pages.reply(parts.path.removeprefix("./"), query, self.pages.origin, form)

    def html(self, address):
        reply = self.get(address)
        assert reply.status == 200, words_of(reply.body.decode())
        return reply.body.decode()

    def words(self, address):
        return words_of(self.html(address))

    def listed(self, address):
        links = [link for link in links_of(self.html(address)) if link.startswith("./item?")]
        return [dict(parse_qsl(urlsplit(link).query))["id"] for link in links]
