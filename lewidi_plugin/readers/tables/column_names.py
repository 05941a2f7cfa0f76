"""What a column's name suggests that it holds. No list says what a person can be called."""

import re
import unicodedata

_PERSON = re.compile(
    r"(ann|annot|annotator|anotador|annotateur|rater|coder|judge|worker|turker|labell?er|tagger"
    r"|reviewer|grader|scorer|assessor|evaluator|observer|reader|expert|person|human|student"
    r"|participant|respondent|contributor|user|username)s?"
)
#: Beside a number, as in label2, these stand for a person's answers.
_ANSWER = re.compile(r"(label|annotation|rating|vote|answer|judge?ment|code|score|value)s?")
#: Columns that hold labels, but no person's.
_VERDICT = re.compile(
    r"(gold|maj|majority|final|consensus|ground|(ground)?truth|adjudicat\w+|expected|predict\w+"
    r"|pred|merged|mean|median|average|avg|total|sum|agreement|model|hard)(label|vote)?"
)
_IDENTIFIER = re.compile(r"id|ids|idx|index|no|nr|uid|uuid|key|hash|unnamed")
#: What tools note about the work, beside the answer.
_BOOKKEEPING = re.compile(r"status|time|timestamp|seconds|duration|date|at|created|updated")
#: Within each of these, the ids of items often start again.
_PART = re.compile(r"split|fold|subset|dataset|corpus|system|generator|condition|lang|language")
_QUESTION = re.compile(r"q|qn|question|item|stimulus|statement|sentence|text|tweet|trial|case")
#: What is asked, counted or measured. The endings are those of abstract nouns and adjectives.
_MEASURE = re.compile(
    r"\w{3,}(ness|ity|ency|acy|ance|ence|tion|ment|ism|ist|phobic|ive|ful|ous|ing)"
    r"|is|has|n|num|number|count|votes|overall|round|grammar|toxic|hate|topic|class|category"
    r"|target|source|spam|rude|obscene|threat|insult|relevant|correct|valid"
)

_MAX_WORDS_IN_A_NAME = 5


def words_of(name: str) -> list[str]:
    """As in "WorkerId2" → worker, id, 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    without_accents = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced))
    return re.findall(r"[^\W\d_]+|\d+", without_accents.casefold())


def stem(name: str) -> str:
    """Equal for Ann1 and Ann23, and for coder_a and coder_b."""
    words = words_of(name)
    last = ["#"] if words and _is_a_count(words[-1]) and len(words) > 1 else words[-1:]
    return " ".join("#" if word.isdigit() else word for word in (*words[:-1], *last))


def has_person_word(name: str) -> bool:
    return _has_word(_PERSON, name)


def has_answer_word(name: str) -> bool:
    return _has_word(_ANSWER, name)


def has_verdict_word(name: str) -> bool:
    return _has_word(_VERDICT, name)


def is_verdict(name: str) -> bool:
    """Such as gold or label_maj, and unlike Rachel Gold."""
    others = [word for word in words_of(name) if not _VERDICT.fullmatch(word)]
    return has_verdict_word(name) and all(map(_ANSWER.fullmatch, others))


def is_identifier(name: str) -> bool:
    # Alone, "no" is as often a label.
    return (_has_word(_IDENTIFIER, name) and words_of(name) != ["no"]) or name.startswith("#")


def is_bookkeeping(name: str) -> bool:
    return _has_word(_BOOKKEEPING, name)


def is_a_part(name: str) -> bool:
    return _has_word(_PART, name)


def is_question(name: str) -> bool:
    """Such as Q1, item_12, or a question in full."""
    words = words_of(name)
    is_numbered = len(words) > 1 and _QUESTION.fullmatch(words[0]) and words[1].isdigit()
    return bool(is_numbered) or "?" in name or len(words) > _MAX_WORDS_IN_A_NAME


def is_measure(name: str) -> bool:
    """Such as fluency or is_toxic. It can be a name too, and so only ever leads to a question."""
    return _has_word(_MEASURE, name)


def is_title_of_a_person(name: str) -> bool:
    """Such as "annotator 2", label_b or an e-mail address."""
    is_numbered_answer = has_answer_word(name) and any(map(_is_a_count, words_of(name)))
    return not is_question(name) and ("@" in name or has_person_word(name) or is_numbered_answer)


def _is_a_count(word: str) -> bool:
    return word.isdigit() or (len(word) == 1 and word.isascii())


def _has_word(pattern: re.Pattern[str], name: str) -> bool:
    return any(pattern.fullmatch(word) for word in words_of(name))
