"""Print what learning adds under the lab rules, for docs/results.md.

python -m benchmarks.lab_learning ROS_MAPS runs/seed-1 runs/seed-2
"""

import argparse
import time
from pathlib import Path

import numpy as np

from coverdrone import load_pilot
from coverdrone.core.actions import TURN_LEFT, TURN_RIGHT
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.episodes import fly
from coverdrone.evaluation.trial import STOP_COVERAGE, Trial
from coverdrone.maps.load import load_maps
from coverdrone.onboard.lab.foresight import untrained_weights

BUILDINGS = "aws_small_house", "aws_bookstore", "ipa_apartment", "mh_amcl_lab", "turtlebot3_world"


def default_with_only(*trained):
    pilot = load_pilot("default")
    pilot.file.search_weights |= {name: part for name, part in untrained_weights().items() if name not in trained}
    return pilot


def pilots(policies):
    """The first is the best planner, given as long for a decision as `default` takes."""
    wider = {"lookahead.width": 12, "lookahead.commit_ticks": 4}
    return {
        "`lookahead`, given the same time": load_pilot("lookahead", settings=wider),
        "`default`": load_pilot("default"),
        **{str(policy): load_pilot(policy) for policy in policies},
        "`default`, untrained": default_with_only(),
        "`default`, with only its walls trained": default_with_only("embeddings", "output", "biases"),
        "`lookahead`": load_pilot("lookahead"),
    }


def flown(pilot, trial):
    """Its episodes, as (episodes, maps), and the processor's microseconds a decision, with the simulator's."""
    began = time.process_time()
    episodes = list(fly(pilot, trial))
    seconds = time.process_time() - began
    decisions = sum(np.count_nonzero(~np.isin(each.log["action"], (TURN_LEFT, TURN_RIGHT))) for each in episodes)
    return np.array(episodes).reshape(trial.episodes, -1), 1e6 * seconds / decisions


def estimate(values):
    """Of (episodes, maps): the mean, and its 95% interval over the starts."""
    return f"{values.mean():.1f} ± {1.96 * np.sqrt(values.var(axis=0, ddof=1).mean() / values.size):.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ros_maps", type=Path, help="a folder with a folder for each of the five buildings")
    parser.add_argument("policies", nargs="*", help="other runs of the recipe `foresight`")
    parser.add_argument("--episodes", type=int, default=60, help="on each map of a suite, and a third on a building")
    parser.add_argument("--only", default="", help="the rows with this in their name, and the first")
    options = parser.parse_args()
    suites = [Trial(load_maps([name]), options.episodes, [Budget(1000)]) for name in ("rooms", "lab")]
    plans = load_maps([str(next((options.ros_maps / name).glob("*.yaml"))) for name in BUILDINGS])
    buildings = Trial(plans, options.episodes // 3, [Budget(60_000)], stop_coverage=STOP_COVERAGE)
    planners_ticks = None
    print("| | `rooms`, % at 1,000 | `lab` | buildings, % sooner | µs a decision | each building's T95 |")
    for name, pilot in pilots(options.policies).items():
        if planners_ticks is not None and options.only not in name:
            continue
        list(fly(pilot, Trial(plans[-1:], 2, [Budget(10)])))  # which compiles it
        covered = [np.vectorize(lambda each: 100 * each.coverage[-1])(flown(pilot, suite)[0]) for suite in suites]
        episodes, decision_us = flown(pilot, buildings)
        ticks = np.vectorize(lambda each: len(each.log))(episodes)
        planners_ticks = ticks if planners_ticks is None else planners_ticks
        sooner = 100 * (planners_ticks - ticks) / planners_ticks.mean(axis=0)
        figures = *map(estimate, (*covered, sooner)), f"{decision_us:.0f}", str(np.median(ticks, axis=0).round())
        print(f"| {name} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
