"""Telemetry comes late, unevenly or not at all. These put it back on the autopilot's own clock."""

import math
from collections import deque
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.numeric import clamped

_WINDOW_S = 0.4  # long enough to hold a prompt message
_SLEW_S = 0.003  # a tick: the pilot's speed is then out by 3% at most
_STEP_S = 0.1  # a change of a whole tick is followed at once
_FURTHEST_GUESS_S = 0.4  # of extrapolation; a flight pauses before its pose is that old
_MOVING = 0.1  # m/s or rad/s
_JUMP_M = 0.15  # more than the shield's margin
_JUMP_RAD = math.radians(15)  # which moves a wall at 1 m by more than that
_SAMPLES = 30  # kept: 1.5 s at 20 Hz
_GAP_ALLOWANCE_PER_S = 4  # a longer gap between samples hides more acceleration

Vector = NDArray[np.float64]


class ClockOffset:
    """How far our clock is ahead of a sender's stamps, going by its promptest recent message."""

    def __init__(self) -> None:
        self._leads: deque[tuple[float, float]] = deque()
        self.lead_s = math.nan

    def note(self, stamp_s: float, now_s: float) -> None:
        self._leads.append((now_s, now_s - stamp_s))
        while self._leads[0][0] < now_s - _WINDOW_S:
            self._leads.popleft()
        if math.isnan(self.lead_s):
            self.settle()

    def settle(self) -> bool:
        """Once a tick, and gently: the pilot takes its speed from poses that it believes are one tick apart.

        Returns whether the messages have suddenly begun to come later.
        """
        lead_s = min(lead_s for _, lead_s in self._leads)
        change_s = lead_s - self.lead_s
        self.lead_s = self.lead_s + clamped(change_s, _SLEW_S) if abs(change_s) < _STEP_S else lead_s
        return change_s >= _STEP_S


class Track:
    """A vector and its rate, as last reported. `jump` is the least surprise that counts, and `period` is an angle's."""

    def __init__(self, jump: float, period: float = 0) -> None:
        self._jump = jump
        self._period = period
        self._samples: deque[tuple[float, Vector, Vector]] = deque(maxlen=_SAMPLES)
        self.heard_s = -math.inf
        self.count = self.jumps = 0

    def add(self, stamp_s: float, values: list[float], rates: list[float], now_s: float) -> bool:
        """Returns whether it was news: finite, in order, and not stuck while it claims to move."""
        value = np.array(values)
        rate = np.array(rates)
        if not math.isfinite(sum(values) + sum(rates)):
            return False
        if self._samples:
            last_s, last, last_rate = self._samples[-1]
            if self._period:
                value -= self._period * np.round((value - last) / self._period)
            if stamp_s <= last_s or (abs(value - last).max() < 1e-9 and math.hypot(*rates) > _MOVING):
                return False
            gap_s = stamp_s - last_s
            surprise = math.hypot(*(value - last - (rate + last_rate) / 2 * gap_s))
            self.jumps += surprise > self._jump * (1 + _GAP_ALLOWANCE_PER_S * gap_s)
        self._samples.append((stamp_s, value, rate))
        self.heard_s = now_s
        self.count += 1
        return True

    @property
    def latest(self) -> Vector:
        return self._samples[-1][1]

    @property
    def rate(self) -> Vector:
        return self._samples[-1][2]

    def at(self, moment_s: float) -> Vector:
        for (late_s, late, _), (early_s, early, _) in pairwise(reversed(self._samples)):
            if early_s <= moment_s <= late_s:
                return early + (late - early) * (moment_s - early_s) / (late_s - early_s)
        return self.latest + self.rate * clamped(moment_s - self._samples[-1][0], _FURTHEST_GUESS_S)


def pose_tracks() -> tuple[Track, Track]:
    """For a position in metres, and a yaw in radians."""
    return Track(_JUMP_M), Track(_JUMP_RAD, math.tau)
