"""Where kernels run, and where their arrays live."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
from numpy.typing import NDArray


class Kernel(NamedTuple):
    """Work for each drone of a batch."""

    over_range: Callable[..., None]  # (*arguments, first drone, end)
    threaded: Callable[..., None] | None = None  # (*arguments, threads)


class Device:
    """The CPU. `core.cuda` has the other."""

    name = "cpu"

    def place(self, values: Any) -> Any:
        """An array, or a named tuple with arrays in it, where kernels can reach it."""
        return values

    def fetch(self, array: Any) -> NDArray[Any]:
        """A placed array, where NumPy can read it."""
        return array  # type: ignore[no-any-return]

    def run(self, kernel: Kernel, drones: int, *arguments: Any) -> None:
        # One drone starts no thread pool, which keeps a single environment safe to fork.
        if drones == 1 or kernel.threaded is None:
            kernel.over_range(*arguments, 0, drones)
        else:
            kernel.threaded(*arguments, numba.get_num_threads())


CPU = Device()
