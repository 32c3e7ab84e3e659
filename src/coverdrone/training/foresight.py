"""Train the lab search's foresight, from flights of the search itself.

The wall network is supervised: the true plan labels the cells that the search asked about. The worth of a cell has no
label, so evolution strategies move its weights toward the flights that cover floor faster.
"""

import numpy as np

from coverdrone.onboard.lab.foresight import Foresight, build_foresight, untrained_weights
from coverdrone.onboard.lab.lookahead import build_beams
from coverdrone.onboard.lab.settings import NOTHING_OBSERVED, LabSettings
from coverdrone.onboard.patterns import Rows, network_in
from coverdrone.pilots.planners import looking_ahead
from coverdrone.task.batch import EpisodeConfig
from coverdrone.task.lab import LabTask
from coverdrone.training.config import LabConfig
from coverdrone.training.evolution import ascent, mirrored_flights, mirrored_nudges
from coverdrone.training.kernels.patterns import fit, note_walls, randomise, room_for_examples
from coverdrone.training.map_pool import MapPool

_SMALL_CELLS, _SMALL_TICKS = 72**2, 1000  # a plan about as large as the lab's, and its first scored budget
_STOP_COVERAGE = 0.95
_SPREADS = {"cells": np.array([0.08]), "style": np.array([[0.09], [0.14], [0.1], [0.35], [0.6], [0.04], [0.008]])}
"""Of the nudges to each weight. Together they slow a flight by about as much as luck does."""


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
        randomise(network_in(self.weights), seed)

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
        loss = fit(foresight.walls, examples, annealing, foresight.hidden[0])
        return {"search/wall_loss": loss, "search/cells_per_tick": float(paces.mean())}

    def _generation(self, progress: float, rng: np.random.Generator) -> LabTask:
        """A small map is flown for the first budget that it is scored at, and a larger one to 95%."""
        plans, plan_numbers, seeds = mirrored_flights(self._pool, progress, self._config.search.pairs, rng)
        most_ticks = self._config.episodes.ticks
        ticks = [min(most_ticks, _SMALL_TICKS) if plan.free.size <= _SMALL_CELLS else most_ticks for plan in plans]
        episodes = EpisodeConfig(ticks * 2, plan_numbers, stop_coverage=_STOP_COVERAGE)
        return LabTask(self._settings, plans, seeds, episodes)


def _fly(task: LabTask, foresight: Foresight) -> Rows:
    """To the end of every episode. Returns examples for the wall network."""
    decide = looking_ahead(task.computer, build_beams(task.computer.settings, task.drones), foresight)
    examples = room_for_examples()
    count = 0
    while len(flying := np.flatnonzero(~task.episodes["ended"])):
        options = decide(flying)
        count = note_walls(task.world, task.computer.state, foresight.predictions, flying, examples, count)
        task.step(options)
    return examples[:count]
