"""How well, and how quickly, drawings are read: python -m benchmarks.drawings [PLANS] [FIRST_SEED]"""

import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from PIL import Image

from benchmarks.drawn_plans import WALL_STYLES, Style, draw_plan
from coverdrone import InputError, load_maps


class Match(NamedTuple):
    overlap: float  # of the flown region and the true floor: intersection over union
    rooms: float  # the share of them that are mostly flown
    outside_m2: float
    wall_share: float  # of the cells whose centre is in a wall or a window, and which are flown

    @property
    def is_right(self):
        return self.overlap > 0.9 and self.rooms == 1 and self.outside_m2 < 0.2 and self.wall_share < 0.1


def match(plan, drawn):
    rows, columns = np.nonzero(plan.region)
    x_m, y_m = plan.frame.to_map((columns + 0.5) / 10, (rows + 0.5) / 10)

    def flown_m2(shape):
        return np.count_nonzero(shapely.contains_xy(shape, x_m, y_m)) / 100

    shared_m2 = flown_m2(drawn.floor)
    walls = drawn.outline - drawn.floor
    return Match(
        shared_m2 / (len(rows) / 100 + drawn.floor.area - shared_m2),
        np.mean([flown_m2(room) > room.area / 2 for room in drawn.rooms]),
        len(rows) / 100 - flown_m2(drawn.outline),
        flown_m2(walls) / walls.area,
    )


def read_back(drawn, folder, suffix):
    path = folder / f"plan{suffix}"
    if suffix == ".dxf":
        drawn.dxf().saveas(path)
        return load_maps(path)[0]
    if suffix == ".pdf":
        drawn.figure().savefig(path)
        return load_maps(path, scale="1:100")[0]
    drawn.image().save(path, compress_level=0)
    return load_maps(path, drawing=True, resolution_m=drawn.style.pixel_m)[0]


def main(plans=20, first_seed=1000):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print("| drawing | right | median overlap | worst overlap | most flown outside |\n|---|--:|--:|--:|--:|")
        for suffix, walls in [*((".png", each) for each in WALL_STYLES), (".pdf", "solid"), (".dxf", "hollow")]:
            matches = []
            for seed in range(first_seed, first_seed + plans):
                drawn = draw_plan(seed, Style.random(seed, walls))
                try:
                    matches.append(match(read_back(drawn, folder, suffix), drawn))
                except InputError:
                    matches.append(Match(0, 0, 0, 0))
            overlaps, _, outside_m2, _ = np.transpose(matches)
            print(
                f"| {walls} walls, {suffix[1:].upper()} | {sum(each.is_right for each in matches)} of {plans} "
                f"| {np.median(overlaps):.0%} | {overlaps.min():.0%} | {outside_m2.max():.1f} m² |"
            )
        page = np.asarray(draw_plan(0, Style(pixel_m=0.02, furnished=True)).image().convert("L"))
        for copies in 1, 4, 10:
            image = Image.fromarray(np.tile(page, (copies, copies)))
            image.save(folder / "large.png", compress_level=1)
            began_s = time.process_time()
            load_maps(folder / "large.png", drawing=True, resolution_m=0.02)
            size = f"{image.width / 50:.0f} m × {image.height / 50:.0f} m"
            print(f"{size}: {time.process_time() - began_s:.1f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
