"""Estimates with 95% intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special


class Estimate(NamedTuple):
    """The bounds are `nan` where there are too few samples to have any."""

    value: float
    low: float = math.nan
    high: float = math.nan

    def scaled(self, factor: float) -> "Estimate":
        return Estimate(*(factor * number for number in self))

    def within(self, least: float, most: float) -> "Estimate":
        """A t-interval of few samples can reach past what the quantity could ever be. This cuts that off."""
        return Estimate(self.value, *np.clip([self.low, self.high], least, most).tolist())


def sum_of_means(samples: Sequence[ArrayLike]) -> Estimate:
    """The sum of the means of independent samples, with Welch's t-interval."""
    arrays = [np.asarray(sample, float) for sample in samples]
    total = float(sum(array.mean() for array in arrays))
    sizes = np.array([array.size for array in arrays])
    if sizes.min() < 2:
        return Estimate(total)
    variances = np.array([array.var(ddof=1) for array in arrays]) / sizes
    if variances.sum() < 1e-24:
        return Estimate(total, total, total)
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    margin = float(special.stdtrit(freedom, 0.975) * np.sqrt(variances.sum()))
    return Estimate(total, total - margin, total + margin)


def mean(sample: ArrayLike) -> Estimate:
    return sum_of_means([sample])


def mean_over_maps(episodes: ArrayLike) -> Estimate:
    """The mean of (maps, episodes). The maps are fixed, so only the spread within each is uncertain."""
    rows = np.asarray(episodes, float)
    return Estimate(*(number / len(rows) for number in sum_of_means(list(rows))))


def share_over_maps(episodes: ArrayLike) -> Estimate:
    """`mean_over_maps` of something that lies between 0 and 1, such as coverage."""
    return mean_over_maps(episodes).within(0, 1)


def median(sample: ArrayLike) -> Estimate:
    """The interval is a pair of the sample's own values, so it copes with infinite ones. It takes six."""
    ordered = np.sort(np.ravel(sample))
    size = len(ordered)
    middle = float(ordered[(size - 1) // 2] + ordered[size // 2]) / 2
    rank = int(np.count_nonzero(special.bdtr(np.arange(size), size, 0.5) <= 0.025))
    return Estimate(middle, float(ordered[rank - 1]), float(ordered[-rank])) if rank else Estimate(middle)


def verdict(difference: Estimate, *, lower_is_better: bool = False) -> str:
    if math.isnan(difference.low):
        return "cannot tell"
    if difference.low == difference.high == 0:
        return "no effect"
    if difference.low <= 0 <= difference.high:
        return "within noise"
    return "better" if (difference.value < 0) == lower_is_better else "worse"


def upper_bound(events: int, trials: int) -> float:
    """The one-sided 95% Clopper-Pearson bound on a rate."""
    return float(special.betaincinv(events + 1, trials - events, 0.95)) if events < trials else 1.0
