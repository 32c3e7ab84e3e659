"""`coverdrone eval` and `coverdrone show`."""

from dataclasses import replace
from pathlib import Path

from coverdrone.cli.options import Changes, Json, Resolution, Rules, Start, TrialOptions, load_pilots
from coverdrone.cli.output import print_json, print_tables
from coverdrone.core.errors import InputError


def evaluate(
    *pilots: str, options: TrialOptions = TrialOptions(), changes: Changes = (), as_json: Json = False
) -> None:
    """Score pilots on identical starts, by default on the lab suite at 1000, 3000 and 5000 ticks.

    Parameters
    ----------
    pilots
        default, frontier, lookahead, search, lawnmower, random, a policy file or a run's folder.
    """
    from coverdrone.evaluation.score import score
    from coverdrone.reports.scores import score_json, score_tables

    trial = options.trial()
    scored = [(pilot, score(pilot, trial)) for pilot in load_pilots(pilots, changes)]
    if as_json:
        print_json(score_json(scored, trial))
    else:
        print_tables(score_tables(scored, trial))


def show(
    pilot: str,
    maps: str = "lab/mixed-a",
    *,
    out: Path = Path("coverage.gif"),
    budget: str = "2/cell",
    seed: int = 0,
    rules: Rules = "lab",
    resolution: Resolution = None,
    start: Start = None,
    changes: Changes = (),
) -> None:
    """Draw one flight, up to 99% coverage.

    Parameters
    ----------
    pilot
        A pilot, as for eval.
    maps
        The map. Of a suite or a folder, the first is flown.
    out
        A .gif for an animation, or a .png for its end.
    budget
        Ticks, such as 1000, or ticks for each free cell.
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
    trial = TrialOptions((maps,), 1, (budget,), seed, resolution=resolution, start=start).trial()
    write_atomically(out, draw(replay(load_pilots([pilot], changes)[0], replace(trial, plans=trial.plans[:1]))))
    print(f"Wrote {out}")
