"""Between a network and its policy file."""

import hashlib
import inspect
import io
import logging
import runpy
import warnings
from contextlib import redirect_stderr
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from coverdrone.core.errors import InputError
from coverdrone.core.files import write_atomically
from coverdrone.core.jit import CACHE_FOLDER
from coverdrone.core.numeric import Float32s
from coverdrone.onboard.rules import channel_blocks, choices, shape_of
from coverdrone.parts.definition import line_of
from coverdrone.parts.files import definition_of
from coverdrone.pilots.policy_file import INPUTS, METADATA_KEY, OUTPUTS, SEARCH, PolicyFile, PolicyRecord
from coverdrone.training import network
from coverdrone.training.config import Config, parse_config

if TYPE_CHECKING:
    from onnx import ModelProto

Weights = dict[str, Float32s]

_FLOAT32 = 1  # ONNX's code for the type
_last_own_graph: dict[str, bytes] = {}


def export(weights: Weights, record: PolicyRecord, path: Path, search_weights: Weights | None = None) -> None:
    model = _model_type().FromString(_graph(parse_config(record.config, str(path)), record.seed))
    slots = {each.name: each for each in model.graph.initializer}
    for name, values in weights.items():
        slots[name].raw_data = values.astype("<f4").tobytes()
    for name, values in (search_weights or {}).items():
        constant = model.graph.initializer.add(name=f"{SEARCH}.{name}", dims=values.shape, data_type=_FLOAT32)
        constant.raw_data = values.astype("<f4").tobytes()
        output = model.graph.output.add(name=constant.name).type.tensor_type
        output.elem_type = _FLOAT32
        for size in values.shape:
            output.shape.dim.add(dim_value=size)
    model.metadata_props.add(key=METADATA_KEY, value=record.to_json())
    write_atomically(path, model.SerializeToString())


def require_exportable(config: Config, seed: int) -> None:
    """Before training, since a user's network may be one that cannot be written to a policy file."""
    if config.own("network"):
        _own_graph(config, seed)


def read_weights(file: PolicyFile, config: Config) -> Weights:
    """A policy's weights, for a run with these settings to start from."""
    from onnx import numpy_helper

    trained = parse_config(file.record.config, str(file.path))
    for (part, was), now in zip(_architecture(trained).items(), _architecture(config).values(), strict=True):
        if was != now:
            raise InputError(f"--init {file.path}: that policy and this recipe differ in their {part}")
    stored = _model_type().FromString(file.content).graph.initializer
    return {each.name: numpy_helper.to_array(each).copy() for each in stored}


@cache
def _model_type() -> "type[ModelProto]":
    """From the `onnx` package's schema alone. Importing all of it takes longer than `quick` trains for."""
    package = find_spec("onnx")
    assert package and package.origin
    model_type: type[ModelProto] = runpy.run_path(str(Path(package.origin).with_name("onnx_ml_pb2.py")))["ModelProto"]
    return model_type


def _architecture(config: Config) -> dict[str, object]:
    layers = [part.name for part in config.own("network")] or config.network.model_dump(exclude={"first_weights"})
    return {"rules": config.rules, "observation": channel_blocks(config), "actions": choices(config), "network": layers}


def _graph(config: Config, seed: int) -> bytes:
    """Tracing takes seconds and depends on no weight, so each architecture is traced once."""
    if config.own("network"):
        return _own_graph(config, seed)
    if CACHE_FOLDER is None:
        return _trace(config)
    key = repr([_architecture(config), torch.__version__, inspect.getsource(network), inspect.getsource(_trace)])
    kept = CACHE_FOLDER / "graphs" / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.onnx"
    if not kept.exists():
        write_atomically(kept, _trace(config))
    return kept.read_bytes()


def _own_graph(config: Config, seed: int) -> bytes:
    """Not kept on disk: the module may import anything. Its buffers are in the graph, and may be drawn by the seed."""
    definition = definition_of(config.own("network")[0])
    key = repr([_architecture(config), [part.shape for part in config.own("observation")], definition.part, seed])
    try:
        if key not in _last_own_graph:
            _last_own_graph.clear()
            with redirect_stderr(io.StringIO()):  # where torch prints the graph so far
                _last_own_graph[key] = _trace(config, seed)
        return _last_own_graph[key]
    except torch.onnx.OnnxExporterError as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        reason = str(cause).strip().partition("\n")[0][:200]
        line = line_of(cause, definition.source.path)
        raise definition.mistake(f"it cannot be written as ONNX: {reason}", line) from error


def _trace(config: Config, seed: int = 0) -> bytes:
    inputs, outputs = shape_of(config)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        blank = network.build_network(config).eval()
    example = torch.zeros(2, inputs), torch.ones(2, outputs, dtype=torch.bool), torch.zeros(2, blank.state_size)
    for name in "torch.onnx", "torch.fx.experimental.symbolic_shapes":
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            blank,
            example,
            input_names=INPUTS,
            output_names=OUTPUTS,
            dynamic_shapes=[{0: "drones"}] * len(example),
            opset_version=18,
            optimize=False,  # keeps each weight under its own name; ONNX Runtime optimises on loading
            verbose=False,
        )
    assert program is not None
    model: ModelProto = program.model_proto
    # The exporter's notes hold stack traces, with the paths of whoever trained it.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]
    return bytes(model.SerializeToString())
