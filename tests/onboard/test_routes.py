import numpy as np
import pytest
from scipy import ndimage, sparse

from coverdrone.core.grid import BLOCKED
from coverdrone.onboard.flight.mapping import FENCED, FREE, PIERCED, STRUCK, TIGHT, TRAIL, WALL, note_stall, set_flags
from coverdrone.onboard.flight.routes import advance_search, search_for_floor, search_for_place
from coverdrone.onboard.flight.terrain import (
    OVER_FLOOR,
    RETRACING,
    THROUGH_GAPS,
    THROUGH_GAPS_AGAIN,
    THROUGH_WALLS,
)
from tests.onboard.plain_map import COVERED, DrawnMap, room


def way(drawn, start_m, end_m, daring=OVER_FLOOR):
    search_for_place(drawn.router, *start_m, *end_m, daring)
    assert advance_search(drawn.router)
    return drawn.path()


def way_to_floor(drawn, start_m, daring=OVER_FLOOR, least_appeal=0.0):
    search_for_floor(drawn.router, *start_m, least_appeal, daring)
    assert advance_search(drawn.router)
    return drawn.path()


def length_m(path):
    return np.hypot(*np.diff(path, axis=0).T).sum() / 10


def two_rooms(door_flags, door_cells=9, wall=WALL):
    flags = room(41, 61)
    flags[:, 30] = WALL
    flags[flags == WALL] = wall
    flags[20 - door_cells // 2 : 21 + door_cells // 2, 30] = door_flags
    return flags


def shortest_m(is_open, start, end):
    """By SciPy's Dijkstra over the eight neighbours."""
    numbers, cells = np.arange(is_open.size).reshape(is_open.shape), np.argwhere(is_open)
    graph = sparse.lil_array((is_open.size, is_open.size))
    for step in (0, 1), (1, 0), (1, 1), (1, -1):
        linked = cells[is_open[tuple((cells + step).T)]]
        graph[numbers[tuple(linked.T)], numbers[tuple((linked + step).T)]] = np.hypot(*step) / 10
    return sparse.csgraph.dijkstra(graph, directed=False, indices=numbers[start])[numbers[end]]


def test_cells_are_blocked_and_tight_by_their_distance_from_walls_that_come_and_go():
    rng = np.random.default_rng(0)
    walls = rng.random((40, 40)) < 0.02
    drawn = DrawnMap(np.where(walls, WALL, FREE))
    for row, column in np.argwhere(walls)[::2]:
        set_flags(drawn.chart, int(row * drawn.grid.stride + column), FREE, WALL)
        walls[row, column] = False
    distance_m = ndimage.distance_transform_edt(~walls) / 10
    np.testing.assert_array_equal(drawn.flags() & BLOCKED > 0, distance_m <= 0.275)
    np.testing.assert_array_equal(drawn.flags() & TIGHT > 0, distance_m <= 0.4)
    assert drawn.own["mapping"]["free_cells"] == (~walls).sum()


@pytest.mark.parametrize("seed", range(4))
def test_a_way_is_unbroken_keeps_clear_and_is_about_the_shortest(seed):
    flags, rng = room(50, 70), np.random.default_rng(seed)
    for column in 18, 35, 52:
        door = rng.integers(1, 39)
        flags[:door, column] = flags[door + 10 :, column] = WALL
    path = way(DrawnMap(flags), (0.85, 2.55), (6.15, 2.55))
    clearance_m = ndimage.distance_transform_edt(flags != WALL) / 10
    assert tuple(path[0]) == (8, 25)
    assert abs(path[-1] - (61, 25)).max() <= 1
    assert abs(np.diff(path, axis=0)).max() == 1
    assert clearance_m[path[:, 1], path[:, 0]].min() > 0.29
    assert length_m(path) == pytest.approx(shortest_m(clearance_m > 0.37, (25, 8), (25, 61)), abs=0.35)


def test_a_search_over_many_ticks_finds_the_same_way():
    drawn = DrawnMap(two_rooms(COVERED))
    at_once, ticks = way(drawn, (0.5, 0.5), (5.5, 0.5)), 0
    search_for_place(drawn.router, 0.5, 0.5, 5.5, 0.5, OVER_FLOOR)
    drawn.own["route"]["cells_left"] = 0
    while not advance_search(drawn.router):
        drawn.own["route"]["cells_left"], ticks = 50, ticks + 1
    assert ticks > 5
    np.testing.assert_array_equal(drawn.path(), at_once)


def test_a_squeeze_takes_the_middle_of_its_gap():
    flags = two_rooms(COVERED, door_cells=3)
    path = way(DrawnMap(flags), (0.5, 0.5), (5.5, 0.5))
    assert path[path[:, 0] == 30, 1].tolist() == [20]


@pytest.mark.parametrize(
    ("door", "least_daring"),
    [
        (COVERED, OVER_FLOOR),
        (WALL, THROUGH_GAPS),  # drawn shut by cones
        (WALL | STRUCK | PIERCED, THROUGH_GAPS),  # a person has walked into it
        (WALL | STRUCK, THROUGH_WALLS),
    ],
)
def test_a_door_is_taken_only_by_a_route_that_is_daring_enough(door, least_daring):
    drawn = DrawnMap(two_rooms(door, wall=WALL | STRUCK))
    for daring in range(THROUGH_WALLS + 1):
        assert bool(len(way(drawn, (0.5, 2.0), (5.5, 2.0), daring))) == (daring >= least_daring)


def test_no_route_crosses_the_fence():
    drawn = DrawnMap(two_rooms(FENCED | FREE, wall=FENCED | FREE))
    for daring in OVER_FLOOR, RETRACING, THROUGH_GAPS_AGAIN, THROUGH_WALLS:
        assert not len(way(drawn, (0.5, 2.0), (5.5, 2.0), daring))


def test_the_trail_leads_back_through_a_door_that_the_map_has_shut():
    flags = two_rooms(WALL)
    flags[17, 20:40] |= TRAIL
    path = way(DrawnMap(flags), (5.5, 3.0), (0.5, 3.0))
    assert path[path[:, 0] == 30, 1].tolist() == [17]


def test_a_door_where_it_stalled_is_tried_again_until_the_other_is_cheaper():
    flags = room(121, 61)
    flags[:, 30] = WALL
    flags[17:24, 30] = flags[100:110, 30] = COVERED
    flags[20, 20:41] |= TRAIL
    drawn, rows = DrawnMap(flags), []
    for _ in range(7):
        note_stall(drawn.grid, 30, 20, 4)
        path = way(drawn, (2.0, 2.0), (4.0, 2.0), RETRACING)
        rows.append(path[path[:, 0] == 30, 1][0])
    assert rows[0] < 24
    assert rows[-1] >= 100


def test_the_way_home_takes_no_untried_squeeze_as_a_short_cut():
    flags = room(81, 61)
    flags[:70, 30] = WALL
    flags[19:22, 30] = COVERED
    drawn = DrawnMap(flags)
    assert length_m(way(drawn, (2.0, 2.0), (4.0, 2.0), THROUGH_GAPS)) < 12
    path = way(drawn, (2.0, 2.0), (4.0, 2.0), RETRACING)
    assert path[:, 1].max() > 70
    assert drawn.own["route"]["length_m"] == pytest.approx(length_m(path))


def test_a_large_place_beats_a_nearer_small_one_and_a_scrap_is_no_goal():
    flags = room(41, 81)
    flags[19:21, 24:26] = FREE
    assert not len(way_to_floor(DrawnMap(flags), (3.0, 2.0)))
    flags[18:23, 18:23] = FREE
    assert way_to_floor(DrawnMap(flags), (3.0, 2.0))[-1, 0] < 25
    assert not len(way_to_floor(DrawnMap(flags), (3.0, 2.0), least_appeal=0.6))
    flags[1:-1, 45:-1] = FREE
    assert way_to_floor(DrawnMap(flags), (3.0, 2.0))[-1, 0] >= 45


def test_a_second_look_goes_to_the_one_stretch_of_wall_that_no_ray_has_struck():
    flags = room(41, 41)
    flags[flags == WALL] |= STRUCK
    assert not len(way_to_floor(DrawnMap(flags), (1.0, 1.0), THROUGH_GAPS))
    flags[26:34, 40] = WALL
    path = way_to_floor(DrawnMap(flags), (1.0, 1.0), THROUGH_GAPS)
    assert path[-1, 0] > 40
    assert 28 <= path[path[:, 0] == 40, 1][0] <= 31
