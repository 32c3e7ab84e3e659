"""A stop and then a landing, without ever overruling a human."""

import math
from collections.abc import Callable

from coverdrone.hardware.flying.copter import Copter
from coverdrone.hardware.link.codec import LAND

_LEAST_STOP_S, _MOST_STOP_S, _STOPPED_MPS = 1.0, 3.0, 0.08
_JUST_HEARD_S, _RETRY_S, _DEAF_S = 0.15, 0.4, 2.5
_DESCENT_MPS, _SPARE_S, _MOST_LANDING_S = 0.3, 3.0, 45.0


def taken_over(copter: Copter) -> bool:
    """Whether the modes since GUIDED have been anything but a LAND."""
    return copter.telemetry.modes not in ([], [LAND])


def stop_and_land(copter: Copter, altitude_m: float, tick: Callable[[str], None]) -> bool:
    """Returns whether the vehicle was seen to disarm."""
    telemetry, start_s, asked_s, deaf_s = copter.telemetry, copter.tick_s, -math.inf, math.inf
    stopped = False
    while copter.since(start_s) < _MOST_LANDING_S:
        waited_s, silence_s = copter.since(start_s), copter.since(telemetry.heartbeat_s)
        # An order to arm may still be on its way.
        if not telemetry.armed and telemetry.heartbeat_s > start_s + _LEAST_STOP_S:
            return True
        if taken_over(copter) and (telemetry.armed or not telemetry.was_armed):
            return False
        is_still = math.hypot(*telemetry.position.rate[:2]) < _STOPPED_MPS
        stopped |= waited_s >= (_LEAST_STOP_S if is_still else _MOST_STOP_S)
        # With no news of the mode, LAND might overrule a human. A descent acts only in GUIDED, and our silence
        # sets off the autopilot's own failsafe.
        is_deaf = stopped and silence_s > _DEAF_S
        copter.link.beating, deaf_s = not is_deaf, min(deaf_s, copter.tick_s) if is_deaf else math.inf
        if copter.since(deaf_s) > altitude_m / _DESCENT_MPS + _SPARE_S:
            return False
        if not telemetry.modes:
            copter.move(down_mps=_DESCENT_MPS * is_deaf)
            if stopped and telemetry.armed and silence_s < _JUST_HEARD_S and copter.since(asked_s) > _RETRY_S:
                asked_s = copter.tick_s
                copter.set_mode(LAND)
        tick("landing" if stopped else "stopping")
    return False
