"""Time every feature through every interface, and beside its peers: python -m benchmarks --help"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import environments, features, headline, ratios
from benchmarks.measure import write_maps

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Prints Markdown. It needs a quiet machine.")
parser.add_argument("--large", type=Path, help="a large map to use in place of the generated one of 40 m × 40 m")
parser.add_argument("--only", default="", help="only the rows that hold these words, or headline, ratios, environments")
parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="cuda times the GPU path, and no more")
arguments = parser.parse_args()

with tempfile.TemporaryDirectory() as folder:
    maps = write_maps(Path(folder), arguments.large)
    if arguments.device == "cuda":
        ratios.print_gpu_table(maps)
    else:
        if arguments.only in ("", "headline"):
            headline.print_table()
        if arguments.only in ("", "ratios"):
            ratios.print_table(maps)
        if arguments.only in ("", "environments"):
            environments.print_table(maps)
        if arguments.only not in ("headline", "ratios", "environments"):
            features.print_table(maps, arguments.only)
