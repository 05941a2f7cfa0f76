"""The SOURCE of a command: its files or projects, and the flags on how to take them."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lewidi_plugin.cli.help import OF_SOURCE
from lewidi_plugin.cli.options import MAX_ID
from lewidi_plugin.cli.output import say
from lewidi_plugin.options import Declared, Form
from lewidi_plugin.settings import Reading, declared

#: The options that every command with a source has.
SOURCE_OPTIONS = (
    *("control", "labels", "scale", "multiple", "repeats", "text_fields"),
    *(
        "groups",
        "people",
        "group_by",
        "weights",
        "exclude",
        "adjudicators",
        "rulings",
        "model_annotators",
    ),
    *Reading.model_fields,
)
#: For a command on votes that plans may have chosen.
PLANS = "plans"

_PLACES = {
    "files": Annotated[
        list[Path] | None,
        Argument(metavar="FILE", help="Label Studio exports, tables, or a folder from `export`."),
    ],
    "project": Annotated[
        list[int] | None,
        Option(
            min=1,
            max=MAX_ID,
            metavar="ID",
            help="A live project. Repeatable.",
            show_default=False,
            rich_help_panel=OF_SOURCE,
        ),
    ],
}
_PLAN_FILES = Annotated[
    list[Path] | None,
    Option("--plan", metavar="FILE", help="The votes were collected by this plan. Repeatable."),
]

Command = Callable[..., str | None]


def takes_source(*further: str) -> Callable[[Command], Command]:
    """Gives a command the flags of a source, and of these further options, in place of its
    parameter `source`. What it returns is said last: how the source was read."""
    options = declared(*(name for name in (*further, *SOURCE_OPTIONS) if name != PLANS))
    flags = {one.name: _typed_flag(one) for one in options} | (
        {PLANS: _PLAN_FILES} if PLANS in further else {}
    )

    def with_flags(command: Command) -> Command:
        @wraps(command)
        def run(files: list[Path] | None, project: list[int] | None, **given: Any) -> None:
            from lewidi_plugin.study.source import Session, Source

            values = {one: given.pop(one.name) for one in options}
            parsed = {
                one.name: one.option.parsed(value)
                for one, value in values.items()
                if value is not None and value not in (False, [])
            }
            with Session() as session:
                source = Source(
                    files or [], project or [], parsed, given.pop(PLANS, None) or [], session
                )
                say(command(source=source, **given) or "")

        keyword = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
        parameters = []
        for own in inspect.signature(command).parameters.values():
            if own.name == "source":
                parameters += [
                    keyword(name, default=None, annotation=one) for name, one in _PLACES.items()
                ]
            else:
                parameters.append(own.replace(kind=inspect.Parameter.KEYWORD_ONLY))
        parameters += [keyword(name, default=None, annotation=flag) for name, flag in flags.items()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        return run

    return with_flags


def flag_of(name: str) -> Any:
    """For a command that takes one option of the settings, and no source."""
    own = declared(name)[0].option
    return Option(
        own.flag,
        metavar=own.metavar,
        help=f"{own.help} Repeatable." if own.is_repeatable else own.help,
        show_default=False,
        rich_help_panel=OF_SOURCE if name in SOURCE_OPTIONS else None,
    )


def _typed_flag(declared: Declared) -> object:
    flag = flag_of(declared.name)
    if declared.option.form is Form.SWITCH:
        return Annotated[bool, flag]
    if declared.option.is_repeatable:
        return Annotated[list[str] | None, flag]
    return Annotated[str | None, flag]
