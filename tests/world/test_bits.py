import numpy as np
import pytest

from coverdrone.core.bits import SHORTEST_RING, matches, pop_lowest
from coverdrone.core.grid import Grid


@pytest.mark.parametrize("kind", [np.int8, np.uint16])
@pytest.mark.parametrize("ring", [SHORTEST_RING, 256])
def test_a_run_has_a_bit_for_each_matching_cell_wherever_it_lies_on_the_ring(kind, ring):
    rng = np.random.default_rng(0)
    cells = rng.integers(2**16, size=ring).astype(kind)
    for at, count in zip(range(-300, 300), rng.integers(1, 65, 600).tolist(), strict=True):
        flags = 1 << int(rng.integers(8 * cells.itemsize)) | 2
        wanted = flags & int(rng.integers(2**16))
        bits, found = matches(Grid(cells, 0), at, count, flags, wanted), []
        while bits:
            place, bits = pop_lowest(bits)
            found.append(place)
        assert found == [step for step in range(count) if int(cells[(at + step) % ring]) & flags == wanted]
