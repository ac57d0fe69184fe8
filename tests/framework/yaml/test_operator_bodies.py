"""Operators that are spelled out in ONNX, and their OpenCL kernels."""

import shutil

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from command import ROOT, first_output, onnxray, onnxray_json, refusal
from installed_devices import needs_device

VENDORS = ROOT / "examples/vendor_operators"
BACKENDS = ["reference", "cpu", pytest.param("opencl", marks=needs_device)]


@pytest.fixture
def files(tmp_path):
    """files(name=text, ...) writes them, and gives the arguments that load the first."""

    def write(**texts):
        names = [name.replace("_", ".") for name in texts]
        for name, text in zip(names, texts.values(), strict=True):
            (tmp_path / name).write_text(text)
        (tmp_path / "pipeline.yaml").write_text(f"operators: [{names[0]}]")
        return "--pipeline", tmp_path / "pipeline.yaml"

    return write


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_a_function_runs_from_its_library(backend):
    words = ["--pipeline", VENDORS / "pipeline.yaml", "--backend", backend, "-i", "X=-1,0,2"]
    x = np.array([-1, 0, 2])
    found = first_output(VENDORS / "function_user.onnx", *words)
    np.testing.assert_allclose(found, x / (1 + np.exp(-x)), rtol=1e-6)


@pytest.mark.parametrize("backend", BACKENDS)
def test_quant_is_what_qonnx_specifies(backend):
    model = onnx.load(VENDORS / "quant.onnx")
    known = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    x = np.float32([[0.33, -2, 0.51, 9]])
    inputs = np.round(np.clip(x / known["s"], -8, 7)) * known["s"]
    weights = np.round(np.clip(known["W"] / known["ws"], -7, 7)) * known["ws"]
    words = ["--pipeline", VENDORS / "pipeline.yaml", "--backend", backend, "-i", "x=0.33,-2,0.51,9"]
    found = first_output(VENDORS / "quant.onnx", *words)
    np.testing.assert_allclose(found, inputs @ weights.T, rtol=1e-5)


@needs_device
@pytest.mark.parametrize(
    "example, model, source, right, wrong",
    [
        ("vendor_operators", "quant", "quant.cl", "levels / 2 - 1", "levels / 2"),
        ("vendor_operators", "quant", "quant.cl", "scale[at];\n}", "scale[0];\n}"),
        ("swish", "function_user", "swish.cl", "exp(-x[i])", "exp(x[i])"),
        ("swish", "function_user", "swish.cl", "get_global_id(0)", "get_global_id(0) % 1024"),
    ],
)
def test_verify_catches_a_planted_fault(tmp_path, example, model, source, right, wrong):
    copy = shutil.copytree(ROOT / "examples" / example, tmp_path / "copy")
    loading = ["--operators", copy / "swish.yaml"] if example == "swish" else ["--pipeline", copy / "pipeline.yaml"]
    words = ["verify", VENDORS / f"{model}.onnx", *loading]
    assert "warning" not in onnxray(*words).stderr
    (copy / source).write_text((copy / source).read_text().replace(right, wrong))
    message = refusal(*words)
    assert "error: node " in message and "differs from the reference in output 0" in message


@needs_device
@pytest.mark.parametrize(
    "parameters, cause",
    [
        ("global const float* x, global float* y, float n, float k", "`float n`, is given a long"),
        ("global const float* x, global float* y, int n, float k", "`int n`, is given a long"),
        ("global const float* x, global float* y, long n, int k", "`int k`, is given a float"),
        ("global const int* x, global float* y, long n, float k", "x`, is given a tensor of float"),
        ("global float* x, global const float* y, long n, float k", "y`, is given an output"),
        ("long x, global float* y, long n, float k", "`long x`, is given a tensor"),
        ("global const float* x, global float* y, global long* n, float k", "n`, is given a long"),
        ("global const float* x, global float* y, long n", "has 3 parameters, but is given 4"),
    ],
)
def test_arguments_are_checked_against_the_kernel(model_file, files, parameters, cause):
    definition = """{domain: my, name: Op, attributes: {k: float}, inputs: {x: "T[n]"}, outputs: {y: "T[n]"},
        opencl: {source: op.cl, kernel: op, global: [n], arguments: [x, y, n, k]}}"""
    words = files(op_yaml=definition, op_cl=f"kernel void op({parameters}) {{}}")
    path = model_file("g (float[2] x) => (y) { y = my.Op <k = 2.0> (x) }")
    for _ in "compiled", "cached":
        assert cause in refusal("run", path, *words, "--backend", "opencl", "-i", "x=1,2")


@needs_device
def test_lists_choices_and_omitted_inputs_reach_the_kernel(model_file, files):
    definition = """{domain: my, name: Op, inputs: {x: "float[n]", b: "float[]?"}, outputs: {y: "float[n - pads[1]]"},
        attributes: {pads: ints, mode: {type: string, choices: [low, high]}},
        opencl: {source: op.cl, kernel: op, global: ["n - pads[1]"], arguments: [x, b, y, pads, mode, "2*pads[0]"]}}"""
    source = """kernel void op(global const float* x, global const float* b, global float* y, global const long* pads,
        long mode, long twice) {
      y[get_global_id(0)] = x[get_global_id(0) + pads[1]] + (b ? *b : 0) + 10 * mode + twice; }"""
    path = model_file('g (float[3] x) => (y) { y = my.Op <pads = [50, 1], mode = "high"> (x) }')
    found = onnxray_json("run", path, *files(op_yaml=definition, op_cl=source), "--backend", "opencl", "-i", "x=1,2,3")
    assert found["outputs"][0]["data"] == [112, 113]


@needs_device
def test_a_kernel_cannot_change_its_input(model_file, files):
    definition = """{domain: my, name: Op, inputs: {x: "T[n]"}, outputs: {y: "T[n]"},
        opencl: {source: op.cl, kernel: op, global: [n], arguments: [x, y]}}"""
    source = "kernel void op(global T* x, global T* y) { y[get_global_id(0)] = x[get_global_id(0)]++; }"
    path = model_file("g (float[2] x) => (y) { a = Neg(x)  b = my.Op(a)  y = Add(a, b) }")
    found = onnxray_json("run", path, *files(op_yaml=definition, op_cl=source), "--backend", "opencl", "-i", "x=1,2")
    assert found["outputs"][0]["data"] == [-2, -4]


LIBRARY = """<domain: "my", opset_import: ["" : 18, "my" : 1]>
Rows <axis: int = 0> (x, k) => (y, where) { t = my.Twice <axis: int = @axis> (x)  y = Tile(t, k)  where = NonZero(x) }
<domain: "my", opset_import: ["" : 18]>
Twice <axis> (x) => (y) { y = Concat <axis: int = @axis> (x, x) }
<domain: "my", opset_import: ["" : 18]>
Noise (x) => (y) { y = RandomUniformLike(x) }
"""


def test_a_body_gives_shapes_with_attributes_calls_and_contents(model_file, files):
    path = model_file("""g (float[n, m] x) => (y, z, w) <int64[2] k = {1, 3}, float[1] c = {1}> {
        y, where = my.Rows(x, k)  z = my.Rows <axis = 1> (x, k)  w = my.Noise(c)  v = my.Twice <axis = 0> (c) }""")
    words = files(library_onnxtxt=LIBRARY)
    values = onnxray_json("analyze", path, *words)["values"]
    assert [values[name]["type"] for name in "yz"] == ["float[2*n, 3*m]", "float[n, 6*m]"]
    assert values["v"]["constant"] and not values["w"]["constant"]
    assert "all hold" in onnxray("verify", path, *words).stdout


def test_what_a_body_demands_is_a_requirement_of_its_node(model_file, files):
    words = files(op_yaml="{domain: my, name: Op, body: 'f (a, b) => (y) { y = MatMul(a, b) }'}")
    found = onnxray_json(
        "analyze", model_file("g (float[n, k] x, float[4, 2] w) => (y) { [op] y = my.Op(x, w) }"), *words
    )
    assert [(item["condition"], item["node"]) for item in found["requirements"]] == [("k == 4", "op")]
    message = refusal("analyze", model_file("g (float[1, 3] x, float[4, 2] w) => (y) { [op] y = my.Op(x, w) }"), *words)
    assert '"op"' in message and "in the function, at node 0 (MatMul)" in message


@pytest.mark.parametrize("output, cause", [("T[2*n]", "gives float[n]"), ("int64[n]", "the body gives")])
def test_stated_shapes_must_agree_with_the_body(model_file, files, output, cause):
    words = files(op_yaml=f"domain: my\nname: Op\ninputs:\n  x: T[n]\noutputs:\n  y: {output}\nbody: y = Neg(x)")
    assert cause in refusal("analyze", model_file("g (float[n] x) => (y) { y = my.Op(x) }"), *words)


def test_a_body_that_loops_is_not_run_by_analysis(model_file, files):
    body = """f (n, x) => (y) { y = Loop(n, , x) <body = b (int64 i, bool c, v) => (c, w) { w = Neg(v) }> }"""
    words = files(op_yaml="{domain: my, name: Op, body: op.onnxtxt}", op_onnxtxt=body)
    path = model_file("g () => (y) <int64 n = {4611686018427387904}, float[1] x = {1}> { y = my.Op(n, x) }")
    assert onnxray_json("analyze", path, *words)["values"]["y"]["type"] == "float[1]"
    onnxray("prepare", path, *words, "-o", path)


def test_a_long_chain_of_bodies_is_refused(model_file, files):
    entry = "- {{domain: my, name: Op{}, body: 'f (x) => (y) {{ y = {}(x) }}'}}\n"
    words = files(op_yaml="".join(entry.format(i, f"my.Op{i - 1}" if i else "Neg") for i in range(60)))
    assert "nested too deeply" in refusal("analyze", model_file("g (float[1] x) => (y) { y = my.Op59(x) }"), *words)


@pytest.mark.parametrize(
    "literal",
    ["float16[2] {15360, 49152}", "bfloat16 {16256}", "float8e4m3fn[1] {56}", "int4[3] {241, 2}", "uint8[1] {200}"],
)
def test_a_constant_in_text_means_what_it_does_to_onnx(model_file, files, literal):
    node = f"c = Constant <value = {literal}> ()"
    words = files(op_onnxtxt=f'<domain: "my"> Op () => (y) {{ {node} y = Cast <to = 1> (c) }}')
    found = first_output(model_file("g () => (y) { y = my.Op() }"), *words)
    assert found == numpy_helper.to_array(onnx.parser.parse_node(node).attribute[0].t).astype(float).tolist()


def test_a_constant_with_a_decimal_point_is_a_value(model_file, files):
    words = files(op_onnxtxt='<domain: "my"> Op () => (y) { y = Constant <value = float16[2] {0.5, 2}> () }')
    assert first_output(model_file("g () => (y) { y = my.Op() }"), *words) == [0.5, 2]


def test_an_opset_in_text_does_not_wrap_around(files):
    words = files(op_onnxtxt=f'<domain: "my", opset_import: ["" : {2**32 + 21}]> Op (x) => (y) {{ y = Neg(x) }}')
    assert "expected a version" in refusal("plugins", *words)
