"""Field-v0, continuous actions and teams."""

import cmath
import math
import warnings

import gymnasium as gym
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from coverdrone import InputError, load_pilot
from coverdrone.envs import team_env
from tests.support import box

ROOM = box(40, 50)
STILL = {"drone": {"draught_mps": 0}}


def test_it_is_under_the_field_rules_with_or_without_a_recipe():
    rules = load_pilot("frontier", "field").settings
    for options in {}, {"recipe": "default"}, {"recipe": "velocity"}:
        computer = gym.make("coverdrone:Field-v0", maps=ROOM, **options).unwrapped.arena.task.computer
        assert (computer.settings.drone, computer.settings.world) == (rules.drone, rules.world)


def test_a_velocity_is_flown_from_the_course_at_its_share_of_full_speed():
    env = gym.make("coverdrone:Flight-v0", control="bare-velocity", extras="pose", maps=box(200, 200), **STILL)
    seen, _ = env.reset(seed=2)
    body = env.unwrapped.arena.task.world.bodies[0]
    for wanted in 0.6 * cmath.exp(1j * math.radians(50)), -0.25j, 1 + 1j:
        for _ in range(6):
            action = wanted / cmath.exp(1j * math.radians(seen["pose"][4]))
            seen, *_, info = env.step([action.real, action.imag])
        flown = complex(body["east_mps"], body["north_mps"]) / cmath.exp(1j * math.radians(body["start_heading_deg"]))
        assert flown == pytest.approx(0.5 * wanted / max(abs(wanted), 1), abs=0.02)
        assert (info["ticks"], "action_mask" in info) == (4, False)


@pytest.mark.parametrize(("control", "crashes"), [("velocity", 0), ("bare-velocity", 4)])
def test_only_the_shield_keeps_a_drone_that_flies_straight_on_off_the_wall(control, crashes):
    env = gym.make_vec("coverdrone:Field-v0", 4, control=control, maps=ROOM, autoreset_mode="Disabled")
    env.reset(seed=0)
    infos = [env.step(np.tile([1, 0], (4, 1)))[4] for _ in range(50)]
    assert sum(info["crash"].sum() for info in infos) == crashes
    assert any(info["shielded"].any() for info in infos) == (not crashes)


@pytest.mark.parametrize("action", [3, [0, math.nan], [0, 0, 0], "up", None])
def test_a_bad_velocity_is_refused(action):
    env = gym.make("coverdrone:Field-v0", control="velocity", maps=ROOM).unwrapped
    env.reset()
    with pytest.raises(InputError, match="2 finite numbers"):
        env.step(action)


@pytest.mark.parametrize("control", ["course", "bare-velocity"])
def test_a_team_passes_pettingzoos_tests(control):
    def make():
        return team_env("coverdrone:Field-v0", 3, maps=ROOM, control=control, budget=160)

    with warnings.catch_warnings(action="error"):
        parallel_api_test(make(), 100)
        parallel_seed_test(make)


def test_a_team_shares_its_coverage():
    env = team_env("coverdrone:Flight-v0", 3, maps=ROOM, render_mode="rgb_array")
    _, infos = env.reset(seed=0)
    first, earned = infos["drone_0"]["coverage"], np.zeros(3)
    for _ in range(30):
        _, rewards, *_, infos = env.step(dict.fromkeys(env.agents, 24))
        earned += list(rewards.values())
    assert earned.min() > 100
    for info in infos.values():
        assert info["coverage"] - first == pytest.approx(earned.sum() / env.arena.task.goal_cells[0], abs=1e-5)
    assert env.state() in env.state_space
    assert (env.render() == (232, 56, 61)).all(axis=-1).sum() > 3 * math.pi * 14**2


@pytest.mark.parametrize(("control", "crash"), [("velocity", 0), ("bare-velocity", 1)])
def test_two_drones_that_fly_at_each_other_both_crash_unless_they_are_shielded(control, crash):
    env = team_env("coverdrone:Flight-v0", 3, maps=ROOM, control=control, **STILL)
    bodies = env.arena.task.world.bodies
    bodies[["start_x_m", "start_y_m", "start_heading_deg"]] = [(1.5, 1, 0), (3.5, 1, 180), (2.5, 3, 0)]
    bodies["has_mark"] = True
    env.reset(seed=0)
    crashes = np.zeros(3)
    for _ in range(16):
        *_, infos = env.step({"drone_0": [1, 0], "drone_1": [1, 0], "drone_2": [0, 0]})
        crashes += [infos.get(agent, {"crash": 0})["crash"] for agent in env.possible_agents]
    assert crashes.tolist() == [crash, crash, 0]
    assert len(env.agents) == 3 - 2 * crash


def test_bad_teams_are_refused():
    for id, drones, cause in ("Lab-v0", 2, "no teams"), ("Field-v0", 0, "from 1 to 16"), ("Moon-v0", 2, "no env"):
        with pytest.raises(InputError, match=cause):
            team_env(id, drones)
    env = team_env("Field-v0", maps=ROOM)
    env.reset()
    with pytest.raises(InputError, match="drone_1 is flying"):
        env.step({"drone_0": 0})
