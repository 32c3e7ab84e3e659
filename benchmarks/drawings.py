"""How well, and how quickly, drawings are read: python -m benchmarks.drawings [PLANS] [FIRST_SEED]"""

import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from PIL import Image, ImageDraw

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


def offices(columns, rows):
    """Rooms of 4 m at 0.02 m a pixel, each with a door to the west and to the north; and their floor in m²."""
    image = Image.new("L", (200 * columns + 110, 200 * rows + 110), 255)
    pen = ImageDraw.Draw(image)
    corners = [(50 + 200 * column, 50 + 200 * row) for column in range(columns) for row in range(rows)]
    for x, y in corners:
        pen.rectangle((x, y, x + 209, y + 209), outline=0, width=10)
    for x, y in corners:
        pen.rectangle((x, y + 100, x + 9, y + 149), 255)
        pen.rectangle((x + 100, y, x + 149, y + 9), 255)
        pen.pieslice((x - 40, y + 50, x + 60, y + 150), 0, 90, outline=0)
        pen.text((x + 90, y + 90), "OFFICE", 0, font_size=16)
    return image, len(corners) * 3.8**2 + 0.2 * (2 * len(corners) - columns - rows)


def main(plans=20, first_seed=2000):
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
        for columns, rows in (3, 3), (25, 15), (49, 49):
            image, floor_m2 = offices(columns, rows)
            image.save(folder / "offices.png", compress_level=1)
            began_s = time.process_time()
            (plan,) = load_maps(folder / "offices.png", drawing=True, resolution_m=0.02)
            print(
                f"{4 * columns} m × {4 * rows} m, {image.width * image.height / 1e6:.1f} megapixels: "
                f"{time.process_time() - began_s:.1f} s, and {plan.region_cells / 100 / floor_m2:.1%} of the true area"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
