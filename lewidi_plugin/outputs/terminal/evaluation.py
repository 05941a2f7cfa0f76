"""What `lewidi evaluate` prints."""

from collections.abc import Iterator, Mapping, Sequence

from lewidi_plugin.errors import counted
from lewidi_plugin.models.evaluation.compared_models import PRIOR
from lewidi_plugin.models.evaluation.cross_validation import Evaluation, Mean
from lewidi_plugin.models.evaluation.folds import EVALUATION_FOLDS
from lewidi_plugin.models.evaluation.ranks import SIGNIFICANCE_OF_RANKS
from lewidi_plugin.models.evaluation.scores import ScoreSheet
from lewidi_plugin.outputs.terminal.layout import text_table, wrapped
from lewidi_plugin.outputs.wording import SCORES, short
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME

_HARD_SCORES = ("micro_f1", "macro_f1")
_SOFT_SCORES = ("cross_entropy", "jensen_shannon", "entropy_correlation")
_COLUMNS_AT_ONCE = 3


def evaluation_summary(evaluation: Evaluation, full: bool, left_out: int) -> str:
    """`left_out` is how many items with a text the quick run's sample lacks."""
    best_first = evaluation.rankings["cross_entropy"].ranks
    sheets = {name: evaluation.scores[name] for name in best_first}
    sampled = f" (a sample; --full adds {left_out:,})" if left_out else ""
    lines = [
        f"{evaluation.control}: {counted(evaluation.items, 'item')}{sampled}, "
        f"{EVALUATION_FOLDS} folds.",
        "Means ± standard errors. For cross-entropy and Jensen-Shannon, lower is better.",
    ]
    lines += _against_scheme("Against the majority vote", sheets, MAJORITY_SCHEME, _HARD_SCORES)
    for scheme in sheets[PRIOR].schemes if full else [BALANCED_SCHEME]:
        lines += _against_scheme(f"Against {scheme}", sheets, scheme, _SOFT_SCORES)
    lines += _by_part("for each group", {name: sheet.groups for name, sheet in sheets.items()})
    lines += _by_part("by value", {name: sheet.by for name, sheet in sheets.items()})
    lines.append("")
    for sentence in _conclusions(evaluation):
        lines += wrapped(sentence)
    return "\n".join(lines)


def _against_scheme(
    title: str, sheets: Mapping[str, ScoreSheet[Mean]], scheme: str, scores: Sequence[str]
) -> list[str]:
    header = [title, *(SCORES[score].title for score in scores)]
    rows = [
        [model, *(_cell(sheet.schemes[scheme][score]) for score in scores)]
        for model, sheet in sheets.items()
    ]
    return ["", *text_table(header, rows)]


def _by_part(title: str, by_model: Mapping[str, Mapping[str, Mapping[str, Mean]]]) -> list[str]:
    """Tables with a column for each group, or for each value."""
    parts = list(by_model[PRIOR])
    lines = []
    for score in ("cross_entropy", "macro_f1"):
        for start in range(0, len(parts), _COLUMNS_AT_ONCE):
            shown = parts[start : start + _COLUMNS_AT_ONCE]
            header = [f"{SCORES[score].title} {title}", *(short(part, 40) for part in shown)]
            rows = [
                [model, *(_cell(own[part][score]) for part in shown)]
                for model, own in by_model.items()
            ]
            lines += ["", *text_table(header, rows)]
    return lines


def _conclusions(evaluation: Evaluation) -> Iterator[str]:
    for name, why in evaluation.skipped.items():
        yield f"Left out {name}: {why}."
    ranking = evaluation.rankings["cross_entropy"]
    best, *others = ranking.ranks
    test = f"Friedman's test with Iman and Davenport's correction gives p = {ranking.p:.2g}"
    if ranking.p >= SIGNIFICANCE_OF_RANKS:
        yield f"{test}: the models' cross-entropies cannot be told apart."
    else:
        limit = ranking.ranks[best] + ranking.critical_difference
        worse = [name for name in others if ranking.ranks[name] > limit]
        yield (
            f"{test} for cross-entropy. By Nemenyi's test (critical difference "
            f"{ranking.critical_difference:.2f}), {best} beats: {'; '.join(worse) or 'none'}."
        )
    chosen = evaluation.recommended
    if ranking.ranks[PRIOR] <= ranking.ranks[chosen.name]:
        yield "No model that can be served beats the class prior yet, so collect more votes."
    settings = [f'{key} = "{value}"' for key, value in (chosen.settings or {}).items()]
    yield f"Use {' and '.join(settings)} in lewidi.toml."


def _cell(score: Mean) -> str:
    if score.mean is None:
        return "-"
    if score.error is None:
        return f"{score.mean:z.3f}"
    return f"{score.mean:z.3f} ±{score.error:.3f}"
