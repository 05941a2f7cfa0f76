"""`lewidi export`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Option

from lewidi_plugin.cli.options import Json, Keep, PretrainedName, Ties, WithGroups
from lewidi_plugin.cli.output import say, show
from lewidi_plugin.cli.source import Source, takes_source
from lewidi_plugin.errors import InputError, counted, listing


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
    from lewidi_plugin.findings.gathering import analyse_control
    from lewidi_plugin.outputs.files.atomic import new_folder
    from lewidi_plugin.outputs.files.data_card import data_card
    from lewidi_plugin.outputs.files.dataset import DataSet

    sizes, kept = _sizes(splits), list(dict.fromkeys(keep or ()))
    with new_folder(output) as folder:
        settings = source.settings(ties=ties, pretrained=pretrained)
        answers = source.read(settings, data=kept)
        names = source.controls(answers, settings)
        anonymous = anonymise(answers, settings, with_groups)
        settings = anonymous.settings
        every = (anonymous.answers.votes(name, settings) for name in names)
        found = [
            analyse_control(votes, settings, bool(pretrained)) for votes in every if len(votes)
        ]
        if not found:
            raise InputError(
                "There is no vote to export. See what the source holds with `aggregate`."
            )
        left_out = [*anonymous.left_out, "times and annotation ids", "items without a vote"]
        if empty := set(names) - {analysis.votes.name for analysis in found}:
            left_out.append(f"the controls without a vote: {listing(sorted(empty))}")
        if set(answers.data.columns) - {*kept, "text"}:
            left_out.append("further data fields (see --keep)")
        dataset = DataSet(found, settings, with_groups, sizes, seed, kept)
        split_of, manifest = dataset.split_of, dataset.write(folder)
        told = [part.partition(" (see")[0] for part in left_out]
        card = data_card(output.resolve().name, dataset, manifest, told)
        (folder / "README.md").write_text(card, encoding="utf-8", errors="replace")
    warnings = [*(caution.message for caution in answers.cautions), *anonymous.warnings]
    for warning in warnings:
        say(f"Warning: {warning}")
    show(
        "\n".join(
            [
                f"Wrote {counted(len(split_of), 'item')} to {output}. Left out:",
                *(f"  - {part}" for part in left_out),
                "Fill in the licence and the annotators' consent in its README.md.",
            ]
        ),
        {"splits": Counter(split_of.values()), "left_out": left_out, "warnings": warnings},
        as_json,
    )


def _sizes(splits: str) -> list[float]:
    from lewidi_plugin.data.names import as_number

    sizes = [as_number(part) for part in splits.split(",")]
    valid = [size for size in sizes if size is not None and size >= 0]
    if len(sizes) != 3 or len(valid) != 3 or not sum(valid):
        raise InputError("Give --splits three numbers, such as 80,10,10.")
    return valid
