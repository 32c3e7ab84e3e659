"""One flight: checks, take-off, the pilot, and a landing however it ends."""

import math
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from itertools import count
from typing import Any

from coverdrone.core.drone import TICK_S
from coverdrone.core.drone_file import DroneFile
from coverdrone.core.reading import Reading, Setpoint
from coverdrone.hardware.flight_log import LogHeader, LogWriter, embedded_policy
from coverdrone.hardware.flying.copter import Copter
from coverdrone.hardware.flying.guard import Guard
from coverdrone.hardware.flying.helm import Helm
from coverdrone.hardware.flying.landing import stop_and_land, taken_over
from coverdrone.hardware.flying.orders import Ending, Orders, Result, Status, Watcher
from coverdrone.hardware.flying.preflight import GUIDED_TIMEOUT_S, Check, expected_lag_s, run_checks
from coverdrone.hardware.link.codec import GUIDED, enum_name, mavlink
from coverdrone.hardware.link.link import Link
from coverdrone.hardware.steering import Steering
from coverdrone.pilots.pilot import Pilot

_RETRY_TICKS, _ANSWER_S, _CLIMB_S = 5, 6.0, 20.0
_ALOFT_M, _AT_HEIGHT_M, _LEVEL_MPS = 0.1, 0.15, 0.2
_LATE_S, _SLOW_PILOT_S = 0.15, 3.0
_GROUND_STATION = 255
_DOING = ("exploring", "going home", "settling", "landing")


class Flight:
    def __init__(self, link: Link, pilot: Pilot[Any], drone: DroneFile, orders: Orders, watcher: Watcher) -> None:
        self._copter, self._pilot, self._orders, self._watcher = Copter(link, drone), pilot, orders, watcher
        self._telemetry = self._copter.telemetry
        self._log: LogWriter | None = None
        self._checks: list[Check] = []
        self._interruption: Ending | None = None
        self._helm: Helm | None = None
        self._in_guided = self._may_be_armed = False
        self._setpoint, self._start_s, self._flown_s, self._told = Setpoint(), math.nan, 0.0, 0
        self._found_timeout_s = 0.0

    def interrupt(self, cause: str) -> None:
        """For a signal handler. It breaks into a pilot, which may be stuck, but never into a landing."""
        self._interruption = Ending("interrupted", cause)
        if self._helm and self._helm.thinking:
            raise self._interruption

    def run(self) -> Result:
        landed = False
        try:
            try:
                ending = self._fly()
            except Ending as raised:
                ending = raised
            except BaseException as error:
                if not self._may_be_armed:
                    raise
                ending = Ending("error", f"{type(error).__name__}: {error}")
            if self._may_be_armed and not self._telemetry.modes:
                self._copter.move()  # before anything is printed, which can block
            self._tell("end", ending.text)
            if self._may_be_armed and ending.kind != "disarmed":
                landed = stop_and_land(self._copter, self._orders.altitude_m, self._tick)
                if self._telemetry.was_armed or not landed:
                    self._tell("landing", "landed and disarmed" if landed else self._loose_end())
            self._restore_timeout(may=landed or not self._may_be_armed)
        finally:
            if self._log:
                self._log.close()
        armed = self._may_be_armed and self._telemetry.was_armed
        return Result(ending.kind, ending.text, armed, landed and armed, round(self._flown_s, 1), self._checks)

    def _loose_end(self) -> str:
        return "let go" if taken_over(self._copter) else "no landing was seen: the autopilot's failsafe must finish it"

    def _fly(self) -> Ending:
        copter, orders = self._copter, self._orders
        self._checks = run_checks(copter, orders.least_battery_percent, orders.origin_deg)
        self._watcher.on_checks(self._checks)
        failed = [f"{check.name}: {check.text}" for check in self._checks if check.verdict == "fail"]
        has_pose = self._telemetry.position.count and self._telemetry.yaw.count
        if failed and (orders.arm or not has_pose):
            more = f" (and {len(failed) - 1} more)" * (len(failed) > 1)
            return Ending("refused", f"not ready to fly: {failed[0]}{more}")
        self._helm = self._prepare()
        if orders.arm:
            self._take_off()
        self._start_s = copter.tick_s + TICK_S
        return self._explore(self._helm) if orders.arm else self._listen()

    def _prepare(self) -> Helm:
        """Tell the pilot how slow the vehicle is and how long it has, and open the log."""
        orders, drone = self._orders, self._pilot.settings.drone
        known = {"drone.lag_s": min(expected_lag_s(self._copter, drone.lag_s), 2)}
        known["drone.endurance_s"] = max(min(orders.time_limit_s, drone.endurance_s or math.inf), 10)
        pilot = self._pilot.with_settings(known)
        steering = Steering(pilot, orders.fence, orders.seed)
        self._copter.tick()
        self._frame = self._telemetry.frame_here()
        self._guard = Guard(self._copter, orders, self._frame)
        if orders.log:
            header = LogHeader(
                pilot=pilot.name,
                seed=orders.seed,
                settings=pilot.settings,
                changes=orders.changes,
                fence=orders.fence,
                armed=orders.arm,
                altitude_m=orders.altitude_m,
                started=datetime.now().astimezone().isoformat(timespec="seconds"),
                policy=embedded_policy(pilot),
            )
            self._log = LogWriter(orders.log, header)
        return Helm(self._copter, steering, self._frame)

    def _time_s(self) -> float:
        """Since the pilot's first tick, and 0 before it."""
        return 0.0 if math.isnan(self._start_s) else max(self._copter.tick_s - self._start_s, 0.0)

    def _tell(self, kind: str, text: str) -> None:
        """Neither a full disk nor a closed terminal may get in the way of a landing."""
        with suppress(OSError):
            if self._log:
                self._log.event(self._time_s(), kind, text)
        with suppress(OSError):
            self._watcher.on_event(f"autopilot: {text}" if kind == "autopilot" else text)

    def _tick(self, doing: str) -> None:
        telemetry, frame = self._telemetry, self._frame
        x_m, y_m = frame.place_m(*telemetry.position.latest[:2].tolist())
        pose = x_m, y_m, self._guard.height_m, frame.heading_deg(float(telemetry.yaw.latest[0]))
        ranges_m = list(telemetry.ranging.latest_m.values())
        with suppress(OSError):
            self._watcher.on_status(
                Status(self._time_s(), doing, *pose, telemetry.battery_percent, ranges_m, self._setpoint)
            )
        self._setpoint = Setpoint()
        self._copter.tick()
        for text in telemetry.texts[self._told :]:
            self._tell("autopilot", text)
        self._told = len(telemetry.texts)

    def _tick_in_control(self, doing: str) -> None:
        self._tick(doing)
        if self._in_guided and self._telemetry.modes:
            mode = enum_name("COPTER_MODE", self._telemetry.modes[0])
            raise Ending("mode change", f"the mode was changed to {mode}, so the drone is no longer ours to fly")
        if self._interruption:
            raise self._interruption
        if self._may_be_armed:
            self._guard.check_vehicle()

    def _insist(self, doing: str, send: Callable[[], None], done: Callable[[], bool], patience_s: float) -> None:
        """Packets get lost, so it is the effect that counts, and not the answer."""
        told = len(self._telemetry.texts)
        for tick in range(round(patience_s / TICK_S)):
            self._tick_in_control(doing)
            if done():
                return
            if tick % _RETRY_TICKS == 0:
                send()
        said = "; ".join(dict.fromkeys(self._telemetry.texts[told:]))
        raise Ending("refused", f"the autopilot failed at {doing}" + f": {said}" * bool(said))

    def _take_off(self) -> None:
        copter, telemetry = self._copter, self._telemetry
        link, values = copter.link, copter.parameters.values
        altitude_m, guard, take_off = self._orders.altitude_m, self._guard, mavlink.MAV_CMD_NAV_TAKEOFF
        link.send.srcSystem = int(values.get("SYSID_MYGCS", _GROUND_STATION)) % 256
        self._found_timeout_s = values["GUID_TIMEOUT"]
        self._insist(
            f"setting GUID_TIMEOUT to {GUIDED_TIMEOUT_S:g}",
            lambda: copter.parameters.set("GUID_TIMEOUT", GUIDED_TIMEOUT_S),
            lambda: values["GUID_TIMEOUT"] <= GUIDED_TIMEOUT_S,
            _ANSWER_S,
        )
        self._insist("entering GUIDED", lambda: copter.set_mode(GUIDED), lambda: telemetry.mode == GUIDED, _ANSWER_S)
        telemetry.modes.clear()
        self._in_guided = True
        self._insist("arming", self._arm, lambda: self._may_be_armed and telemetry.armed, _ANSWER_S)
        self._tell("take-off", f"armed, and climbing to {altitude_m:g} m")
        self._insist(
            "taking off",
            lambda: link.command(take_off, 0, 0, 0, 0, 0, 0, altitude_m),
            lambda: telemetry.acks.get(take_off) == mavlink.MAV_RESULT_ACCEPTED or guard.height_m > _ALOFT_M,
            _ANSWER_S,
        )
        self._insist(
            "climbing",
            lambda: None,  # any setpoint would cut the take-off short
            lambda: guard.height_m > altitude_m - _AT_HEIGHT_M and abs(telemetry.position.rate[2]) < _LEVEL_MPS,
            _CLIMB_S + 2 * altitude_m,
        )
        telemetry.position.leapt = telemetry.yaw.leapt = False  # the EKF realigns as it leaves the floor

    def _arm(self) -> None:
        self._may_be_armed = True
        self._copter.link.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)

    def _restore_timeout(self, may: bool) -> None:
        parameters, found_s = self._copter.parameters, self._found_timeout_s
        if found_s <= GUIDED_TIMEOUT_S:
            return
        for tick in range(round(_ANSWER_S / TICK_S) * may):
            if tick % _RETRY_TICKS == 0:
                parameters.set("GUID_TIMEOUT", found_s)
            self._copter.tick()
            if parameters.values["GUID_TIMEOUT"] == found_s:
                return
        self._tell("parameter", f"GUID_TIMEOUT was {found_s:g}, and is left at {GUIDED_TIMEOUT_S:g}")

    def _think(self) -> tuple[Reading, Setpoint]:
        assert self._helm
        reading, self._setpoint = self._helm.think(self._time_s())
        if self._log:
            self._log.tick(reading, self._setpoint)
        return reading, self._setpoint

    def _listen(self) -> Ending:
        self._tick_in_control("listening")
        while self._time_s() < min(self._orders.listen_s, self._orders.time_limit_s):
            self._think()
            self._tick_in_control("listening")
        return Ending("listened", "listened only: nothing was armed or moved")

    def _explore(self, helm: Helm) -> Ending:
        copter, guard, doing, prompt_s = self._copter, self._guard, _DOING[0], self._copter.tick_s
        for tick in count():
            self._tick_in_control(doing)
            self._flown_s = self._time_s()
            guard.check_flight(self._flown_s)
            if tick % 2:
                copter.parameters.ping()
            if guard.must_pause:
                doing = "waiting"
                helm.hold()
                continue
            reading, setpoint = self._think()
            doing = _DOING[helm.steering.computer.state.drones["phase"][0]]
            if setpoint.land:
                break
            if copter.since(copter.tick_s) < _LATE_S:
                prompt_s = copter.tick_s
                helm.send(reading, setpoint, guard.height_m - self._orders.altitude_m)
            elif copter.since(prompt_s) < _SLOW_PILOT_S:
                helm.hold()
            else:
                return Ending("pilot error", f"the pilot has not answered within a tick for {_SLOW_PILOT_S:g} s")
        where = f"{math.hypot(reading.x_m, reading.y_m):.1f} m from the take-off point"
        if helm.steering.is_blind:
            return Ending("sensors", f"too many sensors have failed; landing {where}")
        return Ending("done", f"the pilot has finished, or used its time; landing {where}")
