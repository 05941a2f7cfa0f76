"""Finds the regions that several people mean as one, and merges them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import scipy

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.kinds.composite.by_distance import TIE_TOLERANCE
from lewidi_plugin.kinds.regions.shapes import DECIMALS, FRAMES, Region, Regions, overlaps
from lewidi_plugin.kinds.words import text_distance

#: From this overlap on, a region joins the others in its place, whatever their labels.
JOINING_OVERLAP = 0.3
#: People miss more than they make up. So a region is kept with half of the say, or with this much
#: if two drew it.
LEAST_SUPPORT = 1 / 3
_PASSES = 2
#: More than the rule for ties adds to a weight.
_NUDGE = 1e-3
#: Of two things in much the same place, a region joins the one with its label.
_FOR_THE_SAME_LABEL = 0.3

#: The regions in one place, by the answer that each is in.
Cluster = dict[int, Region]


@lru_cache(16)
def clusters(answers: tuple[Regions, ...]) -> list[Cluster]:
    """Each answer in turn is taken out, and matched again with what the others have drawn."""
    found: list[Cluster] = []
    # The fullest first, in an order that no name changes.
    order = sorted(range(len(answers)), key=lambda at: (-len(answers[at].regions), answers[at]))
    for at in [one for one in order if answers[one].regions] * _PASSES:
        answer = answers[at]
        for cluster in found:
            cluster.pop(at, None)
        found = list(filter(None, found))
        place_of = _places(answer, found) if found else {}
        for row, region in enumerate(answer.regions):
            if row in place_of:
                found[place_of[row]][at] = region
            else:
                found.append({at: region})
    return found


def _places(answer: Regions, found: Sequence[Cluster]) -> dict[int, int]:
    members = [(place, one) for place, cluster in enumerate(found) for one in cluster.values()]
    place = np.array([place for place, _ in members])
    centres = np.zeros((len(found), *answer.edges.shape[1:]))
    np.add.at(centres, place, [(one.low, one.high) for _, one in members])
    overlap = overlaps(answer.covered, answer.covering(centres / np.bincount(place)[:, None, None]))
    scores = np.zeros_like(overlap)
    for row, column in np.argwhere(overlap >= JOINING_OVERLAP).tolist():
        region, others = answer.regions[row], found[column].values()
        if all(one.page == region.page for one in others):
            has_label = any(one.label == region.label for one in others)
            scores[row, column] = overlap[row, column] + _FOR_THE_SAME_LABEL * has_label
    rows, columns = scipy.optimize.linear_sum_assignment(scores, maximize=True)
    return {int(row): int(at) for row, at in zip(rows, columns, strict=True) if scores[row, at]}


def merge(answers: Sequence[Regions], weights: Floats) -> tuple[Regions, Regions, bool]:
    """The regions that are kept, all that anyone drew once for each label given, and whether any
    label was a tie."""
    first = max(answers, key=lambda answer: len(answer.regions))
    kept, drawn, is_tied = {}, {}, False
    for cluster in clusters(tuple(answers)):
        own = weights[list(cluster)]
        region, has_a_tie = _merged(list(cluster.values()), own / own.sum(), first.unit == FRAMES)
        by_label = defaultdict[str, float](float)
        for one, say in zip(cluster.values(), own.tolist(), strict=True):
            by_label[one.label] += say
        for label, say in by_label.items():
            drawn[region._replace(label=label)] = min(round(say, DECIMALS), 1.0)
        if own.sum() > (LEAST_SUPPORT if len(cluster) > 1 else 0.5) - _NUDGE:
            kept[region], is_tied = drawn[region], is_tied or has_a_tie
    sizes = {page: size for answer in answers for page, size in answer.sizes.items()}

    def as_answer(found: dict[Region, float]) -> Regions:
        regions = tuple(sorted(found))
        support = tuple(map(found.__getitem__, regions))
        unit = first.unit if regions else ""
        return replace(first, regions=regions, support=support, sizes=sizes, unit=unit)

    return as_answer(kept), as_answer(drawn), is_tied


def _merged(regions: Sequence[Region], weights: Floats, are_frames: bool) -> tuple[Region, bool]:
    """Each edge is the weighted median, so that one loose hand moves nothing."""
    if len(regions) == 1:
        return regions[0], False
    edges = np.array([(*one.low, *one.high) for one in regions])
    order = np.argsort(edges, axis=0, kind="stable")
    rising, say = np.take_along_axis(edges, order, axis=0), np.cumsum(weights[order], axis=0)
    middles = (
        rising[(say < 0.5 + side).sum(axis=0), range(edges.shape[1])] for side in (-_NUDGE, _NUDGE)
    )
    low, high = np.split(np.mean(list(middles), axis=0).round(0 if are_frames else DECIMALS), 2)
    label, is_tied = _most_usual([one.label for one in regions], weights, are_texts=False)
    details = []
    for name in sorted({name for one in regions for name, _ in one.details}):
        given = [dict(one.details).get(name, "") for one in regions]
        answered = np.flatnonzero(given)
        answer, has_a_tie = _most_usual([given[at] for at in answered], weights[answered], True)
        details.append((name, answer))
        is_tied |= has_a_tie
    region = Region(
        regions[0].page, tuple(low.tolist()), tuple(high.tolist()), label, tuple(details)
    )
    return region, is_tied


def _most_usual(given: Sequence[str], weights: Floats, are_texts: bool) -> tuple[str, bool]:
    """With it comes whether it is a tie. Of texts that all differ, it is the nearest to the
    rest."""
    say = defaultdict[str, float](float)
    for answer, weight in zip(given, weights, strict=True):
        say[answer] += weight
    if are_texts and len(say) == len(given) > 2:
        for one in given:
            say[one] = -float(weights @ [text_distance(one, other) for other in given])
    leaders = sorted(one for one in say if say[one] >= max(say.values()) - TIE_TOLERANCE)
    return leaders[0], len(leaders) > 1


def parts(answers: Sequence[Regions]) -> Ints:
    """Places × answers: 0 for no region, 1 for the usual label and details, and 2 for others. The
    last place is one where nobody has drawn any yet."""
    found = clusters(tuple(answers))
    codes = np.zeros((len(found) + 1, len(answers)), dtype=int)
    for row, cluster in zip(codes, found, strict=False):
        said = [repr((one.label, one.details)) for one in cluster.values()]
        usual, _ = _most_usual(said, np.ones(len(said)), are_texts=False)
        row[list(cluster)] = [1 + (own != usual) for own in said]
    return codes
