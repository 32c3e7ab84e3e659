"""The pilots of one sortie."""

import math
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from coverdrone.core.errors import InputError
from coverdrone.core.reading import RANGES_M, Reading
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.flight.control import TRAVEL
from coverdrone.onboard.flight.mission import LANDING, enter
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.pilots.flight import SWEEPING, FlightLookahead
from coverdrone.pilots.pilot import Decide, Pilot
from coverdrone.pilots.team.atlas import Atlas
from coverdrone.pilots.team.brief import Brief, Mark, check_marks
from coverdrone.pilots.team.computer import TeamComputer
from coverdrone.pilots.team.findings import take_survey
from coverdrone.pilots.team.memory import recall
from coverdrone.pilots.team.prior import draw_plan
from coverdrone.pilots.team.survey import Survey
from coverdrone.pilots.team.zones import Zones

_REHEARSED_TICKS = 45  # past the first look round
_LEAST_GAIN_M2 = 1.0  # a whole sortie that covers less is the last


def _chart(
    brief: Brief, earlier: Survey | None, marks: Sequence[Mark], settings: FlightSettings
) -> tuple[Atlas, Zones]:
    """All that is known at take-off."""
    atlas = Atlas(brief.plan, earlier, marks, settings)
    if earlier:
        recall(atlas, earlier)
    draw_plan(atlas, marks)
    return atlas, Zones(atlas, brief)


def _computers(settings: FlightSettings, atlas: Atlas, zones: Zones, marks: Sequence[Mark]) -> list[TeamComputer]:
    team: list[TeamComputer] = []
    return [TeamComputer(settings, atlas, zones, atlas.from_job(mark), team) for mark in marks]


@cache
def _rehearse_kernels() -> None:
    """Two drones hover side by side in a bare room until they have called every kernel, so that none compiles aloft."""
    settings, marks = FlightSettings().changed(SWEEPING), [(1.0, 2.0, 0.0), (2.0, 2.0, 0.0)]
    atlas, zones = _chart(Brief(FloorPlan.from_free("room", np.ones((40, 40), bool))), None, marks, settings)
    team = _computers(settings, atlas, zones, marks)
    team[0].state.readings[0, RANGES_M:] = math.inf
    FlightLookahead("", settings).take_control(team[0], [0])(np.zeros(0, np.int64))
    for _ in range(_REHEARSED_TICKS):
        team[0].perceive(0)
        team[0].command(0, TRAVEL)
    enter(team[0].state.stages[0]["mission"], LANDING, 0)


class Member(Pilot[FlightSettings]):
    """One drone's pilot. It flies once, so `reset` only seeds it, before its first `act`."""

    def __init__(self, pilot: Pilot[Any], computer: TeamComputer, lock: threading.RLock) -> None:
        super().__init__(pilot.name, pilot.settings)
        self._pilot, self._computer, self._lock = pilot, computer, lock

    @property
    def computer(self) -> TeamComputer:
        return self._computer

    def take_control(self, computer: Any, seeds: Sequence[int]) -> Decide:
        return self._pilot.take_control(computer, seeds)

    def reset(self, seed: int = 0) -> None:
        if self.computer.ticks:
            raise InputError("a sortie's pilot flies once: begin another sortie for the next battery")
        self._flight = self.computer, self.take_control(self.computer, [seed])

    def act(self, reading: Reading) -> Any:
        with self._lock:
            return super().act(reading)

    @property
    def job_pose(self) -> tuple[float, float, float]:
        return self.computer.job_pose

    @property
    def misfit(self) -> str:
        """Ask after the flight: "wrong mark", "wrong scale", "wrong floor", or "" if all that it saw fitted."""
        return self._verdict[0]

    @property
    def misfit_message(self) -> str:
        return self._verdict[1]

    @cached_property
    def _verdict(self) -> tuple[str, str]:
        with self._lock:
            return self.computer.watch.conclude() if self.computer.watch else ("", "")


class Team:
    """`pilots` has one for each mark. The same readings in the same order give the same setpoints and survey."""

    def __init__(self, pilot: Pilot[Any], brief: Brief, survey: Survey | None, marks: Sequence[Mark]) -> None:
        settings = pilot.settings
        if not isinstance(settings, FlightSettings):
            raise InputError(f"{pilot.name} is loaded for the lab rules, and a job is flown under the field rules")
        check_marks(brief, marks, settings.drone)
        if len(marks) > 1 and not pilot.flies_batches:
            raise InputError(f"{pilot.name} is one object, so it can fly only one drone of a job")
        self._brief, self._earlier, self._marks, self._settings = brief, survey, marks, settings
        self._lock = threading.RLock()
        _rehearse_kernels()
        self._atlas, self._zones = _chart(brief, survey, marks, settings)
        self._computers = _computers(settings, self._atlas, self._zones, marks)
        self.pilots = [Member(pilot.behind_shield(), computer, self._lock) for computer in self._computers]

    def survey(self) -> Survey:
        """All that is known now. A drone that proved a misfit may have drawn anything, so then the map is as it was."""
        with self._lock:
            sound = [each for each in self._computers if not (each.watch and each.watch.is_misfit)]
            is_spoiled = any(each.has_joined and each not in sound for each in self._computers)
            atlas, zones = self._atlas, self._zones
            if is_spoiled:
                atlas, zones = _chart(self._brief, self._earlier, self._marks, self._settings)
            path_m = np.array([place_m for each in sound for place_m in each.path_m], complex)
            survey = take_survey(atlas, zones, path_m, self._settings.drone.footprint_m)
            return replace(survey, is_done=self._is_done(survey, sound) and not is_spoiled)

    def _is_done(self, survey: Survey, sound: Sequence[TeamComputer]) -> bool:
        ended = [each for each in sound if each.ending in ("done", "target", "battery") and each.has_joined]
        if not ended or any(each.has_joined and not each.ending and not each.is_down for each in sound):
            return bool(self._earlier and self._earlier.is_done)
        gain_m2 = survey.covered_m2 - (self._earlier.covered_m2 if self._earlier else 0)
        is_finished = [each.ending != "battery" and not each.dispatcher.patience.is_much_left for each in ended]
        was_whole = all(each.dispatcher.had_full_battery or each.ending != "battery" for each in ended)
        return all(is_finished) or (was_whole and gain_m2 < _LEAST_GAIN_M2)
