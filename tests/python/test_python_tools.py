"""verify, why, fit, comparing, the data readers, diagrams and the report."""

import json
import wave

import numpy as np
import onnx
import pytest
from PIL import Image

import onnxray
from command import onnxray as command
from command import onnxray_json
from text_model import parse_model

DOUBLED = parse_model("g (float[n, 2] x) => (y) { t = Transpose(x) y = Add(t, t) }")


def identity(declaration):
    return parse_model(f"g ({declaration} x) => (y) {{ y = Identity(x) }}")


def test_verify_passes_true_claims_and_names_a_false_one():
    sound = onnxray.verify(onnxray.analyze(DOUBLED).model, inputs={"x": [[1, 2]] * 7}, runs=0)
    assert sound and sound.runs == ("x: float[7, 2]",) and sound.checked.kernels == 2
    wrong = onnxray.verify(parse_model("g (float[n, 2] x) => (y) <float[n, 2] t> { t = Transpose(x) y = Relu(t) }"))
    assert not wrong
    assert [(fault.place, fault.message) for fault in wrong.faults] == [
        ("node 0 (Transpose)", 'the file says that "t" is float[n, 2], but it is float[2, 1]')
    ]


def test_verify_checks_a_kernel_inside_a_function(registry):
    numbers = iter(range(10**6))
    registry.add_operator(
        "my",
        "Count",
        shape=lambda node: node.set_output(0, "float", [1]),
        kernel=lambda node: [next(numbers)],
        deterministic=True,
    )
    model = parse_model("""<ir_version: 10, opset_import: ["" : 21, "my" : 1, "local" : 1]>
        g (float[1] x) => (y) { y = local.F(x) }
        <domain: "local", opset_import: ["my" : 1]> F (a) => (b) { b = my.Count(a) }""")
    (fault,) = onnxray.verify(model, registry=registry).faults
    assert "Count" in fault.place and "said to be deterministic" in fault.message


def test_verify_raises_if_nothing_runs():
    model = parse_model("g (float[2] x, int64 i) => (y) <int64 far = {9}> { j = Add(i, far) y = Gather(x, j) }")
    with pytest.raises(onnxray.Error, match="refused all random data"):
        onnxray.verify(model)
    assert onnxray.verify(model, inputs={"i": -8})


def test_models_are_compared():
    assert onnxray.compare_models(onnxray.prepare(DOUBLED).model, DOUBLED).values > 1
    square = parse_model("g (float[n, 2] x) => (y) { t = Transpose(x) y = Mul(t, t) }")
    assert onnxray.compare_models(square, DOUBLED, inputs={"x": [[0, 2]]})
    found = onnxray.compare_models(square, DOUBLED, inputs={"x": [[0, 3]]})
    assert not found and str(found.difference) == 'output "y": 1 of 2 elements differ; element 1 is 9, not 6'
    assert not onnxray.compare_models(square, DOUBLED)
    both = parse_model("g (float[n, 2] x) => (y, t) { t = Transpose(x) y = Add(t, t) }")
    assert str(onnxray.compare_models(both, DOUBLED).difference) == "the number of outputs is 2, not 1"


def test_only_outputs_that_rest_on_random_numbers_are_left_out():
    text = """g (float[2] x, bool c) => (noisy, plain) {{
        noisy, plain = If (c) <then_branch = a () => (p, q) {{ p = RandomNormalLike <seed = {}.0> (x) q = {}(x) }},
                               else_branch = b () => (r, s) {{ r = Neg(x) s = Neg(x) }}> }}""".format
    inputs = {"x": [-1, 2], "c": True}
    assert onnxray.compare_models(parse_model(text(1, "Abs")), parse_model(text(2, "Abs")), inputs=inputs).values == 1
    assert not onnxray.compare_models(parse_model(text(1, "Abs")), parse_model(text(1, "Relu")), inputs=inputs)


def test_sessions_are_compared_node_by_node():
    def session(factor):
        registry = onnxray.Registry()
        registry.add_operator(
            "my", "Op", shape=lambda node: node.set_output(0, "float", [2]), kernel=lambda node: factor * node.inputs[0]
        )
        model = parse_model("g (float[2] x) => (y) { a = Neg(x) b = my.Op(a) y = Abs(b) }")
        return onnxray.Session(model, registry=registry, backend="reference")

    assert onnxray.compare_sessions(session(1), session(1), {"x": [1, 2]}).values == 3
    assert onnxray.compare_sessions(session(-1), session(1), {"x": [1, 2]}).difference.place == "node 1 (Op)"
    other = onnxray.Session(parse_model("g (float[2] x) => (z) { z = Relu(x) }"))
    with pytest.raises(onnxray.Error, match="other outputs"):
        onnxray.compare_sessions(other, session(1), {"x": [1, 2]})


def test_difference():
    assert onnxray.difference(np.float32([100, 1.05]), np.float32([100, 1])) is None
    assert "element 1" in onnxray.difference(np.float32([100, 1.05]), np.float32([100, 1]), tolerance=1e-4)
    assert onnxray.difference([np.int8([1])], [np.int8([2])]) == "in item 0, element 0 is 1, not 2"


def test_why():
    (found,) = onnxray.why(DOUBLED, "y")
    assert [(step.value, step.type.shape, step.same_as) for step in found.steps] == [
        ("x", ("n", 2), None),
        ("t", (2, "n"), None),
        ("y", (2, "n"), "t"),
    ]
    assert found.unknown == ()
    (lost,) = onnxray.why(parse_model("g (float[n] x) => (y) { a = my.Op(x) y = Relu(a) }"), "y")[0].unknown
    assert (lost.what, lost.place) == ("the rank", "node 0 (Op)")
    with pytest.raises(onnxray.Error, match='did you mean "t"'):
        onnxray.why(DOUBLED, "T")


def test_fit_finds_the_last_size_within_the_budget():
    found = onnxray.fit(DOUBLED, "n", "1MiB")
    totals = [onnxray.plan(DOUBLED, dims={"n": size}).total_bytes for size in (found.size, found.size + 1)]
    assert totals[0] <= 2**20 < totals[1]
    assert (found.plan.total_bytes, found.next_size, found.next_total_bytes) == (totals[0], found.size + 1, totals[1])
    assert onnxray.fit(DOUBLED, "n", 2**20).size == found.size
    with pytest.raises(onnxray.Error, match="nothing fits"):
        onnxray.fit(DOUBLED, "n", 1)


def test_arrays_and_tables_get_the_inputs_type(tmp_path):
    numbers = np.float64([[1, 2], [3, 4.5]])
    np.save(tmp_path / "a.npy", numbers)
    np.savez(tmp_path / "a.npz", x=numbers)
    (tmp_path / "a.csv").write_text("left;right\n1;2\n3;4,5\n")
    (tmp_path / "a.json").write_text(json.dumps(numbers.tolist()))
    onnx.save_tensor(onnx.numpy_helper.from_array(np.float32(numbers)), tmp_path / "input_0.pb")
    files = [tmp_path / name for name in ("a.npy", "a.npz", "a.csv", "a.json", "input_0.pb")]
    for sources in [*files, *({"x": file} for file in files), tmp_path, {"x": "1,2,3,4.5"}]:
        found = onnxray.read_inputs(DOUBLED, sources)["x"]
        np.testing.assert_array_equal(found, np.float32(numbers), strict=True)
        assert found.flags.writeable
    with pytest.raises(onnxray.Error, match="4.5, is no int64"):
        onnxray.read_inputs(identity("int64[n, 2]"), files[0])
    with pytest.raises(onnxray.Error, match='no input "X"; did you mean "x"'):
        onnxray.read_inputs(DOUBLED, {"X": files[0]})


def test_an_image_is_normalized_as_stated_or_as_the_file_beside_the_model_says(tmp_path, model_file, monkeypatch):
    Image.new("RGB", (2, 2), (255, 0, 51)).save(tmp_path / "a.png")
    model = identity("float[1, 3, h, w]")

    def colour(model, **options):
        return onnxray.read_inputs(model, tmp_path / "a.png", **options)["x"][0, :, 0, 0]

    np.testing.assert_allclose(colour(model, normalize="-1:1"), [1, -1, -0.6])
    np.testing.assert_allclose(colour(model, mean=0.2, std=(1, 2, 4)), [0.8, -0.1, 0], atol=1e-7)
    (tmp_path / "preprocessor_config.json").write_text('{"image_mean": [1, 1, 1], "image_std": [2, 2, 2]}')
    np.testing.assert_allclose(colour(onnxray.Model(model_file(model))), [0, -0.5, -0.4])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(onnxray.Error, match="nothing says how"):
        colour(model)
    with pytest.raises(onnxray.Error, match="nchw, nhwc or nhw"):
        colour(model, layout="chw")


def test_a_sound_is_resampled_to_the_stated_rate(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(np.full(800, 2**14, np.int16).tobytes())
    model = identity("float[1, t]")
    assert onnxray.read_inputs(model, tmp_path / "a.wav", sample_rate=16000)["x"].shape == (1, 1600)
    assert onnxray.read_inputs(model, tmp_path / "a.wav", sample_rate=8000)["x"].tolist() == [[0.5] * 800]
    with pytest.raises(onnxray.Error, match="8000 Hz"):
        onnxray.read_inputs(model, tmp_path / "a.wav")


def test_doubtful_data_is_warned_of_at_the_call(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.ones(2), stray=np.ones(2))
    with pytest.warns(onnxray.ModelWarning, match="stray") as caught:
        onnxray.read_inputs(identity("float[t]"), tmp_path / "a.npz")
    assert caught[0].filename == __file__


def test_labels(tmp_path):
    (tmp_path / "labels.txt").write_text('cat\r\n\r\n"dog"\r\n', "utf-16")
    assert onnxray.read_labels(tmp_path / "labels.txt") == ["cat", "dog"]


def test_random_inputs_are_the_commands(model_file):
    path = model_file(identity("float[n, 3]"))
    (printed,) = onnxray_json("run", path, "--seed", 7, "--dim", "n=2")["outputs"]
    np.testing.assert_array_equal(onnxray.random_inputs(path, seed=7, dims={"n": 2})["x"], np.float32(printed["data"]))


def test_diagrams_and_the_report_are_the_commands(model_file, tmp_path):
    path = model_file(DOUBLED)
    for format in ("dot", "mermaid", "svg"):
        assert onnxray.draw(path, format) == command("analyze", path, "--format", format).stdout
    with pytest.raises(onnxray.Error, match="dot, mermaid or svg"):
        onnxray.draw(path, "png")
    command("report", path, "-o", tmp_path / "command.html", "--dim", "n=5")
    onnxray.report(path, title=f"{tmp_path.name}/{path.name}", dims={"n": 5}).save(tmp_path / "python.html")
    assert (tmp_path / "python.html").read_text() == (tmp_path / "command.html").read_text()
    command("report", path, "-o", tmp_path / "command.html", "--against", path)
    page = onnxray.report(path, title=f"{tmp_path.name}/{path.name}", against=path)
    assert page.html == (tmp_path / "command.html").read_text() and '"verdict":"equal"' in page.html.replace(" ", "")
