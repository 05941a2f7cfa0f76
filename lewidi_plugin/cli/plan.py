"""`lewidi plan`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import Budget, Force, Json, MissingGroup, PlanAdaptively, PlanSeed
from lewidi_plugin.cli.output import say, show, warn
from lewidi_plugin.cli.source import takes_source

if TYPE_CHECKING:
    from lewidi_plugin.study.source import Source

_HOUR = 3_600


@takes_source()
def plan(
    source: "Source",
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
) -> str:
    from lewidi_plugin.findings.plans import about_plans
    from lewidi_plugin.outputs.files.atomic import replacing
    from lewidi_plugin.outputs.files.overwriting import check_output, refuse_to_replace_a_plan
    from lewidi_plugin.outputs.terminal.plans import listed_items, plan_preview
    from lewidi_plugin.project.reopen import tasks_left_for
    from lewidi_plugin.stats.planning.progress import seconds_a_vote
    from lewidi_plugin.study.planning import PlanRequest, make_plan

    request = PlanRequest(budget, missing_group, adaptive, seed)
    source = source.with_options(adaptive=adaptive)
    if output:
        check_output(output, source)
        if not force:
            refuse_to_replace_a_plan(output)
    study = source.load()
    control = study[study.answers.the_one_chosen(study.settings.control, "--control")]
    made = make_plan(
        control, request, tasks_left_for(study.snapshot, missing_group) if study.snapshot else None
    )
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
    if made.items and study.snapshot:
        say(f"`lewidi reopen {study.snapshot.project.id}` with these options carries it out.")
    elif made.items:
        option = f"--adaptive {adaptive}" if adaptive else f"--plan {output or 'FILE'}"
        saving = "" if adaptive or output else "Save it with -o FILE. "
        say(f"{saving}Once the votes are in, give `lewidi aggregate` the option {option}.")
    return study.answers.reading
