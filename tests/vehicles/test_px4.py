"""PX4's own checks, stream and traps. The failures that every vehicle shares are in tests/missions."""

import re
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import coverdrone
from coverdrone.core.drone_file import DroneFile
from coverdrone.core.errors import InputError
from coverdrone.missions.flight import Flight
from coverdrone.missions.orders import Orders, Watcher
from coverdrone.vehicles.connect import connect
from coverdrone.vehicles.px4.checks import ESSENTIAL, PARAMETER_FILE, check_setup, shipped_parameters
from coverdrone.vehicles.px4.modes import mode_name
from coverdrone.vehicles.px4.stream import SetpointStream
from coverdrone.vehicles.simulated.scene import Furniture
from tests.vehicles.contract import SEEDS
from tests.vehicles.px4_imitation import DEFAULTS, SERVO
from tests.vehicles.px4_rig import Firmware, Imitation, program
from tests.vehicles.rig import ROOM, shipped

READY = DEFAULTS | SERVO | dict(shipped_parameters())
UNSAFE = {  # by PX4's own lists of values
    "COM_OBL_RC_ACT": (0, 1, 2, 3, 5, 6, 7),
    "NAV_RCL_ACT": (1, 2, 5, 6),
    "NAV_DLL_ACT": (1, 2, 3, 5, 6),
    "COM_LOW_BAT_ACT": (1, 3),
    "COM_FLTT_LOW_ACT": (3,),
    "COM_WIND_MAX_ACT": (2, 3, 4),
    "COM_IMB_PROP_ACT": (1,),
    "COM_ACT_FAIL_ACT": (1, 3, 4),
    "GF_ACTION": (2, 3, 4),
    "COM_FLT_TIME_MAX": (300,),
    "RTL_RETURN_ALT": (30,),
    "COM_OF_LOSS_T": (0, 1),
    "COM_FAIL_ACT_T": (5,),
    "MAV_FWDEXTSP": (0,),
    "COM_RC_OVERRIDE": (0, 1, 2),
    "COM_DISARM_LAND": (-1, 0),
    "COM_THROW_EN": (1,),
    "COM_POS_FS_EPH": (0.5,),
    "MPC_JERK_AUTO": (4,),
    "MPC_LAND_SPEED": (1.5,),
    "MPC_XY_VEL_MAX": (0.3,),
    "MC_YAWRATE_MAX": (45,),
    "EKF2_GPS_CTRL": (7,),
    "EKF2_RNG_CTRL": (0,),
    "EKF2_HGT_REF": (1, 2),
    "EKF2_RNG_NOISE": (0.1,),
    "EKF2_BARO_NOISE": (1, 3.5),
    "MPC_VEL_MANUAL": (10,),
    "EKF2_NOAID_TOUT": (500000,),
    "EKF2_HEAD_NOISE": (0.3,),
    "PWM_AUX_FUNC1": (0,),
    "PWM_AUX_MIN1": (1000,),
    "PWM_AUX_MAX1": (2000,),
}


def refusals(values):
    checks = check_setup(values, {name: name for name in values}, DroneFile())
    return {check.name: check.text for check in checks if check.verdict == "fail"}


def test_each_unsafe_value_is_refused_by_name_and_the_advice_mends_it():
    assert refusals(READY) == {}
    for name, values in UNSAFE.items():
        for value in values:
            refused = refusals(READY | {name: value})
            assert list(refused) == [name]
            advised = float(re.search(r"set it to (\S+),", refused[name])[1])
            assert (refusals(READY | {name: advised}), shipped_parameters().get(name, advised)) == ({}, advised)


def test_what_cannot_be_read_counts_as_unsafe():
    for name in (*ESSENTIAL, "PWM_AUX_FUNC1"):
        assert list(refusals({key: value for key, value in READY.items() if key != name})) == [name]


def test_the_parameter_file_is_in_qgroundcontrols_format():
    for line in PARAMETER_FILE.read_text().splitlines():
        assert re.fullmatch(r"#.*|1\t1\t\w{1,16}\t(-?\d+\t6|-?\d+\.\d+\t9)", line)


def test_the_docs_name_every_parameter_of_the_file():
    page = (Path(__file__).parents[2] / "docs/px4.md").read_text("utf-8")
    assert [name for name in shipped_parameters() if f"`{name}`" not in page] == []


def test_modes():
    assert [mode_name(mode) for mode in (0x60000, 0x6040000, 0x5040000, 0x2030000)] == [
        "OFFBOARD",
        "LAND",
        "RETURN",
        "mode 3.2",
    ]


def test_the_stream_repeats_then_hovers_then_falls_silent():
    clock, sent = SimpleNamespace(now_s=lambda: now_s), {}
    now_s = 0
    stream = SetpointStream(lambda *setpoint: sent.update({now_s: setpoint}), clock)
    stream.give(0.5, 0)
    for step in range(1, 300):
        now_s = step / 50
        stream.keep_up()
    assert max(when_s for when_s, setpoint in sent.items() if setpoint) == pytest.approx(0.18)
    assert (max(sent), len(sent)) == (pytest.approx(3.96), 67)  # every 0.06 s


def test_the_stream_goes_on_while_the_flights_own_thread_is_stuck():
    clock, sent = SimpleNamespace(now_s=lambda: now_s), threading.Semaphore(0)
    now_s = 0
    stream = SetpointStream(sent.release, clock)
    stream.start()
    assert sent.acquire(blocking=False)
    now_s = 1
    assert sent.acquire(timeout=30)
    stream.stop()
    now_s = 2
    stream.give(1)
    assert not sent.acquire(blocking=False)


def fly(rig, on_status=lambda status: None, **orders):
    with connect(rig.url, rig.drone, rig) as vehicle:
        return Flight(vehicle, shipped("default"), Orders(arm=True, **orders), Watcher(on_status=on_status)).run()


@pytest.mark.parametrize("make", [Imitation, Firmware])
def test_a_refused_flight_orders_nothing_and_reads_negative_integers(make):
    with closing(make(ROOM, 0, NAV_RCL_ACT=2, COM_IMB_PROP_ACT=-1)) as rig:
        result = fly(rig)
    assert result.reason.startswith("not ready to fly: NAV_RCL_ACT: 2: set it to 3")
    assert ("COM_IMB_PROP_ACT", "ok", "-1") in result.checks
    assert rig.orders_since(0) == []


@pytest.mark.parametrize("make", [Imitation, Firmware])
def test_a_range_that_px4_echoes_is_not_taken_for_another_sensors(make):
    with closing(make(ROOM, 0)) as rig, connect(rig.url, rig.drone, rig) as vehicle:
        vehicle.run_checks(None)
        heard = [name for name, _ in vehicle.listen_to_ranges(2)]
    assert {heard.count(name) for name in rig.drone.sensor_names} <= {19, 20, 21}


@pytest.mark.parametrize("make", [Imitation, Firmware])
def test_a_flow_sensor_that_is_blind_from_the_start_ends_the_climb(make):
    with closing(make(ROOM, 1)) as rig:
        rig.lose_position()
        result = fly(rig)
    assert (result.ending, result.landed, result.seconds) == ("bad pose", True, 0)


@pytest.mark.parametrize("make", [Imitation, Firmware])
def test_a_rangefinder_that_stops_lands_it(make):
    def unplug(status):
        rig.sensors.has_rangefinder &= not rig.scene.exploring

    with closing(make(ROOM, 0)) as rig:
        result = fly(rig, unplug)
    assert (result.ending, result.landed, rig.scene.crash, result.seconds < 2) == ("bad pose", True, "", True)


def test_it_does_not_take_off_without_a_rangefinder():
    with closing(Imitation(ROOM, 0)) as rig:
        rig.sensors.has_rangefinder = False
        assert fly(rig).reason.startswith("not ready to fly: downward range: not heard")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("bed_m", "edge_s"), [(0.4, 0.01), (0.4, 0.8), (0.65, 0.01)], ids=["laser", "cone", "table"])
def test_the_firmware_rises_by_less_than_the_furniture(bed_m, edge_s, seed):
    def pass_over_a_bed(status):
        heights_m.append(rig.scene.airframe.height_m)
        share = np.interp(rig.outcome()["seconds"], [4, 4 + edge_s, 9 - edge_s, 9], [0, 1, 1, 0])
        rig.scene.furniture = [Furniture(rig.scene.airframe.place, 9, share * bed_m)]

    heights_m = []
    with closing(Firmware(ROOM, seed)) as rig:
        result = fly(rig, pass_over_a_bed, time_limit_s=36)
    print(f"rose to {max(heights_m):.2f} m")
    assert (result.went_well, max(heights_m) < 1.35) == (True, True)


def test_the_firmware_covers_a_room_and_lands_at_home(tmp_path):
    result = coverdrone.fly("default", lockstep=ROOM, firmware=program(), arm=True, log=tmp_path / "log.jsonl")
    assert (result.went_well, result.vehicle["finished"], result.vehicle["from_start_m"] < 1) == (True, True, True)


@pytest.mark.parametrize(
    ("sticks_us", "mode"), [({"ROLL": 1800}, "POSITION"), (None, "LAND")], ids=["stick", "radio off"]
)
def test_the_firmware_obeys_the_radio(sticks_us, mode):
    def use_the_radio(status):
        if rig.scene.exploring:
            rig.sensors.sticks_us = rig.sensors.sticks_us | sticks_us if sticks_us else {}

    with closing(Firmware(ROOM, 0)) as rig:
        result = fly(rig, use_the_radio, time_limit_s=60)
    assert (result.ending, mode in result.reason, result.landed) == ("mode change", True, mode == "LAND")
    assert rig.scene.crash == ""


def test_the_firmware_refuses_a_parameter_that_it_does_not_have():
    with pytest.raises(InputError, match="no parameter FS_GCS_ENABLE"):
        Firmware(ROOM, 0, FS_GCS_ENABLE=5)
