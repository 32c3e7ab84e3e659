"""coverdrone beside its peers. The two sides of a ratio take turns in one process."""

import gymnasium as gym
import numpy as np

import coverdrone
from benchmarks.features import single_play, single_work, task_work, vector_work
from benchmarks.measure import ROOT, apart, rates, rounded
from benchmarks.plain_env import PlainLabEnv

GPU_DRONES = 32_768
OWN_PARTS = {
    "an action, an observation and a reward": ["moves.py:stop_short", "surroundings.py", "retracing.py"],
    "three more actions as well, one of several ticks": ["moves.py", "surroundings.py", "retracing.py"],
}


def simulators(maps):
    plain = single_play(PlainLabEnv(coverdrone.load_maps(maps)), 20_000)
    grid = single_play(gym.make("coverdrone:LabGrid-v0", maps=maps), 30_000)
    return rates(plain, vector_work("lab", maps), single_work("lab", maps), grid, rounds=9)


def threads(maps):
    import numba

    work = task_work("lab", maps)
    return rates(lambda: numba.set_num_threads(1) or work(), lambda: numba.set_num_threads(2) or work(), rounds=9)


def new_trainer(recipe, device="cpu", **settings):
    from coverdrone.training.devices import choose_device
    from coverdrone.training.map_pool import training_maps
    from coverdrone.training.ppo import Trainer
    from coverdrone.training.recipes import resolve

    config = resolve(recipe, settings)
    return Trainer(config, training_maps(config.maps, seed=0), 0, choose_device(device)[0])


def training_work(trainer, updates):
    def work():
        before = trainer.steps
        for _ in range(updates):
            trainer.iterate(progress=0)
        return trainer.steps - before

    return work


def products_work(trainer, updates):
    """Only the matrix products of that many updates, at the same sizes and precision."""
    import torch

    ppo, network, products = trainer.config.ppo, trainer.network, []
    heads = network.logits.out_features + network.scored_sweeps.features + 1
    layers = [network.numbers, *network.actor[::2]]
    steps = ppo.drones * ppo.rollout_steps
    for number, shape in enumerate([*(layer.weight.shape for layer in layers), (heads, network.value.in_features)]):
        weight = torch.randn(shape, dtype=trainer.rollout.dtype)
        inputs, gradients = (weight.new_ones(ppo.minibatch, size) for size in reversed(shape))
        learning = [(inputs, weight.T), (gradients.T, inputs), *[(gradients, weight)] * bool(number)]
        products += [(inputs[: ppo.drones], weight.T)] * ppo.rollout_steps
        products += learning * (ppo.epochs * steps // ppo.minibatch)

    def work():
        for left, right in products * updates:
            torch.mm(left, right)
        return steps * updates

    return work


def default_training():
    from benchmarks.sb3_peers import learning_work, recipe_on_sb3

    trainer, peers = new_trainer("default"), [recipe_on_sb3("default", halved) for halved in (True, False)]
    works = training_work(trainer, 10), *(learning_work(peer, 10) for peer in peers), products_work(trainer, 10)
    return rates(*works, rounds=9)


def training_with_parts():
    recipes = [
        "+".join(["network-only", *(f"{ROOT}/examples/parts/{file}" for file in files)]) for files in OWN_PARTS.values()
    ]
    return rates(*(training_work(new_trainer(recipe), 10) for recipe in ["network-only", *recipes]), rounds=9)


def original_training():
    from benchmarks.sb3_peers import learning_work, original_on_sb3

    trainer = new_trainer("original")
    return rates(training_work(trainer, 1), learning_work(original_on_sb3(trainer.pool.plans), 1), rounds=4)


def print_table(maps):
    def row(name, ours, peer):
        print(f"| {name} | {rounded(ours)} | {rounded(peer)} | {rounded(ours / peer)}× |", flush=True)

    print("| comparison | ours | peer | ratio |\n|---|--:|--:|--:|")
    plain, vector, single, grid = apart(simulators, maps["lab"]["small"])[0]
    row("steps/s: `gym.make_vec` with features, against the plain environment", vector, plain)
    row("steps/s: one `Lab-v0`, against the same", single, plain)
    row("steps/s: one `LabGrid-v0`, against the same", grid, plain)
    one, two = apart(threads, maps["lab"]["small"])[0]
    row("steps/s: the simulator on two threads, against one", two, one)
    ours, halved, plain, products = apart(default_training)[0]
    row("training steps/s: `default`, against Stable-Baselines3 with our simulator and network", ours, plain)
    row("training steps/s: the same, with that network in our precision too", ours, halved)
    row("training steps/s: `default`, against its matrix products alone", ours, products)
    without, *with_parts = apart(training_with_parts)[0]
    for parts, rate in zip(OWN_PARTS, with_parts, strict=True):
        row(f"training steps/s: `network-only` with your own parts ({parts}), against it alone", rate, without)
    original, sb3 = apart(original_training)[0]
    row("training steps/s: `original`, against Stable-Baselines3 on the plain environment", original, sb3)
    print()


def gpu_simulator(maps):
    from coverdrone.training.devices import choose_device

    (gpu, _), task = (
        choose_device("cuda"),
        gym.make_vec("coverdrone:Lab-v0", GPU_DRONES, maps=maps, budget=10**6).arena.task,
    )
    task.move_to(gpu)
    batches = [gpu.place(batch) for batch in np.random.default_rng(0).integers(8, size=(200, GPU_DRONES))]

    def work():
        for batch in batches:
            task.advance(batch)
        gpu.fetch(task.state.weights)  # which waits for the kernels
        return len(batches) * GPU_DRONES

    return rates(work, rounds=4)[0]


def gpu_training():
    import torch

    trainer = new_trainer("default", "cuda", **{"ppo.drones": GPU_DRONES, "ppo.minibatch": 4 * GPU_DRONES})
    (rate,), (free, total) = rates(training_work(trainer, 5)), torch.cuda.mem_get_info()
    return rate, (total - free) / 1e9


def print_gpu_table(maps):
    simulator, (training, gigabytes) = apart(gpu_simulator, maps["lab"]["small"])[0], apart(gpu_training)[0]
    print("| simulator steps/s | training steps/s | GB in use |\n|--:|--:|--:|")
    print(f"| {rounded(simulator)} | {rounded(training)} | {rounded(gigabytes)} |")
