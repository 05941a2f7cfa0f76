"""Advice is tried before it is given, so that each command in a refusal keeps the votes."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.errors import AmbiguousError, InputError, Remedy
from lewidi_plugin.kinds.counting import count
from lewidi_plugin.options import amended
from lewidi_plugin.readers.source_file import ReadOptions
from lewidi_plugin.readers.sources import Input, combine, read_files
from lewidi_plugin.settings import keywords_of

MAX_READINGS = 12
_MAX_TRIES = 30
#: What all tries may read together, so that a refusal stays quick. The rest is given untried.
_MAX_TRIED_BYTES = 100_000_000


def read_sources(inputs: Sequence[Input], options: ReadOptions) -> Answers:
    """A remedy that leads to a further question is completed with each answer to that."""
    try:
        return combine(read_files(inputs, options), options)
    except AmbiguousError as error:
        untried, causes = deque(error.remedies), []
        working: list[Remedy] = []
        tries = min(_MAX_TRIES, _MAX_TRIED_BYTES // (1 + sum(map(_size, inputs))))
        while untried and tries and len(working) < MAX_READINGS:
            remedy, tries = untried.popleft(), tries - 1
            try:
                working += [remedy] if _keeps_the_votes(remedy, inputs, options) else []
            except InputError as further:
                more = further.remedies if isinstance(further, AmbiguousError) else ()
                untried.extendleft(reversed(list(_completed(remedy, more))))
                causes += [] if more else [f"It fails if {remedy.condition}: {further}"]
        readings = [*working, *untried]
        doubt = " ".join([error.doubt, *([] if readings else causes[:1])])
        if len(readings) > MAX_READINGS:
            doubt += f" These are the first {MAX_READINGS} of its readings."
        raise AmbiguousError(doubt, readings[:MAX_READINGS]) from None


def _keeps_the_votes(remedy: Remedy, inputs: Sequence[Input], options: ReadOptions) -> bool:
    keywords = keywords_of(remedy.options)
    keywords["where"] = [*options.reading.where, *keywords.get("where", ())]
    options = replace(options, settings=options.settings.with_options(keywords))
    answers = combine(read_files(inputs, options), options)
    if options.texts_only:
        return True
    settings = options.settings
    counted = [count(answers, name, settings) for name in answers.chosen(settings.control)]
    return all(len(votes) >= votes.ignored.get("superseded", 0) for votes in counted)


def _completed(remedy: Remedy, further: Sequence[Remedy]) -> Iterator[Remedy]:
    for one in further:
        if (options := amended(remedy.options, one.options)) != list(remedy.options):
            yield Remedy(f"{remedy.condition}, and {one.condition}", options)


def _size(given: Input) -> int:
    return int(given.stat().st_size if isinstance(given, Path) else given.memory_usage().sum())
