"""What a study and an analysis show of themselves, in a terminal and in a notebook."""

from collections.abc import Sequence
from html import escape

from lewidi_plugin.api.keywords import in_keywords
from lewidi_plugin.errors import counted, printable
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.telling.wording import ignored_answers, interval, short, vote_counts

_MAX_CONTROLS = 12
_MAX_WARNINGS = 3


def as_text(title: str, controls: Sequence[ControlStudy], *notes: str) -> str:
    lines = [f"{name}: {figures}" for name, figures in _rows(controls)]
    return "\n  ".join(map(printable, [title, *lines, *_notes(controls, notes)]))


def as_html(controls: Sequence[ControlStudy], *notes: str) -> str:
    rows = [f"<p><b>{escape(name)}</b>: {escape(figures)}</p>" for name, figures in _rows(controls)]
    small = [f"<p><small>{escape(note)}</small></p>" for note in _notes(controls, notes)]
    return f"<div>{''.join(rows + small)}</div>"


def _rows(controls: Sequence[ControlStudy]) -> list[tuple[str, str]]:
    def figures(control: ControlStudy) -> str:
        votes = control.counted
        alpha = "Estimated α, with all votes," if control.alpha_is_estimated else "Krippendorff's α"
        ignored = f" Not counted: {ignored_answers(votes)}." if votes.ignored else ""
        return f"{vote_counts(votes)}. {alpha} {interval(control.alpha)}.{ignored}"

    return [
        (f"{short(one.name, 40)} ({one.telling.sort})", figures(one))
        for one in controls[:_MAX_CONTROLS]
    ]


def _notes(controls: Sequence[ControlStudy], notes: Sequence[str]) -> list[str]:
    warnings = list(dict.fromkeys(one.message for own in controls for one in own.analysis.warnings))
    shown = [f"! {in_keywords(one)}" for one in warnings[:_MAX_WARNINGS]]
    if more := len(warnings) - len(shown):
        shown.append(f'! {counted(more, "more warning")} in to_frame("warnings").')
    return [*shown, *map(in_keywords, filter(None, notes))]
