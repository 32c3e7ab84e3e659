import cmath
import math

import numpy as np
import pytest
from scipy import ndimage

from coverdrone.core.grid import BLOCKED, ONE_CELL, VISITED
from coverdrone.onboard.flight import mapping
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.lab.cells import GUESSED
from coverdrone.onboard.lab.memory import reveal
from coverdrone.onboard.lab.settings import NOTHING_OBSERVED, LabSettings
from coverdrone.task.batch import EpisodeConfig
from coverdrone.task.flight import FlightTask
from coverdrone.task.lab import LabTask
from tests.support import box


def plain_maps(computer, obstacle, place, ahead_deg, cells, side):
    """The three layers, from every cell of every pixel."""
    known = computer.boxes[0]
    rows, columns = np.ogrid[known["south"] - 2 : known["north"] + 3, known["west"] - 2 : known["east"] + 3]
    flags = computer.state.maps[0].take(rows * computer.layout["stride"] + columns, mode="wrap")
    covered, walls = flags & VISITED > 0, flags & obstacle > 0
    layers = np.stack([covered, walls, ndimage.binary_dilation(covered) & ~covered & ~walls])
    layers[:, [0, -1]] = layers[:, :, [0, -1]] = False
    offsets = (side * cells - 1) / 2 - np.arange(side * cells)
    points = place + (offsets[:, None] + 1j * offsets) * cmath.exp(1j * math.radians(ahead_deg))
    row = (np.floor(points.imag).astype(int) - rows.min()).clip(0, rows.size - 1)
    column = (np.floor(points.real).astype(int) - columns.min()).clip(0, columns.size - 1)
    return layers[:, row, column].reshape(3, side, cells, side, cells).mean(axis=(2, 4))


def assert_agree(moments):
    """The finest scale is exact. The next looks at a quarter of its cells, so it is right on average."""
    maps, fine, coarse = map(np.array, zip(*moments, strict=True))
    np.testing.assert_array_equal(maps[:, :3], fine)
    assert fine.any(axis=(0, 2, 3)).all()
    assert not maps[:, 3:][coarse == 0].any()
    assert maps[:, 3:5].sum(axis=(0, 2, 3)) == pytest.approx(coarse[:, :2].sum(axis=(0, 2, 3)), rel=0.1)
    assert maps[:, 5].sum() > 0.5 * np.count_nonzero(coarse[:, 2])


def moment(maps, *view):
    return maps.copy(), plain_maps(*view, 1, 15), plain_maps(*view, 4, 15)


def test_lab_maps_show_the_drones_own_map_from_its_heading():
    settings = LabSettings(observation=NOTHING_OBSERVED, ego_maps={"scales": 2})
    task, moments = LabTask(settings, [box(30, 90)], [3], EpisodeConfig(999)), []
    for action in np.random.default_rng(0).integers(8, size=(80, 1)):
        task.step(action)
        drone, maps = task.computer.state.drones[0], task.computer.state.observations.reshape(6, 15, 15)
        place = complex(drone["x"], drone["y"]) / ONE_CELL
        moments.append(moment(maps, task.computer, BLOCKED | GUESSED, place, drone["heading_deg"]))
    assert_agree(moments)


def test_flight_maps_show_it_from_the_course():
    task, moments = FlightTask(FlightSettings(ego_maps={"scales": 2}), [box(24, 40)], [3], EpisodeConfig(999)), []
    for turns in np.random.default_rng(0).integers(3, size=(40, 1)):
        task.step(turns)
        (x_m, y_m, _), maps = task.computer.pose, task.computer.state.observations[0, 150:].reshape(6, 15, 15)
        course_deg = 15 * task.computer.state.stages["control"]["course"][0]
        moments.append(moment(maps, task.computer, mapping.OBSTACLE, complex(x_m, y_m) * 10, course_deg))
    assert_agree(moments)


def test_a_thin_wall_shows_at_the_coarsest_scale_and_nothing_beyond_it():
    plan = box(150, 100)
    task = LabTask(LabSettings(observation=NOTHING_OBSERVED, ego_maps={"scales": 4}), [plan], [1], EpisodeConfig(99))
    reveal(task.computer.state, 0, np.ascontiguousarray(plan.region))
    while task.step(np.array([4])) or task.world.bodies["heading_deg"][0] % 90:
        pass
    walls = task.computer.state.observations.reshape(4, 3, 15, 15)[3, 1]
    assert walls.sum() * 64**2 == pytest.approx(154 * 104 - 150 * 100, rel=0.2)  # the wall, and the edge behind it
