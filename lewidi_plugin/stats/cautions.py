"""In words: when a number would mislead someone who takes it at face value."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from lewidi_plugin.data.names import as_number, comparable
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import Caution, counted, listing
from lewidi_plugin.stats.agreement.coefficients import LabelAgreement
from lewidi_plugin.stats.agreement.groups import GroupPair
from lewidi_plugin.stats.bootstrap import Estimate

MIN_SHARED_ITEMS = 30
MIN_ITEMS_FOR_SIDING = 20
LEAST_FAIR_SUPPORT = 0.25

_BLANK_WORDS = ("na", "n/a", "#n/a", "nan", "null", "-", "–", "?", ".")


def about_overlap(shared_items: int, shared_by_a_pair: float) -> Iterator[Caution]:
    if not shared_items:
        yield Caution(
            "too_few_items",
            "No item has two votes, so agreement cannot be measured. Have people label the same "
            "items (lewidi connect --overlap), or say what an item is with --key or --column.",
        )
    elif shared_items < MIN_SHARED_ITEMS:
        yield Caution(
            "too_few_items",
            f"Too few shared items to tell: {shared_items} with two or more votes. "
            f"Collect at least {MIN_SHARED_ITEMS} before you quote a coefficient.",
        )
    elif 0 < shared_by_a_pair < MIN_SHARED_ITEMS:
        yield Caution(
            "sparse_pairs",
            f"Two annotators share only about {counted(round(shared_by_a_pair), 'item')}, too few "
            "for Cohen's kappa, which can come out low. Quote Krippendorff's alpha.",
        )


def about_prevalence(
    agreement: Mapping[str, Estimate], by_label: Mapping[str, LabelAgreement]
) -> Iterator[Caution]:
    kappa, ac1, pairwise = (agreement[k].value for k in ("fleiss_kappa", "gwet_ac1", "pairwise"))
    if kappa is None or ac1 is None or pairwise is None:
        return
    label = max(by_label, key=lambda name: by_label[name].rate)
    if by_label[label].rate >= 0.75 and kappa < 0.6 and ac1 >= 0.7 and ac1 - kappa >= 0.2:
        yield Caution(
            "dominant_label",
            f"Kappa is low ({kappa:.2f}) because one label dominates: {label!r} has "
            f"{by_label[label].rate:.0%} of the votes. Pairs agree {pairwise:.0%} of the time and "
            f"Gwet's AC1 is {ac1:.2f}; see the agreement per label for the rare ones.",
        )


def about_siding(pairs: Sequence[GroupPair]) -> Iterator[Caution]:
    for pair in pairs:
        for scheme, support in pair.support.items():
            loser, winner = sorted(support, key=support.__getitem__)
            if pair.differing >= MIN_ITEMS_FOR_SIDING and support[loser] < LEAST_FAIR_SUPPORT:
                yield Caution(
                    "sides_with_group",
                    f"{scheme} sides with {winner!r}: on the {pair.differing:,} items where its "
                    f"majority differs from that of {loser!r}, the label of {loser!r} gets "
                    f"{support[loser]:.0%} of the probability.",
                )


def about_labels(votes: Votes) -> Iterator[Caution]:
    """Labels stay as they are written, so those that look like a mistake are pointed out."""
    if votes.label_set.declared or votes.label_set.is_multiple:
        return
    if blank := [label for label in votes.labels if comparable(label) in _BLANK_WORDS]:
        yield Caution(
            "blank_label",
            f"{listing(blank)} counts as a label. If it means no answer, "
            "list the real labels with --labels.",
        )
    numbers = Counter(map(as_number, votes.labels))
    if equal := [k for k in votes.labels if (n := as_number(k)) is not None and numbers[n] > 1]:
        yield Caution(
            "equal_labels",
            f"{listing(equal)} count as different labels. If equal numbers are one label, "
            "set --scale ordinal or correct them.",
        )
    parts = {label: frozenset(re.split(r"\s*[;|,]\s*", label)) for label in votes.labels}
    sets = Counter(parts.values())
    if joined := [
        k for k, own in parts.items() if len(own) > 1 and (sets[own] > 1 or own <= parts.keys())
    ]:
        yield Caution(
            "joined_labels",
            f"{listing(joined, 3)} counts as one label. For a multiple choice, "
            'write each answer as a list: ["a", "b"].',
        )
