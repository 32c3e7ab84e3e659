"""Coverage, and the floor seen, against what was spent on it."""

import math
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.evaluation.episodes import Episode
from coverdrone.evaluation.statistics import share_over_maps

_LEAST_STEPS = {"ticks": 1.0, "metres": 0.1, "seconds": 0.1}
_MOST_POINTS = 250


class Curve(NamedTuple):
    """A share at 0, `step`, 2 × `step` and so on. It keeps its last value from there on.

    An episode that was cut off might have gone on, so past `known_until` the share is only a lower bound.
    """

    step: float
    known_until: float
    shares: NDArray[np.float64]  # (points, 3) with the interval's bounds, or (points, 1) of one episode

    @property
    def spent(self) -> NDArray[np.float64]:
        return np.round(self.step * np.arange(len(self.shares), dtype=np.float64), 1)


Curves = dict[str, Curve]
"""By names such as `coverage-metres` and `seen-ticks`."""


def _step_for(end: float, least: float) -> float:
    """Each is a multiple of the last, 1, 5, 10, 50 and so on, so that any two curves have points in common."""
    steps = (least * 10**power * factor for power in count() for factor in (1, 5))
    return float(next(step for step in steps if end <= step * _MOST_POINTS))


def curves_of(episode: Episode) -> Curves:
    measures = {"coverage": episode.coverage} | ({} if episode.seen is None else {"seen": episode.seen})
    axes = {"ticks": np.arange(len(episode.log) + 1.0), "metres": episode.metres, "seconds": episode.seconds}
    curves = {}
    for measure, shares in measures.items():
        for axis, spent in axes.items():
            step = _step_for(spent[-1], _LEAST_STEPS[axis])
            points = step * np.arange(math.ceil(round(spent[-1] / step, 6)) + 1)
            known_until = float(spent[-1]) if episode.was_cut_off else math.inf
            curves[f"{measure}-{axis}"] = Curve(step, known_until, np.interp(points, spent, shares)[:, None])
    return curves


def mean_curves(groups: Sequence[Sequence[Curves]]) -> Curves:
    """Over groups of one size, such as each map's episodes. Only the spread within a group is taken as uncertain."""
    names = [name for name in groups[0][0] if all(name in curves for group in groups for curves in group)]
    return {name: _mean_curve([curves[name] for group in groups for curves in group], len(groups)) for name in names}


def _mean_curve(curves: Sequence[Curve], groups: int) -> Curve:
    step = max(curve.step for curve in curves)
    strides = [round(step / curve.step) for curve in curves]
    last = max(math.ceil((len(curve.shares) - 1) / stride) for curve, stride in zip(curves, strides, strict=True))
    points = np.arange(last + 1)
    shares = [curve.shares[:, 0].take(points * n, mode="clip") for curve, n in zip(curves, strides, strict=True)]
    means = [share_over_maps(at_point.reshape(groups, -1)) for at_point in np.transpose(shares)]
    return Curve(step, min(curve.known_until for curve in curves), np.array(means))
