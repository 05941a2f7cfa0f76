"""`lewidi suspects`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import Force, Json
from lewidi_plugin.cli.output import say, show, warn
from lewidi_plugin.cli.source import takes_source
from lewidi_plugin.errors import InputError, counted

if TYPE_CHECKING:
    from lewidi_plugin.study.source import Source


@takes_source("probabilities", "encoder")
def suspects(
    source: "Source",
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="FILE", help="Write them: .csv, .tsv, .jsonl or .parquet."
        ),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> str:
    import pandas as pd

    from lewidi_plugin.findings.suspects import COLUMNS, LikelySlips
    from lewidi_plugin.outputs import JSON_FORMAT
    from lewidi_plugin.outputs.files.overwriting import check_output, has_columns, refuse_foreign
    from lewidi_plugin.outputs.files.plain_tables import check_table_ending, write_table
    from lewidi_plugin.outputs.terminal.layout import as_lines

    if output:
        check_table_ending(output)
        check_output(output, source)
        if not force:
            refuse_foreign(output, "a table of suspects", partial(has_columns, columns=COLUMNS))
    study = source.load()
    control = study[study.answers.the_one_chosen(study.settings.control, "--control")]
    finding = control.finding(LikelySlips)
    if finding.result is None:
        why = finding.asked_for_by if len(control.counted) else "There is no vote yet."
        raise finding.refusal or InputError(why)
    warn(caution.message for caution in control.counted.cautions)
    rows = list(map(vars, finding.result))
    if output:
        write_table(pd.DataFrame(rows, columns=COLUMNS), output)
        say(f"Wrote {counted(len(rows), 'suspect')} to {output}.")
    document = {"format": JSON_FORMAT, "control": control.name, "suspects": rows}
    document["not_judged"] = finding.suspects.limits
    show("\n".join(as_lines(finding.in_brief(finding.result))), document, as_json)
    return study.answers.reading
