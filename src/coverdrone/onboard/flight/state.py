"""Everything that a batch of flying drones remembers, as flat arrays. Points are in the odometry's frame."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import Grid
from coverdrone.core.jit import Records, inlined, record
from coverdrone.onboard.keeper import BOX

DRONE = record(
    **BOX,
    # Motion: the pose, its rates, the command now in flight, and where the body would stop without another.
    x_m="f8",
    y_m="f8",
    heading_deg="f8",
    x_mps="f8",
    y_mps="f8",
    yaw_rate_dps="f8",
    lag_gain="f8",
    acting_x_mps="f8",
    acting_y_mps="f8",
    sent_x_mps="f8",
    sent_y_mps="f8",
    stop_x_m="f8",
    stop_y_m="f8",
    # The fine cell at the middle of the evidence window.
    window_column="i8",
    window_row="i8",
    # Health of the ring as a whole.
    ring_doubt="f8",
    both_heard="?",
    hushed_ticks="i8",
    held_ticks="i8",
    # Mission.
    home_x_m="f8",
    home_y_m="f8",
    take_off_s="f8",
    airborne_s="f8",
    battery_check_s="f8",
    phase="i8",
    ending="i8",
    time_left_s="f8",
    phase_ticks="i8",
    idle_ticks="i8",
    recent_pace="f8",
    # The option under way. `target` is where `GO_TO` goes.
    option="i8",
    option_ticks="i8",
    course="i8",
    target_x_m="f8",
    target_y_m="f8",
    shielded="?",
    # Route: its cells are in `paths`, goal first.
    path_cells="i8",
    cost_top="i8",
    anchor_x_m="f8",
    anchor_y_m="f8",
    anchor_tick="i8",
    stalls="i8",
    dares="i8",
    daring="?",
)

HEALTH = record(doubt="f8", overruled="f8", last_m="f8", repeats="i8", silent_ticks="i8", trusted="?")

EXPLORING, RETURNING, SETTLING, LANDING = range(4)


class FlightState(NamedTuple):
    params: Records  # one row, shared by all drones
    tof_angles_deg: NDArray[np.float64]
    options: NDArray[np.int64]
    drones: Records
    health: Records  # (drones, sensors)
    evidence: NDArray[np.int8]  # (drones, window side²)
    maps: NDArray[np.uint8]  # (drones, ring length)
    crowding: NDArray[np.uint16]  # laid out as `maps`
    costs: NDArray[np.uint16]  # laid out as `maps`
    queues: NDArray[np.int64]
    paths: NDArray[np.int32]  # (drones, cells, 2): column and row
    cone_cells: NDArray[np.uint32]  # scratch for the evidence
    sums: NDArray[np.int32]  # scratch for the features
    nearest: NDArray[np.float64]  # scratch for the shield
    readings: NDArray[np.float64]
    setpoints: NDArray[np.float64]
    observations: NDArray[np.float32]
    masks: NDArray[np.bool_]


@inlined
def map_of(state: FlightState, i: int) -> Grid:
    return Grid(state.maps[i], state.params[0].stride)
