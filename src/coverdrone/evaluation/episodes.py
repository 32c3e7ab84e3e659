"""Fly a pilot's episodes. Every pilot gets the same starts."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.core.grid import FRACTION_BITS
from coverdrone.core.jit import Records
from coverdrone.evaluation.budget import STANDARD_BUDGETS, Budget
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.lab.memory import reveal
from coverdrone.pilots.lawnmower import Lawnmower
from coverdrone.pilots.pilot import Pilot
from coverdrone.task.lab.batch import LabTask, Muting
from coverdrone.task.lab.loop import TICK

ORIGINAL_STOP_COVERAGE = 0.95
NO_ACTION = 255
_BATCH_BYTES = 300 * 2**20
_MOST_DRONES = 256


@dataclass(frozen=True)
class Trial:
    """The maps, starts and limits that pilots are compared on."""

    plans: Sequence[FloorPlan]
    episodes: int = 5
    budgets: Sequence[Budget] = STANDARD_BUDGETS
    seed: int = 0
    stop_coverage: float = 1.0
    muting: Muting = field(default_factory=Muting)

    def __post_init__(self) -> None:
        if self.episodes < 1 or self.seed < 0:
            raise InputError("a trial needs at least one episode, and a seed of 0 or more")

    def ticks(self, plan: FloorPlan) -> int:
        return max(budget.ticks(plan) for budget in self.budgets)

    def fingerprint(self) -> str:
        """The same for trials that fly the same episodes."""
        seeds = [self.world_seed(plan, self.episodes) for plan in self.plans]
        return f"{zlib.crc32(repr((seeds, list(self.budgets), self.stop_coverage, self.muting)).encode()):08x}"

    def world_seed(self, plan: FloorPlan, episode: int) -> int:
        """It depends on the map itself, so a start is the same whatever else is scored."""
        return self.pilot_seed(episode) << 32 | zlib.crc32(np.packbits(plan.region).tobytes())

    def pilot_seed(self, episode: int) -> int:
        return self.seed << 32 | episode


@dataclass(frozen=True)
class Episode:
    plan_number: int
    number: int
    plan: FloorPlan
    log: Records  # one `TICK` for each tick flown

    @property
    def coverage(self) -> NDArray[np.float64]:
        """At the start, and after each tick."""
        return np.cumsum(np.append(1, self.log["new_cells"]), dtype=np.float64) / self.plan.region_cells


Watcher = Callable[[LabTask], None]


def fly(pilot: Pilot, trial: Trial, watch: Watcher | None = None) -> Iterator[Episode]:
    """Every episode of the trial, in batches that fit in memory. `watch` is called before each decision."""
    # Maps take turns, which shares hard and easy ones evenly among the threads.
    flights = [(plan, episode) for episode in range(trial.episodes) for plan in range(len(trial.plans))]
    drone_bytes = max(
        12 * (max(plan.free.shape) + 160) ** 2 + TICK.itemsize * trial.ticks(plan) for plan in trial.plans
    )
    batch_size = int(np.clip(_BATCH_BYTES // drone_bytes, 2, _MOST_DRONES))
    for batch in np.array_split(np.array(flights), -(-len(flights) // batch_size)):
        task = start(pilot, trial, batch.tolist())
        if isinstance(pilot, Lawnmower):
            logs = [_mown_log(mown_path(pilot, task, i), task, i) for i in range(len(batch))]
        else:
            _steer(pilot, task, [trial.pilot_seed(episode) for episode in batch[:, 1].tolist()], watch)
            logs = [log[:ticks].copy() for log, ticks in zip(task.state.logs, task.world.bodies["tick"], strict=True)]
        for (plan, episode), log in zip(batch.tolist(), logs, strict=True):
            yield Episode(plan, episode, trial.plans[plan], log)


def start(pilot: Pilot, trial: Trial, flights: Sequence[Sequence[int]]) -> LabTask:
    """A drone at the start of each (plan number, episode)."""
    plans = [trial.plans[plan] for plan, _ in flights]
    used, plan_numbers = np.unique([plan for plan, _ in flights], return_inverse=True)
    return LabTask(
        pilot.settings,
        [trial.plans[plan] for plan in used],
        [trial.world_seed(plan, episode) for plan, (_, episode) in zip(plans, flights, strict=True)],
        [trial.ticks(plan) for plan in plans],
        plan_numbers=plan_numbers,
        stop_coverage=trial.stop_coverage,
        muting=trial.muting,
        log=True,
    )


def _steer(pilot: Pilot, task: LabTask, seeds: list[int], watch: Watcher | None) -> None:
    if pilot.knows_map:
        task.computer.make_room(max(max(plan.free.shape) for plan in task.plans) + 2)
        for i, plan in enumerate(task.episodes["plan"]):
            reveal(task.computer.state, i, np.ascontiguousarray(task.plans[plan].region))
    decide, ended = pilot.take_control(task.computer, seeds), task.episodes["ended"]
    while len(flying := np.flatnonzero(~ended)):
        if watch:
            watch(task)
        task.step(decide(flying))


def mown_path(pilot: Lawnmower, task: LabTask, i: int) -> NDArray[np.int64]:
    body, episode = task.world.bodies[i], task.episodes[i]
    row, column = int(body["y"] >> FRACTION_BITS), int(body["x"] >> FRACTION_BITS)
    return pilot.path(task.plans[body["plan"]], row, column, int(episode["budget_ticks"]))


def _mown_log(path: NDArray[np.int64], task: LabTask, i: int) -> Records:
    plan = task.plans[task.episodes["plan"][i]]
    log = np.zeros(len(path), TICK)
    log["action"], log["moves"] = NO_ACTION, 1
    log["new_cells"][np.unique(np.ravel_multi_index(tuple(path.T), plan.free.shape), return_index=True)[1]] = 1
    going = np.cumsum(log["new_cells"][:-1]) / plan.region_cells <= task.state.stop_coverage
    return log[1 : 1 + np.count_nonzero(going)]
