"""What the store knows of a project, beyond its votes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from lewidi_plugin.stats.aggregation.schemes import IMPUTED_SCHEME, TEXT_SCHEME
from lewidi_plugin.stats.bias.anchoring import PrelabelRecord
from lewidi_plugin.stats.planning.plans import Plan

if TYPE_CHECKING:
    from lewidi_plugin.models.spans.tagger import Tagger
    from lewidi_plugin.models.trained_model import TrainedModel
    from lewidi_plugin.store.store import Store
    from lewidi_plugin.study.snapshot import Snapshot


@dataclass(frozen=True)
class History:
    #: By control. None for one that is damaged.
    models: Mapping[str, TrainedModel | Tagger | None] = field(default_factory=dict)
    prelabels: Sequence[PrelabelRecord] = ()
    #: Those that were carried out, the oldest first.
    plans: Sequence[Plan] = ()

    @classmethod
    def of(cls, store: Store, snapshot: Snapshot) -> Self:
        project = snapshot.project
        if store.projects.find_same(project) is None:
            return cls()
        # Quick View shows any stored prediction, so a task that has gained one is not blind.
        with_prediction = {task.id for task in snapshot.tasks.values() if task.total_predictions}
        records = store.prelabels.load(project.id)
        return cls(
            models={
                name: store.models.load(project.id, name)
                for name in store.models.versions(project.id)
            },
            prelabels=[one for one in records if not (one.blind and one.task in with_prediction)],
            plans=store.plans.load(project.id),
        )

    @classmethod
    def for_results(cls, store: Store, snapshot: Snapshot) -> Self:
        """For a sync, which loads the models only if its results can depend on them."""
        if {IMPUTED_SCHEME, TEXT_SCHEME} & {*snapshot.settings.schemes} or store.plans.count(
            snapshot.project.id
        ):
            return cls.of(store, snapshot)
        return cls()
