"""The report of `coverdrone analyze actions`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from coverdrone.core.actions import ACTION_NAMES, SWEEP
from coverdrone.evaluation.actions import ActionAnalysis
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


def _who(result: ActionAnalysis) -> list[Cell]:
    return [pilot_label(result.pilot), str(result.budget)]


def _name(result: ActionAnalysis) -> str:
    return f"{pilot_label(result.pilot)} at {result.budget}"


def _spread(cells: NDArray[np.int64]) -> list[Cell]:
    spread: list[Cell] = [float(cells.mean()), float(np.median(cells)), int(cells.max())] if len(cells) else [None] * 3
    return [len(cells), *spread]


def _with_own(result: ActionAnalysis, own_names: Sequence[str]) -> ActionAnalysis:
    """With a place for each action of any of the pilots, which is 0 where this one lacks it."""
    places = [*range(len(ACTION_NAMES)), *(len(ACTION_NAMES) + own_names.index(name) for name in result.own_cells)]
    spread = np.eye(len(ACTION_NAMES) + len(own_names), dtype=np.int64)[places]
    transitions = spread.T @ result.transitions @ spread
    return replace(result, counts=result.counts @ spread, new_cells=result.new_cells @ spread, transitions=transitions)


def actions_report(results: Sequence[ActionAnalysis], trial: Trial) -> Report:
    shipped, long_move = (MANOEUVRE_NAMES, "travel") if trial.drone else (ACTION_NAMES, "sweep")
    own_names = list(dict.fromkeys(name for result in results for name in result.own_cells))
    names = [*shipped, *own_names]
    results = [_with_own(result, own_names) for result in results]
    by_action = dict.fromkeys(names, ".1f")
    summary = [
        f"{_name(result)}: {name} takes {_percent(result.counts)[action]:.1f}% of the ticks "
        f"and gives {_percent(result.new_cells)[action]:.1f}% of the coverage."
        for result in results
        for name, action in ({name: names.index(name) for name in result.own_cells} or {long_move: SWEEP}).items()
    ]
    chosen = [[*_who(result), *_percent(result.counts)] for result in results]
    shares = [[*_who(result), *_percent(result.new_cells)] for result in results]
    following = [
        [*_who(result), name, *row]
        for result in results
        for name, row in zip(names, _percent(result.transitions), strict=True)
    ]
    panels = {
        "ticks": {_name(result): [Estimate(share) for share in _percent(result.counts)] for result in results},
        "coverage": {_name(result): [Estimate(share) for share in _percent(result.new_cells)] for result in results},
    }
    parts: list[Table | Chart] = [
        Table("frequency", "How often each action is chosen (%)", _WHO | by_action, chosen),
        Table("coverage_share", "Each action's share of the coverage (%)", _WHO | by_action, shares),
        Chart("shares", "Share of ticks and of coverage", bar_panels(names, panels, "%")),
        Table(
            "sweeps",
            f"New cells per call of {long_move}, and turn bias",
            _WHO | {"calls": ",d"} | _SPREAD | {"turn bias": "+.2f"},
            [[*_who(result), *_spread(result.sweep_cells), result.turn_bias] for result in results],
            "Turn bias is (left − right) ÷ all turns, with a 95% interval over episodes.",
        ),
        Chart(
            "transitions", "What follows each action (%)", _transition_plot(results, names, columns=len(trial.budgets))
        ),
    ]
    if own := [
        [*_who(result), name, *_spread(cells)] for result in results for name, cells in result.own_cells.items()
    ]:
        columns = _WHO | {"action": "", "ticks": ",d"} | _SPREAD
        parts.insert(-1, Table("own_actions", "New cells per tick of your own actions", columns, own))
    transitions = Table("transitions", "The transition matrices (%)", _WHO | {"after": ""} | by_action, following)
    return Report("Actions", [trial_note(trial), *summary], parts, [transitions])


@paper_style()
def _transition_plot(results: Sequence[ActionAnalysis], names: Sequence[str], columns: int) -> Figure:
    rows = len(results) // columns
    places = range(len(names))
    width = min(COLUMN_INCHES * columns, PAGE_INCHES)
    figure = Figure(figsize=(width, (0.3 + width / columns) * rows))
    for axes, result in zip(figure.subplots(rows, columns, squeeze=False).flat, results, strict=True):
        shares = _percent(result.transitions)
        axes.imshow(shares, cmap="GnBu", vmin=0, vmax=130)
        for before, after in np.argwhere(shares >= 0.5):
            axes.text(after, before, f"{shares[before, after]:.0f}", ha="center", va="center", size=7)
        axes.set_xticks(places, names, rotation=45, ha="right")
        axes.set_yticks(places, names)
        axes.set(title=wrapped(_name(result), 32), xlabel="next action", ylabel="action")
    return figure
