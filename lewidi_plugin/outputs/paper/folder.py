"""Writes the folder of `lewidi evaluate --paper`."""

from importlib.metadata import version
from pathlib import Path

from lewidi_plugin.kinds.choices.results import ChoiceAnalysis
from lewidi_plugin.models.evaluation.cross_validation import Evaluation
from lewidi_plugin.models.evaluation.folds import EVALUATION_FOLDS
from lewidi_plugin.models.external.pretrained import chosen_pretrained
from lewidi_plugin.models.learners import LEAF_SIZES, STRENGTHS, TREES
from lewidi_plugin.outputs.files.data_card import model_name
from lewidi_plugin.outputs.paper import tables
from lewidi_plugin.outputs.paper.figures import write_figures
from lewidi_plugin.outputs.paper.table import as_latex
from lewidi_plugin.outputs.templating import as_markdown, load_template
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.estimation.estimated import Estimated


def write_paper(
    folder: Path,
    analysis: ChoiceAnalysis,
    evaluation: Evaluation,
    settings: Settings,
    estimated: Estimated | None,
) -> None:
    """`estimated` is there if plans chose which items got more votes."""
    pairs = tables.pairs_with_pretrained(analysis)
    for table in (
        tables.agreement_table(pairs),
        tables.distribution_table(analysis),
        *tables.score_tables(evaluation),
        *tables.rank_tables(evaluation),
        tables.fold_table(evaluation),
    ):
        table.write(folder)
    tables.fold_table_by_scheme(evaluation).write_csv(folder)
    write_figures(folder, analysis, pairs, evaluation)
    paragraphs = _methods(analysis, evaluation, settings, estimated).split("\n\n")
    for ending, escaped in (("md", as_markdown), ("tex", as_latex)):
        text = "\n\n".join(map(escaped, paragraphs)) + "\n"
        (folder / f"methods.{ending}").write_text(text, "utf-8", errors="replace")


def _methods(
    analysis: ChoiceAnalysis,
    evaluation: Evaluation,
    settings: Settings,
    estimated: Estimated | None,
) -> str:
    """Plain text, in paragraphs. It tells only of what this run did."""
    votes = analysis.votes
    cells = [model.cell for model in evaluation.models if model.cell]
    pretrained = chosen_pretrained(settings, votes.name, votes.labels)
    has_labels = votes.pretrained is not None
    return load_template("methods.txt").render(
        analysis=analysis,
        votes=votes,
        estimated=estimated,
        evaluation=evaluation,
        learners={cell.learner for cell in cells},
        features={cell.features for cell in cells},
        ways=list(dict.fromkeys(cell.way.title for cell in cells)),
        encoder=model_name(settings.encoder),
        pretrained=model_name(pretrained.version) if pretrained and has_labels else None,
        ties=settings.ties,
        folds=EVALUATION_FOLDS,
        strengths=STRENGTHS,
        leaf_sizes=LEAF_SIZES,
        trees=TREES,
        version=version("lewidi"),
    )
