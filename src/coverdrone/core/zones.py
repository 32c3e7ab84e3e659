"""The geofence, in metres from the take-off point: x is where the nose pointed, and y is to its left."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from numpy.typing import ArrayLike
from pydantic import Field

from coverdrone.core.drone import FlightDrone
from coverdrone.core.errors import InputError
from coverdrone.core.files import read_toml
from coverdrone.core.settings import Settings

FENCE_FORMAT = 1
START_MARGIN_M = 0.2
MOST_RADIUS_M = 300
_SIDES_A_QUARTER = 256  # of the circle, which is then within 2 mm at the greatest radius

Metres = Annotated[float, Field(ge=-1000, le=1000)]
Polygon = Annotated[tuple[tuple[Metres, Metres], ...], Field(min_length=3, max_length=200)]


class Fence(Settings):
    """The drone stays within the radius and inside `stay_in`, and outside each polygon of `keep_out`."""

    radius_m: float = Field(default=20, gt=0, le=MOST_RADIUS_M)
    stay_in: Polygon | None = None
    keep_out: tuple[Polygon, ...] = Field(default=(), max_length=50)

    @property
    def area(self) -> Any:
        """Where the drone may be, as a Shapely geometry."""
        return _area(self)

    def allows(self, x_m: ArrayLike, y_m: ArrayLike) -> Any:
        """For a point, or for arrays of them."""
        import shapely

        return shapely.contains_xy(self.area, x_m, y_m)

    def require_simple(self, source: str) -> None:
        """Not a check of the model's own, since a log that was flown with such a fence must still open."""
        import shapely

        named = {"stay_in": self.stay_in} | {f"keep_out {n}": each for n, each in enumerate(self.keep_out, 1)}
        for name, corners in named.items():
            if corners and not shapely.Polygon(corners).is_valid:
                raise InputError(f"{source}: {name} crosses itself or has no area: list its corners in order round it")

    def require_room(self, drone: FlightDrone) -> None:
        import shapely

        self.require_simple("the fence")
        needed_m = drone.radius_m + START_MARGIN_M
        if not self.allows(0, 0) or self.area.boundary.distance(shapely.Point(0, 0)) < needed_m:
            raise InputError(f"the fence must leave {needed_m:g} m clear around the take-off point, which is (0, 0)")


@lru_cache(maxsize=4)
def _area(fence: Fence) -> Any:
    import shapely

    area = shapely.Point(0, 0).buffer(fence.radius_m, _SIDES_A_QUARTER)
    if fence.stay_in:
        area &= shapely.make_valid(shapely.Polygon(fence.stay_in))
    for corners in fence.keep_out:
        area -= shapely.make_valid(shapely.Polygon(corners))
    shapely.prepare(area)
    return area


def read_fence(path: Path) -> Fence:
    table = read_toml(path.expanduser(), "fence file", FENCE_FORMAT)
    if not table:
        raise InputError(f"{path}: names no fence")
    fence = Fence.parse(table, str(path))
    fence.require_simple(str(path))
    return fence
