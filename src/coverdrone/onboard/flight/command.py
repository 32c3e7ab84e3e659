"""The second half of a tick: the stages from a pilot's option to a setpoint, in their order.

option → travel → control → shield → turning → setpoint
"""

from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import clipped, rotated
from coverdrone.core.reading import (
    FORWARD_MPS,
    LAND,
    LEFT_MPS,
    SERVO_TARGET_DEG,
    YAW_RATE_DPS,
)
from coverdrone.onboard.flight.control import (
    GO_TO,
    RAW_SETPOINT,
    SHIELDED_SETPOINT,
    TRAVEL,
    acting_heading_deg,
    eased,
    head_for,
    is_finite,
    own_wish,
    take_course,
)
from coverdrone.onboard.flight.features import course_direction
from coverdrone.onboard.flight.mission import (
    EXPLORING,
    LANDING,
    PILOT,
    RETURNING,
    SETTLING,
    enter,
    spend_credit,
)
from coverdrone.onboard.flight.motion import to_local, to_map
from coverdrone.onboard.flight.perceive import may_choose
from coverdrone.onboard.flight.settings import COURSES
from coverdrone.onboard.flight.shield import shielded
from coverdrone.onboard.flight.square_flight import shy_of_edges, squared_up
from coverdrone.onboard.flight.state import (
    FlightState,
    glass_of,
    map_of,
    router_of,
)
from coverdrone.onboard.flight.travel import check_route, drop_route, find_route, mind_glass, waypoint
from coverdrone.onboard.flight.turning import facing_speed_mps, servo_deg, yaw_rate_dps
from coverdrone.onboard.flight.velocity import FIRST_VELOCITY, take_velocity


@inlined
def _begin_option(state: FlightState, i: int, option: int) -> None:
    own, params, setpoint = state.stages[i], state.params[0], state.setpoints[i]
    control, mission = own.control, own.mission
    if option == SHIELDED_SETPOINT and (setpoint[LAND] or not is_finite(setpoint)):
        enter(mission, SETTLING, PILOT)
    if option == RAW_SETPOINT:
        mission.phase = LANDING if setpoint[LAND] else EXPLORING
    elif mission.phase != EXPLORING or (option < COURSES and not may_choose(state, i)):
        option = TRAVEL
    control.holds_velocity = option >= FIRST_VELOCITY
    if control.holds_velocity:
        take_velocity(control, params.control, option)
        option = 0  # it is held as the course that it has just set would be
    control.option, control.option_ticks = option, 1 if option >= GO_TO else params.control.decision_ticks
    if option < COURSES:
        control.course, own.travel.anchored_ticks = (control.course + option) % COURSES, 0
    if option == TRAVEL:
        check_route(own.travel, params.travel, router_of(state, i), mission, own.place)
    elif not mission.is_measuring:
        drop_route(own.travel, own.route)


@inlined
def _travel(state: FlightState, i: int) -> tuple[float, float]:
    own, params, router = state.stages[i], state.params[0], router_of(state, i)
    travel, mission = own.travel, own.mission
    if travel.phase != mission.phase:
        travel.phase, travel.failures, travel.anchored_ticks = mission.phase, 0, 0
        drop_route(travel, own.route)
    may_search = own.motion.airborne_s >= params.turning.first_look_s and not mission.is_measuring
    if not own.route.path_cells and may_search:
        find_route(travel, router, mission, params.mission, own.place)
    if not own.route.path_cells:
        travel.anchored_ticks = 0
        return 0.0, 0.0
    if mind_glass(travel, params.travel, router, mission, own.place):
        x_m, y_m = travel.inspection.x_m, travel.inspection.y_m
    else:
        x_m, y_m = waypoint(router, own.place)
    return head_for(own.control, params.control, own.place, x_m, y_m)


@inlined
def _wish(state: FlightState, i: int) -> tuple[float, float]:
    """The velocity that the option under way asks for, in the map's frame."""
    own, params = state.stages[i], state.params[0]
    control = own.control
    if own.watchdog.held_ticks or own.mission.phase > RETURNING:
        own.travel.anchored_ticks = 0
        return 0.0, 0.0
    if control.option == GO_TO:
        return head_for(control, params.control, own.place, control.target_x_m, control.target_y_m)
    if own.motion.airborne_s >= params.turning.first_look_s:
        spend_credit(own.mission, params.mission, own.motion.airborne_s, own.travel.goal_appeal)
    if control.option == TRAVEL:
        return _travel(state, i)
    if control.holds_velocity:
        return control.east_mps, control.north_mps
    east, north = course_direction(control.course)
    east, north = squared_up(own.place, east, north)
    return eased(params.control, own.place, east, north)


@per_drone
def command(state: FlightState, i: int, option: int) -> None:
    """Write this tick's setpoint. `option` is taken up only if the last one is done."""
    own, params, setpoint = state.stages[i], state.params[0], state.setpoints[i]
    control, motion, place, sectors = own.control, own.motion, own.place, state.sectors[i]
    if not control.option_ticks:
        _begin_option(state, i, option)
    control.option_ticks -= 1

    is_own = control.option >= SHIELDED_SETPOINT
    if is_own:
        yaw_dps = min(max(setpoint[YAW_RATE_DPS], -params.control.yaw_rate_dps), params.control.yaw_rate_dps)
        x_mps, y_mps = own_wish(params.control, setpoint, acting_heading_deg(params.control, motion, yaw_dps))
        if x_mps or y_mps:
            east_mps, north_mps = to_map(place, x_mps, y_mps)
            take_course(control, east_mps, north_mps)
        if control.option == RAW_SETPOINT:
            motion.sent_x_mps, motion.sent_y_mps, own.shield.stepped_in = x_mps, y_mps, False
            return
        if own.watchdog.held_ticks:
            x_mps = y_mps = 0.0
    else:
        east_mps, north_mps = _wish(state, i)
        if not state.panes.is_trained:
            east_mps, north_mps = shy_of_edges(glass_of(state, i), map_of(state, i), place, east_mps, north_mps)
        x_mps, y_mps = to_local(place, east_mps, north_mps)
        yaw_dps = 0.0
        x_mps, y_mps = clipped(x_mps, y_mps, facing_speed_mps(own.turning, params.turning, motion, x_mps, y_mps))

    swerves = control.option <= TRAVEL and not (own.travel.inspection.ticks_left or params.turning.faces_course)
    safe_x_mps, safe_y_mps = shielded(
        own.shield, params.shield, sectors, motion, x_mps, y_mps, own.travel.is_squeezing, swerves
    )
    if control.holds_velocity and params.control.is_bare:
        safe_x_mps, safe_y_mps = to_local(place, control.east_mps, control.north_mps)
        own.shield.stepped_in = False
    # Close to anything, the shield needs the turning: it keeps the evidence fresh, and looks into the ring's gaps.
    is_close = own.shield.stepped_in or own.shield.least_gap_m < params.shield.comfort_m
    if not is_own or is_close or own.watchdog.held_ticks:
        yaw_dps = yaw_rate_dps(own.turning, params.turning, motion, x_mps, y_mps)
        setpoint[SERVO_TARGET_DEG] = servo_deg(own.turning, params.turning)
    if own.mission.phase == LANDING:
        safe_x_mps = safe_y_mps = yaw_dps = 0.0

    motion.sent_x_mps, motion.sent_y_mps = safe_x_mps, safe_y_mps
    heading_deg = acting_heading_deg(params.control, motion, yaw_dps)
    setpoint[FORWARD_MPS], setpoint[LEFT_MPS] = rotated(safe_x_mps, safe_y_mps, -heading_deg)
    setpoint[YAW_RATE_DPS], setpoint[LAND] = yaw_dps, own.mission.phase == LANDING
    setpoint[SERVO_TARGET_DEG] = min(max(setpoint[SERVO_TARGET_DEG], 0.0), 180.0)
