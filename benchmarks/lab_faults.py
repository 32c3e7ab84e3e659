"""What noise and faults cost each recipe of a study, over its training seeds: python -m benchmarks.lab_faults FOLDER"""

import sys
from pathlib import Path

import numpy as np

from coverdrone import evaluate
from coverdrone.evaluation.statistics import mean

FAULTS = [f"{kind}:{where}" for kind in ("noisy", "garbage") for where in ("one", "tof0", "all")] + ["dark:all"]


def percent_covered(runs, **errors):
    results = evaluate(*runs, maps="lab", episodes=20, budget=1000, **errors)
    return np.array([100 * result["coverage"]["1000"] for result in results])


def report(name, values):
    value, _, high = mean(values)
    print(f"  {name:32} {value:+6.1f} ± {high - value:.1f}", flush=True)


def main(study):
    for recipe in sorted(Path(study).glob("runs/*")):
        runs = sorted(recipe.glob("seed-*"))
        exact = percent_covered(runs)
        faulty = {fault: percent_covered(runs, fault=fault) for fault in FAULTS}
        print(recipe.name)
        report("exact", exact)
        report("--noise 1", percent_covered(runs, noise=1) - exact)
        for fault, covered in faulty.items():
            report(fault, covered - exact)
        report("noisy:one against noisy:all", faulty["noisy:one"] - faulty["noisy:all"])


if __name__ == "__main__":
    main(sys.argv[1])
