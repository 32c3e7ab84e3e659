"""PX4 as a `Vehicle`. A flight changes none of its parameters."""

import math
from collections.abc import Iterator
from typing import ClassVar

from coverdrone.core.drone_file import DroneFile
from coverdrone.core.numeric import clamped
from coverdrone.vehicles.mavlink.codec import Message, mavlink
from coverdrone.vehicles.mavlink.copter import Copter
from coverdrone.vehicles.mavlink.link import Link
from coverdrone.vehicles.mavlink.parameters import Parameters
from coverdrone.vehicles.mavlink.ranges import RANGE_MESSAGES, is_level
from coverdrone.vehicles.mavlink.servo import ServoCommand
from coverdrone.vehicles.px4.checks import ESSENTIAL, PARAMETER_FILE, ServoOutput, check_setup, other_names
from coverdrone.vehicles.px4.floor_sensors import FloorSensors
from coverdrone.vehicles.px4.modes import Mode, main_and_sub, mode_name
from coverdrone.vehicles.px4.stream import SetpointStream
from coverdrone.vehicles.vehicle import Check, Step

_CLIMB_GAIN_PER_S = 1.5  # well below PX4's own vertical loop
_CLIMB_MPS = 0.5


class Px4(Copter):
    essential_parameters = ESSENTIAL
    landing_mode = Mode.LAND
    estimator_message = "ESTIMATOR_STATUS"
    position_advice = f"EKF2 needs a flow sensor and a downward rangefinder; load {PARAMETER_FILE}, and restart it"
    own_rates_hz: ClassVar[dict[str, float]] = {"OPTICAL_FLOW_RAD": 10, "BATTERY_STATUS": 2}

    def __init__(self, link: Link, drone: DroneFile) -> None:
        names = [*sorted(ESSENTIAL), *ServoOutput.of(drone)]
        super().__init__(link, drone, Parameters(link, names, other_names(drone), bytewise=True))
        self._values = self.parameters.values
        self._stream = SetpointStream(super().move, self.clock)
        self._rising_to_m: float | None = None  # from taking control until the first `move`
        self._floor_sensors = FloorSensors(self._values)
        self._standing_range_m = 0.0

    def mode_name(self, mode: int) -> str:
        return mode_name(mode)

    def servo_command(self) -> ServoCommand:
        """From -1 at the output's shortest pulse to 1 at its longest. NaN leaves the other five actuators alone."""
        wiring = self.drone.wiring
        sign = math.copysign(1, wiring.servo_180_deg_us - wiring.servo_0_deg_us)
        return ServoCommand(mavlink.MAV_CMD_DO_SET_ACTUATOR, lambda share: (sign * (2 * share - 1), *[math.nan] * 5))

    def offer_origin(self, origin_deg: tuple[float, float]) -> None:
        """It needs none, and without one it cannot enter Return."""

    def least_volts(self) -> float:
        """It judges its battery by the charge, and says so in BATTERY_STATUS."""
        return 0

    def expected_lag_s(self) -> float:
        """The velocity loop asks for an acceleration of P × error − D × acceleration."""
        loop_s = (1 + self._values.get("MPC_XY_VEL_D_ACC", 0)) / (self._values.get("MPC_XY_VEL_P_ACC") or math.inf)
        return round(max(self.drone.lag_s, loop_s), 2)

    def agile_speed_mps(self) -> float:
        """OFFBOARD limits neither acceleration nor jerk."""
        return self._values.get("MPC_XY_VEL_MAX") or math.inf

    def poll(self) -> list[Message]:
        self._stream.keep_up()
        return [message for message in super().poll() if not self._is_echo(message)]

    def _is_echo(self, message: Message) -> bool:
        """PX4 repeats a companion's ranges as its own, numbered afresh, so they would pass for another sensor's."""
        if message.get_type() not in RANGE_MESSAGES or message.get_srcComponent() != self.link.component:
            return False
        return message.get_type() == "OBSTACLE_DISTANCE" or is_level(message)

    def take(self, message: Message, now_s: float) -> None:
        super().take(message, now_s)
        if message.get_srcComponent() == self.link.component:
            self._floor_sensors.take(message, now_s, self.state)

    def knows_position(self) -> bool:
        """The time is that of the last pose, since a link that is quiet altogether proves nothing."""
        return super().knows_position() and not self._floor_sensors.lost(self.telemetry.position.heard_s)

    def tick(self) -> None:
        if self._stream.is_running:  # its heartbeat cannot be set faster than 1 Hz, too slow to notice a human by
            self.link.command(mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAVLINK_MSG_ID_HEARTBEAT)
        super().tick()
        if self.state.mode_change:
            self._stream.stop()
        elif self._rising_to_m == 0:
            self._stream.give()
        elif self._rising_to_m:
            self._rise(self._rising_to_m)

    def _rise(self, altitude_m: float) -> None:
        state = self.state
        if self._floor_sensors.lost(self.telemetry.position.heard_s):
            self.land()
        height_m = state.height_m if math.isnan(state.down_m) else state.down_m - self._standing_range_m
        self._stream.give(0, 0, clamped(_CLIMB_GAIN_PER_S * (altitude_m - height_m), _CLIMB_MPS))

    def check_parameters(self) -> Iterator[Check]:
        yield from check_setup(self._values, self.parameters.names, self.drone)
        yield from self._floor_sensors.checks(self.clock.now_s())
        yield Check("lag", "ok", f"{self.expected_lag_s():g} s")

    def take_control(self) -> Iterator[Step]:
        self._rising_to_m = 0.0
        self._stream.start()
        yield Step(
            "entering OFFBOARD",
            lambda: self.set_mode(*main_and_sub(Mode.OFFBOARD)),
            lambda: self.telemetry.modes[-1] == Mode.OFFBOARD,
        )
        self.watch_the_mode()

    def take_off(self, altitude_m: float) -> Iterator[Step]:
        """It climbs in OFFBOARD, since its Takeoff mode ends in Hold, which needs a latitude and longitude."""
        self._rising_to_m = altitude_m
        self._standing_range_m = 0.0 if math.isnan(self.state.down_m) else self.state.down_m
        yield from ()

    def move(self, x_mps: float = 0, y_mps: float = 0, climb_mps: float = 0, yaw_rate_dps: float = 0) -> None:
        self._rising_to_m = None
        self._stream.give(x_mps, y_mps, climb_mps, yaw_rate_dps)

    def land(self) -> None:
        self.set_mode(*main_and_sub(Mode.LAND))

    def hand_back(self) -> Iterator[Step]:
        self._stream.stop()
        yield from ()
