"""Telemetry comes late, unevenly or not at all. These put it back on the autopilot's own clock."""

import math
from collections import deque
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

_WINDOW_S, _SLEW_S, _STEP_S = 0.4, 0.003, 0.1
_FURTHEST_GUESS_S = 0.4
_MOVING = 0.1  # m/s or rad/s

Vector = NDArray[np.float64]


class Timeline:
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
        self.lead_s = self.lead_s + min(max(change_s, -_SLEW_S), _SLEW_S) if abs(change_s) < _STEP_S else lead_s
        return change_s >= _STEP_S


class Track:
    """A vector and its rate, as last reported. `period` is that of an angle."""

    def __init__(self, leap: float, period: float = 0) -> None:
        self._leap, self._period = leap, period
        self._samples: deque[tuple[float, Vector, Vector]] = deque(maxlen=30)
        self.heard_s, self.count, self.leapt = -math.inf, 0, False

    def add(self, stamp_s: float, values: list[float], rates: list[float], now_s: float) -> bool:
        """Returns whether it was news: finite, in order, and not stuck while it claims to move."""
        value, rate = np.array(values), np.array(rates)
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
            self.leapt |= surprise > self._leap * (1 + 4 * gap_s)
        self._samples.append((stamp_s, value, rate))
        self.heard_s, self.count = now_s, self.count + 1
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
        return self.latest + self.rate * min(
            max(moment_s - self._samples[-1][0], -_FURTHEST_GUESS_S), _FURTHEST_GUESS_S
        )
