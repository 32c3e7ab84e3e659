"""Each feature, through each interface that has it, under both sets of rules, on small maps and a large one."""

import statistics
import tempfile
import time
from functools import partial

import gymnasium as gym
import numpy as np

import coverdrone
from benchmarks.measure import apart, rates, rounded, run_python

IDS = {"lab": "coverdrone:Lab-v0", "flight": "coverdrone:Flight-v0"}
DRONES = {"lab": 1024, "flight": 64}
TRAINING_STEPS = {"lab": 500_000, "flight": 50_000}
BUDGETS = {"lab": "1000", "flight": "30s"}


def random_play(step, choices, shape):
    """Work that takes these steps, and counts them."""
    actions = np.random.default_rng(0).choice(choices, shape)
    batches = actions.tolist() if actions.ndim == 1 else list(actions)

    def work():
        for batch in batches:
            step(batch)
        return actions.size

    return work


def batch_shape(rules):
    return 1000 if rules == "lab" else 100, DRONES[rules]


def task_work(rules, maps):
    task = gym.make_vec(IDS[rules], DRONES[rules], maps=maps).arena.task
    play = random_play(task.step, task.computer.state.options, batch_shape(rules))
    return lambda: task.reset(np.arange(task.drones)) or play()


def vector_work(rules, maps):
    env = gym.make_vec(IDS[rules], DRONES[rules], maps=maps)
    env.reset(seed=0)
    return random_play(env.step, env.single_action_space.n, batch_shape(rules))


def sb3_work(rules, maps):
    env = coverdrone.envs.sb3_vec_env(IDS[rules], DRONES[rules], maps=maps, seed=0)
    env.reset()
    return random_play(env.step, env.action_space.n, batch_shape(rules))


def single_play(env, steps):
    def step(action):
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()

    env.reset(seed=0)
    return random_play(step, env.action_space.n, steps)


def single_work(rules, maps):
    return single_play(gym.make(IDS[rules], maps=maps), 30_000 if rules == "lab" else 2000)


def rate_of(make_work, rules, maps):
    return rates(make_work(rules, maps), rounds=3)[0]


def training_rate(rules, maps):
    policy = coverdrone.train(rules=rules, maps=maps, steps=TRAINING_STEPS[rules])
    record = coverdrone.load_pilot(policy, rules).file.record
    return record.steps / record.seconds


def sb3_training_rate(rules, maps):
    from benchmarks.sb3_peers import learning_work, recipe_on_sb3

    model = recipe_on_sb3("flight" if rules == "flight" else "default", maps=maps)
    return rates(learning_work(model, 5 if rules == "lab" else 1), rounds=2)[0]


def seconds_of(call):
    """Of the second call, since the first also imports."""
    call()
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def scoring_seconds(words, rules, maps):
    function, *arguments = words.split()
    options = {"rules": rules, "maps": maps, "budget": BUDGETS[rules]} | ({"episodes": 2} if arguments else {})
    function = getattr(coverdrone, "evaluate" if function == "eval" else function)
    return seconds_of(partial(function, *arguments, "default", **options))


def loading_seconds(rules, maps):
    return seconds_of(partial(coverdrone.load_maps, maps))


def making_seconds(rules, maps):
    return seconds_of(partial(gym.make, IDS[rules], maps=maps))


class Timed:
    def __init__(self, pilot):
        self.pilot, self.reset, self.seconds = pilot, pilot.reset, []

    def act(self, reading):
        began = time.perf_counter()
        command = self.pilot.act(reading)
        self.seconds.append(time.perf_counter() - began)
        return command


def acting_ms(summary, rules, maps):
    timed = Timed(coverdrone.load_pilot("default", rules))
    coverdrone.evaluate(timed, rules=rules, maps=maps, episodes=1, budget=1000 if rules == "lab" else 3000)
    return 1000 * summary(timed.seconds[100:])  # the first calls load the kernels


def command(words, rules, maps):
    extra = {
        "map": [maps],
        "train": ["--rules", rules, "--maps", maps, "--steps", TRAINING_STEPS[rules]],
        "analyze": ["default", "--rules", rules, "--maps", maps, "--budget", BUDGETS[rules], "--episodes", 2],
    }.get(words.split()[0], ["default", "--rules", rules, "--maps", maps, "--budget", BUDGETS[rules]])
    return run_python("-m", "coverdrone", *words.split(), *extra)[1:]


def start_up(interface, is_cold, rules, maps):
    """To the first result, in a new process."""
    words = {
        "command": ["-m", "coverdrone", "eval", "default", "--rules", rules, "--maps", maps, "--budget", 1],
        "Python": ["-c", f"import coverdrone as c; c.evaluate('default', rules={rules!r}, maps={maps!r}, budget=1)"],
        "Gymnasium": ["-c", f"import gymnasium as g; e = g.make({IDS[rules]!r}, maps={maps!r}); e.reset(); e.step(0)"],
    }[interface]
    if not is_cold:
        return min(run_python(*words)[1:] for _ in range(2))
    with tempfile.TemporaryDirectory() as empty:
        return run_python(*words, NUMBA_CACHE_DIR=empty)[1:]


def rows():
    """The feature, the interface, the unit, and a function from rules and maps to a figure and its peak MiB."""
    for interface, work in {
        "Python": task_work,
        "`gym.make_vec`": vector_work,
        "`sb3_vec_env`": sb3_work,
        "`gym.make`": single_work,
    }.items():
        yield "simulate", interface, "steps/s", partial(apart, rate_of, work)
    yield "train", "command", "s", partial(command, "train")
    yield "train", "Python", "steps/s", partial(apart, training_rate)
    yield "train", "Stable-Baselines3", "steps/s", partial(apart, sb3_training_rate)
    for words in "eval", "analyze actions", "analyze channels", "analyze faults", "show":
        yield words, "command", "s", partial(command, words)
        yield words, "Python", "s", partial(apart, scoring_seconds, words)
    yield "load maps", "command", "s", partial(command, "map")
    yield "load maps", "Python", "s", partial(apart, loading_seconds)
    yield "load maps", "`gym.make`", "s", partial(apart, making_seconds)
    yield "one decision, mean", "Python", "ms", partial(apart, acting_ms, statistics.mean)
    yield "one decision, worst", "Python", "ms", partial(apart, acting_ms, max)
    for name, is_cold in ("warm", False), ("cold", True):
        for interface in "command", "Python", "Gymnasium":
            yield f"{name} start-up", interface, "s", partial(start_up, interface, is_cold)


def print_table(maps, only):
    columns = [(rules, size) for rules in maps for size in maps[rules]]
    for rules in maps:  # so that nothing below waits for a compilation, or for the first trace of a network
        run_python("-m", "coverdrone", "train", "--rules", rules, "--steps", 1)
        apart(acting_ms, max, rules, maps[rules]["small"])
        start_up("command", False, rules, maps[rules]["small"])
    print("| feature | through | unit |", *(f"{rules}, {size} |" for rules, size in columns))
    print("|---|---|---|" + "--:|" * len(columns))
    for feature, interface, unit, measure in rows():
        if only not in f"{feature} {interface}":
            continue
        cells = []
        for rules, size in columns:
            if ("faults" in feature and rules == "lab") or ("cold" in feature and size == "large"):
                cells.append("|")
            else:
                figure, peak_mib = measure(rules, maps[rules][size])
                cells.append(f"{rounded(figure)} ({peak_mib:,.0f}) |")
        print(f"| {feature} | {interface} | {unit} |", *cells, flush=True)
