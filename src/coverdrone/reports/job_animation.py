"""A simulated job as an animation or a picture: what each sortie covers, the drones, and the coverage curve."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray
from PIL import Image

from coverdrone.core.drone import TICK_S
from coverdrone.core.grid import BLOCKED
from coverdrone.core.units import CELL_M
from coverdrone.evaluation.jobs import JobResult
from coverdrone.maps.plan import FloorPlan
from coverdrone.pilots.pilot import Pilot
from coverdrone.reports.drawing import INK, house_style, rgba_bytes
from coverdrone.reports.frames import CURVE_COLOUR, Panels, gif, signed_png
from coverdrone.world.flight.floor import covered_from

_FRAMES = 120
_TRAIL_TICKS = 100
_SORTIE_COLOURS = "#8fd3c3", "#fdd49e", "#b3cde8", "#e5c1e0", "#d9e8a0"  # in turn
_DRONE_COLOURS = colormaps["Dark2"](range(8))


class _Moment(NamedTuple):
    sortie: int  # from 0
    tick: int  # of that sortie
    minutes: float  # aloft in all


class _Scene:
    def __init__(self, result: JobResult, truth: FloorPlan, pilot: Pilot[Any]) -> None:
        self._result = result
        self.moments = list(_moments(result))
        self._first_frames = _first_frames(result, truth, self.moments, pilot.settings.drone.footprint_m)
        counts = np.bincount(self._first_frames[result.covered], minlength=len(self.moments))
        self._percents = 100 * result.coverage * np.cumsum(counts) / max(counts.sum(), 1)
        sorties = np.array([moment.sortie for moment in self.moments] + [0])[self._first_frames]
        self._covered = rgba_bytes(_SORTIE_COLOURS)[sorties % len(_SORTIE_COLOURS)]
        self._bare = rgba_bytes((INK, "#ffffff"))[truth.region.astype(int)]

        self._panels = Panels(truth, pilot, margin_inches=0.7)
        self._image = self._panels.lay_floor(self._bare, *truth.size_m)
        floor, chart = self._panels.floor, self._panels.chart
        flights = result.sorties[0].flights
        self._trails = [
            floor.plot([], [], color=colour, linewidth=1.2, marker="o", markersize=6, markevery=[-1])[0]
            for colour in _DRONE_COLOURS[: len(flights)]
        ]
        (marks,) = floor.plot(*np.transpose([flight.trail[0, :2] for flight in flights]), "^", color=INK)
        self._panels.figure.legend([marks], ["take-off mark; each sortie has a colour"], loc="outside lower left")
        chart.set(xlim=(0, self.moments[-1].minutes), xlabel="minutes aloft")
        (self._curve,) = chart.plot([], [], color=CURVE_COLOUR, linewidth=2.2, clip_on=False)
        self._readout = chart.text(0.97, 0.04, "", transform=chart.transAxes, size=12, color=INK, ha="right")
        self._panels.draw_all_but([self._image, marks, *self._trails, self._curve, self._readout])

    def frame(self, number: int) -> Image.Image:
        sortie, tick, _ = self.moments[number]
        self._image.set_data(np.where((self._first_frames <= number)[..., None], self._covered, self._bare))
        for line, flight in zip(self._trails, self._result.sorties[sortie].flights, strict=True):
            line.set_data(*flight.trail[:tick][-_TRAIL_TICKS:, :2].T)
        minutes = [moment.minutes for moment in self.moments[: number + 1]]
        self._curve.set_data([0, *minutes], [0, *self._percents[: number + 1]])
        self._readout.set_text(
            f"sortie {sortie + 1}\n{self._percents[number]:.1f}% of {self._result.coverable_m2:,.0f} m²"
        )
        return self._panels.frame()


def _moments(result: JobResult) -> Iterator[_Moment]:
    """One for each frame. They are evenly spaced, and each sortie ends on one."""
    lengths = [max(len(flight.trail) for flight in sortie.flights) for sortie in result.sorties]
    for number, ticks in enumerate(lengths):
        frames = min(-(-_FRAMES * ticks // sum(lengths)), ticks)
        for tick in np.linspace(0, ticks, frames + 1)[1:].astype(int).tolist():
            yield _Moment(number, tick, (sum(lengths[:number]) + tick) * TICK_S / 60)


def _first_frames(result: JobResult, truth: FloorPlan, moments: list[_Moment], footprint_m: float) -> NDArray[np.int64]:
    """For each cell, the frame by which it was covered, or else their number."""
    first = np.full(truth.free.shape, len(moments))
    flags = np.uint8(BLOCKED) * ~truth.region
    for number, moment in enumerate(moments):
        since = moments[number - 1].tick if number and moments[number - 1].sortie == moment.sortie else 0
        centres = np.zeros_like(truth.free)
        for flight in result.sorties[moment.sortie].flights:
            columns, rows = (flight.trail[since : moment.tick, :2] // CELL_M).astype(int).T
            centres[rows, columns] = True
        # From the centres of the cells that were flown over, it takes a cell more to be sure of the footprint's rim.
        in_reach = covered_from(flags, centres, footprint_m + CELL_M)
        first[in_reach & result.covered & (first > number)] = number
    first[result.covered & (first == len(moments))] = len(moments) - 1
    return first


@house_style()
def job_picture(result: JobResult, truth: FloorPlan, pilot: Pilot[Any]) -> bytes:
    scene = _Scene(result, truth, pilot)
    return signed_png(scene.frame(len(scene.moments) - 1))


@house_style()
def job_animation(result: JobResult, truth: FloorPlan, pilot: Pilot[Any]) -> bytes:
    scene = _Scene(result, truth, pilot)
    return gif(scene.frame, range(len(scene.moments)))
