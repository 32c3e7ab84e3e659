import cmath
import math

import numpy as np
import pytest

from coverdrone.core.drone import FlightDrone
from coverdrone.onboard.flight.motion import PLACE, locate, to_local
from tests.onboard.plain_body import Follower, PlainBody


def manoeuvres(follower, body, rng, ticks, noise_m=0.0):
    """Full speed, on a new course every second. Yields after each reading."""
    walk_m = 0j
    for tick in range(ticks):
        walk_m += complex(*rng.normal(0, noise_m, 2))
        follower.read(body.place + walk_m, tick)
        yield tick
        if tick % 10 == 0:
            setpoint = cmath.rect(0.5, rng.uniform(0, math.tau))
        follower.send(setpoint)
        body.fly(setpoint)


@pytest.mark.parametrize(("lag_s", "tilt_lag_s"), [(0.3, 0.15), (0.1, 0.15), (0.5, 0.3)])
def test_the_coast_is_how_far_the_body_goes_once_it_is_told_to_stop(lag_s, tilt_lag_s):
    follower, body = Follower(FlightDrone(lag_s=lag_s, tilt_lag_s=tilt_lag_s)), PlainBody(lag_s, tilt_lag_s, 3 - 2j)
    for _ in manoeuvres(follower, body, np.random.default_rng(0), 60):
        assert follower.vector("{}_mps") == pytest.approx(body.velocity, abs=1e-9)
        assert follower.vector("{}_m") + follower.vector("coast_{}_m") == pytest.approx(body.stopping_point(), abs=1e-4)


def test_the_observed_velocity_is_twice_as_steady_as_the_odometrys():
    follower, body, noise_m = Follower(FlightDrone()), PlainBody(0.3), 0.007
    flight = manoeuvres(follower, body, np.random.default_rng(0), 600, noise_m)
    errors_mps = np.array([follower.vector("{}_mps") - body.velocity for _ in flight])
    assert errors_mps.real.std() < noise_m / 0.1 / 2


def test_a_body_twice_as_slow_as_described_is_given_the_room_that_it_needs():
    follower, body = Follower(FlightDrone()), PlainBody(0.6)
    flight = manoeuvres(follower, body, np.random.default_rng(0), 300)
    misses_m = [abs(body.place + follower.vector("coast_{}_m") - body.stopping_point()) for _ in flight]
    assert max(misses_m[:15]) > 0.05
    assert max(misses_m[200:]) < 0.01


def test_the_errors_that_estimation_has_learned_are_taken_out_of_the_odometry():
    follower = Follower(FlightDrone(), turn_scale=1.02, turn_bias_dps=0.5, flow_scale=0.95, range_age_s=0.05)
    true_m = odometry_m = 0j
    for tick in range(200):
        true_deg, odometry_deg = 350 + 9 * tick, 350 + (9 + 0.05) * tick / 1.02
        if tick:
            true_m += 0.04
            odometry_m += cmath.rect(0.04 / 0.95, math.radians(odometry_deg - true_deg))
        follower.send(0.4)
        follower.read(odometry_m, tick, odometry_deg % 360)
    assert follower.vector("{}_m") == pytest.approx(true_m)
    assert follower.motion["heading_deg"] == pytest.approx(true_deg % 360)
    assert follower.vector("sensed_{}_m") == pytest.approx(true_m - 0.4 * 0.05)
    assert follower.motion["sensed_sin"] == pytest.approx(np.sin(np.radians(true_deg - 90 * 0.05)))
    assert follower.motion["sensed_cos"] == pytest.approx(np.cos(np.radians(true_deg - 90 * 0.05)))


def test_the_maps_frame_moves_with_the_estimate_and_the_local_one_does_not():
    follower, body, place = Follower(FlightDrone()), PlainBody(0.3), PLACE.copy()[0]
    for _ in manoeuvres(follower, body, np.random.default_rng(0), 8):
        coast_m = body.stopping_point() - body.place
    follower.estimate["x_m"], follower.estimate["y_m"], follower.estimate["heading_deg"] = 5, 7, 90
    locate(place, follower.motion, follower.estimate)
    assert complex(place["stop_x_m"], place["stop_y_m"]) == pytest.approx(5 + 7j + 1j * coast_m, abs=1e-4)
    assert complex(*to_local(place, place["x_mps"], place["y_mps"])) == pytest.approx(follower.vector("{}_mps"))
