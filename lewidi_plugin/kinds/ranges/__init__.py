"""Ranges: stretches of a recording, of a time series, or of a video's frames."""

import re
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, ClassVar
from xml.etree.ElementTree import Element

import numpy as np

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.names import as_number
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import Caution
from lewidi_plugin.kinds.composite.votes import CompositeVotes, answers_given
from lewidi_plugin.kinds.control import Control, Fields, Interface, label_question, only_variable
from lewidi_plugin.kinds.kind import Sample
from lewidi_plugin.kinds.ranges.outputs import RANGES, RangeTabulation, RangeTelling
from lewidi_plugin.kinds.regions.control import RegionControl, companions_of, details_in, labels_in
from lewidi_plugin.kinds.regions.kind import RegionKind
from lewidi_plugin.kinds.regions.shapes import DECIMALS, FRAMES, MOMENTS, Region, Regions
from lewidi_plugin.settings import Settings

UNLABELLED = "range"
#: An instant counts as this share of what a typical answer's marks reach over. Two then match
#: within a third of that.
INSTANT_SHARE = 0.15
_TINY = 0.001
#: By chance, a typical range covers at most this share of its item.
_SHARE_BY_CHANCE = 0.4
#: By a control's tag, those of what it can label.
_TARGETS = {
    "labels": ("audio", "audioplus"),
    "timeserieslabels": ("timeseries",),
    "timelinelabels": ("video",),
}
_FILE = re.compile(r"\.(wav|mp3|flac|ogg|m4a|aac|mp4|webm|mov|csv|tsv)\b", re.IGNORECASE)


class RangeKind(RegionKind):
    name = key = RANGES
    tags: ClassVar = {tag: tag for tag in _TARGETS}
    telling = RangeTelling
    tabulation = RangeTabulation

    def control(self, name: str, tag: Element, interface: Interface) -> Control | str:
        target = interface.target(tag)
        if target is None or target.tag.lower() not in _TARGETS[tag.tag.lower()] or "{{" in name:
            return tag.tag
        aliases = companions_of(tag, interface)
        read = partial(self.regions_in, time_format=target.get("timeformat"))
        question = label_question(name, tag, RANGES)
        return RegionControl(
            question, read, only_variable(target), aliases, companions=tuple(aliases)
        )

    def inferred_control(self, sample: Sample) -> Control | str:
        data, values = sample.examples[0][0], [value for _, value in sample.examples]
        files = [
            name for name, cell in data.items() if isinstance(cell, str) and _FILE.search(cell)
        ]
        is_on_words = any({"text", "startOffset"} & value.keys() for value in values)
        is_heard = (files or any("channel" in value for value in values)) and not is_on_words
        if sample.result_type == "labels" and not (
            is_heard and all("start" in one for one in values)
        ):
            return sample.result_type
        if self.regions_in(values, {}).misplaced * 2 > len(values):
            return "times in a form that only --label-config can tell"
        question = Question(sample.name, kind=RANGES)
        return RegionControl(
            question, self.regions_in, next(iter(files), None), companions=tuple(sample.companions)
        )

    def regions_in(
        self, values: Sequence[Fields], aliases: Mapping[str, str], time_format: str | None = None
    ) -> Regions:
        regions, unit = list[Region | None](), ""
        for value in values:
            frames = value.get("ranges")
            for own in frames if isinstance(frames, list) else [value]:
                ends = [own.get(key) if isinstance(own, dict) else None for key in ("start", "end")]
                moments = [_moment(one, time_format) for one in ends]
                is_moment = None not in moments
                places = moments if is_moment else [as_number(str(one)) for one in ends]
                known = sorted(round(one, DECIMALS) for one in places if one is not None)
                unit = (
                    FRAMES if frames else MOMENTS if is_moment else str(value.get("unit") or unit)
                )
                for label in list(labels_in(value)) or [UNLABELLED]:
                    region = Region(
                        0,
                        tuple(known[:1]),
                        tuple(known[1:]),
                        aliases.get(label, label),
                        details_in(value),
                    )
                    regions.append(region if region.high else None)
        return Regions.of(regions, unit)

    def place(self, region: Region, answer: Regions) -> dict[str, Any]:
        return {"start": region.low[0], "end": region.high[0]} | (
            {"unit": answer.unit} if answer.unit else {}
        )

    def least_length(self, answers: Sequence[Regions], settings: Settings) -> float:
        """Where a fair part of the marks are instants, such as points of change."""
        if settings.instant_length:
            return settings.instant_length
        edges = [one.edges for one in answers if one.regions and one.unit != FRAMES]
        lengths = np.diff(np.concatenate(edges), axis=1) if edges else np.ones(1)
        if (lengths == 0).mean() < 0.2:
            return _TINY if (lengths == 0).any() else 0.0
        reaches = [np.ptp(own) for own in edges if len(own) > 1]
        reach = (
            np.median(reaches)
            if reaches
            else np.ptp(np.quantile(np.concatenate(edges), [0.05, 0.95]))
        )
        return max(round(INSTANT_SHARE * float(reach), DECIMALS), _TINY)

    def finished_votes(self, votes: Votes, question: Question, settings: Settings) -> Votes:
        finished = super().finished_votes(votes, question, settings)
        first = next(iter(answers_given(finished)), Regions())
        if settings.instant_length or first.least_length <= _TINY:
            return finished
        message = (
            f"Two instants count as the same within {first.least_length / 3:.3g}, in seconds for "
            "dates. For another tolerance, set `instant_length` to three times that."
        )
        return replace(finished, cautions=(*finished.cautions, Caution("instants", message)))

    def by_chance(self, votes: CompositeVotes) -> Sequence[Regions]:
        """Items differ in length, and in when they are. As they stand, two of them would overlap
        less than two random answers on one do, and α would reward that. So each is put on 0 to
        1."""
        found: list[Regions] = []
        for item in range(len(votes.items)):
            answers = votes.answers[votes.on_item(item)]
            edges = [one.covered for one in answers if one.regions]
            found += _on_one_line(answers, np.concatenate(edges)) if edges else answers
        return found


def _on_one_line(answers: Sequence[Regions], edges: Floats) -> list[Regions]:
    """An item's true length is unknown. Where people agree, their marks reach over little of it."""
    reach = float(np.ptp(edges))
    length = max(reach, float(np.diff(edges, axis=1).mean()) / _SHARE_BY_CHANCE)
    lot = zlib.crc32(np.sort(edges, axis=None).tobytes()) / 2**32
    start = edges.min() - lot * (length - reach)

    def moved(answer: Regions) -> Regions:
        if not answer.regions:
            return Regions()
        both = zip(answer.regions, ((answer.covered - start) / length).tolist(), strict=True)
        return Regions(
            tuple(one._replace(low=tuple(low), high=tuple(high)) for one, (low, high) in both)
        )

    return list(map(moved, answers))


def _moment(written: object, time_format: str | None) -> float | None:
    """In seconds. One without a zone counts as UTC. Digits alone are a date only in that format."""
    text, moment = str(written), None
    with suppress(ValueError, OverflowError, re.error):
        moment = datetime.strptime(text, time_format or "")  # noqa: DTZ007
    if moment is None and as_number(text) is None:
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
    if moment is None:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


KIND = RangeKind()
