"""Whether a tick costs more, in time or in memory, on a floor of 100 m × 100 m than in a flat."""

import statistics
import tempfile
import time
from functools import partial

import gymnasium as gym
import numpy as np

import coverdrone
from benchmarks.features import random_play, single_play
from benchmarks.job_keeping import fly_sortie
from benchmarks.measure import apart, print_rows, rates
from coverdrone.core.actions import TURN_LEFT
from coverdrone.evaluation.jobs import draw_marks
from coverdrone.onboard.lab.memory import reveal

TICKS = 2400  # four minutes, a usual battery
_FIRST_TICKS = 100  # which load the kernels, and in a job find the mark on the plan


class Timed:
    def __init__(self, pilot):
        self.pilot, self.reset, self.seconds = pilot, pilot.reset, []

    def act(self, reading):
        began = time.perf_counter()
        command = self.pilot.act(reading)
        self.seconds.append(time.perf_counter() - began)
        return command


def mean_and_worst_ms(seconds):
    return tuple(1000 * summary(seconds[_FIRST_TICKS:]) for summary in (statistics.mean, max))


def lone_ms(rules, plan):
    timed = Timed(coverdrone.load_pilot("default", rules))
    coverdrone.evaluate(timed, rules=rules, maps=plan, episodes=1, budget=TICKS)
    return mean_and_worst_ms(timed.seconds)


def job_ms(plan):
    with tempfile.TemporaryDirectory() as folder:
        job = coverdrone.Job.create(folder, plan)
        marks = draw_marks(job.plan, job.brief, job.drone, 1, seed=0)
        return mean_and_worst_ms([each.seconds for each in fly_sortie(job, marks, TICKS)])


def simulator_ms(plan):
    return 1000 / rates(single_play(gym.make("coverdrone:Field-v0", maps=plan), 1000), rounds=1)[0]


def ego_ms(plan):
    """At their worst: every step turns, and the drone knows the whole floor, so that no pixel can be skipped."""
    env = gym.make("coverdrone:Lab-v0", maps=plan, budget=10**6, ego_maps={"scales": 3})
    env.reset(seed=0)
    task = env.unwrapped.arena.task
    reveal(task.computer.state, 0, np.ascontiguousarray(task.plans[0].region))
    return 1000 / rates(random_play(env.step, [TURN_LEFT], 500), rounds=1)[0]


def print_table(maps, only):
    rows = [
        ("a lab pilot's tick", "mean / worst ms", partial(apart, lone_ms, "lab")),
        ("a flight pilot's tick", "mean / worst ms", partial(apart, lone_ms, "field")),
        ("a job pilot's tick", "mean / worst ms", partial(apart, job_ms)),
        ("a step of `Field-v0`", "mean ms", partial(apart, simulator_ms)),
        ("a step of `Lab-v0` with egocentric maps, at their worst", "mean ms", partial(apart, ego_ms)),
    ]
    columns = {"a flat": [maps["floors"]["flat"]], "offices, 100 m × 100 m": [maps["floors"]["huge"]]}
    for rules in "lab", "field":  # so that no row's memory is that of a compilation
        apart(lone_ms, rules, maps["floors"]["flat"])
    print_rows(("cost of", "unit"), columns, rows, only)
