"""Computes the schemes' labels for one control, each once."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Self

import numpy as np

from lewidi_plugin.data.arrays import Floats, side_by_side
from lewidi_plugin.data.votes import YES, Votes
from lewidi_plugin.errors import InputError
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation.scheme import Scheme, SchemeInput, SchemeOptions
from lewidi_plugin.stats.aggregation.schemes import SCHEME_NAMES, scheme_named
from lewidi_plugin.stats.aggregation.ties import Labels, TieRule
from lewidi_plugin.stats.planning.foresight import Foresight


class Aggregator:
    def __init__(self, votes: Votes, options: SchemeOptions) -> None:
        self.votes = votes
        self._input = SchemeInput(votes, options)
        self._tie_rule = TieRule(options.ties, votes)
        self._labels: dict[str, Labels] = {}
        #: The schemes for which Dawid-Skene ran out of rounds.
        self.unsettled: set[str] = set()
        #: A multiple choice is decided option by option, each as a question of yes or no.
        self.by_option = {
            option: Aggregator(votes.option(option), replace(options, positive=None))
            for option in votes.label_set.options or ()
        }

    @classmethod
    def as_set(cls, votes: Votes, settings: Settings, from_text: Floats | None = None) -> Self:
        """With the options of the settings. A threshold applies only where it can."""
        settings = settings.for_control(votes.name)
        is_binary = len(votes.labels) == 2 or votes.label_set.is_multiple
        options = SchemeOptions(
            ties=settings.ties,
            threshold=settings.threshold if is_binary else None,
            positive=settings.positive,
            fix_check_items=settings.anchor,
            from_text=from_text,
        )
        return cls(votes, options)

    def scheme_names(self, requested: Iterable[str] = ()) -> list[str]:
        """The default schemes, those requested, and those whose requirement is met."""
        schemes = {name: scheme_named(name) for name in SCHEME_NAMES}
        defaults = [name for name, scheme in schemes.items() if scheme.is_default]
        possible = [
            name
            for name, scheme in schemes.items()
            if scheme.requires and not scheme.on_request and self.can_have(name)
        ]
        return list(dict.fromkeys([*defaults, *requested, *possible]))

    def can_have(self, name: str) -> bool:
        requirement = scheme_named(name).requires
        return requirement is None or requirement.is_met(self._input)

    def foresight(self, group: str) -> Foresight:
        return self._input.foresight(group)

    def labels(self, name: str) -> Labels:
        if name not in self._labels:
            scheme = scheme_named(name)
            if scheme.requires and not scheme.requires.is_met(self._input):
                advice = scheme.requires.advice(name, self.votes)
                raise InputError(advice, anonymous=scheme.requires.anonymous_advice)
            if self.votes.label_set.is_multiple:
                self._labels[name] = self._option_by_option(name)
            else:
                self._labels[name] = self._single_choice(name, scheme)
        return self._labels[name]

    def _single_choice(self, name: str, scheme: Scheme) -> Labels:
        unsettled_before = self._input.unsettled_fits
        soft = scheme.soft_labels(self._input)
        if self._input.unsettled_fits > unsettled_before:
            self.unsettled.add(name)
        return self._tie_rule.decide(soft)

    def _option_by_option(self, name: str) -> Labels:
        options = [option.labels(name) for option in self.by_option.values()]
        items = len(self.votes.items)
        return Labels(
            soft=side_by_side([option.soft[:, YES] for option in options], items),
            hard=side_by_side([option.hard for option in options], items).astype(np.int8),
            tied=np.any(side_by_side([option.tied for option in options], items), axis=1),
        )
