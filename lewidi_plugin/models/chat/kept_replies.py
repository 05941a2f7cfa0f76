"""A chat model's replies in the cache, each under all that it depends on."""

import hashlib
import unicodedata
from collections.abc import Sequence

from lewidi_plugin.data.texts import encodable
from lewidi_plugin.models.chat.endpoint import NoReply
from lewidi_plugin.models.chat.prompt import Prompt
from lewidi_plugin.models.text.vectors import CHAT_REPLIES, VectorCache
from lewidi_plugin.settings import ChatSettings

#: By text.
Replies = dict[str, str | NoReply]

_OLLAMA_PORT = ":11434"
#: In tokens, of which each has at least a byte.
_OLLAMAS_LEAST_DEFAULT_CONTEXT = 2048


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
