"""The maps, and how a figure is taken: in a process of its own, so that the peak memory is its own too."""

import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]


def write_maps(folder, large):
    """Paths by rules and size. The generator's seed is used for nothing else."""
    from coverdrone.maps.generate import fresh_maps

    sets = {
        "lab": fresh_maps(["obstacles", "rooms", "corridors", "open"], 8, (64, 64), seed=99),
        "flight": fresh_maps(["home", "furnished"], 2, (60, 110), seed=99),
        "large": fresh_maps(["scanned"], 1, (400, 400), seed=99),
    }
    for name, plans in sets.items():
        (folder / name).mkdir()
        for plan in plans:
            np.save(folder / name / plan.name, ~plan.free)
    large = large.resolve() if large else folder / "large"
    return {rules: {"small": str(folder / rules), "large": str(large)} for rules in ("lab", "flight")}


def rates(*works, rounds=5):
    """The median of what each counts a second. They take turns, after a round to warm up."""
    taken = [[] for _ in works]
    for _ in range(1 + rounds):
        for work, each in zip(works, taken, strict=True):
            began = time.perf_counter()
            each.append(work() / (time.perf_counter() - began))
    return [statistics.median(each[1:]) for each in taken]


def run_python(*words, feed=b"", **variables):
    """Its output, its seconds with start-up, and its peak MiB."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as errors:
        began, variables = time.perf_counter(), os.environ | {"PYTHONPATH": str(ROOT)} | variables
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        with subprocess.Popen([sys.executable, *map(str, words)], cwd=folder, env=variables, **pipes) as process:
            process.stdin.write(feed)
            process.stdin.close()
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            sys.exit(errors.read().decode())
        return output, time.perf_counter() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def apart(function, *arguments):
    """What it returns in a fresh process, and that process's peak MiB."""
    script = "import pickle, sys; f, *a = pickle.load(sys.stdin.buffer); pickle.dump(f(*a), sys.stdout.buffer)"
    output, _, peak_mib = run_python("-c", script, feed=pickle.dumps((function, *arguments)))
    return pickle.loads(output), peak_mib


def rounded(number):
    """To three figures."""
    return f"{float(f'{number:.3g}'):,.10g}"
