"""`coverdrone analyze`."""

from pathlib import Path
from typing import Literal

from cyclopts import App

from coverdrone.api.options import TrialOptions
from coverdrone.api.scoring import analyze
from coverdrone.cli.options import Changes, Json, Trial, settings_of
from coverdrone.cli.output import progress_bar, publish

app = App(name="analyze", help="Take pilots apart, and write OUT/report.html.", sort_key=5)


@app.command
def actions(
    *pilots: str,
    out: Path = Path("reports/actions"),
    options: Trial = TrialOptions(),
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
    publish(analyze("actions", *pilots, out=out, settings=settings_of(changes), **vars(options)), out, as_json)


@app.command
def channels(
    *pilots: str,
    out: Path = Path("reports/channels"),
    mute: Literal["zero", "invalid"] = "zero",
    options: Trial = TrialOptions(),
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
    report = analyze("channels", *pilots, out=out, mute=mute, settings=settings_of(changes), **vars(options))
    publish(report, out, as_json)


@app.command
def faults(
    *pilots: str,
    out: Path = Path("reports/faults"),
    options: Trial = TrialOptions(),
    changes: Changes = (),
    as_json: Json = False,
) -> None:
    """Each fault on each sensor: crashes, finishes and pace in flight or, with --rules lab, the coverage lost.

    Parameters
    ----------
    pilots
        Pilots, as for eval.
    out
        The report's folder.
    """
    with progress_bar("Faults") as show:
        report = analyze("faults", *pilots, out=out, settings=settings_of(changes), progress=show, **vars(options))
    publish(report, out, as_json)
