"""A row for each episode."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from coverdrone.evaluation.score import Score
from coverdrone.evaluation.trial import Trial
from coverdrone.reports.table import Cell, Table

_COUNTS = ("crashed", "landed", "landed_home", "finished", "mission", "moving_ticks", "on_course_ticks")


def _figures(score: Score, trial: Trial) -> dict[str, tuple[str, NDArray[np.float64]]]:
    """Each heading, with its format and its (maps, episodes)."""
    by_budget = {"%": (".1f", 100 * score.coverage)}
    by_budget |= {} if score.seen is None else {"% seen": (".1f", 100 * score.seen)}
    by_budget["metres"] = ",.1f", score.metres
    by_budget["shielded ticks" if trial.rules.flies else "bumps"] = ",.0f", score.bumps
    figures = {
        f"{name} at {budget}": (spec, values)
        for name, (spec, arrays) in by_budget.items()
        for budget, values in zip(trial.budgets, arrays, strict=True)
    }
    figures["T95"] = ",.0f", score.t95
    return figures | {name: (",.0f" if name in _COUNTS else ".2f", each) for name, each in score.outcomes.items()}


def episodes_table(who: dict[str, str], scores: Sequence[tuple[list[Cell], Score]], trial: Trial) -> Table:
    """`who` are the first columns, and each score comes with its cells for them."""
    figures = [_figures(score, trial) for _, score in scores]
    columns = {heading: spec for each in figures for heading, (spec, _) in each.items()}
    rows: list[list[Cell]] = [
        [*cells, plan.name, episode, *(each[name][1][number, episode] if name in each else None for name in columns)]
        for (cells, _), each in zip(scores, figures, strict=True)
        for number, plan in enumerate(trial.plans)
        for episode in range(trial.episodes)
    ]
    note = "Rows with the same map and episode have the same start. In the file, what never happened is left empty."
    return Table("episodes", "Each episode", who | {"map": "", "episode": "d"} | columns, rows, note)
