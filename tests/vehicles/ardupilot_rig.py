"""ArduPilot, for the failure tests that every vehicle passes."""

from coverdrone.vehicles.mavlink.codec import mavlink
from coverdrone.vehicles.simulated.autopilot import LOITER
from tests.vehicles.contract import Truth
from tests.vehicles.rig import Rig


class Imitation(Rig):
    origin_deg = None
    falls_when_abandoned = False

    def truth(self):
        body = self.scene.airframe
        return Truth(body.place, body.velocity, body.height_m, self.autopilot.armed, self.scene.crash)

    def orders_since(self, moment_s):
        return self.orders_heard(moment_s)

    def cut_uplink(self):
        self.radio.loss_in = 1

    def stop_ranges(self):
        self.streams.silenced.add("DISTANCE_SENSOR")

    def drain_battery(self):
        self.autopilot.charge = 0.19

    def lose_position(self):
        self.streams.silenced.add("EKF_STATUS_REPORT")
        self.send.ekf_status_report_send(mavlink.EKF_ATTITUDE | mavlink.EKF_CONST_POS_MODE, 0, 0, 0, 0, 0)

    def take_over(self):
        self.autopilot.set_mode(LOITER)


RIGS = {"ardupilot imitation": Imitation}
