"""Where a job's drones may fly. A plan bounds them. Without one a fence does, as a circle round each drone's mark."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import starmap
from operator import or_
from typing import Any

import numpy as np
import shapely

from coverdrone.core.errors import InputError
from coverdrone.core.zones import MOST_RADIUS_M, Fence
from coverdrone.maps.cells import area_m2, centres_m
from coverdrone.maps.plan import FloorPlan
from coverdrone.pilots.team.brief import Brief, Corners, Mark
from coverdrone.pilots.team.survey import Survey

_PAST_ZONE_M = 2.0  # room to turn in, at a zone's far corner
_PAST_PLAN_M = 0.5  # more than the pose is ever wrong by, in a drone that fits its plan
_RIM_M = 0.3  # floor as near to the fence as this may go on unseen beyond it
_LEAST_BEYOND_M2 = 0.2  # the rim across a narrow door


def fence_for(brief: Brief, marks: Sequence[Mark], radius_m: float | None) -> Fence | None:
    """With no radius and no plan it is the usual one, widened to hold any zones that are to be covered."""
    if radius_m is not None:
        return Fence.parse({"radius_m": radius_m}, "--radius")
    if brief.plan:
        return None
    farthest_m = max((math.dist(mark[:2], at) for mark in marks for zone in brief.cover for at in zone), default=0)
    return Fence(radius_m=min(max(Fence().radius_m, math.ceil(farthest_m + _PAST_ZONE_M)), MOST_RADIUS_M))


def allowed_area(brief: Brief, mark: Mark, fence: Fence | None) -> Any:
    """For one drone, in the job's frame, as a Shapely geometry. There must be a plan or a fence."""
    areas = [shapely.Point(mark[:2]).buffer(fence.radius_m, quad_segs=64)] if fence else []
    if plan := brief.plan:
        east_m, north_m = plan.size_m
        corners = [plan.frame.to_map(*corner) for corner in ((0, 0), (east_m, 0), (east_m, north_m), (0, north_m))]
        areas.append(shapely.Polygon(corners).buffer(_PAST_PLAN_M))
    area = shapely.intersection_all(areas) - shapely.union_all([shapely.Polygon(zone) for zone in brief.keep_out])
    shapely.prepare(area)
    return area


def is_fenced_in(survey: Survey, brief: Brief, marks: Sequence[Mark], fence: Fence | None) -> bool:
    """Whether there is floor to cover beyond the fence of every drone."""
    if fence is None:
        return False
    inside = shapely.MultiPoint([mark[:2] for mark in marks]).buffer(fence.radius_m - _RIM_M)
    zones = shapely.union_all([shapely.Polygon(zone) for zone in brief.cover])
    if brief.cover and inside.covers(zones):
        return False
    left_m = centres_m(survey.frame, *np.nonzero(survey.floor & ~survey.covered))
    barred = shapely.union_all([inside, *map(shapely.Polygon, brief.keep_out)])
    return area_m2(~shapely.contains_xy(barred, left_m)) >= _LEAST_BEYOND_M2


def check_zones(plan: FloorPlan | None, cover: Mapping[str, Corners], keep_out: Mapping[str, Corners]) -> None:
    """A zone in the wrong frame would let a job be done with nothing covered, or a drone in where it may not go."""
    if not (plan and (cover or keep_out)):
        return
    floor_m = centres_m(plan.frame, *np.nonzero(plan.free))

    def floor_of(name: str, zone: Corners) -> Any:
        inside = shapely.contains_xy(shapely.Polygon(zone), floor_m)
        if not inside.any():
            raise InputError(f"zone {name!r} holds none of the plan's floor: `coverdrone map` shows where that lies")
        return inside

    asked = reduce(or_, starmap(floor_of, cover.items()), not cover)
    barred = reduce(or_, starmap(floor_of, keep_out.items()), False)
    if not np.greater(asked, barred).any():
        raise InputError("the zones to keep out of hold all the floor that is to be covered")


def judged(survey: Survey, brief: Brief, marks: Sequence[Mark], fence: Fence | None) -> Survey:
    """Pilots take a fence for a wall, so they would call a job done that it has cut short."""
    return replace(survey, is_done=survey.is_done and not is_fenced_in(survey, brief, marks, fence))
