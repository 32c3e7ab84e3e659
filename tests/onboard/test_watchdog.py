"""A drone that hovers and spins before one straight wall, in a room whose other walls only the TF-Luna reaches."""

import math

import numpy as np
import pytest

from coverdrone import Reading, load_pilot
from coverdrone.onboard.flight.control import GO_TO

FAULT_TICK = 50


def hover(change, wall_m=0.6, ticks=160, far_m=3.0):
    """Returns the ticks on which it held still, and the first on which it gave up, if any."""
    computer, rng, held = load_pilot("frontier", "flight").computer, np.random.default_rng(1), []
    for tick in range(ticks):
        axes = np.radians(9 * tick + np.arange(0, 360, 60))[:, None]
        nearness = np.cos(axes + np.radians(np.linspace(-12.5, 12.5, 7))) / (wall_m - 0.1 * np.cos(axes))
        nearness[nearness < 1 / 1.2] = 0
        with np.errstate(invalid="ignore"):
            ring_m = np.nan_to_num(nearness.sum(axis=1) / (nearness**2).sum(axis=1), nan=math.inf)
        luna_m = min(wall_m / max(math.cos(axes[0, 0]), 1e-9), far_m)
        ranges_m = np.append(ring_m, luna_m if luna_m < 8 else math.inf) * rng.normal(1, 0.02, 7)
        ranges_m = change(ranges_m, rng) if tick >= FAULT_TICK else ranges_m
        computer.state.readings[0] = Reading(ranges_m, 90, 0, 0, 9 * tick % 360, tick / 10).as_row()
        computer.perceive(0)
        computer.command(0, GO_TO)
        held += [tick] * bool(computer.state.stages[0]["watchdog"]["held_ticks"])
        if computer.ending:
            assert computer.ending == "sensors"
            return held, tick
    return held, None


RING = np.arange(7) < 6


@pytest.mark.parametrize(
    "change",
    [
        lambda ranges_m, rng: np.where(RING, math.inf, ranges_m),
        lambda ranges_m, rng: ranges_m + math.inf,
        lambda ranges_m, rng: ranges_m + 0.3 * RING,
        lambda ranges_m, rng: ranges_m + 0.3,
    ],
    ids=["ring clear", "all clear", "ring too far", "all too far"],
)
def test_a_lie_that_the_whole_ring_tells_stops_the_drone_within_a_second_and_then_lands_it(change):
    held, blind_tick = hover(change)
    assert FAULT_TICK <= held[0] < FAULT_TICK + 10
    assert held[0] < blind_tick < FAULT_TICK + 80


def test_a_ring_that_reads_at_random_lands_it():
    assert FAULT_TICK < hover(lambda ranges_m, rng: rng.uniform(0, 1.2, 7))[1] < FAULT_TICK + 30


@pytest.mark.parametrize(("wall_m", "far_m"), [(0.6, 3), (2.5, 3), (6, math.inf), (20, math.inf)])
def test_sound_sensors_never_hold_it_by_a_wall_in_a_room_or_in_a_hall(wall_m, far_m):
    assert hover(lambda ranges_m, rng: ranges_m, wall_m, far_m=far_m) == ([], None)


def test_a_dead_tf_luna_alone_does_not_land_it():
    assert hover(lambda ranges_m, rng: np.where(RING, ranges_m, math.nan)) == ([], None)


def test_sensors_that_reach_further_than_described_are_not_taken_to_lie():
    def longer(ranges_m, rng):
        return np.where(np.isinf(ranges_m), rng.uniform(1.4, 2.0, 7), ranges_m)

    assert hover(longer)[1] is None


def test_a_person_who_walks_out_of_an_empty_hall_does_not_land_it():
    ticks = iter(range(1000))

    def passer_by(ranges_m, rng):
        return np.where(RING, math.inf, rng.normal(2, 0.02) if next(ticks) % 100 < 3 else math.inf)

    assert hover(passer_by, wall_m=20, ticks=400, far_m=math.inf) == ([], None)


@pytest.mark.parametrize(("wall_m", "fails"), [(1.4, True), (1.4, False), (2.5, False)])
def test_with_no_tf_luna_the_rings_own_last_echoes_show_that_it_has_gone_deaf(wall_m, fails):
    """The wall is beyond what the evidence holds. The one at 2.5 m is dark, and is lost from that tick on."""
    computer, rng = load_pilot("frontier", "flight", drone="crazyflie").computer, np.random.default_rng(0)
    for tick in range(160):
        ranges_m = wall_m / np.maximum(np.cos(np.radians(9 * tick + np.arange(0, 360, 90))), 1e-9)
        is_silent = tick >= FAULT_TICK and (fails or wall_m > 1.5)
        ranges_m = np.where((ranges_m > 3) | is_silent, math.inf, ranges_m) * rng.normal(1, 0.02, 4)
        computer.state.readings[0] = Reading(ranges_m, 90, 0, 0, 9 * tick % 360, tick / 10).as_row()
        computer.perceive(0)
        computer.command(0, GO_TO)
    assert computer.ending == ("sensors" if fails else "")
