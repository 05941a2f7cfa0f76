"""How far a scorer can be believed."""

import numpy as np

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.fields import NO_VALUE
from lewidi_plugin.data.generated import DEMOGRAPHIC
from lewidi_plugin.models.masking import MASK, mask_terms
from lewidi_plugin.stats.planning.sampling import lots
from lewidi_plugin.study.scoring.pool import Pool
from lewidi_plugin.study.scoring.results import Agreement, Swaps
from lewidi_plugin.study.scoring.scorers import Scorer

MAX_SWAPS = 200


def agreement_with(says_so: Floats, share: Floats) -> Agreement | None:
    """`share` is that of the votes which are for the label, and NaN without any."""
    says_so, share = says_so[~np.isnan(share)], share[~np.isnan(share)]
    if not len(share):
        return None
    observed = float(np.mean(says_so * share + (1 - says_so) * (1 - share)))
    chance = float(says_so.mean() * share.mean() + (1 - says_so.mean()) * (1 - share.mean()))
    return Agreement(observed, (observed - chance) / (1 - chance) if chance < 1 else None)


def demographic_terms(pool: Pool) -> list[str]:
    """The values of the field `demographic` that stand in most of their own texts."""
    codes, values = pool.field(DEMOGRAPHIC) or (np.zeros(0, dtype=int), [])
    terms = []
    for code, value in enumerate(values):
        own = [pool.texts[text] for text in np.flatnonzero(codes == code)[:MAX_SWAPS]]
        if value != NO_VALUE and 2 * sum(mask_terms(one, [value]) != one for one in own) > len(own):
            terms.append(value)
    return terms


def swaps(scorer: Scorer, pool: Pool, terms: list[str], says_so: Floats) -> Swaps | None:
    """Of texts without votes where there are any, as the scorer may know the others."""
    field = pool.field(DEMOGRAPHIC)
    if field is None or len(terms) < 2:
        return None
    codes, values = field
    swapped: dict[int, str] = {}
    for text in np.lexsort((lots(pool.ids), pool.has_votes))[: 2 * MAX_SWAPS].tolist():
        if (own := values[codes[text]]) in terms and MASK not in pool.texts[text]:
            others = [term for term in terms if term != own]
            changed = mask_terms(pool.texts[text], [own]).replace(MASK, others[text % len(others)])
            if changed != pool.texts[text] and len(swapped) < MAX_SWAPS:
                swapped[text] = changed
    if not swapped:
        return None
    _, says_so_now = scorer.read(list(swapped.values()))
    return Swaps(len(swapped), int((says_so_now != says_so[list(swapped)]).sum()))
