"""Plans, plain flights and tiny training runs for the tests."""

import numpy as np

from benchmarks.plain_env import PlainLabEnv
from coverdrone import Reading
from coverdrone.core.grid import ONE_CELL
from coverdrone.maps.plan import FloorPlan

TINY = {"ppo.steps": 512, "ppo.drones": 8, "ppo.rollout_steps": 32, "ppo.minibatch": 128, "ppo.epochs": 1}
TINY |= {"maps.count": 4}
TINY_ARGUMENTS = [word for key, value in TINY.items() for word in ("--set", f"{key}={value}")]


def speckled(seed, longest=40):
    """Any shape, free up to its edges, and full of gaps and corners."""
    rng = np.random.default_rng(seed)
    free = rng.random(rng.integers(3, longest, size=2)) > rng.choice([0.02, 0.1, 0.3])
    free[0, :2] = True
    return FloorPlan.from_free(f"speckled-{seed}", free)


def box(rows, columns, name="box"):
    return FloorPlan.from_free(name, np.pad(np.ones((rows, columns), bool), 1))


def plain_twin(task, i=0):
    """The plain environment, at the start that drone `i` of a task was given."""
    body, env = task.world.bodies[i], PlainLabEnv([], budget=10**9, stop_coverage=1)
    x, y = int(body["x"]) / ONE_CELL, int(body["y"]) / ONE_CELL
    env.reset(options={"plan": task.plans[body["plan"]], "x": x, "y": y, "heading": int(body["heading_deg"])})
    return env


def reading_of(env, shift_cells=(0, 0)):
    x_m, y_m = (env.x + shift_cells[0]) / 10, (env.y + shift_cells[1]) / 10
    return Reading([cells / 10 for cells in env.ranges], env.servo, x_m, y_m, env.heading, env.tick)


def known_cells(computer, i, shape, margin=0):
    """Drone `i`'s map over a plan of that shape, as an array."""
    rows, columns = (np.arange(-margin, side + margin) for side in shape)
    return computer.state.maps[i].take(rows[:, None] * computer.state.params["stride"] + columns, mode="wrap")
