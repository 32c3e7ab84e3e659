"""Put fits into a drone file: corrections for `fly`, and noise, dropouts and reach for the simulator and the pilot."""

import math
from functools import reduce
from statistics import fmean
from typing import Any

import numpy as np
import tomli_w

from coverdrone.calibration.bench_log import BenchLog
from coverdrone.calibration.fit import Fit, fit_sensor
from coverdrone.calibration.flight_fit import FlightFit
from coverdrone.core.drone import TICK_S
from coverdrone.core.drone_file import DRONE_FORMAT, DroneFile
from coverdrone.core.errors import InputError
from coverdrone.core.range_sensor import SensorGroup
from coverdrone.vehicles.sources.text import listed

Table = dict[str, Any]

_LEAST_NOISE_M = 0.0005  # at 0, the drone would stop looking for frozen sensors
_LONE_OFFSET_M = 0.5  # any farther, and an error is more likely of scale, which as an offset would spoil near ranges
_DECIMALS = 5


def fit_sensors(log: BenchLog) -> dict[str, Fit]:
    """One bad sensor does not spoil the rest, but a log that says nothing is refused."""
    fits = {name: fit_sensor(readings) for name, readings in log.sensors.items()}
    if all(fit.noise_m is None and fit.offset_m is None for fit in fits.values()):
        name, fit = next(iter(fits.items()))
        raise InputError(f"no sensor could be fitted; {name}: {'; '.join(fit.notes)}")
    return fits


def overlaid(under: DroneFile, over: DroneFile, source: str) -> DroneFile:
    """Every key of either file. Where both state one `over` wins, except that a measured reach never grows."""
    table = _merged(_stated(under), _stated(over))
    earlier_m = {group.name: group.reach_m for group in under.sensor_groups}
    for group in over.sensor_groups:
        was_measured = any(sensor.name in under.calibration for sensor in group.members())
        if was_measured and earlier_m.get(group.name, group.reach_m) < group.reach_m:
            _set(table, group, {"reach_m": earlier_m[group.name]})
    return DroneFile.parse(table, source)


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
    if dropouts := [fit.dropout for fit in fits.values() if fit.dropout is not None and fit.seen_to_m is not None]:
        table |= _rounded({"dropout": fmean(dropouts)})
    for group in drone.sensor_groups:
        members = {sensor.name: fits[sensor.name] for sensor in group.members() if sensor.name in fits}
        has_share = bool(drone.sensors) or _key(table, group, "noise_share") in DroneFile.model_fields
        _set(table, group, (_growing_noise if has_share else _even_noise)(group, list(members.values())))
        notes += _shorten_reach(table, group, members)
    return _text(table), notes


def flight_settings(fit: FlightFit) -> dict[str, Table]:
    """For each quantity that is sure, the keys of a drone file that stand for it."""
    settings: dict[str, Table] = {}
    for name, (value, sigma) in fit.sure.items():
        if name == "lag_s":
            settings[name] = _rounded({"lag_s": value - fit.tilt_lag_s, "tilt_lag_s": min(fit.tilt_lag_s, 1)})
        elif name == "range_age_s":  # the simulator's is up to a tick, and `fly` takes off the rest
            age_s = min(max(value, 0), TICK_S)
            settings[name] = _rounded({name: age_s}) | {"wiring": _rounded({"range_delay_s": value - age_s})}
        else:  # each flight draws its own error, with this standard deviation
            settings[name] = _rounded({name.replace("flow", "odometry"): math.hypot(value, sigma)})
    return settings


def calibrated_by_flight(drone: DroneFile, fit: FlightFit) -> str:
    """The text of the new drone file."""
    return _text(reduce(_merged, flight_settings(fit).values(), _stated(drone)))


def _text(table: Table) -> str:
    DroneFile.parse(table, "the calibrated drone")
    return tomli_w.dumps({"format": DRONE_FORMAT} | table)


def _stated(drone: DroneFile) -> Table:
    return drone.model_dump(mode="json", exclude_unset=True, exclude_none=True)


def _merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}


def _key(table: Table, group: SensorGroup, setting: str) -> str:
    """A file without `[[sensors]]` tables has short keys, such as `tof_reach_m`."""
    return setting if table.get("sensors") else f"{group.name}_{setting}"


def _set(table: Table, group: SensorGroup, settings: dict[str, float]) -> None:
    home = next((each for each in table.get("sensors", ()) if each["name"] == group.name), table)
    home |= _rounded({_key(table, group, setting): value for setting, value in settings.items()})


def _rounded(values: dict[str, Any]) -> dict[str, float]:
    return {key: round(value, _DECIMALS) for key, value in values.items() if value is not None}


def _growing_noise(group: SensorGroup, fits: list[Fit]) -> dict[str, float]:
    """The simulator has one line for a whole group, and a pilot sees noise after the scale is undone."""
    lines = [np.array([fit.noise_m, fit.noise_share]) / (fit.scale or 1) for fit in fits if fit.noise_share is not None]
    if lines:
        noise_m, share = np.mean(lines, axis=0).tolist()
        return {"noise_m": max(noise_m, _LEAST_NOISE_M), "noise_share": share}
    # One distance cannot show how noise grows, so the share stays, and explains what it can of a large σ.
    floors_m = [
        max(band.sigma_m - group.noise_share * band.distance_m, min(band.sigma_m, group.noise_m))
        for fit in fits
        for band in fit.bands
    ]
    return {"noise_m": max(fmean(floors_m), _LEAST_NOISE_M)} if floors_m else {}


def _even_noise(group: SensorGroup, fits: list[Fit]) -> dict[str, float]:
    """One σ for every distance."""
    variances = [(band.sigma_m / (fit.scale or 1)) ** 2 for fit in fits for band in fit.bands]
    return {"noise_m": max(fmean(variances) ** 0.5, _LEAST_NOISE_M)} if variances else {}


def _shorten_reach(table: Table, group: SensorGroup, fits: dict[str, Fit]) -> list[str]:
    """A sensor that went blind anywhere is trusted only as far as it saw: the shield takes silence for open space."""
    key = _key(table, group, "reach_m")
    seen_m = {name: fit.seen_to_m for name, fit in fits.items() if fit.seen_to_m and fit.seen_to_m < group.reach_m}
    if not (blind := [name for name in seen_m if fits[name].blind_at_m]):
        return [
            f"{listed(list(seen_m))}: never tried at {group.reach_m:g} m, so {key} is not confirmed. Measure there too."
        ] * bool(seen_m)
    reach_m = min(seen_m[name] for name in blind)
    _set(table, group, {"reach_m": reach_m})
    lost = f"{listed(blind)} lost the target beyond {reach_m:g} m"
    DroneFile.parse(table, f"{lost}, which is too short a reach")
    return [f"{lost}, so {key} is now {reach_m:.2f}. A policy trained for another reach will not fit."]
