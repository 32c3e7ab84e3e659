"""Time a link by stamps that the vehicle echoes at once."""

from collections import deque
from statistics import median

_MOST_AWAITED = 40  # 4 s of pings, or more


class RoundTrips:
    def __init__(self, kept: int, unanswered_s: float) -> None:
        """`unanswered_s` stands for the round trip until the first echo."""
        self._awaited_ns = deque[int](maxlen=_MOST_AWAITED)
        self._last_s = deque[float](maxlen=kept)
        self._unanswered_s = unanswered_s

    @property
    def usual_s(self) -> float:
        return median(self._last_s or [self._unanswered_s])

    @property
    def slowest_s(self) -> float:
        return max(self._last_s, default=self._unanswered_s)

    def stamp_ns(self, now_s: float) -> int:
        """To send now."""
        self._awaited_ns.append(round(now_s * 1e9))
        return self._awaited_ns[-1]

    def take_echo(self, stamp_ns: int, now_s: float) -> bool:
        """Returns whether that stamp was awaited."""
        if stamp_ns not in self._awaited_ns:
            return False
        self._awaited_ns.remove(stamp_ns)
        self._last_s.append(now_s - stamp_ns / 1e9)
        return True
