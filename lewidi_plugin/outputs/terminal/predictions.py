"""What `lewidi predict` prints."""

from collections.abc import Sequence

from lewidi_plugin.data.labels import label_name
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.outputs.terminal.layout import text_table


def prediction_table(items: Sequence[str], prediction: Prediction) -> str:
    """A row for each item, with a column for each group and member that the prediction has."""
    voices = [*prediction.groups.items(), *prediction.members.items()]
    of_voices = [
        Prediction.likeliest(prediction.labels, soft, prediction.is_multiple) for _, soft in voices
    ]
    rows = [
        (
            item,
            label_name(prediction.label(row)),
            f"{prediction.score(row):.2f}",
            *(label_name(own.label(row)) for own in of_voices),
        )
        for row, item in enumerate(items)
    ]
    return "\n".join(text_table(("Item", "Label", "Score", *(name for name, _ in voices)), rows))
