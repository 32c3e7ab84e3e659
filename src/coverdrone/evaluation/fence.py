"""A fence laid over the true floor. It is drawn in the take-off frame, so it lies elsewhere for each start."""

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import affinity

from coverdrone.core.jit import Records
from coverdrone.core.units import CELL_M
from coverdrone.core.zones import Fence
from coverdrone.maps.plan import FloorPlan
from coverdrone.world.flight.floor import Pose


def fenced_area(fence: Fence, take_off: Pose) -> shapely.Geometry:
    """Where the drone may be, from the plan's corner."""
    x_m, y_m, heading_deg = take_off
    return affinity.translate(affinity.rotate(fence.area, heading_deg, origin=(0, 0)), x_m, y_m)


def cells_inside(area: shapely.Geometry, plan: FloorPlan) -> NDArray[np.bool_]:
    """By their centres."""
    west_m, south_m, east_m, north_m = area.bounds
    y_m, x_m = ((np.arange(cells) + 0.5) * CELL_M for cells in plan.free.shape)
    rows, columns = np.ix_((south_m < y_m) & (y_m < north_m), (west_m < x_m) & (x_m < east_m))
    inside = np.zeros_like(plan.free)
    inside[rows, columns] = shapely.contains_xy(area, x_m[columns], y_m[rows])
    return inside


def strayed_m(area: shapely.Geometry, trail: Records) -> float:
    """The furthest that the drone's centre was outside it."""
    outside = trail[~shapely.contains_xy(area, trail["x_m"], trail["y_m"])]
    return float(np.max(shapely.distance(area, shapely.points(outside["x_m"], outside["y_m"])), initial=0))
