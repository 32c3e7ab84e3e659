"""A policy file: one ONNX graph, (observations, mask, state) → (logits, value, state), and its record.

If its search has learned weights, each array of them is one more output, a constant.
"""

import json
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.core.numeric import Float32s
from coverdrone.core.settings import Settings
from coverdrone.onboard.rules import VERSIONS, parse_settings, shape_of, untrained_search_weights

FORMAT = 1
METADATA_KEY = "coverdrone"
INPUTS, OUTPUTS = ("observations", "mask", "state"), ("logits", "value", "next_state")
SEARCH = "search"
"""With a dot, it begins the name of each of a search's weights."""
_MOST_BYTES = 500 * 2**20


class PolicyRecord(Settings):
    """What a policy needs in order to fly, and where it came from."""

    format: int = FORMAT
    rules: Literal["lab", "flight"]
    versions: dict[str, int]
    config: dict[str, Any]
    command: str
    seed: int
    commit: str
    steps: int
    seconds: float
    seconds_asked: float | None

    def to_json(self) -> str:
        """Pydantic's own writer refuses the name of a map that is not UTF-8."""
        return json.dumps(self.model_dump(), separators=(",", ":"))


class PolicyFile:
    def __init__(self, path: Path) -> None:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path}: larger than the {_MOST_BYTES >> 20} MiB that a policy may be")
        # ORT_DISABLE_TELEMETRY comes too late for a program that imported ONNX Runtime before coverdrone.
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # its threads would fight the simulator's
        options.log_severity_level = 4
        self.path, self.content = path, path.read_bytes()
        try:
            self._session = onnxruntime.InferenceSession(self.content, options, providers=["CPUExecutionProvider"])
        except Exception:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{path}: not a policy file, or a damaged one: it does not load as ONNX") from None
        self.record = read_record(path, self._session.get_modelmeta().custom_metadata_map)
        self.settings = parse_settings(self.record.rules, self.record.config, str(path))
        sizes = {node.name: node.shape[-1] for node in self._session.get_inputs()}
        self.state_size: int = sizes.get("state", 0)
        inputs, choices = shape_of(self.settings)
        if sizes != dict(zip(INPUTS, (inputs, choices, self.state_size), strict=True)):
            raise InputError(f"{path}: the graph's inputs {sizes} do not fit the settings stored with it")
        try:
            logits, _, states = self.run(*self._blank_inputs().values())
            works = logits.shape == (2, choices) and states.shape == (2, self.state_size) and np.isfinite(logits).all()
        except Exception:
            works = False
        if not works:
            raise InputError(f"{path}: a damaged policy: its graph does not give a finite logit for each choice")
        self.search_weights = self._read_search_weights()

    def _read_search_weights(self) -> dict[str, Float32s]:
        """Kernels index them unchecked, so their shapes must be just those that the search expects."""
        weights = untrained_search_weights(self.settings)
        stored = {node.name for node in self._session.get_outputs()}
        if not any(name.startswith(f"{SEARCH}.") for name in stored):
            return weights
        for name, untrained in weights.items():
            output = f"{SEARCH}.{name}"
            found = self._session.run([output], self._blank_inputs())[0] if output in stored else None
            if not (isinstance(found, np.ndarray) and found.shape == untrained.shape and found.dtype == np.float32):
                raise InputError(f"{self.path}: a damaged policy: {output} is not {untrained.shape} numbers")
            if not np.isfinite(found).all():
                raise InputError(f"{self.path}: a damaged policy: {output} is not finite")
            untrained[...] = found
        return weights

    def _blank_inputs(self) -> dict[str, NDArray[Any]]:
        """For two drones."""
        inputs, choices = shape_of(self.settings)
        states = np.zeros((2, self.state_size), np.float32)
        return dict(zip(INPUTS, (np.zeros((2, inputs), np.float32), np.ones((2, choices), bool), states), strict=True))

    def run(
        self, observations: Float32s, masks: NDArray[np.bool_], states: Float32s
    ) -> tuple[Float32s, Float32s, Float32s]:
        logits, values, states = self._session.run(
            OUTPUTS, dict(zip(INPUTS, (observations, masks, states), strict=True))
        )
        return logits, values, states


def read_record(path: Path, metadata: dict[str, str]) -> PolicyRecord:
    try:
        values = json.loads(metadata[METADATA_KEY])
        newer = values["format"] > FORMAT
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path}: a file of the right kind, but without a coverdrone policy's record") from None
    if newer:
        raise InputError(f"{path}: written in format {values['format']} by a newer coverdrone; upgrade to open it")
    record = PolicyRecord.parse(values, str(path))
    for part, version in record.versions.items():
        if version > VERSIONS[record.rules].get(part, 0):  # later code still serves the same features and options
            raise InputError(f"{path}: needs version {version} of the {part} code, which this coverdrone lacks")
    return record
