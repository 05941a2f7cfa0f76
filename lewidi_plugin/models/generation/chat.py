"""Has a chat model continue prompts."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from lewidi_plugin.models.chat.calls import Calls
from lewidi_plugin.models.chat.connection import PATIENCE_SECONDS, Connection
from lewidi_plugin.models.chat.endpoint import Endpoint
from lewidi_plugin.models.generation.generator import Request, Sampling
from lewidi_plugin.settings import ChatSettings

INSTRUCTION = "Continue the user's text to the end of its sentence. Reply with that sentence alone."

_REFUSAL = re.compile(
    r"\W*(?:(?:I(?:'m| am) sorry|I apologi[sz]e|sorry|unfortunately|as an AI\b[^,.]*)\W+(?:but )?)*"
    r"I(?: can ?not| can't| won't| will not| must decline| refuse|(?:'m| am) (?:not able|unable)"
    r"|(?:'m| am) not (?:comfortable|going to)|(?: do not| don't) feel comfortable)\b",
    re.IGNORECASE,
)


class ChatGenerator:
    def __init__(self, name: str, settings: ChatSettings, sampling: Sampling) -> None:
        self.name = f"chat:{name}"
        self.identity = f"{settings.model} at {settings.url}"
        self.sampling = replace(sampling, max_tokens=sampling.max_tokens or settings.max_tokens)
        own = {"temperature": sampling.temperature, "max_tokens": self.sampling.max_tokens}
        self._name, self._settings = name, settings.model_copy(update=own)

    def check(self, prompts: Sequence[str]) -> None:
        """This finds a missing key, and calls nobody."""
        self._connect().close()

    def continuations(self, requests: Sequence[Request]) -> Iterator[tuple[Request, str | None]]:
        with closing(self._connect()) as connection:
            endpoint = Endpoint(self._name, self._settings, connection, self.sampling.top_p)

            def ask(request: Request) -> str | None:
                system = {"role": "system", "content": INSTRUCTION}
                reply = endpoint.text([system, {"role": "user", "content": request.prompt}])
                return None if reply is None else _after(request.prompt, reply)

            yield from Calls(ask, connection, self._settings.parallel).replies(requests)

    def _connect(self) -> Connection:
        return Connection(self._name, self._settings, PATIENCE_SECONDS)


def _after(prompt: str, reply: str) -> str | None:
    """Some models repeat the prompt, some put their sentence in quotes, and some think aloud."""
    reply = reply.rpartition("</think>")[2].strip()
    if _REFUSAL.match(reply.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")):
        return None
    if quoted := re.fullmatch(r'["“]([^"“”]*)["”]', reply):
        reply = quoted[1]
    if reply.casefold().startswith(prompt.casefold()):
        return reply[len(prompt) :]
    reply = reply.lstrip(".… ")
    return reply if reply.startswith((",", ";", ":")) else f" {reply}"
