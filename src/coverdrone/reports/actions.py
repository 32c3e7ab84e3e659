"""The report of `coverdrone analyze actions`."""

from collections.abc import Sequence
from dataclasses import replace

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
_SPREAD = {"mean": ".2f", "median": ".1f", "max": "d"}


def _percent(amounts: NDArray[np.int64] | NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(100 * amounts / np.maximum(amounts.sum(axis=-1, keepdims=True), 1))


def _who(use: ActionUse) -> list[Cell]:
    return [pilot_label(use.pilot), str(use.budget)]


def _name(use: ActionUse) -> str:
    return f"{pilot_label(use.pilot)} at {use.budget}"


def _spread(cells: NDArray[np.int64]) -> list[Cell]:
    spread: list[Cell] = [float(cells.mean()), float(np.median(cells)), int(cells.max())] if len(cells) else [None] * 3
    return [len(cells), *spread]


def _with_own(use: ActionUse, own_names: Sequence[str]) -> ActionUse:
    """With a place for each action of any of the pilots, which is 0 where this one lacks it."""
    places = [*range(len(ACTION_NAMES)), *(len(ACTION_NAMES) + own_names.index(name) for name in use.own_cells)]
    spread = np.eye(len(ACTION_NAMES) + len(own_names), dtype=np.int64)[places]
    transitions = spread.T @ use.transitions @ spread
    return replace(use, counts=use.counts @ spread, new_cells=use.new_cells @ spread, transitions=transitions)


def actions_report(uses: Sequence[ActionUse], trial: Trial) -> Report:
    shipped, long_move = (MANOEUVRE_NAMES, "travel") if trial.drone else (ACTION_NAMES, "action 7")
    own_names = list(dict.fromkeys(name for use in uses for name in use.own_cells))
    names = [*shipped, *own_names]
    uses = [_with_own(use, own_names) for use in uses]
    by_action = dict.fromkeys(names, ".1f")
    summary = [
        f"{_name(use)}: {name} takes {_percent(use.counts)[action]:.1f}% of the ticks "
        f"and gives {_percent(use.new_cells)[action]:.1f}% of the coverage."
        for use in uses
        for name, action in ({name: names.index(name) for name in use.own_cells} or {long_move: SWEEP}).items()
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
            _WHO | {"calls": ",d"} | _SPREAD | {"turn bias": "+.2f"},
            [[*_who(use), *_spread(use.sweep_cells), use.turn_bias] for use in uses],
            "Turn bias is (left − right) ÷ all turns, with a 95% interval over episodes.",
        ),
        Chart("transitions", "What follows each action (%)", _transition_plot(uses, names, columns=len(trial.budgets))),
    ]
    if own := [[*_who(use), name, *_spread(cells)] for use in uses for name, cells in use.own_cells.items()]:
        columns = _WHO | {"action": "", "ticks": ",d"} | _SPREAD
        parts.insert(-1, Table("own_actions", "New cells per tick of your own actions", columns, own))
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
