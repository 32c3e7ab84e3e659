"""What parts see and do, against the plain environment and plain geometry."""

import copy
import math

import gymnasium as gym
import numpy as np
import pytest

import coverdrone
from coverdrone.core.actions import ACTION_NAMES, FORWARD, LEFT, SWEEP, TURN_LEFT, Move
from coverdrone.core.grid import ONE_CELL
from coverdrone.evaluation.budget import parse_budgets
from coverdrone.evaluation.channels import analyze_channels
from coverdrone.evaluation.episodes import fly
from coverdrone.evaluation.replay import replay
from coverdrone.evaluation.trial import Trial
from coverdrone.parts import FREE, UNKNOWN, VISITED, WALL
from coverdrone.task.batch import OPTION_TICKS, RESET, REWARD, WAIT
from tests.parts.support import EXAMPLES, block_of, choose, config_with, fickle_pilot, task_of
from tests.support import box, plain_twin, reading_of, speckled

LAB_EXAMPLES = [EXAMPLES / name for name in ("moves.py", "surroundings.py", "retracing.py")]


def pose_of(task, i):
    body = task.world.bodies[i]
    return body["x"] / ONE_CELL, body["y"] / ONE_CELL, body["heading_deg"]


def test_each_example_is_short():
    assert max(len(path.read_text().splitlines()) for path in EXAMPLES.glob("*.py")) < 30


def test_the_shipped_actions_blocks_and_terms_written_as_parts_give_the_same(write):
    file = write("""
        from coverdrone.core.actions import eight_moves
        def _making(move):
            return action(lambda drones: move)
        a, b, c, d, e, f, g, h = map(_making, eight_moves(15, 30, 64).values())
        @observation(size=6)
        def my_tof(drones):
            return np.minimum(drones.ranges_m[:, :6] / 1.2, 1)
        @reward(weight=0)
        def my_late_cell(step):
            return step.new_cells / (1.15 - step.coverage)
    """)
    shipped, own = (task_of(config, speckled(3)) for config in (config_with(), config_with(file)))
    for choices in np.random.default_rng(0).integers(8, size=(150, 5)):
        choose(shipped, choices)
        choose(own, choices + 8)
        assert np.array_equal(own.computer.state.maps, shipped.computer.state.maps)
        assert np.array_equal(own.state.outcomes[:, :-1], shipped.state.outcomes)
        assert block_of(own, "my_tof") == pytest.approx(block_of(shipped, "tof"))
        assert own.state.outcomes[:, -1] == pytest.approx(shipped.state.outcomes[:, 7], rel=1e-5)
    assert shipped.world.bodies["visited"].min() > 10


def test_the_example_actions_go_where_their_plain_steps_go():
    task = task_of(config_with(EXAMPLES / "moves.py"), box(14, 30), drones=12)
    twins = [plain_twin(task, i) for i in range(task.drones)]
    lane_ticks = set()
    for choices in np.random.default_rng(0).choice([8, 9, 11], size=(25, task.drones)):
        choose(task, choices)
        for i, (twin, choice) in enumerate(zip(twins, choices, strict=True)):
            before = twin.x, twin.y
            for action in {8: [FORWARD] * 4, 9: [TURN_LEFT] * 3, 11: [LEFT]}[choice]:
                twin.step(action)
            goes_on = bool(choice == 11 and (twin.x, twin.y) != before)
            for action in [*[TURN_LEFT] * 12, SWEEP] * goes_on:
                twin.step(action)
            assert pose_of(task, i) == pytest.approx((twin.x, twin.y, twin.heading), abs=1e-6)
            assert task.state.outcomes[i, OPTION_TICKS] == 1 + 2 * goes_on
            lane_ticks |= {1 + 2 * goes_on} if choice == 11 else set()
    assert lane_ticks == {1, 3}


def test_stop_short_leaves_six_moves_and_is_forbidden_with_fewer():
    task = task_of(config_with(EXAMPLES / "moves.py"), box(50, 50), drones=30)
    twins = [plain_twin(task, i) for i in range(task.drones)]
    allowed = task.computer.state.masks[:, 10].copy()
    task.advance(np.where(allowed, task.computer.state.options[10], WAIT))
    gaps = []
    for i, twin in enumerate(twins):
        twin.step(SWEEP)
        gaps.append(round(math.dist(pose_of(task, i)[:2], (twin.x, twin.y))))
    # A slanting sweep can end on a cell beside the one that the TF-Luna saw.
    assert np.median(np.array(gaps)[allowed]) == 6
    assert (~allowed).any() and max(np.array(gaps)[~allowed]) <= 6


def test_a_move_that_turns_and_flies_is_mapped_where_it_went(write):
    file = write("""
        @action
        def veer(drones):
            return Move(cells=9, bearing_deg=-20, turn_deg=drones.ticks * 37, scan_deg=-7)
        @observation(size=(20, 20))
        def whole(drones):
            y_m, x_m = np.mgrid[:20, :20] / 10 + 0.05
            return drones.cells_at(x_m + np.zeros((len(drones), 1, 1)), y_m)
    """)
    plan = box(18, 18)
    task = task_of(config_with(file), plan)
    for _ in range(30):
        choose(task, 8)
    for i, known in enumerate(block_of(task, "whole").reshape(-1, 20, 20)):
        floor = task.world.floors[i, : 20 * task.world.bodies[i]["stride"]].reshape(20, -1)[:, :20]
        assert np.array_equal(known == VISITED, floor == 64)
        assert (known == WALL).any() and not plan.free[known == WALL].any() and plan.free[known == FREE].all()
    assert set(task.world.bodies["servo_deg"]) == {(90 - 7 * 30) % 180}


def test_cells_turn_with_the_drone_and_nothing_far_off_is_known(write):
    file = write("""
        @observation(size=2)
        def both_ways(drones):
            turn = np.exp(1j * np.radians(drones.heading_deg))
            place = drones.x_m + 1j * drones.y_m + turn * (0.3 + 0.1j)
            return np.stack([drones.cells(3, 1), drones.cells_at(place.real, place.imag)], axis=1)
        @observation(size=2005)
        def far_off(drones):
            return drones.cells([*range(70, 2070), 1e300, -1e18, np.inf, -np.inf, np.nan])
    """)
    task = task_of(config_with(file), box(12, 12), drones=20)
    kinds = set()
    for choices in np.random.default_rng(0).integers(8, size=(40, 20)):
        choose(task, choices)
        relative, absolute = block_of(task, "both_ways").T
        assert np.array_equal(relative, absolute)
        assert (block_of(task, "far_off") == UNKNOWN).all()
        kinds |= set(relative)
    assert kinds == {UNKNOWN, FREE, VISITED, WALL}


def test_the_example_observation_sees_a_sweep_behind_it():
    task = task_of(config_with(EXAMPLES / "surroundings.py"), box(60, 60), drones=20)
    assert block_of(task, "open_floor").mean() > 0.9
    starts = [pose_of(task, i)[:2] for i in range(task.drones)]
    choose(task, SWEEP)
    for i, seen in enumerate(block_of(task, "open_floor").reshape(-1, 4, 4)):
        flown = round(math.dist(starts[i], pose_of(task, i)[:2]))
        assert not seen[2, [flown >= cells for cells in (4, 8, 16, 32)]].any()


def test_the_example_reward_charges_for_flying_back_and_is_weighed_as_any_term():
    env = gym.make("coverdrone:Lab-v0", maps=box(40, 40), parts=EXAMPLES / "retracing.py", reward={"retraced_m": -30})
    env.reset(seed=1)
    _, out, *_ = env.step(0)
    _, back, _, _, info = env.step(1)
    assert (out, back) == pytest.approx((1, -3))
    assert info["retraced_m"] == pytest.approx(0.1)


def test_a_long_action_is_discounted_tick_by_tick_and_notes_last_until_a_reset(write):
    file = write("""
        @action
        def thrice(drones):
            for _ in range(3):
                drones.notes[:, 0] += 1
                yield FORWARD
        @observation(size=2)
        def noted(drones):
            drones.ranges_m[:] = drones.x_m[:] = 0
            return drones.notes[:, :2]
        @reward(weight=100)
        def leaky(step):
            step.drones.notes[:, 1] += step.ticks * step.chose("thrice")
            return step.drones.notes[:, 1]
    """)
    plain, own = (task_of(config, discount=0.5) for config in (config_with(), config_with(file)))
    for calls in 1, 2:
        expected = 300 * calls
        for tick in range(3):
            choose(plain, FORWARD)
            expected += 0.5**tick * plain.rewards
        choose(own, 8)
        assert own.state.outcomes[:, REWARD] == pytest.approx(expected)
        assert (block_of(own, "noted") == [3 * calls, 0]).all()
        assert np.array_equal(own.computer.state.readings, plain.computer.state.readings)
    own.advance(np.array([RESET, WAIT, WAIT, WAIT, WAIT]))
    assert block_of(own, "noted")[:, 0].tolist() == [0, 6, 6, 6, 6]


def test_a_batched_environment_agrees_with_single_ones_and_can_be_copied():
    options = {"maps": box(20, 20), "budget": 12, "parts": LAB_EXAMPLES}
    batched, singles = (
        gym.make_vec("coverdrone:Lab-v0", 3, vectorization_mode=mode, **options)
        for mode in ("vector_entry_point", "sync")
    )
    assert np.array_equal(batched.reset(seed=0)[0], singles.reset(seed=0)[0])
    batched = copy.deepcopy(batched)
    for actions in np.random.default_rng(0).integers(6, 12, size=(40, 3)):
        for ours, theirs in zip(batched.step(actions)[:4], singles.step(actions)[:4], strict=True):
            assert np.allclose(ours, theirs)


def test_a_pilot_flies_through_act_as_it_is_scored_and_as_it_was_trained():
    config = config_with(*LAB_EXAMPLES)
    pilot, plan = fickle_pilot(config), box(25, 30)
    trial = Trial([plan], episodes=4, budgets=parse_budgets(["150"]))
    episode = next(fly(pilot, trial))
    assert {8, 9, 10, 11} < set(episode.log["action"])
    flight = replay(pilot, trial)  # alone, and through act
    assert np.isfinite(flight.first_visits).sum() == 1 + episode.log["new_cells"].sum()
    assert np.hypot(*np.diff(flight.path_m, axis=0).T) == pytest.approx(episode.log["moves"] / 10, abs=1e-6)


def test_the_turns_of_an_own_action_take_their_seconds():
    pilot = fickle_pilot(config_with(EXAMPLES / "moves.py:turn_45"))
    episode = next(fly(pilot, Trial([box(20, 20)], episodes=1, budgets=parse_budgets(["30"]))))
    turns = episode.log["action"] == 8
    assert turns.any() and np.diff(episode.seconds)[turns] == pytest.approx(45 / 90)


def test_act_gives_one_of_the_eight_where_it_can_and_else_a_move():
    twin = plain_twin(task_of(config_with()))
    for file, wanted in ("long_move.py", SWEEP), ("moves.py:forward_4", Move(cells=4)):
        pilot = fickle_pilot(config_with(EXAMPLES / file, settings={"actions.sweep": False}))
        commands = [pilot.act(reading_of(twin)) for _ in range(10)]
        assert wanted in commands and set(commands) <= {*range(SWEEP), wanted}


def test_analyses_name_the_parts():
    pilot = fickle_pilot(config_with(*LAB_EXAMPLES))
    options = {"maps": box(20, 20), "budget": 40, "episodes": 2}
    tables = {table.name: table for table in coverdrone.analyze("actions", pilot, "random", **options).tables}
    own, random = (dict(zip(tables["frequency"].columns, row, strict=True)) for row in tables["frequency"].rows)
    names = "forward_4", "turn_45", "stop_short", "next_lane"
    assert sum(own[name] for name in names) > 60 and sum(random[name] for name in ACTION_NAMES) == pytest.approx(100)
    assert [row[2] for row in tables["own_actions"].rows] == list(names)
    use = analyze_channels(pilot, Trial([box(20, 20)], episodes=1, budgets=parse_budgets(["10"])), 0.0)
    assert use.sensitivity["open_floor"].shape == (16,) and use.sensitivity["open_floor"].min() > 0


def test_in_flight_parts_train_behind_the_shield_and_fly_through_act():
    files = [EXAMPLES / name for name in ("in_flight.py", "surroundings.py", "retracing.py")]
    config, plan = config_with(*files, recipe="flight", settings={"episodes.fault_share": 0}), box(40, 50)
    task = task_of(config, plan)
    while not task.computer.state.masks[:, -1].all():
        choose(task, 24)
    headings_deg = task.world.bodies["heading_deg"].copy()
    choose(task, -1)
    assert (task.state.outcomes[:, OPTION_TICKS] == 5).all()
    assert (abs(task.world.bodies["heading_deg"] - headings_deg) > 10).all()
    choose(task, -2)
    assert task.state.outcomes[:, OPTION_TICKS].max() > 4 and task.state.outcomes[:, -1].min() >= 0

    pilot = fickle_pilot(config)
    trial = Trial([plan], episodes=2, budgets=parse_budgets(["25s"]), drone=config.drone)
    flight = replay(pilot, trial)
    assert {8, 9} < set(flight.episode.log["action"]) and not flight.episode.ending["crashed"]
    assert np.hypot(*np.diff(flight.path_m, axis=0).T).sum() == pytest.approx(
        flight.episode.log["moves"].sum() / 1000, abs=0.002
    )


def test_a_lab_pilots_own_moves_are_flown_through_the_adapter():
    pilot = fickle_pilot(config_with(*LAB_EXAMPLES))
    (score,) = coverdrone.evaluate(pilot, rules="flight", maps=box(40, 50), episodes=2, budget="20s")
    assert score["crashes"] == 0 and score["metres"]["20s"] > 2
