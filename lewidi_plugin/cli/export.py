"""`lewidi export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import (
    SCORING,
    Json,
    Keep,
    MinCertainty,
    WithGroups,
    WithoutGroups,
)
from lewidi_plugin.cli.output import show, warn
from lewidi_plugin.cli.source import PLANS, takes_source
from lewidi_plugin.errors import InputError, counted

if TYPE_CHECKING:
    from lewidi_plugin.study.source import Source


@takes_source(PLANS, "adaptive", "ties", "pretrained", "systems", "pairs", *SCORING)
def export(
    source: "Source",
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    with_groups: WithGroups = False,
    with_balanced: Annotated[
        bool,
        Option("--with-balanced", help="Keep the balanced labels, and name nobody beside a vote."),
    ] = False,
    without_groups: WithoutGroups = False,
    keep: Keep = None,
    min_votes: Annotated[
        int, Option(min=1, metavar="N", help="Leave out items with fewer votes.")
    ] = 1,
    min_certainty: MinCertainty = 0.0,
    test_min_votes: Annotated[
        int, Option(min=1, metavar="N", help="Draw the test split from items with this many votes.")
    ] = 1,
    splits: Annotated[
        str, Option(metavar="A,B,C", help="The sizes of train, validation and test.")
    ] = "80,10,10",
    seed: Annotated[int, Option(metavar="N", help="Another seed gives other splits.")] = 0,
    stratify: Annotated[
        str | None, Option(metavar="FIELD", help="Give each of its values its part of every split.")
    ] = None,
    benchmark: Annotated[
        bool,
        Option("--benchmark", help="Add all that it takes to score another model on a --label."),
    ] = False,
    as_json: Json = False,
) -> str:
    from lewidi_plugin.data.names import as_number
    from lewidi_plugin.outputs.files.atomic import new_folder
    from lewidi_plugin.outputs.files.export import Export

    sizes = [-1 if size is None else size for size in map(as_number, splits.split(","))]
    chosen = Export(
        with_groups,
        with_balanced,
        without_groups,
        keep or (),
        min_votes,
        test_min_votes,
        sizes,
        seed,
        stratify,
        benchmark,
        min_certainty,
    )
    if not benchmark and (set(SCORING) - {"cluster"}) & source.options.keys():
        raise InputError("The options of a score go with --benchmark. Add that.")
    with new_folder(output) as folder:
        study = source.load(data_fields=chosen.keep, may_lack_votes=benchmark)
        done = chosen.write(study, folder, output.resolve().name, source.input_files)
    warnings = done.warnings + done.dropped
    warn(warnings)
    lines = [
        f"Wrote {counted(sum(done.splits.values()), 'item')} to {output}. Left out:",
        *(f"  - {part}" for part in done.left_out),
        "Fill in the licence and the annotators' consent in its README.md.",
    ]
    document = {"splits": done.splits, "left_out": done.left_out, "warnings": warnings}
    show("\n".join(lines), document, as_json)
    return done.reading
