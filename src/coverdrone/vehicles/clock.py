"""Time comes from outside, so a simulated vehicle can be the clock."""

import time
from collections.abc import Callable
from typing import Protocol


class Clock(Protocol):
    def now_s(self) -> float: ...

    def sleep_until(self, moment_s: float) -> None: ...


def poll_until(clock: Clock, due_s: float, every_s: float, poll: Callable[[], None]) -> None:
    """Once at least, and last of all at that moment."""
    while True:
        clock.sleep_until(min(clock.now_s() + every_s, due_s))
        is_last = clock.now_s() >= due_s - every_s / 4  # a simulated clock stops at its nearest step
        poll()
        if is_last:
            return


class WallClock:
    def __init__(self) -> None:
        self._start_s = time.monotonic()

    def now_s(self) -> float:
        return time.monotonic() - self._start_s

    def sleep_until(self, moment_s: float) -> None:
        time.sleep(max(moment_s - self.now_s(), 0))
