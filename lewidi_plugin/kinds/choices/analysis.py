"""Runs every statistic on one control's votes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from lewidi_plugin.data.arrays import MISSING, row_sums, side_by_side
from lewidi_plugin.kinds.choices.results import ChoiceAnalysis
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats import cautions
from lewidi_plugin.stats.aggregation.aggregator import Aggregator
from lewidi_plugin.stats.aggregation.imputation import imputations
from lewidi_plugin.stats.aggregation.schemes import IMPUTED_SCHEME, scheme_named
from lewidi_plugin.stats.aggregation.summaries import centres, vote_entropy
from lewidi_plugin.stats.aggregation.ties import sole_leader
from lewidi_plugin.stats.agreement.annotator_pairs import AnnotatorPairs
from lewidi_plugin.stats.agreement.coefficients import SharedItems, all_coefficients
from lewidi_plugin.stats.agreement.groups import (
    describe_groups,
    group_pairs,
    overruling,
    own_soft_labels,
)
from lewidi_plugin.stats.annotators.profiles import profiles
from lewidi_plugin.stats.annotators.sides import about_sides, side_preferences
from lewidi_plugin.stats.bootstrap import Bootstrap


def analyse_as_set(aggregator: Aggregator, settings: Settings) -> ChoiceAnalysis:
    """With the schemes that the settings name, less those that this control cannot have."""
    requested = [name for name in settings.schemes if _is_to_be_added(name, aggregator)]
    analysis = analyse_choices(aggregator, requested)
    votes = analysis.votes
    is_nominal_by_default = (
        settings.for_control(votes.name).scale is None and votes.scale == "nominal"
    )
    if is_nominal_by_default and not votes.label_set.is_multiple:
        hints = cautions.about_scale(votes, analysis.alpha)
        return replace(analysis, warnings=[*hints, *analysis.warnings])
    return analysis


def _is_to_be_added(name: str, aggregator: Aggregator) -> bool:
    """The other schemes that can be had are there anyway, and keep their usual order."""
    scheme = scheme_named(name)
    return scheme.requires is None or (scheme.on_request and aggregator.can_have(name))


def analyse_choices(aggregator: Aggregator, requested: Iterable[str]) -> ChoiceAnalysis:
    votes = aggregator.votes
    schemes = aggregator.scheme_names(requested)
    bootstrap = Bootstrap(votes)
    if votes.label_set.is_multiple:
        analysis = _multiple_choice(aggregator, schemes, bootstrap)
    else:
        analysis = _single_choice(aggregator, schemes, bootstrap)
    sides = side_preferences(votes)
    warnings = [*votes.cautions, *about_sides(sides), *analysis.warnings]
    warnings += cautions.about_coverage(votes)
    imputed = imputations(aggregator) if IMPUTED_SCHEME in schemes else None
    return replace(analysis, warnings=warnings, sides=sides, imputation=imputed)


def _single_choice(
    aggregator: Aggregator,
    scheme_names: Sequence[str],
    bootstrap: Bootstrap,
    *,
    people: bool = True,
) -> ChoiceAnalysis:
    """Without `people`, it leaves out the annotators and their pairs."""
    votes = aggregator.votes
    schemes = {name: aggregator.labels(name) for name in scheme_names}
    shared = SharedItems(votes, bootstrap)
    pairs = AnnotatorPairs(votes, bootstrap)
    agreement = all_coefficients(shared, pairs)
    by_label = shared.by_label()
    between_groups = group_pairs(votes, schemes, bootstrap)

    warnings = cautions.about_siding(between_groups)
    warnings += cautions.about_prevalence(agreement, by_label)
    if len(shared):
        warnings += cautions.about_convergence(aggregator.unsettled, len(votes.annotators))
    if people:
        warnings += cautions.about_overlap(len(shared), pairs.typical_shared_items())
    middles = centres(votes.counts, votes.label_set.numbers) if votes.label_set.is_ordered else None
    return ChoiceAnalysis(
        votes=votes,
        agreement=agreement,
        by_label=by_label,
        confusions=shared.confusions(),
        annotator_pairs=pairs.listed() if people else [],
        annotators=profiles(votes, bootstrap) if people else {},
        groups=describe_groups(votes, schemes, bootstrap),
        group_pairs=between_groups,
        schemes=schemes,
        group_soft={name: own_soft_labels(own) for name, own in votes.by_group.items()},
        entropy=vote_entropy(votes),
        mean=middles.mean if middles else None,
        median=middles.median if middles else None,
        options={},
        warnings=warnings,
    )


def _multiple_choice(
    aggregator: Aggregator, schemes: Sequence[str], bootstrap: Bootstrap
) -> ChoiceAnalysis:
    """Agreement is measured on whole sets of ticks, and again for each option."""
    on_sets = _single_choice(aggregator, [], bootstrap)
    options = {
        name: _single_choice(own, schemes, bootstrap, people=False)
        for name, own in aggregator.by_option.items()
    }
    items = len(aggregator.votes.items)

    on_sets = replace(on_sets, options=options)

    labels = {name: aggregator.labels(name) for name in schemes}
    tied = {name: own.tied for name, own in labels.items()}
    groups = {
        name: replace(
            group, **overruling({one: on_sets.overruled(name, one) for one in schemes}, tied)
        )
        for name, group in on_sets.groups.items()
    }
    entropies = side_by_side([option.entropy for option in options.values()], items)
    option_warnings = cautions.about_options({name: own.warnings for name, own in options.items()})
    pairs = [
        replace(pair, differing=_differing_on_any_option(pair.groups, options.values()))
        for pair in on_sets.group_pairs
    ]
    return replace(
        on_sets,
        schemes=labels,
        groups=groups,
        group_pairs=pairs,
        entropy=row_sums(entropies) / max(aggregator.votes.label_set.choices, 1),
        warnings=on_sets.warnings + option_warnings,
    )


def _differing_on_any_option(groups: tuple[str, str], options: Iterable[ChoiceAnalysis]) -> int:
    """Items are counted as for overruling, so that the two figures can be compared."""
    differing: set[int] = set()
    for option in options:
        one, other = (sole_leader(option.votes.by_group[name].counts) for name in groups)
        differing.update(
            np.flatnonzero((one != other) & (one != MISSING) & (other != MISSING)).tolist()
        )
    return len(differing)
