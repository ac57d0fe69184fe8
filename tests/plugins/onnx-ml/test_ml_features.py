import numpy as np
import onnx
import pytest
from ml_trials import check, dice, node, numbers
from onnx import TensorProto, helper, numpy_helper

from command import onnxray
from run_files import load_array
from trials import Fixed, run_words, runtime

WORDS = np.array([["b", "x"], ["a", "c"]], object)
CODES = np.array([[1, 5, 0], [2, -7, 1]])


def test_preprocessing(tmp_path):
    x = dice.tensor(4, 3)
    gaps = np.where(x > 0, x, np.nan).astype(np.float32)
    check(
        tmp_path,
        [
            node("ArrayFeatureExtractor", dice.tensor(2, 4, 3), np.array([[2, 0], [1, 2]])),
            node("ArrayFeatureExtractor", x[0], Fixed(np.array([2, 0]))),
            node("ArrayFeatureExtractor", WORDS, np.array(1)),
            node("Binarizer", x, threshold=0.2),
            node("FeatureVectorizer", x, x[:, :2], dice.tensor(4, 2, 2), inputdimensions=[2, 3, 4]),
            node("FeatureVectorizer", CODES[0], CODES[1], inputdimensions=[3, 3]),
            node("Imputer", gaps, imputed_value_floats=numbers(3), replaced_value_float=np.nan),
            node("Imputer", CODES, imputed_value_int64s=[2**60 + 1], replaced_value_int64=1),
            node("Scaler", CODES, offset=numbers(3), scale=numbers(3)),
            node("Scaler", x[0], offset=[0.5], scale=[2.0]),
            *[
                node("Normalizer", rows, norm=norm)
                for norm in ("MAX", "L1", "L2")
                for rows in (x, x[0], CODES * [[0], [1]])
            ],
        ],
    )


def test_encoders(tmp_path):
    categories = {"cats_strings": ["a", "b", "c"], "cats_int64s": [5, 1, 2]}
    check(
        tmp_path,
        [
            node("CategoryMapper", WORDS, default_int64=9, **categories),
            node("CategoryMapper", CODES, **categories),
            node("LabelEncoder", WORDS, classes_strings=["c", "b"]),
            node("LabelEncoder", CODES, classes_strings=["c", "b"], default_string="?"),
            node("OneHotEncoder", WORDS, cats_strings=["a", "b", "c"]),
            node("OneHotEncoder", CODES, cats_int64s=[1, 2]),
            node("OneHotEncoder", np.array([1.5, 2, 0], np.float32), cats_int64s=[0, 1, 2], zeros=0),
        ],
    )


@pytest.mark.parametrize("version", [2, 4])
def test_label_encoder(tmp_path, version):
    trials = [
        node("LabelEncoder", WORDS, keys_strings=["a", "b"], values_floats=[0.5, 2.0], default_float=7.0),
        node("LabelEncoder", CODES, keys_int64s=[1, -7], values_strings=["one", "debt"]),
        node(
            "LabelEncoder",
            np.array([np.nan, 1.5, -0.0, 2], np.float32),
            keys_floats=[1.5, np.nan, 0.0],
            values_int64s=[1, 2, 3],
            expected=[np.array([2, 1, 3, -1])],  # ONNX Runtime finds no NaN in version 2
        ),
    ]
    if version == 4:
        tensors = {"keys_tensor": [2, 5], "values_tensor": [0.1, 0.2], "default_tensor": [9.0]}
        trials.append(
            node(
                "LabelEncoder",
                CODES,
                **{name: numpy_helper.from_array(np.array(given)) for name, given in tensors.items()},
            )
        )
    for trial in trials:
        trial.version = version
    check(tmp_path, trials)


@pytest.mark.parametrize(
    ("labels", "reader", "attributes"),
    [
        ({"classlabels_strings": ["b", "a", "c"]}, "DictVectorizer", {"string_vocabulary": ["a", "x", "b"]}),
        ({"classlabels_int64s": [4, 0, 2]}, "DictVectorizer", {"int64_vocabulary": [2, 3, 4]}),
        *[
            ({"classlabels_int64s": [4, 0, 2]}, "CastMap", {"cast_to": kind, "map_form": form, "max_map": 4})
            for kind in ("TO_FLOAT", "TO_INT64", "TO_STRING")
            for form in ("DENSE", "SPARSE")
        ],
    ],
)
def test_a_map_of_a_sequence_becomes_a_tensor(tmp_path, labels, reader, attributes):
    """ONNX Runtime takes no map from a sequence, so it gets that map as an input."""
    x = dice.tensor(2, 3) * 9
    (keys,) = labels.values()
    last = helper.make_node(reader, ["map"], ["y"], domain="ai.onnx.ml", **attributes)

    def model(nodes, given):
        graph = helper.make_graph(nodes, "maps", [given], [onnx.ValueInfoProto(name="y")])
        return helper.make_model(
            graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 1)]
        )

    key_type = TensorProto.STRING if isinstance(keys[0], str) else TensorProto.INT64
    map_type = helper.make_map_type_proto(key_type, helper.make_tensor_type_proto(TensorProto.FLOAT, []))
    (want,) = runtime(
        model([last], helper.make_value_info("map", map_type)), {"map": dict(zip(keys, x[1].tolist(), strict=True))}
    )

    nodes = [
        helper.make_node("ZipMap", ["x"], ["maps"], domain="ai.onnx.ml", **labels),
        helper.make_node("Constant", [], ["one"], value_int=1),
        helper.make_node("SequenceAt", ["maps", "one"], ["map"]),
        last,
    ]
    onnxray(
        *run_words(tmp_path, model(nodes, helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", 3])), {"x": x})
    )
    np.testing.assert_array_equal(load_array(tmp_path / "output_0.pb"), want, strict=True)

    onnxray("analyze", tmp_path / "model.onnx", "-o", tmp_path / "annotated.onnx")
    types = {value.name: value.type for value in onnx.load(tmp_path / "annotated.onnx").graph.value_info}
    assert types["maps"] == helper.make_sequence_type_proto(map_type)
