"""How long the pages take at 100,000 items, against 1,000.

python -m benchmarks.pages

`lewidi serve` has the stored copies of two projects, and is asked for their pages by turns.
"""

import os
import re
import statistics
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import httpx
import msgspec

from benchmarks.growth import USERS, FakeStudio
from benchmarks.simulation import sentences
from benchmarks.timing import seconds
from lewidi_plugin.demo.servers import free_port, running, wait_until_healthy
from lewidi_plugin.environment import Environment
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.records import Project, User
from lewidi_plugin.studio.tasks import LiveTask

SIZES = (1_000, 100_000)
REQUESTS = 30
#: Those so common that they fill a page at either size.
WORDS = [word for word, _ in Counter(" ".join(sentences(1_000)).split()).most_common(REQUESTS)]
FILTERS = [
    f"annotator={user}@example.com&label={label}&{more}"
    for user in USERS
    for label in ("harsh", "flat", "warm")
    for more in ("state=unsettled", "overruled=one")
]
#: From the request's number to its address. Where a page has many addresses, none comes twice.
PAGES = {
    "Overview": lambda _: "",
    "Items, page by page": lambda n: f"items?page={n + 1}",
    "Items, with new filters": lambda n: f"items?{FILTERS[n]}",
    "Items, with a new word to search": lambda n: f"items?text={WORDS[n]}",
    "An item": lambda n: f"item?id={n * 31 + 1}",
    "The queue": lambda n: f"review?after={n * 31 + 1}",
    "Annotators": lambda _: "annotators",
    "An annotator": lambda _: "annotator?name=1@example.com",
    "Groups": lambda _: "groups",
    "Breakdown": lambda _: "breakdown?by=topic",
    "Model": lambda _: "model",
}


def store_project(store, size):
    """Its id is its size."""
    studio = FakeStudio(size)
    tasks = [msgspec.convert(studio.task(number + 1), LiveTask) for number in range(size)]
    for task in tasks:
        task.data["topic"] = "abc"[task.id % 3]
    store.projects.get(size)
    store.tasks.save(size, tasks)
    users = [User(id=user, email=f"{user}@example.com") for user in USERS]
    store.projects.save_pulled(Project.model_validate(studio.project | {"id": size}), users)


def asking_for(address):
    return lambda http, size, number: http.get(f"/projects/{size}/{address(number)}")


def ruling():
    """Rules on the item that was last shown, and gets the next."""
    shown = {}

    def rule(http, size, _):
        address = f"/projects/{size}/review"
        page = shown.get(size) or http.get(address)
        form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text))
        shown[size] = http.post(address, data=form | {"label": "flat"}, follow_redirects=True)
        return shown[size]

    return rule


def measure(http):
    print(f"{'':34}{'1,000':>9}{'100,000':>10}  ratio   first request")
    requests = {name: asking_for(address) for name, address in PAGES.items()}
    for name, request in (requests | {"A ruling, and the next item": ruling()}).items():
        times = {size: [] for size in SIZES}
        for number in range(REQUESTS):
            for size in SIZES:
                took, page = seconds(request, http, size, number)
                page.raise_for_status()
                times[size].append(took)
        small, large = (statistics.median(times[size]) * 1000 for size in SIZES)
        first = " and ".join(f"{times[size][0]:.2f} s" for size in SIZES)
        print(
            f"{name:34}{small:6.1f} ms{large:7.1f} ms  {large / small:5.2f}   {first}", flush=True
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        (folder / "lewidi.toml").write_text('groups = { one = ["1@example.com"] }')
        os.environ |= {
            "LEWIDI_DATA_DIR": name,
            "BASIC_AUTH_PASS": "secret",
            "PORT": str(port),
            "LABEL_STUDIO_URL": f"http://127.0.0.1:{free_port()}",
            "LABEL_STUDIO_API_KEY": "unused",
            "LOG_LEVEL": "ERROR",
        }
        with closing(Store(Environment.read())) as store:
            for size in SIZES:
                store_project(store, size)
        url = f"http://127.0.0.1:{port}"
        with (
            running([sys.executable, "-m", "lewidi_plugin", "serve"], os.environ, folder) as server,
            httpx.Client(base_url=url, auth=("lewidi", "secret"), timeout=600) as http,
        ):
            wait_until_healthy("lewidi serve", url, server)
            measure(http)
