from pathlib import Path

import numpy as np

from coverdrone.onboard.rules import channel_blocks, parse_settings, shape_of
from coverdrone.pilots.policy import PolicyPilot
from coverdrone.training.map_pool import MapPool
from coverdrone.training.recipes import resolve
from coverdrone.training.tasks import build_task
from tests.support import box

EXAMPLES = Path(__file__).parents[2] / "examples/parts"
RANGES_ONLY = {"observation.visited_grid": False}


def config_with(*parts, recipe="original", settings=None):
    plain = RANGES_ONLY if recipe == "original" else {}
    return resolve(recipe, plain | {"parts": list(map(str, parts))} | (settings or {}))


def task_of(config, plan=None, drones=5, discount=1):
    return build_task(config, MapPool([plan or box(40, 40)], config, 0), range(drones), progress=0, discount=discount)


def choose(task, choice):
    task.advance(np.broadcast_to(task.computer.state.options[choice], task.drones).copy())


def block_of(task, name):
    return task.computer.state.observations[:, channel_blocks(task.computer.settings)[name]]


class Fickle:
    """A policy that needs no training, and whose choices turn on every number that it is shown."""

    state_size = 1

    def __init__(self, config):
        self.settings = parse_settings(config.rules, config.model_dump(), "test")
        self.search_weights = {}
        inputs, choices = shape_of(config)
        self.weights = np.random.default_rng(0).normal(size=(inputs, choices))
        self.liking = 3 * (np.arange(choices) >= choices - len(config.own("action")))

    def run(self, observations, masks, states):
        logits = np.sin((observations[:, :, None] * self.weights).sum(axis=1)) + self.liking - 1e4 * ~masks
        return logits.astype(np.float32), np.zeros(len(masks), np.float32), states


def fickle_pilot(config):
    return PolicyPilot("fickle", Fickle(config))
