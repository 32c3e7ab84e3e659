"""The GPU path against the CPU: on a GPU where there is one, and always under Numba's CUDA simulator."""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest
import torch
from numba import config

from coverdrone.core.device import CPU, Device, Launch
from coverdrone.core.random import PILOT, seed_streams
from coverdrone.maps.generate import fresh_maps
from coverdrone.task.batch import RESET, TERMINATED, TRUNCATED
from coverdrone.training.devices import choose_device
from coverdrone.training.map_pool import MapPool
from coverdrone.training.network import Network
from coverdrone.training.ppo import Trainer
from coverdrone.training.recipes import resolve
from coverdrone.training.rollout import Rollout
from coverdrone.training.tasks import build_task
from tests.support import TINY

pytest.importorskip("numba_cuda", reason="NVIDIA's compiler is packaged for Linux")

IS_SIMULATED = bool(config.ENABLE_CUDASIM)
DRONES = 40  # a block and a bit
SETTINGS = TINY | {"ppo.drones": DRONES, "ppo.rollout_steps": 16, "episodes.ticks": 40, "ppo.precision": "float32"}
RECIPES = ["default+recurrent", "flight"]


class OnDevice(np.ndarray):
    """The simulator's own arrays can be passed to neither compiled functions nor torch."""

    def copy_to_host(self):
        return np.array(self)


def as_compiled_for_the_cpu(kernel):
    """The simulator's threads are Python's. Called directly from there, a kernel would be compiled a second time."""
    lock = threading.Lock()
    launches = {}

    def run(*arguments):
        *values, first, end = arguments
        with lock:
            if (key := id(values[0])) not in launches:
                launches[key] = Launch(kernel, tuple(values)), values  # kept, so that the id is not used again
            launches[key][0].on_this_thread(int(first), int(end), *values)

    return run


@pytest.fixture
def gpu(monkeypatch):
    if not IS_SIMULATED:
        return choose_device("cuda")[0] if torch.cuda.is_available() else pytest.skip("needs an NVIDIA GPU")
    from coverdrone.core import cuda

    monkeypatch.setattr(cuda.cuda, "to_device", lambda array: array.copy().view(OnDevice))
    monkeypatch.setattr(cuda.Cuda, "name", "cpu")
    monkeypatch.setattr(cuda, "thread_of", lambda kernel, real=cuda.thread_of: real(as_compiled_for_the_cpu(kernel)))
    return cuda.Cuda()


def plans():
    return fresh_maps(["home"], 3, (40, 60), seed=0)


def new_task(recipe, device):
    settings = resolve(recipe, SETTINGS)
    task = build_task(settings, MapPool(plans(), settings, 0), range(DRONES), progress=1, discount=0.99)
    task.move_to(device)
    return task


@pytest.mark.parametrize("recipe", RECIPES)
def test_on_a_gpu_the_simulator_agrees_with_the_cpu(recipe, gpu):
    host, other, resets = new_task(recipe, CPU), new_task(recipe, gpu), 0
    for options in np.random.default_rng(0).choice(host.computer.state.options, (30, DRONES)):
        options[host.state.outcomes[:, TERMINATED] != host.state.outcomes[:, TRUNCATED]] = RESET
        resets += (options == RESET).sum()
        host.advance(options)
        other.advance(gpu.place(options))
    pairs = (
        (host.state.outcomes, other.state.outcomes),
        (host.computer.state.observations, other.computer.state.observations),
    )
    agree = np.hstack([np.isclose(ours, gpu.fetch(theirs), atol=1e-4) for ours, theirs in pairs]).all(axis=1)
    # A GPU rounds sines and fused products otherwise, which can tip a flight's reading into the next cell.
    assert agree.mean() >= (1 if IS_SIMULATED or recipe != "flight" else 0.9)
    assert resets > DRONES


@pytest.mark.parametrize("recipe", RECIPES)
def test_on_a_gpu_training_agrees_with_the_cpu_and_resumes(recipe, gpu):
    settings = resolve(recipe, SETTINGS)
    host, other = (Trainer(settings, plans(), 0, device) for device in (CPU, gpu))
    for _ in range(2):
        expected, metrics = host.iterate(0), other.iterate(0)
        other = Trainer(settings, plans(), 0, gpu, other.arrays())
    assert metrics["train/entropy_loss"] == pytest.approx(expected["train/entropy_loss"], rel=0.1)
    if IS_SIMULATED:
        np.testing.assert_equal(other.arrays(), host.arrays())


@pytest.mark.skipif(IS_SIMULATED, reason="this is the run that it starts")
def test_the_two_above_pass_under_the_simulator():
    command = sys.executable, "-m", "pytest", "-q", "--tb=short", __file__, "-k", "on_a_gpu"
    result = subprocess.run(
        command, env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, capture_output=True, text=True, check=False
    )
    assert "4 passed" in result.stdout, result.stdout


def test_a_rollout_reads_nothing_back_to_the_host():
    class Unreadable(Device):
        """Torch's meta tensors have no values, and mix with no tensor of the CPU."""

        name, launches = "meta", 0

        def fetch(self, array):
            raise AssertionError

        def prepare(self, kernel, drones, *examples):
            return self.count

        def count(self, *arguments):
            self.launches += 1

    for recipe in RECIPES:
        task, network = new_task(recipe, Unreadable()), Network(resolve(recipe, SETTINGS)).to("meta")
        Rollout(task, network, seed_streams(PILOT, range(DRONES)), 3, torch.float32).collect()
        assert task.device.launches == 2 * 3
        assert not task.computer.may_grow


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_the_device_is_printed_and_a_missing_gpu_is_named(cli):
    cli("train", "--device", "cuda", "--out", "run", status=2)
    assert cli.err.startswith("error: --device cuda: this PyTorch")
    cli("train", *(f"--set={key}={value}" for key, value in TINY.items()), "--out", "run")
    assert "Training on the CPU" in cli.err
