"""Spans and their figures, for people."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup, escape

from lewidi_plugin.data.arrays import Floats, Mask
from lewidi_plugin.errors import counted
from lewidi_plugin.kinds.composite.outputs import CompositeTelling
from lewidi_plugin.kinds.spans.analysis import SoftStretch, SpanAnalysis
from lewidi_plugin.kinds.spans.markings import Span
from lewidi_plugin.kinds.spans.tabulation import listed_spans, tags_column
from lewidi_plugin.kinds.telling import GroupFilter
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME
from lewidi_plugin.telling.blocks import (
    MAX_BRIEF_GROUPS,
    MAX_BRIEF_ROWS,
    Block,
    Drawn,
    Heading,
    Inline,
    Paragraph,
    Table,
    note,
    strong,
    with_code,
    with_note,
)
from lewidi_plugin.telling.wording import Term, interval, number, percent, quoted, short, told_apart

_MEASURES = {
    "exact_f1": Term("Exact F1", "How often a colleague marks the very same span, with its label."),
    "overlap_f1": Term("Overlap F1", "The same, where a span that overlaps will do."),
    "token_alpha": Term(
        "Token α", "Agreement on each word beyond chance: 1 is perfect, and 0 is guessing."
    ),
}

#: The shades, from the faintest to full support.
SHADES = 4

_LEAST_SHOWN = 0.005


class SpanTelling(CompositeTelling[SpanAnalysis]):
    noun = "set of spans"
    all_measures = _MEASURES
    plain_measure = "exact_f1"
    alpha_unit = " on each word"
    share_meaning = "share of the votes that mark a span of each label"
    about_people = (
        "Exact F1 is how often a span of theirs and a colleague's are the very same, and overlap "
        "F1 how often they overlap with the same label. A low one alone is no fault."
    )
    about_overruling = (
        "It overrules a group when, on some stretch of the text, it does other "
        "than most of the group did."
    )
    about_contention = "Their spans match least. The stronger the shade, the more support."
    standing_alone = "they marked words that no colleague did"
    how_to_answer = "mark the spans"

    @property
    def sort(self) -> str:
        return counted(len(self.analysis.spans), "span")

    def plain_agreement(self) -> str:
        agreement = self.analysis.agreement
        return (
            f"A colleague marks the very same span {percent(agreement['exact_f1'])} of the time, "
            f"and an overlapping one with its label {percent(agreement['overlap_f1'])}."
        )

    def beside_alpha(self) -> str:
        return f" on words, spans match {percent(self.analysis.agreement['exact_f1'])}"

    def agreement_in_brief(self) -> list[Block]:
        by_label, shown = self.analysis.by_label, told_apart(self.analysis.labels, 24)
        rows = [
            (
                shown[name],
                f"{by_label[name].spans:,}",
                *(number(getattr(by_label[name], key)) for key in _MEASURES),
            )
            for name in self.labels[:MAX_BRIEF_ROWS]
        ]
        headings = ("Label", "Spans", *(term.title for term in _MEASURES.values()))
        return [*super().agreement_in_brief(), Table(headings, rows)]

    def agreement_in_detail(self) -> list[Block]:
        by_label = {label: self.analysis.by_label[label] for label in self.labels}
        rows = []
        for label, own in by_label.items():
            ways = own.disagreements
            counts = (ways.missed, ways.other_label, ways.other_edges)
            rates = (percent(one / ways.compared if ways.compared else None) for one in counts)
            scores = (interval(getattr(own, key)) for key in _MEASURES)
            rows.append((label, f"{own.spans:,}", *scores, *rates))
        titles = (term.title for term in _MEASURES.values())
        return [
            Heading("Labels, and how people differ on them"),
            note(
                "Each span is compared with each colleague's vote. They have the same span, or "
                "missed it, or gave it another label, or drew other edges."
            ),
            Table(("Label", "Spans", *titles, "Missed", "Another label", "Other edges"), rows),
        ]

    def differences(self) -> list[str]:
        kinds = self.analysis.disagreements
        if not (total := kinds.missed + kinds.other_label + kinds.other_edges):
            return []
        return [
            "Where a colleague lacks someone's span, they have missed it in "
            f"{kinds.missed / total:.0%} of cases, given it another label in "
            f"{kinds.other_label / total:.0%}, and drawn other edges in "
            f"{kinds.other_edges / total:.0%}."
        ]

    def what_may_be_unclear(self) -> str:
        kinds = self.analysis.disagreements
        by_doubt = {
            "it is unclear what to mark": kinds.missed,
            "it is unclear which label to give": kinds.other_label,
            "it is unclear where a span begins and ends": kinds.other_edges,
        }
        return max(by_doubt, key=lambda doubt: by_doubt[doubt])

    def person_cells(self, name: str, in_brief: bool) -> dict[str, Inline]:
        person = self.analysis.annotators[name]
        own = {"Spans": f"{person.spans:,}"} if in_brief else {"Spans a vote": self._rate(name)}
        return own | super().person_cells(name, in_brief)

    def person_figures(self, name: str) -> list[tuple[str, Inline]]:
        of_all = number(len(self.analysis.spans) / len(self.analysis.votes), 1)
        rate = (self._rate(name), f"spans in a vote, against {of_all} in the whole team")
        return [rate, *super().person_figures(name)]

    def person_in_detail(self, name: str) -> list[Block]:
        analysis = self.analysis
        rows = [
            (
                label,
                percent(analysis.annotators[name].label_rates.get(label, 0)),
                percent(analysis.by_label[label].spans / max(len(analysis.spans), 1)),
            )
            for label in self.labels
        ]
        table = Table(("Label", "This person", "The whole team"), rows)
        return [Heading("The share of each label in their spans"), table]

    def groups_in_detail(self) -> list[Block]:
        blocks: list[Block] = [Heading("What one group marked, and the others did not")]
        for name, group in self.analysis.groups.items():
            alone = group.marked_alone
            count = f"{counted(alone.spans, 'span')} on {counted(alone.items, 'item')}"
            share = (
                f", {percent(alone.share)} of its own. The most frequent:" if alone.spans else "."
            )
            blocks.append(
                Paragraph((strong(name), f": {count} that no other group touched{share}"))
            )
            if phrases := alone.most_frequent:
                chips = Markup('<span class="vote"><b><bdi>{}</bdi></b> <bdi>{}</bdi> ×{}</span>')
                html = Markup().join(
                    chips.format(short(one.text, 200), one.label, one.spans) for one in phrases
                )
                blocks.append(Paragraph(Drawn(html, " ".join(one.text for one in phrases))))
        return blocks

    def about_groups(self) -> list[str]:
        groups = self.analysis.groups.items()
        alone = {name: own.marked_alone for name, own in groups if own.marked_alone.spans}
        return [
            f"{quoted(name)} marked {counted(alone[name].spans, 'span')} that no other group "
            f"touched, {percent(alone[name].share)} of its own."
            for name in sorted(alone, key=lambda name: -(alone[name].share or 0))[:MAX_BRIEF_GROUPS]
        ]

    def group_filters(self) -> dict[str, GroupFilter]:
        def items(group: str) -> Mask:
            return self.analysis.marked_alone_by(self.analysis.votes.of_group(group))

        @cache
        def marked_by_it_alone(group: str) -> Floats:
            by_group = self.analysis.group_soft
            others = sum(
                np.nan_to_num(own[:, 1:]).sum(axis=1)
                for name, own in by_group.items()
                if name != group
            )
            return np.where(np.equal(others, 0)[..., None], np.nan_to_num(by_group[group]), 0)

        def text(group: str, item: int, most: int) -> Drawn:
            support = self.analysis.soft_stretches(marked_by_it_alone(group), item)
            return shaded(self.analysis.votes.text[item], support, most)

        sentence = "It alone marked something on"
        return {"only_by": GroupFilter("Marked only by", sentence, items, text)}

    def text(self, item: int, most: int | None = None) -> Drawn:
        analysis = self.analysis
        support = analysis.soft_stretches(analysis.schemes[BALANCED_SCHEME].labels.soft, item)
        return shaded(analysis.votes.text[item], support, most)

    def votes_on(self, item: int) -> Inline:
        """The text shows them."""
        return ""

    def answer_in_words(self, written: Any) -> str:
        return listed_spans(written)

    def vote(self, vote: int) -> Inline:
        marking = self.analysis.votes.answers[vote]
        return with_note(marked(marking.text, marking.spans), counted(len(marking.spans), "span"))

    def ruling_name(self, item: int) -> str:
        return counted(len(self.analysis.spans.of_ruling[item]), "span")

    def ruling(self, item: int) -> Inline:
        return marked(self.analysis.votes.text[item], self.analysis.spans.of_ruling[item])

    def merged(self, scheme: str, item: int) -> tuple[Inline, Inline]:
        hard = self.analysis.hard_spans(scheme, item)
        spans = [Span(one["start"], one["end"], one["label"]) for one in hard]
        return marked(self.analysis.votes.text[item], spans), ""

    def about_text(self) -> str:
        voices = ", with an equal voice for each group" if self.analysis.groups else ""
        return f"The stronger the shade, the more support a span has there{voices}."

    def about_columns(self) -> list[Paragraph]:
        analysis = self.analysis
        context = ", with the labels of their neighbours and of the same words elsewhere"
        return [
            Paragraph(
                f"The labels, in the order of the probabilities: {', '.join(analysis.labels)}."
            ),
            with_code(
                "Each split is there as Parquet, as JSON Lines and as CoNLL. `spans` lists each "
                "annotator's spans, and an annotation without any is a vote for none. Offsets "
                "count Unicode code points in `text`, without white space at a span's edges. For "
                "each scheme, `soft_NAME` has the `probabilities` of each stretch that someone "
                "marked, and `hard_NAME` the spans that follow. `tokens`, "
                f"`{tags_column(analysis)}` and the CoNLL files have those of "
                f"`{analysis.main_scheme}` as BIO tags. Dawid-Skene was fitted on the "
                f"tokens{context if analysis.dawid_skene_model == 'context' else ''}."
            ),
        ]

    def _rate(self, name: str) -> str:
        person = self.analysis.annotators[name]
        return number(person.spans / person.votes, 1)


class _Mark(NamedTuple):
    start: int
    end: int
    #: From 1 to `SHADES`.
    shade: int
    #: What is written after it, such as its label.
    note: str


def shaded(text: str, stretches: Sequence[SoftStretch], most: int | None = None) -> Drawn:
    """With `most`, about that many characters, from shortly before the first mark."""
    marks = []
    for stretch in stretches:
        labels = sorted(stretch["labels"].items(), key=lambda label: -label[1])
        note = ", ".join(f"{label} {share:.0%}" for label, share in labels if share >= _LEAST_SHOWN)
        if note:
            shade = max(1, round(sum(stretch["labels"].values()) * SHADES))
            marks.append(_Mark(stretch["start"], stretch["end"], shade, note))
    start, end = 0, len(text)
    if most is not None and end > most:
        start = max(0, marks[0].start - most // 4) if marks else 0
        end = min(end, start + most)
    return _with_plain_text(text, [mark for mark in marks if mark.start < end], start, end)


def marked(text: str, spans: Iterable[Span]) -> Drawn:
    """One person's spans, which may nest. Each label stands after the end of its span."""
    ending: dict[int, list[str]] = defaultdict(list)
    depth_change: Counter[int] = Counter()
    for span in spans:
        ending[span.end].append(span.label)
        depth_change.update({span.start: 1, span.end: -1})
    marks = []
    depth = 0
    for start, end in pairwise(sorted(depth_change)):
        depth += depth_change[start]
        if depth:
            marks.append(_Mark(start, end, min(depth + 1, SHADES), ", ".join(ending[end])))
    return _with_plain_text(text, marks, 0, len(text))


def _with_plain_text(text: str, marks: Iterable[_Mark], first: int, last: int) -> Drawn:
    pieces = [Markup("…")] if first else []
    place = first
    for start, end, shade, after in marks:
        pieces.append(escape(text[place:start]))
        pieces.append(
            Markup('<mark class="shade-{}">{}</mark>').format(shade, text[start : min(end, last)])
        )
        if after:
            pieces.append(Markup("<sub><bdi>{}</bdi></sub>").format(after))
        place = end
    pieces.append(escape(text[place:last] + ("…" if last < len(text) else "")))
    return Drawn(Markup().join(pieces), text)
