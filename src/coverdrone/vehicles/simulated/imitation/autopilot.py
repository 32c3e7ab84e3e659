"""ArduPilot Copter's modes, refusals, time-outs and failsafes, as its documents give them. The sticks are centred."""

import cmath
import math

from coverdrone.core.drone_file import DroneFile
from coverdrone.core.numeric import clamped
from coverdrone.vehicles.ardupilot.checks import KEEP_PILOT_CONTROL, servo_function, shipped_parameters
from coverdrone.vehicles.ardupilot.modes import ALT_HOLD, BRAKE, GUIDED, LAND, LOITER, RTL, STABILIZE
from coverdrone.vehicles.mavlink.codec import Message, mavlink
from coverdrone.vehicles.simulated.battery import Battery
from coverdrone.vehicles.simulated.imitation.control import STEP_S, Controller, Demand, limited
from coverdrone.vehicles.simulated.scene import ON_THE_FLOOR_M, Scene

_OTHER_PARAMETERS: dict[str, float] = {  # than those of the parameter file
    # What a builder sets.
    "BATT_LOW_VOLT": 14.0,
    "FLOW_TYPE": 5,
    "RNGFND1_TYPE": 10,
    # ArduPilot's defaults.
    **{f"RNGFND{slot}_{part}": 0 for slot in range(2, 8) for part in ("TYPE", "ORIENT")},
    "GUID_TIMEOUT": 3,
    "FENCE_ENABLE": 0,
    "FENCE_AUTOENABLE": 0,
    "SYSID_MYGCS": 255,
    "RTL_ALT": 1500,
    "DISARM_DELAY": 10,
}
_POSITIVE = ("PSC_JERK_XY", "WPNAV_ACCEL")
_ACCEPTED, _FAILED = mavlink.MAV_RESULT_ACCEPTED, mavlink.MAV_RESULT_FAILED
_CLIMB_MPS = 1.0  # toward a height that it is given
_TRAVEL_MPS = 2.0  # and toward a place
_HEADING_GAIN_PER_S = 3  # and toward a heading
_LAND_PAUSE_S = 4.0  # ArduPilot hovers so long before a failsafe's descent
_LAND_DETECTOR_S = 1.0
_LOW_VOLTS_S = 10  # for which the battery must be low, so that a sag does not count
_EKF_PATIENCE_S = 1.0  # from the flow's loss until the EKF admits it, and from then until its failsafe
_FORCE = 21196  # MAVLink's word for disarming in the air
_NO_POSITION, _NO_VELOCITY, _NO_YAW, _NO_YAW_RATE = 0b111, 0b111000, 1 << 10, 1 << 11
_OFFSET_FRAMES = (mavlink.MAV_FRAME_LOCAL_OFFSET_NED, mavlink.MAV_FRAME_BODY_OFFSET_NED)
_BODY_FRAMES = (mavlink.MAV_FRAME_BODY_NED, mavlink.MAV_FRAME_BODY_OFFSET_NED)


class Autopilot:
    def __init__(self, scene: Scene, drone: DroneFile) -> None:
        self.scene = scene
        self._drone = drone
        self.parameters = shipped_parameters() | _OTHER_PARAMETERS | {servo_function(drone): 0.0}
        self.mode = STABILIZE
        self.armed = False
        self.battery = Battery(drone.endurance_s)
        self.origin_altitude_m: float | None = 100.0  # as if a ground station had set it
        self.flow_lost_s = math.inf
        self._charged_s = 0.0  # when the battery was last over its low voltage
        self.now_s = 0.0
        self.texts: list[str] = []
        self._controller: Controller | None = None
        self._failsafes: set[str] = set()
        self._ground_station_s = math.inf  # one that was never heard cannot be lost
        self._idle_s = self._pause_until_s = 0.0
        self._hold()

    @property
    def flying(self) -> bool:
        return self._controller is not None

    @property
    def has_position(self) -> bool:
        return self.now_s - self.flow_lost_s < _EKF_PATIENCE_S

    @property
    def prearm_failure(self) -> str:
        if self.battery.volts < self.parameters["BATT_LOW_VOLT"]:
            return "Battery failsafe"
        if not self.has_position or self.origin_altitude_m is None:
            return "Need Position Estimate"
        return "GCS failsafe on" * self._has_lost_ground_station

    @property
    def _has_lost_ground_station(self) -> bool:
        silent_s = self.now_s - self._ground_station_s
        return bool(self.parameters["FS_GCS_ENABLE"]) and silent_s > self.parameters["FS_GCS_TIMEOUT"]

    def set_parameter(self, name: str, value: float) -> bool:
        if usable := name in self.parameters and math.isfinite(value) and (value > 0 or name not in _POSITIVE):
            self.parameters[name] = value
        return usable

    def _hold(self) -> None:
        self._demand = Demand()
        self._target_s = -math.inf
        self._goal: tuple[complex, float] | None = None
        self._goal_heading_rad: float | None = None

    def set_mode(self, mode: int) -> bool:
        known = mode in (STABILIZE, ALT_HOLD, GUIDED, LOITER, RTL, LAND, BRAKE)
        if known and mode != self.mode:
            self.mode = mode
            self.scene.exploring = False
            self._hold()
        return known

    def hear_heartbeat(self, system: int) -> None:
        if system == self.parameters["SYSID_MYGCS"]:
            self._ground_station_s = self.now_s
            self._failsafes.discard("GCS")

    def obey(self, command: Message) -> int:
        """Returns a MAV_RESULT."""
        match command.command:
            case mavlink.MAV_CMD_DO_SET_MODE:
                done = command.param1 % 2 == 1 and self.set_mode(command.param2)
            case mavlink.MAV_CMD_NAV_LAND:
                done = self.set_mode(LAND)
            case mavlink.MAV_CMD_COMPONENT_ARM_DISARM:
                done = self._arm() if command.param1 == 1 else self._disarm(command.param2 == _FORCE)
            case mavlink.MAV_CMD_NAV_TAKEOFF:
                done = self._take_off(command.param7)
            case mavlink.MAV_CMD_DO_SET_SERVO:
                done = self._set_servo(command.param1, command.param2)
            case mavlink.MAV_CMD_RUN_PREARM_CHECKS:
                self.texts += [f"PreArm: {self.prearm_failure}"] * bool(self.prearm_failure)
                done = True
            case _:
                return int(mavlink.MAV_RESULT_UNSUPPORTED)
        return int(_ACCEPTED if done else _FAILED)

    def _arm(self) -> bool:
        if self.armed:
            return True
        if self.mode in (RTL, LAND, BRAKE):
            self.texts.append("Arm: Mode not armable")
        elif self.prearm_failure:
            self.texts.append(f"Arm: {self.prearm_failure}")
        else:
            self.armed = True
            self._idle_s = 0.0
        return self.armed

    def _disarm(self, forced: bool) -> bool:
        if forced or not self.flying:
            self.armed = False
            self._controller = None
            self.scene.exploring = False
        return not self.armed

    def _take_off(self, height_m: float) -> bool:
        if not (self.armed and self.mode == GUIDED and not self.flying and 0 < height_m < math.inf):
            return False
        estimate = self.scene.estimate()
        self._controller = Controller(self.parameters, estimate, self.scene.airframe.build)
        self._goal = (estimate.place, height_m)
        self._idle_s = 0.0
        return True

    def _set_servo(self, channel: float, pulse_us: float) -> bool:
        wiring = self._drone.wiring
        if channel == wiring.servo_channel and math.isfinite(pulse_us):
            if self.parameters[servo_function(self._drone)]:
                self.texts.append(f"ServoRelayEvent: Channel {wiring.servo_channel} is already in use")
                return False
            self.scene.point_servo(pulse_us, wiring)
        return True

    def take_target(self, target: Message) -> None:
        """A position or a velocity, with a yaw or a yaw rate. It cuts a take-off short."""
        if self.mode != GUIDED or not self.flying:
            return
        self._hold()
        mask = target.type_mask
        frame = target.coordinate_frame
        estimate = self.scene.estimate()
        fields = {_NO_POSITION: (target.x, target.y, target.z), _NO_VELOCITY: (target.vx, target.vy, target.vz)}
        fields |= {_NO_YAW: (target.yaw, 0, 0), _NO_YAW_RATE: (target.yaw_rate, 0, 0)}
        given = {bits: values for bits, values in fields.items() if not mask & bits}
        usable = all(math.isfinite(sum(values)) for values in given.values())
        if not usable or frame not in (mavlink.MAV_FRAME_LOCAL_NED, *_OFFSET_FRAMES, *_BODY_FRAMES):
            return
        x_axis = cmath.exp(1j * estimate.heading_rad) if frame in _BODY_FRAMES else 1j
        velocity = given.get(_NO_VELOCITY, (0, 0, 0))
        (yaw_rate_rps, _, _) = given.get(_NO_YAW_RATE, (0, 0, 0))
        self._demand = Demand(complex(velocity[0], -velocity[1]) * x_axis, -velocity[2], -yaw_rate_rps)
        if _NO_POSITION in given:
            place, height_m = (estimate.place, self.scene.airframe.height_m) if frame in _OFFSET_FRAMES else (0j, 0.0)
            self._goal = place + complex(target.x, -target.y) * x_axis, height_m - target.z
        if _NO_YAW in given:
            self._goal_heading_rad = cmath.phase(x_axis) - target.yaw
        self._target_s = self.now_s
        self.scene.exploring = True

    def _watch_for_failures(self) -> None:
        parameters = self.parameters
        if self._has_lost_ground_station:
            self._fail_safe("GCS", parameters["FS_GCS_ENABLE"], landing_action=5)
        if self.battery.volts >= parameters["BATT_LOW_VOLT"]:
            self._charged_s = self.now_s
        if self.now_s - self._charged_s > _LOW_VOLTS_S:
            self._fail_safe("Battery", parameters["BATT_FS_LOW_ACT"], landing_action=1)
        if self.now_s - self.flow_lost_s > 2 * _EKF_PATIENCE_S:
            self._fail_safe("EKF", 1, landing_action=1)

    def _fail_safe(self, name: str, action: float, landing_action: int) -> None:
        if name in self._failsafes or not self.armed:
            return
        self._failsafes.add(name)
        self.texts.append(f"{name} Failsafe")
        human_flies = self.mode in (STABILIZE, ALT_HOLD, LOITER) and self.flying
        if not action or (name == "GCS" and human_flies and int(self.parameters["FS_OPTIONS"]) & KEEP_PILOT_CONTROL):
            return
        if not self._disarm(forced=False) and not (self.mode == LAND and action == landing_action):
            self.set_mode(LAND if action == landing_action else RTL)
            self._pause_until_s = self.now_s + _LAND_PAUSE_S

    def _wanted(self) -> Demand:
        estimate = self.scene.estimate()
        height_m = self.scene.airframe.height_m
        if self.mode == LAND:
            return Demand(climb_mps=-self.parameters["LAND_SPEED"] / 100 * (self.now_s >= self._pause_until_s))
        if self.mode == RTL:  # it climbs first, which indoors is as far as it gets
            return Demand(climb_mps=clamped(self.parameters["RTL_ALT"] / 100 - height_m, _CLIMB_MPS))
        fresh = self.now_s - self._target_s <= max(self.parameters["GUID_TIMEOUT"], 0.1)
        velocity, climb_mps, yaw_rate_rps = self._demand if fresh else Demand()
        if self._goal:
            velocity += limited(self._goal[0] - estimate.place, _TRAVEL_MPS)
            climb_mps += clamped(self._goal[1] - height_m, _CLIMB_MPS)
        if self._goal_heading_rad is not None:
            yaw_rate_rps = _HEADING_GAIN_PER_S * math.remainder(self._goal_heading_rad - estimate.heading_rad, math.tau)
        return Demand(velocity, climb_mps, yaw_rate_rps)

    def step(self, now_s: float) -> None:
        self.now_s = now_s
        scene = self.scene
        thrusts_n = [0.0] * 4
        self._watch_for_failures()
        if scene.crash and self.armed:
            self.texts.append("Crash: Disarming")
            self._disarm(forced=True)
        if self._controller:
            demand = self._wanted()
            thrusts_n = self._controller.thrusts_n(demand, scene.estimate(), scene.airframe)
            self.battery.drain(STEP_S)
            is_down = scene.airframe.height_m < ON_THE_FLOOR_M and demand.climb_mps < 0
            self._idle_s = (self._idle_s + STEP_S) * is_down
            if self._idle_s >= _LAND_DETECTOR_S:
                self._controller = None
                scene.exploring = False
                self._hold()
        elif self.armed:
            self._idle_s += STEP_S
            self.armed = self.mode != LAND and not 0 < self.parameters["DISARM_DELAY"] <= self._idle_s
        scene.step(thrusts_n)
