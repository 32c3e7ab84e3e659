"""The batch of episodes that a config describes."""

from collections.abc import Callable, Sequence
from typing import Any

from coverdrone.core.errors import InputError
from coverdrone.task.batch import EpisodeConfig, Task
from coverdrone.task.flight import FlightTask
from coverdrone.task.lab import LabTask
from coverdrone.task.own_parts import PartsLoop
from coverdrone.training.config import Config, FlightConfig, LabConfig
from coverdrone.training.map_pool import MapPool
from coverdrone.training.rehearsal import rehearse
from coverdrone.world.lab_errors import RangeErrors


def _lab_task(config: LabConfig, pool: MapPool, seeds: Sequence[int], episodes: EpisodeConfig) -> Task:
    errors = RangeErrors(config.fault, config.episodes.noise, config.episodes.fault_share)
    return LabTask(config, pool.plans, seeds, episodes, config.reward, errors)


def _flight_task(
    config: FlightConfig, pool: MapPool, seeds: Sequence[int], episodes: EpisodeConfig, team: int = 1
) -> Task:
    share = config.episodes.fault_share
    return FlightTask(
        config, pool.plans, seeds, episodes, config.reward, fault=config.fault, random_fault_share=share, team=team
    )


_TASKS: dict[str, Callable[..., Task]] = {"lab": _lab_task, "flight": _flight_task}


def build_task(
    config: Config, pool: MapPool, seeds: Sequence[int], *, progress: float, discount: float, **more: Any
) -> Task:
    """`more` is for one family of rules alone, as `team` is."""
    episodes = config.episodes
    episode_config = EpisodeConfig(
        episodes.ticks,
        plan_probs=pool.probs(progress),
        stop_coverage=episodes.stop_coverage,
        discount=discount,
        planned=False,
    )
    if not config.own("action", "observation", "reward"):
        return _TASKS[config.rules](config, pool, seeds, episode_config, **more)
    if more.get("team", 1) > 1 and config.own("action"):
        raise InputError("a team's drones decide together, so they cannot take actions of your own")

    def task_with_parts(seeds: Sequence[int], **more: Any) -> Task:
        task = _TASKS[config.rules](config, pool, seeds, episode_config, **more)
        task.parts = PartsLoop(task)
        return task

    rehearse(config, task_with_parts)
    return task_with_parts(seeds, **more)
