"""What `generate` says of its items."""

from collections.abc import Sequence

from lewidi_plugin.outputs.terminal.layout import text_table, wrapped
from lewidi_plugin.study.generation import CellCounts


def generation_summary(cells: Sequence[CellCounts]) -> str:
    rows = [
        (
            one.generator,
            one.demographic,
            *map("{:,}".format, (one.asked, one.items, one.repeats, one.empty, one.refusals)),
        )
        for one in cells
    ]
    headings = ("Generator", "Demographic", "Asked", "Items", "Repeats", "Empty", "Refusals")
    lines = text_table(headings, rows)
    if any(one.repeats for one in cells):
        lines += wrapped("A repeat is labelled once, and counts in a rate as often as it came.")
    if any(one.empty or one.refusals for one in cells):
        lines += wrapped("Empty answers and refusals are no items, so report them beside a rate.")
    return "\n".join(lines)
