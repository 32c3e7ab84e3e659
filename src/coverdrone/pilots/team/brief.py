"""What the pilots of a job are told. Places are in the job's frame: the plan's own, or else that of the marks."""

from dataclasses import dataclass

from coverdrone.maps.plan import FloorPlan

Corners = tuple[tuple[float, float], ...]
"""Of a polygon, in metres."""
Mark = tuple[float, float, float]
"""Where a drone takes off: x_m, y_m and heading_deg."""

MOST_DRONES = 8
MARKS_APART_M = 1.5


@dataclass(frozen=True)
class Brief:
    plan: FloorPlan | None = None
    cover: tuple[Corners, ...] = ()  # with none, all the floor is to be covered
    keep_out: tuple[Corners, ...] = ()
