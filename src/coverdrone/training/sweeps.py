"""Train the flight search and its foresight of panes, from flights of the search itself.

The foresight is supervised: the true plan labels the cells that were in doubt. What a step is worth has no label, so
evolution strategies move its weights toward the flights with the best pace.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S
from coverdrone.core.numeric import Float32s
from coverdrone.onboard.flight.panes import ARMS, ROWS_A_PATTERN
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.flight.sweep_weights import SPREADS
from coverdrone.onboard.patterns import PATTERNS, Rows, network_in
from coverdrone.onboard.rules import untrained_search_weights
from coverdrone.pilots.flight import sweeping
from coverdrone.task.batch import EpisodeConfig
from coverdrone.task.flight import FlightTask
from coverdrone.training.config import FlightConfig
from coverdrone.training.evolution import ascent, mirrored_flights, mirrored_nudges
from coverdrone.training.kernels.patterns import fit, note_panes, randomise, room_for_examples
from coverdrone.training.map_pool import MapPool
from coverdrone.world.flight.floor import GLASS

_MILESTONES = np.array([0.86, 0.88, 0.9, 0.92])  # the pace to one coverage alone is noisier, and leaves no margin
_MOST_IDEAL_TIMES = 2.2  # a flight that takes longer is mostly stuck behind a narrow door, which teaches nothing
_MOST_LOG_RATIO = 0.2  # of a pair's paces. More than that is luck, such as a door that one of them missed
_GLASS_SHARE = 0.4  # whatever the rules say, for enough examples. The foresight's threshold is set for this share
_PASSES = 3  # over a generation's examples, each turned and mirrored anew


class SweepLearner:
    def __init__(self, config: FlightConfig, pool: MapPool, seed: int) -> None:
        self._config = config
        self._pool = pool
        flown_with = config.model_dump(include=set(FlightSettings.model_fields) - {"parts", "ego_maps"})
        settings = FlightSettings.parse(flown_with, "the recipe")
        changes: dict[str, Any] = {"beam_width": config.search.width, "world.glass_share": _GLASS_SHARE}
        # A pilot is not told how hard its world is, so half of the generations have no effect but glass.
        self._worlds = [settings.changed(changes, "search.width"), settings.changed(changes | {"effects": []})]
        self.weights = untrained_search_weights(self._worlds[0])
        randomise(network_in(self.weights), seed)

    def learn(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        search, annealing = self._config.search, 1 - progress
        plans, plan_numbers, seeds = mirrored_flights(self._pool, progress, search.pairs, rng)
        episodes = EpisodeConfig(
            self._config.episodes.ticks,
            plan_numbers,
            stop_coverage=_MILESTONES[-1],
            most_ideal_times=_MOST_IDEAL_TIMES,
        )
        task = FlightTask(self._worlds[rng.integers(len(self._worlds))], plans, seeds, episodes)
        task.computer.foresee_panes_with(self.weights)
        nudges = mirrored_nudges(SPREADS.astype(float), search.pairs, rng)
        paces, examples = fly_generation(task, self.weights["sweeps"] + nudges)
        log_paces = np.log(paces).mean(axis=1)
        self.weights["sweeps"] += search.learning_rate * annealing * ascent(nudges, -log_paces, _MOST_LOG_RATIO)
        panes = task.computer.state.panes
        losses = [fit(panes.network, reoriented(examples, rng), annealing, panes.hidden[0]) for _ in range(_PASSES)]
        self.weights["glass_examples"] += np.count_nonzero(examples[:, -1])
        return {
            "search/pace": float(np.exp(np.median(log_paces))),
            "search/crashes": float(task.world.bodies["crashed"].sum()),
            "search/pane_loss": losses[0],
        }


def fly_generation(task: FlightTask, weights: Float32s) -> tuple[NDArray[np.float64], Rows]:
    """Returns each drone's pace to each milestone, and examples for the foresight.

    A milestone that a drone missed is reckoned as if it had used all its time so far. Floors with no glass give no
    examples, or training on those alone would teach it that there never is any.
    """
    decide, bodies = sweeping(task.computer, weights), task.world.bodies
    ticks = np.full((task.drones, len(_MILESTONES)), np.inf)
    has_glass = np.array([(floor & GLASS).any() for floor in task.world.floors])
    examples, count = room_for_examples(), 0
    while len(flying := np.flatnonzero(~task.episodes["ended"])):
        count = note_panes(task.world, task.computer.state, flying[has_glass[flying]], examples, count)
        task.step(decide(flying))
        ticks = np.minimum(ticks, np.where(task.coverage[:, None] >= _MILESTONES, bodies["tick"][:, None], np.inf))
    paces = ticks * TICK_S / (_MILESTONES * bodies["ideal_s"][:, None])
    missed_paces = _MOST_IDEAL_TIMES / np.maximum(task.coverage, 0.01)[:, None]
    return np.where(np.isfinite(paces), paces, missed_paces), examples[:count]


def reoriented(examples: Rows, rng: np.random.Generator) -> Rows:
    """Shuffled, and each with its arms turned and perhaps mirrored, since any of the axes could have been the first."""
    examples, column = rng.permutation(examples), (len(examples), 1)
    arms = (rng.integers(ARMS, size=column) + rng.choice([-1, 1], column) * np.arange(ARMS)) % ARMS
    patterns = np.take_along_axis(examples, np.hstack([arms, ARMS + arms]), axis=1) % ROWS_A_PATTERN
    examples[:, :PATTERNS] = patterns + ROWS_A_PATTERN * np.arange(PATTERNS)
    return examples
