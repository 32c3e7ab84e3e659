"""Run a command, and write its seconds and its peak MiB to a file: python peak.py FILE COMMAND...

A process inherits its parent's peak, so the parent must be as small as this one.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    began = time.perf_counter()
    status = subprocess.call(sys.argv[2:])
    seconds = time.perf_counter() - began
    peak_mib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    Path(sys.argv[1]).write_text(f"{seconds} {peak_mib}")
    sys.exit(status)
