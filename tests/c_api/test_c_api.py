import ctypes as c
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from c_binding import (
    FUNCTIONS,
    Failure,
    Requirement,
    SessionOptions,
    String,
    Tensor,
    Type,
    call,
    get,
    handle,
    library,
    run,
    texts,
)

from command import BUILD, ROOT, fixture_plugin, onnxray, onnxray_json, run_program
from sample_models import SCALED_LINEAR
from text_model import parse_model

PAIRS = """g (float[n, 3] x) => (y, items) <int64[2] pairs = {-1, 2}> {
  same = Identity(x)
  y = Reshape(same, pairs)
  items = SplitToSequence(y)
}"""
X = np.arange(6, dtype=np.float32).reshape(2, 3)
TWOS = np.full(6, 2, np.uint8)


@pytest.fixture
def context():
    return handle("context_create")


@pytest.fixture
def path(model_file):
    return model_file(PAIRS)


@pytest.fixture
def model(context, path):
    return handle("model_load", context, path)


@pytest.fixture
def session(context, model):
    return handle("session_create", context, model, None)


def type_of(analysis, name):
    found = get(Type, "analysis_type", analysis, String.of(name))
    rank = max(found.rank, 0)
    return str(found.text), found.element_type, found.rank, found.sizes[:rank], [str(dim) for dim in found.dims[:rank]]


def output(outputs, index=0):
    return get(Tensor, "outputs_tensor", outputs, index).array()


def test_the_library_exports_what_the_header_declares():
    symbols = run_program("nm", "-D", "--defined-only", "--format=just-symbols", BUILD / "lib/libonnxray.so").split()
    assert {symbol.removeprefix("onnxray_") for symbol in symbols if symbol.startswith("onnxray_")} - {"plugin"} == set(
        FUNCTIONS
    )
    assert library.onnxray_version().decode() in onnxray("--version").stdout


def test_queries(context, model, path):
    assert (texts("model_inputs", model), texts("model_outputs", model)) == (["x"], ["y", "items"])
    analysis = handle("analyze", context, model)
    assert type_of(analysis, "same") == ("float[n, 3]", 1, 2, [-1, 3], ["n", "3"])
    assert type_of(analysis, "items") == ("seq(float[1, 2])", 0, -1, [], [])
    requirements, count = c.POINTER(Requirement)(), c.c_size_t()
    call("analysis_requirements", analysis, c.byref(requirements), c.byref(count))
    assert [(str(each.condition), str(each.place)) for each in requirements[: count.value]] == [
        ("n % 2 == 0", "node 1 (Reshape)")
    ]
    assert json.loads(str(get(String, "analysis_json", analysis))) == onnxray_json("analyze", path)
    with pytest.raises(Failure, match='did you mean "same"'):
        type_of(analysis, "sane")


def test_operator_files_plugins_and_warnings(context):
    model = handle("model_load", context, SCALED_LINEAR)
    before = handle("analyze", context, model)
    call("context_load_operators", context, ROOT / "examples/scaled_linear/operator.yaml")
    after = handle("analyze", context, model)
    assert "no shape rule for com.example:ScaledLinear" in texts("analysis_warnings", before)[0]
    assert texts("analysis_warnings", after) == [] and type_of(after, "Y")[0] == "float[N, 3]"
    with pytest.raises(Failure, match="rebuild the plugin"):
        call("context_load_plugin", context, fixture_plugin("mismatched"))


def test_a_stated_dimension_wins_over_a_pipelines(context, model, tmp_path):
    (tmp_path / "p.yaml").write_text("dims: {n: 2}")
    call("context_load_pipeline", context, tmp_path / "p.yaml")
    assert type_of(handle("analyze", context, model), "y")[3] == [3, 2]
    call("context_set_dim", context, String.of("n"), 4, 4)
    call("context_load_pipeline", context, tmp_path / "p.yaml")
    assert type_of(handle("analyze", context, model), "y")[3] == [6, 2]
    with pytest.raises(Failure, match='input "x"'):
        run(handle("session_create", context, model, None), Tensor.of("x", X))


def test_a_pipeline_that_is_refused_leaves_nothing(context, tmp_path):
    operators = ROOT / "examples/scaled_linear/operator.yaml"
    (tmp_path / "p.yaml").write_text(f"operators: [{operators}]\npasses: [shap]")
    with pytest.raises(Failure, match='did you mean "shape"') as failure:
        call("context_load_pipeline", context, tmp_path / "p.yaml")
    assert failure.value.args[1].endswith("p.yaml:2")
    assert texts("analysis_warnings", handle("analyze", context, handle("model_load", context, SCALED_LINEAR)))


@pytest.mark.parametrize("function", ["analyze", "annotate", "prepare"])
def test_a_gate_lists_all_that_fails(function, context, model, tmp_path):
    (tmp_path / "p.yaml").write_text("require: {operators: [Identity, Reshape, SplitToSequence]}")
    call("context_load_pipeline", context, tmp_path / "p.yaml")
    assert handle(function, context, model)
    (tmp_path / "p.yaml").write_text("require: {operators: [Identity]}")
    call("context_load_pipeline", context, tmp_path / "p.yaml")
    with pytest.raises(Failure) as failure:
        handle(function, context, model)
    assert all(words in failure.value.args[0] for words in ("require operators", "Reshape", "SplitToSequence"))


def test_a_pipeline_without_shapes(context, model, tmp_path):
    (tmp_path / "p.yaml").write_text("passes: []")
    call("context_load_pipeline", context, tmp_path / "p.yaml")
    with pytest.raises(Failure, match='lacks the pass "shape"'):
        type_of(handle("analyze", context, model), "y")


@pytest.mark.parametrize(("function", "command"), [("annotate", "analyze"), ("prepare", "prepare")])
def test_written_models_are_the_commands(function, command, context, model, path, tmp_path):
    call("model_save", handle(function, context, model), tmp_path / "ours.onnx")
    call("model_save", model, tmp_path / "original.onnx")
    onnxray(command, path, "-o", tmp_path / "commands.onnx")
    assert onnx.load(tmp_path / "ours.onnx") == onnx.load(tmp_path / "commands.onnx") != onnx.load(path)
    assert onnx.load(tmp_path / "original.onnx") == onnx.load(path)


def test_handles_outlive_those_that_made_them(context, model, session, path):
    analysis = handle("analyze", context, model)
    call("context_free", context)
    call("model_free", model)
    outputs = run(session, Tensor.of("x", X))
    call("session_free", session)
    expected = onnxruntime.InferenceSession(path).run(None, {"x": X})
    np.testing.assert_array_equal(output(outputs), expected[0], strict=True)
    assert json.loads(str(get(String, "outputs_json", outputs, 1))) == [item.tolist() for item in expected[1]]
    assert type_of(analysis, "x")[0] == "float[n, 3]"
    with pytest.raises(Failure, match="no tensor"):
        output(outputs, 1)
    with pytest.raises(Failure, match="no output 2 among 2"):
        output(outputs, 2)


def test_names_and_strings_may_hold_zeros(context):
    proto = parse_model("g (string[n] x) => (y) { y = Concat <axis = 0> (x, x) }")
    proto.graph.input[0].name = proto.graph.node[0].input[0] = proto.graph.node[0].input[1] = "a\0b"
    content = proto.SerializeToString()
    model = handle("model_from_bytes", context, content, len(content))
    assert texts("model_inputs", model) == ["a\0b"]
    assert type_of(handle("analyze", context, model), "a\0b")[0] == "string[n]"
    session = handle("session_create", context, model, None)
    for strings in (["", "é\0z"], []):
        assert output(run(session, Tensor.of("a\0b", np.array(strings, object)))).tolist() == strings * 2


def test_empty_and_unaligned_inputs_on_several_threads(session):
    unaligned = np.frombuffer(b"_" + X.tobytes(), np.float32, offset=1).reshape(2, 3)
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda x: output(run(session, Tensor.of("x", x))).tolist(), [X, unaligned, X[:0]] * 20))
    assert found == [[[0, 1], [2, 3], [4, 5]], [[0, 1], [2, 3], [4, 5]], []] * 20


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"element_type": 0}, "0 is no element type"),
        ({"element_type": 99}, "99 is no element type"),
        ({"element_type": 6}, "int32"),
        ({"element_type": 9, "byte_count": 6, "data": TWOS.ctypes.data}, "neither 0 nor 1"),
        ({"element_type": 8}, "takes 96 bytes"),
        ({"rank": -1}, "rank is negative"),
        ({"sizes": None}, "sizes is null"),
        ({"sizes": (c.c_int64 * 2)(-2, -3)}, "negative size"),
        ({"sizes": (c.c_int64 * 2)(2**62, 2**62)}, "too many elements"),
        ({"data": None}, "data is null"),
        ({"byte_count": 20}, "takes 24 bytes, but byte_count is 20"),
    ],
)
def test_a_bad_tensor_is_named(fields, words, session):
    tensor = Tensor.of("x", X)
    for field, value in fields.items():
        setattr(tensor, field, value)
    with pytest.raises(Failure, match=words) as failure:
        run(session, tensor)
    assert failure.value.args[1] == 'input "x"'


def test_other_bad_calls(context, model, session, tmp_path):
    x = Tensor.of("x", X)
    options = [c.byref(SessionOptions(b"cpv")), c.byref(SessionOptions(threads=-1))]
    for words, bad_call in {
        "given twice": lambda: run(session, x, x),
        "missing": lambda: run(session),
        'did you mean "x"': lambda: run(session, x, Tensor.of("xx", X)),
        "Reshape": lambda: run(session, Tensor.of("x", X[:1])),
        "absent.onnx": lambda: handle("model_load", context, tmp_path / "absent.onnx"),
        "ONNX": lambda: handle("model_from_bytes", context, b"\xff" * 9, 9),
        "cannot be that long": lambda: handle("model_from_bytes", context, b"", -1),
        "absent/out.onnx": lambda: call("model_save", model, tmp_path / "absent/out.onnx"),
        "3 to 2 is no range": lambda: call("context_set_dim", context, String.of("n"), 3, 2),
        '"cpv" is not installed': lambda: handle("session_create", context, model, options[0]),
        "threads is negative": lambda: handle("session_create", context, model, options[1]),
    }.items():
        with pytest.raises(Failure, match=words):
            bad_call()


def test_each_null_argument_is_an_error(context, model, session, path, tmp_path):
    (tmp_path / "p.yaml").write_text("{}")
    content, x = path.read_bytes(), Tensor.of("x", X)
    good = {"context": context, "model": model, "session": session, "path": path, "options": None, "index": 0}
    good |= {"analysis": handle("analyze", context, model), "outputs": run(session, x), "inputs": c.byref(x)}
    good |= {"input_count": 1, "bytes": content, "size": len(content), "low": 0, "high": 9}
    good |= {"name": String.of("n"), "value": String.of("x")}
    tried = 0
    for function, parameters in FUNCTIONS.items():
        if function.endswith("_free"):
            call(function, None)
        if function.startswith("error_") or function.endswith("_free"):
            continue
        names = [parameter.split()[-1] for parameter in parameters]
        gives_handle = bool(parameters) and "**" in parameters[-1]
        for nulled, parameter in enumerate(parameters):
            if names[nulled] == "options" or not ("*" in parameter or "onnxray_string" in parameter):
                continue
            result = (c.c_char * 128)(*b"x" * 128)
            arguments = [
                result if "**" in each else good.get(name, result) for each, name in zip(parameters, names, strict=True)
            ]
            arguments[nulled] = None if "*" in parameter else String(None, 1)
            with pytest.raises(Failure, match=f"onnxray_{function}: .* is null"):
                call(function, *arguments)
            assert not gives_handle or arguments[-1] is None or result.raw[:8] == bytes(8)
            tried += 1
    assert tried > 50
    assert library.onnxray_error_text(None) == library.onnxray_error_place(None) == b""
