"""What a predictor is, what it learns from, and what it must give."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.models.examples import Examples, smoothed
from lewidi_plugin.models.header import Header
from lewidi_plugin.models.linear.regression import Link
from lewidi_plugin.models.text.features import Features
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation.ties import Labels

#: A hard label has the highest probability ÷ rate to this power. At 0, rare labels are hardly
#: ever proposed. Chosen by cross-validated macro-F1 on the benchmark's train splits.
RARE_LABEL_BOOST = 0.3
#: N-grams times the outputs that each one has a slope for.
MAX_NGRAM_SLOPES = 400_000


@dataclass(frozen=True)
class Fit(ABC):
    """What was learnt. A subclass is a dataclass of numpy arrays, which the model file stores."""

    @abstractmethod
    def members(self, features: Features, multiple: bool) -> Floats:
        """Members × texts × labels: the soft label that each member is expected to give."""

    def load(self) -> None:  # noqa: B027  Most need nothing.
        """Load any large model that `members` needs, or raise a ModelError."""


@dataclass(frozen=True)
class TrainingData:
    examples: Examples
    #: A row for each of `examples.items`.
    features: Features
    #: Which columns of `features.tfidf` belong to each field of the text.
    ngram_fields: Sequence[slice]
    link: Link
    #: The labels of `train_scheme` for each row, if the predictor `learns_a_scheme`.
    scheme_labels: Labels | None
    settings: Settings

    @property
    def outcomes(self) -> Floats:
        """Labels × columns: the target that a vote for each label gives."""
        examples = self.examples
        return smoothed(examples.votes.label_set.outcomes, len(examples.items), self.link.multiple)


class Predictor(ABC):
    """A way to train. A member is an annotator whose labels the model learns to predict."""

    #: The class of what `fit` returns.
    fit_type: ClassVar[type[Fit]]
    #: A person becomes a member with this many votes on items with a text.
    least_member_votes: ClassVar[int] = 1
    takes_multiple_choice: ClassVar[bool] = True
    #: Whether members count as often as they voted within their group, or once each.
    weighs_by_votes: ClassVar[bool] = True
    #: Whether it learns the labels of `train_scheme`. Otherwise it learns the votes, and a model
    #: in the team is one more member.
    learns_a_scheme: ClassVar[bool] = False
    #: Whether such a model counts only as far as it helps to predict the people. If so, `fit`
    #: always gives the fits of the folds.
    weighs_models: ClassVar[bool] = False
    #: Whether it takes so long that `evaluate` compares it only on request.
    is_slow: ClassVar[bool] = False
    #: The settings that only this predictor reads.
    own_settings: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def fit(self, data: TrainingData, hold_out: bool) -> Sequence[Fit]:
        """The fit of all rows, and then for each of the `FOLDS` one without that fold's rows.

        `data.examples.fold` has each row's fold. Those fits pre-label the tasks that have votes, so
        they must not have seen them. Unless `hold_out`, only the first fit is needed.
        """

    def further_inputs(self, settings: Settings) -> tuple[object, ...]:
        """What else the model depends on, for its version. It raises if that cannot be loaded."""
        return ()

    def max_ngrams(self, header: Header, link: Link) -> int:
        return MAX_NGRAM_SLOPES // len(link.basis)

    def hard_labels(self, header: Header, members: Floats, soft: Floats) -> Ints:
        """From the members' soft labels and their weighted mean."""
        return favouring_rare_labels(header, soft)


def favouring_rare_labels(header: Header, soft: Floats) -> Ints:
    """The label with the highest probability ÷ rate ** RARE_LABEL_BOOST, or each option's tick."""
    rates = np.array(header.rates)
    merit = soft / rates**RARE_LABEL_BOOST
    if header.multiple:
        return np.asarray(merit * (1 - rates) ** RARE_LABEL_BOOST > 1 - soft, dtype=int)
    return np.asarray(merit.argmax(axis=1))
