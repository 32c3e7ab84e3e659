"""The flight rules, against plain geometry and against the statistics that they promise."""

import math

import numpy as np
import pytest
from scipy import ndimage, stats

from coverdrone import InputError
from coverdrone.core.drone import FlightDrone
from coverdrone.core.grid import VISITED
from coverdrone.core.reading import HEADING_DEG, RANGES_M, SERVO_DEG, X_M, Y_M
from coverdrone.maps.plan import FloorPlan
from coverdrone.world.faults import Fault
from coverdrone.world.flight.floor import COVERABLE, START, clearance_m, floor_flags
from coverdrone.world.flight.motion import apply_setpoint
from coverdrone.world.flight.sensors import sense
from coverdrone.world.flight.state import build_world, take_off
from tests.support import box

ERRORS = [name for name in FlightDrone.model_fields if name.endswith(("error", "error_m", "noise_m", "noise_share"))]
EXACT = dict.fromkeys([*ERRORS, "draught_mps", "odometry_walk_m", "yaw_drift_dpm", "dropout"], 0)


def cluttered(seed):
    rng, free = np.random.default_rng(seed), np.ones((24, 30), bool)
    free[rng.integers(24, size=7), rng.integers(12, 30, size=7)] = False
    free[5:, 20] = False
    return FloorPlan.from_free("cluttered", free)


def world_of(plan, drones=1, fault=Fault(), exact=True, **changes):
    world = build_world([plan], range(drones), FlightDrone(**(EXACT if exact else {}) | changes), fault, 0)
    for i in range(drones):
        take_off(world, i, 0)
    return world


def tick(world, *setpoint, i=0):
    apply_setpoint(world, i, np.array([*setpoint, *[0, 0, 0, 90, 0][len(setpoint) :]], float))
    reading = np.zeros(RANGES_M + world.sensors.shape[1])
    sense(world, i, reading)
    return reading


def squares(plan):
    """The lower-left corners of the blocked cells and of a frame round the plan, in metres."""
    return (np.argwhere(~np.pad(plan.region, 1))[:, ::-1] - 1) / 10


def plain_gap(corners, point):
    return np.hypot(*np.maximum(np.abs(point - corners - 0.05) - 0.05, 0).T).min()


def plain_ray(corners, point, degrees):
    direction = np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))]) + 1e-15
    faces = (np.stack([corners, corners + 0.1]) - point) / direction
    entry, leaving = faces.min(axis=0).max(axis=1), faces.max(axis=0).min(axis=1)
    return entry[(entry < leaving - 1e-9) & (entry > 0)].min()


def plain_footprint(plan, point):
    corners, cells = squares(plan), set()
    for row, column in np.argwhere(plan.region):
        offset = np.array([column, row]) / 10 + 0.05 - point
        distance = np.hypot(*offset)
        if distance < 0.5 + 1e-9 and plain_ray(corners, point, math.degrees(math.atan2(*offset[::-1]))) > distance:
            cells.add((row, column))
    return cells


def cells_with(flags, flag):
    return {tuple(cell) for cell in np.argwhere(flags & flag)}


@pytest.mark.parametrize("seed", range(2))
def test_clearance_starts_and_coverable_cells(seed):
    plan = cluttered(seed)
    centres = np.moveaxis(np.indices(plan.free.shape)[::-1], 0, -1) / 10 + 0.05
    gaps = np.apply_along_axis(lambda point: plain_gap(squares(plan), point), -1, centres)
    np.testing.assert_allclose(clearance_m(plan.region), gaps, atol=1e-9)
    labels, _ = ndimage.label(gaps >= 0.3)
    routes, flags = labels == 1 + np.bincount(labels.ravel())[1:].argmax(), floor_flags(plan, FlightDrone())
    assert cells_with(flags, START) == cells_with(routes & (gaps >= 0.5), True)
    assert cells_with(flags, COVERABLE) == set().union(*(plain_footprint(plan, point) for point in centres[routes]))


@pytest.mark.parametrize(("door_cells", "counts"), [(7, True), (6, False)])
def test_a_gap_of_seven_cells_counts(door_cells, counts):
    free = np.ones((20, 50), bool)
    free[door_cells:, 30] = False
    assert bool(floor_flags(FloorPlan.from_free("door", free), FlightDrone())[10, 45] & COVERABLE) == counts


def test_a_map_with_no_start_is_refused():
    with pytest.raises(InputError, match=r"0\.5 m of clearance"):
        floor_flags(box(8, 30), FlightDrone())


@pytest.mark.parametrize("seed", range(4))
def test_a_flight_agrees_with_a_plain_one_until_it_crashes(seed):
    plan, rng = cluttered(seed), np.random.default_rng(seed)
    world, corners = world_of(plan), squares(plan)
    body, gain = world.bodies[0], 1 - math.exp(-1 / 3)
    start = place = complex(body["x_m"], body["y_m"])
    first_heading = heading = float(body["heading_deg"])
    velocity = yaw_rate = 0
    servo, late, covered = 90, (0, 0, 0, 90), plain_footprint(plan, np.array([place.real, place.imag]))
    for _ in range(400):
        asked = (*rng.normal(0, 0.5, 2), rng.normal(0, 100), rng.uniform(-30, 210))
        reading = tick(world, *asked)
        wish = complex(*late[:2])
        velocity += gain * (wish / max(1, abs(wish) / 0.5) * np.exp(1j * math.radians(heading)) - velocity)
        yaw_rate += gain * (np.clip(late[2], -90, 90) - yaw_rate)
        servo += np.clip(np.clip(late[3], 0, 180) - servo, -30, 30)
        place, heading, late = place + velocity / 10, heading + yaw_rate / 10, asked
        point = np.array([place.real, place.imag])
        assert body["crashed"] == (plain_gap(corners, point) < 0.2)
        if body["crashed"]:
            break
        odometry = (place - start) * np.exp(-1j * math.radians(first_heading))
        pose = odometry.real, odometry.imag, (heading - first_heading) % 360, servo
        assert reading[[X_M, Y_M, HEADING_DEG, SERVO_DEG]] == pytest.approx(pose, abs=1e-7)
        for number in range(6):
            aim = heading + 60 * number
            mount = point + 0.1 * np.array([math.cos(math.radians(aim)), math.sin(math.radians(aim))])
            rays = np.array([plain_ray(corners, mount, aim + spread) for spread in np.linspace(-12.5, 12.5, 7)])
            hits = rays[rays <= 1.2]
            assert reading[RANGES_M + number] == pytest.approx(
                np.average(hits, weights=hits**-2.0) if len(hits) else math.inf
            )
        assert reading[-1] == pytest.approx(plain_ray(corners, point, heading + servo - 90))
        if body["tick"] < 25:
            covered |= plain_footprint(plan, point)
            floor = world.floors[0, : 24 * body["stride"]].reshape(24, -1)
            assert cells_with(floor, VISITED) == covered & cells_with(floor, COVERABLE)
    assert body["tick"] > 20


def test_flying_into_a_wall_a_bad_setpoint_and_a_flat_battery_are_crashes():
    wall, nonsense, battery = world_of(box(20, 20)), world_of(box(20, 20)), world_of(box(20, 20), endurance_s=10)
    tick(nonsense, math.nan)
    for _ in range(100):
        if not wall.bodies["crashed"][0]:
            tick(wall, 0.5)
        tick(battery)
    assert [world.bodies["crashed"][0] for world in (wall, nonsense, battery)] == [True, True, False]
    tick(battery)
    assert battery.bodies["crashed"][0]


def test_landing_stops_the_drone_and_the_coverage():
    world = world_of(box(200, 200))
    for _ in range(5):
        tick(world, 0.5)
    covered = world.bodies["visited"][0]
    for land in [1] + [0] * 19:
        tick(world, 0.5, 0, 0, 90, land)
    assert world.bodies[["visited", "landing_ticks"]].item() == (covered, 20)
    assert world.bodies["flown_m"][0] == pytest.approx(0.25, abs=1e-3)


def parked(drones, **options):
    """Facing a wall 0.6 m from the centre."""
    world = world_of(box(100, 100), drones, **options)
    world.bodies[["x_m", "y_m", "heading_deg", "fault_tick"]] = 9.5, 5, 0, 3
    return world


def spread_is(sample, sigma):
    return np.std(sample) == pytest.approx(sigma, rel=0.08)


def test_sensor_errors_have_their_spreads():
    true_m = tick(parked(1))[RANGES_M]
    world = parked(1500, exact=False, draught_mps=0)
    first, second = (np.array([tick(world, i=i) for i in range(1500)]) for _ in range(2))
    assert np.isnan(first[:, RANGES_M:]).mean() == pytest.approx(0.02, abs=0.005)
    valid = ~np.isnan(first + second)
    noise_m, tof = 0.005 + 0.03 * true_m, valid[:, RANGES_M]
    assert spread_is(first[tof, RANGES_M] - second[tof, RANGES_M], noise_m * math.sqrt(2))
    assert spread_is(first[tof, RANGES_M], math.hypot(noise_m, 0.015, 0.02 * true_m))
    assert spread_is(first[valid[:, -1], -1], 0.02)


def test_draught_and_odometry_errors_have_their_spreads():
    def after_flying(ticks=40, **changes):
        world = parked(1000, **changes)
        world.bodies["x_m"], world.bodies["odometry_turn_deg"], world.bodies["fault_tick"] = 2, 0, 0
        for i in range(1000):
            for _ in range(ticks):
                apply_setpoint(world, i, np.array([0.5, 0, 0, 90, 0]))
        return world.bodies

    assert spread_is(after_flying(draught_mps=0.02)["draught_north_mps"], 0.02)
    assert spread_is(after_flying(5, draught_mps=0.02)["draught_north_mps"], 0.02 * math.sqrt(1 - math.exp(-1)))
    for fault, worse in (Fault(), 1), (Fault("drift"), 5):
        bodies = after_flying(fault=fault, odometry_scale_error=0.01, yaw_drift_dpm=0.5)
        assert spread_is(bodies["odometry_x_m"] / bodies["flown_m"], worse * 0.01)
        assert spread_is(bodies["odometry_turn_deg"], worse * 0.5 * 4 / 60)
        bodies = after_flying(fault=fault, odometry_walk_m=0.01)
        assert spread_is(bodies["odometry_y_m"], worse * 0.01 * math.sqrt(bodies["flown_m"][0]))
    bodies = after_flying(2, fault=Fault("harsh"))
    assert bodies["east_mps"][0] == pytest.approx(0.5 * (1 - math.exp(-1 / 7)))
    assert spread_is(bodies["odometry_turn_deg"], 4 * 0.2 / 60)


@pytest.mark.parametrize("where", ["tof0", "luna", "tof", "all"])
@pytest.mark.parametrize("kind", ["dark", "zero", "clear", "frozen", "garbage", "biased", "noisy"])
def test_a_fault_strikes_its_sensors_from_its_moment_on(kind, where):
    sound, broken = (
        np.array([tick(world)[RANGES_M:] for _ in range(60)])
        for world in (
            parked(1, fault=each, tof_noise_m=0.01, luna_noise_m=0.02) for each in (Fault(), Fault(kind, where))
        )
    )
    struck = {"tof0": [0], "luna": [6], "tof": range(6), "all": range(7)}[where]
    true_m, expected = tick(parked(1))[RANGES_M:], sound.copy()
    with np.errstate(invalid="ignore"):
        noisy = np.where(np.isinf(sound), sound, true_m + 5 * (sound - true_m))
    faulty = {"dark": math.nan, "zero": 0, "clear": math.inf, "frozen": sound[2], "biased": sound + 0.3, "noisy": noisy}
    expected[2:, struck] = np.broadcast_to(faulty.get(kind, broken), sound.shape)[2:, struck]
    np.testing.assert_allclose(broken, expected)
    if kind == "garbage":
        assert stats.kstest(broken[2:, struck].ravel(), "uniform", (0, 1.2)).pvalue > 0.001


def test_harsh_shortens_the_reach_and_faults_begin_within_the_first_ideal_time():
    world = parked(1, fault=Fault("harsh"))
    assert [math.isinf(tick(world)[RANGES_M + 1]) for _ in range(4)] == [False, False, True, True]
    bodies = world_of(box(40, 50), 500).bodies
    assert bodies["ideal_s"][0] == pytest.approx(4 * 5 / 0.5, rel=0.01)
    assert stats.kstest(bodies["fault_tick"] / 10 / bodies["ideal_s"], "uniform").pvalue > 0.001
