"""The model space of a DXF file. Where its layers are named for what they hold, they say which lines are walls."""

import fnmatch
import io
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ezdxf import path as paths
from ezdxf import recover, units
from ezdxf.filemanagement import readfile
from ezdxf.lldxf.validator import is_binary_dxf_file
from ezdxf.render.trace import TraceBuilder
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageDraw

from coverdrone.core.errors import InputError
from coverdrone.maps.drawing.sheet import Box, Render, Sheet

_MOST_BYTES = 100 * 2**20
_MOST_ENTITIES = 300_000
_CURVE_SEGMENTS = 6  # for each quarter of a circle
_WALLS = re.compile(
    r"wall|partition|column|cols\b|\bmur(s|os?|i)?\b|cloison|pared|pareti|wand\b|w(ä|ae)nd|vägg|seinä|стен|墙|壁"
)
_WINDOWS = re.compile(r"window|glaz|glass|fenster|fen[eê]tre|ventana|finestr|janela|окн|窗")
_NEITHER = re.compile(r"door|\bt(ü|ue)r|\bporte|puerta|двер|门|dim|text|anno|note|iden|label|furn|title|grid|defpoints")
_OUTLINES = ("LINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "LWPOLYLINE", "POLYLINE")

logging.getLogger("ezdxf").addHandler(logging.NullHandler())  # it would print each flaw that it mends


class _Shape(NamedTuple):
    layer: str
    blocks: str  # the names of those that it is in
    rings: list[NDArray[np.float64]]
    fill: str = ""  # "solid" or "pattern"


def dxf_sheet(path: Path, layers: str | None) -> Sheet:
    shapes, unit, swings = _read(path)
    if not shapes:
        raise InputError("nothing is drawn in its model space, or the file is damaged or cut short")
    if layers is None:
        walls = [shape for shape in shapes if _is_named(shape, _WALLS)]
        walls += [shape for shape in shapes if walls and _is_named(shape, _WINDOWS)]
    else:
        walls = _on_layers(shapes, layers.split(","))
    # Without wall layers, a pattern may be a floor's, and what is named as something else would only mislead.
    shown = [shape for shape in shapes if shape.fill != "pattern" and (walls or not _is_named(shape, _NEITHER))]
    names = ", ".join(sorted({shape.layer for shape in walls}))
    notes = [f"Walls and windows are from the layers {names}; name others as {path.name}#layers=A,B."] * bool(walls)
    per_metre = dict(enumerate(units.METER_FACTOR)).get(unit)
    return Sheet(
        _box(walls or shown or shapes),
        _renderer(shown),
        _renderer(walls) if walls else None,
        1 / per_metre if per_metre else None,
        tuple(notes * (layers is None)),
        swings,
    )


def _read(path: Path) -> tuple[list[_Shape], int, tuple[float, ...]]:
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"the file is over the limit of {_MOST_BYTES // 2**20} MiB; export only the floor's walls")
    try:
        document = readfile(path) if is_binary_dxf_file(str(path)) else recover.read(_tidy_lines(path))[0]
        hidden = {layer.dxf.name.lower() for layer in document.layers if layer.is_off() or layer.is_frozen()}
        entities = list(islice(_unpacked(document.modelspace(), "0", ""), _MOST_ENTITIES + 1))
        if len(entities) > _MOST_ENTITIES:
            raise InputError(f"it is over the limit of {_MOST_ENTITIES:,} entities; export only the floor's walls")
        shapes = [
            _Shape(layer, blocks, rings, fill)
            for entity, layer, blocks in entities
            if layer.lower() not in hidden and not entity.dxf.get("invisible", 0)
            for rings, fill in _geometry(entity)
            if rings and all(len(ring) > 1 and np.isfinite(ring).all() for ring in rings)
        ]
        swings = tuple(entity.dxf.radius for entity, _, _ in entities if _is_swing(entity))
    except (InputError, OSError):
        raise
    except Exception as error:  # ezdxf raises many kinds
        raise InputError(f"not a DXF file that can be read ({error})") from None
    return shapes, int(document.units), swings


def _is_swing(entity: Any) -> bool:
    return bool(entity.dxftype() == "ARC" and 75 < (entity.dxf.end_angle - entity.dxf.start_angle) % 360 < 105)


def _tidy_lines(path: Path) -> io.BytesIO:
    """ezdxf takes a space at the end of a line as part of a name, and a lone CR as no end."""
    return io.BytesIO(b"\n".join(line.rstrip() for line in path.read_bytes().splitlines()))


def _unpacked(entities: Iterable[Any], parent_layer: str, blocks: str) -> Iterator[tuple[Any, str, str]]:
    """Each entity, and each one within it. In a block, layer 0 stands for the layer that the block is placed on."""
    for entity in entities:
        if not entity.dxf.is_supported("layer"):
            continue
        layer = parent_layer if entity.dxf.layer == "0" else entity.dxf.layer
        yield entity, layer, blocks
        if entity.dxftype() == "INSERT" and entity.mcount > 1:
            yield from _unpacked(entity.multi_insert(), layer, blocks)
        elif entity.dxftype() == "INSERT" and entity.block() is not None:
            yield from _unpacked(entity.virtual_entities(), layer, f"{blocks} {entity.dxf.name}")
        elif entity.dxftype() == "MLINE":
            yield from _unpacked(entity.virtual_entities(), layer, blocks)


def _geometry(entity: Any) -> Iterator[tuple[list[NDArray[np.float64]], str]]:
    """Rings of points and their fill. Text and dimensions have none."""
    kind = entity.dxftype()
    if kind == "HATCH":
        yield list(map(_points, paths.from_hatch(entity))), "solid" if entity.dxf.solid_fill else "pattern"
    elif kind in ("SOLID", "TRACE"):
        yield [_points(paths.make_path(entity))], "solid"
    elif kind == "POLYLINE" and not (entity.is_2d_polyline or entity.is_3d_polyline):
        return
    elif kind in ("LWPOLYLINE", "POLYLINE") and entity.has_width:
        for polygon in TraceBuilder.from_polyline(entity, 4 * _CURVE_SEGMENTS).polygons_wcs(entity.ocs(), 0):
            yield [np.array([(point.x, point.y) for point in polygon])], "solid"
    elif kind == "LINE":  # most are, and a path takes ten times as long
        yield [np.array([entity.dxf.start.xyz[:2], entity.dxf.end.xyz[:2]])], ""
    elif kind in _OUTLINES:
        yield [_points(paths.make_path(entity))], ""


def _points(path: paths.Path) -> NDArray[np.float64]:
    return np.array([(point.x, point.y) for point in path.flattening(np.inf, _CURVE_SEGMENTS)])


def _is_named(shape: _Shape, kind: re.Pattern[str]) -> bool:
    """An attached drawing's name comes before a $ or a | in those of its layers."""
    name = re.sub(r"[^\s$|]*[$|]|[_\d]", " ", f"{shape.layer} {shape.blocks}").lower()
    return bool(kind.search(name)) and (kind is _NEITHER or not _NEITHER.search(name))


def _on_layers(shapes: list[_Shape], patterns: list[str]) -> list[_Shape]:
    layers = sorted({shape.layer for shape in shapes})
    chosen: set[str] = set()
    for pattern in patterns:
        matches = {layer for layer in layers if fnmatch.fnmatchcase(layer.lower(), pattern.strip().lower())}
        if not matches:
            raise InputError(f"nothing is drawn on a layer {pattern!r}; it has {', '.join(layers)}")
        chosen |= matches
    return [shape for shape in shapes if shape.layer in chosen]


def _box(shapes: list[_Shape]) -> Box:
    """Round the shapes, but for strays far from the rest."""
    points = np.concatenate([ring for shape in shapes for ring in shape.rings])
    low, high = np.quantile(points, [0.05, 0.95], axis=0, method="nearest")
    reach = 3 * max(high - low)
    points = points[((points >= low - reach) & (points <= high + reach)).all(axis=1)]
    margin = 0.03 * np.ptp(points, axis=0).max() or 1.0
    return Box(*(points.min(axis=0) - margin), *(points.max(axis=0) + margin))


def _renderer(shapes: list[_Shape]) -> Render:
    def render(box: Box, size: tuple[int, int]) -> Image.Image:
        image = Image.new("1", size)
        pen = ImageDraw.Draw(image)
        corner = np.array([box.west, box.north])
        scale = np.array([size[0] / box.width, -size[1] / box.height])
        for shape in shapes:
            rings = [((ring - corner) * scale).clip(-1e6, 1e6).astype(int) for ring in shape.rings]
            if shape.fill:
                _fill(image, rings)
            else:
                pen.line(rings[0].ravel().tolist(), 1)
        return ImageChops.invert(image.convert("L"))

    return render


def _fill(image: Image.Image, rings: list[NDArray[np.intp]]) -> None:
    """A ring within another is a hole in it."""
    points = np.concatenate(rings).clip(0, image.size)
    corner = points.min(axis=0)
    area = Image.new("1", tuple(np.ptp(points, axis=0) + 1))
    for ring in rings:
        layer = Image.new("1", area.size)
        ImageDraw.Draw(layer).polygon((ring - corner).ravel().tolist(), 1)
        area = ImageChops.logical_xor(area, layer)
    image.paste(1, tuple(corner.tolist()), area)
