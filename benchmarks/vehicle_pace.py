"""Fly the MuJoCo vehicle over loopback sockets, in lockstep, and the simulator from the same starts.

python benchmarks/vehicle_pace.py [PILOT] [--maps homes] [--episodes 4] [--loss 0.2] [--delay 0.2] [--param NAME=VALUE]
    [--drone lidar]
"""

import argparse
import math
from collections import Counter
from contextlib import closing
from statistics import median

from coverdrone import load_pilot
from coverdrone.core.drone_file import DroneFile, read_drone_file
from coverdrone.core.settings import parse_changes
from coverdrone.evaluation.budget import parse_budgets
from coverdrone.evaluation.score import score
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.load import load_maps
from coverdrone.missions.flight import Flight
from coverdrone.missions.orders import Orders, Watcher
from coverdrone.vehicles.connect import connect
from coverdrone.vehicles.simulated.served import Setup
from coverdrone.vehicles.simulated.server import SimulatedVehicle


def fly_vehicle(pilot, trial, plan, episode, options):
    drone = read_drone_file(options.drone) if options.drone else DroneFile()
    with closing(SimulatedVehicle(Setup(plan, drone, trial.world_seed(plan, episode)))) as vehicle:
        vehicle.set_parameters(parse_changes(options.param))
        vehicle.radio.loss_in = vehicle.radio.loss_out = options.loss
        vehicle.radio.delay_s = options.delay
        orders = Orders(arm=True, seed=trial.pilot_seed(episode), time_limit_s=options.time_limit)
        with connect(vehicle.url, drone, vehicle) as connected:
            result = Flight(connected, pilot, orders, Watcher()).run()
        return vehicle.outcome() | {"ending": result.ending, "went_well": result.went_well}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pilot", nargs="?", default="default")
    parser.add_argument("--maps", default="homes")
    parser.add_argument("--drone")
    parser.add_argument("--episodes", type=int, default=4, help="on each map")
    parser.add_argument("--loss", type=float, default=0, help="each way")
    parser.add_argument("--delay", type=float, default=0, help="seconds, each way")
    parser.add_argument("--time-limit", type=float, default=Orders().time_limit_s)
    parser.add_argument("--param", action="append", default=[])
    options = parser.parse_args()
    pilot = load_pilot(options.pilot, "flight", drone=options.drone)
    trial = Trial(load_maps([options.maps]), options.episodes, parse_budgets(["4x"]), drone=pilot.settings.drone)
    flights = []
    for plan in trial.plans:
        for episode in range(trial.episodes):
            flights.append(fly_vehicle(pilot, trial, plan, episode, options))
            print(plan.name, {key: round(it, 2) if isinstance(it, float) else it for key, it in flights[-1].items()})
    totals = {key: sum(bool(flight[key]) for flight in flights) for key in ("finished", "crash", "landed", "went_well")}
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
