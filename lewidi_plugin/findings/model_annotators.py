"""Whom a model annotator can stand in for, and whom it cannot."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.contested import item_card
from lewidi_plugin.findings.finding import Finding, Records
from lewidi_plugin.settings import ModelKind
from lewidi_plugin.stats.claims import Claim, is_beyond_chance
from lewidi_plugin.stats.model_annotators import (
    ONE_PERSON,
    AltTest,
    Assessment,
    Errors,
    WithGroup,
    assess,
)
from lewidi_plugin.study.model_annotators import can_answer, without_labels
from lewidi_plugin.telling.blocks import (
    MAX_BRIEF_GROUPS,
    MAX_BRIEF_ROWS,
    MAX_SHOWN_ROWS,
    Block,
    Command,
    Folded,
    Heading,
    Inline,
    Paragraph,
    Table,
    chip,
    note,
    strong,
    with_code,
    with_note,
)
from lewidi_plugin.telling.wording import interval, number, percent, quoted, short, told_apart

Models = Mapping[str, Assessment]

_MAX_SHOWN_MISSES = 25


class ModelsAsAnnotators(Finding[Models]):
    key = "model_annotators"
    question = "Can a model stand in for people?"
    page = "model"
    tables: ClassVar = {"model_annotators": "model", "model_confusion": None, "model_misses": None}
    columns: ClassVar = {"model_misses": ["model", "item", "label", "given"]}
    asked_for_by = "Name a model with --model-annotator."

    def compute(self) -> Models | None:
        control, given = self.control, self.control.model_votes
        assessed = {
            source.name: assess(
                str(source),
                control.counted,
                given[source.name],
                control.settings.epsilon,
                Errors.of(control.counted, given[source.name], self._labels, self.analysis.labels),
            )
            for source in control.settings.model_sources
            if source.name in given
        }
        return assessed or None

    def answer(self, models: Models) -> list[str]:
        told = islice(models.items(), MAX_BRIEF_ROWS)
        return [_about_model(name, model, self._measure) for name, model in told]

    def in_brief(self, models: Models) -> list[Block]:
        shown = told_apart(models, 20)
        rows = [
            (
                shown[name],
                f"{model.items:,}",
                number(model.agreement.strength),
                number(model.alt_test.winning_rate),
                number(model.alt_test.advantage_probability),
                _stands_in(model.alt_test),
            )
            for name, model in islice(models.items(), MAX_BRIEF_ROWS)
        ]
        table = Table(
            ("Model", "Items", self._measure, "Winning rate", "Advantage", "Stands in"), rows
        )
        more = "The other models are in --json." if len(models) > len(rows) else ""
        return [table, Paragraph(more), *super().in_brief(models)]

    def records(self, models: Models, table: str, scheme: str | None) -> Records:
        if table == "model_misses":
            return [
                {"model": name, **vars(one)} for name, own in models.items() for one in own.misses
            ]
        if table == "model_confusion":
            return [
                {"model": name, "label": label, "recall": recall}
                | {"given": (own.confusion or {}).get(label, {})}
                for name, own in models.items()
                for label, recall in own.recall.items()
            ]

        def figures(own: Assessment | WithGroup) -> dict[str, object]:
            return {
                "pairwise": own.agreement.pairwise,
                "agreement": own.agreement.strength,
                "winning_rate": own.alt_test.winning_rate,
                "advantage_probability": own.alt_test.advantage_probability,
                "stands_in": own.alt_test.passed,
            }

        return {
            name: {"items": model.items, **figures(model)}
            | {"group": {group: figures(own) for group, own in model.groups.items()}}
            for name, model in models.items()
        }

    def in_detail(self, models: Models) -> list[Block]:
        blocks: list[Block] = [
            Heading("Models as annotators"),
            note(
                "Each person is left out in turn, and they and the model are compared with the "
                "others' votes. The model ",
                strong("matches"),
                " a person if it is shown to be no further from those, give or take "
                f"ε = {self.control.settings.epsilon}. It ",
                strong("stands in"),
                " if it matches half of the people. ",
                strong("As near"),
                " is how often it is at least as near as the person. This is the alternative "
                "annotator test (Calderon, Reichart and Dror, 2025). With few items, a good model "
                "can fail it. A model's labels count in no other figure.",
            ),
        ]
        for name, model in models.items():
            blocks.append(Heading(f"{name}, on {counted(model.items, 'item')}", is_minor=True))
            blocks.append(Paragraph(_about_model(name, model, self._measure)))
            blocks += self._tables(model) + self._errors(model) if model.items else []
        return blocks

    def invitation(self) -> list[Block]:
        if self.control.settings.model_sources:
            return []
        return [
            Heading("Can a model stand in for people?"),
            with_code(
                "To test one, name it in `lewidi.toml`: by the data field that holds its "
                "labels, or "
                "as `predictions:VERSION`, `annotator:NAME` or `chat:NAME`."
            ),
            Command('model_annotators = ["column:FIELD"]'),
        ]

    def on_its_page(self) -> list[Block]:
        blocks, control = super().on_its_page(), self.control
        for source in control.settings.model_sources:
            if source.name not in (self.result or {}) and can_answer(source, control.counted):
                why = str(without_labels(source, control.answers))
                if source.kind is ModelKind.CHAT and any(control.counted.text):
                    why = (
                        f"The model annotator {str(source)!r} has no label yet. It is asked in the "
                        "background. If that fails, the list of projects says why."
                    )
                blocks.append(with_code(why, "alert"))
        return blocks

    @property
    def _measure(self) -> str:
        return next(iter(self.control.model_votes.values())).measure

    @cached_property
    def _labels(self) -> list[Any]:
        """Each item's, or None for a tie."""
        scheme = self.analysis.main_scheme
        both = zip(self.analysis.hard_labels(scheme), self.analysis.tied(scheme), strict=True)
        return [None if is_tied else label for label, is_tied in both]

    def _errors(self, model: Assessment) -> list[Block]:
        labels, confusion = (
            [one for one in self.telling.labels if one in model.recall],
            model.confusion,
        )
        given = Counter[str]()
        for label in labels:
            given.update((confusion or {}).get(label, {}))
        others = [name for name, _ in given.most_common() if name not in labels]
        columns = [*labels, *others][:MAX_SHOWN_ROWS] if confusion else []
        rows: list[Sequence[Inline]] = [
            (
                label,
                strong(percent(model.recall[label])),
                *(f"{(confusion or {})[label].get(one, 0):,}" for one in columns),
            )
            for label in labels
        ]
        table = Table(
            ("The item's label", "It finds", *(f"It says {one}" for one in columns)), rows
        )
        votes = self.analysis.votes
        place_of = {item: place for place, item in enumerate(votes.items)}
        shown = (one for one in model.misses if votes.closed[place_of[one.item]])
        cards = [
            replace(
                item_card(self.telling, place_of[one.item]),
                state=chip("The model: ", strong(short(one.given, 60))),
            )
            for one in islice(shown, _MAX_SHOWN_MISSES)
        ]
        first = f"; the first {len(cards)}" if len(model.misses) > len(cards) else ""
        return [
            note("Against the labels that you export, without the ties:"),
            *([table] if rows else []),
            *([Folded(f"Its misses: {len(model.misses):,}{first}", cards)] if cards else []),
        ]

    def _tables(self, model: Assessment) -> list[Block]:
        same = (f"Same {self.telling.noun}", self._measure)
        tested = [("Everyone", model.agreement, model.alt_test)]
        tested += [
            (f"Group {name}", own.agreement, own.alt_test) for name, own in model.groups.items()
        ]
        rows = [
            (
                who,
                percent(agreement.pairwise),
                interval(agreement.strength),
                _people_matched(test),
                percent(test.advantage_probability),
                strong(_stands_in(test)),
            )
            for who, agreement, test in tested
        ]
        most_compared = sorted(model.annotators.items(), key=lambda named: -named[1].votes)
        people = [
            (
                with_note(
                    name, "It labels most like them." if name == model.sides_with.annotator else ""
                ),
                f"{own.votes:,}",
                percent(own.pairwise),
                interval(own.strength),
            )
            for name, own in most_compared[:MAX_SHOWN_ROWS]
        ]
        return [
            Table(("Compared with", *same, "Matches", "As near", "Stands in"), rows),
            *([Table(("Annotator", "Votes compared", *same), people)] if people else []),
        ]


def _about_model(name: str, model: Assessment, measure: str) -> str:
    if not model.items:
        return " ".join(
            [f"The model {quoted(name)} has given no label.", *_about_its_labels(model)]
        )
    whom = "a member of the team as a whole" if model.groups else "one of these annotators"
    sentences = [f"The model {quoted(name)} {_outcome(model.alt_test, whom)}"]
    # A group that it fails must not be among those left untold.
    groups = sorted(model.groups.items(), key=lambda entry: entry[1].alt_test.passed is True)
    sentences += [_about_group(group, own, measure) for group, own in groups[:MAX_BRIEF_GROUPS]]
    if (favoured := model.sides_with.group) is not None:
        backed, items = model.groups[favoured].sides_with_it, model.sides_with.items
        sentences.append(
            f"Where the groups differ, it sides with {quoted(favoured)}: on {backed:,} of "
            f"{counted(items, 'item')}."
        )
    if model.alt_test.passed and not is_beyond_chance(model.agreement.strength):
        sentences = [
            f"The model {quoted(name)} passes the test, but so would one that guesses: its "
            f"{measure} with the people is {interval(model.agreement.strength)}."
        ]
    elif model.alt_test.passed:
        return Claim(" ".join(sentences + _about_its_labels(model)), "stands_in", [name])
    return " ".join(sentences + _about_its_labels(model))


def _people_matched(test: AltTest) -> str:
    """As in "3 of 4"."""
    wins = [person for person in test.annotators.values() if person.model_wins]
    return f"{len(wins):,} of {len(test.annotators):,}" if test.annotators else "-"


def _stands_in(test: AltTest) -> str:
    if test.passed is None:
        return "Untested"
    return "Yes" if test.passed else "No"


def _outcome(test: AltTest, whom: str) -> str:
    if test.passed is None:
        return f"cannot be tested as {whom}, as {test.why}."
    can = "can" if test.passed else "cannot"
    return (
        f"{can} stand in for {whom}: it is shown to be as good as {_people_matched(test)} people."
    )


def _about_group(name: str, group: WithGroup, measure: str) -> str:
    test, agreement = group.alt_test, group.agreement
    if test.why != ONE_PERSON:
        return f"It {_outcome(test, f'a member of {quoted(name)}')}"
    return (
        f"{quoted(name)} is one person, so there is no test of whether it can stand in for them. "
        f"It gives their label {percent(agreement.pairwise)} of the time "
        f"({measure} {number(agreement.strength)})."
    )


def _about_its_labels(model: Assessment) -> list[str]:
    sentences = []
    if model.unused_labels:
        items = counted(model.unused_labels, "item")
        sentences.append(f"On {items} it gave a label that no person used, which counts as wrong.")
    if model.no_vote:
        items = counted(model.no_vote, "item")
        sentences.append(f"On {items} it refused or gave none of the labels. Those are left out.")
    return sentences


FINDING = ModelsAsAnnotators
