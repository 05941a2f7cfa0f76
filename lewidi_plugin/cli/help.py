"""What all commands share: the layout of `--help`, and that no option replaces itself."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperGroup

from lewidi_plugin.cli.source_options import SOURCE_PARAMETERS
from lewidi_plugin.errors import InputError

#: Each step's commands, with an example of each.
STEPS = {
    "Set up": {
        "demo": "lewidi demo",
        "serve": "lewidi serve",
        "connect": "lewidi connect 3 --overlap 3",
        "doctor": "lewidi doctor 3",
    },
    "Pilot, and see how people agree": {
        "aggregate": "lewidi aggregate votes.csv --group community=cai -o labels.csv",
        "view": "lewidi view --project 3",
    },
    "Label": {
        "plan": "lewidi plan --project 3 --budget 100",
        "prelabel": "lewidi prelabel 3",
    },
    "Settle contested items (rulings are given in Label Studio)": {
        "reopen": "lewidi reopen 3 --top 50",
    },
    "Publish": {
        "export": "lewidi export --project 3 -o dataset --with-balanced",
        "evaluate": "lewidi evaluate votes.csv",
        "train": "lewidi train votes.csv -o regard.model",
        "predict": "lewidi predict regard.model new.csv",
    },
    "Look after a project": {
        "sync": "lewidi sync 3 --dry-run",
        "worker": "lewidi worker",
        "disconnect": "lewidi disconnect 3",
    },
}
EXAMPLES = {name: example for step in STEPS.values() for name, example in step.items()}

ARGUMENTS = "Arguments"
OPTIONS = "Options"
OF_SOURCE = "Reading the votes"

_NAME_WIDTH = max(map(len, EXAMPLES))


# Typer's context and formatter are Any here, as its versions keep them in different modules.
class CommandsByStep(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for step, examples in STEPS.items():
            rows = []
            for name, example in examples.items():
                summary = (self.commands[name].help or "").partition("\n")[0]
                rows += [(name.ljust(_NAME_WIDTH), summary), ("", f"$ {example}")]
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
            formatter.write_text(EXAMPLES[self.name or ""])
        for title, rows in self.sections(ctx).items():
            with formatter.section(title):
                formatter.write_dl(rows)

    def sections(self, ctx: Any) -> dict[str, list[tuple[str, str]]]:
        """Under each title, the parameters as they are written and what they do."""
        parameters: list[Any] = self.get_params(ctx)
        takes_source = SOURCE_PARAMETERS.keys() <= {one.name for one in parameters}
        sections: dict[str, list[tuple[str, str]]] = {ARGUMENTS: [], OPTIONS: [], OF_SOURCE: []}
        for one in parameters:
            if one.param_type_name == "argument":
                sections[ARGUMENTS].append((one.metavar, one.help))
            elif takes_source and one.name in SOURCE_PARAMETERS:
                sections[OF_SOURCE].append(one.get_help_record(ctx))
            else:
                sections[OPTIONS].append(one.get_help_record(ctx))
        return {title: rows for title, rows in sections.items() if rows}
