"""What it costs to keep a job: python benchmarks/job_keeping.py MAP [--drones N]

One sortie is flown in simulation. Its readings are then given to a bare team and to a job's pilots. Times are CPU time.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from coverdrone import Job, Reading
from coverdrone.core.reading import RANGES_M
from coverdrone.evaluation.jobs import draw_marks
from coverdrone.pilots.team.team import Team
from coverdrone.world.faults import Fault
from coverdrone.world.flight.marks import marked
from coverdrone.world.flight.motion import apply_setpoint
from coverdrone.world.flight.sensors import sense
from coverdrone.world.flight.state import build_world, take_off

TICKS = 1200


def flown_readings(job, pilot, marks):
    """Each with its drone."""
    settings = pilot.settings
    plans = [marked(job.plan, mark, settings.drone) for mark in marks]
    world = build_world(plans[:1], range(len(marks)), settings.drone, Fault(), 0, settings.world, team=len(marks))
    world.bodies[["start_x_m", "start_y_m", "start_heading_deg"]] = [plan.mark for plan in plans]
    world.bodies["has_mark"] = True
    take_off(world, 0, 0)
    pilots = Team(pilot, job.brief, None, marks).pilots
    row = np.zeros(RANGES_M + len(settings.drone.sensor_names))
    for _ in range(TICKS):
        for drone, member in enumerate(pilots):
            sense(world, drone, row)
            reading = Reading.from_row(row.tolist())
            apply_setpoint(world, drone, np.array([*vars(member.act(reading)).values()], float))
            yield drone, reading


def seconds_to_feed(teams, readings):
    """For each team. They take turns, so that a busy machine slows them alike."""
    seconds = [0.0] * len(teams)
    rng = np.random.default_rng(0)
    for drone, reading in readings:
        for number in rng.permutation(len(teams)):
            began_s = time.process_time()
            teams[number][drone].act(reading)
            seconds[number] += time.process_time() - began_s
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("map")
    parser.add_argument("--drones", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        job = Job.create(folder, options.map)
        pilot = job.load_pilot("default")
        marks = draw_marks(job.plan, job.brief, job.drone, options.drones, seed=0)
        readings = list(flown_readings(job, pilot, marks))
        with job.sortie("default", marks) as pilots:
            bare_s, logged_s = seconds_to_feed([Team(pilot, job.brief, None, marks).pilots, pilots], readings)
        began_s = time.process_time()
        with Job(folder).sortie("default", marks) as pilots:
            (fed_s,) = seconds_to_feed([pilots], readings)
        around_s = time.process_time() - began_s - fed_s
        began_s = time.process_time()
        job.rebuild()
        rebuilt_s = time.process_time() - began_s
        log_bytes = sum(path.stat().st_size for path in Path(folder).rglob("*.jsonl"))
    minutes = 2 * len(readings) / 600
    print(f"a tick, bare and logged: {1e6 * bare_s / len(readings):.0f} and {1e6 * logged_s / len(readings):.0f} µs")
    print(f"opening the job and a sortie, and closing it: {around_s:.2f} s")
    print(
        f"for each minute of one drone: {rebuilt_s / minutes:.2f} s to rebuild, and {log_bytes / minutes / 1e6:.2f} MB"
    )


if __name__ == "__main__":
    main()
