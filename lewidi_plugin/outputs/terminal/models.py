"""What `lewidi evaluate` and `lewidi predict` print."""

import json
from collections.abc import Iterator, Mapping, Sequence

from lewidi_plugin.data.labels import label_name
from lewidi_plugin.errors import counted
from lewidi_plugin.kinds.spans.tabulation import listed_spans
from lewidi_plugin.models.evaluation.compared_models import PRIOR
from lewidi_plugin.models.evaluation.cross_validation import Evaluation, Mean
from lewidi_plugin.models.evaluation.folds import EVALUATION_FOLDS
from lewidi_plugin.models.evaluation.ranks import SIGNIFICANCE_OF_RANKS, Ranking
from lewidi_plugin.models.evaluation.scores import HARD_SCORES, SOFT_SCORES, ScoreSheet
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.models.predictors import TRAINED_PREDICTORS, predictor_named
from lewidi_plugin.models.spans.tags import SpanPrediction
from lewidi_plugin.outputs.terminal.layout import text_table, wrapped
from lewidi_plugin.settings import DEFAULT_PREDICTOR
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.telling.wording import QUESTIONS, SCORES, short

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
    lines += _against_scheme("Against the majority vote", sheets, MAJORITY_SCHEME, HARD_SCORES)
    for scheme in sheets[PRIOR].schemes if full else [BALANCED_SCHEME]:
        lines += _against_scheme(f"Against {scheme}", sheets, scheme, SOFT_SCORES)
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
    for question, rankings in evaluation.questions.items():
        yield _about_ranks(QUESTIONS[question], rankings["cross_entropy"])
    chosen = evaluation.recommended
    if chosen is None:
        return
    ranks = evaluation.rankings["cross_entropy"].ranks
    if ranks[PRIOR] <= ranks[chosen.name]:
        yield "No predictor beats ignoring the text (“class prior”) yet. Collect more votes."
    for name in TRAINED_PREDICTORS:
        if predictor_named(name).is_slow:
            yield from _about_slow_predictor(name, evaluation)
    settings = [f"{key} = {json.dumps(value)}" for key, value in (chosen.settings or {}).items()]
    yield f"Use {' and '.join(settings)} in lewidi.toml."


def _about_ranks(ranked: str, ranking: Ranking) -> str:
    best, *others = ranking.ranks
    test = f"Friedman's test, p = {ranking.p:.2g}"
    if ranking.p >= SIGNIFICANCE_OF_RANKS:
        return f"By cross-entropy, {ranked} cannot be told apart ({test})."
    limit = ranking.ranks[best] + ranking.critical_difference
    worse = "; ".join(name for name in others if ranking.ranks[name] > limit)
    return (
        f"By cross-entropy, {ranked} differ ({test}). The best is “{best}”. By Nemenyi's test "
        f"(critical difference {ranking.critical_difference:.2f}), it beats: {worse or 'none'}."
    )


def _about_slow_predictor(name: str, evaluation: Evaluation) -> Iterator[str]:
    if name not in evaluation.scores:
        yield f"To see whether the slower {name} pays, add --models {DEFAULT_PREDICTOR},{name}."
    elif DEFAULT_PREDICTOR in evaluation.scores:
        usual, slow = (
            evaluation.scores[own].schemes[BALANCED_SCHEME]["cross_entropy"].mean or 0.0
            for own in (DEFAULT_PREDICTOR, name)
        )
        pays = evaluation.recommended is not None and evaluation.recommended.name == name
        yield (
            f"The switch to {name} {'pays' if pays else 'does not pay'}: its cross-entropy is "
            f"{abs(slow / usual - 1):.1%} {'below' if slow < usual else 'above'} that of "
            f"{DEFAULT_PREDICTOR}. It must be the best, and lead by more than a standard error."
        )


def _cell(score: Mean) -> str:
    if score.mean is None:
        return "-"
    if score.error is None:
        return f"{score.mean:z.3f}"
    return f"{score.mean:z.3f} ±{score.error:.3f}"


def prediction_table(items: Sequence[str], prediction: Prediction | SpanPrediction) -> str:
    """A row for each item, with a column for each group and member that the prediction has."""
    if isinstance(prediction, SpanPrediction):
        each = zip(items, prediction.scores, prediction.spans, strict=True)
        marked = [
            (item, f"{score:.2f}", short(listed_spans(spans), 60)) for item, score, spans in each
        ]
        return "\n".join(text_table(("Item", "Score", "Spans"), marked))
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
