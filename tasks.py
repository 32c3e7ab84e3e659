"""Set up a .venv beside this file with the locked versions, and run a task in it.

python3 tasks.py demo    score a network before and after 20 s of training, and write an animation of each
python3 tasks.py test    lint, type-check and test
"""

import subprocess
import sys
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
TOOLS = VENV / ("Scripts" if sys.platform == "win32" else "bin")


def run(tool, *arguments):
    print("$", tool, *arguments, flush=True)
    if status := subprocess.call([TOOLS / tool, *arguments], cwd=ROOT):
        sys.exit(status)


def set_up(extra):
    if not TOOLS.exists():
        venv.create(VENV, with_pip=True)
    options = "--quiet", "--no-compile", "--constraint", "constraints.txt"
    run("python", "-m", "pip", "install", *options, "--editable", f".[{extra}]")


def demo():
    set_up("train")
    out = time.strftime("runs/demo-%Y%m%d-%H%M%S")
    # Without the lookahead, which would do most of the work and hide what the network learns.
    run("coverdrone", "train", "network-only", "--steps", "0", "--out", f"{out}/untrained")
    run("coverdrone", "train", "network-only", "--seconds", "20", "--out", out)
    run("coverdrone", "show", f"{out}/untrained", "lab/mixed-a", "--budget", "1000", "--out", f"{out}/untrained.gif")
    run("coverdrone", "show", out, "lab/mixed-a", "--budget", "1000", "--out", f"{out}/coverage.gif")
    run("coverdrone", "eval", f"{out}/untrained", out, "lawnmower")


def test():
    set_up("dev")
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("mypy")
    run("lint-imports")
    run("pytest", "-q", "--numprocesses=2", "--dist=loadfile", "--no-loadscope-reorder", "-m", "not slow")


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("coverdrone needs Python 3.11 or later")
    {"demo": demo, "test": test}.get(" ".join(sys.argv[1:]), lambda: sys.exit(__doc__))()
