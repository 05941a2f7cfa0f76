"""The data card of an exported data set, in the form that the Hugging Face hub reads."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lewidi_plugin.models.external.pretrained import REGARD_MODEL
from lewidi_plugin.outputs.templating import template
from lewidi_plugin.stats.results import Analysis


def data_card(
    title: str,
    manifest: Any,
    analyses: Mapping[Analysis, Sequence[str]],
    split_of: Mapping[str, str],
    left_out: Sequence[str],
    pretrained: str | None,
) -> str:
    """`analyses` has the schemes that were written for each."""
    names = [re.sub(r"[^\w-]", "_", name)[:60] for name in manifest.controls]
    counts = {a.votes.name: Counter(split_of[item] for item in a.votes.items) for a in analyses}
    return template("card.md").render(
        title=title,
        manifest=manifest,
        config_names=[
            name if names.count(name) == 1 else f"{name}-{n}" for n, name in enumerate(names)
        ],
        analyses=analyses,
        sizes={
            name: {split: counts[name][split] for split in part.files}
            for name, part in manifest.controls.items()
        },
        grouped=any(analysis.groups for analysis in analyses),
        left_out=left_out,
        pretrained=_model_name(pretrained or REGARD_MODEL),
        ties=_ties(manifest.settings["ties"]),
        version=version("lewidi"),
    )


def _model_name(name: str) -> str:
    """The path of a local model can name its owner."""
    return Path(name).name if Path(name).expanduser().exists() else name


def _ties(rule: str) -> str:
    if rule == "none":
        return "A tied item has no hard label."
    first = "" if rule == "random" else f"by the vote of {rule.replace(':', ' ')}, or else "
    return f"A tie is broken {first}at random, seeded by the item."
