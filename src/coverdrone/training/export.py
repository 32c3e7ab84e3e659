"""Between a network and its policy file."""

import logging
import warnings
from pathlib import Path

import torch

from coverdrone.core.files import write_atomically
from coverdrone.pilots.policy_file import INPUTS, METADATA_KEY, OUTPUTS, PolicyRecord
from coverdrone.training.network import Network


def export(network: Network, inputs: int, record: PolicyRecord, path: Path) -> None:
    example = (
        torch.zeros(2, inputs),
        torch.ones(2, network.logits.out_features, dtype=torch.bool),
        torch.zeros(2, network.state_size),
    )
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            example,
            input_names=INPUTS,
            output_names=OUTPUTS,
            dynamic_shapes=[{0: "drones"}] * len(example),
            opset_version=18,
            optimize=False,  # keeps each weight under its own name; ONNX Runtime optimises on loading
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter's notes hold stack traces, with the paths of whoever trained it.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]
    model.metadata_props.add(key=METADATA_KEY, value=record.model_dump_json())
    write_atomically(path, model.SerializeToString())
