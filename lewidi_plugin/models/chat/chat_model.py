"""Asks a chat model about texts, once for each. It serves as a pretrained model does."""

import hashlib
import unicodedata
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Self

import numpy as np

from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.labels import Answer, as_ticks
from lewidi_plugin.data.texts import encodable
from lewidi_plugin.errors import InputError, ModelError, counted
from lewidi_plugin.logs import ProgressTimer, log, warn_once
from lewidi_plugin.models.chat.calls import Calls
from lewidi_plugin.models.chat.connection import PATIENCE_SECONDS, Connection
from lewidi_plugin.models.chat.endpoint import Endpoint, NoReply
from lewidi_plugin.models.chat.prompt import Prompt
from lewidi_plugin.models.masking import mask_terms
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.models.text.vectors import CHAT_REPLIES, MemoryCache, OutOfTimeError, VectorCache
from lewidi_plugin.settings import ChatSettings, Settings

#: By text.
Replies = dict[str, str | NoReply]

_OLLAMA_PORT = ":11434"
#: In tokens, of which each has at least a byte.
_OLLAMAS_LEAST_DEFAULT_CONTEXT = 2048

_REMEDIES = {
    NoReply.CUT_OFF: "its reply was cut off. Raise its `max_tokens`",
    NoReply.TOO_LONG: "the server's context is too small. Raise it: OLLAMA_CONTEXT_LENGTH for "
    "Ollama, --max-model-len for vLLM, --ctx-size for llama.cpp",
}


def as_sent(text: str) -> str:
    return unicodedata.normalize("NFC", encodable(text)).strip()


class KeptReplies:
    """The cache replaces nothing, so each kind of outcome has a shelf, and the best one counts."""

    def __init__(self, cache: VectorCache, settings: ChatSettings, prompt: Prompt) -> None:
        self._cache = cache
        self._settings = settings
        self._prompt = prompt

    def get(self, texts: Sequence[str]) -> Replies:
        found: Replies = dict(self._on(self._shelf(None), texts))
        missing = [text for text in texts if text not in found]
        for reason in (NoReply.TOO_LONG, NoReply.CUT_OFF):
            found |= dict.fromkeys(self._on(self._shelf(reason), missing), reason)
        return found | self._of_earlier_releases(missing)

    def put(self, text: str, reply: str | NoReply) -> None:
        if isinstance(reply, str):
            self._cache.put(self._shelf(None), {_key(text): encodable(reply).encode()})
        # A cache with a deadline takes a write for progress, and would be asked again without end.
        elif not self._on(self._shelf(reply), [text]):
            self._cache.put(self._shelf(reply), {_key(text): b""})

    def _of_earlier_releases(self, texts: Sequence[str]) -> dict[str, str]:
        """Those kept a server's error as an empty reply, and a reply to a cut prompt as any."""
        replies = self._on(self._name(self._settings.max_tokens), texts)
        return {text: reply for text, reply in replies.items() if reply and not self._may_cut(text)}

    def _may_cut(self, text: str) -> bool:
        size = sum(len(encodable(one["content"]).encode()) for one in self._prompt.messages(text))
        return _OLLAMA_PORT in self._settings.url and size > _OLLAMAS_LEAST_DEFAULT_CONTEXT

    def _on(self, shelf: str, texts: Sequence[str]) -> dict[str, str]:
        text_of = {_key(text): text for text in texts}
        stored = self._cache.get(shelf, list(text_of))
        return {text_of[key]: reply.decode() for key, reply in stored.items()}

    def _shelf(self, reason: NoReply | None) -> str:
        """A whole reply does not depend on `max_tokens`, so changing that does not ask again."""
        return self._name([reason.value, self._settings.max_tokens] if reason else "whole")

    def _name(self, limit: object) -> str:
        own = self._settings
        asked = ascii([own.url, own.model, own.temperature, limit, self._prompt.messages("{text}")])
        return CHAT_REPLIES + hashlib.sha256(asked.encode()).hexdigest()[:32]


def _key(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


@dataclass(frozen=True)
class ChatModel:
    name: str
    settings: ChatSettings
    prompt: Prompt
    mask_terms: tuple[str, ...] = ()
    #: The longest that it waits for a busy server before the next try.
    patience_seconds: float = PATIENCE_SECONDS

    @classmethod
    def named(
        cls, name: str, settings: Settings, control: str, labels: Sequence[str], multiple: bool
    ) -> Self:
        own = settings.chat_named(name)
        guidelines = settings.for_control(control).guidelines
        prompt = Prompt(control, tuple(labels), multiple, guidelines, own.prompt)
        return cls(name, own, prompt, tuple(settings.mask_terms))

    @property
    def version(self) -> str:
        return f"chat:{self.name}"

    def load(self) -> None:
        """This finds a missing key, and calls nobody."""
        self._connect().close()

    def answers(
        self, texts: Sequence[str], cache: VectorCache | None, *, may_ask: bool = True
    ) -> dict[str, Answer | None]:
        """By text. None is a refusal, or a reply that is no label. Blank texts are left out, and
        unless it `may_ask`, so are those that the cache has no reply to."""
        replies = self._replies(texts, cache, may_ask)
        if may_ask and set(replies.values()) == {NoReply.TOO_LONG}:
            remedy = _REMEDIES[NoReply.TOO_LONG]
            raise ModelError(f"The chat model {self.name!r} could read no text, as {remedy}.")
        return self._read(replies)

    def predict(
        self,
        texts: Sequence[str],
        cache: VectorCache | None = None,
        *,
        unseen_as: Sequence[str] | None = None,
        per_member: bool = False,
    ) -> Prediction:
        """Its answer gets all the probability. Where it has none, it abstains."""
        labels, multiple = self.prompt.labels, self.prompt.multiple
        answers = self._read(self._replies(texts, cache, may_ask=True))
        soft = np.full((len(texts), len(labels)), 0.5 if multiple else 1 / len(labels))
        abstains = np.ones(len(texts), dtype=bool)
        for row, text in enumerate(texts):
            if (answer := answers.get(text)) is not None:
                soft[row] = [label in as_ticks(answer) for label in labels]
                abstains[row] = False
        prediction = Prediction.likeliest(labels, soft, multiple)
        prediction.hard[abstains] = MISSING
        return prediction

    def to_bytes(self) -> bytes:
        # A file that named an address and a key's variable could send that key anywhere.
        raise InputError("A chat model is not stored in a file. Name it in the settings.")

    def _connect(self) -> Connection:
        return Connection(self.name, self.settings, self.patience_seconds)

    def _read(self, replies: Replies) -> dict[str, Answer | None]:
        read = {
            reply: None if isinstance(reply, NoReply) else self.prompt.answer(reply)
            for reply in set(replies.values())
        }
        return {text: read[reply] for text, reply in replies.items()}

    def _replies(self, texts: Sequence[str], cache: VectorCache | None, may_ask: bool) -> Replies:
        sent = {text: as_sent(mask_terms(text, self.mask_terms)) for text in texts if text.strip()}
        distinct = list(dict.fromkeys(sent.values()))
        kept = KeptReplies(cache or MemoryCache(), self.settings, self.prompt)
        replies = self._to_each(distinct, kept) if may_ask else kept.get(distinct)
        return {text: replies[form] for text, form in sent.items() if form in replies}

    def _to_each(self, texts: Sequence[str], kept: KeptReplies) -> Replies:
        """The shortest text that was too long is asked again, to learn if the context has grown."""
        replies = kept.get(texts)
        too_long = sorted((text for text in replies if replies[text] is NoReply.TOO_LONG), key=len)
        new = [text for text in texts if text not in replies]
        replies |= self._ask(new + too_long[:1], kept, known=len(replies))
        if too_long and replies[too_long[0]] is not NoReply.TOO_LONG:
            replies |= self._ask(too_long[1:], kept, known=len(replies) - len(too_long[1:]))
        outcomes = list(replies.values())
        for reason, remedy in _REMEDIES.items():
            if count := outcomes.count(reason):
                message = f"{self.version} has no vote on {counted(count, 'text')}, as {remedy}."
                warn_once(f"{reason.value} {self.name}", message)
        return replies

    def _ask(self, texts: Sequence[str], kept: KeptReplies, known: int) -> Replies:
        """Each reply is saved as it comes, so that whatever stops this, none is paid for twice."""
        replies: Replies = {}
        if not texts:
            return replies
        with closing(self._connect()) as connection:
            endpoint = Endpoint(self.name, self.settings, connection)
            calls: Calls[str, str | NoReply] = Calls(
                lambda text: endpoint.reply(self.prompt.messages(text)),
                connection,
                self.settings.parallel,
            )
            log.info(
                "%s: %s to %s, after %d kept from before.",
                *(self.version, counted(len(texts), "call"), self.settings.url, known),
            )
            timer = ProgressTimer()
            for text, reply in calls.replies(texts):
                replies[text] = reply
                try:
                    kept.put(text, reply)
                except OutOfTimeError as error:
                    calls.stop(error)
                if timer.is_due():
                    log.info("%s has answered %d of %d.", self.version, len(replies), len(texts))
        return replies
