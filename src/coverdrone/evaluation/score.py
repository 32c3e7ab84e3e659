"""A pilot's score on a trial."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.units import CELL_M
from coverdrone.evaluation.episodes import Episode, Trial, fly
from coverdrone.pilots.pilot import Pilot

T95_COVERAGE = 0.95


@dataclass(frozen=True)
class Score:
    """Arrays are (budgets, maps, episodes), except `t95`, which is (maps, episodes) and `inf` for a miss."""

    coverage: NDArray[np.float64]
    metres: NDArray[np.float64]
    bumps: NDArray[np.float64]
    t95: NDArray[np.float64]


def score(pilot: Pilot, trial: Trial) -> Score:
    return score_episodes(fly(pilot, trial), trial)


def score_episodes(episodes: Iterable[Episode], trial: Trial) -> Score:
    coverage, metres, bumps = np.zeros((3, len(trial.budgets), len(trial.plans), trial.episodes))
    t95 = np.full(coverage.shape[1:], np.inf)
    for episode in episodes:
        place, curve = (episode.plan_number, episode.number), episode.coverage
        for number, budget in enumerate(trial.budgets):
            log = episode.log[: budget.ticks(episode.plan)]
            coverage[number][place] = curve[len(log)]
            metres[number][place], bumps[number][place] = log["moves"].sum() * CELL_M, log["bumped"].sum()
        if curve[-1] >= T95_COVERAGE:
            t95[place] = np.argmax(curve >= T95_COVERAGE)
    return Score(coverage, metres, bumps, t95)
