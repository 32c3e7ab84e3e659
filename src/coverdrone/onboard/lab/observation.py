"""What the network is shown: one flat vector of named blocks, and a mask of the allowed choices."""

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import VISITED, Grid, cell
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.reading import RANGES_M, SERVO_DEG
from coverdrone.onboard.ego_maps import write_ego_maps
from coverdrone.onboard.lab.cells import CLOSED, OBSTACLE
from coverdrone.onboard.lab.features import feature_sizes, write_features
from coverdrone.onboard.lab.options import REGIONS, is_useless
from coverdrone.onboard.lab.regions import REGION_FEATURES, write_regions
from coverdrone.onboard.lab.settings import LabSettings
from coverdrone.onboard.lab.state import LabState, map_of

GRID_SIDE = 64
GRID_BLOCKS = ("visited_grid", "frontier_grid")
INVALID = -1.0
_FRONTIER_REACH_CELLS = 16  # where the frontier grid saturates: a quarter of its side


def layout(settings: LabSettings) -> dict[str, slice]:
    """Where each block that is switched on lies in the observation. The grids come last."""
    sizes = {
        "tof": len(settings.drone.tof_angles_deg),
        "luna": 1,
        "servo": 1,
        "features": sum(feature_sizes(settings.lab).values()),
        "regions": REGION_FEATURES * REGIONS * settings.actions.regions,
        "ego_maps": settings.ego_maps.size,
    }
    sizes |= settings.own_sizes({*sizes, *feature_sizes(settings.lab), *GRID_BLOCKS})
    sizes |= dict.fromkeys(GRID_BLOCKS, GRID_SIDE**2)
    blocks = {}
    start = 0
    for name, size in sizes.items():
        if size and dict(settings.observation).get(name, True):
            blocks[name] = slice(start, start + size)
            start += size
    return blocks


@inlined
def _share(value: float, full_scale: float) -> float:
    return min(value / full_scale, 1.0) if value >= 0 else INVALID


@inlined
def _grid_cell(grid: Grid, state: LabState, i: int, column: int, row: int) -> int:
    # The map is a ring, so a cell far outside the known box would show some other cell.
    drone = state.drones[i]
    known = drone.west - 1 <= column <= drone.east + 1 and drone.south - 1 <= row <= drone.north + 1
    return cell(grid, row * grid.stride + column) if known else 0


@per_drone
def _write_visited_grid(state: LabState, i: int, out: NDArray[np.float32]) -> None:
    drone, grid = state.drones[i], map_of(state, i)
    west, east = max(drone.west, 0), min(drone.east + 1, GRID_SIDE)
    for at in range(GRID_SIDE**2):
        out[at] = 0
    for row in range(max(drone.south, 0), min(drone.north + 1, GRID_SIDE)):
        cells, shown = grid.cells[row * grid.stride + west :], out[row * GRID_SIDE + west :]
        for column in range(east - west):
            shown[column] = cells[column] & VISITED != 0


@per_drone
def _write_frontier_grid(state: LabState, i: int, out: NDArray[np.float32]) -> None:
    """The city-block distance from each cell to an open one: a two-pass distance transform."""
    grid = map_of(state, i)
    step = 1 / _FRONTIER_REACH_CELLS
    for at in range(GRID_SIDE**2):
        row, column = at // GRID_SIDE, at % GRID_SIDE
        nearest = min(out[at - 1] if column else 1.0, out[at - GRID_SIDE] if row else 1.0)
        out[at] = min(nearest + step, 1.0) if _grid_cell(grid, state, i, column, row) & CLOSED else 0.0
    for at in range(GRID_SIDE**2 - 1, -1, -1):
        if at % GRID_SIDE < GRID_SIDE - 1:
            out[at] = min(out[at], out[at + 1] + step)
        if at // GRID_SIDE < GRID_SIDE - 1:
            out[at] = min(out[at], out[at + GRID_SIDE] + step)


@inlined
def observe(state: LabState, i: int) -> None:
    """Fill in drone `i`'s observation and mask from its reading and its map."""
    drone, params, grid = state.drones[i], state.params[0], map_of(state, i)
    reading, out = state.readings[i], state.observations[i]
    luna = state.rays.shape[1] - 1  # the lab rules fix the order: the ring, then the TF-Luna
    if params.tof >= 0:
        for number in range(luna):
            out[params.tof + number] = _share(reading[RANGES_M + number], state.rays[0, number].reach_m)
    if params.luna >= 0:
        out[params.luna] = _share(reading[RANGES_M + luna], state.rays[0, luna].reach_m)
    if params.servo >= 0:
        out[params.servo] = _share(reading[SERVO_DEG], 180.0)
    turned_deg = drone.heading_deg - drone.observed_deg + 360 * (drone.heading_deg < drone.observed_deg)
    if params.features >= 0:
        write_features(grid, drone, params, turned_deg, out[params.features :])
    if params.ego_maps >= 0 and (drone.has_news or turned_deg):
        write_ego_maps(out[params.ego_maps :], params.ego, grid, drone, OBSTACLE, drone.x, drone.y, drone.heading_deg)
    if params.visited_grid >= 0 and drone.has_news:
        _write_visited_grid(state, i, out[params.visited_grid :])
    if params.frontier_grid >= 0 and drone.has_news:
        _write_frontier_grid(state, i, out[params.frontier_grid :])
    if params.mask_useless and (drone.has_news or turned_deg):
        for choice in range(len(state.options)):
            state.masks[i, choice] = not is_useless(grid, drone, params, state.options[choice])
    if params.regions >= 0:
        write_regions(grid, drone, params, out[params.regions :], state.masks[i])
    drone.observed_deg = drone.heading_deg
    drone.has_news = False
