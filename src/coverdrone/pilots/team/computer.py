"""A lone drone's computer, with what a job adds round its stages.

    perceive → traffic → dispatcher → (the pilot decides) → command → localiser → misfit

It begins on a blank map of its own, and hovers until its first look round has shown where it is. Only then does it
*join* the atlas, so that a wrong mark spoils nothing.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from coverdrone.core.drone import TICK_S
from coverdrone.core.grid import VISITED
from coverdrone.core.reading import Setpoint
from coverdrone.core.rigid import Rigid
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.computer import FlightComputer, KnownMap
from coverdrone.onboard.flight.control import GO_TO, SHIELDED_SETPOINT
from coverdrone.onboard.flight.estimation import spin_sign
from coverdrone.onboard.flight.mapping import FREE, TRAIL
from coverdrone.onboard.flight.mission import EXPLORING, LANDING, MISFIT, RETURNING, SETTLING, enter
from coverdrone.onboard.flight.settings import COURSES, FlightSettings
from coverdrone.onboard.keeper import RIM_CELLS
from coverdrone.pilots.team.atlas import Atlas
from coverdrone.pilots.team.box import Box
from coverdrone.pilots.team.dispatcher import Dispatcher
from coverdrone.pilots.team.localiser import MATCH_TICKS, Localiser
from coverdrone.pilots.team.misfit import FitWatch
from coverdrone.pilots.team.stages import Points
from coverdrone.pilots.team.traffic import Traffic
from coverdrone.pilots.team.zones import Zones

_FIRST_LOOK_DEG, _LONGEST_FIRST_LOOK_S = 270.0, 4.0
# A teammate that is not heard for so many of this drone's ticks has its share taken, and later is taken to be down.
_ABSENT_TICKS, _DOWN_TICKS, _CLIMBING_TICKS = 30, 80, 200
_GUESS_TICKS = 10
_SECOND_CELLS = 10  # flown between two matches
_TRAIL_CELLS = 2  # to each side of the path, on the way back from a misfit


class TeamComputer(FlightComputer):
    def __init__(
        self, settings: FlightSettings, atlas: Atlas, zones: Zones, mark: Rigid, team: list["TeamComputer"]
    ) -> None:
        """It adds itself to the `team`."""
        super().__init__(settings, drones=1)
        self.restart(0)
        self._atlas, self._given_mark, self._team = atlas, mark, team
        self._number = len(team)
        team.append(self)
        self._take_blank_layers()
        self.layout["stride"] = atlas.stride
        params = self.state.params[0]
        if not settings.fence:  # which keeps it on the atlas, and has the shield heed the zones
            params["fence_radius_m"] = atlas.side * CELL_M if atlas.plan_box else atlas.range_m
        self._own = self.state.stages[0]
        self._mission, self._control = self._own["mission"], self._own["control"]
        self._spin_dps = float(params["turning"]["spin_dps"])
        look_s = min(_FIRST_LOOK_DEG / self._spin_dps, _LONGEST_FIRST_LOOK_S) if self._spin_dps else 0
        self._match_tick = round(max(look_s + 2 * settings.drone.lag_s, params["turning"]["first_look_s"], 1) / TICK_S)
        self._first_match_tick = self._match_tick
        self.dispatcher, self.traffic = (
            Dispatcher(atlas, zones, self),
            Traffic(self, self._number, mark.shift_m, bool(atlas.plan)),
        )
        self.localiser: Localiser | None = None
        self.watch: FitWatch | None = None
        self.ticks = 0
        self.has_joined = self.has_left = False
        self.path_m: list[complex] = []  # on the atlas, while it covers
        self._own_path_m: list[complex] = []  # as its SLAM alone has it
        self._heard: dict[int, tuple[int, int]] = {}  # of each teammate: its tick when last heard, and this one's
        self._first_odometry = Rigid()

    def _take_blank_layers(self) -> None:
        names = *self.layers, "shunning"
        layers: dict[str, Any] = {name: self._atlas.new_layer(getattr(self.state, name).dtype) for name in names}
        self.state = self.state._replace(**layers)

    def make_room(self, cells: int = 0) -> None:
        """The atlas is sized once."""
        if not self.state.maps.size:
            super().make_room(cells)

    def span_with(self, x_m: float, y_m: float) -> int:
        return 0

    def perceive(self, i: int) -> bool:
        is_due = super().perceive(i)
        self.ticks += 1
        if not self.localiser:
            self._take_off()
        if not self.has_joined:
            return self._look_round()
        self.traffic.note_place()
        silences = {other: self._silence_of(other) for other in self._team if other is not self}
        aloft = [
            other for other, ticks in silences.items() if ticks < (_DOWN_TICKS if other.ticks else _CLIMBING_TICKS)
        ]
        self.permitted[:] = True
        lay_by_m = self.traffic.keep_apart([other.traffic for other in aloft])
        if not self.has_left:
            self.dispatcher.steer(is_due, [other.dispatcher for other in aloft if silences[other] < _ABSENT_TICKS])
        if lay_by_m is not None:
            self._control["target_x_m"], self._control["target_y_m"] = lay_by_m.real, lay_by_m.imag
            return self._take_over(GO_TO)
        if self.dispatcher.is_exploring and not self.dispatcher.ways:  # its first measurement of a large building
            return self._look_round()
        self.state.masks[:, :COURSES] &= self.permitted
        return is_due

    def command(self, i: int, option: int) -> Setpoint:
        setpoint = super().command(i, option)
        if not self.has_left and self._mission["phase"] != LANDING:
            self._localise()
        return setpoint

    @property
    def is_down(self) -> bool:
        """Whether a teammate has given up hearing from it."""
        return any(other._silence_of(self) >= _DOWN_TICKS for other in self._team if other is not self)

    def _silence_of(self, other: "TeamComputer") -> int:
        if self._heard.get(other._number, (-1,))[0] != other.ticks:
            self._heard[other._number] = other.ticks, self.ticks
        return self.ticks - self._heard[other._number][1]

    def _take_off(self) -> None:
        self._first_odometry = Rigid.of_pose(*super().pose)
        self.localiser = Localiser(self._atlas, self, self._number, self._given_mark)
        self.watch = FitWatch(self._atlas, self.localiser)
        self._set_home(self._given_mark)
        self._fit_box()

    def _set_home(self, mark: Rigid) -> None:
        self._mission["home_x_m"], self._mission["home_y_m"], self._mission["home_heading_deg"] = mark.pose

    def _fit_box(self) -> None:
        box, atlas = self.boxes[0], self._atlas
        assert self.localiser
        atlas.include(self.localiser.pose.shift_m, int(self.layout["reach_cells"][0]) + RIM_CELLS + _SECOND_CELLS)
        box["west"], box["south"], box["east"], box["north"] = atlas.box

    def _take_over(self, option: int) -> bool:
        """For this tick, in place of the pilot. Any route is kept."""
        self._control["option"], self._control["option_ticks"] = option, 1
        self._own["travel"]["anchored_ticks"] = 0
        return False

    def _look_round(self) -> bool:
        if self._mission["phase"] != EXPLORING:
            return False
        yaw_rate_dps = self._spin_dps * spin_sign(float(self._own["motion"]["airborne_s"]))
        self.state.setpoints[0] = 0, 0, yaw_rate_dps, SERVO_AHEAD_DEG, False
        return self._take_over(SHIELDED_SETPOINT)

    def _localise(self) -> None:
        localiser, watch = self.localiser, self.watch
        assert localiser and watch
        localiser.take_hits()
        watch.ponder()
        if self._atlas.plan and self.ticks < self._first_match_tick and self.ticks % _GUESS_TICKS == 0:
            localiser.guess()
        if self.ticks >= self._match_tick:
            self._match_tick += MATCH_TICKS
            if watch.is_suspect and self._atlas.plan:
                localiser.doubt_everything()
            fresh = localiser.match()
            watch.judge(fresh, is_first_look=not self.has_joined)
            if not (self.has_joined or watch.is_suspect):
                self._join()
            if self.has_joined:
                localiser.keep(fresh[: 0 if watch.is_suspect else None])
            self._set_home(localiser.mark)
            self._fit_box()
        if self.has_joined:
            place_m = localiser.pose.shift_m
            self.path_m.append(place_m)
            self._own_path_m.append(localiser.to_atlas.inverse(place_m))
        if watch.is_misfit:
            self._leave()

    def _join(self) -> None:
        atlas, place = self._atlas, self._own["place"]
        place["axis_x"], place["axis_y"] = atlas.axis.real, atlas.axis.imag
        self.state = self.state._replace(maps=atlas.maps, crowding=atlas.crowding, glass=atlas.glass)
        self.has_joined = True

    def _leave(self) -> None:
        """Go home by its own trail, on a blank map."""
        atlas, mission = self._atlas, self._mission
        assert self.localiser
        self.has_left = True
        enter(mission, RETURNING if self.has_joined else SETTLING, MISFIT)
        mission["ending"] = MISFIT
        if not self.has_joined:
            return
        self._take_blank_layers()
        self._own["route"]["path_cells"] = self._own["route"]["is_searching"] = 0
        _draw_trail(atlas.square(self.state.maps), self.localiser.to_atlas(np.array(self._own_path_m)))
        self._set_home(Rigid(self.localiser.to_atlas(self._own_path_m[0])))

    @property
    def _best_pose(self) -> Rigid:
        return self.localiser.guessed @ self.localiser.pose if self.localiser else self._given_mark

    @property
    def job_pose(self) -> tuple[float, float, float]:
        return (self._atlas.to_job @ self._best_pose).pose

    @property
    def _to_pose_frame(self) -> Rigid:
        if self._atlas.plan_box:
            return self._atlas.to_job
        return self._first_odometry @ (self.localiser.mark if self.localiser else self._given_mark).inverse

    @property
    def pose(self) -> tuple[float, float, float]:
        """In the plan's frame, or with no plan in the odometry's first."""
        return (self._to_pose_frame @ self._best_pose).pose

    def known_map(self) -> KnownMap:
        """In the frame of `pose`."""
        return _resampled(super().known_map(), self._to_pose_frame)


def _draw_trail(flags: NDArray[np.uint16], path_m: Points) -> None:
    across = np.arange(-_TRAIL_CELLS, _TRAIL_CELLS + 1)
    cells = (np.array([path_m.imag, path_m.real]) / CELL_M).astype(int)
    rows, columns = cells.clip(_TRAIL_CELLS, len(flags) - _TRAIL_CELLS - 1)
    flags[rows[:, None, None] + across[:, None], columns[:, None, None] + across] = FREE | VISITED
    flags[rows, columns] |= TRAIL


def _resampled(known: KnownMap, move: Rigid) -> KnownMap:
    placed, (rows, columns) = move @ Rigid(complex(*known.origin_m)), known.free.shape
    corners = placed(np.array([0, columns, 1j * rows, columns + 1j * rows]) * CELL_M) / CELL_M
    box = Box(*(math.floor(end(part)) for end in (min, max) for part in (corners.real, corners.imag)))
    cells = placed.inverse(box.centres_m) / CELL_M - (0.5 + 0.5j)
    free, walls = (
        ndimage.map_coordinates(mask, [cells.imag, cells.real], order=0) for mask in (known.free, known.walls)
    )
    return KnownMap((box.corner_m.real, box.corner_m.imag), free, walls)
