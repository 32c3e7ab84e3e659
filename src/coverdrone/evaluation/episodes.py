"""Fly a pilot's episodes. Every pilot gets the same starts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.actions import ACTION_NAMES, SCAN, TURN_LEFT, TURN_RIGHT
from coverdrone.core.drone import TICK_S, FlightDrone
from coverdrone.core.errors import InputError
from coverdrone.core.grid import FRACTION_BITS
from coverdrone.core.jit import Records
from coverdrone.core.settings import LabRules
from coverdrone.core.units import CELL_M
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.endings import ending_of, take_off_of
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.lab.lookahead import build_beams
from coverdrone.onboard.lab.memory import reveal
from coverdrone.onboard.lab.settings import LabSettings
from coverdrone.parts.runner import DecideWithParts
from coverdrone.pilots.lawnmower import Lawnmower
from coverdrone.pilots.pilot import Pilot
from coverdrone.task.batch import POSE, TICK, EpisodeConfig, Task
from coverdrone.task.flight import FlightTask
from coverdrone.task.lab import LabTask
from coverdrone.world.flight.floor import COVERABLE, MarkedPlan
from coverdrone.world.flight.marks import confine
from coverdrone.world.lab_errors import RangeErrors

NO_ACTION = 255
_BATCH_BYTES = 300 * 2**20
_MOST_DRONES = 256
# A drone's share of a batch: its floor and its own maps, which are square and reach past the plan.
_CELL_BYTES = 20
_MAP_RIM_CELLS = 160
_MILLIMETRE_M = 0.001


@dataclass(frozen=True)
class Episode:
    plan_number: int
    number: int
    plan: FloorPlan
    log: Records  # one `TICK` for each tick flown
    first_cells: int
    goal_cells: int
    ending: dict[str, float]  # of a flight
    rules: LabRules | None  # of a lab episode
    was_cut_off: bool
    seen: NDArray[np.float64] | None  # the share of the floor, at the same moments as `coverage`, if it was asked for
    own_aims_deg: NDArray[np.float32] | None = None  # (2, ticks): a user's actions' turns of the body and the servo

    @property
    def coverage(self) -> NDArray[np.float64]:
        """At the start, and after each tick."""
        return np.cumsum(np.append(self.first_cells, self.log["new_cells"]), dtype=np.float64) / self.goal_cells

    @property
    def metres(self) -> NDArray[np.float64]:
        return np.cumsum(np.append(0, self.log["moves"]), dtype=np.float64) * (CELL_M if self.rules else _MILLIMETRE_M)

    @property
    def seconds(self) -> NDArray[np.float64]:
        """The lab has no clock, so there it is the time that the benchmark drone would need at its top speeds."""
        if self.rules is None:
            return np.arange(len(self.log) + 1, dtype=np.float64) * TICK_S
        drone = FlightDrone()
        actions = np.append(NO_ACTION, self.log["action"])
        aims_deg = np.zeros((2, len(actions)))
        aims_deg[0, np.isin(actions, (TURN_LEFT, TURN_RIGHT))] = self.rules.turn_deg
        aims_deg[1, actions == SCAN] = self.rules.scan_deg
        if self.own_aims_deg is not None:
            aims_deg[:, 1:] += self.own_aims_deg
        turning_s, scanning_s = aims_deg.cumsum(axis=1) / [[drone.yaw_rate_dps], [drone.servo_rate_dps]]
        return np.asarray(self.metres / drone.speed_mps + turning_s + scanning_s)

    def log_within(self, budget: Budget, trial: Trial) -> Records:
        return self.log[: budget.ticks(self.plan, trial.drone, self.goal_cells)]


def fly(pilot: Pilot[Any], trial: Trial) -> Iterator[Episode]:
    """Every episode of the trial, in batches that fit in memory."""
    # Maps take turns, which shares hard and easy ones evenly among the threads.
    flights = [(plan, episode) for episode in range(trial.episodes) for plan in range(len(trial.plans))]
    for batch in np.array_split(np.array(flights), -(-len(flights) // _batch_size(pilot, trial))):
        task = start(pilot, trial, batch.tolist())
        first_cells = task.world.bodies["visited"].tolist()
        own_aims_deg = None
        if isinstance(pilot, Lawnmower):
            logs = [_mown_log(mown_path(pilot, task, i), task, i) for i in range(len(batch))]
        else:
            own_aims_deg = _steer(pilot, task, [trial.pilot_seed(episode) for episode in batch[:, 1].tolist()])
            logs = [log[:ticks].copy() for log, ticks in zip(task.state.logs, task.world.bodies["tick"], strict=True)]
        for i, (plan, episode) in enumerate(batch.tolist()):
            goal_cells = int(task.goal_cells[i])
            sees = trial.scores_seen and not isinstance(pilot, Lawnmower)  # which has no sensors
            yield Episode(
                plan_number=plan,
                number=episode,
                plan=trial.plans[plan],
                log=logs[i],
                first_cells=first_cells[i],
                goal_cells=goal_cells,
                ending=ending_of(task, i, getattr(pilot, "own_places_m", None)) if isinstance(task, FlightTask) else {},
                rules=getattr(pilot.settings, "lab", None),
                was_cut_off=bool(len(logs[i]) >= task.episodes["budget_ticks"][i]),
                seen=task.state.seen.logs[i, : len(logs[i]) + 1] / goal_cells if sees else None,
                own_aims_deg=None if own_aims_deg is None else own_aims_deg[i, :, : len(logs[i])].copy(),
            )


def _batch_size(pilot: Pilot[Any], trial: Trial) -> int:
    if not pilot.flies_batches:
        return 1
    tick_bytes = TICK.itemsize + POSE.itemsize * trial.rules.flies + np.int32().itemsize * trial.scores_seen
    drone_bytes = max(
        _CELL_BYTES * (max(plan.free.shape) + _MAP_RIM_CELLS) ** 2 + tick_bytes * trial.ticks(plan)
        for plan in trial.plans
    )
    if isinstance(pilot.settings, LabSettings):
        drone_bytes += build_beams(pilot.settings, 1).nodes.nbytes
    return int(np.clip(_BATCH_BYTES // drone_bytes, 2, _MOST_DRONES))


def start(pilot: Pilot[Any], trial: Trial, flights: Sequence[Sequence[int]]) -> LabTask | FlightTask:
    """A drone at the start of each (plan number, episode)."""
    if pilot.settings.rules != trial.rules.family:
        raise InputError(f"{pilot.name} flies under the {pilot.settings.rules} rules, not the {trial.rules} rules")
    used, plan_numbers = np.unique([plan for plan, _ in flights], return_inverse=True)
    plans = [trial.plans[plan] for plan in used]
    seeds = [trial.world_seed(trial.plans[plan], episode) for plan, episode in flights]
    episode_config = EpisodeConfig(
        budget_ticks=np.array([trial.ticks(plan) for plan in plans])[plan_numbers],
        plan_numbers=plan_numbers,
        stop_coverage=trial.stop_coverage,
        most_ideal_times=math.inf,
        muting=trial.muting,
        log=True,
        scores_seen=trial.scores_seen,
    )
    if not trial.rules.flies:
        return LabTask(pilot.settings, plans, seeds, episode_config, errors=RangeErrors(trial.fault, trial.noise))
    marks = [plan.mark for number in plan_numbers if isinstance(plan := plans[number], MarkedPlan)]
    task = FlightTask(pilot.settings, plans, seeds, episode_config, fault=trial.fault, marks=marks)
    if pilot.settings.fence:
        _fence_in(task, trial, pilot.settings)
    return task


def _fence_in(task: FlightTask, trial: Trial, settings: FlightSettings) -> None:
    """Only what can be covered from inside the fence counts, and the ideal time is that floor's."""
    from coverdrone.evaluation.fence import cells_inside, fenced_area

    assert settings.fence
    settings.fence.require_room(settings.drone)
    for i, episode in enumerate(task.episodes):
        plan = task.plans[episode["plan"]]
        allowed = cells_inside(fenced_area(settings.fence, take_off_of(task, i)), plan)
        confine(task.world, i, plan, settings.drone, allowed)
        episode["budget_ticks"] = trial.ticks(plan, int(task.goal_cells[i]))
        if trial.scores_seen:  # the first reading came before the fence
            seen = task.state.seen
            seen.cells[i] = seen.logs[i, 0] = np.count_nonzero(seen.marks[i] * task.world.floors[i] & COVERABLE)


def _steer(pilot: Pilot[Any], task: Task, seeds: list[int]) -> NDArray[np.float32] | None:
    """Returns each drone's `own_aims_deg`, if the pilot has parts."""
    if pilot.knows_map:
        for i, plan in enumerate(task.episodes["plan"]):
            reveal(task.computer.state, i, np.ascontiguousarray(task.plans[plan].region))
    decide = pilot.take_control(task.computer, seeds)
    ended = task.episodes["ended"]
    if isinstance(decide, DecideWithParts):
        return _steer_with_parts(task, decide)
    while len(flying := np.flatnonzero(~ended)):
        task.step(decide(flying))
    return None


def _steer_with_parts(task: Task, decide: DecideWithParts) -> NDArray[np.float32]:
    """The ticks of the user's own actions are logged as theirs, numbered on from the eight."""
    bodies = task.world.bodies
    actions = task.state.logs["action"]
    aims_deg = np.zeros((task.drones, 2, actions.shape[1]), np.float32)
    while len(flying := np.flatnonzero(~task.episodes["ended"])):
        before = bodies.copy()
        task.step(decide(flying))
        own = flying[decide.own_actions[flying] >= 0]
        first_ticks, ends = before["tick"][own], bodies["tick"][own]
        for later in range((ends - first_ticks).max(initial=0)):
            actions[own, np.minimum(first_ticks + later, ends - 1)] = len(ACTION_NAMES) + decide.own_actions[own]
        turned_deg = (bodies["heading_deg"] - before["heading_deg"])[own]
        aims_deg[own, 0, first_ticks] = abs((turned_deg + 180) % 360 - 180)
        aims_deg[own, 1, first_ticks] = (bodies["servo_deg"] - before["servo_deg"])[own] % 180
    return aims_deg


def mown_path(pilot: Lawnmower, task: Task, i: int) -> NDArray[np.int64]:
    body = task.world.bodies[i]
    episode = task.episodes[i]
    row, column = int(body["y"] >> FRACTION_BITS), int(body["x"] >> FRACTION_BITS)
    return pilot.path(task.plans[body["plan"]], row, column, int(episode["budget_ticks"]))


def _mown_log(path: NDArray[np.int64], task: Task, i: int) -> Records:
    plan = task.plans[task.episodes["plan"][i]]
    log = np.zeros(len(path), TICK)
    log["action"] = NO_ACTION
    log["moves"] = 1
    log["new_cells"][np.unique(np.ravel_multi_index(tuple(path.T), plan.free.shape), return_index=True)[1]] = 1
    going = np.cumsum(log["new_cells"][:-1]) / plan.region_cells <= task.state.stop_coverage
    return log[1 : 1 + np.count_nonzero(going)]
