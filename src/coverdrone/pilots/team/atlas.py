"""The map that a team shares: begun from the plan and the earlier sorties, and drawn on by every drone at once.

It is laid out as a lone drone's map is, and sized once. Its frame is the plan's grid, or else the job's, shifted by
whole cells so that each layer is also a plain array indexed [y, x]. Only the part that is written takes any memory.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from coverdrone.core.errors import InputError
from coverdrone.core.grid import Grid
from coverdrone.core.rigid import Rigid
from coverdrone.core.units import CELL_M, LONGEST_SIDE_M
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.flight.mapping import MAPPING, Chart, mapping_params
from coverdrone.onboard.flight.routes import BLOCK_CELLS
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.flight.sight import sight_table
from coverdrone.onboard.keeper import STAGGER_CELLS, sparse_zeros
from coverdrone.onboard.team.drawing import draw_flags
from coverdrone.onboard.team.surfaces import SURFEL
from coverdrone.pilots.team.box import Box
from coverdrone.pilots.team.brief import Mark
from coverdrone.pilots.team.survey import Survey

_RIM_CELLS = 90  # past the furthest that a drone may fly, for what it sees from there
_FARTHEST_M = 300.0  # from its mark with no plan, however large the battery
_BOX_STEP_CELLS = 4 * BLOCK_CELLS


class Atlas:
    """Blank, with room for the plan, or else for the earlier sorties and all that a battery can reach."""

    def __init__(
        self, plan: FloorPlan | None, earlier: Survey | None, marks: Sequence[Mark], settings: FlightSettings
    ) -> None:
        drone = settings.drone
        self.plan = plan
        self.earlier = earlier
        self.range_m = min((drone.endurance_s or math.inf) * drone.speed_mps / 2, _FARTHEST_M)
        low, high = (np.zeros(2, int), np.array(plan.free.shape[::-1])) if plan else self._extent(marks)
        self.side = 1 << (int((high - low).max()) + 2 * _RIM_CELLS + STAGGER_CELLS).bit_length()
        self.stride = self.side - STAGGER_CELLS
        west, south = (self.stride // 2 - (low + high) // 2).tolist()
        origin = Rigid.of_pose(*plan.frame.origin_m, math.degrees(plan.frame.yaw_rad)) if plan else Rigid()
        self.to_job = origin @ Rigid(-complex(west, south) * CELL_M)
        self.plan_box = Box.at(west, south, plan.free.shape) if plan else None
        self.box = self.plan_box or Box(*[self.stride // 2] * 4)
        """It holds all that is known."""
        for mark in marks:
            self.include(self.from_job(mark).shift_m, 1)

        # The layers of a drone's own map.
        self.maps, self.crowding, self.glass = (
            self.new_layer(np.uint16),
            self.new_layer(np.uint16),
            self.new_layer(np.int8),
        )
        self.flags = self.square(self.maps)
        mapping = mapping_params(drone, sight_table(drone), forget_visits=False)
        self.chart = Chart(Grid(self.maps[0], self.stride), self.crowding[0], MAPPING.copy()[0], mapping[0])
        # What the hits have shown.
        self.surfels = self.new_square(SURFEL)
        self.tallies = sparse_zeros((self.stride, 2 * self.stride), np.dtype(np.uint8)).reshape(self.stride, -1, 2)
        self.axis = 0j  # the building's first, once it is known
        # The plan alone, which no sensor changes.
        self.planned_walls = Grid(self.new_layer(np.uint8)[0], self.stride)
        self.closeness = self.new_square(np.float32)

    def _extent(self, marks: Sequence[Mark]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The least and the greatest cell, as x and y."""
        places_m = np.array(marks)[:, :2]
        corners_m = [*(places_m - self.range_m), *(places_m + self.range_m)]
        if self.earlier:
            origin_m = np.array(self.earlier.frame.origin_m)
            corners_m += [origin_m, origin_m + np.array(self.earlier.floor.shape[::-1]) * CELL_M]
        if np.ptp(corners_m, axis=0).max() > LONGEST_SIDE_M + _FARTHEST_M:
            raise InputError("the marks are too far from the floor that this job has mapped")
        cells = np.round(np.array(corners_m) / CELL_M).astype(int)
        return cells.min(axis=0), cells.max(axis=0)

    def new_layer(self, dtype: DTypeLike) -> NDArray[Any]:
        """As kernels take it, for one drone."""
        return sparse_zeros((1, self.side**2), np.dtype(dtype))

    def new_square(self, dtype: DTypeLike) -> NDArray[Any]:
        return sparse_zeros((self.stride, self.stride), np.dtype(dtype))

    def square(self, layer: NDArray[Any]) -> NDArray[Any]:
        """A view that is indexed [y, x]."""
        return layer.ravel()[: self.stride**2].reshape(self.stride, self.stride)

    def from_job(self, mark: Mark) -> Rigid:
        return self.to_job.inverse @ Rigid.of_pose(*mark)

    def box_of(self, survey: Survey) -> Box:
        corner = self.to_job.inverse(complex(*survey.frame.origin_m)) / CELL_M
        return Box.at(round(corner.real), round(corner.imag), survey.floor.shape)

    def include(self, place_m: complex, reach_cells: int) -> None:
        """Widen `box`. It grows in steps, and is always a whole number of blocks."""
        column = int(place_m.real / CELL_M)
        row = int(place_m.imag / CELL_M)
        box = self.box
        lows = min(box.west, column - reach_cells), min(box.south, row - reach_cells)
        highs = max(box.east, column + reach_cells), max(box.north, row + reach_cells)
        steps = [end // _BOX_STEP_CELLS for end in lows] + [-(-end // _BOX_STEP_CELLS) for end in highs]
        self.box = Box(*(min(max(step, 1), self.stride // _BOX_STEP_CELLS - 1) * _BOX_STEP_CELLS for step in steps))

    def draw(self, box: Box, flags: NDArray[Any]) -> None:
        """Add flags to the map."""
        draw_flags(self.chart, box.west, box.south, np.ascontiguousarray(flags, np.uint16))

    def was_covered(self, place_m: complex) -> bool:
        """By an earlier sortie."""
        if not self.earlier:
            return False
        cell = (place_m - self.box_of(self.earlier).corner_m) / CELL_M
        covered = self.earlier.covered
        is_within = 0 <= cell.imag < covered.shape[0] and 0 <= cell.real < covered.shape[1]
        return is_within and bool(covered[int(cell.imag), int(cell.real)])
