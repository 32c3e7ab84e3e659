"""The report of `coverdrone study`."""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from coverdrone.evaluation.curves import Curves, mean_curves
from coverdrone.evaluation.score import Score
from coverdrone.evaluation.statistics import Estimate, mean, verdict
from coverdrone.evaluation.study.compare import Measure, difference, is_comparable, over_seeds, trained_on_and_fresh
from coverdrone.evaluation.study.run import Arm
from coverdrone.evaluation.trial import Trial
from coverdrone.reports.bars import bar_panels
from coverdrone.reports.charts import COLOURS, COLUMN_INCHES, MARKERS, Chart, add_legend, paper_style
from coverdrone.reports.curves import curve_charts, curves_table
from coverdrone.reports.episodes import episodes_table
from coverdrone.reports.flights import FLIGHT_COLUMNS, flight_cells
from coverdrone.reports.page import Report
from coverdrone.reports.scores import SEEN_NOTE, change_cells, change_columns, percent_columns, trial_note
from coverdrone.reports.table import Cell, Table

_MEANINGS = {
    "cannot tell": "cannot be told from noise with so few runs",
    "within noise": "is within noise",
    "no effect": "is exactly nothing",
    "better": "is a gain beyond noise",
    "worse": "is a loss beyond noise",
}


class _Objective(NamedTuple):
    """What is compared: a field of a score, and the words for it."""

    field: str
    prefix: str  # of its tables' names
    points: str

    def percent(self, budget: int, maps: slice = slice(None)) -> Measure:
        return lambda score: 100 * getattr(score, self.field)[budget, maps]

    def changes(self, arm: Arm, baseline: Arm | Score, trial: Trial, maps: slice = slice(None)) -> list[Estimate]:
        budgets = range(len(trial.budgets))
        return [difference(arm, baseline, self.percent(budget, maps)).within(-100, 100) for budget in budgets]

    def cells(self, arm: Arm | Score, trial: Trial) -> list[Cell]:
        measures = [self.percent(budget) for budget in range(len(trial.budgets))]
        return [
            each(arm).mean() if isinstance(arm, Score) else over_seeds(arm, each).within(0, 100) for each in measures
        ]


_COVERAGE = _Objective("coverage", "", "points")
_SEEN = _Objective("seen", "seen_", "points of floor seen")


def _scores(arm: Arm | Score) -> list[Score]:
    return [arm] if isinstance(arm, Score) else [run.score for run in arm.scores.values()]


def _score_row(name: str, scores: Sequence[Score], coverage: Sequence[Cell]) -> list[Cell]:
    metres = float(np.mean([score.metres[-1] for score in scores]))
    if not scores[0].outcomes:
        return [name, len(scores), *coverage, metres, float(np.median([score.t95 for score in scores]))]
    flights = {key: np.ravel([score.outcomes[key] for score in scores]) for key in scores[0].outcomes}
    paces = np.array([np.median(score.outcomes["pace"]) for score in scores])
    pace = mean(paces).within(0, np.inf) if np.isfinite(paces).all() else np.inf
    return [name, len(scores), *coverage, metres, *flight_cells(flights)[:-1], pace]


def study_report(arms: Sequence[Arm], baseline_name: str, baseline: Arm | Score, trial: Trial) -> Report:
    done = [arm for arm in arms if arm.scores]
    others = [arm for arm in done if arm is not baseline and is_comparable(arm, baseline)]
    scored: dict[str, Arm | Score] = {arm.name: arm for arm in done}
    scored |= {baseline_name: baseline} if isinstance(baseline, Score) else {}
    summary = [f"Each run: {trial_note(trial)} Intervals are 95% t-intervals over training seeds."]
    summary += [f"{arm.name}, seed {seed}, failed: {why}" for arm in arms for seed, why in arm.failures.items()]
    parts: list[Table | Chart] = [_coverage_table(scored, trial)]
    parts += [_seen_table(scored, trial)] if trial.scores_seen else []
    details = []
    baseline_sees = trial.scores_seen and all(score.seen is not None for score in _scores(baseline))
    for objective in [_COVERAGE, *[_SEEN] * baseline_sees] if others else []:
        changes = {arm.name: objective.changes(arm, baseline, trial) for arm in others}
        summary += [
            f"{name} against {baseline_name}: {_findings(each, objective, trial)}." for name, each in changes.items()
        ]
        overall, by_map = _difference_tables(others, changes, baseline_name, baseline, trial, objective)
        panels = {f"at {b}": {"": [each[n] for each in changes.values()]} for n, b in enumerate(trial.budgets)}
        bars = bar_panels(list(changes), panels, objective.points)
        parts += [overall, Chart(overall.name, "The same differences, drawn", bars)]
        details.append(by_map)
    summary += [
        f"{arm.name} cannot be compared with {baseline_name}: no seed finished in both."
        for arm in done
        if arm is not baseline and not is_comparable(arm, baseline)
    ]
    details += [_runs_table(done, percent_columns(trial)), _curves_table(done, trial)]
    if done:
        curves = {name: _mean_curves(arm) for name, arm in scored.items()}
        learning = Chart("learning_curves", "Learning curves", _learning_curves(done, trial))
        over = "training seeds, or a saved pilot's episodes"
        recipes = [arm for arm in done if not arm.learner]
        parts += [_gap_table(recipes, trial)] if recipes else []
        parts += [learning, *curve_charts(curves, trial, over)]
        details += [_episodes_table(scored, trial), curves_table(curves, "recipe", over)]
    return Report("Study", summary, parts, details)


def _findings(changes: Sequence[Estimate], objective: _Objective, trial: Trial) -> str:
    return "; ".join(
        f"{change.value:+.1f} {objective.points} at {budget} {_MEANINGS[verdict(change)]}"
        for budget, change in zip(trial.budgets, changes, strict=True)
    )


def _coverage_table(scored: dict[str, Arm | Score], trial: Trial) -> Table:
    columns = {"recipe": "", "runs": "d"} | percent_columns(trial) | {"metres": ",.0f"}
    rows = [_score_row(name, _scores(arm), _COVERAGE.cells(arm, trial)) for name, arm in scored.items()]
    return Table("coverage", "Coverage", columns | (FLIGHT_COLUMNS if trial.drone else {"T95": ",.0f"}), rows)


def _seen_table(scored: dict[str, Arm | Score], trial: Trial) -> Table:
    rows: list[list[Cell]] = [
        [name, *_SEEN.cells(arm, trial)] for name, arm in scored.items() if _scores(arm)[0].seen is not None
    ]
    return Table("seen", "Floor seen", {"recipe": ""} | percent_columns(trial), rows, SEEN_NOTE)


def _mean_curves(arm: Arm | Score) -> Curves:
    return arm.curves if isinstance(arm, Score) else mean_curves([[score.curves for score in _scores(arm)]])


def _episodes_table(scored: dict[str, Arm | Score], trial: Trial) -> Table:
    scores: list[tuple[list[Cell], Score]] = [
        ([name, seed], score)
        for name, arm in scored.items()
        for seed, score in zip([None] if isinstance(arm, Score) else arm.scores, _scores(arm), strict=True)
    ]
    return episodes_table({"recipe": "", "seed": "d"}, scores, trial)


def _difference_tables(
    arms: Sequence[Arm],
    changes: dict[str, list[Estimate]],
    name: str,
    baseline: Arm | Score,
    trial: Trial,
    objective: _Objective,
) -> tuple[Table, Table]:
    """`changes` are each arm's over all maps."""
    columns = change_columns(trial)
    overall: list[list[Cell]] = [[arm.name, *change_cells(changes[arm.name])] for arm in arms]
    by_map: list[list[Cell]] = [
        [arm.name, plan.name, *change_cells(objective.changes(arm, baseline, trial, slice(number, number + 1)))]
        for arm in arms
        for number, plan in enumerate(trial.plans)
    ]
    note = "Where nothing differs, about one verdict in twenty is still better or worse by chance."
    stem = f"{objective.prefix}differences"
    unit = f"({objective.points})"
    return (
        Table(stem, f"Difference from {name} {unit}", {"recipe": ""} | columns, overall, note),
        Table(f"{stem}_by_map", f"Differences on each map {unit}", {"recipe": "", "map": ""} | columns, by_map, note),
    )


def _gap_table(arms: Sequence[Arm], trial: Trial) -> Table:
    rows: list[list[Cell]] = []
    for arm in arms:
        coverages = trained_on_and_fresh(arm)
        gap: Estimate = mean(coverages[:, 0] - coverages[:, 1]).within(-1, 1).scaled(100)
        trained_on, fresh = 100 * coverages.mean(axis=0)
        words = {"better": "better on its own maps", "worse": "worse on its own maps"}
        rows.append([arm.name, trained_on, fresh, gap, words.get(verdict(gap), verdict(gap))])
    columns = {
        "recipe": "",
        "% on training maps": ".1f",
        "% on fresh maps": ".1f",
        "gap": "+.1f",
        "verdict": "",
    }
    note = f"Coverage at {trial.budgets[0]}. Fresh maps come from the same generator, or else are the scoring maps."
    return Table("generalisation", "Training maps against fresh ones", columns, rows, note)


def _runs_table(arms: Sequence[Arm], at_budgets: dict[str, str]) -> Table:
    rows: list[list[Cell]] = []
    for arm in arms:
        for seed, run in arm.scores.items():
            rows.append([arm.name, seed, *(100 * run.score.coverage.mean(axis=(1, 2))), *arm.efforts[seed]])
    columns = {"recipe": "", "seed": "d"} | at_budgets | {"steps": ",.0f", "seconds": ",.0f"}
    return Table("runs", "Each run", columns, rows)


def _curve(arm: Arm, seed: int) -> list[tuple[int, float]]:
    """Steps and % covered. A run that kept no policies on its way has only its last point."""
    run = arm.scores[seed]
    points = run.curve or [(arm.efforts[seed].steps, run.score.coverage[0].mean())]
    return [(steps, 100 * coverage) for steps, coverage in points]


def _curves_table(arms: Sequence[Arm], trial: Trial) -> Table:
    rows: list[list[Cell]] = [
        [arm.name, seed, *point] for arm in arms for seed in arm.scores for point in _curve(arm, seed)
    ]
    columns = {"recipe": "", "seed": "d", "steps": ",.0f", f"% at {trial.budgets[0]}": ".1f"}
    return Table("learning_curves", "Learning curves", columns, rows, "Step 0 is the untrained policy.")


@paper_style()
def _learning_curves(arms: Sequence[Arm], trial: Trial) -> Figure:
    """One line for each seed."""
    figure = Figure(figsize=(COLUMN_INCHES, 2.3))
    axes = figure.subplots()
    lines = {}
    for arm, colour, marker in zip(arms, cycle(COLOURS), cycle(MARKERS)):
        for seed in arm.scores:
            (lines[arm.name],) = axes.plot(*np.transpose(_curve(arm, seed)), marker=marker, color=colour, lw=0.8, ms=2)
    axes.set(xlabel="training steps", ylabel=f"coverage at {trial.budgets[0]} (%)")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    add_legend(figure, lines)
    return figure
