"""A sortie under way: its team, and the log of all that the team is told, in the order in which it is told."""

import math
import threading
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from coverdrone.core.errors import InputError
from coverdrone.core.reading import Reading, Setpoint
from coverdrone.missions.endings import Ending, pilots_ending
from coverdrone.missions.flight_log import Event, JobPart, Tick, header_for
from coverdrone.missions.job.bounds import judged
from coverdrone.missions.job.history import ENDING_EVENT
from coverdrone.missions.job.recorder import Recorder
from coverdrone.missions.orders import Orders
from coverdrone.missions.shielded_pilot import Pose, VehiclePilot
from coverdrone.pilots.pilot import Pilot
from coverdrone.pilots.team.brief import Brief, Mark
from coverdrone.pilots.team.survey import Survey
from coverdrone.pilots.team.team import Member, Team

_MOST_SEED = 2**64 - 1


class MemberPilot(VehiclePilot):
    """One of a team. A sortie and its rebuilding both go through this. Its pose is in the job's frame."""

    pilot: Member

    def __init__(self, member: Member, mark: Mark) -> None:
        super().__init__(member, Pose(*mark))

    def _estimate(self) -> Pose:
        return Pose(*self.pilot.job_pose)

    def misfit(self) -> Ending | None:
        """After its flight: why what it saw does not fit the job's map. The survey then takes nothing from it."""
        return Ending(self.pilot.misfit, self.pilot.misfit_message.removesuffix(".")) if self.pilot.misfit else None


class OpenSortie:
    """Its clock starts no sooner than `earliest`."""

    def __init__(
        self,
        number: int,
        brief: Brief,
        before: Survey | None,
        marks: tuple[Mark, ...],
        log_path: Callable[[int], Path],
        earliest: datetime,
        is_simulated: bool | None,
    ) -> None:
        self.number = number
        self.brief = brief
        self.before = before
        self.marks = marks
        self.log_path = log_path
        self.earliest = earliest
        self.is_simulated = is_simulated
        self.recorder = Recorder(log_path)
        self.pilot: Pilot[Any] | None = None
        self.turns = 0
        self.is_torn = False
        """Whether a tick was broken off, after which only the logs can say what the team knew."""
        self._team: Team | None = None
        self._pilots: list[LoggedPilot] = []
        self._lock = threading.Lock()
        self._is_closed = False

    def board(self, pilot: Pilot[Any]) -> "list[LoggedPilot]":
        """A pilot for each mark."""
        self.pilot = pilot
        self._team = Team(pilot, self.brief, self.before, self.marks)
        self._pilots = [LoggedPilot(self, drone, member) for drone, member in enumerate(self._team.pilots, 1)]
        return self._pilots

    def survey(self) -> Survey | None:
        """Of this sortie and those before it, or `None` until it has flown a tick."""
        with self._lock:
            if not (self._team and self.pilot and self.turns):
                return None
            return judged(self._team.survey(), self.brief, self.marks, self.pilot.settings.fence)

    def take_turn(self, drone: int, act: Callable[[], Tick]) -> Tick:
        with self._lock:
            if self._is_closed:
                raise InputError("this pilot's sortie is over: begin another with job.sortie")
            try:
                tick = act()
            except BaseException as error:
                self.is_torn |= not isinstance(error, InputError)  # a bad reading is refused before it is taken in
                raise
            self.turns += 1
            self.recorder.add(drone, tick._replace(turn=self.turns))
            return tick

    def close(self) -> None:
        """Why a drone did not fit the map is asked only now that all are down, since that takes longer than a tick."""
        with self._lock:
            self._is_closed = True
        try:
            for pilot in self._pilots:
                if not self.is_torn and (misfit := pilot.misfit()):
                    pilot.record_ending(misfit)
        finally:
            self.recorder.close()


class LoggedPilot(MemberPilot):
    def __init__(self, sortie: OpenSortie, drone: int, member: Member) -> None:
        super().__init__(member, sortie.marks[drone - 1])
        self.sortie = sortie
        self.drone = drone
        self.time_s: float | None = None
        """Of the last line of its log, once that has any."""

    def begin_log(self, orders: Orders, started: datetime) -> None:
        sortie = self.sortie
        assert sortie.pilot
        part = JobPart(
            marks=sortie.marks,
            drone=self.drone,
            cover=sortie.brief.cover,
            keep_out=sortie.brief.keep_out,
            is_simulated=sortie.is_simulated,
        )
        header = header_for(sortie.pilot, orders, started)
        sortie.recorder.add(self.drone, header.model_copy(update={"job": part, "fence": self.settings.fence}))

    def act(self, reading: Reading, time_left_s: float = math.inf) -> Setpoint:
        told = Reading.from_row([float(value) for value in reading.as_row()])  # the caller may reuse its arrays

        def tick() -> Tick:
            setpoint = MemberPilot.act(self, told, time_left_s)
            return Tick(told, setpoint, self.pose, time_left_s)

        setpoint = self.sortie.take_turn(self.drone, tick).setpoint
        self.time_s = told.time_s
        return setpoint

    def record(self, time_s: float, kind: str, text: str) -> None:
        self.time_s = time_s
        self.sortie.recorder.add(self.drone, Event(time_s, kind, text))

    def record_ending(self, ending: Ending) -> None:
        """If it has flown. The last ending in a log is the one that counts."""
        if self.time_s is not None:
            self.record(self.time_s, "end", ending.text)
            self.record(self.time_s, ENDING_EVENT, ending.kind)


class SortiePilot:
    """What `Job.sortie` hands out. Call `reset`, and then `act` once a tick until the setpoint says to land."""

    def __init__(self, logged: LoggedPilot, changes: dict[str, Any]) -> None:
        self._logged = logged
        self._changes = changes
        self._has_begun = self._has_ended = False
        self.name: str = logged.pilot.name
        self.settings = logged.settings
        self._seed = 0
        self.reset()

    @property
    def pose(self) -> tuple[float, float, float]:
        """After `act`: x_m, y_m and heading_deg, in the plan's frame if there is one, else in the odometry's first."""
        x_m, y_m, heading_deg = self._logged.pilot.pose
        return x_m, y_m, heading_deg

    @property
    def job_pose(self) -> tuple[float, float, float]:
        """The same in the job's frame, plan or none."""
        return self._logged.pose

    def reset(self, seed: int = 0) -> None:
        if self._has_begun:
            raise InputError("a pilot flies once in a sortie: for the next battery, begin another with job.sortie")
        if not 0 <= seed <= _MOST_SEED:
            raise InputError(f"the seed {seed} is not a whole number from 0 to 2⁶⁴ − 1")
        self._seed = int(seed)
        self._logged.pilot.reset(self._seed)

    def act(self, reading: Reading) -> Setpoint:
        if not self._has_begun:
            self._begin(reading.time_s)
        setpoint = self._logged.act(reading)
        if setpoint.land:
            self.end(pilots_ending(self._logged.computer.ending))
        return setpoint

    def _begin(self, time_s: float) -> None:
        try:
            started = max(datetime.now().astimezone(), self._logged.sortie.earliest) - timedelta(seconds=float(time_s))
        except (OverflowError, ValueError):
            raise InputError(f"the time {time_s} s is not a moment") from None
        self._logged.begin_log(Orders(arm=True, seed=self._seed, changes=self._changes), started)
        self._has_begun = True

    def end(self, ending: Ending) -> None:
        """Only the first counts."""
        if not self._has_ended:
            self._has_ended = True
            self._logged.record_ending(ending)
