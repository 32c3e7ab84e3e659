"""Differences from a baseline. Episodes of one policy are not independent, so the unit is the training seed."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from coverdrone.evaluation.score import Score
from coverdrone.evaluation.statistics import Estimate, mean, sum_of_means
from coverdrone.evaluation.study.run import Arm

Measure = Callable[[Score], NDArray[np.float64]]
"""Picks (maps, episodes) out of a score."""


def over_seeds(arm: Arm, measure: Measure) -> Estimate:
    return mean([measure(run.score).mean() for run in arm.scores.values()])


def is_comparable(arm: Arm, baseline: Arm | Score) -> bool:
    """Failed runs may leave two arms with no seed in common."""
    return isinstance(baseline, Score) or bool(arm.scores.keys() & baseline.scores.keys())


def difference(arm: Arm, baseline: Arm | Score, measure: Measure) -> Estimate:
    """Paired by seed against another arm. A saved pilot has no seeds, but its own episodes are noisy too."""
    if isinstance(baseline, Score):
        maps = measure(baseline)
        return sum_of_means([[measure(run.score).mean() for run in arm.scores.values()], *(-maps / len(maps))])
    shared = sorted(arm.scores.keys() & baseline.scores.keys())
    return mean([(measure(arm.scores[seed].score) - measure(baseline.scores[seed].score)).mean() for seed in shared])


def trained_on_and_fresh(arm: Arm) -> NDArray[np.float64]:
    """A row for each run that knows its training maps."""
    return np.array([(run.trained_on, run.fresh) for run in arm.scores.values() if run.trained_on is not None])
