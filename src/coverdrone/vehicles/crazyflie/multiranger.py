"""The Multi-ranger deck says the same of a sensor that sees nothing and of one that has failed.

So no echo counts as clear only from a sensor that has lately had one, and only while the silence is believable.
"""

import cmath
import math
from collections import deque
from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

SIDES_DEG = {"front": 0, "left": 90, "back": 180, "right": 270}
SENSORS = (*SIDES_DEG, "up")
_NO_ECHO_MM = 32767  # it is logged as one less, having been through a float
_FURTHEST_MM = 5000  # past the reach of a VL53L1X
_SWEEP_S = 0.1
_SILENT_FLIGHT_M = 5.0  # longer than most rooms
_NEAR_M = 1.5  # within which even a dark wall gives an echo
_NEAR_ECHOES = 12  # four from each of the other three, so that a passer-by or a thin leg is not enough
_ECHOES_KEPT = 60  # of the last 1.5 s or more, in which the four cones face every way
_AIMED_RAD = math.radians(6)  # well inside a cone, and more than half of the turn between two sweeps
_SURELY_HEARD_M = 1.2  # whatever its colour
_MOST_MISSES = 5  # an echo is placed on its cone's axis, so one from a thin leg is missed a few times
_UNHEARD_FLIGHT_M = 1.0  # from the last echo of any sensor. Whatever is near to there has been seen.
_WITNESSED_FLIGHT_M = 5.0  # while the upward sensor shows that the deck is at work


def range_m(millimetres: float) -> float:
    """`inf` is no echo. 0 is what the firmware holds until the deck has measured, and a negative range wraps round."""
    if not 0 < millimetres <= _NO_ECHO_MM:
        return math.nan
    return millimetres / 1000 if millimetres < _FURTHEST_MM else math.inf


class Sweep(NamedTuple):
    stamp_s: float
    ranges_m: dict[str, float]


class Sweeps:
    """The firmware reads the five sensors in turn, ten times a second, and logs its last values whether or not it has.

    If one sensor stops answering, it waits for that one for ever, and all five stand still.
    """

    def __init__(self) -> None:
        self._last_mm: dict[str, float] = {}
        self._changes_s: list[float] = []
        self._given_s = -math.inf
        self.count = 0
        """Of the sweeps that were seen to change something."""

    def take(self, stamp_s: float, millimetres: Mapping[str, float], at_rest: bool) -> Sweep | None:
        """A sweep, once it is whole. Values that stand still are one too if the drone does, or if none is an echo."""
        has_changed = bool(self._last_mm) and millimetres != self._last_mm
        self._last_mm = dict(millimetres)
        ranges_m = {name: range_m(each) for name, each in millimetres.items()}
        if self._changes_s and not (has_changed and stamp_s - self._changes_s[0] < _SWEEP_S - 1e-3):
            self._given_s = fmean(self._changes_s)
            self._changes_s = [stamp_s] * has_changed
            self.count += 1
            return Sweep(self._given_s, ranges_m)
        if has_changed:
            self._changes_s.append(stamp_s)
        elif stamp_s - self._given_s > _SWEEP_S + 1e-3 and (at_rest or not any(map(math.isfinite, ranges_m.values()))):
            self._given_s = max(self._given_s + _SWEEP_S, stamp_s - _SWEEP_S / 2)
            return Sweep(self._given_s, ranges_m)
        return None


class _Silence:
    """What has happened since a sensor's last echo."""

    def __init__(self, heading_rad: float) -> None:
        self._least_rad = self._most_rad = heading_rad
        self._flown_m = 0.0
        self._near_echoes = 0  # of the others

    def extend(self, heading_rad: float, flown_m: float, near_echoes: int) -> None:
        self._least_rad = min(self._least_rad, heading_rad)
        self._most_rad = max(self._most_rad, heading_rad)
        self._flown_m += flown_m
        self._near_echoes += near_echoes

    @property
    def is_too_long(self) -> bool:
        """It has faced whatever the others are hearing. With a pilot that does not turn, it has merely gone far."""
        has_looked = self._most_rad - self._least_rad > math.tau or self._flown_m > _SILENT_FLIGHT_M
        return has_looked and self._near_echoes >= _NEAR_ECHOES


class _Echo(NamedTuple):
    place: complex
    range_m: float

    def is_due(self, place: complex, heading_rad: float) -> bool:
        """Whether a cone points at it, from no further than it was heard."""
        distance_m, bearing_rad = cmath.polar(self.place - place)
        is_aimed_at = abs(math.remainder(bearing_rad - heading_rad, math.pi / 2)) < _AIMED_RAD
        return is_aimed_at and distance_m < max(self.range_m, _SURELY_HEARD_M)


class _Hush:
    """Whether all four level sensors may be believed when none has an echo: in a hall, but not in a room."""

    def __init__(self) -> None:
        self._echoes = deque[_Echo](maxlen=_ECHOES_KEPT)
        self._began_at = 0j
        self._misses = 0

    def hear(self, echo: _Echo, place: complex) -> None:
        self._echoes.append(echo)
        self._began_at = place
        self._misses = 0

    def is_believable(self, place: complex, heading_rad: float, hears_ceiling: bool) -> bool:
        """Call it once for each silent sweep."""
        self._misses += any(echo.is_due(place, heading_rad) for echo in self._echoes)
        furthest_m = _WITNESSED_FLIGHT_M if hears_ceiling else _UNHEARD_FLIGHT_M
        return self._misses < _MOST_MISSES and abs(place - self._began_at) < furthest_m


class Proof:
    """Which of the level sensors have lately shown that they work."""

    def __init__(self) -> None:
        self._last_m: dict[str, float] = {}
        self._place = 0j
        self._silences: dict[str, _Silence] = {}
        self._hush = _Hush()

    def is_proven(self, side: str) -> bool:
        return side in self._silences and not self._silences[side].is_too_long

    @property
    def unproven(self) -> list[str]:
        return [side for side in SIDES_DEG if not self.is_proven(side)]

    def believed(self, ranges_m: Mapping[str, float], place: complex, heading_rad: float) -> dict[str, float]:
        """The level ranges, with `nan` for each silence that may be a fault. The heading must not wrap round."""
        level_m = {side: ranges_m[side] for side in SIDES_DEG}
        # A range that stands still may be from a deck that has hung.
        echoes_m = {side: m for side, m in level_m.items() if math.isfinite(m) and m != self._last_m.get(side, m)}
        for silence in self._silences.values():
            silence.extend(heading_rad, abs(place - self._place), sum(each < _NEAR_M for each in echoes_m.values()))
        for side, echo_m in echoes_m.items():
            self._silences[side] = _Silence(heading_rad)
            wall = place + cmath.rect(echo_m, heading_rad + math.radians(SIDES_DEG[side]))
            self._hush.hear(_Echo(wall, echo_m), place)
        doubted = set(self.unproven)
        doubted |= {side for side in SIDES_DEG if self._last_m.get(side) != math.inf}  # one failure is a dropout
        is_hushed = not any(map(math.isfinite, level_m.values()))
        hears_ceiling = any(math.isfinite(each.get("up", math.nan)) for each in (ranges_m, self._last_m))
        if is_hushed and not self._hush.is_believable(place, heading_rad, hears_ceiling):
            doubted = set(SIDES_DEG)
        self._last_m = dict(ranges_m)
        self._place = place
        return level_m | {side: math.nan for side in doubted if level_m[side] == math.inf}
