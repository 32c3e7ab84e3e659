"""coverdrone beside its peers. The two sides of a ratio take turns in one process."""

from importlib.util import find_spec

import gymnasium as gym
import numpy as np

import coverdrone
from benchmarks.features import single_play, single_work, task_work, vector_work
from benchmarks.measure import ROOT, apart, rates, rounded
from benchmarks.plain_env import PlainLabEnv

RECIPE = "network-only"  # `default`'s network and PPO settings, without the search that it is flown with
SINGLE_PRECISION = {"ppo.precision": "float32"}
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


def training():
    """Rates by name. Those in bfloat16 are there only on a processor that is quick in it."""
    from benchmarks.sb3_peers import learning_work, recipe_on_sb3
    from coverdrone.core.device import CPU
    from coverdrone.training.ppo import is_quick_in_bfloat16

    trainers = {"float32": new_trainer(RECIPE, **SINGLE_PRECISION)}
    if is_quick_in_bfloat16(CPU):
        trainers["bfloat16"] = new_trainer(RECIPE)
    works = {}
    for precision, trainer in trainers.items():
        works["ours", precision] = training_work(trainer, 10)
        works["sb3", precision] = learning_work(recipe_on_sb3(RECIPE, halved=precision == "bfloat16"), 10)
        works["products", precision] = products_work(trainer, 10)
    return dict(zip(works, rates(*works.values(), rounds=9), strict=True))


def puffer_training():
    from benchmarks.puffer_peer import learning_work

    return rates(training_work(new_trainer(RECIPE, **SINGLE_PRECISION), 10), learning_work(RECIPE, 10), rounds=9)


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
    rate = apart(training)[0]
    best = "bfloat16" if ("ours", "bfloat16") in rate else "float32"
    against_sb3 = "against Stable-Baselines3 with our simulator and network"
    row(f"training steps/s: `{RECIPE}` in {best}, {against_sb3}", rate["ours", best], rate["sb3", "float32"])
    if best == "bfloat16":
        row("training steps/s: the same, with the peer in bfloat16 too", rate["ours", best], rate["sb3", best])
    no_choice = "" if best == "bfloat16" else " (the same run: this processor has none)"
    row(f"training steps/s: the same with no bfloat16{no_choice}", rate["ours", "float32"], rate["sb3", "float32"])
    row(f"training steps/s: `{RECIPE}`, against its matrix products alone", rate["ours", best], rate["products", best])
    if find_spec("pufferlib"):
        row(f"training steps/s: `{RECIPE}`, against PufferLib, both in float32", *apart(puffer_training)[0])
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

    trainer = new_trainer(RECIPE, "cuda", **{"ppo.drones": GPU_DRONES, "ppo.minibatch": 4 * GPU_DRONES})
    (rate,), (free, total) = rates(training_work(trainer, 5)), torch.cuda.mem_get_info()
    return rate, (total - free) / 1e9


def print_gpu_table(maps):
    simulator, (training, gigabytes) = apart(gpu_simulator, maps["lab"]["small"])[0], apart(gpu_training)[0]
    print("| simulator steps/s | training steps/s | GB in use |\n|--:|--:|--:|")
    print(f"| {rounded(simulator)} | {rounded(training)} | {rounded(gigabytes)} |")
