"""`coverdrone analyze`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Literal

from cyclopts import App

from coverdrone.cli.options import Changes, Json, TrialOptions
from coverdrone.cli.output import progress_bar, publish
from coverdrone.core.errors import InputError

app = App(name="analyze", help="Take pilots apart, and write OUT/report.html.", sort_key=5)


@app.command
def actions(
    *pilots: str,
    out: Path = Path("reports/actions"),
    options: TrialOptions = TrialOptions(),
    changes: Changes = (),
    as_json: Json = False,
) -> None:
    """How often each action is chosen, what it covers and what follows it, by default at 1000 and 5000 ticks.

    Parameters
    ----------
    pilots
        Pilots, as for eval.
    out
        The report's folder.
    """
    from coverdrone.evaluation.actions import analyze_actions
    from coverdrone.reports.actions import actions_report

    loaded = options.pilots(pilots, changes)
    trial = options.trial(loaded[0].settings, lab_budget="1000,5000")
    uses = [use for pilot in loaded for use in analyze_actions(pilot, trial)]
    publish(actions_report(uses, trial), out, as_json)


@app.command
def channels(
    *pilots: str,
    out: Path = Path("reports/channels"),
    mute: Literal["zero", "invalid"] = "zero",
    options: TrialOptions = TrialOptions(),
    changes: Changes = (),
    as_json: Json = False,
) -> None:
    """Sensitivity to a nudge of each input, and the coverage lost when a channel is muted.

    Parameters
    ----------
    pilots
        Pilots, as for eval.
    out
        The report's folder.
    mute
        What a muted sensor reads.
    """
    from coverdrone.evaluation.channels import analyze_channels
    from coverdrone.reports.channels import channels_report

    loaded = options.pilots(pilots, changes)
    trial, muted_value = options.trial(loaded[0].settings), 0.0 if mute == "zero" else math.nan
    uses = [analyze_channels(pilot, trial, muted_value) for pilot in loaded]
    publish(channels_report(uses, trial, muted_value), out, as_json)


@app.command
def faults(
    *pilots: str,
    out: Path = Path("reports/faults"),
    options: TrialOptions = TrialOptions(),
    changes: Changes = (),
    as_json: Json = False,
) -> None:
    """Crashes, finishes and pace with each fault on each sensor, under the flight rules.

    Parameters
    ----------
    pilots
        Pilots, as for eval.
    out
        The report's folder.
    """
    from coverdrone.evaluation.faults import analyze_faults
    from coverdrone.reports.faults import faults_report

    if options.rules == "lab" or options.fault:
        raise InputError(
            "this analysis flies every fault under the flight rules, so it takes no --fault or --rules lab"
        )
    options = replace(options, rules="flight")
    loaded = options.pilots(pilots, changes)
    trial = options.trial(loaded[0].settings)
    with progress_bar("Faults") as show:
        uses = [analyze_faults(pilot, trial, show) for pilot in loaded]
    publish(faults_report(uses, trial), out, as_json)
