"""Ranges as a drawing: a lane for each answer."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
from markupsafe import Markup

from lewidi_plugin.kinds.regions.outputs import Layer, RegionTabulation, RegionTelling, tooltip
from lewidi_plugin.kinds.regions.shapes import MOMENTS
from lewidi_plugin.telling.colours import category_colour

RANGES = "ranges"

_LANE = Markup('<span class="lane"><bdi>{}</bdi><span>{}</span></span>')
_RANGE = Markup('<span style="left: {:.2f}%; width: {:.2f}%; --colour: {}" title="{}">{}</span>')
_AXIS = Markup(
    '<span class="lane ends"><bdi></bdi><span><small>{}</small><small>{}</small></span></span>'
)
_KEY = Markup('<span class="label"><span style="background: {}"></span><bdi>{}</bdi></span>')


class RangeTelling(RegionTelling):
    noun = "timeline"
    shape = "range"
    how_to_answer = "mark the ranges"

    def drawing(self, item: int, layers: Sequence[Layer], is_small: bool) -> Markup:
        """All of an item's drawings have one axis."""
        votes = self.analysis.votes
        answers = [*votes.answers[votes.on_item(item)], *(layer.answer for layer in layers)]
        if not (marked := [one for one in answers if one.regions]):
            return Markup("Nobody marked a range. ")
        edges = np.concatenate([one.edges for one in marked])
        start = 0.0 if 0 <= edges.min() <= np.ptp(edges) else float(edges.min())
        length, unit = float(edges.max() - start) or 1.0, marked[0].unit

        def lane(layer: Layer) -> Markup:
            ranges = (
                _RANGE.format(
                    (one.low[0] - start) / length * 100,
                    (one.high[0] - one.low[0]) / length * 100,
                    self.colour([layer], 0, one),
                    f"{tooltip(layer, row)}: {_told(one.low[0], unit)} to "
                    f"{_told(one.high[0], unit)}",
                    one.label,
                )
                for row, one in enumerate(layer.answer.regions)
            )
            return _LANE.format(layer.name, Markup().join(ranges))

        used = {one.label for layer in layers for one in layer.answer.regions}
        keys = (
            _KEY.format(category_colour(at), one)
            for at, one in enumerate(self.analysis.labels)
            if one in used
        )
        axis = _AXIS.format(_told(start, unit), _told(start + length, unit))
        return Markup('<span class="lanes">{}{}</span><span class="legend">{}</span>').format(
            Markup().join(map(lane, layers)), axis, Markup().join(keys) if layers[1:] else ""
        )


def _told(place: float, unit: str) -> str:
    if unit == MOMENTS:
        return f"{datetime.fromtimestamp(0, UTC) + timedelta(seconds=place):%Y-%m-%d %H:%M:%S}"
    return f"{round(place, 2):.12g}"


class RangeTabulation(
    RegionTabulation, place={"start": pa.float64(), "end": pa.float64(), "unit": pa.string()}
):
    folder = votes_column = RANGES
    task_column_names = (RANGES,)
