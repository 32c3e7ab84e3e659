"""A rig that keeps to the wall's clock, flown by a real process."""

import subprocess
import sys
from contextlib import closing, contextmanager

from coverdrone.vehicles.clock import WallClock


@contextmanager
def flown_by(rig, *arguments, **options):
    with closing(rig), subprocess.Popen([sys.executable, *arguments], start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def serve_until(rig, has_happened, seconds):
    clock, start_s = WallClock(), rig.now_s()
    while not has_happened(rig.truth()):
        assert clock.now_s() < seconds
        start_s = min(start_s, rig.now_s() - clock.now_s() + 0.05)  # on a busy computer its time slips
        clock.sleep_until(rig.now_s() - start_s)
        rig.step()
