"""`fly --job`, with one drone and with a team."""

import csv
import math
import signal
import threading
import time
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

import coverdrone
from coverdrone import InputError, Job, Watcher
from coverdrone.vehicles import connect
from tests.missions.puck import Puck
from tests.missions.site import HALL, same_surveys
from tests.support import box

MARKS = [(1.5, 1.5, 0.0), (6.5, 3.5, 0.0)]  # a puck faces east


@pytest.fixture
def pucks(monkeypatch, tmp_path):
    """One on each mark, at puck://0 and puck://1. Each is its own clock, and they do not see each other."""
    monkeypatch.chdir(tmp_path)
    team = [Puck(HALL, complex(*mark[:2])) for mark in MARKS]

    def open_puck(url, drone, clock):
        puck = team[int(url[-1])]
        puck.sensors = drone.sensor_list
        return nullcontext(puck)

    monkeypatch.setitem(connect.BY_SCHEME, "puck", "coverdrone.vehicles.connect:open_puck")
    monkeypatch.setattr(connect, "open_puck", open_puck, raising=False)
    return team


def fly(job, drones=2, **options):
    urls = [f"puck://{number}" for number in range(drones)]
    return coverdrone.fly("frontier", **{"job": job, "connect": urls, "arm": True, "time_limit": 45} | options)


def test_one_drones_failure_lands_that_one_alone(pucks):
    job = Job.create("job", HALL, marks=MARKS)
    pucks[1].amend = lambda state: state._replace(battery_alarm=state.height_m > 0.9 or state.battery_alarm)
    result = fly(job)
    assert [(flight.ending, flight.landed) for flight in result.flights] == [
        ("time limit", True),
        ("low battery", True),
    ]
    assert pucks[0].from_home_m < 0.6 and not result.went_well
    assert [flight.ending for flight in job.sorties[0].flights] == ["time limit", "low battery"]
    assert result.covered_m2 == result.new_m2 == pytest.approx(job.covered_m2) and job.covered_m2 > 3
    survey = job.survey
    job.rebuild()
    assert same_surveys(job.survey, survey)
    with pytest.raises(InputError, match="sorties are real"):
        coverdrone.fly(job=job, lockstep=True, arm=True)


def test_a_drone_that_turns_in_its_take_off_is_still_placed_by_its_mark(pucks):
    puck = pucks[0]

    def turn_while_climbing(state):
        puck.pose[3] += 9 * (puck.target_m == 1)
        return state

    puck.amend = turn_while_climbing
    job = Job.create("job", HALL, marks=MARKS)
    assert fly(job, drones=1, time_limit=25).went_well
    (flight,) = job.sorties[0].flights
    assert abs(math.remainder(flight.path[-1, 3] - flight.log.ticks[-1].reading.heading_deg, 360)) < 5


def test_no_drone_is_armed_unless_all_pass_their_checks(pucks):
    job = Job.create("job", HALL, marks=MARKS)
    pucks[1].percent = 10
    result = fly(job)
    assert "drone 2 is not ready" in result.flights[0].reason and "battery" in result.flights[1].reason
    assert [puck.asked for puck in pucks] == [[], []] and job.sorties == []


def test_ctrl_c_lands_every_drone(pucks):
    aloft = set()

    def on_status(status):
        if status.doing == "exploring" and status.drone not in aloft:
            aloft.add(status.drone)
            if len(aloft) == 2:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.001 * (status.doing == "exploring"))  # for the signal to be handled before the time is up

    result = fly(Job.create("job", HALL, marks=MARKS), time_limit=600, watcher=Watcher(on_status=on_status))
    assert [(flight.ending, flight.landed) for flight in result.flights] == [("interrupted", True)] * 2


def test_listening_leaves_the_job_as_it_was(pucks):
    job = Job.create("job", HALL, marks=MARKS)
    result = fly(job, arm=False, listen=1)
    assert result.went_well and not result.armed and job.sorties == [] and job.survey is None


def test_a_drone_that_is_carried_into_a_zone_to_keep_out_of_lands(pucks):
    job = Job.create("job", HALL, marks=MARKS, keep_out={"vault": [(2.6, 0), (5, 5)]})
    move = pucks[0].move
    pucks[0].move = lambda x_mps=0, y_mps=0, climb_mps=0, yaw_rate_dps=0: move(0.4, 0, climb_mps, yaw_rate_dps)
    assert fly(job, drones=1).flights[0].ending == "fence"


def test_a_job_with_no_plan_is_fenced_and_is_not_done_while_floor_lies_beyond(pucks):
    job, told = Job.create("job"), []
    fly(job, drones=1, arm=False, listen=0.2, watcher=Watcher(on_event=told.append))
    assert "the fence is 20 m" in told[0]
    result = fly(job, drones=1, radius=1.5, time_limit=200)
    assert (result.flights[0].ending, result.done, job.done) == ("done", False, False)
    assert "past the fence of 1.5 m" in result.summary
    assert np.hypot(*job.sorties[0].flights[0].path[:, 1:3].T).max() < 1.5


def test_a_plan_takes_the_place_of_the_usual_fence(pucks):
    pucks[0].free = (corridor := box(12, 260)).free
    pucks[0].start = 1 + 0.7j
    job = Job.create("job", corridor, marks=[(1, 0.7, 0)], cover={"far end": [(22, 0), (24, 2)]})

    def cut_short(state):  # the way back would take as long again
        return state._replace(battery_alarm=state.x_m > 20.5)

    pucks[0].amend = cut_short
    assert fly(job, drones=1, time_limit=300).flights[0].ending == "low battery"
    assert job.sorties[0].flights[0].path[:, 1].max() > 21.5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"connect": ["puck://0", "puck://0"]}, "one address twice"),
        ({"marks": MARKS[:1]}, "each drone needs a mark"),
        ({"connect": "puck://0", "marks": MARKS}, "one for each drone"),
        ({"marks": ["1,2"]}, "X,Y,HEADING"),
        ({"drone": "crazyflie"}, "other sensors"),
        ({"ranges": "/dev/none"}, "once for each"),
        ({"fence": "fence.toml"}, "lone flight"),
        ({"source": "1,2", "payload": "gas.csv"}, "simulated vehicle"),
        ({"job": "nowhere"}, "not a job"),
        ({"job": None}, "without --job"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_asked_of_a_drone(pucks, options, cause):
    with pytest.raises(InputError, match=cause):
        fly(**{"job": Job.create("job", HALL, marks=MARKS)} | options)
    assert [puck.state.time_s for puck in pucks] == [0, 0]


def test_a_simulated_team_carries_its_gas_sensors_on_the_logs_clock(cli):
    Job.create("job", HALL, marks=MARKS)
    gas = "--source", "2,2", "--payload", "gas.csv"
    result = cli("fly", "frontier", "--lockstep", "--job", "job", "--arm", "--time-limit", 24, *gas, "--json")
    assert [flight["vehicle"]["landed"] for flight in result["flights"]] == [True, True]
    with Path("gas.csv").open() as file:
        rows = list(csv.DictReader(file))
    for flight in Job("job").sorties[0].flights:
        own = [row for row in rows if row["drone"] == str(flight.drone)]
        times_s = [(datetime.fromisoformat(row["time"]) - flight.started).total_seconds() for row in own]
        logged_ppm = np.interp(flight.path[:, 0], times_s, [float(row["gas_ppm"]) for row in own])
        expected_ppm = [5 + 100 / (1 + math.dist(place, (2, 2)) ** 2) for place in flight.path[:, 1:3]]
        assert np.mean(abs(logged_ppm - expected_ppm)) < 3
