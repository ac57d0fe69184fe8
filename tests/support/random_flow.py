"""Random graphs in which tensors of several sizes branch, join, are viewed and change their type."""

import random

import onnx
from onnx import TensorProto, helper

VIEWS = {"Identity", "Reshape"}
IN_PLACE = {"Relu", "Add", "Cast", "Softmax"}


def random_flow(seed: int, length: int = 40) -> tuple[onnx.ModelProto, dict[str, int]]:
    """A model whose input is float[n, 16], and each tensor's bytes for each unit of n."""
    rng = random.Random(seed)
    widths = {"X": 16}
    row_bytes = {"X": 64}
    nodes = []
    for index in range(length):
        name, source = f"v{index}", rng.choice(list(widths)[-5:])
        other = rng.choice([value for value in widths if widths[value] == widths[source]])
        kind = rng.choice(["Relu", "Softmax", "Identity", "Reshape", "Add", "Add", "Concat", "ReduceSum", "Cast"])
        widths[name] = widths[source]
        if kind == "Reshape":
            nodes.append(helper.make_node("Shape", [other], [f"shape{index}"]))
            nodes.append(helper.make_node(kind, [source, f"shape{index}"], [name]))
        elif kind == "Concat":
            nodes.append(helper.make_node(kind, [source, other], [name], axis=1))
            widths[name] *= 2
        elif kind == "ReduceSum":
            nodes.append(helper.make_node(kind, [source, "last"], [name]))
            widths[name] = 1
        elif kind == "Cast":
            nodes.append(helper.make_node(kind, [source], [f"half{index}"], to=TensorProto.FLOAT16))
            nodes.append(helper.make_node(kind, [f"half{index}"], [name], to=TensorProto.FLOAT))
            row_bytes[f"half{index}"] = 2 * widths[name]
        else:
            nodes.append(helper.make_node(kind, [source, other] if kind == "Add" else [source], [name]))
        row_bytes[name] = 4 * widths[name]
    outputs = sorted({f"v{length - 1}", f"v{rng.randrange(length)}"})
    graph = helper.make_graph(
        nodes,
        "flow",
        [helper.make_tensor_value_info("X", TensorProto.FLOAT, ["n", 16])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [helper.make_tensor("last", TensorProto.INT64, [1], [1])],
    )
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)]), row_bytes
