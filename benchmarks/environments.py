"""The steps a second of each environment, through each interface and with each option, on small and large maps."""

from functools import partial

import gymnasium as gym
import numpy as np

from benchmarks.features import DRONES, sb3_work, single_play, task_work
from benchmarks.measure import ROOT, apart, print_rows, rates
from coverdrone.envs import team_env

EGO_MAPS = {"ego_maps": {"scales": 3}}
PARTS = ROOT / "examples" / "parts"
OPTIONS = {
    "Lab-v0": {
        "with ranges and pose": {"extras": ["ranges", "pose"]},
        "with its map": {"extras": ["map"]},
        "with egocentric maps": EGO_MAPS,
        "with your own observation and reward": {
            "parts": [str(PARTS / "surroundings.py"), str(PARTS / "retracing.py")]
        },
    },
    "LabGrid-v0": {},
    "Flight-v0": {},
    "Field-v0": {
        "with egocentric maps": EGO_MAPS,
        "with velocities": {"control": "velocity"},
        "with your own action": {"parts": str(PARTS / "in_flight.py")},
    },
}
TEAM = 4
STEPS = {"lab": 80, "field": 30}  # of a whole batch


def rules_of(id):
    return "lab" if id.startswith("Lab") else "field"


def play(env, batches):
    def work():
        for batch in batches:
            env.step(batch)
        return len(batches) * env.num_envs

    return work


def batch_work(id, options, maps):
    env = gym.make_vec(f"coverdrone:{id}", DRONES[rules_of(id)], maps=maps, **options)
    env.reset(seed=0)
    env.action_space.seed(0)
    return play(env, [env.action_space.sample() for _ in range(STEPS[rules_of(id)])])


def lone_work(id, maps):
    return single_play(gym.make(f"coverdrone:{id}", maps=maps), 10_000 if rules_of(id) == "lab" else 1000)


def team_work(maps):
    env, rng = team_env("coverdrone:Field-v0", TEAM, maps=maps), np.random.default_rng(0)

    def work():
        steps = 0
        env.reset(seed=0)
        while env.agents and steps < 1000:
            steps += len(env.agents)
            env.step({agent: rng.integers(25) for agent in env.agents})
        return steps

    return work


def rate_of(make_work, maps):
    return rates(make_work(maps), rounds=1)[0]


def rows(maps):
    def row(id, words, interface, make_work):
        def measure(size):
            is_refused = id == "LabGrid-v0" and size == "large"  # its grid holds 64 × 64 cells
            return None if is_refused else apart(rate_of, make_work, maps[rules_of(id)][size])

        return f"`{id}` {words}".strip(), interface, measure

    for id, options in OPTIONS.items():
        rules = rules_of(id)
        yield row(id, "", "`gym.make`", partial(lone_work, id))
        for words, each in ({"": {}} | options).items():
            yield row(id, words, "`gym.make_vec`", partial(batch_work, id, each))
        if options:
            yield row(id, "", "`sb3_vec_env`", partial(sb3_work, rules, steps=STEPS[rules]))
            yield row(id, "", "Python, with no adapter", partial(task_work, rules, steps=STEPS[rules]))
    yield row("Field-v0", f"as one team of {TEAM}", "`team_env`", team_work)


def print_table(maps, only):
    for rules in "lab", "field":  # so that no row waits for a compilation
        apart(rate_of, partial(task_work, rules, steps=1), maps[rules]["small"])
    print_rows(("steps/s", "through"), {"small": ["small"], "large": ["large"]}, rows(maps), only)
