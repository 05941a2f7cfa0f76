"""A manuscript's tables, as Markdown, LaTeX and CSV."""

import csv
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR
from lewidi_plugin.kinds.choices.results import ChoiceAnalysis
from lewidi_plugin.models.evaluation.compared_models import ComparedModel
from lewidi_plugin.models.evaluation.cross_validation import Evaluation, Mean
from lewidi_plugin.models.evaluation.grid import WAYS
from lewidi_plugin.models.evaluation.scores import HARD_SCORES, SOFT_SCORES
from lewidi_plugin.outputs.files.label_formats import spreadsheet_cell
from lewidi_plugin.outputs.templating import as_markdown
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.agreement.annotator_pairs import AnnotatorPairs, PairAgreement
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate
from lewidi_plugin.telling.wording import QUESTIONS, SCORES, interval, number

_OVER_FOLDS = "Mean ± standard error over the folds."


class PValue(float):
    """Too small a one is shown as a bound, as 0.000 would say that it is zero."""


Value = str | int | float | Mean | Estimate

#: A table with more rows than this may not fit a page.
_PAGE_ROWS = 40
_SMALLEST_P = 0.001
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these would be read as options of the line break before it.
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "κ": r"$\kappa$",
        "α": r"$\alpha$",
    }
)


@dataclass(frozen=True)
class PaperTable:
    #: Of its files, without their ending.
    name: str
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Value]]

    def write(self, folder: Path) -> None:
        for ending, lines in ((".md", self._markdown()), (".tex", self._latex())):
            text = "".join(f"{line}\n" for line in lines)
            (folder / f"{self.name}{ending}").write_text(text, "utf-8", errors="replace")
        self.write_csv(folder)

    def write_csv(self, folder: Path) -> None:
        path = folder / f"{self.name}.csv"
        with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
            csv.writer(file).writerows(map(spreadsheet_cell, row) for row in self._unrounded())

    def _markdown(self) -> Iterator[str]:
        def line(cells: Sequence[Value]) -> str:
            return f"| {' | '.join(as_markdown(_shown(cell)) for cell in cells)} |"

        yield from (as_markdown(self.caption), "", line(self.headings))
        yield f"|{'|'.join('---' if is_text else '---:' for is_text in self._text_columns)}|"
        yield from map(line, self.rows)

    def _latex(self) -> Iterator[str]:
        def line(cells: Sequence[Value]) -> str:
            return " & ".join(as_latex(_shown(cell)) for cell in cells) + r" \\"

        columns = "".join("l" if is_text else "r" for is_text in self._text_columns)
        caption = rf"\caption{{{as_latex(self.caption)}}}\label{{tab:{self.name}}}"
        body = [r"\toprule", line(self.headings), r"\midrule"]
        if len(self.rows) > _PAGE_ROWS:
            yield r"% Needs \usepackage{booktabs,longtable}."
            yield from (r"{\scriptsize", rf"\begin{{longtable}}{{{columns}}}", caption + r" \\")
            yield from (*body, r"\endhead", *map(line, self.rows))
            yield from (r"\bottomrule", r"\end{longtable}}")
        else:
            yield r"% Needs \usepackage{booktabs}."
            yield from (r"\begin{table*}", r"\centering\small", caption)
            yield from (rf"\begin{{tabular}}{{{columns}}}", *body, *map(line, self.rows))
            yield from (r"\bottomrule", r"\end{tabular}", r"\end{table*}")

    def _unrounded(self) -> Iterator[list[object]]:
        """An error, or the ends of an interval, get columns of their own."""
        first = self.rows[0] if self.rows else self.headings
        yield [
            heading + ending
            for heading, cell in zip(self.headings, first, strict=True)
            for ending in _parts(cell)
        ]
        for row in self.rows:
            yield [part for cell in row for part in _parts(cell).values()]

    @property
    def _text_columns(self) -> list[bool]:
        return [isinstance(cell, str) for cell in (self.rows[0] if self.rows else self.headings)]


def as_latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def _shown(value: Value) -> str:
    if isinstance(value, Mean):
        error = "" if value.error is None else f" ± {value.error:.3f}"
        return number(value.mean, 3) + error
    if isinstance(value, Estimate):
        return interval(value)
    if isinstance(value, PValue) and value < _SMALLEST_P:
        return f"< {_SMALLEST_P}"
    return number(value, 3) if isinstance(value, float) else str(value)


def _parts(value: Value) -> dict[str, object]:
    """What follows a column's heading → its cell."""
    if isinstance(value, Mean):
        return {"": value.mean, " (standard error)": value.error}
    if isinstance(value, Estimate):
        return {"": value.value, " (low)": value.low, " (high)": value.high}
    return {"": None if isinstance(value, float) and math.isnan(value) else value}


def pairs_with_pretrained(analysis: ChoiceAnalysis) -> list[PairAgreement]:
    """Each pair of annotators, and each of them with the pretrained model if there is one."""
    votes = analysis.votes
    if votes.pretrained is None:
        return analysis.annotator_pairs
    as_one_more = votes.counting_as_person(PRETRAINED_ANNOTATOR)
    pairs = AnnotatorPairs(as_one_more, Bootstrap(as_one_more)).listed()
    # Those among people are taken from the analysis, so that their intervals are the report's.
    with_model = [pair for pair in pairs if PRETRAINED_ANNOTATOR in pair.annotators]
    return [*analysis.annotator_pairs, *with_model]


def agreement_table(pairs: Sequence[PairAgreement]) -> PaperTable:
    return PaperTable(
        "agreement",
        "Agreement between each pair of annotators, with 95% bootstrap intervals.",
        ["Annotator", "With", "Items", "Agreement", "Cohen's κ"],
        [
            [
                *pair.annotators,
                pair.items,
                pair.agreement["pairwise"],
                pair.agreement["cohen_kappa"],
            ]
            for pair in pairs
        ],
    )


def distribution_table(analysis: ChoiceAnalysis) -> PaperTable:
    rows: list[list[Value]] = []
    for scheme, labels in analysis.schemes.items():
        for code, label in enumerate(analysis.labels):
            wins = labels.hard == code
            soft = labels.soft[:, code].mean()
            rows.append([scheme, label, int(wins.sum()), float(wins.mean()), float(soft)])
    return PaperTable(
        "label_distribution",
        "Under each scheme, the items that have each hard label, and the mean soft label.",
        ["Scheme", "Label", "Items", "Share of items", "Mean soft label"],
        rows,
    )


def score_tables(evaluation: Evaluation) -> Iterator[PaperTable]:
    """Those of the grid and of the predictors, as far as they were compared."""
    named = {
        model.name: [model.cell.way.title, model.cell.classifier]
        for model in sorted(evaluation.models, key=_place_of_way)
        if model.cell
    }
    by_scheme = {name: sheet.schemes for name, sheet in evaluation.scores.items()}
    schemes = list(by_scheme[evaluation.models[0].name])
    if named:
        yield PaperTable(
            "f1",
            f"F1 against the majority vote, for each way of training. {_OVER_FOLDS}",
            ["Trained on", "Classifier", *_titles(HARD_SCORES)],
            [
                [*cells, *(by_scheme[name][MAJORITY_SCHEME][score] for score in HARD_SCORES)]
                for name, cells in named.items()
            ],
        )
        yield PaperTable(
            "soft_metrics",
            f"Each way of training against each scheme's soft labels, in nats. {_OVER_FOLDS}",
            ["Against", "Trained on", "Classifier", *_titles(SOFT_SCORES)],
            [
                [scheme, *cells, *(by_scheme[name][scheme][score] for score in SOFT_SCORES)]
                for scheme in schemes
                for name, cells in named.items()
            ],
        )
    yield PaperTable(
        "predictors",
        "The predictors of lewidi: F1 against the majority vote, and the other scores against the "
        f"balanced soft labels. {_OVER_FOLDS}",
        ["Predictor", *_titles(HARD_SCORES + SOFT_SCORES)],
        [
            [
                name,
                *(own[MAJORITY_SCHEME][score] for score in HARD_SCORES),
                *(own[BALANCED_SCHEME][score] for score in SOFT_SCORES),
            ]
            for name, own in by_scheme.items()
            if name not in named
        ],
    )


def fold_table(evaluation: Evaluation) -> PaperTable:
    return PaperTable(
        "folds",
        "Each fold's scores: F1 against the majority vote, and the others against the balanced "
        "soft labels. The CSV file folds_by_scheme has those against every scheme.",
        ["Model", "Fold", *_titles(HARD_SCORES + SOFT_SCORES)],
        [
            [
                name,
                fold,
                *(sheet.schemes[MAJORITY_SCHEME][score] for score in HARD_SCORES),
                *(sheet.schemes[BALANCED_SCHEME][score] for score in SOFT_SCORES),
            ]
            for name, sheets in evaluation.by_fold.items()
            for fold, sheet in enumerate(sheets, start=1)
        ],
    )


def fold_table_by_scheme(evaluation: Evaluation) -> PaperTable:
    return PaperTable(
        "folds_by_scheme",
        "Each fold's scores against each scheme.",
        ["Model", "Against", "Fold", *_titles(SCORES)],
        [
            [name, scheme, fold, *(scores[score] for score in SCORES)]
            for name, sheets in evaluation.by_fold.items()
            for fold, sheet in enumerate(sheets, start=1)
            for scheme, scores in sheet.schemes.items()
        ],
    )


def rank_tables(evaluation: Evaluation) -> Iterator[PaperTable]:
    for question, rankings in evaluation.questions.items():
        first = next(iter(rankings.values()))
        rows: list[list[Value]] = [
            [name, *(own.ranks[name] for own in rankings.values())] for name in first.ranks
        ]
        yield PaperTable(
            f"ranks_{question}",
            f"Mean ranks of {QUESTIONS[question]}; 1 is the best. Two differ by Nemenyi's test if "
            f"they are more than {first.critical_difference:.2f} apart. The last row is Friedman's "
            "test with Iman and Davenport's correction.",
            ["", *_titles(rankings)],
            [
                *rows,
                ["p", *(PValue(own.p) for own in rankings.values())],
            ],
        )


def _titles(scores: Iterable[str]) -> list[str]:
    return [SCORES[score].title for score in scores]


def _place_of_way(model: ComparedModel) -> int:
    return WAYS.index(model.cell.way) if model.cell else len(WAYS)
