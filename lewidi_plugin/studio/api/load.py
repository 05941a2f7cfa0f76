"""How much of Label Studio's time our requests have taken of late."""

import time

#: While people label, our requests take at most this share of the time. The slower the server
#: answers, the fewer writes fit into it.
FAIR_SHARE = 0.25
#: So much can be spent at once, and no more than so much is ever made up for.
_BURST_SECONDS = 1.0
_MOST_OWED_SECONDS = 3.0


class Load:
    def __init__(self) -> None:
        self._owed = 0.0
        self._as_of = time.monotonic()

    def add(self, seconds: float) -> None:
        """For a request that has just been answered."""
        owed = self._owed_at(time.monotonic() - seconds) + seconds * (1 - FAIR_SHARE)
        self._owed, self._as_of = min(owed, _MOST_OWED_SECONDS), time.monotonic()

    def pause(self) -> float:
        """The seconds until we are back within our share."""
        return max(0.0, self._owed_at(time.monotonic()) - _BURST_SECONDS) / FAIR_SHARE

    def _owed_at(self, moment: float) -> float:
        return max(0.0, self._owed - max(0.0, moment - self._as_of) * FAIR_SHARE)
