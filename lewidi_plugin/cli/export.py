"""`lewidi export`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import (
    Json,
    Keep,
    PlanFiles,
    PretrainedName,
    Ties,
    WasAdaptive,
    WithGroups,
)
from lewidi_plugin.cli.output import show, warn
from lewidi_plugin.cli.source import Source, takes_source
from lewidi_plugin.errors import InputError, counted, listing

if TYPE_CHECKING:
    from lewidi_plugin.findings.findings import Findings

_SHOWS_A_GROUPS_VOTES = (
    "The balanced labels still show how a small group voted, though not who is in it. Whoever "
    "knows the team may know that, so get their consent."
)


@takes_source
def export(
    source: Source,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    with_groups: WithGroups = False,
    with_balanced: Annotated[
        bool,
        Option("--with-balanced", help="Keep the balanced labels, and name nobody beside a vote."),
    ] = False,
    keep: Keep = None,
    min_votes: Annotated[
        int, Option(min=1, metavar="N", help="Leave out items with fewer votes.")
    ] = 1,
    test_min_votes: Annotated[
        int, Option(min=1, metavar="N", help="Draw the test split from items with this many votes.")
    ] = 1,
    splits: Annotated[
        str, Option(metavar="A,B,C", help="The sizes of train, validation and test.")
    ] = "80,10,10",
    seed: Annotated[int, Option(metavar="N", help="Another seed gives other splits.")] = 0,
    plan: PlanFiles = None,
    adaptive: WasAdaptive = None,
    ties: Ties = None,
    pretrained: PretrainedName = None,
    as_json: Json = False,
) -> None:
    """Write a data set, with pseudonyms, splits and a card."""
    from lewidi_plugin.findings.anonymity import anonymise
    from lewidi_plugin.findings.findings import Findings, Resources
    from lewidi_plugin.outputs.files.atomic import new_folder
    from lewidi_plugin.outputs.files.data_card import data_card
    from lewidi_plugin.outputs.files.dataset import DataSet
    from lewidi_plugin.outputs.files.splits import Splitting

    if with_groups and with_balanced:
        raise InputError("Give --with-groups or --with-balanced. The first has those labels too.")
    split_sizes = _split_sizes(splits)
    kept = list(dict.fromkeys(keep or ()))
    with new_folder(output) as folder:
        settings = source.settings(ties=ties, pretrained=pretrained, adaptive=adaptive)
        contents = source.read(settings, data_fields=kept)
        answers, settings = contents.answers, contents.settings
        if with_balanced and not settings.groups:
            raise InputError("--with-balanced needs groups. Name them with --group.")
        if min_votes > 1:
            answers = answers.with_least_votes(min_votes, settings)
        keeps_balanced = with_groups or with_balanced
        anonymous = anonymise(answers, settings, keeps_balanced, bool(source.group_by))
        with_pretrained = list(answers.questions) if pretrained else None
        resources = Resources(source.chat_cache(settings), pretrained_controls=with_pretrained)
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
        if not keeps_balanced:
            analyses = [analysis.hiding_groups() for analysis in analyses]
            spans = [analysis.hiding_groups() for analysis in spans]
        left_out = anonymous.left_out + _also_left_out(findings, kept, min_votes)
        if with_balanced:
            left_out.append("who gave each vote, and who is in which group")

        dataset = DataSet(
            analyses,
            spans,
            findings.settings,
            Splitting(split_sizes, seed, least_test_votes=test_min_votes),
            keep=kept,
            names_voters=not with_balanced,
        )
        manifest = dataset.write(folder)
        # The card's readers have no use for our options.
        for_readers = [part.partition(" (see")[0] for part in left_out]
        as_collected = source.findings(contents, plan_files=plan, pretrained_controls=())
        card = data_card(
            output.resolve().name, dataset, manifest, for_readers, _collection(as_collected)
        )
        (folder / "README.md").write_text(card, encoding="utf-8", errors="replace")

    cautions = [
        *answers.cautions,
        *(one for own in dataset.all_analyses for one in own.votes.cautions),
    ]
    warnings = [caution.message for caution in dict.fromkeys(cautions)]
    warnings += [_SHOWS_A_GROUPS_VOTES] if with_balanced else anonymous.warnings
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


def _collection(findings: "Findings") -> dict[str, list[str]]:
    """For each control, how plans and pre-labels shaped its votes.

    Annotation ids tell which votes came after a pre-label, so this needs the source as it is.
    """
    from lewidi_plugin.outputs.verdict.opening import about_anchoring
    from lewidi_plugin.outputs.verdict.spending import about_collection

    return {
        name: about_collection(control) + about_anchoring(control.anchoring)
        for name, control in findings.controls.items()
    }


def _also_left_out(findings: "Findings", kept: list[str], min_votes: int) -> list[str]:
    too_few = (
        f"items with fewer than {min_votes} votes" if min_votes > 1 else "items without a vote"
    )
    left_out = ["times and annotation ids", too_few]
    if findings.settings.model_annotators:
        left_out.append("the labels of model annotators")
    if empty := [name for name, control in findings.controls.items() if not len(control.counted)]:
        left_out.append(f"the controls without a vote: {listing(sorted(empty))}")
    if set(findings.answers.data.columns) - {*kept, "text"}:
        left_out.append("further data fields (see --keep)")
    return left_out


def _split_sizes(splits: str) -> list[float]:
    from lewidi_plugin.data.names import as_number
    from lewidi_plugin.outputs.files.splits import SPLITS

    parts = splits.split(",")
    sizes = [size for size in map(as_number, parts) if size is not None and size >= 0]
    if len(parts) != len(SPLITS) or len(sizes) != len(parts) or not sum(sizes):
        raise InputError("Give --splits three numbers, such as 80,10,10.")
    return sizes
