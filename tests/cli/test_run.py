import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from command import ROOT, first_output, fixture_plugin, onnxray, onnxray_json, refusal

SUBTRACT = "main (float[n] a, float[n] b) => (float[n] y) { y = Sub(a, b) }"
RELU = "main (float[n] x) => (float[n] y) { y = Relu(x) }"


def input_folder(folder, *tensors):
    for index, (name, numbers) in enumerate(tensors):
        onnx.save_tensor(numpy_helper.from_array(np.float32(numbers), name), folder / f"input_{index}.pb")
    return folder


@pytest.mark.parametrize(("names", "expected"), [(("", ""), [4]), (("b", "a"), [-4]), (("p", "q"), [4])])
def test_files_go_to_inputs_by_name_or_else_by_position(model_file, tmp_path, names, expected):
    inputs = input_folder(tmp_path, (names[0], [5]), (names[1], [1]))
    onnxray("run", model_file(SUBTRACT), "--inputs", inputs, "--outputs", tmp_path / "new/folder")
    written = onnx.load_tensor(tmp_path / "new/folder/output_0.pb")
    assert (written.name, numpy_helper.to_array(written).tolist()) == ("y", expected)


def test_a_folder_that_lacks_an_input_or_has_a_damaged_one_is_refused(model_file, tmp_path):
    words = ["run", model_file(SUBTRACT), "--inputs", input_folder(tmp_path, ("a", [1, 2]))]
    assert 'input "b": it is missing' in refusal(*words)
    assert "random data for b: float[2]" in onnxray(*words, "--seed", 1).stderr
    (tmp_path / "input_1.pb").write_bytes((tmp_path / "input_0.pb").read_bytes()[:-3])
    message = refusal(*words)
    assert 'input "b"' in message
    assert "input_1.pb" in message
    assert "cannot read the folder" in refusal(*words[:-1], tmp_path / "absent")


def test_outputs_are_printed(model_file):
    assert onnxray("run", model_file(RELU), "-i", "x=-1,2.5").stdout.split() == ["y", "float[2]", "0,", "2.5"]


def test_random_inputs_follow_the_seed_and_meet_the_requirements(model_file):
    path = model_file("main (float[n] x) => (float[] y) <int64[2] to = {-1, 7}> { y = Reshape(x, to) }")
    assert first_output(path, "--seed", 1) == first_output(path, "--seed", 1) != first_output(path, "--seed", 2)
    assert np.shape(first_output(path, "--dim", "n=21")) == (3, 7)


def test_local_functions_run_with_their_attributes_and_omitted_inputs(model_file):
    path = model_file("""<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
        main (float[2] x) => (float[2] y) { y = local.Outer <slope = 0.5> (x) }
        <domain: "local", opset_import: ["" : 21, "local" : 1]>
        Outer <slope> (x, low) => (y) { a = Clip(x, low)  y = local.Inner <alpha: float = @slope> (a) }
        <domain: "local", opset_import: ["" : 21]>
        Inner <alpha> (x) => (y) { y = LeakyRelu <alpha: float = @alpha> (x) }""")
    assert first_output(path, "-i", "x=-4,3") == [-2, 3]


SCORES = "main (float[1, 3] x) => (float[1, 3] y) { y = Identity(x) }"


def test_a_lone_score_is_not_made_a_certainty(model_file):
    path = model_file("main (float[1, 1] x) => (float[1, 1] y) { y = Sigmoid(x) }")
    assert "always 1" in refusal("run", path, "-i", "x=0", "--probabilities")
    assert onnxray_json("run", path, "-i", "x=0", "--top", 1)["top"][0][0]["score"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    "content",
    [
        "cat\ncafé, small\ndog\n".encode(),
        "cat\r\ncafé, small\r\ndog".encode("utf-8-sig"),
        "cat\r\ncafé, small\r\ndog\r\n".encode("utf-16"),
        "cat\ncafé, small\ndog\n".encode("utf-16-be"),
        '\n"cat"\n\n  "café, small"  \n\'dog\',\n\n'.encode(),
        json.dumps(["cat", "café, small", "dog"], indent=1).encode("utf-16"),
    ],
)
def test_labels_as_people_save_them(model_file, tmp_path, content):
    (tmp_path / "labels").write_bytes(content)
    best = onnxray_json("run", model_file(SCORES), "-i", "x=2,3,1", "--labels", tmp_path / "labels")["top"][0]
    assert [(item["label"], item["score"]) for item in best] == [("café, small", 3), ("cat", 2), ("dog", 1)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("labels.txt", "cat\ncafé\ndog".encode("cp1252"), "labels.txt:2: this line is in another encoding"),
        ("labels.txt", b'{"1": "cat", "2": "cow", "3": "dog"}', "by the numbers from 0"),
        ("labels.json", b'[["n1", "cat"]]', "are strings"),
        ("labels.json", b'[\n"cat",\n"dog",\n]', "no valid JSON"),
        ("labels.txt", b"\n\n", "no labels"),
    ],
)
def test_labels_that_would_be_misread_are_refused(model_file, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert cause in refusal("run", model_file(SCORES), "--labels", tmp_path / name)


@pytest.mark.parametrize("wrapping", ["{}", '{{"model_type": "vit", "id2label": {}}}'])
def test_labels_go_by_their_numbers(model_file, tmp_path, wrapping):
    (tmp_path / "config.json").write_text(wrapping.format(json.dumps({i: f"c{i}" for i in range(12)}, sort_keys=True)))
    model = model_file("g (float[1, 12] x) => (y) { y = Identity(x) }")
    words = ["-i", "0,0,2,0,0,0,0,0,0,0,3,0", "--labels", tmp_path / "config.json", "--top", 2]
    assert [item["label"] for item in onnxray_json("run", model, *words)["top"][0]] == ["c10", "c2"]


def test_probabilities_go_through_one_softmax(model_file):
    def top(scores):
        return onnxray("run", model_file(SCORES), "-i", scores, "--top", 1, "--probabilities").stdout.split()

    assert top("x=1,3,2") == ["1", f"{np.exp(3) / np.exp([1, 3, 2]).sum():.4f}"]
    assert top("x=0.25,0.25,0.5") == ["2", "0.5000"]


def test_compare_names_the_first_node_that_differs(model_file):
    path = model_file("main (float[2] x) => (float[2] y) { a = Neg(x)  [wrong] b = Abs(a)  y = Exp(b) }")
    words = ["run", path, "--plugin", fixture_plugin("lying"), "--backend", "sloppy", "--compare", "reference"]
    assert 'node 1 "wrong" (Abs)' in refusal(*words, "-i", "x=1,2")
    assert "sloppy agrees with reference on 3 values" in onnxray(*words, "-i", "x=-1,-2").stdout


def test_trace_and_benchmark(model_file, tmp_path):
    words = ["run", model_file(RELU), "--backend", "reference", "--trace", tmp_path / "t.json", "--benchmark"]
    times = onnxray_json(*words, "--runs", 4)["benchmark"]
    assert times["runs"] == 4
    assert 0 < times["min_ms"] <= times["median_ms"] <= times["max_ms"]
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    assert [(event["name"], event["ph"]) for event in events] == [("Relu", "X")]


def test_check_lists_every_node_and_run_refuses_in_the_same_words(model_file):
    path = model_file("""main (float[2] x, bool c) => (float[2] y) {
        [one] a = odd.First(x)
        y = If <then_branch = t () => (float[2] u) { [two] u = odd.Second(a) },
                else_branch = e () => (float[2] v) { v = Neg(a) }> (c) }""")
    message = refusal("check", path, "--backend", "reference")
    assert "cannot run 2 nodes" in message
    assert "no plugin defines odd:First" in message
    assert '"two"' in message
    assert refusal("run", path, "--backend", "reference") == message
    assert "can run every node" in onnxray("check", model_file(RELU)).stdout


def test_a_shape_function_alone_cannot_run():
    folder = ROOT / "examples/scaled_linear"
    assert "has no CPU kernel" in refusal("check", folder / "model.onnx", "--pipeline", folder / "pipeline.yaml")


def test_an_unknown_backend_is_refused_with_those_there_are(model_file):
    assert "reference" in refusal("run", model_file(RELU), "--backend", "tpu")


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_one_name_may_have_two_sizes_if_the_nodes_allow_it(model_file, backend):
    words = [model_file(SUBTRACT), "--backend", backend, "-i", "a=5,6,7", "-i"]
    assert first_output(*words, "b=1") == [4, 5, 6]
    assert 'input "b": axis 0 makes "n" 1' in onnxray("run", *words, "b=1").stderr
    assert 'input "b": axis 0 makes "n" 2' in refusal("run", *words, "b=1,2")


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_a_model_that_runs_only_on_an_empty_input(model_file, tmp_path, backend):
    path = model_file("""main (float[n] x) => (float[0, 3] y) <int64[2] to = {0, 3}> {
        y = Reshape <allowzero = 1> (x, to)
    }""")
    folder = input_folder(tmp_path, ("x", []))
    onnxray("run", path, "--backend", backend, "--inputs", folder, "--outputs", folder)
    assert onnx.load_tensor(folder / "output_0.pb").dims == [0, 3]
    refusal("run", path, "--backend", backend, "-i", "x=1,2,3")


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_a_node_that_fusions_remove_still_checks_the_input_sizes(model_file, backend):
    path = model_file("""g (float[n] x) => (y) <int64[1] five = {5}> { a = Neg(x)  y = Reshape(a, five) }""")
    assert onnxray_json("run", path, "--backend", backend, "-i", "x=1,2,3,4,5")["outputs"][0]["shape"] == [5]
    message = refusal("run", path, "--backend", backend, "-i", "x=1,2")
    assert "(Reshape)" in message and "n == 5" in message


def test_a_quantized_convolution_of_wider_integers_is_not_read_as_bytes(model_file):
    path = model_file("""g (int16[1, 1, 2] x) => (y)
        <float one = {1}, int16 none = {0}, uint8[1, 1, 1] w = {2}, uint8 zero = {0}> {
        y = QLinearConv(x, one, none, w, one, zero, one, zero) }""")
    assert first_output(path, "-i", "x=3,4") == [[[6, 8]]]


def test_only_the_values_that_are_asked_for_are_computed(model_file):
    model = model_file("main (float[n] x) => (y, z) { a = Neg(x) y = Abs(a) z = vendor.Unknown(a) }")
    outputs = onnxray_json("run", model, "-i", "x=1,2", "--only", "a")["outputs"]
    assert [(output["name"], output["data"]) for output in outputs] == [("a", [-1, -2])]
    assert 'no value "b"' in refusal("run", model, "-i", "x=1,2", "--only", "b")


def test_state_goes_from_one_call_to_the_next(model_file, tmp_path):
    model = model_file("main (float[n] x, float[n] sum) => (next, y) { next = Add(x, sum) y = Neg(next) }")
    np.savez(tmp_path / "second.npz", x=np.float32([10, 20]))
    words = ["run", model, "-i", "x=1,2", "--then", tmp_path / "second.npz"]
    onnxray(*words, "--state", "sum=next", "--outputs", tmp_path / "last")
    written = onnx.load_tensor(tmp_path / "last/output_0.pb")
    assert (written.name, numpy_helper.to_array(written).tolist()) == ("y", [-11, -22])
    assert "the model has no cache" in refusal(*words)


@pytest.mark.parametrize("sizes", ["1, seq", "batch, seq", "None, None"])
def test_a_cache_starts_empty_though_its_length_is_named_as_that_of_the_input(model_file, sizes):
    model = model_file(f"""main (float[{sizes}] x, float[{sizes}] past) => (y, present) {{
        present = Concat <axis = 1> (past, x)  y = ReduceMean(present) }}""")
    assert first_output(model, "-i", "x=2,4", "--state", "past=present") == [[3]]


def test_a_benchmark_says_where_a_reference_kernel_ran(model_file):
    model = model_file("main (float[3, 3] x) => (y) { a = Neg(x) b = Det(a) c = Det(x) y = Add(b, c) }")
    rows = onnxray_json("run", model, "--runs", 2)["benchmark"]["operators"]
    assert {row["op_type"]: (row["calls"], row["reference"]) for row in rows} == {
        "Neg": (1, False),
        "Det": (2, True),
        "Add": (1, False),
    }
    assert "reference kernel" in onnxray("run", model, "--runs", 2).stdout
