"""What a flight asks of ArduPilot, against the imitation."""

import math
from contextlib import closing

import pytest

from coverdrone.core.drone_file import read_drone_file
from coverdrone.core.errors import InputError
from coverdrone.missions.flight_log import read_log
from coverdrone.vehicles.ardupilot.checks import PARAMETER_FILE, shipped_parameters
from coverdrone.vehicles.ardupilot.modes import LAND
from coverdrone.vehicles.connect import connect
from coverdrone.vehicles.simulated.ardupilot import HARDWARE
from tests.vehicles.rig import Rig


def change(**values):
    return lambda rig: rig.set_parameters(values)


def arm_first(rig):
    rig.autopilot.parameters["DISARM_DELAY"], rig.autopilot.armed = 0, True


UNREADY = {
    "FS_GCS_ENABLE: 0: set it to 5": change(FS_GCS_ENABLE=0),
    "no answer: what cannot be read counts as unsafe": lambda rig: setattr(
        rig, "_send_parameters", lambda *names: None
    ),
    "FS_THR_ENABLE: 1: set it to 3": change(FS_THR_ENABLE=1),
    "FS_OPTIONS: 0: add 16": change(FS_OPTIONS=0),
    "BATT_FS_LOW_ACT: 2": change(BATT_FS_LOW_ACT=2),
    "FENCE_ACTION: 1": change(FENCE_ENABLE=1, FENCE_ACTION=1),
    "FENCE_ACTION: 3": change(FENCE_AUTOENABLE=1, FENCE_ACTION=3),
    "FS_DR_ENABLE: 2: set it to 1": change(FS_DR_ENABLE=2),
    "FS_DR_ENABLE: no answer": lambda rig: rig.autopilot.parameters.pop("FS_DR_ENABLE"),
    "FS_EKF_THRESH: 0": change(FS_EKF_THRESH=0),
    "WPNAV_RFND_USE: 1: set it to 0": change(WPNAV_RFND_USE=1),
    "AVOID_ENABLE: 3: set it to 0": change(AVOID_ENABLE=3),
    "PSC_VELXY_IMAX: 1000: set it to 50": change(PSC_VELXY_IMAX=1000),
    "EK3_SRC1_POSXY: 3: set it to 0": change(EK3_SRC1_POSXY=3),
    "FLOW_TYPE: 0": change(FLOW_TYPE=0),
    "downward rangefinder in RNGFND1": change(RNGFND1_ORIENT=0, RNGFND7_TYPE=20, RNGFND7_ORIENT=25),
    "RNGFND4_ORIENT: the same as RNGFND3_ORIENT": change(RNGFND3_TYPE=10, RNGFND4_TYPE=10),
    "RNGFND2_TYPE: 16": change(RNGFND2_TYPE=16),
    "origin: none: give --origin": lambda rig: setattr(rig.autopilot, "origin_altitude_m", None),
    "origin: at an altitude of 0 m": lambda rig: setattr(rig.autopilot, "origin_altitude_m", 0),
    "SERVO9_FUNCTION: 33": change(SERVO9_FUNCTION=33),
    "raise PSC_JERK_XY": change(PSC_JERK_XY=1),
    "--origin": lambda rig: rig.streams.silenced.add("LOCAL_POSITION_NED"),
    "set wiring.ids.tof0": lambda rig: rig.streams.silenced.add("DISTANCE_SENSOR"),
    "battery: 22%": lambda rig: setattr(rig.autopilot.battery, "charge", 0.22),
    "motors: armed": arm_first,
    "round trip": lambda rig: setattr(rig.radio, "delay_s", 0.35),
}


@pytest.mark.parametrize(("words", "spoil"), UNREADY.items(), ids=UNREADY)
def test_a_vehicle_that_is_not_ready_is_left_alone_and_the_cause_is_named(words, spoil):
    rig = Rig()
    spoil(rig)
    result = rig.fly()
    assert (result.ending, result.armed, rig.orders_heard()) == ("refused", False, [])
    assert words in result.reason


def test_a_refusal_to_arm_is_passed_on():
    rig = Rig()
    rig.autopilot._arm = lambda: rig.autopilot.texts.append("PreArm: Compass not healthy")
    result = rig.fly()
    assert (result.armed, result.reason) == (False, "the autopilot failed at arming: PreArm: Compass not healthy")
    assert rig.autopilot.parameters["GUID_TIMEOUT"] == 3


def test_a_guided_timeout_that_cannot_be_shortened_is_not_flown_with():
    rig = Rig()
    rig.autopilot.set_parameter = lambda name, value: False
    assert "setting GUID_TIMEOUT to 0.2" in rig.fly().reason
    assert not rig.scene.has_flown


def test_the_names_of_later_releases_are_read(tmp_path):
    rig = Rig()
    parameters, send = rig.autopilot.parameters, rig._send_parameters
    parameters |= {"MAV_GCS_SYSID": 77, "WP_ACC": 3, "PSC_NE_JERK": 5}
    rig._send_parameters = lambda name: name in ("SYSID_MYGCS", "WPNAV_ACCEL", "PSC_JERK_XY") or send(name)
    rig.fly(time_limit_s=1, log=tmp_path / "log")
    assert rig.heard[-1][1].get_srcSystem() == 77
    assert read_log(tmp_path / "log").header.settings.drone.lag_s == pytest.approx(3 / 5)


@pytest.mark.parametrize(
    ("system", "kind", "autopilot", "words"),
    [
        (1, 2, 13, "autopilot is SMACCMPILOT"),
        (1, 10, 3, "GROUND_ROVER"),
        (9, 2, 13, "autopilot is SMACCMPILOT"),
        (9, 6, 8, "no heartbeat"),
    ],
)
def test_anything_but_a_known_copter_is_refused_by_name(system, kind, autopilot, words):
    rig = Rig(always=lambda rig: rig.say(system, 1, "heartbeat", kind, autopilot, 0, 0, 0))
    rig.streams.silenced.add("HEARTBEAT")
    with pytest.raises(InputError, match=words):
        rig.fly()
    assert rig.orders_heard() == []


def test_the_simulated_hardware_overrules_nothing_in_the_parameter_file():
    assert not HARDWARE.keys() & shipped_parameters().keys()
    assert max(map(len, PARAMETER_FILE.read_text().splitlines())) < 98  # ArduPilot would split a longer line


def checked(rig, origin_deg=None):
    with closing(rig), connect(rig.url, rig.drone, rig) as vehicle:
        return {check.name: check for check in vehicle.run_checks(origin_deg)}, vehicle


def test_the_origin_is_given_an_altitude_and_slow_parameters_do_not_slow_the_link():
    rig = Rig()
    rig.autopilot.origin_altitude_m = None
    checks, vehicle = checked(rig, (47, 8))
    assert (checks["origin"].verdict, rig.autopilot.origin_altitude_m) == ("ok", 100)
    assert 0 < vehicle.state.slowest_round_trip_s < 0.03
    assert (vehicle.state.on_ground, vehicle.state.down_m) == (True, 0.04)


def test_the_sectors_of_a_proximity_sensor_are_not_taken_for_a_lidars_rays():
    def sectors(rig):
        rig.send.distance_sensor_send(round(1000 * rig.now_s()) + 50, 3, 800, 21, 0, 12, 2, 0)

    checks, vehicle = checked(Rig(drone=read_drone_file("lidar"), always=sectors))
    assert checks["lidar0 to lidar71"].text == "10 Hz"
    assert vehicle.telemetry.counts()["lidar12"] == vehicle.telemetry.counts()["lidar13"]


@pytest.mark.parametrize(("baud", "verdict"), [(57600, "fail"), (115200, "ok")])
def test_a_full_serial_link_is_refused(baud, verdict):
    rig = Rig(always=lambda rig: rig.send.heartbeat_send(2, 3, 0, 0, 0))  # 2,100 bytes a second more
    with closing(rig), connect(rig.url, rig.drone, rig) as vehicle:
        vehicle.link.most_bytes_per_s = baud / 10
        assert {check.name: check.verdict for check in vehicle.run_checks(None)}["link load"] == verdict


def test_blind_flow_is_noticed_before_the_ekf_admits_it():
    landing_s = []

    def watch(rig):
        if rig.autopilot.mode == LAND:
            landing_s.append(rig.now_s())

    rig = Rig(mishap=lambda rig: setattr(rig.autopilot, "flow_lost_s", rig.now_s()), always=watch)
    assert rig.fly().ending == "bad pose"
    assert landing_s[0] - rig.mishap_s < 1


@pytest.mark.parametrize(("dark_rays", "verdict"), [(30, "ok"), (60, "fail")])
def test_a_lidar_may_face_dark_walls_but_not_be_blind(dark_rays, verdict):
    rig = Rig(drone=read_drone_file("lidar"))
    sense = rig.scene.ranges_m
    rig.scene.ranges_m = lambda: [math.nan] * dark_rays + sense()[dark_rays:]
    assert next(check for name, check in checked(rig)[0].items() if name.startswith("lidar0")).verdict == verdict


def test_flow_without_its_downward_range_is_not_flown_on():
    rig = Rig(mishap=lambda rig: rig.streams.silenced.add("downward"))
    assert (rig.fly().ending, rig.outcome()["landed"]) == ("bad pose", True)
