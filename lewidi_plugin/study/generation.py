"""From prompts and models to items. Each reply is saved as it comes, and never asked for twice."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TextIO

import pandas as pd
from filelock import FileLock, Timeout

from lewidi_plugin.data.generated import DEMOGRAPHIC, GENERATOR, OWN_FIELDS, TIMES
from lewidi_plugin.data.texts import encodable
from lewidi_plugin.errors import InputError, counted
from lewidi_plugin.logs import ProgressTimer, log
from lewidi_plugin.models.generation.chat import ChatGenerator
from lewidi_plugin.models.generation.generator import Generator, Request, Sampling
from lewidi_plugin.models.generation.local import LocalGenerator
from lewidi_plugin.readers.prompts import Prompt
from lewidi_plugin.readers.sources import naming_the_file
from lewidi_plugin.settings import ModelKind, Settings

MAX_TEXTS = 1_000_000

_FIRST_LINE = '{"lewidi": "replies", "format": 1}\n'


@dataclass
class CellCounts:
    """What became of one model's replies on one demographic."""

    generator: str
    demographic: str
    asked: int = 0
    items: int = 0
    repeats: int = 0
    empty: int = 0
    refusals: int = 0


def generator_named(spec: str, settings: Settings, sampling: Sampling) -> Generator:
    kind, _, name = spec.partition(":")
    if kind.lower() == ModelKind.CHAT:
        return ChatGenerator(name, settings.chat_named(name), sampling)
    return LocalGenerator(spec, sampling)


class Replies:
    """A file with a line for each reply. It is only ever added to."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._known: dict[str, str | None] = {}
        with naming_the_file(path):
            first, *lines = (path.read_text("utf-8") if path.exists() else "").split("\n")
            if not _FIRST_LINE.startswith(first):
                raise InputError("it holds no replies that this lewidi can read. Change -o.")
        for line in lines:
            # A kill can cut the last one short.
            with suppress(ValueError, LookupError, TypeError):
                entry = json.loads(line)
                self._known[entry["key"]] = entry["reply"]

    def has(self, model: Generator, request: Request) -> bool:
        return _key(model, request) in self._known

    def get(self, model: Generator, request: Request) -> str | None:
        return self._known[_key(model, request)]

    def ask(self, model: Generator, requests: Sequence[Request]) -> None:
        timer = ProgressTimer()
        with self._appending() as file:
            for done, (request, reply) in enumerate(model.continuations(requests), start=1):
                key = _key(model, request)
                self._known[key] = reply
                entry = {
                    "key": key,
                    GENERATOR: model.name,
                    "prompt": request.prompt,
                    "reply": reply,
                }
                print(json.dumps(entry), file=file, flush=True)
                if timer.is_due():
                    left = timer.time_left(done, len(requests))
                    log.info("%s: %d of %d, and %s to go.", model.name, done, len(requests), left)

    @contextmanager
    def _appending(self) -> Iterator[TextIO]:
        try:
            with self.path.open("a", encoding="utf-8") as file:
                file.write("\n" if file.tell() else _FIRST_LINE)
                yield file
        except OSError as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror}. Run it again.") from None


@contextmanager
def replies_beside(output: Path) -> Iterator[Replies]:
    try:
        with FileLock(output.with_name(f".{output.name}.lock"), timeout=0):
            yield Replies(output.with_name(f"{output.name}.replies"))
    except Timeout:
        raise InputError(f"Another `lewidi generate` is writing {output}. Wait for it.") from None


@dataclass(frozen=True)
class Generation:
    prompts: Sequence[Prompt]
    models: Sequence[Generator]
    replies: Replies

    def run(self) -> None:
        """Every model is checked before any is asked."""
        if len(self.prompts) * sum(one.sampling.samples for one in self.models) > MAX_TEXTS:
            raise InputError(f"That is more than {MAX_TEXTS:,} texts. Lower --samples.")
        prompts = list(dict.fromkeys(prompt.text for prompt in self.prompts))
        due = []
        for model in self.models:
            asked = (Request(one, n) for one in prompts for n in range(model.sampling.samples))
            if lacking := [one for one in asked if not self.replies.has(model, one)]:
                model.check(prompts)
                due.append((model, lacking))
        for model, lacking in due:
            kept = len(prompts) * model.sampling.samples - len(lacking)
            texts = counted(len(lacking), "text")
            log.info("%s: %s to write, after %d kept from before.", model.name, texts, kept)
            self.replies.ask(model, lacking)

    def outcome(self) -> tuple[pd.DataFrame, list[CellCounts]]:
        """The items from the replies so far. A text that came several times is one item."""
        items = []
        cells: dict[tuple[str, str], CellCounts] = {}
        for model, prompt in ((one, other) for one in self.models for other in self.prompts):
            key = model.name, prompt.fields[DEMOGRAPHIC]
            for text, times in self._texts(model, prompt, cells.setdefault(key, CellCounts(*key))):
                own = {"item": _id(*key, prompt.text, text), "text": text, TIMES: times}
                items.append(
                    {**prompt.fields, GENERATOR: model.name} | asdict(model.sampling) | own
                )
        columns = list(dict.fromkeys([*OWN_FIELDS, *self.prompts[0].fields]))
        table = pd.DataFrame(items, columns=columns, dtype=object).drop_duplicates("item")
        return table, list(cells.values())

    def _texts(self, model: Generator, prompt: Prompt, cell: CellCounts) -> list[tuple[str, int]]:
        requests = (Request(prompt.text, number) for number in range(model.sampling.samples))
        replies = [self.replies.get(model, one) for one in requests if self.replies.has(model, one)]
        written = (one for one in replies if one and any(map(str.isalnum, one)))
        texts = Counter(encodable(prompt.text + one).rstrip() for one in written)
        cell.asked += len(replies)
        cell.items += len(texts)
        cell.repeats += texts.total() - len(texts)
        cell.refusals += replies.count(None)
        cell.empty += len(replies) - replies.count(None) - texts.total()
        return list(texts.items())


def _key(model: Generator, request: Request) -> str:
    own = model.sampling
    return _id(
        model.name, model.identity, own.seed, own.temperature, own.top_p, own.max_tokens, *request
    )


def _id(*parts: object) -> str:
    """It begins with a letter, so that no spreadsheet takes it for a number."""
    return "g" + hashlib.sha256(ascii(parts).encode()).hexdigest()[:15]
