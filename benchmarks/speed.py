"""Time coverdrone beside its peers: python -m benchmarks.speed [LARGE_MAP]

Each measurement has a fresh process, so that its peak memory is its own. Compilation is left out.
"""

import multiprocessing
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple
from functools import partial

import numpy as np

from benchmarks.plain_env import PlainLabEnv
from coverdrone import load_pilot
from coverdrone.core.reading import Reading
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.episodes import fly, start
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.generate import fresh_maps
from coverdrone.maps.load import load_maps
from coverdrone.onboard.lab.settings import NOTHING_OBSERVED, LabSettings
from coverdrone.task.batch import Drill
from coverdrone.task.lab import LabTask
from coverdrone.training.map_pool import training_maps
from coverdrone.training.recipes import resolve
from coverdrone.world.flight.motion import apply_setpoint
from coverdrone.world.flight.sensors import sense


def small_maps():
    return fresh_maps(["obstacles", "rooms", "corridors", "open"], 16, (64, 64), seed=99)


def rate(work, rounds=5):
    """The median of what `work` counts each second, after a round to warm up."""
    rates = []
    for _ in range(1 + rounds):
        began = time.perf_counter()
        rates.append(work() / (time.perf_counter() - began))
    return statistics.median(rates[1:])


def plain_simulator():
    env, actions = PlainLabEnv(small_maps()), np.random.default_rng(0).integers(8, size=(32, 1000))

    def work():
        for episode in actions.tolist():
            env.reset()
            for action in episode:
                env.step(action)
        return actions.size

    return rate(work)


def simulator(plans):
    """The same eight actions, drawn at random, with the features after every tick."""
    actions = np.random.default_rng(0).integers(8, size=(1000, 512))
    task = LabTask(
        LabSettings(observation=NOTHING_OBSERVED.changed({"features": True})), plans(), range(512), Drill(1000)
    )

    def work():
        task.reset(np.arange(512))
        for batch in actions:
            task.step(batch)
        return actions.size

    return rate(work)


def sb3_training():
    from benchmarks.sb3_original import build_model

    model = build_model(training_maps(resolve("original").maps, seed=0))
    return rate(lambda: model.learn(8192).num_timesteps, rounds=4)


def training(recipe, iterations, counted="steps"):
    from coverdrone.training.ppo import Trainer

    config = resolve(recipe)
    trainer = Trainer(config, training_maps(config.maps, seed=0), seed=0)

    def work():
        before = getattr(trainer, counted)
        for _ in range(iterations):
            trainer.iterate(progress=0)
        return getattr(trainer, counted) - before

    return rate(work)


def scoring(name, plans, episodes, budget):
    pilot, trial = load_pilot(name), Trial(plans(), episodes, [Budget.parse(budget)], stop_coverage=0.95)
    return rate(lambda: sum(len(episode.log) for episode in fly(pilot, trial)), rounds=1)


def acting(plans, ticks):
    """Only the time inside `act` counts."""
    pilot, trial, seconds = load_pilot("default"), Trial(plans(), 1, [Budget(ticks)]), []
    world = start(load_pilot("random"), trial, [(0, 0)])
    while not world.episodes["ended"][0]:
        world.step(np.array([timed_act(pilot, world, seconds)]))
    return act_rate(seconds)


def timed_act(pilot, world, seconds):
    reading = Reading.from_row(world.computer.state.readings[0].tolist())
    began = time.perf_counter()
    command = pilot.act(reading)
    seconds.append(time.perf_counter() - began)
    return command


def act_rate(seconds):
    print(f"(the slowest call below, after the first ten: {1000 * max(seconds[10:]):.1f} ms)", file=sys.stderr)
    return 1 / statistics.mean(seconds[10:])


def homes():
    return fresh_maps(["home", "furnished"], 16, (60, 110), seed=99)


def flying():
    pilot = load_pilot("default", "flight")
    trial = Trial(homes(), 8, [Budget(4, "x")], stop_coverage=0.95, drone=pilot.settings.drone)
    return rate(lambda: sum(len(episode.log) for episode in fly(pilot, trial)), rounds=1)


def acting_in_flight(plans):
    """A whole mission, or an hour of one."""
    pilot, seconds = load_pilot("default", "flight"), []
    task = start(pilot, Trial(plans(), 1, [Budget(1)], drone=pilot.settings.drone), [(0, 0)])
    while len(seconds) < 36_000 and not task.world.bodies["landing_ticks"][0] and not task.world.bodies["crashed"][0]:
        apply_setpoint(task.world, 0, np.array(astuple(timed_act(pilot, task, seconds)), float))
        sense(task.world, 0, task.computer.state.readings[0])
    return act_rate(seconds)


def _with_peak(measure):
    result, peak = measure(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result, peak / (2**20 if sys.platform == "darwin" else 2**10)


def row(name, measure, *arguments, peer=None):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        per_second, peak_mib = pool.submit(_with_peak, partial(measure, *arguments)).result()
    ratio = "" if peer is None else f"{per_second / peer:,.{2 if per_second < 10 * peer else 0}f}×"
    print(f"| {name} | {per_second:,.0f} | {ratio} | {peak_mib:,.0f} |", flush=True)
    return per_second


def command_seconds(words):
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "coverdrone", *words.split()], cwd=folder, capture_output=True, check=True
        )
        return time.perf_counter() - began


def main(large_map=None):
    large = partial(load_maps, [large_map]) if large_map else partial(fresh_maps, ["scanned"], 1, (400, 400), 99)
    print("| work | per second | ratio | peak MiB |\n|---|--:|--:|--:|")
    plain = row("ticks: plain-Python environment", plain_simulator)
    small = row("ticks: our simulator with features, against the plain one", simulator, small_maps, peer=plain)
    row("ticks: the same on the large map, against 64×64", simulator, large, peer=small)
    sb3 = row("training steps: `original` on Stable-Baselines3", sb3_training)
    row("training steps: our `original`, against Stable-Baselines3", training, "original", 2, peer=sb3)
    row("training ticks: our `default`, against Stable-Baselines3", training, "default", 20, "ticks", peer=sb3)
    row("training steps: our `default`, against Stable-Baselines3", training, "default", 30, peer=sb3)
    for name in "frontier", "default":
        small = row(f"scored ticks: `{name}` on 64×64", scoring, name, small_maps, 1, "2/cell")
        row(f"scored ticks: `{name}` on the large map, against 64×64", scoring, name, large, 4, "2/cell", peer=small)
    small = row("calls of `default`'s `act` on 64×64", acting, small_maps, 1000)
    row("calls of `act` on the large map, against 64×64", acting, large, 10_000, peer=small)
    row("flight ticks of 0.1 s, with `default`, against real time", flying, peer=10)
    small = row("calls of the flight `default`'s `act` in a home", acting_in_flight, homes)
    row("calls of it on the large map, against a home", acting_in_flight, large, peer=small)
    print("\n| command | seconds, start-up included |\n|---|--:|")
    command_seconds("show default --budget 9")
    for words in "--help", "eval default", "show default", "analyze actions default", "analyze channels default":
        print(f"| `coverdrone {words}` | {command_seconds(words):.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
