"""`fly` and the vehicle in lockstep over loopback, with something going wrong at the worst moment."""

import cmath
import math
from contextlib import closing
from functools import cache

from coverdrone import load_pilot
from coverdrone.core.drone_file import DroneFile
from coverdrone.missions.flight import Flight
from coverdrone.missions.orders import Orders, Watcher
from coverdrone.vehicles.connect import connect
from coverdrone.vehicles.mavlink.codec import mavlink
from coverdrone.vehicles.simulated.imitation.vehicle import ImitatedArduPilot
from coverdrone.vehicles.simulated.served import Setup
from coverdrone.world.faults import Fault
from tests.support import box

ROOM = box(35, 30)


@cache
def shipped(name):
    return load_pilot(name, "flight")


def orders_among(heard, after_s):
    """Whatever could move the vehicle or change it."""
    return [
        message
        for when_s, message in heard
        if when_s > after_s
        and message.get_type() not in ("HEARTBEAT", "PARAM_REQUEST_READ", "TIMESYNC")
        and getattr(message, "command", None) != mavlink.MAV_CMD_SET_MESSAGE_INTERVAL
    ]


class Rig(ImitatedArduPilot):
    """`mishap(rig)` is called once, as the drone flies fast at a near wall, and `always(rig)` on each step."""

    def __init__(self, plan=ROOM, seed=0, drone=None, mishap=None, always=None, fault=None):
        self.drone = drone or DroneFile()
        super().__init__(Setup(plan, self.drone, seed, fault or Fault()))
        self.plan, self.mishap, self.always, self.mishap_s = plan, mishap, always, math.inf
        self.heard, self.path, self.told = [], [], []

    def hear(self, message):
        self.heard.append((self.now_s(), message))
        super().hear(message)

    def step(self):
        super().step()
        body = self.scene.airframe
        self.path.append((self.now_s(), body.place, abs(body.velocity), body.height_m))
        if self.always:
            self.always(self)
        if self.mishap and self.mishap_s == math.inf and abs(body.velocity) > 0.38:
            ahead = body.place + 0.7 * cmath.exp(1j * cmath.phase(body.velocity))
            if not self.plan.region.take([int(ahead.imag * 10)], 0, mode="clip").take(
                int(ahead.real * 10), mode="clip"
            ):
                self.mishap_s = self.now_s()
                self.mishap(self)

    def fly(self, pilot=None, afterwards_s=0, **orders):
        with closing(self), connect(self.url, self.drone, self) as vehicle:
            orders = Orders(**{"arm": True, "time_limit_s": 90} | orders)
            watcher = Watcher(on_event=self.told.append)
            self.flight = Flight(vehicle, pilot or shipped("default"), orders, watcher)
            result = self.flight.run()
            self.sleep_until(self.now_s() + afterwards_s)
        return result

    def orders_heard(self, after_s=0):
        return orders_among(self.heard, after_s)

    def say(self, system, component, name, *fields):
        """Send as somebody else on the same wire."""
        own = self.send.srcSystem, self.send.srcComponent
        self.send.srcSystem, self.send.srcComponent = system, component
        getattr(self.send, f"{name}_send")(*fields)
        self.send.srcSystem, self.send.srcComponent = own

    def assert_stopped_then_landed(self):
        assert self.mishap_s < math.inf
        assert self.outcome()["crash"] is None
        assert self.outcome()["landed"]
        descent = [speed for when_s, _, speed, height_m in self.path if when_s > self.mishap_s and height_m < 0.8]
        assert max(descent) < 0.12
