"""Each feature, through each interface that has it, under lab and field rules, on small maps and a large one."""

from functools import partial

import gymnasium as gym
import numpy as np

import coverdrone
from benchmarks.measure import apart, command, print_rows, rates, run_python, seconds_of

IDS = {"lab": "coverdrone:Lab-v0", "field": "coverdrone:Field-v0"}
DRONES = {"lab": 1024, "field": 64}
TRAINING_STEPS = {"lab": 200_000, "field": 20_000}
BUDGETS = {"lab": "1000", "field": "10s"}


def random_play(step, choices, shape):
    """Work that takes these steps, and counts them."""
    actions = np.random.default_rng(0).choice(choices, shape)
    batches = actions.tolist() if actions.ndim == 1 else list(actions)

    def work():
        for batch in batches:
            step(batch)
        return actions.size

    return work


def task_work(rules, maps, steps=1000):
    task = gym.make_vec(IDS[rules], DRONES[rules], maps=maps).arena.task
    play = random_play(task.step, task.computer.state.options, (steps, DRONES[rules]))
    return lambda: task.reset(np.arange(task.drones)) or play()


def vector_work(rules, maps, steps=1000):
    env = gym.make_vec(IDS[rules], DRONES[rules], maps=maps)
    env.reset(seed=0)
    return random_play(env.step, env.single_action_space.n, (steps, DRONES[rules]))


def sb3_work(rules, maps, steps):
    env = coverdrone.envs.sb3_vec_env(IDS[rules], DRONES[rules], maps=maps, seed=0)
    env.reset()
    return random_play(env.step, env.action_space.n, (steps, DRONES[rules]))


def single_play(env, steps):
    def step(action):
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()

    env.reset(seed=0)
    return random_play(step, env.action_space.n, steps)


def single_work(rules, maps):
    return single_play(gym.make(IDS[rules], maps=maps), 30_000 if rules == "lab" else 2000)


def training_rate(rules, maps):
    policy = coverdrone.train(rules=rules, maps=maps, steps=TRAINING_STEPS[rules])
    record = coverdrone.load_pilot(policy, rules).file.record
    return record.steps / record.seconds


def sb3_training_rate(rules, maps):
    from benchmarks.sb3_peers import learning_work, recipe_on_sb3

    return rates(learning_work(recipe_on_sb3("default", maps=maps), 3), rounds=1)[0]


def scoring_options(words, rules, maps):
    episodes = {"episodes": 2} if words.startswith("analyze") else {}
    return {"rules": rules, "maps": maps, "budget": BUDGETS[rules]} | episodes


def scoring_seconds(words, rules, maps):
    name, *arguments = words.split()
    call = partial(getattr(coverdrone, "evaluate" if name == "eval" else name), *arguments, "default")
    options = scoring_options(words, rules, maps)
    return seconds_of(partial(call, **options), warm_up=partial(call, **options | {"budget": "1"}))


def scoring_command(words, rules, maps):
    return command(*words.split(), "default", *(f"--{k}={v}" for k, v in scoring_options(words, rules, maps).items()))


def training_command(rules, maps):
    return command("train", "--rules", rules, "--maps", maps, "--steps", TRAINING_STEPS[rules])


def loading_seconds(rules, maps):
    return seconds_of(partial(coverdrone.load_maps, maps))


def start_up(interface, rules, maps):
    """To the first result, in a new process."""
    words = {
        "command": ["-m", "coverdrone", "eval", "default", "--rules", rules, "--maps", maps, "--budget", 1],
        "Python": ["-c", f"import coverdrone as c; c.evaluate('default', rules={rules!r}, maps={maps!r}, budget=1)"],
        "Gymnasium": ["-c", f"import gymnasium as g; e = g.make({IDS[rules]!r}, maps={maps!r}); e.reset(); e.step(0)"],
    }[interface]
    return run_python(*words)[1:]


def only_under(wanted, measure):
    return lambda rules, maps: measure(rules, maps) if rules == wanted else None


def rows():
    for interface in "command", "Python", "Gymnasium":
        yield "start-up", interface, "s", partial(start_up, interface)
    yield "load maps", "command", "s", only_under("lab", lambda rules, maps: command("map", maps))
    yield "load maps", "Python", "s", only_under("lab", partial(apart, loading_seconds))
    yield "train", "command", "s", training_command
    yield "train", "Python", "steps/s", partial(apart, training_rate)
    yield "train", "Stable-Baselines3", "steps/s", only_under("lab", partial(apart, sb3_training_rate))
    for words in "eval", "analyze actions", "show":
        yield words, "command", "s", partial(scoring_command, words)
        yield words, "Python", "s", partial(apart, scoring_seconds, words)
    yield "analyze channels", "command", "s", partial(scoring_command, "analyze channels")
    yield "analyze faults", "command", "s", only_under("field", partial(scoring_command, "analyze faults"))


def print_table(maps, only):
    columns = {f"{rules}, {size}": (rules, path) for rules in IDS for size, path in maps[rules].items()}
    for rules in IDS:  # so that no row waits for a compilation
        command("train", "--rules", rules, "--steps", 1)
        for words in "eval", "show":
            command(words, "default", "--rules", rules, "--budget", 1)
    print_rows(("feature", "through", "unit"), columns, rows(), only)
