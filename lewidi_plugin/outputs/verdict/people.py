"""In words: whether labels differ by an attribute of the annotators."""

from collections.abc import Mapping

from lewidi_plugin.errors import counted
from lewidi_plugin.outputs.wording import gap_size, quoted
from lewidi_plugin.stats.bias.people import MEAN, PeopleWithValue
from lewidi_plugin.stats.bootstrap import TAIL

_MAX_TOLD_ATTRIBUTES = 6


def about_people(people: Mapping[str, Mapping[str, PeopleWithValue]] | None) -> list[str]:
    told = list((people or {}).items())[:_MAX_TOLD_ATTRIBUTES]
    return [_about_attribute(name, values) for name, values in told]


def _about_attribute(name: str, values: Mapping[str, PeopleWithValue]) -> str:
    """The clearest difference, which counts as one only by Bonferroni's rule."""
    tested = [
        (difference.p, value, key)
        for value, own in values.items()
        for key, difference in own.differences.items()
        if difference.p is not None
    ]
    if not tested:
        return f"By {quoted(name)}, there are too few people to compare."
    p, value, key = min(tested)
    own = values[value]
    in_means = own.mean is not None and key == MEAN
    size = gap_size(own.differences[key], in_means)
    what = f"rate {size}" if in_means else f"give {quoted(key)} {size} points"
    finding = "That is beyond chance." if p * len(tested) < 2 * TAIL else "That could be chance."
    return (
        f"By {quoted(name)}, the clearest difference: the {counted(own.people, 'annotator')} with "
        f"{quoted(value)} {what} against the others, on the same items. {finding}"
    )
