"""Everything that a batch of flying drones remembers, as flat arrays, and each stage's view of one drone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import Grid
from coverdrone.core.jit import Records, inlined, spliced
from coverdrone.onboard.flight.estimation import Estimator
from coverdrone.onboard.flight.evidence import Window
from coverdrone.onboard.flight.features import View
from coverdrone.onboard.flight.mapping import Chart
from coverdrone.onboard.flight.panes import Panes
from coverdrone.onboard.flight.ranging import Ranging
from coverdrone.onboard.flight.routes import Router


class FlightState(NamedTuple):
    # Shared by all drones.
    params: Records  # one row, with a field for each stage's parameters
    fresh: Records  # one row: what a drone remembers at take-off
    sensors: Records
    transitions: NDArray[np.int8]
    fence_sides: NDArray[np.float64]
    options: NDArray[np.int64]
    panes: Panes
    # What comes in and goes out, with a row for each drone.
    readings: NDArray[np.float64]
    setpoints: NDArray[np.float64]
    observations: NDArray[np.float32]
    masks: NDArray[np.bool_]
    # What each drone remembers.
    stages: Records  # a field for each stage's record
    estimator: Estimator
    health: Records  # (drones, sensors)
    hits: NDArray[np.float64]
    evidence: NDArray[np.int8]  # (drones, window side²)
    maps: NDArray[np.uint16]  # (drones, ring length)
    crowding: NDArray[np.uint16]  # laid out as `maps`
    glass: NDArray[np.int8]  # laid out as `maps`
    costs: NDArray[np.int32]  # laid out as `maps`
    shunning: NDArray[np.uint8]  # (drones, ring length), which a job's dispatcher fills in
    heaps: NDArray[np.int64]
    paths: NDArray[np.int32]
    # Scratch.
    usable: NDArray[np.bool_]
    wedge_cells: NDArray[np.uint32]
    sums: NDArray[np.int32]
    sectors: Records


@inlined
def map_of(state: FlightState, i: int) -> Grid:
    return Grid(state.maps[i], state.params[0].mapping.stride)


@inlined
def glass_of(state: FlightState, i: int) -> Grid:
    return Grid(state.glass[i], state.params[0].mapping.stride)


@spliced
def chart_of(state: FlightState, i: int) -> Chart:
    return Chart(map_of(state, i), state.crowding[i], state.stages[i].mapping, state.params[0].mapping)


@inlined
def window_of(state: FlightState, i: int) -> Window:
    return Window(state.evidence[i], state.params[0].window_side)


@inlined
def ranging_of(state: FlightState, i: int) -> Ranging:
    return Ranging(
        state.sensors, state.health[i], state.usable[i], state.hits[i], state.wedge_cells[i], state.transitions
    )


@spliced
def router_of(state: FlightState, i: int) -> Router:
    own, params, grid = state.stages[i], state.params[0], map_of(state, i)
    crowding, costs, heap, path = state.crowding[i], state.costs[i], state.heaps[i], state.paths[i]
    shunning = Grid(state.shunning[i], grid.stride)
    return Router(own.route, params.terrain, grid, own.mapping, crowding, costs, shunning, heap, path)


@inlined
def view_of(state: FlightState, i: int) -> View:
    return View(state.observations[i], state.masks[i], state.sums[i])
