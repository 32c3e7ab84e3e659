"""Run the kernels on an NVIDIA GPU, a thread for each drone. They are the very functions that the CPU runs."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import cuda
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.cuda import extending
from numpy.typing import NDArray

from coverdrone.core import bits
from coverdrone.core.device import Device, Kernel

_BLOCK_THREADS = 32  # drones branch apart and take many registers, so small blocks fill the GPU best


def _adopt(intrinsic: Any) -> None:
    """numba-cuda knows none of Numba's own intrinsics, but can emit the same code for them."""
    twin = extending.intrinsic(intrinsic.__wrapped__)
    extending.overload(intrinsic, strict=False)(lambda *types: lambda *values: twin(*values))


for _intrinsic in bits.count_bits, trailing_zeros, bits.compare_lanes:
    _adopt(_intrinsic)


def thread_of(kernel: Kernel) -> Callable[..., None]:
    def thread(arguments: tuple[Any, ...], drones: int) -> None:
        i = np.int64(cuda.grid(1))
        if i < drones:
            kernel(*arguments, i, i + 1)

    return thread


@cache
def _compiled(kernel: Kernel) -> Any:
    return cuda.jit(thread_of(kernel))


class Cuda(Device):
    """Everything goes on the default stream, which torch uses too, so the two need no waiting for each other."""

    name = "cuda"

    def place(self, values: Any) -> Any:
        if isinstance(values, tuple):
            return type(values)(*map(self.place, values))
        return cuda.to_device(values) if isinstance(values, np.ndarray) else values

    def fetch(self, array: Any) -> NDArray[Any]:
        return array.copy_to_host()  # type: ignore[no-any-return]

    def prepare(self, kernel: Kernel, drones: int, *examples: Any) -> Callable[..., None]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*under-utilization")
            compiled = _compiled(kernel).specialize(examples, drones)
            launch = compiled[-(-drones // _BLOCK_THREADS), _BLOCK_THREADS]
        return lambda *arguments: launch(arguments, drones)
