"""People type one name in several ways: Positive and positive, Ann1 and "ANN1."."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from lewidi_plugin.data.answers import LABEL, Answers
from lewidi_plugin.data.labels import Answer, as_ticks
from lewidi_plugin.data.names import _AS_FLOAT, name_gist
from lewidi_plugin.errors import AmbiguousError, Caution, Remedy, listing
from lewidi_plugin.readers.source_file import ReadOptions


def with_one_spelling(answers: Answers, options: ReadOptions) -> Answers:
    """Give annotators, labels and items their declared or most frequent form, and say so."""
    answers = _unified(answers, "annotator", "If they are different people, rename them.")
    for name, question in answers.label_questions.items():
        own = options.settings.for_control(name)
        declared = own.labels or question.labels or ()
        kept = [*declared, *own.renamed_labels] if declared else []
        answers = _unified(answers, LABEL + name, "To keep them apart, list --labels.", kept)
    return _with_unified_items(answers, asks=options.reading.key is None)


def _unified(answers: Answers, column: str, advice: str, declared: Sequence[str] = ()) -> Answers:
    given = answers.rows[column]
    counts: Counter[str] = Counter()
    for answer, count in given.value_counts().to_dict().items():
        counts.update(dict.fromkeys(as_ticks(answer), count))  # type: ignore[arg-type]
    usual = _declared_spellings(counts, declared) if declared else _usual_spellings(counts)
    if not usual:
        return answers

    def respelled(answer: Answer) -> Answer:
        if isinstance(answer, str):
            return usual.get(answer, answer)
        return frozenset(usual.get(option, option) for option in answer)

    rows = answers.rows.assign(**{column: given.map(respelled, na_action="ignore")})
    if declared:
        return replace(answers, rows=rows)
    return replace(answers, rows=rows, cautions=(*answers.cautions, _about(usual, advice)))


def _by_gist(names: Iterable[str]) -> dict[str, list[str]]:
    spellings = defaultdict(list)
    for name in names:
        spellings[name_gist(name)].append(name)
    return spellings


def _usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Each rarer spelling → the most frequent one. But 1 comes before 1.0."""
    names = sorted(counts, key=lambda name: (bool(_AS_FLOAT.fullmatch(name)), -counts[name], name))
    return {rare: usual for usual, *others in _by_gist(names).values() for rare in others}


def _declared_spellings(names: Iterable[str], declared: Sequence[str]) -> dict[str, str]:
    spellings = _by_gist(dict.fromkeys(declared))
    fitting = {name: spellings.get(name_gist(name), []) for name in names}
    return {name: own[0] for name, own in fitting.items() if len(own) == 1 and own[0] != name}


def _about(usual: Mapping[str, str], advice: str) -> Caution:
    rare = next(iter(usual))
    message = f"Read {listing(usual)} as other spellings, {rare!r} as {usual[rare]!r}. {advice}"
    return Caution("spelling", message)


def _with_unified_items(answers: Answers, asks: bool) -> Answers:
    """Generated ids do differ in case alone, so it takes more than that to join two items."""
    items = answers.data.index.astype("str")
    gists = items.str.normalize("NFKC").str.lower().str.replace(r"\.0*$", "", regex=True)
    alike = items[gists.duplicated(keep=False)]
    if alike.empty:
        return answers
    rows = answers.rows.loc[answers.rows["item"].isin(alike), ["item", "annotator"]]
    voters = rows.dropna().drop_duplicates()
    voters = voters.assign(item=voters["item"].map(name_gist))
    labelled_twice = set(voters["item"][voters.duplicated()])
    text_of = (
        answers.data.reindex(index=alike, columns=["text"])["text"].dropna().astype("str").to_dict()
    )

    usual, apart = {}, []
    for gist, names in _by_gist(sorted(alike, key=lambda name: (len(name), name))).items():
        texts = [text_of[name] for name in names if name in text_of]
        if len(names) == 1 or len(set(texts)) > 1 or gist in labelled_twice:
            apart += names
        elif len(texts) == len(names) or gist.isdigit():
            usual.update(dict.fromkeys(names[1:], names[0]))
        elif asks:
            raise AmbiguousError(
                f"{answers.source}: the items {listing(names)} differ only in spelling. If they "
                "are one item, spell them alike.",
                [Remedy("they are different items", ["--key", "item"])],
            )
    cautions = list(answers.cautions)
    if usual:
        cautions.append(_about(usual, "If they are different items, rename them."))
    if apart:
        message = f"The items {listing(apart, 4)} are spelled alike, and count as different ones."
        cautions.append(Caution("spelling", message))

    def joined(table: pd.DataFrame) -> pd.DataFrame:
        return table.rename(index=usual).groupby(level=0, sort=False).first()

    return replace(
        answers,
        rows=answers.rows.assign(item=answers.rows["item"].replace(usual)),
        data=joined(answers.data),
        texts=joined(answers.texts),
        cautions=tuple(cautions),
    )
