"""ArduPilot's own SITL program, which COVERDRONE_ARDUPILOT names. Each case here went wrong on it once."""

import math
from contextlib import closing

import pytest

from coverdrone import load_pilot
from coverdrone.core.drone_file import DroneFile, read_drone_file
from coverdrone.core.errors import InputError
from coverdrone.missions.flight import Flight
from coverdrone.missions.orders import Orders, Watcher
from coverdrone.vehicles.ardupilot.checks import shipped_parameters
from coverdrone.vehicles.connect import connect
from coverdrone.vehicles.mavlink.codec import mavlink
from tests.support import box
from tests.vehicles.ardupilot_rig import Firmware, program
from tests.vehicles.rig import ROOM, shipped


def fly(rig, pilot=None, on_status=lambda status: None, **orders):
    orders = Orders(**{"arm": True, "origin_deg": rig.origin_deg, "time_limit_s": 90} | orders)
    with connect(rig.url, rig.drone, rig) as vehicle:
        rig.flight = Flight(vehicle, pilot or shipped("default"), orders, Watcher(on_status=on_status))
        return rig.flight.run()


def hop(rig, **orders):
    """Up, and down again as soon as the pilot has it. Returns the result, and where the drone then truly was."""
    tops = []

    def watch(status):
        if rig.scene.exploring and not tops:
            tops.append(rig.truth())
            rig.flight.interrupt("high enough")

    return fly(rig, on_status=watch, **orders), tops


@pytest.mark.parametrize("start_s", [0, 2, 4, 7, 11, 16, 23, 31, 47, 90])
def test_it_takes_off_however_long_after_power_on(start_s):
    with closing(Firmware(ROOM, start_s)) as rig:
        start = rig.truth().place
        rig.sleep_until(start_s)
        result, tops = hop(rig)
        assert (result.reason, result.landed, rig.truth().crash) == ("high enough", True, "")
        assert tops[0].height_m == pytest.approx(1, abs=0.35)
        assert abs(tops[0].place - start) < 0.25


def test_the_heading_has_settled_where_the_declination_is_large():
    class InSeattle(Firmware):
        origin_deg = 47.6, -122.3  # 15° east

    errors_deg = []

    def watch(status):
        turned_deg = math.degrees(rig.scene.airframe.heading_rad - start_rad)
        if status.doing == "climbing":
            errors_deg.append(math.remainder(status.heading_deg - turned_deg, 360))
            if rig.truth().height_m > 0.8:
                rig.flight.interrupt("high enough")

    with closing(InSeattle(ROOM, 0)) as rig:
        start_rad = rig.scene.airframe.heading_rad
        rig.sleep_until(20)
        assert fly(rig, on_status=watch).landed
        assert max(map(abs, errors_deg)) < 2


def test_a_second_flight_needs_no_restart():
    with closing(Firmware(ROOM, 0)) as rig:
        assert hop(rig)[0].landed
        rig.sleep_until(rig.now_s() + 10)  # by when the ground station's failsafe forbids arming
        assert hop(rig, origin_deg=None)[0].landed


def test_every_line_of_the_parameter_file_is_known_to_it():
    Firmware(ROOM, 0, **shipped_parameters()).close()
    with pytest.raises(InputError, match="--param NO_SUCH: this firmware has no such parameter"):
        Firmware(ROOM, 0, NO_SUCH=1)


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"AVOID_ENABLE": 3, "PRX1_TYPE": 2}, "AVOID_ENABLE: 3: set it to 0"),
        ({"RNGFND2_TYPE": 10, "RNGFND3_TYPE": 10, "RNGFND2_ORIENT": 0, "RNGFND3_ORIENT": 0}, "RNGFND3_ORIENT"),
        ({"RNGFND1_ORIENT": 0}, "downward rangefinder in RNGFND1"),
        ({"WPNAV_RFND_USE": 1, "FS_DR_ENABLE": 2}, "FS_DR_ENABLE: 2: set it to 1"),
    ],
)
def test_a_set_up_that_it_would_fly_badly_is_refused(parameters, words):
    with closing(Firmware(ROOM, 0, **parameters)) as rig:
        result = fly(rig)
        assert (result.ending, rig.orders_since(0)) == ("refused", [])
        assert any(words in f"{check.name}: {check.text}" for check in result.checks if check.verdict == "fail")


def test_losing_the_downward_range_in_the_climb_does_not_return_to_launch():
    modes = set()

    def watch(status):
        modes.add(rig.mode)
        if rig.truth().height_m > 0.4:
            rig.set_parameter("RNGFND1_MAX_CM", 30)

    with closing(Firmware(ROOM, 0)) as rig:
        assert fly(rig, on_status=watch).landed
        assert (mavlink.COPTER_MODE_RTL in modes, rig.truth().crash) == (False, "")


def test_a_scanning_lidar_flies_even_while_the_autopilot_sends_its_own_sectors():
    drone = read_drone_file("lidar")
    with closing(Firmware(box(60, 50), 0, drone, PRX1_TYPE=2)) as rig:
        assert fly(rig, load_pilot("default", "flight", drone="lidar")).went_well
        assert (rig.outcome()["finished"], rig.outcome()["landed"]) == (True, True)


def test_the_servo_turns_through_its_whole_range():
    with closing(Firmware(ROOM, 0, DroneFile())) as rig, connect(rig.url, rig.drone, rig) as vehicle:
        vehicle.run_checks(None)
        for angle_deg in 0, 180:
            for _ in range(25):
                vehicle.point_servo(angle_deg)
                vehicle.tick()
            assert rig.scene.servo_deg == pytest.approx(angle_deg)


def test_the_command_flies_it_in_lockstep(cli):
    result = cli(
        "fly", "default", "--lockstep", "homes", "--firmware", program(), "--arm", "--time-limit", 30, "--json"
    )
    assert (result["ending"], result["landed"], result["vehicle"]["crash"]) == ("time limit", True, None)
    assert result["from_home_m"] == pytest.approx(result["vehicle"]["from_start_m"], abs=0.3)
