"""Score, analyse and show pilots. A pilot is anything that `load_pilot` takes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from coverdrone.api.job_scoring import JobOptions, draw_job, score_jobs
from coverdrone.api.options import TrialOptions
from coverdrone.core.errors import InputError
from coverdrone.core.notices import Progress, notify, silently

if TYPE_CHECKING:
    from coverdrone.evaluation.replay import Replay
    from coverdrone.evaluation.trial import Trial
    from coverdrone.reports.page import Report
    from coverdrone.reports.scores import Scored


def score_pilots(
    pilots: Sequence[Any], options: TrialOptions, settings: dict[str, Any] | None, out: str | Path | None = None
) -> "tuple[Scored, Trial]":
    """With `out`, the report is written to that folder."""
    from coverdrone.evaluation.score import score
    from coverdrone.reports.floor import floor_warnings

    _require_out(out, options)
    loaded = options.pilots(pilots, settings)
    trial = options.trial(loaded[0].settings)
    for warning in floor_warnings(trial):
        notify(warning)
    scored = [(pilot, score(pilot, trial, with_curves=out is not None)) for pilot in loaded]
    if out is not None:
        from coverdrone.reports.evaluation import evaluation_report

        evaluation_report(scored, trial).write(Path(out), options.plots)
    return scored, trial


def _require_out(out: str | Path | None, options: TrialOptions) -> None:
    if out is not None:
        from coverdrone.reports.page import require_report_folder

        require_report_folder(out, "--plots" * bool(options.plots))
    elif options.plots:
        raise InputError("--plots needs --out, the folder to write them to")


def evaluate(
    *pilots: Any, out: str | Path | None = None, settings: dict[str, Any] | None = None, **options: Any
) -> list[dict[str, Any]]:
    """What `coverdrone eval --json` prints: a dict for each pilot. `options` are that command's."""
    from coverdrone.reports.scores import score_json

    if (job := JobOptions.taken_from(options)).job:
        return [score.to_json() for score in score_jobs(pilots, TrialOptions.of(options), job, settings, out)]
    return score_json(*score_pilots(pilots, TrialOptions.of(options), settings, out))


def analyze(
    analysis: Literal["actions", "channels", "faults"],
    *pilots: Any,
    out: str | Path | None = None,
    mute: Literal["zero", "invalid"] = "zero",
    settings: dict[str, Any] | None = None,
    progress: Progress = silently,
    **options: Any,
) -> "Report":
    """The report of `coverdrone analyze`. It is also written to the folder `out`, if there is one."""
    from coverdrone.core.rules import Rules

    asked = TrialOptions.of(options)
    if analysis not in ("actions", "channels", "faults") or mute not in ("zero", "invalid"):
        raise InputError("the analyses are actions, channels and faults, and mute is zero or invalid")
    if asked.seen:
        raise InputError("--seen is for eval and study: the analyses are of coverage")
    if analysis == "faults":
        if asked.fault:
            raise InputError("this analysis flies every fault, so it takes no --fault")
        asked = asked if asked.asked_rules else replace(asked, rules="flight")
    _require_out(out, asked)
    loaded = asked.pilots(pilots, settings)
    if analysis == "actions":
        from coverdrone.evaluation.actions import analyze_actions
        from coverdrone.reports.actions import actions_report

        trial = asked.trial(loaded[0].settings, budget=None if Rules.of(loaded[0].settings).flies else "1000,5000")
        report = actions_report([each for pilot in loaded for each in analyze_actions(pilot, trial)], trial)
    elif analysis == "channels":
        from coverdrone.evaluation.channels import analyze_channels
        from coverdrone.reports.channels import channels_report

        trial = asked.trial(loaded[0].settings)
        muted_value = 0.0 if mute == "zero" else math.nan
        report = channels_report([analyze_channels(pilot, trial, muted_value) for pilot in loaded], trial, muted_value)
    elif asked.rules == "lab":
        from coverdrone.evaluation.lab_faults import analyze_lab_faults
        from coverdrone.reports.lab_faults import lab_faults_report

        trial = asked.trial(loaded[0].settings, budget="1000")
        report = lab_faults_report([analyze_lab_faults(pilot, trial, progress) for pilot in loaded], trial)
    else:
        from coverdrone.evaluation.faults import analyze_faults
        from coverdrone.reports.faults import faults_report

        trial = asked.trial(loaded[0].settings)
        report = faults_report([analyze_faults(pilot, trial, progress) for pilot in loaded], trial)
    if out is not None:
        report.write(Path(out), asked.plots)
    return report


def show(
    pilot: Any,
    maps: Any = None,
    *,
    out: str | Path = "coverage.gif",
    settings: dict[str, Any] | None = None,
    **options: Any,
) -> Path:
    """Draw one flight on the first of `maps`, as a .gif or a .png. `options` are those of `coverdrone show`."""
    job = JobOptions.taken_from(options)
    asked = TrialOptions.of(options | {"maps": maps})
    if job.job:
        draw_job(pilot, Path(out), asked, job, settings)
    else:
        draw_flight(pilot, Path(out), asked, settings)
    return Path(out)


def draw_flight(pilot: Any, out: Path, asked: TrialOptions, settings: dict[str, Any] | None) -> "Replay":
    from coverdrone.core.files import write_atomically
    from coverdrone.core.rules import Rules
    from coverdrone.evaluation.replay import replay
    from coverdrone.reports.animation import flight_animation, flight_picture
    from coverdrone.reports.drawing import gif_or_png
    from coverdrone.reports.floor import floor_warnings

    draw = gif_or_png(out, flight_animation, flight_picture)
    (loaded,) = asked.pilots([pilot], settings)
    rules = Rules.of(loaded.settings)
    trial = replace(asked, episodes=1).trial(loaded.settings, [rules.shown_map], rules.shown_budget, most_maps=1)
    for warning in floor_warnings(trial):
        notify(warning)
    flight = replay(loaded, trial)
    write_atomically(out, draw(flight))
    return flight
