"""Arguments that may be Python values or a command line's text: lists, places and maps."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from coverdrone.core.errors import InputError
from coverdrone.core.notices import notify

if TYPE_CHECKING:
    from coverdrone.maps.plan import FloorPlan

Numbers = str | Sequence[float]
"""Numbers, or text with commas between them."""


def several(value: Any) -> tuple[Any, ...]:
    """One value or a list of them."""
    return () if value is None else tuple(value) if isinstance(value, list | tuple | range) else (value,)


def with_commas(values: Any) -> str:
    return ",".join(map(str, several(values)))


def read_point(point: Numbers, option: str) -> tuple[float, float]:
    x_m, y_m = _read_numbers(point, option, "X,Y in metres", "-1.5,2")
    return x_m, y_m


def read_pose(pose: Numbers, option: str) -> tuple[float, float, float]:
    x_m, y_m, heading_deg = _read_numbers(pose, option, "X,Y,HEADING in metres and degrees", "-1.5,2,90")
    return x_m, y_m, heading_deg


def read_marks(marks: Sequence[Numbers]) -> list[tuple[float, float, float]] | None:
    return [read_pose(mark, "--mark") for mark in several(marks)] or None


def _read_numbers(given: Numbers, option: str, form: str, example: str) -> list[float]:
    text = with_commas(given)
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) != len(form.split(",")) or not all(map(math.isfinite, numbers)):
        raise InputError(f"{option} {text!r}: write it as {form}, such as {option}={example}")
    return numbers


def read_maps(
    sources: Sequence[Any],
    resolution_m: float | None,
    start: Numbers | None = None,
    drawing: bool = False,
    scale: str | None = None,
) -> "list[FloorPlan]":
    """Each map's notes are shown."""
    from coverdrone.maps.load import load_maps

    start_m = read_point(start, "--start") if start is not None and with_commas(start) else None
    plans = load_maps(sources, resolution_m=resolution_m, start_m=start_m, drawing=drawing, scale=scale)
    for plan in plans:
        for note in plan.notes:
            notify(f"{plan.name}: {note}")
    return plans


def named_maps(
    source: Any, resolution_m: float | None, start: Numbers | None, drawing: bool, scale: str | None
) -> "list[FloorPlan]":
    """There are none if there is no source."""
    if source is not None:
        return read_maps([source], resolution_m, start, drawing, scale)
    if resolution_m is not None or start is not None or drawing or scale:
        raise InputError("--resolution, --drawing, --scale and --start describe a map, and none is named")
    return []
