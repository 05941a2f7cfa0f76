"""What a column's name suggests that it holds. It is evidence, and never decides alone."""

import re
import unicodedata
from functools import cache
from importlib.resources import files

from lewidi_plugin.data.names import comparable

_PERSON = re.compile(
    r"(ann|annot|annotator|anotador|annotateur|rater|coder|judge|worker|turker|labell?er|tagger"
    r"|reviewer|grader|scorer|assessor|evaluator|observer|reader|expert|person|human|student"
    r"|participant|respondent|contributor|user)s?"
)
#: Beside a number, as in label2, these stand for a person's answers.
_ANSWER = re.compile(r"(label|annotation|rating|vote|answer|judge?ment|code|score)s?")
#: Columns that hold labels, but no person's.
_VERDICT = re.compile(
    r"(gold|majority|final|consensus|(ground)?truth|adjudicat\w+|expected|predict\w+|pred|merged"
    r"|mean|median|average|avg|total|sum|agreement|model|hard)(label|vote)?"
)
_IDENTIFIER = re.compile(r"id|ids|idx|index|no|nr|uid|uuid|key|hash|unnamed")
_QUESTION = re.compile(r"q|qn|question|item|stimulus|statement|sentence|text|tweet|trial|case")
#: What is asked or measured, and the usual labels. The endings are those of abstract nouns.
_MEASURE = re.compile(
    r"\w{3,}(ness|ity|ency|acy|ance|ence|tion|sion|ment|ism|ive|ful)"
    r"|is|has|n|num|number|count|length|age|year|time|seconds|price|weight|stars|overall|round"
    r"|difficulty|grammar|pos|neg|neu|neutral|yes|no|maybe|true|false|other|none|toxic|hate|spam|abuse"
    r"|insult|threat|obscene|anger|joy|fear|surprise|disgust|topic|class|category|target|source"
)

_MAX_WORDS_IN_A_NAME = 5


def words_of(name: str) -> list[str]:
    """As in "WorkerId2" → worker, id, 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    without_accents = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced))
    return re.findall(r"[^\W\d_]+|\d+", without_accents.casefold())


def stem(name: str) -> str:
    """Equal for Ann1 and Ann23."""
    return re.sub(r"\d+", "0", comparable(name))


def has_person_word(name: str) -> bool:
    return _has_word(_PERSON, name)


def is_identifier(name: str) -> bool:
    # Alone, "no" is as often a label.
    return (_has_word(_IDENTIFIER, name) and words_of(name) != ["no"]) or name.startswith("#")


def is_verdict(name: str) -> bool:
    return _has_word(_VERDICT, name)


def has_answer_word(name: str) -> bool:
    return _has_word(_ANSWER, name)


def is_question(name: str) -> bool:
    """Such as Q1, item_12, or a question in full."""
    words = words_of(name)
    is_numbered = len(words) > 1 and _QUESTION.fullmatch(words[0]) and words[1].isdigit()
    return bool(is_numbered) or "?" in name or len(words) > _MAX_WORDS_IN_A_NAME


def is_measure(name: str) -> bool:
    """Such as fluency, is_toxic or age."""
    return _has_word(_MEASURE, name)


def is_given_name(name: str) -> bool:
    return not _given_names().isdisjoint(words_of(name))


def is_title_of_a_person(name: str) -> bool:
    """Such as "annotator 2", label_b, A3, B or an e-mail address."""
    words = words_of(name)
    if not words or is_question(name):
        return False
    if "@" in name or has_person_word(name):
        return True
    is_short = [word.isdigit() or (len(word) == 1 and word.isascii()) for word in words]
    return (all(is_short) and not words[0].isdigit()) or (has_answer_word(name) and any(is_short))


def _has_word(pattern: re.Pattern[str], name: str) -> bool:
    return any(pattern.fullmatch(word) for word in words_of(name))


@cache
def _given_names() -> frozenset[str]:
    return frozenset(files(__package__).joinpath("given_names.txt").read_text("utf-8").split())
