"""What stands in a manuscript's tables."""

from collections.abc import Iterable, Iterator, Sequence

from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR
from lewidi_plugin.kinds.choices.results import ChoiceAnalysis
from lewidi_plugin.models.evaluation.compared_models import ComparedModel
from lewidi_plugin.models.evaluation.cross_validation import Evaluation
from lewidi_plugin.models.evaluation.grid import WAYS
from lewidi_plugin.models.evaluation.scores import HARD_SCORES, SOFT_SCORES
from lewidi_plugin.outputs.paper.table import PaperTable, PValue, Value
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.agreement.annotator_pairs import AnnotatorPairs, PairAgreement
from lewidi_plugin.stats.bootstrap import Bootstrap
from lewidi_plugin.telling.wording import QUESTIONS, SCORES

_OVER_FOLDS = "Mean ± standard error over the folds."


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
