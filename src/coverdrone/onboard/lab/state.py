"""Everything that a batch of drones remembers, as flat arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import Grid
from coverdrone.core.jit import Records, inlined, record
from coverdrone.onboard.ego_maps import EGO_PARAMS
from coverdrone.onboard.keeper import BOX

TRUSTED, DOUBTED, IGNORED = range(3)
"""What a drone makes of its ranges."""

DRONE = record(
    **BOX,
    # Memory: the last pose, and how well covering goes.
    x="i8",
    y="i8",
    heading_deg="i8",
    followed_bits="i8",  # the rays whose ranges have been noted from this very place
    trust="i8",
    visited_cells="i8",
    bumps="i8",
    idle_ticks="i8",
    recent_pace="f8",  # moving averages of the new cells a tick
    lasting_pace="f8",
    # Observation: whether the place or the map has changed since it was written, and the heading then.
    has_news="?",
    observed_deg="i8",
    # Controller: what is left of the option under way, and the action last handed out.
    turns_left="i8",
    closing_action="i8",
    action="i8",
    region_west="i8",
    region_south="i8",
    region_ticks_left="i8",  # 0 unless a region is being swept
    # Route: how far the search for unvisited floor has got.
    stage="i8",
    origin="i8",
    goal="i8",
    head="i8",  # of the breadth-first search's queue, which is a ring
    tail="i8",
    flood_base="i8",  # the level that stands for a distance of 0: lower ones are left from earlier floods
    flood_top="i8",
    tries_guesses="?",  # no other floor is left, so it goes to touch the walls that doubted ranges have put up
)

PARAMS = record(
    stride="i8",
    turn_deg="i8",
    headings="i8",
    sweep_moves="i8",
    patience_ticks="i8",
    opening_scans="i8",
    forget_visits="?",
    may_doubt="?",
    mask_useless="?",
    ego=EGO_PARAMS,
    # Where each block of the observation begins, or −1.
    tof="i8",
    luna="i8",
    servo="i8",
    features="i8",
    regions="i8",
    ego_maps="i8",
    visited_grid="i8",
    frontier_grid="i8",
)


class LabState(NamedTuple):
    params: Records  # one row, shared by all drones
    rays: Records
    options: NDArray[np.int64]  # the option behind each of the network's choices
    drones: Records
    maps: NDArray[np.uint8]  # (drones, ring length)
    floods: NDArray[np.uint16]  # laid out as `maps`
    votes: NDArray[np.int8]  # likewise, and untouched while the ranges are trusted
    queues: NDArray[np.int32]
    readings: NDArray[np.float64]
    followed_m: NDArray[np.float64]  # (drones, slots): the same range along the same ray tells nothing new
    observations: NDArray[np.float32]
    masks: NDArray[np.bool_]  # true where a choice is allowed


@inlined
def map_of(state: LabState, i: int) -> Grid:
    return Grid(state.maps[i], state.params[0].stride)
