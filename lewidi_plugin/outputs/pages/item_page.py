"""What an item's own page shows of its data, its votes and its labels."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Mask
from lewidi_plugin.data.names import as_name
from lewidi_plugin.data.texts import split_fields
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import counted
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.kinds.choices.results import as_choices
from lewidi_plugin.kinds.choices.telling import ChoiceTelling
from lewidi_plugin.kinds.telling import Telling, plain_text
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.settings import NO_ENCODER
from lewidi_plugin.stats.aggregation.schemes import IMPUTED_SCHEME
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.telling.blocks import (
    Block,
    Card,
    Cards,
    Facts,
    Folded,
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
from lewidi_plugin.telling.wording import DECIDED_BY, first_names, moment, scheme_meaning

_MAX_TEXT_FIELDS = 8
_MAX_REASON_CHARACTERS = 2_000


def shown_fields(votes: Votes, item: int) -> dict[str, str]:
    """The data fields that are not blank, no part of the text, and nobody's reason."""
    parts = {"", *split_fields(votes.text[item], _MAX_TEXT_FIELDS)}
    parts.update(map(votes.reason, votes.places_on(item)))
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


def ballots(telling: Telling[Analysis], item: int) -> Block:
    """Each person's answer and reason, by group."""
    votes = telling.analysis.votes
    groups = votes.team.groups
    by_group: dict[str, list[tuple[Inline, Inline]]] = {
        name: [] for name in groups or ["The votes"]
    }
    for vote in range(votes.starts[item], votes.starts[item + 1]):
        name, reason = votes.voter(vote), votes.reason(vote)
        who: Inline = "A deleted user" if name is None else Link(name, "annotator", {"name": name})
        answer = (
            telling.vote(vote),
            Styled(plain_text(reason, _MAX_REASON_CHARACTERS), "reason") if reason else "",
        )
        by_group[list(by_group)[votes.team.group_codes[votes.annotator[vote]]]].append(
            (who, answer)
        )
    return Cards(
        [Card(name, [Facts(own) if own else note("No vote.")]) for name, own in by_group.items()]
    )


def ruling_told(telling: Telling[Analysis], ruling: Mapping[str, Any] | None) -> list[Block]:
    if ruling is None:
        return []
    answer = telling.answer_in_words(ruling[telling.analysis.answer_key])
    said: list[Inline] = [Styled(ruling["by"], "name"), " ruled ", strong(answer), ". "]
    if ruling.get("note"):
        said += ["Their note: ", Styled(ruling["note"], "name"), " "]
    if ruling["stale"]:
        said += [
            strong("This ruling is stale:"),
            " the votes have changed since. It holds until someone rules again.",
        ]
    return [Paragraph(tuple(said), "alert" if ruling["stale"] else "verdict")]


class ItemResults:
    """What people, the schemes and the models say of a control's items."""

    def __init__(self, control: ControlStudy) -> None:
        self._control = control
        self._analysis = control.analysis
        self._telling = control.telling
        self._votes = control.analysis.votes
        self._answer = control.telling.noun.capitalize()

    def blocks(self, item: int) -> list[Block]:
        analysis, telling, scheme = self._analysis, self._telling, self._analysis.main_scheme
        ruling = ruling_told(telling, analysis.ruling(item))
        if ruling and not self._votes.are_labels:
            ruling.append(Paragraph(telling.ruling(item)))
        hard, soft = telling.merged(scheme, item)
        why = f"This is what you export, as {DECIDED_BY[str(analysis.decided_by[item])]}."
        if analysis.certainty is not None and not self._votes.is_ruled[item]:
            chance = min(analysis.certainty[item], 0.99)
            why += (
                f" Its certainty, the chance that it stands with many more votes, is {chance:.0%}."
            )
        return [
            *ruling,
            ballots(telling, item),
            Heading(f"Its {telling.noun}"),
            Paragraph(hard),
            Paragraph(soft),
            note(why),
            *self._predicted(item),
            Folded(
                "Other ways to merge the votes, the models, and the times",
                [*self._labels(item), self._times(item)],
            ),
        ]

    def _predicted(self, item: int) -> list[Block]:
        absent = [name for name, own in self._votes.by_group.items() if not own.sizes[item]]
        if not absent or IMPUTED_SCHEME not in self._analysis.shown_schemes:
            return []
        whose = f"With the label of {first_names(absent)} as "
        _, soft = self._telling.merged(IMPUTED_SCHEME, item)
        return [note(whose, strong("a prediction, and no vote"), ":"), Paragraph(soft)]

    def _times(self, item: int) -> Block:
        votes = self._votes
        timed = ((votes.voter(one), votes.time[one].item()) for one in votes.places_on(item))
        return Facts([(name or "A deleted user", moment(time)) for name, time in timed if time])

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
            note(
                "A scheme merges the votes into a soft label, which says how much support each "
                "part has. Exports use ",
                strong(analysis.main_scheme),
                ".",
            ),
            Table(headings, [*rows, *of_models], wordy=headings[1:]),
        ]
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
            label, soft = prediction.label(row), prediction.soft[row]
            hard, shares = ChoiceTelling(as_choices(self._analysis)).shown_label(label, soft)
            is_likeliest = not isinstance(label, str) or prediction.labels[soft.argmax()] == label
            why = (
                ""
                if is_likeliest
                else "It names a rare label from a lower chance, or it never would."
            )
            yield f"The predictor {model.header.predictor}", (with_note(hard, why), shares)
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
