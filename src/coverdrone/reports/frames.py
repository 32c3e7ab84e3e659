"""What the animations of a flight and of a job share: a floor beside its coverage curve, frame by frame."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from coverdrone.maps.plan import FloorPlan
from coverdrone.pilots.pilot import Pilot
from coverdrone.reports.drawing import GRID_COLOUR, INK, SIGNATURE, caption
from coverdrone.reports.table import pilot_label

CURVE_COLOUR = "#1f8a9e"
_FRAME_MS = 80
_LAST_FRAME_MS = 2500
# A flat fits in the least size. A larger plan grows until a wall is two pixels thick, or a screen is full.
_LEAST_INCHES = 6.4, 3.7
_MOST_INCHES = 11.0, 10.0
_INCHES_PER_M = 0.19
_CHART_INCHES = 3.0


class Panels:
    """The axes `floor` and `chart`. What stands still is drawn once, and each frame draws only what moves."""

    def __init__(self, plan: FloorPlan, pilot: Pilot[Any], margin_inches: float) -> None:
        """`margin_inches` is the height of the titles and the legend."""
        width_m, height_m = plan.size_m
        wide, high = _plan_inches(width_m, height_m)
        self.figure = Figure(figsize=(wide + _CHART_INCHES + 0.7, high + margin_inches))
        self._canvas = FigureCanvasAgg(self.figure)
        self.floor, self.chart = self.figure.subplots(1, 2, width_ratios=[wide, _CHART_INCHES])
        self.floor.set_title(f"{caption(plan.name)}, {width_m:.1f} × {height_m:.1f} m", loc="left", color=INK)
        self.chart.set_title(caption(pilot_label(pilot)), loc="left", color=INK, wrap=True)
        self.chart.set(ylim=(0, 102), ylabel="coverage (%)", box_aspect=1, anchor="N")
        self.chart.grid(color=GRID_COLOUR)

    def lay_floor(self, pixels: NDArray[np.uint8], width_m: float, height_m: float, **style: Any) -> AxesImage:
        image: AxesImage = self.floor.imshow(pixels, origin="lower", extent=(0, width_m, 0, height_m), **style)
        self.floor.set(autoscale_on=False, xticks=[], yticks=[], frame_on=False)
        return image

    def draw_all_but(self, moving: Sequence[Artist]) -> None:
        self._moving = moving
        for artist in moving:
            artist.set_visible(False)
        self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(self.figure.bbox)

    def frame(self) -> Image.Image:
        self._canvas.restore_region(self._background)
        for artist in self._moving:
            artist.set_visible(True)
            self.figure.draw_artist(artist)
        return Image.fromarray(np.asarray(self._canvas.buffer_rgba())).convert("RGB")


def _plan_inches(width_m: float, height_m: float) -> tuple[float, float]:
    size_m = np.array([width_m, height_m])
    inches_per_m = np.clip(_INCHES_PER_M, min(_LEAST_INCHES / size_m), min(_MOST_INCHES / size_m))
    return max(inches_per_m * width_m, 3.2), max(inches_per_m * height_m, _LEAST_INCHES[1])


def signed_png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    signed = PngInfo()
    signed.add_text("Software", SIGNATURE)
    image.save(file, "PNG", pnginfo=signed)
    return file.getvalue()


def gif(frame_at: Callable[[int], Image.Image], moments: Sequence[int]) -> bytes:
    # One palette for all, so that the file stores only what changes from frame to frame.
    samples = np.vstack([np.asarray(frame_at(moments[len(moments) * part // 4 - 1])) for part in range(1, 5)])
    palette = Image.fromarray(samples).quantize(192, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame_at(moment).quantize(palette=palette, dither=Image.Dither.NONE) for moment in moments)
    durations = [_FRAME_MS] * len(rest) + [_LAST_FRAME_MS]
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, comment=SIGNATURE)
    return file.getvalue()
