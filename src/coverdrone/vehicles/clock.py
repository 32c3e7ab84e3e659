"""Time comes from outside, so a simulated vehicle can be the clock."""

import time
from typing import Protocol


class Clock(Protocol):
    def now_s(self) -> float: ...

    def sleep_until(self, moment_s: float) -> None: ...


class WallClock:
    def __init__(self) -> None:
        self._start_s = time.monotonic()

    def now_s(self) -> float:
        return time.monotonic() - self._start_s

    def sleep_until(self, moment_s: float) -> None:
        time.sleep(max(moment_s - self.now_s(), 0))
