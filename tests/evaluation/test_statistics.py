import math

import numpy as np
import pytest
from scipy import stats

from coverdrone.evaluation.statistics import Estimate, mean, mean_over_maps, median, sum_of_means, verdict

RNG = np.random.default_rng(0)


def test_intervals_agree_with_scipy():
    one, other = RNG.normal(0, 1, 4), RNG.normal(3, 5, 9)
    assert mean(one)[1:] == pytest.approx(stats.ttest_1samp(one, 0).confidence_interval())
    welch = stats.ttest_ind(one, other, equal_var=False).confidence_interval()
    assert sum_of_means([one, -other])[1:] == pytest.approx(welch)
    sample = RNG.normal(size=25)
    assert median(sample) == pytest.approx((np.median(sample), *stats.quantile_test(sample).confidence_interval()))


def test_the_interval_over_maps_holds_the_truth_95_times_in_100():
    truths, spreads = np.array([[0.0], [10], [50]]), np.array([[1.0], [2], [0.5]])
    estimates = [mean_over_maps(truths + spreads * RNG.normal(size=(3, 5))) for _ in range(2000)]
    assert np.mean([low <= 20 <= high for _, low, high in estimates]) == pytest.approx(0.95, abs=0.015)


def test_a_miss_counts_as_infinite():
    assert median([1, 2, math.inf]).value == 2
    assert median([1, math.inf, math.inf]).value == math.inf


@pytest.mark.parametrize(
    ("difference", "words"),
    [
        (mean([5]), "cannot tell"),
        (mean([0, 0]), "no effect"),
        (Estimate(5, -1, 11), "within noise"),
        (Estimate(5, 1, 9), "better"),
        (Estimate(-5, -9, -1), "worse"),
    ],
)
def test_verdicts(difference, words):
    assert verdict(difference) == words
