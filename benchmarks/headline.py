"""The README's headline: the whole `train quick` command as a user waits for it, beside the same pilot untrained."""

import statistics
import tempfile
from pathlib import Path

import coverdrone
from benchmarks.measure import rounded, run_python

SEEDS = 5
BUDGETS = ("1000", "3000")
COMMANDS = ("train quick", "train quick --steps 0")


def train_and_score(command, seed):
    """Its seconds, start-up and export included, and the policy's coverage of `lab` at each budget."""
    with tempfile.TemporaryDirectory() as folder:
        _, seconds, _ = run_python("-m", "coverdrone", *command.split(), "--seed", seed, "--out", folder)
        (score,) = coverdrone.evaluate(Path(folder), maps="lab", episodes=20, budget=BUDGETS)
    return seconds, [100 * score["coverage"][budget] for budget in BUDGETS]


def print_table():
    run_python("-m", "coverdrone", *COMMANDS[0].split())  # fills the caches
    print(f"| whole command | seconds | % of `lab` at 1,000 / 3,000 ticks | the worst of {SEEDS} seeds |")
    print("|---|--:|--:|--:|")
    for command in COMMANDS:
        seconds, coverages = zip(*(train_and_score(command, seed) for seed in range(SEEDS)), strict=True)
        mean, worst = (
            " / ".join(f"{summary(each):.1f}" for each in zip(*coverages, strict=True))
            for summary in (statistics.mean, min)
        )
        print(f"| `coverdrone {command}` | {rounded(statistics.median(seconds))} | {mean} | {worst} |", flush=True)
    print()
