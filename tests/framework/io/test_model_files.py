"""Files that onnx wrote go through the command, and onnx reads the result."""

import io
import json
import pickle
import resource
import signal
import zipfile

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from command import first_output, onnxray, refusal
from run_files import load_array
from text_model import metadata, parse_model

UNKNOWN_FIELD = b"\xc2\x3e\x03new"  # number 1000


@pytest.fixture
def no_passes(tmp_path):
    (tmp_path / "none.yaml").write_text("passes: []")
    return "--pipeline", tmp_path / "none.yaml"


def rich_model():
    """One with documentation, metadata and a field from the future on each part."""
    model = parse_model("""<ir_version: 10, opset_import: ["" : 21, "local" : 1], producer_name: "p">
        main (float[n, 2] x, bool c) => (float[n, 2] y) <float[2] w = {1, 2}, float[n, 2] a> {
          a = local.F <alpha = 0.5> (x)
          k = Constant <value = float[2] {3, 4}> ()
          y = If <then_branch = t () => (float[n, 2] u) { u = Sum(a, w, k, sparse) },
                  else_branch = e () => (float[n, 2] v) { v = Neg(x) }> (c)
        }
        <domain: "local", opset_import: ["" : 21]>
        F <alpha: float = 1.0> (p) => (r) { r = LeakyRelu <alpha: float = @alpha> (p) }""")
    graph = model.graph
    values, indices = numpy_helper.from_array(np.float32([5]), "sparse"), numpy_helper.from_array(np.int64([1]))
    graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2]))
    graph.value_info.add(name="names_nothing")
    graph.quantization_annotation.add(tensor_name="a")
    graph.value_info[0].type.denotation = "TENSOR"
    graph.value_info[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    branch = graph.node[2].attribute[0].g
    described = [model, graph, branch, *graph.node, *branch.node, *graph.input, *graph.output, *graph.value_info]
    described += [*graph.initializer, *model.functions, *model.functions[0].node, graph.sparse_initializer[0].values]
    for number, part in enumerate(described):
        part.doc_string = "doc"
        part.metadata_props.add(key="own", value=str(number))
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for part in [*described, *attributes, graph.node[1].attribute[0].t, graph.value_info[0].type, *model.opset_import]:
        part.MergeFromString(UNKNOWN_FIELD)
    return model


def test_a_model_comes_back_byte_for_byte(model_file, no_passes, tmp_path):
    path = model_file(rich_model())
    onnxray("analyze", path, "-o", tmp_path / "out.onnx", *no_passes)
    assert (tmp_path / "out.onnx").read_bytes() == path.read_bytes()


def test_annotating_keeps_all_else_and_twice_is_once(model_file, tmp_path):
    path, once, twice = model_file(rich_model()), tmp_path / "once.onnx", tmp_path / "twice.onnx"
    onnxray("analyze", path, "-o", once)
    onnxray("analyze", once, "-o", twice)
    assert once.read_bytes() == twice.read_bytes()
    for mark in (UNKNOWN_FIELD, b"doc", b"own", b"DATA_BATCH", b"TENSOR", b"names_nothing"):
        assert once.read_bytes().count(mark) == path.read_bytes().count(mark)
    assert metadata(onnx.load(once).graph.initializer[0])["onnx_light.constant"] == "1"


def test_nodes_out_of_order_are_sorted_with_a_warning(model_file):
    path = model_file("""g (float[2] x, bool c) => (float[2] y) {
        y = If <then_branch = t () => (float[2] u) { u = Neg(a) },
                else_branch = e () => (float[2] v) { v = Neg(x) }> (c)
        a = Relu(x)
    }""")
    assert 'reads "a", which node 1 (Relu)' in onnxray("analyze", path, "-o", path).stderr
    onnx.checker.check_model(path)


def test_a_cycle_through_a_subgraph_is_found(model_file):
    path = model_file("""g (bool c) => (y) {
        y = If <then_branch = t () => (u) { u = Neg(a) }, else_branch = e () => (a) {}> (c)
        a = Relu(y)
    }""")
    assert "node 0 (If) reads from node 1 (Relu)" in refusal("analyze", path)


def zipped(name):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, b"x")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "Git LFS pointer"),
        (zipped("archive/data.pkl"), "a PyTorch checkpoint"),
        (pickle.dumps(0x1950A86A20F9469CFC6C, 2), "a PyTorch checkpoint"),
        (pickle.dumps({}), "pickle"),
        ((2).to_bytes(8, "little") + b"{}", "safetensors"),
        (b"\x14\0\0\0ORTM\0\0\0\0", ".ort format"),
        (b"<!DOCTYPE html>", "web page"),
        (json.dumps({"a": 1}).encode(), "JSON"),
        (rich_model().SerializeToString()[:200], "truncated: it ends after 200 bytes"),
        (numpy_helper.from_array(np.float32([1])).SerializeToString(), "not an ONNX model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_named_for_what_they_are(tmp_path, content, words):
    (tmp_path / "m.onnx").write_bytes(content)
    message = refusal("info", tmp_path / "m.onnx")
    assert words in message
    assert "m.onnx" in message


TYPES = sorted(set(TensorProto.DataType.values()) - {TensorProto.UNDEFINED, TensorProto.STRING})


@pytest.mark.parametrize("raw", [False, True])
def test_tensors_of_each_type_and_encoding_are_decoded(model_file, tmp_path, raw):
    arrays = [np.array([1, 0.5 if kind == TensorProto.FLOAT8E8M0 else 0, 1, 1, 1]) for kind in TYPES]
    arrays = [array.astype(helper.tensor_dtype_to_np_dtype(kind)) for array, kind in zip(arrays, TYPES, strict=True)]
    tensors = [
        numpy_helper.from_array(array, f"t{kind}") if raw else helper.make_tensor(f"t{kind}", kind, [5], array)
        for array, kind in zip(arrays, TYPES, strict=True)
    ]
    outputs = [helper.make_tensor_value_info(tensor.name, tensor.data_type, [5]) for tensor in tensors]
    path = model_file(helper.make_model(helper.make_graph([], "g", [], outputs, tensors)))
    onnxray("run", path, "--backend", "reference", "--outputs", tmp_path / "out")
    for index, array in enumerate(arrays):
        got = load_array(tmp_path / f"out/output_{index}.pb")
        assert (got.dtype, got.tobytes()) == (array.dtype, array.tobytes())


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_a_sparse_initializer_reads_as_dense(model_file, tmp_path, indices):
    model = parse_model("g () => (float[2, 3] y) { y = Neg(w) }")
    values = numpy_helper.from_array(np.float32([7, 8]), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [2, 3])
    model.graph.sparse_initializer.append(sparse)
    onnxray("run", model_file(model), "--backend", "reference", "--outputs", tmp_path / "out")
    assert load_array(tmp_path / "out/output_0.pb").tolist() == [[0, -7, 0], [0, 0, -8]]


def test_a_tensor_with_too_few_bytes_is_refused(model_file):
    model = parse_model("g () => (y) { y = Neg(w) }")
    model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[3], raw_data=b"1234")
    assert 'tensor "w": it has 4 bytes of data, but its type and shape need 12' in refusal("info", model_file(model))


def test_a_write_that_fails_halfway_leaves_the_old_file(model_file, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    path = model_file(rich_model())
    before = path.read_bytes()
    assert "cannot write" in onnxray("analyze", path, "-o", path, status=1, preexec_fn=limit_file_size).stderr
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("versions", [(11, 13), (13, 11)])
def test_of_two_imports_of_a_domain_the_last_holds_as_in_onnx_runtime(model_file, tmp_path, versions):
    """Before opset 13, Softmax works on all axes from `axis` on."""
    model = parse_model("g () => (y) <float[1, 2, 2] w = {0, 1, 2, 3}> { y = Softmax <axis = 1> (w) }")
    del model.opset_import[:]
    model.opset_import.extend(helper.make_opsetid("", version) for version in versions)
    path, prepared = model_file(model), tmp_path / "prepared.onnx"
    expected = onnxruntime.InferenceSession(path).run(None, {})[0]
    np.testing.assert_allclose(first_output(path), expected, 1e-6)
    for more in [], ["--opset", 17]:
        onnxray("prepare", path, "-o", prepared, *more)
        np.testing.assert_allclose(onnxruntime.InferenceSession(prepared).run(None, {})[0], expected, 1e-6)


def test_a_newer_ir_version_gets_a_warning(model_file):
    model = parse_model("g (float[3] x) => (y) { y = Relu(x) }")
    model.ir_version = onnx.IR_VERSION
    assert onnxray("analyze", model_file(model)).stderr == ""
    model.ir_version = 99
    assert "IR version 99 is newer" in onnxray("analyze", model_file(model)).stderr
