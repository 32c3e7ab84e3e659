"""Fit one sensor: measured = scale × true + offset, with noise that grows along a line.

Medians at each distance find the line and the reach. Least squares on the readings that agree then sharpen it.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, stats

from coverdrone.calibration.bench_log import Readings
from coverdrone.core.drone_file import Calibration
from coverdrone.core.errors import InputError
from coverdrone.core.numeric import Floats

Places = NDArray[np.intp]

LEAST_FOR_NOISE = 10
_LEAST_FOR_DROPOUT = 50
_LEAST_FOR_LINE = 3
_LEAST_FOR_BLINDNESS = 5
_MOST_STATIONS = 60
_LEAST_SPAN_M = 0.1
_MOST_SCALE_DOUBT = 0.05  # half of a 95% interval; sensors differ by about this much as they come
_CUTS_IN_SIGMAS = (2.5, 2.5, 2.5, 4)  # narrow to shed a crowd of outliers, then wide to let the true tails back
_COARSEST_STEP_M = 0.0101
_LEAST_SIGMA_M = 1e-4


@dataclass(frozen=True)
class Band:
    """Readings at one distance, or at neighbouring ones where each has too few."""

    distance_m: float
    sigma_m: float
    readings: int


@dataclass(frozen=True)
class Fit:
    """`None` is what the log cannot tell. Without a `noise_share`, `noise_m` is the noise where it was measured."""

    readings: int
    scale: float | None = None
    offset_m: float | None = None
    noise_m: float | None = None
    noise_share: float | None = None
    dropout: float | None = None
    outliers: float | None = None
    seen_to_m: float | None = None  # the reach is at least this
    blind_at_m: float | None = None  # and less than this
    bands: tuple[Band, ...] = ()
    notes: tuple[str, ...] = ()


def fit_sensor(readings: Readings) -> Fit:
    """A sensor that cannot be fitted gets a note that says why, and no figures."""
    try:
        if np.isnan(readings.measured_m).all():
            raise InputError("none of its readings is a distance")
        if readings.true_m is None:
            return _fit_noise(readings.measured_m)
        return _fit_line(readings.true_m, readings.measured_m)
    except InputError as error:
        return Fit(len(readings.measured_m), notes=(str(error),))


def _fit_noise(measured_m: Floats) -> Fit:
    valid_m = measured_m[~np.isnan(measured_m)]
    if len(valid_m) < LEAST_FOR_NOISE:
        raise InputError(f"its noise takes {LEAST_FOR_NOISE} readings, and it has {len(valid_m)}")
    step_m = _step_m(valid_m)
    kept = _inliers(valid_m, step_m)
    changes_m = np.diff(valid_m)
    band = Band(float(valid_m[kept].mean()), float(valid_m[kept].std(ddof=1)), int(kept.sum()))
    if band.sigma_m > 2 * changes_m[_inliers(changes_m, step_m)].std() + step_m:
        raise InputError("its target moved: log one distance at a time, or add a true_m column")
    if not np.ptp(valid_m[kept]):
        raise InputError(f"it reads {band.distance_m:g} m every time: it is frozen, or its noise is less than a step")
    _require_steady((band,))
    fit = Fit(len(measured_m), noise_m=band.sigma_m, outliers=float(1 - kept.mean()), bands=(band,))
    return replace(fit, dropout=_dropout(measured_m), notes=("no true distances, so this is the noise alone",))


def _fit_line(true_m: Floats, measured_m: Floats) -> Fit:
    stations = _stations(true_m)
    answers = [places[~np.isnan(measured_m[places])] for places in stations]
    distances_m = np.array([np.median(true_m[places]) for places in stations])
    medians_m = np.array([np.median(measured_m[places]) if len(places) else math.nan for places in answers])
    counts = np.array([len(places) for places in answers])
    asked = np.array([len(places) for places in stations])
    rough_scale, agrees = _consensus(distances_m, medians_m, counts)
    first, last = _reach(counts * agrees, asked)
    used = [places for number, places in enumerate(answers) if agrees[number] and first <= number <= last]
    notes = [
        f"the readings at {distances_m[number]:g} m are off the line, at {medians_m[number]:.3f} m, and were left out"
        for number in np.flatnonzero(~agrees & (2 * counts > asked) & (counts >= _LEAST_FOR_BLINDNESS))
    ]

    errors_m = measured_m - rough_scale * true_m
    step_m = _step_m(measured_m[np.concatenate(used)])
    groups = [places[_inliers(errors_m[places], step_m)] for places in _pooled(used)]
    bands = tuple(
        Band(float(true_m[places].mean()), float(errors_m[places].std(ddof=1)), len(places))
        for places in groups
        if sum(map(len, used)) >= LEAST_FOR_NOISE
    )
    _require_steady(bands)
    noise_m, noise_share = _noise_line(bands)
    kept = np.concatenate(groups)
    within_reach = np.concatenate(stations[first : last + 1])
    sigmas_m = np.maximum((noise_m or 0) + (noise_share or 0) * true_m[kept], _LEAST_SIGMA_M)
    scale, offset_m = _line(true_m[kept], measured_m[kept], sigmas_m, notes)
    Calibration.parse({"scale": scale or 1, "offset_m": offset_m or 0}, "too far out to correct, so check the units")
    blind = asked[last + 1 :].sum() >= _LEAST_FOR_BLINDNESS
    return Fit(
        len(true_m),
        scale,
        offset_m,
        noise_m,
        noise_share,
        dropout=_dropout(measured_m[within_reach]),
        outliers=float(1 - len(kept) / np.count_nonzero(~np.isnan(measured_m[within_reach]))),
        seen_to_m=float(true_m[kept].max()),
        blind_at_m=float(distances_m[last + 1]) if blind else None,
        bands=bands,
        notes=tuple(notes),
    )


def _stations(true_m: Floats) -> list[Places]:
    """The rows at each distance, nearest first. A target that slid along a rail is cut into stretches."""
    order = np.argsort(true_m, kind="stable")
    starts = np.flatnonzero(np.diff(true_m[order]) > 1e-6) + 1
    return np.split(order, starts[:: len(starts) // _MOST_STATIONS + 1][len(starts) >= _MOST_STATIONS :])


def _consensus(distances_m: Floats, medians_m: Floats, counts: Places) -> tuple[float, NDArray[np.bool_]]:
    """Of the lines through two stations, the one that most agree with. Returns its scale, and which they are."""
    # A tape and a sensor's own curvature allow the first part, and the noise of a few readings the second.
    allowed_m = (0.015 + 0.02 * distances_m) * (1 + 4 / np.sqrt(np.maximum(counts, 1)))
    answered = np.flatnonzero(counts)
    near, far = (answered[ends] for ends in np.triu_indices(len(answered), 1))
    near, far = (ends[distances_m[far] - distances_m[near] >= _LEAST_SPAN_M - 1e-9] for ends in (near, far))
    scales = (medians_m[far] - medians_m[near]) / (distances_m[far] - distances_m[near])
    if not len(scales):
        return 1.0, counts > 0
    misses = (medians_m - medians_m[near, None] - scales[:, None] * (distances_m - distances_m[near, None])) / allowed_m
    plausible = (scales > 0.5) & (scales < 2)
    best = np.argmin(np.where(plausible, np.fmin(misses**2, 1).sum(axis=1), np.inf))
    agrees = abs(misses[best]) < 1
    if not plausible.any():
        raise InputError(f"it reads {np.median(scales):.3g} m more for each true metre: check the sensor and the units")
    # Stations past the last that agrees may be out of reach, where some sensors make numbers up.
    tried = np.count_nonzero(counts[: np.flatnonzero(agrees)[-1] + 1])
    if agrees.sum() < min(3, np.count_nonzero(counts >= counts[agrees].min() / 2)) or 2 * agrees.sum() <= tried:
        raise InputError("its readings do not lie on a line: check the true distances, and measure at more of them")
    return float(scales[best]), agrees


def _reach(seen: Places, asked: Places) -> tuple[int, int]:
    """The first and the last station that answer about as often as the sensor does at its best."""
    shares = seen / asked
    usual = np.quantile(shares[seen > 0], 0.75, method="lower" if np.count_nonzero(seen) > 2 else "higher")
    reliable = np.flatnonzero((seen > 0) & (shares >= usual - 0.1 - 3 * np.sqrt(usual * (1 - usual) / asked)))
    return int(reliable[0]), int(reliable[-1])


def _pooled(stations: list[Places]) -> list[Places]:
    """Neighbours joined until each group has enough readings to show its noise."""
    groups = [stations[0]]
    for places in stations[1:]:
        if len(groups[-1]) < LEAST_FOR_NOISE:
            groups[-1] = np.concatenate([groups[-1], places])
        else:
            groups.append(places)
    if len(groups[-1]) < LEAST_FOR_NOISE:
        groups[-2:] = [np.concatenate(groups[-2:])]
    return groups


def _step_m(valid_m: Floats) -> float:
    """The sensor's resolution."""
    return float(np.diff(np.unique(valid_m)).min(initial=_COARSEST_STEP_M))


def _inliers(values_m: Floats, step_m: float) -> NDArray[np.bool_]:
    """A median deviation is coarse, even 0, where readings come in steps, so it only makes the first cut."""
    centre_m, sigma_m = np.median(values_m), stats.median_abs_deviation(values_m, scale="normal")
    for cut in _CUTS_IN_SIGMAS:
        kept = abs(values_m - centre_m) <= cut * sigma_m + 1.01 * step_m
        centre_m, sigma_m = values_m[kept].mean(), values_m[kept].std()
    return np.asarray(kept)


def _require_steady(bands: tuple[Band, ...]) -> None:
    if bands and np.median([band.sigma_m / (0.05 + 0.25 * band.distance_m) for band in bands]) > 1:
        raise InputError("its readings scatter too widely to be of one target")


def _noise_line(bands: tuple[Band, ...]) -> tuple[float | None, float | None]:
    """σ = noise_m + noise_share × distance, with neither negative."""
    if not bands:
        return None, None
    distances_m, sigmas_m, counts = np.array([(band.distance_m, band.sigma_m, band.readings) for band in bands]).T
    if np.ptp(distances_m) < _LEAST_SPAN_M - 1e-9:
        return float(np.sqrt(np.average(sigmas_m**2, weights=counts))), None
    terms = np.column_stack([np.ones(len(bands)), distances_m])
    expected_m = np.ones(len(bands))
    for _ in range(3):  # the error of a σ is in proportion to it
        weights = np.sqrt(counts) / np.maximum(expected_m, _LEAST_SIGMA_M)
        line = optimize.nnls(terms * weights[:, None], sigmas_m * weights)[0]
        expected_m = terms @ line
    return float(line[0]), float(line[1])


def _line(true_m: Floats, measured_m: Floats, sigmas_m: Floats, notes: list[str]) -> tuple[float | None, float | None]:
    """The scale and the offset, or as much of them as the readings support."""
    if len(true_m) < _LEAST_FOR_LINE:
        raise InputError(f"a fit takes {_LEAST_FOR_LINE} good readings, and it has {len(true_m)}")
    if np.ptp(true_m) < _LEAST_SPAN_M - 1e-9:
        notes.append(f"a scale takes distances {_LEAST_SPAN_M:g} m apart, so the offset is its error at one alone")
        return None, float(np.mean(measured_m - true_m))
    (scale, offset_m), covariance = np.polyfit(true_m, measured_m, 1, w=1 / sigmas_m, cov=True)
    doubt = stats.t.ppf(0.975, len(true_m) - 2) * math.sqrt(covariance[0, 0])
    if doubt > _MOST_SCALE_DOUBT:
        notes.append(f"too few readings for a scale, which could be {scale - doubt:.2f} to {scale + doubt:.2f}")
        return None, None
    return float(scale), float(offset_m)


def _dropout(measured_m: Floats) -> float | None:
    return float(np.isnan(measured_m).mean()) if len(measured_m) >= _LEAST_FOR_DROPOUT else None
