"""The map that a team shares: begun from the plan and the earlier sorties, and drawn on by every drone at once.

It is laid out as a lone drone's map is, and sized once. Its frame is the plan's grid, or else the job's, shifted by
whole cells so that each layer is also a plain array indexed [y, x].
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from coverdrone.core.drone import FlightDrone
from coverdrone.core.grid import BLOCKED, VISITED, Grid
from coverdrone.core.jit import Records
from coverdrone.core.rigid import Rigid
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.mapping import FENCED, FREE, MAPPING, OBSTACLE, Chart
from coverdrone.onboard.flight.routes import BLOCK_CELLS
from coverdrone.onboard.keeper import STAGGER_CELLS, sparse_zeros
from coverdrone.onboard.team.drawing import draw_flags
from coverdrone.onboard.team.surfaces import SURFEL
from coverdrone.pilots.team import memory, prior
from coverdrone.pilots.team.brief import MARK_ERROR_M, Brief, Corners, Mark
from coverdrone.pilots.team.survey import Mask, Survey

_RIM_CELLS = 90  # past the furthest that a drone may fly, for what it sees from there
_FARTHEST_M = 200.0  # from its mark with no plan, however large the battery
_BOX_STEP_CELLS = 8 * BLOCK_CELLS
_KEEP_OUT_M = 0.15  # a zone is drawn so much wider, for the doubt in the pose
_ZONE_EDGE_M = (
    1.0  # round a zone to cover, this much floor is drawn as covered, which gives the pilot an edge to follow
)
_SCRAP_CELLS = 5
_PLAN_SLACK_CELLS = 3  # a real room may be a little larger than it is drawn


class Box(NamedTuple):
    """Cells of the atlas. The ends are not part of it."""

    west: int
    south: int
    east: int
    north: int

    @classmethod
    def at(cls, west: int, south: int, shape: tuple[int, ...]) -> "Box":
        return cls(west, south, west + shape[1], south + shape[0])

    @property
    def cells(self) -> tuple[slice, slice]:
        return np.s_[self.south : self.north, self.west : self.east]

    @property
    def blocks(self) -> tuple[slice, slice]:
        return Box(*(side // BLOCK_CELLS for side in self)).cells

    def near(self, place_m: complex, reach_m: float) -> "Box":
        """The part of it that is."""
        low, high = ((place_m + way * reach_m * (1 + 1j)) / CELL_M for way in (-1, 1))
        west, south = max(self.west, int(low.real)), max(self.south, int(low.imag))
        return Box(west, south, min(self.east, int(high.real)), min(self.north, int(high.imag)))

    @property
    def corner_m(self) -> complex:
        return complex(self.west, self.south) * CELL_M

    @property
    def centres_m(self) -> NDArray[np.complex128]:
        rows, columns = np.ogrid[self.cells]
        return np.asarray((columns + 0.5 + 1j * (rows + 0.5)) * CELL_M)


class Atlas:
    def __init__(
        self, brief: Brief, survey: Survey | None, marks: Sequence[Mark], drone: FlightDrone, mapping: Records
    ) -> None:
        """`mapping` is that stage's parameters."""
        self.brief = brief
        self.range_m = min((drone.endurance_s or math.inf) * drone.speed_mps / 2, _FARTHEST_M)
        self._lay_out(survey, marks)
        self.maps, self.crowding = self.new_layer(np.uint16), self.new_layer(np.uint16)
        self.glass = self.new_layer(np.int8)
        self.flags = self.square(self.maps)
        self.surfels = sparse_zeros((self.stride, self.stride), SURFEL)
        self.tallies = sparse_zeros((self.stride, 2 * self.stride), np.dtype(np.uint8)).reshape(self.stride, -1, 2)
        self.planned_walls = Grid(self.new_layer(np.uint8)[0], self.stride)
        self.axis = 0j  # the building's first, once a drone has found it
        self._mapping = mapping.copy()
        self._mapping["stride"] = self.stride

        self.box = self.plan_box or Box(*[self.stride // 2] * 4)
        for mark in marks:
            self.include(self.from_job(mark).shift_m, 1)
        if survey:
            memory.recall(self, survey)
        if brief.plan and self.plan_box:
            self._draw_plan(brief.plan.free, self.plan_box, marks, is_new=survey is None)
        self._draw_zones()
        self._survey = survey

    def _lay_out(self, survey: Survey | None, marks: Sequence[Mark]) -> None:
        if plan := self.brief.plan:
            origin = Rigid.of_pose(*plan.frame.origin_m, math.degrees(plan.frame.yaw_rad))
            low, high = np.zeros(2, int), np.array(plan.free.shape[::-1])
        else:
            origin, places_m = Rigid(), np.array(marks)[:, :2]
            corners_m = [*(places_m - self.range_m), *(places_m + self.range_m)]
            if survey:
                corners_m += [
                    survey.frame.origin_m,
                    np.add(survey.frame.origin_m, np.array(survey.floor.shape[::-1]) * CELL_M),
                ]
            low, high = (np.round(end(corners_m, axis=0) / CELL_M).astype(int) for end in (np.min, np.max))
        span_cells = memory.checked_span(int((high - low).max()))
        self.side = 1 << (span_cells + 2 * _RIM_CELLS + STAGGER_CELLS).bit_length()
        self.stride = self.side - STAGGER_CELLS
        west, south = (self.stride // 2 - (low + high) // 2).tolist()
        self.to_job = origin @ Rigid(-complex(west, south) * CELL_M)
        self.plan_box = Box.at(west, south, plan.free.shape) if plan else None

    def new_layer(self, dtype: type) -> NDArray[Any]:
        return sparse_zeros((1, self.side**2), np.dtype(dtype))

    def square(self, layer: NDArray[Any]) -> NDArray[Any]:
        """A view that is indexed [y, x]."""
        return layer.ravel()[: self.stride**2].reshape(self.stride, self.stride)

    def from_job(self, mark: Mark) -> Rigid:
        return self.to_job.inverse @ Rigid.of_pose(*mark)

    def include(self, place_m: complex, reach_cells: int) -> None:
        """Widen `box`, which holds all that is known. It grows in steps, and is always a whole number of blocks."""
        column, row, box = int(place_m.real / CELL_M), int(place_m.imag / CELL_M), self.box
        lows = min(box.west, column - reach_cells), min(box.south, row - reach_cells)
        highs = max(box.east, column + reach_cells), max(box.north, row + reach_cells)
        ends = [end // _BOX_STEP_CELLS for end in lows] + [-(-end // _BOX_STEP_CELLS) for end in highs]
        self.box = Box(*(min(max(end, 1), self.stride // _BOX_STEP_CELLS - 1) * _BOX_STEP_CELLS for end in ends))

    def draw(self, box: Box, flags: NDArray[Any]) -> None:
        """Add flags to the map."""
        chart = Chart(Grid(self.maps[0], self.stride), self.crowding[0], MAPPING.copy()[0], self._mapping[0])
        draw_flags(chart, box.west, box.south, np.ascontiguousarray(flags, np.uint16))

    def _draw_plan(self, free: Mask, box: Box, marks: Sequence[Mark], is_new: bool) -> None:
        """The map of a later sortie has the plan in it already, as the sensors have corrected it."""
        places_m = [self.from_job(mark).shift_m - box.corner_m for mark in marks]
        floor = prior.floor_round(free, places_m)
        rimmed = Box(box.west - 1, box.south - 1, box.east + 1, box.north + 1)
        flags, echoes = prior.planned_flags(np.pad(floor, 1), np.pad(free, 1))
        is_blank = self.flags[rimmed.cells] == 0
        self.draw(rimmed, flags * is_blank | np.pad(np.zeros_like(free, np.uint16), 1, constant_values=FENCED))
        self.square(self.glass)[rimmed.cells][is_blank] = echoes[is_blank]
        self.square(self.planned_walls.cells)[rimmed.cells] = BLOCKED * np.pad(~free, 1, constant_values=True)
        prior.lay_surfels(self.surfels[box.cells], free, box.corner_m)
        self.axis = self.axis or prior.first_axis(free)
        self.closeness = sparse_zeros((self.stride, self.stride), np.dtype(np.float32))
        self.closeness[box.cells] = prior.closeness(free)

    def _draw_zones(self) -> None:
        self.zone_edge: list[tuple[Box, Mask]] = []
        for corners in self.brief.keep_out:
            box, inside = self._raster([corners], _KEEP_OUT_M)
            self.draw(box, FENCED * inside)
        self._unwanted = sparse_zeros((self.stride, self.stride), np.dtype(bool))
        self._zoned = sparse_zeros((self.stride, self.stride), np.dtype(bool))
        for corners in self.brief.cover:
            box, inside = self._raster([corners], MARK_ERROR_M)
            self._zoned[box.cells] |= inside
        for corners in self.brief.cover:
            box, near = self._raster([corners], _ZONE_EDGE_M)
            edge = near & ~self._zoned[box.cells] & (self.flags[box.cells] & VISITED == 0)
            self.draw(box, VISITED * edge)
            self.zone_edge.append((box, edge))
        if self.brief.plan and self.plan_box:
            self._unwanted[self.plan_box.cells] = ~ndimage.maximum_filter(
                self.brief.plan.free, 2 * _PLAN_SLACK_CELLS + 1
            )

    def _raster(self, polygons: Sequence[Corners], margin_m: float) -> tuple[Box, Mask]:
        import shapely

        points_m = self.to_job.inverse(np.array([complex(*corner) for corner in polygons[0]]))
        area = shapely.make_valid(shapely.Polygon(np.column_stack([points_m.real, points_m.imag]))).buffer(margin_m)
        ends = np.array(area.bounds) // CELL_M + (0, 0, 1, 1)
        box = Box(*ends.clip(0, self.stride).astype(int).tolist())
        centres_m = box.centres_m
        return box, shapely.contains_xy(area, centres_m.real, centres_m.imag)

    def wanted_blocks(self, box: Box) -> Mask:
        """Those in a zone to cover, where the plan has floor."""
        middles = np.s_[BLOCK_CELLS // 2 :: BLOCK_CELLS, BLOCK_CELLS // 2 :: BLOCK_CELLS]
        wanted: Mask = ~self._unwanted[box.cells][middles]
        return wanted & self._zoned[box.cells][middles] if self.brief.cover else wanted

    def covered_share(self, box: Box, blocks: Mask) -> float:
        """Of the floor in these blocks that is covered, or is a scrap beside covered floor."""
        flags = self.flags[box.cells]
        floor = (flags & (FREE | OBSTACLE) == FREE) & blocks.repeat(BLOCK_CELLS, 0).repeat(BLOCK_CELLS, 1)
        covered = floor & (flags & VISITED > 0)
        near = ndimage.binary_dilation(covered, iterations=_SCRAP_CELLS, mask=floor)
        return int(covered.sum()) / max(int(near.sum()), 1)

    def box_of(self, survey: Survey) -> Box:
        corner = self.to_job.inverse(complex(*survey.frame.origin_m)) / CELL_M
        return Box.at(round(corner.real), round(corner.imag), survey.floor.shape)

    def was_covered(self, place_m: complex) -> bool:
        """By an earlier sortie."""
        if not self._survey:
            return False
        cell, covered = (place_m - self.box_of(self._survey).corner_m) / CELL_M, self._survey.covered
        is_within = 0 <= cell.imag < covered.shape[0] and 0 <= cell.real < covered.shape[1]
        return is_within and bool(covered[int(cell.imag), int(cell.real)])
