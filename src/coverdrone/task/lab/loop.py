"""world → reading → memory → observation, then decision → controller → action → world."""

from typing import NamedTuple

import numpy as np
from numba import prange
from numpy.typing import NDArray

from coverdrone.core.jit import Records, inlined, over_drones, per_drone, record
from coverdrone.core.random import uniform
from coverdrone.onboard.lab.computer import perceive
from coverdrone.onboard.lab.controller import begin_option, next_action, restart
from coverdrone.onboard.lab.observation import observe
from coverdrone.onboard.lab.options import is_useless
from coverdrone.onboard.lab.state import OnboardState, map_of
from coverdrone.task.lab.rewards import APPROACH, NEARNESS, USELESS, add_outcome, cells_to_unvisited
from coverdrone.world.lab import LabWorld, apply_action, sense, take_off

DRAW_A_PLAN = -1
EPISODE = record(plan="i8", budget_ticks="i8", option_ticks="i8", terminated="?", truncated="?", ended="?")
TICK = record(action="u1", bumped="?", moves="u2", new_cells="u2")
MUTE = record(column="i8", value="f8")


class TaskState(NamedTuple):
    episodes: Records
    plan_odds: NDArray[np.float64]  # cumulative
    terms: NDArray[np.float32]  # (drones, reward terms) of the last option, discounted to its first tick
    logs: Records  # (drones, ticks), with no columns if nothing is logged
    mutes: Records
    stop_coverage: float
    discount: float
    measures_approach: bool


@inlined
def _read(world: LabWorld, onboard: OnboardState, task: TaskState, i: int) -> bool:
    sense(world, i, onboard.readings[i])
    for number in range(len(task.mutes)):
        onboard.readings[i, task.mutes[number].column] = task.mutes[number].value
    return perceive(onboard, i)


@inlined
def _judge(world: LabWorld, task: TaskState, i: int) -> float:
    """Note whether the episode is over, and return its coverage."""
    body, episode = world.bodies[i], task.episodes[i]
    coverage = body.visited / world.plans[body.plan].free_cells
    episode.terminated = coverage > task.stop_coverage or coverage == 1
    episode.truncated = body.tick >= episode.budget_ticks and not episode.terminated
    episode.ended = episode.terminated or episode.truncated
    return float(coverage)


@per_drone
def reset_drone(world: LabWorld, onboard: OnboardState, task: TaskState, i: int) -> None:
    plan = task.episodes[i].plan
    if plan == DRAW_A_PLAN:
        draw, plan = uniform(world.streams, i) * task.plan_odds[-1], 0
        while task.plan_odds[plan] <= draw:
            plan += 1
    take_off(world, i, plan)
    restart(onboard, i)
    _read(world, onboard, task, i)
    _judge(world, task, i)


@inlined
def step_drone(world: LabWorld, onboard: OnboardState, task: TaskState, i: int, option: int) -> None:
    """Fly one option, tick by tick, until it or the episode ends."""
    episode, terms = task.episodes[i], task.terms[i]
    episode.option_ticks = 0
    for term in range(len(terms)):
        terms[term] = 0
    if episode.ended:
        return
    terms[USELESS] = is_useless(map_of(onboard, i), onboard.drones[i], onboard.fixed[0], option)
    gap_cells = cells_to_unvisited(world, i) if task.measures_approach else 0
    begin_option(onboard, i, option)
    weight, due = 1.0, False
    while not (due or episode.ended):
        action, tick = next_action(onboard, i), world.bodies[i].tick
        outcome = apply_action(world, i, action)
        due = _read(world, onboard, task, i)
        add_outcome(terms, outcome, _judge(world, task, i), weight)
        weight *= task.discount
        episode.option_ticks += 1
        if tick < task.logs.shape[1]:
            log = task.logs[i, tick]
            log.action, log.bumped, log.moves, log.new_cells = (
                action,
                outcome.bumped,
                outcome.moves,
                outcome.new_cells,
            )
    if not due:  # cut short, and a time limit is bootstrapped from the true last observation
        observe(onboard, i)
    if task.measures_approach and not episode.terminated:
        gap_left_cells = cells_to_unvisited(world, i)
        terms[APPROACH], terms[NEARNESS] = gap_cells - gap_left_cells, 1 / gap_left_cells


@per_drone
def reset_drones(world: LabWorld, onboard: OnboardState, task: TaskState, drones: NDArray[np.int64]) -> None:
    for i in drones:
        reset_drone(world, onboard, task, i)


@over_drones
def step_drones(world: LabWorld, onboard: OnboardState, task: TaskState, options: NDArray[np.int64]) -> None:
    for i in prange(len(options)):
        step_drone(world, onboard, task, np.int64(i), options[i])  # type: ignore[arg-type]
