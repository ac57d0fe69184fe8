import onnx
import pytest

from command import ROOT, first_output, fixture_plugin, onnxray, onnxray_json, refusal
from text_model import metadata, shapes

MODEL = """g (float[n, 2] x) => (float[n, 2] y) <float[2] w = {1, 2}, float[7] b> {
    k = Neg(w)  a = Identity(x)  b = Add(a, k)  y = Relu(b)
}"""


@pytest.fixture
def words(model_file, tmp_path):
    return "prepare", model_file(MODEL), "-o", tmp_path / "out.onnx"


def pipeline(folder, text):
    (folder / "pipeline.yaml").write_text(text)
    return "--pipeline", folder / "pipeline.yaml"


def written_ops(words):
    return [node.op_type for node in onnx.load(words[-1]).graph.node]


def test_the_summary_says_what_each_rewrite_did(words):
    report = onnxray_json(*words)
    assert (report["nodes_before"], report["nodes_after"], report["assumes"]) == (4, 2, [])
    removed = {line["name"]: line["nodes_removed"] for line in report["rewrites"] if line["nodes_removed"]}
    assert removed == {"fold_constants": 1, "remove_no_ops": 1}
    assert "2 nodes, from 4 nodes" in onnxray(*words).stdout


def test_the_ready_pipeline_is_the_default(words):
    assert onnxray_json(*words, "--pipeline", ROOT / "config/prepare.yaml") == onnxray_json(*words)


def test_a_pipeline_chooses_rewrites_and_their_options(words, tmp_path):
    onnxray(*words, *pipeline(tmp_path, "passes: [remove_no_ops]"))
    assert written_ops(words) == ["Neg", "Add", "Relu"]
    onnxray(*words, "--skip", "remove_no_ops")
    assert written_ops(words) == ["Identity", "Add", "Relu"]
    assert 'did you mean "fold_constants"' in refusal(*words, *pipeline(tmp_path, "passes: [fold_constant]"))
    assert 'did you mean "max_bytes"' in refusal(*words, *pipeline(tmp_path, "passes: [fold_constants: {bytes: 1}]"))
    assert 'did you mean "fold_if"' in onnxray(*words, "--skip", "foldif", status=2).stderr


def test_old_annotations_go_and_listed_analyses_write_new_ones(words, tmp_path):
    onnxray("analyze", words[1], "-o", words[1])
    onnxray(*words)
    assert b"onnx_light" not in words[-1].read_bytes()
    onnxray(*words, "--dim", "n=3", *pipeline(tmp_path, "passes: [bind_dims, remove_no_ops, release]"))
    graph = onnx.load(words[-1]).graph
    assert metadata(graph.node[-1])["onnx_light.release_after"] == "b"
    assert metadata(graph)["onnxray.assumes"] == "n == 3"


def test_stale_shapes_are_replaced_or_discarded(words):
    assert "declared as float[7]" in onnxray(*words).stderr
    assert shapes(onnx.load(words[-1]))["b"] == ["n", 2]
    assert onnxray(*words, "--discard-shapes").stderr == ""
    assert shapes(onnx.load(words[-1])) == {"x": ["n", 2], "y": ["n", 2]}


def test_an_unknown_dimension_is_refused(words):
    assert 'no input has a dimension "batch"' in refusal(*words, "--dim", "batch=1")


def test_verify_catches_a_wrong_rewrite_and_writes_nothing(words):
    message = refusal(*words, "--verify", "--plugin", fixture_plugin("wrong_rewrite"))
    assert 'output "y"' in message
    assert not words[-1].exists()
    assert set(onnxray_json(*words, "--verify")["verified"]) == {f"x: float[{n}, 2]" for n in (0, 1, 2)}


def test_verify_passes_over_random_outputs(model_file, tmp_path):
    path = model_file("g (float[3] x) => (float[3] y) { r = RandomNormalLike(x)  t = Identity(r)  y = Add(x, t) }")
    assert onnxray_json("prepare", path, "-o", tmp_path / "out.onnx", "--verify")["nodes_after"] == 2


def test_what_was_assumed_outlives_later_commands(model_file):
    path = model_file("""g (float[n] x) => (float[?] y) <int64[1] from = {0}, int64[1] to = {2}> {
        t = Slice(x, from, to)  y = Neg(t)
    }""")
    onnxray("prepare", path, "-o", path, "--dim", "n=1:2")
    for command in ("analyze", "prepare"):
        onnxray(command, path, "-o", path)
        assert metadata(onnx.load(path).graph)["onnxray.assumes"] == "n >= 1 and n <= 2"
    assert first_output(path, "-i", "x=1,2") == [-1, -2]
    assert "stated to be at most 2" in refusal("run", path, "-i", "x=1,2,3")


def test_training_info_goes_when_the_graph_changes(words):
    model = onnx.load(words[1])
    model.training_info.add().update_binding.add(key="w", value="new_w")
    onnx.save(model, words[1])
    onnxray("analyze", words[1], "-o", words[1])
    assert onnx.load(words[1]).training_info == model.training_info
    assert "training_info is left out" in onnxray(*words).stderr
    assert not onnx.load(words[-1]).training_info


def test_annotations_that_name_values_stay_where_those_do(words):
    model = onnx.load(words[1])
    for name, scale in [("a", "x"), ("b", "x"), ("y", "w")]:
        annotation = model.graph.quantization_annotation.add(tensor_name=name)
        annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value=scale)
    configuration = model.graph.node[2].device_configurations.add(configuration_id="pair", pipeline_stage=1)
    for name in "ab":
        configuration.sharding_spec.add(tensor_name=name, device=[0, 1])
    onnx.save(model, words[1])
    onnxray(*words)
    graph = onnx.load(words[-1]).graph
    assert list(graph.node[0].input) == ["x", "k"]
    assert list(graph.quantization_annotation) == [model.graph.quantization_annotation[1]]
    del configuration.sharding_spec[0]
    assert list(graph.node[0].device_configurations) == [configuration]


def test_a_gradient_keeps_the_values_that_it_names(model_file):
    path = model_file("""g (float[1] a, float[1] b) => (float[1] slope) {
        product = Mul(a, b)
        slope = ai.onnx.preview.training.Gradient <xs = ["a"], zs = ["b"], y = "product"> (a, b)
    }""")
    assert "a Gradient refers to them" in onnxray("prepare", path, "-o", path).stderr
    assert first_output(path, "-i", "a=2", "-i", "b=3") == [3]
