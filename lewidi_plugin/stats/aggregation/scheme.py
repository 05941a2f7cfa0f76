"""What a scheme is, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.aggregation.dawid_skene import fit_dawid_skene


@dataclass(frozen=True)
class SchemeOptions:
    #: How a tie is broken: "random", "none", "pretrained", "group:NAME" or "annotator:NAME".
    ties: str = "random"
    #: How many votes for the label `positive` make an item positive.
    threshold: int | None = None
    positive: str | None = None
    #: Whether Dawid-Skene holds check items at their right answers.
    fix_check_items: bool = False


@dataclass
class SchemeInput:
    """The votes on a single choice. A multiple choice comes as one yes-or-no input per option."""

    votes: Votes
    options: SchemeOptions
    #: How many fits of Dawid-Skene have run out of rounds so far.
    unsettled_fits: int = 0

    @property
    def votes_of_each_group(self) -> list[Votes]:
        """Without groups, everyone is one."""
        return list(self.votes.by_group.values()) or [self.votes]

    def dawid_skene(self, votes: Votes) -> Floats:
        """Items × labels: the posteriors, fitted on some or all of the votes."""
        fitted = fit_dawid_skene(votes, fix_check_items=self.options.fix_check_items)
        if not fitted.converged:
            self.unsettled_fits += 1
        return fitted.posteriors

    @cached_property
    def dawid_skene_of_all(self) -> Floats:
        return self.dawid_skene(self.votes)


@dataclass(frozen=True)
class Requirement:
    """Something that a scheme needs besides votes. Whenever it is there, the scheme is computed."""

    is_met: Callable[[SchemeInput], bool]
    #: From the scheme's name and the votes to what a user who asked for it in vain should do.
    advice: Callable[[str, Votes], str]


@dataclass(frozen=True)
class Scheme:
    #: One sentence for the report and the data card.
    meaning: str
    #: Gives items × labels, in the order of `Votes.items` and `Votes.labels`. Rows add up to 1.
    soft_labels: Callable[[SchemeInput], Floats]
    #: Whether it is computed without being asked for.
    is_default: bool = False
    requires: Requirement | None = None
    #: Whether its labels, beside the votes, show who is in which group. Such labels are withheld
    #: where groups are.
    reveals_groups: bool = False


PRETRAINED_LABELS = Requirement(
    is_met=lambda given: given.votes.pretrained is not None,
    advice=lambda name, _: (
        f"{name!r} needs texts and a model that loads. Name one with --pretrained."
    ),
)
