"""The bit boards of the sweep planner, against plain arrays."""

import numpy as np
import pytest
from scipy import ndimage

from coverdrone.core.grid import BLOCKED, VISITED, Grid
from coverdrone.onboard.flight import bitboard
from coverdrone.onboard.flight.bitboard import MARGIN, NEAR_WALLS, OPEN, SIDE
from coverdrone.onboard.flight.mapping import FREE, WALL

RADIUS, MIDDLE = 5.35, SIDE // 2


def filled(flags):
    board, cells = bitboard.build_board(RADIUS * len(flags) / SIDE), np.zeros(1 << 16, np.uint16)
    cells[: flags.size] = flags.ravel()
    bitboard.fill(board, Grid(cells, len(flags)), 0)
    return board


def unpacked(layer):
    return layer[:, None] >> np.arange(SIDE) & 1 > 0


def outline(is_open):
    straight = sum(np.diff(is_open, axis=axis).sum() for axis in (0, 1))
    diagonal = (is_open[1:, 1:] != is_open[:-1, :-1]).sum() + (is_open[1:, :-1] != is_open[:-1, 1:]).sum()
    return (straight + diagonal / np.sqrt(2)) / 2


def pieces_less_holes(is_open):
    return ndimage.label(is_open)[1] - ndimage.label(~np.pad(is_open, 1), np.ones((3, 3)))[1]


def disc(x, y):
    rows, columns = np.indices((SIDE, SIDE)) + 0.5
    return np.hypot(columns - x, rows - y) <= RADIUS


def stamp_at(board, x, y):
    stamp = bitboard.blank_stamp()
    bitboard.lay_stamp(board, bitboard.draw_discs(RADIUS), x, y, stamp)
    return stamp


@pytest.mark.parametrize("seed", range(20))
def test_a_stamp_takes_the_cells_outline_and_pieces_that_plain_arrays_count(seed):
    rng = np.random.default_rng(seed)
    is_open, near_walls = rng.random((2, SIDE, SIDE)) < rng.choice([0.5, 0.95, 1])
    board = filled(FREE | np.where(is_open, 0, VISITED) | np.where(near_walls, BLOCKED, 0))
    later = rng.choice([MARGIN, *rng.integers(MARGIN, SIDE - MARGIN, 2), SIDE - MARGIN - 1], 2)
    earlier = np.clip(later + rng.integers(-9, 10, 2), MARGIN, SIDE - MARGIN - 1)
    subcell = (rng.integers(4, size=2) + 0.5) / 4
    bits, stamp = board.layers[OPEN].copy(), stamp_at(board, *later + subcell)
    before = unpacked(bits) & ~disc(*earlier + subcell)
    after = before & ~disc(*later + subcell)

    bitboard.wipe_stamp(bits, stamp_at(board, *earlier + subcell), *earlier)
    bite = bitboard.try_stamp(bits, stamp, *later)
    assert bite.cells == before.sum() - after.sum()
    assert bite.outline_cells == pytest.approx(outline(after) - outline(before))
    assert bite.pieces == pieces_less_holes(after) - pieces_less_holes(before)
    assert bitboard.count_under(bits, board.layers[NEAR_WALLS], stamp, *later) == (before & ~after & near_walls).sum()


def test_unseen_floor_is_open_and_the_way_to_open_floor_is_its_first_moment():
    flags = np.random.default_rng(0).choice([0, FREE, FREE | VISITED, BLOCKED], (SIDE, SIDE))
    flags[:24], flags[:, 48:] = FREE | VISITED, BLOCKED
    board, is_open = filled(flags), np.isin(flags, (0, FREE))
    assert (unpacked(board.layers[OPEN]) == is_open).all()
    north, east = (np.argwhere(is_open) + 0.5 - MIDDLE).sum(axis=0) / (SIDE**2 / 2 * SIDE / 4)
    assert bitboard.way_to_open_floor(board) == pytest.approx((east, north), abs=0.01)


@pytest.mark.parametrize("scale", [1, 2, 3])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_stamp_does_not_reach_through_a_thin_wall(axis, scale):
    flags = np.full((SIDE * scale, SIDE * scale), FREE)
    flags.swapaxes(0, axis)[(MIDDLE + 4) * scale - 1] = WALL  # between the samples of a coarse board
    near_side = np.indices((SIDE, SIDE))[axis] < MIDDLE + 3
    place = MIDDLE + 0.375
    taken = sum(int(line).bit_count() for line in stamp_at(filled(flags), place, place))
    assert taken == (disc(place, place) & near_side).sum() < disc(place, place).sum()
