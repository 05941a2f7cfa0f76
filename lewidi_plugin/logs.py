"""Logging that keeps secrets out and does not repeat itself."""

import logging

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


class _News(logging.Filter):
    """Drops a record that repeats the last one on its topic."""

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[str, str] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if (topic := getattr(record, "topic", None)) is None:
            return True
        last, self._last[topic] = self._last.get(topic), record.getMessage()
        return self._last[topic] not in (last, "")


news = _News()
log.addFilter(news)
