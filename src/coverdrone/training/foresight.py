"""Train the lab search's foresight, from flights of the search itself.

The wall network is supervised: the true plan labels the cells that the search asked about. The worth of a cell has no
label, so evolution strategies move its weights toward the flights that cover floor faster.
"""

import math

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import BLOCKED, beside, cell
from coverdrone.core.jit import per_drone
from coverdrone.onboard.lab.foresight import Foresight, build_foresight, untrained_weights
from coverdrone.onboard.lab.lookahead import build_beams
from coverdrone.onboard.lab.settings import NOTHING_OBSERVED, LabSettings
from coverdrone.onboard.lab.state import LabState, map_of
from coverdrone.onboard.lab.walls import PATTERNS, UNITS, Floats, WallNetwork, describe, wall_prob
from coverdrone.pilots.planners import looking_ahead
from coverdrone.task.batch import EpisodeConfig
from coverdrone.task.lab import LabTask
from coverdrone.training.config import LabConfig
from coverdrone.training.evolution import ascent, mirrored_flights, mirrored_nudges
from coverdrone.training.map_pool import MapPool
from coverdrone.world.floors import plan_shape
from coverdrone.world.lab import LabWorld, floor_of

_SMALL_CELLS, _SMALL_TICKS = 72**2, 1000  # a plan about as large as the lab's, and its first scored budget
_STOP_COVERAGE = 0.95
_SPREADS = {"cells": np.array([0.08]), "style": np.array([[0.09], [0.14], [0.1], [0.35], [0.6], [0.04], [0.008]])}
"""Of the nudges to each weight. Together they slow a flight by about as much as luck does."""
_EMBEDDING_SPREAD = 0.1
_WALL_LEARNING_RATE = 0.03
_DENSE_SHARE = 0.1  # of that rate, for the weights that every example moves
_MOST_EXAMPLES = 400_000  # of a generation
_ONE_EXAMPLE_IN = 13  # predictions, since neighbours are much alike. It is odd, so that no column is always passed over


@per_drone
def _note_examples(
    world: LabWorld,
    state: LabState,
    foresight: Foresight,
    flying: NDArray[np.int64],
    examples: NDArray[np.int16],
    count: int,
) -> int:
    """Add some of the cells that were predicted this tick: each one's rows, then its label. Returns the new count."""
    for i in flying:
        tick, grid, floor = state.drones[i].ticks, map_of(state, i), floor_of(world, i)
        rows, _ = plan_shape(world.plans[world.bodies[i].plan])
        predictions = foresight.predictions[i]
        for place in range(tick % _ONE_EXAMPLE_IN, len(predictions), _ONE_EXAMPLE_IN):
            asked = predictions[place]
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
                describe(grid, asked.row * grid.stride + asked.column, examples[count])
                examples[count, -1] = cell(floor, at) & BLOCKED > 0
                count += 1
    return count


@per_drone
def fit_walls(network: WallNetwork, examples: NDArray[np.int16], learning_rate: float, hidden: Floats) -> float:
    """One pass of stochastic gradient descent on the cross-entropy. Returns its mean, each taken before its step."""
    loss = 0.0
    for rows in examples:
        prob = wall_prob(network, rows, hidden)
        loss -= math.log(max(prob if rows[-1] else 1 - prob, 1e-9))
        step = np.float32(learning_rate * (rows[-1] - prob))
        network.biases[rows[PATTERNS]] += _DENSE_SHARE * step
        for unit in range(UNITS):
            if hidden[unit] > 0:
                for pattern in range(PATTERNS):
                    network.embeddings[rows[pattern], unit] += step * network.output[unit]
                network.output[unit] += _DENSE_SHARE * step * hidden[unit]
    return loss / max(len(examples), 1)


class ForesightLearner:
    def __init__(self, config: LabConfig, pool: MapPool, seed: int) -> None:
        self._config = config
        self._pool = pool
        self._settings = LabSettings(
            lab=config.lab,
            drone=config.drone,
            observation=NOTHING_OBSERVED,
            actions=config.actions,
            lookahead=config.lookahead.changed({"width": config.search.width}),
        )
        self.weights = untrained_weights()
        embeddings = self.weights["embeddings"]
        embeddings[:] = np.random.default_rng(seed).normal(0, _EMBEDDING_SPREAD, embeddings.shape)

    def learn(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        search = self._config.search
        task = self._generation(progress, rng)
        foresight = build_foresight(self.weights, task.drones)
        nudges = {
            name: mirrored_nudges(np.broadcast_to(spreads, self.weights[name].shape), search.pairs, rng)
            for name, spreads in _SPREADS.items()
        }
        foresight.cell_weights[:] += nudges["cells"]
        foresight.style_weights[:] += nudges["style"]
        examples = rng.permutation(_fly(task, foresight))
        paces = task.world.bodies["visited"] / np.maximum(task.world.bodies["tick"], 1)
        annealing = 1 - progress
        for name, tried in nudges.items():
            self.weights[name] += search.learning_rate * annealing * ascent(tried, np.log(paces))
        loss = fit_walls(foresight.walls, examples, _WALL_LEARNING_RATE * annealing, np.zeros(UNITS, np.float32))
        return {"search/wall_loss": loss, "search/cells_per_tick": float(paces.mean())}

    def _generation(self, progress: float, rng: np.random.Generator) -> LabTask:
        """A small map is flown for the first budget that it is scored at, and a larger one to 95%."""
        plans, plan_numbers, seeds = mirrored_flights(self._pool, progress, self._config.search.pairs, rng)
        most_ticks = self._config.episodes.ticks
        ticks = [min(most_ticks, _SMALL_TICKS) if plan.free.size <= _SMALL_CELLS else most_ticks for plan in plans]
        episodes = EpisodeConfig(ticks * 2, plan_numbers, stop_coverage=_STOP_COVERAGE)
        return LabTask(self._settings, plans, seeds, episodes)


def _fly(task: LabTask, foresight: Foresight) -> NDArray[np.int16]:
    """To the end of every episode. Returns examples for the wall network."""
    decide = looking_ahead(task.computer, build_beams(task.computer.settings, task.drones), foresight)
    examples = np.zeros((_MOST_EXAMPLES, PATTERNS + 2), np.int16)
    count = 0
    while len(flying := np.flatnonzero(~task.episodes["ended"])):
        options = decide(flying)
        count = _note_examples(task.world, task.computer.state, foresight, flying, examples, count)
        task.step(options)
    return examples[:count]
