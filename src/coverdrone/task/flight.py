"""The loop under the flight rules: world → reading → onboard → setpoint → world."""

import math
from collections.abc import Sequence

import numpy as np

from coverdrone.core.drone import LANDING_TICKS, TICK_S
from coverdrone.core.jit import inlined, over_drones, per_drone
from coverdrone.core.settings import Settings
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.controller import GO_TO, RAW_SETPOINT, TRAVEL, command, perceive, restart
from coverdrone.onboard.flight.features import observe
from coverdrone.onboard.flight.health import is_working
from coverdrone.onboard.flight.settings import COURSES, FlightSettings
from coverdrone.onboard.flight.state import EXPLORING, FlightState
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
from coverdrone.world.flight.faults import Fault
from coverdrone.world.flight.motion import apply_setpoint
from coverdrone.world.flight.sensors import sense
from coverdrone.world.flight.state import FlightWorld, build_world, take_off

MOST_IDEAL_TIMES = 4
MANOEUVRE_NAMES = ("ahead", "back", "hard left", "hard right", "bear left", "bear right", "home, land", "travel")
_HOMING, _TRAVELLING = 6, 7
_MANOEUVRES = np.array([0, 4, 4, 4, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 3, 3, 3, 3, 3, 3, 5, 5, 5], np.uint8)


class FlightReward(Settings):
    """The weight of each term."""

    new_cell: float = 1.0
    outline: float = 0.0
    shielded: float = 0.0
    crash: float = -100.0


_NEW_CELL, _OUTLINE, _SHIELDED, _CRASH = range(len(FlightReward.model_fields))


@inlined
def _read(world: FlightWorld, onboard: FlightState, task: TaskState, i: int) -> bool:
    body, episode = world.bodies[i], task.episodes[i]
    sense(world, i, onboard.readings[i])
    apply_mutes(task, onboard.readings[i])
    goal_cells = world.plans[body.plan].goal_cells
    covered = task.stop_coverage < 1 and body.visited >= task.stop_coverage * goal_cells
    out_of_time = body.tick >= episode.budget_ticks or body.tick * TICK_S >= MOST_IDEAL_TIMES * body.ideal_s
    terminated = body.crashed or body.landing_ticks >= LANDING_TICKS or covered
    note_progress(task, i, body.tick, body.visited / goal_cells, terminated, out_of_time)
    return perceive(onboard, i)


@inlined
def _watch_health(world: FlightWorld, onboard: FlightState, task: TaskState, i: int) -> None:
    body, episode, false_alarm = world.bodies[i], task.episodes[i], False
    for number in range(onboard.health.shape[1]):
        if not is_working(onboard.health[i, number]):
            if not (body.fault and body.fault_sensors >> number & 1 and body.tick >= body.fault_tick):
                false_alarm = True
            elif episode.spotted_tick < 0:
                episode.spotted_tick = body.tick
    episode.false_ticks += false_alarm


@per_drone
def _reset_drone(world: FlightWorld, onboard: FlightState, task: TaskState, i: int) -> None:
    take_off(world, i, begin_episode(task, world.streams, i))
    restart(onboard, i)
    _read(world, onboard, task, i)


@per_drone
def _step_drone(world: FlightWorld, onboard: FlightState, task: TaskState, i: int, option: int) -> None:
    """Fly one option, tick by tick, until it or the flight ends."""
    body, drone, episode, terms = world.bodies[i], onboard.drones[i], task.episodes[i], task.outcomes[i, TERMS:]
    weight, due = 1.0, False
    while not due:
        tick, flown_m, course = body.tick, body.flown_m, drone.course
        command(onboard, i, option)
        new_cells, outline_change = apply_setpoint(world, i, onboard.setpoints[i])
        terms[_NEW_CELL] += weight * new_cells
        terms[_OUTLINE] += weight * outline_change
        terms[_SHIELDED] += weight * drone.shielded
        terms[_CRASH] += weight * body.crashed
        weight *= task.discount
        manoeuvre = _TRAVELLING if drone.option in (TRAVEL, GO_TO) else _MANOEUVRES[(drone.course - course) % COURSES]
        millimetres = int(1000 * body.flown_m) - int(1000 * flown_m)
        log_tick(
            task, i, tick, manoeuvre if drone.phase == EXPLORING else _HOMING, drone.shielded, millimetres, new_cells
        )
        due = _read(world, onboard, task, i)
        if option != RAW_SETPOINT:  # a pilot that flies bare keeps its own counsel
            _watch_health(world, onboard, task, i)
        if episode.ended and not due:  # cut short, and a time limit is bootstrapped from the true last observation
            observe(onboard, i)
            due = True


@over_drones
def _advance(world: FlightWorld, onboard: FlightState, task: TaskState, step: Step, first: int, end: int) -> None:
    for i in range(first, end):
        if step.options[i] != WAIT:
            clear_outcome(task, i)
            if step.options[i] == RESET:
                _reset_drone(world, onboard, task, i)
            elif not task.episodes[i].ended:
                _step_drone(world, onboard, task, i, step.options[i])
        hand_over(task, i, onboard.observations, step)


class FlightTask(Task):
    world: FlightWorld
    computer: FlightComputer
    allowed_options = range(RAW_SETPOINT + 1)
    kernel = staticmethod(_advance)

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
    ) -> None:
        self.world = build_world(plans, seeds, settings.drone, fault or Fault(), random_fault_share)
        self.computer = FlightComputer(settings, len(seeds), forget_visits="visited" in episode_config.muting.channels)
        super().__init__(plans, episode_config, reward or FlightReward())

    def fix_room(self) -> None:
        # The odometry's axes lie anyhow across a plan. Drift past this allowance wraps the map, and the shield holds.
        diagonal_cells = max(math.hypot(*plan.free.shape) for plan in self.plans)
        self.computer.fix_room(int(1.2 * diagonal_cells) + int(self.computer.state.params["window_side"][0]), 0)
