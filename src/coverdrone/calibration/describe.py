"""Put fits into a drone file: corrections for `fly`, and noise and dropouts for the simulator."""

from statistics import fmean
from typing import Any

import numpy as np
import tomli_w

from coverdrone.calibration.bench_log import BenchLog
from coverdrone.calibration.fit import Fit, fit_sensor
from coverdrone.core.drone_file import DRONE_FORMAT, DroneFile
from coverdrone.core.errors import InputError

_LEAST_NOISE_M = 0.0005  # at 0, the drone would stop looking for frozen sensors
_LONE_OFFSET_M = 0.5  # any farther, and an error is more likely of scale, which as an offset would spoil near ranges
_LEAST_LUNA_REACH_M = 1.0
_DECIMALS = 5


def fit_sensors(log: BenchLog) -> dict[str, Fit]:
    """One bad sensor does not spoil the rest, but a log that says nothing is refused."""
    fits = {name: fit_sensor(readings) for name, readings in log.sensors.items()}
    if all(fit.noise_m is None and fit.offset_m is None for fit in fits.values()):
        name, fit = next(iter(fits.items()))
        raise InputError(f"no sensor could be fitted; {name}: {'; '.join(fit.notes)}")
    return fits


def overlaid(under: DroneFile, over: DroneFile, source: str) -> DroneFile:
    """Every key of either file. Where both state one, `over` wins."""
    return DroneFile.parse(_merged(_stated(under), _stated(over)), source)


def _stated(drone: DroneFile) -> dict[str, Any]:
    return drone.model_dump(mode="json", exclude_unset=True, exclude_none=True)


def _merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}


def calibrated(drone: DroneFile, fits: dict[str, Fit]) -> tuple[str, list[str]]:
    """The text of the new drone file, and what its user should know. What the log cannot tell stays as it was."""
    table = _stated(drone)
    notes = [f"{name}: {note}." for name, fit in fits.items() for note in fit.notes]
    for name, fit in fits.items():
        if fit.offset_m is None or fit.seen_to_m is None:
            continue
        if fit.scale is None and (name in drone.calibration or fit.seen_to_m > _LONE_OFFSET_M):
            notes.append(f"{name}: that offset is not written. Measure at a second distance.")
        else:
            table.setdefault("calibration", {})[name] = _rounded({"scale": fit.scale, "offset_m": fit.offset_m})
    ring = {name: fit for name, fit in fits.items() if name != "luna"}
    dropouts = [fit.dropout for fit in fits.values() if fit.dropout is not None and fit.seen_to_m is not None]
    changes = _ring_noise(drone, list(ring.values())) | ({"dropout": fmean(dropouts)} if dropouts else {})
    if short := _short_sight(drone, ring):  # the shield would take such a sensor's "no target" for open space
        changes["tof_reach_m"] = min(short.values())
        notes.append(
            f"{', '.join(short)} lost the target within {drone.tof_reach_m:g} m, so tof_reach_m is now "
            f"{changes['tof_reach_m']:.2f}. Fly frontier, or train a policy for that reach."
        )
    table |= _rounded(changes | (_luna_settings(drone, fits["luna"]) if "luna" in fits else {}))
    DroneFile.parse(table, "the calibrated drone")
    return tomli_w.dumps({"format": DRONE_FORMAT} | table), notes


def _rounded(values: dict[str, Any]) -> dict[str, float]:
    return {key: round(value, _DECIMALS) for key, value in values.items() if value is not None}


def _ring_noise(drone: DroneFile, ring: list[Fit]) -> dict[str, float]:
    """The simulator has one line for the whole ring, and a pilot sees noise after the scale is undone."""
    lines = [np.array([fit.noise_m, fit.noise_share]) / (fit.scale or 1) for fit in ring if fit.noise_share is not None]
    if lines:
        noise_m, share = np.mean(lines, axis=0).tolist()
        return {"tof_noise_m": max(noise_m, _LEAST_NOISE_M), "tof_noise_share": share}
    # One distance cannot show how noise grows, so the share stays, and explains what it can of a large σ.
    floors_m = [
        max(band.sigma_m - drone.tof_noise_share * band.distance_m, min(band.sigma_m, drone.tof_noise_m))
        for fit in ring
        for band in fit.bands
    ]
    return {"tof_noise_m": max(fmean(floors_m), _LEAST_NOISE_M)} if floors_m else {}


def _luna_settings(drone: DroneFile, fit: Fit) -> dict[str, float]:
    settings = {}
    if fit.bands:
        sigma_m = fmean(band.sigma_m**2 for band in fit.bands) ** 0.5
        settings["luna_noise_m"] = max(sigma_m / (fit.scale or 1), _LEAST_NOISE_M)
    if fit.seen_to_m and fit.blind_at_m and fit.blind_at_m < drone.luna_reach_m:
        settings["luna_reach_m"] = max(fit.seen_to_m, _LEAST_LUNA_REACH_M)
    return settings


def _short_sight(drone: DroneFile, ring: dict[str, Fit]) -> dict[str, float]:
    """How far each ToF saw, of those that went blind within the drone's reach."""
    return {
        name: fit.seen_to_m
        for name, fit in ring.items()
        if fit.seen_to_m and fit.blind_at_m and fit.blind_at_m < drone.tof_reach_m
    }
