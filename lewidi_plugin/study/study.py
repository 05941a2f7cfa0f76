"""`Study`: a source with its settings and plans. Every command, job and page goes through one."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Self

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.errors import InputError, WithheldError, typed
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.kinds.counting import count
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation.ties import PRETRAINED_TIES
from lewidi_plugin.study.control import ControlStudy, Resources
from lewidi_plugin.study.history import History
from lewidi_plugin.study.model_annotators import can_answer, without_labels

if TYPE_CHECKING:
    from lewidi_plugin.models.text.vectors import VectorCache
    from lewidi_plugin.study.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Study:
    answers: Answers
    settings: Settings
    resources: Resources = field(default_factory=Resources)
    #: The project, if it is the whole source and its tasks are the items.
    snapshot: Snapshot | None = None
    #: By control, or why its results would be wrong.
    _counted: dict[str, ControlStudy | str] = field(default_factory=dict, init=False)

    @classmethod
    def of_project(cls, snapshot: Snapshot, resources: Resources) -> Self:
        return cls(snapshot.answers, snapshot.settings_with_guidelines, resources)

    @classmethod
    def for_jobs(
        cls, snapshot: Snapshot, cache: VectorCache, history: History | None = None
    ) -> Self:
        """The pretrained model joins every control of the project that is pre-labelled."""
        names = [control.name for control in snapshot.config.prelabelled(snapshot.settings)]
        resources = Resources(cache, history or History(), pretrained_controls=names)
        return cls.of_project(snapshot, resources)

    def __getitem__(self, name: str) -> ControlStudy:
        self.refuse_withheld([name])
        return self.among([name])[name]

    @property
    def chosen(self) -> list[str]:
        """The controls that the settings choose."""
        return self.answers.chosen(self.settings.control)

    @cached_property
    def controls(self) -> dict[str, ControlStudy]:
        """The chosen ones, unless their results are withheld."""
        return self.among(self.chosen)

    @property
    def leading(self) -> list[ControlStudy]:
        """Those of `controls` that are of the first one's kind."""
        first = next(iter(self.controls.values()), None)
        return [own for own in self.controls.values() if first and own.kind is first.kind]

    @property
    def analyses(self) -> list[Analysis]:
        return [control.analysis for control in self.controls.values()]

    def among(self, names: Iterable[str]) -> dict[str, ControlStudy]:
        """Those of these controls whose results are not withheld. No other is counted."""
        counted = {name: self._count(name) for name in names}
        return {name: own for name, own in counted.items() if not isinstance(own, str)}

    @property
    def withheld(self) -> dict[str, str]:
        """By control whose results would be wrong, why and what the lead must say."""
        return {name: why for name in self.chosen if isinstance(why := self._count(name), str)}

    def refuse_withheld(self, names: Collection[str]) -> None:
        """For an output that would be incomplete without any of these controls."""
        others = self.among(names)
        if reasons := [str(self._count(name)) for name in names if name not in others]:
            options = [part for name in others for part in ("--control", name)]
            without = [f"To go on without it, add {typed(options)}."] if others else []
            raise WithheldError(" ".join(reasons + without))

    def require_a_control(self) -> None:
        """Refuse a source of which all is withheld."""
        if not self.controls:
            self.refuse_withheld(self.chosen)

    @property
    def left_out(self) -> dict[str, str]:
        """The controls that are not read unless they are named, or not at all, with their kind."""
        unread = self.answers.questions.keys() - self.chosen
        on_request = [] if self.settings.control else sorted(unread)
        return {
            **self.answers.left_out,
            **{one: self.answers.questions[one].tag for one in on_request},
        }

    @cached_property
    def unsettled_items(self) -> frozenset[str]:
        """The ids of the items that are unsettled on any control."""
        all_votes = (control.counted for control in self.controls.values())
        return frozenset(
            item for votes in all_votes for item in compress(votes.items, votes.is_unsettled)
        )

    def for_training(self) -> Self:
        """Holding none of the objects that came with the tasks, so that their memory is freed."""
        learnt = {*self.answers.label_questions, *(self.resources.pretrained_controls or ())}
        return replace(self, answers=self.answers.compacted(self.settings, learnt), snapshot=None)

    def control_to_learn(self, cache: VectorCache) -> ControlStudy:
        """The one control, with the pretrained model in its team."""
        name = self.answers.the_one_with_labels(self.settings.control, "--control")
        study = replace(self, resources=Resources(cache, pretrained_controls=[name]))
        study.require_named_models()
        return study[name]

    def require_named_models(self) -> None:
        """For a command. Jobs go on without a model that is missing, and so does the default."""
        settings = self.settings
        controls = [own for own in self.controls.values() if own.counted.are_labels]
        if settings.pretrained is not None or settings.ties == PRETRAINED_TIES:
            for control in controls:
                control.load_pretrained()
        has_model = not controls or any(
            control.votes.pretrained is not None for control in controls
        )
        if settings.ties == PRETRAINED_TIES and not has_model:
            raise InputError(
                "--ties pretrained needs a single choice with texts, and a model. Name one with "
                "--pretrained."
            )

    def require_model_labels(self) -> None:
        """Ask the chat models, and refuse a model annotator that has no label for any control."""
        controls = [control for control in self.controls.values() if len(control.counted)]
        for source in self.settings.model_sources:
            asked = [own for own in controls if can_answer(source, own.counted)]
            if asked and not any(source.name in control.model_votes for control in asked):
                raise without_labels(source, self.answers)

    @property
    def lacks_a_model(self) -> bool:
        """Whether a pretrained model that should be in a team failed to load."""
        return any(control.lacks_pretrained for control in self.controls.values())

    def _count(self, name: str) -> ControlStudy | str:
        if name not in self._counted:
            try:
                votes = count(self.answers, name, self.settings)
                self._counted[name] = ControlStudy(
                    votes, self.settings, self.resources, self.answers
                )
            except WithheldError as error:
                self._counted[name] = str(error)
        return self._counted[name]
