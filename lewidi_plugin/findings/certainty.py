"""How sure the labels are, and whose votes go where only the sure ones are kept."""

from dataclasses import dataclass
from itertools import compress, islice

import numpy as np

from lewidi_plugin.data.arrays import Floats, Mask, divide
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, counted, listing
from lewidi_plugin.findings.finding import Finding
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.telling.blocks import (
    MAX_BRIEF_GROUPS,
    Bar,
    Block,
    Heading,
    Link,
    Paragraph,
    Part,
    Swatch,
    note,
)
from lewidi_plugin.telling.wording import quoted

#: A label is called firm from this certainty on.
FIRM = 0.8
_BANDS = {"95% or more": 0.95, "80% to 95%": FIRM, "60% to 80%": 0.6, "Under 60%": 0.0}
_COLOURS = ("#0072b2", "#56b4e9", "#e69f00", "#d55e00")
#: A label needs this many of someone's votes to be named as the one that they lose most of.
_MIN_NAMED_VOTES = 5
_MAX_VOICES = 100


@dataclass(frozen=True)
class Sureness:
    #: The share of the labels that is expected to stand.
    mean: float
    #: How many items have a certainty of 80% or more, and how many have not.
    firm: int
    doubtful: int


class HowSure(Finding[Sureness]):
    key = "certainty"
    question = "How sure are the labels?"
    is_routine = True

    def compute(self) -> Sureness | None:
        if (chances := self.analysis.certainty) is None:
            return None
        firm = int((chances >= FIRM).sum())
        return Sureness(round(float(chances.mean()), 3), firm, len(chances) - firm)

    def answer(self, sure: Sureness) -> list[str]:
        noun = self.telling.noun
        if not self.analysis.votes.shared_items:
            return [f"With one vote an item, each {noun}'s certainty is only a guess."]
        doubtful = f"{sure.doubtful:,} have" if sure.doubtful != 1 else "1 has"
        return [
            f"About {min(sure.mean, 0.99):.0%} of the {noun}s would stand with many more votes; "
            f"{doubtful if sure.doubtful else 'none has'} a certainty under {FIRM:.0%}."
        ]

    def in_brief(self, sure: Sureness) -> list[Block]:
        if not self.analysis.votes.shared_items:
            return super().in_brief(sure)
        stand = (
            f"{min(sure.mean, 0.99):.0%} of the {self.telling.noun}s would stand with more votes"
        )
        return [Paragraph(f"Certainty: {stand}; {sure.doubtful:,} under {FIRM:.0%}.")]

    def in_detail(self, sure: Sureness) -> list[Block]:
        chances = self.analysis.certainty
        assert chances is not None
        sizes = np.diff([0, *((chances >= least).sum() for least in _BANDS.values())])
        parts = [
            Part(Swatch(band, colour), size / len(chances), f": {size:,}")
            for band, colour, size in zip(_BANDS, _COLOURS, sizes.tolist(), strict=True)
            if size
        ]
        return [
            Heading("How sure the labels are"),
            note(
                f"An item's certainty is the chance that its {self.telling.noun} would stand with "
                "many more votes from people like yours. A low one can mean too few votes, or "
                "that people are truly split. ",
                Link("See the least sure", "items", {"sort": "certainty"}, is_action=True),
            ),
            Paragraph(Bar(parts)),
        ]


def sure_enough(analysis: Analysis, least: float, scheme: str | None = None) -> Mask:
    """Under a scheme, only the items on which it gives the label that is so sure."""
    if not 0 <= least <= 1:
        raise InputError("Give --min-certainty a chance from 0 to 1, such as 0.8.")
    if not least:
        return np.ones(len(analysis.votes.items), dtype=bool)
    if analysis.certainty is None:
        raise InputError(
            "The certainty depends on groups or weights, which the chosen items would show. "
            "Keep the balanced labels, as with --with-groups, or drop --min-certainty."
        )
    if len(analysis.certainty) and not analysis.votes.shared_items:
        raise InputError(
            f"No item of {analysis.votes.name!r} has two votes, so --min-certainty would only keep "
            "the most common labels. Look for slips with `lewidi suspects` instead."
        )
    if len(analysis.certainty) and analysis.certainty.max() < least:
        raise InputError(
            f"No item of {analysis.votes.name!r} is that sure. Give --min-certainty at most "
            f"{analysis.certainty.max():g}."
        )
    own = analysis.certainty_under(scheme) if scheme in analysis.shown_schemes else None
    return np.asarray((analysis.certainty if own is None else own) >= least)


def about_dropped(analysis: Analysis, least: float, scheme: str | None = None) -> str:
    """Whose votes the doubtful items take with them. Empty if there are none."""
    is_dropped, votes = ~sure_enough(analysis, least, scheme), analysis.votes
    if not is_dropped.any():
        return ""
    voice = votes.team.group_codes[votes.annotator] if votes.team.groups else votes.annotator
    names, is_lost = votes.team.groups or votes.annotators, is_dropped[votes.item]
    most_active = np.argsort(-np.bincount(voice + 1, minlength=len(names) + 1)[1:], kind="stable")
    losses = {
        names[code]: _loss(votes, voice == code, is_lost) for code in most_active[:_MAX_VOICES]
    }
    hardest_hit = sorted(losses, key=lambda name: -losses[name][0])
    told = (f"{quoted(name)} loses {losses[name][1]}." for name in hardest_hit if losses[name][0])
    return " ".join(
        [
            f"--min-certainty leaves out {is_dropped.sum():,} of "
            f"{counted(len(is_dropped), 'item')} "
            f"of {votes.name!r}.",
            *_vanished(analysis, is_dropped),
            *islice(told, MAX_BRIEF_GROUPS),
        ]
    )


def _vanished(analysis: Analysis, is_dropped: Mask) -> list[str]:
    if not analysis.votes.are_labels or analysis.votes.label_set.is_multiple:
        return []
    labels = analysis.hard_labels(analysis.main_scheme)
    lost = set(compress(labels, is_dropped)) - set(compress(labels, ~is_dropped)) - {None}
    return [f"No item is left with {listing(sorted(map(str, lost)))}."] if lost else []


def _loss(votes: Votes, is_theirs: Mask, is_lost: Mask) -> tuple[float, str]:
    """The largest share that they lose of their votes for any label, and all of it in words."""
    lost, given = int((is_theirs & is_lost).sum()), int(is_theirs.sum())
    share, words = lost / max(given, 1), f"{lost:,} of {counted(given, 'vote')}"
    if (choice := votes.as_choice) is None:
        return share, words

    def by_label(chosen: Mask) -> Floats:
        counts = np.bincount(choice.label[chosen], minlength=len(choice.labels))
        return counts @ choice.label_set.outcomes

    of_label, lost_of_label = by_label(is_theirs), by_label(is_theirs & is_lost)
    shares = divide(lost_of_label, of_label, 0.0) * (of_label >= _MIN_NAMED_VOTES)
    if shares.max(initial=0) <= share:
        return share, words
    label = int(shares.argmax())
    return float(shares[label]), (
        f"{words}, and {lost_of_label[label]:,.0f} of the {of_label[label]:,.0f} for "
        f"{quoted(choice.label_set.columns[label])}"
    )


FINDING = HowSure
