"""Coverage, and the floor seen, against ticks, metres and seconds: the plots, and the numbers behind them."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from coverdrone.core.units import ROUNDING
from coverdrone.evaluation.curves import Curve, Curves
from coverdrone.evaluation.statistics import Estimate
from coverdrone.evaluation.trial import Trial
from coverdrone.reports.charts import COLOURS, COLUMN_INCHES, MARKERS, Chart, add_legend, paper_style
from coverdrone.reports.drawing import GRID_COLOUR
from coverdrone.reports.table import Cell, Table

MEASURES = {"coverage": "coverage", "seen": "floor seen"}
_MARKS_APART = 0.18  # of the plot's diagonal


def curve_charts(curves: Mapping[str, Curves], trial: Trial, over: str) -> list[Chart]:
    """`curves` are by label, and their intervals are `over` episodes or seeds."""
    axes = {"ticks": "ticks", "metres": "metres flown"}
    axes["seconds"] = "seconds" if trial.rules.flies else "seconds, at the benchmark drone's top speeds"
    charts: list[Chart] = []
    for name in dict.fromkeys(name for each in curves.values() for name in each):
        measure, axis = name.split("-")
        lines = {label: each.get(name) for label, each in curves.items()}
        figure = _draw(lines, axes[axis], f"{MEASURES[measure]} (%)")
        charts.append(
            Chart(name, f"{MEASURES[measure].capitalize()} against {axis}", figure, "" if charts else _note(over))
        )
    return charts


@paper_style()
def _draw(curves: Mapping[str, Curve | None], x_label: str, y_label: str) -> Figure:
    """A label with no curve still takes its turn, so that each has one colour in every plot."""
    figure = Figure(figsize=(COLUMN_INCHES, 2.3))
    axes = figure.subplots()
    end = max(max(curve.spent[-1], curve.step) for curve in curves.values() if curve)
    keys = {}
    for number, ((label, curve), colour, marker) in enumerate(zip(curves.items(), cycle(COLOURS), cycle(MARKERS))):
        if curve is None:
            continue
        points = np.arange(int(end / curve.step + ROUNDING) + 1 if curve.known_until >= end else len(curve.shares))
        spent = curve.step * points
        percent = 100 * curve.shares.take(points, axis=0, mode="clip")
        known = int(np.count_nonzero(spent < curve.known_until + curve.step))
        (keys[label],) = axes.plot(spent[:known], percent[:known, 0], color=colour, lw=1.2, clip_on=False)
        keys[label].set(marker=marker, ms=3, markevery=(_MARKS_APART * (number + 1) / len(curves), _MARKS_APART))
        axes.plot(spent[known - 1 :], percent[known - 1 :, 0], ":", color=colour, lw=1.2, clip_on=False)
        axes.fill_between(spent[:known], *percent[:known, 1:].T, color=colour, alpha=0.22, lw=0)
    axes.set(xlabel=x_label, ylabel=y_label, xlim=(0, end), ylim=(0, 100))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axes.grid(color=GRID_COLOUR, lw=0.5)
    add_legend(figure, keys)
    return figure


def curves_table(curves: Mapping[str, Curves], who: str, over: str) -> Table:
    rows: list[list[Cell]] = [
        [label, *name.split("-"), spent, Estimate(*share).scaled(100), int(spent > curve.known_until)]
        for label, each in curves.items()
        for name, curve in each.items()
        for spent, share in zip(curve.spent.tolist(), curve.shares.tolist(), strict=True)
    ]
    columns = {who: "", "measure": "", "against": "", "spent": ",.1f", "%": ".1f", "lower bound": "d"}
    return Table("curves", "The curves' points", columns, rows, _note(over))


def _note(over: str) -> str:
    return (
        f"Curves are means, and their bands are 95% intervals over {over}. An episode that has ended keeps its last "
        "value. From where the first one was cut off by its budget, a curve is only a lower bound, and is dotted."
    )
