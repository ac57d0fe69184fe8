"""Seeded changes to a model's weights, attributes and wiring, and ONNX Runtime's word on whether they matter."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, numpy_helper

from plain_runtime import open_session

Feeds = dict[str, Any]
OTHER_WORDS = {b"none": b"tanh", b"tanh": b"none", b"constant": b"edge", b"reflect": b"edge", b"DCR": b"CRD"}
OTHER_WORDS |= {b"CRD": b"DCR", b"nearest": b"linear", b"linear": b"nearest", b"NOTSET": b"SAME_UPPER"}


def change_weight(graph: onnx.GraphProto, chance: random.Random) -> str:
    held = [one.t for node in graph.node for one in node.attribute if one.type == AttributeProto.TENSOR]
    if not held and not graph.initializer:
        return ""
    tensor = chance.choice([*graph.initializer, *held])
    array = numpy_helper.to_array(tensor).copy()
    flat = array.reshape(-1)
    if flat.size == 0:
        return ""
    parts: list[int | slice] = [chance.randrange(flat.size), slice(None)]
    some = chance.choice(parts)
    if chance.random() < 0.15:
        flat[:] = np.roll(flat, 1)
    elif array.dtype.kind == "f":
        with np.errstate(over="ignore"):
            flat[some] = flat[some] * chance.choice([1.0001, 1.01, 2, -1, 0]) + chance.choice([0, 0, 0.01])
    else:
        flat[some] = np.add(flat[some], np.int64(chance.choice([1, -1]))).astype(array.dtype)
    tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    return f"weight {tensor.name}"


def change_attribute(graph: onnx.GraphProto, chance: random.Random) -> str:
    places = [(index, one) for index, node in enumerate(graph.node) for one in node.attribute]
    if not places:
        return ""
    index, attribute = chance.choice(places)
    if attribute.type == AttributeProto.INT:
        attribute.i += chance.choice([1, -1])
    elif attribute.type == AttributeProto.FLOAT:
        attribute.f *= chance.choice([0.5, 1.01, 1000])
    elif attribute.type == AttributeProto.STRING:
        attribute.s = OTHER_WORDS.get(attribute.s, attribute.s)
    elif attribute.ints:
        one, other = (chance.randrange(len(attribute.ints)) for _ in range(2))
        if attribute.ints[one] == attribute.ints[other]:
            attribute.ints[one] += 1
        attribute.ints[one], attribute.ints[other] = attribute.ints[other], attribute.ints[one]
    return f"{attribute.name} of node {index}"


def change_wiring(graph: onnx.GraphProto, chance: random.Random) -> str:
    readers = [index for index, node in enumerate(graph.node) if node.input]
    if not readers:
        return ""
    index = chance.choice(readers)
    inputs = graph.node[index].input
    position = chance.randrange(len(inputs))
    earlier = [node for node in graph.node[:index] if node.op_type != "Constant"]
    source = next((node for node in earlier if inputs[position] in node.output), None)
    if len(inputs) > 1 and chance.random() < 0.25:
        inputs[0], inputs[1] = inputs[1], inputs[0]
    elif source is None:
        shapes = {tensor.name: (tensor.data_type, tensor.dims) for tensor in graph.initializer}
        alike = [name for name, shape in shapes.items() if shape == shapes.get(inputs[position])]
        inputs[position] = chance.choice(alike or [value.name for value in graph.input])
    else:  # past the node, or to another of its kind
        alike = [name for node in earlier if node.op_type == source.op_type for name in node.output]
        inputs[position] = chance.choice(chance.choice([alike, source.input[:1] or alike]))
    return f"inputs of node {index}"


CHANGES: list[Callable[[onnx.GraphProto, random.Random], str]] = [change_weight, change_attribute, change_wiring]


def mutant_of(model: onnx.ModelProto, seed: int) -> tuple[onnx.ModelProto, str]:
    """A copy with one change, and what that is."""
    chance = random.Random(seed)
    plain = onnx.ModelProto.FromString(model.SerializeToString())
    del plain.graph.value_info[:]
    for attempt in range(100):
        mutant = onnx.ModelProto.FromString(plain.SerializeToString())
        what = CHANGES[(seed + attempt // 20) % len(CHANGES)](mutant.graph, chance)
        if mutant != plain:
            return mutant, what
    raise ValueError("nothing in the model can be changed")


def peer_outputs(model: onnx.ModelProto, runs: Sequence[Feeds]) -> list[Any]:
    """For each run the outputs, or None if ONNX Runtime refuses the model or the data."""

    def attempt(action: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return action(*arguments)
        except Exception:
            return None

    session = attempt(open_session, model)
    return [session and attempt(session.run, None, feeds) for feeds in runs]


def agree(got: list[Any], wanted: list[Any], share: float) -> bool:
    """Whether each run that gave `wanted` gave `got` too, to a share of each output's largest value."""

    def is_near(ours: Any, theirs: Any) -> bool:
        allowed = share * np.abs(theirs[np.isfinite(theirs)].astype(float)).max(initial=0)
        return ours.shape == theirs.shape and np.allclose(ours, theirs, 0, allowed, equal_nan=True)

    pairs = [(ours, theirs) for ours, theirs in zip(got, wanted, strict=True) if theirs is not None]
    return all(ours is not None and all(map(is_near, ours, theirs)) for ours, theirs in pairs)
