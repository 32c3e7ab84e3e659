"""Time the link with TIMESYNC, which an autopilot answers at once. A parameter's answer waits in a queue."""

from collections import deque
from statistics import median

from coverdrone.vehicles.mavlink.codec import Message
from coverdrone.vehicles.mavlink.link import Link

_KEPT = 5  # about a second's worth
_MOST_AWAITED = 20


class RoundTrips:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._awaited_ns: deque[int] = deque(maxlen=_MOST_AWAITED)
        self._last_s: deque[float] = deque(maxlen=_KEPT)

    @property
    def usual_s(self) -> float:
        return median(self._last_s or [0.0])

    @property
    def slowest_s(self) -> float:
        return max(self._last_s, default=0.0)

    def ping(self) -> None:
        self._awaited_ns.append(round(self._link.clock.now_s() * 1e9))
        self._link.send.timesync_send(0, self._awaited_ns[-1])

    def take(self, message: Message, now_s: float) -> None:
        """An answer repeats our stamp. One with no `tc1` is somebody's own request."""
        is_answer = message.get_type() == "TIMESYNC" and message.tc1 and message.ts1 in self._awaited_ns
        if is_answer and message.get_srcComponent() == self._link.component:
            self._awaited_ns.remove(message.ts1)
            self._last_s.append(now_s - message.ts1 / 1e9)
