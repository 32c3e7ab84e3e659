"""Whether the vehicle goes where it is told. An autopilot's own avoidance, or a fan, may fight the pilot."""

import math
from collections import deque

import numpy as np

from coverdrone.core.drone import TICK_S, lag_gain

_LEG_TICKS = 20  # long beside the delay of any link that is flown with
_WINDOW_TICKS = 100  # so that one gust ends no flight
_MOST_ERROR_SHARE = 0.7  # of the speed that was asked for
_MOST_DRIFT_MPS = 0.15  # twice what the estimator of a real firmware wanders by in a hover


class Tracking:
    def __init__(self, lag_s: float) -> None:
        self._gain = lag_gain(lag_s)
        self._velocity = self._place = 0j
        self._places = deque[tuple[complex, complex]](maxlen=_WINDOW_TICKS)
        self.asked_mps = self.error_mps = 0.0
        """Root mean squares over the window, once it is full."""

    def update(self, asked_velocity: complex, place: complex) -> None:
        """Once a tick, in the take-off frame."""
        self._velocity += self._gain * (asked_velocity - self._velocity)
        self._place += self._velocity * TICK_S
        self._places.append((self._place, place))
        if len(self._places) == _WINDOW_TICKS:
            places = np.array(self._places)
            asked, flown = (places[_LEG_TICKS:] - places[:-_LEG_TICKS]).T / (_LEG_TICKS * TICK_S)
            self.asked_mps = math.sqrt(np.mean(abs(asked) ** 2))
            self.error_mps = math.sqrt(np.mean(abs(flown - asked) ** 2))

    @property
    def is_fought(self) -> bool:
        return self.error_mps > max(_MOST_ERROR_SHARE * self.asked_mps, _MOST_DRIFT_MPS)
