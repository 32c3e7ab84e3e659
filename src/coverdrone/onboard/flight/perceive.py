"""The first half of a tick: the stages from a reading to an observation, in their order.

    reading → health → estimation → motion → evidence → mapping → mission → features

Only this file and `command` see all of a drone's state. Each stage is handed what it needs.
"""

import math

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import ONE_CELL
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import index_of
from coverdrone.core.reading import (
    HEADING_DEG,
    RANGES_M,
    SERVO_DEG,
    X_M,
    Y_M,
)
from coverdrone.core.units import CELL_M
from coverdrone.onboard.ego_maps import write_ego_maps
from coverdrone.onboard.flight import estimation
from coverdrone.onboard.flight.estimation.axes import first_axis
from coverdrone.onboard.flight.evidence import clear_under, follow
from coverdrone.onboard.flight.features import observe_courses, observe_motion
from coverdrone.onboard.flight.fencing import draw_fence
from coverdrone.onboard.flight.glass import in_map, look_for_glass, note_hit, note_look
from coverdrone.onboard.flight.mapping import OBSTACLE, note_footprint, note_ray, redraw
from coverdrone.onboard.flight.mission import (
    EXPLORING,
    note_progress,
    supervise,
)
from coverdrone.onboard.flight.motion import locate, take_odometry
from coverdrone.onboard.flight.panes import foresee_panes
from coverdrone.onboard.flight.ranging import aim_of, screen_ranges, take_ranges
from coverdrone.onboard.flight.routes import CELLS_A_TICK
from coverdrone.onboard.flight.settings import COURSES, FEATURES
from coverdrone.onboard.flight.shield import look_for_fence, look_round
from coverdrone.onboard.flight.square_flight import forbid_blind_courses, keep_to_the_jamb
from coverdrone.onboard.flight.state import (
    FlightState,
    chart_of,
    glass_of,
    map_of,
    ranging_of,
    router_of,
    view_of,
    window_of,
)
from coverdrone.onboard.flight.travel import note_place
from coverdrone.onboard.flight.watchdog import watch
from coverdrone.onboard.keeper import wipe


@per_drone
def restart(state: FlightState, i: int) -> None:
    """Forget the last flight."""
    grid = map_of(state, i)
    box = state.stages[i].mapping
    wipe(grid.cells, grid, box)
    wipe(state.crowding[i], grid, box)
    wipe(state.glass[i], grid, box)
    wipe(state.costs[i], grid, box)
    for place in range(state.evidence.shape[1]):
        state.evidence[i, place] = 0
    for number in range(state.hits.shape[1]):
        state.hits[i, number, 0] = state.hits[i, number, 1] = math.inf
    for number in range(len(state.sensors)):
        state.health[i, number] = state.fresh[0].health
    state.stages[i] = state.fresh[0].stages
    estimation.reset(state.estimator, i)


@inlined
def _take_off(state: FlightState, i: int) -> None:
    mission, box, reading = state.stages[i].mission, state.stages[i].mapping, state.readings[i]
    mission.home_x_m, mission.home_y_m = reading[X_M], reading[Y_M]
    mission.home_heading_deg = reading[HEADING_DEG]
    box.west = box.east = index_of(reading[X_M], CELL_M)
    box.south = box.north = index_of(reading[Y_M], CELL_M)


@inlined
def _note_looks(state: FlightState, i: int) -> None:
    """What the ranges say to the map itself: where glass, opaque things and doors may be."""
    motion, place, reading = state.stages[i].motion, state.stages[i].place, state.readings[i]
    chart = chart_of(state, i)
    layer = glass_of(state, i)
    for number in range(len(state.sensors)):
        sensor, range_m = state.sensors[number], reading[RANGES_M + number]
        if not state.usable[i, number]:
            continue
        aim = aim_of(sensor, motion, reading[SERVO_DEG])
        ray = in_map(aim, motion, place)
        note_ray(chart.grid, chart.params, sensor, ray, range_m)
        if not sensor.cone_deg:
            note_hit(layer, place, sensor, ray, range_m)
        if sensor.spread_deg and sensor.glass_deg:
            note_look(layer, chart, window_of(state, i), motion, place, sensor, aim, range_m)


@per_drone
def perceive(state: FlightState, i: int) -> bool:
    """Take in a reading. Returns whether a decision is due, and if so prepares its observation."""
    own, params, reading, estimate = state.stages[i], state.params[0], state.readings[i], state.estimator.estimates[i]
    motion = own.motion
    place = own.place
    mission = own.mission
    window = window_of(state, i)
    chart = chart_of(state, i)
    if not own.mapping.ticks:
        _take_off(state, i)
    own.mapping.ticks += 1

    screen_ranges(ranging_of(state, i), own.watchdog, reading)
    estimation.update(state.estimator, i, reading, state.usable[i])
    take_odometry(motion, params.motion, reading, estimate)
    locate(place, motion, estimate)
    ekf, walls = state.estimator.filters[i], state.estimator.walls[i]
    place.axis_x, place.axis_y = first_axis(ekf, walls, place.axis_x, place.axis_y)
    follow(window, own.evidence, motion.x_m, motion.y_m)
    _note_looks(state, i)
    take_ranges(ranging_of(state, i), own.watchdog, window, own.evidence, motion, reading)
    clear_under(window, motion.x_m, motion.y_m, params.shield.radius_m)
    watch(own.watchdog, params.watchdog, state.sensors, state.health[i], state.hits[i], motion)

    due = own.control.option_ticks == 0
    if due:
        redraw(chart, window, motion, place)
        if params.fence_radius_m:
            draw_fence(chart, state.fence_sides, params.fence_radius_m, mission, estimate)
    note_progress(mission, params.mission, own.mapping, note_footprint(chart, place))
    note_place(own.travel, place)

    look_round(state.sectors[i], params.shield, window, motion)
    look_for_glass(state.sectors[i], glass_of(state, i), chart, params.shield.radius_m, window, motion, place)
    if state.panes.is_trained:
        foresee_panes(state.sectors[i], state.panes, i, glass_of(state, i), chart.grid, place, params.shield.reach_m)
    else:
        keep_to_the_jamb(state.sectors[i], glass_of(state, i), chart.grid, place)
    if params.fence_radius_m:
        look_for_fence(state.sectors[i], params.shield, chart.grid, motion, place)

    own.route.cells_left = CELLS_A_TICK
    supervise(mission, params.mission, router_of(state, i), place, motion.airborne_s, own.watchdog.is_blind)
    if due:
        observe(state, i)
    return bool(due)


@inlined
def may_choose(state: FlightState, i: int) -> bool:
    """Whether the pilot may hold a course of its own, or else must travel."""
    mission = state.stages[i].mission
    return bool(mission.phase == EXPLORING and mission.idle_ticks < state.params[0].control.patience_ticks)


@inlined
def forbid_unchecked_courses(state: FlightState, i: int, mask: NDArray[np.bool_]) -> None:
    """Those on which the drone could meet glass that it has not looked for."""
    own = state.stages[i]
    is_first_look = own.motion.airborne_s < state.params[0].turning.first_look_s
    forbid_blind_courses(mask, glass_of(state, i), own.place, own.control.course, is_first_look)


@per_drone
def observe(state: FlightState, i: int) -> None:
    own = state.stages[i]
    params = state.params[0].features
    view = view_of(state, i)
    observe_courses(view, params, map_of(state, i), own.place, own.control.course, may_choose(state, i))
    forbid_unchecked_courses(state, i, view.mask)
    observe_motion(view, params, own.place, own.control.course, own.mission, own.route.path_cells)
    x, y = index_of(own.place.x_m, CELL_M / ONE_CELL), index_of(own.place.y_m, CELL_M / ONE_CELL)
    course_deg = own.control.course * (360 // COURSES)
    out = view.observation[FEATURES:]
    write_ego_maps(out, state.params[0].ego_maps, map_of(state, i), own.mapping, OBSTACLE, x, y, course_deg)
