"""Asks a chat model about texts, once for each. It serves as a pretrained model does."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.labels import Answer, as_ticks
from lewidi_plugin.data.texts import encodable
from lewidi_plugin.errors import InputError, ModelError, counted, listing
from lewidi_plugin.logs import ProgressTimer, log
from lewidi_plugin.models.chat.endpoint import Endpoint
from lewidi_plugin.models.chat.prompt import Prompt
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.models.text.vectors import (
    CHAT_REPLIES,
    OutOfTimeError,
    VectorCache,
    digest,
    normalised,
)
from lewidi_plugin.settings import ChatSettings, Settings


@dataclass(frozen=True)
class ChatModel:
    name: str
    settings: ChatSettings
    prompt: Prompt

    @classmethod
    def named(
        cls, name: str, settings: Settings, control: str, labels: Sequence[str], multiple: bool
    ) -> Self:
        if name not in settings.chat:
            raise InputError(
                f"Add a table [chat.{name}] with `url` and `model` to lewidi.toml. "
                f"The chat models there are: {listing(settings.chat)}."
            )
        own = settings.chat[name]
        guidelines = settings.for_control(control).guidelines
        return cls(name, own, Prompt(control, tuple(labels), multiple, guidelines, own.prompt))

    @property
    def version(self) -> str:
        return f"chat:{self.name}"

    def load(self) -> None:
        """This finds a missing extra or key, and calls nobody."""
        Endpoint(self.name, self.settings).close()

    def answers(
        self, texts: Sequence[str], cache: VectorCache | None, *, may_ask: bool = True
    ) -> dict[str, Answer | None]:
        """By text. None is a refusal, or a reply that is no label. Blank texts are left out, and
        unless it `may_ask`, so are those that the cache has no reply to."""
        key_of = {text: digest(text) for text in texts if text.strip()}
        replies = cache.get(self._question, list(key_of.values())) if cache else {}
        new = {key: normalised(text) for text, key in key_of.items() if key not in replies}
        if new and may_ask:
            replies |= self._ask(new, cache, known=len(replies))
        read = {reply: self.prompt.answer(reply.decode()) for reply in set(replies.values())}
        return {text: read[replies[key]] for text, key in key_of.items() if key in replies}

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
        answers = self.answers(texts, cache)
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

    @property
    def _question(self) -> str:
        """What its replies are kept under: all that they depend on, besides the text."""
        own = self.settings
        asked = ascii(
            [own.url, own.model, own.temperature, own.max_tokens, self.prompt.messages("{text}")]
        )
        return CHAT_REPLIES + hashlib.sha256(asked.encode()).hexdigest()[:32]

    def _ask(
        self, texts: Mapping[str, str], cache: VectorCache | None, known: int
    ) -> dict[str, bytes]:
        """Each reply is saved as it comes, so that whatever stops this, none is paid for twice."""
        replies: dict[str, bytes] = {}
        with closing(Endpoint(self.name, self.settings)) as endpoint:
            calls = _Calls(endpoint, self.prompt, texts, self.settings.parallel)
            log.info(
                "%s: %s to %s, after %d kept from before.",
                *(self.version, counted(len(texts), "call"), self.settings.url, known),
            )
            timer = ProgressTimer()
            for key, reply in calls.replies():
                replies[key] = encodable(reply).encode()
                try:
                    if cache:
                        cache.put(self._question, {key: replies[key]})
                except OutOfTimeError as error:
                    calls.stop(error)
                if timer.is_due():
                    log.info("%s has answered %d of %d.", self.version, len(replies), len(texts))
        return replies


class _Calls:
    """Keeps some calls under way at a time. Once stopped, it still waits for their replies."""

    def __init__(
        self, endpoint: Endpoint, prompt: Prompt, texts: Mapping[str, str], parallel: int
    ) -> None:
        self._endpoint = endpoint
        self._unasked = ((key, prompt.messages(text)) for key, text in texts.items())
        self._parallel = parallel
        self._stopped_by: BaseException | None = None

    def stop(self, reason: BaseException) -> None:
        self._stopped_by = self._stopped_by or reason

    def replies(self) -> Iterator[tuple[str, str]]:
        under_way: dict[Future[str], str] = {}
        with ThreadPoolExecutor(self._parallel) as threads:
            while True:
                room = 0 if self._stopped_by else self._parallel - len(under_way)
                for key, messages in islice(self._unasked, room):
                    under_way[threads.submit(self._endpoint.reply, messages)] = key
                if not under_way:
                    break
                try:
                    for call in wait(under_way, return_when=FIRST_COMPLETED).done:
                        yield under_way.pop(call), call.result()
                except (ModelError, KeyboardInterrupt) as error:
                    self.stop(error)
        if self._stopped_by:
            raise self._stopped_by
