"""What an item's own page shows of its data, its votes and its labels."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property

import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Mask
from lewidi_plugin.data.names import as_name
from lewidi_plugin.data.texts import split_fields
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import counted
from lewidi_plugin.kinds.choices.telling import shown_label
from lewidi_plugin.kinds.telling import plain_text
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.settings import NO_ENCODER
from lewidi_plugin.stats.aggregation.schemes import IMPUTED_SCHEME
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.telling.blocks import (
    Block,
    Heading,
    Inline,
    Link,
    Paragraph,
    Styled,
    Table,
    note,
    strong,
    with_note,
)
from lewidi_plugin.telling.wording import DECIDED_BY, moment, quoted, scheme_meaning

_MAX_TEXT_FIELDS = 8


def shown_fields(votes: Votes, item: int) -> dict[str, str]:
    """The data fields that are not blank, and no part of the text."""
    parts = {"", *split_fields(votes.text[item], _MAX_TEXT_FIELDS)}
    written = {str(name): _as_text(cell) for name, cell in votes.data.iloc[item].items()}
    return {name: text for name, text in written.items() if text.strip() not in parts}


def hidden_votes(votes: Votes, item: int) -> list[Block]:
    query = {"id": votes.items[item], "votes": "show"}
    return [
        Heading("The votes"),
        Paragraph(
            f"This task is still open, with {counted(int(votes.sizes[item]), 'vote')}. They are "
            "hidden, as they would sway someone who labels it."
        ),
        Paragraph(Link("I will not vote on it: show them", "item", query)),
    ]


class ItemResults:
    """What people, the schemes and the models say of a control's items."""

    def __init__(self, control: ControlStudy) -> None:
        self._control = control
        self._analysis = control.analysis
        self._telling = control.telling
        self._votes = control.analysis.votes
        self._answer = control.telling.noun.capitalize()

    def blocks(self, item: int) -> list[Block]:
        return [
            *self._ruling(item),
            Heading("The votes"),
            self._votes_table(item),
            *self._labels(item),
        ]

    def _ruling(self, item: int) -> list[Block]:
        ruling = self._analysis.ruling(item)
        if ruling is None:
            return []
        name, shown = self._telling.ruling_name(item), self._telling.ruling(item)
        said: Inline = (Styled(ruling["by"], "name"), " ruled ", strong(name), ". ")
        if ruling["stale"]:
            since = " a vote has come or changed since. It holds until someone rules again."
            said = (said, strong("This ruling is stale:"), since)
        blocks: list[Block] = [Paragraph(said, "alert" if ruling["stale"] else "verdict")]
        return blocks if shown == name else [*blocks, Paragraph(shown)]

    def _votes_table(self, item: int) -> Table:
        votes = self._votes

        def row(vote: int) -> Sequence[Inline]:
            name, time = votes.voter(vote), votes.time[vote].item()
            groups = votes.team.groups
            return (
                "A deleted user" if name is None else Link(name, "annotator", {"name": name}),
                groups[votes.team.group_codes[votes.annotator[vote]]] if groups else "",
                self._telling.vote(vote),
                moment(time) if time else "",
            )

        rows = list(map(row, range(votes.starts[item], votes.starts[item + 1])))
        return Table(("Annotator", "Group", self._answer, "When"), rows, wordy=[self._answer])

    def _labels(self, item: int) -> list[Block]:
        analysis, rows = self._analysis, list[Sequence[Inline]]()
        for scheme in analysis.shown_schemes:
            hard, soft = self._telling.merged(scheme, item)
            tie = " (a tie)" if self._tied[scheme][item] else ""
            rows.append((with_note(scheme, scheme_meaning(scheme)), (hard, tie), soft))
        guess = "A model's guess from the text. It did not see these votes."
        of_models = [(with_note(name, guess), *shown) for name, shown in self._of_models(item)]
        headings = ("Scheme", self._answer, "Soft label")
        blocks: list[Block] = [
            Heading(f"Its {self._telling.noun}, by each scheme"),
            note(
                "A scheme merges the votes into a soft label, which says how much support each "
                "part has. Exports use ",
                strong(analysis.main_scheme),
                f", where {DECIDED_BY[str(analysis.decided_by[item])]}.",
            ),
            Table(headings, [*rows, *of_models], wordy=headings[1:]),
        ]
        imputed = [name for name, own in self._votes.by_group.items() if not own.sizes[item]]
        if imputed and IMPUTED_SCHEME in analysis.shown_schemes:
            whose = f"Under {IMPUTED_SCHEME}, the label of {', '.join(map(quoted, imputed))} is "
            blocks.append(note(whose, strong("a prediction, and no vote"), "."))
        if not of_models and self._votes.are_labels:
            blocks.append(note("No ", Link("model", "model"), " has a label for it yet."))
        return blocks

    def _of_models(self, item: int) -> Iterator[tuple[str, tuple[Inline, Inline]]]:
        votes, model = self._votes, self._control.trained_model
        prediction, row = None, self._row_in_model.get(votes.items[item])
        if row is not None:
            prediction = self._held_out
        elif model and model.header.encoder == NO_ENCODER and votes.text[item]:
            # An encoder would take seconds to load. That model's next training takes the item in.
            prediction, row = model.predict([votes.text[item]], unseen_as=[votes.items[item]]), 0
        if model and prediction and row is not None:
            shown = shown_label(prediction.label(row), self._analysis.labels, prediction.soft[row])
            yield f"The predictor {model.header.predictor}", shown
        if votes.pretrained is not None and votes.pretrained[item] != MISSING:
            yield "The pretrained model", (strong(votes.labels[votes.pretrained[item]]), "")
        for name, own in self._control.model_votes.items():
            if own.is_given[item]:
                answer = own.name_on(item)
                yield (
                    f"The model {name}",
                    (strong(answer) if votes.are_labels else plain_text(answer), ""),
                )

    @cached_property
    def _tied(self) -> dict[str, Mask]:
        return {scheme: self._analysis.tied(scheme) for scheme in self._analysis.shown_schemes}

    @cached_property
    def _row_in_model(self) -> dict[str, int]:
        model = self._control.trained_model
        return {item: row for row, item in enumerate(model.header.items)} if model else {}

    @cached_property
    def _held_out(self) -> Prediction | None:
        model = self._control.trained_model
        return model.held_out if model else None


def _as_text(cell: object) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if pd.api.types.is_scalar(cell) and pd.isna(cell) else as_name(cell)
