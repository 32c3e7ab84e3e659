"""The shield alone, between random wishes and a plain body, with evidence that the test draws itself."""

import cmath
import math

import numpy as np
import pytest

from coverdrone.core.drone import FlightDrone
from coverdrone.onboard.flight.evidence import CLEAR_AT, FIRM_AT, Window
from coverdrone.onboard.flight.settings import Shield
from coverdrone.onboard.flight.shield import SECTOR, SECTORS, SHIELD, look_round, shield_params, shielded
from tests.onboard.plain_body import Follower, PlainBody

SIDE = 128
CLEAR, UNVERIFIED, UNSEEN, SOLID = 2 * CLEAR_AT + 1, 2 * CLEAR_AT, 0, 2 * FIRM_AT + 1
CENTRES = (np.arange(SIDE) + 0.5) * 0.05 + 1j * (np.arange(SIDE)[:, None] + 0.5) * 0.05
MIDDLE = 3.2 + 3.2j
DRONES = [
    FlightDrone(),
    FlightDrone(radius_m=0.07, tof_mount_m=0.02),
    FlightDrone(radius_m=0.25, speed_mps=1),
    FlightDrone(lag_s=0.6, tilt_lag_s=0.3),
]


class Rig:
    def __init__(self, drone, cells, tilt_lag_s=0.15):
        self.drone, self.cells = drone, cells.astype(np.int8)
        self.body, self.follower = PlainBody(drone.lag_s, drone.tilt_lag_s or tilt_lag_s, MIDDLE), Follower(drone)
        self.shield, self.params = SHIELD.copy()[0], shield_params(drone, Shield())[0]
        self.sectors = np.zeros((3, 2 * SECTORS), SECTOR)

    def fly(self, wish, squeezing=False, swerves=False):
        """One tick. Returns what the shield let through."""
        motion = self.follower.motion
        self.follower.read(self.body.place, self.body.ticks)
        look_round(self.sectors, self.params, Window(self.cells.ravel(), SIDE), motion)
        arguments = self.shield, self.params, self.sectors, motion, wish.real, wish.imag, squeezing, swerves
        safe = complex(*shielded(*arguments))
        self.follower.send(safe)
        self.body.fly(safe)
        return safe

    def gap_m(self, place, kinds=(UNSEEN, SOLID)):
        """From the edge of a body there to the nearest edge of such a cell."""
        away = CENTRES[np.isin(self.cells, kinds)] - place
        return np.hypot(*np.maximum(np.abs([away.real, away.imag]) - 0.025, 0)).min() - self.drone.radius_m


def clutter(rng):
    """A round room, with slanted walls, single cells and patches that were never seen."""
    cells = np.where(abs(CENTRES - MIDDLE) < 2.2, CLEAR, rng.choice([UNSEEN, SOLID]))
    for _ in range(14):
        seen = (CENTRES - MIDDLE - complex(*rng.uniform(-2, 2, 2))) * cmath.rect(1, rng.uniform(0, math.tau))
        half_length_m, half_width_m = rng.choice([(0.03, 0.03), (0.8, 0.04), (0.25, 0.25)])
        cells[(abs(seen.real) < half_length_m) & (abs(seen.imag) < half_width_m)] = rng.choice([UNSEEN, SOLID])
    return np.where(abs(CENTRES - MIDDLE) < 0.6, CLEAR, cells)


@pytest.mark.parametrize("seed", range(32))
def test_the_stopping_point_never_leaves_the_space_that_was_seen_to_be_clear(seed):
    rng, drone = np.random.default_rng(seed), DRONES[seed % 4]
    rig, gaps_m, flown_m = Rig(drone, clutter(rng), tilt_lag_s=rng.choice([0, 0.15])), [], 0
    for tick in range(400):
        if tick == 0 or rng.random() < 0.04:
            wish, squeezing = cmath.rect(drone.speed_mps, rng.uniform(0, math.tau)), rng.random() < 0.3
        assert abs(rig.fly(wish, squeezing, swerves=seed % 3 > 0)) <= drone.speed_mps + 1e-9
        gaps_m += rig.gap_m(rig.body.stopping_point()), rig.gap_m(rig.body.place)
        flown_m += 0.1 * abs(rig.body.velocity)
    assert 0 < min(gaps_m) < 0.15
    assert flown_m > 3


def test_in_the_open_it_changes_nothing():
    rig = Rig(FlightDrone(), np.full((SIDE, SIDE), CLEAR))
    for wish in np.random.default_rng(0).uniform(-0.35, 0.35, (30, 2)) @ [1, 1j]:
        assert rig.fly(wish) == pytest.approx(wish)
        assert not rig.shield["stepped_in"]


@pytest.mark.parametrize(("kind", "least_m"), [(SOLID, 0.05), (UNSEEN, 0.05), (UNVERIFIED, -0.01)])
def test_it_slides_along_whatever_it_may_not_enter(kind, least_m):
    """Unverified space has no margin to speak of: the body may brush its first cell."""
    rig, gaps_m = Rig(FlightDrone(), np.where(CENTRES.real > 4, kind, CLEAR)), []
    for _ in range(60):
        rig.fly(0.4 + 0.3j)
        gaps_m.append(rig.gap_m(rig.body.place, [kind]))
    assert rig.shield["stepped_in"]
    assert least_m < min(gaps_m) < 0.1
    assert (rig.body.place - MIDDLE).imag > 1


@pytest.mark.parametrize("drone", DRONES)
def test_it_brakes_in_time_for_a_dark_wall_that_shows_only_at_the_last_moment(drone):
    """The wall stands where the verified space ends, and is seen when the body is 0.1 m from it."""
    rig = Rig(drone, np.where(CENTRES.real > 5.5, UNVERIFIED, CLEAR))
    for _ in range(80):
        rig.fly(drone.speed_mps + 0j)
        gap_m = rig.gap_m(rig.body.place, [UNVERIFIED, SOLID])
        assert gap_m > 0
        if gap_m < 0.1:
            rig.cells[rig.cells == UNVERIFIED] = SOLID
    assert gap_m < 0.3


def test_swerving_slides_along_a_wall_at_speed():
    def slid_m(swerves):
        rig = Rig(FlightDrone(), np.where(CENTRES.real > 3.7, SOLID, CLEAR))
        for _ in range(40):
            rig.fly(cmath.rect(0.5, math.radians(25)), swerves=swerves)
        assert rig.gap_m(rig.body.place) > 0.05
        return (rig.body.place - MIDDLE).imag

    assert 1.2 * slid_m(False) < slid_m(True) < 0.5 * 4


def test_it_backs_out_of_the_margin():
    rig = Rig(FlightDrone(), np.where(CENTRES.real > 3.4, SOLID, CLEAR))
    assert rig.gap_m(rig.body.place) == pytest.approx(0)
    for _ in range(40):
        rig.fly(0j)
    assert 0.09 < rig.gap_m(rig.body.place) < 0.3


@pytest.mark.parametrize(("width_m", "passes"), [(0.7, True), (0.4, False)])
def test_it_leans_into_a_door_that_the_body_fits_and_stops_at_one_that_it_does_not(width_m, passes):
    wall = (abs(CENTRES.real - 4.25) < 0.05) & (abs(CENTRES.imag - 3.3) > width_m / 2)
    rig = Rig(FlightDrone(), np.where(wall, SOLID, CLEAR))
    for _ in range(50):
        rig.fly(0.5 + 0j)
        assert rig.gap_m(rig.body.place) > 0.03
    assert (rig.body.place.real > 4.6) == passes
