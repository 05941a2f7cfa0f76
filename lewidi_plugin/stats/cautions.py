"""In words: when a number would mislead someone who takes it at face value."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from lewidi_plugin.data.names import as_number
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import Caution, counted, listing
from lewidi_plugin.stats.aggregation.dawid_skene import MAX_ITERATIONS
from lewidi_plugin.stats.agreement.coefficients import LabelAgreement, ordinal_alpha
from lewidi_plugin.stats.agreement.groups import GroupPair
from lewidi_plugin.stats.bootstrap import Estimate

MIN_SHARED_ITEMS = 30
PARTIAL_COVERAGE = "partial_coverage"
DOMINANT_LABEL = "dominant_label"
LOOKS_ORDINAL = "looks_ordinal"
#: The kinds that speak of a scheme or a coefficient, and not of the votes.
ON_THE_METHOD = ("sides_with_group", "not_converged", "sparse_pairs", DOMINANT_LABEL)

#: A scheme sides with a group if, on this many items where two differ, it gives the other's
#: label less than this probability.
MIN_ITEMS_FOR_SIDING = 20
LEAST_FAIR_SUPPORT = 0.25

#: Kappa is blamed on a dominant label where all four of these hold.
DOMINANT_RATE = 0.75
LOW_KAPPA = 0.6
HIGH_AC1 = 0.7
LEAST_AC1_LEAD = 0.2

#: A hint at the ordinal scale is given if alpha is this much higher on it.
LEAST_ORDINAL_GAIN = 0.05


def about_overlap(shared_items: int, shared_by_a_pair: float) -> list[Caution]:
    if not shared_items:
        message = (
            "No item has two votes, so agreement cannot be measured. Have people label the same "
            "items, or say what an item is with --key or --column."
        )
        return [Caution("too_few_items", message)]
    if shared_items < MIN_SHARED_ITEMS:
        message = (
            f"Too few shared items to tell: {shared_items} with two or more votes. "
            f"Collect at least {MIN_SHARED_ITEMS} before you quote a coefficient."
        )
        return [Caution("too_few_items", message)]
    if 0 < shared_by_a_pair < MIN_SHARED_ITEMS:
        message = (
            f"Two annotators share only about {counted(round(shared_by_a_pair), 'item')}, too few "
            "for Cohen's kappa, which can come out low. Quote Krippendorff's alpha."
        )
        return [Caution("sparse_pairs", message)]
    return []


def about_coverage(votes: Votes) -> list[Caution]:
    """An item that is still open can yet get the group's vote, and does not count."""
    items = int(votes.closed.sum())
    seen = {
        name: int(np.count_nonzero(own.sizes[votes.closed])) for name, own in votes.by_group.items()
    }
    lacking = sorted((name for name in seen if seen[name] < items), key=lambda name: seen[name])
    if not lacking:
        return []
    least, *others = lacking
    also = f", and {counted(len(others), 'more group')} on a part" if others else ""
    message = (
        f"{least!r} has voted on only {seen[least]:,} of {counted(items, 'item')}{also}. "
        "Elsewhere, the balanced labels lack that voice."
    )
    return [Caution(PARTIAL_COVERAGE, message)]


def about_prevalence(
    agreement: Mapping[str, Estimate], by_label: Mapping[str, LabelAgreement]
) -> list[Caution]:
    kappa = agreement["fleiss_kappa"].value
    ac1 = agreement["gwet_ac1"].value
    pairwise = agreement["pairwise"].value
    if kappa is None or ac1 is None or pairwise is None:
        return []
    label = max(by_label, key=lambda name: by_label[name].rate)
    rate = by_label[label].rate
    if rate < DOMINANT_RATE or kappa >= LOW_KAPPA or ac1 < HIGH_AC1 or ac1 - kappa < LEAST_AC1_LEAD:
        return []
    message = (
        f"{label!r} has {rate:.0%} of the votes, and that alone makes pairs agree often "
        f"({pairwise:.0%}) and Gwet's AC1 high. Go by α and kappa ({kappa:.2f}), which tell "
        "whether people find the same rare cases."
    )
    return [Caution(DOMINANT_LABEL, message)]


def about_siding(pairs: Sequence[GroupPair]) -> list[Caution]:
    """With more than two groups, the starkest case stands for all."""
    found = []
    for pair in pairs:
        for scheme, support in pair.support.items():
            loser, winner = sorted(support, key=lambda group: support[group])
            if pair.differing >= MIN_ITEMS_FOR_SIDING and support[loser] < LEAST_FAIR_SUPPORT:
                message = (
                    f"{scheme} sides with {winner!r}: on the {pair.differing:,} items where its "
                    f"majority differs from that of {loser!r}, the label of {loser!r} gets "
                    f"{support[loser]:.0%} of the probability."
                )
                found.append((support[loser], message))
    messages = [message for _, message in found]
    if len(pairs) > 1 and len(found) > 1:
        _, starkest = min(found)
        more = counted(len(found) - 1, "more case")
        messages = [f"{starkest} The JSON has {more} under `group_pairs`."]
    return [Caution("sides_with_group", message) for message in messages]


def about_options(warnings_by_option: Mapping[str, Sequence[Caution]]) -> list[Caution]:
    """One warning of each kind, however many options of a multiple choice have it."""
    options_by_kind: dict[str, dict[str, str]] = defaultdict(dict)
    for option, warnings in warnings_by_option.items():
        for warning in warnings:
            options_by_kind[warning.kind].setdefault(option, warning.message)
    found = []
    for kind, messages in options_by_kind.items():
        first, *others = messages
        also = f" It is much the same for {listing(others, 3)}." if others else ""
        found.append(Caution(kind, f"Option {first!r}: {messages[first]}{also}"))
    return found


def about_convergence(unconverged_schemes: Iterable[str], annotators: int) -> list[Caution]:
    cause = f"After {MAX_ITERATIONS:,} rounds, it still cannot tell who is the more reliable."
    if annotators == 2:
        cause = "With two annotators, it cannot tell who is the more reliable."
    return [
        Caution("not_converged", f"{scheme} has not settled. {cause} Use `balanced`.")
        for scheme in sorted(unconverged_schemes)
    ]


def about_scale(votes: Votes, nominal_alpha: Estimate) -> list[Caution]:
    """For labels that are nominal only because nobody named a scale."""
    numbers = [as_number(label) for label in votes.labels]
    if None in numbers or len(numbers) < 3 or nominal_alpha.value is None:
        return []
    ordinal = ordinal_alpha(votes.counts[:, np.argsort(np.array(numbers))])
    if not ordinal >= nominal_alpha.value + LEAST_ORDINAL_GAIN:
        return []
    message = (
        "The labels are numbers, and count as unordered: a near miss is as wrong as any other. If "
        f"they are ratings, add --scale ordinal. Krippendorff's α is then {ordinal:.2f}."
    )
    return [Caution(LOOKS_ORDINAL, message)]
