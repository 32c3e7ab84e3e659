"""Time every feature through every interface, and beside its peers: python -m benchmarks --help"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import earlier, environments, features, growth, headline, jobs, ratios, robot_peer
from benchmarks.measure import write_maps

SECTIONS = {
    "headline": lambda maps: headline.print_table(),
    "earlier": lambda maps: earlier.print_table(arguments.against),
    "ratios": ratios.print_table,
    "ir-sim": robot_peer.print_table,
    "environments": lambda maps: environments.print_table(maps, arguments.rows),
    "features": lambda maps: features.print_table(maps, arguments.rows),
    "jobs": lambda maps: jobs.print_table(maps, arguments.rows),
    "growth": lambda maps: growth.print_table(maps, arguments.rows),
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Prints Markdown. It needs a quiet machine.")
parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS, help="only these tables")
parser.add_argument("--rows", default="", help="of the last four tables, only the rows that hold these words")
parser.add_argument("--against", default=earlier.RELEASE, help="the commit that `earlier` is timed beside")
parser.add_argument("--large", type=Path, help="a large map to use in place of the generated one of 40 m × 40 m")
parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="cuda times the GPU path, and no more")
arguments = parser.parse_args()

with tempfile.TemporaryDirectory() as folder:
    maps = write_maps(Path(folder), arguments.large)
    if arguments.device == "cuda":
        ratios.print_gpu_table(maps)
    else:
        for name in arguments.only:
            began = time.perf_counter()
            SECTIONS[name](maps)
            print(f"({name} took {time.perf_counter() - began:.0f} s)\n", file=sys.stderr, flush=True)
