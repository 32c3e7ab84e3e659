"""Score, analyse and show pilots. A pilot is anything that `load_pilot` takes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from coverdrone.api.options import Progress, TrialOptions, silently
from coverdrone.core.errors import InputError

if TYPE_CHECKING:
    from coverdrone.evaluation.trial import Trial
    from coverdrone.reports.page import Report
    from coverdrone.reports.scores import Scored


def score_pilots(
    pilots: Sequence[Any], options: TrialOptions, settings: dict[str, Any] | None
) -> "tuple[Scored, Trial]":
    from coverdrone.evaluation.score import score

    loaded = options.pilots(pilots, settings)
    trial = options.trial(loaded[0].settings)
    return [(pilot, score(pilot, trial)) for pilot in loaded], trial


def evaluate(*pilots: Any, settings: dict[str, Any] | None = None, **options: Any) -> list[dict[str, Any]]:
    """What `coverdrone eval --json` prints: a dict for each pilot. `options` are that command's."""
    from coverdrone.reports.scores import score_json

    return score_json(*score_pilots(pilots, TrialOptions.of(options), settings))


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
    asked = TrialOptions.of(options)
    if analysis not in ("actions", "channels", "faults") or mute not in ("zero", "invalid"):
        raise InputError("the analyses are actions, channels and faults, and mute is zero or invalid")
    if analysis == "faults":
        if asked.rules == "lab" or asked.fault:
            raise InputError(
                "this analysis flies every fault under the flight rules, so it takes no --fault or --rules lab"
            )
        asked = replace(asked, rules="flight")
    loaded = asked.pilots(pilots, settings)
    if analysis == "actions":
        from coverdrone.evaluation.actions import analyze_actions
        from coverdrone.reports.actions import actions_report

        trial = asked.trial(loaded[0].settings, lab_budget="1000,5000")
        report = actions_report([use for pilot in loaded for use in analyze_actions(pilot, trial)], trial)
    elif analysis == "channels":
        from coverdrone.evaluation.channels import analyze_channels
        from coverdrone.reports.channels import channels_report

        trial, muted_value = asked.trial(loaded[0].settings), 0.0 if mute == "zero" else math.nan
        report = channels_report([analyze_channels(pilot, trial, muted_value) for pilot in loaded], trial, muted_value)
    else:
        from coverdrone.evaluation.faults import analyze_faults
        from coverdrone.reports.faults import faults_report

        trial = asked.trial(loaded[0].settings)
        report = faults_report([analyze_faults(pilot, trial, progress) for pilot in loaded], trial)
    if out is not None:
        report.write(Path(out))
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
    from coverdrone.core.files import write_atomically
    from coverdrone.evaluation.replay import replay
    from coverdrone.reports.animation import flight_animation, flight_picture
    from coverdrone.reports.drawing import require_replaceable

    out, asked = Path(out), TrialOptions.of(options | {"maps": maps, "episodes": 1})
    draw = {".gif": flight_animation, ".png": flight_picture}.get(out.suffix.lower())
    if draw is None:
        raise InputError(f"--out {out}: the name must end in .gif or .png")
    require_replaceable(out)
    (loaded,) = asked.pilots([pilot], settings)
    first_map = "homes/home-c" if loaded.settings.rules == "flight" else "lab/mixed-a"
    trial = asked.trial(loaded.settings, [first_map], lab_budget="2/cell")
    write_atomically(out, draw(replay(loaded, replace(trial, plans=trial.plans[:1]))))
    return out
