"""From a control's votes and all its texts to a `Score`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Mask, divide
from lewidi_plugin.data.generated import DEMOGRAPHIC, GENERATOR, TEMPLATE
from lewidi_plugin.data.names import Spelling, comparable
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.aggregation.withholding import withheld_schemes
from lewidi_plugin.stats.scoring.rates import Labelled, Rates, Texts
from lewidi_plugin.stats.scoring.sample import chances_within, unlike_the_rest
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.study.scoring.checks import agreement_with, demographic_terms, swaps
from lewidi_plugin.study.scoring.gaps import gaps_between, spreads
from lewidi_plugin.study.scoring.notes import about_missing_answers, about_the_sample
from lewidi_plugin.study.scoring.pool import Pool
from lewidi_plugin.study.scoring.results import Cell, Score, ScorerCheck
from lewidi_plugin.study.scoring.scorers import Scorer, scorer_for
from lewidi_plugin.study.study import Study

#: The one voice, where there are no groups.
_EVERYONE = ""
_USUAL_LABEL = "negative"


class Scoring:
    def __init__(self, control: ControlStudy) -> None:
        self._control, self._settings = control, control.settings
        self._votes = _as_choice(control.counted)
        self.labels = _labels(self._votes, self._settings.scored_label)
        self.pool = Pool(control)
        self._is_balanced = not withheld_schemes(control.counted)

    @cached_property
    def scorer(self) -> Scorer | str:
        """Or why there is no model."""
        if self._settings.scorer_column:
            return ""
        terms = [] if self._settings.unmasked else [*self._terms, *self._settings.mask_terms]
        return scorer_for(self._control, self._votes, self.labels, terms)

    @cached_property
    def score(self) -> Score:
        pool, (overall, groups) = self.pool, self._rates(self._texts)
        has_votes = np.bincount(pool.cell, pool.has_votes & ~pool.beside_the_sample).astype(int)
        scorer_only = self._texts.mean(self._texts.score)

        def cell(code: int) -> Cell:
            own = pool.cell == code
            agreement = self._read and agreement_with(self._read[1][own], self._share[own])
            return Cell(
                values=pool.cells[code],
                items=int(pool.times[own].sum()),
                labelled=int(has_votes[code]),
                scorer_only=float(scorer_only[code]) if self._read else None,
                is_checked=bool(np.isfinite(overall.value[code])),
                rate=overall.rate(code),
                groups={name: rates.rate(code) for name, rates in groups.items()},
                scorer_agreement=agreement.agreement if agreement else None,
            )

        return Score(
            control=self._control.name,
            label=" or ".join(self.labels),
            by=pool.by,
            cluster=pool.cluster_field,
            scheme=BALANCED_SCHEME if self._is_balanced else MAJORITY_SCHEME,
            has_groups=len(groups) > 1,
            is_planned=bool(pool.samples),
            cells=list(map(cell, range(len(pool.cells)))),
            gaps=gaps_between(pool.cells, overall, groups),
            spreads=spreads(pool.cells, overall, groups),
            scorer=self._check(overall),
            notes=list(self._notes(overall)),
        )

    @cached_property
    def _terms(self) -> list[str]:
        return demographic_terms(self.pool)

    @cached_property
    def _read(self) -> tuple[Floats, Floats] | None:
        """As `Scorer.read`."""
        if column := self._settings.scorer_column:
            probability = self.pool.probabilities(column)
            return probability, (probability >= 0.5).astype(float)
        return None if isinstance(self.scorer, str) else self.scorer.read(self.pool.texts)

    @cached_property
    def _texts(self) -> Texts:
        pool = self.pool
        score = self._read[0] if self._read else np.zeros(len(pool))
        return Texts(pool.cell, len(pool.cells), pool.times, score, pool.cluster)

    @cached_property
    def _shares(self) -> dict[str, Floats]:
        """By group, the share of its votes on each text that are for the label, or NaN."""
        votes, pool = self._votes, self.pool
        groups = {
            name: own for name, own in votes.by_group.items() if len(own) and self._is_balanced
        }
        if not len(votes):
            return {_EVERYONE: np.full(len(pool), np.nan)}
        columns = [votes.label_set.columns.index(label) for label in self.labels]
        has_label, text = votes.label_set.outcomes[:, columns].max(axis=1), pool.places(votes.items)

        def share(own: Votes) -> Floats:
            sums = np.bincount(text, own.weighted_shares() @ has_label, len(pool))
            return divide(sums, np.bincount(text, own.sizes > 0, len(pool)))

        return {name: share(own) for name, own in (groups or {_EVERYONE: votes}).items()}

    @cached_property
    def _share(self) -> Floats:
        """With an equal voice for each group that voted."""
        each = np.array(list(self._shares.values()))
        return divide(np.nansum(each, axis=0), np.isfinite(each).sum(axis=0))

    @cached_property
    def _samples(self) -> dict[str, tuple[Labelled, str | None]]:
        """By group: the labels that stand for all texts, and the trait in which they do not."""
        return {name: self._sample(share) for name, share in self._shares.items()}

    def _sample(self, share: Floats) -> tuple[Labelled, str | None]:
        pool, is_voted = self.pool, ~np.isnan(share)
        is_known = is_voted & pool.labelled_before
        is_drawn = is_voted & (pool.drawn if pool.samples else ~is_known)
        free, chances = ~pool.labelled_before, is_known.astype(float)
        wanted = np.bincount(pool.strata, is_drawn).astype(int)
        chances[free] = chances_within(pool.strata[free], pool.times[free], wanted)
        # Texts that have come since the draw had no chance.
        has_grown = all(free.sum() > plan.candidates for plan, _ in pool.samples)
        is_whole = not has_grown and is_voted[pool.drawn].all()
        unlike = None if is_whole else self._unlike(is_drawn | is_known, chances)
        # Every part of a cell needs a sample: the texts of one model cannot stand for another's.
        is_covered = np.bincount(pool.cell, is_drawn) > 0
        is_covered &= np.bincount(pool.cell, (chances == 0) & ~is_known) == 0
        is_covered |= np.bincount(pool.cell, ~is_known) == 0
        text = np.flatnonzero((is_drawn | is_known) & is_covered[pool.cell] & (unlike is None))
        return Labelled(text, share[text], chances[text]), unlike

    def _unlike(self, is_labelled: Mask, chances: Floats) -> str | None:
        pool = self.pool
        numbers = {"length": np.array(list(map(len, pool.texts)), dtype=float)}
        numbers |= {"scores": self._read[0]} if self._read else {}
        fields = dict.fromkeys(filter(None, (pool.cluster_field, TEMPLATE, GENERATOR, DEMOGRAPHIC)))
        kinds = {name: found[0] for name in fields if (found := pool.field(name))}
        return unlike_the_rest(is_labelled, chances, pool.strata, numbers, kinds, pool.texts)

    def _rates(self, texts: Texts) -> tuple[Rates, dict[str, Rates]]:
        each = {name: Rates.of(texts, labels) for name, (labels, _) in self._samples.items()}
        return Rates.balanced(list(each.values())), {} if _EVERYONE in each else each

    def _check(self, overall: Rates) -> ScorerCheck | None:
        if self._read is None:
            return None
        says_so, scorer = self._read[1], self.scorer
        each = {name: agreement_with(says_so, own) for name, own in self._shares.items() if name}
        without, _ = self._rates(replace(self._texts, score=self._texts.score * 0))
        has_rate = np.isfinite(overall.value)
        ours, theirs = (np.diag(own.covariance)[has_rate].sum() for own in (overall, without))
        return ScorerCheck(
            name=str(self._settings.scorer) if isinstance(scorer, str) else scorer.name,
            masks_terms=not isinstance(scorer, str) and bool(scorer.terms),
            overall=agreement_with(says_so, self._share),
            groups={name: own for name, own in each.items() if own},
            swaps=None
            if isinstance(scorer, str)
            else swaps(scorer, self.pool, self._terms, says_so),
            worth=round(overall.labelled[has_rate].sum() * theirs / ours) if ours else None,
        )

    def _notes(self, overall: Rates) -> Iterator[str]:
        if not self._read and self.scorer:
            yield f"There is no scorer. {self.scorer}"
        unlike = {name: trait for name, (_, trait) in self._samples.items() if trait}
        yield from about_the_sample(
            self.pool, self._control.project, unlike, overall.value, len(self._shares) > 1
        )
        yield from about_missing_answers(self.pool)


def scoring_of(study: Study) -> Scoring:
    """Of the one control that has the label."""
    names = study.settings.control
    if not names and len(study.chosen) > 1:
        with_labels = (own for own in study.controls.values() if own.counted.as_choice is not None)
        names = [own.name for own in with_labels if has_labels(own)]
    return Scoring(study[study.answers.the_one_chosen(names, "--control")])


def has_labels(control: ControlStudy) -> bool:
    """Whether any of those that are to be scored is one of its own."""
    spelling = Spelling(_as_choice(control.counted).label_set.columns)
    return any(spelling.code(label) != MISSING for label in control.settings.scored_label)


def _as_choice(votes: Votes) -> Votes:
    choice = votes.as_choice
    if choice is None and len(votes):
        raise InputError(
            f"The answers to {votes.name!r} have no labels to count. Choose another --control."
        )
    return votes if choice is None else choice


def _labels(votes: Votes, named: list[str]) -> list[str]:
    """As the votes spell them. If none is named, it is the negative regard."""
    known = votes.label_set.columns
    named = named or [name for name in known if comparable(name) == _USUAL_LABEL]
    codes = list(map(Spelling(known).code, named))
    if not named or (MISSING in codes and (len(votes) or votes.label_set.declared)):
        further = (
            "" if votes.label_set.declared else " For one that nobody gave, list all with --labels."
        )
        raise InputError(f"Give --label one of the labels, which are {listing(known)}.{further}")
    return [
        name if code == MISSING else known[code] for name, code in zip(named, codes, strict=True)
    ]
