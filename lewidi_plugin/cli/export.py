"""`lewidi export`."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import (
    Json,
    Keep,
    WithGroups,
    WithoutGroups,
)
from lewidi_plugin.cli.output import show, warn
from lewidi_plugin.cli.source import PLANS, takes_source
from lewidi_plugin.errors import AmbiguousError, InputError, Remedy, counted, listing

if TYPE_CHECKING:
    from lewidi_plugin.settings import Settings
    from lewidi_plugin.study.anonymity import LeftOut
    from lewidi_plugin.study.source import Source
    from lewidi_plugin.study.study import Study

_SHOWS_A_GROUPS_VOTES = (
    "The balanced labels still show how a small group voted, though not who is in it. Whoever "
    "knows the team may know that, so get their consent."
)
_CHOICES = [
    Remedy(
        "readers may see every label and each pseudonym's group and weight, which shows all the "
        "votes of a small group's members",
        ["--with-groups"],
    ),
    Remedy(
        "they may see every label but not who gave a vote, which still shows how a small group "
        "voted",
        ["--with-balanced"],
    ),
    Remedy(
        "they may see only the votes under pseudonyms and the majority's labels, with no balanced "
        "or final one",
        ["--without-groups"],
    ),
]


@takes_source(PLANS, "adaptive", "ties", "pretrained")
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
    test_min_votes: Annotated[
        int, Option(min=1, metavar="N", help="Draw the test split from items with this many votes.")
    ] = 1,
    splits: Annotated[
        str, Option(metavar="A,B,C", help="The sizes of train, validation and test.")
    ] = "80,10,10",
    seed: Annotated[int, Option(metavar="N", help="Another seed gives other splits.")] = 0,
    as_json: Json = False,
) -> str:
    from lewidi_plugin.kinds.counting import with_least_votes
    from lewidi_plugin.outputs.files.atomic import new_folder
    from lewidi_plugin.outputs.files.data_card import data_card
    from lewidi_plugin.outputs.files.dataset import DataSet, Splitting
    from lewidi_plugin.stats.aggregation.withholding import withholding_cautions
    from lewidi_plugin.study.anonymity import anonymise, shapes_labels
    from lewidi_plugin.study.history import History
    from lewidi_plugin.study.study import Study

    choices = with_groups + with_balanced + without_groups
    if choices > 1:
        raise InputError("Give only one of --with-groups, --with-balanced and --without-groups.")
    split_sizes = _split_sizes(splits)
    kept = list(dict.fromkeys(keep or ()))
    with new_folder(output) as folder:
        as_collected = source.load(data_fields=kept)
        answers, settings = as_collected.answers, as_collected.settings
        if not choices:
            _require_no_choice(settings)
        if with_balanced and not shapes_labels(settings):
            raise InputError("--with-balanced needs groups. Name them with --group.")
        if min_votes > 1:
            answers = with_least_votes(answers, min_votes, settings)
        keeps_balanced = with_groups or with_balanced
        anonymous = anonymise(
            answers,
            settings,
            keeps_balanced,
            pools_groups=with_groups and bool(settings.group_by),
            numbers_groups=with_balanced,
        )
        kept = anonymous.kept(kept)
        resources = replace(as_collected.resources, history=History())
        study = Study(anonymous.answers, anonymous.settings, resources)
        study.refuse_withheld(study.chosen)
        study.require_named_models()
        analyses = [control.analysis for control in study.controls.values() if len(control.counted)]
        if not analyses:
            raise InputError(
                "There is no vote to export. See what the source holds with `aggregate`."
            )
        if not keeps_balanced:
            analyses = [analysis.hiding_groups() for analysis in analyses]
        left_out = anonymous.left_out + _also_left_out(study, kept, min_votes, with_balanced)

        dataset = DataSet(
            analyses,
            study.settings,
            Splitting(split_sizes, seed, least_test_votes=test_min_votes),
            keep=kept,
            names_voters=not with_balanced,
            has_new_ids=bool(anonymous.items),
        )
        manifest = dataset.write(folder)
        for_readers = [part.what for part in left_out]
        title = anonymous.names.in_name(output.resolve().name)
        card = data_card(title, dataset, manifest, for_readers, _collection(as_collected))
        (folder / "README.md").write_text(card, encoding="utf-8", errors="replace")

    cautions = [
        *answers.cautions,
        *(one for own in dataset.analyses for one in own.votes.cautions),
    ]
    # What is left out is listed below.
    cautions = [one for one in cautions if not withholding_cautions([one])]
    messages = (anonymous.message(one.message, source.input_files) for one in cautions)
    warnings = list(dict.fromkeys(messages))
    warnings += [_SHOWS_A_GROUPS_VOTES] if with_balanced else anonymous.warnings
    warn(warnings)
    lines = [
        f"Wrote {counted(len(dataset.split_of), 'item')} to {output}. Left out:",
        *(f"  - {part}" for part in left_out),
        "Fill in the licence and the annotators' consent in its README.md.",
    ]
    document = {
        "splits": Counter(dataset.split_of.values()),
        "left_out": list(map(str, left_out)),
        "warnings": warnings,
    }
    show("\n".join(lines), document, as_json)
    return anonymous.message(answers.reading, source.input_files)


def _require_no_choice(settings: "Settings") -> None:
    """The items' labels cannot be published without showing something of what decides them."""
    from lewidi_plugin.study.anonymity import shapes_labels

    if settings.groups or (settings.adjudicators and shapes_labels(settings)):
        what = "groups" if settings.groups else "weights or the tie rule"
        raise AmbiguousError(f"The labels depend on the {what}, so say what to publish.", _CHOICES)


def _collection(study: "Study") -> dict[str, list[str]]:
    """For each control, how plans and pre-labels shaped its votes.

    Annotation ids tell which votes came after a pre-label, so this needs the source as it is.
    """
    from lewidi_plugin.findings.anchoring import Sway
    from lewidi_plugin.findings.estimated import about_collection

    def sentences(sway: Sway) -> list[str]:
        return about_collection(sway.control) + (sway.answer(sway.result) if sway.result else [])

    study = replace(study, resources=replace(study.resources, pretrained_controls=()))
    return {name: sentences(control.finding(Sway)) for name, control in study.controls.items()}


def _also_left_out(
    study: "Study", kept: list[str], min_votes: int, with_balanced: bool
) -> list["LeftOut"]:
    from lewidi_plugin.study.anonymity import LeftOut

    too_few = (
        f"items with fewer than {min_votes} votes" if min_votes > 1 else "items without a vote"
    )
    left_out = ["times and annotation ids", too_few]
    if study.settings.model_annotators:
        left_out.append("the labels of model annotators")
    if empty := [name for name, control in study.controls.items() if not len(control.counted)]:
        left_out.append(f"the controls without a vote: {listing(sorted(empty))}")
    parts = list(map(LeftOut, left_out))
    if set(study.answers.data.columns) - {*kept, "text"}:
        parts.append(LeftOut("further data fields", "--keep"))
    if with_balanced:
        parts.append(LeftOut("who gave each vote, and who is in which group"))
    return parts


def _split_sizes(splits: str) -> list[float]:
    from lewidi_plugin.data.names import as_number
    from lewidi_plugin.outputs.files.dataset import SPLITS

    parts = splits.split(",")
    sizes = [size for size in map(as_number, parts) if size is not None and size >= 0]
    if len(parts) != len(SPLITS) or len(sizes) != len(parts) or not sum(sizes):
        raise InputError("Give --splits three numbers, such as 80,10,10.")
    return sizes
