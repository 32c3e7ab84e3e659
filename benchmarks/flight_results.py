"""Print the tables of docs/flight.md.

python benchmarks/flight_results.py [--only TABLE] [--ros-maps FOLDER] [--seeds RUN RUN]

The public ROS maps are not shipped. Their rows are left out unless a folder has one subfolder for each.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from coverdrone import load_maps, load_pilot
from coverdrone.core.rules import FIELD_EFFECTS, Rules
from coverdrone.evaluation.budget import parse_budgets
from coverdrone.evaluation.score import score
from coverdrone.evaluation.statistics import upper_bound
from coverdrone.evaluation.trial import STOP_COVERAGE, Trial
from coverdrone.world.faults import SENSOR_KINDS, Fault

BUILDINGS = ("aws_small_house", "aws_bookstore", "ipa_apartment", "mh_amcl_lab", "turtlebot3_world")
LARGE_BUILDINGS = ("aws_hospital", "willow_garage", "mit_stata_basement")


def fly(flights, pilot="default", maps=("homes",), rules="field", effects=None, fault="none", seed=0, **changes):
    """The outcomes of the flights that `coverdrone eval` makes with those options, episode by episode."""
    rules, plans = Rules.named(rules, effects), load_maps(maps)
    pilot = load_pilot(pilot, rules, **changes)
    drone = pilot.settings.drone
    budgets = parse_budgets([f"{drone.endurance_s + 1:g}s" if drone.endurance_s else "4x"])
    stop_coverage = 1.0 if rules.whole_missions else STOP_COVERAGE
    trial = Trial(
        plans, flights // len(plans), budgets, seed, stop_coverage,
        drone=drone, fault=Fault.parse(fault, drone), effects=rules.effects,
    )  # fmt: skip
    return {name: values.T.ravel() for name, values in score(pilot, trial).outcomes.items()}


def quicker_by(paces, others):
    """Of the median, with a 95% interval from drawing the pairs of flights again."""
    draws = np.random.default_rng(0).integers(len(paces), size=(2000, len(paces)))
    gains = 1 - np.median(paces[draws], axis=1) / np.median(others[draws], axis=1)
    return f"{1 - np.median(paces) / np.median(others):.1%} ± {100 * 1.96 * gains.std():.1f}".replace("-", "−")


def print_row(case, *parts, whole=True, planner=None):
    outcomes = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    flights, crashes = len(outcomes["crashed"]), int(outcomes["crashed"].sum())
    cells = [case, f"{flights:,}", crashes, f"{upper_bound(crashes, flights):.1%}"]
    cells += [f"{outcomes['finished'].mean():.1%}", f"{np.median(outcomes['pace']):.2f}".replace("inf", "∞")]
    if whole:
        cells += [f"{outcomes['landed_home'].mean():.1%}", f"{np.median(outcomes['pose_error_m']):.2f} m"]
    if planner:
        cells.append("" if parts[0] is planner else quicker_by(outcomes["pace"], planner["pace"][:flights]))
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def compare(options, flights, **asked):
    """`lookahead` is the best planner, and also `default` untrained."""
    planner = fly(flights, "lookahead", **asked)
    row = partial(print_row, whole=asked["rules"] == "field", planner=planner)
    row("`default`", fly(flights, **asked))
    row("`lookahead`", planner)
    row("`frontier`", fly(flights, "frontier", **asked))
    for seed, run in enumerate(options.seeds, 1):
        row(f"seed {seed}", fly(flights, run, **asked))


def homes(options):
    compare(options, 1000, rules="field")


def buildings(options):
    if options.ros_maps:
        compare(options, 200, rules="field", maps=[options.ros_maps / name for name in BUILDINGS])
        large = [options.ros_maps / name for name in LARGE_BUILDINGS]
        print_row("three large buildings", fly(60, maps=large, settings={"drone.endurance_s": 600}))


def effects(options):
    for effect in FIELD_EFFECTS:
        print_row(f"`{effect}`", fly(200, effects=effect))


def drones(options):
    for name in "crazyflie", "camera", "lidar":
        print_row(f"`{name}`", fly(200, drone=name))
    print_row("no TF-Luna", fly(200, settings={"drone.has_luna": False}))
    print_row("1 m/s, reach 3.5 m", fly(200, settings={"drone.speed_mps": 1, "drone.tof_reach_m": 3.5}))
    print_row("footprint 1.1 m", fly(200, settings={"drone.footprint_m": 1.1}))


def faults(options):
    each = [f"{kind}:{sensor}" for kind in SENSOR_KINDS for sensor in [*(f"tof{n}" for n in range(6)), "luna"]]
    print_row("one faulty sensor", *(fly(25, fault=fault, seed=seed) for seed, fault in enumerate(each, 1)))
    for fault in (f"{kind}:{where}" for kind in SENSOR_KINDS for where in ("tof", "all")):
        print_row(f"`{fault}`", fly(200, rules="flight", fault=fault), whole=False)


def flight(options):
    compare(options, 600, rules="flight")
    for fault in "noisy:all", "drift", "harsh":
        print_row(f"`{fault}`", fly(200, rules="flight", fault=fault), whole=False)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (homes, buildings, effects, drones, faults, flight)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=tables)
    parser.add_argument("--ros-maps", type=Path)
    parser.add_argument(
        "--seeds", nargs="*", default=[], help="runs of `coverdrone train sweeps --rules field --seed N`, from 1"
    )
    options = parser.parse_args()
    for name in [options.only] if options.only else tables:
        print(f"\n{name}", flush=True)
        tables[name](options)
