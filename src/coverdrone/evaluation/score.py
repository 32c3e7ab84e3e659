"""A pilot's score on a trial."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S
from coverdrone.evaluation.curves import Curve, Curves, curves_of, mean_curves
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
    seen: NDArray[np.float64] | None = None  # the share of the floor, if it was asked for and the pilot has sensors
    curves: Curves = field(default_factory=dict)

    def to_lists(self) -> dict[str, Any]:
        """For JSON. What was not asked for is left out."""
        arrays = {name: array.tolist() for name, array in vars(self).items() if isinstance(array, np.ndarray)}
        arrays["outcomes"] = {name: array.tolist() for name, array in self.outcomes.items()}
        curves = {name: [curve.step, curve.known_until, curve.shares.tolist()] for name, curve in self.curves.items()}
        return arrays | ({"curves": curves} if curves else {})

    @classmethod
    def from_lists(cls, values: dict[str, Any]) -> "Score":
        arrays = {name: np.array(array) for name, array in values.items() if isinstance(array, list)}
        outcomes = {name: np.array(array) for name, array in values.get("outcomes", {}).items()}
        curves = {
            name: Curve(step, known_until, np.array(shares))
            for name, (step, known_until, shares) in values.get("curves", {}).items()
        }
        return cls(**arrays, outcomes=outcomes, curves=curves)


def score(pilot: Pilot[Any], trial: Trial, *, with_curves: bool = False) -> Score:
    coverage, seen, metres, bumps = np.zeros((4, len(trial.budgets), len(trial.plans), trial.episodes))
    t95, outcomes = np.zeros(coverage.shape[1:]), defaultdict[str, NDArray[np.float64]](lambda: np.zeros(t95.shape))
    curves: list[list[Curves]] = [[] for _ in trial.plans]
    for episode in fly(pilot, trial):
        place = episode.plan_number, episode.number
        curve = episode.coverage
        flown_m = episode.metres
        for number, budget in enumerate(trial.budgets):
            log = episode.log_within(budget, trial)
            coverage[number][place] = curve[len(log)]
            seen[number][place] = math.nan if episode.seen is None else episode.seen[len(log)]
            metres[number][place] = flown_m[len(log)]
            bumps[number][place] = log["bumped"].sum()
        curves[episode.plan_number].append(curves_of(episode) if with_curves else {})
        t95[place] = _ticks_to(T95_COVERAGE, curve)
        if ending := episode.ending:
            time_s = math.inf if ending["crashed"] else _ticks_to(FINISH_COVERAGE, curve) * TICK_S
            ending |= {"finished": time_s < math.inf, "pace": time_s / (FINISH_COVERAGE * ending["ideal_s"])}
            ending["mission"] = ending["finished"] and ending["landed_home"]
            for name, value in ending.items():
                outcomes[name][place] = value
    return Score(
        coverage, metres, bumps, t95, dict(outcomes), None if np.isnan(seen).all() else seen, mean_curves(curves)
    )


def _ticks_to(coverage: float, curve: NDArray[np.float64]) -> float:
    return float(np.argmax(curve >= coverage)) if curve[-1] >= coverage else math.inf
