"""Whole commands beside those of an earlier commit: the first run, which compiles, and `train quick` after that."""

import compileall
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmarks.measure import ROOT, rounded, run_python

RELEASE = "0410b28"
TRAININGS = 3


def unpack(commit, folder):
    """Its source, or None if git does not have it."""
    archive = folder / "earlier.zip"
    words = "git", "archive", "--output", archive, commit, "src"
    if not shutil.which("git") or subprocess.run(words, cwd=ROOT, capture_output=True, check=False).returncode:
        return None
    shutil.unpack_archive(archive, folder)
    return folder / "src"


def print_row(name, ours_s, earlier_s):
    print(f"| {name} | {rounded(ours_s)} | {rounded(earlier_s)} | {rounded(earlier_s / ours_s)}× |", flush=True)


def print_table(commit):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not (earlier := unpack(commit, folder)):
            print(f"This folder's git history has no commit {commit}, so nothing is timed beside it.\n")
            return
        sources = {"ours": ROOT / "src", "earlier": earlier}
        for source in sources.values():
            compileall.compile_dir(source, quiet=1)

        def both_seconds(words, cache):
            """Each side has a cache of that name, which is empty at first."""
            caches = {side: str(folder / side / cache) for side in sources}
            return [
                run_python("-m", "coverdrone", *words.split(), PYTHONPATH=str(source), NUMBA_CACHE_DIR=caches[side])[1]
                for side, source in sources.items()
            ]

        print(f"| seconds | today | {commit} | times as fast |\n|---|--:|--:|--:|")
        for rules in "lab", "flight":
            print_row(f"first run, {rules} rules", *both_seconds(f"eval default --rules {rules} --budget 1", rules))
        both_seconds("train quick --steps 1", "lab")  # compiles what only training needs
        runs = [both_seconds("train quick", "lab") for _ in range(TRAININGS)]
        print_row("`train quick`, once compiled", *map(statistics.median, zip(*runs, strict=True)))
    print()
