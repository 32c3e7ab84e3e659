"""When a spinning drone should reverse."""

from coverdrone.core.jit import inlined

REVERSAL_TIMES_S = (5.0, 14.0, 30.0)
"""Since take-off. The ranges' age shows only when the yaw rate changes, and until then the whole map may be askew."""
REVERSAL_PERIOD_S = 30.0
"""From then on. A reversal tells the gyro's scale from its bias, and unwinds what is left of the scale's error."""


@inlined
def spin_sign(airborne_s: float) -> float:
    """1 to spin anticlockwise, and -1 to spin clockwise."""
    reversals = int(max(airborne_s - REVERSAL_TIMES_S[-1], 0.0) / REVERSAL_PERIOD_S)
    for time_s in REVERSAL_TIMES_S:
        reversals += airborne_s >= time_s
    return 1.0 - 2 * (reversals % 2)
