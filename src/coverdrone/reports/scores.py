"""What `coverdrone eval` prints."""

from collections.abc import Sequence
from typing import Any

from coverdrone.evaluation.score import Outcomes, Score
from coverdrone.evaluation.statistics import mean_over_maps, median
from coverdrone.evaluation.trial import Trial
from coverdrone.pilots.pilot import Pilot
from coverdrone.reports.flights import FLIGHT_COLUMNS, FLIGHT_NOTE, flight_cells, flight_json
from coverdrone.reports.table import Cell, Table, pilot_label, plain
from coverdrone.world.flight.faults import Fault

Scored = Sequence[tuple[Pilot[Any], Score]]


def trial_note(trial: Trial) -> str:
    maps = f"{len(trial.plans)} maps" if len(trial.plans) > 1 else trial.plans[0].name
    fault = f" Fault: {trial.fault}." if trial.fault != Fault() else ""
    stop = f"above {trial.stop_coverage:.0%}" if trial.stop_coverage < 1 else "at full"
    return f"{trial.episodes} episode(s) on {maps}, from seed {trial.seed}; each stops {stop} coverage.{fault}"


def change_columns(trial: Trial) -> dict[str, str]:
    """A change in coverage, and its verdict, at each budget."""
    columns: dict[str, str] = {}
    for budget in trial.budgets:
        columns |= {f"change at {budget}": "+.1f", f"verdict at {budget}": ""}
    return columns


def _outcomes(score: Score, maps: slice) -> Outcomes:
    return {name: values[maps] for name, values in score.outcomes.items()}


def _row(score: Score, trial: Trial, maps: slice) -> list[Cell]:
    coverage = [mean_over_maps(coverage[maps]).scaled(100) for coverage in score.coverage]
    if flights := _outcomes(score, maps):
        spent = [float(flights["minutes"].mean()), float(score.metres[-1, maps].mean())]
        mission = [100 * float(flights["mission"].mean())] * (trial.stop_coverage == 1)
        return [*flight_cells(flights), *coverage, *spent, *mission]
    metres = " / ".join(f"{metres[maps].mean():,.0f}" for metres in score.metres)
    return [*coverage, median(score.t95[maps]), metres, float(score.bumps[-1, maps].mean())]


def _columns(trial: Trial) -> tuple[dict[str, str], str]:
    coverage = {f"% at {budget}": ".1f" for budget in trial.budgets}
    if trial.drone is None:
        note = "T95 is the median tick that reaches 95%. Metres are at each budget."
        return coverage | {"T95": ",.0f", "metres": "s", "bumps": ",.0f"}, note
    mission = {"finish and land home %": ".1f"} if trial.stop_coverage == 1 else {}
    return FLIGHT_COLUMNS | coverage | {
        "minutes": ".1f",
        "metres": ",.0f",
    } | mission, f"{FLIGHT_NOTE} 1x is the ideal time."


def score_tables(scored: Scored, trial: Trial) -> list[Table]:
    columns, meaning = _columns(trial)
    by_map: list[list[Cell]] = [
        [plan.name, pilot_label(pilot), *_row(score, trial, slice(number, number + 1))]
        for number, plan in enumerate(trial.plans)
        for pilot, score in scored
    ]
    overall: list[list[Cell]] = [[pilot_label(pilot), *_row(score, trial, slice(None))] for pilot, score in scored]
    note = f"{trial_note(trial)} Intervals are 95%. {meaning}"
    tables = (
        [Table("maps", "Coverage by map", {"map": "", "pilot": ""} | columns, by_map)] if len(trial.plans) > 1 else []
    )
    return [*tables, Table("overall", "Coverage", {"pilot": ""} | columns, overall, note)]


def _summary(score: Score, trial: Trial, maps: slice) -> dict[str, Any]:
    budgets, t95 = [str(budget) for budget in trial.budgets], median(score.t95[maps])
    coverage = dict(zip(budgets, map(mean_over_maps, score.coverage[:, maps]), strict=True))
    both = {
        "episodes": score.t95[maps].size,
        "coverage": {budget: estimate.value for budget, estimate in coverage.items()},
        "coverage_interval": {budget: [plain(low), plain(high)] for budget, (_, low, high) in coverage.items()},
        "metres": dict(zip(budgets, score.metres[:, maps].mean(axis=(1, 2)).tolist(), strict=True)),
    }
    if flights := _outcomes(score, maps):
        return both | flight_json(flights)
    return both | {
        "t95": plain(t95.value),
        "t95_interval": [plain(t95.low), plain(t95.high)],
        "episodes_under_95": int((score.coverage[-1, maps] < 0.95).sum()),
        "episodes_under_99": int((score.coverage[-1, maps] < 0.99).sum()),
        "bumps": dict(zip(budgets, score.bumps[:, maps].mean(axis=(1, 2)).tolist(), strict=True)),
    }


def score_json(scored: Scored, trial: Trial) -> list[dict[str, Any]]:
    return [
        {"pilot": pilot.name, "known_map": pilot.knows_map, "exempt_from_turning": pilot.turns_for_free}
        | _summary(score, trial, slice(None))
        | {"maps": [{"map": plan.name} | _summary(score, trial, slice(n, n + 1)) for n, plan in enumerate(trial.plans)]}
        for pilot, score in scored
    ]
