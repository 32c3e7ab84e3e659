"""The report of `coverdrone analyze faults --rules lab`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from coverdrone.evaluation.lab_faults import LAB_KINDS, LabFaultAnalysis
from coverdrone.evaluation.statistics import Estimate, mean_over_maps, verdict
from coverdrone.evaluation.trial import Trial
from coverdrone.reports.bars import bar_panels
from coverdrone.reports.charts import Chart
from coverdrone.reports.page import Report
from coverdrone.reports.scores import change_cells, change_columns, coverage_table, trial_note
from coverdrone.reports.table import Cell, Table, pilot_label

_NOTE = (
    "A fault holds from the first tick, and no sensor is ever set aside. One sensor is the mean over each in turn. "
    "Intervals are 95% and paired by start."
)


def _points(changes: NDArray[np.float64]) -> list[Estimate]:
    """One for each budget."""
    return [mean_over_maps(paired).within(-1, 1).scaled(100) for paired in changes]


def _by_group(result: LabFaultAnalysis) -> dict[str, dict[str, list[Estimate]]]:
    groups = {"one sensor": result.pilot.settings.drone.sensor_names, "all ToF": ["tof"], "all sensors": ["all"]}
    return {group: {kind: _points(result.change(kind, at)) for kind in LAB_KINDS} for group, at in groups.items()}


def _one_against_all(result: LabFaultAnalysis, kind: str) -> list[Estimate]:
    return _points(result.change(kind, result.pilot.settings.drone.sensor_names) - result.change(kind, ["all"]))


def _finding(result: LabFaultAnalysis, trial: Trial) -> str:
    sensors = result.pilot.settings.drone.sensor_names
    worst = min(sensors, key=lambda sensor: result.change("noisy", [sensor])[0].mean())
    one, alone, every = (100 * result.change("noisy", places)[0].mean() for places in (sensors, [worst], ["all"]))
    words = {"better": "does less harm than", "worse": "does more harm than"}
    compared = words.get(verdict(_one_against_all(result, "noisy")[0]), "cannot be told from")
    return (
        f"{pilot_label(result.pilot)} at {trial.budgets[0]}: one noisy sensor {compared} all of them noisy. "
        f"One changes coverage by {one:+.1f} points on average, the worst ({worst}) by {alone:+.1f}, "
        f"and all by {every:+.1f}."
    )


def lab_faults_report(results: Sequence[LabFaultAnalysis], trial: Trial) -> Report:
    grouped: list[list[Cell]] = []
    compared: list[list[Cell]] = []
    each_fault: list[list[Cell]] = []
    charts = []
    for number, result in enumerate(results, 1):
        label = pilot_label(result.pilot)
        groups = _by_group(result)
        for kind in LAB_KINDS:
            grouped += [[label, f"{kind}, {group}", *change_cells(kinds[kind])] for group, kinds in groups.items()]
            compared.append([label, kind, *change_cells(_one_against_all(result, kind))])
        for fault in result.faulty:
            each_fault.append([label, str(fault), *change_cells(_points(result.change(fault.kind, [fault.where])))])
        series = {group: [changes[0] for changes in kinds.values()] for group, kinds in groups.items()}
        figure = bar_panels(LAB_KINDS, {"": series}, f"change in coverage at {trial.budgets[0]} (points)")
        charts.append(Chart(f"faults-{number}", f"One sensor against all: {label}", figure))
    columns = {"pilot": "", "fault": ""} | change_columns(trial)
    meaning = "Coverage with the fault on one sensor, less that with it on all. Worse means that one does more harm."
    tables = [
        coverage_table([(result.pilot, result.sound) for result in results], trial),
        Table("faults", "Change in coverage with a fault (points)", columns, grouped, _NOTE),
        Table("one_against_all", "One sensor against all (points)", columns, compared, meaning),
    ]
    summary = [f"For each fault: {trial_note(trial)}", *(_finding(result, trial) for result in results)]
    details = [Table("faults_by_sensor", "Each fault on each sensor", columns, each_fault)]
    return Report("Faults", summary, [*tables, *charts], details)
