"""A run's learning curves: a line of JSON for each update, and the same for TensorBoard."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from coverdrone.core.files import write_atomically
from coverdrone.task.lab_rewards import RENAMED_TERMS

METRICS_FILE_NAME, EVENTS_FILES = "metrics.jsonl", "events.out.tfevents.*"
_RENAMED = {f"reward/{was}": f"reward/{now}" for was, now in RENAMED_TERMS.items()}

Metrics = dict[str, float]


def read_metrics(run: Path) -> list[Metrics]:
    """A last line that a kill or a full disk cut short is left out."""
    lines = (run / METRICS_FILE_NAME).read_text().split("\n")[:-1]
    return [{_RENAMED.get(name, name): value for name, value in json.loads(line).items()} for line in lines]


@contextmanager
def curve_writer(run: Path, steps: int) -> Iterator[Callable[[Metrics], None]]:
    """Go on from `steps`, dropping whatever the folder holds past that."""
    # Torch's SummaryWriter writes from a thread, where a full disk could not be reported.
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    path = run / METRICS_FILE_NAME
    kept = [each for each in read_metrics(run) if each["steps"] <= steps] if steps and path.exists() else []
    write_atomically(path, "".join(json.dumps(each) + "\n" for each in kept))
    for stale in run.glob(EVENTS_FILES):
        stale.unlink()
    with (
        path.open("a", buffering=1) as lines,
        (run / EVENTS_FILES.replace("*", str(time.time_ns()))).open("wb") as file,
    ):
        events = RecordWriter(file)

        def plot(metrics: Metrics) -> None:
            values = [{"tag": name, "simple_value": value} for name, value in metrics.items() if name != "steps"]
            event = Event(wall_time=time.time(), step=int(metrics["steps"]), summary={"value": values})
            events.write(event.SerializeToString())
            events.flush()

        def write(metrics: Metrics) -> None:
            print(json.dumps(metrics), file=lines)
            plot(metrics)

        events.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
        for each in kept:
            plot(each)
        yield write
