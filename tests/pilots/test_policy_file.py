import json
import re
from pathlib import Path

import onnx
import pytest

import coverdrone
from coverdrone import InputError, load_pilot
from coverdrone.core.settings import parse_changes
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.score import score
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.generate import validation_maps
from coverdrone.training.config import LabConfig, config_type
from coverdrone.training.curves import read_metrics
from coverdrone.training.recipes import resolve

SHIPPED = Path(coverdrone.__file__).parent / "pilots/shipped/default.onnx"
STORED_RUN = Path(__file__).parents[1] / "stored/run-format-1"


@pytest.mark.parametrize(("rules", "recipe"), [("lab", "foresight"), ("flight", "sweeps")])
def test_default_is_small_and_comes_from_its_recipe(rules, recipe):
    record, path = load_pilot("default", rules).file.record, SHIPPED.with_stem("default" if rules == "lab" else rules)
    assert path.stat().st_size < 2_000_000
    words = record.command.split()
    assert words[:3] == ["coverdrone", "train", recipe]
    changes = parse_changes([word for word in words if "=" in word])
    assert set(changes) <= {"ppo.steps"}
    trained_under = words[words.index("--rules") + 1] if "--rules" in words else "lab"
    assert config_type(record.config).parse(record.config, "default") == resolve(recipe, changes, trained_under)
    assert re.fullmatch("[0-9a-f]{40}", record.commit)
    assert b"site-packages" not in path.read_bytes()


def test_a_run_stored_in_format_1_opens_whole():
    pilot = load_pilot(STORED_RUN, settings={"lookahead.width": 0})
    assert resolve(str(STORED_RUN / "config.toml")) == LabConfig.parse(pilot.file.record.config, "stored")
    assert read_metrics(STORED_RUN)[-1]["steps"] == pilot.file.record.steps
    assert score(pilot, Trial(validation_maps("lab", 5), 2, [Budget(1000)])).coverage.mean() > 0.7


def test_a_flight_run_and_a_drone_file_stored_in_format_1_open_whole():
    run = STORED_RUN.with_name("flight-run-format-1")
    pilot = load_pilot(run, "flight", drone=STORED_RUN.with_name("drone-format-1.toml"))
    assert resolve(str(run / "config.toml")).drone == pilot.settings.drone
    assert pilot.settings.drone.sensor_names == ["tof0", "tof1", "tof2", "tof3"]
    trial = Trial(validation_maps("homes", 2), 1, [Budget(3, "x")], drone=pilot.settings.drone)
    assert score(pilot, trial).coverage.mean() > 0.7


def edited(change):
    model = onnx.load(SHIPPED)
    record = json.loads(model.metadata_props[0].value)
    change(record)
    model.metadata_props[0].value = json.dumps(record)
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "does not load as ONNX"),
        (lambda: SHIPPED.read_bytes()[:5000], "does not load as ONNX"),
        (lambda: edited(dict.clear), "without a coverdrone policy's record"),
        (lambda: edited(lambda record: record.update(format=2)), "newer coverdrone"),
        (lambda: edited(lambda record: record.update(rules="water")), "rules"),
        (lambda: edited(lambda record: record["versions"].update(memory=9)), "version 9 of the memory"),
        (lambda: edited(lambda record: record["config"]["observation"].update(tof=True)), "do not fit"),
    ],
)
def test_a_bad_policy_file_is_refused_by_its_cause(tmp_path, content, cause):
    (tmp_path / "policy.onnx").write_bytes(content())
    with pytest.raises(InputError, match=cause):
        load_pilot(tmp_path)


@pytest.mark.parametrize("settings", [{"lab.turn_deg": 30}, {"actions.scan": True}])
def test_settings_that_the_network_was_not_built_for_are_refused(settings):
    with pytest.raises(InputError, match="retrained"):
        load_pilot("default", settings=settings)
