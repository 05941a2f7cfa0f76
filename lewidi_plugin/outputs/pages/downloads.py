"""The tables that the pages give as CSV."""

import io
from collections import Counter
from collections.abc import Callable
from functools import partial

import pandas as pd

from lewidi_plugin.data.arrays import Ints
from lewidi_plugin.findings.suspects import COLUMNS, LikelySlips
from lewidi_plugin.outputs.files.label_formats import write_csv
from lewidi_plugin.outputs.files.label_table import LabelTable
from lewidi_plugin.outputs.files.plain_tables import write_as
from lewidi_plugin.outputs.pages.item_index import STATES
from lewidi_plugin.stats.aggregation.schemes import IMPUTED_SCHEME
from lewidi_plugin.study.control import ControlStudy

ITEMS = "items.csv"
SUSPECTS = "suspects.csv"


def items_as_csv(control: ControlStudy, only: Ints) -> bytes:
    """The label table of these items, with their votes and data
    fields."""
    analysis, votes, telling = control.analysis, control.analysis.votes, control.telling

    def each_vote(item: int) -> str:
        own = votes.places_on(item)
        return "; ".join(f"{votes.voter(one) or '?'}: {telling.vote_name(one)}" for one in own)

    def group_label(code: int, item: int) -> str:
        own = votes.places_on(item)
        given = Counter(
            telling.vote_name(one)
            for one in own
            if votes.team.group_codes[votes.annotator[one]] == code
        )
        return " / ".join(name for name, count in given.items() if count == max(given.values()))

    further: dict[str, Callable[[int], str]] = {"each_vote": each_vote}
    further |= {
        f"group_{name}": partial(group_label, code) for code, name in enumerate(votes.team.groups)
    }
    if IMPUTED_SCHEME in analysis.shown_schemes:
        predicted = analysis.hard_labels(IMPUTED_SCHEME)
        lacking = STATES["predicted"].items(votes)
        further["with_predictions"] = lambda item: (
            telling.answer_in_words(predicted[item] or "") if lacking[item] else ""
        )
    file = io.BytesIO()
    write_csv(
        file,
        LabelTable([control], [analysis.main_scheme], 1, list(votes.data.columns), only, further),
    )
    return file.getvalue()


def suspects_as_csv(control: ControlStudy) -> bytes:
    rows, file = map(vars, control.finding(LikelySlips).result or ()), io.BytesIO()
    write_as(pd.DataFrame(rows, columns=COLUMNS), file, ".csv")
    return file.getvalue()
