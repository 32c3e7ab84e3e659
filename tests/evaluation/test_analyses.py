import math
from types import SimpleNamespace

import numpy as np
import pytest

import coverdrone
from coverdrone import load_pilot
from coverdrone.evaluation.actions import count_actions
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.channels import analyze_channels, muting_verdict, sensitivity
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.generate import validation_maps
from coverdrone.reports.actions import actions_report
from coverdrone.task.batch import TICK
from tests.support import box


def log(*ticks):
    return np.array([(action, False, 0, new_cells) for action, new_cells in ticks], TICK)


def test_action_counts_by_hand():
    logs = [log((4, 0), (4, 0), (7, 10), (5, 0), (7, 2)), log((4, 0), (7, 0), (1, 1))]
    use = count_actions(load_pilot("random"), Budget(5), logs)
    results = actions_report([use], Trial(validation_maps("lab", 1), budgets=[Budget(5)])).to_json()
    assert results["frequency"][0]["sweep"] == 37.5
    assert results["coverage_share"][0]["sweep"] == pytest.approx(100 * 12 / 13)
    sweeps = results["sweeps"][0]
    assert [sweeps[key] for key in ("calls", "mean", "median", "max")] == [3, 4, 2, 10]
    assert sweeps["turn bias"] == pytest.approx((1 / 3 + 1) / 2)
    assert use.transitions.sum() == 6  # none from one episode into the next
    assert use.transitions[4].tolist() == [0, 0, 0, 0, 1, 0, 0, 2]


def test_sensitivity_is_the_slope_of_the_probabilities():
    weights = np.float32([[0, 0], [2, 0], [-1, 1]])
    linear = SimpleNamespace(run=lambda seen, *_: [seen @ weights])
    moment = np.zeros(3, np.float32), np.ones(2, bool), np.zeros(1, np.float32)
    assert sensitivity(linear, [moment]) == pytest.approx([0, 0.5, 0.5], abs=1e-3)  # p(1 − p) × the logit gap


@pytest.mark.parametrize("muted_value", [0, math.nan])
def test_muting_reaches_what_is_derived_from_a_channel(muted_value):
    # After its usual two scans, the TF-Luna would look along tof1 and make it redundant.
    pilot = load_pilot("default", settings={"lookahead.width": 0, "actions.opening_scans": 1})
    use = analyze_channels(pilot, Trial(validation_maps("rooms", 4), 3, [Budget(1500)]), muted_value)
    assert list(use.changes)[:3] == ["visited map", "all ranges", "all ToF"]
    assert len(use.changes) == 11
    assert muting_verdict(use.changes["visited map"][0]) == "breaks the pilot"
    assert all(changes[0].value for changes in use.changes.values())
    assert sum(map(len, use.sensitivity.values())) == 136
    assert use.sensitivity["sweep_new"].min() > 0


def test_muting_does_nothing_to_a_pilot_that_reads_nothing():
    use = analyze_channels(load_pilot("random"), Trial(validation_maps("lab", 2), 2, [Budget(100)]), 0)
    assert {muting_verdict(changes[0]) for changes in use.changes.values()} == {"no effect"}
    assert use.sensitivity == {}


class Listening:
    """Sweeps when its front ToF says that the way is clear, and reads no other sensor."""

    def reset(self, seed):
        pass

    def act(self, reading):
        return 7 if reading.ranges_m[0] > 0.5 else 4


def test_the_lab_fault_analysis_finds_the_one_sensor_that_a_pilot_needs():
    report = coverdrone.analyze("faults", Listening(), rules="lab", maps=box(20, 20), episodes=3, budget=20).to_json()
    change = {row["fault"]: row["change at 20"] for row in report["faults_by_sensor"] + report["faults"]}
    assert change["dark:tof0"] == change["dark:all"] < -3
    assert change["dark:tof1"] == change["noisy:luna"] == 0
    assert change["dark, one sensor"] == pytest.approx(change["dark:tof0"] / 7)
    (dark,) = (row for row in report["one_against_all"] if row["fault"] == "dark")
    assert dark["change at 20"] == pytest.approx(-6 / 7 * change["dark:all"])
