"""Builds models from ONNX's text syntax, and reads annotations back."""

from collections.abc import Iterator, Mapping
from typing import Any

import onnx

SIZE_FUNCTIONS = {"min": min, "max": max, "broadcast": lambda *sizes: next((size for size in sizes if size != 1), 1)}


def parse_model(text: str, opset: int = 21, **weights: Any) -> onnx.ModelProto:
    """A text without a header gets IR version 10, `opset`, and version 1 of each other domain that it uses.

    Each array in `weights` becomes an initializer.
    """
    if text.lstrip().startswith("<"):
        model = onnx.parser.parse_model(text)
    else:
        model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]>\n{text}')
        domains = {node.domain for graph in graphs(model.graph) for node in graph.node} - {""}
        model.opset_import.extend(onnx.helper.make_opsetid(domain, 1) for domain in sorted(domains))
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in weights.items())
    return model


def graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """The graph and all graphs inside it."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            for inner in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                yield from graphs(inner)


def shapes(model: onnx.ModelProto) -> dict[str, list[int | str | None] | None]:
    """The declared shape of each value, in any graph. None stands for an unknown size or rank."""
    found: dict[str, list[int | str | None] | None] = {}
    for graph in graphs(model.graph):
        for value in [*graph.input, *graph.value_info, *graph.output]:
            tensor = value.type.tensor_type
            dims = [dim.dim_value if dim.HasField("dim_value") else dim.dim_param or None for dim in tensor.shape.dim]
            found[value.name] = dims if tensor.HasField("shape") else None
    return found


def metadata(part: Any) -> dict[str, str]:
    """The metadata_props of a model, graph, node, value or initializer."""
    return {entry.key: entry.value for entry in part.metadata_props}


def evaluate(expression: object, sizes: Mapping[str, Any]) -> Any:
    """The value of a written size or condition. Raises NameError for a name that `sizes` lacks."""
    return eval(str(expression), {"__builtins__": SIZE_FUNCTIONS}, sizes)
