"""`lewidi score`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import SCORING, Force, Json
from lewidi_plugin.cli.output import say, show, warn
from lewidi_plugin.cli.source import PLANS, takes_source

if TYPE_CHECKING:
    from lewidi_plugin.study.source import Source


@takes_source(*SCORING, PLANS)
def score(
    source: "Source",
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Write a page with a plot, which works offline."),
    ] = None,
    paper: Annotated[
        Path | None, Option(metavar="DIR", help="Write a manuscript's tables, figure and methods.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> str:
    from lewidi_plugin.findings.score import in_brief
    from lewidi_plugin.outputs.files import score_files
    from lewidi_plugin.outputs.files.atomic import new_folder
    from lewidi_plugin.outputs.files.results import check_report_file
    from lewidi_plugin.outputs.report import Origin
    from lewidi_plugin.outputs.terminal.layout import as_lines
    from lewidi_plugin.stats.aggregation.withholding import other_cautions
    from lewidi_plugin.study.scoring.scoring import scoring_of

    source = source.as_its_scorer_has_it()
    if report:
        check_report_file(report, source, force)
    with ExitStack() as stack:
        folder = stack.enter_context(new_folder(paper)) if paper else None
        study = source.load(may_lack_votes=True, reads_texts=True)
        found = scoring_of(study).score
        if folder:
            score_files.write_score_tables(found, folder)
    cautions = study[found.control].counted.cautions
    # The score says itself where all votes count alike.
    warn(one.message for one in other_cautions(cautions))
    if report:
        score_files.write_score_report(found, Origin.of(source, study).title, report)
    show("\n".join(as_lines(in_brief(found))), score_files.score_document(found), as_json)
    warn(found.notes if as_json else ())
    for written in filter(None, (report, paper)):
        say(f"Wrote {written}.")
    return study.answers.reading
