"""The report of `coverdrone analyze faults`."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from coverdrone.core.range_sensor import group_label
from coverdrone.evaluation.faults import FaultAnalysis, group_places, single_places
from coverdrone.evaluation.score import Outcomes
from coverdrone.evaluation.statistics import Estimate
from coverdrone.evaluation.trial import Trial
from coverdrone.reports.bars import bar_panels
from coverdrone.reports.charts import Chart
from coverdrone.reports.flights import FLIGHT_COLUMNS, FLIGHT_NOTE, flight_cells
from coverdrone.reports.page import Report
from coverdrone.reports.scores import trial_note
from coverdrone.reports.table import Cell, Table, pilot_label
from coverdrone.world.faults import SENSOR_KINDS

_COLUMNS = {"pilot": "", "fault": ""} | FLIGHT_COLUMNS
_COLUMNS |= {"landed %": ".1f", "spotted %": ".0f", "seconds to spot": ".1f", "false alarm %": ".2f"}
_NOTE = (
    f"{FLIGHT_NOTE} A fault is spotted when a sensor that has it is set aside; the time is the median of those. "
    "False alarm is the share of the time for which a sound sensor was."
)


def _row(result: FaultAnalysis, fault: str, outcomes: Outcomes) -> list[Cell]:
    delays = outcomes["spotted_s"][~np.isnan(outcomes["spotted_s"])]
    spotted = delays[np.isfinite(delays)]
    spotting: list[Cell] = [100 * len(spotted) / len(delays) if len(delays) else None]
    spotting.append(float(np.median(spotted)) if len(spotted) else None)
    landed, false_alarm = (100 * float(outcomes[name].mean()) for name in ("landed", "false_alarm"))
    return [pilot_label(result.pilot), fault, *flight_cells(outcomes), landed, *spotting, false_alarm]


def _groups(result: FaultAnalysis) -> dict[str, dict[str, Outcomes]]:
    drone = result.pilot.settings.drone
    whole_groups = {f"all {group_label(group)}": [group] for group in group_places(drone)}
    places = {"one sensor": single_places(drone), **whole_groups, "all sensors": ["all"]}
    return {group: {kind: result.pooled([kind], names) for kind in SENSOR_KINDS} for group, names in places.items()}


def _finding(result: FaultAnalysis, one: Outcomes, dark: Outcomes) -> str:
    counts = [[int(each["crashed"].sum()), int((1 - each["crashed"]).sum())] for each in (one, dark)]
    holds = stats.fisher_exact(np.array(counts), alternative="greater").pvalue < 0.05
    return (
        f"{pilot_label(result.pilot)}: "
        f"one broken sensor is {'' if holds else 'not '}shown to be worse than all of them dark. "
        f"With one, {counts[0][0]} of {sum(counts[0])} flights crash and {one['finished'].mean():.1%} finish; "
        f"with all dark, {counts[1][0]} of {sum(counts[1])} crash and {dark['finished'].mean():.1%} finish."
    )


def faults_report(results: Sequence[FaultAnalysis], trial: Trial) -> Report:
    summary = [f"For each fault: {trial_note(trial)}"]
    grouped = []
    plots = []
    for number, result in enumerate(results, 1):
        one = result.pooled(SENSOR_KINDS, single_places(result.pilot.settings.drone))
        groups = _groups(result)
        summary.append(_finding(result, one, groups["all sensors"]["dark"]))
        grouped += [
            _row(result, str(fault), each) for fault, each in result.outcomes.items() if fault.kind not in SENSOR_KINDS
        ]
        grouped.append(_row(result, "any, one sensor", one))
        grouped += [
            _row(result, f"{kind}, {group}", each) for group, kinds in groups.items() for kind, each in kinds.items()
        ]
        panels = {
            name: {
                group: [Estimate(100 * each[name].mean()) for each in kinds.values()] for group, kinds in groups.items()
            }
            for name in ("crashed", "landed", "finished")
        }
        bars = bar_panels(SENSOR_KINDS, panels, "% of flights")
        plots.append(Chart(f"faults-{number}", f"One sensor against all: {pilot_label(result.pilot)}", bars))
    each_fault = [
        _row(result, str(fault), outcomes) for result in results for fault, outcomes in result.outcomes.items()
    ]
    details = [Table("faults_by_sensor", "Each fault on each sensor", _COLUMNS, each_fault)]
    return Report(
        "Faults", summary, [Table("faults", "Flights with faults", _COLUMNS, grouped, _NOTE), *plots], details
    )
