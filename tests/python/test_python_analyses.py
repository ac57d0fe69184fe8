import os
import pickle

import numpy as np
import onnx
import onnxruntime
import pytest

import onnxray
from command import ROOT, onnxray_json
from sample_models import BRANCHES, FIVE_ANALYSES, ODD_NAME, PATCHES, SCALED_LINEAR, save_odd_names
from text_model import metadata, parse_model, shapes

CANNOT_RUN = "g (float[2] A, float[3] B) => (Y) { Y = Add(A, B) }"


@pytest.mark.parametrize("form", [str, lambda path: path, lambda path: path.read_bytes(), onnx.load, onnxray.Model])
def test_the_five_analyses_from_each_form_of_model(form):
    analysis = onnxray.analyze(form(FIVE_ANALYSES))
    rows = [
        (str(analysis.values[n.outputs[0]].type), n.tag, n.constant, n.inplace_reuse, n.release_after, n.not_used_after)
        for n in analysis.nodes
    ]
    assert rows == [
        ("float[]", "weight", True, (), (), ()),
        ("float[4]", "weight", True, (), ("two",), ("W",)),
        ("float[3, 4]", "weight", False, (), ("const_prod",), ()),
        ("float[3, 4]", "weight", False, ((0, 0, "equal"),), ("added",), ()),
        ("int64[2]", "shape", False, (), (), ("X",)),
        ("float[3, 4]", "weight", False, ((0, 0, "equal"),), ("relu_out", "x_shape"), ()),
    ]
    assert metadata(analysis.model.to_proto().graph.node[3])["onnx_light.inplace_reuse"] == "0:0:equal"


def test_results_are_plain_and_leave_the_model_alone():
    model = onnxray.Model(parse_model(PATCHES))
    before = model.to_bytes()
    for result in (onnxray.analyze(model), onnxray.plan(model, dims={"batch": 1, "height": 4})):
        assert pickle.loads(pickle.dumps(result)) == result
    onnxray.prepare(model, dims={"batch": 1, "height": 4})
    assert model.to_bytes() == before


def test_requirements_and_dimensions():
    model = parse_model(PATCHES)
    analysis = onnxray.analyze(model, dims={"batch": np.int64(2), "height": (4, None)})
    assert analysis.values["patches"].shape == (2, "height // 4", 24)
    assert [(r.condition, r.node) for r in analysis.requirements] == [("height % 4 == 0", "fold")]
    assert "height >= 4" in analysis.assumes
    with pytest.raises(onnxray.Error, match="fold"):
        onnxray.analyze(model, dims={"height": 3})
    with pytest.raises(onnxray.Error, match='dimension "height"'):
        onnxray.analyze(model, dims={"height": (5, 2)})


def test_subgraphs_have_their_own_values():
    branches = onnxray.analyze(parse_model(BRANCHES)).nodes[0].subgraphs
    assert [(graph.name, graph.values[graph.outputs[0]].shape) for graph in branches] == [
        ("yes", ("n",)),
        ("no", ("n",)),
    ]


def test_passes_options_and_pipelines():
    relu = parse_model("g (float[2] X) => (Y) { Y = Relu(X) }")
    only_tags = onnxray.analyze(relu, passes=["shape_tag"])
    assert (only_tags.nodes[0].tag, only_tags.nodes[0].constant) == ("weight", None)
    bounded = onnxray.analyze(relu, passes=["precision"], options={"precision": {"ranges": {"X": "-3:5"}}})
    assert bounded.values["Y"].details["possible"] == pytest.approx([0, 5])
    piped = onnxray.analyze(SCALED_LINEAR, pipeline=SCALED_LINEAR.with_name("pipeline.yaml"))
    assert (piped.values["Y"].shape, piped.warnings) == (("N", 3), ())
    assert "ScaledLinear" in onnxray.analyze(SCALED_LINEAR).warnings[0].message


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"passes": ["shap"]}, 'did you mean "shape"'),
        ({"options": {"inplace": {"overwrite_input": True}}}, 'did you mean "overwrite_inputs"'),
        ({"options": {"inplac": {"overwrite_inputs": True}}}, 'did you mean "inplace"'),
        ({"dims": {"n": 1}}, '"n"'),
        ({"pipeline": "absent.yaml"}, "absent.yaml"),
    ],
)
def test_mistakes_in_the_arguments(arguments, message):
    with pytest.raises(onnxray.Error, match=message):
        onnxray.analyze(FIVE_ANALYSES, **arguments)


@pytest.mark.parametrize("function", [onnxray.analyze, onnxray.plan, onnxray.prepare, onnxray.check, onnxray.Session])
def test_the_limits_of_a_pipeline_hold(model_file, tmp_path, function):
    pipeline = tmp_path / "limits.yaml"
    pipeline.write_text("limits: {nesting: 0}")
    nested = model_file(BRANCHES)
    for form in (nested, nested.read_bytes(), onnx.load(nested), onnxray.Model(nested)):
        with pytest.raises(onnxray.Error, match="more than 0 deep"):
            function(form, pipeline=pipeline)

    pipeline.write_text("limits: {rank: 65}")
    high = model_file(f"g (float[{', '.join(['1'] * 65)}] X) => (Y) {{ Y = Relu(X) }}")
    with pytest.raises(onnxray.Error, match="the limit is 64"):
        function(high)
    function(high, pipeline=pipeline)
    function(pickle.loads(pickle.dumps(onnxray.analyze(high, pipeline=pipeline).model)))


def test_what_is_no_model():
    for source in (b"", b"\xff" * 40, "absent.onnx", "a\0b", FIVE_ANALYSES.read_bytes()[:50]):
        with pytest.raises(onnxray.Error):
            onnxray.Model(source)
    with pytest.raises(TypeError, match="a path, bytes or an onnx.ModelProto"):
        onnxray.analyze(3)


def test_an_error_has_its_place_and_can_be_pickled():
    with pytest.raises(onnxray.Error) as raised:
        onnxray.analyze(parse_model(CANNOT_RUN))
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.place, str(copy)) == ("node 0 (Add)", str(raised.value))


def test_the_plan_is_that_of_the_command(model_file):
    path = model_file(PATCHES)
    plan = onnxray.plan(path, dims={"batch": 2, "height": "4:16"})
    printed = onnxray_json("plan", path, "--dim", "batch=2", "--dim", "height=4:16")
    assert (list(plan.order), plan.arena_bytes) == (printed["order"], printed["arena_bytes"])
    assert plan.buffers == {name: onnxray.Buffer(**fields) for name, fields in printed["buffers"].items()}
    assert plan.buffers["active"].bytes == 2 * 16 * 6 * 4


def test_the_plan_says_what_its_total_leaves_out():
    model = onnxray.Model(parse_model("g (int64[1] size) => (Y) { Y = ConstantOfShape(size) }"))
    plan = onnxray.plan(model)
    (name,) = plan.open_sizes
    assert not plan.is_complete and name in plan.left_out[0]
    bounded = onnxray.plan(model, dims={name: (0, 100)})
    assert bounded.is_complete and bounded.buffers["Y"].bytes == 400


def test_the_plan_counts_nodes_as_the_graph_does():
    unsorted = onnxray.Model(parse_model("g (float[2] X) => (Y) { Y = Neg(a) a = Relu(X) }"))
    fused = parse_model("""g (float[1, 2] X) => (Y) <float[2, 2] W = {1, 2, 3, 4}, float[2] B = {1, 2}> {
      a = Relu(X) r = Reciprocal(a) b = Mul(X, r) c = MatMul(b, W) d = Add(c, B) Y = Tanh(d)
    }""")
    for model in (unsorted, onnxray.prepare(fused).model):
        assert onnxray.plan(model).order == tuple(node.index for node in model.graph.nodes)


def test_prepare_keeps_the_results():
    model = parse_model(PATCHES)
    prepared = onnxray.prepare(model, dims={"batch": 2, "height": 8})
    assert [node.op_type for node in prepared.model.graph.nodes] == ["Relu", "Reshape", "Tanh", "Concat"]
    assert sum(rewrite.nodes_removed for rewrite in prepared.rewrites) == 3
    inputs = {"X": np.random.default_rng(0).standard_normal((2, 8, 6), np.float32)}
    before, after = (
        onnxruntime.InferenceSession(data).run(None, inputs)
        for data in (model.SerializeToString(), prepared.model.to_bytes())
    )
    np.testing.assert_array_equal(after, before)


def test_prepare_follows_a_pipeline_and_skips(tmp_path):
    model = parse_model("g (float[n] X) => (Y) { a = Identity(X) dead = Neg(X) b = Tanh(a) Y = Relu(b) }")
    (tmp_path / "p.yaml").write_text("passes: [remove_no_ops, remove_dead, release]")
    prepared = onnxray.prepare(model, pipeline=tmp_path / "p.yaml", skip=["remove_dead"]).model.to_proto()
    assert [node.op_type for node in prepared.graph.node] == ["Neg", "Tanh", "Relu"]
    assert metadata(prepared.graph.node[2])["onnx_light.release_after"] == "b"
    with pytest.raises(onnxray.Error, match='no rewrite "dead"'):
        onnxray.prepare(model, pipeline=ROOT / "config/prepare.yaml", skip=["dead"])


def test_infer_shapes_agrees_with_onnx():
    model = onnx.load(FIVE_ANALYSES)
    ours, theirs = (
        infer(model, True, True, True) for infer in (onnxray.infer_shapes, onnx.shape_inference.infer_shapes)
    )
    assert shapes(ours) == shapes(theirs)
    assert ours.graph.node == model.graph.node and model == onnx.load(FIVE_ANALYSES)
    onnx.checker.check_model(ours, full_check=True)


def test_infer_shapes_raises_only_in_strict_mode():
    misdeclared = parse_model("g (float[2] X) => (float[3] Y) { Y = Relu(X) }")
    for model in (parse_model(CANNOT_RUN), misdeclared):
        with pytest.raises(onnx.shape_inference.InferenceError) as raised:
            onnxray.infer_shapes(model, strict_mode=True)
        assert isinstance(raised.value, onnxray.Error)
    with pytest.warns(onnxray.ModelWarning, match="Add"):
        assert onnxray.infer_shapes(parse_model(CANNOT_RUN)) == parse_model(CANNOT_RUN)
    with pytest.warns(onnxray.ModelWarning):
        assert shapes(onnxray.infer_shapes(misdeclared))["Y"] == [2]


def test_infer_shapes_path_replaces_the_file(model_file):
    path = model_file(PATCHES)
    onnxray.infer_shapes_path(path)
    assert shapes(onnx.load(path))["patches"] == ["batch", "height // 4", 24]


def test_names_that_are_not_utf8(tmp_path):
    path = save_odd_names(tmp_path / "odd.onnx").rename(tmp_path / os.fsdecode(b"\xfe.onnx"))
    analysis = onnxray.analyze(path)
    assert analysis.inputs == analysis.nodes[0].not_used_after == ("in\udcff",)
    assert analysis.values[ODD_NAME].shape == (ODD_NAME,)
    assert onnxray.plan(path, dims={ODD_NAME: 16}).buffers[ODD_NAME].bytes == 64
    session = onnxray.Session(path)
    assert session.run({"in\udcff": [-1, 2]})["Y"].tolist() == [0, -2]
    with pytest.raises(onnxray.Error) as raised:
        session.run({})
    assert str(raised.value).isprintable() and repr(session.model).isprintable()
