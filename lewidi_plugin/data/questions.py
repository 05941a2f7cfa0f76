"""A control, as far as counting its votes goes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self

from lewidi_plugin.data.labels import Scale

#: The kind of answer that tables hold, and that models learn.
CHOICES = "choices"


@dataclass(frozen=True)
class ControlHistory:
    """How a control has changed. Each time is that of the latest annotation when it was seen to."""

    seen_after: datetime
    #: Whether the project had been seen without it.
    was_added: bool
    #: The control with answers that went when this one came, and the last answer seen before.
    replaced: str | None = None
    replaced_after: datetime | None = None
    is_gone: bool = False
    #: Each label as results hold it → its name.
    names: dict[str, str] = field(default_factory=dict)
    #: By label that it did not have from the start, when that came.
    added: dict[str, datetime] = field(default_factory=dict)
    #: By label that has gone, as results hold it, the new one that stands in its place.
    heirs: dict[str, str] = field(default_factory=dict)
    #: By label that has taken over another's alias, that other one.
    moved: dict[str, str] = field(default_factory=dict)
    relabelled_after: datetime | None = None

    def with_names(self, names: dict[str, str], latest: datetime) -> Self:
        before = self.names
        if not before or not names or before == names:
            return replace(self, names=names)
        new = {name: latest for stored, name in names.items() if stored not in before}
        added = {name: at for name, at in self.added.items() if name in names.values()}
        in_place = zip(before, names.values(), strict=False)
        heirs = {key: name for key, name in in_place if key not in names and name in new}
        moved = {
            name: before[key]
            for key, name in names.items()
            if before.get(key, name) != name
            and (name in before.values() or before[key] in names.values())
        }
        has_lost_one = bool(moved or before.keys() - names.keys())
        return replace(
            self,
            names=names,
            added=added | new,
            heirs=self.heirs | heirs,
            moved=self.moved | moved,
            relabelled_after=latest if has_lost_one else self.relabelled_after,
        )


@dataclass(frozen=True)
class Question:
    name: str
    #: None where the labels are those seen.
    labels: tuple[str, ...] | None = None
    scale: Scale = "nominal"
    #: None where the answers decide.
    multiple: bool | None = None
    #: What results hold in place of a label's name → that name.
    aliases: Mapping[str, str] = field(default_factory=dict)
    #: Whether it must be named to be read beside other controls of its kind. That keeps the results
    #: of a project the same as before it could be read.
    on_request: bool = False
    #: Whether, beside a control of any other kind, it holds people's reasons unless it is named.
    may_be_a_reason: bool = False
    #: What such a control is called where it is left out.
    tag: str = ""
    #: The data fields that a pairwise choice shows on its left and on its right.
    compared_fields: tuple[str, ...] = ()
    #: The live project that asks it, and what its ledger knows of it.
    project: int | None = None
    history: ControlHistory | None = None
    #: One of `KIND_NAMES`.
    kind: str = CHOICES

    @property
    def takes_labels(self) -> bool:
        """Whether an answer is a label or a set of ticks, such as people can type in a cell."""
        return self.kind == CHOICES


def default_questions(questions: Mapping[str, Question]) -> list[str]:
    """Those that are read if the user names none."""
    asked = {name: own for name, own in questions.items() if not own.may_be_a_reason} or questions
    kinds_read = {own.kind for own in asked.values() if not own.on_request}
    return [name for name, own in asked.items() if not own.on_request or own.kind not in kinds_read]
