"""What a scheme is, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.aggregation.dawid_skene import fit_dawid_skene
from lewidi_plugin.stats.planning.foresight import Foresight, foresee

#: Of a scheme that fits a model. A scale, whose labels share one, can have more.
MAX_MODELLED_LABELS = 50
MAX_MODELLED_STEPS = 200


@dataclass(frozen=True)
class SchemeOptions:
    #: How a tie is broken: "random", "none", "pretrained", "group:NAME" or "annotator:NAME".
    ties: str = "random"
    #: How many votes for the label `positive` make an item positive.
    threshold: int | None = None
    positive: str | None = None
    #: Whether Dawid-Skene holds check items at their right answers.
    fix_check_items: bool = False
    #: Items × labels: a text model's soft labels, each from a fit that did not see the item.
    from_text: Floats | None = None


@dataclass
class SchemeInput:
    """The votes on a single choice. A multiple choice comes as one yes-or-no input per option."""

    votes: Votes
    options: SchemeOptions
    #: How many fits of Dawid-Skene have run out of rounds so far.
    unsettled_fits: int = 0
    _foresights: dict[str, Foresight] = field(default_factory=dict)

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

    def foresight(self, group: str) -> Foresight:
        if group not in self._foresights:
            self._foresights[group] = foresee(self.votes, group, self.options.from_text)
        return self._foresights[group]

    @cached_property
    def dawid_skene_of_all(self) -> Floats:
        return self.dawid_skene(self.votes)


@dataclass(frozen=True)
class Requirement:
    """Something that a scheme needs besides votes."""

    is_met: Callable[[SchemeInput], bool]
    #: From the scheme's name and the votes to what a user who asked for it in vain should do.
    advice: Callable[[str, Votes], str]
    #: For a log, if the advice can name a group.
    anonymous_advice: str | None = None


@dataclass(frozen=True)
class Scheme:
    #: One sentence for the report and the data card.
    meaning: str
    #: Gives items × labels, in the order of `Votes.items` and `Votes.labels`. Rows add up to 1.
    soft_labels: Callable[[SchemeInput], Floats]
    #: Whether it is computed without being asked for.
    is_default: bool = False
    #: Whenever this is met, the scheme is computed, unless it is only `on_request`.
    requires: Requirement | None = None
    on_request: bool = False
    #: Whether its labels, beside the votes, show who is in which group. Such labels are withheld
    #: where groups are.
    reveals_groups: bool = False
    #: Whether it draws items towards the usual. That would shrink gaps, so no rate is given for it.
    shrinks: bool = False


PRETRAINED_LABELS = Requirement(
    is_met=lambda given: given.votes.pretrained is not None,
    advice=lambda name, _: (
        f"{name!r} needs texts and a model that loads. Name one with --pretrained."
    ),
)
FEW_LABELS = Requirement(
    is_met=lambda given: (
        given.votes.label_set.is_multiple
        or len(given.votes.labels)
        <= (MAX_MODELLED_STEPS if given.votes.label_set.is_ordered else MAX_MODELLED_LABELS)
    ),
    advice=lambda name, _: (
        f"{name!r} takes {MAX_MODELLED_LABELS} labels, or a scale of {MAX_MODELLED_STEPS} steps."
    ),
)
