"""The report of `coverdrone analyze channels`."""

import math
from collections.abc import Sequence

from matplotlib.figure import Figure

from coverdrone.evaluation.channels import BREAKING_LOSS, NUDGE, ChannelAnalysis, muting_verdict
from coverdrone.evaluation.trial import Trial
from coverdrone.onboard.lab.observation import GRID_BLOCKS, GRID_SIDE
from coverdrone.reports.bars import bar_panels
from coverdrone.reports.charts import PAGE_INCHES, Chart, paper_style
from coverdrone.reports.page import Report
from coverdrone.reports.scores import change_columns, coverage_table, trial_note
from coverdrone.reports.table import Cell, Table, pilot_label


def _muting_table(results: Sequence[ChannelAnalysis], trial: Trial, muted_value: float) -> Table:
    columns = {"pilot": "", "muted": ""} | change_columns(trial)
    rows: list[list[Cell]] = [
        [
            pilot_label(result.pilot),
            name,
            *(cell for c in changes for cell in (c.scaled(100), muting_verdict(c))),
        ]
        for result in results
        for name, changes in result.changes.items()
    ]
    note = (
        f"A muted sensor reads {'invalid' if math.isnan(muted_value) else 0}, for the drone's map too. Intervals are "
        "95% and paired by start, so about one verdict in twenty is chance where nothing matters. "
        f"A loss of over {100 * BREAKING_LOSS:.0f} points breaks the pilot."
    )
    return Table("muting", "Change in coverage when a channel is muted (points)", columns, rows, note)


def channels_report(results: Sequence[ChannelAnalysis], trial: Trial, muted_value: float) -> Report:
    summary = [trial_note(trial)]
    parts: list[Table | Chart] = [
        coverage_table([(result.pilot, result.unmuted) for result in results], trial),
        _muting_table(results, trial, muted_value),
    ]
    by_channel: list[list[Cell]] = []
    by_element: list[list[Cell]] = []
    for place, result in enumerate(results, 1):
        label = pilot_label(result.pilot)
        needed = [name for name, changes in result.changes.items() if any(change.high < 0 for change in changes)]
        summary.append(f"{label} covers less without: {', '.join(needed) or 'nothing that is beyond noise'}.")
        series = {
            f"at {budget}": [changes[number].scaled(100) for changes in result.changes.values()]
            for number, budget in enumerate(trial.budgets)
        }
        bars = bar_panels(list(result.changes), {"": series}, "points of coverage")
        parts.append(Chart(f"muting-{place}", f"Muting {label}", bars))
        if result.sensitivity:
            parts.append(
                Chart(f"sensitivity-{place}", f"Sensitivity of {label} to each input", _sensitivity_plot(result))
            )
        else:
            summary.append(f"{label} has no network, so there are no inputs to nudge.")
        for name, values in result.sensitivity.items():
            by_channel.append([label, name, len(values), values.mean(), values.sum()])
            by_element += [[label, name, element, value] for element, value in enumerate(values)]
    if not by_channel:
        return Report("Channels", summary, parts)
    who = {"pilot": "", "channel": ""}
    note = f"The probability that moves between the network's choices when one input rises by {NUDGE}, ÷ {NUDGE}."
    columns = who | {"elements": ",d", "per element": ".4f", "whole channel": ".3f"}
    parts.append(Table("sensitivity", "Sensitivity to a nudge", columns, by_channel, note))
    elements = Table("elements", "Sensitivity of each element", who | {"element": "d", "value": ".5f"}, by_element)
    return Report("Channels", summary, parts, [elements])


@paper_style()
def _sensitivity_plot(result: ChannelAnalysis) -> Figure:
    grids = {name: values for name, values in result.sensitivity.items() if name in GRID_BLOCKS}
    numbers = {name: values for name, values in result.sensitivity.items() if name not in grids}
    figure = Figure(figsize=(PAGE_INCHES, 2.8))
    panels = list(figure.subplots(1, bool(numbers) + len(grids), squeeze=False)[0])
    if numbers:
        axes = panels.pop(0)
        start = 0
        middles = []
        for values in numbers.values():
            axes.bar(range(start, start + len(values)), values)
            middles.append(start + (len(values) - 1) / 2)
            start += len(values) + 1
        axes.set_xticks(middles, list(numbers), rotation=45, ha="right")
        axes.set_ylabel("sensitivity")
    for axes, (name, values) in zip(panels, grids.items(), strict=True):
        figure.colorbar(axes.imshow(values.reshape(GRID_SIDE, GRID_SIDE), origin="lower", cmap="GnBu", vmin=0))
        axes.set(title=name, xlabel="column", ylabel="row")
    return figure
