"""A picture of a floor plan as it will be flown."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, MultipleLocator
from matplotlib.transforms import Affine2D

from coverdrone.core.units import CELL_M
from coverdrone.maps.plan import Backdrop
from coverdrone.reports.drawing import caption, draw_backdrop, house_style, png, rgba_bytes
from coverdrone.reports.plan_floor import CountedFloor

_COLOURS = ("#cfe5f7", "#c9508a", "#f0a030", "#39404a")  # in the order of `CountedFloor.kinds`
_PLOT_INCHES = 8.0
_DPI = 130
_MOST_GRID_LINES = 25


@house_style()
def plan_picture(floor: CountedFloor) -> bytes:
    """A PNG whose axes are the map's own frame, so that a `--start` point can be read off it."""
    plan = floor.plan
    width_m, height_m = plan.size_m
    grid_to_map = Affine2D().rotate(plan.frame.yaw_rad).translate(*plan.frame.origin_m)
    corners_m = grid_to_map.transform([(x, y) for x in (0, width_m) for y in (0, height_m)])
    if drawing := plan.backdrop:
        corners_m = np.array([drawing.origin_m, np.add(drawing.origin_m, drawing.size_m)])
    low_m, high_m = corners_m.min(axis=0), corners_m.max(axis=0)
    width_in, height_in = _PLOT_INCHES * (high_m - low_m) / max(high_m - low_m)

    figure = Figure(figsize=(max(width_in + 1, 7), height_in + 1.8), dpi=_DPI)
    axes = figure.subplots()
    step = math.ceil(max(plan.free.shape) / (_PLOT_INCHES * _DPI))
    kinds = floor.kinds(step, step)
    colours = rgba_bytes(_COLOURS)
    if drawing:
        colours[-1] = 0  # the outside stays blank
    axes.imshow(
        colours[kinds],
        origin="lower",
        extent=(0, kinds.shape[1] * step * CELL_M, 0, kinds.shape[0] * step * CELL_M),
        transform=grid_to_map + axes.transData,
    )
    if drawing:
        _lay_over(axes, drawing)
    axes.set(xlim=(low_m[0], high_m[0]), ylim=(low_m[1], high_m[1]), xlabel="x (m)", ylabel="y (m)")
    axes.ticklabel_format(useOffset=False, style="plain")
    figure.suptitle(caption(plan.name))

    flown_m2 = plan.region_m2
    left_out_m2 = np.count_nonzero(plan.free) * CELL_M**2 - flown_m2
    labels = (
        f"coverable in flight, {floor.coverable_m2:,.1f} m² of {flown_m2:,.1f} m²",
        f"too tight for the drone to reach, {abs(flown_m2 - floor.coverable_m2):,.1f} m²",
        f"left out, {left_out_m2:,.1f} m²",
        "wall or window" if drawing else "wall or unknown",
    )
    patches = [Patch(facecolor=colour, edgecolor=_COLOURS[-1]) for colour in _COLOURS]
    figure.legend(patches, labels, loc="outside lower center", ncols=2)
    return png(figure)


def _lay_over(axes: Axes, drawing: Backdrop) -> None:
    """The drawing, and a grid to read marks and zones off."""
    draw_backdrop(axes, drawing, _COLOURS[-1])
    grid_m = MaxNLocator(_MOST_GRID_LINES, steps=[1, 2, 5, 10]).tick_values(0, max(drawing.size_m))[1]
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MultipleLocator(grid_m))
    axes.grid(color="#1f6fb2", alpha=0.3, linewidth=0.5)
