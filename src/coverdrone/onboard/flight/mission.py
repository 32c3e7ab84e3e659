"""When to stop exploring, and why: a floor that is done, the battery or failing sensors. It overrules any pilot.

The phases only go forward. The way home is measured along a route, and the drone turns back while the battery still
covers that. A coverage target is a share of the floor seen, so it still flies to wide open places once that is met.
"""

import math
from typing import Any

from coverdrone.core.drone import TICK_S, FlightDrone
from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.plane import length
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.records import one_row
from coverdrone.onboard.flight.routes import Router, advance_search, search_for_place
from coverdrone.onboard.flight.settings import Mission
from coverdrone.onboard.flight.terrain import RETRACING, large_appeal

PHASES = ("exploring", "going home", "settling", "landing")
EXPLORING, RETURNING, SETTLING, LANDING = range(len(PHASES))
ENDINGS = ("", "done", "target", "battery", "sensors", "no way home", "pilot", "misfit")
DONE, TARGET, BATTERY, SENSORS, NO_WAY_HOME, PILOT, MISFIT = range(1, len(ENDINGS))

_SETTLING_TICKS = 8  # to move clear of whatever is close, since a landing drone drifts blind
_HOME_M = 0.3
_PROGRESS_CELLS = 2  # fewer new cells than this make a tick idle
_PACE_TICKS = 20  # that the recent pace is averaged over

_RESERVE_S, _LAST_GASP_S = 12.0, 4.0  # of the battery: left when it gets home, and when it lands wherever it is
_RESERVE_SHARE = 0.03  # of the time flown is kept back too, since a long flight meets more people in doors
_DETOUR = 1.6  # the time of the trip home, over that of its route at full speed
_FACING_DETOUR = 1.5  # times as long again, for a drone that must face its course
_LEAST_CHECK_S = 1.0  # between two measurements of that route

# Diminishing returns: covering floor earns credit and flying spends it. When some is spent the drone becomes picky, and
# goes only to large open places. When it runs out, what is left is not worth the flight.
_WORTH = 4.5  # seconds earned by the floor of one second at the ideal pace
_PATIENCE = 0.8  # of the ideal time of the covered floor can be saved, since a small floor is soon done
_MOST_CREDIT_M2 = 30.0  # but no more than the ideal time of this much floor
_LEAST_CREDIT_S = 25.0  # a person may stand in a door for so long
_CREDIT_SHARE = 0.05  # more can be saved for each second flown, since a large building has long trips
_PICKY_SHARE = 0.45  # of the credit
_COMMUTE_SHARE = 0.3  # of the time on the way to a large place is charged
_TRAVEL_SHARE = 0.85  # of full speed, along a route
_WIDE_OPEN_APPEAL = 0.9

MISSION = one_row(
    phase=EXPLORING,
    phase_ticks=0,
    ending=0,
    home_x_m=0.0,
    home_y_m=0.0,
    home_heading_deg=0.0,
    idle_ticks=0,
    recent_pace=0.0,  # new cells a tick
    covered_s=0.0,  # the ideal time of the floor that is covered
    spent_s=0.0,  # of the credit
    credit_s=math.inf,
    is_picky=False,
    has_reached_target=False,
    time_left_s=math.inf,  # by the battery's own reading
    way_home_s=0.0,  # as last measured, and when
    measured_s=0.0,
    is_measuring=False,
)


def mission_params(drone: FlightDrone, settings: Mission, footprint_cells: int) -> Records:
    ideal_m2ps = 2 * drone.footprint_m * drone.speed_mps
    return one_row(
        endurance_s=float(drone.endurance_s or math.inf),
        home_mps=drone.speed_mps / (_DETOUR * (_FACING_DETOUR if drone.faces_course else 1)),
        travel_mps=_TRAVEL_SHARE * drone.speed_mps,
        cell_s=CELL_M**2 / ideal_m2ps,
        most_credit_s=_MOST_CREDIT_M2 / ideal_m2ps,
        large_appeal=large_appeal(footprint_cells),
        coverage_target=float(settings.coverage_target),
        target_cells=(settings.target_m2 or math.inf) / CELL_M**2,
    )


@inlined
def enter(mission: Any, phase: int, ending: int) -> None:
    """An `ending` of 0 keeps the one that there is."""
    if phase > mission.phase:
        mission.phase, mission.phase_ticks, mission.ending = phase, 0, ending or mission.ending


@inlined
def least_appeal(mission: Any, params: Any) -> float:
    """Of a place that is worth travelling to."""
    return _WIDE_OPEN_APPEAL if mission.has_reached_target else float(params.large_appeal * mission.is_picky)


@inlined
def finish_exploring(mission: Any) -> None:
    enter(mission, RETURNING, TARGET if mission.has_reached_target else DONE)


@inlined
def note_progress(mission: Any, params: Any, mapping: Any, new_cells: int) -> None:
    mission.idle_ticks = 0 if new_cells >= _PROGRESS_CELLS else mission.idle_ticks + 1
    mission.recent_pace += (new_cells - mission.recent_pace) / _PACE_TICKS
    mission.covered_s += new_cells * params.cell_s
    mission.spent_s = max(mission.spent_s - new_cells * params.cell_s * _WORTH, 0.0)
    mission.is_picky &= mission.spent_s > 0
    mission.has_reached_target = params.coverage_target < 1 and (
        mapping.covered_cells >= params.coverage_target * mapping.free_cells
    )
    if mapping.covered_cells >= params.target_cells:
        enter(mission, RETURNING, TARGET)


@inlined
def charge_for(params: Any, goal_appeal: float) -> float:
    """The share of the time on the way to a goal that is charged."""
    return float(_COMMUTE_SHARE if goal_appeal >= params.large_appeal else 1.0)


@inlined
def can_afford(mission: Any, params: Any, length_m: float, goal_appeal: float) -> bool:
    return bool(mission.spent_s + length_m / params.travel_mps * charge_for(params, goal_appeal) <= mission.credit_s)


@inlined
def spend_credit(mission: Any, params: Any, airborne_s: float, goal_appeal: float) -> None:
    """For a tick on which the drone chose for itself where to go."""
    mission.spent_s += TICK_S * charge_for(params, goal_appeal)
    patience_s = max(min(params.most_credit_s, _PATIENCE * mission.covered_s), _LEAST_CREDIT_S)
    mission.credit_s = patience_s + _CREDIT_SHARE * airborne_s
    mission.is_picky |= mission.spent_s > mission.credit_s * _PICKY_SHARE
    if mission.spent_s > mission.credit_s:
        finish_exploring(mission)


@inlined
def _mind_battery(mission: Any, params: Any, router: Router, place: Any, airborne_s: float, left_s: float) -> None:
    """Measure the way home whenever it could have grown too long, and turn for home if it has."""
    since_s, route = airborne_s - mission.measured_s, router.route
    spare_s = left_s - _RESERVE_S - _RESERVE_SHARE * airborne_s
    may_be_late = spare_s < mission.way_home_s + _DETOUR * since_s
    if may_be_late and since_s >= _LEAST_CHECK_S and not mission.is_measuring:
        mission.is_measuring = True
        search_for_place(router, place.x_m, place.y_m, mission.home_x_m, mission.home_y_m, RETRACING)
    if mission.is_measuring and advance_search(router):
        unknown_s = mission.way_home_s + _DETOUR * since_s
        mission.way_home_s = route.length_m / params.home_mps if route.path_cells else unknown_s
        mission.is_measuring, mission.measured_s, route.path_cells = False, airborne_s, 0
        if spare_s < mission.way_home_s + (1 + _DETOUR) * _LEAST_CHECK_S:
            enter(mission, RETURNING, BATTERY)


@per_drone
def supervise(mission: Any, params: Any, router: Router, place: Any, airborne_s: float, is_blind: bool) -> None:
    """The checks of every tick."""
    mission.phase_ticks += 1
    left_s = min(params.endurance_s - airborne_s, mission.time_left_s)
    if is_blind or left_s < _LAST_GASP_S:
        enter(mission, SETTLING, SENSORS if is_blind else BATTERY)
    if mission.phase == EXPLORING:
        _mind_battery(mission, params, router, place, airborne_s, left_s)
    mission.is_measuring &= mission.phase == EXPLORING
    if mission.phase == RETURNING and length(place.x_m - mission.home_x_m, place.y_m - mission.home_y_m) < _HOME_M:
        enter(mission, SETTLING, 0)
    if mission.phase == SETTLING and mission.phase_ticks >= _SETTLING_TICKS:
        enter(mission, LANDING, 0)
