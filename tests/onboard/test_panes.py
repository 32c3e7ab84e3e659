"""The foresight of panes: its patterns, and what the shipped network makes of them."""

import numpy as np
import pytest

from coverdrone import load_pilot
from coverdrone.core.grid import Grid
from coverdrone.maps.generate import fresh_maps
from coverdrone.onboard.flight import panes
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.mapping import FREE, WALL
from coverdrone.onboard.flight.motion import PLACE
from coverdrone.onboard.patterns import PATTERNS, predict
from coverdrone.task.batch import EpisodeConfig
from coverdrone.task.flight import FlightTask
from coverdrone.training.sweeps import fly_generation, reoriented

SIDE, MIDDLE = 64, 32


def described(layer, flags, axis):
    place, rows = PLACE.copy()[0], np.zeros(PATTERNS + 2, np.int16)
    place["axis_x"], place["axis_y"] = axis.real, axis.imag
    panes.describe(Grid(layer.ravel(), SIDE), Grid(flags.ravel(), SIDE), place, MIDDLE, MIDDLE, rows)
    return rows


@pytest.mark.parametrize("seed", range(10))
def test_training_turns_and_mirrors_an_example_just_as_turning_and_mirroring_the_map_would(seed):
    rng = np.random.default_rng(seed)
    layer = rng.choice([0, -24, -23, 9, 4], (SIDE, SIDE), p=[0.6, 0.15, 0.15, 0.07, 0.03]).astype(np.int8)
    flags = rng.choice([FREE, 0, WALL], (SIDE, SIDE), p=[0.8, 0.1, 0.1]).astype(np.uint16)
    mirrored = [np.roll(each[::-1], 1, axis=0) for each in (layer, flags)]
    expected = {tuple(described(*maps, 1j**turns)) for maps in ((layer, flags), mirrored) for turns in range(4)}
    examples = np.tile(described(layer, flags, 1), (200, 1))
    assert {tuple(each) for each in reoriented(examples, rng)} == expected
    assert (examples[0, :PATTERNS] // panes.ROWS_A_PATTERN == np.arange(PATTERNS)).all()


def test_the_shipped_network_suspects_most_glass_and_little_else_on_floors_that_it_never_saw():
    pilot = load_pilot("default", "field", settings={"world.glass_share": 0.4, "beam_width": 2})
    plans, weights = fresh_maps(["apartment"], 128, (60, 70), seed=1), pilot.file.search_weights
    task = FlightTask(pilot.settings, plans, range(128), EpisodeConfig(900, range(128)))
    _, examples = fly_generation(task, weights["sweeps"])
    shipped = panes.build_panes(weights, 1)
    is_suspect = np.array([predict(shipped.network, rows, shipped.hidden[0]) for rows in examples]) > 0.04
    is_glass = examples[:, -1] > 0
    assert is_glass.sum() > 30
    assert is_suspect[is_glass].mean() > 0.75 and is_suspect[~is_glass].mean() < 0.06


@pytest.mark.parametrize(
    ("name", "drone", "is_foreseen"),
    [
        ("default", None, True),
        ("default", "crazyflie", False),
        ("default", "camera", False),
        ("lookahead", None, False),
    ],
)
def test_it_is_relied_on_only_with_the_sensors_that_it_was_trained_for(name, drone, is_foreseen):
    assert load_pilot(name, "field", drone=drone).computer.state.panes.is_trained == is_foreseen


def test_a_network_that_has_seen_little_glass_is_not_relied_on():
    pilot = load_pilot("default", "field")
    computer = FlightComputer(pilot.settings, 1)
    computer.foresee_panes_with(pilot.file.search_weights | {"glass_examples": np.float32([3000])})
    assert not computer.state.panes.is_trained
