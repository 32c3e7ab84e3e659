"""Fly a pilot's episodes. Every pilot gets the same starts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import LANDING_TICKS, TICK_S
from coverdrone.core.errors import InputError
from coverdrone.core.grid import FRACTION_BITS
from coverdrone.core.jit import Records
from coverdrone.core.units import CELL_M
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.lab.lookahead import build_beams
from coverdrone.onboard.lab.memory import reveal
from coverdrone.onboard.lab.settings import LabSettings
from coverdrone.pilots.lawnmower import Lawnmower
from coverdrone.pilots.pilot import Pilot
from coverdrone.task.batch import TICK, EpisodeConfig, Task
from coverdrone.task.flight import FlightTask
from coverdrone.task.lab import LabTask
from coverdrone.world.flight.faults import DARK, NOISY

NO_ACTION = 255
_BATCH_BYTES = 300 * 2**20
_MOST_DRONES = 256


_HOME_M = 1.0


@dataclass(frozen=True)
class Episode:
    plan_number: int
    number: int
    plan: FloorPlan
    log: Records  # one `TICK` for each tick flown
    first_cells: int
    goal_cells: int
    move_m: float
    ending: dict[str, float]  # of a flight

    @property
    def coverage(self) -> NDArray[np.float64]:
        """At the start, and after each tick."""
        return np.cumsum(np.append(self.first_cells, self.log["new_cells"]), dtype=np.float64) / self.goal_cells


def fly(pilot: Pilot[Any], trial: Trial) -> Iterator[Episode]:
    """Every episode of the trial, in batches that fit in memory."""
    # Maps take turns, which shares hard and easy ones evenly among the threads.
    flights = [(plan, episode) for episode in range(trial.episodes) for plan in range(len(trial.plans))]
    drone_bytes = max(
        20 * (max(plan.free.shape) + 160) ** 2 + TICK.itemsize * trial.ticks(plan) for plan in trial.plans
    )
    if isinstance(pilot.settings, LabSettings):
        drone_bytes += build_beams(pilot.settings, 1).nodes.nbytes
    batch_size = int(np.clip(_BATCH_BYTES // drone_bytes, 2, _MOST_DRONES)) if pilot.flies_batches else 1
    for batch in np.array_split(np.array(flights), -(-len(flights) // batch_size)):
        task = start(pilot, trial, batch.tolist())
        first_cells = task.world.bodies["visited"].tolist()
        if isinstance(pilot, Lawnmower):
            logs = [_mown_log(mown_path(pilot, task, i), task, i) for i in range(len(batch))]
        else:
            _steer(pilot, task, [trial.pilot_seed(episode) for episode in batch[:, 1].tolist()])
            logs = [log[:ticks].copy() for log, ticks in zip(task.state.logs, task.world.bodies["tick"], strict=True)]
        goal_cells = task.world.plans["goal_cells"][task.episodes["plan"]].tolist()
        for i, (plan, episode) in enumerate(batch.tolist()):
            move_m, ending = (0.001, _ending(task, i)) if isinstance(task, FlightTask) else (CELL_M, {})
            yield Episode(plan, episode, trial.plans[plan], logs[i], first_cells[i], goal_cells[i], move_m, ending)


def start(pilot: Pilot[Any], trial: Trial, flights: Sequence[Sequence[int]]) -> LabTask | FlightTask:
    """A drone at the start of each (plan number, episode)."""
    if isinstance(pilot.settings, FlightSettings) != (trial.drone is not None):
        raise InputError(
            f"{pilot.name} flies under the {pilot.settings.rules} rules, and this trial is under the others"
        )
    used, plan_numbers = np.unique([plan for plan, _ in flights], return_inverse=True)
    plans = [trial.plans[plan] for plan in used]
    seeds = [trial.world_seed(trial.plans[plan], episode) for plan, episode in flights]
    ticks = np.array([trial.ticks(plan) for plan in plans])[plan_numbers]
    episode_config = EpisodeConfig(
        ticks, plan_numbers, stop_coverage=trial.stop_coverage, muting=trial.muting, log=True
    )
    if trial.drone is None:
        return LabTask(pilot.settings, plans, seeds, episode_config)
    return FlightTask(pilot.settings, plans, seeds, episode_config, fault=trial.fault)


def _ending(task: FlightTask, i: int) -> dict[str, float]:
    """`spotted_s` is `inf` if a sensor's fault was never spotted, and `nan` if none began."""
    body, alarm = task.world.bodies[i], task.episodes[i]
    landed = body["landing_ticks"] >= LANDING_TICKS and not body["crashed"]
    struck = DARK <= body["fault"] <= NOISY and body["tick"] >= body["fault_tick"]
    spotted_ticks = alarm["spotted_tick"] - body["fault_tick"] if alarm["spotted_tick"] >= 0 else math.inf
    return {
        "crashed": body["crashed"],
        "landed": landed,
        "landed_home": landed
        and math.dist(body[["x_m", "y_m"]].item(), body[["start_x_m", "start_y_m"]].item()) <= _HOME_M,
        "minutes": body["tick"] * TICK_S / 60,
        "ideal_s": body["ideal_s"],
        "closest_m": body["closest_m"],
        "spotted_s": spotted_ticks * TICK_S if struck else math.nan,
        "false_alarm": alarm["false_ticks"] / max(body["tick"], 1),
    }


def _steer(pilot: Pilot[Any], task: Task, seeds: list[int]) -> None:
    if pilot.knows_map:
        for i, plan in enumerate(task.episodes["plan"]):
            reveal(task.computer.state, i, np.ascontiguousarray(task.plans[plan].region))
    decide, ended = pilot.take_control(task.computer, seeds), task.episodes["ended"]
    while len(flying := np.flatnonzero(~ended)):
        task.step(decide(flying))


def mown_path(pilot: Lawnmower, task: Task, i: int) -> NDArray[np.int64]:
    body, episode = task.world.bodies[i], task.episodes[i]
    row, column = int(body["y"] >> FRACTION_BITS), int(body["x"] >> FRACTION_BITS)
    return pilot.path(task.plans[body["plan"]], row, column, int(episode["budget_ticks"]))


def _mown_log(path: NDArray[np.int64], task: Task, i: int) -> Records:
    plan = task.plans[task.episodes["plan"][i]]
    log = np.zeros(len(path), TICK)
    log["action"], log["moves"] = NO_ACTION, 1
    log["new_cells"][np.unique(np.ravel_multi_index(tuple(path.T), plan.free.shape), return_index=True)[1]] = 1
    going = np.cumsum(log["new_cells"][:-1]) / plan.region_cells <= task.state.stop_coverage
    return log[1 : 1 + np.count_nonzero(going)]
