"""How one flight went, measured against the truth."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import LANDING_TICKS, TICK_S
from coverdrone.core.jit import Records
from coverdrone.core.rigid import Rigid
from coverdrone.core.units import CELL_M
from coverdrone.task.flight import FlightTask
from coverdrone.world.faults import DARK, NOISY
from coverdrone.world.flight.floor import Pose
from coverdrone.world.flight.marks import in_map_frame

HOME_M = 1.0
# A drone that faces its course has its nose this close to it, whenever it flies faster than this.
ON_COURSE_DEG = 45
MOVING_MPS = 0.2
TAKE_OFF_KEYS = "take_off_x_m", "take_off_y_m", "take_off_heading_deg"


def take_off_of(task: FlightTask, i: int) -> Pose:
    """From the plan's corner."""
    x_m, y_m, heading_deg = task.world.bodies[i][["start_x_m", "start_y_m", "start_heading_deg"]].item()
    return x_m, y_m, heading_deg


def ending_of(task: FlightTask, i: int, own_places_m: Sequence[complex] | None = None) -> dict[str, float]:
    """`spotted_s` is `inf` if a sensor's fault was never spotted, and `nan` if none began.

    `own_places_m` are a user's pilot's estimates, which stand in for those of the onboard computer.
    """
    body = task.world.bodies[i]
    alarm = task.episodes[i]
    take_off = take_off_of(task, i)
    trail = task.state.trails[i, : body["tick"] + 1]
    landed = body["landing_ticks"] >= LANDING_TICKS and not body["crashed"]
    struck = DARK <= body["fault"] <= NOISY and body["tick"] >= body["fault_tick"]
    spotted_ticks = alarm["spotted_tick"] - body["fault_tick"] if alarm["spotted_tick"] >= 0 else math.inf
    estimates_m = trail["estimated_x_m"] + 1j * trail["estimated_y_m"] if own_places_m is None else own_places_m
    moving_ticks, on_course_ticks = ticks_on_course(trail)
    ending = {
        "crashed": body["crashed"],
        "landed": landed,
        "landed_home": landed and math.dist(body[["x_m", "y_m"]].item(), take_off[:2]) <= HOME_M,
        "minutes": body["tick"] * TICK_S / 60,
        "ideal_s": body["ideal_s"],
        "coverable_m2": task.world.sites[body["site"]]["goal_cells"] * CELL_M**2,
        "closest_m": body["closest_m"],
        "spotted_s": spotted_ticks * TICK_S if struck else math.nan,
        "false_alarm": alarm["false_ticks"] / max(body["tick"], 1),
        "pose_error_m": pose_error_m(trail, np.asarray(estimates_m), take_off),
        "moving_ticks": moving_ticks,
        "on_course_ticks": on_course_ticks,
    }
    if fence := task.computer.settings.fence:
        from coverdrone.evaluation.fence import fenced_area, strayed_m

        ending["strayed_m"] = strayed_m(fenced_area(fence, take_off), trail)
    return ending | dict(zip(TAKE_OFF_KEYS, in_map_frame(task.plans[body["plan"]], take_off), strict=True))


def _places_m(trail: Records) -> NDArray[np.complex128]:
    return np.asarray(trail["x_m"] + 1j * trail["y_m"], np.complex128)


def pose_error_m(trail: Records, estimates_m: NDArray[np.complex128], take_off: Pose) -> float:
    """The root-mean-square distance of the estimates from the truth, in the take-off frame. `nan` if there are none."""
    if not len(estimates_m):
        return math.nan
    true_m = Rigid.of_pose(*take_off).inverse(_places_m(trail)[: len(estimates_m)])
    # An estimate that is not a number is as wrong as can be.
    return float(np.nan_to_num(np.sqrt(np.mean(abs(estimates_m - true_m) ** 2)), nan=math.inf, posinf=math.inf))


def ticks_on_course(trail: Records) -> tuple[int, int]:
    """On how many ticks it was moving, and on how many of those its nose was near its course."""
    steps_m = np.diff(_places_m(trail))
    moving = abs(steps_m) > MOVING_MPS * TICK_S
    off_course_deg = np.angle(steps_m * np.exp(-1j * np.radians(trail["heading_deg"][1:])), deg=True)
    return int(moving.sum()), int((moving & (abs(off_course_deg) <= ON_COURSE_DEG)).sum())
