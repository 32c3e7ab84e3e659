"""The still part of a flight's picture: each kind of cell, the fence and the take-off point."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray
from scipy import ndimage

from coverdrone.core.numeric import EIGHT_CONNECTED
from coverdrone.evaluation.replay import Replay
from coverdrone.maps.transform import coarse_kinds
from coverdrone.reports.drawing import INK, rgba_bytes
from coverdrone.world.flight.floor import COVERABLE, DARK_SURFACE, GLASS

_MOST_BLOCKS = 700  # along a side; a larger plan is drawn in blocks of cells, so that each is at least a pixel wide
_FLOOR, _UNCOVERABLE, _LEFT_OUT, _WALL, _DARK, _GLASS = range(6)  # within a block, the last of these wins
_COLOURS = "#ffffff", "#f6cdb8", "#9aa3ad", INK, "#000000", "#1f4bff"
# Beside dark walls, the others and the floor that is not flown must be pale.
_PALE_COLOURS = *_COLOURS[:_LEFT_OUT], "#e3e6ea", "#a9b0b9", *_COLOURS[_DARK:]
_LABELS = {_UNCOVERABLE: "does not count", _DARK: "dark wall", _GLASS: "glass"}
_FENCE = "#c2185b"
_TAKE_OFF = "#ffd400"


class FlownFloor:
    """Its arrays have an entry for each block of `block_cells` × `block_cells`."""

    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self.block_cells = -(-max(replay.episode.plan.free.shape) // _MOST_BLOCKS)
        self._kinds = self._in_blocks(np.maximum, _kinds_of_cell(replay))
        self._colours = _PALE_COLOURS if (self._kinds == _DARK).any() else _COLOURS
        self.bare = rgba_bytes(self._colours)[self._kinds]
        visits = self._in_blocks(np.minimum, replay.first_visits)
        self.first_visits = np.where(self._kinds < _LEFT_OUT, visits, np.inf)

    def _in_blocks(self, choose: np.ufunc, cells: NDArray[Any]) -> NDArray[Any]:
        for axis in range(2):
            cells = choose.reduceat(cells, np.arange(0, cells.shape[axis], self.block_cells), axis=axis)
        return cells

    def keys(self) -> list[Artist]:
        """For the legend: the kinds of cell that are there."""
        there = [kind for kind in _LABELS if (self._kinds == kind).any()]
        return [Patch(color=self._colours[kind], label=_LABELS[kind]) for kind in there]

    def draw_marks(self, axes: Axes) -> list[Artist]:
        surroundings = self._replay.surroundings
        if surroundings is None:
            return []
        x_m, y_m, _ = surroundings.take_off
        star = Line2D([x_m], [y_m], linestyle="", marker="*", markersize=11, color=_TAKE_OFF, markeredgecolor=INK)
        star.set(label="take-off", markeredgewidth=0.6)
        marks: list[Artist] = [axes.add_line(star)]
        if fence := self._replay.pilot.settings.fence:
            import shapely

            from coverdrone.evaluation.fence import fenced_area

            rings = shapely.get_rings(shapely.get_parts(fenced_area(fence, surroundings.take_off)))
            lines = LineCollection([shapely.get_coordinates(ring) for ring in rings], colors=_FENCE, label="fence")
            lines.set(linestyle="--", linewidth=1.4)
            marks.append(axes.add_collection(lines, autolim=False))
        return marks


def _kinds_of_cell(replay: Replay) -> NDArray[np.uint8]:
    plan = replay.episode.plan
    kinds = np.array([_FLOOR, _LEFT_OUT, _WALL], np.uint8)[coarse_kinds(plan)]
    if replay.surroundings:
        cells = replay.surroundings.cells
        kinds[plan.region & (cells & COVERABLE == 0)] = _UNCOVERABLE
        surface = ~plan.free & ndimage.binary_dilation(plan.region, EIGHT_CONNECTED)
        kinds[surface & (cells & DARK_SURFACE > 0)] = _DARK
        kinds[cells & GLASS > 0] = _GLASS
    return kinds
