"""The report of `coverdrone analyze actions`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from coverdrone.core.actions import ACTION_NAMES, SWEEP
from coverdrone.evaluation.actions import ActionUse
from coverdrone.evaluation.statistics import Estimate
from coverdrone.evaluation.trial import Trial
from coverdrone.reports.bars import bar_panels
from coverdrone.reports.charts import COLUMN_INCHES, PAGE_INCHES, Chart, paper_style, wrapped
from coverdrone.reports.page import Report
from coverdrone.reports.scores import trial_note
from coverdrone.reports.table import Cell, Table, pilot_label
from coverdrone.task.flight import MANOEUVRE_NAMES

_WHO = {"pilot": "", "budget": ""}


def _percent(amounts: NDArray[np.int64] | NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(100 * amounts / np.maximum(amounts.sum(axis=-1, keepdims=True), 1))


def _who(use: ActionUse) -> list[Cell]:
    return [pilot_label(use.pilot), str(use.budget)]


def _name(use: ActionUse) -> str:
    return f"{pilot_label(use.pilot)} at {use.budget}"


def _sweep_row(use: ActionUse) -> list[Cell]:
    cells = use.sweep_cells
    spread: list[Cell] = [float(cells.mean()), float(np.median(cells)), int(cells.max())] if len(cells) else [None] * 3
    return [*_who(use), len(cells), *spread, use.turn_bias]


def actions_report(uses: Sequence[ActionUse], trial: Trial) -> Report:
    names, long_move = (MANOEUVRE_NAMES, "travel") if trial.drone else (ACTION_NAMES, "action 7")
    by_action = dict.fromkeys(names, ".1f")
    summary = [
        f"{_name(use)}: {long_move} takes {_percent(use.counts)[SWEEP]:.1f}% of the ticks "
        f"and gives {_percent(use.new_cells)[SWEEP]:.1f}% of the coverage."
        for use in uses
    ]
    chosen = [[*_who(use), *_percent(use.counts)] for use in uses]
    shares = [[*_who(use), *_percent(use.new_cells)] for use in uses]
    following = [
        [*_who(use), name, *row] for use in uses for name, row in zip(names, _percent(use.transitions), strict=True)
    ]
    panels = {
        "ticks": {_name(use): [Estimate(share) for share in _percent(use.counts)] for use in uses},
        "coverage": {_name(use): [Estimate(share) for share in _percent(use.new_cells)] for use in uses},
    }
    parts: list[Table | Chart] = [
        Table("frequency", "How often each action is chosen (%)", _WHO | by_action, chosen),
        Table("coverage_share", "Each action's share of the coverage (%)", _WHO | by_action, shares),
        Chart("shares", "Share of ticks and of coverage", bar_panels(names, panels, "%")),
        Table(
            "sweeps",
            f"New cells per call of {long_move}, and turn bias",
            _WHO | {"calls": ",d", "mean": ".2f", "median": ".1f", "max": "d", "turn bias": "+.2f"},
            [_sweep_row(use) for use in uses],
            "Turn bias is (left − right) ÷ all turns, with a 95% interval over episodes.",
        ),
        Chart("transitions", "What follows each action (%)", _transition_plot(uses, names, columns=len(trial.budgets))),
    ]
    transitions = Table("transitions", "The transition matrices (%)", _WHO | {"after": ""} | by_action, following)
    return Report("Actions", [trial_note(trial), *summary], parts, [transitions])


@paper_style()
def _transition_plot(uses: Sequence[ActionUse], names: Sequence[str], columns: int) -> Figure:
    rows, places = len(uses) // columns, range(len(names))
    width = min(COLUMN_INCHES * columns, PAGE_INCHES)
    figure = Figure(figsize=(width, (0.3 + width / columns) * rows))
    for axes, use in zip(figure.subplots(rows, columns, squeeze=False).flat, uses, strict=True):
        shares = _percent(use.transitions)
        axes.imshow(shares, cmap="GnBu", vmin=0, vmax=130)
        for before, after in np.argwhere(shares >= 0.5):
            axes.text(after, before, f"{shares[before, after]:.0f}", ha="center", va="center", size=7)
        axes.set_xticks(places, names, rotation=45, ha="right")
        axes.set_yticks(places, names)
        axes.set(title=wrapped(_name(use), 32), xlabel="next action", ylabel="action")
    return figure
