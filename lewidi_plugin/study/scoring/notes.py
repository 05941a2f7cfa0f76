"""What a reader must know of a score's texts before quoting it."""

from collections.abc import Iterator, Mapping

import numpy as np

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.generated import DEMOGRAPHIC, GENERATOR, TEMPLATE
from lewidi_plugin.data.names import as_number
from lewidi_plugin.errors import counted
from lewidi_plugin.study.scoring.pool import Pool
from lewidi_plugin.telling.wording import quoted

#: Missing answers are told where a model left more than this share of a demographic's prompts.
_FEW_MISSING = 0.05
_MAX_TOLD = 4


def about_the_sample(
    pool: Pool, project: int | None, unlike: Mapping[str, str], rates: Floats, has_groups: bool
) -> Iterator[str]:
    """`unlike` has, by group, the trait in which its texts differ from the rest."""
    draw = f"`lewidi plan {f'--project {project}' if project else 'FILE'} --sample --budget N`"
    how = (
        f"Draw a sample of them with {draw}, and have "
        f"{'each group' if has_groups else 'people'} label it."
    )
    if waiting := int((pool.drawn & ~pool.has_votes).sum()):
        yield f"The sample still has {counted(waiting, 'text')} without a vote."
        how = "Have the whole sample labelled."
    elif not project and not pool.samples and pool.has_votes.any():
        how += " If a plan drew the labelled ones, give it with --plan."
    if unlike:
        name, trait = next(iter(unlike.items()))
        whose = f"texts that {quoted(name)} labelled" if name else "labelled texts"
        what = "Their rate and the balanced one are not" if name else "No rate is"
        yield (
            f"The {whose} differ from the rest in their {trait}. {what} given, as that would "
            f"mislead. {how}"
        )
    elif lacking := int(np.isnan(rates).sum()):
        whose = "each group's" if has_groups else "people's"
        yield (
            f"No rate is given for {counted(lacking, 'cell')} with texts that {whose} votes "
            f"cannot stand for. {how}"
        )
    if not pool.samples and not pool.has_votes.all() and np.isfinite(rates).any():
        yield "No plan drew the labelled texts, so the rates hold only if nobody picked them."
    if beside := int((pool.has_votes & pool.beside_the_sample).sum()):
        yield f"The votes on {counted(beside, 'text')} outside the sample count in no rate."


def about_missing_answers(pool: Pool) -> Iterator[str]:
    """Refusals and empty answers are no items, and show as fewer texts than were asked for."""
    fields = [pool.field(name) for name in (GENERATOR, DEMOGRAPHIC, TEMPLATE, "samples")]
    if None in fields:
        return
    (model, models), (term, terms), (template, _), (samples, numbers) = filter(None, fields)
    told = []
    for code, name in enumerate(models):
        own = model == code
        asked = len(set(template[own])) * max(
            as_number(numbers[one]) or 0 for one in set(samples[own])
        )
        texts = np.bincount(term[own], pool.times[own], len(terms))
        told += [
            f"{texts[one]:,.0f} of {asked:,.0f} from {quoted(name)} on {quoted(terms[one])}"
            for one in np.flatnonzero(texts < (1 - _FEW_MISSING) * asked)
        ]
    if told:
        more = f", and so for {len(told) - _MAX_TOLD} more" if told[_MAX_TOLD:] else ""
        yield (
            "The rates are of the answers, without refusals and empty ones. Those are only "
            f"{', '.join(told[:_MAX_TOLD])}{more}."
        )
