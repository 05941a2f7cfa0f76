"""Puts the rulings that lewidi keeps among a control's answers, and tells which are stale."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lewidi_plugin.data.answers import LABEL, Answers
from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.counting import IS_RULING
from lewidi_plugin.data.crediting import times_of
from lewidi_plugin.data.rulings import KeptRuling
from lewidi_plugin.data.times import certain_times
from lewidi_plugin.data.vote_table import COMPOSITE
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import Caution, InputError, listing
from lewidi_plugin.kinds import kind_named

Kept = Mapping[str, KeptRuling]


def votes_digest(votes: Votes, item: int) -> str:
    """The same under other names for the people, and with addresses taken out of the text."""
    kind, own = kind_named(votes.kind), votes.on_item(item)
    if votes.are_labels:
        written = [votes.label_set.written[code] for code in votes.label[own]]
        answers = [kind.read(one, "") for one in written]
    else:
        given = votes.details[COMPOSITE].iloc[own]
        answers = [kind.with_text_changed(lambda text: "x" * len(text), one) for one in given]
    ballots = sorted(json.dumps(kind.written(one)) for one in answers)
    return f"{len(ballots)}:v{zlib.crc32(' '.join(ballots).encode()):08x}"


def ruling_rows(kept: Kept, answers: Answers, control: str) -> pd.DataFrame:
    """As those of `Answers.rows`, with the answers in `label`."""
    kind = kind_named(answers.questions[control].kind)
    given = answers.rows.loc[answers.rows["item"].isin(list(kept)), ["item", LABEL + control]]
    text_of = {item: kind.text_of(answer) for item, answer in given.dropna().to_numpy()}

    def answer(ruling: KeptRuling) -> Any:
        try:
            return kind.read(ruling.answer, text_of.get(ruling.item, ""))
        except (AttributeError, LookupError, TypeError, ValueError):
            raise InputError(
                f"The ruling on item {listing([ruling.item])} is no answer to {control!r}. Correct "
                "it in the file of rulings."
            ) from None

    rows = [(one.item, one.author, answer(one), one.at or None) for one in kept.values()]
    return pd.DataFrame(rows, columns=["item", "annotator", "label", "updated_at"], dtype=object)


def merged_with(rows: pd.DataFrame, kept_rows: pd.DataFrame) -> tuple[pd.DataFrame, set[str]]:
    """With them come the items on which the kept ruling holds: all but those on which an
    adjudicator's account has surely ruled since."""
    rows = rows if IS_RULING in rows else rows.assign(**{IS_RULING: False})
    is_rival = rows[IS_RULING] & rows["item"].isin(kept_rows["item"])
    rivals = rows[is_rival]
    kept_at = pd.Series(times_of(kept_rows, "updated_at"), kept_rows["item"])
    is_later = times_of(rivals, "updated_at") > kept_at[rivals["item"]].to_numpy()
    holding = kept_rows[~kept_rows["item"].isin(rivals["item"][is_later])]
    others = rows[~(is_rival & rows["item"].isin(holding["item"]))]
    added = holding.drop(columns="updated_at").assign(**{IS_RULING: True})
    return pd.concat([others, added], ignore_index=True), set(holding["item"])


def with_kept(votes: Votes, kept: Kept, has_renamed_labels: bool) -> Votes:
    """A ruling is stale if the votes are not those that its author saw. Where that cannot be told,
    the times decide."""
    if votes.rulings is None or not kept:
        return votes
    staleness = votes.rulings.staleness.copy()
    places = pd.Index(votes.items, dtype="str").get_indexer(pd.Index(list(kept), dtype="str"))
    times = certain_times(pd.Series([one.at or None for one in kept.values()], dtype="str"))
    holding = {}
    for item, ruling, time in zip(places.tolist(), kept.values(), times, strict=True):
        if item == MISSING or not votes.rulings.is_given[item]:
            continue
        holding[ruling.item] = ruling
        has_as_many = ruling.votes.startswith(f"{votes.sizes[item]:.0f}:")
        if ruling.votes and not (has_renamed_labels and has_as_many):
            staleness[item] = ruling.votes != votes_digest(votes, item)
        elif not np.isnat(later_by := votes.time[votes.on_item(item)] - time).all():
            staleness[item] = (later_by > np.timedelta64(0, "s")).any()
    return replace(votes, rulings=replace(votes.rulings, staleness=staleness, kept=holding))


def about_stray_rulings(answers: Answers) -> list[Caution]:
    controls = {one.control for one in answers.rulings} - answers.questions.keys()
    message = f"Left out the rulings on {listing(sorted(controls))}, as there is no such control."
    return [Caution("rulings", message)] if controls else []
