"""The `coverdrone` command."""

from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from coverdrone.cli import analyze, calibrate, fly, inspect, job, replay, score, study, train
from coverdrone.core.errors import InputError, one_line
from coverdrone.core.notices import notify

app = App(
    name="coverdrone",
    help="Teach a small indoor drone to cover a floor it has never seen.",
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
    result_action="return_int_as_exit_code_else_zero",
)
app.command(train.train, sort_key=0)
app.command(score.evaluate, name="eval", sort_key=1)
app.command(score.show, sort_key=2)
app.command(inspect.describe_map, name="map", sort_key=3)
app.command(inspect.recipes, sort_key=4)
app.command(analyze.app)
app.command(study.study, sort_key=6)
app.command(calibrate.calibrate, sort_key=7)
app.command(job.app)
app.command(fly.fly, sort_key=8)
app.command(fly.vehicle, sort_key=9)
app.command(replay.replay, sort_key=10)


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        status: int = app(arguments, print_error=False, exit_on_error=False)
        return status
    except (CycloptsError, InputError) as error:
        cause = str(error)
    except BrokenPipeError:
        return 1
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        cause = "out of memory: use fewer drones or episodes, or smaller maps"
    notify(f"error: {one_line(cause)}")
    return 2
