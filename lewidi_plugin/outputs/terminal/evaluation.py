"""What `lewidi evaluate` prints."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from lewidi_plugin.errors import counted
from lewidi_plugin.models.evaluation.compared_models import PRIOR
from lewidi_plugin.models.evaluation.cross_validation import FOLDS, Evaluation, Mean
from lewidi_plugin.outputs.terminal.layout import columns, short, wrapped
from lewidi_plugin.outputs.wording import SCORES

TITLES = {key: title for key, (title, _) in SCORES.items()}
_SOFT = ("cross_entropy", "jensen_shannon", "entropy_correlation")


def evaluation_document(evaluation: Evaluation) -> dict[str, Any]:
    def plain(value: Mean | Mapping[str, Any]) -> dict[str, Any]:
        if isinstance(value, Mean):
            return value._asdict()
        return {key: plain(part) for key, part in value.items()}

    return {
        "control": evaluation.control,
        "items": evaluation.items,
        "folds": FOLDS,
        "models": plain(evaluation.scores),
        "skipped": evaluation.skipped,
        "rankings": {name: asdict(ranking) for name, ranking in evaluation.rankings.items()},
        "recommended": evaluation.recommended.settings,
    }


def evaluation_summary(evaluation: Evaluation, full: bool) -> str:
    ranking = evaluation.rankings["cross_entropy"]
    scores = {name: evaluation.scores[name] for name in ranking.ranks}
    sampled = f" (a sample; --full adds {evaluation.left_out:,})" if evaluation.left_out else ""
    lines = [
        f"{evaluation.control}: {counted(evaluation.items, 'item')}{sampled}, {FOLDS} folds.",
        "Means ± standard errors. For cross-entropy and Jensen-Shannon, lower is better.",
    ]

    def table(title: str, cells: Mapping[str, tuple[str, str, str]]) -> None:
        rows = [
            (model, *(_cell(own[kind][name][key]) for kind, name, key in cells.values()))
            for model, own in scores.items()
        ]
        lines.extend(["", *columns([(title, *cells), *rows])])

    hard = {TITLES[key]: ("schemes", "votes", key) for key in ("micro_f1", "macro_f1")}
    table("Against the majority vote", hard)
    for scheme in scores[PRIOR]["schemes"] if full else ["balanced"]:
        table(f"Against {scheme}", {TITLES[key]: ("schemes", scheme, key) for key in _SOFT})
    for kind, title in (("groups", "for each group"), ("by", "by value")):
        names = list(scores[PRIOR][kind])
        for key in ("cross_entropy", "macro_f1"):
            for start in range(0, len(names), 3):
                cells = {short(n, 40): (kind, n, key) for n in names[start : start + 3]}
                table(f"{TITLES[key]} {title}", cells)
    return "\n".join([*lines, "", *(line for s in _verdict(evaluation) for line in wrapped(s))])


def _verdict(evaluation: Evaluation) -> Iterator[str]:
    for name, why in evaluation.skipped.items():
        yield f"Left out {name}: {why}."
    ranking, chosen = evaluation.rankings["cross_entropy"], evaluation.recommended
    best, *others = ranking.ranks
    test = f"Friedman's test with Iman and Davenport's correction gives p = {ranking.p:.2g}"
    if ranking.p >= 0.05:
        yield f"{test}: the models' cross-entropies cannot be told apart."
    else:
        limit = ranking.ranks[best] + ranking.critical_difference
        worse = [name for name in others if ranking.ranks[name] > limit]
        yield (
            f"{test} for cross-entropy. By Nemenyi's test (critical difference "
            f"{ranking.critical_difference:.2f}), {best} beats: {'; '.join(worse) or 'none'}."
        )
    if ranking.ranks[PRIOR] <= ranking.ranks[chosen.name]:
        yield "No model that can be served beats the class prior yet, so collect more votes."
    settings = " and ".join(f'{key} = "{value}"' for key, value in (chosen.settings or {}).items())
    yield f"Use {settings} in lewidi.toml."


def _cell(score: Mean) -> str:
    if score.mean is None:
        return "-"
    return f"{score.mean:z.3f}" + ("" if score.error is None else f" ±{score.error:.3f}")
