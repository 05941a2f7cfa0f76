"""Every command and snippet of the manual runs. The demo's test follows the tutorial."""

import os
import pty
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from lewidi_plugin.demo.servers import EMAIL, free_port
from lewidi_plugin.models.evaluation import cross_validation
from tests.support.files import export, task
from tests.support.manual import PAGES, ROOT, blocks_of, follow
from tests.support.pages import viewed
from tests.support.services import LEWIDI, backend, eventually, redis, started
from tests.support.studio import REGARD
from tests.support.texts import simulated_frame

#: Commands that start so are run by the test named, or are what runs the tests.
RUN_ELSEWHERE = {
    "python scripts/run.py test": ".ci/run",
    "python scripts/run.py demo": "tests/demo, as `lewidi demo`",
    "lewidi demo": "tests/demo",
}
WITH_TESTS_OF_THEIR_OWN = {"tutorial.md", "developing.md"}


def pages_with_examples():
    for page in PAGES:
        blocks = blocks_of(page)
        code = " ".join(" ".join(command) for block in blocks for command in block.commands)
        has_python = any(block.language in ("python", "pycon") for block in blocks)
        if (code or has_python) and page.name not in WITH_TESTS_OF_THEIR_OWN:
            is_live = bool(re.search(r" 3\b|connect", code))
            marks = (
                [pytest.mark.slow]
                if re.search(r" 3\b|connect|pip|view|evaluate|generate", code)
                else []
            )
            yield pytest.param(page, is_live, id=page.stem, marks=marks)


def write_the_files_that_the_manual_names():
    frame = simulated_frame(40).replace({"p0": "ana", "p1": "ben", "p2": "cai"})
    frame = frame.assign(batch=frame.item // 20, gpt=frame.item % 2)
    frame = frame[(frame.annotator != "cai") | (frame.item < 32)]
    frame.to_csv("votes.csv", index=False)
    for name, own in frame.groupby("annotator"):
        own[["item", "label", "text"]].to_csv(f"{name}.csv", index=False)
    Path("demographics.csv").write_text("demographic\nThe Velmari woman\nThe Oskari woman\n")
    Path("new.csv").write_text("item,text\n1,She was kind.\n")
    Path("people.csv").write_text("annotator,gender\nana,woman\nben,man\ncai,woman\n")
    Path("config.xml").write_text(REGARD)
    export("export.json", *(task(n, f"Text {n}", "pos", "neg") for n in range(1, 4)))


class Reader:
    """Types the manual's commands, with the test's own project, accounts and addresses."""

    def __init__(self, lewidi, monkeypatch, stack):
        self._lewidi, self._monkeypatch, self._stack = lewidi, monkeypatch, stack
        self._own_words = {"distilbert/distilgpt2": "chat:local"}
        self._is_serving = False
        self.project = None

    def use_project(self, studio):
        votes = ["pos pos neg", "neg neg neg", "pos - neg", "neg pos"] * 3 + [""]
        tasks = [studio.task(labels, f"Sentence {n}.") for n, labels in enumerate(votes)]
        for number, own in enumerate(tasks):
            own["data"]["demographic"] = ["Velmari", "Oskari"][number % 2]
        project = studio.project(*tasks, overlap=2)
        self.project = project.id
        self._own_words |= {
            "http://localhost:8080": studio.url,
            "--item 17": f"--item {project.ids[0]}",
            "--label negative": "--label Negative",
            "YOUR_TOKEN": studio.owner.token,
            "cai@example.com": studio.people[1].email,
            "lead@example.com": EMAIL,
        }
        self._monkeypatch.setenv("PORT", str(free_port()))

    def run(self, words):
        line = " ".join(words)
        if line.startswith(tuple(RUN_ELSEWHERE)):
            return ""
        line = re.sub(
            r"(--project|^lewidi \w+) 3\b", lambda found: f"{found[1]} {self.project}", line
        )
        for written, own in self._own_words.items():
            line = line.replace(written, own)
        program, *arguments = line.split()
        run = {"export": self._export, "pip": self._pip, "lewidi": self._command}[program]
        return run(*arguments) or ""

    def _export(self, *assignments):
        for assignment in assignments:
            self._monkeypatch.setenv(*assignment.split("=", 1))

    def _pip(self, *arguments):
        """It finds out what would be installed."""
        uv = [
            sys.executable,
            "-m",
            "uv",
            "pip",
            *arguments,
            "--dry-run",
            "--python",
            sys.executable,
        ]
        subprocess.run(uv, cwd=ROOT, check=True)

    def _command(self, name, *arguments):
        if name in ("serve", "connect") and not self._is_serving:
            self._stack.enter_context(backend(port=os.environ["PORT"]))
            self._is_serving = True
        if name == "serve":
            return None
        if name == "view":
            with viewed(*arguments):
                return None
        if name == "worker":
            with redis() as queue, started([*LEWIDI, name], REDIS_URL=queue.url) as worker:
                eventually(lambda: "Waiting for jobs" in worker.log)
                return None
        run = self._guided() if [name, *arguments] == ["connect"] else None
        run = run or self._lewidi(name, *arguments, answer="y\n" * 3)
        assert run.status == 0, run.out + run.err
        return run.out + run.err

    def _guided(self):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, f"{self.project}\n2\n\n\nn\ny\nn\ny\n\x04".encode())
        self._stack.callback(os.close, keyboard)
        with os.fdopen(terminal) as typed:
            return self._lewidi("connect", stdin=typed)


@pytest.mark.parametrize(("page", "is_live"), list(pages_with_examples()))
def test_a_page(page, is_live, lewidi, settings, chat, monkeypatch, request):
    write_the_files_that_the_manual_names()
    # Small models and few folds keep this quick.
    values = {"encoder": "tfidf", "min_training_votes": 20, "chat": {"local": chat.table()["fake"]}}
    if "--models pooled,finetuned" in page.read_text("utf-8"):
        values |= {"finetune_from": request.getfixturevalue("tiny_bert"), "finetune_steps": 4}
    monkeypatch.setattr(cross_validation, "EVALUATION_FOLDS", 2)
    monkeypatch.setattr(cross_validation, "MAX_PROCESSES", 1)
    monkeypatch.setattr("lewidi_plugin.models.learners.TREES", 3)
    with ExitStack() as stack:
        reader = Reader(lewidi, monkeypatch, stack)
        projects = {}
        if is_live:
            studio = request.getfixturevalue("studio")
            reader.use_project(studio)
            projects = {reader.project: {"groups": {"community": [studio.people[1].email]}}}
        settings(**values, projects=projects or None)
        follow(blocks_of(page), reader.run)


@pytest.mark.slow
def test_the_recipes_for_developers(tmp_path):
    package = shutil.copytree(ROOT / "lewidi_plugin", tmp_path / "lewidi_plugin")
    write_the_files_that_the_manual_names()
    Path("my.votes").write_text("17 ana positive\n17 ben negative\n")
    days = [{"datetime": f"2026-03-0{day}"} for day in (1, 1, 9)]
    given = [
        {"completed_by": person, "result": [{"from_name": "day", "type": "datetime", "value": day}]}
        for person, day in enumerate(days, start=1)
    ]
    export("dates.json", *({"data": {"text": text}, "annotations": given} for text in "AB"))
    page = ROOT / "docs" / "developing.md"
    recipes = [block for block in blocks_of(page) if block.language == "python"]
    step = r'Add `("\w+")` to `(\w+)`.*?Try it[^`]*`lewidi ([^`]+)`(?: prints “(.+?)”)?'
    steps = re.findall(step, page.read_text("utf-8"), re.DOTALL)
    assert len(recipes) == 5
    for recipe, (name, listed_in, command, told) in zip(recipes, steps, strict=True):
        module = package / recipe.file_name
        module.write_text(recipe.code, "utf-8")
        registry = module.with_name("__init__.py")
        registry.write_text(
            registry.read_text().replace(f"{listed_in} = (", f"{listed_in} = ({name},")
        )
        # The working folder comes first on the path, so this runs the copy.
        assert told in subprocess.check_output([*LEWIDI, *command.split()], text=True)
    assert "All agree on 0 items" in Path("report.html").read_text()
    assert Path("dates.csv").read_text().count(",2026-03-01,") == 2
    subprocess.run([*LEWIDI, "export", "dates.json", "-o", "set"], check=True)
    assert "Closeness" in subprocess.check_output([*LEWIDI, "aggregate", "set"], text=True)
