"""Finds people's names in values, in the forms that spreadsheets and file names give them."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from typing import NamedTuple

from lewidi_plugin.data.names import as_number, comparable
from lewidi_plugin.readers.tables.column_names import has_answer_word, has_person_word, words_of

EMAIL = re.compile(r"(?<![\w.+%-])[\w.+%-]+@[\w-]+(?:\.[\w-]+)+")
REDACTED = "[e-mail]"
#: For a part of a name that several people have.
SOMEONE = "someone"

_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_MARKS = r"\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0981-\u0dff"
#: A number, a word, or one character of a script that sets no spaces.
_WORD = re.compile(rf"\d+|[{_UNSPACED}]|(?:[^\W\d_{_UNSPACED}]|[{_MARKS}])+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WITHIN_A_NAME = re.compile(r"[\s._'\u2019-]*|, ")
_FILE_ENDING = re.compile(r"\.(xlsx?|ods|[ct]sv|jsonl?|txt|docx?|pdf|zip|parquet|xml)$", re.I)
_LIST_SEPARATOR = re.compile(r"(\s*[,;|/&+]\s*|\s+and\s+)")
_MOST_WORDS = 8
_SHORTEST_PART = 3

#: Titles of fields that hold nothing but people of the project.
_TEAM_TITLE = re.compile(
    r"(^| )((annotator|rater|coder|worker|labell?er|reviewer|assignee|checker|adjudicator)s?"
    r"|(assigned|reviewed|checked|annotated|labell?ed|coded|approved|rated|completed) (by|to))$"
)
#: These can as well hold a model, a language or a label.
_PERSON_TITLE = re.compile(r"by|to|authors?|owners?|editors?|lead")
_TITLE_ENDINGS = {"id", "ids", "name", "names", "email", "mail"}


def _word_list(name: str) -> frozenset[str]:
    lines = files(__package__).joinpath(name).read_text("utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


_ALSO_WORDS = _word_list("names_that_are_words.txt")
_NO_NAMES = _word_list("words_that_name_nobody.txt")


class _Word(NamedTuple):
    start: int
    end: int
    #: Without case and accents.
    plain: str


@dataclass(frozen=True)
class _Form:
    pseudonym: str
    #: Whether it can be nothing but a name, unlike "Mark" or "A1".
    is_sure: bool
    #: Whether a person is called by it alone, as by a given name.
    is_first: bool


class _Mention(NamedTuple):
    start: int
    end: int
    form: _Form


class PersonNames:
    """Replaces them with pseudonyms. A name that is also a word needs a field that names people."""

    def __init__(self, pseudonyms: Mapping[str, str], labels: Iterable[str] = ()) -> None:
        """`pseudonyms` has every name, user id and address by which a person is known."""
        self._whole = {comparable(name): new for name, new in pseudonyms.items()}
        self._labels = set(map(comparable, labels))
        self._forms: dict[str, _Form] = {}
        self._strangers = 0
        words = {name: _plain_words(name.partition("@")[0]) for name in pseudonyms}
        # What most of a team's accounts begin with is the team's name, as in acme.anna@.
        firsts = Counter(own[0] for name, own in words.items() if own[1:] and " " not in name)
        teams = {word for word, count in firsts.items() if count > max(1, firsts.total() / 2)}
        for name, own in words.items():
            self._learn(own, pseudonyms[name], teams)

    def learn_from(self, fields: Mapping[str, Collection[str]]) -> None:
        """Take in the surnames and the further people that fields such as `reviewer` give."""
        named = {
            part
            for title, values in fields.items()
            if _TEAM_TITLE.search(" ".join(_title_words(title)))
            for value in values
            for part in _LIST_SEPARATOR.split(value)[::2]
            if self._may_be_a_name(part)
        }
        # The fullest first, so that "Dora" is found to be "Dora Lead". No number follows the ABC.
        for name in sorted(named, key=lambda name: (-len(_words(name)), _digest(name))):
            known = {mention.form.pseudonym for mention in self._mentions(name)} - {SOMEONE}
            words = _plain_words(name)
            if len(known) == 1 and (words[0] in self._forms or "".join(words) in self._forms):
                self._learn(words, known.pop())
            elif len(known) < 2 and not (len(words) == 1 and words[0] in self._forms):
                self._strangers += 1
                self._learn(words, f"person-{self._strangers}")

    def in_field(
        self, title: str, values: Iterable[str], gist: Callable[[str], str] = comparable
    ) -> dict[str, str]:
        """Each value that changes → the new one. Those whose `gist` differs stay apart."""
        values = list(dict.fromkeys(values))
        mentions = {value: found for value in values if (found := self._mentions(value))}
        is_titled = self._is_titled_for_people(title, values)
        if not is_titled:
            mentions = {
                value: found
                for value, found in mentions.items()
                if comparable(value) not in self._labels
            }
        names_people = is_titled or _name_people(mentions, len(values))
        changed = {}
        for value in values:
            if is_titled:
                changed[value] = self._without_user_ids(self.in_name(value, names_people))
            elif value in mentions or "@" in value:
                changed[value] = self.in_name(value, names_people)
        return kept_apart(changed, values, gist)

    def in_name(self, value: str, names_people: bool = False) -> str:
        """One value or message. Names that are also words stay, unless it `names_people`."""
        pieces, end = [], 0
        for address in EMAIL.finditer(value):
            pieces.append(self._without_names(value[end : address.start()], names_people))
            pieces.append(self._whole.get(comparable(address[0]), REDACTED))
            end = address.end()
        return "".join([*pieces, self._without_names(value[end:], names_people)])

    def calls_by_name(self, name: str, pseudonyms: Collection[str]) -> bool:
        """Whether it has the given name of one of these people."""
        forms = (mention.form for mention in self._mentions(name))
        return any(form.is_first and form.pseudonym in pseudonyms for form in forms)

    def is_someone(self, name: str) -> bool:
        return comparable(name) in self._whole

    def _learn(self, words: Sequence[str], pseudonym: str, teams: Collection[str] = ()) -> None:
        whole = "".join(words)
        own = [word for word in words if not word.isdigit() and word not in teams]
        own = [word for word in own if not _names_nobody(word)]
        if not whole or whole.isdigit():
            return
        is_word = not own or whole in _ALSO_WORDS or _is_short("".join(own))
        self._add(whole, _Form(pseudonym, not is_word, True))
        # The letters between the digits of a crowd worker's id are no names.
        if any(word.isdigit() for word in words[:-1]):
            return
        for word in own:
            if len(word) > 1:
                is_sure = word not in _ALSO_WORDS and not _is_short(word)
                self._add(word, _Form(pseudonym, is_sure, word == own[0]))
        if len(own) > 1:
            first, last = own[0], own[-1]
            for joined in ("".join(own), first + last, last + first):
                self._add(joined, _Form(pseudonym, not _is_short(joined), True))
            # With an initial it can be any word, as Sam Lang gives "slang".
            for joined in (first[0] + last, first + last[0]):
                self._forms.setdefault(joined, _Form(pseudonym, False, True))

    def _add(self, key: str, form: _Form) -> None:
        known = self._forms.setdefault(key, form)
        if known.pseudonym != form.pseudonym:
            self._forms[key] = _Form(SOMEONE, known.is_sure or form.is_sure, known.is_first)

    def _may_be_a_name(self, value: str) -> bool:
        words = _plain_words(value)
        return (
            0 < len(words) <= _MOST_WORDS // 2
            and "@" not in value
            and not _FILE_ENDING.search(value)
            and comparable(value) not in self._labels
            and not any(word.isdigit() for word in words)
            and not _names_nobody(words[0])
        )

    def _is_titled_for_people(self, title: str, values: Collection[str]) -> bool:
        words = _title_words(title)
        if _TEAM_TITLE.search(" ".join(words)):
            return True
        if not words or not (has_person_word(words[-1]) or _PERSON_TITLE.fullmatch(words[-1])):
            return False
        # As in a field `human` that holds ratings, while the annotators have numbers too.
        unlike_labels = [value for value in values if comparable(value) not in self._labels]
        numbers = [value for value in values if as_number(value) is not None]
        return bool(unlike_labels) and all(map(self.is_someone, numbers))

    def _without_user_ids(self, value: str) -> str:
        """Numbers count as user ids only where they are a whole entry."""
        parts = _LIST_SEPARATOR.split(value)
        return "".join(
            self._whole.get(comparable(part), part) if part.strip().isdigit() else part
            for part in parts
        )

    def _mentions(self, value: str) -> list[_Mention]:
        if value.isdigit():
            return []
        words, found = _words(value), list[_Mention]()
        place = 0
        while place < len(words):
            length, form = self._longest(value, words[place : place + _MOST_WORDS])
            if form:
                found.append(_Mention(words[place].start, words[place + length - 1].end, form))
            place += length
        return found

    def _longest(self, value: str, words: Sequence[_Word]) -> tuple[int, _Form | None]:
        longest: tuple[int, _Form | None] = (1, None)
        joined = ""
        for length, word in enumerate(words, start=1):
            if length > 1 and not _WITHIN_A_NAME.fullmatch(
                value, words[length - 2].end, word.start
            ):
                break
            joined += word.plain
            if form := self._forms.get(joined):
                longest = length, form
        return longest

    def _without_names(self, value: str, names_people: bool) -> str:
        is_file = bool(_FILE_ENDING.search(value))
        mentions = self._mentions(value)
        pieces, end = [], 0
        for mention, following in zip(mentions, [*mentions[1:], None], strict=False):
            if mention.form.is_sure or names_people or (is_file and mention.form.is_first):
                stop = following.start if following else len(value)
                pieces += [value[end : mention.start], mention.form.pseudonym]
                end = _with_surname(value, mention, stop)
        return "".join([*pieces, value[end:]])


def kept_apart(
    changed: Mapping[str, str], values: Iterable[str], gist: Callable[[str], str] = str
) -> dict[str, str]:
    """The real changes, with a number added where different values would become one."""
    changed = {old: new for old, new in changed.items() if old != new}
    if not changed:
        return {}
    taken = {gist(value) for value in values if value not in changed}
    copies: Counter[str] = Counter()
    by_gist: dict[str, str] = {}
    for old in sorted(changed, key=lambda old: (_digest(gist(old)), old)):
        if gist(old) not in by_gist:
            new = plain = changed[old]
            while gist(new) in taken:
                copies[plain] += 1
                new = f"{plain} #{copies[plain] + 1}"
            taken.add(gist(new))
            by_gist[gist(old)] = new
    return {old: by_gist[gist(old)] for old in changed}


def _name_people(mentions: Mapping[str, Sequence[_Mention]], values: int) -> bool:
    """Whether so many of a field's values have a name that "Mark" is one too."""
    forms = [mention.form for found in mentions.values() for mention in found]
    if any(form.is_sure for form in forms):
        return 2 * len(mentions) > values
    # Codes such as "A" or "p1" are as often a version or a prompt.
    called = {
        form.pseudonym
        for value, found in mentions.items()
        for start, end, form in found
        if form.is_first and end - start > 1 and value[start:end].isalpha()
    }
    return len(called) > 1 and len(mentions) == values


def _with_surname(value: str, mention: _Mention, stop: int) -> int:
    """Where the name ends, if what follows looks like a surname that we were not told."""
    following = _words(value[mention.end : stop])[:1]
    if (
        not following
        or not mention.form.is_first
        or len(_words(value[mention.start : mention.end])) > 1
    ):
        return mention.end
    start, end = mention.end + following[0].start, mention.end + following[0].end
    gap, word = value[mention.end : start], value[start:end]
    is_capitalised = gap in ("", " ", "_", "-") and word.istitle()
    is_dotted = gap == "." and word.isalpha() and not _FILE_ENDING.search(f".{word}")
    is_surname = (is_capitalised or is_dotted) and not _names_nobody(following[0].plain)
    return end if is_surname else mention.end


def _title_words(title: str) -> list[str]:
    words = words_of(title)
    while words and (words[-1] in _TITLE_ENDINGS or words[-1].isdigit()):
        words.pop()
    return words


def _words(value: str) -> list[_Word]:
    return [_Word(start, end, _plain(value[start:end])) for start, end in _places(value)]


def _places(value: str) -> Iterator[tuple[int, int]]:
    for word in _WORD.finditer(value):
        start = word.start()
        for hump in _CAMEL_HUMP.split(word[0]):
            yield start, start + len(hump)
            start += len(hump)


def _plain_words(value: str) -> list[str]:
    return [word.plain for word in _words(value) if word.plain]


@lru_cache(maxsize=100_000)
def _plain(word: str) -> str:
    return "".join(words_of(word.casefold()))


def _is_short(word: str) -> bool:
    return len(word) < (_SHORTEST_PART if word.isascii() else 2)


def _names_nobody(word: str) -> bool:
    return word in _NO_NAMES or has_person_word(word) or has_answer_word(word)


def _digest(value: str) -> bytes:
    return hashlib.sha256(value.encode(errors="replace")).digest()
