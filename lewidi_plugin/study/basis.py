"""What a project's findings depend on. While that stays the same, nothing is computed again."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from lewidi_plugin.models.hub import RETRY_LOADING_SECONDS
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.projects import ProjectState
from lewidi_plugin.studio.records import User


@dataclass(frozen=True)
class Basis:
    votes_revision: str | None
    identity: str
    label_config: str
    guidelines: str
    overlap: int
    skip_queue: str
    users: Sequence[User]
    settings: Settings

    @classmethod
    def of(cls, state: ProjectState, settings: Settings) -> Self | None:
        """As of the last pull, or None if there has been none. It reads no task."""
        if state.pulled is None:
            return None
        project, users = state.pulled
        return cls(
            votes_revision=state.votes_revision,
            identity=project.identity,
            label_config=project.label_config,
            guidelines=project.guidelines,
            overlap=project.maximum_annotations,
            skip_queue=project.skip_queue,
            users=users,
            settings=settings,
        )


@dataclass(frozen=True)
class Validity:
    """How long something that was computed can be used."""

    basis: Basis | None
    until: float

    @classmethod
    def of(cls, basis: Basis | None, lacks_a_model: bool) -> Self:
        """What was computed without a model that failed to load lasts until that is tried again."""
        return cls(basis, time.time() + RETRY_LOADING_SECONDS if lacks_a_model else math.inf)

    def holds_for(self, basis: Basis | None) -> bool:
        return basis == self.basis and time.time() < self.until
