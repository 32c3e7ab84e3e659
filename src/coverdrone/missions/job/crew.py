"""A sortie on vehicles. Each drone has a flight of its own, in a thread of its own, and they take off together."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import shapely

from coverdrone.core.drone import TICK_S
from coverdrone.core.numeric import clamped
from coverdrone.core.zones import Fence
from coverdrone.missions.endings import Ending, FlightResult
from coverdrone.missions.flight import Flight
from coverdrone.missions.guard import Guard
from coverdrone.missions.job.bounds import allowed_area
from coverdrone.missions.job.history import ENDING_EVENT
from coverdrone.missions.job.sortie import LoggedPilot, MemberPilot, OpenSortie
from coverdrone.missions.orders import Orders, Watcher
from coverdrone.missions.shielded_pilot import VehiclePilot, feed_made_up_readings, stand_in_for, warm_up
from coverdrone.pilots.pilot import Pilot
from coverdrone.pilots.team.team import Team
from coverdrone.vehicles.vehicle import Vehicle

_FACING_DEG = 2.0  # a small part of what a mark may be wrong by
_TURN_GAIN_PER_S = 1.5  # which hardly overshoots, with the usual lag
_LONGEST_TURN_S = 15.0

Connection = Callable[[], AbstractContextManager[Vehicle]]


class Crew:
    """Nothing is armed until every drone has passed its checks. From then on, each lands alone if it must."""

    def __init__(self, sortie: OpenSortie, pilot: Pilot[Any], watcher: Watcher) -> None:
        self.sortie = sortie
        self.pilot = pilot
        self.interruption: Ending | None = None
        self.pilots: list[LoggedPilot] = []
        self._watcher = watcher
        self._lags_s: list[float] = []
        self._lock = threading.Lock()

    def warm_up(self, will_arm: bool) -> None:
        """Compile on the floor whatever the flights will need."""
        sortie = self.sortie
        if will_arm:
            member = Team(stand_in_for(self.pilot), sortie.brief, sortie.before, sortie.marks).pilots[0]
            feed_made_up_readings(MemberPilot(member, sortie.marks[0]))
        else:
            warm_up(self.pilot, Fence())

    def interrupt(self, cause: str) -> None:
        """For a signal handler. Every drone lands."""
        self.interruption = Ending("interrupted", cause)

    def fly(self, connections: Sequence[Connection], orders: Sequence[Orders]) -> list[FlightResult]:
        """A connection and orders for each mark. An error is raised only when every drone is down."""
        with ThreadPoolExecutor(len(connections), thread_name_prefix="drone") as threads:
            drones = range(1, len(connections) + 1)
            flights = [threads.submit(self._fly, *each) for each in zip(drones, connections, orders, strict=True)]
            while wait(flights, timeout=TICK_S).not_done:
                pass  # a signal is handled only when this thread wakes, and on some systems it would not wake it
        results = [flight.result() for flight in flights]
        for pilot in self.pilots:
            if misfit := pilot.misfit():
                results[pilot.drone - 1] = replace(results[pilot.drone - 1], ending=misfit.kind, reason=misfit.text)
        return results

    def _fly(self, drone: int, connection: Connection, orders: Orders) -> FlightResult:
        try:
            with connection() as vehicle:
                return SortieFlight(vehicle, self, drone, orders, self._watcher_of(drone)).run()
        finally:
            if orders.arm and not (self.pilots or self.interruption):
                self.interruption = Ending("refused", f"not flown, since drone {drone} is not ready")

    def report_ready(self, lag_s: float, prepared: Callable[[float], Pilot[Any]]) -> None:
        """The last to report forms the team, whose pilots allow for the slowest vehicle."""
        with self._lock:
            self._lags_s.append(lag_s)
            if len(self._lags_s) == len(self.sortie.marks):
                self.pilots = self.sortie.board(prepared(max(self._lags_s)))

    def _watcher_of(self, drone: int) -> Watcher:
        """In a team, whatever it is told names the drone."""
        watcher = self._watcher
        if len(self.sortie.marks) == 1:
            is_map_in_jobs_frame = self.sortie.brief.plan or not any(self.sortie.marks[0])
            return watcher if is_map_in_jobs_frame else watcher._replace(on_map=None)
        return Watcher(
            lambda checks: watcher.on_checks([each._replace(name=f"drone {drone}: {each.name}") for each in checks]),
            lambda text: watcher.on_event(f"drone {drone}: {text}"),
            lambda status: watcher.on_status(status._replace(drone=drone)),
        )


class SortieFlight(Flight):
    """Its places are in the job's frame, and its pilot keeps its log."""

    def __init__(self, vehicle: Vehicle, crew: Crew, drone: int, orders: Orders, watcher: Watcher) -> None:
        super().__init__(vehicle, crew.pilot, orders, watcher)
        self._crew = crew
        self._drone = drone
        self._logged: LoggedPilot | None = None
        self._area = allowed_area(crew.sortie.brief, crew.sortie.marks[drone - 1], crew.pilot.settings.fence)
        self._has_told_of_disk = False

    def _endurance_s(self) -> float:
        """A job is done without floor that is beyond a battery's reach, so one sortie's time limit must not count."""
        return self._orders.above_reserve_s(self._pilot.settings.drone.endurance_s)

    def _board(self) -> VehiclePilot:
        crew = self._crew
        if not self._orders.arm:  # what a drone on the floor sees is kept from the job
            return super()._board()
        crew.report_ready(self._vehicle.expected_lag_s(), self._prepared)
        while not (crew.pilots or crew.interruption):
            self._vehicle.tick()
        if crew.interruption:
            raise crew.interruption
        self._logged = crew.pilots[self._drone - 1]
        self._logged.pilot.reset(self._orders.seed)
        return self._logged

    def _take_off(self, guard: Guard) -> None:
        """A Crazyflie turns round to prove its sensors. It turns back, as the pilot's first reading is of the mark."""
        super()._take_off(guard)
        most_dps = self._pilot.settings.drone.yaw_rate_dps
        earlier_deg = math.inf
        for _ in range(round(_LONGEST_TURN_S / TICK_S)):
            turned_deg = math.remainder(self._vehicle.state.heading_deg, 360)
            if max(abs(turned_deg), abs(earlier_deg)) < _FACING_DEG:  # and not merely swinging past
                return
            self._vehicle.move(yaw_rate_dps=clamped(-_TURN_GAIN_PER_S * turned_deg, most_dps))
            self._tick_in_control("turning back")
            earlier_deg = turned_deg

    def _begin_log(self, pilot: VehiclePilot, started: datetime) -> None:
        sortie = self._crew.sortie
        if sortie.is_simulated:
            started = sortie.earliest + timedelta(seconds=self._start_s)
        if self._logged:
            self._logged.begin_log(self._orders, started)
            sortie.recorder.write()  # so that nothing is armed with a full disk

    def _record(self, kind: str, text: str) -> None:
        if self._logged:
            self._logged.record(self._time_s(), kind, text)

    def _tick(self, doing: str) -> None:
        super()._tick(doing)
        self._interruption = self._interruption or self._crew.interruption
        if (failure := self._crew.sortie.recorder.failure) and not self._has_told_of_disk:
            self._has_told_of_disk = True
            self._tell("disk", f"the log cannot be saved: {failure.strerror}. It is kept until the sortie ends")

    def _is_inside_fence(self) -> bool:
        return bool(shapely.contains_xy(self._area, *self._pose()[:2]))

    def _result(self, ending: Ending, landed: bool) -> FlightResult:
        self._record(ENDING_EVENT, ending.kind)
        result = super()._result(ending, landed)
        return replace(result, log=self._crew.sortie.log_path(self._drone)) if self._logged else result

    def _judged(self, result: FlightResult, pilot: VehiclePilot) -> FlightResult:
        """What was covered is the job's to say."""
        return result
