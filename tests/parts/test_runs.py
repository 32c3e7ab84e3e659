"""A run with every kind of part: its policy, its checkpoint and its copy of the parts."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import coverdrone
from coverdrone import InputError
from coverdrone.parts import SWEEP, action, files
from coverdrone.pilots.policy_file import PolicyFile
from coverdrone.training.export import read_weights
from coverdrone.training.ppo import Trainer
from coverdrone.training.recipes import resolve
from tests.parts.support import EXAMPLES, config_with, task_of
from tests.support import TINY, box

FILES = "moves.py", "surroundings.py", "retracing.py", "residual.py"
SETTINGS = TINY | {"ppo.steps": 12_000, "ppo.drones": 32, "ppo.learning_rate": 0.003, "episodes.ticks": 150}
SETTINGS |= {"observation.visited_grid": False, "reward.retraced_m": -2}
VELOCITIES = {"control": "velocity", "network.scores_sweeps": False, "network.first_weights": [], "ppo.drones": 4}
SHORT = {"maps": box(40, 40), "budget": 150, "episodes": 8}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The recipe names its parts from its own folder."""
    folder = tmp_path_factory.mktemp("parts")
    for name in FILES:
        shutil.copy(EXAMPLES / name, folder)
    (folder / "all.toml").write_text(f"parts = {list(FILES)}")
    coverdrone.train(f"single-cell+{folder / 'all.toml'}", out=folder / "run", settings=SETTINGS)
    return folder


def weights_of(run):
    file = PolicyFile(run / "policy.onnx")
    return read_weights(file, resolve(str(run / "config.toml")))


def test_the_example_network_learns_to_use_the_example_actions(folder, tmp_path):
    coverdrone.train(folder / "run/config.toml", out=tmp_path, steps=0)
    assert weights_of(tmp_path)["own.block.1.weight"].shape == (64, 64)
    trained, untrained = coverdrone.evaluate(folder / "run", tmp_path, **SHORT)
    assert trained["coverage"]["150"] > 1.3 * untrained["coverage"]["150"]


def test_a_policy_runs_no_code_until_it_is_supplied_and_needs_only_what_flies(folder, cli):
    with pytest.raises(InputError, match=r"action forward_4 is needed, from moves\.py"):
        coverdrone.load_pilot(folder / "run")
    assert not files._supplied
    given = [word for name in FILES[:2] for word in ("--parts", folder / "run" / name)]
    cli("show", folder / "run", "--budget", 20, "--out", "flight.png", *given)


def test_a_changed_part_is_noticed(folder, tmp_path):
    (changed := tmp_path / "moves.py").write_text((folder / "moves.py").read_text().replace("cells=4", "cells=5"))
    coverdrone.load_pilot(folder / "run", parts=[folder / name for name in FILES])
    with pytest.raises(InputError, match=r"moves\.py, line 7: action forward_4: it has changed"):
        coverdrone.load_pilot(folder / "run", parts=changed)


def test_a_stopped_run_ends_with_the_same_weights(folder, tmp_path, monkeypatch):
    def stop_halfway(share, news):
        if share > 0.5:
            raise KeyboardInterrupt

    monkeypatch.setattr("coverdrone.training.run._CHECKPOINT_S", 0)
    monkeypatch.setattr("coverdrone.training.run._CHECKPOINT_SHARE", np.inf)
    with pytest.raises(KeyboardInterrupt):
        coverdrone.train(folder / "run/config.toml", out=tmp_path, progress=stop_halfway)
    files._supplied.clear()
    with pytest.raises(InputError, match="--parts"):
        coverdrone.train(out=tmp_path, resume=True)
    coverdrone.train(out=tmp_path, resume=True, parts=[tmp_path / name for name in FILES])
    np.testing.assert_equal(weights_of(tmp_path), weights_of(folder / "run"))


def test_parts_can_be_passed_as_functions_of_a_file_but_not_of_a_prompt():
    (turn_45,) = files.supply(f"{EXAMPLES}/moves.py:turn_45")
    assert [part.name for part in resolve("original", {"parts": [turn_45.code]}).parts] == ["turn_45"]
    with pytest.raises(InputError, match="must be in a file"):
        resolve("original", {"parts": action(eval("lambda drones: 0", {}))})


def test_the_example_network_also_learns_velocities():
    config = resolve(f"flight+{EXAMPLES / 'residual.py'}", TINY | VELOCITIES)
    trainer = Trainer(config, [box(40, 50)], seed=0)
    before = trainer.network.own.logits.weight.clone()
    trainer.iterate(0)
    assert before.shape == (4, 64) and (trainer.network.own.logits.weight != before).any(dim=1).all()


def test_the_tutorials_long_move_trains_the_very_weights_of_original():
    recipes = "original", f"single-cell+{EXAMPLES / 'long_move.py'}"
    shipped, own = (Trainer(resolve(recipe, TINY), [box(30, 30)], seed=0) for recipe in recipes)
    for trainer in shipped, own:
        trainer.iterate(0)
    assert own.rollout.choices.max() == SWEEP and torch.equal(own.optimizer.weights, shipped.optimizer.weights)


def test_settings_take_their_parts_to_a_worker_that_lacks_the_file(write):
    sent = pickle.dumps(config_with(write("@action\ndef about(drones):\n return Move(turn_deg=180)")))
    Path("mine.py").unlink()
    files._supplied.clear()
    files._run.cache_clear()
    task = task_of(pickle.loads(sent))
    headings_deg = task.world.bodies["heading_deg"].copy()
    task.advance(np.full(task.drones, task.computer.state.options[-1]))
    assert np.array_equal(task.world.bodies["heading_deg"], (headings_deg + 180) % 360)
