"""Teach a pattern network by supervision. An *example* is a cell's rows, and then its label from the true plan."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import BLOCKED, beside, cell
from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.numeric import Float32s
from coverdrone.core.plane import address_at, centre_of, index_of, rotated
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight import panes
from coverdrone.onboard.flight import state as flight
from coverdrone.onboard.lab import state as lab
from coverdrone.onboard.lab import walls
from coverdrone.onboard.patterns import PATTERNS, UNITS, PatternNetwork, Rows, predict
from coverdrone.world import lab as lab_world
from coverdrone.world.flight import records as flight_world
from coverdrone.world.flight.floor import GLASS
from coverdrone.world.floors import plan_shape

Drones = NDArray[np.int64]

_LEARNING_RATE = 0.03
_DENSE_SHARE = 0.1  # of that rate, for the weights that every example moves
_EMBEDDING_SPREAD = 0.1
_MOST_EXAMPLES = 400_000  # of a generation
_ONE_WALL_IN = 13  # predictions, since neighbours are much alike. It is odd, so that no column is always passed over
_ONE_CLEAR_CELL_IN = 8  # since glass is rare


def randomise(network: PatternNetwork, seed: int) -> None:
    """Its chances stay as they are, but its units can now learn."""
    network.embeddings[:] = np.random.default_rng(seed).normal(0, _EMBEDDING_SPREAD, network.embeddings.shape)


def room_for_examples() -> Rows:
    return np.zeros((_MOST_EXAMPLES, PATTERNS + 2), np.int16)


@per_drone
def fit(network: PatternNetwork, examples: Rows, annealing: float, hidden: Float32s) -> float:
    """One pass of stochastic gradient descent on the cross-entropy. Returns its mean, each taken before its step."""
    loss = 0.0
    for rows in examples:
        prob = predict(network, rows, hidden)
        loss -= math.log(max(prob if rows[-1] else 1 - prob, 1e-9))
        step = np.float32(_LEARNING_RATE * annealing * (rows[-1] - prob))
        network.biases[rows[PATTERNS]] += _DENSE_SHARE * step
        for unit in range(UNITS):
            if hidden[unit] > 0:
                for pattern in range(PATTERNS):
                    network.embeddings[rows[pattern], unit] += step * network.output[unit]
                network.output[unit] += _DENSE_SHARE * step * hidden[unit]
    return loss / max(len(examples), 1)


@per_drone
def note_walls(
    world: lab_world.LabWorld, state: lab.LabState, predictions: Records, flying: Drones, examples: Rows, count: int
) -> int:
    """Add some of the cells that the lab search asked about on this tick. Returns the new count."""
    for i in flying:
        tick, grid, floor = state.drones[i].ticks, lab.map_of(state, i), lab_world.floor_of(world, i)
        rows, _ = plan_shape(world.plans[world.bodies[i].plan])
        for place in range(tick % _ONE_WALL_IN, predictions.shape[1], _ONE_WALL_IN):
            asked = predictions[i, place]
            if asked.tick != tick or count == len(examples):
                continue
            at = asked.row * floor.stride + asked.column
            if not (0 <= asked.column < floor.stride and 0 <= asked.row < rows):
                continue
            # A sweep can reach only floor and the faces of walls, so the chance is of a wall given that it is reached.
            buried = cell(floor, at) & BLOCKED
            for side in beside(floor, at):
                buried &= cell(floor, side)
            if not buried:
                walls.describe(grid, asked.row * grid.stride + asked.column, examples[count])
                examples[count, -1] = cell(floor, at) & BLOCKED > 0
                count += 1
    return count


@inlined
def _is_glass(world: flight_world.FlightWorld, i: int, estimate: Any, column: int, row: int) -> bool:
    """What truly lies where the drone takes that cell of its map to be."""
    body = world.bodies[i]
    floor, turn_deg = flight_world.floor_of(world, body.site), body.heading_deg - estimate.heading_deg
    x_m, y_m = rotated(centre_of(column) - estimate.x_m, centre_of(row) - estimate.y_m, turn_deg)
    return cell(floor, address_at(floor, body.x_m + x_m, body.y_m + y_m)) & GLASS != 0


@per_drone
def note_panes(
    world: flight_world.FlightWorld, state: flight.FlightState, flying: Drones, examples: Rows, count: int
) -> int:
    """Add the cells in doubt that are glass, and some that are not. Returns the new count."""
    reach_m = state.params[0].shield.reach_m
    reach = int(reach_m / CELL_M) + 1
    for i in flying:
        place, layer, grid = state.stages[i].place, flight.glass_of(state, i), flight.map_of(state, i)
        middle_column, middle_row = index_of(place.stop_x_m, CELL_M), index_of(place.stop_y_m, CELL_M)
        turn = world.bodies[i].tick
        for row in range(middle_row - reach, middle_row + reach + 1):
            for column in range(middle_column - reach, middle_column + reach + 1):
                if count == len(examples) or not panes.is_in_doubt(layer, grid, place, reach_m, column, row):
                    continue
                is_glass = _is_glass(world, i, state.estimator.estimates[i], column, row)
                turn += 1
                if is_glass or turn % _ONE_CLEAR_CELL_IN == 0:
                    panes.describe(layer, grid, place, column, row, examples[count])
                    examples[count, -1] = is_glass
                    count += 1
    return count
