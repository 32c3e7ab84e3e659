"""The per-drone functions must stay fit for a GPU. Compiling them to PTX needs none."""

import sys
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from numba.core.extending import _Intrinsic

from coverdrone import load_pilot
from coverdrone.core import bits
from coverdrone.core.device import Device
from coverdrone.core.grid import Grid
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.greedy import greedy_options
from coverdrone.onboard.flight.lookahead import build_search, plan_sweeps
from coverdrone.onboard.flight.sweep_weights import UNTRAINED
from coverdrone.onboard.lab.computer import LabComputer
from coverdrone.onboard.lab.foresight import build_foresight, untrained_weights
from coverdrone.onboard.lab.greedy import greedy_option
from coverdrone.onboard.lab.lookahead import build_beams, planned_options
from coverdrone.training.ppo import Trainer
from coverdrone.training.recipes import resolve
from tests.support import TINY, box

pytest.importorskip("numba_cuda", reason="NVIDIA's compiler is packaged for Linux")

H100, RTX_50 = (9, 0), (12, 0)


def assert_compiles(kernel, arguments, monkeypatch):
    from numba import cuda

    from coverdrone.core.cuda import thread_of

    for capability in H100, RTX_50:
        device = SimpleNamespace(compute_capability=capability)
        monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda device=device: device)
        ptx, _ = cuda.compile_ptx(thread_of(kernel), (numba.typeof(arguments), numba.int64), cc=capability)
        assert ".entry" in ptx
        assert ".target sm_{}{}".format(*capability) in ptx
        assert "malloc" not in ptx
        assert "NRT_" not in ptx


@pytest.mark.parametrize("recipe", ["default", pytest.param("velocity", marks=pytest.mark.slow)])
def test_every_kernel_that_training_launches_compiles_to_ptx(recipe, monkeypatch):
    launched = {}

    def note(device, kernel, drones, *examples):
        launched[kernel] = examples
        return lambda *arguments: None

    monkeypatch.setattr(Device, "prepare", note)
    Trainer(resolve(recipe, TINY), [box(20, 20)], seed=0)
    assert len(launched) == 3
    for kernel, arguments in launched.items():
        assert_compiles(kernel, arguments, monkeypatch)


@pytest.mark.slow
def test_so_does_the_search_for_a_sweep(monkeypatch):
    @numba.njit
    def plan(state, sweeps, permitted, options, i, end):
        plan_sweeps(state, sweeps, permitted, options, options)
        greedy_options(state.observations, state.masks, state.observations[0], options, options)

    computer = FlightComputer(load_pilot("lookahead", "field").settings, 1)
    arguments = computer.state, build_search(0.5, 6, UNTRAINED[None]), computer.permitted, np.zeros(1, np.int64)
    assert_compiles(plan, arguments, monkeypatch)


@pytest.mark.slow
def test_so_does_the_lab_search_with_foresight(monkeypatch):
    @numba.njit
    def plan(state, beams, foresight, options, i, end):
        planned_options(state, beams, foresight, options, options, i, end)

    settings = load_pilot("default").settings
    searching = build_beams(settings, 1), build_foresight(untrained_weights(), 1)
    assert_compiles(plan, (LabComputer(settings, 1).state, *searching, np.zeros(1, np.int64)), monkeypatch)


def test_so_do_the_scans_of_bits(monkeypatch):
    @numba.njit
    def scan(cells, found, i, end):
        lowest, others = bits.pop_lowest(bits.matches(Grid(cells, 8), i, 40, 3, 1))
        found[i] = lowest + bits.count_bits(others)

    for kind in np.uint8, np.uint16:
        assert_compiles(scan, (np.zeros(64, kind), np.zeros(1, np.int64)), monkeypatch)


def test_kernels_use_no_intrinsic_but_those():
    """The slow tests would find one too, but are seldom run."""
    layers = tuple(f"coverdrone.{layer}." for layer in ("world", "onboard", "task", "training.kernels"))
    modules = [module for name, module in sys.modules.items() if name.startswith(layers)]
    used = {each for module in [bits, *modules] for each in vars(module).values() if isinstance(each, _Intrinsic)}
    assert used == {bits.count_bits, bits.trailing_zeros, bits.compare_lanes}


def test_so_do_the_planners(monkeypatch):
    @numba.njit
    def plan(state, beams, options, i, end):
        planned_options(state, beams, None, options, options, i, end)
        options[i] = greedy_option(state, i)

    settings = load_pilot("lookahead").settings
    assert_compiles(
        plan, (LabComputer(settings, 1).state, build_beams(settings, 1), np.zeros(1, np.int64)), monkeypatch
    )
