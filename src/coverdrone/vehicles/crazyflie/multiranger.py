"""The Multi-ranger deck says the same of a sensor that sees nothing and of one that has failed.

So no echo counts as clear only from a sensor that has lately had one, and only while the silence is believable.
"""

import cmath
import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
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


class _Echo(NamedTuple):
    place: complex
    range_m: float

    def is_due(self, place: complex, aim_rad: float) -> bool:
        """Whether a cone points at it, from no further than it was heard."""
        distance_m, bearing_rad = cmath.polar(self.place - place)
        is_aimed_at = abs(math.remainder(bearing_rad - aim_rad, math.tau)) < _AIMED_RAD
        return is_aimed_at and distance_m < max(self.range_m, _SURELY_HEARD_M)


@dataclass
class _Silence:
    """What has happened since a sensor's last echo."""

    misses: int = 0  # of something that the ring has just heard
    turned_rad: float = 0.0  # since those put it on trial
    flown_m: float = 0.0
    near_echoes: int = 0  # of the others

    @property
    def is_on_trial(self) -> bool:
        """Glass, dark walls and people who walk on cause misses too, so only a whole turn can tell."""
        return self.misses >= _MOST_MISSES and not self.is_too_long

    @property
    def is_too_long(self) -> bool:
        """With a pilot that does not turn, it never faces what the others hear, and has merely gone far."""
        has_gone_far = self.flown_m > _SILENT_FLIGHT_M and self.near_echoes >= _NEAR_ECHOES
        return has_gone_far or abs(self.turned_rad) > math.tau


class Proof:
    """Which of the level sensors have lately shown that they work."""

    def __init__(self) -> None:
        self._last_m: dict[str, float] = {}
        self._place = self._last_heard_from = 0j
        self._heading_rad = 0.0
        self._silences: dict[str, _Silence] = {}
        self._echoes = deque[_Echo](maxlen=_ECHOES_KEPT)

    def is_proven(self, side: str) -> bool:
        return side in self._silences and not self._silences[side].is_too_long

    @property
    def unproven(self) -> list[str]:
        return [side for side in SIDES_DEG if not self.is_proven(side)]

    @property
    def must_look_round(self) -> bool:
        """Whether a sensor that may be dead is still believed. Its silence erases walls, so the drone must not move."""
        return any(silence.is_on_trial for silence in self._silences.values())

    def believed(self, ranges_m: Mapping[str, float], place: complex, heading_rad: float) -> dict[str, float]:
        """The level ranges, with `nan` for each silence that may be a fault. The heading must not wrap round."""
        aims_rad = {side: heading_rad + math.radians(angle_deg) for side, angle_deg in SIDES_DEG.items()}
        level_m = {side: ranges_m[side] for side in SIDES_DEG}
        silent = {side for side, range_m in level_m.items() if range_m == math.inf}
        missing = {side for side in silent if any(echo.is_due(place, aims_rad[side]) for echo in self._echoes)}
        if missing and len(silent) == len(SIDES_DEG):  # they may have died together
            missing = silent
        # A range that stands still may be from a deck that has hung.
        echoes_m = {side: m for side, m in level_m.items() if math.isfinite(m) and m != self._last_m.get(side, m)}
        for side, silence in self._silences.items():
            silence.turned_rad += (heading_rad - self._heading_rad) * silence.is_on_trial
            silence.misses += side in missing
            silence.flown_m += abs(place - self._place)
            silence.near_echoes += sum(each < _NEAR_M for each in echoes_m.values())
        for side, echo_m in echoes_m.items():
            self._silences[side] = _Silence()
            self._echoes.append(_Echo(place + cmath.rect(echo_m, aims_rad[side]), echo_m))
            self._last_heard_from = place
        dropouts = {side for side in silent if self._last_m.get(side) != math.inf}
        doubted = silent if self._has_strayed(ranges_m, place) else silent & {*self.unproven, *dropouts}
        self._last_m = dict(ranges_m)
        self._place = place
        self._heading_rad = heading_rad
        return level_m | dict.fromkeys(doubted, math.nan)

    def _has_strayed(self, ranges_m: Mapping[str, float], place: complex) -> bool:
        """Whether all four have been silent for further than they may be believed."""
        hears_ceiling = any(math.isfinite(each.get("up", math.nan)) for each in (ranges_m, self._last_m))
        return abs(place - self._last_heard_from) >= (_WITNESSED_FLIGHT_M if hears_ceiling else _UNHEARD_FLIGHT_M)
