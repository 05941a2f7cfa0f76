"""A score as JSON, as a report, and as a manuscript's tables."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lewidi_plugin.findings import score as told
from lewidi_plugin.kinds.analysis import as_plain_data
from lewidi_plugin.outputs.files.atomic import replacing
from lewidi_plugin.outputs.templating import Html, load_template
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.study.scoring.results import Score
from lewidi_plugin.telling.blocks import Paragraph
from lewidi_plugin.telling.wording import without_isolates

_NONE = Estimate(None)


def score_document(score: Score) -> dict[str, Any]:
    return dict(as_plain_data(score))


def write_score_report(score: Score, title: str, path: Path) -> None:
    blocks = [Paragraph(" ".join(told.headline(score)), "verdict"), *told.in_detail(score)]
    page = load_template("score.html").render(title=title, body=Html(False, lambda _: None)(blocks))
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def write_score_tables(score: Score, folder: Path) -> None:
    from lewidi_plugin.outputs import plots
    from lewidi_plugin.outputs.paper.saving import save_figure, save_methods
    from lewidi_plugin.outputs.paper.tables import PaperTable

    for table in _tables(score):
        PaperTable(*table).write(folder)
    dots = told.plot(score)
    with plots.style():
        figure = plots.figure_of(plots.draw_dots(dots.rows, dots.series, dots.axis, dots.percent))
        save_figure(folder, "rates", figure)
    sentences = [methods(score), *told.about_the_scorer(score), *score.notes]
    save_methods(folder, [without_isolates(" ".join(sentences))])


def methods(score: Score) -> str:
    labelled, items = (
        sum(getattr(one, name) for one in score.cells) for name in ("labelled", "items")
    )
    drawn = "drawn at random" if score.is_planned else "which no plan of lewidi's drew"
    estimate = "Each rate is the mean of their labels."
    if score.scorer:
        estimate = (
            "Each rate is the scorer's mean on all texts, corrected by its error on the labelled "
            "ones (prediction-powered inference; Angelopoulos, Duchi and Zrnic, 2023)."
        )
    if score.has_groups:
        estimate += (
            " That is done for each group of annotators, and the groups' rates are averaged."
        )
    units = f"each {score.cluster}" if score.cluster else "the texts"
    return (
        f"People labelled {labelled:,} of {items:,} texts, {drawn}. {estimate} The 95% intervals "
        f"are from a jackknife over {units}, with Student's t, and each is for one figure. A gap "
        "is called beyond chance by a stricter test: Bonferroni's rule, at a level of 2.5% for "
        "all gaps together."
    )


def _tables(score: Score) -> Iterator[tuple[str, str, list[str], list[list[Any]]]]:
    groups = list(score.cells[0].groups)
    of_groups = [f"By {name}" for name in groups]
    yield (
        "rates",
        f"How often people give the label {score.label}, with 95% intervals.",
        [*score.by, "Texts", "Labelled", "Rate", *of_groups, "Scorer alone"],
        [
            [*one.values.values(), one.items, one.labelled, one.rate or _NONE]
            + [one.groups[name] or _NONE for name in groups]
            + ["" if one.scorer_only is None else one.scorer_only]
            for one in score.cells
        ],
    )
    yield (
        "gaps",
        "Differences between the rates, with 95% intervals.",
        ["Cells", "Gap", *of_groups, "Beyond chance"],
        [
            [without_isolates(told.gap_name(one)).replace("−", "minus"), one.gap or _NONE]
            + [one.groups[name] or _NONE for name in groups]
            + ["yes" if one.beyond_chance else "no"]
            for one in score.gaps
        ],
    )
    yield (
        "spreads",
        "The highest rate less the lowest. The intervals allow for their being the extremes.",
        ["Within", "Highest", "Lowest", "Spread", *of_groups],
        [
            [
                ", ".join(one.values.values()) or "All",
                one.highest,
                one.lowest,
                one.spread,
                *one.groups.values(),
            ]
            for one in score.spreads
        ],
    )
