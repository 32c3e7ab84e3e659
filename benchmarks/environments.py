"""The steps a second of each environment and of its options, on small maps and a large one."""

import gymnasium as gym
import numpy as np

from benchmarks.features import DRONES
from benchmarks.measure import apart, rates, rounded
from coverdrone import FloorPlan
from coverdrone.envs import team_env
from coverdrone.onboard.lab.memory import reveal

EGO_MAPS = {"ego_maps": {"scales": 3}}
BATCHES = [
    ("Lab-v0", "", {}),
    ("Lab-v0", "with ranges and pose", {"extras": ["ranges", "pose"]}),
    ("Lab-v0", "with its map", {"extras": ["map"]}),
    ("Lab-v0", "with egocentric maps", EGO_MAPS),
    ("Flight-v0", "", {}),
    ("Field-v0", "", {}),
    ("Field-v0", "with egocentric maps", EGO_MAPS),
    ("Field-v0", "with velocities", {"control": "velocity"}),
    ("Field-v0", "with bare velocities", {"control": "bare-velocity"}),
]
TEAM = 4
SIDES_M = 6.4, 40, 200


def play(env, batches):
    def work():
        for batch in batches:
            env.step(batch)
        return len(batches) * env.num_envs

    return work


def batch_rate(id, options, rules, maps):
    env = gym.make_vec(f"coverdrone:{id}", DRONES[rules], maps=maps, **options)
    env.reset(seed=0)
    env.action_space.seed(0)
    return rates(play(env, [env.action_space.sample() for _ in range(50)]), rounds=3)[0]


def team_rate(maps):
    env, rng = team_env("coverdrone:Field-v0", TEAM, maps=maps), np.random.default_rng(0)

    def work():
        steps = 0
        env.reset(seed=0)
        while env.agents and steps < 1000:
            steps += len(env.agents)
            env.step({agent: rng.integers(25) for agent in env.agents})
        return steps

    return rates(work, rounds=3)[0]


def worst_ego_rate(side_m):
    """Every step turns, on a floor that the drone knows all of, so that no pixel can be skipped."""
    plan = FloorPlan.from_free("hall", np.ones((round(10 * side_m),) * 2, bool))
    env = gym.make_vec("coverdrone:Lab-v0", 4, maps=plan, budget=10**6, **EGO_MAPS)
    env.reset(seed=0)
    for i in range(env.num_envs):
        reveal(env.arena.task.computer.state, i, np.ascontiguousarray(plan.region))
    return rates(play(env, np.full((500, env.num_envs), 4)), rounds=3)[0]


def print_table(maps):
    print("| steps/s | small | large |\n|---|--:|--:|")
    for id, words, options in BATCHES:
        rules = "lab" if id == "Lab-v0" else "flight"
        figures = [rounded(apart(batch_rate, id, options, rules, each)[0]) for each in maps[rules].values()]
        print(f"| `{id}` {words}".strip(), "|", " | ".join(figures), "|", flush=True)
    figures = [rounded(apart(team_rate, each)[0]) for each in maps["flight"].values()]
    print(f"| one team of {TEAM}, counting each drone's steps |", " | ".join(figures), "|\n")
    for side_m in SIDES_M:
        print(f"Egocentric maps of a known floor {side_m} m wide: {rounded(apart(worst_ego_rate, side_m)[0])} steps/s")
