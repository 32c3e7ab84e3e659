"""Seeded floor plans in the styles that owners have, each with its true floor. It shares no code with the reader."""

import io
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import shapely
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from PIL import Image, ImageFilter
from shapely import LineString, Point, affinity, box

PAGE_M = (22.0, 16.0)
WALL_STYLES = ("solid", "grey", "hollow", "hatched")
_TINTS = ("#f3e2c7", "#d9e8f5", "#e8d5d5", "#c9a877", "#dfe9d3")
_NAMES = ("BEDROOM", "Kitchen", "LIVING ROOM", "Study", "Office 2", "BATH")


@dataclass(frozen=True)
class Style:
    walls: str = "solid"
    partition_m: float = 0.12
    pixel_m: float = 0.015
    tinted: bool = False
    tiled: bool = False
    furnished: bool = False
    thresholds: bool = False
    framed: bool = False
    slanted: bool = False
    turn_deg: float = 0.0
    scanned: bool = False

    @classmethod
    def random(cls, seed, walls):
        rng = np.random.default_rng([seed, 1])
        chances = rng.random(7) < 0.4
        turn_deg = rng.uniform(-3, 3) * chances[-1]
        return cls(walls, rng.uniform(0.08, 0.16), rng.uniform(0.01, 0.025), *chances[:-1], turn_deg, chances[-1])


class Mark(NamedTuple):
    layer: str
    shape: shapely.Geometry
    fill: str = "none"
    pen_m: float = 0.012
    text: str = ""


@dataclass
class DrawnPlan:
    """Metres from the page's lower-left corner."""

    style: Style
    width_m: float
    outline: shapely.Polygon
    floor: shapely.Geometry
    rooms: list
    marks: list = field(default_factory=list)

    def figure(self):
        """At 1:100."""
        figure = Figure(figsize=[side / 2.54 for side in PAGE_M])
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, PAGE_M[0]), ylim=(0, PAGE_M[1]))
        axes.set_axis_off()
        for order, mark in enumerate(self.marks):
            pen_pt = mark.pen_m * 72 / 2.54
            if mark.text:
                axes.text(*mark.shape.coords[0], mark.text, size=pen_pt, ha="center", weight="bold", zorder=order)
            elif rings := _rings(mark.shape):
                path = Path.make_compound_path(*map(Path, rings))
                axes.add_artist(PathPatch(path, fc=mark.fill, ec="black", lw=pen_pt, zorder=order, snap=False))
        return figure

    def image(self, transparent=False):
        file = io.BytesIO()
        dpi = 2.54 / self.style.pixel_m
        self.figure().savefig(file, format="png", dpi=dpi, transparent=transparent, pil_kwargs={"compress_level": 0})
        return _scanned(Image.open(file)) if self.style.scanned else Image.open(file)

    def dxf(self, units=4, unit_m=0.001, named=True):
        """Each door is a block. Unless `named`, all is on one layer."""
        import ezdxf

        document = ezdxf.new(units=units)
        space = document.modelspace()
        for number, mark in enumerate(self.marks):
            on_layer = {"layer": mark.layer if named else "0"}
            rings = [ring / unit_m for ring in _rings(mark.shape)]
            if mark.text:
                space.add_text(mark.text, height=mark.pen_m / unit_m, dxfattribs=on_layer).set_placement(rings[0][0])
            elif mark.layer == "A-DOOR":
                block = document.blocks.new(f"B{number}")
                for ring in rings:
                    block.add_lwpolyline(ring - rings[0][0])
                space.add_blockref(block.name, rings[0][0], dxfattribs=on_layer)
            elif mark.layer == "A-WALL" and mark.fill != "white":
                hatch = space.add_hatch(dxfattribs=on_layer)
                for ring in rings:
                    hatch.paths.add_polyline_path(ring)
            elif mark.pen_m:
                for ring in rings:
                    space.add_lwpolyline(ring, dxfattribs=on_layer)
        return document


def draw_plan(seed, style):
    rng = np.random.default_rng(seed)
    west, south = rng.uniform(2.5, 3.5, 2)
    east, north = west + rng.uniform(9, 14), south + rng.uniform(7, 10)
    rooms, partitions = _divided(rng, (west, south, east, north))
    corner = max(rooms, key=lambda room: room.bounds[2] + room.bounds[3])
    if len(rooms) > 3 and rng.random() < 0.5:
        rooms.remove(corner)
    axis = shapely.union_all(rooms).simplify(0)
    if style.slanted:
        axis -= Point(west, north).buffer(1.6, quad_segs=1)
    rooms = [room & axis for room in rooms]
    outer_m = rng.uniform(0.2, 0.36)
    outline = axis.buffer(outer_m / 2, join_style="mitre")
    inner = axis.buffer(-outer_m / 2, join_style="mitre")
    walls = (outline - inner) | (partitions.buffer(style.partition_m / 2, cap_style="flat") & inner)

    marks = [mark for room in rooms for mark in _room_marks(rng, room, style)]
    doors = [(ends, style.partition_m) for ends in _inner_doors(rng, rooms)]
    front, *windows = _outer_openings(rng, rooms, axis)
    floor = inner - walls
    symbols = []
    for ends, depth_m in [*doors, (front, outer_m)]:
        gap = LineString(ends).buffer(depth_m / 2 + 1e-6, cap_style="flat")
        walls -= gap
        floor |= gap & inner
        symbols += [
            Mark("A-DOOR", _swing(rng, ends, depth_m)),
            *[Mark("A-DOOR", gap, "white")] * bool(style.thresholds),
        ]
    for ends in windows:
        gap = LineString(ends).buffer(outer_m / 2 + 1e-6, cap_style="flat")
        walls -= gap
        symbols += [Mark("A-GLAZ", gap, "white")] * (seed % 3 > 0) + [Mark("A-GLAZ", LineString(ends))]
    marks += symbols + _wall_marks(walls, style.walls) + _dimensions(outline)

    def turned(shape):
        return affinity.rotate(shape, style.turn_deg, origin=(PAGE_M[0] / 2, PAGE_M[1] / 2))

    marks = [mark._replace(shape=turned(mark.shape)) for mark in marks + _title_block() * bool(style.framed)]
    width_m = outline.bounds[2] - outline.bounds[0]
    return DrawnPlan(style, width_m, turned(outline), turned(floor), [turned(room & floor) for room in rooms], marks)


def _divided(rng, bounds):
    west, south, east, north = bounds
    if max(east - west, north - south) < 5.5:
        return [box(*bounds)], LineString()
    if east - west > north - south:
        at = rng.uniform(west + 2.4, east - 2.4)
        halves, line = ((west, south, at, north), (at, south, east, north)), [(at, south), (at, north)]
    else:
        at = rng.uniform(south + 2.4, north - 2.4)
        halves, line = ((west, south, east, at), (west, at, east, north)), [(west, at), (east, at)]
    (rooms, lines), (more_rooms, more_lines) = (_divided(rng, half) for half in halves)
    return rooms + more_rooms, shapely.union_all([lines, more_lines, LineString(line)])


def _opening(rng, side, width_m):
    start_m = rng.uniform(0.3, side.length - width_m - 0.3)
    return np.array([side.interpolate(start_m + along_m).coords[0] for along_m in (0, width_m)])


def _inner_doors(rng, rooms):
    """One into each room, from a room that has one already."""
    reached = rooms[:1]
    for room in reached:
        for other in rooms:
            side = room & other
            if other not in reached and side.length > 1.6:
                reached.append(other)
                yield _opening(rng, side, rng.uniform(0.8, 0.95))


def _outer_openings(rng, rooms, axis):
    """The front door, then the windows."""
    rings = [room.exterior.coords for room in rooms]
    sides = [LineString(ring[at : at + 2]) for ring in rings for at in range(len(ring) - 1)]
    sides = [side for side in sides if side.length > 2 and side.within(axis.exterior.buffer(0.01))]
    front, *others = rng.permutation(sides)
    windows = [_opening(rng, side, rng.uniform(0.9, min(3, side.length - 0.8))) for side in others]
    return [_opening(rng, front, 0.95), *windows]


def _swing(rng, ends, depth_m):
    hinge, latch = rng.permutation(ends)
    along = latch - hinge
    across = rng.choice([-1, 1]) * np.array([-along[1], along[0]])
    hinge = hinge + across / np.hypot(*across) * depth_m / 2
    angles = np.linspace(0, math.pi / 2, 16)
    return LineString([*(hinge + np.outer(np.cos(angles), along) + np.outer(np.sin(angles), across)), hinge])


def _stripes(area, apart_m, turn_deg):
    lines = shapely.MultiLineString([[(at, -30), (at, 30)] for at in np.arange(-30, 30, apart_m)])
    return affinity.rotate(lines, turn_deg, origin=(0, 0)) & area


def _room_marks(rng, room, style):
    x, y = room.centroid.coords[0]
    if style.tinted:
        yield Mark("A-FLOR", room, rng.choice(_TINTS), 0)
    if style.tiled and rng.random() < 0.4:
        yield Mark("A-FLOR", _stripes(room, 0.33, 0) | _stripes(room, 0.33, 90), pen_m=0.004)
    if style.furnished:
        west, south = room.bounds[:2]
        if rng.random() < 0.3:  # a flight of stairs
            yield Mark(
                "A-FURN",
                shapely.MultiPolygon([box(x - 0.5, y - 1 + k / 4, x + 0.5, y - 0.75 + k / 4) for k in range(3)]),
            )
        else:  # a bed
            yield Mark("A-FURN", box(west + 0.2, south + 0.2, west + 1.6, south + 2.1) & room, "white")
            yield Mark("A-FURN", box(west + 0.3, south + 0.3, west + 0.85, south + 0.6) & room)
        yield Mark("A-FURN", Point(x + 0.6, y + 0.7).buffer(0.3))
    yield Mark("A-ANNO", Point(x, y), pen_m=rng.uniform(0.2, 0.32), text=rng.choice(_NAMES))


def _wall_marks(walls, kind):
    fill = {"solid": "black", "grey": "#999999"}.get(kind, "white")
    hatching = [Mark("A-WALL-PATT", _stripes(walls, 0.09, 45), pen_m=0.008)] * (kind == "hatched")
    return [Mark("A-WALL", walls, fill, 0.02 * (kind != "solid")), *hatching]


def _dimensions(outline):
    west, south, east, north = outline.bounds
    lines = [[(west, north + 0.9), (east, north + 0.9)], [(west - 0.9, south), (west - 0.9, north)]]
    lines += [[(x, north), (x, north + 1.1)] for x in (west, east)]
    lines += [[(west, y), (west - 1.1, y)] for y in (south, north)]
    figure = Mark("A-DIMS", Point((west + east) / 2, north + 1), pen_m=0.25, text=f"{1000 * (east - west):.0f}")
    return [Mark("A-DIMS", shapely.MultiLineString(lines)), figure]


def _title_block():
    east, north = PAGE_M[0] - 0.6, PAGE_M[1] - 0.6
    boxes = [box(0.6, 0.6, east, north), box(east - 2.8, 0.6, east, 2), box(east - 2.8, 2, east, 5)]
    return [
        *(Mark("G-TTLB", each.exterior, pen_m=0.06) for each in boxes),
        Mark("G-TTLB", Point(east - 1.4, 3.5).buffer(0.7), "#204080"),
        Mark("G-TTLB", Point(east - 1.4, 1.1), pen_m=0.4, text="LEVEL 1"),
    ]


def _rings(shape):
    parts = shapely.get_parts(shapely.orient_polygons(shape))
    rings = [ring for part in parts for ring in (shapely.get_rings(part) if part.area else [part])]
    return [shapely.get_coordinates(ring) for ring in rings if not ring.is_empty]


def _scanned(image):
    """Blurred, unevenly lit, noisy, and saved as a poor JPEG."""
    grey = np.asarray(image.convert("L").filter(ImageFilter.GaussianBlur(0.6)), np.float32)
    grey = 20 + grey * np.linspace(0.75, 0.9, grey.shape[1]) + np.random.default_rng(0).normal(0, 5, grey.shape)
    file = io.BytesIO()
    Image.fromarray(grey.clip(0, 255).astype(np.uint8)).save(file, "jpeg", quality=40)
    return Image.open(file)
