"""The per-drone functions must stay fit for a GPU. Compiling them to PTX needs none."""

from types import SimpleNamespace

import numba
import pytest

from coverdrone.core.device import Device
from coverdrone.task.batch import Task
from coverdrone.training.ppo import Trainer
from coverdrone.training.recipes import resolve
from tests.support import TINY, box

pytest.importorskip("numba_cuda", reason="NVIDIA's compiler is packaged for Linux")

H100, RTX_50 = (9, 0), (12, 0)


@pytest.mark.parametrize("recipe", ["default", "flight"])
def test_every_kernel_that_training_launches_compiles_to_ptx(recipe, monkeypatch):
    from numba import cuda

    from coverdrone.core.cuda import thread_of

    launched = {}
    monkeypatch.setattr(
        Device, "prepare", lambda _, kernel, drones, *examples: launched.update({kernel: examples}) or print
    )
    monkeypatch.setattr(Task, "advance", lambda *_: None)
    Trainer(resolve(recipe, TINY), [box(20, 20)], seed=0)
    assert len(launched) == 2
    for capability in H100, RTX_50:
        device = SimpleNamespace(compute_capability=capability)
        monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda device=device: device)
        for kernel, arguments in launched.items():
            ptx, _ = cuda.compile_ptx(
                thread_of(kernel.over_range), (numba.typeof(arguments), numba.int64), cc=capability
            )
            assert ".entry" in ptx
            assert ".target sm_{}{}".format(*capability) in ptx
            assert "malloc" not in ptx
            assert "NRT_" not in ptx
