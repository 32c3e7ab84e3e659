"""The bit boards of the sweep planner, against plain arrays."""

import numpy as np
import pytest

from coverdrone.core.grid import VISITED, Grid
from coverdrone.onboard.flight import bitboard
from coverdrone.onboard.flight.bitboard import MIDDLE, PATCH_MIDDLE, SIDE
from coverdrone.onboard.flight.mapping import FREE, WALL

RADIUS, REACH = 5.35, 12


def filled(flags):
    board, cells = bitboard.build_board(RADIUS), np.zeros(1 << 16, np.uint16)
    cells[: flags.size] = flags.ravel()
    bitboard.fill(board, Grid(cells, SIDE), 0, MIDDLE)
    return board


def outline(is_open):
    return sum(int((np.diff(is_open.astype(int), axis=axis) != 0).sum()) for axis in (0, 1))


def disc(x, y):
    rows, columns = np.indices((SIDE, SIDE)) + 0.5
    return np.hypot(columns - x, rows - y) <= RADIUS


def stamp_at(board, x, y):
    stamp = np.zeros(board.discs.shape[2], np.int64)
    bitboard.lay_stamp(board, x, y, stamp)
    return stamp


@pytest.mark.parametrize("seed", range(20))
def test_a_stamp_takes_the_cells_and_adds_the_edges_that_plain_arrays_count(seed):
    rng = np.random.default_rng(seed)
    is_open = rng.random((SIDE, SIDE)) < rng.choice([0.3, 0.8, 1])
    board, patch = filled(np.where(is_open, FREE, FREE | VISITED)), np.zeros(2 * PATCH_MIDDLE + 1, np.int64)
    middle = rng.integers(50, SIDE - 50, 2)
    earlier, later = middle + rng.integers(-20, 21, 2), middle + rng.integers(-5, 6, 2)
    subcell = (rng.integers(4, size=2) + 0.5) / 4
    bitboard.cut_patch(board, *middle, REACH, patch)
    bitboard.wipe_stamp(patch, REACH, stamp_at(board, *earlier + subcell), *earlier - middle)
    cells, edges = bitboard.try_stamp(patch, stamp_at(board, *later + subcell), *later - middle)
    before = is_open & ~disc(*earlier + subcell)
    after = before & ~disc(*later + subcell)
    assert (cells, edges) == (before.sum() - after.sum(), outline(after) - outline(before))


@pytest.mark.parametrize("wall", [np.s_[:, MIDDLE + 3], np.s_[MIDDLE - 3, :]])
def test_a_stamp_does_not_reach_through_a_wall(wall):
    flags = np.full((SIDE, SIDE), FREE)
    flags[wall] = WALL
    rows, columns = np.indices(flags.shape)
    near_side = columns < MIDDLE + 3 if wall[0] == slice(None) else rows > MIDDLE - 3
    place = MIDDLE + 0.375
    taken = sum(int(line).bit_count() for line in stamp_at(filled(flags), place, place))
    assert taken == (disc(place, place) & near_side).sum() < disc(place, place).sum()
