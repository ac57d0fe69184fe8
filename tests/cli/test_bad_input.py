import numpy as np
import onnx
import onnxruntime
import pytest

from command import onnxray, refusal
from sample_models import FIVE_ANALYSES

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 12345\n"


@pytest.mark.parametrize(
    "content, cause",
    [
        (FIVE_ANALYSES.read_bytes()[:100], "truncated"),
        (b"<html>Not found</html>", "ONNX"),
        (b"", "empty"),
        (LFS_POINTER, "Git LFS"),
    ],
    ids=["truncated", "html", "empty", "lfs"],
)
def test_a_file_that_is_no_model_is_named_with_the_cause(tmp_path, content, cause):
    path = tmp_path / "model.onnx"
    path.write_bytes(content)
    message = refusal("analyze", path, "-o", tmp_path / "out.onnx")
    assert cause in message.partition(f"{path}:")[2]
    assert list(tmp_path.iterdir()) == [path]


PAGE = b"\n<!DOCTYPE html>\n<html>\n<body>Sign in</body></html>"


@pytest.mark.parametrize("content, cause", [(LFS_POINTER, "a Git LFS pointer"), (PAGE, "a web page")])
def test_a_failed_download_is_taken_for_no_data(model_file, tmp_path, content, cause):
    path = model_file("g (float[1, 3] x) => (y) { y = Add(x, w) }")
    model = onnx.load(path)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(3, np.float32), "w"))
    onnx.save(model, path, save_as_external_data=True, location="w.bin", size_threshold=0)
    for name in "x.npy", "x.npz", "x.png", "x.wav", "x.csv", "x.json", "x.pb":
        (tmp_path / name).write_bytes(content)
        assert cause in refusal("run", path, "-i", tmp_path / name)
    assert cause in refusal("run", path, "--labels", tmp_path / "x.csv")
    (tmp_path / "w.bin").write_bytes(content)
    assert f'"w.bin" is {cause}' in refusal("run", path)


def test_text_may_be_a_web_page_but_no_pointer(model_file, tmp_path):
    words = ["run", model_file("g (string[n] x) => (y) { y = Identity(x) }"), "-i", tmp_path / "x.txt"]
    (tmp_path / "x.txt").write_bytes(PAGE)
    assert "Sign in" in onnxray(*words).stdout
    (tmp_path / "x.txt").write_bytes(LFS_POINTER)
    assert "a Git LFS pointer" in refusal(*words)


@pytest.mark.parametrize("path", [r"C:\Users\op.yaml", r"..\op.yaml"])
def test_a_backslash_in_double_quotes_is_named(tmp_path, path):
    (tmp_path / "pipeline.yaml").write_text(f'operators: ["{path}"]')
    assert "a backslash" in refusal("plugins", "--pipeline", tmp_path / "pipeline.yaml")


def test_onnx_runtimes_own_format_is_named(tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "model.ort")
    onnxruntime.InferenceSession(FIVE_ANALYSES, options)
    assert "own .ort format" in refusal("run", tmp_path / "model.ort")


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    assert "absent.onnx" in refusal("analyze", tmp_path / "absent.onnx")
    assert str(tmp_path) in refusal("analyze", tmp_path)
    assert "nowhere" in refusal("analyze", FIVE_ANALYSES, "-o", tmp_path / "nowhere/out.onnx")


@pytest.mark.parametrize(
    "nodes, words",
    [
        ("[one] a = Add(X, Y) [two] Y = Relu(a)", ["cycle", "one", "two"]),
        ("[reader] Y = Add(X, ghost)", ["reader", '"ghost"']),
        ("Y = Relu(X) [again] Y = Neg(X)", ["again", '"Y"']),
        ("t = Transpose(X) [sum] Y = Add(X, t)", ['"sum"', "2", "3"]),
    ],
    ids=["cycle", "undefined", "twice-defined", "shapes"],
)
def test_a_wrong_graph_is_refused_at_its_node(model_file, tmp_path, nodes, words):
    output = tmp_path / "out.onnx"
    output.write_text("earlier")
    message = refusal("analyze", model_file(f"g (float[2, 3] X) => (Y) {{ {nodes} }}"), "-o", output)
    assert all(word in message.rpartition(".onnx")[2] for word in words), message
    assert output.read_text() == "earlier"


def test_nodes_out_of_order_only_warn(model_file):
    done = onnxray("analyze", model_file("g (float[2] X) => (Y) { Y = Neg(a) a = Relu(X) }"))
    assert "warning: " in done.stderr and "order" in done.stderr
    assert "2 of 2 values exact" in done.stdout


@pytest.mark.parametrize(
    "text, line, cause",
    [
        ("dims: {}\npases: [shape]", 2, 'unknown key "pases"; did you mean "passes"?'),
        ("passes:\n  - shape\n  - inplaec", 3, 'unknown pass "inplaec"; did you mean "inplace"?'),
        ("passes:\n  - shape:\n      unknown_operator: warn", 3, 'did you mean "unknown_operators"?'),
        ("passes:\n  - shape: {unknown_operators: eror}", 2, 'did you mean "error"?'),
        ("passes:\n  - inplace: {overwrite_inputs: maybe}", 2, "true or false"),
        ("passes:\n  - shape:\n    unknown_operators: warn", 3, "indent"),
        ("passes: [shape, shape]", 1, "twice"),
        ("dims:\n  seq: 5:1", 2, "empty"),
        ("dims: {a: 1}\ndims: {b: 2}", 2, "twice"),
        ("passes: [shape]\n---\npasses: []", 3, "second YAML document"),
        ("passes: [shape", 1, "not valid YAML"),
        ("\nplugins: [absent.so]", 2, "absent.so"),
        ("operators: [absent.yaml]", 1, "absent.yaml"),
        ("passes: " + "[" * 5000, 1, ""),
        ("passes: &all [*all]", 1, "aliases stand for more"),
        ("```yaml\npasses: [shape]\n```", 1, "Markdown"),
        ("dims:\n  a:\u00a01\n  b: 2", 3, "no-break space"),
        ("dims:\n\ta: 1", 2, "tabs"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_in_a_pipeline_has_its_line(tmp_path, text, line, cause):
    pipeline = tmp_path / "pipeline.yaml"
    pipeline.write_text(text)
    message = refusal("analyze", FIVE_ANALYSES, "--pipeline", pipeline)
    assert f"{pipeline}:{line}" in message and cause in message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"], ids=["lf", "crlf", "cr"])
def test_a_pipeline_is_read_however_it_was_saved(model_file, tmp_path, encoding, newline):
    pipeline = tmp_path / "pipeline.yaml"
    pipeline.write_text("# größe\ndims:\n  n: 5\n\npasses:\n  - 'shape'\n", encoding, newline=newline)
    path = model_file("g (float[n] X) => (Y) { Y = Relu(X) }")
    assert "Relu(X)  float[5]\n" in onnxray("analyze", path, "--pipeline", pipeline).stdout


@pytest.mark.parametrize(
    "words, cause",
    [
        ([], "no command"),
        (["analyse", "m"], 'did you mean "analyze"'),
        (["analyze"], "MODEL"),
        (["analyze", "m", "--jsno"], 'did you mean "--json"'),
        (["analyze", "m", "--dim", "seq"], "NAME=SIZE"),
        (["analyze", "m", "--dim", "seq=-1"], "--dim seq"),
        (["analyze", "m", "--format", "png"], "--format"),
        (["analyze", "m", "--format", "dot", "--json"], "exclude"),
        (["analyze", "m", "--format", "svg", "-o", "m.onnx"], "names a model"),
        (["analyze", "m", "n", "-o", "out"], "several"),
        (["info", "m", "n"], 'unexpected argument "n"'),
        (["report", "m"], "--output"),
        (["why", "m"], "VALUE"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_wrong_usage_has_status_2(words, cause):
    done = onnxray(*words, status=2)
    assert cause in done.stderr and done.stdout == ""
