import re
import shlex
import signal
import subprocess
from pathlib import Path

import httpx
import pytest

from lewidi_plugin.demo.session import SENTIMENT_MODEL
from tests.support.manual import ROOT, blocks_of, follow
from tests.support.services import LEWIDI, eventually, started


@pytest.mark.slow
def test_the_demo_from_its_start_to_ctrl_c():
    # The demo must not use what the user has set for their own projects.
    with started([*LEWIDI, "demo"], REDIS_URL="redis://127.0.0.1:1") as demo:
        eventually(lambda: "Ctrl-C stops" in demo.log or demo.process.poll(), seconds=600)
        url, email, password = (
            re.search(rf"{key}:\s+(\S+)", demo.log)[1] for key in ("Address", "E-mail", "Password")
        )
        assert "votes and rulings are simulated" in demo.log
        assert ("sasha/regardv3" in demo.log) == (f"uses {SENTIMENT_MODEL} instead" in demo.log)
        with httpx.Client(base_url=url.partition("/projects")[0], timeout=60) as session:
            session.get("/user/login/")
            login = {
                "email": email,
                "password": password,
                "csrfmiddlewaretoken": session.cookies["csrftoken"],
            }
            session.post("/user/login/", data=login)
            description = session.get("/api/projects/1/").json()["description"]
            assert "regard: α" in description
            tasks = session.get("/api/tasks/?project=1&page_size=500&include=meta").json()["tasks"]
            assert (len(tasks), sum("lewidi" in task["meta"] for task in tasks)) == (300, 200)
            assert len(session.get("/api/projects/1/next/").json()["predictions"]) == 1
        report = httpx.get(
            re.search(r"Report:\s+(\S+)", demo.log)[1], auth=(email, password), timeout=120
        )
        for finding in ("“community” loses", "It depends on whose", "Pre-labels sway people"):
            assert finding in report.text
        pages = re.search(r"Pages:\s+(\S+)", demo.log)[1]
        overview = httpx.get(pages, auth=(email, password), timeout=120).text
        assert "Rulings decide 12 items" in overview
        assert "1 stale ruling" in overview
        set_up, *suggested = re.search(r"(?s)(source .*?)\n\n", demo.log)[1].splitlines()

        def run(words):
            script = f"{set_up}; {shlex.join(words)} 2>&1"
            return subprocess.check_output(["bash", "-ec", script], input="y\n", text=True)

        for line in suggested:
            run(line.split())
        _start, *tutorial = blocks_of(ROOT / "docs" / "tutorial.md")
        follow(tutorial, run)
        assert Path("dataset/README.md").exists()
        backend_url = re.search(r"Listening on (\S+)\.", demo.log)[1]
        demo.process.send_signal(signal.SIGINT)
        assert demo.process.wait(60) == 0
    assert "Traceback" not in demo.log
    assert not Path(re.search(r"settings are in (\S+)\.", demo.log)[1]).parent.exists()
    for address in (url, backend_url):
        with pytest.raises(httpx.ConnectError):
            httpx.get(address)
