"""A control's results as data frames."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lewidi_plugin.api.keywords import in_keywords
from lewidi_plugin.data.answers import REASON
from lewidi_plugin.data.fields import CROSSED
from lewidi_plugin.data.own_values import FIELD, taken
from lewidi_plugin.data.vote_table import COMPOSITE
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.findings import findings_of
from lewidi_plugin.findings.finding import NO_COUNTED_LABELS, Records
from lewidi_plugin.kinds.analysis import as_plain_data
from lewidi_plugin.outputs.files.label_table import LabelTable, check_kept
from lewidi_plugin.outputs.files.results import refuse_missing_scheme
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.study.leaderboard import Tournament

if TYPE_CHECKING:
    from lewidi_plugin.models.evaluation.cross_validation import Evaluation

#: The keys of the JSON whose entries are rows, each with what a row's name is.
_OF_THE_ANALYSIS = {
    "agreement": "measure",
    "annotators": "annotator",
    "groups": "group",
    "by_label": "label",
    "group_pairs": None,
    "annotator_pairs": None,
    "confusions": None,
    "warnings": None,
}


class Frames:
    def __init__(
        self, control: ControlStudy, scheme: str | None, by: Sequence[str], keep: Sequence[str]
    ) -> None:
        if scheme and scheme not in control.analysis.schemes:
            settings = control.settings.overridden(schemes=[*control.settings.schemes, scheme])
            control = replace(
                control, counted=control.counted.without_models(), settings=settings, given=None
            )
        if scheme:
            refuse_missing_scheme(scheme, [control.analysis])
        if by:
            control = replace(
                control, settings=control.settings.overridden(by=list(by)), given=control.analysis
            )
        self._control, self._analysis, self._votes = control, control.analysis, control.counted
        self._chosen_scheme, self._keep = scheme, keep
        self._scheme = scheme or control.analysis.main_scheme
        check_kept(keep, self._votes.data)

    def table(self, name: str) -> pd.DataFrame:
        own: dict[str, Callable[[], pd.DataFrame]] = {
            "items": self._items,
            "soft": self._soft,
            "votes": self._each_vote,
            "labels": self._label_table,
            "pairs": self._pairs,
        }
        if name in own:
            return own[name]()
        findings = {
            table: one for one in findings_of(self._control).values() for table in one.tables
        }
        if name in findings:
            finding = findings[name]
            if finding.result is None:
                raise finding.refusal or InputError(
                    f"There is no table {name!r}. {finding.asked_for_by}"
                )
            return self._frame(
                finding.records(finding.result, name, self._chosen_scheme),
                finding.tables[name],
                finding.columns.get(name),
            )
        document = self._analysis.to_dict(items=False)
        parts = [key for key in _OF_THE_ANALYSIS if key in document]
        if name not in parts:
            raise InputError(
                f"There is no table {name!r}. Use {listing([*own, *parts, *findings], 30)}."
            )
        frame = self._frame(document[name], _OF_THE_ANALYSIS[name])
        return frame.map(in_keywords) if name == "warnings" else frame

    @property
    def _index(self) -> "pd.Index[Any]":
        return self._votes.own_values.of("item", self._votes.items)

    def _items(self) -> pd.DataFrame:
        analysis, votes = self._analysis, self._votes
        columns: dict[str, Any] = {
            "label": self._own_labels(analysis.hard_labels(self._scheme)),
            "votes": votes.sizes.astype(int),
            "tied": analysis.tied(self._scheme),
            "contention": analysis.contention,
            "finished": analysis.finished(self._control.settings.min_votes),
        }
        if analysis.certainty is not None:
            columns["certainty"] = analysis.certainty
        if votes.rulings and self._scheme == analysis.main_scheme:
            columns["decided_by"] = analysis.decided_by
        if any(votes.text):
            columns["text"] = votes.text
        for field in self._keep:
            columns[f"data.{field}" if field in columns else field] = votes.own_values.of_field(
                field, votes.data[field]
            )
        return pd.DataFrame(columns, self._index)

    def _soft(self) -> pd.DataFrame:
        """Of spans, the share of the votes that use each label."""
        if (choice := self._votes.as_choice) is None:
            raise InputError(f"There are no soft labels, as {NO_COUNTED_LABELS}.")
        shares = self._analysis.label_shares()
        if self._scheme not in shares:
            raise InputError(f"These {self._votes.kind} have soft labels under {listing(shares)}.")
        labels = self._votes.own_values.of("label", choice.label_set.columns)
        return pd.DataFrame(shares[self._scheme].soft, self._index, labels, copy=True)

    def _each_vote(self) -> pd.DataFrame:
        votes = self._votes
        if votes.are_labels:
            labels = self._own_labels([votes.label_set.written[code] for code in votes.label])
        else:
            labels = self._own_labels(
                list(map(self._control.kind.written, votes.details[COMPOSITE]))
            )
        people = taken(votes.own_values.of("annotator", votes.annotators), votes.annotator)
        columns = {
            "item": self._index.to_flat_index()[votes.item],
            "annotator": people,
            "label": labels,
        }
        if REASON in votes.details:
            columns[REASON] = list(map(votes.reason, range(len(votes))))
        if votes.team.groups:
            columns["group"] = np.array(votes.team.groups)[votes.team.group_codes[votes.annotator]]
        return pd.DataFrame(columns)

    def _label_table(self) -> pd.DataFrame:
        """As `-o` writes it, so with a row for each span."""
        table = LabelTable([self._control], [self._scheme], keep=self._keep)
        frame = pd.DataFrame(table.rows(), columns=table.schema.names)
        places = pd.Index(self._votes.items).get_indexer(pd.Index(frame.pop("item")))
        return frame.assign(label=self._own_labels(frame["label"].tolist())).set_axis(
            self._index[places]
        )

    def _pairs(self) -> pd.DataFrame:
        if isinstance(tournament := Tournament.of(self._control), str):
            raise InputError(f"There is no table 'pairs'. {tournament}")
        return self._with_own_values(tournament.pairs())

    def _own_labels(self, written: Sequence[Any]) -> Any:
        if not self._votes.are_labels:
            return pd.Series(written, dtype=object).array
        names = self._analysis.labels
        own = self._votes.own_values.of("label", names)
        if not self._votes.label_set.is_multiple:
            return taken(
                own, pd.Index(names, dtype=object).get_indexer(pd.Index(written, dtype=object))
            )
        value_of = dict(zip(names, own, strict=True))
        lists = [
            [value_of[one] for one in ticks] if isinstance(ticks, list) else None
            for ticks in written
        ]
        return pd.Series(lists, dtype=object).to_numpy()

    def _with_own_values(self, frame: pd.DataFrame) -> pd.DataFrame:
        """For a table whose rows are about single items."""
        votes = self._votes
        own = {
            "item": self._index.to_flat_index()[
                pd.Index(votes.items).get_indexer(pd.Index(frame["item"]))
            ]
        }
        if "annotator" in frame:
            people = pd.Index(votes.annotators, dtype=object).get_indexer(
                pd.Index(frame["annotator"])
            )
            own["annotator"] = taken(votes.own_values.of("annotator", votes.annotators), people)
        for column in {"label", "likelier"}.intersection(frame.columns):
            own[column] = self._own_labels(frame[column].tolist())
        return frame.assign(**own)

    def _frame(
        self, records: Records, index: str | None, columns: Sequence[str] | None = None
    ) -> pd.DataFrame:
        plain = self._analysis.as_plain_data(records)
        frame = pd.DataFrame(map(flat, plain.values() if isinstance(plain, dict) else plain))
        if columns:
            frame = self._with_own_values(frame.reindex(columns=list(columns)))
        if isinstance(plain, dict) and index:
            role = FIELD + CROSSED.join(self._control.settings.by) if index == "value" else index
            named = self._votes.own_values.of(role, list(plain))
            frame.index = named.rename(index) if index == "value" else named
        for column, role in {"annotators": "annotator", "labels": "label"}.items():
            if column in frame:
                frame[column] = [
                    tuple(self._votes.own_values.of(role, own)) for own in frame[column]
                ]
        return frame


def scores_frame(evaluation: "Evaluation") -> pd.DataFrame:
    rows = {
        (model, against, name): flat(scores)
        for model, sheet in as_plain_data(evaluation.scores).items()
        for against, by_name in sheet.items()
        for name, scores in by_name.items()
    }
    return pd.DataFrame(
        rows.values(), pd.MultiIndex.from_tuples(rows, names=["model", "against", "name"])
    )


def flat(record: Mapping[str, Any], name: str = "") -> dict[str, Any]:
    """As in {"kappa": {"value": 0.5, "low": 0.4}} → kappa, kappa_low."""
    cells = {}
    for key, value in record.items():
        column = name if name and key == "value" else f"{name}_{key}" if name else key
        cells.update(flat(value, column) if isinstance(value, dict) else {column: value})
    return cells
