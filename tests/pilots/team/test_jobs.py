"""Whole jobs in simulation, under the field rules, on small floors."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from coverdrone import InputError, Reading, load_pilot
from coverdrone.evaluation.jobs import outdated, simulate_job
from coverdrone.maps.plan import FloorPlan, Frame
from coverdrone.onboard.flight.mission import RETURNING, enter
from coverdrone.pilots.team import localiser, misfit
from coverdrone.pilots.team.brief import Brief
from coverdrone.pilots.team.computer import TeamComputer
from coverdrone.pilots.team.team import Team
from tests.missions.site import Simulator

MARK = (1.2, 1.3, 40.0)


def flat(door=True, sofa=True):
    """7 by 4 m, in two rooms with a door of 1 m between them."""
    free = np.pad(np.ones((40, 70), bool), 1)
    free[:, 40:42] = False
    free[24:34, 40:42] = door
    free[12:18, 22:30] = not sofa
    return FloorPlan.from_free("flat", free)


def pilot(battery_s, **settings):
    return load_pilot("default", "field", settings={"drone.endurance_s": battery_s} | settings)


def flights_of(result):
    return [flight for sortie in result.sorties for flight in sortie.flights]


def is_safe(result):
    return all(flight.is_home and not flight.crashed for flight in flights_of(result))


def test_the_benchmarks_plan_lacks_only_what_stands_free():
    assert np.array_equal(outdated(flat()).free, flat(sofa=False).free)


@pytest.mark.parametrize("has_plan", [True, False])
def test_short_batteries_finish_a_floor_between_them(has_plan):
    truth = replace(flat(), frame=Frame((-4.0, 9.0), 0.5 * has_plan))
    mark = (*truth.frame.to_map(*MARK[:2]), MARK[2])
    result = simulate_job(pilot(70), truth, Brief(outdated(truth) if has_plan else None), [mark], seed=1)
    assert result.sorties[0].coverage < 0.7 and result.reached and result.survey.is_done and is_safe(result)
    assert result.pace < 2.6
    assert result.survey.covered_m2 == pytest.approx(result.covered_m2, rel=0.03)
    if has_plan:
        assert max(flight.pose_error_m for flight in flights_of(result)) < 0.08
        assert (result.survey.covered ^ result.covered).sum() < 0.05 * result.covered.sum()
        assert result.survey.walls[12:18, 22:30].sum() > 12


def test_the_sensors_overrule_a_door_that_the_plan_has_open():
    result = simulate_job(pilot(120), flat(door=False), Brief(flat(sofa=False)), [MARK])
    assert result.reached and result.survey.is_done and is_safe(result)
    assert not result.survey.covered[:, 42:].any() and result.survey.walls[25:33, 39:43].any(axis=1).all()


def test_a_door_that_is_shut_between_sorties_does_not_trap_the_next():
    far_room = (4.2, 0), (7.2, 0), (7.2, 4.2), (4.2, 4.2)
    first = simulate_job(pilot(50), flat(), Brief(flat(), (far_room,)), [(3.4, 2.9, 0.0)], most_sorties=1)
    assert first.covered[:, 42:].any() and first.covered[:, :40].mean() < 0.8
    rest = simulate_job(pilot(120), flat(door=False), Brief(flat()), [(3.4, 2.9, 0.0)], survey=first.survey)
    assert rest.reached and rest.survey.is_done and is_safe(rest) and len(rest.sorties) <= 2


def test_with_no_plan_the_way_to_a_zone_is_explored():
    zone = (5.0, 0), (7.2, 0), (7.2, 2.0), (5.0, 2.0)
    result = simulate_job(pilot(150), flat(), Brief(cover=(zone,)), [MARK], told=[MARK])
    assert result.coverage > 0.75 and result.survey.is_done and is_safe(result)


def test_zones_are_kept_to():
    cover, keep_out = ((4.2, 0), (7.2, 0), (7.2, 4.2), (4.2, 4.2)), ((5.8, 0), (7.2, 0), (7.2, 1.6), (5.8, 1.6))
    result = simulate_job(pilot(120), flat(), Brief(flat(), (cover,), (keep_out,)), [MARK])
    assert result.coverage > 0.8 and result.survey.is_done and is_safe(result)
    x_m, y_m, _ = np.concatenate([flight.trail for flight in flights_of(result)]).T
    assert not ((x_m > 5.8 - 0.2) & (y_m < 1.6 + 0.2)).any()
    assert result.covered[:, :40].mean() < 0.5  # only on its way


@pytest.mark.parametrize(
    ("plan", "told", "cause"),
    [
        (flat(), (5.6, 1.3, 40.0), "wrong mark"),
        (flat(), (1.2, 1.3, 130.0), "wrong mark"),
        (FloorPlan.from_free("large", ndimage.zoom(flat().free, 1.3, order=0)), (1.56, 1.69, 40.0), "wrong scale"),
        (FloorPlan.from_free("round", np.hypot(*np.indices((31, 31)) - 15) < 14), (1.5, 1.5, 0.0), "wrong floor"),
    ],
)
def test_a_plan_that_does_not_fit_ends_in_a_landing_that_names_the_cause(plan, told, cause):
    result = simulate_job(pilot(120), flat(), Brief(plan), [MARK], told=[told])
    assert [flight.ending for flight in flights_of(result)] == [cause] and is_safe(result)
    assert result.survey.covered_m2 == 0 and not result.survey.is_done


def test_furniture_that_resembles_another_place_does_not_make_a_right_plan_wrong():
    free = np.pad(np.ones((200, 200), bool), 1)
    free[20:22, 20:110] = free[52:54, 20:110] = free[20:110, 20:22] = False  # screens, somewhat like the hall's corner
    truth, mark = FloorPlan.from_free("hall", free), (4.2, 3.5, 0.0)
    result = simulate_job(pilot(70), truth, Brief(outdated(truth)), [mark], most_sorties=1)
    assert [flight.ending for flight in flights_of(result)] == ["battery"]


@pytest.mark.parametrize("seed", range(3))
def test_a_long_wall_overrules_the_slanted_cupboard_that_a_drone_first_squared_up_to(seed):
    free = np.pad(np.ones((240, 240), bool), 1)  # whose own walls are out of sight
    rows, columns = np.indices(free.shape)
    along_cupboard = (columns - 120 + 1j * (rows - 108)) * np.exp(-1j * math.radians(11))
    free[(abs(along_cupboard.real) < 8) & (abs(along_cupboard.imag) < 2)] = False
    free[82:85, 60:180] = False
    truth, marks = FloorPlan.from_free("hall", free), [(12.0, 11.8, 0.0)]
    result = simulate_job(pilot(80), truth, Brief(outdated(truth)), marks, seed=seed, most_sorties=1, told=marks)
    assert flights_of(result)[0].pose_error_m < 0.3


@pytest.mark.parametrize(("first", "matches", "gives_up"), [(20, 2, True), (95, 2, False), (95, 15, True)])
def test_a_plan_that_has_long_fitted_outlasts_a_moment_of_being_lost(first, matches, gives_up, monkeypatch):
    calls = itertools.count()
    monkeypatch.setattr(misfit, "count_piercing", lambda *_: 1000 * (0 <= next(calls) - first < matches))
    truth = FloorPlan.from_free("room", np.pad(np.ones((70, 90), bool), 1))
    (flight,) = flights_of(simulate_job(pilot(170), truth, Brief(truth), [MARK], most_sorties=1))
    assert flight.ending.startswith("wrong") == gives_up and flight.is_home


def test_with_no_plan_a_drone_must_recognise_its_mark():
    first = simulate_job(pilot(50), flat(), Brief(), [MARK], most_sorties=1, told=[MARK])
    second = simulate_job(pilot(50), flat(), Brief(), [(6.2, 2.0, 10.0)], survey=first.survey, told=[MARK])
    assert [flight.ending for flight in flights_of(second)] == ["wrong mark"]
    assert second.survey.covered_m2 == first.survey.covered_m2


def test_two_drones_take_a_room_each():
    marks, brief = [MARK, (6.0, 2.0, 0.0)], Brief(outdated(flat()))
    team, alone = (simulate_job(pilot(120), flat(), brief, marks[:drones], most_sorties=1) for drones in (2, 1))
    assert team.pace < alone.pace / 1.5 < math.inf and is_safe(team)


def test_three_drones_in_one_small_room_keep_apart():
    marks = [MARK, (1.2, 3.2, 0.0), (3.2, 3.0, 200.0)]
    result = simulate_job(pilot(120), flat(), Brief(outdated(flat())), marks)
    assert result.reached and is_safe(result)
    trails = [flight.trail for flight in result.sorties[0].flights]
    ticks = min(map(len, trails))
    places_m = np.array([trail[:ticks, 0] + 1j * trail[:ticks, 1] for trail in trails])
    assert abs(places_m - np.roll(places_m, 1, axis=0)).min() > 0.5


@pytest.mark.parametrize("seed", range(3))
def test_two_drones_that_meet_in_a_door_both_get_through(monkeypatch, seed):
    truth, marks = flat(), [(2.2, 2.9, 0.0), (6.0, 2.9, 180.0)]

    def send_to_the_others_mark(computer, mark):
        set_home(computer, computer._atlas.from_job(marks[1 - computer._number]))
        enter(computer.state.stages[0]["mission"], RETURNING * computer.has_joined, 0)

    set_home = TeamComputer._set_home
    monkeypatch.setattr(TeamComputer, "_set_home", send_to_the_others_mark)
    alone = pilot(120, **{"world.people_per_m2": 0})
    (sortie,) = simulate_job(alone, truth, Brief(truth), marks, seed=seed, most_sorties=1).sorties
    for flight, goal in zip(sortie.flights, marks[::-1], strict=True):
        assert not flight.crashed and math.dist(flight.trail[-1, :2], goal[:2]) < 0.6
    assert sortie.aloft_s < 40


def test_a_teammate_that_drops_out_leaves_its_share_and_does_not_hold_the_job_open():
    marks = [MARK, (6.0, 2.0, 0.0)]
    team = Team(load_pilot("default", "flight"), Brief(flat()), None, marks)
    simulator = Simulator(team.pilots, marks, flat()).fly(60)
    simulator.flying, simulator.world.bodies["crashed"][1] = [0], True
    simulator.fly()
    assert team.survey().is_done and simulator.covered_m2 > 0.9 * flat().region_cells / 100


def test_a_half_flat_battery_does_not_finish_a_job():
    team = Team(pilot(240), Brief(flat()), None, [MARK])
    member, tick = team.pilots[0], 0
    while not member.act(Reading([math.inf] * 6 + [math.nan], 90, 0, 0, 9 * tick, tick / 10)).land:
        tick += 1
        member.computer.tell_time_left(14 - tick / 10)
    assert member.computer.ending == "battery" and not team.survey().is_done


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        ([], "from 1 to 8"),
        ([(9, 1, 0)], "outside the plan"),
        ([(2.5, 1.5, 0)], "not on the plan's floor"),
        ([MARK, (1.5, 1.3, 0)], "1.5 m apart"),
        ([(1, math.nan, 0)], "three numbers"),
    ],
)
def test_a_bad_mark_is_refused(marks, cause):
    with pytest.raises(InputError, match=cause):
        Team(pilot(240), Brief(flat()), None, marks)


@pytest.mark.parametrize(("sigma_deg", "turn_deg"), [(7, -12), (2.5, 0)])
def test_walls_square_a_heading_up_only_within_its_doubt(sigma_deg, turn_deg, monkeypatch):
    (member,) = Team(pilot(120), Brief(), None, [MARK]).pilots
    member.act(Reading([math.inf] * 7, 90, 0, 0, 0, 0))
    found = member.computer.localiser
    found._covariance[2, 2] = math.radians(sigma_deg) ** 2
    monkeypatch.setattr(localiser, "first_axis", lambda *_: (math.cos(math.radians(12)), math.sin(math.radians(12))))
    found._square_up()
    assert member.job_pose[2] == pytest.approx(MARK[2] + turn_deg)
