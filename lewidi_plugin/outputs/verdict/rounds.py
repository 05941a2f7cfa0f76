"""In words: whether agreement rose from one round to the next."""

from collections.abc import Mapping

from lewidi_plugin.errors import counted
from lewidi_plugin.outputs.wording import gap_size, is_clear, number, quoted
from lewidi_plugin.stats.agreement.rounds import Change, RoundAgreement, Rounds
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.cautions import MIN_SHARED_ITEMS

_MAX_TOLD_CHANGES = 3


def about_rounds(rounds: Rounds | None) -> list[str]:
    if rounds is None:
        return []
    by_name = {own.name: own for own in rounds.each}
    sentences = [
        _about_change(change, *(by_name[name] for name in change.rounds))
        for change in rounds.changes[-_MAX_TOLD_CHANGES:]
    ] or ["There are no two rounds to compare."]
    if rounds.left_out:
        sentences.append(f"No round is known for {counted(rounds.left_out, 'answer')}.")
    return sentences


def _about_change(change: Change, earlier: RoundAgreement, later: RoundAgreement) -> str:
    names, alpha = f"{quoted(earlier.name)} and {quoted(later.name)}", change.krippendorff_alpha
    if alpha.value is None:
        return f"The rounds {names} cannot be compared, as in one of them {alpha.why}."
    figures = (
        f"α went from {number(earlier.krippendorff_alpha)} to {number(later.krippendorff_alpha)}, "
        f"a change of {gap_size(alpha, in_means=True)}."
    )
    if (fewest := min(earlier.shared_items, later.shared_items)) < MIN_SHARED_ITEMS:
        return (
            f"Between {names}, {figures} With {counted(fewest, 'shared item')}, that says little."
        )
    if not is_clear(alpha):
        return f"Between {names}, {figures} That could be chance."
    sentence = f"Agreement {'rose' if alpha.value > 0 else 'fell'} between {names}: {figures}"
    if len(change.by_label) > 2:
        sentence += f" It moved most on {quoted(_largest(change.by_label, alpha.value))}."
    return sentence


def _largest(changes: Mapping[str, Estimate], direction: float) -> str:
    return max(changes, key=lambda name: (changes[name].value or 0) * direction)
