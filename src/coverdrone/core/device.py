"""Where kernels run, and where their arrays live."""

import warnings
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaExperimentalFeatureWarning
from numba.core.types.function_type import CompileResultWAP
from numpy.typing import NDArray

from coverdrone.core.jit import threaded

Kernel = Any
"""An `over_drones` function: four arguments, the first drone and the end."""


@threaded
def _share_out(kernel: Kernel, a: Any, b: Any, c: Any, d: Any, drones: int, threads: int) -> None:
    """The arguments are spelled out, since Numba cannot hand nested tuples to its threads."""
    for thread in numba.prange(threads):
        kernel(a, b, c, d, np.int64(thread) * drones // threads, (np.int64(thread) + 1) * drones // threads)


class Device:
    """The CPU. `core.cuda` has the other."""

    name = "cpu"

    def place(self, values: Any) -> Any:
        """An array, or a named tuple with arrays in it, where kernels can reach it."""
        return values

    def fetch(self, array: Any) -> NDArray[Any]:
        """A placed array, where NumPy can read it."""
        return array  # type: ignore[no-any-return]

    def prepare(self, kernel: Kernel, drones: int, *examples: Any) -> Callable[..., None]:
        """Compile it, and return what runs it. That checks no types, so its arguments must be like the `examples`."""
        types, counts = numba.typeof(examples), (numba.int64, numba.int64)
        serial = _compiled(kernel, (*types, *counts))
        # One drone starts no thread pool, which keeps a single environment safe to fork.
        if drones == 1:
            return lambda *arguments: serial.entry_point(*arguments, 0, 1)
        # By its address: a parallel loop that named the kernel would compile all of it again, several times over.
        address = CompileResultWAP(serial)
        with warnings.catch_warnings(action="ignore", category=NumbaExperimentalFeatureWarning):
            shared = _compiled(_share_out, (numba.typeof(address), *types, *counts)).entry_point
        return lambda *arguments: shared(address, *arguments, drones, numba.get_num_threads())


def _compiled(function: Any, types: tuple[Any, ...]) -> Any:
    function.compile(types)
    return function.overloads[types]


CPU = Device()
