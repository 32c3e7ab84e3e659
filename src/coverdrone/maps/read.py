"""One file to one floor plan."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from coverdrone.core.errors import InputError
from coverdrone.core.units import CELL_M
from coverdrone.maps.image import IMAGE_SUFFIXES, read_bare_image
from coverdrone.maps.movingai import read_movingai
from coverdrone.maps.npy import read_npy
from coverdrone.maps.options import ReadOptions
from coverdrone.maps.plan import FloorPlan, Frame
from coverdrone.maps.raster import Raster
from coverdrone.maps.ros import read_ros_map
from coverdrone.maps.ros_yaml import YAML_SUFFIXES

DRAWING_SUFFIXES = (".pdf", ".dxf")
_IF_A_DRAWING = "if it is an architect's or estate agent's plan, add --drawing"
_SMALLEST_ROOM_M2 = 3.0  # less is a cupboard or a shaft
_GRID_READERS = {".map": read_movingai, ".npy": read_npy}


def read_plan(path: Path, name: str, options: ReadOptions, part: str | None = None) -> FloorPlan:
    """`part` is a PDF's page or a DXF's layers. Any fault is an `InputError` of one line that starts with the path."""
    try:
        raster = _read_raster(path, options, part)
        return _to_plan(raster, name, options.start_m, is_image=path.suffix.lower() not in _GRID_READERS)
    except InputError as error:
        cause = str(error)
    except OSError as error:
        cause = error.strerror or str(error)
    except UnicodeDecodeError:
        cause = "not plain text; save it as UTF-8"
    raise InputError(" ".join(f"{path}: {cause}".splitlines()))


def _read_raster(path: Path, options: ReadOptions, part: str | None) -> Raster:
    suffix = path.suffix.lower()
    if suffix not in (*IMAGE_SUFFIXES, *DRAWING_SUFFIXES, *YAML_SUFFIXES, *_GRID_READERS):
        raise InputError("not a kind of map that is read: use ROS .yaml, an image, PDF, DXF, MovingAI .map or .npy")
    if path.stat().st_size == 0:
        raise InputError("the file is empty")
    if suffix in DRAWING_SUFFIXES or (suffix in IMAGE_SUFFIXES and options.drawing):
        from coverdrone.maps.drawing.read import read_drawing

        return read_drawing(path, options, part)
    if suffix in IMAGE_SUFFIXES:
        if options.scale:
            raise InputError("--scale is for drawings: add --drawing, or give --resolution in metres per pixel")
        return read_bare_image(path, options.resolution_m)
    raster = _GRID_READERS.get(suffix, read_ros_map)(path)
    notes = list(raster.notes)
    if options.resolution_m not in (None, raster.resolution_m):
        notes.append(f"--resolution is only for bare images; this file is read at {raster.resolution_m:g} m.")
    if options.drawing or options.scale:
        notes.append("--drawing and --scale are only for images, PDF and DXF; this file is read as it is.")
    return replace(raster, notes=tuple(notes))


def _to_plan(raster: Raster, name: str, start_m: tuple[float, float] | None, *, is_image: bool) -> FloorPlan:
    from coverdrone.maps.blank_page import is_blank_page  # SciPy is slow to import
    from coverdrone.maps.regions import Regions, bounds

    advice = f"; {_IF_A_DRAWING}" if raster.greys is not None else ""
    if not raster.free.any():
        rule = "; grey, coloured and transparent pixels are blocked" if is_image else ""
        raise InputError(f"no free space: all of it is wall or unknown{rule}{advice}")
    free = raster.cells()
    if not free.any():
        raise InputError(f"no {CELL_M} m cell is wholly free at {raster.resolution_m:g} m per pixel{advice}")
    regions = Regions.of(free, raster.frame)
    if start_m is not None:
        flown = regions.at(start_m)
    elif is_image and not raster.backdrop:
        flown = regions.main_in_image(advice)
        if raster.greys is not None and is_blank_page(regions, flown, raster.greys):
            raise InputError(
                f"only the page round the building would be flown{advice}; "
                f"to fly that open ground, give {regions.start_option(flown)}"
            )
    else:
        flown = regions.largest
    plan = FloorPlan(
        name, free, regions.labels == flown, raster.frame, raster.free_m2, raster.notes, backdrop=raster.backdrop
    )
    if not is_image:
        return plan

    notes = list(plan.notes)
    outside = regions.along_the_edge()
    if outside[flown]:
        notes.append(
            "The flown region runs to the image's edge, which counts as a wall. "
            f"If that is the outside of a building, close the gaps in the outer wall{advice}."
        )
    elif outside.any():
        free = free & ~outside[regions.labels]
        notes.append(f"{regions.area_m2(outside):.1f} m2 along the image's edge is taken as outside and blocked.")
    if advice and np.count_nonzero(free) > 2 * plan.region_cells:
        notes.append(f"Most of the floor is shut off from the flown region{advice}.")
    if raster.backdrop and (shut_off_m2 := np.count_nonzero(free & ~plan.region) * CELL_M**2) > _SMALLEST_ROOM_M2:
        notes.append(
            f"No door was found to {shut_off_m2:.0f} m2 of the floor. If it has one, paint that doorway white."
        )
    rows, columns = bounds(free, margin=1)
    frame = Frame(plan.frame.to_map(columns.start * CELL_M, rows.start * CELL_M), plan.frame.yaw_rad)
    free, region = free[rows, columns].copy(), plan.region[rows, columns].copy()
    return replace(plan, free=free, region=region, frame=frame, notes=tuple(notes))
