"""What the guard does, whatever the vehicle and the pilot."""

import math
import signal
from pathlib import Path

import numpy as np
import pytest

from coverdrone import Setpoint, Watcher
from coverdrone.missions.flight_log import LogWriter, read_log
from coverdrone.missions.shielded_pilot import ShieldedPilot
from tests.missions.puck import Puck, Quitter, fly
from tests.support import box

ROOM, HALL = box(35, 30), box(100, 100)


class Circler(Quitter):
    """As the body spins, this course is a small circle."""

    seconds = 12

    def act(self, reading):
        return Setpoint(0.3, yaw_rate_dps=45, land=reading.time_s > self.seconds)


@pytest.mark.parametrize("witness", [{"down_m": 0.04}, {"on_ground": True}], ids=lambda witness: next(iter(witness)))
def test_an_estimator_that_climbs_without_the_drone_is_no_take_off(plug_in, witness):
    puck = plug_in(Puck(ROOM))
    puck.amend = lambda state: state._replace(**witness)
    result = fly()
    assert (result.reason, result.went_well, result.landed) == ("the autopilot failed at climbing", False, True)
    assert read_log(Path("log")).ticks == []


def test_the_height_is_held_by_the_downward_range_while_the_barometer_wanders(plug_in):
    puck, heights_m = plug_in(Puck(HALL, start=5 + 5j)), []
    puck.amend = lambda state: state._replace(height_m=state.height_m + 0.04 * state.time_s, down_m=state.height_m)
    watcher = Watcher(on_status=lambda status: 8 < status.time_s < 14 and heights_m.append(puck.pose[2]))
    assert fly(Circler, watcher=watcher).ending == "pilot landed"
    assert heights_m == pytest.approx([1] * len(heights_m), abs=0.05)


def test_furniture_is_told_of_and_a_lintel_is_ducked_under(plug_in):
    def amend(state):
        table_m = 0.5 * (5 < state.time_s < 7)
        ceiling_m = 1.2 if state.time_s > 9 else 2.5
        heights_m[round(state.time_s, 1)] = state.height_m
        return state._replace(down_m=state.height_m - table_m, up_m=ceiling_m - state.height_m)

    puck, heights_m, told = plug_in(Puck(HALL, start=5 + 5j)), {}, []
    puck.amend = amend
    assert fly(Circler, watcher=Watcher(on_event=told.append)).ending == "pilot landed"
    assert [heights_m[time_s] for time_s in (6.9, 8.9, 14)] == pytest.approx([1, 1, 0.9], abs=0.03)
    assert sum("over furniture" in text for text in told) == 1


@pytest.mark.parametrize(
    ("from_s", "words"), [(0, "headroom: 1.10 m: 1.3 m is needed"), (5, "only 0.10 m above")], ids=["floor", "air"]
)
def test_too_little_headroom_stops_a_flight(plug_in, from_s, words):
    puck = plug_in(Puck(ROOM))
    puck.amend = lambda state: state._replace(up_m=(0.1 if from_s else 1.1) if state.time_s > from_s else math.inf)
    result = fly(Circler)
    assert (words in result.reason, result.armed, puck.armed) == (True, from_s > 0, False)


@pytest.mark.parametrize(("sag_s", "ending"), [(1.5, "pilot landed"), (3, "low battery")])
def test_a_battery_that_sags_for_a_moment_is_flown_on(plug_in, sag_s, ending):
    puck = plug_in(Puck(ROOM))
    sagging = {"battery_percent": 3, "battery_alarm": True}
    puck.amend = lambda state: state._replace(**sagging) if 0 < state.time_s - 4 < sag_s else state
    assert fly(Quitter).ending == ending


@pytest.mark.parametrize(("share", "ending"), [(0.7, "pilot landed"), (0, "fought"), (-0.5, "fought")])
def test_a_vehicle_that_does_not_go_where_it_is_told_is_landed(plug_in, share, ending):
    puck = plug_in(Puck(HALL, start=5 + 5j))
    move = puck.move
    puck.move = lambda x_mps=0, y_mps=0, *rest, **climb: move(share * x_mps, share * y_mps, *rest, **climb)
    result = fly(Circler)
    assert (result.ending, result.landed, result.went_well) == (ending, True, False)


def test_a_setpoint_is_sent_for_the_heading_of_the_next_tick(plug_in):
    puck, askew_deg = plug_in(Puck(HALL, start=5 + 5j)), []

    def compare(status):
        if 9 < status.time_s < 12:
            sent = complex(*puck.wanted[:2]) / complex(status.setpoint.forward_mps, status.setpoint.left_mps)
            askew_deg.append(math.remainder(np.angle(sent, deg=True) - puck.state.heading_deg, 360))

    fly(Circler, watcher=Watcher(on_status=compare))
    assert np.median(askew_deg) == pytest.approx(45 * 0.1, abs=0.2)


def fail(puck):
    raise ZeroDivisionError("on purpose")


def dawdle(puck):
    for _ in range(4):
        puck.tick()
    return Setpoint(0.5)


def hang(puck):
    signal.raise_signal(signal.SIGINT)
    raise AssertionError("still in the pilot")


@pytest.mark.parametrize(
    ("act", "options", "ending", "words"),
    [
        (fail, {}, "pilot error", "ZeroDivisionError: on purpose"),
        (lambda puck: Setpoint(math.nan), {}, "pilot error", "nan"),
        (dawdle, {}, "pilot error", "within a tick"),
        (hang, {}, "interrupted", "SIGINT"),
        (lambda puck: Setpoint(0.3), {"radius": 1}, "fence", "outside the fence"),
        (lambda puck: Setpoint(), {"time_limit": 4}, "covered nothing", "time limit is up"),
        (lambda puck: puck.pose.put(2, puck.pose[2] + 0.05) or Setpoint(), {}, "altitude", "climbed to 1.5 m"),
        (lambda puck: puck.pose.put(2, puck.pose[2] - 0.05) or Setpoint(), {}, "altitude", "sunk to 0.5 m"),
    ],
)
def test_the_guard_does_not_rely_on_the_pilot(plug_in, monkeypatch, act, options, ending, words):
    puck, speeds_mps = plug_in(Puck(HALL, start=5 + 5j)), []
    puck.amend = lambda state: speeds_mps.append(state.speed_mps * (state.climb_mps < -0.4)) or state
    spoil = Watcher(on_checks=lambda _: monkeypatch.setattr(ShieldedPilot, "act", lambda self, *told: act(puck)))
    result = fly(watcher=spoil, **options)
    assert (result.ending, result.landed, puck.armed, result.went_well) == (ending, True, False, False)
    assert words in read_log(Path("log")).ending
    assert (result.seconds < 4.15, puck.from_home_m < 1.2, max(speeds_mps) < 0.05) == (True, True, True)


def test_each_tick_is_on_disk_before_the_next_and_a_full_disk_does_not_prevent_the_landing(plug_in, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    def watch(status):
        if status.setpoint != Setpoint() and len(counts) < 5:
            counts.append(len(read_log(Path("log")).ticks))
        elif counts:
            monkeypatch.setattr(LogWriter, "_write", full)

    puck, counts = plug_in(Puck(ROOM)), []
    result = fly(Circler, watcher=Watcher(on_status=watch))
    assert (counts, "No space" in result.reason, puck.armed) == ([1, 2, 3, 4, 5], True, False)
