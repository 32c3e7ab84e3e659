"""One file to one floor plan."""

from dataclasses import replace
from pathlib import Path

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

_GRID_READERS = {".map": read_movingai, ".npy": read_npy}


def read_plan(path: Path, name: str, options: ReadOptions) -> FloorPlan:
    """Any fault is an `InputError` of one line that starts with the path."""
    try:
        raster = _read_raster(path, options)
        return _to_plan(raster, name, options.start_m, is_image=path.suffix.lower() not in _GRID_READERS)
    except InputError as error:
        cause = str(error)
    except OSError as error:
        cause = error.strerror or str(error)
    except UnicodeDecodeError:
        cause = "not plain text; save it as UTF-8"
    raise InputError(" ".join(f"{path}: {cause}".splitlines()))


def _read_raster(path: Path, options: ReadOptions) -> Raster:
    resolution_m = options.resolution_m
    suffix = path.suffix.lower()
    if suffix not in (*IMAGE_SUFFIXES, *YAML_SUFFIXES, *_GRID_READERS):
        raise InputError("not a kind of map that is read: use ROS .yaml, an image, MovingAI .map or .npy")
    if path.stat().st_size == 0:
        raise InputError("the file is empty")
    if suffix in IMAGE_SUFFIXES and options.drawing:
        from coverdrone.maps.drawing.read import read_drawing

        return read_drawing(path, options)
    if suffix in IMAGE_SUFFIXES:
        return read_bare_image(path, resolution_m)
    raster = _GRID_READERS.get(suffix, read_ros_map)(path)
    if resolution_m in (None, raster.resolution_m):
        return raster
    note = f"--resolution is only for bare images; this file is read at {raster.resolution_m:g} m."
    return replace(raster, notes=(*raster.notes, note))


def _to_plan(raster: Raster, name: str, start_m: tuple[float, float] | None, *, is_image: bool) -> FloorPlan:
    from coverdrone.maps.regions import Regions, bounds  # SciPy is slow to import

    if not raster.free.any():
        rule = "; grey, coloured and transparent pixels are blocked" if is_image else ""
        raise InputError(f"no free space: all of it is wall or unknown{rule}")
    free = raster.cells()
    if not free.any():
        raise InputError(f"no {CELL_M} m cell is wholly free at {raster.resolution_m:g} m per pixel")
    regions = Regions.of(free, raster.frame)
    if start_m is not None:
        flown = regions.at(start_m)
    else:
        flown = regions.main_in_image() if is_image else regions.largest
    plan = FloorPlan(name, free, regions.labels == flown, raster.frame, raster.free_m2, raster.notes)
    if not is_image:
        return plan

    notes = list(plan.notes)
    outside = regions.along_the_edge()
    if outside[flown]:
        notes.append(
            "The flown region runs to the image's edge, which counts as a wall. "
            "If that is the outside of a building, close the gaps in the outer wall."
        )
    elif outside.any():
        free = free & ~outside[regions.labels]
        notes.append(f"{regions.area_m2(outside):.1f} m2 along the image's edge is taken as outside and blocked.")
    rows, columns = bounds(free, margin=1)
    frame = Frame(plan.frame.to_map(columns.start * CELL_M, rows.start * CELL_M), plan.frame.yaw_rad)
    free, region = free[rows, columns].copy(), plan.region[rows, columns].copy()
    return replace(plan, free=free, region=region, frame=frame, notes=tuple(notes))
