"""Shapes in a mask. Every size here is in pixels."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from coverdrone.core.numeric import EIGHT_CONNECTED, Mask

Grey = NDArray[np.uint8]
Labels = NDArray[np.int32]
Level = TypeVar("Level", np.bool_, np.uint8, np.int32)


def grown(image: NDArray[Level], by_px: float) -> NDArray[Level]:
    """A dilation by a square."""
    return _swept(np.pad(image, round(by_px)), 2 * round(by_px) + 1, np.maximum)


def thick(image: NDArray[Level], width_px: float) -> NDArray[Level]:
    """The bright parts that a square of this width fits in: an opening."""
    side = max(1, round(width_px))
    return _swept(_swept(np.pad(image, side - 1, "edge"), side, np.minimum), side, np.maximum)


def without_strokes(grey: Grey, width_px: float) -> Grey:
    """The picture with all that is dark and thinner than this painted over: a closing."""
    return ~thick(~grey, width_px)


def _swept(image: NDArray[Level], side: int, merge: np.ufunc) -> NDArray[Level]:
    """The least or greatest of each whole square. Doubling the reach is several times quicker than SciPy's filters."""
    reach = 1
    while reach < side:
        step = min(reach, side - reach)
        image = merge(image[step:], image[:-step])
        image = merge(image[:, step:], image[:, :-step])
        reach += step
    return image


def pieces(mask: Mask, *, corners_join: bool = True) -> Labels:
    """The connected pieces, numbered from 1."""
    return np.asarray(ndimage.label(mask, EIGHT_CONNECTED if corners_join else None)[0], np.int32)


def counts(labels: Labels, where: Mask | None = None) -> NDArray[np.intp]:
    """Pixels by label, with none for the label 0."""
    found = np.bincount(labels[labels > 0 if where is None else where], minlength=labels.max() + 1)
    found[0] = 0
    return found


def spans_px(labels: Labels) -> NDArray[np.intp]:
    """The height and width of each label's box."""
    boxes = ndimage.find_objects(labels)
    return np.array([(0, 0), *((rows.stop - rows.start, columns.stop - columns.start) for rows, columns in boxes)])


def joined_to(mask: Mask, seeds: Mask) -> Mask:
    """The pieces of a mask that hold a seed."""
    labels = pieces(mask)
    return (counts(labels, seeds) > 0)[labels]


def pooled(mask: Mask, step: int) -> Mask:
    """Blocks of step × step pixels, true where any pixel is."""
    return _swept(np.pad(mask, (0, step - 1)), step, np.maximum)[::step, ::step]


def unpooled(blocks: Mask, step: int, shape: tuple[int, ...]) -> Mask:
    return blocks.repeat(step, axis=1).repeat(step, axis=0)[: shape[0], : shape[1]]
