"""Fly the MuJoCo vehicle, replay each log, and compare the report with the vehicle's truth.

python benchmarks/replay_accuracy.py [PILOT] [--maps homes] [--episodes 2] [--drone FILE]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import coverdrone


def errors_of(pilot, plan, seed, drone):
    with tempfile.TemporaryDirectory() as folder:
        flown = coverdrone.fly(pilot, lockstep=plan, arm=True, seed=seed, drone=drone, log=Path(folder, "log"))
        (report,) = coverdrone.replay(flown.log).to_json()["flight"]
    truth = flown.vehicle
    errors = {
        "covered area, %": 100 * (report["covered m²"] / truth["covered_m2"] - 1),
        "closest approach, cm": 100 * (report["closest m"] - truth["closest_m"]),
    }
    print(
        f"{plan.name}, seed {seed}: {flown.ending}, {truth['coverage']:.1%} covered, {report['openings']} openings, "
        f"commands {report['commands']}, errors {np.round(list(errors.values()), 1)}",
        flush=True,
    )
    return errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pilot", nargs="?", default="default")
    parser.add_argument("--maps", default="homes")
    parser.add_argument("--episodes", type=int, default=2, help="on each map")
    parser.add_argument("--drone")
    options = parser.parse_args()
    plans = coverdrone.load_maps([options.maps])
    seeds = range(options.episodes)
    flights = [errors_of(options.pilot, plan, seed, options.drone) for plan in plans for seed in seeds]
    for name in flights[0]:
        least, median, most = np.percentile([errors[name] for errors in flights], [0, 50, 100])
        print(f"error in the {name}: least {least:+.1f}, median {median:+.1f}, most {most:+.1f}")


if __name__ == "__main__":
    main()
