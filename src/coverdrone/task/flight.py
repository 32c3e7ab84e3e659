"""The loop under the flight and field rules: world → reading → onboard → setpoint → world."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S
from coverdrone.core.jit import inlined, over_drones, per_drone
from coverdrone.core.settings import Settings
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.flight.command import command
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.control import GO_TO, RAW_SETPOINT, TRAVEL
from coverdrone.onboard.flight.health import is_working
from coverdrone.onboard.flight.mission import EXPLORING
from coverdrone.onboard.flight.perceive import observe, perceive, restart
from coverdrone.onboard.flight.settings import COURSES, FlightSettings
from coverdrone.onboard.flight.state import FlightState
from coverdrone.onboard.flight.velocity import LAST_VELOCITY
from coverdrone.task.batch import (
    RESET,
    TERMS,
    WAIT,
    EpisodeConfig,
    Step,
    Task,
    TaskState,
    apply_mutes,
    begin_episode,
    clear_outcome,
    hand_over,
    log_tick,
    note_progress,
)
from coverdrone.task.seen import forget_seen, look_in_flight
from coverdrone.world.faults import Fault
from coverdrone.world.flight.motion import apply_setpoint
from coverdrone.world.flight.records import FlightWorld, active_fault, is_flying, team_of
from coverdrone.world.flight.sensors import sense
from coverdrone.world.flight.state import build_world, take_off

MANOEUVRE_NAMES = ("ahead", "back", "hard left", "hard right", "bear left", "bear right", "home, land", "travel")
_HOMING, _TRAVELLING = 6, 7
_MANOEUVRES = np.array([0, 4, 4, 4, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 3, 3, 3, 3, 3, 3, 5, 5, 5], np.uint8)


class FlightReward(Settings):
    """The weight of each term."""

    new_cell: float = 1.0
    outline: float = 0.0
    shielded: float = 0.0
    crash: float = -100.0
    seen_cell: float = 0.0


_NEW_CELL, _OUTLINE, _SHIELDED, _CRASH, _SEEN_CELL = range(len(FlightReward.model_fields))


# All that the loop reads of the pilot's own state, beside its readings, setpoints and observations.


@inlined
def _estimated_place(onboard: FlightState, i: int) -> tuple[float, float]:
    return onboard.stages[i].place.x_m, onboard.stages[i].place.y_m


@inlined
def _is_trusted(onboard: FlightState, i: int, sensor: int) -> bool:
    return is_working(onboard.health[i, sensor])


@inlined
def _was_shielded(onboard: FlightState, i: int) -> bool:
    return bool(onboard.stages[i].shield.stepped_in)


@inlined
def _course(onboard: FlightState, i: int) -> int:
    return int(onboard.stages[i].control.course)


@inlined
def _manoeuvre(onboard: FlightState, i: int, last_course: int) -> int:
    if onboard.stages[i].mission.phase != EXPLORING:
        return _HOMING
    if onboard.stages[i].control.option in (TRAVEL, GO_TO):
        return _TRAVELLING
    return int(_MANOEUVRES[(_course(onboard, i) - last_course) % COURSES])


# The loop. Each drone has its own map, and is alone at its site unless it is one of a team.


@inlined
def _read(world: FlightWorld, onboard: FlightState, task: TaskState, i: int) -> bool:
    body, site = world.bodies[i], world.sites[world.bodies[i].site]
    sense(world, i, onboard.readings[i])
    apply_mutes(task, onboard.readings[i])
    look_in_flight(world, task.seen, i, onboard.readings[i])
    covered = task.stop_coverage < 1 and site.visited >= task.stop_coverage * site.goal_cells
    out_of_time = body.tick >= task.episodes[i].budget_ticks
    out_of_time |= body.tick * TICK_S >= task.most_ideal_times * body.ideal_s
    note_progress(task, i, body.tick, site.visited / site.goal_cells, covered or not is_flying(body), out_of_time)
    due = perceive(onboard, i)
    if body.tick < task.trails.shape[1]:
        pose = task.trails[i, body.tick]
        pose.x_m, pose.y_m, pose.heading_deg = body.x_m, body.y_m, body.heading_deg
        pose.estimated_x_m, pose.estimated_y_m = _estimated_place(onboard, i)
    return due


@inlined
def _watch_health(world: FlightWorld, onboard: FlightState, task: TaskState, i: int) -> None:
    episode = task.episodes[i]
    false_alarm = False
    for number in range(len(world.sensor_specs)):
        if not _is_trusted(onboard, i, number):
            if not (active_fault(world, i) and world.sensors[i, number].struck):
                false_alarm = True
            elif episode.spotted_tick < 0:
                episode.spotted_tick = world.bodies[i].tick
    episode.false_ticks += false_alarm


@per_drone
def _reset_team(world: FlightWorld, onboard: FlightState, task: TaskState, first: int, end: int) -> None:
    take_off(world, world.bodies[first].site, begin_episode(task, world.streams, first))
    forget_seen(task.seen, world.bodies[first].site)
    for i in range(first, end):
        restart(onboard, i)
        _read(world, onboard, task, i)


@inlined
def _move(world: FlightWorld, onboard: FlightState, task: TaskState, i: int, option: int, weight: float) -> None:
    body, terms = world.bodies[i], task.outcomes[i, TERMS:]
    last_tick, last_flown_m, last_course = body.tick, body.flown_m, _course(onboard, i)
    command(onboard, i, option)
    shielded = _was_shielded(onboard, i)
    new_cells, outline_change = apply_setpoint(world, i, onboard.setpoints[i])
    terms[_NEW_CELL] += weight * new_cells
    terms[_OUTLINE] += weight * outline_change
    terms[_SHIELDED] += weight * shielded
    millimetres = int(1000 * body.flown_m) - int(1000 * last_flown_m)
    log_tick(task, i, last_tick, _manoeuvre(onboard, i, last_course), shielded, millimetres, new_cells)


@inlined
def _look(world: FlightWorld, onboard: FlightState, task: TaskState, i: int, option: int, weight: float) -> bool:
    """Returns whether the option or the flight is over."""
    task.outcomes[i, TERMS + _CRASH] += weight * world.bodies[i].crashed  # only now, since a teammate may have hit it
    due = _read(world, onboard, task, i)
    task.outcomes[i, TERMS + _SEEN_CELL] += weight * task.seen.looks[i].new_cells
    if option != RAW_SETPOINT:  # a pilot that flies bare keeps its own counsel
        _watch_health(world, onboard, task, i)
    # Cut short, and a time limit is bootstrapped from the true last observation.
    if task.episodes[i].ended and not due:
        observe(onboard, i)
    return bool(due or task.episodes[i].ended)


@per_drone
def _step_team(world: FlightWorld, onboard: FlightState, task: TaskState, step: Step, first: int, end: int) -> None:
    """Fly one option each, tick by tick, until they or the flights end. All move before any of them senses."""
    weight = 1.0
    due = False
    while not due:
        for i in range(first, end):
            if not task.episodes[i].ended:
                _move(world, onboard, task, i, step.options[i], weight)
        due = True
        for i in range(first, end):
            if not task.episodes[i].ended:
                due &= _look(world, onboard, task, i, step.options[i], weight)
        weight *= task.discount


@over_drones
def _advance(world: FlightWorld, onboard: FlightState, task: TaskState, step: Step, first: int, end: int) -> None:
    """A team is flown by whichever thread has its first drone, and resets or waits when that one is told to."""
    for leader in range(first, end):
        team_first, team_end = team_of(world, world.bodies[leader].site)
        if leader != team_first:
            continue
        if step.options[leader] != WAIT:
            for i in range(leader, team_end):
                clear_outcome(task, i)
            if step.options[leader] == RESET:
                _reset_team(world, onboard, task, leader, team_end)
            else:
                _step_team(world, onboard, task, step, leader, team_end)
        for i in range(leader, team_end):
            hand_over(task, i, onboard.observations, step)


class FlightTask(Task):
    world: FlightWorld
    computer: FlightComputer
    allowed_options = range(LAST_VELOCITY + 1)
    kernel = staticmethod(_advance)
    leaves_trails = True

    def __init__(
        self,
        settings: FlightSettings,
        plans: Sequence[FloorPlan],
        seeds: Sequence[int],
        episode_config: EpisodeConfig,
        reward: FlightReward | None = None,
        *,
        fault: Fault | None = None,
        random_fault_share: float = 0,
        marks: Sequence[tuple[float, float, float]] = (),
        team: int = 1,
    ) -> None:
        """`marks` has each drone's take-off pose, from its plan's corner. Without them the starts are random."""
        fault = fault or Fault()
        self.world = build_world(plans, seeds, settings.drone, fault, random_fault_share, settings.world, team)
        if marks:
            self.world.bodies[["start_x_m", "start_y_m", "start_heading_deg"]] = list(marks)
            self.world.bodies["has_mark"] = True
        self.computer = FlightComputer(settings, len(seeds), forget_visits="visited" in episode_config.muting.channels)
        super().__init__(plans, episode_config, reward or FlightReward())

    @property
    def goal_cells(self) -> NDArray[np.int64]:
        return np.asarray(self.world.sites["goal_cells"][self.world.bodies["site"]])

    def fix_room(self) -> None:
        # The odometry's axes lie anyhow across a plan. Drift past this allowance wraps the map, and the shield holds.
        diagonal_cells = max(math.hypot(*plan.free.shape) for plan in self.plans)
        self.computer.fix_room(int(1.2 * diagonal_cells) + self.computer.window_side, 0)
