"""What became of each cell of a job's floor: it was covered, missed, or out of reach for one of three reasons."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from coverdrone.core.drone import FlightDrone
from coverdrone.core.grid import BLOCKED
from coverdrone.core.numeric import EIGHT_CONNECTED, Mask
from coverdrone.core.units import CELL_M, ROUNDING
from coverdrone.maps.cells import Patch, area_m2, inside, mask_at, near, patches
from coverdrone.maps.plan import FloorPlan, Frame
from coverdrone.pilots.team.brief import Brief, Mark
from coverdrone.pilots.team.survey import Survey
from coverdrone.world.flight.floor import ROUTE_MARGIN_M, clearance_m, covered_from

WALL_BLUR_M = 0.2  # cones draw a wall so much thicker than it is, and the pose is a little out
LEAST_PATCH_M2 = 0.5  # that is worth a line of the report
_LEAST_EDGE_M = 0.5  # of floor that goes on unseen: any less is a ragged wall
_UNSEEN_RIM_M = 0.4  # round the seen floor, which is taken to be no wall until one is found there
_DOORWAY = np.ones((4, 4), bool)
_FLOWN_OVER_SHARE = 0.7  # of the footprint's radius: a wider disc of covered floor was not covered through a gap


class Fate(IntEnum):
    UNKNOWN = 0  # or no part of the building
    WALL = 1
    NOT_ASKED = 2
    COVERED = 3
    MISSED = 4
    TOO_NARROW = 5
    SHUT_OFF = 6
    KEPT_OUT = 7


_LABELS = {
    Fate.NOT_ASKED: "outside the zones to cover",
    Fate.COVERED: "covered",
    Fate.MISSED: "missed",
    Fate.TOO_NARROW: "too narrow for the drone",
    Fate.SHUT_OFF: "behind a shut door or an obstacle",
    Fate.KEPT_OUT: "kept out",
}
OUT_OF_REACH = Fate.TOO_NARROW, Fate.SHUT_OFF, Fate.KEPT_OUT


@dataclass(frozen=True, eq=False)
class FloorAccount:
    """Arrays are laid out as the survey's."""

    frame: Frame
    brief: Brief
    marks: Sequence[Mark]
    fates: NDArray[np.uint8]
    asked: Mask  # floor in the zones to cover, or all of it if there are none
    free: Mask  # floor with nothing on it
    obstacles: Mask  # found by the sensors, away from the plan's walls
    open_edge: Mask  # where the floor goes on unseen
    is_done: bool

    def label(self, fate: Fate) -> str:
        return "missed, or still to fly" if fate == Fate.MISSED and not self.is_done else _LABELS[fate]

    @property
    def has_floor(self) -> bool:
        return bool((self.fates > Fate.WALL).any())

    @cached_property
    def zones(self) -> list[Mask]:
        """The floor of each zone to cover."""
        return [inside(self.frame, self.asked, [corners]) for corners in self.brief.cover]

    def area_m2(self, fate: Fate) -> float:
        return area_m2(self.fates == fate)

    def areas_m2(self, within: Mask) -> Sequence[float]:
        """Indexed by fate."""
        return (np.bincount(self.fates[within], minlength=len(Fate)) * CELL_M**2).tolist()  # type: ignore[no-any-return]

    @property
    def share(self) -> float:
        """Covered, of the floor that was asked for and is within reach."""
        return share_within_reach(self.areas_m2(self.asked))

    @cached_property
    def gaps(self) -> list[tuple[Fate, Patch]]:
        """The patches of floor that were not covered, the largest first."""
        found = [
            (fate, patch)
            for fate in (Fate.MISSED, *OUT_OF_REACH)
            for patch in patches(
                self.frame, ndimage.binary_opening(self.fates == fate, EIGHT_CONNECTED), LEAST_PATCH_M2
            )
        ]
        return sorted(found, key=lambda each: -each[1].area_m2)

    @cached_property
    def openings(self) -> list[Patch]:
        return list(patches(self.frame, self.open_edge, _LEAST_EDGE_M * CELL_M))


def share_within_reach(areas_m2: Sequence[float]) -> float:
    """`nan` if there is no such floor."""
    within_reach_m2 = areas_m2[Fate.COVERED] + areas_m2[Fate.MISSED]
    return areas_m2[Fate.COVERED] / within_reach_m2 if within_reach_m2 else np.nan


def account_for_floor(survey: Survey | None, brief: Brief, marks: Sequence[Mark], drone: FlightDrone) -> FloorAccount:
    """The covered cells are the survey's. With no marks and nothing covered, the largest region is within reach."""
    plan = brief.plan
    survey = survey or unflown_survey(plan)
    frame = survey.frame
    covered = survey.covered
    nothing = np.zeros_like(covered)
    starts = _starts(survey, marks, drone)
    free = (survey.floor & ~survey.glass) | covered
    if plan:
        obstacles = added_obstacles(survey, plan) & ~covered
        free |= plan.free & ~obstacles
        unseen = nothing
        expected = plan.free
    else:
        obstacles = nothing
        unseen = ndimage.binary_opening(~(free | survey.seen), EIGHT_CONNECTED) & near(free, _UNSEEN_RIM_M)
        expected = free | unseen
    forbidden = inside(frame, free | expected, brief.keep_out)
    in_reach = _in_reach(free | unseen, forbidden, starts, drone)
    if plan:
        # A wall that the sensors place a little far back is no new floor.
        floor = plan.region | covered | (in_reach & (plan.free | ~near(plan.free, WALL_BLUR_M)))
        walls = ~plan.free & ndimage.binary_dilation(plan.free, EIGHT_CONNECTED)
    else:
        floor = ndimage.binary_propagation(starts | covered, mask=free) & free
        walls = survey.walls | survey.glass
    asked = inside(frame, floor, brief.cover) if brief.cover else floor

    # Each reason gives way to the next.
    fates = np.where(walls, Fate.WALL, Fate.UNKNOWN).astype(np.uint8)
    fates[floor] = Fate.TOO_NARROW
    if forbidden.any():
        fates[floor & (forbidden | _in_reach(expected, nothing, starts, drone))] = Fate.KEPT_OUT
    if plan:
        fates[floor & _in_reach(plan.free, forbidden, starts, drone)] = Fate.SHUT_OFF
    fates[floor & in_reach] = Fate.MISSED
    fates[floor & ~asked] = Fate.NOT_ASKED
    fates[covered] = Fate.COVERED
    open_edge = asked & _open_edge(free & ~forbidden, unseen, starts)
    return FloorAccount(frame, brief, marks, fates, asked, free & floor, obstacles, open_edge, survey.is_done)


def _starts(survey: Survey, marks: Sequence[Mark], drone: FlightDrone) -> Mask:
    """Where a drone has surely been, even if the way there has since been shut."""
    flown_over_m = _FLOWN_OVER_SHARE * drone.footprint_m
    flown_over = clearance_m(survey.covered, flown_over_m) >= flown_over_m - ROUNDING
    return flown_over | mask_at(survey.frame, flown_over.shape, [mark[:2] for mark in marks])


def _open_edge(free: Mask, unseen: Mask, starts: Mask) -> Mask:
    """Through any doorway, however narrow, but not through a hole in a ragged wall."""
    if not unseen.any():
        return unseen
    ways = ndimage.binary_propagation(starts, mask=ndimage.binary_opening(free, _DOORWAY))
    return np.asarray(ways & near(unseen, CELL_M))


def added_obstacles(survey: Survey, plan: FloorPlan) -> Mask:
    """What stands on the plan's floor. A wall that is only drawn thick is not among it."""
    found = (survey.walls | survey.glass) & plan.free
    return found & near(found & ~near(~plan.free, WALL_BLUR_M), WALL_BLUR_M)


def unflown_survey(plan: FloorPlan | None) -> Survey:
    floor = plan.free if plan else np.zeros((1, 1), bool)
    nothing = np.zeros_like(floor)
    return Survey(plan.frame if plan else Frame(), floor, nothing, nothing, nothing, nothing, is_done=False)


def _in_reach(free: Mask, forbidden: Mask, starts: Mask, drone: FlightDrone) -> Mask:
    """What the flight rules call coverable."""
    route_m = drone.radius_m + ROUTE_MARGIN_M
    fits = clearance_m(free & ~forbidden, route_m + CELL_M) >= route_m - ROUNDING
    if starts.any() or not fits.any():
        # A mark is only roughly right, so it may be nearer to a wall than the drone ever was.
        routes = ndimage.binary_propagation(near(starts, WALL_BLUR_M) & fits, mask=fits)
    else:
        routes = FloorPlan.from_free("routes", fits).region
    return covered_from(np.uint8(BLOCKED) * ~free, routes, drone.footprint_m) & ~forbidden
