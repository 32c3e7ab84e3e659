"""Whether what a drone sees fits what it was told, and if not, why.

A range that falls short of the plan may be furniture, so it proves nothing. One that passes through a planned wall and
ends on no known surface *contradicts* the plan. A plan is a misfit if that goes on, or if the hits so far are explained
far better by another scale or another take-off.
"""

import math
from collections import deque
from collections.abc import Iterator
from itertools import chain

import numpy as np

from coverdrone.core.jit import Records
from coverdrone.core.numeric import Mask
from coverdrone.core.units import CELL_M
from coverdrone.onboard.team.surfaces import count_piercing
from coverdrone.pilots.team.atlas import Atlas
from coverdrone.pilots.team.explanations import Explanation, at_other_scales, explain, from_other_places
from coverdrone.pilots.team.localiser import Localiser, move_scan

WRONG_MARK, WRONG_SCALE, WRONG_FLOOR = "wrong mark", "wrong scale", "wrong floor"

_MATCHED_M, _MATCHED_SIGMAS = 0.1, 1.5
_RECENT_MATCHES = 12
_CONTRADICTED_SHARE, _CONTRADICTED_PER_MATCH = 0.15, 0.5  # of the recent hits, and of those that match
_LEAST_CONTRADICTIONS = 5
_SUSPECT_MATCHES = 8  # in a row, before the plan is given up
_RECOGNISED, _CONES_RECOGNISED, _LEAST_HITS = 0.7, 0.4, 10  # with no plan: the share of a first look that must match

_INQUIRY_MATCHES = (15, 40, 90)  # after so many, other explanations are tried
_FEWEST_POINTS, _MOST_POINTS, _SPOT_M = 50, 250, 0.15
_GOOD_FIT = 0.6  # which needs no inquiry
_BETTER_BY, _BETTER_TIMES = 0.15, 1.3  # another explanation's fit must be both
_LEAST_MOVED_FIT, _LEAST_RESCALED_FIT = 0.45, 0.3  # there are far more places than scales, so one fits better by chance
# Where next to nothing contradicts the plan, a poor fit may be only furniture, which some other place's walls resemble.
_UNCONTRADICTED, _SURE_MOVED_FIT, _SURE_RESCALED_FIT = 0.08, 0.75, 0.4
_SCALE_DOUBT, _CONES_SCALE_DOUBT = 0.04, 0.14  # of the drone's own map
_PLACE_DOUBT_M, _HEADING_DOUBT = 0.65, math.radians(22)
_NEARBY_M, _ANYWHERE_M = 3.0, 60.0  # from the mark: how far other take-offs are sought in flight, and after it


class FitWatch:
    def __init__(self, atlas: Atlas, localiser: Localiser) -> None:
        self._atlas = atlas
        self._localiser = localiser
        self._given = localiser.mark
        self._from_take_off = localiser.mark.inverse @ localiser.to_atlas
        self._scans: list[Records] = []  # as the SLAM alone has them, from the take-off pose
        self._recent: deque[tuple[int, int, int]] = deque(maxlen=_RECENT_MATCHES)
        self._suspect_matches = 0
        self._inquiry: Iterator[None] = iter(())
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
            self._scans.clear()
        self._scans.append(fresh.copy())
        move_scan(self._scans[-1], self._from_take_off @ self._localiser.to_atlas.inverse)
        if self._atlas.plan_box:
            self._recent.append((len(fresh), matched, count_piercing(self._atlas.planned_walls, fresh[~is_matched])))
            hits, matches, contradictions = map(sum, zip(*self._recent, strict=True))
            most = max(_CONTRADICTED_SHARE * hits, _CONTRADICTED_PER_MATCH * matches, _LEAST_CONTRADICTIONS)
            is_suspect = contradictions > most
            if len(self._scans) in _INQUIRY_MATCHES:
                self._inquiry = self._inquiring()
        else:
            is_suspect = is_first_look and not self._recognises(fresh, is_matched)
        self._suspect_matches = (self._suspect_matches + 1) * bool(is_suspect)
        self.is_misfit |= self._suspect_matches >= self._patience_matches

    @property
    def _patience_matches(self) -> int:
        """If the plan has passed every inquiry, the drone is more likely lost. It may find its place again, and its
        old contradictions must then have time to leave the window."""
        return _SUSPECT_MATCHES + _RECENT_MATCHES * (len(self._scans) > _INQUIRY_MATCHES[-1])

    def _recognises(self, fresh: Records, is_matched: Mask) -> bool:
        """Its mark, if an earlier sortie has covered that. A hit in a part that none has mapped proves nothing."""
        cells = fresh["place_m"] / CELL_M
        flags = self._atlas.flags.take(
            cells.imag.astype(int) * self._atlas.stride + cells.real.astype(int), mode="clip"
        )
        mapped = np.count_nonzero((flags != 0) | is_matched)
        if mapped < _LEAST_HITS or not self._atlas.was_covered(self._given.shift_m):
            return True
        return bool(is_matched.sum() >= mapped * (_RECOGNISED if self._localiser.has_rays else _CONES_RECOGNISED))

    def ponder(self) -> None:
        """On each tick, so that no one tick takes long."""
        next(self._inquiry, None)

    def _all_hits(self) -> Records:
        scan = np.concatenate(self._scans[: _INQUIRY_MATCHES[-1]])
        # One hit for each spot, or a teammate or a post that stood near for a while would outweigh the walls.
        scan = scan[np.unique(np.round(scan["place_m"] / _SPOT_M), return_index=True)[1]]
        return scan[:: len(scan) // _MOST_POINTS + 1].copy()

    def _inquiring(self) -> Iterator[None]:
        scan = self._all_hits()
        if len(scan) < _FEWEST_POINTS or (given := explain(self._atlas, scan, self._given)).fit > _GOOD_FIT:
            return
        least_moved_fit, least_rescaled_fit = _LEAST_MOVED_FIT, _LEAST_RESCALED_FIT
        if self._localiser.has_rays and given.contradicted < _UNCONTRADICTED:  # cones never fit so surely
            least_moved_fit, least_rescaled_fit = _SURE_MOVED_FIT, _SURE_RESCALED_FIT
        fit = other_fit = 0.0
        rescaled = at_other_scales(self._atlas, scan, self._given)
        for each in chain(rescaled, from_other_places(self._atlas, scan, self._given, _NEARBY_M)):
            if self._is_rescaled(each):
                other_fit = max(other_fit, each.fit * (each.fit > least_rescaled_fit))
            elif self._is_moved(each):
                other_fit = max(other_fit, each.fit * (each.fit > least_moved_fit))
            else:
                fit = max(fit, each.fit)
            yield
        self.is_misfit |= other_fit > max(fit + _BETTER_BY, fit * _BETTER_TIMES)

    def _is_moved(self, explanation: Explanation) -> bool:
        """By more than a rough mark and the drift of the drone's own map can account for."""
        move = self._given.inverse @ explanation.take_off
        return abs(move.shift_m) > _PLACE_DOUBT_M or abs(move.angle) > _HEADING_DOUBT

    def _is_rescaled(self, explanation: Explanation) -> bool:
        return abs(explanation.scale - 1) > (_SCALE_DOUBT if self._localiser.has_rays else _CONES_SCALE_DOUBT)

    def conclude(self) -> tuple[str, str]:
        """After the flight: the cause of any misfit, and a sentence about it."""
        if self._atlas.plan_box and self._scans and len(self._scans) < _INQUIRY_MATCHES[-1] + _RECENT_MATCHES:
            deque(self._inquiring(), maxlen=0)
        if not self.is_misfit:
            return "", ""
        if not self._atlas.plan_box:
            return WRONG_MARK, "The drone did not recognise its mark in the map of the earlier sorties."
        scan = self._all_hits()
        rescaled = max(at_other_scales(self._atlas, scan, self._given), key=_fit)
        moved = max(from_other_places(self._atlas, scan, self._given, _ANYWHERE_M), key=_fit, default=rescaled)
        if self._is_rescaled(rescaled) and rescaled.fit > max(_LEAST_RESCALED_FIT, moved.fit):
            return WRONG_SCALE, f"The building seems {rescaled.scale:.2f} times the size of its plan: check the scale."
        if moved.fit > _LEAST_MOVED_FIT:
            x_m, y_m, heading_deg = (self._atlas.to_job @ moved.take_off).pose
            return WRONG_MARK, (
                f"What the drone saw does not fit the plan at its mark, but would from {x_m:.1f},{y_m:.1f},"
                f"{heading_deg:.0f}: check the mark, and that the plan is of this floor."
            )
        return (
            WRONG_FLOOR,
            "What the drone saw fits no place on the plan: check that it is of this floor, and to scale.",
        )


def _fit(explanation: Explanation) -> float:
    return explanation.fit
