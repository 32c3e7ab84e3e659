"""The batch of episodes that a config describes."""

from collections.abc import Sequence

from coverdrone.task.batch import EpisodeConfig, Task
from coverdrone.task.flight import FlightTask
from coverdrone.task.lab import LabTask
from coverdrone.training.config import Config, FlightConfig
from coverdrone.training.map_pool import MapPool
from coverdrone.world.flight.faults import Fault


def build_task(
    config: Config, pool: MapPool, seeds: Sequence[int], *, progress: float, discount: float, fault: Fault = Fault()
) -> Task:
    episodes = config.episodes
    episode_config = EpisodeConfig(
        episodes.ticks,
        plan_probs=pool.probs(progress),
        stop_coverage=episodes.stop_coverage,
        discount=discount,
        planned=False,
    )
    if isinstance(config, FlightConfig):
        share = config.episodes.fault_share
        return FlightTask(
            config, pool.plans, seeds, episode_config, config.reward, fault=fault, random_fault_share=share
        )
    return LabTask(config, pool.plans, seeds, episode_config, config.reward)
