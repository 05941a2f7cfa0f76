"""Runs every statistic on one span control."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Mask, cross_tabulate, divide, named_values, shares
from lewidi_plugin.data.names import comparable
from lewidi_plugin.data.spans import Spans
from lewidi_plugin.stats.annotators.profiles import votes_by_annotator
from lewidi_plugin.stats.annotators.work_patterns import WorkPatterns
from lewidi_plugin.stats.cautions import about_coverage, about_overlap
from lewidi_plugin.stats.spans.agreement import SpanAgreement
from lewidi_plugin.stats.spans.matching import marked_alone
from lewidi_plugin.stats.spans.merging import Merger, are_short_and_sharp
from lewidi_plugin.stats.spans.records import (
    MarkedAlone,
    Phrase,
    SpanAnnotator,
    SpanGroup,
    SpanGroupPair,
    SpanLabel,
)
from lewidi_plugin.stats.spans.results import SpanAnalysis
from lewidi_plugin.stats.spans.stretches import Stretches

MAX_PHRASES = 10


def analyse_spans(spans: Spans, ties: str = "random") -> SpanAnalysis:
    votes, stretches = spans.votes, Stretches.of(spans)
    measured = SpanAgreement(spans, stretches)
    agreement = measured.among()
    exact, overlap = agreement["exact_f1"].value, agreement["overlap_f1"].value
    in_context = are_short_and_sharp(
        spans, stretches, exact / overlap if exact and overlap else 0.0
    )
    by_label = {
        label: SpanLabel(
            spans=int(np.count_nonzero(spans.label == code)),
            disagreements=measured.disagreements(spans.label == code),
            **scores,
        )
        for code, (label, scores) in enumerate(zip(spans.labels, measured.by_label(), strict=True))
    }
    analysis = SpanAnalysis(
        spans=spans,
        stretches=stretches,
        agreement=agreement,
        disagreements=measured.disagreements(),
        by_label=by_label,
        annotators=_annotators(spans, measured),
        groups={},
        group_pairs=_group_pairs(spans, measured),
        schemes=Merger(spans, stretches, ties, in_context).all_schemes(),
        dawid_skene_model="context" if in_context else "tokens",
        contention=measured.contention(),
        warnings=[*votes.cautions, *about_overlap(votes.shared_items, 0), *about_coverage(votes)],
    )
    return _with_groups(analysis, measured) if votes.team.groups else analysis


def _annotators(spans: Spans, measured: SpanAgreement) -> dict[str, SpanAnnotator]:
    votes = spans.votes
    author = votes.annotator[spans.vote]
    shape = (len(votes.annotators), len(spans.labels))
    given = cross_tabulate(author[author != MISSING], spans.label[author != MISSING], shape)
    rates, patterns = shares(given), WorkPatterns(votes)
    people = zip(votes.annotators, votes_by_annotator(votes), measured.by_annotator(), strict=True)
    return {
        name: SpanAnnotator(
            votes=len(rows),
            group=votes.team.rows[code].group,
            spans=int(given[code].sum()),
            label_rates=named_values(spans.labels, rates[code]),
            time=patterns.pace(rows),
            **scores,
        )
        for code, (name, rows, scores) in enumerate(people)
    }


def _group_pairs(spans: Spans, measured: SpanAgreement) -> list[SpanGroupPair]:
    by_group = spans.votes.by_group
    return [
        SpanGroupPair(
            groups=(one, other),
            items=int(np.count_nonzero(by_group[one].sizes * by_group[other].sizes)),
            agreement=measured.between(spans.votes_of_group(one), spans.votes_of_group(other)),
        )
        for one, other in combinations(by_group, 2)
    ]


def _with_groups(analysis: SpanAnalysis, measured: SpanAgreement) -> SpanAnalysis:
    spans, votes = analysis.spans, analysis.votes
    groups = {}
    for name, own in votes.by_group.items():
        chosen = spans.votes_of_group(name)
        is_compared, is_alone = marked_alone(spans, chosen)
        groups[name] = SpanGroup(
            members=votes.team.members(name),
            votes=len(own),
            spans=int(chosen[spans.vote].sum()),
            coverage=float(divide(np.count_nonzero(own.sizes), len(own.items), 0.0)),
            agreement=measured.among(chosen),
            marked_alone=_summed_up(spans, is_compared, is_alone),
            overruled={
                scheme: int(analysis.overruled(name, scheme).sum()) for scheme in analysis.schemes
            },
        )
    return replace(analysis, groups=groups)


def _summed_up(spans: Spans, is_compared: Mask, is_alone: Mask) -> MarkedAlone:
    columns = (own[is_alone].tolist() for own in (spans.item, spans.start, spans.end, spans.label))
    phrases = Counter(
        (comparable(spans.votes.text[item][start:end]), spans.labels[label])
        for item, start, end, label in zip(*columns, strict=True)
    )
    most_frequent = sorted(phrases, key=lambda phrase: (-phrases[phrase], phrase))[:MAX_PHRASES]
    by_label = np.bincount(spans.label[is_alone], minlength=len(spans.labels)).tolist()
    return MarkedAlone(
        spans=int(is_alone.sum()),
        share=float(is_alone.sum() / is_compared.sum()) if is_compared.any() else None,
        items=len(np.unique(spans.item[is_alone])),
        by_label={
            label: count for label, count in zip(spans.labels, by_label, strict=True) if count
        },
        most_frequent=[Phrase(text, label, phrases[text, label]) for text, label in most_frequent],
    )
