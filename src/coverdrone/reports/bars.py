"""Grouped horizontal bars."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coverdrone.evaluation.statistics import Estimate
from coverdrone.reports.drawing import INK, caption, png

Series = Mapping[str, Sequence[Estimate]]
"""For each name in the legend, one bar for each label."""


def bar_panels(labels: Sequence[str], panels: Mapping[str, Series], unit: str) -> bytes:
    """Panels side by side, which share their labels and their legend."""
    names = list(next(iter(panels.values())))
    height = 1.2 + len(labels) * (0.16 + 0.1 * len(names)) + 0.2 * (len(names) // 3)
    figure = Figure(figsize=(min(2.5 + 3.6 * len(panels), 10.4), height))
    for axes, (title, series) in zip(
        figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels.items(), strict=True
    ):
        _draw_bars(axes, series)
        axes.set(title=caption(title), xlabel=unit, ylim=(len(labels) - 0.5, -0.5))
        axes.set_yticks(range(len(labels)), [caption(label) for label in labels])
    if len(names) > 1:
        figure.legend(axes.containers[1::2], [caption(name) for name in names], loc="outside lower center", ncols=3)
    return png(figure)


def _draw_bars(axes: Axes, series: Series) -> None:
    thickness = 0.8 / len(series)
    for number, estimates in enumerate(series.values()):
        values, lows, highs = np.array(estimates).T
        places = np.arange(len(values)) - 0.4 + thickness * (number + 0.5)
        axes.barh(
            places,
            values,
            thickness,
            xerr=np.nan_to_num([values - lows, highs - values]),
            error_kw={"lw": 0.9},
        )
    axes.axvline(0, color=INK, linewidth=0.8)
