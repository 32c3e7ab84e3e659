"""The vehicle as a flight sees it: one tick at a time, with all that it has said."""

from coverdrone.core.drone import TICK_S
from coverdrone.core.drone_file import DroneFile
from coverdrone.hardware.flying.parameters import Parameters
from coverdrone.hardware.flying.servo import Servo
from coverdrone.hardware.flying.telemetry import Telemetry
from coverdrone.hardware.link.codec import mavlink
from coverdrone.hardware.link.link import POLL_S, Link
from coverdrone.hardware.link.ranges import RANGE_RATE_HZ

VELOCITY_AND_YAW_RATE = 1479
RATES_HZ = {
    "LOCAL_POSITION_NED": 20,
    "ATTITUDE": 20,
    "DISTANCE_SENSOR": RANGE_RATE_HZ,
    "HEARTBEAT": 5,
    "SYS_STATUS": 2,
    "EKF_STATUS_REPORT": 2,
}
_PARAMETERS = """GUID_TIMEOUT FS_GCS_ENABLE FS_GCS_TIMEOUT FS_OPTIONS FS_THR_ENABLE FS_EKF_ACTION SYSID_MYGCS
    BATT_FS_LOW_ACT BATT_FS_CRT_ACT BATT_LOW_VOLT FENCE_ENABLE FENCE_ACTION WPNAV_ACCEL PSC_JERK_XY ATC_SLEW_YAW"""


class Copter:
    def __init__(self, link: Link, drone: DroneFile) -> None:
        self.link, self.drone, self.telemetry = link, drone, Telemetry(drone, link.component)
        self.parameters = Parameters(link, [*_PARAMETERS.split(), f"SERVO{drone.wiring.servo_channel}_FUNCTION"])
        self.servo = Servo(link, drone, self.telemetry.acks)
        self.tick_s = link.clock.now_s()

    def tick(self) -> None:
        """Listen until the next beat. After a late one the beat starts afresh, and does not hurry to catch up."""
        clock = self.link.clock
        self.tick_s = max(self.tick_s + TICK_S, clock.now_s())
        while True:
            clock.sleep_until(min(clock.now_s() + POLL_S, self.tick_s))
            now_s = clock.now_s()
            for message in self.link.poll():
                self.telemetry.take(message, now_s)
                self.parameters.take(message, now_s)
            if now_s >= self.tick_s - POLL_S / 4:
                self.telemetry.settle(now_s)
                return

    def since(self, moment_s: float) -> float:
        return self.link.clock.now_s() - moment_s

    def ask_for_streams(self) -> None:
        for name, rate_hz in RATES_HZ.items():
            self.link.ask_for(name, rate_hz)

    def set_origin(self, latitude_deg: float, longitude_deg: float) -> None:
        """ArduPilot ignores this once it has an origin."""
        self.link.send.set_gps_global_origin_send(
            self.link.system, round(latitude_deg * 1e7), round(longitude_deg * 1e7), 0
        )

    def set_mode(self, mode: int) -> None:
        self.link.command(mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, mode)

    def move(self, north_mps: float = 0, east_mps: float = 0, yaw_rate_rps: float = 0, down_mps: float = 0) -> None:
        """It acts only in GUIDED."""
        link, unused = self.link, (0, 0, 0)
        to = round(self.tick_s * 1000) % 2**32, link.system, link.component, mavlink.MAV_FRAME_LOCAL_NED
        link.send.set_position_target_local_ned_send(
            *to, VELOCITY_AND_YAW_RATE, *unused, north_mps, east_mps, down_mps, *unused, 0, yaw_rate_rps
        )
