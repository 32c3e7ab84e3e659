"""What `coverdrone eval` prints."""

from collections.abc import Sequence
from typing import Any

from coverdrone.evaluation.episodes import Trial
from coverdrone.evaluation.score import Score
from coverdrone.evaluation.statistics import mean_over_maps, median
from coverdrone.pilots.pilot import Pilot
from coverdrone.reports.table import Cell, Table, pilot_label, plain

Scored = Sequence[tuple[Pilot, Score]]


def trial_note(trial: Trial) -> str:
    maps = f"{len(trial.plans)} maps" if len(trial.plans) > 1 else trial.plans[0].name
    stop = f"above {trial.stop_coverage:.0%}" if trial.stop_coverage < 1 else "at full"
    return f"{trial.episodes} episode(s) on {maps}, from seed {trial.seed}; each stops {stop} coverage."


def _row(score: Score, maps: slice) -> list[Cell]:
    return [
        *(mean_over_maps(coverage[maps]).scaled(100) for coverage in score.coverage),
        median(score.t95[maps]),
        " / ".join(f"{metres[maps].mean():,.0f}" for metres in score.metres),
        float(score.bumps[-1, maps].mean()),
    ]


def score_tables(scored: Scored, trial: Trial) -> list[Table]:
    columns = {f"% at {budget}": ".1f" for budget in trial.budgets} | {
        "T95": ",.0f",
        "metres": "s",
        "bumps": ",.0f",
    }
    by_map: list[list[Cell]] = [
        [plan.name, pilot_label(pilot), *_row(score, slice(number, number + 1))]
        for number, plan in enumerate(trial.plans)
        for pilot, score in scored
    ]
    overall: list[list[Cell]] = [[pilot_label(pilot), *_row(score, slice(None))] for pilot, score in scored]
    note = f"{trial_note(trial)} Intervals are 95%. T95 is the median tick that reaches 95%. Metres are at each budget."
    tables = (
        [Table("maps", "Coverage by map", {"map": "", "pilot": ""} | columns, by_map)] if len(trial.plans) > 1 else []
    )
    return [*tables, Table("overall", "Coverage", {"pilot": ""} | columns, overall, note)]


def _summary(score: Score, trial: Trial, maps: slice) -> dict[str, Any]:
    budgets, t95 = [str(budget) for budget in trial.budgets], median(score.t95[maps])
    coverage = dict(zip(budgets, map(mean_over_maps, score.coverage[:, maps]), strict=True))
    return {
        "episodes": score.t95[maps].size,
        "coverage": {budget: estimate.value for budget, estimate in coverage.items()},
        "coverage_interval": {budget: [plain(low), plain(high)] for budget, (_, low, high) in coverage.items()},
        "t95": plain(t95.value),
        "t95_interval": [plain(t95.low), plain(t95.high)],
        "episodes_under_95": int((score.coverage[-1, maps] < 0.95).sum()),
        "episodes_under_99": int((score.coverage[-1, maps] < 0.99).sum()),
        "metres": dict(zip(budgets, score.metres[:, maps].mean(axis=(1, 2)).tolist(), strict=True)),
        "bumps": dict(zip(budgets, score.bumps[:, maps].mean(axis=(1, 2)).tolist(), strict=True)),
    }


def score_json(scored: Scored, trial: Trial) -> list[dict[str, Any]]:
    return [
        {"pilot": pilot.name, "known_map": pilot.knows_map, "exempt_from_turning": pilot.turns_for_free}
        | _summary(score, trial, slice(None))
        | {"maps": [{"map": plan.name} | _summary(score, trial, slice(n, n + 1)) for n, plan in enumerate(trial.plans)]}
        for pilot, score in scored
    ]
