import gc
import traceback
import weakref

import numpy as np
import pytest

import onnxray
from command import fixture_plugin
from installed_devices import needs_adapter
from onnxray import Launch, Type
from sample_models import SCALED_LINEAR
from text_model import parse_model

ONE_NODE = parse_model("g (float[n, m] X) => (Y) { [mine] Y = my.Op(X) }")
IN_A_BRANCH = parse_model("""g (float[n, m] X, bool c) => (Y) {
  Y = If(c) <then_branch = yes () => (a) { a = my.Op(X) }, else_branch = no () => (b) { b = Transpose(X) }>
}""")
LINEAR_INPUTS = {"X": [[1, 2, 3, -4]], "W": [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]], "B": [10, 20, 30]}


def same_type(node):
    node.set_output(0, node.input(0).type)


def defining(shape=same_type, **others):
    registry = onnxray.Registry()
    registry.add_operator("my", "Op", shape=shape, **others)
    return registry


def test_symbolic_arithmetic_is_pythons():
    formulas = [
        lambda n, m, least, most: (n + 1) // 2 * m,
        lambda n, m, least, most: 7 + 3 * n - 1 + m % 3,
        lambda n, m, least, most: 100 // n + 100 % m,
        lambda n, m, least, most: most(5 - n, 0) + least(n, m) - -n,
    ]

    def shape(node):
        node.set_output(0, np.int8, [f(*node.input(0).shape, onnxray.minimum, onnxray.maximum) for f in formulas])

    type = onnxray.analyze(ONE_NODE, registry=defining(shape)).values["Y"].type
    assert type.element_type == "int8"
    for n, m in [(1, 1), (4, 9), (11, 2)]:
        assert [eval(size, {"n": n, "m": m}) for size in type.shape] == [f(n, m, min, max) for f in formulas]


def test_conditions_become_requirements_and_refusals():
    def shape(node):
        n, m = node.input(0).shape
        node.require((n % 2 == 0) | (m == 1), "rows come in pairs")
        node.set_output(0, "float", [node.select(n > 0, 5, 6), int(node.proves(n >= 2)), node.data_dependent(n), None])

    analysis = onnxray.analyze(ONE_NODE, registry=defining(shape))
    (requirement,) = analysis.requirements
    assert (requirement.node, requirement.reason) == ("mine", "rows come in pairs")
    assert [eval(requirement.condition, {"n": n, "m": m}) for n, m in [(2, 3), (3, 1), (3, 3)]] == [True, True, False]
    assert [eval(analysis.values["Y"].shape[0], {"n": n}) for n in (0, 2)] == [6, 5]
    assert analysis.values["Y"].shape[1] == 0
    with pytest.raises(onnxray.Error, match="mine.*rows come in pairs") as raised:
        onnxray.analyze(ONE_NODE, registry=defining(shape), dims={"n": 3, "m": 3})
    assert "node.require" in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (lambda node: node.set_output(0, "float", [1 if node.input(0).shape[0] == 1 else 2]), "depends on symbolic"),
        (lambda node: node.set_output(0, "float", [max(node.input(0).shape)]), "depends on symbolic"),
        (lambda node: node.set_output(0, "float", ["n"]), "cannot be text"),
        (lambda node: node.set_output(0, "float", [1.5]), "integer"),
        (lambda node: node.set_output(0, "real", [1]), "no element type"),
        (lambda node: node.input(0).shape, "returns nothing"),
    ],
)
def test_a_shape_function_cannot_guess(shape, message):
    with pytest.raises(TypeError, match=message):
        onnxray.analyze(ONE_NODE, registry=defining(shape))


def test_attributes_contents_and_symbolic_elements():
    seen = {}

    def shape(node):
        seen.update(node.attributes, known=node.input(1).content, unknown=node.input(0).content, has=node.has_input(2))
        node.set_output(0, node.attribute("to"), node.broadcast(node.input(0).integers(), [3, 1, 1]))

    model = parse_model("""g (float[n, m] X) => (Y) <int32[2] k = {4, 5}> {
      sizes = Shape(X)
      Y = my.Op <to = 7, words = ["a", "b"], table = float[1] {2}> (sizes, k)
    }""")
    registry = defining(shape, attributes={"to": 1, "alpha": 0.5, "axes": [1, 2], "absent": None})
    assert onnxray.analyze(model, registry=registry).values["Y"].type == Type.tensor("int64", [3, "n", "m"])
    assert (seen.pop("table").tolist(), seen.pop("known").tolist()) == ([2], [4, 5])
    assert seen == {"to": 7, "alpha": 0.5, "axes": [1, 2], "words": ["a", "b"], "unknown": None, "has": False}


def test_an_unknown_rank_ends_the_function_quietly():
    def shape(node):
        node.set_output(0, "bool")
        try:
            node.set_output(0, "bool", node.input(0).shape)
        except Exception:
            node.set_output(0, "bool", [1])

    inference = onnxray.ShapeInference(ONE_NODE, registry=defining(shape))
    inference.seed("X", Type.tensor("float"))
    assert inference.infer(0) == [Type.tensor("bool")]


def test_node_by_node(registry):
    registry.load_operator_file(SCALED_LINEAR.with_name("operator.yaml"))
    inference = onnxray.ShapeInference(SCALED_LINEAR, registry=registry)
    assert inference.type("Y").shape is None
    inference.seed("X", Type.tensor(np.float32, ["rows", 4]))
    assert inference.infer(inference.nodes[0]) == [Type.tensor("float", ["rows", 4])]
    assert inference.infer(1) == [Type.tensor("float", ["rows", 3])]
    with pytest.raises(onnxray.Error, match="no value"):
        inference.seed("absent", Type())
    nested = onnxray.ShapeInference(ONE_NODE, registry=defining(lambda node: nested.infer(0)))
    with pytest.raises(RuntimeError, match="middle of a node"):
        nested.infer(0)


@pytest.mark.parametrize("exception", [ZeroDivisionError("mine"), KeyboardInterrupt()])
@pytest.mark.parametrize("model", [ONE_NODE, IN_A_BRANCH], ids=["plain", "branch"])
@pytest.mark.parametrize("function", [onnxray.analyze, onnxray.infer_shapes, onnxray.prepare, onnxray.plan])
def test_an_exception_in_a_shape_function_surfaces(function, model, exception):
    def faulty_rule(node):
        raise exception

    with pytest.raises(type(exception)) as raised:
        function(model, registry=defining(faulty_rule))
    assert raised.value is exception
    assert "faulty_rule" in [entry.name for entry in raised.traceback]


def test_an_exception_in_a_kernel_surfaces_and_the_session_goes_on():
    def faulty_kernel(node):
        return node.inputs[0][:, [1, 0]]

    session = onnxray.Session(ONE_NODE, registry=defining(kernel=faulty_kernel))
    with pytest.raises(IndexError) as raised:
        session.run({"X": [[1]]})
    assert raised.traceback[-1].name == "faulty_kernel" and "mine" in raised.value.__notes__[0]
    assert session.run({"X": [[1, 2]]})["Y"].tolist() == [[2, 1]]


@pytest.mark.parametrize(
    ("kernel", "message"),
    [(lambda node: np.zeros(9), r"shape \[9\]"), (lambda node: None, "None"), (lambda node: (), "returned 0")],
)
def test_a_kernel_must_give_what_the_rule_said(kernel, message):
    with pytest.raises(onnxray.Error, match=f"mine.*{message}"):
        onnxray.Session(ONE_NODE, registry=defining(kernel=kernel)).run({"X": [[1]]})


def test_several_outputs_of_sizes_that_depend_on_data():
    def shape(node):
        node.set_output(0, "float", [node.data_dependent(node.input(0).shape[0])])
        node.set_output(1, "int32", [])

    def kernel(node):
        positive = node.inputs[0][node.inputs[0] > 0]
        return positive.astype(np.float64), len(positive)

    model = parse_model("g (float[n] X) => (Y, count) { kept, count = my.Op(X) Y = Neg(kept) }")
    outputs = onnxray.Session(model, registry=defining(shape, kernel=kernel)).run({"X": [3, -1, 4]})
    assert (outputs["Y"].tolist(), outputs["count"].tolist(), outputs["count"].dtype) == ([-3, -4], 2, np.int32)


def test_only_a_deterministic_operator_is_folded():
    model = parse_model("g (float[1] X) => (Y) <float[1] W = {3}> { a = my.Op(W) Y = Add(X, a) }")
    for deterministic, left in [(True, ["Add"]), (False, ["Op", "Add"])]:
        registry = defining(kernel=lambda node: 2 * node.inputs[0], deterministic=deterministic)
        prepared = onnxray.prepare(model, registry=registry).model
        assert [node.op_type for node in prepared.graph.nodes] == left
        assert onnxray.Session(prepared, registry=registry).run({"X": [1]})["Y"].tolist() == [7]


def test_what_a_callback_keeps_never_dangles():
    kept, constant = [], np.full((1, 2), -5, np.float32)

    def shape(node):
        kept.append((node, node.input(0), node.input(0).shape[0]))
        same_type(node)

    def kernel(node):
        kept.append(node)
        return constant

    registry = defining(shape, kernel=kernel)
    onnxray.analyze(ONE_NODE, registry=registry)
    node, operand, size = kept[0]
    model = parse_model("g (float[n, m] X) => (Y) { a = Neg(X) b = my.Op(a) Y = Relu(b) }")
    session = onnxray.Session(model, registry=registry)
    session.run({"X": [[1, 2]]})
    first_run = kept[-1]
    session.run({"X": [[3, 4]]})
    del session, registry
    gc.collect()
    for use in (lambda: operand.shape, lambda: node.set_output(0, "float"), lambda: node.warn("late")):
        with pytest.raises(onnxray.Error, match="only until"):
            use()
    assert (node.name, str(size + 1)) == ("mine", "n + 1")
    assert (first_run.inputs[0].tolist(), constant.tolist()) == ([[-1, -2]], [[-5, -5]])


def test_a_session_keeps_its_callbacks_and_cycles_are_collected():
    class Owner:
        def __init__(self):
            self.session = onnxray.Session(ONE_NODE, registry=defining(kernel=self.kernel))

        def kernel(self, node):
            return node.inputs[0] + 1

    owner = Owner()
    gc.collect()
    assert owner.session.run({"X": [[1]]})["Y"].tolist() == [[2]]
    reference = weakref.ref(owner)
    del owner
    gc.collect()
    assert reference() is None


def test_registries_are_independent_and_refuse_clashes():
    registry = defining()
    assert registry.has_shape_rule("my", "Op") and "my:Op" in registry.operators
    assert not onnxray.Registry().has_shape_rule("my", "Op")
    with pytest.raises(onnxray.Error, match="defined by both"):
        registry.add_operator("", "Relu", shape=same_type)
    with pytest.raises(onnxray.Error, match="lacks a kernel"):
        registry.add_kernel("", "Relu", print)
    registry.add_operator("", "Relu", shape=same_type, kernel=lambda node: node.inputs[0] * 2, replace=True)
    model = parse_model("g (float[1] X) => (Y) { Y = Relu(X) }")
    for backend in ("cpu", "reference"):
        assert onnxray.Session(model, backend=backend, registry=registry).run({"X": [-1]})["Y"].tolist() == [-2]
    with pytest.raises(onnxray.Error, match="rebuild"):
        registry.load_plugin(fixture_plugin("mismatched"))


def test_a_python_kernel_for_a_yaml_operator(registry):
    def kernel(node):
        x, w, b = node.inputs
        return node.attribute("scale") * (x @ w + b)

    registry.load_operator_file(SCALED_LINEAR.with_name("operator.yaml"))
    registry.add_kernel("com.example", "ScaledLinear", kernel)
    assert onnxray.Session(SCALED_LINEAR, registry=registry).run(LINEAR_INPUTS)["Y"].tolist() == [[22, 44, 66]]


def opencl_session(launch, **others):
    source = """kernel void fill(global const T* x, global T* y, long add, float scale, global const long* list) {
      const long i = get_global_id(0);
      y[i] = x[i] * scale + add + list[1] + EXTRA;
    }"""
    registry = defining()
    registry.add_kernel_source("my", "Op", source=source, entry="fill", launch=launch, **others)
    return onnxray.Session(ONE_NODE, backend="opencl", registry=registry)


def test_an_opencl_source_with_each_kind_of_argument(registry):
    def launch(node):
        arguments = [Launch.Input(0), Launch.Output(0), 10, 0.5, [0, 100]]
        return Launch([np.prod(node.output_shape(0))], arguments, types={"T": np.float32}, macros={"EXTRA": 1000})

    assert opencl_session(launch).run({"X": [[2, 4]]})["Y"].tolist() == [[1111, 1112]]
    assert any(device.is_default for device in registry.devices("opencl"))


def test_an_opencl_source_that_refuses_or_fails():
    with pytest.raises(onnxray.Error, match=r"not for float\[n, m\]"):
        opencl_session(print, refuses=lambda node: f"not for {node.input_types[0]}")
    with pytest.raises(ZeroDivisionError):
        opencl_session(lambda node: 1 / 0).run({"X": [[1]]})


@needs_adapter
def test_a_wgsl_source_knows_its_arrays_by_name():
    source = """fn fill(id: vec3<i32>, add: i32, scale: f32) {
      y[id.x] = x[id.x] * scale + T(add + list[1] + EXTRA);
    }"""

    def launch(node):
        arguments, names = [Launch.Input(0), Launch.Output(0), [0, 100], 10, 0.5], ["x", "y", "list"]
        return Launch([2], arguments, types={"T": np.float32}, macros={"EXTRA": 1000}, names=names)

    registry = defining()
    registry.add_kernel_source("my", "Op", source=source, entry="fill", launch=launch, backend="webgpu")
    session = onnxray.Session(ONE_NODE, backend="webgpu", registry=registry)
    assert session.run({"X": [[2, 4]]})["Y"].tolist() == [[1111, 1112]]
