import io
from pathlib import Path

import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from coverdrone.vehicles import clock, wire

RECORD = "calibrate", "log.csv", "--connect", "udpin:127.0.0.1:14550", "--seconds", 1


class Bench(io.StringIO):
    """The person who answers, the clock, and the wire to an autopilot whose tof1 reads 10% and 2 cm too far."""

    def __init__(self, answers, interrupt_s=1e9):
        super().__init__()
        self.answers, self.interrupt_s, self.target_cm = iter(answers), interrupt_s, 0
        self.time_s, self.sent_s, self.heard, self.codec = 0.0, -1.0, [], mavlink.MAVLink(None, 1, 1)

    def readline(self):
        answer, self.target_cm = next(self.answers, ("", 0))
        return answer

    def now_s(self):
        return self.time_s

    def sleep_until(self, moment_s):
        self.time_s = moment_s
        if moment_s > self.interrupt_s:
            raise KeyboardInterrupt

    def read(self):
        if self.time_s == self.sent_s:
            return []
        self.sent_s = self.time_s
        ranges_cm = {0: 33, 1: round(1.1 * self.target_cm) + 2}
        messages = [self.codec.distance_sensor_encode(0, 3, 120, cm, 0, n, 0, 0) for n, cm in ranges_cm.items()]
        messages.append(self.codec.heartbeat_encode(mavlink.MAV_TYPE_QUADROTOR, 3, 0, 0, 0))
        return [(message.pack(self.codec), None) for message in messages]

    def write(self, packet, peer):
        self.heard += self.codec.parse_buffer(packet)


@pytest.fixture
def bench(monkeypatch):
    def set_up(*arguments, **options):
        bench = Bench(*arguments, **options)
        monkeypatch.setattr(wire, "open_wire", lambda url: bench)
        monkeypatch.setattr(clock, "WallClock", lambda: bench)
        monkeypatch.setattr("sys.stdin", bench)
        return bench

    return set_up


def test_it_asks_for_each_distance_fits_what_it_recorded_and_never_arms(cli, bench):
    answers = [("0.2", 0), ("tof1 0.2", 20), ("50", 0), ("50 cm", 50), ("tof4 0.3", 0), ("ToF1 0,9", 90), ("1.5", 150)]
    vehicle = bench(answers)
    fits = cli(*RECORD, "--json")
    assert list(fits) == ["tof1"]
    assert [fits["tof1"][key] for key in ("scale", "offset_m", "blind_at_m")] == pytest.approx([1.1, 0.02, 1.5])
    assert all(words in cli.err for words in ("give the sensor too", "'50' is not a", "Nothing came from tof4"))
    sent = {getattr(message, "command", message.get_type()) for message in vehicle.heard}
    assert sent == {"HEARTBEAT", mavlink.MAV_CMD_SET_MESSAGE_INTERVAL}


def test_ctrl_c_keeps_every_reading_and_the_log_is_never_recorded_over(cli, bench):
    bench([("tof1 0.2", 20), ("0.5", 50)], interrupt_s=1.5)
    with pytest.raises(SystemExit, match="130"):
        cli(*RECORD)
    kept = Path("log.csv").read_text()
    assert kept.count("tof1,0.2,0.24\n") == pytest.approx(50, abs=1)
    assert kept.count("tof1,0.5,0.57\n") == pytest.approx(23, abs=2)
    cli(*RECORD, "--overwrite", status=2)
    assert Path("log.csv").read_text() == kept


def test_a_recording_of_nothing_leaves_no_file(cli, bench):
    bench([])
    cli(*RECORD, status=2)
    assert "nothing was recorded" in cli.err
    assert not Path("log.csv").exists()
