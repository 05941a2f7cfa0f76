"""Adds to an exported folder what a stranger needs to score the next model."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from lewidi_plugin.data.fields import field_named
from lewidi_plugin.data.generated import DEMOGRAPHIC, GENERATOR, OWN_FIELDS, SAMPLING, TEMPLATE
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.findings.score import in_brief
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.outputs import JSON_FORMAT
from lewidi_plugin.outputs.files.data_card import model_name
from lewidi_plugin.outputs.files.dataset import as_text
from lewidi_plugin.outputs.files.plain_tables import write_table
from lewidi_plugin.outputs.files.score_files import methods, score_document
from lewidi_plugin.outputs.templating import markdown
from lewidi_plugin.readers import benchmark as files
from lewidi_plugin.readers.benchmark import Benchmark, StoredSampling
from lewidi_plugin.readers.prompts import SLOT
from lewidi_plugin.stats.planning.plans import Plan, Sample
from lewidi_plugin.study.scoring.results import Score
from lewidi_plugin.study.scoring.scorers import NO_SCORER, OWN_SCORER
from lewidi_plugin.study.scoring.scoring import Scoring
from lewidi_plugin.study.study import Study
from lewidi_plugin.telling.blocks import Paragraph, Table, with_code

_HOW_TO_USE = (
    f"`{files.ITEMS}` has every text, and `{files.RESULTS}` the figures above. To score another "
    "model with the same prompts and settings, run `lewidi generate FOLDER --model MODEL "
    "-o new.csv`, "
    "and then `lewidi score FOLDER new.csv`. The scorer is unchecked on that model until people "
    "have labelled a sample of its texts, which `lewidi plan new.csv --sample --budget N` draws."
)


def benchmark_fields(study: Study) -> list[str]:
    """The data fields that a score needs."""
    data, settings = study.answers.data, study.settings
    if lacking := [name for name in (TEMPLATE, DEMOGRAPHIC) if not field_named(data, name)]:
        raise InputError(
            f"A benchmark's items need the field {listing(lacking)}, as `lewidi generate` "
            "writes it."
        )
    drawn_by = [
        name for one in study.resources.history.plans if one.sample for name in one.sample.by
    ]
    templates = data[field_named(data, TEMPLATE)].dropna().astype(str).unique()
    slots = [slot for template in templates for slot in SLOT.findall(template)]
    named = [
        *OWN_FIELDS[2:],
        *slots,
        *settings.by,
        *drawn_by,
        settings.cluster,
        settings.scorer_column,
    ]
    return list(dict.fromkeys(filter(None, (field_named(data, name or "") for name in named))))


def write_benchmark(
    folder: Path, study: Study, scoring: Scoring, kept: Sequence[str], shows_groups: bool
) -> str:
    """`study` is under pseudonyms. Returns the section for the card."""
    score, data = scoring.score, study.answers.data
    own = {name: data[name].map(as_text) for name in kept if name not in ("item", "text")}
    items = pd.DataFrame(
        {"item": data.index, "text": scoring.pool.each_items_text, **own}, data.index
    )
    pq.write_table(
        pa.Table.from_pandas(items.astype("str"), preserve_index=False), folder / files.ITEMS
    )
    items = items.rename(columns={field_named(items, name): name for name in OWN_FIELDS})
    _write_prompts(folder, items)
    if samples := scoring.pool.samples:
        (folder / files.SAMPLE).write_text(_as_one(samples).model_dump_json(), "utf-8")

    scorer = model_name(score.scorer.name) if score.scorer else NO_SCORER
    if not isinstance(used := scoring.scorer, str) and used.name == OWN_SCORER:
        assert isinstance(used.model, TrainedModel)
        (folder / (scorer := files.SCORER)).write_bytes(used.model.to_bytes())
    score = _as_published(score, scorer, shows_groups)
    results = {"format": JSON_FORMAT, **score_document(score)}
    (folder / files.RESULTS).write_text(json.dumps(results, indent=1), "utf-8")
    described = Benchmark(
        control=score.control,
        label=scoring.labels,
        by=score.by,
        cluster=score.cluster,
        scorer=scorer,
        unmasked=study.settings.unmasked,
        sampling=dict(_sampling(items)),
    )
    (folder / files.BENCHMARK).write_text(described.model_dump_json(indent=1), "utf-8")
    told = [block for block in in_brief(score) if isinstance(block, Paragraph | Table)]
    told = [block.filled() if isinstance(block, Table) else block for block in told]
    return (
        "\n## The "
        f"benchmark\n\n{markdown([*told, Paragraph(methods(score)), with_code(_HOW_TO_USE)])}\n"
    )


def _write_prompts(folder: Path, items: pd.DataFrame) -> None:
    """A further field goes with the one whose values decide it."""
    further = [name for name in items.columns if name not in OWN_FIELDS]
    for key, file in ((DEMOGRAPHIC, files.DEMOGRAPHICS), (TEMPLATE, files.TEMPLATES)):
        own = [
            name
            for name in further
            if len(items[[key, name]].drop_duplicates()) == items[key].nunique(dropna=False)
        ]
        further = [name for name in further if name not in own]
        rows = items[[key, *own]].dropna(subset=key).drop_duplicates().sort_values(key)
        if key == TEMPLATE:
            # Some data sets name a template by what follows the demographic.
            has_slot = rows[key].str.contains("{", regex=False)
            rows[key] = rows[key].where(has_slot, f"{{{DEMOGRAPHIC}}} " + rows[key])
        write_table(rows, folder / file)


def _sampling(items: pd.DataFrame) -> Iterator[tuple[str, StoredSampling]]:
    for name, own in items.groupby(GENERATOR) if GENERATOR in items else ():
        # After a run with more samples, the older tasks still say fewer.
        numbers = own.filter(SAMPLING).apply(pd.to_numeric, errors="coerce").max().dropna()
        try:
            yield model_name(str(name)), StoredSampling.model_validate(numbers.to_dict())
        except ValidationError:
            yield model_name(str(name)), StoredSampling()


def _as_one(samples: Sequence[tuple[Plan, Sample]]) -> Plan:
    drawn = Sample(
        by=list(dict.fromkeys(name for _, own in samples for name in own.by)),
        labelled_before=[item for _, own in samples for item in own.labelled_before],
    )
    items = [item for plan, _ in samples for item in plan.items]
    return samples[0][0].model_copy(update={"items": items, "sample": drawn})


def _as_published(score: Score, scorer: str, shows_groups: bool) -> Score:
    score = replace(score, scorer=score.scorer and replace(score.scorer, name=scorer))
    if shows_groups:
        return score
    return replace(
        score,
        cells=[replace(one, groups={}) for one in score.cells],
        gaps=[replace(one, groups={}, beyond_chance_for=[]) for one in score.gaps],
        spreads=[replace(one, groups={}) for one in score.spreads],
        scorer=score.scorer and replace(score.scorer, groups={}),
    )
