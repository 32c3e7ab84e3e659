"""Where kernels run, and where their arrays live."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
from numpy.typing import NDArray


class Kernel(NamedTuple):
    """Work for each drone of a batch."""

    over_range: Any  # (*arguments, first drone, end)
    threaded: Any = None  # (*arguments, threads)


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
        types = tuple(map(numba.typeof, examples))
        # One drone starts no thread pool, which keeps a single environment safe to fork.
        if drones == 1 or kernel.threaded is None:
            serial = kernel.over_range.compile((*types, numba.int64, numba.int64))
            return lambda *arguments: serial(*arguments, 0, drones)
        threaded = kernel.threaded.compile((*types, numba.int64))
        return lambda *arguments: threaded(*arguments, numba.get_num_threads())


CPU = Device()
