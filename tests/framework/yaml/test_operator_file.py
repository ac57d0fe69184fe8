import pytest

from command import onnxray_json, refusal

HEAD = "domain: my\nname: Op\n"
WINDOWS = (
    HEAD
    + """attributes:
  size: {type: int}
  step: {type: int, default: 1}
inputs:
  X: T[..., n]
  W: T[n]
outputs:
  Y: T[..., (n - size) // step + 1, size]
  N: int64[]
"""
)


@pytest.fixture
def words(tmp_path, model_file):
    """words(definition, model text) gives the arguments that analyze the model with that operator."""

    def write(definition, model):
        (tmp_path / "operator.yaml").write_text(definition)
        (tmp_path / "pipeline.yaml").write_text("operators: [operator.yaml]")
        return "analyze", model_file(model), "--pipeline", tmp_path / "pipeline.yaml"

    return write


def windows(inputs, attributes):
    return f"g ({inputs}) => (Y, N) {{ [op] Y, N = my.Op {attributes} (X, W) }}"


def test_shapes_follow_names_attributes_and_leading_dimensions(words):
    found = onnxray_json(*words(WINDOWS, windows("double[b, 2, t] X, double[11] W", "<size = 3, step = 2>")))
    assert [found["values"][name]["type"] for name in "YN"] == ["double[b, 2, 5, 3]", "int64[]"]
    assert [item["condition"] for item in found["requirements"]] == ["t == 11"]


def test_an_unknown_rank_gives_no_guess(words):
    found = onnxray_json(*words(WINDOWS, windows("float[] X, float[11] W", "<size = 3>")))
    assert found["values"]["Y"]["type"] == "float[...]"


@pytest.mark.parametrize(
    "inputs, attributes, cause",
    [
        ("float[4] X, float[5] W", "<size = 3>", "axis 0 of W"),
        ("float[4] X, int32[4] W", "<size = 3>", "W must be float"),
        ("float[4] X, float[4, 1] W", "<size = 3>", "rank"),
        ("float[4] X, float[4] W", "", '"size" is missing'),
        ("float[4] X, float[4] W", "<size = 3.0>", "must be an integer"),
        ("float[4] X, float[4] W", "<size = 9>", "negative"),
        ("float[4] X, float[4] W", "<size = 3, step = 0>", "zero"),
    ],
)
def test_a_node_that_does_not_fit_is_refused(words, inputs, attributes, cause):
    message = refusal(*words(WINDOWS, windows(inputs, attributes)))
    assert '"op"' in message and cause in message


@pytest.mark.parametrize(
    "body, line, cause",
    [
        ("input:\n  X: T[n]", 3, 'did you mean "inputs"'),
        ("inputs:\n  X: flaot[n]", 4, 'did you mean "float"'),
        ("inputs:\n  X: T[rows]\noutputs:\n  Y: T[row]", 6, 'did you mean "rows"'),
        ("inputs:\n  X: T[n]\noutputs:\n  Y: U[n]", 6, 'no input has the type "U"'),
        ("inputs:\n  X: T[n]\noutputs:\n  Y: T[..., n]", 6, "..."),
        ("inputs:\n  X: T[n]\noutputs:\n  Y: T[n +]", 6, "expected"),
        ("attributes:\n  a: {type: integer}", 4, "unknown attribute type"),
        ("inputs:\n  X: T[n]", 1, '"outputs" is missing'),
    ],
)
def test_a_mistake_in_the_file_has_its_line(words, body, line, cause):
    message = refusal(*words(HEAD + body, "g (float[1] X) => (X) {}"))
    assert f"operator.yaml:{line}: " in message and cause in message


def test_a_built_in_operator_is_replaced_only_on_request(words):
    definition = "domain: ai.onnx\nname: Relu\ninputs:\n  X: T[n]\noutputs:\n  Y: T[2*n]\n"
    model = "g (float[3] X) => (Y) { Y = Relu(X) }"
    assert 'both "onnx" and "operator.yaml"' in refusal(*words(definition, model))
    assert onnxray_json(*words(definition + "replace: true", model))["values"]["Y"]["shape"] == [6]
