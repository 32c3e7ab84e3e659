"""The floor that a job is for: what the plan calls floor, in a zone to cover and in none to keep out of."""

import numpy as np
from scipy import ndimage

from coverdrone.core.grid import VISITED
from coverdrone.core.numeric import Mask
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.mapping import FENCED, FREE, OBSTACLE
from coverdrone.onboard.flight.routes import BLOCK_CELLS
from coverdrone.pilots.team.atlas import Atlas
from coverdrone.pilots.team.box import BLOCK_MIDDLES, Box
from coverdrone.pilots.team.brief import Brief, Corners
from coverdrone.pilots.team.chores import Chore, bands

# Each zone is taken to be so much wider, for the doubt in the pose.
_KEEP_OUT_M, _COVER_M = 0.15, 0.1
_EDGE_M = 1.0
_PLAN_SLACK_CELLS = 3  # a real room may be a little larger than it is drawn
_SCRAP_CELLS = 5  # from covered floor
_SCRAP_BLOCKS = -(-_SCRAP_CELLS // BLOCK_CELLS)


class Zones:
    """Making them draws them on the atlas."""

    def __init__(self, atlas: Atlas, brief: Brief) -> None:
        self._atlas = atlas
        self._cover = [self._raster(corners, _COVER_M) for corners in brief.cover]
        self._inside = atlas.new_square(bool)
        self._planned_out = atlas.new_square(bool)
        self.edges = atlas.new_square(bool)
        """The floor just outside the zones to cover. It is drawn as covered, which gives a pilot an edge to follow."""
        for corners in brief.keep_out:
            box, inside = self._raster(corners, _KEEP_OUT_M)
            atlas.draw(box, FENCED * inside)
        for box, inside in self._cover:
            self._inside[box.cells] |= inside
        for corners in brief.cover:
            box, near = self._raster(corners, _EDGE_M)
            self.edges[box.cells] |= near & ~self._inside[box.cells]
            atlas.draw(box, VISITED * self.edges[box.cells])
        if atlas.plan and atlas.plan_box:
            self._planned_out[atlas.plan_box.cells] = ~ndimage.maximum_filter(
                atlas.plan.free, 2 * _PLAN_SLACK_CELLS + 1
            )

    def _raster(self, corners: Corners, margin_m: float) -> tuple[Box, Mask]:
        import shapely

        points_m = self._atlas.to_job.inverse(np.array([complex(*corner) for corner in corners]))
        area = shapely.make_valid(shapely.Polygon(np.column_stack([points_m.real, points_m.imag]))).buffer(margin_m)
        ends = np.array(area.bounds) // CELL_M + (0, 0, 1, 1)
        box = Box(*ends.clip(0, self._atlas.stride).astype(int).tolist())
        centres_m = box.centres_m
        return box, shapely.contains_xy(area, centres_m.real, centres_m.imag)

    def wanted_blocks(self, box: Box) -> Mask:
        wanted: Mask = ~self._planned_out[box.cells][BLOCK_MIDDLES]
        return wanted & self._inside[box.cells][BLOCK_MIDDLES] if self._cover else wanted

    def unfound_m(self) -> list[complex]:
        """With no plan: the middle of each zone to cover in which no floor has been covered."""
        if self._atlas.plan:
            return []
        unfound = [
            (box, inside) for box, inside in self._cover if not (self._atlas.flags[box.cells][inside] & VISITED).any()
        ]
        return [complex(box.centres_m[inside].mean()) for box, inside in unfound if inside.any()]

    def covered_share(self, box: Box, blocks: Mask) -> Chore[float]:
        """Of the floor in these blocks that is covered, or is a scrap beside covered floor."""
        covered_cells = near_cells = 0
        for rows in bands(blocks.shape):
            first, end = max(rows.start - _SCRAP_BLOCKS, 0), rows.stop + _SCRAP_BLOCKS
            flags = self._atlas.flags[box.cells][BLOCK_CELLS * first : BLOCK_CELLS * end]
            floor = flags & (FREE | OBSTACLE) == FREE
            floor &= blocks[first:end].repeat(BLOCK_CELLS, 0).repeat(BLOCK_CELLS, 1)
            covered = floor & (flags & VISITED > 0)
            near = ndimage.binary_dilation(covered, iterations=_SCRAP_CELLS, mask=floor)
            own_rows = slice(BLOCK_CELLS * (rows.start - first), BLOCK_CELLS * (rows.stop - first))
            covered_cells += int(covered[own_rows].sum())
            near_cells += int(near[own_rows].sum())
            yield blocks[rows].size
        return covered_cells / max(near_cells, 1)
