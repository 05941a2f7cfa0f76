"""Ranges: stretches of a recording, of a time series, or of a video's frames."""

import re
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any, ClassVar
from xml.etree.ElementTree import Element

import numpy as np

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.names import as_number
from lewidi_plugin.data.questions import Question
from lewidi_plugin.kinds.composite.votes import CompositeVotes
from lewidi_plugin.kinds.control import Control, Fields, Interface, label_question, only_variable
from lewidi_plugin.kinds.kind import Sample
from lewidi_plugin.kinds.ranges.outputs import RANGES, RangeTabulation, RangeTelling
from lewidi_plugin.kinds.regions.control import RegionControl, companions_of, details_in, labels_in
from lewidi_plugin.kinds.regions.kind import RegionKind
from lewidi_plugin.kinds.regions.shapes import DECIMALS, FRAMES, MOMENTS, Region, Regions

UNLABELLED = "range"
#: An instant counts as this share of what a typical answer's marks reach over.
INSTANT_SHARE = 0.05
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
                places = [_place(one, time_format) for one in ends]
                known = sorted(round(one, DECIMALS) for one in places if one is not None)
                is_moment = len(known) == 2 and as_number(str(ends[0])) is None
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

    def least_length(self, answers: Sequence[Regions]) -> float:
        """Where a fair part of the marks are instants, such as points of change."""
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


def _place(written: object, time_format: str | None) -> float | None:
    """A number, or a moment in seconds. One without a zone counts as UTC."""
    if (number := as_number(str(written))) is not None:
        return number
    for parse in (lambda text: datetime.strptime(text, time_format or ""), datetime.fromisoformat):  # noqa: DTZ007
        with suppress(ValueError, OverflowError, re.error):
            moment = parse(str(written))
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return None


KIND = RangeKind()
