"""Write a sortie's logs without holding up a tick."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from coverdrone.missions.flight_log import Event, LogHeader, LogWriter, Tick

_SAVING_S = 1.0  # between two saves by the thread
_BATCH_TICKS = 10
_HURRIED_S = 0.5  # a batch that took less was not flown in real time


class Recorder:
    """A thread saves the lines once a second. Those that a full disk refuses are kept, and tried again.

    A simulator would get minutes ahead of that thread, and has no tick to miss, so it writes its own lines.
    """

    def __init__(self, path_of: Callable[[int], Path]) -> None:
        self._path_of = path_of
        self._logs: dict[int, LogWriter] = {}
        self._unwritten = deque[tuple[int, LogHeader | Tick | Event]]()
        self._batches: dict[int, tuple[int, float]] = {}  # of each drone: its ticks so far, and when it began
        self._writing = threading.Lock()
        self._closing = threading.Event()
        self.failure: OSError | None = None
        """Of the last attempt to write."""
        self._thread = threading.Thread(target=self._keep_saving, name="job logs", daemon=True)
        self._thread.start()

    def add(self, drone: int, line: LogHeader | Tick | Event) -> None:
        """A drone's first line is its header."""
        self._unwritten.append((drone, line))
        if isinstance(line, Tick) and self._ends_hurried_batch(drone):
            with suppress(OSError):
                self.write()

    def _ends_hurried_batch(self, drone: int) -> bool:
        now_s = time.monotonic()
        ticks, began_s = self._batches.get(drone, (1, now_s))
        is_full = ticks == _BATCH_TICKS
        self._batches[drone] = (1, now_s) if is_full else (ticks + 1, began_s)
        return is_full and now_s - began_s < _HURRIED_S

    def write(self) -> None:
        """Hand every line so far to the operating system."""
        with self._writing:
            while self._unwritten:
                drone, line = self._unwritten[0]
                try:
                    self._write_line(drone, line)
                except OSError as error:
                    self.failure = OSError(error.errno, error.strerror, str(self._path_of(drone)))
                    raise self.failure from None
                self._unwritten.popleft()
            self.failure = None

    def _write_line(self, drone: int, line: LogHeader | Tick | Event) -> None:
        if isinstance(line, Tick):
            self._logs[drone].tick(line)
        elif isinstance(line, Event):
            self._logs[drone].event(*line)
        else:
            self._logs[drone] = LogWriter(self._path_of(drone), line)

    def _save(self) -> None:
        self.write()
        for log in list(self._logs.values()):
            log.sync()

    def _keep_saving(self) -> None:
        while not self._closing.wait(_SAVING_S):
            with suppress(OSError):
                self._save()

    def close(self) -> None:
        """Raises `OSError` if there are still lines that cannot be saved."""
        self._closing.set()
        self._thread.join()
        try:
            self._save()
        finally:
            for log in self._logs.values():
                log.close()
