"""The JSON of `aggregate`, `predict` and `evaluate`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.findings import claims_of, findings_of, not_applied
from lewidi_plugin.kinds import all_kinds
from lewidi_plugin.kinds.analysis import as_plain_data
from lewidi_plugin.outputs import JSON_FORMAT
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.study.study import Study

if TYPE_CHECKING:
    from lewidi_plugin.models.evaluation.cross_validation import Evaluation
    from lewidi_plugin.models.prediction import Prediction
    from lewidi_plugin.models.spans.tags import SpanPrediction

_NO_TEXT = "the item has no text"


def study_json(study: Study) -> Iterator[str]:
    """The document in pieces, so that millions of items need not be in memory at once."""
    about = {
        "format": JSON_FORMAT,
        "read_as": study.answers.reading or None,
        "left_out": study.left_out,
        "withheld": study.withheld,
    }
    yield _json(about).removesuffix("}")
    for kind in all_kinds():
        yield f", {_json(kind.key)}: {{"
        for place, control in enumerate(own for own in study.controls.values() if own.kind is kind):
            yield from _control_json(
                place, control.name, control_figures(control), control.analysis.items()
            )
        yield "}"
    yield "}\n"


def _control_json(place: int, name: str, figures: object, items: Iterable[object]) -> Iterator[str]:
    left_open = _json(figures).removesuffix("}")
    yield f'{", " if place else ""}{_json(name)}: {left_open}, "items": ['
    for index, item in enumerate(items):
        separator = ",\n" if index else "\n"
        yield separator + _json(item)
    yield "]}"


def prediction_document(
    version: str,
    texts: Mapping[str, str],
    prediction: Prediction | SpanPrediction,
    per_annotator: bool,
) -> dict[str, Any]:
    """`prediction` has a row for each text that is not empty. The other items get a reason."""
    from lewidi_plugin.models.spans.tags import SpanPrediction

    row_of = {item: row for row, item in enumerate(item for item in texts if texts[item])}
    if isinstance(prediction, SpanPrediction):
        marked = {
            item: {"spans": prediction.spans[row], "score": prediction.scores[row]}
            for item, row in row_of.items()
        }
        unmarked = {"spans": None, "score": None, "why": _NO_TEXT}
        return {
            "model": version,
            "items": [{"id": item} | marked.get(item, unmarked) for item in texts],
        }

    def by_label(probabilities: Floats) -> dict[str, float]:
        return dict(zip(prediction.labels, probabilities.tolist(), strict=True))

    def entry(item: str) -> dict[str, Any]:
        if item not in row_of:
            return {"id": item, "soft": None, "hard": None, "why": _NO_TEXT}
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


def control_figures(control: ControlStudy) -> dict[str, Any]:
    document = control.analysis.to_dict(items=False)
    for finding in findings_of(control).values():
        if finding.key and finding.result is not None:
            document[finding.key] = control.analysis.as_plain_data(finding.result)
    document["claims"] = [
        {"kind": one.kind, "about": list(one.about), "text": str(one)} for one in claims_of(control)
    ]
    if reasons := not_applied(control):
        document["not_applied"] = reasons
    return document


def _json(value: object) -> str:
    return json.dumps(value, allow_nan=False)
