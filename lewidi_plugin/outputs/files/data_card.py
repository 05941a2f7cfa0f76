"""The data card of an exported data set, in the form that the Hugging Face hub reads."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from lewidi_plugin.models.external.pretrained import REGARD_MODEL
from lewidi_plugin.outputs.files.dataset import DataSet
from lewidi_plugin.outputs.files.span_dataset import tags_column
from lewidi_plugin.outputs.files.splits import SPLITS
from lewidi_plugin.outputs.templating import load_template
from lewidi_plugin.outputs.verdict.rulings import about_rulings
from lewidi_plugin.outputs.verdict.spans import about_disagreements, about_marking_alone
from lewidi_plugin.outputs.verdict.spending import about_imputation, about_sizes
from lewidi_plugin.readers.manifest import Manifest


def data_card(
    title: str,
    dataset: DataSet,
    manifest: Manifest,
    left_out: Sequence[str],
    collection: Mapping[str, Sequence[str]],
) -> str:
    """`collection` has sentences on how each control's votes were collected."""
    sizes = {}
    for analysis in dataset.all_analyses:
        counts = Counter(dataset.split_of[item] for item in analysis.votes.items)
        sizes[analysis.votes.name] = [
            f"{counts[split]:,} {split}" for split in SPLITS if split in counts
        ]
    return load_template("card.md").render(
        title=title,
        manifest=manifest,
        dataset=dataset,
        config_names=_config_names(manifest.names),
        sizes=sizes,
        grouped=dataset.names_voters and any(analysis.groups for analysis in dataset.all_analyses),
        left_out=left_out,
        collection=collection,
        tags_column=tags_column,
        about_imputation=about_imputation,
        about_sizes=about_sizes,
        about_rulings=about_rulings,
        about_disagreements=about_disagreements,
        about_marking_alone=about_marking_alone,
        pretrained=model_name(dataset.settings.pretrained or REGARD_MODEL),
        ties=_about_ties(dataset.settings.ties, dataset.names_voters),
        version=version("lewidi"),
    )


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
