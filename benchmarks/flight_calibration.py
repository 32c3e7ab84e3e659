"""How well `calibrate` measures a vehicle from one flight's log, against the simulator's truth.

python benchmarks/flight_calibration.py [DRONE]
"""

import sys
from dataclasses import astuple
from datetime import datetime
from pathlib import Path

import numpy as np

from coverdrone import Reading, load_maps, load_pilot
from coverdrone.calibration.flight_fit import fit_flight
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.episodes import start
from coverdrone.evaluation.trial import Trial
from coverdrone.missions.flight_log import FlightLog, Tick, header_for
from coverdrone.missions.orders import Orders
from coverdrone.missions.shielded_pilot import ShieldedPilot
from coverdrone.world.flight.motion import apply_setpoint
from coverdrone.world.flight.sensors import sense

FLIGHTS = 20


def logged_flight(plan, seed, drone=None, ticks=1500):
    """`frontier` flies a vehicle that differs from its description. Returns the log, and the truth."""
    random = np.random.default_rng(seed)
    errors = {"lag_s": random.uniform(0.2, 0.5), "tilt_lag_s": random.uniform(0.05, 0.2)}
    errors |= {"gyro_scale_error": 0.01, "odometry_scale_error": 0.05}
    real = load_pilot("frontier", "field", drone=drone, settings={"drone": errors})
    vehicle = real.settings.drone
    task = start(real, Trial([plan], 1, [Budget(ticks)], drone=vehicle, seed=seed), [(0, 0)])
    body = task.world.bodies[0]
    row = task.computer.state.readings[0]
    pilot = load_pilot("frontier", "flight", drone=drone)
    shielded = ShieldedPilot(pilot, None, 0)
    log = FlightLog(Path("simulated"), header_for(pilot, Orders(arm=True), datetime.now()), [], [])
    while len(log.ticks) < ticks and not (body["landing_ticks"] or body["crashed"]):
        reading = Reading.from_row(row.tolist())
        log.ticks.append(Tick(reading, shielded.act(reading)))
        apply_setpoint(task.world, 0, np.array(astuple(log.ticks[-1].setpoint), float))
        sense(task.world, 0, row)
    return log, {
        "lag_s": vehicle.lag_s + vehicle.tilt_lag_s,
        "gyro_scale_error": body["gyro_draw"] * vehicle.gyro_scale_error,
        "yaw_drift_dpm": body["drift_draw"] * vehicle.yaw_drift_dpm,
        "flow_scale_error": body["scale_draw"] * vehicle.odometry_scale_error,
        "range_age_s": body["range_age_s"],
    }


def main(drone=None):
    errors = {}
    for seed, plan in enumerate(load_maps(f"validation-homes:{FLIGHTS}")):
        log, truths = logged_flight(plan, seed, drone)
        fit = fit_flight(log)
        for name, truth in truths.items():
            if name in fit.sure:
                errors.setdefault(name, []).append(abs(fit.sure[name].value - truth))
    for name, each in errors.items():
        print(f"{name}: sure in {len(each)} of {FLIGHTS}, median error {np.median(each):.2g}, worst {max(each):.2g}")


if __name__ == "__main__":
    main(*sys.argv[1:])
