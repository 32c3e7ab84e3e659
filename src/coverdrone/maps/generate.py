"""Random floor plans, for training and for choosing between ideas."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from coverdrone.maps.plan import FloorPlan

Kind = Literal[
    "open", "obstacles", "corridors", "rooms", "scanned", "home", "furnished",
    "posts", "legs", "passages", "hall", "offices", "storey", "apartment",
]  # fmt: skip
Cells = NDArray[np.bool_]

# Separate streams, so that no training seed can produce a validation map.
_TRAINING_STREAM, _VALIDATION_STREAM, _FRESH_STREAM = range(3)


def _box(rows: int, columns: int) -> Cells:
    return np.pad(np.ones((rows - 2, columns - 2), dtype=bool), 1)


def _block(free: Cells, rng: np.random.Generator, rows: int, columns: int) -> None:
    y, x = (rng.integers(max(1, side - size)) for side, size in zip(free.shape, (rows, columns), strict=True))
    free[y : y + rows, x : x + columns] = False


def _open(rng: np.random.Generator, rows: int, columns: int) -> Cells:
    # Always notched: a plain box would be one of the scoring maps.
    free = _box(rows, columns)
    free[: rng.integers(2, rows // 4), : rng.integers(2, columns // 4)] = False
    return free[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])]


def _obstacles(rng: np.random.Generator, rows: int, columns: int) -> Cells:
    free = _box(rows, columns)
    for _ in range(1 + round(rng.uniform(2, 11) * free.size / 4096)):
        _block(free, rng, *rng.integers(2, 8, size=2))
    for _ in range(rng.integers(3)):
        _block(free, rng, *rng.permutation([1, int(rng.integers(6, max(7, min(rows, columns) // 2)))]))
    return free


def _corridors(rng: np.random.Generator, rows: int, columns: int) -> Cells:
    free = _box(rows, columns)
    lanes = free if rng.random() < 0.5 else free.T
    width = rng.integers(8, 24)
    for number, y in enumerate(range(width, len(lanes) - 5, width)):
        gap = 1 + rng.integers(4, 11)
        lanes[y, slice(gap, None) if number % 2 else slice(None, -gap)] = False
    return free


def _divide(
    room: Cells, rng: np.random.Generator, narrowest: int, door: tuple[int, int], wall: int, spared: float = 0.25
) -> None:
    """Cut a view of the plan in two with a wall that has a door, then cut the halves. Some small ones are `spared`."""
    room = room if room.shape[0] * rng.uniform(0.8, 1.25) > room.shape[1] else room.T
    length, width = room.shape
    if length <= 2 * narrowest + wall or (length < 4 * narrowest and rng.random() < spared):
        return
    y = rng.integers(narrowest, length - narrowest - wall + 1)
    door_cells = min(rng.integers(*door), width)
    x = rng.integers(width - door_cells + 1)
    room[y : y + wall, :x] = room[y : y + wall, x + door_cells :] = False
    for half in room[:y], room[y + wall :]:
        _divide(half, rng, narrowest, door, wall, spared)


def _rooms(rng: np.random.Generator, rows: int, columns: int) -> Cells:
    free = _box(rows, columns)
    _divide(free[1:-1, 1:-1], rng, narrowest=int(rng.integers(8, 13)), door=(4, 9), wall=1)
    return free


def _cluttered_rooms(rng: np.random.Generator, rows: int, columns: int) -> Cells:
    free = _box(rows, columns)
    _divide(free[1:-1, 1:-1], rng, narrowest=int(rng.integers(20, 45)), door=(8, 16), wall=2)
    for _ in range(round(rng.uniform(2, 8) * free.size / 10_000)):
        _block(free, rng, *rng.integers(4, 18, size=2))
    for _ in range(round(rng.uniform(0, 40) * free.size / 10_000)):
        _block(free, rng, *rng.integers(1, 3, size=2))
    return free


def _scanned(rng: np.random.Generator, rows: int, columns: int) -> Cells:
    """A furnished building as a laser mapper saves it: thick ragged walls, table legs, often askew."""
    from scipy import ndimage

    free = _cluttered_rooms(rng, rows, columns)
    free = ndimage.rotate(free, rng.choice([0, rng.normal(0, 2), rng.uniform(0, 90)]), order=0, reshape=False)
    return _ragged(free, rng)


def _ragged(free: Cells, rng: np.random.Generator) -> Cells:
    from scipy import ndimage

    return free & (ndimage.binary_erosion(free) | (rng.random(free.shape) > rng.uniform(0, 0.3)))


def _flat(rng: np.random.Generator, rows: int, columns: int, has_large_rooms: bool = True) -> Cells:
    from scipy import ndimage

    while True:  # until no wall runs into a door
        free = _box(rows, columns)
        narrowest = int(rng.integers(18, 30 if has_large_rooms else 24))
        _divide(free[1:-1, 1:-1], rng, narrowest, door=(8, 12), wall=1, spared=0.25 * has_large_rooms)
        if ndimage.label(ndimage.minimum_filter(free, 7))[1] <= 1:
            break
    for _ in range(round(rng.uniform(2, 7) * free.size / 10_000)):
        _block(free, rng, *rng.integers(1, 10, size=2))
    return free


def _askew(free: Cells, rng: np.random.Generator) -> Cells:
    from scipy import ndimage

    return ndimage.rotate(free * 1.0, rng.uniform(0, 90), order=1) > 0.6 if rng.random() < 0.4 else free


def _home(rng: np.random.Generator, rows: int, columns: int) -> Cells:
    """A flat with thin walls, doors that a drone fits through and a little furniture, often askew."""
    return _askew(_flat(rng, rows, columns), rng)


def _apartment(rng: np.random.Generator, rows: int, columns: int) -> Cells:
    """A home of small rooms alone, whose doors decide the way round it."""
    return _askew(_flat(rng, rows, columns, has_large_rooms=False), rng)


def _furnished(rng: np.random.Generator, rows: int, columns: int) -> Cells:
    """A home with ragged walls, and the four legs of each table and chair."""
    free = _ragged(_flat(rng, rows, columns), rng)
    for _ in range(round(rng.uniform(4, 14) * free.size / 10_000)):
        (height, width), row, column = rng.integers(4, 14, size=2), rng.integers(rows), rng.integers(columns)
        free[row : row + height + 1 : height, column : column + width + 1 : width] = False
    return _askew(free, rng)


def _posts(rng: np.random.Generator, rows: int, columns: int) -> Cells:
    """A room with posts one cell thick: scattered, and half the time in a row too close to fly through."""
    free = _box(rows, columns)
    for _ in range(round(rng.uniform(10, 45) * free.size / 10_000)):
        _block(free, rng, 1, 1)
    if rng.random() < 0.5:
        free[rng.integers(1, 4) :: rng.integers(3, 6), rng.integers(2 * columns // 3, columns - 5)] = False
    return _askew(free, rng)


def _legs(rng: np.random.Generator, rows: int, columns: int) -> Cells:
    """A room with legs across each corner, whose gaps a drone only just fits through."""
    free = _box(rows, columns)
    for corner in free, free[::-1], free[:, ::-1], free[::-1, ::-1]:
        row, column = rng.integers(6, 9, size=2)
        corner[row, column] = corner[row + rng.integers(4, 8), column + rng.integers(-1, 2)] = False
    return _askew(free, rng)


def _passages(rng: np.random.Generator, rows: int, columns: int) -> Cells:
    """Long bare corridors: one alone, or up to four that cross."""
    free = np.zeros((rows, columns), dtype=bool)
    for number in range(rng.integers(1, 5)):
        lanes, width = free.T if number % 2 else free, rng.integers(12, 21)
        first = rng.integers(1, len(lanes) - width)
        lanes[first : first + width, 1:-1] = True
    return free


def _hall(rng: np.random.Generator, rows: int, columns: int) -> Cells:
    """An open floor whose walls are mostly out of sight, half the time with a grid of pillars."""
    free = _box(rows, columns)
    if rng.random() < 0.5:
        bay, pillar = rng.integers(50, 80), rng.integers(3, 6)
        free[np.ix_(*(np.arange(side) % bay >= bay - pillar for side in free.shape))] = False
    return _askew(free, rng)


def _offices(rng: np.random.Generator, rows: int, columns: int) -> Cells:
    """A building too large for one battery: blocks of furnished rooms, between corridors."""
    block, corridor = int(rng.integers(90, 160)), int(rng.integers(15, 26))
    pitch = block + corridor
    free = _box(round(rows / pitch) * pitch + corridor, round(columns / pitch) * pitch + corridor)
    for row in range(corridor, free.shape[0], pitch):
        for column in range(corridor, free.shape[1], pitch):
            rooms = free[row : row + block, column : column + block]
            rooms[:] = _cluttered_rooms(rng, block, block)
            for side in rooms, rooms[::-1], rooms.T, rooms.T[::-1]:
                for door in rng.integers(1, block - 11, size=2):
                    side[0, door : door + 10] = True
    return _ragged(free, rng)


def _storey(rng: np.random.Generator, rows: int, columns: int) -> Cells:
    """A scanned, furnished or plain home, nearly twice as wide as the plans that it is mixed with."""
    generate = (_scanned, _scanned, _furnished, _home)[rng.integers(4)]
    return generate(rng, rows * 7 // 4, columns * 7 // 4)


_GENERATORS: dict[Kind, Callable[[np.random.Generator, int, int], Cells]] = {
    "open": _open,
    "obstacles": _obstacles,
    "corridors": _corridors,
    "rooms": _rooms,
    "scanned": _scanned,
    "home": _home,
    "furnished": _furnished,
    "posts": _posts,
    "legs": _legs,
    "passages": _passages,
    "hall": _hall,
    "offices": _offices,
    "storey": _storey,
    "apartment": _apartment,
}

_LAB: list[Kind] = ["obstacles", "corridors", "obstacles", "open", "obstacles"]
VALIDATION_SETS: dict[str, tuple[list[Kind], tuple[int, int], int]] = {
    # The kinds that take turns, the range of their sides in cells, and the seed.
    "all": ([each for open_kind in _LAB for each in (open_kind, "rooms")], (64, 64), 0),
    "lab": (_LAB, (64, 64), 0),
    "rooms": (["rooms"], (64, 64), 0),
    "buildings": (["scanned"], (70, 170), 1),
    "homes": (["home"], (60, 110), 2),
    "furnished": (["furnished"], (60, 110), 2),
    "posts": (["posts"], (45, 85), 3),
    "legs": (["legs"], (45, 85), 4),
    "passages": (["passages"], (300, 600), 5),
    "halls": (["hall"], (150, 250), 6),
    "apartments": (["apartment"], (60, 105), 8),
    "offices": (["offices"], (500, 1000), 7),
}


def generate_maps(
    kinds: Sequence[Kind], count: int, side_cells: tuple[int, int], seed: int, stream: int = _TRAINING_STREAM
) -> list[FloorPlan]:
    """`count` plans that take turns among `kinds`, with each side drawn from the closed range `side_cells`."""
    plans = []
    for number in range(count):
        rng = np.random.default_rng([stream, seed, number])
        kind = kinds[number % len(kinds)]
        rows, columns = rng.integers(*side_cells, size=2, endpoint=True)
        plans.append(FloorPlan.from_free(f"{kind}-{number}", _GENERATORS[kind](rng, rows, columns).copy()))
    return plans


def fresh_maps(kinds: Sequence[Kind], count: int, side_cells: tuple[int, int], seed: int) -> list[FloorPlan]:
    """Other plans from the distribution that `generate_maps` draws from."""
    return generate_maps(kinds, count, side_cells, seed, _FRESH_STREAM)


def validation_maps(name: str, count: int = 10) -> list[FloorPlan]:
    """Fixed plans of one of the `VALIDATION_SETS`, which no run trains on."""
    kinds, side_cells, seed = VALIDATION_SETS[name]
    return generate_maps(kinds, count, side_cells, seed, _VALIDATION_STREAM)
