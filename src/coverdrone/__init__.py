"""Teach a small indoor drone to cover a floor it has never seen."""

# ruff: noqa: E402 - the command must be ready for a Ctrl-C before the imports
from coverdrone.cli.startup import prepare_if_command

prepare_if_command()

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from coverdrone.api.calibrating import calibrate
    from coverdrone.api.flying import fly
    from coverdrone.api.job_report import report_job
    from coverdrone.api.jobs import rehearse
    from coverdrone.api.replaying import replay
    from coverdrone.api.scoring import analyze, evaluate, show
    from coverdrone.api.training import study, train
    from coverdrone.core.errors import InputError
    from coverdrone.core.reading import Reading, Setpoint
    from coverdrone.envs.sb3_model import sb3_pilot
    from coverdrone.maps.load import load_maps
    from coverdrone.maps.plan import FloorPlan
    from coverdrone.missions.job.folder import Job
    from coverdrone.missions.orders import Watcher
    from coverdrone.pilots.load import load_pilot

__all__ = [
    "FloorPlan",
    "InputError",
    "Job",
    "Reading",
    "Setpoint",
    "Watcher",
    "analyze",
    "calibrate",
    "evaluate",
    "fly",
    "load_maps",
    "load_pilot",
    "rehearse",
    "replay",
    "report_job",
    "sb3_pilot",
    "show",
    "study",
    "train",
]

_HOMES = {
    "api.calibrating": ("calibrate",),
    "api.flying": ("fly",),
    "api.job_report": ("report_job",),
    "api.jobs": ("rehearse",),
    "api.replaying": ("replay",),
    "api.scoring": ("analyze", "evaluate", "show"),
    "api.training": ("study", "train"),
    "core.errors": ("InputError",),
    "core.reading": ("Reading", "Setpoint"),
    "envs.sb3_model": ("sb3_pilot",),
    "maps.load": ("load_maps",),
    "maps.plan": ("FloorPlan",),
    "missions.job.folder": ("Job",),
    "missions.orders": ("Watcher",),
    "pilots.load": ("load_pilot",),
}

# ONNX Runtime otherwise stores a device id and events for upload. Worker processes inherit this.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# GNU OpenMP's idle threads spin for milliseconds. Beside any other busy program, that makes training up to 30× slower.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")

for _game in ("Lab", "LabGrid", "Flight", "Field"):
    gymnasium.register(
        f"{_game}-v0",
        entry_point="coverdrone.envs.single:CoverEnv",
        vector_entry_point="coverdrone.envs.vector:CoverVectorEnv",
        kwargs={"game": _game},
    )


def __getattr__(name: str) -> Any:
    # On first use, so that `--help` does not wait for Numba.
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"coverdrone.{home}"), name)
    if name == "envs":
        return import_module("coverdrone.envs")
    raise AttributeError(f"module 'coverdrone' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "envs"]
