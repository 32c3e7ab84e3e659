"""The loop under the flight rules: world → reading → onboard → setpoint → world."""

from collections.abc import Sequence

import numpy as np
from numba import prange
from numpy.typing import NDArray

from coverdrone.core.drone import LANDING_TICKS, TICK_S
from coverdrone.core.jit import Records, inlined, over_drones, per_drone, record
from coverdrone.core.settings import Settings
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.controller import GO_TO, command, perceive, restart
from coverdrone.onboard.flight.features import observe
from coverdrone.onboard.flight.health import is_working
from coverdrone.onboard.flight.settings import COURSES, FlightSettings
from coverdrone.onboard.flight.state import EXPLORING, FlightState
from coverdrone.task.batch import DRAW_A_PLAN, Drill, Task, TaskState, apply_mutes, clear_step, log_tick, set_ending
from coverdrone.world.flight.faults import Fault
from coverdrone.world.flight.motion import apply_setpoint
from coverdrone.world.flight.sensors import sense
from coverdrone.world.flight.state import FlightWorld, build_world, take_off
from coverdrone.world.floors import draw_plan

MOST_IDEAL_TIMES = 4
MANOEUVRE_NAMES = ("ahead", "back", "hard left", "hard right", "bear left", "bear right", "home, land", "travel")
_HOMING, _TRAVELLING = 6, 7
_MANOEUVRES = np.array([0, 4, 4, 4, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 3, 3, 3, 3, 3, 3, 5, 5, 5], np.uint8)

ALARM = record(spotted_tick="i8", false_ticks="i8")
"""When a faulty sensor was first set aside, or −1, and for how many ticks a sound one was."""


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
    covered = task.stop_coverage < 1 and body.visited >= task.stop_coverage * world.plans[body.plan].goal_cells
    out_of_time = body.tick >= episode.budget_ticks or body.tick * TICK_S >= MOST_IDEAL_TIMES * body.ideal_s
    set_ending(episode, body.crashed or body.landing_ticks >= LANDING_TICKS or covered, out_of_time)
    return perceive(onboard, i)


@inlined
def _watch_health(world: FlightWorld, onboard: FlightState, alarms: Records, i: int) -> None:
    body, alarm, false_alarm = world.bodies[i], alarms[i], False
    for number in range(onboard.health.shape[1]):
        if not is_working(onboard.health[i, number]):
            if not (body.fault and body.fault_sensors >> number & 1 and body.tick >= body.fault_tick):
                false_alarm = True
            elif alarm.spotted_tick < 0:
                alarm.spotted_tick = body.tick
    alarm.false_ticks += false_alarm


@per_drone
def reset_drone(world: FlightWorld, onboard: FlightState, task: TaskState, alarms: Records, i: int) -> None:
    plan = task.episodes[i].plan
    take_off(world, i, draw_plan(task.plan_odds, world.streams, i) if plan == DRAW_A_PLAN else plan)
    restart(onboard, i)
    alarms[i].spotted_tick, alarms[i].false_ticks = -1, 0
    _read(world, onboard, task, i)


@per_drone
def step_drone(world: FlightWorld, onboard: FlightState, task: TaskState, alarms: Records, i: int, option: int) -> None:
    """Fly one option, tick by tick, until it or the flight ends."""
    body, drone, episode, terms = world.bodies[i], onboard.drones[i], task.episodes[i], task.terms[i]
    clear_step(task, i)
    weight, due = 1.0, episode.ended
    while not due:
        tick, flown_m, first = body.tick, body.flown_m, not drone.option_ticks
        command(onboard, i, option)
        new_cells, outline_change = apply_setpoint(world, i, onboard.setpoints[i])
        terms[_NEW_CELL] += weight * new_cells
        terms[_OUTLINE] += weight * outline_change
        terms[_SHIELDED] += weight * drone.shielded
        terms[_CRASH] += weight * body.crashed
        weight *= task.discount
        manoeuvre = _MANOEUVRES[drone.option * first] if drone.option < COURSES else _TRAVELLING
        millimetres = int(1000 * body.flown_m) - int(1000 * flown_m)
        log_tick(
            task, i, tick, manoeuvre if drone.phase == EXPLORING else _HOMING, drone.shielded, millimetres, new_cells
        )
        due = _read(world, onboard, task, i)
        _watch_health(world, onboard, alarms, i)
        if episode.ended and not due:  # cut short, and a time limit is bootstrapped from the true last observation
            observe(onboard, i)
            due = True


@per_drone
def _reset_drones(
    world: FlightWorld, onboard: FlightState, task: TaskState, alarms: Records, drones: NDArray[np.int64]
) -> None:
    for i in drones:
        reset_drone(world, onboard, task, alarms, i)


@over_drones
def _step_drones(
    world: FlightWorld, onboard: FlightState, task: TaskState, alarms: Records, options: NDArray[np.int64]
) -> None:
    for i in prange(len(options)):
        step_drone(world, onboard, task, alarms, np.int64(i), options[i])  # type: ignore[arg-type]


class FlightTask(Task):
    world: FlightWorld
    computer: FlightComputer
    allowed_options = range(GO_TO + 1)

    def __init__(
        self,
        settings: FlightSettings,
        plans: Sequence[FloorPlan],
        seeds: Sequence[int],
        drill: Drill,
        reward: FlightReward | None = None,
        *,
        fault: Fault | None = None,
        random_fault_share: float = 0,
    ) -> None:
        self.world = build_world(plans, seeds, settings.drone, fault or Fault(), random_fault_share)
        self.computer = FlightComputer(settings, len(seeds), forget_visits="visited" in drill.muting.channels)
        self.alarms = np.zeros(len(seeds), ALARM)
        super().__init__(plans, drill, reward or FlightReward())

    def _reset(self, drones: NDArray[np.int64]) -> None:
        _reset_drones(self.world, self.computer.state, self.state, self.alarms, drones)

    def _step(self, options: NDArray[np.int64]) -> None:
        _step_drones(self.world, self.computer.state, self.state, self.alarms, options)
