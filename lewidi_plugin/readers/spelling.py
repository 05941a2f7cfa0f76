"""People type one name in several ways: Positive and positive, Ann1 and "ANN1."."""

import unicodedata
from collections import defaultdict
from dataclasses import replace

from lewidi_plugin.data.answers import LABEL, Answers
from lewidi_plugin.data.names import comparable
from lewidi_plugin.errors import Caution, listing
from lewidi_plugin.settings import Settings


def name_gist(name: str) -> str:
    """What is left of a name without its case, spacing, character width and full stop."""
    return comparable(unicodedata.normalize("NFKC", name)).rstrip(".") or name


def with_one_spelling(answers: Answers, settings: Settings) -> Answers:
    """Give annotators and undeclared labels their most frequent form, and say so."""
    answers = _unified(answers, "annotator", "If they are different people, rename them.")
    for name, question in answers.questions.items():
        if not (question.labels or settings.for_control(name).labels):
            answers = _unified(answers, LABEL + name, "To keep them apart, list --labels.")
    return replace(answers, cautions=(*answers.cautions, *_about_items(answers)))


def _unified(answers: Answers, column: str, advice: str) -> Answers:
    counts = answers.rows[column].value_counts().to_dict()
    names = [name for name in counts if isinstance(name, str)]
    spellings = defaultdict(list)
    for name in sorted(names, key=lambda name: (-counts[name], name)):
        spellings[name_gist(name)].append(name)
    usual = {
        rare: most_frequent for most_frequent, *others in spellings.values() for rare in others
    }
    if not usual:
        return answers
    rare = next(iter(usual))
    message = f"Read {listing(usual)} as other spellings, {rare!r} as {usual[rare]!r}. {advice}"
    return replace(
        answers,
        rows=answers.rows.assign(**{column: answers.rows[column].replace(usual)}),
        cautions=(*answers.cautions, Caution("spelling", message)),
    )


def _about_items(answers: Answers) -> list[Caution]:
    """Generated ids do differ in case alone, so items are never merged for their spelling."""
    items = answers.data.index.astype("str")
    gists = items.str.normalize("NFKC").str.lower().str.replace(r"\.0*$", "", regex=True)
    alike = items[gists.duplicated(keep=False)]
    if alike.empty:
        return []
    message = f"The items {listing(alike, 4)} differ only in spelling, and count as different ones."
    return [Caution("spelling", message)]
