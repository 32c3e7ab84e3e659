"""Flights on a small vehicle that knows no MAVLink, and how they say that they ended."""

import math
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

import coverdrone
from coverdrone import FloorPlan, Setpoint, Watcher
from coverdrone.missions.battery import BatteryGauge
from coverdrone.missions.flight_log import read_log
from coverdrone.missions.replay import debrief
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.vehicles import clock
from coverdrone.vehicles.vehicle import VehicleState
from tests.missions.puck import Puck, Quitter, fly
from tests.support import box

ROOM, HALL = box(35, 30), box(100, 100)


def test_another_vehicle_covers_a_room_lands_at_home_and_replays(plug_in):
    puck, statuses = plug_in(Puck(ROOM)), []
    result = fly(watcher=Watcher(on_status=statuses.append))
    assert (result.ending, result.went_well, result.openings) == ("done", True, [])
    assert (puck.armed, puck.asked) == (False, ["control", "control", "back"])
    assert result.from_home_m == pytest.approx(puck.from_home_m, abs=0.1)
    assert result.covered_m2 == pytest.approx(3.5 * 3, rel=0.15)
    assert {"climbing", "exploring", "landing"} <= {status.doing for status in statuses}
    report = coverdrone.replay("log")
    assert (report.failures, report.to_json()["flight"][0]["commands"]) == (0, "same")
    assert result.outcome in report.summary[1]
    assert [path.name for path in Path().iterdir()] == ["log"]


def test_without_arm_nothing_is_asked_of_it_in_any_thread(plug_in):
    puck = plug_in(Puck(ROOM))
    with ThreadPoolExecutor() as pool:
        assert pool.submit(fly, arm=False, listen=1).result().went_well
    assert (puck.asked, puck.wanted.any(), len(read_log(Path("log")).ticks)) == ([], False, pytest.approx(10, abs=1))


@pytest.mark.parametrize(
    ("battery", "endurance_s"),
    [({"battery_s": 200, "percent": 45}, 0), ({"battery_s": 60}, 600), ({"battery_s": 60}, 60)],
    ids=["half charged", "worse than described", "as described"],
)
def test_it_is_home_before_the_reserve_and_a_replay_turns_back_on_the_same_tick(plug_in, battery, endurance_s):
    puck = plug_in(Puck(HALL, **battery))
    result = fly(settings={"drone.endurance_s": endurance_s})
    assert (result.ending, result.went_well) == ("battery", True)
    assert puck.from_home_m < 0.6
    assert 20 < puck.percent < 50
    assert max(math.hypot(*tick.pose[:2]) for tick in read_log(Path("log")).ticks) > 2
    assert coverdrone.replay("log").failures == 0


def test_it_is_home_before_the_time_limit_and_a_log_replays_after_its_policy_file_has_gone(plug_in):
    puck = plug_in(Puck(HALL))
    Path("mine.onnx").write_bytes(coverdrone.load_pilot("default", "flight").file.content)
    result = fly("mine.onnx", time_limit=40, settings={"decision_ticks": 3})
    assert (result.ending, result.seconds < 40, result.went_well) == ("time limit", True, True)
    assert puck.from_home_m < 0.6 < 2 < max(math.hypot(*tick.pose[:2]) for tick in read_log(Path("log")).ticks)
    Path("mine.onnx").unlink()
    assert debrief(read_log(Path("log"))).difference is None


def test_a_reckless_pilot_of_ones_own_is_shielded_and_is_never_imported_by_a_log(plug_in, cli):
    Path("rammer.py").write_text(
        "from coverdrone import Setpoint\n"
        "class Rammer:\n"
        "    def reset(self, seed): print('ready')\n"
        "    def act(self, reading): return Setpoint(forward_mps=9)\n"
    )
    puck, gaps_m = plug_in(Puck(ROOM, start=1 + 1j)), []
    puck.amend = lambda state: gaps_m.append(puck.gap_m() - 0.2) or state
    cli("fly", "rammer.py:Rammer", "--connect", "puck://0", "--arm", "--time-limit", 30, "--log", "log", "--json")
    assert 0 < min(gaps_m) < 0.2
    log = read_log(Path("log"))
    with pytest.raises(coverdrone.InputError, match="name it with --pilot"):
        debrief(log)
    assert debrief(log, "rammer.py:Rammer").difference is None


def test_the_battery_gauge_against_a_steady_drain():
    by_reading, by_clock = BatteryGauge(0, 20, take_off_s=0), BatteryGauge(400, 20, take_off_s=0)
    for now_s in np.arange(0, 200, 0.5):
        true_s = (90 - 21) * 4 - now_s  # until it first reads 20%
        sags = now_s % 20 == 10
        by_reading.update(VehicleState(now_s, battery_percent=5 if sags else math.floor(90 - now_s / 4)))
        by_clock.update(VehicleState(now_s))
        assert now_s < 30 or by_reading.time_left_s(now_s) == pytest.approx(true_s, rel=0.03, abs=5)
        assert by_clock.time_left_s(now_s) == pytest.approx(320 - now_s)


def test_a_doorway_that_is_too_narrow_is_named_and_the_flight_is_not_done(plug_in, cli):
    free = np.pad(np.ones((35, 61), bool), 1)
    free[:, 31] = False
    free[14:22, 31] = True  # a door of 0.8 m, at (1.65, 0.3) from the start
    plug_in(Puck(FloorPlan.from_free("two rooms", free)))
    Path("big.toml").write_text("radius_m = 0.38")
    result = cli("fly", "frontier", "--connect", "puck://0", "--drone", "big.toml", "--arm", "--json", status=1)
    assert (result["ending"], result["landed"], result["from_home_m"] < 1) == ("gave up", True, True)
    report = cli("replay", result["log"], "--json")
    for (opening,) in result["openings"], report["openings"]:
        assert math.dist(list(opening.values())[:2], (1.65, 0.3)) < 0.5
    assert report["openings"][0]["too narrow"] == "yes"
    assert report["flight"][0]["open edge m"] > 0.5
    assert "not the whole floor" in report["summary"][2]


def test_a_landing_at_home_with_almost_nothing_covered_is_no_success(plug_in):
    plug_in(Puck(ROOM))
    result = fly(Quitter)
    assert (result.ending, result.landed_at_home, result.went_well) == ("pilot landed", True, False)
    assert "almost nothing" in result.summary
    assert result.covered_m2 == pytest.approx(math.pi * 0.5**2, rel=0.2)


@pytest.mark.parametrize(
    ("word", "ending", "went_well"),
    [
        ("target", "target", True),
        ("no way home", "no way home", False),
        ("done", "gave up", False),
    ],
)
def test_each_of_the_pilots_endings(plug_in, monkeypatch, word, ending, went_well):
    plug_in(Puck(ROOM))
    monkeypatch.setattr(FlightComputer, "ending", word)
    result = fly(Quitter)
    assert (result.ending, result.went_well) == (ending, went_well)


def test_time_that_runs_out_far_from_home_with_little_covered_is_no_success(plug_in):
    class Wanderer(Quitter):
        def act(self, reading):
            return Setpoint()

    puck = plug_in(Puck(HALL))

    def blow(status):
        puck.pose[0] += 0.05 * (status.height_m > 0.8 and puck.pose[0] < 2)

    result = fly(Wanderer, time_limit=5, watcher=Watcher(on_status=blow))
    assert (result.ending, result.landed, result.went_well) == ("covered nothing", True, False)
    assert result.from_home_m == pytest.approx(puck.from_home_m, abs=0.1)


def test_the_fence_and_the_distance_from_home_go_by_the_estimate(plug_in, monkeypatch):
    plug_in(Puck(ROOM))
    monkeypatch.setattr(FlightComputer, "pose", (3.0, 4.0, 0.0))
    result = fly(radius=4)
    assert (result.ending, result.from_home_m) == ("fence", pytest.approx(5, abs=0.1))
    assert read_log(Path("log")).ticks[0].pose == (3, 4, 0)


def test_a_watcher_that_fails_does_not_prevent_the_landing(plug_in):
    plug_in(Puck(ROOM))
    result = fly(watcher=Watcher(on_status=lambda status: 1 / (status.height_m < 0.5)))
    assert (result.ending, result.landed) == ("error", True)


def test_started_is_the_moment_of_time_0(plug_in):
    puck = plug_in(Puck(ROOM))
    puck.clock, beats = clock.WallClock(), []

    def tick():
        puck.clock.sleep_until(puck.clock.now_s() + 0.02)
        puck.state = VehicleState(puck.clock.now_s())
        beats.append(time.time())

    puck.tick = tick
    fly(arm=False, listen=0.2)
    log = read_log(Path("log"))
    moments = [datetime.fromisoformat(log.header.started).timestamp() + tick.reading.time_s for tick in log.ticks]
    assert np.median(np.subtract(moments, beats[2 : 2 + len(moments)])) == pytest.approx(0, abs=0.002)


@contextmanager
def room_for(size):
    """The operating system takes part of the write that passes this size, and refuses the next."""
    resource = pytest.importorskip("resource")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_short_write_stops_a_take_off_or_ends_a_flight_and_leaves_only_whole_lines(plug_in, monkeypatch):
    plug_in(Puck(ROOM))
    fly(log="first", time_limit=1)  # so that no kernel is left to be compiled and stored
    puck = plug_in(Puck(ROOM))
    with pytest.raises(OSError, match="log"), room_for(300):
        fly()
    assert (puck.asked, puck.armed, Path("log").exists()) == ([], False, False)
    with room_for(8000):
        result = fly()
    assert (result.ending, result.landed) == ("error", True)
    assert Path("log").read_bytes().endswith(b"}\n")
    assert len(read_log(Path("log")).ticks) > 10
