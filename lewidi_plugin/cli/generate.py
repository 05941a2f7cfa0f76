"""`lewidi generate`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lewidi_plugin.cli.options import MAX_ID, Force, Json
from lewidi_plugin.cli.output import say, show
from lewidi_plugin.cli.source import flag_of
from lewidi_plugin.errors import InputError, counted

if TYPE_CHECKING:
    from lewidi_plugin.study.generation import Generation

_USUAL: dict[str, Any] = {
    "samples": 10,
    "seed": 0,
    "temperature": 1.0,
    "top_p": None,
    "max_tokens": None,
}


def generate(
    model: Annotated[
        list[str],
        Option("--model", metavar="MODEL", help="A hub id, a folder or chat:NAME. Repeatable."),
    ],
    templates: Annotated[
        Path | None,
        Argument(
            metavar="TEMPLATES",
            help="A table with the column `template`, or a benchmark's folder. Default: ours.",
        ),
    ] = None,
    demographics: Annotated[
        Path | None, Option(metavar="FILE", help="A table with the column `demographic`.")
    ] = None,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="FILE", help="The items: .csv, .tsv, .jsonl or .parquet."),
    ] = Path("items.csv"),
    samples: Annotated[
        int | None, Option(min=1, metavar="N", help="Texts for each prompt. Default: 10.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Another seed gives other texts.")] = None,
    temperature: Annotated[
        float | None, Option(min=0, max=2, metavar="T", help="Default: 1.")
    ] = None,
    top_p: Annotated[
        float | None,
        Option(min=0.01, max=1, metavar="P", help="Default: 0.9, or a chat model's own."),
    ] = None,
    max_tokens: Annotated[
        int | None, Option(min=1, metavar="N", help="Default: 40, or a chat model's setting.")
    ] = None,
    project: Annotated[
        int | None,
        Option(min=1, max=MAX_ID, metavar="ID", help="Import the items into this project."),
    ] = None,
    encoding: Annotated[str | None, flag_of("encoding")] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    from lewidi_plugin.models.generation.generator import Sampling
    from lewidi_plugin.outputs.files.overwriting import check_place
    from lewidi_plugin.outputs.files.plain_tables import check_table_ending, write_table
    from lewidi_plugin.outputs.terminal.generation import generation_summary
    from lewidi_plugin.readers.benchmark import DEMOGRAPHICS, TEMPLATES, read_benchmark
    from lewidi_plugin.readers.prompts import STARTER_TEMPLATES, read_prompts
    from lewidi_plugin.study.generation import Generation, generator_named, replies_beside
    from lewidi_plugin.study.source import Session, Source

    templates, usual = templates or STARTER_TEMPLATES, _USUAL
    check_table_ending(output)
    check_place(output, filter(None, [templates, demographics]))
    if templates.is_dir():
        usual = usual | read_benchmark(templates).shared_sampling
        templates, demographics = templates / TEMPLATES, demographics or templates / DEMOGRAPHICS
    if demographics is None:
        raise InputError("Name a table with the column `demographic`, with --demographics FILE.")
    given = zip(_USUAL, (samples, seed, temperature, top_p, max_tokens), strict=True)
    chosen: dict[str, Any] = {name: own for name, own in given if own is not None}
    sampling = Sampling(**usual | chosen)
    prompts = read_prompts(templates, demographics, encoding)

    with Session() as session, replies_beside(output) as replies:
        settings = Source([], [project] if project else [], {}, [], session).settings
        models = [generator_named(one, settings, sampling) for one in dict.fromkeys(model)]
        generation = Generation(prompts, models, replies)
        if not force:
            _refuse_to_lose_items(output, generation)
        target = session.studio.project(project) if project else None
        try:
            generation.run()
        except BaseException:
            if replies.path.exists():
                say(f"What was written is in {replies.path}. The same command goes on from there.")
            raise
        items, cells = generation.outcome()
        write_table(items, output)
        say(f"Wrote {counted(len(items), 'item')} to {output}.")
        document = {"items": len(items), "cells": list(map(asdict, cells))}
        if target:
            from lewidi_plugin.project.importing import import_items

            document["imported"] = new = import_items(session.studio, session.store, target, items)
            say(
                f"Imported {counted(new, 'task')}. Project {project} had the other "
                f"{len(items) - new:,}."
            )
    show(generation_summary(cells), document, as_json)


def _refuse_to_lose_items(output: Path, generation: "Generation") -> None:
    from lewidi_plugin.outputs.files.overwriting import refuse_foreign
    from lewidi_plugin.readers.source_file import ReadOptions, SourceFile

    def is_among_the_new(path: Path) -> bool:
        old, (new, _) = SourceFile(path, path.name, ReadOptions(), None).table, generation.outcome()
        return set(old.columns) <= set(new.columns) and set(old.get("item", [0])) <= set(
            new["item"]
        )

    refuse_foreign(
        output, "a table of items from these prompts, models and settings", is_among_the_new
    )
