"""The safety shield between every pilot and the motors.

It keeps the stopping point inside the space that has been seen to be clear. Unseen space counts as solid, so nothing
can hide in the gaps between the cones. It is a control barrier function: a setpoint moves the stopping point at the
setpoint's own velocity, so the nearest obstacle in each sector sets a limit on the velocity toward it, a half-plane.
The wished velocity is projected onto those half-planes, the most violated first. A pilot that minds its speed more
than its exact course may *swerve*: take a wish turned to one side, if much more of that is let through.
"""

import math
from typing import Any

from coverdrone.core.bits import LONGEST_RUN, pop_lowest
from coverdrone.core.drone import TICK_S, FlightDrone
from coverdrone.core.errors import InputError
from coverdrone.core.grid import Grid, cell
from coverdrone.core.jit import Records, inlined, per_drone, record
from coverdrone.core.plane import centre_of, clipped, index_of, length, rotated
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.evidence import (
    FINE_M,
    Window,
    evidence_at,
    in_doubt_in_run,
    is_clear,
    is_seen_closely,
    is_solid,
)
from coverdrone.onboard.flight.mapping import FENCED
from coverdrone.onboard.flight.motion import to_local
from coverdrone.onboard.flight.records import one_row
from coverdrone.onboard.flight.settings import Shield

SECTORS = 24
_CLOSING_S = 0.22  # the stopping point may use up its room in no less than this
_UNSEEN_S_PER_MPS = 0.2  # the same toward unseen space, whose edge moves on, for each m/s of full speed
_PROJECTIONS = 8
_SLACK_MPS = 0.005  # by which a limit may be missed

# Leaning away from what is near keeps the drone in the middle of doors, and off the limits.
_LEAN_PER_S, _ANTICIPATION, _UNSEEN_LEAN = 3.0, 0.85, 0.5
_RETREAT_PER_S = 3.0  # of how far the body is inside the margin
_STEPPED_IN_SHARE = 0.1  # of full speed

_SWERVE_DEG = 24.0  # it tries once and twice this, to each side
_SWERVE_BELOW = 0.95  # of the wished speed
_SPEED_WORTH = 1.1  # of speed in any direction, beside 1 for speed along the wish
_MOST_REGAINED = 1.5  # times the speed that leaning left

# Unverified space is nearly always clear, so it is enough that braking hard would stop the body short of it.
_BRAKED_SHARE = 0.62  # of the coast
_BRAKING_S = 0.05  # its closing time, which is so short that it does brake hard
_UNVERIFIED_MARGIN_SHARE = 0.5
_SQUEEZED_MARGIN_SHARE = 0.75

# For each error: what the margins allow for, and the metres of margin that each unit beyond that needs.
_ALLOWED_ERRORS = {"draught_mps": (0.02, 2.5), "odometry_walk_m": (0.03, 0.8), "offset_error_m": (0.015, 1.5)}
_MOST_EXTRA_MARGIN_M = 0.15  # with more, it would fit through no door and could find no safe place to land
# A small body gets a share of what it saves as margin. It can afford that, and would otherwise fly so near to a pane
# that it could touch it between two head-on looks.
_USUAL_RADIUS_M, _SAVED_SHARE = 0.2, 0.5
_MOST_DRAUGHT_SHARE = 0.4  # of full speed

SHIELD = one_row(stepped_in=False, least_gap_m=0.0)
SECTOR = record(x="f8", y="f8", distance_m="f8", source="i1", limit_mps="f8")
"""The direction of the nearest cell in a sector, and the fastest that may be asked for that way."""
_UNSEEN, _SOLID, _MAPPED = range(3)  # a sector's source
UNCLEAR, UNVERIFIED, _LIMITS = range(3)
"""The rows of a drone's sectors: one for each kind of cell, and then a list of those that are in use."""


def _extra_margin_m(drone: FlightDrone) -> float:
    errors = dict(drone) | {"offset_error_m": max(sensor.offset_error_m for sensor in drone.sensor_list)}
    extras_m = {name: cost * max(errors[name] - allowed, 0) for name, (allowed, cost) in _ALLOWED_ERRORS.items()}
    if drone.draught_mps > _MOST_DRAUGHT_SHARE * drone.speed_mps:
        raise InputError(f"draught_mps {drone.draught_mps:g} would blow a drone that is so slow into walls")
    if (extra_m := math.hypot(*extras_m.values())) > _MOST_EXTRA_MARGIN_M:
        worst = max(extras_m, key=extras_m.__getitem__)
        raise InputError(
            f"{worst} {errors[worst]:g} is too large to fly safely: the drone would need {extra_m:.2f} m more room"
        )
    return extra_m


def shield_params(drone: FlightDrone, settings: Shield) -> Records:
    extra_m = max(_extra_margin_m(drone), _SAVED_SHARE * (_USUAL_RADIUS_M - drone.radius_m))
    margin_m, comfort_m = settings.margin_m + extra_m, settings.comfort_m + extra_m
    return one_row(
        radius_m=float(drone.radius_m),
        speed_mps=float(drone.speed_mps),
        margin_m=margin_m,
        comfort_m=comfort_m,
        # Nothing further from the coast can limit the velocity.
        reach_m=drone.radius_m + max(margin_m + drone.speed_mps * _CLOSING_S, comfort_m),
        unseen_closing_s=min(max(drone.speed_mps * _UNSEEN_S_PER_MPS, TICK_S), _CLOSING_S),
    )


@inlined
def _note(sectors: Records, x_m: float, y_m: float, squared_m2: float, source: int) -> None:
    slope = y_m / (math.fabs(x_m) + math.fabs(y_m) + 1e-9)  # rises with the angle, and needs no arctangent
    number = int((slope + 1 if x_m > 0 else 3 - slope) * (SECTORS / 4))
    sector = sectors[number if 0 <= number < SECTORS else 0]
    if squared_m2 < sector.distance_m:
        sector.x, sector.y = x_m, y_m
        sector.distance_m = squared_m2
        sector.source = source


@per_drone
def look_round(sectors: Records, params: Any, window: Window, motion: Any) -> None:
    """Find the nearest unclear and unverified cells. Until `shielded`, a sector holds metres and their square."""
    half_coast_m, window_m = length(motion.coast_x_m, motion.coast_y_m) / 2, (window.side // 2 - 2) * FINE_M
    sight_m = params.reach_m + half_coast_m
    middle_x_m, middle_y_m = motion.x_m + motion.coast_x_m / 2, motion.y_m + motion.coast_y_m / 2
    if sight_m + half_coast_m > window_m:
        middle_x_m, middle_y_m, sight_m = motion.x_m, motion.y_m, window_m
    for kind in (UNCLEAR, UNVERIFIED):
        for number in range(SECTORS):
            sector = sectors[kind, number]
            sector.x, sector.y = 0.0, 0.0
            sector.distance_m = math.inf
            sector.source = _UNSEEN
    for row in range(index_of(middle_y_m - sight_m, FINE_M), index_of(middle_y_m + sight_m, FINE_M) + 1):
        y_m = (row + 0.5) * FINE_M - motion.y_m
        half_m = math.sqrt(max(sight_m**2 - ((row + 0.5) * FINE_M - middle_y_m) ** 2, 0.0))
        west, east = index_of(middle_x_m - half_m, FINE_M), index_of(middle_x_m + half_m, FINE_M)
        for first in range(west, east + 1, LONGEST_RUN):
            in_doubt = in_doubt_in_run(window, first, row, min(east + 1 - first, LONGEST_RUN))
            while in_doubt:
                across, in_doubt = pop_lowest(in_doubt)
                found = evidence_at(window, first + across, row)
                if not (is_clear(found) & is_seen_closely(found)):
                    x_m = (first + across + 0.5) * FINE_M - motion.x_m
                    source = _SOLID if is_solid(found) else _UNSEEN
                    _note(sectors[UNVERIFIED if is_clear(found) else UNCLEAR], x_m, y_m, x_m**2 + y_m**2, source)


@inlined
def note_obstacle(sectors: Records, x_m: float, y_m: float) -> None:
    """After `look_round`: the map may add obstacles, so far from the body, but it never takes one away.

    They may be imagined, so the drone does not back away from them into a real one.
    """
    _note(sectors[UNCLEAR], x_m, y_m, x_m**2 + y_m**2, _MAPPED)


@per_drone
def look_for_fence(sectors: Records, params: Any, grid: Grid, motion: Any, place: Any) -> None:
    sight_m = params.reach_m + length(motion.coast_x_m, motion.coast_y_m)
    for row in range(index_of(place.y_m - sight_m, CELL_M), index_of(place.y_m + sight_m, CELL_M) + 1):
        for column in range(index_of(place.x_m - sight_m, CELL_M), index_of(place.x_m + sight_m, CELL_M) + 1):
            if cell(grid, row * grid.stride + column) & FENCED:
                x_m, y_m = to_local(place, centre_of(column) - place.x_m, centre_of(row) - place.y_m)
                note_obstacle(sectors, x_m, y_m)


@inlined
def _normalise(sector: Any) -> None:
    """Make its direction a unit vector, and its distance metres."""
    sector.distance_m = math.sqrt(sector.distance_m) + 1e-9
    sector.x, sector.y = sector.x / sector.distance_m, sector.y / sector.distance_m


@inlined
def _coast_m(sector: Any, motion: Any) -> float:
    """How far the body would coast that way."""
    return float(sector.x * motion.coast_x_m + sector.y * motion.coast_y_m)


@inlined
def _limit_mps(gap_m: float, margin_m: float, coast_m: float, closing_s: float) -> float:
    return (max(gap_m - margin_m, 0.0) - coast_m) / closing_s


@inlined
def _excess_mps(sector: Any, x_mps: float, y_mps: float) -> float:
    return float(sector.x * x_mps + sector.y * y_mps - sector.limit_mps)


@inlined
def _project(limits: Records, speed_mps: float, motion: Any, x_mps: float, y_mps: float) -> tuple[float, float]:
    """The velocity within all the limits that is nearest to this one, near enough."""
    for _ in range(_PROJECTIONS):
        worst = 0
        excess_mps = 0.0
        for number in range(len(limits)):
            if _excess_mps(limits[number], x_mps, y_mps) > excess_mps:
                worst = number
                excess_mps = _excess_mps(limits[number], x_mps, y_mps)
        if not excess_mps:
            return x_mps, y_mps
        x_mps, y_mps = clipped(x_mps - excess_mps * limits[worst].x, y_mps - excess_mps * limits[worst].y, speed_mps)
    # Braking to a halt where the body is now meets every limit, so go toward that as far as is still needed.
    brake_x_mps, brake_y_mps = -motion.coast_x_m / _CLOSING_S, -motion.coast_y_m / _CLOSING_S
    share = 1.0
    for number in range(len(limits)):
        excess_mps = _excess_mps(limits[number], x_mps, y_mps)
        spare_mps = max(-_excess_mps(limits[number], brake_x_mps, brake_y_mps), 0.0)
        if excess_mps > _SLACK_MPS:
            share = min(share, (spare_mps + _SLACK_MPS) / (spare_mps + excess_mps))
    return brake_x_mps + share * (x_mps - brake_x_mps), brake_y_mps + share * (y_mps - brake_y_mps)


@inlined
def _swerve(limits: Records, speed_mps: float, motion: Any, x_mps: float, y_mps: float) -> tuple[float, float]:
    """The safe velocity that is worth most, of this wish and the same turned to either side."""
    wished_mps = length(x_mps, y_mps) + 1e-9
    best_x_mps = best_y_mps = 0.0
    best_mps = -math.inf
    for turns in (0, -1, 1, -2, 2):
        safe_x_mps, safe_y_mps = rotated(x_mps, y_mps, turns * _SWERVE_DEG)
        safe_x_mps, safe_y_mps = _project(limits, speed_mps, motion, safe_x_mps, safe_y_mps)
        safe_mps = length(safe_x_mps, safe_y_mps)
        if not turns and safe_mps >= _SWERVE_BELOW * wished_mps:
            return safe_x_mps, safe_y_mps
        worth_mps = (safe_x_mps * x_mps + safe_y_mps * y_mps) / wished_mps + _SPEED_WORTH * safe_mps
        if worth_mps > best_mps:
            best_x_mps, best_y_mps = safe_x_mps, safe_y_mps
            best_mps = worth_mps
    return best_x_mps, best_y_mps


@inlined
def _list_limits(sectors: Records, params: Any, motion: Any, margin_m: float) -> int:
    """Returns how many there are."""
    count = 0
    for kind in (UNCLEAR, UNVERIFIED):
        for number in range(SECTORS):
            sector = sectors[kind, number]
            if sector.distance_m == math.inf:
                continue
            _normalise(sector)
            gap_m, coast_m = sector.distance_m - params.radius_m, _coast_m(sector, motion)
            if kind == UNVERIFIED:
                braked_m = _BRAKED_SHARE * coast_m
                sector.limit_mps = _limit_mps(gap_m, _UNVERIFIED_MARGIN_SHARE * margin_m, braked_m, _BRAKING_S)
            else:
                closing_s = params.unseen_closing_s if sector.source == _UNSEEN else _CLOSING_S
                sector.limit_mps = _limit_mps(gap_m, margin_m, coast_m, closing_s)
            limit = sectors[_LIMITS, count]
            limit.x, limit.y, limit.limit_mps = sector.x, sector.y, sector.limit_mps
            count += 1
    return count


@per_drone
def shielded(
    shield: Any, params: Any, sectors: Records, motion: Any, x_mps: float, y_mps: float, squeezing: bool, swerves: bool
) -> tuple[float, float]:
    """A safe velocity near to the one wished for. `squeezing` narrows the margins, to get back out of a gap."""
    narrowing = _SQUEEZED_MARGIN_SHARE if squeezing else 1.0
    margin_m = narrowing * params.margin_m
    comfort_m = narrowing * params.comfort_m
    limits = sectors[_LIMITS, : _list_limits(sectors, params, motion, margin_m)]
    lean_x = lean_y = total_lean = back_x_mps = back_y_mps = 0.0
    shield.least_gap_m = math.inf
    for number in range(SECTORS):
        sector = sectors[UNCLEAR, number]
        if sector.distance_m < math.inf:
            gap_m, is_wall = sector.distance_m - params.radius_m, sector.source == _SOLID
            shield.least_gap_m = min(shield.least_gap_m, gap_m)
            retreat_mps = max(margin_m - gap_m, 0.0) * is_wall * _RETREAT_PER_S
            back_x_mps, back_y_mps = back_x_mps - retreat_mps * sector.x, back_y_mps - retreat_mps * sector.y
            coast_m = _coast_m(sector, motion)
            lean = max(comfort_m - gap_m + _ANTICIPATION * coast_m, 0.0) * (1.0 if is_wall else _UNSEEN_LEAN)
            lean_x, lean_y = lean_x - lean**2 * sector.x, lean_y - lean**2 * sector.y
            total_lean += lean
    gain = _LEAN_PER_S / max(total_lean, 1e-9)
    wished_x_mps, wished_y_mps = clipped(x_mps + gain * lean_x, y_mps + gain * lean_y, params.speed_mps)
    if swerves and length(x_mps, y_mps) > 0:
        regained = min(max(length(x_mps, y_mps) / (length(wished_x_mps, wished_y_mps) + 1e-9), 1.0), _MOST_REGAINED)
        wished_x_mps, wished_y_mps = regained * wished_x_mps, regained * wished_y_mps
        x_mps, y_mps = _swerve(limits, params.speed_mps, motion, wished_x_mps, wished_y_mps)
    else:
        x_mps, y_mps = _project(limits, params.speed_mps, motion, wished_x_mps, wished_y_mps)
    shield.stepped_in = length(x_mps - wished_x_mps, y_mps - wished_y_mps) > _STEPPED_IN_SHARE * params.speed_mps
    # The limits only stop the body closing in. If a draught has carried it inside the margin, it must back out.
    return clipped(x_mps + back_x_mps, y_mps + back_y_mps, params.speed_mps)
