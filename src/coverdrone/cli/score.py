"""`coverdrone eval` and `coverdrone show`."""

from dataclasses import replace
from pathlib import Path

from coverdrone.cli.options import (
    Changes,
    DroneFile,
    FaultName,
    Json,
    Resolution,
    Rules,
    Start,
    TrialOptions,
    WholeMission,
)
from coverdrone.cli.output import print_json, print_tables
from coverdrone.core.errors import InputError


def evaluate(
    *pilots: str, options: TrialOptions = TrialOptions(), changes: Changes = (), as_json: Json = False
) -> None:
    """Score pilots on identical starts, by default on the lab suite or, under flight rules, on homes.

    Parameters
    ----------
    pilots
        default, frontier, lookahead, search, lawnmower, random, a policy file or a run's folder.
    """
    from coverdrone.evaluation.score import score
    from coverdrone.reports.scores import score_json, score_tables

    loaded = options.pilots(pilots, changes)
    trial = options.trial(loaded[0].settings)
    scored = [(pilot, score(pilot, trial)) for pilot in loaded]
    if as_json:
        print_json(score_json(scored, trial))
    else:
        print_tables(score_tables(scored, trial))


def show(
    pilot: str,
    maps: str | None = None,
    *,
    out: Path = Path("coverage.gif"),
    budget: str | None = None,
    seed: int = 0,
    rules: Rules = None,
    drone: DroneFile = None,
    fault: FaultName = None,
    whole_mission: WholeMission = False,
    resolution: Resolution = None,
    start: Start = None,
    changes: Changes = (),
) -> None:
    """Draw one flight.

    Parameters
    ----------
    pilot
        A pilot, as for eval.
    maps
        The map. Of a suite or a folder, the first is flown.
    out
        A .gif for an animation, or a .png for its end.
    budget
        As for eval. By default 2/cell, or a flight to its end.
    seed
        Chooses the start, which is that of eval's first episode.
    """
    from coverdrone.core.files import write_atomically
    from coverdrone.evaluation.replay import replay
    from coverdrone.reports.animation import flight_animation, flight_picture
    from coverdrone.reports.drawing import require_replaceable

    draw = {".gif": flight_animation, ".png": flight_picture}.get(out.suffix.lower())
    if draw is None:
        raise InputError(f"--out {out}: the name must end in .gif or .png")
    require_replaceable(out)
    options = TrialOptions(
        maps=(maps,) if maps else (),
        episodes=1,
        budget=(budget,) if budget else (),
        seed=seed,
        rules=rules,
        drone=drone,
        fault=fault,
        whole_mission=whole_mission,
        resolution=resolution,
        start=start,
    )
    (loaded,) = options.pilots([pilot], changes)
    trial = options.trial(
        loaded.settings, ["homes/home-c" if rules == "flight" else "lab/mixed-a"], lab_budget="2/cell"
    )
    write_atomically(out, draw(replay(loaded, replace(trial, plans=trial.plans[:1]))))
    print(f"Wrote {out}")
