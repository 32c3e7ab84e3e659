"""`eval --job` and `show --job`: whole jobs in simulation, by the rules' benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from coverdrone.api.jobs import require_team_size
from coverdrone.api.options import TrialOptions
from coverdrone.core.errors import InputError

if TYPE_CHECKING:
    from coverdrone.evaluation.jobs import JobResult
    from coverdrone.evaluation.trial import Trial
    from coverdrone.maps.plan import FloorPlan
    from coverdrone.pilots.pilot import Pilot
    from coverdrone.reports.job_scores import JobScore

_USUAL_BATTERY_S = 240


@dataclass(frozen=True)
class JobOptions:
    """Whole jobs, in place of single flights.

    Parameters
    ----------
    job
        Fly whole jobs, under the field rules. With `plan`, the pilots are given one that lacks the furniture.
    battery
        With --job: the seconds that a battery lasts. By default the drone's endurance_s, or else 240.
    drones
        With --job: how many fly at once. By default 1.
    """

    job: Literal["plan", "no-plan"] | None = None
    battery: float | None = None
    drones: int | None = None

    def __post_init__(self) -> None:
        if self.job not in ("plan", "no-plan", None):
            raise InputError(f"--job {self.job!r}: choose plan or no-plan")
        if not self.job and (self.battery is not None or self.drones is not None):
            raise InputError("--battery and --drones are for jobs: add --job plan, or --job no-plan")
        if self.drones is not None:
            require_team_size(self.drones)

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> "JobOptions":
        """Its keys are taken out of `options`."""
        return cls(**{name: options.pop(name) for name in vars(cls()) if name in options})

    def flown(self, pilot: "Pilot[Any]", truth: "FloorPlan", seed: int) -> "JobResult":
        from coverdrone.evaluation.jobs import outdated, simulate_job
        from coverdrone.pilots.team.brief import Brief

        brief = Brief(outdated(truth) if self.job == "plan" else None)
        return simulate_job(pilot, truth, brief, drones=self.drones or 1, seed=seed)


def score_jobs(
    pilots: Sequence[Any],
    options: TrialOptions,
    job: JobOptions,
    settings: dict[str, Any] | None,
    out: str | Path | None,
) -> "list[JobScore]":
    """Every pilot has the same marks, surfaces and people."""
    from coverdrone.reports.job_scores import JobFigures, JobScore

    if out is not None:
        raise InputError("--out is for single flights, and not for --job: use --json")
    loaded, trial = _prepared(pilots, options, job, settings, is_shown=False)
    return [
        JobScore(
            pilot.label or pilot.name,
            job.job == "plan",
            job.drones or 1,
            pilot.settings.drone.endurance_s,
            {
                plan.name: [
                    JobFigures.of(job.flown(pilot, plan, trial.world_seed(plan, episode)))
                    for episode in range(trial.episodes)
                ]
                for plan in trial.plans
            },
        )
        for pilot in loaded
    ]


def draw_job(pilot: Any, out: Path, options: TrialOptions, job: JobOptions, settings: dict[str, Any] | None) -> str:
    """The first job that `score_jobs` flies. Returns how it went, in words."""
    from coverdrone.core.files import write_atomically
    from coverdrone.reports.drawing import gif_or_png
    from coverdrone.reports.job_animation import job_animation, job_picture
    from coverdrone.reports.job_scores import JobFigures

    draw = gif_or_png(out, job_animation, job_picture)
    (loaded,), trial = _prepared([pilot], options, job, settings, is_shown=True)
    (truth,) = trial.plans
    result = job.flown(loaded, truth, trial.world_seed(truth, 0))
    write_atomically(out, draw(result, truth, loaded))
    return JobFigures.of(result).story


def _prepared(
    pilots: Sequence[Any], options: TrialOptions, job: JobOptions, settings: dict[str, Any] | None, is_shown: bool
) -> "tuple[list[Pilot[Any]], Trial]":
    from coverdrone.core.rules import FIELD

    for name in "budget", "fault", "fence", "take_off", "seen", "plots":
        if getattr(options, name):
            raise InputError(f"--{name.replace('_', '-')} is for single flights, and not for --job")
    if options.rules == "lab":
        raise InputError("a job is flown under the field rules or the flight rules")
    options = replace(options, rules=options.rules or "field")
    loaded = options.pilots(pilots, settings)
    battery_s = loaded[0].settings.drone.endurance_s or _USUAL_BATTERY_S if job.battery is None else job.battery
    loaded = [pilot.with_settings({"drone.endurance_s": battery_s}) for pilot in loaded]
    maps, most_maps = ([FIELD.shown_map], 1) if is_shown else ([], None)
    return loaded, options.trial(loaded[0].settings, maps, most_maps=most_maps)
