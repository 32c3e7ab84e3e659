"""Property tests of the public interface. `test_installed.py` runs them with Numba's bounds checking on."""

import contextlib
import math
import re
from functools import partial

import gymnasium as gym
import numba
import numpy as np
import pytest

import coverdrone
from coverdrone import FloorPlan, InputError, Reading, Setpoint, load_pilot
from coverdrone.core.device import Device, Launch
from coverdrone.core.rules import FIELD_EFFECTS
from coverdrone.onboard.flight.sweep_weights import UNTRAINED
from coverdrone.pilots.flight import sweeping
from coverdrone.task.batch import RESET, EpisodeConfig
from coverdrone.task.flight import FlightTask

ODD = [math.nan, math.inf, -math.inf, -1, 0, -0.0, 1e-300, 0.05, 0.31, 1.2, 8, 1e3, 1e18, -1e18, 1e308]
IDS = ["coverdrone:Lab-v0", "coverdrone:LabGrid-v0", "coverdrone:Flight-v0"]
RAYS = {"name": "ray", "cone_deg": 0, "mount_m": 0, "reach_m": 20, "invalid_on_dark": True}
SENSORS = [
    [RAYS | {"count": 360, "step_deg": 1}],
    [RAYS | {"count": 2, "step_deg": -10, "glass_deg": 90, "noise_m": 1}],
    [{"name": "cone", "cone_deg": 60, "mount_m": 0, "reach_m": 20, "noise_share": 1}],
    [{"name": "cone", "angles_deg": [0, 0, 1e9], "cone_deg": 1e-9, "blind_m": 1}, RAYS | {"angles_deg": [-90, 90]}],
    [{"name": "cone", "count": 8, "step_deg": 45}, {"name": "turret", "on_servo": True, "cone_deg": 60, "reach_m": 20}],
]
SLIVER = [[0.9, -1000], [0.9 + 1e-9, -1000], [0.9, 1000]]
FENCES = (
    {"radius_m": 0.9},
    {"radius_m": 300, "stay_in": [[-9, -9], [1e3, -1], [-1, 1e3]], "keep_out": [SLIVER] * 50},
)


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """An error on another thread would not come back."""

    def prepare(device, kernel, drones, *examples):
        return partial(Launch(kernel, examples).on_this_thread, 0, drones)

    monkeypatch.setattr(Device, "prepare", prepare)


def plan_from(rng, rules):
    """Free up to its edges, and as small as the rules allow."""
    if rules == "lab":
        free = rng.random(rng.integers(1, 40, size=2)) > rng.choice([0, 0.3])
        free[0, 0] = True
    else:
        free = np.ones(rng.integers(20, 50, size=2), bool)
        free[rng.integers(len(free), size=3), rng.integers(3, size=3)] = False
    return FloorPlan.from_free("drawn", free)


def any_settings_from(rng, rules):
    """The ends of each setting's range."""
    ends = {"drone.tof_angles_deg": ([0, 1e9, -77.7], list(range(24)))}
    if rules == "lab":
        ends |= {"lab.turn_deg": (3, 90), "lab.scan_deg": (1, 179), "lab.sweep_moves": (1, 256)}
        ends |= {"drone.tof_reach_m": (1e-9, 20), "drone.luna_reach_m": (1e-9, 20)}
    else:
        ends |= {"drone.radius_m": (0.1, 0.39), "drone.footprint_m": (0.7, 1.5), "drone.tof_reach_m": (0.9, 4)}
        ends |= {"drone.speed_mps": (0.05, 2), "drone.lag_s": (0.01, 2), "drone.yaw_rate_dps": (10, 360)}
        ends |= {"drone.draught_mps": (0, 0.06), "drone.odometry_walk_m": (0, 0.1), "drone.yaw_drift_dpm": (0, 360)}
        ends |= {"drone.tof_noise_m": (0, 1), "drone.tof_cone_deg": (10, 60), "drone.has_luna": (False, True)}
        ends |= {"shield.margin_m": (0.02, 0.5), "shield.comfort_m": (0, 0.5), "drone.endurance_s": (0, 10)}
        ends |= {"drone.tilt_lag_s": (0, 1), "drone.gyro_scale_error": (0, 0.1), "drone.range_age_s": (0, 0.1)}
        ends |= {"world.dark_share": (0.5, 1), "world.glass_share": (0.5, 1), "world.people_per_m2": (1e-9, 0.5)}
        ends |= {"world.person_radius_m": (0.05, 0.3), "world.person_speed_mps": (0, 3)}
        ends |= {"effects": (["glass"], list(FIELD_EFFECTS)), "drone.faces_course": (False, True)}
        ends |= {"mission.coverage_target": (1e-9, 1), "mission.target_m2": (1e-9, 1e9), "decision_ticks": (1, 10)}
        ends |= {"patience_ticks": (1, 10**6), "fence": FENCES}
        if rng.random() < 0.5:
            ends = {key: pair for key, pair in ends.items() if not re.search("tof_|luna", key)}
            return ends_from(rng, ends) | {"drone.sensors": SENSORS[rng.integers(len(SENSORS))]}
    return ends_from(rng, ends)


def ends_from(rng, ends):
    return {key: pair[rng.integers(2)] for key, pair in ends.items() if rng.random() < 0.5}


def settings_from(rng, rules):
    """Some combinations are refused, as a drone that cannot be flown."""
    for _ in range(100):
        with contextlib.suppress(InputError):
            load_pilot("frontier", rules, settings=(settings := any_settings_from(rng, rules)))
            return settings
    pytest.fail("every combination was refused")


def test_the_checking_is_on_and_can_fail():
    assert numba.config.BOUNDSCHECK
    task = gym.make(IDS[0]).unwrapped.arena.task
    task.episodes["plan"] = 10_000
    with pytest.raises(IndexError):
        task.advance(np.array([RESET]))


@pytest.mark.parametrize("id", IDS)
def test_a_bad_action_is_refused_and_the_episode_goes_on(id):
    one, many = gym.make(id).unwrapped, gym.make_vec(id, 2)
    one.reset(seed=0), many.reset(seed=0)
    for action in 99, one.action_space.n, -1, -2, -3, 2**63, -(2**63), 2**80, 1.5, math.nan, None, "7", [1, 2]:
        with pytest.raises(InputError):
            one.step(action)
        with pytest.raises(InputError):
            many.step([action, action])
    for actions in [0], [0, 0, 0], 0, []:
        with pytest.raises(InputError):
            many.step(actions)
    np.testing.assert_equal(one.step(7)[1], many.step([7, 7])[1][0])


@pytest.mark.parametrize("seed", range(45))
def test_any_play_under_any_settings_stays_in_bounds(seed):
    rng, id = np.random.default_rng(seed), IDS[seed % 3]
    rules = "flight" if "Flight" in id else "lab"
    settings = settings_from(rng, rules)
    if id == IDS[0]:
        settings |= {"actions": {"hierarchical": True, "travel": True}, "reward.approach": 1}
    if id == IDS[1]:
        settings |= {"observation.frontier_grid": True}
    settings |= ends_from(rng, {"reward.seen_cell": (1, -1), "episodes.fault": ("garbage:all", "clear:one")})
    if rules == "lab":
        settings |= ends_from(rng, {"episodes.noise": (1, 100), "actions.regions": (True, True)})
    env = gym.make_vec(id, 3, maps=[plan_from(rng, rules) for _ in range(2)], settings=settings, budget=150)
    env.reset(seed=seed)
    for actions in rng.integers(env.single_action_space.n, size=(120, 3)):
        assert env.step(actions)[0] in env.observation_space


class Erratic:
    def reset(self, seed):
        self.rng = np.random.default_rng(seed)

    def act(self, reading):
        return Setpoint(
            *(self.rng.choice(ODD[3:] if self.rng.random() < 0.99 else ODD, 4) * self.rng.choice([-1, 1], 4))
        )


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("default", "lab"),
        ("frontier", "lab"),
        ("lookahead", "lab"),
        ("default", "flight"),
        ("frontier", "flight"),
        ("lab-frontier", "flight"),
        (Erratic, "flight"),
        ("default", "field"),
        ("frontier", "field"),
    ],
)
@pytest.mark.parametrize("seed", range(4))
def test_any_reading_gives_a_command_or_an_input_error(name, rules, seed):
    rng, commands = np.random.default_rng(seed), 0
    pilot = load_pilot(name, rules, settings={} if name == "default" else settings_from(rng, rules)).behind_shield()
    pose = rng.choice([0, -1e3, 9e6], 2)
    for tick in range(250):
        pose = pose + rng.normal(0, rng.choice([0.03, 0.3, 6], p=[0.9, 0.08, 0.02]), 2)
        numbers = np.array([rng.uniform(0, 180), *pose, rng.uniform(-720, 720), tick / 10])
        odd = rng.random(5) < 0.03
        numbers[odd] = numbers[odd] + rng.choice(ODD, odd.sum())
        ranges_m = rng.uniform(0, 2, len(pilot.settings.drone.sensor_names))
        ranges_m = np.where(rng.random(len(ranges_m)) < 0.1 * seed, rng.choice(ODD, len(ranges_m)), ranges_m)
        with contextlib.suppress(InputError):
            command = pilot.act(Reading(ranges_m, *numbers))
            assert command in range(8) if rules == "lab" else np.isfinite(list(vars(command).values())).all()
            commands += 1
    assert commands > 150


@pytest.mark.parametrize("drone", [None, "crazyflie", "camera", "lidar"])
@pytest.mark.parametrize("fault", ["none", "garbage:all", "drift"])
def test_whole_missions_under_the_field_rules_stay_in_bounds(drone, fault):
    settings = {"world.glass_share": 0.5, "fence.radius_m": 4}
    options = {"drone": drone, "fault": fault, "maps": "validation-homes:2", "episodes": 1, "budget": 500}
    (flown,) = coverdrone.evaluate("default", rules="field", settings=settings, **options)
    assert flown["flights"] == 2


@pytest.mark.parametrize("footprint_m", [0.3, 0.5, 0.7, 1.5])
def test_any_weights_keep_the_search_for_a_sweep_in_bounds(footprint_m):
    rng = np.random.default_rng(0)
    drone = {"drone.footprint_m": footprint_m, "drone.tof_reach_m": 4, "beam_width": int(rng.integers(1, 9))}
    settings, plans = load_pilot("lookahead", "field", settings=drone).settings, coverdrone.load_maps("homes/home-a")
    task = FlightTask(settings, plans, range(8), EpisodeConfig(120))
    weights = rng.choice([0, 1e-9, 0.4, -1, 1, 3e38, -3e38], (task.drones, len(UNTRAINED)))
    decide = sweeping(task.computer, weights.astype(np.float32))
    while len(flying := np.flatnonzero(~task.episodes["ended"])):
        task.step(decide(flying))
    assert not task.world.bodies["crashed"].any()


def test_any_setpoint_can_be_scored():
    (flown,) = coverdrone.evaluate(
        Erratic(), rules="flight", maps=plan_from(np.random.default_rng(0), "flight"), episodes=30
    )
    assert flown["crashes"] > 20


@pytest.mark.parametrize("free", [[], [[]], [True], [[False]], [[1, 0]], np.ones((2, 2, 2), bool)])
def test_an_array_that_is_no_floor_is_refused(free):
    with pytest.raises(InputError, match="2-D array of booleans"):
        FloorPlan.from_free("odd", free)
