"""PX4 leaves OFFBOARD a moment after the last setpoint, so the stream may not wait on a slow pilot."""

import math
import threading
from collections.abc import Callable

from coverdrone.vehicles.clock import Clock
from coverdrone.vehicles.setpoints import ABANDONED_S, FRESH_S

_REPEAT_S = 0.05  # so that several packets in a row can be lost within COM_OF_LOSS_T
_WATCH_S = 0.03  # of real time, between the thread's looks


class SetpointStream:
    """Repeats the last setpoint while it is fresh, then asks for a hover, and at last leaves it to the failsafe."""

    def __init__(self, send: Callable[..., None], clock: Clock) -> None:
        """With no arguments, `send` asks for a hover."""
        self._send = send
        self._clock = clock
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._setpoint: tuple[float, ...] = ()
        self._given_s = self._sent_s = -math.inf

    @property
    def is_running(self) -> bool:
        return self._given_s > -math.inf and not self._stopped.is_set()

    def start(self) -> None:
        self.give()
        threading.Thread(target=self._watch, name="setpoints", daemon=True).start()

    def stop(self) -> None:
        """For good."""
        self._stopped.set()

    def give(self, *setpoint: float) -> None:
        with self._lock:
            self._setpoint = setpoint
            self._given_s = self._clock.now_s()
            self._sent_s = -math.inf
        self.keep_up()

    def keep_up(self, gap_s: float = _REPEAT_S) -> None:
        """Send again, if nothing has been sent for so long."""
        with self._lock:
            now_s = self._clock.now_s()
            age_s = now_s - self._given_s
            if now_s - self._sent_s >= gap_s and age_s < ABANDONED_S and not self._stopped.is_set():
                self._sent_s = now_s
                self._send(*self._setpoint if age_s < FRESH_S else ())

    def _watch(self) -> None:
        """With the longer gap it sends only while the flight's own thread is busy."""
        while not self._stopped.wait(_WATCH_S):
            self.keep_up(2 * _REPEAT_S)
