"""Train the weights of the flight search, by evolution strategies: they move toward the flights with the best pace."""

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.flight.sweep_weights import SPREADS, UNTRAINED
from coverdrone.pilots.flight import sweeping
from coverdrone.task.batch import EpisodeConfig
from coverdrone.task.flight import FlightTask
from coverdrone.training.config import FlightConfig
from coverdrone.training.evolution import ascent, mirrored_flights, mirrored_nudges
from coverdrone.training.map_pool import MapPool

_MILESTONES = np.array([0.86, 0.88, 0.9, 0.92])  # the pace to one coverage alone is noisier, and leaves no margin
_MOST_IDEAL_TIMES = 2.2  # a flight that takes longer is mostly stuck behind a narrow door, which teaches nothing
_MOST_LOG_RATIO = 0.2  # of a pair's paces. More than that is luck, such as a door that one of them missed


class SweepLearner:
    def __init__(self, config: FlightConfig, pool: MapPool, seed: int) -> None:
        self._config = config
        self._pool = pool
        flown_with = config.model_dump(include=set(FlightSettings.model_fields) - {"parts", "ego_maps"})
        self._settings = FlightSettings.parse(flown_with | {"beam_width": config.search.width}, "search.width")
        self.weights = {"sweeps": UNTRAINED.copy()}

    def learn(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        search = self._config.search
        plans, plan_numbers, seeds = mirrored_flights(self._pool, progress, search.pairs, rng)
        episodes = EpisodeConfig(
            self._config.episodes.ticks,
            plan_numbers,
            stop_coverage=_MILESTONES[-1],
            most_ideal_times=_MOST_IDEAL_TIMES,
        )
        task = FlightTask(self._settings, plans, seeds, episodes)
        nudges = mirrored_nudges(SPREADS.astype(float), search.pairs, rng)
        log_paces = np.log(fly_for_paces(task, self.weights["sweeps"] + nudges)).mean(axis=1)
        self.weights["sweeps"] += search.learning_rate * (1 - progress) * ascent(nudges, -log_paces, _MOST_LOG_RATIO)
        return {
            "search/pace": float(np.exp(np.median(log_paces))),
            "search/crashes": float(task.world.bodies["crashed"].sum()),
        }


def fly_for_paces(task: FlightTask, weights: NDArray[np.float32]) -> NDArray[np.float64]:
    """Each drone's pace to each milestone. One that it missed is reckoned as if it had used all its time so far."""
    decide, bodies = sweeping(task.computer, weights), task.world.bodies
    ticks = np.full((task.drones, len(_MILESTONES)), np.inf)
    while len(flying := np.flatnonzero(~task.episodes["ended"])):
        task.step(decide(flying))
        ticks = np.minimum(ticks, np.where(task.coverage[:, None] >= _MILESTONES, bodies["tick"][:, None], np.inf))
    paces = ticks * TICK_S / (_MILESTONES * bodies["ideal_s"][:, None])
    return np.where(np.isfinite(paces), paces, _MOST_IDEAL_TIMES / np.maximum(task.coverage, 0.01)[:, None])
