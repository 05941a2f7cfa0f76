"""A control, as far as counting its votes goes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from lewidi_plugin.data.labels import Scale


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
    #: Whether it must be named to be read beside other controls. That keeps the results of a
    #: project the same as before its kind could be read.
    on_request: bool = False
    #: The live project that asks it, and the labels that it did not have from the start.
    project: int | None = None
    new_labels: tuple[str, ...] = ()
    #: Those of the new labels that replaced no other → the time of the last answer without them.
    late_labels: Mapping[str, datetime] = field(default_factory=dict)


def default_questions(questions: Mapping[str, Question]) -> list[str]:
    """Those that are read if the user names none."""
    return [name for name, own in questions.items() if not own.on_request] or list(questions)
