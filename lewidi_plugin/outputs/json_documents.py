"""The JSON of `aggregate`, `predict` and `evaluate`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.findings.findings import ControlFindings, Findings
from lewidi_plugin.outputs import JSON_FORMAT
from lewidi_plugin.stats.results import as_plain_data, without_schemes

if TYPE_CHECKING:
    from lewidi_plugin.models.evaluation.cross_validation import Evaluation
    from lewidi_plugin.models.prediction import Prediction


def findings_json(findings: Findings) -> Iterator[str]:
    """The document in pieces, so that millions of items need not be in memory at once."""
    left_out = _json(findings.left_out)
    yield f'{{"format": {JSON_FORMAT}, "read_as": {_json(findings.answers.reading or None)}, '
    yield f'"left_out": {left_out}, "withheld": {_json(findings.withheld)}, "controls": {{'
    for place, (name, control) in enumerate(findings.controls.items()):
        yield from _control_json(place, name, _without_items(control), control.analysis.items())
    yield '}, "spans": {'
    for place, (name, analysis) in enumerate(findings.spans.items()):
        yield from _control_json(place, name, analysis.to_dict(), analysis.items())
    yield "}}\n"


def _control_json(place: int, name: str, figures: object, items: Iterable[object]) -> Iterator[str]:
    left_open = _json(figures).removesuffix("}")
    yield f'{", " if place else ""}{_json(name)}: {left_open}, "items": ['
    for index, item in enumerate(items):
        separator = ",\n" if index else "\n"
        yield separator + _json(item)
    yield "]}"


def prediction_document(
    version: str, texts: Mapping[str, str], prediction: Prediction, per_annotator: bool
) -> dict[str, Any]:
    """`prediction` has a row for each text that is not empty. The other items get a reason."""
    row_of = {item: row for row, item in enumerate(item for item in texts if texts[item])}

    def by_label(probabilities: Floats) -> dict[str, float]:
        return dict(zip(prediction.labels, probabilities.tolist(), strict=True))

    def entry(item: str) -> dict[str, Any]:
        if item not in row_of:
            return {"id": item, "soft": None, "hard": None, "why": "the item has no text"}
        row = row_of[item]
        result = {
            "id": item,
            "soft": by_label(prediction.soft[row]),
            "hard": prediction.label(row),
            "score": prediction.score(row),
        }
        if per_annotator:
            result["annotators"] = {
                name: by_label(soft[row]) for name, soft in prediction.members.items()
            }
            result["groups"] = {
                name: by_label(soft[row]) for name, soft in prediction.groups.items()
            }
        return result

    return {"model": version, "items": [entry(item) for item in texts]}


def evaluation_document(evaluation: Evaluation) -> dict[str, Any]:
    from lewidi_plugin.models.evaluation.folds import EVALUATION_FOLDS

    return {
        "control": evaluation.control,
        "items": evaluation.items,
        "folds": EVALUATION_FOLDS,
        "models": {name: asdict(sheet) for name, sheet in evaluation.scores.items()},
        "skipped": evaluation.skipped,
        "rankings": {name: asdict(ranking) for name, ranking in evaluation.rankings.items()},
        "questions": as_plain_data(evaluation.questions),
        "recommended": evaluation.recommended.settings if evaluation.recommended else None,
    }


def _without_items(control: ControlFindings) -> dict[str, Any]:
    document = control.analysis.to_dict(items=False)
    optional = {
        "by": control.by,
        "model": control.model,
        "anchoring": control.anchoring,
        "estimated": control.estimated,
        "plans": control.plan_progress or None,
        "rounds": control.rounds,
        "people": control.people,
        "model_annotators": control.model_annotators or None,
    }
    for key, part in optional.items():
        if part is not None:
            document[key] = without_schemes(as_plain_data(part), control.analysis.withheld)
    return document


def _json(value: object) -> str:
    return json.dumps(value, allow_nan=False)
