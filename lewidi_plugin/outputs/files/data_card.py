"""The data card of an exported data set, in the form that the Hugging Face hub reads."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np

from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import counted
from lewidi_plugin.findings.agreement import measures_table
from lewidi_plugin.findings.groups import GROUP_HEADINGS, figures_of, schemes_table
from lewidi_plugin.findings.imputation import about_imputation
from lewidi_plugin.findings.rulings import about_rulings
from lewidi_plugin.kinds import kind_named
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.kinds.tabulation import CHECK_COLUMN, IMPUTED_COLUMN, PRETRAINED_COLUMN
from lewidi_plugin.models.pretrained import REGARD_MODEL
from lewidi_plugin.outputs.files.dataset import DataSet
from lewidi_plugin.outputs.files.splits import SPLITS
from lewidi_plugin.outputs.templating import load_template, markdown
from lewidi_plugin.readers.manifest import CHECK_AUTHOR_COLUMN, Manifest
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.telling.blocks import Paragraph, Table, code, with_code
from lewidi_plugin.telling.wording import vote_counts


def data_card(
    title: str,
    dataset: DataSet,
    manifest: Manifest,
    left_out: Sequence[str],
    collection: Mapping[str, Sequence[str]],
) -> str:
    """`collection` has sentences on how each control's votes were collected."""
    sections = {
        analysis.votes.name: markdown(_section(dataset, analysis, collection[analysis.votes.name]))
        for analysis in dataset.analyses
    }
    parts = manifest.parts
    return load_template("card.md").render(
        title=title,
        dataset=dataset,
        categories=dict.fromkeys(kind.tabulation.task_category for kind, _ in parts.values()),
        files=dict(
            zip(_config_names(list(parts)), (own.files for _, own in parts.values()), strict=True)
        ),
        sections=sections,
        grouped=dataset.names_voters and any(analysis.groups for analysis in dataset.analyses),
        left_out=left_out,
        ties=_about_ties(dataset.settings.ties, dataset.names_voters),
        version=version("lewidi"),
    )


def _section(
    dataset: DataSet, analysis: Analysis, collection: Sequence[str]
) -> Iterator[Paragraph | Table]:
    votes, telling = analysis.votes, kind_named(analysis.votes.kind).telling(analysis)
    sizes = Counter(dataset.split_of[item] for item in votes.items)
    by_split = ", ".join(f"{sizes[split]:,} {split}" for split in SPLITS if split in sizes)
    yield Paragraph(
        " ".join([f"{vote_counts(votes)} ({by_split}).", _about_sizes(votes), *collection])
    )
    yield measures_table(telling)
    yield Paragraph(
        " ".join(telling.differences() + (telling.about_groups() if dataset.names_voters else []))
    )
    groups = list(analysis.groups) if dataset.names_voters else []
    if groups:
        yield Table(GROUP_HEADINGS, [(name, *figures_of(analysis.groups[name])) for name in groups])
        yield Paragraph("Under each group are the items on which a scheme overrules it.")
    yield schemes_table(analysis, groups)
    yield from telling.about_columns()
    if analysis.certainty is not None:
        yield with_code(
            "`certainty` is the chance that an item's label would stand with many more votes."
        )
    if votes.rulings:
        yield Paragraph(" ".join(about_rulings(analysis, dataset.names_voters)))
        yield with_code(_about_ruling_columns(analysis))
    if votes.pretrained is not None:
        model = model_name(dataset.settings.pretrained or REGARD_MODEL)
        yield Paragraph(
            (
                code(PRETRAINED_COLUMN),
                f" is model-labelled, by {model}. It does not count in the agreement.",
            )
        )
    if votes.has_checks:
        is_anchored = dataset.settings.for_control(votes.name).anchor and votes.are_labels
        treats = (
            "holds these items at their answers"
            if is_anchored
            else "treats these items as any other"
        )
        yield with_code(
            f"`{CHECK_COLUMN}` is the right answer of a check item. `{CHECK_AUTHOR_COLUMN}`, if it "
            f"is there, marks the votes that set those answers. Dawid-Skene {treats}."
        )
    if imputed := about_imputation(analysis):
        yield Paragraph((" ".join(imputed), " ", code(IMPUTED_COLUMN), " marks those items."))


def _about_ruling_columns(analysis: Analysis) -> str:
    others = f"`{BALANCED_SCHEME}`"
    if BALANCED_SCHEME not in analysis.schemes:
        others = f"`{MAJORITY_SCHEME}`, which without groups is the same as {others}"
    use = (
        "Use `hard_final` as the label. It is the item's `ruling`, or else follows "
        f"{others}. `decided_by` says which."
    )
    if analysis.withheld_schemes:
        use = (
            "`ruling` is the label that was ruled. The other items' final labels depend on who "
            "voted, and are not published."
        )
    return (
        f"{use} A ruling is no vote, and does not count in the agreement. `ruled_by` is its "
        "author, and `ruling_is_stale` says that a vote came or changed after it."
    )


def _about_sizes(votes: Votes) -> str:
    fewest, most = int(votes.sizes.min()), int(votes.sizes.max())
    if fewest == most:
        return f"Each item has {counted(most, 'vote')}."
    return f"An item has {fewest} to {most} votes, {np.mean(votes.sizes):.1f} on average."


def _config_names(controls: Sequence[str]) -> list[str]:
    """Distinct names that the `datasets` library takes."""
    names = [re.sub(r"[^\w-]", "_", control)[:60] for control in controls]
    return [
        name if names.count(name) == 1 else f"{name}-{place}" for place, name in enumerate(names)
    ]


def model_name(name: str) -> str:
    """The path of a local model can name its owner."""
    return Path(name).name if Path(name).expanduser().exists() else name


def _about_ties(rule: str, names_voters: bool) -> str:
    if rule == "none":
        return "A tied item has no hard label."
    if rule == "random":
        return "A tie is broken at random, seeded by the item."
    voice = rule.replace(":", " ") if names_voters else f"one {rule.partition(':')[0]}"
    return f"A tie is broken by the vote of {voice}, or else at random, seeded by the item."
