"""`lewidi export`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import Json, Keep, PretrainedName, Ties, WithGroups
from lewidi_plugin.cli.output import show, warn
from lewidi_plugin.cli.source import Source, SourceContents, takes_source
from lewidi_plugin.errors import InputError, counted, listing

if TYPE_CHECKING:
    from lewidi_plugin.findings.findings import Findings
    from lewidi_plugin.settings import Settings


@takes_source
def export(
    source: Source,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    with_groups: WithGroups = False,
    keep: Keep = None,
    splits: Annotated[
        str, Option(metavar="A,B,C", help="The sizes of train, validation and test.")
    ] = "80,10,10",
    seed: Annotated[int, Option(metavar="N", help="Another seed gives other splits.")] = 0,
    ties: Ties = None,
    pretrained: PretrainedName = None,
    as_json: Json = False,
) -> None:
    """Write a data set to publish: texts, votes under pseudonyms, labels, splits and a card."""
    from lewidi_plugin.findings.anonymity import anonymise
    from lewidi_plugin.findings.findings import Findings, Resources
    from lewidi_plugin.outputs.files.atomic import new_folder
    from lewidi_plugin.outputs.files.data_card import data_card
    from lewidi_plugin.outputs.files.dataset import DataSet

    split_sizes = _split_sizes(splits)
    kept = list(dict.fromkeys(keep or ()))
    with new_folder(output) as folder:
        settings = source.settings(ties=ties, pretrained=pretrained)
        contents = source.read(settings, data_fields=kept)
        answers = contents.answers
        anonymous = anonymise(answers, settings, with_groups)
        resources = Resources(pretrained_controls=list(answers.questions) if pretrained else None)
        findings = Findings(anonymous.answers, anonymous.settings, resources)
        findings.require_named_models()
        analyses = [
            control.analysis for control in findings.controls.values() if len(control.counted)
        ]
        spans = [analysis for analysis in findings.spans.values() if len(analysis.votes)]
        if not analyses and not spans:
            raise InputError(
                "There is no vote to export. See what the source holds with `aggregate`."
            )
        if not with_groups:
            analyses = [analysis.hiding_groups() for analysis in analyses]
            spans = [analysis.hiding_groups() for analysis in spans]
        left_out = anonymous.left_out + _also_left_out(findings, kept)

        dataset = DataSet(analyses, spans, findings.settings, split_sizes, seed, kept)
        manifest = dataset.write(folder)
        # The card's readers have no use for our options.
        for_readers = [part.partition(" (see")[0] for part in left_out]
        card = data_card(
            output.resolve().name, dataset, manifest, for_readers, _sway(source, contents, settings)
        )
        (folder / "README.md").write_text(card, encoding="utf-8", errors="replace")

    cautions = [
        *answers.cautions,
        *(one for own in dataset.all_analyses for one in own.votes.cautions),
    ]
    warnings = [caution.message for caution in dict.fromkeys(cautions)] + anonymous.warnings
    warn(warnings)
    lines = [
        f"Wrote {counted(len(dataset.split_of), 'item')} to {output}. Left out:",
        *(f"  - {part}" for part in left_out),
        "Fill in the licence and the annotators' consent in its README.md.",
    ]
    document = {
        "splits": Counter(dataset.split_of.values()),
        "left_out": left_out,
        "warnings": warnings,
    }
    show("\n".join(lines), document, as_json)


def _sway(source: Source, contents: SourceContents, settings: "Settings") -> dict[str, list[str]]:
    """For each control of a project, what is known of how pre-labels swayed its votes."""
    if contents.snapshot is None:
        return {}
    from lewidi_plugin.outputs.verdict.opening import about_anchoring

    # Annotation ids tell which votes came after a pre-label, so this needs the source as it is.
    controls = source.findings(contents, settings, pretrained_controls=()).controls
    return {name: about_anchoring(control.anchoring) for name, control in controls.items()}


def _also_left_out(findings: "Findings", kept: list[str]) -> list[str]:
    left_out = ["times and annotation ids", "items without a vote"]
    if empty := [name for name, control in findings.controls.items() if not len(control.counted)]:
        left_out.append(f"the controls without a vote: {listing(sorted(empty))}")
    if set(findings.answers.data.columns) - {*kept, "text"}:
        left_out.append("further data fields (see --keep)")
    return left_out


def _split_sizes(splits: str) -> list[float]:
    from lewidi_plugin.data.names import as_number
    from lewidi_plugin.outputs.files.dataset import SPLITS

    parts = splits.split(",")
    sizes = [size for size in map(as_number, parts) if size is not None and size >= 0]
    if len(parts) != len(SPLITS) or len(sizes) != len(parts) or not sum(sizes):
        raise InputError("Give --splits three numbers, such as 80,10,10.")
    return sizes
