"""The pictures of a job, all on one view of its floor, and sized for a printed page."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Patch, Polygon
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray

from coverdrone.core.numeric import Floats
from coverdrone.core.units import CELL_M
from coverdrone.maps.cells import centres_m
from coverdrone.maps.regions import bounds
from coverdrone.reports.drawing import INK, draw_backdrop, house_style, png, rgba_bytes
from coverdrone.reports.job.changes import Change
from coverdrone.reports.job.floor import OUT_OF_REACH, Fate, FloorAccount
from coverdrone.reports.job.tables import MOST_LISTED, change_letters

_PLOT_INCHES = 6.4, 4.2  # at most, so that the first picture fits the first page
_TALL_PLOT_INCHES = 6.4, 7.4  # for a large floor, which gets a page of its own
_LARGE_M = 25
_DOTS_PER_INCH = 200
_BAR_INCHES = 0.16
_RIM_CELLS = 3  # of wall round the floor
_MARGIN_M = 0.3
_MOST_CELLS = 2000  # along a side; a larger floor is thinned
_ZONE = "#0b57d0"
_ALERT = "#d7191c"
_BARE_FLOOR = "#eef0f3"
_COLOURS = {  # they differ in lightness too, for a grey printer
    Fate.UNKNOWN: "#ffffff",
    Fate.WALL: INK,
    Fate.NOT_ASKED: _BARE_FLOOR,
    Fate.COVERED: "#b4e2d5",
    Fate.MISSED: "#f58518",
    Fate.TOO_NARROW: "#8465b8",
    Fate.SHUT_OFF: "#a3acb8",
    Fate.KEPT_OUT: "#f3b3c3",
}
_BARE = "#ffffff", INK, _BARE_FLOOR
_CHANGES = {"obstacle added": "#f58518", "door shut": _ALERT, "wall or obstacle gone": "#2f9be0"}
_MOST_SORTIE_KEYS = 8
_MOST_TAGS = 100


class FloorView:
    """A figure whose axes are the job's frame."""

    def __init__(self, floor: FloorAccount) -> None:
        self._floor = floor
        rows, columns = bounds(floor.fates > Fate.WALL, _RIM_CELLS)
        self._box = rows, columns = (
            slice(*rows.indices(len(floor.fates))),
            slice(*columns.indices(floor.fates.shape[1])),
        )
        corners_m = centres_m(floor.frame, [[rows.start], [rows.stop - 1]], [columns.start, columns.stop - 1])
        low_m = corners_m.min(axis=(0, 1)) - _MARGIN_M
        high_m = corners_m.max(axis=(0, 1)) + _MARGIN_M
        size_m = high_m - low_m
        most_in = _TALL_PLOT_INCHES if size_m[1] > _LARGE_M else _PLOT_INCHES
        width_in, height_in = size_m * min(most_in / size_m)
        self._bar_share = min(_BAR_INCHES / width_in, 1)
        self.figure = Figure(figsize=(_PLOT_INCHES[0] + 0.8, height_in + 1.1), dpi=_DOTS_PER_INCH)
        self.axes: Axes = self.figure.subplots()
        self.axes.set(xlim=(low_m[0], high_m[0]), ylim=(low_m[1], high_m[1]), xlabel="x (m)", ylabel="y (m)")
        self.axes.set_autoscale_on(False)
        self.keys: list[Artist] = []

    def paint(self, cells: NDArray[Any], **style: Any) -> AxesImage:
        rows, columns = self._box
        frame = self._floor.frame
        step = max(cells[self._box].shape[:2]) // _MOST_CELLS + 1
        extent = columns.start * CELL_M, columns.stop * CELL_M, rows.start * CELL_M, rows.stop * CELL_M
        image = self.axes.imshow(
            cells[self._box][::step, ::step], origin="lower", extent=extent, interpolation="auto", **style
        )
        image.set_transform(Affine2D().rotate(frame.yaw_rad).translate(*frame.origin_m) + self.axes.transData)
        return image

    def paint_kinds(self, kinds: NDArray[np.uint8], colours: Sequence[str], zorder: int = 0) -> None:
        self.paint(rgba_bytes(colours)[kinds], zorder=zorder)

    def bare_kinds(self, with_obstacles: bool = False) -> NDArray[np.uint8]:
        """Each cell's place in `_BARE`."""
        kinds: NDArray[np.uint8] = np.minimum(self._floor.fates, np.uint8(Fate.NOT_ASKED))
        kinds[self._floor.obstacles & with_obstacles] = Fate.WALL
        return kinds

    def scale(self, colours: ScalarMappable) -> Colorbar:
        return self.figure.colorbar(colours, cax=self.axes.inset_axes((1.03, 0, self._bar_share, 1)))

    def key(self, label: str, colour: str) -> None:
        self.keys.append(Patch(facecolor=colour, edgecolor=INK, linewidth=0.4, label=label))

    def points(self, label: str, points_m: Floats | Sequence[Sequence[float]], marker: str, colour: str) -> None:
        if len(points_m):
            style: dict[str, Any] = {
                "color": colour,
                "markeredgecolor": "white",
                "markeredgewidth": 0.7,
                "markersize": 8,
            }
            self.keys += self.axes.plot(*np.transpose(points_m), marker, label=label, **style)

    def tag(self, text: str, x_m: float, y_m: float, colour: str = INK, offset_pt: tuple[int, int] = (0, 0)) -> None:
        style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 8, "fontweight": "bold", "color": colour}
        halo = withStroke(linewidth=2.2, foreground="white")
        self.axes.annotate(text, (x_m, y_m), offset_pt, textcoords="offset points", path_effects=[halo], **style)

    def outlines(self, label: str, polygons: Iterable[Any], colour: str) -> None:
        style: dict[str, Any] = {"fill": False, "edgecolor": colour, "linestyle": "--", "linewidth": 1, "label": label}
        self.keys += [self.axes.add_artist(Polygon(corners, **style)) for corners in polygons][:1]

    def png(self) -> bytes:
        if (plan := self._floor.brief.plan) and plan.backdrop:
            draw_backdrop(self.axes, plan.backdrop, INK)
        self.figure.legend(handles=self.keys, loc="outside lower center", ncols=4, fontsize=8, columnspacing=1.2)
        return png(self.figure)


@house_style()
def floor_picture(floor: FloorAccount) -> bytes:
    view = FloorView(floor)
    view.paint_kinds(np.where(floor.obstacles, np.uint8(Fate.WALL), floor.fates), list(_COLOURS.values()))
    for fate in Fate.COVERED, Fate.MISSED, *OUT_OF_REACH, Fate.NOT_ASKED:
        if floor.area_m2(fate):
            view.key(floor.label(fate), _COLOURS[fate])
    view.key("wall or obstacle", INK)
    view.outlines("zone to cover", floor.brief.cover, _ZONE)
    view.outlines("zone to keep out of", floor.brief.keep_out, _ALERT)
    for number, zone in enumerate(floor.zones, 1):
        if zone.any():
            places_m = centres_m(floor.frame, *np.nonzero(zone))
            x_m, y_m = places_m[np.diff(places_m).argmax()]  # its top left
            view.tag(f"Z{number}", x_m, y_m, _ZONE, offset_pt=(10, -8))
    view.points("take-off mark", [mark[:2] for mark in floor.marks], "^", _ZONE)
    view.points("floor goes on unseen", [(each.x_m, each.y_m) for each in floor.openings], "X", _ALERT)
    for number, (_, patch) in enumerate(floor.gaps[:MOST_LISTED], 1):
        view.tag(str(number), patch.x_m, patch.y_m)
    return view.png()


@house_style()
def changes_picture(floor: FloorAccount, changes: Sequence[Change]) -> bytes:
    view = FloorView(floor)
    view.paint_kinds(view.bare_kinds(), _BARE)
    kinds = np.zeros_like(floor.fates)
    for number, (kind, colour) in enumerate(_CHANGES.items(), 1):
        for change in (own := [change for change in changes if change.kind == kind]):
            kinds[change.patch.cells] = number
        if own:
            view.key(kind, colour)
    view.paint_kinds(kinds, ["none", *_CHANGES.values()], zorder=1)  # over the drawing, which has the old walls
    view.key("wall on the plan", INK)
    for letter, change in zip(change_letters(), changes[:_MOST_TAGS], strict=False):
        view.tag(letter, change.patch.x_m, change.patch.y_m, offset_pt=(7, 7))
    return view.png()


@house_style()
def paths_picture(floor: FloorAccount, paths_m: Mapping[int, Sequence[Floats]]) -> bytes:
    """`paths_m` has those of each sortie's drones, by its number."""
    view = FloorView(floor)
    view.paint_kinds(view.bare_kinds(with_obstacles=True), _BARE)
    is_few = len(paths_m) <= _MOST_SORTIE_KEYS
    scale = ScalarMappable(Normalize(min(paths_m), max(paths_m)), "turbo")
    for place, (number, own_m) in enumerate(paths_m.items()):
        colour = f"C{place}" if is_few else scale.to_rgba(np.array(number))
        lines = [
            view.axes.plot(*path_m.T, color=colour, linewidth=0.6, label=f"sortie {number}")[0] for path_m in own_m
        ]
        view.keys += lines[:1] if is_few else []
    if not is_few:
        view.scale(scale).set_label("sortie")
    view.points("take-off mark", [mark[:2] for mark in floor.marks], "^", _ZONE)
    return view.png()


@house_style()
def heat_picture(floor: FloorAccount, cells: NDArray[np.float32], peak_m: tuple[float, float]) -> bytes:
    view = FloorView(floor)
    view.paint_kinds(view.bare_kinds(with_obstacles=True), _BARE)
    view.scale(view.paint(cells, cmap="YlOrRd")).formatter.set_useOffset(False)  # type: ignore[attr-defined]
    view.points("peak", [peak_m], "P", _ZONE)
    view.key("no sample near", _BARE_FLOOR)
    return view.png()
