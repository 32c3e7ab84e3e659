import numpy as np

from coverdrone.onboard.flight.control import TRAVEL
from coverdrone.onboard.flight.features import NEAR_NEW
from coverdrone.onboard.flight.greedy import _STRAIGHT_ON, _WEIGHTS, greedy_options
from coverdrone.onboard.flight.settings import COURSE_FEATURES, COURSES

UNTOUCHED = 99


def test_it_takes_the_worthiest_allowed_course_that_has_enough_new_floor():
    rng = np.random.default_rng(0)
    features = rng.random((200, len(COURSE_FEATURES), COURSES), np.float32)
    masks, least_new = rng.random((200, COURSES + 1)) < 0.2, rng.random(200, np.float32)
    options = np.full(200, UNTOUCHED)
    greedy_options(features.reshape(200, -1), masks, least_new, np.arange(150), options)

    worthwhile = masks[:, :COURSES] & (features[:, NEAR_NEW] > least_new[:, None])
    worth = np.where(worthwhile, _WEIGHTS @ features + _STRAIGHT_ON, -np.inf)
    expected = np.where(worthwhile.any(axis=1), worth.argmax(axis=1), TRAVEL)[:150]
    assert 20 < np.count_nonzero(expected == TRAVEL) < 130
    assert options.tolist() == [*expected, *[UNTOUCHED] * 50]
