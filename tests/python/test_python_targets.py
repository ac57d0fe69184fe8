"""`check` with a target, and the profile of ONNX Runtime against ONNX Runtime."""

import random
import runpy
from pathlib import Path

import onnx
import onnxruntime
import pytest

import onnxray
from command import ROOT
from text_model import parse_model

NODE_TESTS = sorted((Path(onnx.__file__).parent / "backend/test/data/node").glob("*/model.onnx"))


def failure_to_load(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    except Exception as error:
        return str(error)
    return None


def test_the_profile_of_onnxruntime_is_current():
    script = runpy.run_path(str(ROOT / "scripts/onnxruntime_target.py"))
    assert script["PROFILE"].read_text() == script["profile_text"](), "run scripts/onnxruntime_target.py"


def test_it_agrees_with_onnxruntime_on_the_operator_tests():
    failures = {path: failure_to_load(onnx.load(path)) for path in NODE_TESTS}
    differing = [path for path in NODE_TESTS if bool(onnxray.check(path, target="onnxruntime")) != bool(failures[path])]
    print(f"{len(NODE_TESTS) - len(differing)} of {len(NODE_TESTS)} agree")
    assert len(differing) <= 0.01 * len(NODE_TESTS) and sum(map(bool, failures.values())) > 50
    # Whether StringNormalizer loads depends on the machine.
    assert [path.parent.name for path in differing if "locale" not in (failures[path] or "")] == []


def in_other_types_and_opsets(seed):
    """The valid ones among variants of the operator tests. These reach the casts and expansions that those do not."""
    dice = random.Random(seed)
    types = "FLOAT FLOAT16 FLOAT16 DOUBLE BFLOAT16 INT8 INT16 INT32 INT64 UINT8".split()
    for path in [path for path in NODE_TESTS if "expanded" not in path.parent.name] * 3:
        model, chosen = onnx.load(path), getattr(onnx.TensorProto, dice.choice(types))
        for value in [*model.graph.input, *model.graph.output]:
            if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT:
                value.type.tensor_type.elem_type = chosen
        if model.opset_import[0].domain == "" and dice.random() < 0.6:
            model.opset_import[0].version = dice.randint(7, 27)
        try:
            onnx.checker.check_model(model, full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
            continue
        yield model


def test_it_agrees_in_other_types_and_opsets():
    def is_refused(model):
        try:
            return bool(onnxray.check(model, target="onnxruntime"))
        except onnxray.Error:
            return True

    verdicts = [(is_refused(model), bool(failure_to_load(model))) for model in in_other_types_and_opsets(2)]
    agreed, refused = sum(ours == theirs for ours, theirs in verdicts), sum(theirs for _, theirs in verdicts)
    print(f"{agreed} of {len(verdicts)} variants agree; ONNX Runtime refuses {refused}")
    assert agreed >= 0.99 * len(verdicts) and refused > 200


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ('ir_version: 99, opset_import: ["": 21]', "IR version 99"),
        ('ir_version: 10, opset_import: ["": 29]', "opset 29 of ai.onnx"),
        ('ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 6]', "opset 6 of ai.onnx.ml"),
        (
            'ir_version: 10, opset_import: ["": 6]',
            "the model has opset 6, and the target takes this operator in opsets from 7",
        ),
    ],
)
def test_versions(header, expected):
    model = parse_model(f"<{header}> g (float[2] x) => (float[2] y) {{ y = Add(x, x) }}")
    assert failure_to_load(model)
    [refusal] = onnxray.check(model, target="onnxruntime")
    assert expected in refusal.message


def test_a_file_and_statements(tmp_path):
    profile = tmp_path / "short.yaml"
    profile.write_text("operators: {Relu: {inputs: [X], require: 'shape(X)[0] <= 8'}}")
    model = parse_model("g (float[n] x) => (y) { y = Relu(x) }")
    assert [refusal.place for refusal in onnxray.check(model, target=profile)] == ["node 0 (Relu)"]
    assert onnxray.check(model, target=str(profile), dims={"n": (1, 8)}) == []
    profile.write_text("operators: [Relu]")
    assert onnxray.check(model, target=str(profile)) == []
    with pytest.raises(onnxray.Error, match='did you mean "wonnx"'):
        onnxray.check(model, target="wonx")
    with pytest.raises(TypeError, match="'backend' is about a backend"):
        onnxray.check(model, target="wonnx", backend="cpu")
