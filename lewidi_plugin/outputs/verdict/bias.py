"""Whether a data field's values are labelled differently, and whether that depends on who
labels."""

from collections.abc import Container

from lewidi_plugin.outputs.wording import number, quoted, short
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME
from lewidi_plugin.stats.bias.gaps import HARD_MAJORITY, Breakdown, LabelGap

_MAX_NAMED_GAPS = 5


def about_gaps(by: Breakdown | None, withheld: Container[str] = ()) -> list[str]:
    if by is None:
        return []
    clearest = next(iter(by.headline.clearest(1)), None)
    if clearest is None:
        return []
    return [_the_gap(by, clearest), _whose_gap(by, clearest, withheld)]


def _the_gap(by: Breakdown, clearest: LabelGap) -> str:
    gap = clearest.estimate
    more, less = map(quoted, clearest.gap.values)
    judge = "" if clearest.group is None else f" from {quoted(clearest.group)}"
    size, low, high = (_size(by, value) for value in (gap.value, gap.low, gap.high))
    if by.in_means:
        finding = f"{more} gets a mean rating{judge} that is {size} higher than that of {less}"
    else:
        gets = f"{more} gets the label {quoted(clearest.label)}{judge}"
        finding = f"{gets} {size} percentage points more often than {less} does"
    certainty = "beyond chance" if by.headline.stands_out(clearest.gap, gap) else "it may be chance"
    return (
        f"{finding} (95% interval: {low} to {high}). "
        f"That is the clearest gap by {short(by.field)}, and {certainty}."
    )


def _whose_gap(by: Breakdown, clearest: LabelGap, withheld: Container[str]) -> str:
    gap, label = clearest.gap, clearest.label
    sizes = {"by majority vote": gap.schemes[HARD_MAJORITY]}
    if gap.groups:
        if BALANCED_SCHEME not in withheld:
            sizes["with the groups balanced"] = gap.schemes[BALANCED_SCHEME]
        others = [group for group in gap.groups if group != clearest.group]
        sizes |= {f"from {quoted(group)}": gap.groups[group] for group in others}
    people = [name for name, own in gap.annotators.items() if own[label].value is not None]
    if len(people) > 1:
        people.sort(key=lambda name: gap.annotators[name][label].value or 0)
        sizes |= {f"from {quoted(name)}": gap.annotators[name] for name in (people[-1], people[0])}

    shifts = list(gap.group_shifts.values()) or [gap.scheme_shifts[BALANCED_SCHEME]]
    is_shifted = any(by.headline.stands_out(gap, shift[label]) for shift in shifts) or any(
        by.headline.stands_out(gap, shift[label], among=len(people))
        for shift in gap.annotator_shifts.values()
    )
    told = ", ".join(
        [f"{_size(by, own[label].value)} {whose}" for whose, own in sizes.items()][:_MAX_NAMED_GAPS]
    )
    if not is_shifted and not gap.groups and len(people) < 2:
        return (
            f"It is {told}. Too few people have enough votes to tell if that depends on who labels."
        )
    depends = "depends" if is_shifted else "does not clearly depend"
    return f"It {depends} on whose labels count: it is {told}."


def _size(by: Breakdown, gap: float | None) -> str:
    if by.in_means or gap is None:
        return number(gap)
    return number(gap * 100, decimals=0)
