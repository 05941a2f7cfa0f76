"""`lewidi plan`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import Budget, Force, Json, MissingGroup, PlanAdaptively, PlanSeed
from lewidi_plugin.cli.output import say, show, warn
from lewidi_plugin.cli.source import PLANS, takes_source
from lewidi_plugin.errors import InputError

if TYPE_CHECKING:
    from lewidi_plugin.stats.planning.plans import Plan
    from lewidi_plugin.study.control import ControlStudy
    from lewidi_plugin.study.source import Source
    from lewidi_plugin.study.study import Study

_HOUR = 3_600


@takes_source("by", "cluster", "encoder", PLANS)
def plan(
    source: "Source",
    budget: Budget = None,
    missing_group: MissingGroup = None,
    adaptive: PlanAdaptively = None,
    sample: Annotated[
        bool,
        Option(
            "--sample", help="Draw N texts at random, for `score`. A project gets a tab of them."
        ),
    ] = False,
    new: Annotated[
        bool,
        Option("--new", help="Choose N items without votes, by a model's doubt and for variety."),
    ] = False,
    seed: PlanSeed = 0,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Save it, for the option --plan."),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> str:
    from lewidi_plugin.findings.plans import about_plans
    from lewidi_plugin.outputs.files.atomic import replacing
    from lewidi_plugin.outputs.files.overwriting import check_output, check_plan_file
    from lewidi_plugin.outputs.terminal.plans import listed_items, plan_preview
    from lewidi_plugin.project.reopen import plan_on
    from lewidi_plugin.stats.planning.progress import seconds_a_vote
    from lewidi_plugin.study.planning import PlanRequest

    request = PlanRequest(budget, missing_group, adaptive, seed, sample, new)
    _refuse_stray_options(source, sample, new)
    source = source.with_options(adaptive=adaptive)
    if output:
        check_output(output, source)
        check_plan_file(output, force)
    study = source.load(may_lack_votes=sample or new, reads_texts=new)
    control = study[study.answers.the_one_chosen(study.settings.control, "--control")]
    made = plan_on(control, request, study.snapshot)
    warn([*(caution.message for caution in control.counted.cautions), *about_plans(control)])
    if output:
        with replacing(output) as file:
            file.write(made.model_dump_json(indent=1).encode())
    if made.is_for_new_items:
        _tell_of_new_items(source, study, control, made, output, as_json)
        return study.answers.reading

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


def _refuse_stray_options(source: "Source", sample: bool, new: bool) -> None:
    if not sample and {"by", "cluster"} & source.options.keys():
        raise InputError("--by and --cluster go with --sample. Add that.")
    if not new and "encoder" in source.options:
        raise InputError("--encoder goes with --new. Add that.")


def _tell_of_new_items(
    source: "Source",
    study: "Study",
    control: "ControlStudy",
    made: "Plan",
    output: Path | None,
    as_json: bool,
) -> None:
    from lewidi_plugin.outputs.report import Origin
    from lewidi_plugin.outputs.terminal.layout import wrapped
    from lewidi_plugin.outputs.terminal.plans import about_margins, listed_items, plan_preview
    from lewidi_plugin.project.sampling import serve_in_order
    from lewidi_plugin.study.scoring.sampling import Margins

    if made in control.resources.history.plans:
        last = "sample" if made.sample else "plan"
        say(f"The last {last} still has texts without a vote, so this goes on with it.")
    margins, link = Margins.of(control, made) if made.sample else None, None
    lines = wrapped(plan_preview(made, None)) + (wrapped(about_margins(margins)) if margins else [])
    if snapshot := study.snapshot:
        session = source.session
        tab = serve_in_order(session.studio, session.store, snapshot, source.settings, made)
        origin = Origin.of(source, study)
        link = f"{origin.url}/projects/{origin.project}/data?tab={tab}&labeling=1"
        lines += ["Send the annotators this link, which serves just those tasks:", link]
    else:
        lines.append(listed_items(made))
        command = "score" if made.sample else "aggregate"
        saving = "" if output else "Save it with -o FILE. "
        say(
            f"{saving}Once the votes are in, give `lewidi {command}` the option --plan "
            f"{output or 'FILE'}."
        )
    document = made.model_dump(mode="json") | {"margins": margins and asdict(margins), "link": link}
    show("\n".join(lines), document, as_json)
