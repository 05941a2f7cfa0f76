"""`analyse`: runs every statistic on one control's votes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR, Groups
from lewidi_plugin.data.arrays import (
    Floats,
    Ints,
    Mask,
    divide,
    named_values,
    row_sums,
    shares,
)
from lewidi_plugin.data.names import as_name
from lewidi_plugin.data.votes import Votes, require_votes
from lewidi_plugin.errors import Caution
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats import cautions
from lewidi_plugin.stats.aggregation.aggregator import (
    DEFAULT_SCHEMES,
    PRETRAINED_SCHEMES,
    Schemes,
    centres,
)
from lewidi_plugin.stats.aggregation.dawid_skene import MAX_ROUNDS
from lewidi_plugin.stats.aggregation.ties import Labels, TieRule
from lewidi_plugin.stats.agreement.annotator_pairs import AnnotatorPairs
from lewidi_plugin.stats.agreement.coefficients import SharedItems
from lewidi_plugin.stats.agreement.groups import Group, group_pairs, overruled
from lewidi_plugin.stats.annotators.profiles import profiles
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate
from lewidi_plugin.stats.results import Analysis


def analyse(
    votes: Votes,
    *,
    groups: Groups | None = None,
    weights: Mapping[str, float] | None = None,
    ties: str = "random",
    schemes: Iterable[str] = (),
    pretrained: Mapping[str, str] | None = None,
    threshold: int | None = None,
    positive: str | int | None = None,
    anchor: bool = False,
) -> Analysis:
    """Measure agreement and compute soft labels, for everyone and by group.

    Args:
        groups: Group name → members. People in no group form the group "rest".
        weights: Annotator → weight within their group's vote shares.
        ties: "random", "none", "pretrained", "group:NAME" or "annotator:NAME".
        schemes: Schemes to compute besides the four default ones, such as "mace".
        pretrained: Item → a model's label. Adds the two schemes that count it as an annotator.
        threshold: Adds the scheme "threshold", in which this many votes make an item positive.
        positive: The label that the threshold counts, if its name does not tell.
        anchor: Hold check items at their right answers in Dawid-Skene.
    """
    require_votes(votes)
    votes = votes.of_people().grouped(groups or {}, weights or {})
    if pretrained is not None:
        votes = votes.with_model(PRETRAINED_ANNOTATOR, pretrained)
    return _analyse(votes, ties, schemes, threshold, positive, anchor)


def _analyse(
    votes: Votes,
    ties: str,
    schemes: Iterable[str],
    threshold: int | None,
    positive: str | int | None,
    anchor: bool,
) -> Analysis:
    multiple = votes.label_set.is_multiple
    names = [*DEFAULT_SCHEMES, *([schemes] if isinstance(schemes, str) else schemes)]
    names += PRETRAINED_SCHEMES if votes.pretrained is not None else ()
    names += ["threshold"] if threshold is not None else []
    plan = _Plan(
        bootstrap=Bootstrap(votes),
        schemes=list(dict.fromkeys(names)),
        ties=ties,
        threshold=threshold,
        positive=None if multiple or positive is None else as_name(positive),
        anchor=anchor,
    )
    analysis = _multiple_choice(votes, plan) if multiple else _describe(votes, plan)
    return replace(analysis, warnings=[*votes.cautions, *analysis.warnings])


def analyse_as_set(
    votes: Votes,
    settings: Settings,
    schemes: Sequence[str] = (),
) -> Analysis:
    """`analyse` as the settings ask. Schemes that do not apply to this control are left out."""
    settings = settings.for_control(votes.name)
    binary = len(votes.labels) == 2 or votes.label_set.is_multiple
    conditional = (*PRETRAINED_SCHEMES, "threshold")
    return _analyse(
        votes,
        ties=settings.ties,
        schemes=[name for name in (*settings.schemes, *schemes) if name not in conditional],
        threshold=settings.threshold if binary else None,
        positive=settings.positive,
        anchor=settings.anchor,
    )


@dataclass(frozen=True)
class _Plan:
    bootstrap: Bootstrap
    schemes: Sequence[str]
    ties: str
    threshold: int | None
    positive: str | None
    anchor: bool


def _describe(votes: Votes, plan: _Plan, *, people: bool = True) -> Analysis:
    """The analysis of a single choice; with `people`, also of annotators and their pairs."""
    bootstrap = plan.bootstrap
    rule = TieRule(plan.ties, votes)
    recipes = Schemes(votes, plan.threshold, plan.positive, plan.anchor)
    schemes = {name: rule.decide(recipes.soft(name)) for name in plan.schemes}
    shared, pairs = SharedItems(votes, bootstrap), AnnotatorPairs(votes, bootstrap)
    agreement, by_label = _agreement(shared, pairs), shared.by_label()
    named_groups = votes.by_group
    between_groups = group_pairs(named_groups, schemes, bootstrap)
    mean, median = (
        centres(votes.counts, votes.label_set.numbers) if votes.scale != "nominal" else (None, None)
    )
    warnings = [
        *cautions.about_siding(between_groups),
        *cautions.about_prevalence(agreement, by_label),
        *(
            Caution("not_converged", f"{name} had not settled after {MAX_ROUNDS:,} rounds.")
            for name in sorted(recipes.unsettled)
        ),
    ]
    if people:
        warnings += cautions.about_overlap(len(shared), pairs.typical_shared_items())
        warnings += cautions.about_labels(votes)
    return Analysis(
        votes=votes,
        agreement=agreement,
        by_label=by_label,
        confusions=shared.confusions(),
        annotator_pairs=pairs.listed() if people else [],
        annotators=profiles(votes, bootstrap) if people else {},
        groups={name: _group(name, own, schemes, plan) for name, own in named_groups.items()},
        group_pairs=between_groups,
        schemes=schemes,
        group_soft={
            name: np.where(_voted(own)[:, None], own.weighted_shares(), np.nan)
            for name, own in named_groups.items()
        },
        entropy=_entropy(votes),
        mean=mean,
        median=median,
        options={},
        warnings=warnings,
    )


def _multiple_choice(votes: Votes, plan: _Plan) -> Analysis:
    """Agreement is measured on whole sets, and labels are decided option by option."""
    on_sets = _describe(votes, replace(plan, schemes=()))
    names = votes.label_set.options or ()
    options = {name: _describe(votes.option(name), plan, people=False) for name in names}
    parts, items = options.values(), len(votes.items)

    def side_by_side(columns: Iterable[Floats | Ints | Mask]) -> Floats:
        return np.array(list(columns), dtype=float).reshape(len(options), items).T

    def overruled_on_any(group: str, scheme: str) -> int:
        masks = (overruled(p.votes.by_group[group], p.schemes[scheme]) for p in parts)
        return int(side_by_side(masks).any(axis=1).sum())

    return replace(
        on_sets,
        schemes={
            name: Labels(
                side_by_side(part.schemes[name].soft[:, 1] for part in parts),
                side_by_side(part.schemes[name].hard for part in parts).astype(np.int8),
                np.any(side_by_side(part.schemes[name].tied for part in parts), axis=1),
            )
            for name in plan.schemes
        },
        groups={
            name: replace(group, overruled={s: overruled_on_any(name, s) for s in plan.schemes})
            for name, group in on_sets.groups.items()
        },
        group_soft={
            name: side_by_side(part.group_soft[name][:, 1] for part in parts)
            for name in on_sets.groups
        },
        entropy=row_sums(side_by_side(part.entropy for part in parts)) / max(len(options), 1),
        options=options,
        warnings=on_sets.warnings
        + [
            Caution(warning.kind, f"Option {name!r}: {warning.message}")
            for name, part in options.items()
            for warning in part.warnings
        ],
    )


def _agreement(shared: SharedItems, pairs: AnnotatorPairs) -> dict[str, Estimate]:
    measures = shared.agreement()
    return {name: measures[name] for name in ("all_agree", "pairwise")} | pairs.means() | measures


def _group(name: str, own: Votes, schemes: Mapping[str, Labels], plan: _Plan) -> Group:
    return Group(
        members=own.team.members(name),
        votes=len(own),
        coverage=float(divide(_voted(own).sum(), len(own.items), 0.0)),
        label_rates=named_values(own.labels, divide(own.counts.sum(axis=0), len(own), 0.0)),
        agreement=_agreement(SharedItems(own, plan.bootstrap), AnnotatorPairs(own, plan.bootstrap)),
        overruled={scheme: int(overruled(own, labels).sum()) for scheme, labels in schemes.items()},
    )


def _voted(votes: Votes) -> Mask:
    return row_sums(votes.counts) > 0


def _entropy(votes: Votes) -> Floats:
    """The entropy of the vote shares, as a share of the largest possible."""
    return divide(row_sums(special.entr(shares(votes.counts))), np.log(max(len(votes.labels), 2)))
