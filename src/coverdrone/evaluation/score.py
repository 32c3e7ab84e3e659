"""A pilot's score on a trial."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S
from coverdrone.evaluation.episodes import fly
from coverdrone.evaluation.trial import Trial
from coverdrone.pilots.pilot import Pilot

T95_COVERAGE = 0.95
FINISH_COVERAGE = 0.9

Outcomes = dict[str, NDArray[np.float64]]
"""How each flight ended, by name."""


@dataclass(frozen=True)
class Score:
    """Arrays are (budgets, maps, episodes), except `t95`, which is (maps, episodes) and `inf` for a miss."""

    coverage: NDArray[np.float64]
    metres: NDArray[np.float64]
    bumps: NDArray[np.float64]
    t95: NDArray[np.float64]
    outcomes: Outcomes = field(default_factory=dict)  # of flights, each (maps, episodes)


def score(pilot: Pilot[Any], trial: Trial) -> Score:
    coverage, metres, bumps = np.zeros((3, len(trial.budgets), len(trial.plans), trial.episodes))
    t95, outcomes = np.zeros(coverage.shape[1:]), defaultdict[str, NDArray[np.float64]](lambda: np.zeros(t95.shape))
    for episode in fly(pilot, trial):
        place, curve = (episode.plan_number, episode.number), episode.coverage
        for number, budget in enumerate(trial.budgets):
            log = episode.log_within(budget, trial)
            coverage[number][place] = curve[len(log)]
            metres[number][place], bumps[number][place] = log["moves"].sum() * episode.move_m, log["bumped"].sum()
        t95[place] = _ticks_to(T95_COVERAGE, curve)
        if ending := episode.ending:
            time_s = math.inf if ending["crashed"] else _ticks_to(FINISH_COVERAGE, curve) * TICK_S
            ending |= {"finished": time_s < math.inf, "pace": time_s / (FINISH_COVERAGE * ending["ideal_s"])}
            ending["mission"] = ending["finished"] and ending["landed_home"]
            for name, value in ending.items():
                outcomes[name][place] = value
    return Score(coverage, metres, bumps, t95, dict(outcomes))


def _ticks_to(coverage: float, curve: NDArray[np.float64]) -> float:
    return float(np.argmax(curve >= coverage)) if curve[-1] >= coverage else math.inf
