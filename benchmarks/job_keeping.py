"""What the parts of a job's tick cost. A sortie is simulated, and its readings are then fed to each part."""

import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from coverdrone import Job, Reading
from coverdrone.core.jit import per_drone
from coverdrone.core.reading import RANGES_M
from coverdrone.evaluation.jobs import draw_marks
from coverdrone.onboard.flight import estimation
from coverdrone.pilots.team.team import Team
from coverdrone.world.faults import Fault
from coverdrone.world.flight.marks import marked
from coverdrone.world.flight.motion import apply_setpoint
from coverdrone.world.flight.sensors import sense
from coverdrone.world.flight.state import build_world, take_off

TICKS = 600  # a minute


class Tick(NamedTuple):
    reading: Reading
    seconds: float  # that the pilot took over it


def fly_sortie(job, marks, ticks):
    """One drone's, with no log."""
    pilot = job.load_pilot("default")
    settings = pilot.settings
    plan = marked(job.plan, marks[0], settings.drone)
    world = build_world([plan], [0], settings.drone, Fault(), 0, settings.world)
    world.bodies[["start_x_m", "start_y_m", "start_heading_deg"]] = [plan.mark]
    world.bodies["has_mark"] = True
    take_off(world, 0, 0)
    (member,) = Team(pilot, job.brief, None, marks).pilots
    row = np.zeros(RANGES_M + len(settings.drone.sensor_names))
    for _ in range(ticks):
        sense(world, 0, row)
        reading = Reading.from_row(row.tolist())
        began = time.perf_counter()
        setpoint = member.act(reading)
        yield Tick(reading, time.perf_counter() - began)
        if setpoint.land:
            return
        apply_setpoint(world, 0, np.array([*vars(setpoint).values()], float))


def flown_job(folder, plan):
    job = Job.create(folder, plan)
    marks = draw_marks(job.plan, job.brief, job.drone, 1, seed=0)
    return job, marks, [tick.reading for tick in fly_sortie(job, marks, TICKS)]


def logging_costs(plan):
    """Of a minute's flight: the pilot's ms a tick without its log and with it, the s to rebuild, and the log's MB."""
    with tempfile.TemporaryDirectory() as folder:
        job, marks, readings = flown_job(folder, plan)
        seconds = [0.0, 0.0]
        with job.sortie("default", marks) as (logged,):
            (bare,) = Team(job.load_pilot("default"), job.brief, None, marks).pilots
            for reading in readings:
                for number, pilot in enumerate([bare, logged]):
                    began = time.perf_counter()
                    pilot.act(reading)
                    seconds[number] += time.perf_counter() - began
        began = time.perf_counter()
        job.rebuild()
        rebuilt_s = time.perf_counter() - began
        log_bytes = sum(path.stat().st_size for path in Path(folder).rglob("*.jsonl"))
    return *(1000 * each / len(readings) for each in seconds), rebuilt_s, log_bytes / 1e6


@per_drone
def _estimate(estimator, readings, usable):
    estimation.reset(estimator, 0)
    for tick in range(len(readings)):
        estimation.update(estimator, 0, readings[tick], usable[tick])


def estimator_us(plan):
    """For each reading, in compiled code as in flight."""
    with tempfile.TemporaryDirectory() as folder:
        job, _, readings = flown_job(folder, plan)
        estimator = estimation.build_estimator(job.drone, drones=1)
    rows = np.array([reading.as_row() for reading in readings])
    usable = ~np.isnan(rows[:, RANGES_M:])
    _estimate(estimator, rows, usable)
    began = time.perf_counter()
    _estimate(estimator, rows, usable)
    return 1e6 * (time.perf_counter() - began) / len(rows)
