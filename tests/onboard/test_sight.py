import math

import numpy as np
import pytest

from coverdrone import InputError, load_pilot
from coverdrone.core.drone import FlightDrone
from coverdrone.onboard.flight.sight import close_sight_m, far_sight_m, sight_table, widest_gap_deg

RAYS = {"name": "ray", "cone_deg": 0, "mount_m": 0, "reach_m": 8}


def table_of(name):
    return sight_table(load_pilot("frontier", "flight", drone=name).settings.drone)


@pytest.mark.parametrize(
    ("name", "spreads_deg", "gap_deg", "close_m"),
    [(None, [25] * 6 + [0], 60 - 25, 0.1 + 0.6), ("crazyflie", [27] * 4, 90 - 27, None), ("lidar", [5] * 72, 0, None)],
)
def test_cones_and_fans_vouch_for_their_wedges_and_a_lone_ray_for_none(name, spreads_deg, gap_deg, close_m):
    table = table_of(name)
    assert table["spread_deg"].tolist() == spreads_deg
    assert widest_gap_deg(table) == pytest.approx(gap_deg, abs=0.5)
    assert close_sight_m(table) <= far_sight_m(table) <= max(table["mount_m"] + table["reach_m"])
    assert close_m is None or close_sight_m(table) == pytest.approx(close_m)


@pytest.mark.parametrize("seed", range(20))
def test_within_a_close_look_no_table_leg_fits_between_two_rays_and_no_wall_is_too_dark(seed):
    rng = np.random.default_rng(seed)
    cone_deg, step_deg, reach_m = rng.uniform(10, 60), rng.uniform(1, 10), rng.uniform(1, 6)
    cones = {"name": "cone", "angles_deg": [0, 120, 240], "cone_deg": cone_deg, "reach_m": reach_m}
    fan = RAYS | {"count": 30, "step_deg": step_deg, "dark_reach_m": 0.9}
    table = sight_table(FlightDrone(sensors=[cones, fan], speed_mps=rng.uniform(0.1, 2)))
    for row, between_deg, dark_reach_m in (table[0], cone_deg / 6, reach_m / 2), (table[-1], step_deg, 0.9):
        assert 2 * row["close_m"] * math.sin(math.radians(between_deg / 2)) <= 0.1
        assert 0.4 < row["close_m"] <= min(dark_reach_m, row["sight_m"])


def test_neighbours_go_by_angle_within_a_group_whatever_the_order():
    cones = {"name": "cone", "angles_deg": [0, 180, -90, 450]}
    table = sight_table(FlightDrone(sensors=[RAYS | {"angles_deg": [10]}, cones]))
    assert table["left"].tolist() == [0, 4, 3, 1, 2]
    assert table["right"].tolist() == [0, 3, 4, 2, 1]


@pytest.mark.parametrize("name", ["default", "frontier", "lab-frontier"])
@pytest.mark.parametrize(
    ("drone", "cause"),
    [
        ({"sensors": [RAYS | {"count": 24, "step_deg": 15}]}, "too little sight"),
        ({"sensors": [{"name": "cone", "on_servo": True}]}, "too little sight"),
        ({"tof_reach_m": 0.45}, "too little sight"),
        ({"draught_mps": 0.1}, "draught_mps 0.1 is too large"),
        ({"odometry_walk_m": 0.3}, "odometry_walk_m 0.3 is too large"),
        ({"tof_offset_error_m": 0.2}, "offset_error_m 0.2 is too large"),
        ({"draught_mps": 0.05, "speed_mps": 0.1}, "draught_mps 0.05 would blow"),
    ],
)
def test_a_drone_that_cannot_be_flown_safely_is_refused_on_loading(name, drone, cause):
    with pytest.raises(InputError, match=cause):
        load_pilot(name, "flight", settings={"drone": drone})
