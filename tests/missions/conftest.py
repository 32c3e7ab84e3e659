from contextlib import nullcontext

import pytest

from coverdrone.vehicles import connect


@pytest.fixture
def plug_in(monkeypatch, tmp_path):
    """One line names the vehicle."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(connect.BY_SCHEME, "puck", "coverdrone.vehicles.connect:open_puck")

    def plug(puck):
        def open_puck(url, drone, clock):
            puck.sensors = drone.sensor_list
            return nullcontext(puck)

        monkeypatch.setattr(connect, "open_puck", open_puck, raising=False)
        return puck

    return plug
