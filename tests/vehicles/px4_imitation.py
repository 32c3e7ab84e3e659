"""What matters of PX4 1.15 to a flight, with its traps: for the tests that have no binary."""

import math
import struct
from types import SimpleNamespace

from coverdrone.vehicles.mavlink.codec import Codec, mavlink
from coverdrone.vehicles.px4.checks import shipped_parameters
from coverdrone.vehicles.px4.modes import Mode
from coverdrone.vehicles.simulated.airframe import Build
from coverdrone.vehicles.simulated.battery import Battery
from coverdrone.vehicles.simulated.imitation.control import STEP_S, Controller, Demand
from coverdrone.vehicles.simulated.range_sender import RangeSender
from coverdrone.vehicles.simulated.served import ServedVehicle

DEFAULTS = {"MPC_XY_VEL_D_ACC": 0.2, "MPC_XY_VEL_MAX": 12.0, "MC_YAWRATE_MAX": 200.0, "EKF2_OF_QMIN": 1}
SERVO = {"PWM_AUX_FUNC1": 301, "PWM_AUX_MIN1": 500, "PWM_AUX_MAX1": 2500}
BRISK = {"WPNAV_ACCEL": 400, "PSC_JERK_XY": 20, "ATC_SLEW_YAW": 20000}
HAS_POSITION = 367  # as the firmware says on flow, and goes on saying without it


class Px4Imitation(ServedVehicle):
    armed = False

    def __init__(self, setup):
        super().__init__(setup, Build(), STEP_S)
        self.parameters = {**DEFAULTS, **SERVO, **shipped_parameters(), **setup.parameters}
        self.mode = Mode.ALTITUDE
        self.battery = Battery(0)
        self.sensors = SimpleNamespace(flow_quality=200, has_rangefinder=True)
        self.sends_ranges = True
        self._link = Codec(self.radio, 1, mavlink.MAV_COMP_ID_AUTOPILOT1)
        self._companion = Codec(self.radio, 1, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER)
        self._link.peers = []
        self._ranges = RangeSender(setup.drone, self._companion.send)
        self._controller = None
        self._demand = Demand()
        self._setpoint_s = -math.inf

    def _has_setpoints(self):
        return self.now_s() - self._setpoint_s < self.parameters["COM_OF_LOSS_T"]

    def step(self):
        scene = self.scene
        self.radio.now_s = self.now_s()
        for message, peer in self._link.receive():
            self._link.peers = self._companion.peers = [peer]
            self.hear(message)
        if self.armed and self.mode == Mode.OFFBOARD and not self._has_setpoints():
            self.mode = Mode.LAND
        demand = {Mode.OFFBOARD: self._demand, Mode.LAND: Demand(climb_mps=-0.5)}.get(self.mode, Demand())
        if self.armed and not self._controller and demand.climb_mps > 0:
            self._controller = Controller(BRISK, scene.estimate(), scene.airframe.build)
        if self.mode == Mode.LAND and scene.airframe.height_m < 0.005:
            self.armed = False
            self._controller = None
        scene.exploring &= self.mode == Mode.OFFBOARD
        scene.step(
            self._controller.thrusts_n(demand, scene.estimate(), scene.airframe) if self._controller else [0] * 4
        )
        if scene.steps % 5 == 0:
            self._send_pose()
        if scene.steps % 10 == 0:
            self._send_status()
        if scene.steps % 100 == 0:
            self._send_heartbeat()
        self.radio.flush()

    def hear(self, message):
        match message.get_type():
            case "TIMESYNC":
                self._link.send.timesync_send(1, message.ts1)
            case "PARAM_REQUEST_READ" if message.param_id in self.parameters:
                self._send_parameter(message.param_id, self.parameters[message.param_id])
            case "SET_POSITION_TARGET_LOCAL_NED":
                self._setpoint_s = self.now_s()
                self._demand = Demand(complex(message.vy, message.vx), -message.vz, -message.yaw_rate)
                self.scene.exploring |= bool(message.yaw_rate)
            case "COMMAND_LONG":
                self._obey(message)
                self._link.send.command_ack_send(message.command, mavlink.MAV_RESULT_ACCEPTED)

    def _obey(self, message):
        match message.command:
            case mavlink.MAV_CMD_DO_SET_MODE:
                self.mode = int(message.param2) << 16 | int(message.param3) << 24
            case mavlink.MAV_CMD_COMPONENT_ARM_DISARM:
                self.armed = self.mode == Mode.OFFBOARD and self._has_setpoints()
            case mavlink.MAV_CMD_REQUEST_MESSAGE if message.param1 == mavlink.MAVLINK_MSG_ID_HEARTBEAT:
                self._send_heartbeat()
            case mavlink.MAV_CMD_DO_SET_ACTUATOR:
                self.scene.servo_target_deg = 90 * (1 + message.param1)

    def _send_parameter(self, name, value):
        kind = mavlink.MAV_PARAM_TYPE_REAL32
        if value == int(value):
            kind = mavlink.MAV_PARAM_TYPE_INT32
            (value,) = struct.unpack("<f", struct.pack("<i", int(value)))
        self._link.send.param_value_send(name.encode(), value, kind, len(self.parameters), 0)

    def _send_pose(self):
        body = self.scene.airframe
        place, velocity, heading_rad = self.scene.estimate()
        ms = round(1000 * self.now_s())
        down = -body.height_m, -body.climb_mps
        self._link.send.local_position_ned_send(
            ms, place.imag, place.real, down[0], velocity.imag, velocity.real, down[1]
        )
        self._link.send.attitude_send(ms, 0, 0, math.pi / 2 - heading_rad, 0, 0, -body.rates_rps[2])

    def _send_heartbeat(self):
        flags = mavlink.MAV_MODE_FLAG_SAFETY_ARMED * self.armed
        self._link.send.heartbeat_send(mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_AUTOPILOT_PX4, flags, self.mode, 0)

    def _send_status(self):
        send = self._link.send
        ms = round(1000 * self.now_s())
        send.sys_status_send(0, 0, 0, 0, 16000, -1, round(100 * self.battery.charge), 0, 0, 0, 0, 0, 0)
        send.extended_sys_state_send(0, 2 if self._controller else 1)
        send.estimator_status_send(0, HAS_POSITION, *[0] * 8)
        send.optical_flow_rad_send(*[0] * 9, self.sensors.flow_quality, 0, -1)
        if self.sensors.has_rangefinder:
            send.distance_sensor_send(ms, 2, 800, round(100 * self.scene.down_m()), 0, 0, 25, 0)
        if self.sends_ranges:
            self._ranges.send(self.scene.ranges_m(), self.now_s())
        send.distance_sensor_send(ms + 1, 20, 800, 777, 0, 1, 0, 0)  # its echo of the TF-Luna, under the id of tof1
