"""Whether what a drone sees fits what it was told, and if not, why.

A range that falls short of the plan may be furniture, so it proves nothing. One that passes through a planned wall and
ends on no known surface *contradicts* the plan. A plan that is merely too large is found by trying other scales.
"""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from coverdrone.core.jit import Records
from coverdrone.core.rigid import Rigid
from coverdrone.core.units import CELL_M
from coverdrone.onboard.team.surfaces import count_piercing
from coverdrone.pilots.team.atlas import Atlas
from coverdrone.pilots.team.localiser import Localiser

Points = NDArray[np.complex128]

WRONG_MARK, WRONG_SCALE, WRONG_FLOOR = "wrong mark", "wrong scale", "wrong floor"

_MATCHED_M, _MATCHED_SIGMAS = 0.1, 1.5
_RECENT_MATCHES = 12
_CONTRADICTED_SHARE, _CONTRADICTED_PER_MATCH = 0.15, 0.5  # of the recent hits, and of those that match
_LEAST_CONTRADICTIONS = 5
_SUSPECT_MATCHES = 8  # in a row, before the plan is given up
_LEAST_RECOGNISED, _LEAST_HITS = 0.35, 12  # with no plan: of the first look from a place that has been covered

_SCALE_CHECK_MATCHES = (20, 45, 100)
_MOST_POINTS = 250
_SCALES = np.exp(np.linspace(-0.7, 0.7, 57))
_TRUE_SCALE = 0.04  # a logarithm within this is near enough
_SHIFT_CELLS = np.arange(-2, 3)
_TURNS = np.exp(1j * np.radians(np.arange(-12, 13, 2)))
_LEAST_FIT, _BETTER_FIT = 0.55, 0.2  # that another explanation needs, in itself and over the given one
_HEADINGS = 120
_SEARCH_WITHIN_M = 40.0  # of the mark, for where the drone really was


class FitWatch:
    def __init__(self, atlas: Atlas, localiser: Localiser) -> None:
        self._atlas, self._localiser = atlas, localiser
        self._given = localiser.mark
        self._from_take_off = localiser.mark.inverse @ localiser.to_atlas
        self._points_m: list[Points] = []  # as the SLAM alone has them, from the take-off pose
        self._recent: deque[tuple[int, int, int]] = deque(maxlen=_RECENT_MATCHES)
        self._suspect_matches = 0
        self._scale_check: Iterator[None] = iter(())
        self.scale = 1.0
        """The building's size over the plan's, once it is proved to differ."""
        self.is_misfit = False

    @property
    def is_suspect(self) -> bool:
        return self._suspect_matches > 0

    def judge(self, fresh: Records, is_first_look: bool) -> None:
        """After each match."""
        is_matched = abs(fresh["residual_m"]) < _MATCHED_M + _MATCHED_SIGMAS * np.sqrt(fresh["variance_m2"])
        matched = int(is_matched.sum())
        if is_first_look:  # whose hits are all judged afresh
            self._recent.clear()
            self._points_m.clear()
        self._points_m.append((self._from_take_off @ self._localiser.to_atlas.inverse)(fresh["place_m"]))
        if self._atlas.plan_box:
            self._recent.append((len(fresh), matched, count_piercing(self._atlas.planned_walls, fresh[~is_matched])))
            hits, matches, contradictions = np.sum(self._recent, axis=0)
            most = max(_CONTRADICTED_SHARE * hits, _CONTRADICTED_PER_MATCH * matches, _LEAST_CONTRADICTIONS)
            is_suspect = contradictions > most
            if len(self._points_m) in _SCALE_CHECK_MATCHES:
                self._scale_check = self._trying_scales()
        else:
            is_known = is_first_look and self._atlas.was_covered(self._given.shift_m)
            is_suspect = is_known and len(fresh) >= _LEAST_HITS and matched < _LEAST_RECOGNISED * len(fresh)
        self._suspect_matches = (self._suspect_matches + 1) * bool(is_suspect)
        self.is_misfit |= self._suspect_matches >= _SUSPECT_MATCHES

    def ponder(self) -> None:
        """On each tick, so that no one tick takes long."""
        next(self._scale_check, None)

    def conclude(self) -> tuple[str, str]:
        """After the flight: the cause of any misfit, and a sentence about it."""
        if self._atlas.plan_box and self._points_m and self.scale == 1:
            for _ in self._trying_scales():
                pass
        if not self.is_misfit:
            return "", ""
        if self.scale != 1:
            return WRONG_SCALE, f"The building is about {self.scale:.2f} times the size of its plan: check the scale."
        if not self._atlas.plan_box:
            return WRONG_MARK, "The drone did not recognise its mark in the map of the earlier sorties."
        if found := self._find_take_off():
            x_m, y_m, heading_deg = (self._atlas.to_job @ found).pose
            place = f"{x_m:.1f},{y_m:.1f},{heading_deg:.0f}"
            return WRONG_MARK, f"What the drone saw does not fit the plan at its mark. It fits best from {place}."
        return (
            WRONG_FLOOR,
            "What the drone saw fits no place on the plan: check that it is of this floor, and to scale.",
        )

    def _cloud_m(self) -> Points:
        points_m = np.concatenate(self._points_m)
        return points_m[:: len(points_m) // _MOST_POINTS + 1]

    def _trying_scales(self) -> Iterator[None]:
        points_m, fits = self._cloud_m(), []
        if len(points_m) < 2 * _LEAST_HITS:
            return
        turned_m, stride = self._given.turn * _TURNS[:, None] * points_m, self._atlas.stride
        shifts = (_SHIFT_CELLS[:, None] * stride + _SHIFT_CELLS).reshape(-1, 1, 1)
        for scale in _SCALES:
            cells = (self._given.shift_m + turned_m / scale) / CELL_M
            places = cells.imag.astype(int) * stride + cells.real.astype(int) + shifts
            fits.append(self._atlas.closeness.take(places, mode="clip").mean(axis=2).max())
            yield
        best, as_given = int(np.argmax(fits)), np.array(fits)[abs(np.log(_SCALES)) < _TRUE_SCALE].max()
        if fits[best] > max(_LEAST_FIT, as_given + _BETTER_FIT):
            self.scale, self.is_misfit = float(_SCALES[best]), True

    def _find_take_off(self) -> Rigid | None:
        """Correlate the hits with the plan's surfaces, at each heading."""
        assert self._atlas.plan_box
        points_m = self._cloud_m()
        box = self._atlas.plan_box.near(self._given.shift_m, _SEARCH_WITHIN_M)
        closeness = self._atlas.closeness[box.cells]
        rim = math.ceil(abs(points_m).max(initial=0) / CELL_M)
        shape = [fft.next_fast_len(side + rim + 1, real=True) for side in closeness.shape]
        spectrum, is_floor = (
            fft.rfft2(closeness, shape),
            self._atlas.square(self._atlas.planned_walls.cells)[box.cells] == 0,
        )
        best_fit, best = _LEAST_FIT, None
        for turn in np.exp(2j * np.pi * np.arange(_HEADINGS) / _HEADINGS):
            cells, image = np.round(turn * points_m / CELL_M), np.zeros(shape, np.float32)
            np.add.at(image, (cells.imag.astype(int), cells.real.astype(int)), 1 / len(points_m))
            fits = (
                fft.irfft2(spectrum * fft.rfft2(image).conj(), shape)[: len(closeness), : closeness.shape[1]] * is_floor
            )
            if fits.max() > best_fit:
                best_fit, best = fits.max(), Rigid(complex(box.centres_m.flat[fits.argmax()]), complex(turn))
        return best
