"""The field rules and teams, against plain geometry and against the statistics that they promise."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from coverdrone.core.grid import VISITED
from coverdrone.core.reading import HEADING_DEG, RANGES_M, X_M, Y_M
from coverdrone.core.rules import FIELD, Rules
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.world.faults import Fault
from coverdrone.world.flight.floor import DARK_SURFACE, GLASS, START, floor_flags
from coverdrone.world.flight.motion import apply_setpoint
from coverdrone.world.flight.records import site_cells
from coverdrone.world.flight.sensors import sense
from coverdrone.world.flight.state import begin_sortie, build_world, take_off
from tests.support import box
from tests.world.plain_field import PlainBody, PlainFloor, heading, panes

HOVER = 0, 0, 0, 90


def flat():
    """Free up to its edges, with thin walls both ways, a thick one, and a closed room that only rays can enter."""
    free = np.ones((57, 83), bool)
    free[22, :27] = free[22, 36:61] = free[34:, 44] = free[:23, 60] = free[8:10, 10:40] = False
    free[40, 70:] = free[40:, 70] = False
    return FloorPlan.from_free("flat", free)


def world_of(plan, seeds, rules=FIELD, drone=None, team=1, fault=Fault(), **changes):
    """With no noise from tick to tick, and no error in any range."""
    settings = FlightSettings().changed(rules.changes(drone, changes))
    world = build_world([plan], seeds, settings.drone, fault, 0, settings.world, team)
    world.spec[["draught_mps", "odometry_walk_m", "dropout"]] = 0
    world.sensor_specs[["noise_m", "noise_share", "offset_error_m", "scale_error"]] = 0
    for site in range(len(world.sites)):
        take_off(world, site, 0)
    return world


def move(world, i, setpoint, land=0):
    return apply_setpoint(world, i, np.array([*setpoint, land], float))[0]


def read(world, i=0):
    reading = np.zeros(RANGES_M + len(world.sensor_specs))
    sense(world, i, reading)
    return reading


def cells_with(world, flag, site=0):
    return {tuple(cell) for cell in np.argwhere(site_cells(world, site) & flag)}


def places(records):
    return records["x_m"] + 1j * records["y_m"]


def people_of(world, site=0):
    return world.discs[site, : world.sites[site]["discs"]]


def plain_ranges(floor, drone, centre, degrees, servo, discs):
    if drone == "lidar":
        return [floor.luna(centre, degrees + 5 * ray, discs, sees_glass=True) for ray in range(72)]
    if drone == "crazyflie":
        return [floor.tof(centre, degrees + 90 * n, discs, mount=0.02, cone=27, reach=3) for n in range(4)]
    return [
        *(floor.tof(centre, degrees + 60 * n, discs) for n in range(6)),
        floor.luna(centre, degrees + servo - 90, discs),
    ]


@pytest.mark.parametrize(("drone", "radius", "speed"), [(None, 0.2, 0.5), ("crazyflie", 0.07, 0.5), ("lidar", 0.25, 1)])
def test_flights_agree_with_plain_ones_and_every_effect_shows_in_them(drone, radius, speed):
    plan, told_apart = flat(), Counter()
    for seed in range(6):
        world = world_of(plan, [seed], drone=drone, world={"dark_share": 0.4, "glass_share": 0.5, "people_per_m2": 0.1})
        body, rng = world.bodies[0], np.random.default_rng(seed)
        dark, glass = cells_with(world, DARK_SURFACE), cells_with(world, GLASS)
        floor = PlainFloor(plan.free, dark, glass)
        without = {"dark": PlainFloor(plan.free, set(), glass), "glass": PlainFloor(plan.free, dark), "people": floor}
        draws = 1 + 0.005 * body["gyro_draw"], 2 / 60 * body["drift_draw"], 1 + 0.03 * body["scale_draw"]
        plain = PlainBody(places(body), float(body["heading_deg"]), *draws, body["range_age_s"], speed)
        for tick in range(1, 81):
            setpoint = (*rng.normal((0.2, 0), 0.5), rng.normal(30, 100), rng.uniform(-30, 210))
            move(world, 0, setpoint)
            plain.fly(setpoint)
            discs = [(place, 0.25) for place in places(people_of(world))]
            gap = min([floor.gap(plain.place), *(abs(place - plain.place) - 0.25 for place, _ in discs)])
            assert body["crashed"] == (gap < radius)
            if body["crashed"]:
                break
            reading = read(world)
            pose = plain.odometry.real, plain.odometry.imag, plain.odometry_deg % 360
            assert reading[[X_M, Y_M, HEADING_DEG]] == pytest.approx(pose, abs=1e-7)
            if tick % 20 == 0:
                seen_from = drone, *plain.ranged_from(), plain.servo
                np.testing.assert_allclose(reading[RANGES_M:], plain_ranges(floor, *seen_from, discs), rtol=1e-5)
                for effect, other in without.items():
                    if not told_apart[effect]:
                        ranges = plain_ranges(other, *seen_from, [] if effect == "people" else discs)
                        told_apart[effect] += not np.allclose(reading[RANGES_M:], ranges, rtol=1e-4, equal_nan=True)
    assert told_apart == {"dark": 1, "glass": 1, "people": 1}


@pytest.mark.parametrize(("degrees", "tof_sees"), [(90, True), (90 + 22.4, True), (90 + 22.6, False)])
def test_glass_shows_only_head_on_and_stops_the_body_and_the_footprint(degrees, tof_sees):
    free = np.ones((60, 40), bool)
    free[20, :30] = False
    world = world_of(FloorPlan.from_free("shop", free), [0], Rules.named("field", "glass"), world={"glass_share": 1})
    world.bodies[["x_m", "y_m", "heading_deg"]] = 2, 1.6, degrees
    world.floors[0] &= ~np.uint8(VISITED)
    ranges = read(world)[RANGES_M:]
    assert math.isfinite(ranges[0]) == tof_sees  # the cone's edge is 12.5° off its axis
    assert ranges[6] == pytest.approx(4.4 / heading(degrees).imag)
    for _ in range(20):
        if not world.bodies["crashed"][0]:
            move(world, 0, (0.5, 0, 0, 90))
    assert world.bodies["crashed"][0]
    assert max(row for row, _ in cells_with(world, VISITED)) == 19


def test_tiles_and_panes_are_whole_and_drawn_at_their_rates():
    plan = flat()
    world, every_pane = world_of(plan, range(300)), panes(plan.free)
    assert len(every_pane) == 10
    glazed = darkened = 0
    for site in range(300):
        glass = cells_with(world, GLASS, site)
        chosen = [pane for pane in every_pane if pane & glass]
        assert glass == set().union(*chosen)
        dark = site_cells(world, site) & DARK_SURFACE > 0
        tiles = dark[::10, ::10]
        np.testing.assert_array_equal(dark, np.kron(tiles, np.ones((10, 10), bool))[:57, :83])
        glazed += len(chosen)
        darkened += tiles.sum()
    assert stats.binomtest(glazed, 300 * 10, 0.1).pvalue > 0.001
    assert stats.binomtest(darkened, 300 * 6 * 9, 0.2).pvalue > 0.001


def test_each_flight_draws_its_own_gyro_and_range_age():
    world = world_of(box(30, 30), range(4000), Rules.named("field", "gyro,age"))
    for i in range(4000):
        for _ in range(15):
            move(world, i, (0, 0, 90 * (i % 2), 90))
    error_deg = world.bodies["odometry_turn_deg"] + world.bodies["start_heading_deg"]
    turned_deg = (world.bodies["heading_deg"][1] - world.bodies["start_heading_deg"][1]) % 360
    assert error_deg[::2].std() == pytest.approx(2 * 1.5 / 60, rel=0.06)
    assert error_deg[1::2].std() == pytest.approx(math.hypot(2 * 1.5 / 60, 0.005 * turned_deg), rel=0.06)
    assert stats.kstest(world.bodies["range_age_s"], "uniform", (0, 0.1)).pvalue > 0.001


def test_effects_leave_the_start_and_the_other_draws_alone():
    flight, field = (world_of(flat(), range(5), rules).bodies for rules in (Rules.named("flight"), FIELD))
    same = ["x_m", "y_m", "heading_deg", "scale_draw", "drift_draw", "fault_tick"]
    assert flight[same].tolist() == field[same].tolist()


@pytest.mark.parametrize(("rows", "people"), [(50, 1), (51, 2), (150, 3), (151, 4)])
def test_there_is_a_person_for_each_50_m2_rounded_up(rows, people):
    assert len(people_of(world_of(box(rows, 100), [0]))) == people


def test_nobody_comes_into_a_room_with_no_start_2_m_from_the_drone():
    assert len(people_of(world_of(box(14, 14), [0]))) == 0


def test_people_start_and_walk_as_the_rules_say():
    plan = flat()
    world, floor = world_of(plan, [3, 4], team=2, world={"people_per_m2": 0.3}), PlainFloor(plan.free)
    people, drones, starts = people_of(world), places(world.bodies), floor_flags(plan, FlightSettings().drone) & START
    assert all(starts[int(place.imag * 10), int(place.real * 10)] for place in places(people))
    assert abs(places(people)[:, None] - drones).min() >= 2 - 1e-9
    assert (people["speed_mps"] == 0.8).all()
    counts, new_headings = Counter(), []
    for _ in range(600):
        before = people.copy()
        move(world, 0, HOVER), move(world, 1, HOVER)
        for old, new in zip(before, people, strict=True):
            here, step = places(old), places(old) + 0.08 * heading(old["heading_deg"])
            by_wall = floor.gap(step) < 0.3
            by_drone = any(abs(step - drone) < min(1, abs(here - drone)) for drone in drones)
            turns = bool(new["speed_mps"]) and (by_wall or by_drone)
            assert places(new) == pytest.approx(step if new["speed_mps"] and not turns else here)
            assert (new["heading_deg"] != old["heading_deg"]) == turns
            new_headings += [new["heading_deg"]] * int(turns)
            counts.update(changes=int(old["speed_mps"] != new["speed_mps"]), for_drone=int(turns and not by_wall))
    assert counts["for_drone"] > 5
    assert stats.binomtest(counts["changes"], 600 * len(people), 0.01).pvalue > 0.001
    assert stats.kstest(new_headings, "uniform", (0, 360)).pvalue > 0.001


def facing_each_other(**options):
    """Two drones, 2 m apart."""
    world = world_of(box(60, 60), [0, 1], Rules.named("flight"), team=2, **options)
    world.bodies[["start_x_m", "start_y_m", "start_heading_deg", "has_mark"]] = [(2, 3, 0, True), (4, 3, 180, True)]
    take_off(world, 0, 0)
    return world


def test_drones_of_a_team_see_each_other_share_their_coverage_and_crash_on_touching():
    world = facing_each_other()
    covered = world.sites["visited"][0]
    while not world.bodies["crashed"].any():
        apart_m = np.ptp(world.bodies["x_m"])
        assert apart_m >= 0.4
        assert [read(world, i)[-1] for i in range(2)] == pytest.approx([apart_m - 0.2] * 2)
        covered += move(world, 0, (0.5, 0, 0, 90)) + move(world, 1, (0.5, 0, 0, 90))
    assert world.bodies["crashed"].all()
    assert np.ptp(world.bodies["x_m"]) < 0.4
    assert covered == world.sites["visited"][0] == world.bodies["visited"].sum() == len(cells_with(world, VISITED))


def test_a_drone_that_has_landed_is_out_of_the_way():
    world = facing_each_other()
    for _ in range(20):
        move(world, 0, HOVER), move(world, 1, HOVER, land=1)
    assert read(world)[-1] == pytest.approx(4.1)
    for _ in range(60):
        move(world, 0, (0.5, 0, 0, 90))
    assert world.bodies["x_m"][0] > 4.5
    assert not world.bodies["crashed"].any()


def test_sites_are_apart_and_a_second_sortie_keeps_the_floor():
    world = world_of(flat(), range(12), team=3)
    for team in places(world.bodies).reshape(4, 3):
        assert min(abs(team - np.roll(team, 1))) >= 1.5
    others, surfaces = world.floors[1:].copy(), cells_with(world, DARK_SURFACE | GLASS)
    for i in [0, 1, 2] * 5:
        move(world, i, (0.2, 0, 0, 90))
    covered, people = cells_with(world, VISITED), people_of(world).copy()
    begin_sortie(world, 0)
    np.testing.assert_array_equal(world.floors[1:], others)
    assert cells_with(world, DARK_SURFACE | GLASS) == surfaces
    assert cells_with(world, VISITED) > covered
    assert world.sites["visited"][0] == len(cells_with(world, VISITED))
    assert places(people_of(world)) != places(people)


@pytest.mark.parametrize(("where", "struck"), [("ray359", [359]), ("ray", range(360)), ("all", range(360))])
def test_a_fault_can_strike_any_of_360_sensors(where, struck):
    changes = {"drone": {"sensors": [{"name": "ray", "count": 360, "step_deg": 1, "cone_deg": 0}]}}
    fault = Fault.parse(f"dark:{where}", FlightSettings().changed(changes).drone)
    world = world_of(
        box(20, 20), [0], Rules.named("flight"), fault=fault, **{"drone.sensors": changes["drone"]["sensors"]}
    )
    world.bodies["fault_tick"] = 0
    assert np.flatnonzero(np.isnan(read(world)[RANGES_M:])).tolist() == list(struck)
