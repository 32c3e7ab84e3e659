"""The per-drone functions must stay fit for a GPU. Compiling them to PTX needs none."""

from types import SimpleNamespace

import numba
import numpy as np
import pytest

from coverdrone import load_pilot
from coverdrone.onboard.lab.greedy import greedy_option
from coverdrone.onboard.lab.lookahead import build_beams, planned_option
from coverdrone.onboard.sampling import sample
from coverdrone.task.batch import Drill
from coverdrone.task.lab import LabTask
from coverdrone.task.lab import reset_drone, step_drone
from tests.support import box

pytest.importorskip("numba_cuda", reason="NVIDIA's compiler is packaged for Linux")


def test_every_kernel_compiles_to_ptx(monkeypatch):
    from numba import cuda

    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))

    def kernel(world, onboard, task, beams, logits):
        i = cuda.grid(1)
        if task.episodes[i].ended:
            reset_drone(world, onboard, task, i)
        option = max(
            planned_option(onboard, beams, i), greedy_option(onboard, i), sample(logits[i], world.streams, i)[0]
        )
        step_drone(world, onboard, task, i, option)

    settings = load_pilot("lookahead").settings
    task = LabTask(settings, [box(4, 4)], [0], 10)
    arguments = task.world, task.computer.state, task.state, build_beams(settings, 1), np.zeros((1, 8), np.float32)
    ptx, _ = cuda.compile_ptx(kernel, tuple(map(numba.typeof, arguments)), cc=(9, 0))
    assert ".entry" in ptx
    assert ".target sm_90" in ptx
    assert "malloc" not in ptx
    assert "NRT_" not in ptx
