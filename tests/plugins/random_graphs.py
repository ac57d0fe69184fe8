"""Makes small random graphs with shape arithmetic. Each runs in ONNX Runtime at the sizes that it was grown with."""

import random

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

from plain_runtime import open_session

NAMES = ["a", "b", "c"]
FAR = 2**63 - 1
REFUSALS = (runtime.Fail, runtime.InvalidArgument, runtime.InvalidGraph, runtime.RuntimeException)


def make_model(nodes, inputs, constants):
    """Every value is an output. `inputs` gives each input's element type and shape."""
    graph = helper.make_graph(
        nodes,
        "random",
        [helper.make_tensor_value_info(name, *kind) for name, kind in inputs.items()],
        [onnx.ValueInfoProto(name=name) for node in nodes for name in node.output],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def peer(model):
    """A function that runs the model in ONNX Runtime, and gives its values by name, or None if the run fails."""
    session = open_session(model)

    def run(feeds):
        try:
            return dict(zip([value.name for value in model.graph.output], session.run(None, feeds), strict=True))
        except REFUSALS:
            return None

    return run


class RandomGraph:
    """Grows by steps, each of which is kept only if it runs. `data` names float tensors; `sizes` int64[1] ones."""

    def __init__(self, seed, steps=10):
        self.random = random.Random(seed)
        self.home = {name: self.random.randint(2, 6) for name in NAMES}
        self.inputs = {
            f"x{i}": [self.random.choice(NAMES * 2 + [1, 2, 4]) for _ in range(self.random.randint(1, 3))]
            for i in range(self.random.randint(2, 3))
        }
        self.values = self.feeds(self.home)
        self.data, self.sizes, self.nodes, self.constants = list(self.inputs), [], [], {}
        for _ in range(steps):
            self.attempt(self.random.choice(SIZE_STEPS), self.sizes)
            self.attempt(self.random.choice(DATA_STEPS), self.data)

    def feeds(self, sizes):
        numbers = np.random.default_rng(self.random.getrandbits(32))
        shapes = {name: [sizes.get(dim, dim) for dim in shape] for name, shape in self.inputs.items()}
        return {name: numbers.integers(-2, 3, shape).astype(np.float32) for name, shape in shapes.items()}

    def model(self, with_shapes=True):
        inputs = {name: (TensorProto.FLOAT, shape if with_shapes else None) for name, shape in self.inputs.items()}
        read = {name for node in self.nodes for name in node.input}
        return make_model(self.nodes, inputs, {name: value for name, value in self.constants.items() if name in read})

    def attempt(self, step, pool):
        kept = len(self.nodes)
        try:
            pool.append(step(self))
        except (LookupError, *REFUSALS):
            del self.nodes[kept:]

    def add(self, op, *inputs, outputs=1, **attributes):
        """Adds a node and gives one of its outputs. An input that is no name becomes a constant."""
        inputs = [name if isinstance(name, str) else self.constant(name) for name in inputs]
        node = helper.make_node(op, inputs, [f"v{len(self.nodes)}_{i}" for i in range(outputs)], **attributes)
        feeds = {name: self.values[name] for name in inputs if name}
        kinds = {name: (helper.np_dtype_to_tensor_dtype(value.dtype), None) for name, value in feeds.items()}
        results = peer(make_model([node], kinds, {}))(feeds)
        if results is None or any(value.size > 600 or value.ndim > 4 for value in results.values()):
            raise LookupError(op)
        self.nodes.append(node)
        self.values.update(results)
        return self.random.choice(node.output) if op == "Split" else node.output[0]

    def constant(self, value):
        name = f"k{len(self.constants)}"
        self.constants[name] = self.values[name] = np.array(value)
        return name

    def pick(self, *choices):
        return self.random.choice(choices)

    def tensor(self, min_rank=1):
        """A data tensor, its rank, and one of its axes."""
        name = self.random.choice([name for name in self.data if self.values[name].ndim >= min_rank])
        rank = self.values[name].ndim
        return name, rank, self.random.randrange(-rank, rank)

    def size(self, *numbers):
        """A computed size, or else one of `numbers`."""
        small = [name for name in self.sizes if abs(self.values[name][0]) <= 16]
        if small and (not numbers or self.random.random() < 0.5):
            return self.random.choice(small)
        return self.constant([self.random.choice(numbers)])

    def extent(self, name, axis):
        return self.add("Gather", self.add("Shape", name), [axis])

    def joined(self, sizes):
        return self.add("Concat", *sizes, axis=0)

    def scalar(self, size):
        return self.add("Squeeze", size, [0])


def extent(g):
    x, _, axis = g.tensor()
    return g.extent(x, axis)


def element_count(g):
    x, _, axis = g.tensor()
    if g.pick(True, False):
        return g.add("Unsqueeze", g.add("Size", x), [0])
    return g.add("ReduceProd", g.add("Shape", x, start=axis))


def arithmetic(g):
    return g.add(g.pick("Add", "Sub", "Sub", "Mul", "Min", "Max"), g.size(), g.size(-2, -1, 1, 2, 3))


def division(g):
    divisor = g.pick([2], [3], [4], [-2], None) or g.add("Max", g.size(), [1])
    op, attributes = g.pick(("Div", {}), ("Mod", {}), ("Mod", {"fmod": 1}))
    return g.add(op, g.size(), divisor, **attributes)


def sign_change(g):
    return g.add(g.pick("Neg", "Abs", "Sign"), g.size())


def choice(g):
    condition = g.add(g.pick("Equal", "Less", "GreaterOrEqual"), g.size(), g.size(0, 1, 3))
    return g.add("Where", condition, g.size(1, 2), g.size(-1, 0, 4))


def through_floats(g):
    scaled = g.add(g.pick("Mul", "Div"), g.add("Cast", g.size(), to=1), np.float32(g.pick(0.5, 1.5, 2, 3, 0.7)))
    return g.add("Cast", g.add(g.pick("Floor", "Ceil", "Identity"), scaled), to=7)


def reshape(g):
    x, rank, _ = g.tensor()
    target = [g.extent(x, axis) for axis in g.random.sample(range(rank), rank)]
    if len(target) > 1 and g.pick(True, False):
        target[:2] = [g.add("Mul", *target[:2])]
    for _ in range(g.pick(0, 1, 1, 2)):
        at = g.random.randrange(len(target) + 1)
        target[at : at + g.pick(0, 1)] = [g.size(-1, -1, -1, 0, 1, 2)]
    return g.add("Reshape", x, g.joined(target), allowzero=g.pick(0, 0, 1))


def split_axis(g):
    target = [g.size(0, 1, 2, 3), g.constant([-1])]
    return g.add("Reshape", g.tensor()[0], g.joined(g.random.sample(target, 2)))


def slice_axis(g):
    x, _, axis = g.tensor()
    step = g.pick([1], [1], [1], [2], [-1], [-2], None) or g.size()
    # ONNX Runtime departs from the specification for a backward slice to the largest integer.
    ends = [-FAR, -3, -1, 0, 2, 4, 9] + ([FAR] * 3 if step in ([1], [2]) else [])
    return g.add("Slice", x, g.size(-FAR, -4, -2, -1, 0, 0, 1, 3, FAR), g.size(*ends), [axis], step)


def concat(g):
    x, rank, axis = g.tensor()
    peers = [name for name in g.data if g.values[name].ndim == rank]
    parts = [x, *g.random.choices(peers, k=g.pick(1, 1, 2))]
    whole = g.add("Concat", *parts, axis=axis)
    if g.values[whole].size != sum(g.values[part].size for part in parts):
        raise LookupError("ONNX Runtime leaves the place of an empty part of another shape unwritten")
    return whole


def split(g):
    x, _, axis = g.tensor()
    if g.pick(True, False):
        count = g.pick(2, 3)
        return g.add("Split", x, outputs=count, num_outputs=count, axis=axis)
    first = g.size(1, 2)
    rest = g.pick(g.add("Sub", g.extent(x, axis), first), g.size(1, 2))
    return g.add("Split", x, g.joined([first, rest]), outputs=2, axis=axis)


def pad(g):
    x, _, axis = g.tensor()
    pads = g.joined([g.size(-1, 0, 1, 2), g.size(-1, 0, 1)])
    return g.add("Pad", x, pads, "", [axis], mode=g.pick("constant", "constant", "edge", "reflect"))


def repeat(g):
    x, rank, _ = g.tensor()
    if g.pick(True, False):
        return g.add("Tile", x, g.joined([g.size(0, 1, 1, 2) for _ in range(rank)]))
    return g.add("Expand", x, g.joined([g.size(1, 1, 2) for _ in range(g.pick(1, rank, rank + 1))]))


def filled(g):
    return g.add("ConstantOfShape", g.joined([g.size(), g.size(1, 2)][: g.pick(1, 2)]))


def positions(g):
    return g.add("Range", *[g.scalar(size) for size in (g.size(0, 0, 1, -2), g.size(), g.size(1, 1, 1, 2, -1))])


def end_of_range(g):
    return g.add("Gather", positions(g), [g.pick(0, -1)])


def float_range(g):
    limit = g.add("Cast", g.scalar(g.size()), to=1)
    ends = g.random.sample([np.float32(g.pick(0, 0.5, 3)), limit], 2)
    return g.add("Range", *ends, np.float32(g.pick(1, 0.5, 1.5, -0.75, 0.3)))


def gather(g):
    x, _, axis = g.tensor()
    indices = g.pick(0, 2, [-2, 1], None, None, None)
    return g.add("Gather", x, g.pick(positions, RandomGraph.size)(g) if indices is None else indices, axis=axis)


def view(g):
    x, rank, axis = g.tensor()
    op = g.pick("Flatten", "Transpose", "Squeeze", "Unsqueeze")
    if op == "Transpose":
        return g.add(op, x, perm=g.random.sample(range(rank), rank))
    return g.add(op, x, axis=axis) if op == "Flatten" else g.add(op, x, [axis])


def select(g):
    x, _, axis = g.tensor()
    op = g.pick("TopK", "NonZero", "Compress", "Unique")
    if op == "TopK":
        return g.add(op, x, g.size(1, 2), outputs=2, axis=axis)
    if op == "Compress":
        return g.add(op, x, g.pick([True, False, True], g.add("Cast", g.add("Reshape", x, [-1]), to=9)), axis=axis)
    return g.add("Cast", g.add(op, x), to=1)


def combine(g):
    return g.add(g.pick("Add", "Max", "MatMul"), g.tensor()[0], g.tensor()[0])


def reduce(g):
    x, rank, axis = g.tensor()
    # ONNX Runtime ignores a negative axis of an empty input.
    return g.add("ReduceSum", x, [axis % rank], keepdims=g.pick(0, 1))


def window(g):
    x = g.add("Reshape", g.tensor()[0], [1, 1, -1])
    kernel = g.pick(1, 2, 3)
    attributes = {"strides": [g.pick(1, 2, 3)], "pads": [g.random.randrange(kernel), kernel - 1]}
    op = g.pick("Conv", "ConvTranspose", "MaxPool")
    if op == "MaxPool":
        return g.add(op, x, kernel_shape=[kernel], ceil_mode=g.pick(0, 1), **attributes)
    return g.add(op, x, np.ones((1, 1, kernel), np.float32), **attributes)


def resize(g):
    x, rank, axis = g.tensor()
    if g.pick(True, False):
        return g.add("Resize", x, "", np.float32([g.pick(0.5, 2, 1.5)]), axes=[axis % rank])
    return g.add("Resize", x, "", "", g.size(), axes=[axis % rank])


SIZE_STEPS = [extent] * 4 + [arithmetic] * 3 + [element_count, division, division, sign_change, choice, through_floats]
SIZE_STEPS += [end_of_range]
DATA_STEPS = [reshape, slice_axis, concat, gather, view, combine] * 2
DATA_STEPS += [split_axis, split, pad, repeat, filled, float_range, select, reduce, window, resize]
