"""The report of `coverdrone study`."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from coverdrone.evaluation.score import Score
from coverdrone.evaluation.statistics import Estimate, mean, verdict
from coverdrone.evaluation.study.compare import Measure, difference, generalisation_gap, is_comparable, over_seeds
from coverdrone.evaluation.study.run import Arm
from coverdrone.evaluation.trial import Trial
from coverdrone.reports.bars import bar_panels
from coverdrone.reports.drawing import caption, house_style, png
from coverdrone.reports.flights import FLIGHT_COLUMNS, flight_cells
from coverdrone.reports.page import Plot, Report
from coverdrone.reports.scores import change_columns, trial_note
from coverdrone.reports.table import Cell, Table

_MEANINGS = {
    "cannot tell": "cannot be told from noise with so few runs",
    "within noise": "is within noise",
    "no effect": "is exactly nothing",
    "better": "is a gain beyond noise",
    "worse": "is a loss beyond noise",
}


def _coverage(budget: int, maps: slice = slice(None)) -> Measure:
    return lambda score: 100 * score.coverage[budget, maps]


def _gain(arm: Arm, baseline: Arm | Score, budget: int, maps: slice = slice(None)) -> Estimate:
    return difference(arm, baseline, _coverage(budget, maps)).within(-100, 100)


def _score_row(name: str, scores: Sequence[Score], coverage: Sequence[Cell]) -> list[Cell]:
    metres = float(np.mean([score.metres[-1] for score in scores]))
    if not scores[0].outcomes:
        return [name, len(scores), *coverage, metres, float(np.median([score.t95 for score in scores]))]
    flights = {key: np.ravel([score.outcomes[key] for score in scores]) for key in scores[0].outcomes}
    paces = np.array([np.median(score.outcomes["pace"]) for score in scores])
    pace = mean(paces).within(0, np.inf) if np.isfinite(paces).all() else np.inf
    return [name, len(scores), *coverage, metres, *flight_cells(flights)[:-1], pace]


def study_report(arms: Sequence[Arm], baseline_name: str, baseline: Arm | Score, trial: Trial) -> Report:
    budgets = range(len(trial.budgets))
    done = [arm for arm in arms if arm.scores]
    others = [arm for arm in done if arm is not baseline and is_comparable(arm, baseline)]
    changes = {arm.name: [_gain(arm, baseline, budget) for budget in budgets] for arm in others}
    summary = [f"Each run: {trial_note(trial)} Intervals are 95% t-intervals over training seeds."]
    summary += [f"{arm.name}, seed {seed}, failed: {why}" for arm in arms for seed, why in arm.failures.items()]
    for name, estimates in changes.items():
        findings = (
            f"{change.value:+.1f} points at {budget} {_MEANINGS[verdict(change)]}"
            for budget, change in zip(trial.budgets, estimates, strict=True)
        )
        summary.append(f"{name} against {baseline_name}: {'; '.join(findings)}.")
    summary += [
        f"{arm.name} cannot be compared with {baseline_name}: no seed finished in both."
        for arm in done
        if arm is not baseline and arm.name not in changes
    ]

    rows = [
        _score_row(
            arm.name,
            [run.score for run in arm.scores.values()],
            [over_seeds(arm, _coverage(b)).within(0, 100) for b in budgets],
        )
        for arm in done
    ]
    if isinstance(baseline, Score):
        rows.append(_score_row(baseline_name, [baseline], [_coverage(budget)(baseline).mean() for budget in budgets]))
    at_budgets = {f"% at {budget}": ".1f" for budget in trial.budgets}
    parts: list[Table | Plot] = [
        Table(
            "coverage",
            "Coverage",
            {"recipe": "", "runs": "d"}
            | at_budgets
            | {"metres": ",.0f"}
            | (FLIGHT_COLUMNS if trial.drone else {"T95": ",.0f"}),
            rows,
        )
    ]
    details = [_runs_table(done, at_budgets), _curves_table(done, trial)]
    with house_style():
        if others:
            overall, by_map = _difference_tables(others, baseline_name, baseline, trial)
            panels = {f"at {b}": {"": [each[n] for each in changes.values()]} for n, b in enumerate(trial.budgets)}
            parts += [
                overall,
                Plot("The same differences, drawn", bar_panels(list(changes), panels, "points")),
            ]
            details.insert(0, by_map)
        if done:
            parts += [_gap_table(done, trial), Plot("Learning curves", _learning_curves(done, trial))]
    return Report("Study", summary, parts, details)


def _difference_tables(arms: Sequence[Arm], name: str, baseline: Arm | Score, trial: Trial) -> tuple[Table, Table]:
    def cells(arm: Arm, maps: slice) -> list[Cell]:
        changes = [_gain(arm, baseline, budget, maps) for budget in range(len(trial.budgets))]
        return [cell for change in changes for cell in (change, verdict(change))]

    columns = change_columns(trial)
    overall: list[list[Cell]] = [[arm.name, *cells(arm, slice(None))] for arm in arms]
    by_map: list[list[Cell]] = [
        [arm.name, plan.name, *cells(arm, slice(n, n + 1))] for arm in arms for n, plan in enumerate(trial.plans)
    ]
    note = "Where nothing differs, about one verdict in twenty is still better or worse by chance."
    return (
        Table("differences", f"Difference from {name} (points)", {"recipe": ""} | columns, overall, note),
        Table("differences_by_map", "Differences on each map", {"recipe": "", "map": ""} | columns, by_map, note),
    )


def _gap_table(arms: Sequence[Arm], trial: Trial) -> Table:
    rows: list[list[Cell]] = []
    for arm in arms:
        gap: Estimate = generalisation_gap(arm).within(-1, 1).scaled(100)
        trained_on, fresh = 100 * np.mean([(run.trained_on, run.fresh) for run in arm.scores.values()], axis=0)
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
            record = arm.records[seed]
            rows.append([arm.name, seed, *(100 * run.score.coverage.mean(axis=(1, 2))), record.steps, record.seconds])
    columns = {"recipe": "", "seed": "d"} | at_budgets | {"steps": ",.0f", "seconds": ",.0f"}
    return Table("runs", "Each run", columns, rows)


def _curve(arm: Arm, seed: int) -> list[tuple[int, float]]:
    """Steps and % covered. A run that kept no policies on its way has only its last point."""
    run = arm.scores[seed]
    points = run.curve or [(arm.records[seed].steps, run.score.coverage[0].mean())]
    return [(steps, 100 * coverage) for steps, coverage in points]


def _curves_table(arms: Sequence[Arm], trial: Trial) -> Table:
    rows: list[list[Cell]] = [
        [arm.name, seed, *point] for arm in arms for seed in arm.scores for point in _curve(arm, seed)
    ]
    columns = {"recipe": "", "seed": "d", "steps": ",.0f", f"% at {trial.budgets[0]}": ".1f"}
    return Table("learning_curves", "Learning curves", columns, rows, "Step 0 is the untrained policy.")


def _learning_curves(arms: Sequence[Arm], trial: Trial) -> bytes:
    """One line for each seed."""
    figure = Figure(figsize=(10, 4.2))
    axes = figure.subplots()
    lines = {}
    for number, arm in enumerate(arms):
        style = "o-" if number < 10 else "s--"
        for seed in arm.scores:
            steps, coverage = np.transpose(_curve(arm, seed))
            (lines[arm.name],) = axes.plot(steps, coverage, style, color=colormaps["tab10"](number % 10), lw=1, ms=3)
    axes.set(xlabel="training steps", ylabel=caption(f"coverage of the scoring maps at {trial.budgets[0]} (%)"))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    figure.legend(lines.values(), [caption(name) for name in lines], loc="outside right upper")
    return png(figure)
