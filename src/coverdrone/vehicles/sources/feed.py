"""Hand a source's ranges on as they come. The feed is a clock, so it listens whenever a vehicle waits."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import Protocol

from coverdrone.core.drone_file import DroneFile
from coverdrone.core.errors import InputError
from coverdrone.core.notices import notify
from coverdrone.vehicles.clock import Clock, WallClock
from coverdrone.vehicles.sources.lines import LineSource
from coverdrone.vehicles.sources.text import listed
from coverdrone.vehicles.wire import open_wire

_POLL_S = 0.01  # in which a spinning body turns by about 1°
_FIRST_RANGE_S = 5  # many boards start afresh when their port is opened
_MOST_QUOTED = 60  # characters


class RangeSource(Protocol):
    def read(self) -> Mapping[str, float]:
        """Metres by sensor name, of those that have measured since the last call. `inf` is clear, `nan` invalid."""


class _UsersSource:
    """Nothing that a user's object does may stop a landing. While it fails, there are no ranges."""

    def __init__(self, source: RangeSource, names: list[str]) -> None:
        self._source = source
        self._names = names
        self.trouble = ""

    def read(self) -> dict[str, float]:
        try:
            ranges_m = {name: float(range_m) for name, range_m in self._source.read().items()}
            for name in ranges_m.keys() - set(self._names):
                raise ValueError(f"it gave a range for {name!r}, and this drone has {listed(self._names)}")
        except Exception as error:
            self.trouble = f"{type(error).__name__}: {error}"
            return {}
        return {name: range_m if range_m > 0 else math.nan for name, range_m in ranges_m.items()}


class _InBackground:
    """A driver may wait for its measurement, and the flight may not."""

    def __init__(self, source: RangeSource) -> None:
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._ranges_m: dict[str, float] = {}
        threading.Thread(target=self._listen, args=(source,), daemon=True).start()

    def _listen(self, source: RangeSource) -> None:
        while not self._closed.wait(_POLL_S):
            ranges_m = source.read()
            with self._lock:
                self._ranges_m |= ranges_m

    def read(self) -> dict[str, float]:
        with self._lock:
            ranges_m = self._ranges_m
            self._ranges_m = {}
        return ranges_m

    def close(self) -> None:
        self._closed.set()


class RangeFeed:
    def __init__(self, source: RangeSource, clock: Clock) -> None:
        self._source = source
        self._clock = clock
        self.now_s = clock.now_s
        self.hear: Callable[[str, float], None] = lambda name, range_m: None

    def sleep_until(self, moment_s: float) -> None:
        step_s = self.now_s()
        while True:
            step_s = min(step_s + _POLL_S, moment_s)
            self._clock.sleep_until(step_s)
            for name, range_m in self._source.read().items():
                self.hear(name, range_m)
            if step_s >= moment_s:
                return

    def listen_to_ranges(self, seconds: float) -> Iterator[tuple[str, float]]:
        """As a vehicle's."""
        self._source.read()  # what came before is of some other distance
        end_s = self.now_s() + seconds
        while self.now_s() < end_s:
            self._clock.sleep_until(self.now_s() + _POLL_S)
            yield from self._source.read().items()


@contextmanager
def open_feed(ranges: str | RangeSource, drone: DroneFile, clock: Clock) -> Iterator[RangeFeed]:
    """From an address or an object, once its first range has come."""
    with ExitStack() as stack:
        if isinstance(ranges, str):
            lines = LineSource(stack.enter_context(closing(open_wire(ranges, "--ranges"))), drone)
            feed = RangeFeed(lines, clock)
            if not any(feed.listen_to_ranges(_FIRST_RANGE_S)):
                heard = f"the last line was {lines.last_text[:_MOST_QUOTED]!r}" if lines.last_text else "nothing came"
                example = f"{drone.sensor_names[0]}:412"
                advice = f"check the baud rate, and print lines such as {example}, in millimetres"
                raise InputError(f"--ranges {ranges}: no range in {_FIRST_RANGE_S} s, and {heard}: {advice}")
        else:
            users = _UsersSource(ranges, drone.sensor_names)
            in_real_time = isinstance(clock, WallClock)
            feed = RangeFeed(stack.enter_context(closing(_InBackground(users))) if in_real_time else users, clock)
            if not any(feed.listen_to_ranges(_FIRST_RANGE_S)):
                raise InputError(f"ranges: {users.trouble or f'its read() gave no range in {_FIRST_RANGE_S} s'}")
        yield feed
        if not isinstance(ranges, str) and users.trouble:
            notify(f"ranges: {users.trouble}")
