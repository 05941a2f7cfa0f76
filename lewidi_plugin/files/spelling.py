"""People type one name in several ways: Positive and positive, Ann1 and ANN1."""

from collections import defaultdict
from dataclasses import replace

from lewidi_plugin.answers import Answers
from lewidi_plugin.errors import Caution, listing
from lewidi_plugin.labels import fold


def unify_spelling(answers: Answers, column: str, advice: str) -> Answers:
    """Give names that differ only in case or spacing their most frequent form, and say so."""
    forms = defaultdict(list)
    counts = answers.rows[column].value_counts()
    for name in sorted(
        (n for n in counts.index if isinstance(n, str)), key=lambda n: (-counts[n], n)
    ):
        forms[fold(name)].append(name)
    usual = {rare: names[0] for names in forms.values() for rare in names[1:]}
    if not usual:
        return answers
    rare = next(iter(usual))
    message = f"Read {listing(usual)} as other spellings, {rare!r} as {usual[rare]!r}. {advice}"
    return replace(
        answers,
        rows=answers.rows.assign(**{column: answers.rows[column].replace(usual)}),
        cautions=(*answers.cautions, Caution("spelling", message)),
    )
