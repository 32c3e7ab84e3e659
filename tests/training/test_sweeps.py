"""Training the weights of the flight search."""

from types import SimpleNamespace

import numpy as np
import pytest

import coverdrone
from coverdrone import InputError, load_pilot
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.sweep_weights import SPREADS, UNTRAINED
from coverdrone.task.batch import EpisodeConfig
from coverdrone.task.flight import FlightTask
from coverdrone.training import sweeps
from coverdrone.training.kernels.patterns import room_for_examples
from coverdrone.training.map_pool import MapPool
from coverdrone.training.recipes import resolve
from coverdrone.world.flight.records import BODY
from tests.support import box

SMALL = {"ppo.drones": 2, "ppo.rollout_steps": 4, "ppo.minibatch": 8, "search.every_steps": 8, "search.pairs": 2}


def figures_of(pilot):
    (flown,) = coverdrone.evaluate(pilot, rules="field", maps=box(40, 40), episodes=2, budget="20s")
    return flown | {"pilot": None}


def test_a_pace_is_the_time_to_a_milestone_over_its_ideal_time():
    settings = load_pilot("lookahead", "flight").settings
    episodes = EpisodeConfig([1000, 60], 0, stop_coverage=0.92, log=True)
    task = FlightTask(settings, [box(36, 36)], [0, 0], episodes)
    first_cells = task.world.bodies["visited"][0]
    paces, examples = sweeps.fly_generation(task, UNTRAINED)
    assert not len(examples)  # there is no glass here
    coverage = (first_cells + task.state.logs[0]["new_cells"].cumsum()) / task.goal_cells[0]
    ideal_s = task.goal_cells[0] * 0.01 / (1.0 * 0.5)
    seconds_to_90 = 0.1 * (np.argmax(coverage >= 0.9) + 1)
    assert paces[0, 2] == pytest.approx(seconds_to_90 / (0.9 * ideal_s), rel=0.02)  # it looks once a decision
    assert paces[1].min() > 2 * paces[0].max()  # a flight that ends early, as a crash does, is never the better


def test_the_weights_move_to_where_the_pace_is_best(monkeypatch):
    best = UNTRAINED + SPREADS * np.resize([1, -1, 0], len(SPREADS))

    def made_up_paces(task, weights):
        paces = np.exp(0.002 * np.square((weights - best) / SPREADS).sum(axis=1, keepdims=True))
        return paces, room_for_examples()[:0]

    config = resolve("sweeps", {"search.learning_rate": 1.5}, "flight")
    unflown = SimpleNamespace(world=SimpleNamespace(bodies=np.zeros(1, BODY)), computer=FlightComputer(config, 1))
    monkeypatch.setattr(sweeps, "FlightTask", lambda *_: unflown)
    monkeypatch.setattr(sweeps, "fly_generation", made_up_paces)
    learner, rng = sweeps.SweepLearner(config, MapPool([box(34, 34)], config, 0), 0), np.random.default_rng(0)
    for progress in np.linspace(0, 1, 40):
        learner.learn(progress, rng)
    assert abs((learner.weights["sweeps"] - best) / SPREADS).max() < 0.1


def test_a_run_begins_as_the_planner_and_its_file_flies_with_what_it_learned(tmp_path):
    asked = {"rules": "field", "settings": SMALL | {"maps.count": 2, "maps.side_cells": [30, 30]}}
    untrained = coverdrone.train("sweeps", out=tmp_path / "untrained", steps=0, **asked)
    trained = coverdrone.train("sweeps", out=tmp_path / "trained", steps=16, **asked)
    assert figures_of(untrained) == figures_of("lookahead") != figures_of(trained)
    assert load_pilot(trained, "field", drone="lidar").settings.drone.radius_m == 0.25
    with pytest.raises(InputError, match="trained for a drone with radius_m"):
        load_pilot(trained, "field", drone="lidar", settings={"beam_width": 0})


def test_a_search_is_refused_where_there_are_no_courses():
    with pytest.raises(InputError, match="picks only courses"):
        resolve("velocity", {"beam_width": 4}, "field")
    with pytest.raises(InputError, match="beam_width must be at least 1"):
        figures_of(load_pilot("lookahead", "field", settings={"beam_width": 0}))
