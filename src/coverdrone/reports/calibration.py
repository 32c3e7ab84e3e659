"""The table and the plot of `coverdrone calibrate`."""

from dataclasses import asdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coverdrone.calibration.bench_log import BenchLog, Readings
from coverdrone.calibration.describe import flight_settings
from coverdrone.calibration.fit import Fit
from coverdrone.calibration.flight_fit import FlightFit
from coverdrone.core.settings import flatten
from coverdrone.reports.drawing import INK, house_style, png
from coverdrone.reports.table import Cell, Table

_COLUMNS = {
    "sensor": "",
    "readings": ",",
    "scale": ".4f",
    "offset mm": "+.1f",
    "noise mm": ".2f",
    "+ % of range": ".2f",
}
_COLUMNS |= {"dropouts %": ".1f", "outliers %": ".1f", "seen to m": ".2f", "blind at m": ".2f"}
_NOTE = "measured = scale × true + offset. Noise is a standard deviation. A dash is what this log cannot tell."
_QUANTITIES = {  # each one's label, and what to multiply it by
    "lag_s": ("lag, ms", 1000),
    "gyro_scale_error": ("gyro scale error, %", 100),
    "yaw_drift_dpm": ("yaw drift, °/min", 1),
    "flow_scale_error": ("flow scale error, %", 100),
    "range_age_s": ("range age, ms", 1000),
}
_FLIGHT_NOTE = "An error is how much too high the vehicle reads. ± is a standard error. What is unsure is not written."
_MOST_POINTS = 3000
_MOST_SENSORS = 25
_READINGS = "#1f8a9e"
_FITTED = "#e8383d"


def calibration_json(fits: dict[str, Fit] | FlightFit) -> dict[str, Any]:
    if isinstance(fits, FlightFit):
        settings = flight_settings(fits)
        return {name: each._asdict() | {"settings": settings.get(name, {})} for name, each in fits.measured.items()}
    return {name: asdict(fit) for name, fit in fits.items()}


def _flight_table(fit: FlightFit) -> Table:
    settings = flight_settings(fit)
    rows: list[list[Cell]] = []
    for name, (label, factor) in _QUANTITIES.items():
        figures = [each * factor for each in fit.measured.get(name, (np.nan, np.nan))]
        keys = ", ".join(f"{key} = {value:g}" for key, value in flatten(settings.get(name, {})).items())
        rows.append([label, *figures, keys or "unsure"])
    columns = {"quantity": "", "measured": ".2f", "±": ".2f", "in the drone file": ""}
    return Table("calibration", "The vehicle, from its flight", columns, rows, _FLIGHT_NOTE)


def calibration_table(fits: dict[str, Fit] | FlightFit) -> Table:
    if isinstance(fits, FlightFit):
        return _flight_table(fits)

    def row(fit: Fit) -> list[float | None]:
        scaled = (
            (fit.offset_m, 1000),
            (fit.noise_m, 1000),
            (fit.noise_share, 100),
            (fit.dropout, 100),
            (fit.outliers, 100),
        )
        shown = [None if value is None else value * factor for value, factor in scaled]
        return [fit.readings, fit.scale, *shown, fit.seen_to_m, fit.blind_at_m]

    return Table("calibration", "Calibration", _COLUMNS, [[name, *row(fit)] for name, fit in fits.items()], _NOTE)


@house_style()
def calibration_plot(log: BenchLog, fits: dict[str, Fit]) -> bytes:
    """A row for each sensor: its errors with the fitted line, and its noise."""
    rows = min(len(fits), _MOST_SENSORS)
    figure = Figure(figsize=(9, 0.4 + 1.9 * rows))
    if rows < len(fits):
        figure.suptitle(f"The first {rows} of {len(fits)} sensors")
    for (errors, noise), (name, fit) in zip(figure.subplots(rows, 2, squeeze=False), fits.items(), strict=False):
        errors.set_title(name + " (not fitted)" * (fit.outliers is None), loc="left", color=INK, fontweight="bold")
        _draw_readings(errors, log.sensors[name], fit)
        _draw_noise(noise, fit)
    return png(figure)


def _draw_readings(axes: Axes, readings: Readings, fit: Fit) -> None:
    rows = len(readings.measured_m)
    shown = np.sort(np.random.default_rng(0).choice(rows, min(rows, _MOST_POINTS), replace=False))
    if readings.true_m is None:
        across, up_mm = shown + 1.0, 1000 * readings.measured_m[shown]
        axes.set(xlabel="reading", ylabel="measured (mm)")
        axes.locator_params("x", nbins=5)
    else:
        across, up_mm = readings.true_m[shown], 1000 * (readings.measured_m - readings.true_m)[shown]
        axes.set(xlabel="true distance (m)", ylabel="measured − true (mm)")
    axes.plot(across, up_mm, ".", color=_READINGS, markersize=3, alpha=0.3, markeredgewidth=0)
    if fit.blind_at_m:
        axes.axvline(fit.blind_at_m, color=INK, linestyle=":", linewidth=1)
        axes.text(fit.blind_at_m, 0.5, "blind ", transform=axes.get_xaxis_transform(), ha="right", color=INK)
    if not fit.bands:
        return
    distances_m = np.array([band.distance_m for band in fit.bands])
    if fit.offset_m is not None:
        middles_mm = 1000 * (((fit.scale or 1) - 1) * distances_m + fit.offset_m)
        axes.plot(distances_m, middles_mm, "-" if fit.scale else "_", color=_FITTED, markersize=20)
    elif readings.true_m is None:
        middles_mm = 1000 * distances_m
    else:
        return
    # Outliers would flatten everything else.
    margin_mm = 5000 * max(band.sigma_m for band in fit.bands) + 5
    axes.set_ylim(middles_mm.min() - margin_mm, middles_mm.max() + margin_mm)


def _draw_noise(axes: Axes, fit: Fit) -> None:
    if fit.noise_m is None:
        axes.set_axis_off()
        return
    distances_m, sigmas_m = np.array([(band.distance_m, band.sigma_m) for band in fit.bands]).T
    axes.plot(distances_m, 1000 * sigmas_m, "o", color=_READINGS, markersize=4)
    label = f"σ = {1000 * fit.noise_m:.2f} mm"
    if fit.noise_share is not None:
        axes.plot(distances_m, 1000 * (fit.noise_m + fit.noise_share * distances_m), color=_FITTED)
        label += f" + {fit.noise_share:.2%} of range"
    axes.set_title(label, loc="left", color=INK)
    axes.set(xlabel="distance (m)", ylabel="noise σ (mm)")
    axes.set(xlim=(0, 1.1 * distances_m.max() + 0.01), ylim=(0, 1300 * sigmas_m.max() + 0.1))
