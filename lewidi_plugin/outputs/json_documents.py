"""The JSON that `aggregate --json` and `predict --json` print."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.findings.findings import ControlFindings
from lewidi_plugin.models.evaluation.cross_validation import Evaluation
from lewidi_plugin.models.evaluation.folds import EVALUATION_FOLDS
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.outputs import JSON_FORMAT


def analysis_json(
    findings: Sequence[ControlFindings], left_out: Mapping[str, str]
) -> Iterator[str]:
    """The document in pieces, so that millions of items need not be in memory at once."""
    yield f'{{"format": {JSON_FORMAT}, "left_out": {_json(left_out)}, "controls": {{'
    for number, own in enumerate(findings):
        analysis, head = own.analysis, _json(own.to_dict()).removesuffix("}")
        yield f'{", " if number else ""}{_json(analysis.votes.name)}: {head}, "items": ['
        for index, item in enumerate(analysis.items()):
            yield f"{',' if index else ''}\n{_json(item)}"
        yield "]}"
    yield "}}\n"


def prediction_document(
    version: str, texts: Mapping[str, str], prediction: Prediction, per_annotator: bool
) -> dict[str, Any]:
    """`prediction` has a row for each text that is not empty. The other items get a reason."""
    labels, rows = prediction.labels, iter(range(len(prediction.hard)))

    def named(probabilities: Floats) -> dict[str, float]:
        return dict(zip(labels, probabilities.tolist(), strict=True))

    def entry(item: str) -> dict[str, Any]:
        if not texts[item]:
            return {"id": item, "soft": None, "hard": None, "why": "the item has no text"}
        row = next(rows)
        result = {
            "id": item,
            "soft": named(prediction.soft[row]),
            "hard": prediction.label(row),
            "score": prediction.score(row),
        }
        parts = {"annotators": prediction.members, "groups": prediction.groups}
        return result | {
            key: {name: named(soft[row]) for name, soft in part.items()}
            for key, part in parts.items()
            if per_annotator
        }

    return {"model": version, "items": list(map(entry, texts))}


def _json(value: object) -> str:
    return json.dumps(value, allow_nan=False)


def evaluation_document(evaluation: Evaluation) -> dict[str, Any]:
    return {
        "control": evaluation.control,
        "items": evaluation.items,
        "folds": EVALUATION_FOLDS,
        "models": {name: asdict(sheet) for name, sheet in evaluation.scores.items()},
        "skipped": evaluation.skipped,
        "rankings": {name: asdict(ranking) for name, ranking in evaluation.rankings.items()},
        "recommended": evaluation.recommended.settings,
    }
