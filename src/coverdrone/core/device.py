"""Where kernels run, and where their arrays live."""

import ctypes
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core.registry import cpu_target
from numba.extending import intrinsic
from numpy.typing import NDArray

from coverdrone.core.by_address import passed_as, read_field
from coverdrone.core.jit import addressable, per_drone, threaded

Kernel = Any
"""An `over_drones` function: its arguments, the first drone and the end."""

# A kernel's arguments are hundreds of pointers and sizes, and any code that passes them on is slow to compile. So they
# are stored in one block of memory, and the threads are handed two addresses: the kernel's and the block's.


@intrinsic  # type: ignore[untyped-decorator]
def _write(_: Any, address: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[1], builder.inttoptr(values[0], values[1].type.as_pointer()))

    return numba.void(address, value), emit


@intrinsic  # type: ignore[untyped-decorator]
def _read(_: Any, address: Any, layout: Any) -> Any:
    kinds = numba.types.Tuple([passed_as(kind) for kind in layout.instance_type])

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        block = builder.inttoptr(values[0], context.get_value_type(layout.instance_type).as_pointer())
        return context.make_tuple(builder, kinds, [read_field(builder, block, *each) for each in enumerate(kinds)])

    return kinds(address, layout), emit


@intrinsic  # type: ignore[untyped-decorator]
def _call(_: Any, address: Any, block: Any, layout: Any, first: Any, end: Any) -> Any:
    """Call the C function at an address."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        function = ir.FunctionType(ir.VoidType(), [value.type for value in values[1:]])
        builder.call(builder.inttoptr(values[0], function.as_pointer()), values[1:])

    return numba.void(address, block, layout, first, end), emit


@per_drone
def _store(block: int, arguments: tuple[Any, ...]) -> None:
    _write(block, arguments)


@cache
def _from_block(kernel: Kernel) -> Any:
    """The kernel, reading its arguments from a block. `layout` brings their type to the compiler, and has no value."""

    def run(block: int, layout: Any, first: int, end: int) -> None:
        kernel(*_read(block, layout), first, end)

    run.__qualname__ = f"{kernel.__module__}.{kernel.__name__}"  # which names its cache files and its machine code
    return addressable(run)


@threaded
def _share_out(address: int, block: int, drones: int, threads: int) -> None:
    for thread in numba.prange(threads):
        _call(address, block, None, np.int64(thread) * drones // threads, (np.int64(thread) + 1) * drones // threads)


def _compiled(function: Any, *types: Any) -> Any:
    function.compile(types)
    return function.overloads[types]


class Launch:
    """A kernel, compiled for arguments like the examples. It runs one call at a time."""

    def __init__(self, kernel: Kernel, examples: tuple[Any, ...]) -> None:
        types, integer, context = numba.typeof(examples), numba.int64, cpu_target.target_context
        self._store = _compiled(_store, integer, types).entry_point
        self._serial = _compiled(_from_block(kernel), integer, numba.types.TypeRef(types), integer, integer)
        self._address = self._serial.library.get_pointer_to_function(self._serial.fndesc.llvm_cfunc_wrapper_name)
        self._memory = ctypes.create_string_buffer(context.get_abi_sizeof(context.get_value_type(types)))
        self._block = ctypes.addressof(self._memory)

    def on_this_thread(self, first: int, end: int, *arguments: Any) -> None:
        """Only so is an error in the kernel raised, and not just printed."""
        self._store(self._block, arguments)
        self._serial.entry_point(self._block, None, first, end)

    def on_all_threads(self, drones: int, *arguments: Any) -> None:
        self._store(self._block, arguments)
        _share_out(self._address, self._block, drones, numba.get_num_threads())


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
        launch = Launch(kernel, examples)
        # One drone starts no thread pool, which keeps a single environment safe to fork.
        return partial(launch.on_this_thread, 0, 1) if drones == 1 else partial(launch.on_all_threads, drones)


CPU = Device()
