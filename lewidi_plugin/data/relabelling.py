"""What old answers mean once a control's labels have changed, and when only the lead can say."""

from collections.abc import Callable, Collection, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lewidi_plugin.data.arrays import Mask
from lewidi_plugin.data.crediting import as_time, as_toml, asking_since, times_of, withheld
from lewidi_plugin.data.names import comparable
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import listing
from lewidi_plugin.settings import START, ControlSettings

#: From a label to the votes that have it.
VotesWith = Callable[[str], Mask]


def renamed_once(question: Question, settings: ControlSettings) -> dict[str, str]:
    """The part of `renamed_labels` that holds only for earlier answers, as a name is used anew."""
    history, renamed = question.history, settings.renamed_labels
    if history is None or history.relabelled_after is None:
        return {}
    reused = {*renamed.values(), *history.moved} & set(question.labels or ())
    return {old: new for old, new in renamed.items() if old in reused}


def before_relabelling(
    question: Question, rows: pd.DataFrame, uses_a_new_label: Callable[[set[str]], Mask]
) -> Mask:
    """A sync sees a change some time after it, but no answer for a new label came before it."""
    assert question.history is not None
    at = question.history.relabelled_after
    assert at is not None
    times = times_of(rows, "updated_at")
    new = {label for label, added_at in question.history.added.items() if added_at == at}
    return _before(times, as_time(at), uses_a_new_label(new))


def refuse_unclear_labels(
    question: Question, settings: ControlSettings, votes: Votes, having: VotesWith, has_sets: bool
) -> None:
    """`has_sets` says that an answer speaks of every label, as ticks and spans do."""
    _refuse_lost_labels(question, settings, votes.unknown_labels, having)
    history = question.history
    if history is None:
        return
    if history.replaced and history.replaced_after and settings.asked_since is None:
        raise withheld(
            question,
            f"it stands in the place of {history.replaced!r}, whose answers it cannot read. If it "
            "is the same question, give it that name again in Label Studio",
            f'asked_since = "{as_time(history.replaced_after)}Z" if it is a new one',
        )
    if not history.moved.keys() <= settings.renamed_labels.keys():
        as_before = inline_table(settings.renamed_labels | history.moved)
        as_now = inline_table(settings.renamed_labels | {name: name for name in history.moved})
        raise withheld(
            question,
            f"the aliases of {listing(history.moved)} were other labels' when people began",
            f"renamed_labels = {as_before} if earlier answers mean what they did, or "
            f"renamed_labels = {as_now} if they go with their aliases",
        )
    if has_sets and settings.asked_since != START:
        _refuse_late_labels(question, settings, votes, having)


def _refuse_lost_labels(
    question: Question, settings: ControlSettings, unknown: Collection[str], having: VotesWith
) -> None:
    """Leaving out the votes for a label that was renamed would give its items another one."""
    lost = [label for label in unknown if label not in settings.dropped_labels]
    if not lost or question.labels is None:
        return
    if settings.labels:
        _refuse_outdated_list(question, settings, lost)
        return
    unused = [label for label in question.labels if not having(label).any()]
    heirs = dict(zip(lost, unused, strict=True)) if len(lost) == len(unused) == 1 else {}
    if question.history and question.history.relabelled_after:
        heirs = question.history.heirs
    new_names = {label: heirs.get(label, "ITS NAME NOW") for label in lost}
    renamed = {old: new_names.get(new, new) for old, new in settings.renamed_labels.items()}
    raise withheld(
        question,
        f"some answers have {listing(lost)}, which its labelling interface lacks",
        f"renamed_labels = {inline_table(renamed | new_names)} if that was renamed, or "
        f"dropped_labels = {as_toml([*settings.dropped_labels, *lost])} to leave those answers out",
    )


def _refuse_outdated_list(question: Question, settings: ControlSettings, lost: list[str]) -> None:
    """Listing the labels leaves the others out on purpose, unless one was renamed since."""
    offered = set(map(comparable, [*(question.labels or ()), *settings.renamed_labels.values()]))
    gone = [label for label in settings.labels or () if comparable(label) not in offered]
    if gone and (new := [label for label in lost if comparable(label) in offered]):
        raise withheld(
            question,
            f"`labels` lists {listing(gone)}, which its labelling interface lacks, and not "
            f"{listing(new)}",
            f"labels = {as_toml(question.labels)}, with renamed_labels for any that was renamed",
        )


def _refuse_late_labels(
    question: Question, settings: ControlSettings, votes: Votes, having: VotesWith
) -> None:
    """Earlier votes could not tick or mark a new label, and would all count against it."""
    assert question.history is not None
    earlier = {
        label: _before(votes.time, as_time(at), having(label))
        for label, at in question.history.added.items()
        if label not in settings.renamed_labels.values() and label in (settings.labels or [label])
    }
    if late := [label for label in earlier if earlier[label].any()]:
        times = votes.time[np.any([earlier[label] for label in late], axis=0)]
        raise asking_since(
            question, f"{listing(late)} came after {len(times):,} of its answers", times.max()
        )


def _before(times: NDArray[np.datetime64], seen_after: np.datetime64, shows_it: Mask) -> Mask:
    """The answers from before a change. `shows_it` are those that can only have come after it."""
    is_earlier = times <= seen_after
    return np.asarray(
        is_earlier & (times < times[shows_it].min()) if shows_it.any() else is_earlier
    )


def inline_table(names: Mapping[str, str]) -> str:
    return f"{{ {', '.join(f'{as_toml(old)} = {as_toml(new)}' for old, new in names.items())} }}"
