"""More failures than every vehicle is put through, over MAVLink. Each strikes as the drone flies at a wall."""

import math
import signal

import pytest

from coverdrone.vehicles.ardupilot.modes import GUIDED, LAND, LOITER
from tests.vehicles.rig import Rig


def silence(name):
    return lambda rig: rig.streams.silenced.add(name)


def cut(*ways):
    return lambda rig: [setattr(rig.radio, way, 1) for way in ways]


def replace_position(make):
    def mishap(rig):
        send, first = rig.send.local_position_ned_send, []

        def changed(*fields):
            first.append(fields)
            send(*make(fields, first[0]))

        rig.send.local_position_ned_send = changed

    return mishap


def freeze_ranges(rig):
    ranges_m = [0.9 if math.isnan(range_m) else range_m for range_m in rig.scene.ranges_m()]
    rig.scene.ranges_m = lambda: ranges_m


def darken_half_the_ring(rig):
    sense = rig.scene.ranges_m
    rig.scene.ranges_m = lambda: [math.nan] * 3 + sense()[3:]


MISHAPS = {
    "no position": (silence("LOCAL_POSITION_NED"), "stale pose"),
    "no attitude": (silence("ATTITUDE"), "stale pose"),
    "position stuck": (replace_position(lambda now, first: (now[0], *first[1:])), "stale pose"),
    "position not a number": (replace_position(lambda now, first: (now[0], math.nan, *now[2:])), "stale pose"),
    "position reset": (replace_position(lambda now, first: (now[0], now[1] + 0.6, *now[2:])), "bad pose"),
    "ranges frozen": (freeze_ranges, "stale ranges"),
    "half the ring dark": (darken_half_the_ring, "sensors"),
    "flat battery": (lambda rig: setattr(rig.autopilot.battery, "charge", 0.05), "low battery"),
    "link lost": (cut("loss_in", "loss_out"), "lost link"),
    "downlink lost": (cut("loss_out"), "lost link"),
    "link slowed": (lambda rig: setattr(rig.radio, "delay_s", 0.45), "slow link"),
}


@pytest.mark.parametrize(("mishap", "ending"), MISHAPS.values(), ids=MISHAPS)
def test_a_failure_ends_in_a_stop_and_then_a_landing(mishap, ending):
    rig = Rig(mishap=mishap)
    result = rig.fly(afterwards_s=8 * (ending == "lost link"))
    assert (result.ending, result.went_well) == (ending, False)
    rig.assert_stopped_then_landed()


def test_a_lost_link_lands_even_while_another_ground_station_keeps_the_failsafe_off():
    rig = Rig(mishap=cut("loss_out"), always=lambda rig: rig.autopilot.hear_heartbeat(255))
    rig.fly(afterwards_s=12)
    rig.assert_stopped_then_landed()


def test_a_signal_lands_the_drone_however_often_it_comes(cli, monkeypatch):
    number = signal.SIGTERM

    def again(rig):
        if rig.now_s() > rig.mishap_s and round(rig.now_s() * 100) % 50 == 0:
            signal.raise_signal(number)

    rig, before = Rig(mishap=lambda rig: signal.raise_signal(number), always=again), signal.getsignal(number)
    monkeypatch.setattr("coverdrone.vehicles.simulated.firmware.open_simulated", lambda *arguments: rig)
    result = cli("fly", "default", "--lockstep", "homes", "--arm", "--json", status=1)
    assert (result["reason"], result["landed"]) == (f"interrupted by {number.name}", True)
    rig.assert_stopped_then_landed()
    assert signal.getsignal(number) == before


def killed_flight(rig):
    """Nothing more is sent from the moment of the mishap, as after kill -9."""
    rig.mishap = cut("loss_in")
    rig.fly(afterwards_s=8)
    return rig.outcome()


def test_it_is_the_short_guided_timeout_that_saves_a_drone_whose_program_dies():
    def undo(rig):
        rig.autopilot.parameters["GUID_TIMEOUT"] = 3

    # The last setpoint may already have been a turn away from the wall.
    assert any(killed_flight(Rig(seed=seed, always=undo))["crash"] == "hit a wall" for seed in range(4))


@pytest.mark.parametrize("moment", ["flicked", "climbing", "stopping", "landing"])
def test_a_human_who_changes_the_mode_is_never_overruled(moment):
    took_over_s = []

    def human(rig):
        due = {
            "climbing": rig.scene.airframe.height_m > 0.4,
            "stopping": rig.now_s() > rig.mishap_s + 0.7,
            "landing": rig.autopilot.mode == LAND,
        }.get(moment, rig.now_s() > rig.mishap_s)
        if due and not took_over_s:
            took_over_s.append(rig.now_s())
            for mode in (LOITER, GUIDED)[: 1 + (moment == "flicked")]:
                rig.autopilot.set_mode(mode)
                rig.streams.heartbeat()

    stops = moment in ("stopping", "landing")
    rig = Rig(mishap=lambda rig: stops and rig.flight.interrupt("Ctrl-C"), always=human)
    result = rig.fly(afterwards_s=0 if moment == "flicked" else 12)
    assert not result.landed
    assert "let go" in rig.told
    assert rig.orders_heard(took_over_s[0] + 0.05) == []
    assert (rig.autopilot.mode, rig.autopilot.flying) == (GUIDED if moment == "flicked" else LOITER, True)


def test_a_human_who_takes_over_unheard_is_not_overruled_either():
    def mishap(rig):
        rig.radio.loss_out = 1
        rig.autopilot.set_mode(LOITER)

    rig = Rig(mishap=mishap)
    assert rig.fly(afterwards_s=8).ending == "lost link"
    assert (rig.autopilot.mode, rig.scene.airframe.height_m) == (LOITER, pytest.approx(1, abs=0.15))


def test_a_link_that_loses_a_fifth_and_is_late_is_flown_without_a_crash():
    rig = Rig()
    rig.radio.loss_in, rig.radio.loss_out, rig.radio.delay_s = 0.2, 0.2, 0.2
    assert rig.fly(time_limit_s=70).went_well
    assert rig.outcome()["landed"]
    assert rig.outcome()["coverage"] > 0.5


def test_a_delay_that_begins_in_flight_is_flown_without_a_crash():
    rig = Rig(mishap=lambda rig: setattr(rig.radio, "delay_s", 0.2))
    assert rig.fly(time_limit_s=45).landed
    assert rig.mishap_s < math.inf
    assert rig.outcome()["landed"]
