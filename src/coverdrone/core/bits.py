"""A run of cells as the bits of a word. A scan that wants few of them then tests them all at once, and visits those."""

from typing import Any

import numba
from llvmlite import ir  # type: ignore[import-untyped]
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from coverdrone.core.grid import Grid, slot
from coverdrone.core.jit import inlined

LONGEST_RUN = 64
_LANES = SHORTEST_RING = 32

# Each intrinsic that a kernel uses must be listed in `core.cuda` too.


@intrinsic  # type: ignore[untyped-decorator]
def count_bits(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@inlined
def pop_lowest(bits: int) -> tuple[int, int]:
    """The place of the lowest bit that is set, and the bits without it."""
    return trailing_zeros(bits), bits & bits - 1


@intrinsic  # type: ignore[untyped-decorator]
def compare_lanes(_: Any, cells: Any, first: Any, flags: Any, wanted: Any) -> Any:
    """In vector instructions, which the compiler would not choose for so short a loop."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        lanes = ir.VectorType(context.get_data_type(cells.dtype), _LANES)

        def in_each_lane(value: Any) -> Any:
            one = builder.insert_element(lanes(None), builder.trunc(value, lanes.element), ir.IntType(32)(0))
            return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), _LANES)(None))

        start = builder.gep(context.make_array(cells)(context, builder, values[0]).data, [values[1]])
        run = builder.load(builder.bitcast(start, lanes.as_pointer()), align=1)
        are_equal = builder.icmp_unsigned("==", builder.and_(run, in_each_lane(values[2])), in_each_lane(values[3]))
        return builder.zext(builder.bitcast(are_equal, ir.IntType(_LANES)), ir.IntType(64))

    return numba.int64(cells, numba.int64, numba.int64, numba.int64), emit


@inlined
def matches(grid: Grid, at: int, count: int, flags: int, wanted: int) -> int:
    """Bit `k` says whether the `flags` of the cell `at + k` are the `wanted` ones. `count` is from 1 to 64."""
    # Whole blocks are read, since none of those spans the place where the ring joins up.
    block, skipped = at & -_LANES, at & _LANES - 1
    bits: int = compare_lanes(grid.cells, slot(grid, block), flags, wanted) >> skipped
    bits |= compare_lanes(grid.cells, slot(grid, block + _LANES), flags, wanted) << _LANES - skipped
    if count > _LANES and skipped:
        bits |= compare_lanes(grid.cells, slot(grid, block + 2 * _LANES), flags, wanted) << 2 * _LANES - skipped
    return bits & (2 << count - 1) - 1
