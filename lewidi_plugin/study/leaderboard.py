"""The duels between systems that a control's answers hold, and who won them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.fields import field_named, required_field
from lewidi_plugin.data.missing_marks import MARKS, doubtful_marks
from lewidi_plugin.data.names import comparable, natural_order
from lewidi_plugin.data.texts import encodable, field_text
from lewidi_plugin.data.vote_table import COMPOSITE
from lewidi_plugin.errors import InputError
from lewidi_plugin.kinds.lineup import Lineup
from lewidi_plugin.stats.bias.contrasts import Clusters, clusters_of
from lewidi_plugin.stats.strengths import MAX_SYSTEMS, Duels, Strengths
from lewidi_plugin.study.control import ControlStudy

MAX_DUELS = 5_000_000
PAIR_COLUMNS = (
    "item",
    "prompt",
    "chosen",
    "rejected",
    "soft",
    "votes",
    "chosen_system",
    "rejected_system",
)

_PROMPT_FIELDS = ("prompt", "question", "instruction", "query", "input")
#: An item, an answer to it, and what that counts for.
_Ballot = tuple[int, Any, float]


class Tournament:
    def __init__(self, control: ControlStudy, lineup: Lineup) -> None:
        self._control, self._votes, self.lineup = control, control.counted, lineup
        self._settings = control.settings.for_control(control.name)
        self._entrants = [lineup.entrants(item) for item in range(len(self._votes.items))]
        self._usual = _usual_spellings(one.system for own in self._entrants for one in own.values())
        #: By their codes in the strengths.
        self.systems = natural_order(self._usual.values())
        if len(self.systems) > MAX_SYSTEMS and self._settings.systems:
            raise InputError(
                f"There are {len(self.systems):,} systems, and a leaderboard takes {MAX_SYSTEMS}. "
                "Give --systems where the systems' names are, and not their texts or ids."
            )

    @classmethod
    def of(cls, control: ControlStudy) -> "Tournament | str":
        """In place of one, why the control has none."""
        question = control.answers.questions[control.name]
        lineup = control.kind.lineup(
            control.counted, question, control.settings.for_control(control.name)
        )
        return lineup if isinstance(lineup, str) else cls(control, lineup)

    @cached_property
    def clusters(self) -> Clusters | None:
        data, named = self._votes.data, self._settings.cluster
        return clusters_of(data, named, ()) or clusters_of(data, named or self._prompt_field, ())

    @cached_property
    def overall(self) -> Strengths:
        """The groups have an equal voice on each item, unless a ruling takes its votes' place."""
        return self._strengths(self._settled)

    @cached_property
    def by_group(self) -> dict[str, Strengths]:
        votes = self._votes
        weights = votes.balanced_weights()

        def ballots(group: str) -> list[_Ballot]:
            own = votes.team.group_codes[votes.annotator] == votes.team.groups.index(group)
            return self._ballots(own * weights * votes.by_group[group].sizes[votes.item])

        return {name: self._strengths(self._table(ballots(name))) for name in votes.team.groups}

    @cached_property
    def by_model(self) -> dict[str, Strengths]:
        def ballots(name: str) -> list[_Ballot]:
            model = self._control.model_votes[name]
            items = np.flatnonzero(model.is_given).tolist()
            return [(item, model.answer_on(item, self._votes), 1.0) for item in items]

        return {
            one: self._strengths(self._table(ballots(one))) for one in self._control.model_votes
        }

    @cached_property
    def items_of(self) -> Counter[str | None]:
        """By system, on how many items it is an entrant."""
        return Counter(
            name
            for own in self._entrants
            for name in {self._usual.get(one.system) for one in own.values()}
        )

    @property
    def unnamed_items(self) -> int:
        """How many do not say of two different systems that they wrote its entrants."""
        named = ({self._usual.get(one.system) for one in own.values()} for own in self._entrants)
        return sum(len(own - {None}) < 2 for own in named)

    @cached_property
    def has_texts(self) -> bool:
        return any(one.text for own in self._entrants for one in own.values())

    def pairs(self) -> pd.DataFrame:
        """Those on finished or ruled items where one side has more of the say than the other, and
        than a tie. Without texts, the systems' names stand in their place."""
        votes, control, table = self._votes, self._control, self._settled
        is_done = control.analysis.finished(control.settings.min_votes) | votes.is_ruled
        say = table.pivot_table("weight", ["item", "one", "other"], "score", "sum", fill_value=0)
        say = say.reindex(columns=[1.0, 0.5, 0.0], fill_value=0)
        won, tied, lost = (say.div(say.sum(axis=1), axis=0).round(9).to_numpy()).T
        prompts, rows = self._prompts(), []
        for at in np.flatnonzero((won != lost) & (np.maximum(won, lost) > tied)).tolist():
            item, *ids = say.index[at]
            two = [
                self._entrants[item].get(one) for one in (ids if won[at] > lost[at] else ids[::-1])
            ]
            systems = [self._usual.get(one.system) for one in two if one]
            texts = [one.text for one in two if one] if self.has_texts else systems
            if is_done[item] and len(set(filter(None, texts))) == 2:
                soft = round(max(won[at], lost[at]) + tied[at] / 2, 4)
                rows.append(
                    (
                        votes.items[item],
                        prompts[item],
                        *texts,
                        soft,
                        int(votes.sizes[item]),
                        *systems,
                    )
                )
        return pd.DataFrame(rows, columns=PAIR_COLUMNS)

    @property
    def _prompt_field(self) -> str | None:
        data, named = self._votes.data, self._settings.pairs[:1]
        usual = filter(None, (field_named(data, name) for name in _PROMPT_FIELDS))
        return required_field(data, named[0]) if named else next(usual, None)

    def _prompts(self) -> list[str]:
        data = self._votes.data
        if field := self._prompt_field:
            return list(map(field_text, data[field]))
        # A pairwise choice's text holds its two sides.
        return [""] * len(data) if self._votes.are_labels else list(self._votes.text)

    @cached_property
    def _settled(self) -> pd.DataFrame:
        votes, analysis = self._votes, self._control.analysis
        weights = np.ones(len(votes)) if analysis.withheld_schemes else votes.balanced_weights()
        weights *= (votes.sizes / np.bincount(votes.item, weights))[votes.item]
        ballots = self._ballots(weights * ~votes.is_ruled[votes.item])
        for item in np.flatnonzero(votes.is_ruled).tolist():
            written = (analysis.ruling(item) or {})[analysis.answer_key]
            answer = self._control.kind.read(written, votes.text[item])
            ballots.append((item, answer, float(votes.sizes[item])))
        return self._table(ballots)

    def _ballots(self, weights: Floats) -> list[_Ballot]:
        """Of the votes with a weight. Those that are the same on an item are one."""
        votes, totals = self._votes, defaultdict[tuple[int, Any], float](float)
        answers = (
            np.array(votes.labels, object)[votes.label]
            if votes.are_labels
            else votes.details[COMPOSITE]
        )
        for item, answer, weight in zip(
            votes.item.tolist(), answers, weights.tolist(), strict=True
        ):
            totals[item, answer] += weight
        return [(item, answer, weight) for (item, answer), weight in totals.items() if weight]

    def _table(self, ballots: Iterable[_Ballot]) -> pd.DataFrame:
        rows: list[tuple[int, str, str, float, float]] = []
        for item, answer, weight in ballots:
            duels = self.lineup.duels(answer, item)
            rows += [(item, one.one, one.other, one.score, weight * one.weight) for one in duels]
            if len(rows) > MAX_DUELS:
                raise InputError(
                    f"The answers hold over {MAX_DUELS:,} comparisons. Take fewer items."
                )
        return pd.DataFrame(rows, columns=["item", "one", "other", "score", "weight"])

    def _strengths(self, table: pd.DataFrame) -> Strengths:
        code_of = {given: self.systems.index(usual) for given, usual in self._usual.items()}
        codes = [
            {id: code_of.get(one.system, -1) for id, one in own.items()} for own in self._entrants
        ]
        item = table["item"].to_numpy(int)
        one, other = (
            np.array([codes[at].get(id, -1) for at, id in zip(item, table[side], strict=True)], int)
            for side in ("one", "other")
        )
        cluster = self.clusters.codes[item] if self.clusters else item
        duels = Duels(
            one, other, table["score"].to_numpy(float), table["weight"].to_numpy(float), cluster
        )
        return Strengths(
            duels.where((one != other) & (np.minimum(one, other) >= 0)), len(self.systems)
        )


def _usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """Names that differ in case or spacing are one, under the most frequent of them. N/A is
    none."""
    counts, usual = Counter(filter(None, names)), dict[str, str]()
    for mark in {*MARKS.intersection(counts), *doubtful_marks(counts)}:
        del counts[mark]
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        usual.setdefault(comparable(name), encodable(name))
    return {name: usual[comparable(name)] for name in counts}
