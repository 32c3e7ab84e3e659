"""A job from its drawing to its report, in a flat and in offices."""

import tempfile
from functools import partial
from pathlib import Path

import coverdrone
from benchmarks.drawings import offices
from benchmarks.drawn_plans import Style, draw_plan
from benchmarks.job_keeping import estimator_us, logging_costs
from benchmarks.measure import apart, command, print_rows, seconds_of

BATTERY_S, SORTIE_S = 240, 40
PIXEL_M = 0.02


class Site:
    """The files of one column."""

    def __init__(self, folder, plan, rooms):
        folder.mkdir()
        self.plan, self.drawing, self.payload = plan, folder / "drawing.png", folder / "gas.csv"
        offices(*rooms)[0].save(self.drawing, compress_level=1)
        self.new_job, self._flown_job = folder / "new", folder / "flown"
        for job in self.new_job, self._flown_job:
            coverdrone.Job.create(job, plan, battery=BATTERY_S)
        self._flight = None

    def fly(self):
        """Once. Returns its seconds and its peak MiB."""
        gas = "--source", "2,2", "--payload", self.payload
        words = "fly", "--lockstep", "--job", self._flown_job, "--arm", "--time-limit", SORTIE_S, *gas
        self._flight = self._flight or command(*words)
        return self._flight

    @property
    def flown_job(self):
        self.fly()
        return self._flown_job


def reading_seconds(path):
    options = {".png": {"drawing": True, "resolution_m": PIXEL_M}, ".pdf": {"scale": "1:100"}}.get(path.suffix, {})
    return seconds_of(partial(coverdrone.load_maps, path, **options))


def vector_seconds(suffix, site):
    """Of one flat, so only in the first column."""
    if site.drawing.parent.name != "small":
        return None
    drawn, path = draw_plan(99, Style.random(99, "hollow")), site.drawing.with_suffix(suffix)
    (drawn.dxf().saveas if suffix == ".dxf" else drawn.figure().savefig)(path)
    return apart(reading_seconds, path)


def creating_seconds(plan):
    return seconds_of(lambda: coverdrone.Job.create(tempfile.mkdtemp(dir="."), plan))


def rehearsing_seconds(drones, job):
    """With the loading of the kernels, since a second rehearsal would take as long again."""
    return seconds_of(partial(coverdrone.rehearse, job, drones=drones), warm_up=lambda: None)


def reporting_seconds(job, payload):
    return seconds_of(partial(coverdrone.report_job, job, payload=payload, out="report"))


def log_of(site):
    return next(site.flown_job.rglob("*.jsonl"))


ROWS = [
    (
        "read a PNG drawing",
        "command",
        "s",
        lambda site: command("map", site.drawing, "--drawing", "--resolution", PIXEL_M),
    ),
    ("read a PNG drawing", "Python", "s", lambda site: apart(reading_seconds, site.drawing)),
    ("read a PDF drawing", "Python", "s", partial(vector_seconds, ".pdf")),
    ("read a DXF drawing", "Python", "s", partial(vector_seconds, ".dxf")),
    ("make a job", "command", "s", lambda site: command("job", "new", "job", "--plan", site.plan)),
    ("make a job", "Python", "s", lambda site: apart(creating_seconds, site.plan)),
    ("rehearse it, one drone", "command", "s", lambda site: command("job", "rehearse", site.new_job)),
    ("rehearse it, a team of two", "Python", "s", lambda site: apart(rehearsing_seconds, 2, site.new_job)),
    ("fly a sortie on MuJoCo", "command", "s", Site.fly),
    ("replay its log", "command", "s", lambda site: command("replay", log_of(site))),
    ("report", "command", "s", lambda site: command("job", "report", site.flown_job, "--payload", site.payload)),
    ("report", "Python", "s", lambda site: apart(reporting_seconds, site.flown_job, site.payload)),
    (
        "a tick, bare / logged; rebuilding; the log",
        "Python",
        "ms / ms / s / MB",
        lambda site: apart(logging_costs, site.plan),
    ),
    ("the estimator, for one reading", "kernel", "µs", lambda site: apart(estimator_us, site.plan)),
]


def print_table(maps, only):
    with tempfile.TemporaryDirectory() as name:
        small = Site(Path(name) / "small", maps["floors"]["flat"], rooms=(3, 3))
        large = Site(Path(name) / "large", maps["floors"]["offices"], rooms=(25, 15))
        apart(estimator_us, small.plan)  # so that no row waits for a compilation
        apart(rehearsing_seconds, 1, small.new_job)
        print_rows(("feature", "through", "unit"), {"small": [small], "large": [large]}, ROWS, only)
