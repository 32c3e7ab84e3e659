"""One episode in enough detail to draw."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.actions import Move, code_of
from coverdrone.core.grid import VISITED
from coverdrone.core.reading import SERVO_DEG, X_M, Y_M, Reading
from coverdrone.core.units import CELL_M
from coverdrone.evaluation.endings import take_off_of
from coverdrone.evaluation.episodes import Episode, fly, mown_path, start
from coverdrone.evaluation.ray_ends import ray_ends_m
from coverdrone.evaluation.trial import Trial
from coverdrone.pilots.lawnmower import Lawnmower
from coverdrone.pilots.own import OwnPilot
from coverdrone.pilots.pilot import Pilot
from coverdrone.task.flight import FlightTask
from coverdrone.task.lab import LabTask
from coverdrone.world.flight.floor import Pose
from coverdrone.world.flight.motion import apply_setpoint
from coverdrone.world.flight.records import site_cells
from coverdrone.world.flight.sensors import sense
from coverdrone.world.floors import Cells

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Surroundings:
    """What only a flight has."""

    cells: Cells  # the flags of the floor: what is coverable, dark or glass
    people_m: Floats  # (ticks, people, 2)
    take_off: Pose


@dataclass(frozen=True)
class Replay:
    """Arrays have a row for the start and one for each tick. Points are (x, y) from the plan's corner."""

    pilot: Pilot[Any]
    episode: Episode
    path_m: Floats
    ray_ends_m: Floats  # (ticks, sensors, 2)
    first_visits: Floats  # (rows, columns): the tick on which each cell was covered, or `inf`
    surroundings: Surroundings | None = None


def replay(pilot: Pilot[Any], trial: Trial) -> Replay:
    """The trial's first episode, just as it is scored."""
    pilot = pilot.taped() if isinstance(pilot, OwnPilot) else pilot
    episode = next(fly(pilot, trial))
    task = start(pilot, trial, [(0, 0)])
    if isinstance(pilot, Lawnmower):
        path_m = (mown_path(pilot, task, 0)[: len(episode.log) + 1, ::-1] + 0.5) * CELL_M
        return Replay(pilot, episode, path_m, np.zeros((len(path_m), 0, 2)), _cells_crossed(episode, path_m))
    if isinstance(task, FlightTask) or pilot.own_actions:
        pilot.reset(trial.pilot_seed(0))
    if isinstance(task, FlightTask):
        truths, first_visits, surroundings = _fly_again(pilot, task, episode)
    else:
        truths = _act_again(pilot, task, episode)
        surroundings = None
        first_visits = _cells_crossed(episode, truths[:, [X_M, Y_M]])
    path_m = truths[:, [X_M, Y_M]]
    return Replay(pilot, episode, path_m, ray_ends_m(pilot.settings.drone, truths), first_visits, surroundings)


def _act_again(pilot: Pilot[Any], task: LabTask, episode: Episode) -> Floats:
    task.computer.state.params["patience_ticks"] = 0  # the log holds what the controller made of each decision
    rows = [task.computer.state.readings[0].copy()]
    for action in episode.log["action"].astype(np.int64)[:, None]:
        if pilot.own_actions:  # the log has their names, and not their moves
            command = pilot.act(Reading.from_row(rows[-1].tolist()))
            action[0] = code_of(*command) if isinstance(command, Move) else command
        task.step(action)
        rows.append(task.computer.state.readings[0].copy())
    return np.array(rows)


def _cells_crossed(episode: Episode, path_m: Floats) -> Floats:
    moves = np.append(1, episode.log["moves"]).astype(np.int64)
    ticks = np.repeat(np.arange(len(moves)), moves)
    share_left = (np.cumsum(moves)[ticks] - 1 - np.arange(len(ticks))) / moves[ticks]
    columns, rows = (
        ((path_m[ticks] + share_left[:, None] * (path_m[ticks - 1] - path_m[ticks])) // CELL_M).astype(int).T
    )
    first = np.full(episode.plan.free.shape, np.inf)
    np.minimum.at(first, (rows, columns), ticks)
    return first


def _fly_again(pilot: Pilot[Any], task: FlightTask, episode: Episode) -> tuple[Floats, Floats, Surroundings]:
    """Through `act`. Returns the readings with the true pose in place of the odometry, and the first visits."""
    world = task.world
    reading = task.computer.state.readings[0]
    body = world.bodies[0]
    floor = site_cells(world, 0)
    people = world.discs[0, : world.sites[0]["discs"]]
    reach = int(pilot.settings.drone.footprint_m / CELL_M) + 2
    truths = np.zeros((len(episode.log) + 1, len(reading)))
    people_m = np.zeros((len(truths), len(people), 2), np.float32)
    first = np.full(floor.shape, np.inf, np.float32)
    for tick in range(len(truths)):
        if tick:
            setpoint = pilot.act(Reading.from_row(reading.tolist()))
            apply_setpoint(world, 0, np.array(setpoint.as_row(), float))
            sense(world, 0, reading)
        truths[tick] = body["x_m"], body["y_m"], body["heading_deg"], *reading[SERVO_DEG:]
        people_m[tick].T[:] = people["x_m"], people["y_m"]
        row, column = int(body["y_m"] / CELL_M), int(body["x_m"] / CELL_M)
        near = np.s_[max(row - reach, 0) : row + reach, max(column - reach, 0) : column + reach]
        first[near] = np.where(floor[near] & VISITED, np.minimum(first[near], tick), np.inf)
    return truths, first, Surroundings(floor, people_m, take_off_of(task, 0))
