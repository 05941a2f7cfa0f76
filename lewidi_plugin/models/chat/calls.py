"""Keeps some calls under way at a time. Once stopped, it still waits for their replies."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Generic, TypeVar

from lewidi_plugin.errors import ModelError
from lewidi_plugin.models.chat.connection import Connection

Question = TypeVar("Question")
Reply = TypeVar("Reply")


class Calls(Generic[Question, Reply]):
    def __init__(
        self, ask: Callable[[Question], Reply], connection: Connection, parallel: int
    ) -> None:
        self._ask = ask
        self._connection = connection
        self._parallel = parallel
        self._stopped_by: BaseException | None = None

    def stop(self, reason: BaseException) -> None:
        self._stopped_by = self._stopped_by or reason
        self._connection.give_up()

    def replies(self, questions: Iterable[Question]) -> Iterator[tuple[Question, Reply]]:
        unasked = iter(questions)
        under_way: dict[Future[Reply], Question] = {}
        with ThreadPoolExecutor(self._parallel) as threads:
            while True:
                room = 0 if self._stopped_by else self._parallel - len(under_way)
                for question in islice(unasked, room):
                    under_way[threads.submit(self._ask, question)] = question
                if not under_way:
                    break
                try:
                    for call in wait(under_way, return_when=FIRST_COMPLETED).done:
                        yield under_way.pop(call), call.result()
                except (ModelError, KeyboardInterrupt) as error:
                    self.stop(error)
        if self._stopped_by:
            raise self._stopped_by
