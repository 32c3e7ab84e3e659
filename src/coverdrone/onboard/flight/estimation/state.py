"""What the estimator remembers for a batch of drones. Inside it, angles are in radians."""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import FlightDrone
from coverdrone.core.jit import Records, record
from coverdrone.core.range_sensor import sensor_table
from coverdrone.core.rules import FIELD_EFFECTS

DIRECTIONS = 3
"""How many dominant directions a building may have. Each stands for walls both along it and square to it."""
TRACKED_WALLS = 23
"""The walls in the filter. An update's cost grows with the square of this."""
STORED_WALLS = 1024
"""The walls kept outside the filter, for loop closure."""
LOOSE_HITS = 64
"""The latest hits that no wall explains, among which new walls are found."""
FLOW_DELAY_TICKS = 12
"""Long enough for the walls to have corrected a step's noise. `motion._earlier_flow` says why."""

# The state vector. The dominant directions follow the calibration, and then each wall's offset and slope.
# These are NumPy's integers because Numba compiles a function anew for each plain one that it is called with.
X, Y, HEADING, TURN_SCALE, TURN_BIAS, FLOW_SCALE, RANGE_AGE, FIRST_DIRECTION = cast(Sequence[int], np.arange(8))
FIRST_WALL = int(FIRST_DIRECTION) + DIRECTIONS
STATES = FIRST_WALL + 2 * TRACKED_WALLS

ESTIMATE = record(
    x_m="f8",
    y_m="f8",
    heading_deg="f8",
    turn_scale="f8",  # the true turn is turn_scale × the odometry's - turn_bias_dps × the time
    turn_bias_dps="f8",
    flow_scale="f8",  # the true distance is flow_scale × the odometry's
    range_age_s="f8",
    position_sigma_m="f8",
)

# An array inside a record has a length that the compiler knows, so it can vectorise the update.
FILTER = record(
    covariance=("f8", (STATES, STATES)),
    mean=("f8", (STATES,)),
    cross_covariance=("f8", (STATES,)),  # scratch: of each state with one measurement
    direction_support_m=("f8", (DIRECTIONS,)),  # the length of wall that follows each
    neighbours=("i8", (LOOSE_HITS,)),  # scratch: the loose hits near the newest
    flow_steps_m=("f8", (FLOW_DELAY_TICKS, 2)),  # a ring of the latest
    started="?",
    # The last reading's odometry, and the calibrated rates since the one before.
    odometry_x_m="f8",
    odometry_y_m="f8",
    odometry_heading_deg="f8",
    time_s="f8",
    x_mps="f8",
    y_mps="f8",
    yaw_rate="f8",
    steps="i8",
    next_sensor="i8",
    next_hit="i8",
    stored_count="i8",
)

_SEGMENT = dict.fromkeys(("x_m", "y_m", "cos", "sin", "start_m", "end_m"), "f8")  # as `segments.Segment`
WALL = record(
    **_SEGMENT,
    hits="i8",  # 0 in an empty slot
    seen_s="f8",
    linear_slope="f8",  # the slope that its Jacobians are taken at
    aligned="?",  # with a dominant direction
    stored_as="i8",  # -1 if it is new
)
STORED_WALL = record(**_SEGMENT, tracked="?")
LOOSE_HIT = record(**dict.fromkeys(("x_m", "y_m", "ray_x", "ray_y", "variance", "half_width_m", "time_s"), "f8"))


class Estimator(NamedTuple):
    priors: Records  # one row of standard deviations, shared by all drones
    sensors: Records  # a row for each sensor
    estimates: Records  # a row for each drone: all that other stages read
    filters: Records
    walls: Records  # (drones, TRACKED_WALLS)
    stored_walls: Records  # (drones, STORED_WALLS)
    loose_hits: Records  # (drones, LOOSE_HITS)
    last_ranges_m: NDArray[np.float64]  # (drones, sensors)


def build_estimator(drone: FlightDrone, drones: int) -> Estimator:
    """Each drone needs a `reset` before its first `update`."""
    # A building does not say which rules it follows, so no error is taken to be less than the field rules'.
    least = FIELD_EFFECTS["gyro"] | FIELD_EFFECTS["flow"]
    errors = {key: max(value, least[f"drone.{key}"]) for key, value in drone if f"drone.{key}" in least}
    priors = {
        "turn_scale": errors["gyro_scale_error"],
        "turn_bias": math.radians(errors["yaw_drift_dpm"] / 60),
        "flow_scale": errors["odometry_scale_error"],
        "walk_m": errors["odometry_walk_m"],
    }
    return Estimator(
        priors=np.array([tuple(priors.values())], record(**dict.fromkeys(priors, "f8"))),
        sensors=sensor_table(drone.sensor_list),
        estimates=np.zeros(drones, ESTIMATE),
        filters=np.zeros(drones, FILTER),
        walls=np.zeros((drones, TRACKED_WALLS), WALL),
        stored_walls=np.zeros((drones, STORED_WALLS), STORED_WALL),
        loose_hits=np.zeros((drones, LOOSE_HITS), LOOSE_HIT),
        last_ranges_m=np.zeros((drones, len(drone.sensor_list))),
    )
