"""The true rate of climb.

At the edge of any furniture the estimator takes the step in the downward range for a fall, and the drone leaps by as
much. Its rate of climb then hides the leap, but the accelerometer does not.
"""

import math

from coverdrone.core.units import GRAVITY_MPS2

_AGREES_MPS = 0.1  # several times what vibration leaves in the sum
_PULL_PER_S = 2.0  # toward the estimator, while they agree
_BIAS_PER_S2 = 1.0  # critically damped with that
_LONGEST_EDGE_S = 1.5  # after which it is the accelerometer that is wrong
_LONGEST_GAP_S = 0.15  # between samples that can still be summed


class Climb:
    def __init__(self) -> None:
        self.rate_mps = self.unseen_mps = 0.0
        """The second is how much of it the estimator does not see."""
        self._at_rest_mps2 = GRAVITY_MPS2
        self._stamp_s = self._agreed_s = -math.inf

    def take(self, stamp_s: float, estimated_mps: float, upward_force_mps2: float) -> None:
        step_s = stamp_s - self._stamp_s
        self._stamp_s = stamp_s
        if not 0 < step_s < _LONGEST_GAP_S or stamp_s - self._agreed_s > _LONGEST_EDGE_S:
            self.rate_mps = estimated_mps
            self.unseen_mps = 0
            self._agreed_s = stamp_s
            return
        self.rate_mps += (upward_force_mps2 - self._at_rest_mps2) * step_s
        self.unseen_mps = self.rate_mps - estimated_mps
        if abs(self.unseen_mps) < _AGREES_MPS:
            self._agreed_s = stamp_s
            self.rate_mps -= _PULL_PER_S * self.unseen_mps * step_s
            self._at_rest_mps2 += _BIAS_PER_S2 * self.unseen_mps * step_s
