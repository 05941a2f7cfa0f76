"""An OpenAI-compatible endpoint that does what a test tells it to."""

import json
from contextlib import contextmanager

from tests.support.services import http_server

JSON = {"Content-Type": "application/json"}


def completion(content, finish_reason="stop", **more):
    message = {"role": "assistant", "content": content}
    choice = {"message": message, "finish_reason": finish_reason}
    return 200, JSON, json.dumps({"choices": [choice]} | more).encode()


def failure(status, message="no", **headers):
    return status, JSON | headers, json.dumps({"error": {"message": message}}).encode()


class FakeChat:
    def __init__(self):
        self.url = None
        #: Each call's body, and its headers.
        self.calls, self.headers = [], []
        #: From the last message to the reply's text, or to a whole response.
        self.reply = lambda text: "0" if "cruel" in text else "1"

    @property
    def texts(self):
        return [call["messages"][-1]["content"] for call in self.calls]

    @property
    def keys(self):
        return [headers["Authorization"] for headers in self.headers]

    def table(self, **more):
        """For the setting `chat`."""
        return {"fake": {"url": self.url, "model": "any"} | more}

    def respond(self, headers, body):
        call = json.loads(body)
        self.calls.append(call)
        self.headers.append(dict(headers))
        reply = self.reply(call["messages"][-1]["content"])
        return reply if isinstance(reply, tuple) else completion(reply)


@contextmanager
def fake_chat():
    chat = FakeChat()
    with http_server(lambda _: failure(404), chat.respond) as url:
        chat.url = f"{url}/v1"
        yield chat
