"""A Crazyflie has no modes: it obeys the newest setpoint, whoever sent it. So we watch whose setpoints it holds."""

from collections import deque

STILL_DPS = 0.01
"""Our yaw rate for no turn. Sticks at rest ask for exactly 0, and so are told from us."""
WATCHED_S = 0.5
_SAMPLES = 25  # of the log, in that time
_SETPOINTS_KEPT = 30  # 3 s: far longer than a round trip
_SAME_DPS = 1e-4  # a float's rounding


class Takeover:
    def __init__(self) -> None:
        self._sent_dps = deque[float](maxlen=_SETPOINTS_KEPT)
        self._foreign = deque[bool](maxlen=_SAMPLES)
        self.has_happened = False

    def signed(self, yaw_rate_dps: float) -> float:
        """The yaw rate to send."""
        self._sent_dps.append(yaw_rate_dps if abs(yaw_rate_dps) > STILL_DPS else STILL_DPS)
        return self._sent_dps[-1]

    def note(self, held_dps: float, should_be_ours: bool) -> None:
        """To let go by mistake would drop the drone, so most of a run of samples must be somebody else's."""
        is_ours = any(abs(held_dps - sent_dps) < _SAME_DPS for sent_dps in (STILL_DPS, *self._sent_dps))
        self._foreign.append(should_be_ours and not is_ours)
        self.has_happened |= 2 * sum(self._foreign) > _SAMPLES
