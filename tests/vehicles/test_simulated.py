"""The vehicle against ArduPilot's documents, spoken to without `fly`."""

import math
from contextlib import closing

import pytest

from coverdrone.core.drone_file import DroneFile
from coverdrone.vehicles.ardupilot.modes import GUIDED, LAND
from coverdrone.vehicles.mavlink.codec import Codec, mavlink
from coverdrone.vehicles.simulated.imitation.vehicle import ImitatedArduPilot
from coverdrone.vehicles.simulated.served import Setup
from coverdrone.vehicles.wire import open_wire
from tests.support import box

ARM, TAKE_OFF, MODE = mavlink.MAV_CMD_COMPONENT_ARM_DISARM, mavlink.MAV_CMD_NAV_TAKEOFF, mavlink.MAV_CMD_DO_SET_MODE
ACCEPTED, UNSUPPORTED, FAILED = 0, 3, 4


class Station(Codec):
    def __init__(self, vehicle):
        super().__init__(open_wire(vehicle.url), 255, 190)
        self.vehicle, self.body, self.last = vehicle, vehicle.scene.airframe, {}

    def wait(self, seconds):
        for _ in range(round(seconds * 10)):
            self.vehicle.sleep_until(self.vehicle.now_s() + 0.1)
            self.last |= {message.get_type(): message for message, _ in self.receive()}

    def command(self, command, *values):
        self.send.command_long_send(1, 1, command, 0, *values, *[0] * (7 - len(values)))
        self.wait(0.1)
        return self.last.pop("COMMAND_ACK").result

    def take_off(self):
        assert [self.command(MODE, 1, GUIDED), self.command(ARM, 1), self.command(TAKE_OFF, *[0] * 6, 1)] == [0, 0, 0]
        self.wait(5)

    def target(self, mask, place=(0, 0, 0), velocity=(0, 0, 0), yaw=0, yaw_rate=0, frame=1, system=1):
        self.send.set_position_target_local_ned_send(
            0, system, 1, frame, mask, *place, *velocity, 0, 0, 0, yaw, yaw_rate
        )


@pytest.fixture
def station():
    still = DroneFile(draught_mps=0, odometry_scale_error=0, odometry_walk_m=0, yaw_drift_dpm=0)
    with (
        closing(ImitatedArduPilot(Setup(box(100, 100), still, 1))) as vehicle,
        closing((station := Station(vehicle)).wire),
    ):
        yield station


def test_refusals(station):
    take_off = TAKE_OFF, *[0] * 6, 1
    assert [station.command(MODE, 1, LAND), station.command(ARM, 1)] == [ACCEPTED, FAILED]
    assert "not armable" in station.last["STATUSTEXT"].text
    assert [station.command(MODE, 1, GUIDED), station.command(*take_off)] == [ACCEPTED, FAILED]
    assert [station.command(MODE, 1, 99), station.command(mavlink.MAV_CMD_DO_WINCH)] == [FAILED, UNSUPPORTED]
    assert station.command(ARM, 1) == ACCEPTED
    station.target(1479, velocity=(0, 0, -1))
    station.wait(11)
    assert station.body.height_m < 0.01 and not station.last["HEARTBEAT"].base_mode & 128
    assert "ATTITUDE" not in station.last
    station.take_off()
    assert [station.command(*take_off), station.command(ARM, 0)] == [FAILED, FAILED]
    assert station.command(ARM, 0, 21196) == ACCEPTED
    station.wait(2)
    assert station.vehicle.outcome()["crash"] == "hit the floor"


def test_the_last_velocity_is_kept_for_three_seconds(station):
    station.take_off()
    station.send.request_data_stream_send(1, 1, 0, 10, 1)
    start = station.body.place
    station.target(1479, velocity=(0, 1, 0), system=2)
    station.wait(1)
    station.target(1479, velocity=(0.5, 0, 0), yaw_rate=0.5)
    heading_rad = station.body.heading_rad
    station.wait(0.3)
    assert math.hypot(station.body.roll_rad, station.body.pitch_rad) > 0.05  # it moves by tilting
    station.wait(8)
    assert station.body.place - start == pytest.approx(1.5j, abs=0.03)
    assert math.remainder(station.body.heading_rad - heading_rad, math.tau) == pytest.approx(-1.5, abs=0.03)
    position = station.last["LOCAL_POSITION_NED"]
    assert (position.x, position.y, position.z) == pytest.approx((1.5, 0, -1), abs=0.04)


def test_a_position_with_a_yaw_and_then_the_body_frame(station):
    station.take_off()
    start = station.body.place
    station.target(2552, place=(0, -1, -1.5), yaw=math.pi / 2)
    station.wait(7)
    assert (station.body.place - start, station.body.height_m) == pytest.approx((-1, 1.5), abs=0.03)
    assert station.body.heading_rad == pytest.approx(0, abs=0.01)  # east
    station.target(1479, velocity=(0, 0.2, 0), frame=mavlink.MAV_FRAME_BODY_NED)
    station.wait(7)
    assert station.body.place - start == pytest.approx(-1 - 0.6j, abs=0.03)


@pytest.mark.parametrize(
    ("action", "landed", "crash"), [(0, False, None), (5, True, None), (1, False, "hit the ceiling")]
)
def test_the_ground_station_failsafe(station, action, landed, crash):
    station.vehicle.set_parameters({"FS_GCS_ENABLE": action})
    station.take_off()
    station.send.heartbeat_send(6, 8, 0, 0, 0)
    station.wait(4.8)
    assert station.last["HEARTBEAT"].custom_mode == GUIDED
    station.wait(10)
    assert (station.vehicle.outcome()["landed"], station.vehicle.outcome()["crash"]) == (landed, crash)


def test_a_wall_is_solid_and_touching_it_is_a_crash(station):
    station.take_off()
    station.vehicle.set_parameters({"GUID_TIMEOUT": 60})
    station.target(1479, velocity=(0, -1, 0))
    while not station.vehicle.scene.crash:
        station.wait(0.1)
    assert (station.vehicle.scene.crash, station.body.place.real) == ("hit a wall", pytest.approx(0.3, abs=0.03))
    station.wait(1)
    assert station.body.place.real > 0.1


def test_the_command_serves_on_loopback_and_reports(cli):
    outcome = cli("vehicle", "homes", "--port", 0, "--seconds", 0.1, "--json")
    assert (outcome["crash"], outcome["landed"]) == (None, False)
    assert "udpout:127.0.0.1:" in cli.err
    cli("vehicle", "homes", "--port", 0, "--param", "PSC_JERK_XY=0", status=2)
    assert "PSC_JERK_XY" in cli.err
