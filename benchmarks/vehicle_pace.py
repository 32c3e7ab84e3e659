"""Fly the MuJoCo vehicle over loopback sockets, in lockstep, and the simulator from the same starts.

python benchmarks/vehicle_pace.py [PILOT] [--firmware PATH] [--drone lidar] [--maps homes] [--episodes 4]
    [--loss 0.2] [--delay 0.2] [--param NAME=VALUE] [--logs FOLDER]
"""

import argparse
import math
from collections import Counter
from contextlib import closing
from pathlib import Path
from statistics import median

from coverdrone import load_pilot
from coverdrone.core.drone_file import wired
from coverdrone.core.settings import parse_changes
from coverdrone.evaluation.budget import parse_budgets
from coverdrone.evaluation.endings import HOME_M
from coverdrone.evaluation.score import score
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.load import load_maps
from coverdrone.missions.flight import Flight
from coverdrone.missions.orders import Orders, Watcher
from coverdrone.vehicles.connect import connect, usual_altitude_m
from coverdrone.vehicles.simulated.firmware import open_simulated
from coverdrone.vehicles.simulated.served import SENSOR_EFFECTS, Setup


def fly_vehicle(pilot, trial, plan, episode, options):
    drone = wired(pilot.settings.drone, options.drone)
    setup = Setup(plan, drone, trial.world_seed(plan, episode), parameters=parse_changes(options.param))
    with closing(open_simulated(setup, options.firmware)) as vehicle:
        vehicle.radio.loss_in = vehicle.radio.loss_out = options.loss
        vehicle.radio.delay_s = options.delay
        orders = Orders(
            arm=True,
            altitude_m=usual_altitude_m(vehicle.url),
            seed=trial.pilot_seed(episode),
            time_limit_s=options.time_limit,
            origin_deg=vehicle.origin_deg,
            log=options.logs and options.logs / f"{Path(plan.name).name}-{episode}.jsonl",
        )
        with connect(vehicle.lockstep_url, drone, vehicle) as connected:
            result = Flight(connected, pilot, orders, Watcher()).run()
        truth = vehicle.outcome()
        is_home = truth["landed"] and truth["from_start_m"] <= HOME_M
        told = {"finished_and_home": truth["finished"] and is_home, "ending": result.ending}
        return truth | told | (vehicle.scene.true_errors() if options.logs else {})


def read_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pilot", nargs="?", default="default")
    parser.add_argument("--firmware", help="a real firmware's simulator, which flies with the field rules' sensors")
    parser.add_argument("--maps", default="homes")
    parser.add_argument("--drone")
    parser.add_argument("--episodes", type=int, default=4, help="on each map")
    parser.add_argument("--loss", type=float, default=0, help="each way")
    parser.add_argument("--delay", type=float, default=0, help="seconds, each way")
    parser.add_argument("--time-limit", type=float, default=Orders().time_limit_s)
    parser.add_argument("--param", action="append", default=[])
    parser.add_argument("--logs", type=Path, help="a folder for the flight logs; the true errors are printed")
    return parser.parse_args()


def main():
    options = read_options()
    effects = SENSOR_EFFECTS if options.firmware else ()
    pilot = load_pilot(options.pilot, "flight", drone=options.drone).with_settings({"effects": effects})
    budgets = parse_budgets(["4x"])
    trial = Trial(load_maps([options.maps]), options.episodes, budgets, drone=pilot.settings.drone, effects=effects)
    flights = []
    for episode in range(trial.episodes):
        for plan in trial.plans:
            flights.append(fly_vehicle(pilot, trial, plan, episode, options))
            rounded = {key: round(it, 4) if isinstance(it, float) else it for key, it in flights[-1].items()}
            print(plan.name, episode, rounded, flush=True)
    totals = {key: sum(bool(flight[key]) for flight in flights) for key in ("finished", "finished_and_home", "crash")}
    pace, closest_m = median(each["pace"] or math.inf for each in flights), min(each["closest_m"] for each in flights)
    print(f"vehicle: {len(flights)} flights, {totals}, pace {pace:.2f}, closest {closest_m:.3f} m")
    print("endings:", dict(Counter(flight["ending"] for flight in flights)))
    simulated = score(pilot, trial).outcomes
    print(
        f"simulator: {simulated['finished'].sum():.0f} finished, {simulated['crashed'].sum():.0f} crashed, "
        f"pace {median(simulated['pace'].ravel()):.2f}, closest {simulated['closest_m'].min():.3f} m"
    )


if __name__ == "__main__":
    main()
