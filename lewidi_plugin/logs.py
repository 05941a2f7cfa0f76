"""Logging that keeps secrets out and does not repeat itself."""

import logging
import time

from lewidi_plugin.errors import counted

PROGRESS_SECONDS = 5

log = logging.getLogger("lewidi")


def configure_logging(level: str, layout: str = "%(asctime)s %(levelname)s %(message)s") -> None:
    # Libraries stay at WARNING whatever the level: below it they print headers and bodies.
    logging.basicConfig(level=logging.WARNING, format=layout, force=True)
    for chatty in ("huggingface_hub", "urllib3"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    log.setLevel(level)


def warn_once(topic: str, message: str) -> None:
    """Log a lasting problem when it appears or changes. An empty message says that it is over."""
    log.warning("%s", message, extra={"topic": topic})


def end_warning(topic: str) -> None:
    """The problem is over, so that it is logged again if it comes back."""
    warn_once(topic, "")


class ProgressTimer:
    """Tells long work when to say how far it has come."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._said_at = self._started

    def is_due(self) -> bool:
        now = time.monotonic()
        if now < self._said_at + PROGRESS_SECONDS:
            return False
        self._said_at = now
        return True

    def time_left(self, done: int, total: int) -> str:
        seconds = (time.monotonic() - self._started) * (total - done) / done
        if seconds > 120:
            return counted(round(seconds / 60), "minute")
        return counted(round(seconds), "second")


class _RepeatFilter(logging.Filter):
    """Drops a record that repeats the last one on its topic."""

    def __init__(self) -> None:
        super().__init__()
        self.last_messages: dict[str, str] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        topic = getattr(record, "topic", None)
        if topic is None:
            return True
        message = record.getMessage()
        is_news = message != "" and message != self.last_messages.get(topic)
        self.last_messages[topic] = message
        return is_news


repeat_filter = _RepeatFilter()
log.addFilter(repeat_filter)
