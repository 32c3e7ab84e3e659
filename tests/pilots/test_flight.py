import math
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from coverdrone import InputError, Reading, Setpoint, evaluate, load_maps, load_pilot
from coverdrone.core.drone import FlightDrone
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.episodes import fly, start
from coverdrone.evaluation.replay import replay
from coverdrone.evaluation.score import score
from coverdrone.evaluation.statistics import upper_bound
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.generate import validation_maps
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.flight.control import GO_TO
from coverdrone.world.faults import SENSOR_KINDS, Fault
from coverdrone.world.flight.motion import apply_setpoint
from coverdrone.world.flight.sensors import sense
from tests.support import TINY_ARGUMENTS, box

HOMES = validation_maps("homes", 6)
SPOTTED_S = {"dark": 0.3, "zero": 0.3, "frozen": 0.7, "garbage": 2.4, "clear": 5.5, "biased": 4}
FOUR_TOF = "tof_angles_deg = [0, 90, 180, 270]\nhas_luna = false\n"


def trial_for(pilot, plans=HOMES, episodes=1, budget="4x", stop_coverage=0.95, **options):
    return Trial(
        plans, episodes, [Budget.parse(budget)], stop_coverage=stop_coverage, drone=pilot.settings.drone, **options
    )


def flights(name="frontier", drone=None, **options):
    pilot = load_pilot(name, "flight", settings={f"drone.{key}": value for key, value in (drone or {}).items()})
    return score(pilot, trial_for(pilot, **options)).outcomes


@pytest.mark.parametrize("name", ["default", "frontier"])
def test_a_whole_mission_covers_the_floor_and_lands_where_it_took_off(name):
    outcomes = flights(name, episodes=2, stop_coverage=1)
    assert not outcomes["crashed"].any()
    assert outcomes["mission"].mean() > 0.8
    assert np.median(outcomes["pace"]) < 1.9
    assert outcomes["false_alarm"].mean() < 0.01


def test_it_passes_a_door_of_70_cm():
    free = np.ones((25, 61), bool)
    free[:9, 30] = free[16:, 30] = False
    outcomes = flights(plans=[FloorPlan.from_free("door", free)], episodes=20)
    assert not outcomes["crashed"].any()
    assert outcomes["finished"].mean() >= 0.9


def test_the_shield_holds_a_pilot_that_flies_at_walls_and_thin_legs():
    pilot, rng = load_pilot("frontier", "flight"), np.random.default_rng(0)
    trial = trial_for(pilot, validation_maps("furnished", 6), budget="1000")
    task = start(pilot, trial, [(plan, episode) for plan in range(6) for episode in range(4)])
    control = task.computer.state.stages["control"]
    for tick in range(1000):
        if tick % 50 == 0:
            control["target_x_m"], control["target_y_m"] = rng.normal(0, 1000, (2, 24))
        task.step(np.full(24, GO_TO))
    assert not task.world.bodies["crashed"].any()
    assert task.world.bodies["flown_m"].mean() > 10
    assert np.median(task.world.bodies["closest_m"]) < 0.12


@pytest.mark.parametrize("kind", SENSOR_KINDS)
def test_a_faulty_sensor_is_spotted_in_its_documented_time_and_the_flight_goes_on(kind):
    """As the manual's figure is taken: `default` on `homes`, and the median of the faults that are spotted."""
    outcomes = flights("default", plans=load_maps("homes"), fault=Fault(kind, "one"), episodes=6)
    spotted_s = outcomes["spotted_s"][np.isfinite(outcomes["spotted_s"])]
    assert not outcomes["crashed"].any()
    assert outcomes["finished"].mean() > 0.8
    assert len(spotted_s) > 0.7 * outcomes["spotted_s"].size  # a TF-Luna that reads clear or too far never is
    assert round(np.median(spotted_s), 2) <= SPOTTED_S[kind]


@pytest.mark.parametrize("kind", ["dark", "zero", "garbage"])
def test_it_lands_at_once_when_every_sensor_fails(kind):
    outcomes = flights(fault=Fault(kind, "all"), episodes=3)
    assert not outcomes["crashed"].any()
    assert outcomes["landed"].all()
    assert (outcomes["minutes"] * 60 < outcomes["ideal_s"] + 6).all()


def test_it_lands_and_does_not_crash_when_every_sensor_suddenly_reads_clear():
    outcomes = flights(fault=Fault("clear", "all"), episodes=10)
    assert outcomes["crashed"].mean() <= 0.04
    assert outcomes["landed"].mean() > 0.7


def test_it_is_home_before_the_battery_is_flat():
    outcomes = flights(drone={"endurance_s": 70}, stop_coverage=1, episodes=2)
    assert outcomes["landed_home"].all()
    assert (outcomes["minutes"] * 60).min() > 40


@pytest.mark.parametrize(
    "drone",
    [
        {"tof_angles_deg": [0, 90, 180, 270], "has_luna": False},
        {"speed_mps": 1, "tof_reach_m": 3, "footprint_m": 0.8},
        {"radius_m": 0.07, "tof_mount_m": 0.03, "footprint_m": 0.3, "speed_mps": 0.3},
    ],
)
def test_frontier_flies_other_drones(drone):
    outcomes = flights(drone=drone)
    assert not outcomes["crashed"].any()
    assert outcomes["finished"].mean() > 0.8


@pytest.mark.parametrize("key", FlightDrone.model_fields)
def test_each_setting_of_the_drone_takes_effect(key):
    special = {"tof_angles_deg": [0, 120, 240], "has_luna": False, "endurance_s": 15, "luna_reach_m": 1}
    special |= {"luna_blind_m": 0.9, "servo_rate_dps": 1, "tilt_lag_s": 0.1, "faces_course": True}
    special |= {"gyro_scale_error": 0.01, "range_age_s": 0.1, "sensors": [{"name": "tof", "count": 6, "step_deg": 60}]}
    changed = special[key] if key in special else getattr(FlightDrone(), key) * 0.8

    def last_readings(**drone):
        drone = {"faces_course": key == "servo_rate_dps"} | drone  # only such a drone moves its servo
        pilot = load_pilot("frontier", "flight", settings={f"drone.{name}": value for name, value in drone.items()})
        task = start(pilot, trial_for(pilot, [box(30, 30)]), [(0, 0)])
        decide, readings = pilot.take_control(task.computer, [0]), []
        for _ in range(40):
            task.step(decide(np.arange(1)))
            readings += task.computer.state.readings[0].tolist()
        return str(readings)

    assert last_readings(**{key: changed}) != last_readings()


@pytest.mark.parametrize("name", ["default", "frontier", "lab-default"])
def test_act_flies_the_very_flight_that_is_scored(name):
    pilot = load_pilot(name, "flight")
    trial = trial_for(pilot, HOMES[:2], budget="60s", fault=Fault("garbage", "tof1"))
    flight, scored = replay(pilot, trial), next(fly(pilot, trial))
    ticks = flight.first_visits[np.isfinite(flight.first_visits)].astype(int)
    np.testing.assert_array_equal(np.bincount(ticks, minlength=601)[1:], scored.log["new_cells"])
    assert scored.log["new_cells"].sum() > 200


@pytest.mark.parametrize("name", ["default", "frontier"])
def test_a_pilot_cannot_tell_which_rules_it_was_loaded_for_and_its_pose_beats_the_odometry(name):
    field, flight = (load_pilot(name, rules) for rules in ("field", "flight"))
    trial = trial_for(field, budget="1500", effects=field.settings.effects)
    errors_m = []
    for plan in range(2):
        task = start(field, trial, [(plan, 0)])
        body, row = task.world.bodies[0], task.computer.state.readings[0]
        origin, turn = complex(body["x_m"], body["y_m"]), np.exp(-1j * np.radians(body["heading_deg"]))
        field.reset(seed=3), flight.reset(seed=3)
        while body["tick"] < 1500 and not (body["crashed"] or body["landing_ticks"]):
            reading = Reading.from_row(row.tolist())
            setpoint = field.act(reading)
            assert (setpoint, field.pose) == (flight.act(reading), flight.pose)
            true_m = (complex(body["x_m"], body["y_m"]) - origin) * turn
            errors_m.append((abs(complex(*field.pose[:2]) - true_m), abs(complex(reading.x_m, reading.y_m) - true_m)))
            apply_setpoint(task.world, 0, np.array(astuple(setpoint), float))
            sense(task.world, 0, row)
    pose_m, odometry_m = np.mean(errors_m, axis=0)
    assert len(errors_m) > 1000
    assert pose_m < min(odometry_m, 0.3)


def test_a_fence_holds_under_the_field_rules(tmp_path):
    (fence := tmp_path / "fence.toml").write_text("radius_m = 3\nkeep_out = [[[1, -1], [2, -1], [2, 0], [1, 0]]]")
    for flown in evaluate("default", "frontier", rules="field", maps=[*HOMES, box(90, 90)], episodes=2, fence=fence):
        assert flown["strayed_m"] == 0
        assert flown["coverage"]["4x"] > 0.7


@pytest.mark.parametrize("command", ["eval default", "show default", "study default --out s"])
def test_a_fence_that_crosses_itself_is_refused(cli, command):
    Path("bow.toml").write_text("stay_in = [[-2, -2], [6, 3], [6, -2], [-2, 3]]")
    cli(*command.split(), "--rules", "field", "--fence", "bow.toml", status=2)
    assert "bow.toml: stay_in crosses itself" in cli.err


def test_a_lab_pilot_flies_behind_the_shield():
    pilot = load_pilot("lab-lookahead", "flight")
    result = score(pilot, trial_for(pilot))
    assert not result.outcomes["crashed"].any()
    assert result.coverage.mean() > 0.4


@pytest.mark.parametrize("name", ["default", "lab-frontier"])
def test_nonsense_readings_give_finite_setpoints_within_the_limits_and_then_a_landing(name):
    pilot, rng = load_pilot(name, "flight"), np.random.default_rng(0)
    for tick in range(300):
        ranges = rng.choice([math.nan, math.inf, -math.inf, -1, 0, 0.05, 0.31, 1e30], 7)
        setpoint = pilot.act(
            Reading(ranges, rng.choice([math.nan, 90]), *rng.normal(0, 3, 2), rng.uniform(0, 999), tick / 10)
        )
        assert np.isfinite(astuple(setpoint)).all()
        assert math.hypot(setpoint.forward_mps, setpoint.left_mps) <= 0.5 + 1e-9
    assert replace(setpoint, servo_deg=90) == Setpoint(land=True)


def test_a_policy_refuses_a_drone_that_it_does_not_fit_and_one_can_be_trained_for_it(cli):
    Path("four.toml").write_text(FOUR_TOF)
    with pytest.raises(InputError, match=r"sensors tof at 0, 60, .*not tof at 0, 90, "):
        load_pilot("default", "flight", drone="four.toml", settings={"beam_width": 0})
    cli("train", "--rules", "flight", "--drone", "four.toml", "--out", "four", *TINY_ARGUMENTS)
    assert (
        load_pilot("four", "flight", drone="four.toml").act(Reading((math.inf,) * 4, 90, 0, 0, 0, 0)).yaw_rate_dps == 90
    )
    (result,) = cli("eval", "four", "--rules", "flight", "--maps", "validation-homes:2", "--episodes", 1, "--json")
    assert (result["flights"], result["crashes"], result["crash_rate_upper"]) == (2, 0, pytest.approx(1 - 0.05**0.5))
    assert result["coverage"]["4x"] > 0.5
    cli("eval", "four", status=2)
    assert "--rules flight" in cli.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("radius = 0.2", "radius: no such setting"),
        ("radius_m = 20", "radius_m"),
        ("tof_mount_m = 0.3", "outside the body"),
    ],
)
def test_a_bad_drone_file_is_refused_by_its_cause(tmp_path, text, cause):
    (tmp_path / "drone.toml").write_text(text)
    with pytest.raises(InputError, match=f"drone.toml: .*{cause}"):
        load_pilot("frontier", "flight", drone=tmp_path / "drone.toml")


def test_the_crash_bound_is_where_so_few_crashes_become_unlikely():
    assert stats.binom.cdf(3, 1000, upper_bound(3, 1000)) == pytest.approx(0.05)


def test_every_command_works_under_flight_rules(cli):
    np.save("room.npy", ~box(20, 25).free)
    where = ["--rules", "flight", "--maps", "room.npy"]
    assert "finish and land home" in cli("eval", "frontier", *where, "--whole-mission", "--fault", "frozen:luna")
    cli("show", "default", *where, "--budget", "2s")
    assert Path("coverage.gif").stat().st_size > 10_000
    actions = cli("analyze", "actions", "default", *where, "--json")
    assert actions["frequency"][0]["ahead"] > 30
    muting = {row["muted"]: row for row in cli("analyze", "channels", "default", *where, "--json")["muting"]}
    assert muting["all ToF"]["verdict at 4x"] == "breaks the pilot"
    faults = {
        row["fault"]: row for row in cli("analyze", "faults", "frontier", *where, "--episodes", 1, "--json")["faults"]
    }
    assert (faults["any, one sensor"]["flights"], faults["dark, all sensors"]["landed %"]) == (42, 100)
    assert faults["dark, one sensor"]["seconds to spot"] == pytest.approx(0.3)
    Path("fence.toml").write_text("radius_m = 1.5")
    where += "--fence", "fence.toml"
    study = cli(
        "study", "default", "--seeds", 1, "--baseline", "frontier", "--out", "s", *where, *TINY_ARGUMENTS, "--json"
    )
    assert [row["crashes"] for row in study["coverage"]] == [0, 0]
    assert load_pilot(next(Path("s").rglob("policy.onnx")), "flight").settings.fence.radius_m == 1.5
