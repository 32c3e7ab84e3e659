"""Which of a drawing's ink is wall.

Walls are drawn solid, hollow (two lines, with hatching or nothing between them) or as single lines. The boldest of
these styles that encloses the building is taken.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from coverdrone.maps.drawing.lines import bridges, directions_met, straight_runs
from coverdrone.maps.drawing.morphology import (
    Grey,
    Mask,
    counts,
    grown,
    joined_to,
    pieces,
    pooled,
    spans_px,
    thick,
    without_strokes,
)

_THINNEST_WALL_M = 0.075
_THINNEST_PARTITION_M = 0.04  # which must also be long, straight and bolder than the drawing's lines
_THICKEST_PARTITION_M = 0.26
_THICKEST_WALL_M = 0.7
_WIDEST_PIER_M = 2.5  # a chimney breast or a core, which is told from a dark floor by its tone
_WIDEST_CAVITY_M = 0.42  # between a wall's two lines; a kitchen counter is deeper
_WIDEST_HATCH_M = 0.14  # a floor tile is wider
_WIDEST_WINDOW_M = 4.0
_SHORTEST_WALL_M = 0.45  # beside a window or a door
_LONGEST_LEAF_M = 1.25  # of a door
_LONGEST_LABEL_M = 2.5
_SMALLEST_COLUMN_M = 0.24  # the stroke of a bold letter is thinner
_FAINTEST_LINE = 32  # of 255, against the floor round it; noise and JPEG's ripples stay below
_FAINTEST_WALL = 40
_DARK = 100
_BLACK = 170


@dataclass(frozen=True)
class Walls:
    style: str
    ink: Mask  # all but what stands alone and is small
    fabric: Mask  # the walls that are drawn in that style
    windows: Mask  # and doors with a threshold, which look the same
    partitions: Mask  # lighter than the fabric, so they may be furniture
    openings: Mask  # from the end of one wall to the next, whatever is drawn there

    @cached_property
    def all(self) -> Mask:
        return self.fabric | self.windows | self.partitions


def find_walls(grey: Grey, pixel_m: float, known: Mask | None) -> Walls:
    """`known` holds the lines that the file itself names as walls, if it does."""
    floor = without_strokes(grey, _THICKEST_WALL_M / pixel_m)
    contrast = (255 - grey.astype(np.uint16) * 255 // np.maximum(floor, 1)).astype(np.uint8)
    # A blurred line is as wide as where it has half its darkness.
    lines = (contrast > _FAINTEST_LINE) & (contrast >= grown(contrast, 1) // 2)
    tone = _wall_tone(grey, floor, pixel_m)
    dark = _strokes(grey, floor, tone, _THINNEST_WALL_M / pixel_m) | _piers(grey, tone, pixel_m)
    ink = _without_labels(lines | dark, dark, pixel_m)
    bands = _bands(ink, pixel_m)
    nothing = np.zeros_like(ink)

    def walls(style: str, fabric: Mask, partitions: Mask = nothing) -> Walls:
        openings, windows = _openings(fabric, bands, pixel_m)
        return Walls(style, ink, fabric, windows, partitions & ~windows, openings)

    if known is not None:
        return walls("named by layer", _filled(known, pixel_m))
    hollow = _hollow_walls(bands, pixel_m)
    hollow_m2 = _enclosed_m2(hollow | dark & ink, pixel_m)
    least_m2 = 0.15 * _enclosed_m2(ink, pixel_m)

    tinted = thick(contrast, _THINNEST_WALL_M / pixel_m) > _FAINTEST_WALL
    for strokes in dark & ink, (dark | tinted) & ink:
        solid = _long(strokes, _SHORTEST_WALL_M / pixel_m) | thick(strokes, _SMALLEST_COLUMN_M / pixel_m)
        if _enclosed_m2(solid, pixel_m) > max(0.4 * hollow_m2, least_m2) and not _is_pen(solid, hollow, pixel_m):
            return walls("solid", solid, _partitions(solid, ink, contrast, bands, pixel_m))
    if hollow_m2 <= least_m2:
        return walls("single lines", straight_runs(grown(ink, 1), _LONGEST_LEAF_M / pixel_m))
    weight = grown(ndimage.uniform_filter(contrast, 3), 1)
    for share in 0.75, 0.5:  # walls are drawn with a heavier pen than furniture and tiles
        heavy = _hollow_walls(_bands(ink & (weight > share * np.percentile(weight[ink], 70)), pixel_m), pixel_m)
        if _enclosed_m2(heavy, pixel_m) > 0.6 * hollow_m2 and _outline_px(heavy) > 0.7 * _outline_px(hollow):
            return walls("hollow", heavy)
    return walls("hollow", hollow)


def _is_pen(solid: Mask, hollow: Mask, pixel_m: float) -> bool:
    """Whether these strokes are only the two heavy lines of hollow walls."""
    is_thin = np.count_nonzero(thick(solid, 1.5 * _THINNEST_WALL_M / pixel_m)) < 0.5 * np.count_nonzero(solid)
    return bool(is_thin and np.count_nonzero(hollow & grown(solid, 0.15 / pixel_m)) > 1.8 * np.count_nonzero(solid))


def _outline_px(mask: Mask) -> int:
    return sum(int(np.count_nonzero(np.diff(mask, axis=axis))) for axis in (0, 1))


def _partitions(solid: Mask, ink: Mask, contrast: Grey, bands: Mask, pixel_m: float) -> Mask:
    """Among solid walls, a bold or double line is furniture, unless it is long and stands out from a wall."""
    line_px = _line_weight_px(contrast, ink & ~grown(solid, 2))
    bold = ink & (thick(contrast, max(_THINNEST_PARTITION_M / pixel_m, 1.5 * line_px + 0.5)) > _BLACK)
    double = thick(bands & ~solid & ~thick(bands, _THICKEST_PARTITION_M / pixel_m), _THINNEST_WALL_M / pixel_m)
    runs = straight_runs((bold | double) & ~solid, _LONGEST_LEAF_M / pixel_m)
    standing_out = straight_runs(runs & ~grown(solid, _WIDEST_CAVITY_M / pixel_m), _SHORTEST_WALL_M / pixel_m)
    return joined_to(runs & grown(standing_out, _THICKEST_WALL_M / pixel_m), grown(solid, 3))


def _openings(fabric: Mask, bands: Mask, pixel_m: float) -> tuple[Mask, Mask]:
    openings, windows = bridges(fabric, bands, _SHORTEST_WALL_M / pixel_m, _WIDEST_WINDOW_M / pixel_m)
    return thick(openings, 2), thick(windows, 2)


def _wall_tone(grey: Grey, floor: Grey, pixel_m: float) -> int:
    """The grey of most strokes that are as thick as a wall. The darker ones count for more."""
    strokes = without_strokes(grey, _THINNEST_WALL_M / pixel_m)
    depth = floor - strokes
    marked = depth > _FAINTEST_WALL
    weights = np.bincount(strokes[marked], depth[marked].astype(float) ** 2, 256).cumsum()
    return int(np.searchsorted(weights, 0.4 * weights[-1]))


def _strokes(grey: Grey, floor: Grey, tone: int, width_px: float) -> Mask:
    """What is at least this thick, and nearer to the walls' tone than to the floor's."""
    depth = floor.astype(np.int16) - without_strokes(grey, width_px)
    return (depth > _FAINTEST_WALL) & (5 * depth > 3 * (floor.astype(np.int16) - tone))


def _piers(grey: Grey, tone: int, pixel_m: float) -> Mask:
    blocks = thick((grey < tone + 25) & (tone < _DARK), _THICKEST_WALL_M / pixel_m)
    return grown(blocks & ~grown(thick(blocks, _WIDEST_PIER_M / pixel_m), 2), 1)


def _line_weight_px(contrast: Grey, lines: Mask) -> float:
    """How wide the thin lines would be if they were black."""
    return float(contrast[lines].sum() / 255 / max(1, _outline_px(lines) / 2))


def _long(mask: Mask, length_px: float) -> Mask:
    labels = pieces(mask)
    return np.take(spans_px(labels).max(axis=1) > length_px, labels)


def _without_labels(ink: Mask, dark: Mask, pixel_m: float) -> Mask:
    """Words and arrows stand alone and are short. So do columns, which are stout, and bits of wall, which are plain."""
    labels = pieces(ink)
    spans_m = spans_px(labels) * pixel_m
    is_long = spans_m.max(axis=1) > _LONGEST_LABEL_M
    is_stout = counts(labels, thick(dark, _SMALLEST_COLUMN_M / pixel_m)) * pixel_m**2 > 0.7 * spans_m.prod(axis=1)
    is_plain = counts(labels, straight_runs(ink & ~is_long[labels], 0.8 / pixel_m)) > 0.8 * counts(labels)
    return np.take(is_long | is_stout | is_plain, labels)


def _filled(ink: Mask, pixel_m: float) -> Mask:
    """The ink, and the blank in hollow walls, hatched walls and windows, which is narrow and shut in."""
    wide = thick(~ink, _WIDEST_CAVITY_M / pixel_m)
    narrow = ~ink & ~wide
    labels = pieces(narrow, corners_join=False)
    rim = counts(labels, narrow & grown(~narrow, 1))
    is_shut = counts(labels, narrow & grown(wide, 1)) <= 0.15 * rim
    is_hatch = counts(labels, thick(narrow, _WIDEST_HATCH_M / pixel_m)) == 0
    is_slim = rim**2 > 18 * counts(labels)  # a square's is 16, and that of one twice as long as wide 18
    is_cavity: Mask = is_shut & (is_hatch | is_slim)
    return ink | narrow & is_cavity[labels]


def _bands(ink: Mask, pixel_m: float) -> Mask:
    """What is as thick as a wall once it is filled in. Stairs, planks and other patterns are thicker."""
    filled = thick(_filled(ink, pixel_m), _THINNEST_WALL_M / pixel_m)
    return filled & ~thick(filled, 1.2 * _THICKEST_WALL_M / pixel_m)


def _hollow_walls(bands: Mask, pixel_m: float) -> Mask:
    """Long bands, and the short stout ones that join them or line up with them."""
    runs = straight_runs(bands, _LONGEST_LEAF_M / pixel_m)
    stout = thick(bands, 1.5 * _THINNEST_WALL_M / pixel_m)
    openings, _ = _openings(runs | stout, bands, pixel_m)
    return runs | stout & joined_to(runs | stout | openings, runs)


def _enclosed_m2(mask: Mask, pixel_m: float) -> float:
    step = round(0.2 / pixel_m)
    return float(np.count_nonzero(directions_met(pooled(mask, step)) >= 7)) * (step * pixel_m) ** 2
