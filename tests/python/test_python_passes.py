"""Analyses, traits and rewrites that are written in Python."""

import gc
import json
import os
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

import onnxray
from command import BUILD, ROOT, refusal
from text_model import metadata, parse_model

EXAMPLE = ROOT / "examples/python_passes"
LAYERS = """<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
g (float[2, 2] x, bool c, int64 n) => (chosen, looped, flat) {
  a = local.Square(x)
  chosen = If(c) <then_branch = t () => (p) { p = MatMul(a, a) }, else_branch = e () => (q) { q = Neg(x) }>
  looped = Loop(n, , x) <body = b (int64 i, bool go, v) => (go, w) { w = MatMul(v, v) }>
  flat = Relu(x)
}
<domain: "local", opset_import: ["" : 21]> Square (u) => (y) { y = MatMul(u, u) }"""
CHAIN = parse_model("g (float[n, 3] x) => (float[n, 3] y) <float k = {4}> { a = Neg(x)  b = Neg(a)  y = Div(b, k) }")


def command(*words):
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    words = [sys.executable, "-m", "onnxray", *map(str, words)]
    return subprocess.run(words, env=environment, capture_output=True, text=True, timeout=60)


def run_by_peer(model):
    session = onnxruntime.InferenceSession(model.to_bytes(), providers=["CPUExecutionProvider"])
    return session.run(None, {"x": np.float32([[4, 8, -2]])})[0].tolist()


def test_the_example_crosses_branches_loops_and_calls():
    assert len((EXAMPLE / "depth.py").read_text().splitlines()) <= 20
    found = onnxray.analyze(parse_model(LAYERS), pipeline=EXAMPLE / "pipeline.yaml")
    depths = {name: found.values[name].details["depth"] for name in ("a", "chosen", "looped", "flat")}
    assert depths == {"a": 1, "chosen": 2, "looped": float("inf"), "flat": 0}
    assert metadata(found.model.to_proto().graph.output[0])["example.depth"] == "2"


def test_the_command_of_the_package_loads_python(model_file):
    path = model_file(LAYERS)
    done = command("analyze", path, "--json", f"--pipeline={EXAMPLE / 'pipeline.yaml'}")
    assert json.loads(done.stdout)["values"]["chosen"]["depth"] == 2, done.stderr
    assert "depth.py" in command("plugins", "--plugin", EXAMPLE / "depth.py").stdout
    assert "needs the Python package" in refusal("analyze", path, "--pipeline", EXAMPLE / "pipeline.yaml")


@pytest.mark.parametrize(
    "source, cause",
    [
        ("def register(registry):\n    1 / 0\n", 'broken.py", line 2'),
        ("def (", "SyntaxError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("", "register(registry)"),
    ],
)
def test_a_broken_plugin_names_its_cause(tmp_path, source, cause):
    (tmp_path / "broken.py").write_text(source)
    done = command("plugins", "--plugin", tmp_path / "broken.py")
    assert done.returncode == 1 and cause in done.stderr


def test_a_plugin_outlives_its_loading(registry, tmp_path):
    source = """def register(registry):
    registry.add_operator("my", "Op", shape=lambda node: node.set_output(0, "float", [1]), kernel=lambda node: [7])
"""
    (tmp_path / "ops.py").write_bytes(b"\xef\xbb\xbf" + source.replace("\n", "\r\n").encode())
    (tmp_path / "pipeline.yaml").write_text("plugins: [ops.py]")
    model = parse_model("g () => (y) { y = my.Op() }")
    registry.load_plugin(tmp_path / "ops.py")
    sessions = onnxray.Session(model, registry=registry), onnxray.Session(model, pipeline=tmp_path / "pipeline.yaml")
    gc.collect()
    assert [session.run({})["y"].item() for session in sessions] == [7, 7]


def test_an_analysis_reads_shapes_options_traits_and_other_results(registry):
    def sizes(context):
        first, second, last = context.graph.nodes
        rows = first.outputs[0].shape[0]
        context.report(first, {"bytes": 4 * rows * context.options["copies"], "cost": first.trait("cost")})
        context.report(second, [context.graph.proves(rows >= 0), context.graph.proves(rows >= 1)])
        context.report(last, (last.inputs[1].content, last.trait("onnxray.commutative"), last.trait("deterministic")))
        context.report(None, context.result("release", second)["release_after"])
        context.warn("odd", last)

    registry.add_analysis("sizes", sizes, options={"copies": 1})
    registry.attach("", "Neg", "cost", {"cycles": (1, 2)})
    found = onnxray.analyze(CHAIN, passes=["sizes"], registry=registry, options={"sizes": {"copies": 3}})
    expected = [{"bytes": "12*n", "cost": {"cycles": [1, 2]}}, [True, False], [4.0, None, True]]
    assert [node.details["sizes"] for node in found.nodes] == expected
    assert found.details["sizes"] == ["a"] and str(found.warnings[0]) == "node 2 (Div): odd"


def test_dataflow_goes_backward(registry):
    def live(context):
        def is_wanted(value):
            return value.name == "chosen"

        states = context.solve(max, False, seed=is_wanted, direction="backward", control_edges=True)
        context.report(None, [value.name for value in context.graph.inputs if states[value]])

    registry.add_analysis("live", live)
    assert onnxray.analyze(parse_model(LAYERS), passes=["live"], registry=registry).details["live"] == ["x", "c"]


def test_parts_that_are_kept_too_long_refuse(registry):
    kept = []
    registry.add_analysis("keep", lambda context: kept.extend([context, *context.nodes()]))
    onnxray.analyze(CHAIN, passes=["keep"], registry=registry)
    for use in (lambda: kept[1].op_type, lambda: kept[0].graph, lambda: kept[0].report(None, 1)):
        with pytest.raises(onnxray.Error, match="only until"):
            use()


def test_a_bug_in_a_pass_is_raised_as_it_is(registry):
    registry.add_analysis("bug", lambda context: context.solve(lambda a, b: a / 0, 0) and None)
    with pytest.raises(ZeroDivisionError):
        onnxray.analyze(CHAIN, passes=["bug"], registry=registry)


def test_standard_traits_reach_the_analyses_and_cpp_reads_plain_ones(registry):
    def same(node):
        node.set_output(0, node.input(0).type)

    registry.add_operator("my", "Mix", shape=same, traits={"may_overwrite": [1]})
    registry.attach("my", "Mix", "onnxray.commutative", True)
    registry.add_pattern("unmix", "my.Mix(Neg(a), b)", "Sub(b, a)")
    model = parse_model("g (float[3] x) => (y) { a = Abs(x)  b = Neg(x)  y = my.Mix(a, b) }")
    assert onnxray.analyze(model, registry=registry).nodes[2].inplace_reuse == ((0, 1, "equal"),)
    prepared = onnxray.prepare(model, registry=registry, rewrites=["unmix"])
    assert [node.op_type for node in prepared.model.graph.nodes] == ["Abs", "Sub"]


def test_a_trait_takes_input_0_as_any_other_number(registry):
    def same(node):
        node.set_output(0, node.input(0).type)

    registry.add_operator("my", "Mix", shape=same, traits={"may_overwrite": 0})
    model = parse_model("g (float[3] x) => (y) { a = Abs(x)  b = Neg(x)  y = my.Mix(a, b) }")
    assert onnxray.analyze(model, registry=registry).nodes[2].inplace_reuse == ((0, 0, "equal"),)


def test_a_rewrite_edits_the_graph(registry):
    def simplify(context):
        for node in context.nodes():
            if context.is_op(node, "Neg") and context.is_op(inner := node.inputs[0].producer, "Neg"):
                context.replace(node, inner.inputs[0])
            elif context.is_op(node, "Div") and context.is_constant(node.inputs[1]) and context.may_round(node):
                root = context.add_constant(np.sqrt(1 / node.inputs[1].content), user=node)
                half = context.add_node("Mul", [node.inputs[0], root], before=node)
                context.become(node, "Mul", [half.outputs[0], root])

    registry.add_rewrite("simplify", simplify)
    prepared = onnxray.prepare(CHAIN, registry=registry, rewrites=["simplify"])
    assert [node.op_type for node in prepared.model.graph.nodes] == ["Mul", "Mul"]
    assert prepared.rewrites[0].changes == 2 and run_by_peer(prepared.model) == [[1, 2, -0.5]]


def test_a_pattern_asks_python(registry):
    def reciprocal(match):
        if match["k"].content is None:
            return match.refuse("k varies")
        match.give("r", 1 / match["k"].content)
        return True

    registry.add_pattern("multiply", "Div(x, k)", "Mul(x, $r)", "type(x) == 'float'", reciprocal, default=True)
    prepared = onnxray.prepare(CHAIN, registry=registry)
    assert prepared.model.graph.nodes[-1].op_type == "Mul" and run_by_peer(prepared.model) == [[1, 2, -0.5]]
    varying = parse_model("g (float[3] x, float k) => (y) { y = Div(x, k) }")
    assert onnxray.prepare(varying, registry=registry, explain=["multiply"]).misses["multiply"][0].message == "k varies"


def test_gates_and_drafts(tmp_path):
    (tmp_path / "gate.yaml").write_text("require: {operators: [Neg]}")
    for call in onnxray.analyze, onnxray.prepare:
        with pytest.raises(onnxray.GateError) as raised:
            call(CHAIN, pipeline=tmp_path / "gate.yaml")
        assert [key for key, _ in raised.value.failures] == ["operators"]
    assert onnxray.define(CHAIN) is None
    assert "name: Op" in onnxray.define(parse_model("g (float[3] x) => (y) { y = my.Op(x) }"))


@pytest.mark.parametrize(
    "edit, cause",
    [
        (lambda context, node: context.become(node, "Elu", node.inputs[:1], {"alpha": 0}), "another type"),
        (lambda context, node: context.become(node, "Elu", node.inputs[:1], {"alhpa": 1.0}), 'did you mean "alpha"'),
        (lambda context, node: context.become(node, "Add", node.inputs[:1]), "takes 2 inputs"),
        (lambda context, node: context.set_input(node, 1, context.add_constant(0.0, user=node)), "one element type"),
        (lambda context, node: context.is_op(node, "Rleu"), 'did you mean "Relu"'),
    ],
)
def test_a_rewrite_that_breaks_the_model_is_refused(registry, edit, cause):
    registry.add_rewrite("broken", lambda context: edit(context, context.graph.nodes[-1]))
    with pytest.raises(onnxray.Error, match=cause):
        onnxray.prepare(CHAIN, registry=registry, rewrites=["broken"])
