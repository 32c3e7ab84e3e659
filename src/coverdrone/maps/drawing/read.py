"""One drawing to its free floor."""

import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image

from coverdrone.core.errors import InputError
from coverdrone.core.extras import require_extra
from coverdrone.core.numeric import Mask
from coverdrone.core.units import CELL_M
from coverdrone.maps.drawing.doors import doorways
from coverdrone.maps.drawing.doubts import doubts
from coverdrone.maps.drawing.morphology import Grey, counts, grown, joined_to, pieces, thick
from coverdrone.maps.drawing.outdoors import outdoors
from coverdrone.maps.drawing.outline import inside
from coverdrone.maps.drawing.page import trimmed
from coverdrone.maps.drawing.scale import FORMS, METRES, Scale, parse_scale, unit_of_doors
from coverdrone.maps.drawing.sheet import Box, Sheet, image_sheet, rendered
from coverdrone.maps.drawing.walls import Walls, find_walls
from coverdrone.maps.limits import check_resolution
from coverdrone.maps.options import ReadOptions
from coverdrone.maps.plan import Backdrop, Frame
from coverdrone.maps.raster import Raster

_FINEST_PIXEL_M = 0.02
_COARSEST_PIXEL_M = 0.05
_USUAL_PIXELS = 3_000_000  # past this, pixels get coarser
_LARGEST_M2 = 200 * 200
_SMALLEST_M = 2.0
_MARGIN_M = 0.6
_NARROWEST_ROOM_M = 0.6
_NARROWEST_WING_M = 0.8  # so a wall that sticks out adds nothing to the building's width
_PARTITION_M = 0.15
_SCAN_TILTS_RAD = np.radians(np.linspace(-6, 6, 49))
_SCALE_GUESSES = 3
_SCALE_TOLERANCE = 0.08  # which changes little of what is taken as wall
_PAPER_PERCENTILE = 80
_WALL_SHARE = 0.3  # of a cell, which blocks it


@dataclass(frozen=True)
class _Reading:
    """A part of a sheet as it was understood. Row 0 is south."""

    box: Box
    grey: Grey
    walls: Walls
    floor: Mask
    outdoors: Mask  # within the outline, and yet not floor
    size: tuple[float, float]  # of the largest building, in the sheet's units


def read_drawing(path: Path, options: ReadOptions, part: str | None) -> Raster:
    scale = _stated_scale(path, options)
    sheet = _open(path, part)
    if scale is None:
        sheet = _with_likely_unit(sheet)
        if sheet.unit_m is None:
            raise InputError(f"the drawing does not say how large it is; give --scale as {FORMS}")
        scale = Scale("unit", sheet.unit_m)
    sheet, building = trimmed(sheet)
    if scale.of in ("width", "height"):
        side = ("width", "height").index(scale.of)
        guess_m = scale.metres / (building.width, building.height)[side]
        for _ in range(_SCALE_GUESSES):  # what is a wall depends on the scale, and the scale on where the walls are
            reading = _understand(sheet, guess_m)
            unit_m = scale.metres / reading.size[side]
            if math.isclose(unit_m, guess_m, rel_tol=_SCALE_TOLERANCE):
                break
            guess_m = unit_m
    else:
        unit_m = scale.metres
        reading = _understand(sheet, unit_m)
    width_m, height_m = (side * unit_m for side in reading.size)
    note = f"The building is {width_m:.1f} m by {height_m:.1f} m, and its walls are {reading.walls.style}."
    pixel_m = unit_m * reading.box.width / reading.grey.shape[1]
    where = partial(_place, np.multiply(reading.box[:2], unit_m), pixel_m)
    doubted = doubts(reading.walls, reading.floor, reading.outdoors, pixel_m, where)
    return _raster(reading, unit_m, (*sheet.notes, note, *doubted))


def _place(corner_m: NDArray[np.float64], pixel_m: float, mask: Mask) -> str:
    """X,Y in metres of a point near the middle of the mask's largest piece."""
    labels = pieces(mask)
    points = np.argwhere(labels == counts(labels).argmax())[:, ::-1]
    x_m, y_m = corner_m + pixel_m * points[np.hypot(*(points - points.mean(axis=0)).T).argmin()]
    return f"{x_m:.1f},{y_m:.1f}"


def _stated_scale(path: Path, options: ReadOptions) -> Scale | None:
    if options.resolution_m is not None:
        if options.scale:
            raise InputError("give --scale or --resolution, not both")
        check_resolution(options.resolution_m)
        return Scale("unit", options.resolution_m)
    scale = parse_scale(options.scale) if options.scale else None
    if scale and scale.of == "point" and path.suffix.lower() != ".pdf":
        raise InputError(f"--scale {options.scale} needs the paper's size, which only a PDF has; give such as width=12")
    return scale


def _with_likely_unit(sheet: Sheet) -> Sheet:
    """CAD programs often leave a file's units unset, or at a default that makes it no building's size."""
    unit = unit_of_doors(sheet.swings)
    if unit is None or (sheet.unit_m and _is_building_sized(sheet.box, sheet.unit_m)):
        return sheet
    note = f"Its units are missing or cannot be right, so its doors' width gave units={unit}; if not, give --scale."
    return replace(sheet, unit_m=METRES[unit], notes=(*sheet.notes, note))


def _is_building_sized(box: Box, unit_m: float) -> bool:
    return box.width * box.height * unit_m**2 <= _LARGEST_M2 and min(box.width, box.height) * unit_m >= _SMALLEST_M


def _open(path: Path, part: str | None) -> Sheet:
    suffix = path.suffix.lower()
    if suffix not in (".pdf", ".dxf"):
        return image_sheet(path)
    require_extra("drawings", f"reading a {suffix[1:].upper()}")
    if suffix == ".pdf":
        from coverdrone.maps.drawing.pdf import pdf_sheet

        return pdf_sheet(path, part)
    from coverdrone.maps.drawing.dxf import dxf_sheet

    return dxf_sheet(path, part)


def _understand(sheet: Sheet, unit_m: float) -> _Reading:
    box = sheet.box
    width_m, height_m = box.width * unit_m, box.height * unit_m
    if not _is_building_sized(box, unit_m):
        raise InputError(
            f"at this scale the drawing is {width_m:.3g} m by {height_m:.3g} m, and it must be from {_SMALLEST_M:g} m "
            f"a side to {_LARGEST_M2:,} m2; crop it, or give the right --scale, such as width=12.4 or units=in"
        )
    pixel_m = min(max(math.sqrt(width_m * height_m / _USUAL_PIXELS), _FINEST_PIXEL_M), _COARSEST_PIXEL_M)
    grey = rendered(sheet.render, box, pixel_m / unit_m)
    margin_px = round(_MARGIN_M / pixel_m)
    known = np.pad(rendered(sheet.render_walls, box, pixel_m / unit_m) < 128, margin_px) if sheet.render_walls else None
    box = box.widened(margin_px * box.width / grey.shape[1], margin_px * box.height / grey.shape[0])
    grey = np.pad(grey, margin_px, constant_values=np.percentile(grey[::4, ::4], _PAPER_PERCENTILE))
    walls = find_walls(grey, pixel_m, known)
    within = inside(walls, pixel_m)
    too_thin = walls.all & ~thick(walls.all, 2 * _WALL_SHARE * CELL_M / pixel_m)  # to be sure of blocking a cell
    doors = doorways(walls, within, pixel_m)
    floor = within & ~walls.all & ~grown(too_thin & ~doors, 1) | doors
    floor = joined_to(thick(floor, CELL_M / pixel_m), thick(floor, _NARROWEST_ROOM_M / pixel_m))
    open_air = outdoors(walls, floor, doors, pixel_m)
    floor &= ~open_air
    if not floor.any():
        raise InputError("found no walls that enclose a floor; check the scale, and that it is a plan seen from above")
    width_px, height_px = _building_px(floor, walls, pixel_m)
    size = width_px * box.width / grey.shape[1], height_px * box.height / grey.shape[0]
    return _Reading(box, grey, walls, floor, open_air, size)


def _building_px(floor: Mask, walls: Walls, pixel_m: float) -> tuple[float, float]:
    """The width and height of the largest building, to the outer faces of its walls, even if it was scanned askew."""
    buildings = pieces(
        thick(floor | walls.fabric | walls.all & grown(floor, _PARTITION_M / pixel_m), _NARROWEST_WING_M / pixel_m)
    )
    building = buildings == counts(buildings, floor).argmax()
    hull = shapely.convex_hull(shapely.linestrings(np.argwhere(building & grown(~building, 1))))
    corners = shapely.get_coordinates(hull)
    tilts_rad = _SCAN_TILTS_RAD
    sin, cos = np.sin(tilts_rad), np.cos(tilts_rad)
    widths = np.ptp(corners @ [sin, cos], axis=0) + 1
    heights = np.ptp(corners @ [cos, -sin], axis=0) + 1
    tightest = int(np.argmin(widths * heights))
    tightest = len(tilts_rad) // 2 if tightest in (0, len(tilts_rad) - 1) else tightest  # drawn at an angle on purpose
    return float(widths[tightest]), float(heights[tightest])


def _raster(reading: _Reading, unit_m: float, notes: tuple[str, ...]) -> Raster:
    """A drawing is not exact, so walls are rounded to cells. To thicken them all would shut most doors to the drone."""
    box = Box(*np.multiply(reading.box, unit_m).tolist())
    first = np.ceil(np.array([box.west, box.south]) / CELL_M)
    last = np.floor(np.array([box.east, box.north]) / CELL_M)
    floor = Image.fromarray(reading.floor.astype(np.uint8) * 255)
    corners = (np.array([first, last]) * CELL_M - [box.west, box.south]) / [box.width, box.height]
    window = (corners.clip(0, 1) * floor.size).ravel().tolist()
    shares = np.asarray(floor.resize((last - first).astype(int).tolist(), Image.Resampling.BOX, window)) / 255
    backdrop = Backdrop(reading.grey, reading.walls.all & ~reading.floor, box[:2], (box.width, box.height))
    frame = Frame((float(first[0]) * CELL_M, float(first[1]) * CELL_M))
    return Raster(shares > 1 - _WALL_SHARE, CELL_M, frame, notes, backdrop)
