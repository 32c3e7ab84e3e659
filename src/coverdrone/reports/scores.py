"""What `coverdrone eval` prints."""

import math
from collections.abc import Sequence
from typing import Any

from coverdrone.core.rules import FIELD
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.score import Outcomes, Score
from coverdrone.evaluation.statistics import Estimate, median, share_over_maps, verdict
from coverdrone.evaluation.trial import Trial
from coverdrone.pilots.pilot import Pilot
from coverdrone.reports.flights import (
    FLIGHT_COLUMNS,
    FLIGHT_NOTE,
    MISSION_COLUMNS,
    MISSION_NOTE,
    flight_cells,
    flight_json,
    margins,
    mission_cells,
    take_offs,
)
from coverdrone.reports.floor import floor_table
from coverdrone.reports.table import Cell, Table, pilot_label, plain
from coverdrone.task.batch import MOST_IDEAL_TIMES
from coverdrone.world.faults import Fault

Scored = Sequence[tuple[Pilot[Any], Score]]
SEEN_NOTE = "A cell is seen once it is covered, or once a working sensor's ray has truly crossed it."


def trial_note(trial: Trial) -> str:
    maps = f"{len(trial.plans)} maps" if len(trial.plans) > 1 else trial.plans[0].name
    note = f"{trial.episodes} episode(s) on {maps}, from seed {trial.seed}; each {_ends(trial)}."
    if trial.effects:
        note += " Field rules" + f", with only {', '.join(trial.effects)}" * (trial.rules != FIELD) + "."
    note += f" Range noise: {trial.noise:g} × the flight rules'." * bool(trial.noise)
    return note + f" Fault: {trial.fault}." * (trial.fault != Fault())


def _ends(trial: Trial) -> str:
    stop = f"stops above {trial.stop_coverage:.0%} coverage"
    if not trial.rules.flies:
        return stop if trial.stop_coverage < 1 else "stops at full coverage"
    longest = {max(trial.budgets, key=lambda budget: budget.ticks(plan, trial.drone)) for plan in trial.plans}
    cut_off = " or ".join(sorted(map(str, longest)))
    if longest != {Budget(MOST_IDEAL_TIMES, "x")}:
        cut_off += f" (the rules' own limit is {MOST_IDEAL_TIMES}x)"
    return f"{stop if trial.stop_coverage < 1 else 'flies on to its landing'}, or is cut off at {cut_off}"


def percent_columns(trial: Trial) -> dict[str, str]:
    return {f"% at {budget}": ".1f" for budget in trial.budgets}


def change_columns(trial: Trial) -> dict[str, str]:
    """A change in coverage, and its verdict, at each budget."""
    columns: dict[str, str] = {}
    for budget in trial.budgets:
        columns |= {f"change at {budget}": "+.1f", f"verdict at {budget}": ""}
    return columns


def change_cells(changes: Sequence[Estimate]) -> list[Cell]:
    return [cell for change in changes for cell in (change, verdict(change))]


def _outcomes(score: Score, maps: slice) -> Outcomes:
    return {name: values[maps] for name, values in score.outcomes.items()}


def _row(score: Score, trial: Trial, maps: slice) -> list[Cell]:
    coverage = [share_over_maps(coverage[maps]).scaled(100) for coverage in score.coverage]
    if flights := _outcomes(score, maps):
        mission = mission_cells(flights) if trial.stop_coverage == 1 else []
        spent = [float(flights["minutes"].mean()), float(score.metres[:, maps].max(axis=0).mean())]
        return [*flight_cells(flights), *mission, *coverage, *spent]
    metres = " / ".join(f"{metres[maps].mean():,.0f}" for metres in score.metres)
    return [*coverage, median(score.t95[maps]), metres, float(score.bumps[-1, maps].mean())]


def _columns(trial: Trial) -> tuple[dict[str, str], str]:
    coverage = percent_columns(trial)
    if not trial.rules.flies:
        note = "T95 is the median tick that reaches 95%. Metres are at each budget."
        return coverage | {"T95": ",.0f", "metres": "s", "bumps": ",.0f"}, note
    mission, meaning = (MISSION_COLUMNS, f" {MISSION_NOTE}") if trial.stop_coverage == 1 else ({}, "")
    columns = FLIGHT_COLUMNS | mission | coverage | {"minutes": ".1f", "metres": ",.0f"}
    return columns, f"{FLIGHT_NOTE}{meaning} 1x is the ideal time."


def _margins_table(scored: Scored, trial: Trial) -> Table:
    faces_course = bool(trial.drone and trial.drone.faces_course)
    figures = [
        margins(score.outcomes, faces_course=faces_course, whole_missions=trial.stop_coverage == 1)
        for _, score in scored
    ]
    return Table(
        "margins",
        "Margins",
        {"pilot": ""} | {heading: spec for heading, (spec, _, _) in figures[0].items()},
        [
            [pilot_label(pilot), *(cell for _, cell, _ in each.values())]
            for (pilot, _), each in zip(scored, figures, strict=True)
        ],
        " ".join(meaning for _, _, meaning in figures[0].values() if meaning),
    )


def eval_tables(scored: Scored, trial: Trial) -> list[Table]:
    tables = [_maps_table(scored, trial)] if len(trial.plans) > 1 else []
    tables.append(coverage_table(scored, trial))
    tables += [_seen_table(scored, trial)] if trial.scores_seen else []
    if not trial.rules.flies:
        return tables
    coverable_m2 = scored[0][1].outcomes["coverable_m2"].mean(axis=1).tolist()
    return [floor_table(trial.plans, coverable_m2), *tables, _margins_table(scored, trial)]


def _maps_table(scored: Scored, trial: Trial) -> Table:
    rows: list[list[Cell]] = [
        [plan.name, pilot_label(pilot), *_row(score, trial, slice(number, number + 1))]
        for number, plan in enumerate(trial.plans)
        for pilot, score in scored
    ]
    return Table("maps", "Coverage by map", {"map": "", "pilot": ""} | _columns(trial)[0], rows)


def coverage_table(scored: Scored, trial: Trial) -> Table:
    columns, meaning = _columns(trial)
    rows: list[list[Cell]] = [[pilot_label(pilot), *_row(score, trial, slice(None))] for pilot, score in scored]
    note = f"{trial_note(trial)} Intervals are 95%. {meaning}"
    return Table("overall", "Coverage", {"pilot": ""} | columns, rows, note)


def _seen(score: Score, trial: Trial, maps: slice) -> list[Estimate]:
    """For each budget. The lawnmower has no sensors."""
    if score.seen is None:
        return [Estimate(math.nan)] * len(trial.budgets)
    return [share_over_maps(shares) for shares in score.seen[:, maps]]


def _seen_table(scored: Scored, trial: Trial) -> Table:
    rows: list[list[Cell]] = [
        [pilot_label(pilot), *(share.scaled(100) for share in _seen(score, trial, slice(None)))]
        for pilot, score in scored
    ]
    return Table("seen", "Floor seen", {"pilot": ""} | percent_columns(trial), rows, SEEN_NOTE)


def _shares_json(name: str, shares: Sequence[Estimate], trial: Trial) -> dict[str, Any]:
    by_budget = dict(zip(map(str, trial.budgets), shares, strict=True))
    return {
        name: {budget: plain(share.value) for budget, share in by_budget.items()},
        f"{name}_interval": {budget: [plain(share.low), plain(share.high)] for budget, share in by_budget.items()},
    }


def _summary(score: Score, trial: Trial, maps: slice) -> dict[str, Any]:
    budgets = [str(budget) for budget in trial.budgets]
    t95 = median(score.t95[maps])
    both = {
        "episodes": score.t95[maps].size,
        **_shares_json("coverage", [share_over_maps(shares) for shares in score.coverage[:, maps]], trial),
        **(_shares_json("seen", _seen(score, trial, maps), trial) if trial.scores_seen else {}),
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


def _map_json(score: Score, trial: Trial, number: int) -> dict[str, Any]:
    plan = trial.plans[number]
    this_map = slice(number, number + 1)
    summary = {"map": plan.name} | _summary(score, trial, this_map)
    if flights := _outcomes(score, this_map):
        summary["coverable_m2"] = float(flights["coverable_m2"].mean())
        summary["floor_m2"] = plan.region_m2
        summary["take_offs"] = take_offs(flights)
    return summary


def score_json(scored: Scored, trial: Trial) -> list[dict[str, Any]]:
    return [
        {"pilot": pilot.name, "known_map": pilot.knows_map, "exempt_from_turning": pilot.turns_for_free}
        | ({"label": pilot.label} if pilot.label else {})
        | {"rules": trial.rules.name}
        | ({"effects": list(trial.effects)} if trial.rules.flies else {})
        | _summary(score, trial, slice(None))
        | {"maps": [_map_json(score, trial, number) for number in range(len(trial.plans))]}
        for pilot, score in scored
    ]
