"""All that an item's own page shows."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd

from lewidi_plugin.data.annotators import REST
from lewidi_plugin.data.arrays import MISSING, Floats, named_values
from lewidi_plugin.data.labels import WrittenLabel, label_name
from lewidi_plugin.data.names import as_name
from lewidi_plugin.data.texts import split_fields
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.findings.findings import ControlFindings
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.settings import NO_ENCODER

#: Of a soft label, only this many of the likeliest labels are shown.
MAX_SHOWN_LABELS = 6
_MAX_TEXT_FIELDS = 8


@dataclass(frozen=True)
class ShownVote:
    #: None for a deleted user.
    annotator: str | None
    group: str | None
    label: str
    time: datetime | None


@dataclass(frozen=True)
class ShownLabel:
    """A scheme's or a model's."""

    name: str
    #: None for a tie that was left unbroken.
    hard: str | None
    #: The likeliest first.
    soft: dict[str, float]
    is_tied: bool = False


def shown_fields(votes: Votes, item: int) -> dict[str, str]:
    """The data fields that are not blank, and no part of the text."""
    parts = {"", *split_fields(votes.text[item], _MAX_TEXT_FIELDS)}
    written = {str(name): _as_text(cell) for name, cell in votes.data.iloc[item].items()}
    return {name: text for name, text in written.items() if text.strip() not in parts}


def shown_votes(votes: Votes, item: int, labels: Sequence[str]) -> list[ShownVote]:
    """`labels` is what each of them says."""
    own = votes.on_item(item)
    shown = []
    for code, label, time in zip(votes.annotator[own], labels, votes.time[own], strict=True):
        name, group = None, REST if votes.team.groups else None
        if code != MISSING:
            name, group = votes.team.rows[code].name, votes.team.rows[code].group
        shown.append(ShownVote(name, group, label, time.item()))
    return shown


class ItemLabels:
    """What the schemes and the models say of a control's items."""

    def __init__(self, findings: ControlFindings) -> None:
        self._findings = findings
        self._analysis = findings.analysis
        self._votes = findings.analysis.votes

    def of_schemes(self, item: int) -> list[ShownLabel]:
        analysis = self._analysis
        return [
            self._label(name, analysis.hard_label(own.hard[item]), own.soft[item], own.tied[item])
            for name, own in analysis.schemes.items()
        ]

    def of_models(self, item: int) -> list[ShownLabel]:
        votes, model = self._votes, self._findings.trained_model
        labels = []
        prediction, row = None, self._row_in_model.get(votes.items[item])
        if row is not None:
            prediction = self._held_out
        elif model and model.header.encoder == NO_ENCODER and votes.text[item]:
            # An encoder would take seconds to load. That model's next training takes the item in.
            prediction, row = model.predict([votes.text[item]], unseen_as=[votes.items[item]]), 0
        if model and prediction and row is not None:
            name = f"The predictor {model.header.predictor}"
            labels.append(self._label(name, prediction.label(row), prediction.soft[row]))
        if votes.pretrained is not None and votes.pretrained[item] != MISSING:
            label = votes.labels[votes.pretrained[item]]
            labels.append(ShownLabel("The pretrained model", label, {}))
        for name, own in self._findings.model_labels.items():
            if own.is_given[item]:
                labels.append(ShownLabel(f"The model {name}", own.names[own.label[item]], {}))
        return labels

    @cached_property
    def _row_in_model(self) -> dict[str, int]:
        model = self._findings.trained_model
        return {item: row for row, item in enumerate(model.header.items)} if model else {}

    @cached_property
    def _held_out(self) -> Prediction | None:
        model = self._findings.trained_model
        return model.held_out if model else None

    def _label(
        self, name: str, hard: WrittenLabel | None, soft: Floats, is_tied: bool = False
    ) -> ShownLabel:
        shares = named_values(self._analysis.labels, np.round(soft, 2))
        likeliest = sorted(shares, key=lambda label: -shares[label])[:MAX_SHOWN_LABELS]
        return ShownLabel(
            name=name,
            hard=None if hard is None else label_name(hard),
            soft={label: shares[label] for label in likeliest},
            is_tied=bool(is_tied),
        )


def _as_text(cell: object) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if pd.api.types.is_scalar(cell) and pd.isna(cell) else as_name(cell)
