"""Work on a whole building, spread over ticks so that no one tick takes longer in a larger building.

A *chore* is a generator. After each *spell* of work it yields how many blocks that took, and it returns its result.
"""

from collections.abc import Generator
from typing import TypeVar

Result = TypeVar("Result")
Chore = Generator[int, None, Result]

BLOCKS_A_SPELL = 4_000
_BLOCKS_A_TICK = 16_000  # about 2 ms, which is enough to finish any chore in a flat


def work_on(chore: Chore[None]) -> bool:
    """For one tick. Returns whether it is done."""
    blocks = 0
    for spell in chore:
        blocks += spell
        if blocks >= _BLOCKS_A_TICK:
            return False
    return True


def bands(shape: tuple[int, ...]) -> list[slice]:
    """The rows of an array of blocks, a spell's worth at a time."""
    rows = max(BLOCKS_A_SPELL // shape[1], 1)
    return [slice(first, first + rows) for first in range(0, shape[0], rows)]
