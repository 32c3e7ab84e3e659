"""Turning the body and the servo, which is done for the sensors' sake alone.

A drone whose ring has gaps spins, just fast enough to sweep them. One that must face its course swings its nose to
either side of it, and one that sees all round does not turn.
"""

import math
from typing import Any

from coverdrone.core.drone import TICK_S, FlightDrone
from coverdrone.core.jit import Records, inlined
from coverdrone.core.plane import length, wrapped_deg
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.onboard.flight.estimation import spin_sign
from coverdrone.onboard.flight.records import one_row
from coverdrone.onboard.flight.sight import has_probe, widest_gap_deg

_UNWATCHED_M = 0.19  # flown while a gap passes over the course
_FIRST_LOOKS = 3  # from every direction, before it goes anywhere
_PROBING_DPS = 45.0  # at least, so that a probe sees walls all round

# Such a drone must be on course on 90% of the ticks that it is moving. It keeps count, and with ticks to spare it
# swings wide and turns at speed. Otherwise it is careful.
_ON_COURSE_DEG, _MOVING_MPS, _SPARE_SHARE = 45.0, 0.18, 0.07
_SWING_DEG, _CAREFUL_SWING_DEG = 35.0, 26.0  # where the nose would stop, to each side of the course
_ASKEW_DEG, _CAREFUL_ASKEW_DEG = 65.0, 38.0  # with the nose further off than this, it crawls
_CRAWL_MPS = 0.15
_FACING_PER_S = 4.0  # the gain that points the nose, if there are no gaps to sweep
_SERVO_STEP_DEG = 9.0  # a tick, when it sweeps in place of the body

TURNING = one_row(swing=1.0, servo_deg=float(SERVO_AHEAD_DEG), servo_way=1.0, spare_ticks=0.0)


def turning_params(drone: FlightDrone, sensors: Records) -> Records:
    gap_deg, probing_dps = widest_gap_deg(sensors), _PROBING_DPS * has_probe(sensors)
    spin_dps = min(max(gap_deg * drone.speed_mps / _UNWATCHED_M, probing_dps), drone.yaw_rate_dps)
    look_deg = min(360, _FIRST_LOOKS * (gap_deg + float(sensors["spread_deg"].max())))
    return one_row(
        spin_dps=float(spin_dps),
        speed_mps=float(drone.speed_mps),
        most_dps=float(drone.yaw_rate_dps),
        faces_course=drone.faces_course,
        swing_deg=min(_SWING_DEG, gap_deg),
        careful_swing_deg=min(_CAREFUL_SWING_DEG, gap_deg),
        lag_s=float(drone.lag_s),
        first_look_s=2 * drone.lag_s + (look_deg / spin_dps if gap_deg else 0),
    )


@inlined
def _off_course_deg(x_mps: float, y_mps: float, heading_deg: float) -> float:
    return wrapped_deg(heading_deg - math.degrees(math.atan2(y_mps, x_mps)))


@inlined
def facing_speed_mps(turning: Any, params: Any, motion: Any, x_mps: float, y_mps: float) -> float:
    """The fastest that it may go this way, with its nose where it is about to be. Call it once a tick."""
    if not params.faces_course:
        return float(params.speed_mps)
    if length(motion.x_mps, motion.y_mps) > _MOVING_MPS:
        off_deg = _off_course_deg(motion.x_mps, motion.y_mps, motion.heading_deg)
        turning.spare_ticks += _SPARE_SHARE - (math.fabs(off_deg) > _ON_COURSE_DEG)
    nose_deg = motion.heading_deg + motion.yaw_rate_dps * params.lag_s
    off_deg = _off_course_deg(x_mps, y_mps, nose_deg)
    askew_deg = _ASKEW_DEG if turning.spare_ticks >= 0 else _CAREFUL_ASKEW_DEG
    return float(_CRAWL_MPS if math.fabs(off_deg) > askew_deg else params.speed_mps)


@inlined
def yaw_rate_dps(turning: Any, params: Any, motion: Any, x_mps: float, y_mps: float) -> float:
    """Given the velocity that is wished for, in the local frame."""
    if not params.faces_course or not length(x_mps, y_mps):
        return float(params.spin_dps * spin_sign(motion.airborne_s))
    stop_deg = motion.heading_deg + motion.yaw_rate_dps * (params.lag_s + TICK_S)
    off_deg = _off_course_deg(x_mps + motion.x_mps, y_mps + motion.y_mps, stop_deg)  # the course it will soon have
    if not params.swing_deg:
        return float(min(max(-_FACING_PER_S * off_deg, -params.most_dps), params.most_dps))
    if math.fabs(off_deg) > (params.swing_deg if turning.spare_ticks >= 0 else params.careful_swing_deg):
        turning.swing = -math.copysign(1.0, off_deg)
    return float(turning.swing * params.most_dps)


@inlined
def servo_deg(turning: Any, params: Any) -> float:
    """Straight ahead while the body turns. Otherwise from side to side."""
    if params.faces_course:
        turning.servo_deg += turning.servo_way * _SERVO_STEP_DEG
        if not 0 < turning.servo_deg < 180:
            turning.servo_way = -turning.servo_way
    return float(turning.servo_deg)
