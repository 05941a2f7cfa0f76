"""`lewidi plan`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from lewidi_plugin.cli.options import Budget, Force, Json, MissingGroup, PlanAdaptively, PlanSeed
from lewidi_plugin.cli.output import say, show, warn
from lewidi_plugin.cli.source import Source, takes_source
from lewidi_plugin.cli.writing import check_output
from lewidi_plugin.errors import InputError

_HOUR = 3_600


@takes_source
def plan(
    source: Source,
    budget: Budget = None,
    missing_group: MissingGroup = None,
    adaptive: PlanAdaptively = None,
    seed: PlanSeed = 0,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Save it, for `aggregate --plan`."),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Say which items should get another vote. It only reads."""
    from lewidi_plugin.findings.plans import about_plans
    from lewidi_plugin.outputs.files.atomic import replacing
    from lewidi_plugin.outputs.files.overwriting import has_contents
    from lewidi_plugin.outputs.terminal.plans import listed_items, plan_preview
    from lewidi_plugin.stats.planning.progress import seconds_a_vote
    from lewidi_plugin.study.planning import PlanRequest, make_plan

    request = PlanRequest(budget, missing_group, adaptive, seed)
    settings = source.settings(adaptive=adaptive)
    if output:
        check_output(output, source, settings)
        if has_contents(output) and not force:
            raise InputError(
                f"{output} exists, and the estimates need every plan that was carried out. Name "
                "another file, or add --force to replace it."
            )
    contents = source.read(settings)
    name = contents.answers.the_one_chosen(contents.settings.control, "--control")
    control = source.study(contents)[name]
    available = None
    if contents.snapshot:
        from lewidi_plugin.project.reopen import tasks_left_for

        available = tasks_left_for(
            replace(contents.snapshot, settings=contents.settings), missing_group
        )
    made = make_plan(control, request, available)
    warn([*(caution.message for caution in control.counted.cautions), *about_plans(control)])
    if output:
        with replacing(output) as file:
            file.write(made.model_dump_json(indent=1).encode())

    seconds_per_vote = seconds_a_vote(control.counted, missing_group)
    lines = [plan_preview(made, seconds_per_vote)]
    if made.items:
        lines.append(listed_items(made))
    hours = None if seconds_per_vote is None else seconds_per_vote * len(made.items) / _HOUR
    show("\n".join(lines), made.model_dump(mode="json") | {"hours": hours}, as_json)
    if made.items and contents.snapshot:
        say(f"`lewidi reopen {contents.snapshot.project.id}` with these options carries it out.")
    elif made.items:
        option = f"--adaptive {adaptive}" if adaptive else f"--plan {output or 'FILE'}"
        saving = "" if adaptive or output else "Save it with -o FILE. "
        say(f"{saving}Once the votes are in, give `lewidi aggregate` the option {option}.")
