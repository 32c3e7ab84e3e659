"""Which of a drawing's ink is wall.

Walls are drawn solid, hollow (two lines, with hatching or nothing between them) or as single lines. The boldest of
these styles that encloses the building is taken.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import ndimage

from coverdrone.core.numeric import Mask
from coverdrone.core.units import CELL_M
from coverdrone.maps.drawing.lines import bridges, directions_met, straight_runs
from coverdrone.maps.drawing.morphology import (
    Grey,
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
_STOUT_M = 0.11  # thicker than any pen
_WIDEST_BAND_M = 0.84  # stairs, planks and other patterns are wider
_LONGEST_LETTER_M = 0.8

# Grey levels, of 255.
_FAINTEST_LINE = 32  # against the floor round it; noise and JPEG's ripples stay below
_FAINTEST_WALL = 40
_BLACK_LINE = 170
_DARK = 100  # walls lighter than this have the tone of some floors
_SAME_TONE = 25

_WALL_TONE_QUANTILE = 0.4
_WALL_DEPTH_SHARE = 0.6  # of the way from the floor's tone to the walls'
_OF_ALL_BANDS = 0.3  # the least that solid walls enclose; railings, decks and chains of dimensions enclose more
_OF_ALL_INK = 0.15  # the least that any walls enclose; dimension lines and plots enclose far more
_WALL_PEN_PERCENTILE = 70
_PEN_SHARES = (0.75, 0.5)  # of the walls' pen, below which a line may be furniture or a tile
_MOST = 0.7
_LEAKY_RIM = 0.15  # of a cavity, where its wall's end is left open
_BOLD = 1.5  # times the drawing's thin lines

Style = Literal["solid", "hollow", "single lines", "named by layer"]


@dataclass(frozen=True)
class Walls:
    style: Style
    ink: Mask  # all but what stands alone and is small
    bands: Mask  # all that is as thick as a wall, such as glazing and railings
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
    dark = _dark_strokes(grey, floor, pixel_m)
    ink = _without_labels((contrast > _FAINTEST_LINE) | dark, dark, pixel_m)
    ink &= (contrast >= grown(contrast, 1) // 2) | dark  # a blurred line is as wide as where it has half its darkness
    filled = _filled(ink, pixel_m)
    bands = _bands(filled, pixel_m)

    if known is None:
        style, fabric = _boldest_style(dark & ink, ink, contrast, bands, pixel_m)
    else:
        style, fabric = "named by layer", _named_walls(known, pixel_m)
    openings, windows = _openings(fabric, (bands, thick(filled, _THINNEST_WALL_M / pixel_m)), pixel_m)
    partitions = _partitions(fabric, ink, contrast, bands, pixel_m) if style == "solid" else np.zeros_like(ink)
    return Walls(style, ink, bands, fabric, windows, partitions & ~windows, openings)


def _boldest_style(dark: Mask, ink: Mask, contrast: Grey, bands: Mask, pixel_m: float) -> tuple[Style, Mask]:
    hollow = _hollow_walls(bands, pixel_m)
    hollow_m2 = _enclosed_m2(hollow | dark, pixel_m)
    least_m2 = _OF_ALL_INK * _enclosed_m2(ink, pixel_m)
    tinted = ink & (thick(contrast, _THINNEST_WALL_M / pixel_m) > _FAINTEST_WALL)
    for strokes in dark, dark | tinted:
        solid = _long(strokes, _SHORTEST_WALL_M / pixel_m) | thick(strokes, _SMALLEST_COLUMN_M / pixel_m)
        encloses = _enclosed_m2(solid, pixel_m) > max(_OF_ALL_BANDS * hollow_m2, least_m2)
        if encloses and not _is_heavy_pen(solid, hollow, pixel_m):
            return "solid", solid
    weight = grown(ndimage.uniform_filter(contrast, 3), 1)
    for share in _PEN_SHARES if ink.any() else ():
        heavy_ink = ink & (weight > share * np.percentile(weight[ink], _WALL_PEN_PERCENTILE))
        heavy = _hollow_walls(_bands(_filled(heavy_ink, pixel_m), pixel_m), pixel_m)
        encloses = _enclosed_m2(heavy, pixel_m) > max(_MOST * hollow_m2, least_m2)
        if encloses and _outline_px(heavy) > _MOST * _outline_px(hollow):
            return "hollow", heavy
    if hollow_m2 > least_m2:
        return "hollow", hollow
    return "single lines", straight_runs(grown(ink, 1), _LONGEST_LEAF_M / pixel_m)


def _named_walls(lines: Mask, pixel_m: float) -> Mask:
    """A window that is drawn as one line takes up its wall's whole thickness."""
    filled = _filled(lines, pixel_m)
    stout = thick(filled, _THINNEST_WALL_M / pixel_m)
    glazing = grown(filled & ~grown(stout, 1), _WIDEST_CAVITY_M / 2 / pixel_m)
    return filled | _openings(stout, (glazing, glazing), pixel_m)[1]


def _is_heavy_pen(solid: Mask, hollow: Mask, pixel_m: float) -> bool:
    """Whether these strokes are only the two lines of hollow walls: mostly thin, with as much again between them."""
    solid_px = np.count_nonzero(solid)
    stout_px = np.count_nonzero(thick(solid, _STOUT_M / pixel_m))
    between_px = np.count_nonzero(hollow & ~solid & grown(solid, _STOUT_M / pixel_m))
    return bool(stout_px < solid_px / 2 and between_px > _MOST * solid_px)


def _outline_px(mask: Mask) -> int:
    return sum(int(np.count_nonzero(np.diff(mask, axis=axis))) for axis in (0, 1))


def _partitions(solid: Mask, ink: Mask, contrast: Grey, bands: Mask, pixel_m: float) -> Mask:
    """Among solid walls, a bold or double line is furniture, unless it is long and stands out from a wall."""
    line_px = _line_weight_px(contrast, ink & ~grown(solid, 2))
    bold = ink & (thick(contrast, max(_THINNEST_PARTITION_M / pixel_m, _BOLD * line_px + 0.5)) > _BLACK_LINE)
    double = thick(bands & ~solid & ~thick(bands, _THICKEST_PARTITION_M / pixel_m), _THINNEST_WALL_M / pixel_m)
    runs = straight_runs((bold | double) & ~solid, _LONGEST_LEAF_M / pixel_m)
    standing_out = straight_runs(runs & ~grown(solid, _WIDEST_CAVITY_M / pixel_m), _SHORTEST_WALL_M / pixel_m)
    return joined_to(runs & grown(standing_out, _THICKEST_WALL_M / pixel_m), grown(solid, 3))


def _openings(fabric: Mask, fillings: tuple[Mask, Mask], pixel_m: float) -> tuple[Mask, Mask]:
    return bridges(fabric, _SHORTEST_WALL_M / pixel_m, _WIDEST_WINDOW_M / pixel_m, fillings)


def _dark_strokes(grey: Grey, floor: Grey, pixel_m: float) -> Mask:
    """What is as thick as a wall, and near to the tone of most such strokes. In that, darker ones count for more."""
    strokes = without_strokes(grey, _THINNEST_WALL_M / pixel_m)
    depth = floor.astype(np.int16) - strokes
    marked = depth > _FAINTEST_WALL
    weights = np.bincount(strokes[marked], depth[marked].astype(float) ** 2, 256).cumsum()
    tone = int(np.searchsorted(weights, _WALL_TONE_QUANTILE * weights[-1]))
    dark: Mask = marked & (depth > np.float32(_WALL_DEPTH_SHARE) * (floor.astype(np.int16) - tone))
    if tone >= _DARK:
        return dark
    blocks = thick(grey < tone + _SAME_TONE, _THICKEST_WALL_M / pixel_m)
    return dark | grown(blocks & ~grown(thick(blocks, _WIDEST_PIER_M / pixel_m), 2), 1)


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
    is_stout = counts(labels, thick(dark, _SMALLEST_COLUMN_M / pixel_m)) * pixel_m**2 > _MOST * spans_m.prod(axis=1)
    is_plain = counts(labels, straight_runs(ink & ~is_long[labels], _LONGEST_LETTER_M / pixel_m)) > _MOST * counts(
        labels
    )
    return np.take(is_long | is_stout | is_plain, labels)


def _filled(ink: Mask, pixel_m: float) -> Mask:
    """The ink, and the blank in hollow walls, hatched walls and windows, which is narrow and shut in."""
    wide = thick(~ink, _WIDEST_CAVITY_M / pixel_m)
    narrow = ~ink & ~wide
    labels = pieces(narrow, corners_join=False)
    rim = counts(labels, narrow & grown(~narrow, 1))
    is_shut = counts(labels, narrow & grown(wide, 1)) <= _LEAKY_RIM * rim
    is_hatch = counts(labels, thick(narrow, _WIDEST_HATCH_M / pixel_m)) == 0
    is_slim = rim**2 > 18 * counts(labels)  # a square's is 16, and that of one twice as long as wide 18
    is_cavity: Mask = is_shut & (is_hatch | is_slim)
    return ink | narrow & is_cavity[labels]


def _bands(filled: Mask, pixel_m: float) -> Mask:
    """What is as thick as a wall, and no thicker."""
    return thick(filled, _THINNEST_WALL_M / pixel_m) & ~thick(filled, _WIDEST_BAND_M / pixel_m)


def _hollow_walls(bands: Mask, pixel_m: float) -> Mask:
    """Long bands, and the short stout ones that join them or line up with them."""
    runs = straight_runs(bands, _LONGEST_LEAF_M / pixel_m)
    stout = thick(bands, _STOUT_M / pixel_m)
    openings, _ = _openings(runs | stout, (bands, bands), pixel_m)
    return runs | stout & joined_to(runs | stout | openings, runs)


def _enclosed_m2(mask: Mask, pixel_m: float) -> float:
    """The area that has the mask in all directions, or all but one."""
    step = round(2 * CELL_M / pixel_m)
    return float(np.count_nonzero(directions_met(pooled(mask, step)) >= 7)) * (step * pixel_m) ** 2
