"""A flight as an animation or a picture: walls, covered floor, path, rays and the coverage curve."""

import io

import numpy as np
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from coverdrone.core.drone import TICK_S
from coverdrone.core.units import CELL_M
from coverdrone.evaluation.replay import Replay
from coverdrone.maps.transform import coarse_kinds
from coverdrone.reports.drawing import INK, SIGNATURE, caption, house_style
from coverdrone.reports.table import pilot_label

_FRAMES, _FRAME_MS, _LAST_FRAME_MS = 140, 80, 2500
_TRAIL_TICKS = 45
_DONE_COVERAGE = 0.99
_FLOOR, _PATH, _TOF, _LUNA, _CURVE = "#ffffff", "#14306b", "#e8383d", "#ff9d00", "#1f8a9e"


class _Scene:
    def __init__(self, replay: Replay) -> None:
        self.replay, self.coverage, plan = replay, 100 * replay.episode.coverage, replay.episode.plan
        done = self.coverage >= 100 * _DONE_COVERAGE
        self.last_tick = int(np.argmax(done)) if done.any() and not replay.episode.ending else len(done) - 1
        self.metres = np.cumsum(np.concatenate([[0], replay.episode.log["moves"]])) * replay.episode.move_m
        flying = bool(replay.episode.ending)
        self.tick_scale = TICK_S if flying else 1
        self.clock = "{:,.0f} s" if flying else "tick {:,}"
        self.first_visits = replay.first_visits
        age = np.minimum(self.first_visits / max(self.last_tick, 1), 1)
        self.covered = colormaps["GnBu"](0.33 + 0.33 * age, bytes=True)
        shades = (np.array([to_rgba(colour) for colour in (_FLOOR, "#9aa3ad", INK)]) * 255).astype(np.uint8)
        self.bare = shades[coarse_kinds(plan)]

        height_m, width_m = (cells * CELL_M for cells in plan.free.shape)
        plan_inches = float(np.clip(3.7 * width_m / height_m, 3.2, 6.4))
        self.figure = Figure(figsize=(plan_inches + 3.7, 4.3))
        self.canvas = FigureCanvasAgg(self.figure)
        floor, chart = self.figure.subplots(1, 2, width_ratios=[plan_inches, 3.0])
        self.image = floor.imshow(self.bare, origin="lower", extent=(0, width_m, 0, height_m), interpolation="nearest")
        floor.set_title(f"{caption(plan.name)}, {width_m:.1f} × {height_m:.1f} m", loc="left", color=INK)
        floor.set(autoscale_on=False, xticks=[], yticks=[], frame_on=False)
        (self.path,) = floor.plot([], [], color=_PATH, linewidth=0.3, alpha=0.22)
        (self.trail,) = floor.plot([], [], color=_PATH, linewidth=1.3, label="recent path")
        sensors, drone = replay.ray_ends_m.shape[1], replay.pilot.settings.drone
        tofs = min(sensors, len(drone.tof_angles_deg))
        self.rays = LineCollection([], colors=[_TOF] * tofs + [_LUNA], linewidths=1.2, zorder=3)
        floor.add_collection(self.rays)
        radius_m = drone.radius_m if flying else max(width_m, height_m) / 70
        self.drone = floor.add_artist(Circle((0, 0), radius_m, facecolor=_PATH, edgecolor="white", zorder=4))
        keys = [self.trail, *floor.plot([], [], "s", color="#8fd3c3", label="covered")]
        keys += floor.plot([], [], color=_TOF, label="ToF") if tofs else []
        keys += floor.plot([], [], color=_LUNA, label="TF-Luna") if sensors > tofs else []
        chart.legend(handles=keys, loc="lower right")

        chart.set(xlim=(0, max(self.last_tick, 1) * self.tick_scale), ylim=(0, 102))
        chart.set(xlabel="seconds" if flying else "tick", ylabel="coverage (%)")
        chart.set_title(caption(pilot_label(replay.pilot)), loc="left", color=INK, wrap=True)
        chart.grid(color="#e6e9ed")
        (self.curve,) = chart.plot([], [], color=_CURVE, linewidth=2.2, marker="o", markevery=[-1], clip_on=False)
        self.readout = chart.text(0.97, 0.3, "", transform=chart.transAxes, ha="right", size=13, color=INK)
        self.moving = self.image, self.path, self.trail, self.rays, self.drone, self.curve, self.readout
        for artist in self.moving:
            artist.set_visible(False)
        self.canvas.draw()
        self.background = self.canvas.copy_from_bbox(self.figure.bbox)

    def frame(self, tick: int, *, whole_path: bool = False) -> Image.Image:
        path_m, every = self.replay.path_m[: tick + 1], 1 + tick // 2000
        self.image.set_data(np.where((self.first_visits <= tick)[..., None], self.covered, self.bare))
        self.path.set_data(*path_m[0 if whole_path else -1 :].T)
        self.trail.set_data(*path_m[-_TRAIL_TICKS:].T)
        self.rays.set_segments([[path_m[-1], end_m] for end_m in self.replay.ray_ends_m[tick]])
        self.drone.set(center=path_m[-1])
        ticks = np.arange(tick % every, tick + 1, every)
        self.curve.set_data(ticks * self.tick_scale, self.coverage[ticks])
        crashed = self.replay.episode.ending.get("crashed") and tick == len(self.coverage) - 1
        lines = (
            f"{self.coverage[tick]:.1f}%",
            self.clock.format(tick * self.tick_scale),
            f"{self.metres[tick]:,.0f} m flown",
        )
        self.readout.set_text("\n".join(["crashed"] * bool(crashed) + list(lines)))
        self.canvas.restore_region(self.background)
        for artist in self.moving:
            artist.set_visible(True)
            self.figure.draw_artist(artist)
        return Image.fromarray(np.asarray(self.canvas.buffer_rgba())).convert("RGB")


def flight_picture(replay: Replay) -> bytes:
    """A PNG of the end of the flight, with its whole path."""
    file, signed = io.BytesIO(), PngInfo()
    signed.add_text("Software", SIGNATURE)
    with house_style():
        scene = _Scene(replay)
        scene.frame(scene.last_tick, whole_path=True).save(file, "PNG", pnginfo=signed)
    return file.getvalue()


def flight_animation(replay: Replay) -> bytes:
    """A GIF up to 99% coverage. It starts slowly enough to follow single moves, and speeds up."""
    file = io.BytesIO()
    with house_style():
        scene = _Scene(replay)
        ticks = np.unique(np.round(np.linspace(0, 1, _FRAMES) ** 1.8 * scene.last_tick).astype(int)).tolist()
        # One palette for all, so that the file stores only what changes from frame to frame.
        samples = np.vstack([np.asarray(scene.frame(ticks[len(ticks) * part // 4 - 1])) for part in range(1, 5)])
        palette = Image.fromarray(samples).quantize(192, Image.Quantize.MAXCOVERAGE)
        first, *rest = (scene.frame(tick).quantize(palette=palette, dither=Image.Dither.NONE) for tick in ticks)
    durations = [_FRAME_MS] * len(rest) + [_LAST_FRAME_MS]
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, comment=SIGNATURE)
    return file.getvalue()
