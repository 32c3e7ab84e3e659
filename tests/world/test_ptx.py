"""The per-drone functions must stay fit for a GPU. Compiling them to PTX needs none."""

from types import SimpleNamespace

import numba
import numpy as np
import pytest

from coverdrone import load_pilot
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.lab.greedy import greedy_option
from coverdrone.onboard.lab.lookahead import build_beams, planned_option
from coverdrone.onboard.sampling import sample
from coverdrone.task import flight, lab
from coverdrone.task.batch import Drill
from tests.support import box

pytest.importorskip("numba_cuda", reason="NVIDIA's compiler is packaged for Linux")


@pytest.fixture
def cuda(monkeypatch):
    from numba import cuda

    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))
    return cuda


def assert_compiles(cuda, kernel, *arguments):
    ptx, _ = cuda.compile_ptx(kernel, tuple(map(numba.typeof, arguments)), cc=(9, 0))
    assert ".entry" in ptx
    assert ".target sm_90" in ptx
    assert "malloc" not in ptx
    assert "NRT_" not in ptx


def test_the_lab_kernels_compile_to_ptx(cuda):
    def kernel(world, onboard, task, beams, logits):
        i = cuda.grid(1)
        if task.episodes[i].ended:
            lab.reset_drone(world, onboard, task, i)
        options = planned_option(onboard, beams, i), greedy_option(onboard, i), sample(logits[i], world.streams, i)[0]
        lab.step_drone(world, onboard, task, i, max(options))

    settings = load_pilot("lookahead").settings
    task, logits = lab.LabTask(settings, [box(4, 4)], [0], Drill(10)), np.zeros((1, 8), np.float32)
    assert_compiles(cuda, kernel, task.world, task.computer.state, task.state, build_beams(settings, 1), logits)


def test_the_flight_kernels_compile_to_ptx(cuda):
    def kernel(world, onboard, task, alarms, options):
        i = cuda.grid(1)
        if task.episodes[i].ended:
            flight.reset_drone(world, onboard, task, alarms, i)
        flight.step_drone(world, onboard, task, alarms, i, options[i])

    task = flight.FlightTask(FlightSettings(), [box(20, 20)], [0], Drill(10))
    assert_compiles(cuda, kernel, task.world, task.computer.state, task.state, task.alarms, np.zeros(1, np.int64))
