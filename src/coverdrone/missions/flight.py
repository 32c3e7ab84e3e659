"""One flight: checks, take-off, the pilot, and a landing however it ends."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from coverdrone.core.drone import LONGEST_LAG_S, TICK_S
from coverdrone.core.reading import Setpoint
from coverdrone.missions.control_loop import ControlLoop
from coverdrone.missions.endings import Ending, FlightResult, checked, pilots_ending
from coverdrone.missions.flight_log import LogWriter, Tick, header_for
from coverdrone.missions.guard import Guard, check_on_the_floor, must_hover
from coverdrone.missions.landing import stop_and_land
from coverdrone.missions.orders import Orders, Status, Watcher
from coverdrone.missions.sensed_floor import sensed_floor
from coverdrone.missions.shielded_pilot import Pose, ShieldedPilot, VehiclePilot
from coverdrone.pilots.pilot import Pilot
from coverdrone.vehicles.vehicle import Check, Step, Vehicle

_RETRY_TICKS = 5  # about the longest round trip that is flown with
_CLIMB_S = 20.0  # for the motors to spin up and the height to settle
_SLOWEST_CLIMB_MPS = 0.5
_LATE_S = 0.15  # a setpoint any later is for a place that the drone has left
_SLOW_PILOT_S = 3.0  # long enough for a map to grow or a route to be planned
_MAP_TICKS = 10  # between two looks at the map
_FURNITURE_M = 0.15  # the lowest that is worth telling of


class Flight:
    def __init__(self, vehicle: Vehicle, pilot: Pilot[Any], orders: Orders, watcher: Watcher) -> None:
        self._vehicle = vehicle
        self._pilot = pilot
        self._orders = orders
        self._watcher = watcher
        self._checks: list[Check] = []
        self._log: LogWriter | None = None
        self._loop: ControlLoop | None = None
        self._guard: Guard | None = None
        self._is_over_furniture = False
        self._interruption: Ending | None = None
        self._took_control = self._may_be_armed = self._was_armed = False
        self._start_s = vehicle.clock.now_s()
        self._flown_s = 0.0
        self._setpoint = Setpoint()
        self._path_m: list[tuple[float, float]] = []
        self._warnings: list[str] = []

    def interrupt(self, cause: str) -> None:
        """For a signal handler. It breaks into a pilot, which may be stuck, but never into a landing."""
        self._interruption = Ending("interrupted", cause)
        if self._loop and self._loop.in_pilot:
            raise self._interruption

    def run(self) -> FlightResult:
        try:
            ending = self._fly_until_it_ends()
            if self._may_be_armed and not self._vehicle.state.mode_change:
                self._vehicle.move()  # before anything is printed, which can block
            self._tell("end", ending.text)
            landed = self._may_be_armed and ending.kind != "disarmed" and self._land()
            if self._took_control:
                self._hand_back(may=landed or not self._may_be_armed)
            result = self._result(ending, landed)
            if result.armed:
                self._record("result", result.outcome)
            return result
        finally:
            if self._log:
                self._log.close()

    def _fly_until_it_ends(self) -> Ending:
        try:
            return self._fly()
        except Ending as ending:
            return ending
        except BaseException as error:
            if not self._may_be_armed:
                raise
            return Ending("error", f"{type(error).__name__}: {error}")

    def _fly(self) -> Ending:
        vehicle = self._vehicle
        orders = self._orders
        self._checks = [*vehicle.run_checks(orders.origin_deg), *check_on_the_floor(vehicle.state, orders)]
        self._watcher.on_checks(self._checks)
        failed = [f"{check.name}: {check.text}" for check in self._checks if check.verdict == "fail"]
        if failed and (orders.arm or math.isinf(vehicle.state.pose_age_s)):
            more = f" (and {len(failed) - 1} more)" * (len(failed) > 1)
            return Ending("refused", f"not ready to fly: {failed[0]}{more}")
        self._loop = self._prepare()
        if not orders.arm:
            return self._listen(self._loop)
        self._guard = Guard(vehicle.state, orders, self._pilot.settings.drone.endurance_s, vehicle.expected_lag_s())
        self._take_off(self._guard)
        return self._explore(self._loop, self._guard)

    def _prepare(self) -> ControlLoop:
        """Seat the pilot, start the clock, and open the log."""
        vehicle = self._vehicle
        pilot = self._board()
        vehicle.tick()
        vehicle.set_home()
        self._start_s = vehicle.state.time_s
        started = datetime.now().astimezone() - timedelta(seconds=vehicle.clock.now_s() - self._start_s)
        self._begin_log(pilot, started)
        return ControlLoop(vehicle, pilot)

    def _prepared(self, lag_s: float) -> Pilot[Any]:
        """The pilot, told how slow the vehicle is and how long it has."""
        known = {"drone.lag_s": min(lag_s, LONGEST_LAG_S), "drone.endurance_s": self._endurance_s()}
        return self._pilot.with_settings(known)

    def _endurance_s(self) -> float:
        return self._orders.usable_s(self._pilot.settings.drone.endurance_s)

    def _board(self) -> VehiclePilot:
        return ShieldedPilot(self._prepared(self._vehicle.expected_lag_s()), self._orders.fence, self._orders.seed)

    def _begin_log(self, pilot: VehiclePilot, started: datetime) -> None:
        if self._orders.log:
            self._log = LogWriter(self._orders.log, header_for(pilot.pilot, self._orders, started))

    def _is_inside_fence(self) -> bool:
        return bool(self._orders.fence.allows(*self._pose()[:2]))

    def _time_s(self) -> float:
        return self._vehicle.state.time_s - self._start_s

    def _pose(self) -> Pose:
        assert self._loop
        state = self._vehicle.state
        return self._loop.pilot.corrected(Pose(state.x_m, state.y_m, state.heading_deg))

    def _record(self, kind: str, text: str) -> None:
        with suppress(OSError):  # a full disk may not get in the way of a landing
            if self._log:
                self._log.event(self._time_s(), kind, text)

    def _tell(self, kind: str, text: str) -> None:
        self._record(kind, text)
        self._show(self._watcher.on_event, f"autopilot: {text}" if kind == "autopilot" else text)

    def _show(self, watch: Callable[[Any], None], news: Any) -> None:
        """Nor may a watcher. One that fails ends the flight, unless it has only lost its terminal."""
        try:
            watch(news)
        except OSError:
            pass
        except Exception as error:
            self._interruption = Ending("error", f"the watcher failed: {type(error).__name__}: {error}")

    def _tick(self, doing: str) -> None:
        vehicle = self._vehicle
        state = vehicle.state
        x_m, y_m, heading_deg = self._pose()
        pose = x_m, y_m, self._guard.altimeter.height_m if self._guard else state.height_m, heading_deg
        status = Status(self._time_s(), doing, *pose, state.battery_percent, state.ranges_m, self._setpoint)
        self._show(self._watcher.on_status, status)
        self._setpoint = Setpoint()
        vehicle.tick()
        if self._guard:
            self._guard.update(vehicle.state)
        self._was_armed |= self._may_be_armed and vehicle.state.armed
        for text in vehicle.state.messages:
            self._warnings.append(text)
            self._tell("autopilot", text)

    def _tick_in_control(self, doing: str) -> None:
        self._tick(doing)
        state = self._vehicle.state
        if state.mode_change and not (state.taken_over or state.knows_position):
            raise Ending("bad pose", "the autopilot has lost its position, and is landing")
        if mode := state.mode_change:
            raise Ending("mode change", f"the mode was changed to {mode}, so the drone is no longer ours to fly")
        if self._interruption:
            raise self._interruption
        if self._guard and self._may_be_armed:
            self._guard.watch_armed(self._is_inside_fence())

    def _try(self, step: Step, tick: Callable[[str], None]) -> bool:
        """Packets get lost, so it is the effect that counts, and not the answer."""
        for number in range(round(step.patience_s / TICK_S)):
            tick(step.doing)
            if step.is_done():
                return True
            if number % _RETRY_TICKS == 0:
                step.send()
        return False

    def _require(self, step: Step) -> None:
        self._warnings.clear()
        if not self._try(step, self._tick_in_control):
            said = "; ".join(dict.fromkeys(self._warnings))
            raise Ending("refused", f"the autopilot failed at {step.doing}" + f": {said}" * bool(said))

    def _take_off(self, guard: Guard) -> None:
        altitude_m = self._orders.altitude_m
        self._took_control = True
        for step in self._vehicle.take_control():
            self._require(step)
        self._require(Step("arming", self._arm, lambda: self._was_armed))
        self._tell("take-off", f"armed, and climbing to {altitude_m:g} m")
        for step in self._vehicle.take_off(altitude_m):
            self._require(step)
        self._require(Step("climbing", lambda: None, guard.is_at_height, _CLIMB_S + altitude_m / _SLOWEST_CLIMB_MPS))
        guard.begin_cruise()

    def _arm(self) -> None:
        self._may_be_armed = True
        self._vehicle.arm()

    def _show_map(self, loop: ControlLoop) -> None:
        if self._watcher.on_map and len(self._path_m) % _MAP_TICKS == 0:
            self._show(self._watcher.on_map, loop.pilot.computer.known_map())

    def _tell_of_furniture(self, furniture_m: float) -> None:
        was_over = self._is_over_furniture
        self._is_over_furniture = furniture_m > _FURNITURE_M / (2 if was_over else 1)
        if self._is_over_furniture and not was_over:
            x_m, y_m, _ = self._pose()
            self._tell("furniture", f"passing over furniture near ({x_m:.1f}, {y_m:.1f}) m")

    def _ask_pilot(self, loop: ControlLoop, time_left_s: float = math.inf) -> Tick:
        tick = loop.ask_pilot(self._time_s(), time_left_s)
        self._setpoint = tick.setpoint
        self._path_m.append(loop.pilot.pose[:2])
        if self._log:
            self._log.tick(tick)
        return tick

    def _listen(self, loop: ControlLoop) -> Ending:
        self._tick_in_control("listening")
        while self._time_s() <= min(self._orders.listen_s, self._orders.time_limit_s):
            self._ask_pilot(loop)
            self._show_map(loop)
            self._tick_in_control("listening")
        return Ending("listened", "listened only: nothing was armed or moved")

    def _explore(self, loop: ControlLoop, guard: Guard) -> Ending:
        vehicle = self._vehicle
        orders = self._orders
        computer = loop.pilot.computer
        prompt_s = vehicle.state.time_s
        doing = computer.phase
        while True:
            self._tick_in_control(doing)
            state = vehicle.state
            self._flown_s = guard.flown_s
            guard.watch_flying(loop.sent_velocity)
            if must_hover(state):
                doing = "waiting"
                loop.hover()
                continue
            left_s = {"battery": guard.battery.time_left_s(state.time_s)}
            left_s["time limit"] = orders.time_limit_s - self._flown_s
            limit = min(left_s, key=left_s.__getitem__)
            setpoint = self._ask_pilot(loop, left_s[limit]).setpoint
            doing = computer.phase
            if setpoint.land:
                return pilots_ending(limit if computer.ending == "battery" else computer.ending)
            if vehicle.clock.now_s() - state.time_s < _LATE_S:
                prompt_s = state.time_s
                loop.send(setpoint, guard.wanted_climb_m())
                self._tell_of_furniture(guard.altimeter.furniture_m)
                self._show_map(loop)
            elif vehicle.clock.now_s() - prompt_s < _SLOW_PILOT_S:
                loop.hover()
            else:
                return Ending("pilot error", f"the pilot has not answered within a tick for {_SLOW_PILOT_S:g} s")

    def _land(self) -> bool:
        landed = stop_and_land(self._vehicle, self._orders.altitude_m, self._was_armed, self._tick)
        if not landed and self._vehicle.state.taken_over:
            self._tell("landing", "let go")
        elif not landed:
            self._tell("landing", "no landing was seen: the autopilot's failsafe must finish it")
        elif self._was_armed:
            self._tell("landing", "landed and disarmed")
        return landed

    def _hand_back(self, may: bool) -> None:
        for step in self._vehicle.hand_back():
            if not (may and self._try(step, self._tick)):
                self._tell("parameter", f"left undone: {step.doing}")

    def _result(self, ending: Ending, landed: bool) -> FlightResult:
        armed = self._was_armed
        log = self._orders.log if self._log else None
        seconds = round(self._flown_s, 1)
        result = FlightResult(ending.kind, ending.text, armed, landed and armed, seconds, self._checks, log)
        if not (armed and self._loop and self._path_m):
            return result
        from_home_m = round(math.dist(self._pose()[:2], self._loop.pilot.home[:2]), 2)
        return self._judged(replace(result, from_home_m=from_home_m), self._loop.pilot)

    def _judged(self, result: FlightResult, pilot: VehiclePilot) -> FlightResult:
        """The map is looked at only now that the drone is down, since that takes longer than a tick."""
        drone = pilot.settings.drone
        path_m = np.array(self._path_m)
        floor = sensed_floor(pilot.computer.known_map(), drone, path_m, len(path_m), self._orders.fence)
        ending = checked(Ending(result.ending, result.reason), floor, drone.footprint_m)
        return replace(
            result,
            ending=ending.kind,
            reason=ending.text,
            covered_m2=round(float(floor.covered_m2[-1]), 2),
            share_of_seen=round(floor.share, 4),
            openings=floor.openings,
        )
