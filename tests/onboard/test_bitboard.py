"""The bit boards of the sweep planner, against plain arrays."""

import numpy as np
import pytest
from scipy import ndimage

from coverdrone.core.grid import BLOCKED, VISITED, Grid
from coverdrone.onboard.flight import bitboard
from coverdrone.onboard.flight.bitboard import CORE, MARGIN, NEAR_WALLS, OPEN, SIDE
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


def disc(x, y, radius=RADIUS):
    rows, columns = np.indices((SIDE, SIDE)) + 0.5
    return np.hypot(columns - x, rows - y) <= radius


def stamps_at(board, x, y):
    stamps = bitboard.blank_stamps()
    bitboard.lay_stamps(board, bitboard.draw_discs(RADIUS), x, y, stamps)
    return stamps


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize(("layer", "radius"), [(OPEN, RADIUS), (CORE, RADIUS + 2)])
def test_a_stamp_takes_the_cells_outline_and_pieces_that_plain_arrays_count(seed, layer, radius):
    rng = np.random.default_rng(seed)
    is_open, near_walls = rng.random((2, SIDE, SIDE)) < rng.choice([0.5, 0.95, 1])
    board = filled(FREE | np.where(is_open, 0, VISITED) | np.where(near_walls, BLOCKED, 0))
    later = rng.choice([MARGIN, *rng.integers(MARGIN, SIDE - MARGIN, 2), SIDE - MARGIN - 1], 2)
    earlier = np.clip(later + rng.integers(-9, 10, 2), MARGIN, SIDE - MARGIN - 1)
    subcell = (rng.integers(4, size=2) + 0.5) / 4
    bits, stamp = board.layers[layer].copy(), stamps_at(board, *later + subcell)[layer]
    before = unpacked(bits) & ~disc(*earlier + subcell, radius)
    after = before & ~disc(*later + subcell, radius)

    bitboard.wipe_stamp(bits, stamps_at(board, *earlier + subcell)[layer], *earlier)
    bite = bitboard.try_stamp(bits, stamp, *later)
    assert bite.cells == before.sum() - after.sum()
    assert bite.outline_cells == pytest.approx(outline(after) - outline(before))
    assert bite.pieces == pieces_less_holes(after) - pieces_less_holes(before)
    assert bitboard.count_under(bits, board.layers[NEAR_WALLS], stamp, *later) == (before & ~after & near_walls).sum()


def test_unseen_floor_is_open_and_the_core_is_the_open_floor_eroded():
    flags = np.random.default_rng(0).choice([0, FREE, FREE | VISITED, BLOCKED], (SIDE, SIDE), p=[0.5, 0.47, 0.02, 0.01])
    layers, is_open, inner = filled(flags).layers, np.isin(flags, (0, FREE)), np.s_[2:-2, 2:-2]
    assert (unpacked(layers[OPEN]) == is_open).all()
    eroded = ndimage.binary_erosion(is_open, np.hypot(*np.mgrid[-2:3, -2:3]) < 2.5)
    assert (unpacked(layers[CORE]) == eroded)[inner].all() and 0.2 < eroded.mean() < 0.8


@pytest.mark.parametrize("scale", [1, 2, 3])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_stamp_does_not_reach_through_a_thin_wall(axis, scale):
    flags = np.full((SIDE * scale, SIDE * scale), FREE)
    flags.swapaxes(0, axis)[(MIDDLE + 4) * scale - 1] = WALL  # between the samples of a coarse board
    near_side = np.indices((SIDE, SIDE))[axis] < MIDDLE + 3
    place = MIDDLE + 0.375
    taken = sum(int(line).bit_count() for line in stamps_at(filled(flags), place, place)[OPEN])
    assert taken == (disc(place, place) & near_side).sum() < disc(place, place).sum()
