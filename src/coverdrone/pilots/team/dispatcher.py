"""Which floor is whose, and when to turn for home.

Every few seconds a drone measures the way from itself and from its mark to each block of the building. It then shuns
what is outside the zones, what this battery is too short for, and what a teammate is nearer to. The pilot still chooses
its own courses, and routes still pick their own goals, among what is left. In a large building that takes many ticks,
through which the last measurement stands.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from coverdrone.core.numeric import Mask
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.mission import BATTERY, DONE, EXPLORING, RETURNING, enter
from coverdrone.onboard.flight.routes import SHUNNED
from coverdrone.onboard.team.distances import BLOCK_M
from coverdrone.pilots.team.atlas import Atlas
from coverdrone.pilots.team.chores import Chore, work_on
from coverdrone.pilots.team.patience import Patience
from coverdrone.pilots.team.stages import course_directions, point_of
from coverdrone.pilots.team.ways import Ways, measure
from coverdrone.pilots.team.zones import Zones

_REFRESH_TICKS = 40
_HURRIED_S, _HURRIED_REFRESH_TICKS = 5.0, 12  # with so little of the battery to spare

_HOME_SHARE, _OUT_SHARE = 0.76, 0.85  # of full speed, along a way
_FACING_SHARE = 0.68  # of those, for a drone that must face its course
_TEAM_SHARE, _NO_PLAN_TEAM_SHARE = 0.92, 0.62  # on the way home, since drones slow down wherever they may meet
_RESERVE_S, _RESERVE_SHARE = 11.0, 0.04  # left on getting home, for the landing and a person in a door
_LEAST_WORK_S = 8.0  # floor that a full battery could cover for less than this is out of reach
_SECOND_LOOKS_SHARE = 0.15  # of the time flown: with less to spare, it cannot be sure that nothing is left
_FREE_DETOUR_S = 4.0

_LOOK_AHEAD_M = 0.6  # along a course, to the block that it is judged by
_ROOM_M2 = 5.0  # of wide open floor that the map has shut off. Any less is more likely the inside of furniture
_FURNITURE_FAVOUR = 0.05
_SOFTNESS_M = 2.0  # added to distances that are compared, so that no one has a claim to what is merely underfoot


class Dispatcher:
    def __init__(self, atlas: Atlas, zones: Zones, computer: FlightComputer) -> None:
        self._atlas = atlas
        self._zones = zones
        self._computer = computer
        self._own = computer.state.stages[0]
        self._mission = self._own["mission"]
        drone = computer.settings.drone
        speed_mps = drone.speed_mps * (_FACING_SHARE if drone.faces_course else 1)
        self._home_mps, self._out_mps = _HOME_SHARE * speed_mps, _OUT_SHARE * speed_mps
        self._team_home_mps = self._home_mps * (_TEAM_SHARE if atlas.plan else _NO_PLAN_TEAM_SHARE)
        self._battery_s = drone.endurance_s or math.inf
        self._stale_ticks = 0
        self._refresh: Chore[None] | None = None
        self._was_exploring = True
        self._spare_s = math.inf
        self._is_cut_short = self._has_work = False  # whether this battery rules out some goals, and leaves some
        self._wanted: Mask = np.zeros((0, 0), bool)
        self.patience = Patience(computer.state, zones)
        self.ways: Ways | None = None
        self.had_full_battery = True

    @property
    def is_exploring(self) -> bool:
        return bool(self._mission["phase"] == EXPLORING)

    def steer(self, is_due: bool, teammates: Sequence["Dispatcher"]) -> None:
        """On each tick, between perceiving and deciding."""
        mission = self._mission
        airborne_s = float(self._own["motion"]["airborne_s"])
        mission["measured_s"] = airborne_s  # so a lone drone's own, far more wary check of the battery never comes due
        self._stale_ticks += 1
        self._home_mps = self._team_home_mps if teammates else self._home_mps
        has_just_finished = self._was_exploring and mission["ending"] == DONE
        self._was_exploring = self.is_exploring
        if not (has_just_finished or self.is_exploring):
            return
        refresh_ticks = _HURRIED_REFRESH_TICKS if self._spare_s < _HURRIED_S else _REFRESH_TICKS
        is_stale = not self.ways or (is_due and self._stale_ticks >= refresh_ticks)
        if has_just_finished or (is_stale and not self._refresh):
            self._stale_ticks, self._refresh = 0, self._measure_and_share_out(teammates)
        if self._refresh and work_on(self._refresh):
            self._refresh = None
        if not (self.ways and (is_due or has_just_finished)):
            return
        way_home_m = self.ways.retraced_m[self.ways.block_at(point_of(self._own["place"]))]
        self._spare_s = self._left_s() - way_home_m / self._home_mps
        if has_just_finished and (self._is_cut_short or self._spare_s < _SECOND_LOOKS_SHARE * airborne_s):
            mission["ending"] = BATTERY
        if self._spare_s < 0 or (self._is_cut_short and not self._has_work):
            enter(mission, RETURNING, BATTERY)
        ahead_m = point_of(self._own["place"], "stop_") + _LOOK_AHEAD_M * course_directions(self._own)
        self._computer.permitted[0] &= self._wanted[self.ways.blocks_at(ahead_m)]

    def _left_s(self) -> float:
        """To be home in."""
        airborne_s = float(self._own["motion"]["airborne_s"])
        full_s, told_s = self._battery_s - airborne_s, float(self._mission["time_left_s"])
        self.had_full_battery &= told_s >= full_s - _RESERVE_S
        return min(full_s, told_s) - _RESERVE_S - _RESERVE_SHARE * airborne_s

    def _measure_and_share_out(self, teammates: Sequence["Dispatcher"]) -> Chore[None]:
        place_m, home_m = point_of(self._own["place"]), point_of(self._mission, "home_")
        ways = yield from measure(self._atlas, self._computer.state, place_m, home_m)
        is_in_reach, is_feasible = self._judge_trips(ways, place_m, self._left_s())
        is_open = is_in_reach & ways.is_joined & (ways.appeals > 0)
        wanted = is_in_reach & self._zones.wanted_blocks(ways.box)
        favour = np.ones(is_open.shape, np.float32)
        if not (is_open & wanted).any() and (unfound_m := self._zones.unfound_m()):
            wanted = is_in_reach  # with no plan, the way to a zone has to be explored
            favour /= (np.min([abs(ways.centres_m - each_m) for each_m in unfound_m], axis=0) + _SOFTNESS_M) ** 2
        goals = is_open & wanted
        shut_rooms = _shut_rooms(ways, wanted)
        yield wanted.size
        yield from self.patience.renew(ways, wanted, goals, shut_rooms)
        if not self.patience.is_much_left and shut_rooms.any():
            goals |= shut_rooms
            favour[~ways.is_joined & ~shut_rooms] *= _FURNITURE_FAVOUR
        self.ways, self._wanted = ways, wanted
        self._is_cut_short = bool((goals & ~is_feasible).any())
        self._has_work = bool((goals & is_feasible).any())

        favour *= wanted & is_feasible
        for other in teammates:
            if other.is_exploring and other.ways and other.ways.box == ways.box:
                favour *= np.minimum((other.ways.from_here_m + _SOFTNESS_M) / (ways.from_here_m + _SOFTNESS_M), 1) ** 2
        favour = np.minimum(favour / (favour[goals].max(initial=0) or 1), 1)
        self._atlas.square(self._computer.state.shunning)[ways.box.blocks] = SHUNNED - np.ceil(SHUNNED * favour)

    def _judge_trips(self, ways: Ways, place_m: complex, left_s: float) -> tuple[Mask, Mask]:
        """The blocks that a full battery could work at, and those that are worth a trip on what is left of this one."""
        there_s, home_s = ways.from_here_m / self._out_mps, ways.from_home_m / self._home_mps
        round_trip_s = ways.from_home_m / self._out_mps + home_s
        full_work_s = self._battery_s * (1 - _RESERVE_SHARE) - _RESERVE_S - round_trip_s
        # The next battery is free. So a detour must leave as long to work, or half as long as a full battery would.
        work_per_detour = np.clip(full_work_s / (round_trip_s + _RESERVE_S) / 2, 0, 1)
        detour_s = np.maximum(there_s + home_s - home_s[ways.block_at(place_m)] - _FREE_DETOUR_S, 0)
        return full_work_s > _LEAST_WORK_S, left_s - there_s - home_s > work_per_detour * detour_s


def _shut_rooms(ways: Ways, wanted: Mask) -> Mask:
    """What shuts one off may have been a person in its door, so it is worth a second look from any distance."""
    patches, _ = ndimage.label(wanted & ~ways.is_joined & (ways.appeals > 0))
    return np.asarray((patches > 0) & (np.bincount(patches.ravel()) * BLOCK_M**2 > _ROOM_M2)[patches])
