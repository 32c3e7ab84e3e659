"""What `fly` shows while it flies: its checks, its news, a status line and the growing map."""

import math
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Sequence
from itertools import filterfalse

from coverdrone.core.notices import WIPE_LINE, notify, printable
from coverdrone.missions.orders import Status, Watcher
from coverdrone.onboard.flight.computer import KnownMap
from coverdrone.reports.live_map import map_lines
from coverdrone.vehicles.vehicle import Check

_MOST_RANGES = 8  # on the status line
_MAP_SIZE = 78, 24  # characters and lines, at most
_SPARE_LINES = 4  # of a terminal, for the status line and the latest news
_LOGGED_MAP_S = 30
_TEAM_REDRAW_S = 0.5  # eight lines for each tick of each drone would choke a slow terminal


class Display:
    """A terminal has a map and status lines that are redrawn, under the news. Anything else gets new lines."""

    def __init__(self, status_every_s: float) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._status_every_s = status_every_s
        self._status_due_s = defaultdict[int | None, float](float)
        self._map_due_s = self._team_due_s = self._time_s = 0.0
        self._path_m: list[tuple[float, float]] = []
        self._map: list[str] = []
        self._team: dict[int, str] = {}
        self._status = ""
        self._drawn_lines = 0
        self._drawing = threading.Lock()  # each drone of a team has a thread

    @property
    def watcher(self) -> Watcher:
        return Watcher(self._show_checks, self._show_event, self._show_status, self._show_map)

    def close(self) -> None:
        """The last map stays on the screen."""
        if self._is_terminal:
            _write(WIPE_LINE)

    def _show_checks(self, checks: list[Check]) -> None:
        with self._drawing:
            for check in checks:
                notify(f"{check.verdict.replace('fail', 'FAIL'):<4}  {check.name:<18}  {check.text}")

    def _show_event(self, text: str) -> None:
        if self._is_terminal:
            self._redraw(printable(text))
        else:
            notify(text)

    def _show_status(self, status: Status) -> None:
        self._time_s = status.time_s
        self._path_m.append((status.x_m, status.y_m))
        line = _status_line(status)
        if not self._is_terminal:
            if status.time_s >= self._status_due_s[status.drone]:
                self._status_due_s[status.drone] += self._status_every_s
                notify(line)
        elif status.drone:
            with self._drawing:
                self._team[status.drone] = line
            if status.time_s >= self._team_due_s:
                self._team_due_s = status.time_s + _TEAM_REDRAW_S
                self._redraw()
        else:
            self._status = line
            _write(WIPE_LINE + line[: _terminal_size()[0]])

    def _show_map(self, known: KnownMap) -> None:
        if self._is_terminal:
            self._map = self._map_lines(known, *map(min, _MAP_SIZE, _terminal_size()))
            self._redraw()
        elif self._time_s >= self._map_due_s + _LOGGED_MAP_S:
            self._map_due_s = self._time_s
            _write("".join(f"{line}\n" for line in self._map_lines(known, *_MAP_SIZE)))

    def _map_lines(self, known: KnownMap, columns: int, rows: int) -> list[str]:
        return map_lines(known, self._path_m, columns, rows, home_m=self._path_m[0])

    def _redraw(self, *news: str) -> None:
        with self._drawing:
            team = [line for _, line in sorted(self._team.items())]
            lines = [line[: _terminal_size()[0]] for line in (*self._map, *team, self._status)]
            up = f"\x1b[{self._drawn_lines}A" * bool(self._drawn_lines)
            self._drawn_lines = len(lines) - 1
            _write(f"\r{up}\x1b[J" + "\n".join([*news, *lines]))


def _write(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)


def _terminal_size() -> tuple[int, int]:
    """The room to draw in. A serial console says that its size is 0."""
    columns, lines = os.get_terminal_size(sys.stderr.fileno())
    return (columns or 80) - 1, (lines or 24) - _SPARE_LINES


def _ranges(ranges_m: Sequence[float]) -> str:
    """Of many, each column is the nearest of a run of sensors."""
    run = math.ceil(len(ranges_m) / _MOST_RANGES) or 1
    runs = (ranges_m[first : first + run] for first in range(0, len(ranges_m), run))
    nearest_m = (min(filterfalse(math.isnan, each), default=math.nan) for each in runs)
    return " ".join("   ?" if math.isnan(m) else "   -" if math.isinf(m) else f"{m:4.2f}" for m in nearest_m)


def _status_line(status: Status) -> str:
    setpoint = status.setpoint
    ranges = _ranges(status.ranges_m)
    asks = f"{setpoint.forward_mps:+.2f} {setpoint.left_mps:+.2f} m/s {setpoint.yaw_rate_dps:+3.0f}°/s"
    return f"drone {status.drone}: " * bool(status.drone) + (
        f"{status.time_s:3.0f} s {status.doing:<10} at {status.x_m:+.1f} {status.y_m:+.1f} {status.height_m:.1f} m "
        f"{status.heading_deg:3.0f}° | {ranges} | {'land' if setpoint.land else asks} | {status.battery_percent:.0f}%"
    ).replace("nan%", "?%")
