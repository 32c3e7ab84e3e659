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
    """Paths by rules and size, and of single `floors`. The generator's seed is used for nothing else."""
    from coverdrone.maps.generate import fresh_maps

    sets = {
        "lab": fresh_maps(["obstacles", "rooms", "corridors", "open"], 8, (64, 64), seed=99),
        "homes": fresh_maps(["home", "furnished"], 2, (60, 110), seed=99),
        "large": fresh_maps(["scanned"], 1, (400, 400), seed=99),
        "flat": fresh_maps(["home"], 1, (60, 110), seed=99),
        "offices": fresh_maps(["offices"], 1, (200, 200), seed=99),
        "huge": fresh_maps(["offices"], 1, (1000, 1000), seed=99),
    }
    for name, plans in sets.items():
        (folder / name).mkdir()
        for plan in plans:
            np.save(folder / name / plan.name, ~plan.free)
    large = str(large.resolve() if large else folder / "large")
    return {
        "lab": {"small": str(folder / "lab"), "large": large},
        "field": {"small": str(folder / "homes"), "large": large},
        "floors": {name: str(next((folder / name).iterdir())) for name in ("flat", "offices", "huge")},
    }


def rates(*works, rounds=5):
    """The median of what each counts a second. They take turns, after a round to warm up."""
    taken = [[] for _ in works]
    for _ in range(1 + rounds):
        for work, each in zip(works, taken, strict=True):
            began = time.perf_counter()
            each.append(work() / (time.perf_counter() - began))
    return [statistics.median(each[1:]) for each in taken]


def seconds_of(call, warm_up=None):
    """After a first call, which also imports. That is `warm_up`, if there is a quicker one."""
    (warm_up or call)()
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def run_python(*words, feed=b"", **variables):
    """Its output, its seconds with start-up, and its peak MiB. It runs in an empty folder."""
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    with tempfile.TemporaryDirectory() as folder:
        costs = Path(folder) / ".costs"
        line = sys.executable, "-IS", ROOT / "benchmarks" / "peak.py", costs, sys.executable, *map(str, words)
        variables = os.environ | {"PYTHONPATH": path} | variables
        done = subprocess.run(line, cwd=folder, env=variables, input=feed, capture_output=True, check=False)
        if done.returncode:
            sys.exit(f"{' '.join(map(str, words))} failed:\n{(done.stdout + done.stderr).decode(errors='replace')}")
        return done.stdout, *map(float, costs.read_text().split())


def command(*words):
    """The seconds and the peak MiB of a `coverdrone` command."""
    return run_python("-m", "coverdrone", *words)[1:]


def apart(function, *arguments):
    """What it returns in a fresh process, and that process's peak MiB."""
    script = (
        "import pickle, sys; out, sys.stdout = sys.stdout, sys.stderr; "
        "f, *a = pickle.load(sys.stdin.buffer); pickle.dump(f(*a), out.buffer)"
    )
    output, _, peak_mib = run_python("-c", script, feed=pickle.dumps((function, *arguments)))
    return pickle.loads(output), peak_mib


def print_rows(headings, columns, rows, only=""):
    """A row is its words, then what measures it from a column's arguments: figures and the peak MiB, or None."""
    print("|", " | ".join([*headings, *columns]), "|")
    print("|" + "---|" * len(headings) + "--:|" * len(columns))
    for *words, measure in rows:
        if only in " ".join(words):
            cells = [measure(*arguments) for arguments in columns.values()]
            print("|", " | ".join([*words, *(_cell(*cell) if cell else "" for cell in cells)]), "|", flush=True)
    print()


def _cell(figures, peak_mib):
    return f"{' / '.join(map(rounded, np.atleast_1d(figures)))} ({peak_mib:,.0f})"


def rounded(number):
    """To three figures."""
    return f"{float(f'{number:.3g}'):,.10g}"
