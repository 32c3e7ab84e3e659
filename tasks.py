"""Set up a .venv beside this file with the locked versions, and run a task in it.

python3 tasks.py demo    score a network before and after 20 s of training, and write an animation of each
python3 tasks.py test    lint, type-check and test
"""

import os
import subprocess
import sys
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
TOOLS = VENV / ("Scripts" if sys.platform == "win32" else "bin")
SHARING = "--numprocesses=2", "--dist=loadfile", "--no-loadscope-reorder"
INSTALLED_TESTS = "tests/package/test_installed.py"
# pip compiles nothing, so Python must keep its bytecode, or each process would spend 10 s on torch's source.
ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(VENV / "pycache")}


def start(tool, *arguments):
    print("$", tool, *arguments, flush=True)
    return subprocess.Popen([TOOLS / tool, *arguments], cwd=ROOT, env=ENVIRONMENT)


def finish(process):
    if status := process.wait():
        sys.exit(status)


def run(tool, *arguments):
    finish(start(tool, *arguments))


def install(project):
    if not TOOLS.exists():
        venv.create(VENV, with_pip=True)
    options = "--quiet", "--no-compile", "--constraint", "constraints.txt"
    run("python", "-m", "pip", "install", *options, "--editable", project)


def demo():
    install(".[train]")
    out = time.strftime("runs/demo-%Y%m%d-%H%M%S")
    # Without the lookahead, which would do most of the work and hide what the network learns.
    run("coverdrone", "train", "network-only", "--steps", "0", "--out", f"{out}/untrained")
    run("coverdrone", "train", "network-only", "--seconds", "20", "--out", out)
    run("coverdrone", "show", f"{out}/untrained", "lab/mixed-a", "--budget", "1000", "--out", f"{out}/untrained.gif")
    run("coverdrone", "show", out, "lab/mixed-a", "--budget", "1000", "--out", f"{out}/coverage.gif")
    run("coverdrone", "eval", f"{out}/untrained", out, "lawnmower")


def test():
    install(".")
    with start("python", "tests/warm_up.py") as warm_up:  # on the core that pip and mypy leave idle
        install(".[dev]")
        run("ruff", "check")
        run("ruff", "format", "--check")
        run("mypy")
        run("lint-imports")
        # These tests compile for themselves. All others wait, or they would compile the same kernels once more.
        with start("pytest", "-q", INSTALLED_TESTS) as installed_tests:
            finish(warm_up)
            run("pytest", "-q", *SHARING, "-m", "not slow", "--ignore", INSTALLED_TESTS)
            finish(installed_tests)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("coverdrone needs Python 3.11 or later")
    {"demo": demo, "test": test}.get(" ".join(sys.argv[1:]), lambda: sys.exit(__doc__))()
