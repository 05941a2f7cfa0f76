"""The list of commands, the layout of `--help`, and that no option replaces itself."""

from collections import Counter
from importlib import import_module
from typing import Any, NamedTuple

from typer import Typer
from typer.core import TyperCommand, TyperGroup
from typer.main import get_command

from lewidi_plugin.errors import InputError


class About(NamedTuple):
    summary: str
    example: str


#: Each step's commands. Each is the function of its name in the module of its name.
STEPS = {
    "Set up": {
        "demo": About("Try it all, on a Label Studio with simulated votes.", "lewidi demo"),
        "serve": About("Run the backend that keeps connected projects up to date.", "lewidi serve"),
        "connect": About(
            "Connect a project to the backend. Without an ID, it guides you.",
            "lewidi connect 3 --overlap 3",
        ),
        "doctor": About("Check the set-up, and say how to fix what is wrong.", "lewidi doctor 3"),
    },
    "Build a benchmark, and score a language model": {
        "generate": About(
            "Have language models continue prompts about each demographic.",
            "lewidi generate --demographics demographics.csv --model "
            "distilbert/distilgpt2 --samples 2",
        ),
        "score": About(
            "Give the people's rate of a label, from their votes on a sample.",
            "lewidi score --project 3 --label negative --by demographic",
        ),
    },
    "Pilot, and see how people agree": {
        "aggregate": About(
            "Measure agreement and compute labels. It only reads.",
            "lewidi aggregate votes.csv --group community=cai -o labels.csv",
        ),
        "view": About(
            "Look into the votes in a browser, and settle items.", "lewidi view --project 3"
        ),
    },
    "Label": {
        "plan": About(
            "Say which items should get another vote, or draw a sample to label.",
            "lewidi plan --project 3 --budget 100",
        ),
        "prelabel": About("Give all open tasks a pre-label at once.", "lewidi prelabel 3"),
    },
    "Settle contested items (`view` has a queue of them)": {
        "suspects": About(
            "List the votes that are most likely to be slips.", "lewidi suspects votes.csv"
        ),
        "rule": About(
            "Decide an item's label, or take that back.",
            "lewidi rule --project 3 --item 17 --label negative",
        ),
        "reopen": About(
            "Put finished tasks back in the queue for one more vote.", "lewidi reopen 3 --top 50"
        ),
    },
    "Publish": {
        "export": About(
            "Write a data set, with pseudonyms, splits and a card.",
            "lewidi export --project 3 -o dataset --with-balanced",
        ),
        "evaluate": About(
            "Compare models on your votes, and name the one to use.", "lewidi evaluate votes.csv"
        ),
        "train": About(
            "Train a model on the votes, and save it in a file.",
            "lewidi train votes.csv -o regard.model",
        ),
        "predict": About(
            "Label new texts with a model from `lewidi train`.",
            "lewidi predict regard.model new.csv",
        ),
    },
    "Look after a project": {
        "sync": About(
            "Bring a project up to date once, without `lewidi serve`.", "lewidi sync 3 --dry-run"
        ),
        "worker": About("Run the jobs that `lewidi serve` queues on Redis.", "lewidi worker"),
        "disconnect": About(
            "Remove what lewidi wrote to a project. Annotations stay.", "lewidi disconnect 3"
        ),
    },
}
COMMANDS = {name: about for step in STEPS.values() for name, about in step.items()}

ARGUMENTS = "Arguments"
OPTIONS = "Options"
OF_SOURCE = "Reading the votes"

_NAME_WIDTH = max(map(len, COMMANDS))


# Typer's context and formatter are Any here, as its versions keep them in different modules.
class CommandsByStep(TyperGroup):
    """A command is imported only when it is named, so that the list shows at once."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            # Typer suggests a similar one from these.
            self.commands = dict.fromkeys(COMMANDS, self)
            return None
        alone = Typer(add_completion=False, rich_markup_mode=None)
        function = getattr(import_module(f"{__package__}.{cmd_name}"), cmd_name)
        alone.command(cls=CommandWithExample, help=COMMANDS[cmd_name].summary)(function)
        return get_command(alone)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for step, commands in STEPS.items():
            rows = []
            for name, about in commands.items():
                rows += [(name.ljust(_NAME_WIDTH), about.summary), ("", f"$ {about.example}")]
            with formatter.section(step):
                formatter.write_dl(rows)


class CommandWithExample(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuses a second value for an option that takes one, which would replace the first."""
        given: list[Any] = self.make_parser(ctx).parse_args(args=list(args))[-1]
        for one, times in Counter(given).items():
            if times > 1 and not (one.multiple or one.is_flag):
                raise InputError(
                    f"{max(one.opts, key=len)} is given {times} times, and takes one value. "
                    "Give it once."
                )
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Example"):
            formatter.write_text(COMMANDS[self.name or ""].example)
        for title, rows in self.sections(ctx).items():
            with formatter.section(title):
                formatter.write_dl(rows)

    def sections(self, ctx: Any) -> dict[str, list[tuple[str, str]]]:
        """Under each title, the parameters as they are written and what they do."""
        parameters: list[Any] = self.get_params(ctx)
        sections: dict[str, list[tuple[str, str]]] = {ARGUMENTS: [], OPTIONS: [], OF_SOURCE: []}
        for one in parameters:
            if one.param_type_name == "argument":
                sections[ARGUMENTS].append((one.metavar, one.help))
            elif getattr(one, "rich_help_panel", None) == OF_SOURCE:
                sections[OF_SOURCE].append(one.get_help_record(ctx))
            else:
                sections[OPTIONS].append(one.get_help_record(ctx))
        return {title: rows for title, rows in sections.items() if rows}
