"""How well a job's report finds what was changed in a building, and the source of what a payload measures.

Each flat is flown twice under the field rules: once as its plan shows it, and once with two pieces of furniture added,
a door shut and a wall gone. Run it as `python benchmarks/job_report_accuracy.py [MAPS]`.
"""

import sys
from collections import Counter

import numpy as np
from scipy import ndimage

from coverdrone import FloorPlan, load_maps, load_pilot
from coverdrone.evaluation.jobs import simulate_job
from coverdrone.maps.cells import mask_at, near
from coverdrone.pilots.team.brief import Brief
from coverdrone.reports.job.changes import find_changes
from coverdrone.reports.job.floor import account_for_floor
from coverdrone.reports.job.payload.heat import heat_map
from coverdrone.world.flight.floor import centres_m, clearance_m

SOURCES = 20  # in each flight


def rectangle(shape, middle, length, width, angle):
    """In cells."""
    rows, columns = np.indices(shape)
    offsets = (columns - middle[1] + 1j * (rows - middle[0])) * np.exp(-1j * angle)
    return (abs(offsets.real) <= length / 2) & (abs(offsets.imag) <= width / 2)


def shut_a_door(free, rng):
    """A leaf across a gap of 0.8 to 1.2 m that has wider floor on both sides."""
    depth, nearest = ndimage.distance_transform_edt(free, return_indices=True)
    for cell in rng.permutation(np.argwhere((depth >= 4) & (depth <= 6.5))):
        up, across = cell - nearest[:, cell[0], cell[1]]
        places = cell + np.array([[1.2 * up, 1.2 * across], [across, -up], [-across, up]])
        beyond, *sides = ndimage.map_coordinates(depth, places.T, order=0)
        if not beyond and min(sides) > depth[*cell] + 0.3:
            return free & rectangle(free.shape, cell, 2.6 * depth[*cell], 1.5, np.arctan2(up, across))
    return np.zeros_like(free)


def changed(flat, rng):
    """The truth, its plan, and the cells of each change."""
    shape = flat.free.shape
    changes = [("door shut", shut_a_door(flat.region, rng))]
    for kind, room_m in ("wall or obstacle gone", 0.9), ("obstacle added", 0.4), ("obstacle added", 0.4):
        taken = near(np.any([cells for _, cells in changes], axis=0), 1.8)
        if len(places := np.argwhere((clearance_m(flat.region) >= room_m) & ~taken)):
            sides = (rng.uniform(8, 16), rng.uniform(4, 9)) if kind == "obstacle added" else (15, 1.5)
            changes.append((kind, flat.region & rectangle(shape, rng.choice(places), *sides, rng.uniform(0, np.pi))))
    gone = np.any([cells * ("gone" in kind) for kind, cells in changes], axis=0)
    added = np.any([cells for _, cells in changes], axis=0) & ~gone
    return FloorPlan.from_free("truth", flat.free & ~added), FloorPlan.from_free("plan", flat.free & ~gone), changes


def flown_jobs(maps):
    pilot = load_pilot("default", "field", settings={"drone.endurance_s": 240})
    for seed, flat in enumerate(load_maps(maps)):
        for truth, plan, changes in (flat, flat, []), changed(flat, np.random.default_rng(seed)):
            yield plan, changes, simulate_job(pilot, truth, Brief(plan), seed=seed), pilot.settings.drone


def score(jobs):
    counts = Counter()
    errors_m = []
    rng = np.random.default_rng(0)
    for plan, changes, job, drone in jobs:
        flown_m = np.concatenate([sortie.flights[0].trail[:, :2] for sortie in job.sorties])
        passed = near(mask_at(plan.frame, plan.free.shape, flown_m), 1.0)
        found = find_changes(job.survey, plan, flown_m)
        matched = set()
        for kind, cells in changes:
            about = near(cells, 0.2)
            own = {number: each.kind for number, each in enumerate(found) if about[each.patch.cells].any()}
            matched |= own.keys()
            if (cells & passed & near(job.covered, 0.2)).any():
                counts[kind, "named" if kind in own.values() else "named as another" if own else "not found"] += 1
        counts["false, in changed flats" if changes else "false, in unchanged flats", ""] += len(found) - len(matched)
        if not changes:
            free = account_for_floor(job.survey, Brief(plan), job.marks, drone).free
            for source_m in rng.choice(centres_m(job.covered), SOURCES):
                clean = np.exp(-np.linalg.norm(flown_m[::10] - source_m, axis=1) / 1.5)
                heat = heat_map(plan.frame, free, flown_m[::10], clean + rng.normal(0, 0.02, len(clean)))
                errors_m.append(np.linalg.norm(heat.peak - source_m))
    for names, count in sorted(counts.items()):
        print(f"{count:4}", *names)
    median_m, most_m = np.quantile(errors_m, [0.5, 1])
    close = np.mean(np.less(errors_m, 0.5))
    print(f"{len(errors_m)} peaks: median {median_m:.2f} m, worst {most_m:.2f} m, {close:.1%} within 0.5 m")


if __name__ == "__main__":
    score(flown_jobs(sys.argv[1] if len(sys.argv) > 1 else "homes"))
