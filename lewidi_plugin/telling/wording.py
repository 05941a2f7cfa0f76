"""What each statistic is called, what it means in one line, and how its numbers are written."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from lewidi_plugin.data.arrays import ROUNDING_ERROR
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import counted
from lewidi_plugin.stats.aggregation.schemes import scheme_named
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.telling.blocks import Inline, strong

BOLD_BY_CHANCE = "is bold if its interval leaves out zero, which happens to one in twenty by chance"

_HOUR = 3_600


@dataclass(frozen=True)
class Term:
    title: str
    meaning: str


ALPHA = Term(
    "Krippendorff's α",
    "Agreement beyond chance: 1 is perfect, 0 is guessing. The usual measure to quote.",
)
SCORES = {
    "micro_f1": Term("Micro-F1", "How often it gives the majority's label."),
    "macro_f1": Term("Macro-F1", "The same, with rare labels counting as much as common ones."),
    "cross_entropy": Term("Cross-entropy", "How surprised it is by the votes. Lower is better."),
    "jensen_shannon": Term("Jensen-Shannon", "How far its probabilities are off. Lower is better."),
    "entropy_correlation": Term("Entropy r", "Whether it is unsure where people disagree."),
}
#: What is ranked for each question of `evaluate`.
QUESTIONS = {
    "classifiers": "the pairs of learner and features",
    "ways_of_training": "the ways of training",
    "predictors": "the predictors",
}
#: What gave an item its label, as `decided_by` has it.
DECIDED_BY = {
    "ruling": "the ruling decides this item",
    "unanimous": "all votes on this item agree",
    "balanced": "the votes decide this item",
    "tie": "this item is a tie, which the rule for ties decides",
}


_SCHEME_TITLES = {
    "majority": "Majority vote",
    "votes": "All votes alike",
    "balanced": "Equal voice",
    "final": "Final",
    "dawid_skene": "By reliability",
    "balanced_dawid_skene": "Equal voice, by reliability",
    "expected": "With many more votes",
    "expected_with_text": "With many more votes, and the text",
    "consensus": "Likely to be right",
    "balanced_imputed": "Equal voice, with predictions",
}


def scheme_title(name: str) -> str:
    """For a reader who has not asked for the method."""
    return _SCHEME_TITLES.get(name, name.replace("_", " ").capitalize())


def first_names(names: Sequence[str], most: int = 3) -> str:
    """As in “ana”, “ben” and 3 more."""
    more = [f"{len(names) - most} more"] if len(names) > most else []
    return in_a_row([*map(quoted, names[:most]), *more])


def in_a_row(parts: Iterable[str]) -> str:
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def scheme_meaning(name: str) -> str:
    return scheme_named(name).meaning


def short(text: str, width: int = 24) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def number(value: float | Estimate | None, decimals: int = 2) -> str:
    if isinstance(value, Estimate):
        value = value.value
    if value is None or not math.isfinite(value):
        return "-"
    return f"{value:z.{decimals}f}"


def percent(value: float | Estimate | None) -> str:
    if isinstance(value, Estimate):
        value = value.value
    return "-" if value is None else f"{value:z.0%}"


def moment(time: datetime | float | None) -> str:
    """A time in UTC, or seconds since 1970."""
    if isinstance(time, float):
        time = datetime.fromtimestamp(time, UTC)
    return "-" if time is None else f"{time:%Y-%m-%d %H:%M} UTC"


def interval(estimate: Estimate) -> str:
    """As in 0.52 [0.47, 0.58]."""
    if estimate.low is None:
        return number(estimate)
    return f"{number(estimate)} [{estimate.low:z.2f}, {estimate.high:z.2f}]"


def percent_interval(estimate: Estimate) -> str:
    """As in 14% [11%, 17%]."""
    if estimate.low is None or estimate.low == estimate.high:
        return percent(estimate)
    return f"{percent(estimate)} [{percent(estimate.low)}, {percent(estimate.high)}]"


def working_time(seconds: float) -> str:
    if seconds >= _HOUR:
        return f"about {seconds / _HOUR:,.1f} hours"
    return f"about {counted(max(round(seconds / 60), 1), 'minute')}"


def points(estimate: Estimate) -> str:
    """A difference of two shares in percentage points, as in +9 [4, 15]."""
    if estimate.value is None:
        return "-"
    difference = f"{estimate.value * 100:+z.0f}"
    if estimate.low is None or estimate.high is None:
        return difference
    return f"{difference} [{estimate.low * 100:z.0f}, {estimate.high * 100:z.0f}]"


def is_clear(estimate: Estimate) -> bool:
    """Whether its interval leaves out zero."""
    return (estimate.low or 0) > ROUNDING_ERROR or (estimate.high or 0) < -ROUNDING_ERROR


def quoted(name: str) -> str:
    return f"“{isolated(name)}”"


def without_isolates(text: str) -> str:
    """A page needs the marks of `isolated`. A terminal would print them, and LaTeX refuses them."""
    return text.replace("\u2068", "").replace("\u2069", "")


def isolated(name: str) -> str:
    """With the marks that keep a right-to-left name from reordering the numbers around it."""
    return short(name, 60) if name.isascii() else f"\u2068{short(name, 60)}\u2069"


def difference(estimate: Estimate, in_means: bool = False) -> Inline:
    """For a table: in bold if its interval leaves out zero."""
    size = gap_size(estimate, in_means)
    return strong(size) if is_clear(estimate) else size


def gap_size(estimate: Estimate, in_means: bool) -> str:
    """A difference of two means, as in +0.40 [0.21, 0.58], or of two shares."""
    if not in_means:
        return points(estimate)
    return f"+{interval(estimate)}" if (estimate.value or 0) > 0 else interval(estimate)


def told_apart(names: Iterable[str], width: int) -> dict[str, str]:
    """Each name → a form of it that fits the width, and still differs from the others'."""
    whole = list(dict.fromkeys(names))
    ways: list[Callable[[str], str]] = [
        lambda name: name.partition("@")[0] or name,
        lambda name: _without_common_start(name.partition("@")[0], whole),
        lambda name: f"{name[: width // 2 - 1]}…{name[-(width // 2) :]}",
    ]
    for way in ways:
        forms = [name if len(name) <= width else short(way(name), width) for name in whole]
        if len(set(forms)) == len(forms):
            return dict(zip(whole, forms, strict=True))
    return {name: f"{short(name, width - 3)} {place}" for place, name in enumerate(whole, start=1)}


def _without_common_start(name: str, names: Sequence[str]) -> str:
    """From the first word that the most similar name does not share."""
    others = [other for other in names if other.partition("@")[0] != name]
    ends = [word.end() for word in re.finditer(r"[\W_]+", name)]
    shared = [end for end in ends if any(other.startswith(name[:end]) for other in others)]
    return f"…{name[shared[-1] :]}" if shared else name


def vote_counts(votes: Votes) -> str:
    return (
        f"{counted(len(votes), 'vote')} by {counted(len(votes.annotators), 'annotator')} on "
        f"{counted(len(votes.items), 'item')}"
    )


def ignored_answers(votes: Votes) -> str:
    def told(why: str, count: int) -> str:
        why = re.sub(r"(?<=ruling)s|(?<=draft)s|(?<=task)s", "", why) if count == 1 else why
        return f"{count:,} {why.replace('_', ' ')}"

    return ", ".join(told(why, count) for why, count in votes.ignored.items())
