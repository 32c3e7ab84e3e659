"""What is on a sheet, before its scale is known."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from coverdrone.core.errors import InputError
from coverdrone.core.numeric import Mask
from coverdrone.maps.drawing.morphology import Labels, counts, grown, pieces, spans_px, thick, without_strokes
from coverdrone.maps.drawing.sheet import Box, Sheet, rendered
from coverdrone.maps.regions import bounds

_GLANCE_PX = 1000  # along the longer side, which the other sizes are of too
_THICKEST_WALL_PX = 60
_THICKEST_FRAME_PX = 8
_FAINTEST_INK = 30
# Shares of the page's sides.
_FRAME_SHARE = 0.75
_PLAN_SHARE = 0.15
_RULE_SHARE = 0.02  # its thickness, if it is scanned askew


def trimmed(sheet: Sheet) -> tuple[Sheet, Box]:
    """The sheet without its frame and margins, and the box of its inkiest piece, which is likely the building."""
    page = sheet.box
    grey = rendered(sheet.render_walls or sheet.render, page, max(page.width, page.height) / _GLANCE_PX)
    darkness = without_strokes(np.pad(grey, 1, constant_values=grey.max()), _THICKEST_WALL_PX)[1:-1, 1:-1] - grey
    labels = pieces(darkness > min(_FAINTEST_INK, darkness.max() // 3))
    weights = np.bincount(labels.ravel(), darkness.ravel() * (labels.ravel() > 0)).astype(float)
    if not weights.any():
        raise InputError("nothing is drawn on it")
    is_frame = _frames(labels, weights) & (sheet.render_walls is None)
    frame = Image.fromarray(grown(is_frame[labels], 2)[::-1])
    paper = int(np.median(grey))

    def render(box: Box, size: tuple[int, int]) -> Image.Image:
        image = sheet.render(box, size)
        left, right = np.interp([box.west, box.east], [page.west, page.east], [0, frame.width])
        bottom, top = np.interp([box.south, box.north], [page.south, page.north], [frame.height, 0])
        image.paste(paper, mask=frame.resize(size, box=(left, top, right, bottom)))
        return image

    def box_of(mask: Mask, margin_px: int) -> Box:
        rows, columns = bounds(mask, margin_px)
        west, east = np.interp([columns.start, columns.stop], [0, mask.shape[1]], [page.west, page.east])
        south, north = np.interp([rows.start, rows.stop], [0, mask.shape[0]], [page.south, page.north])
        return Box(west, south, east, north)

    weights[is_frame] = 0
    return replace(sheet, box=box_of((weights > 0)[labels], 5), render=render), box_of(labels == weights.argmax(), 0)


def _frames(labels: Labels, weights: NDArray[np.float64]) -> Mask:
    """By label: rules across the page, and thin boxes round it, that stand clear of a plan."""
    drawn = labels > 0
    shares = spans_px(labels) / labels.shape
    narrow, wide = shares.min(axis=1), shares.max(axis=1)
    is_thin = counts(labels, thick(drawn, _THICKEST_FRAME_PX)) < counts(labels) / 3
    is_rule = is_thin & (wide > _FRAME_SHARE) & (narrow < _RULE_SHARE)
    is_box = is_thin & (narrow > _FRAME_SHARE)
    # A hall's own wall is a thin box too, but what stands in a hall is slim, solid or plainer than the wall.
    outlines = counts(labels, drawn & grown(~drawn, 1))
    is_plan = ~is_box & (narrow > _PLAN_SHARE) & (counts(labels) < shares.prod(axis=1) * labels.size / 2)
    is_box &= outlines < 2 * outlines[is_plan].sum()
    plan = labels[bounds(labels == np.where(is_box | is_rule, 0, weights).argmax())]
    return np.asarray((is_rule | is_box) & (np.bincount(plan.ravel(), minlength=len(weights)) == 0))
