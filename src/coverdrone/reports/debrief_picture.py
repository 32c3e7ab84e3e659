"""A logged flight on the map that it sensed."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch, Polygon

from coverdrone.core.units import CELL_M
from coverdrone.core.zones import Fence
from coverdrone.missions.replay import Debrief
from coverdrone.reports.drawing import INK, house_style, png

_PLOT_INCHES = 7.5
_MOST_PIXELS = 1500  # along a side; a larger map is thinned
_UNSEEN = "#d9dde2"
_PATH = "#14306b"
_FENCE = "#8a3ffc"
_ALERT = "#e8383d"


@house_style()
def debrief_picture(flight: Debrief) -> bytes:
    floor = flight.floor
    layers = {
        "seen, out of reach": ("#ffffff", floor.free),
        "covered": ("#a5dccd", floor.covered),
        "missed": ("#ffab40", floor.missed),
        "open edge": (_ALERT, floor.open_edge),
        "wall": (INK, floor.walls),
    }
    thinned = (slice(None, None, max(floor.free.shape) // _MOST_PIXELS + 1),) * 2
    pixels = np.tile(to_rgba_array(_UNSEEN), (*floor.free[thinned].shape, 1))
    for colour, mask in layers.values():
        pixels[mask[thinned]] = to_rgba_array(colour)
    (west_m, south_m) = floor.origin_m
    size_m = np.array(floor.free.shape[::-1]) * CELL_M
    width_in, height_in = _PLOT_INCHES * size_m / size_m.max()
    figure = Figure(figsize=(max(width_in + 1, 7), height_in + 1.3))
    axes = figure.subplots()
    extent = west_m, west_m + size_m[0], south_m, south_m + size_m[1]
    axes.imshow(pixels, origin="lower", extent=extent, interpolation="nearest")
    axes.set(autoscale_on=False, xlabel="x (m), where the nose pointed at take-off", ylabel="y (m)")

    path_m = flight.poses[:, :2]
    marks = axes.plot(*path_m.T, color=_PATH, linewidth=0.6, label="path")
    marks += axes.plot(*path_m[0], "^", color=_PATH, markeredgecolor="white", markersize=9, label="start")
    marks += axes.plot(*path_m[-1], "v", color="white", markeredgecolor=_PATH, markersize=8, label="end")
    if floor.openings:
        places_m = np.array([opening[:2] for opening in floor.openings]).T
        marks += axes.plot(*places_m, "X", color=_ALERT, markeredgecolor="white", markersize=11, label="opening")
    if flight.closest:
        marks += axes.plot(*path_m[flight.closest.tick], "o", color=_ALERT, fillstyle="none", label="closest approach")
    keys = [Patch(facecolor=colour, edgecolor=INK, label=name) for name, (colour, mask) in layers.items() if mask.any()]
    keys += [Patch(facecolor=_UNSEEN, edgecolor=INK, label="unseen")]
    if fence := flight.log.header.fence:
        keys.append(_draw_fence(axes, fence))
    figure.legend(handles=[*keys, *marks], loc="outside lower center", ncols=4)
    return png(figure)


def _draw_fence(axes: Axes, fence: Fence) -> Patch:
    """Returns one of its outlines, for the legend."""
    outlines = [Circle((0, 0), fence.radius_m), *(Polygon(each) for each in (fence.stay_in, *fence.keep_out) if each)]
    for outline in outlines:
        outline.set(fill=False, edgecolor=_FENCE, linestyle="--", linewidth=1.3, label="fence")
        axes.add_artist(outline)
    return outlines[0]
