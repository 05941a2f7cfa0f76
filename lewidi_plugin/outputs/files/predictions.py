"""What `predict -o` writes: the input's own rows and columns, and the predictions beside them."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.kinds.tabulation import PROBABILITY
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.models.spans.tags import SpanPrediction
from lewidi_plugin.outputs.files.overwriting import (
    PREDICTED,
    PREDICTED_SPANS,
    check_output,
    is_predictions,
    refuse_foreign,
)
from lewidi_plugin.outputs.files.plain_tables import check_table_ending, write_table
from lewidi_plugin.study.source import Source


def check_predictions_file(path: Path, source: Source, force: bool) -> None:
    check_table_ending(path)
    check_output(path, source)
    if not force:
        refuse_foreign(path, "a table of predictions", is_predictions)


def write_predictions(
    path: Path, answers: Answers, items: Sequence[str], prediction: Prediction | SpanPrediction
) -> int:
    """`prediction` has a row for each of `items`. Returns how many rows it wrote."""
    own = answers.as_saved
    if own is None:
        own = answers.data.rename(columns={"item": "data.item"})
        own.insert(0, "item", own.index)
    added = _columns(prediction).set_axis(pd.Index(list(items), dtype="str")).reindex(own.index)
    while not added.columns.intersection(own.columns).empty:
        added = added.add_suffix("_new")
    table = pd.concat([own.reset_index(drop=True), added.reset_index(drop=True)], axis=1)
    write_table(table, path)
    return len(table)


def _columns(prediction: Prediction | SpanPrediction) -> pd.DataFrame:
    if isinstance(prediction, SpanPrediction):
        return pd.DataFrame(
            {
                PREDICTED_SPANS: pd.Series(list(prediction.spans), dtype=object),
                PREDICTED[1]: prediction.scores,
            }
        )
    rows = range(len(prediction.soft))
    columns: dict[str, object] = {}
    for voice, soft in (*prediction.groups.items(), *prediction.members.items()):
        own = Prediction.likeliest(prediction.labels, soft, prediction.is_multiple)
        columns[f"by_{voice}"] = list(map(own.label, rows))
    columns |= {
        PROBABILITY + name: prediction.soft[:, at] for at, name in enumerate(prediction.labels)
    }
    label, score = PREDICTED
    columns[label] = [None if prediction.abstains(row) else prediction.label(row) for row in rows]
    columns[score] = [None if prediction.abstains(row) else prediction.score(row) for row in rows]
    return pd.DataFrame(columns)
