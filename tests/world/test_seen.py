import math

import numpy as np
import pytest

from coverdrone.core.grid import ONE_CELL, VISITED
from coverdrone.core.reading import RANGES_M
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.lab.settings import NOTHING_OBSERVED, LabSettings
from coverdrone.task.batch import EpisodeConfig, Muting
from coverdrone.task.flight import FlightReward, FlightTask
from coverdrone.task.lab import LabTask
from coverdrone.task.lab_rewards import Reward
from coverdrone.world.faults import Fault
from coverdrone.world.flight.floor import COVERABLE
from coverdrone.world.flight.records import site_cells
from coverdrone.world.lab_errors import RangeErrors
from tests.support import box, plain_twin, speckled

BLIND = LabSettings(observation=NOTHING_OBSERVED)
FOR_SEEING = Reward(new_cell=0, bump=0, seen_cell=1)


def crossed(free, x, y, bearing_deg, reach):
    """The cells that a ray enters before any wall, from where it meets each cell's square. Lengths are in cells."""
    walls = np.pad(~free, 1, constant_values=True)
    along = np.array([math.sin(math.radians(bearing_deg)), math.cos(math.radians(bearing_deg))]) + 1e-15
    corners = np.moveaxis(np.indices(walls.shape), 0, -1) - 1 - (y, x)
    times = np.sort([corners / along, (corners + 1) / along], axis=0)
    enters, leaves = times[0].max(axis=-1), times[1].min(axis=-1)
    met = (enters < leaves) & (leaves > 0) & (enters <= reach)
    return (met & (enters < enters[met & walls].min(initial=math.inf)))[1:-1, 1:-1]


@pytest.mark.parametrize("seed", range(4))
def test_in_the_lab_it_is_what_was_visited_or_crossed_by_a_ray(seed):
    plan = speckled(seed + 40)
    task = LabTask(BLIND, [plan], [seed], EpisodeConfig(10**6), FOR_SEEING)
    env, body, seen = plain_twin(task), task.world.bodies[0], np.zeros_like(plan.region)
    for action in [None, *np.random.default_rng(seed).integers(8, size=40)]:
        before = seen.sum()
        if action is not None:
            env.step(action)
            task.step(np.array([action]))
        seen |= env.visited[: env.rows, : env.columns] > 0
        for angle_deg, reach in [*((60 * n, 12) for n in range(6)), (env.servo - 90, 64)]:
            seen |= crossed(plan.region, body["x"] / ONE_CELL, body["y"] / ONE_CELL, env.heading + angle_deg, reach)
        assert task.state.seen.cells[0] == seen.sum()
        assert action is None or task.rewards[0] == seen.sum() - before


def test_in_flight_it_is_what_was_covered_or_crossed_by_a_ray_of_a_sensor_that_gave_a_reading():
    free = box(40, 50).free.copy()
    free[15:19, 10:30] = False
    plan, reward = FloorPlan.from_free("wall", free), FlightReward(new_cell=0, seen_cell=1)
    settings = FlightSettings().changed({"drone.dropout": 0.3, "decision_ticks": 1})
    task = FlightTask(settings, [plan], [1], EpisodeConfig(10**6), reward)
    body, cells, seen = task.world.bodies[0], site_cells(task.world, 0), np.zeros_like(free)
    for tick in range(25):
        before = seen.sum()
        if tick:
            task.step(np.array([0]))
        assert body["tick"] == tick
        seen |= cells & VISITED > 0
        for sensor in np.flatnonzero(task.computer.state.readings[0, RANGES_M:] > 0):
            axis_deg = body["heading_deg"] + (60 * sensor if sensor < 6 else body["servo_deg"] - 90)
            start = 10 * complex(body["x_m"], body["y_m"]) + (sensor < 6) * np.exp(1j * np.radians(axis_deg))
            for aside_deg in np.linspace(-12.5, 12.5, 7) if sensor < 6 else [0]:
                seen |= crossed(free, start.real, start.imag, axis_deg + aside_deg, 12 if sensor < 6 else 80)
        seen &= cells & COVERABLE > 0
        assert task.state.seen.cells[0] == seen.sum()
        assert not tick or task.rewards[0] == seen.sum() - before
    assert seen.sum() > 2 * body["visited"]


@pytest.mark.parametrize(
    ("kind", "muting", "sees"),
    [
        *((kind, Muting(), False) for kind in ("dark", "zero", "clear", "frozen", "garbage")),
        ("none", Muting(tuple(BLIND.drone.sensor_names)), False),
        ("biased", Muting(), True),
    ],
)
def test_a_sensor_that_does_not_measure_sees_nothing_and_a_wrong_range_claims_nothing(kind, muting, sees):
    config = EpisodeConfig(99, scores_seen=True, muting=muting)
    sound = LabTask(BLIND, [box(30, 30)], [0], EpisodeConfig(99, scores_seen=True))
    task = LabTask(BLIND, [box(30, 30)], [0], config, errors=RangeErrors(Fault(kind, "all")))
    for action in 4, 7, 5, 1:
        task.step(np.array([action]))
        sound.step(np.array([action]))
    assert task.state.seen.cells[0] == (sound.state.seen.cells[0] if sees else task.world.bodies["visited"][0])


def test_it_begins_anew_with_each_episode_and_is_not_counted_unasked():
    used, fresh = (LabTask(BLIND, [box(30, 30)], [0], EpisodeConfig(99), FOR_SEEING) for _ in range(2))
    used.step(np.array([7]))
    for task in used, fresh:
        task.reset(np.array([0]))
    np.testing.assert_array_equal(used.state.seen.marks, fresh.state.seen.marks)
    assert used.state.seen.cells[0] == fresh.state.seen.marks.sum() > 1
    assert not LabTask(BLIND, [box(30, 30)], [0], EpisodeConfig(99)).state.seen.marks.size
