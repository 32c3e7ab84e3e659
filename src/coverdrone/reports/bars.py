"""Grouped horizontal bars."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coverdrone.evaluation.statistics import Estimate
from coverdrone.reports.charts import COLUMN_INCHES, PAGE_INCHES, add_legend, paper_style, wrapped
from coverdrone.reports.drawing import INK, caption

_LABEL_CHARACTERS = 24

Series = Mapping[str, Sequence[Estimate]]
"""For each name in the legend, one bar for each label."""


@paper_style()
def bar_panels(labels: Sequence[str], panels: Mapping[str, Series], unit: str) -> Figure:
    """Panels side by side, which share their labels and their legend."""
    names = list(next(iter(panels.values())))
    labels = [wrapped(label, _LABEL_CHARACTERS) for label in labels]
    lines = max(label.count("\n") + 1 for label in labels)
    height = 0.8 + len(labels) * (0.08 + max(0.07 * len(names), 0.13 * lines))
    figure = Figure(figsize=(PAGE_INCHES if len(panels) > 1 else COLUMN_INCHES, height))
    for axes, (title, series) in zip(
        figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels.items(), strict=True
    ):
        _draw_bars(axes, series)
        axes.set(title=caption(title), xlabel=unit, ylim=(len(labels) - 0.5, -0.5))
        axes.set_yticks(range(len(labels)), labels)
    if len(names) > 1:
        add_legend(figure, dict(zip(names, axes.containers[1::2], strict=True)))
    return figure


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
            error_kw={"lw": 0.7},
        )
    axes.axvline(0, color=INK, linewidth=0.8)
