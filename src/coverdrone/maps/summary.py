"""What `coverdrone map` says about a plan."""

from typing import Any

import numpy as np

from coverdrone.core.units import CELL_M
from coverdrone.maps.plan import FloorPlan
from coverdrone.maps.regions import Regions

_REGIONS_LISTED = 5


def summarize(plan: FloorPlan) -> dict[str, Any]:
    """Plain values, ready for JSON. Points are in the map's own frame."""
    rows, columns = plan.free.shape
    left_out = Regions.of(plan.free & ~plan.region, plan.frame)
    count = len(left_out.cells) - 1
    largest = np.argsort(-left_out.cells, kind="stable")[: min(count, _REGIONS_LISTED)]
    return {
        "name": plan.name,
        "width_cells": columns,
        "height_cells": rows,
        "width_m": round(columns * CELL_M, 1),
        "height_m": round(rows * CELL_M, 1),
        "origin_m": [round(metres, 6) for metres in plan.frame.origin_m],
        "yaw_rad": plan.frame.yaw_rad,
        "free_m2": _area_m2(plan.free.sum()) if plan.free_m2 is None else round(plan.free_m2, 6),
        "reachable_m2": _area_m2(plan.region_cells),
        "left_out": {
            "count": count,
            "area_m2": _area_m2(left_out.cells.sum()),
            "largest": [
                {"area_m2": _area_m2(left_out.cells[label]), "start_m": list(left_out.start_m(label))}
                for label in largest
            ],
        },
        "notes": list(plan.notes),
    }


def _area_m2(cells: int | np.integer) -> float:
    return round(int(cells) * CELL_M**2, 2)
