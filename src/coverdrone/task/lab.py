"""The loop under the lab rules: world → reading → memory → observation, then decision → action → world."""

import math
from collections.abc import Sequence

from coverdrone.core.actions import FIRST_CODE, SWEEP
from coverdrone.core.jit import inlined, over_drones, per_drone
from coverdrone.core.units import CELL_M
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.lab.computer import LabComputer, perceive
from coverdrone.onboard.lab.controller import begin_option, next_action, restart
from coverdrone.onboard.lab.observation import GRID_SIDE, observe
from coverdrone.onboard.lab.options import FIRST_REGION, REGIONS, TRAVEL, is_useless
from coverdrone.onboard.lab.settings import LabSettings
from coverdrone.onboard.lab.state import LabState, map_of
from coverdrone.task.batch import (
    RESET,
    TERMINATED,
    TERMS,
    WAIT,
    EpisodeConfig,
    Options,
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
from coverdrone.task.lab_rewards import APPROACH, NEARNESS, SEEN_CELL, USELESS, Reward, add_outcome, cells_to_unvisited
from coverdrone.task.seen import forget_seen, look_in_lab
from coverdrone.world.lab import LabWorld, apply_action, build_world, sense, take_off
from coverdrone.world.lab_errors import RangeErrors


@inlined
def _read(world: LabWorld, onboard: LabState, task: TaskState, i: int) -> bool:
    sense(world, i, onboard.readings[i])
    apply_mutes(task, onboard.readings[i])
    look_in_lab(world, task.seen, i, onboard.readings[i])
    return perceive(onboard, i)


@inlined
def _judge(world: LabWorld, task: TaskState, i: int) -> float:
    """Note whether the episode is over, and return its coverage."""
    body, episode = world.bodies[i], task.episodes[i]
    coverage = body.visited / world.plans[body.plan].goal_cells
    covered = coverage > task.stop_coverage or coverage == 1
    note_progress(task, i, body.tick, coverage, covered, body.tick >= episode.budget_ticks)
    return float(coverage)


@per_drone
def _reset_drone(world: LabWorld, onboard: LabState, task: TaskState, i: int) -> None:
    take_off(world, i, begin_episode(task, world.streams, i))
    forget_seen(task.seen, i)
    restart(onboard, i)
    _read(world, onboard, task, i)
    _judge(world, task, i)


@inlined
def _step_drone(world: LabWorld, onboard: LabState, task: TaskState, i: int, option: int) -> None:
    """Fly one option, tick by tick, until it or the episode ends."""
    episode, terms = task.episodes[i], task.outcomes[i, TERMS:]
    if task.weights[USELESS]:
        terms[USELESS] = is_useless(map_of(onboard, i), onboard.drones[i], onboard.params[0], option)
    measures_approach = task.weights[APPROACH] != 0 or task.weights[NEARNESS] != 0
    gap_cells = cells_to_unvisited(world, i) if measures_approach else 0
    begin_option(onboard, i, option)
    weight = 1.0  # the discount so far, within the option
    due = False
    while not (due or episode.ended):
        action = next_action(onboard, i)
        tick = world.bodies[i].tick
        outcome = apply_action(world, i, action)
        due = _read(world, onboard, task, i)
        add_outcome(terms, outcome, _judge(world, task, i), weight)
        terms[SEEN_CELL] += weight * task.seen.looks[i].new_cells
        weight *= task.discount
        log_tick(task, i, tick, action, outcome.bumped, outcome.moves, outcome.new_cells)
    if not due:  # cut short, and a time limit is bootstrapped from the true last observation
        observe(onboard, i)
    if measures_approach and not task.outcomes[i, TERMINATED]:
        gap_left_cells = cells_to_unvisited(world, i)
        terms[APPROACH] = gap_cells - gap_left_cells
        terms[NEARNESS] = 1 / gap_left_cells


@over_drones
def _advance(world: LabWorld, onboard: LabState, task: TaskState, step: Step, first: int, end: int) -> None:
    for i in range(first, end):
        if step.options[i] != WAIT:
            clear_outcome(task, i)
            if step.options[i] == RESET:
                _reset_drone(world, onboard, task, i)
            elif not task.episodes[i].ended:
                _step_drone(world, onboard, task, i, step.options[i])
        hand_over(task, i, onboard.observations, step)


class LabTask(Task):
    """Options 0 to 7 are the eight actions, and last one tick."""

    world: LabWorld
    computer: LabComputer
    kernel = staticmethod(_advance)

    def __init__(
        self,
        settings: LabSettings,
        plans: Sequence[FloorPlan],
        seeds: Sequence[int],
        episode_config: EpisodeConfig,
        reward: Reward | None = None,
        errors: RangeErrors = RangeErrors(),
    ) -> None:
        self.world = build_world(plans, seeds, settings.lab, settings.drone, errors)
        self.computer = LabComputer(settings, len(seeds), forget_visits="visited" in episode_config.muting.channels)
        self.allowed_options = range(TRAVEL, SWEEP + settings.lab.headings)
        self._headroom_cells = max(settings.lab.sweep_moves, settings.lookahead.unseen_cells) * episode_config.planned
        may_pass_walls = bool(errors) or "servo" in episode_config.muting.channels
        reach_m = max(settings.drone.tof_reach_m, settings.drone.luna_reach_m) * may_pass_walls
        self._past_plan_cells = math.ceil(reach_m / CELL_M) + 1  # even a true range ends in the outer wall
        self.plans = plans
        self.fix_room()
        super().__init__(plans, episode_config, reward or Reward())

    def _highest(self, options: Options) -> int:
        """A region can be flown too, and so can any number past the first code of a `Move`."""
        if (highest := int(options.max())) < FIRST_REGION:
            return highest
        is_region = (options >= FIRST_REGION) & (options < FIRST_REGION + REGIONS)
        return int(options.max(initial=0, where=(options < FIRST_CODE) & ~is_region))

    def fix_room(self) -> None:
        cells = max(GRID_SIDE, *(max(plan.free.shape) + 2 * self._past_plan_cells for plan in self.plans))
        self.computer.fix_room(cells, self._headroom_cells)
