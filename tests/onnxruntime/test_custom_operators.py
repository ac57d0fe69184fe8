"""The library of fixtures/custom_operators.cpp, against ONNX Runtime running the same file."""

import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from custom_libraries import assert_runs_alike, runtime_outputs

from command import BUILD, first_output, onnxray, onnxray_json, refusal, run_program
from text_model import metadata, shapes

LIBRARY = BUILD / "tests/plugins/libcustom_operators.so"
WITH_LIBRARY = ("--plugin", LIBRARY)
DESCRIBE = 'test.Describe <word = "é", scale = 0.5, numbers = [4, -5], table = int32[2] {6, 7}>'
REPEAT = "g (float[n, 2] x) => (y) { r = test.Repeat <times = 3> (x) y = Neg(r) }"
TRUST = "passes: [shape: {declared_shapes: trust}]"
MATRIX = np.float32([[1, 2], [3, 4]])
VECTOR = np.float32([1, 2])
ONE = np.float32(5)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize(
    ("text", "x"),
    [
        (REPEAT, MATRIX),
        ("g (int64[n, m] x) => (y) { y = test.Repeat <times = 2> (x) }", np.int64([[1, 2**40]])),
        ("g (float[n] x) => (y) { a = test.Extend(x) b = test.ExtendUnruled(a) y = Concat <axis = 0> (a, b) }", VECTOR),
        ("g (float[2] x) => (y) { a = test.ExtendMisruled(x) y = Neg(a) }", VECTOR),
        ("g (float[2] x) => (y) { a = Neg(x) b = test.Poke(a) y = Neg(b) }", VECTOR),
        ("g (float x) => (y, z) { y = test.Sum(x) z = test.Sum(x, y, x) }", ONE),
        ("g (float x) => (y, z, n) { y = test.Shift(x) z, n = test.Shift(x, y) }", ONE),
        ("g (float x) => (float y, int64 z) { y, z = test.Split(x) }", ONE),
        ("g (float[2] x) => (y, z) { y = test.Copy(x) i = Cast <to = 6> (x) z = test.Copy(i) }", VECTOR),
        (f"g (string[2] x) => (y) <int64 w = {{9}}> {{ y = {DESCRIBE} (x, w) }}", np.array(["", "ß"], object)),
        (
            f"g (string[1] x) => (y) {{ w = Constant <value_int = 8> () y = {DESCRIBE} (x, w) }}",
            np.array(["a"], object),
        ),
        (f"g (string[n] x) => (y) {{ w = Size(x) y = {DESCRIBE} (x, w) }}", np.array(["a"], object)),
        (
            """g (float[2] x) => (y) <int64 n = {2}> { y = Loop(n, , x) <body = b (int64 i, bool go, float[?] p) =>
              (bool more, float[?] q) { more = Identity(go) q = test.Extend(p) }> }""",
            VECTOR,
        ),
    ],
)
def test_a_run_gives_what_onnx_runtime_gives(text, x, backend, model_file):
    assert_runs_alike(model_file(text), LIBRARY, {"x": np.asarray(x)}, "--backend", backend)


def test_opsets_are_read_as_onnx_runtime_reads_them(model_file):
    graph = '<ir_version: 10, opset_import: ["test" : {}]> g (float[2] x) => (y) {{ y = test.Version(x) }}'.format
    for opset in (2, 3):
        assert_runs_alike(model_file(graph(opset)), LIBRARY, {"x": VECTOR})
    with pytest.raises(Exception, match="Version"):
        runtime_outputs(model_file(graph(1)), LIBRARY, {"x": VECTOR})
    assert "test:Version" in refusal("run", model_file(graph(1)), *WITH_LIBRARY)


def type_of_y(path, *words):
    return onnxray_json("analyze", path, *WITH_LIBRARY, *words)["values"]["y"]["type"]


def test_a_shape_function_passes_symbols_on(model_file):
    path = model_file(REPEAT)
    assert type_of_y(path) == "float[n, 6]"
    assert 'that "libcustom_operators.so" gives for test:Repeat are not proved' in (
        onnxray("analyze", path, *WITH_LIBRARY).stderr
    )


def test_a_shape_function_for_numbers_is_not_believed_for_symbols(model_file):
    path = model_file("g (float[n] x) => (y) { y = test.Extend(x) }")
    assert re.fullmatch(r"float\[extend\w*\]", type_of_y(path))
    assert "binding them may help" in onnxray("why", path, "y", *WITH_LIBRARY).stdout
    assert type_of_y(path, "--dim", "n=4") == "float[7]"


def test_without_a_shape_function_the_type_is_known_and_declarations_serve(model_file):
    graph = "g (float[n] x) => (y) <{}> {{ a = test.ExtendUnruled(x) y = Neg(a) }}".format
    assert type_of_y(model_file(graph(""))) == "float[...]"
    assert type_of_y(model_file(graph("float[9] a"))) == "float[9]"


MISRULED = "g (float[2] x) => (y, s) { a = test.ExtendMisruled(x) b = Neg(a) y = Abs(b) s = Shape(b) }"


@pytest.mark.parametrize("command", ["analyze", "prepare"])
def test_a_wrong_shape_function_reaches_no_written_model(command, model_file, tmp_path):
    onnxray(command, model_file(MISRULED), "-o", tmp_path / "out.onnx", *WITH_LIBRARY)
    written = onnx.load(tmp_path / "out.onnx")
    assert [shapes(written).get(name) for name in "aby"] == [None] * 3
    assert "Shape" in [node.op_type for node in written.graph.node]


def test_a_wrong_shape_function_spoils_no_run_and_verify_finds_it(model_file, tmp_path):
    path = model_file(MISRULED)
    assert onnxray_json("run", path, *WITH_LIBRARY, "-i", "x=1,2")["outputs"][1]["data"] == [5]
    (tmp_path / "trust.yaml").write_text(TRUST)
    message = refusal("verify", path, *WITH_LIBRARY, "--pipeline", tmp_path / "trust.yaml")
    assert '"a" is float[2], but it is float[5]' in message


def test_a_pipeline_names_the_library_and_may_trust_it(model_file, tmp_path):
    (tmp_path / "p.yaml").write_text(f"plugins: [{LIBRARY}]\n{TRUST}")
    assert "all hold" in onnxray("verify", model_file(REPEAT), "--pipeline", tmp_path / "p.yaml").stdout
    done = onnxray("analyze", model_file(REPEAT), "-o", tmp_path / "out.onnx", "--pipeline", tmp_path / "p.yaml")
    assert done.stderr == "" and shapes(onnx.load(tmp_path / "out.onnx"))["r"] == ["n", 6]
    assert runtime_outputs(tmp_path / "out.onnx", LIBRARY, {"x": MATRIX})[0].shape == (2, 6)


def test_no_trait_is_made_up(annotated):
    model = annotated("g () => (y) <float[1] c = {1}> { a = test.Copy(c) y = test.Copy(a) }", *WITH_LIBRARY)
    keys = {key for node in model.graph.node for key in metadata(node)}
    assert keys and not keys & {"onnx_light.constant", "onnx_light.inplace_reuse"}


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ("y = test.Repeat <times = 2> (x)", "Repeat takes a matrix"),
        ("y = test.Repeat(x)", 'the node has no attribute "times"'),
        ("y = test.Repeat <times = 2.0> (x)", 'the attribute "times" has another type'),
        ("b = Cast <to = 9> (x) y = test.Repeat(b)", "for (bool) and 1 output"),
        ("y = test.Shift(x, x, x)", "it has (optional float, optional float) -> (optional float, optional int64)"),
        ("y = test.Copy()", "it has (any) -> (any)"),
        ("y = test.MakeOptions(x)", "calls CreateRunOptions of ONNX Runtime, which onnxray does not provide"),
        ("y = test.GetEditor(x)", "calls GetModelEditorApi of ONNX Runtime"),
        ("y = test.CallNewer(x)", "calls a function from after version 1."),
        ("y = test.Idle(x)", "the kernel gave"),
        ("y = test.ExtendOnGpu(x)", "kernel"),
    ],
)
def test_a_failure_names_the_node(nodes, words, model_file):
    message = refusal("run", model_file(f"g (float[2] x) => (y) {{ {nodes} }}"), *WITH_LIBRARY, "-i", "x=1,2")
    assert words in message and re.search(r"node \d", message)


def test_the_library_is_listed_and_other_files_are_still_refused(tmp_path):
    assert onnxray_json("plugins", *WITH_LIBRARY)["plugins"][-1]["name"] == LIBRARY.name
    assert "no onnxray plugin" in refusal("plugins", "--plugin", BUILD / "lib/libonnxray.so")
    (tmp_path / "cut.so").write_bytes(LIBRARY.read_bytes()[:20000])
    assert "truncated" in refusal("plugins", "--plugin", tmp_path / "cut.so")


def test_a_library_that_is_linked_with_onnx_runtime_calls_onnxray(model_file, tmp_path):
    (runtime,) = (Path(onnxruntime.__file__).parent / "capi").glob("libonnxruntime.so.*")
    (tmp_path / "libonnxruntime.so.1").symlink_to(runtime)
    headers = re.search(r"ONNXRAY_ONNXRUNTIME_INCLUDE_DIR:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    source = Path(__file__).parent / "fixtures/custom_operators.cpp"
    flags = ["-std=c++20", "-shared", "-fPIC", "-DLINKS_ONNXRUNTIME", f"-I{headers}", "-Wl,-rpath,$ORIGIN"]
    run_program("c++", *flags, source, runtime, "-o", tmp_path / "linked.so")
    path = model_file(REPEAT)
    found = first_output(path, "--plugin", tmp_path / "linked.so", "-i", "x=1,2,3,4")
    assert found == runtime_outputs(path, LIBRARY, {"x": MATRIX})[0].tolist()
