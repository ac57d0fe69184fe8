"""Reads the onnx_light annotations of a model, in all its graphs."""

import onnx

from text_model import graphs, metadata


def node_notes(model: onnx.ModelProto, key: str) -> dict[str, str]:
    """The entry of each node that has one, by the name of its first output."""
    found = {node.output[0]: metadata(node) for graph in graphs(model.graph) for node in graph.node}
    return {name: notes[f"onnx_light.{key}"] for name, notes in found.items() if f"onnx_light.{key}" in notes}


def value_notes(model: onnx.ModelProto, key: str) -> dict[str, str]:
    """The entry of each value that has one."""
    return {
        value.name: metadata(value)[f"onnx_light.{key}"]
        for graph in graphs(model.graph)
        for value in [*graph.input, *graph.initializer, *graph.value_info, *graph.output]
        if f"onnx_light.{key}" in metadata(value)
    }
