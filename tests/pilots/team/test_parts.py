"""The geometry under a job's pilots, each part against a calculation of its own."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage
from scipy.sparse.csgraph import dijkstra

from coverdrone.core.grid import VISITED
from coverdrone.core.rigid import Rigid
from coverdrone.maps.plan import FloorPlan, Frame
from coverdrone.onboard.flight.mapping import FREE, WALL
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.team.surfaces import HIT, count_piercing, fit_scan
from coverdrone.pilots.team import chores, ways
from coverdrone.pilots.team.atlas import Atlas
from coverdrone.pilots.team.box import Box
from coverdrone.pilots.team.localiser import move_scan
from coverdrone.pilots.team.prior import draw_plan
from coverdrone.pilots.team.zones import Zones

MARKS = [(2.0, 1.5, 0.0)]


def two_rooms():
    """4 by 3 m and 2 by 3 m, with a wall one cell thick between them."""
    free = np.pad(np.ones((30, 61), bool), 1)
    free[:, 41] = False
    atlas = Atlas(FloorPlan.from_free("two", free), None, MARKS, FlightSettings())
    draw_plan(atlas, MARKS)
    return atlas


def scan_of_the_first_room(atlas):
    rays = np.exp(2j * np.pi * (np.arange(40) + 0.5) / 40)
    scan = np.zeros(len(rays), HIT)
    scan["range_m"] = np.minimum(
        np.where(rays.real > 0, 2.1, -1.9) / rays.real, np.where(rays.imag > 0, 1.6, -1.4) / rays.imag
    )
    scan["place_m"] = atlas.from_job(MARKS[0]).shift_m + rays * scan["range_m"]
    scan["ray"], scan["variance_m2"], scan["is_ray"] = rays, 0.02**2, True
    return scan


@pytest.mark.parametrize("error", [(0.08, -0.05, 0.02), (0.12, 0.0, 0.0), (-0.03, 0.06, -0.03)])
def test_fitting_a_scan_undoes_its_error_and_never_takes_a_walls_far_face(error):
    atlas, move, equations = two_rooms(), np.zeros(3), np.zeros((3, 4))
    scan, pivot_m = scan_of_the_first_room(atlas), atlas.from_job(MARKS[0]).shift_m
    move_scan(scan, Rigid.about(pivot_m, complex(*error[:2]), error[2]))
    for blur_m in 0.1, 0.05, 0.01, 0.01:
        fit_scan(
            atlas.surfels, 1, scan, pivot_m + complex(*error[:2]), move, np.diag([blur_m**2] * 2 + [0.0]), equations
        )
        move = move + np.linalg.solve(equations[:, :3], equations[:, 3])
    assert move == pytest.approx(-np.array(error), abs=0.005)


def test_only_hits_well_past_a_wall_pierce_it():
    atlas = two_rooms()
    scan = scan_of_the_first_room(atlas)
    assert count_piercing(atlas.planned_walls, scan) == 0
    scan["range_m"][:7] += 0.6
    scan["place_m"][:7] += 0.6 * scan["ray"][:7]
    assert count_piercing(atlas.planned_walls, scan) == 7


def done(chore):
    """Its result, and its spells."""
    spells = []
    try:
        while True:
            spells.append(next(chore))
    except StopIteration as end:
        return end.value, spells


def test_a_tick_does_a_bounded_part_of_a_chore():
    spells = iter([chores.BLOCKS_A_SPELL] * 10)
    assert [chores.work_on(spells) for _ in range(3)] == [False, False, True]


def test_the_covered_share_is_the_same_band_by_band(monkeypatch):
    flags = np.random.default_rng(0).choice([WALL, FREE, FREE | VISITED], (60, 45), p=[0.35, 0.64, 0.01])
    zones = Zones.__new__(Zones)
    zones._atlas = SimpleNamespace(flags=flags)
    near = ndimage.binary_dilation(flags & VISITED > 0, iterations=5, mask=flags & FREE > 0)
    monkeypatch.setattr(chores, "BLOCKS_A_SPELL", 45)
    share, spells = done(zones.covered_share(Box(0, 0, 45, 60), np.ones((20, 15), bool)))
    assert share == np.count_nonzero(flags & VISITED) / near.sum() and len(spells) == 7


@pytest.mark.parametrize("seed", range(5))
def test_the_cheapest_ways_are_scipys(seed, monkeypatch):
    monkeypatch.setattr(ways, "BLOCKS_A_SPELL", 20)
    tolls = np.pad(np.random.default_rng(seed).choice([1, 1, 8], (9, 12)), 1).astype(np.int32)
    rows, columns = np.indices(tolls.shape).reshape(2, -1)
    up, across = abs(rows[:, None] - rows), abs(columns[:, None] - columns)
    steps = np.where(np.maximum(up, across) == 1, np.where(up * across, 7, 5), 0)
    expected = dijkstra(steps * tolls.ravel(), indices=3 * tolls.shape[1] + 4).reshape(tolls.shape)
    (lengths_m, costs), spells = done(ways.ways_from(tolls, 3, 4))
    assert len(spells) > 5 and max(spells) == 20
    assert np.array_equal(costs[tolls > 0], expected[tolls > 0])
    straight_m = 0.3 * np.hypot(rows - 3, columns - 4).reshape(tolls.shape)
    assert (lengths_m >= 0.98 * straight_m)[tolls > 0].all()


def test_the_atlas_places_a_mark_as_the_plans_own_frame_does():
    free = np.ones((30, 50), bool)
    plan = FloorPlan("turned", free, free, Frame((-3.0, 7.0), 0.6))
    mark = (*plan.frame.to_map(1.0, 2.0), 90.0)
    atlas = Atlas(plan, None, [mark], FlightSettings())
    placed = atlas.from_job(mark)
    assert placed.shift_m - atlas.plan_box.corner_m == pytest.approx(1 + 2j)
    assert placed.angle == pytest.approx(np.pi / 2 - 0.6) and (atlas.to_job @ placed).pose == pytest.approx(mark)
