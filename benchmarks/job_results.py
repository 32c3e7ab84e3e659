"""Print the tables of docs/job-results.md.

python benchmarks/job_results.py ROS_MAPS [--only plan|no-plan|teams|hospital|drones|misfits] [--jobs 10]

The public ROS maps are not shipped. The folder needs a subfolder for each.
"""

import argparse
import math
import time
from collections import Counter
from pathlib import Path

from scipy import ndimage

from coverdrone import FloorPlan, load_maps, load_pilot
from coverdrone.evaluation.jobs import draw_marks, outdated, simulate_job
from coverdrone.pilots.team.brief import Brief
from coverdrone.reports.job_scores import JobFigures, JobScore

BUILDINGS = ("ipa_apartment", "aws_small_house", "aws_bookstore", "mh_amcl_lab", "turtlebot3_world")  # largest first


def job_pilot(battery_s=240, drone=None, name="default"):
    return load_pilot(name, "field", drone=drone, settings={"drone.endurance_s": battery_s})


def score(options, plans, has_plan=True, drones=1, jobs=None, **pilot):
    flier, figures = job_pilot(name=options.pilot, **pilot), {}
    for number, plan in enumerate(plans):
        brief, first = Brief(outdated(plan) if has_plan else None), options.seed + 1000 * number
        seeds = range(first, first + (jobs or options.jobs))
        figures[plan.name] = [JobFigures.of(simulate_job(flier, plan, brief, None, drones, seed)) for seed in seeds]
    return JobScore(options.pilot, has_plan, drones, flier.settings.drone.endurance_s, figures)


def print_row(case, figures):
    cells = [
        case,
        figures["jobs"],
        f"{figures['reached']:.0%}",
        f"{figures['pace'] or math.inf:.3f}".replace("inf", "∞"),
    ]
    cells += [figures["flights"], figures["crashes"], f"{figures['landed_home']:.1%}"]
    cells += [f"{figures['pose_error_m']:.3f} m", f"{figures['area_error']:+.1%}"]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_rows(case, result):
    figures = result.to_json()
    print_row(case, figures)
    for name, each in figures["maps"].items():
        print_row(f"`{name}`", each)


def buildings(options, count=None):
    return load_maps([options.ros_maps / name for name in BUILDINGS[:count]])


def plan(options):
    print_rows("with a plan", score(options, buildings(options)))


def no_plan(options):
    print_rows("with no plan", score(options, buildings(options), has_plan=False))


def teams(options):
    print_rows("three drones, with a plan", score(options, buildings(options, 3), drones=3))
    print_rows("three drones, with no plan", score(options, buildings(options, 3), has_plan=False, drones=3, jobs=4))


def hospital(options):
    for drones in 1, 4:
        started_s = time.perf_counter()
        result = score(options, load_maps(options.ros_maps / "aws_hospital"), drones=drones, jobs=2, battery_s=360)
        print_row(f"hospital, {drones} drone(s), {(time.perf_counter() - started_s) / 2:.0f} s a job", result.to_json())


def drones(options):
    for drone in None, "crazyflie", "camera", "lidar":
        print_row(
            f"`homes`, {drone or 'the benchmark drone'}",
            score(options, load_maps("homes"), jobs=2, drone=drone).to_json(),
        )


def mislead(kind, truth, other, mark, seed):
    """The plan and the mark that the pilots are given."""
    drone = job_pilot().settings.drone
    if kind == "another floor":
        return outdated(other), draw_marks(other, Brief(), drone, 1, seed)[0]
    if kind == "another place":
        return outdated(truth), draw_marks(truth, Brief(), drone, 2, seed)[1]
    if kind == "turned 90°":
        return outdated(truth), (*mark[:2], mark[2] + 90)
    scaled = FloorPlan.from_free("scaled", ndimage.zoom(outdated(truth).free * 1.0, kind, order=1) > 0.75)
    return scaled, (mark[0] * kind, mark[1] * kind, mark[2])


def misfits(options):
    plans, flier = load_maps("homes"), job_pilot()
    for kind in "another place", "turned 90°", 0.85, 1.15, "another floor":
        endings = Counter()
        for seed in range(options.seed, options.seed + 10):
            truth, other = plans[seed % len(plans)], plans[(seed + 1) % len(plans)]
            marks = draw_marks(truth, Brief(), flier.settings.drone, 1, seed)
            given, told = mislead(kind, truth, other, marks[0], seed)
            result = simulate_job(flier, truth, Brief(given), marks, seed=seed, most_sorties=1, told=[told])
            (flight,) = result.sorties[0].flights
            endings.update([flight.ending, "crashed" if flight.crashed else "home" if flight.is_home else "away"])
        print("|", kind, "|", dict(endings), "|", flush=True)


if __name__ == "__main__":
    tables = {each.__name__.replace("_", "-"): each for each in (plan, no_plan, teams, hospital, drones, misfits)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("ros_maps", type=Path)
    parser.add_argument("--only", choices=tables)
    parser.add_argument("--jobs", type=int, default=10, help="on each building")
    parser.add_argument("--pilot", default="default")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in [options.only] if options.only else tables:
        print(f"\n{name}", flush=True)
        tables[name](options)
