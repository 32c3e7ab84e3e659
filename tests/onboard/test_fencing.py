import cmath
import math

import numpy as np
import pytest
import shapely

from coverdrone import Reading, load_pilot
from coverdrone.core.zones import Fence
from coverdrone.onboard.flight.fencing import fence_sides, room_m
from coverdrone.onboard.flight.mapping import FENCE_DRAWN, FENCED


def star(rng, middle, size_m):
    """A simple polygon that is seldom convex, wound either way."""
    count = rng.integers(4, 12)
    turns = (np.arange(count) + rng.uniform(0, 0.9, count)) / count * rng.choice([-1, 1])
    corners = middle + size_m * rng.uniform(0.4, 1, count) * np.exp(1j * math.tau * turns)
    return np.column_stack([corners.real, corners.imag]).tolist()


@pytest.mark.parametrize("seed", range(12))
def test_the_room_left_by_a_fence_is_the_distance_to_the_edge_of_its_area(seed):
    rng = np.random.default_rng(seed)
    keep_out = [star(rng, complex(*rng.uniform(-4, 4, 2)), 2) for _ in range(seed % 4)]
    fence = Fence(radius_m=rng.uniform(4, 8), stay_in=star(rng, 0, 8) if seed % 3 else None, keep_out=keep_out)
    sides, points = fence_sides(fence), rng.uniform(-7, 7, (400, 2))
    points[: len(sides), 1] = sides[:, 1]  # level with a corner, where a crossing could be counted twice
    expected_m = shapely.distance(fence.area.boundary, shapely.points(points)) * fence.allows(*points.T)
    assert [room_m(sides, fence.radius_m, *point) for point in points] == pytest.approx(expected_m, abs=1e-3)
    assert 20 < np.count_nonzero(expected_m) < 400


@pytest.mark.parametrize("heading_deg", [0, 35, 200])
def test_the_fence_is_drawn_from_the_take_off_pose_and_a_sliver_leaves_no_gap(heading_deg):
    sliver = [[0.6, -0.5], [0.601, -0.5], [0.6, 0.9]]
    fence, home = Fence(radius_m=1.1, keep_out=[sliver]), 12.3 - 4.56j
    pilot = load_pilot("frontier", "flight", settings={"fence": fence})
    pilot.act(Reading((math.inf,) * 7, 90, home.real, home.imag, heading_deg, 0))

    rows, columns = np.mgrid[-57:-34, 112:135]
    flags = pilot.computer.state.maps[0].take(rows * pilot.computer.layout["stride"] + columns, mode="wrap")
    centres = ((columns + 0.5) / 10 + 1j * (rows + 0.5) / 10 - home) / cmath.rect(1, math.radians(heading_deg))
    left_m = shapely.distance(fence.area.boundary, shapely.points(centres.real, centres.imag))
    left_m *= fence.allows(centres.real, centres.imag)
    assert (flags & FENCE_DRAWN).all()
    assert (flags & FENCED)[left_m < 0.1 / math.sqrt(2)].all()
    assert not (flags & FENCED)[left_m > 0.1].any()
