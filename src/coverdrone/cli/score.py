"""`coverdrone eval` and `coverdrone show`."""

from pathlib import Path

from coverdrone.api import scoring
from coverdrone.api.job_scoring import JobOptions, draw_job, score_jobs
from coverdrone.api.options import TrialOptions
from coverdrone.cli.options import (
    Changes,
    Drawing,
    DroneFile,
    Effects,
    FaultName,
    Jobs,
    Json,
    Parts,
    Resolution,
    Rules,
    Scale,
    Start,
    Trial,
    WholeMission,
    settings_of,
)
from coverdrone.cli.output import print_json, print_lines, print_tables, say_written


def evaluate(
    *pilots: str,
    out: Path | None = None,
    options: Trial = TrialOptions(),
    jobs: Jobs = JobOptions(),
    changes: Changes = (),
    as_json: Json = False,
) -> None:
    """Score pilots on identical starts, by default on the lab suite or, in flight, on homes.

    Parameters
    ----------
    pilots
        default, frontier, lookahead, search, lawnmower, random, a policy file, a run's folder or module:name.
    out
        A folder for a report, with a row for each episode and coverage against ticks, metres and seconds.
    """
    from coverdrone.reports.scores import eval_tables, score_json

    if jobs.job:
        scores = score_jobs(pilots, options, jobs, settings_of(changes), out)
        if as_json:
            print_json([score.to_json() for score in scores])
        else:
            print_tables(score.table() for score in scores)
        return
    scored, trial = scoring.score_pilots(pilots, options, settings_of(changes), out)
    if as_json:
        print_json(score_json(scored, trial))
    else:
        print_tables(eval_tables(scored, trial))
    if out:
        say_written(out)


def show(
    pilot: str,
    maps: str | None = None,
    *,
    out: Path = Path("coverage.gif"),
    budget: str | None = None,
    seed: int = 0,
    rules: Rules = None,
    effects: Effects = None,
    drone: DroneFile = None,
    fault: FaultName = None,
    noise: float = 0,
    whole_mission: WholeMission = False,
    fence: Path | None = None,
    take_off: str | None = None,
    resolution: Resolution = None,
    drawing: Drawing = False,
    scale: Scale = None,
    start: Start = None,
    label: str | None = None,
    parts: Parts = (),
    jobs: Jobs = JobOptions(),
    changes: Changes = (),
) -> None:
    """Draw one flight, or one job.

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
    noise
        Under the lab rules: noise on every range, in multiples of the flight rules' noise.
    label
        What the picture calls the pilot.
    fence
        In flight: a fence file, in metres from the take-off pose.
    take_off
        In flight: X,Y,HEADING in the map's own frame, in metres and degrees.
    """
    from coverdrone.reports.flights import flight_story

    options = TrialOptions(
        maps=(maps,) if maps is not None else None,
        budget=(budget,) if budget is not None else None,
        seed=seed,
        rules=rules,
        effects=effects,
        drone=drone,
        fault=fault,
        noise=noise,
        whole_mission=whole_mission,
        fence=fence,
        take_off=take_off,
        parts=parts,
        resolution=resolution,
        drawing=drawing,
        scale=scale,
        start=start,
        label=(label,) if label is not None else None,
    )
    if jobs.job:
        print(draw_job(pilot, out, options, jobs, settings_of(changes)))
    elif (episode := scoring.draw_flight(pilot, out, options, settings_of(changes)).episode).ending:
        print(flight_story(episode))
    print_lines(f"Wrote {out}")
