"""What an operator file can say, beyond one fixed signature."""

import json
import shutil
from pathlib import Path

import onnx
import pytest

from command import ROOT, first_output, onnxray, onnxray_json, refusal
from text_model import parse_model

FORMS = Path(__file__).parent / "fixtures/forms.yaml"
VENDORS = ROOT / "examples/vendor_operators"


@pytest.fixture
def pipeline(tmp_path):
    """pipeline(text or path) gives the arguments that load that operator file."""

    def write(definition=FORMS):
        text = definition.read_text() if isinstance(definition, Path) else definition
        (tmp_path / "operator.yaml").write_text(text)
        (tmp_path / "pipeline.yaml").write_text("operators: [operator.yaml]")
        return "--pipeline", tmp_path / "pipeline.yaml"

    return write


@pytest.mark.parametrize(
    "inputs, node, expected, requirements",
    [
        ("float[b, 3, h, w] x", "y = my.Pool(x)", "float[b, 3]", []),
        ("float[b, h, w, 3] x", 'y = my.Pool <layout = "NHWC"> (x)', "float[b, 3]", []),
        ("float[m] x", "y = my.ByRank(x)", "float[m, m]", []),
        ("float[m, 4] x", "y = my.ByRank(x)", "float[4]", ["m == 4"]),
        ("float[] x", "y = my.ByRank(x)", "?", []),
        ("float[b, p] x, float[b, 3] z", "y = my.Join(x, z, x)", "float[b, 2*p + 3, 3]", []),
        ("float[m] x", "a, b, y = my.Cut(x)", "float[m // 3]", ["m % 3 == 0"]),
        ("float[9, 4, 2] x, int32[b, s] i", "y = my.Lookup(x, i)", "float[b, s, 4, 2]", []),
        ("float[b, 5] x", "s = Shape(x) y = my.Fill <to = 6, tail = [7]> (s)", "int32[b, 5, 7]", []),
        ("float[b, 5] x", "s = Shape(x) z, y = my.Fill <to = 9, tail = [7]> (s)", "bool[b]", []),
        ("float[b, 5] x", "y = my.Flat(x)", "float[5*b]", []),
        ("float[b, 5] x", "y = my.Levels <axis = -2, scales = [0.5, 0.25, 0.125]> (x)", "float[b, 3]", []),
        ("float[b, 1] x, float[4] z", "y = my.Mix(x, z, x)", "float[b, 4]", []),
    ],
)
def test_shapes(model_file, pipeline, inputs, node, expected, requirements):
    found = onnxray_json("analyze", model_file(f"g ({inputs}) => (y) {{ {node} }}"), *pipeline())
    assert found["values"]["y"]["type"] == expected
    assert [item["condition"] for item in found["requirements"]] == requirements


@pytest.mark.parametrize(
    "inputs, node, cause",
    [
        ("float[1, 3] x", 'y = my.Pool <layout = "CHWN"> (x)', "none of the operator's cases"),
        ("float[1, 2, 3] x", "y = my.ByRank(x)", "none of the operator's cases"),
        ("float[2, 2] x, float[3, 2] z", "y = my.Join(x, z)", "axis 0 of xs"),
        ("float[7] x", "a, y = my.Cut(x)", "n % len(ys) == 0 must hold"),
        ("float[9, 4] x, int8[2] i", "y = my.Lookup(x, i)", "ids must be int32 or int64"),
        ("int64[1] s", "y = my.Fill <to = 99, tail = [7]> (s)", "99 is no element type"),
        ("int64[0] s", "z, y = my.Fill <to = 1, tail = [7]> (s)", "shape has 0 items"),
    ],
)
def test_nodes_that_do_not_fit(model_file, pipeline, inputs, node, cause):
    assert cause in refusal("analyze", model_file(f"g ({inputs}) => (y) {{ {node} }}"), *pipeline())


def test_a_size_that_depends_on_data_is_shared_bounded_and_anew_at_each_node(model_file, pipeline):
    path = model_file("g (float[m] x) => (a, b, d) { a, b = my.Pair(x)  c, d = my.Pair(x) }")
    shapes = {name: value["shape"] for name, value in onnxray_json("analyze", path, *pipeline())["values"].items()}
    assert shapes["a"][0] == shapes["b"][0] and len({"m", *shapes["b"], *shapes["d"]}) == 5
    assert "at most m" in onnxray("why", path, "a", *pipeline()).stdout


@pytest.mark.parametrize("version, size", [(1, 4), (2, 5), (9, 5)])
def test_opsets(model_file, pipeline, version, size):
    text = f'<ir_version: 10, opset_import: ["my" : {version}]> g (float[3] x) => (y) {{ y = my.Grow(x) }}'
    assert onnxray_json("analyze", model_file(text), *pipeline())["values"]["y"]["shape"] == [size]


def test_a_view_shares_storage_and_runs(model_file, pipeline):
    path = model_file("g (float[2, 2] x) => (y) { r = Neg(x)  f = my.Flat(r)  y = Abs(f) }")
    assert onnxray_json("plan", path, *pipeline())["buffers"]["f"]["view_of"] == "r"
    assert first_output(path, *pipeline(), "-i", "x=1,2,3,4") == [1, 2, 3, 4]
    onnxray("verify", path, *pipeline())


def test_a_view_of_a_later_input_names_that_input(model_file, pipeline, tmp_path):
    flags = pipeline(
        """
        operators:
          - domain: my
            name: Second
            inputs: {first: "T[n]", second: "T[m]"}
            outputs: {y: "T[m]"}
            view: {y: second}
        """
    )
    path = model_file("g (float[2] x, float[3] z) => (y) { a = Neg(x)  b = Neg(z)  f = my.Second(a, b)  y = Abs(f) }")
    assert onnxray_json("plan", path, *flags)["buffers"]["f"]["view_of"] == "b"
    onnxray("report", path, *flags, "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    content = json.loads(page.split('type="application/json">')[1].split("</script>")[0])
    viewed = [buffer["views"] for buffer in content["memory"]["buffers"] if "views" in buffer]
    assert [content["values"][value]["name"] for value in viewed] == ["b"]


def test_an_undeclared_attribute_is_named_and_nothing_is_claimed(model_file, pipeline):
    path = model_file('g (float[b, h, w, 3] x) => (y) { y = my.Pool <lay_out = "NHWC"> (x) }')
    found = onnxray_json("analyze", path, *pipeline())
    assert found["values"]["y"]["type"] == "?"
    assert '"lay_out", which operator.yaml does not declare; did you mean "layout"' in found["warnings"][0]["message"]


@pytest.mark.parametrize(
    "lines, line, cause",
    [
        ("attributes: {pads: ints}\noutputs:\n  y: T[pad[0]]", 7, 'did you mean "pads"'),
        ("attributes: {pads: ints}\noutputs:\n  y: T[pads]", 7, "write pads[0]"),
        ("outputs:\n  y: T[rnak(x)]", 6, 'did you mean "rank"'),
        ("outputs:\n  y: T[n <= 4]", 6, "another meaning"),
        ("  z: T[n] | T[4]\noutputs: {y: T}", 5, "must differ in rank"),
        ("  z: T*\n  w: T\noutputs: {y: T}", 6, "only the last"),
        ("outputs: {y: T}\nrequire:\n  - n > 0\n  - m > 0", 8, '"m" is no dimension'),
        ("outputs: {y: T}\nrequire: n = 1", 6, "expected a comparison"),
        ("outputs: {y: T}\nin_place: {y: z}", 6, 'no input "z"; did you mean "x"'),
        ("outputs: {y: T}\ntypes: {T: [flot]}", 6, 'did you mean "float"'),
        ("outputs: {y: T}\nopsets: new", 6, "expected a version"),
        ("outputs: {y: T}\ncases:\n  - when: mode == 'a'", 7, "no string attribute"),
        ("outputs: {y: T}\ncases:\n  - inputs: {z: T}", 7, 'did you mean "x"'),
        ("outputs: {y: T}\nbody: |\n  a = Neg(x)\n  y = Rleu(a)", 8, 'did you mean "Relu"'),
        ("outputs: {y: T}\nbody: |\n  a = Neg(x)\n  y = Relu(b)", 8, '"b"'),
        ("outputs: {y: T}\nbody: y = Elu <alhpa = 1.0> (x)", 6, 'did you mean "alpha"'),
        ("outputs: {y: T}\nbody: y = Elu <alpha = @slope> (x)", 6, "@slope"),
        ("outputs: {y: T}\nbody: y = Elu(x", 7, 'expected ")"'),
        ("outputs: {y: T}\nbody: y = my.Op(x)", 2, "calls itself"),
        ("outputs: {y: T}\nbody: absent.onnxtxt", 6, "there is no file"),
    ],
)
def test_a_mistake_has_its_line(pipeline, lines, line, cause):
    message = refusal("plugins", *pipeline(f"domain: my\nname: Op\ninputs:\n  x: T[n]\n{lines}\n"))
    assert f"operator.yaml:{line}: " in message and cause in message


@pytest.mark.parametrize(
    "model, expected",
    [
        ("deform_conv", {"y": "float[n, 8, (h + 1) // 2, (w + 1) // 2]"}),
        ("deform_conv_no_bias", {"y": "float[n, 8, (h + 1) // 2, (w + 1) // 2]"}),
        ("function_user", {"Y": "float[n]"}),
        *(
            (name, {"num": "int32[b, 1]", "db": "float[b, 100, 4]"})
            for name in ("nms", "nms_per_class", "nms_with_anchors")
        ),
        ("paged_attention", {"o": "float[t, 64]", "vc2": "float[blocks, 16, 4, 16]"}),
        ("quant", {"wq": "float[3, 4]", "y": "float[n, 3]"}),
        ("roi_align", {"y": "float[r, c, 7, 7]"}),
    ],
)
def test_vendor_operators_are_exact(model, expected):
    found = onnxray_json("analyze", VENDORS / f"{model}.onnx", "--pipeline", VENDORS / "pipeline.yaml")
    assert {name: found["values"][name]["type"] for name in expected} == expected


@pytest.mark.parametrize("model, dim", [("rotated_nms", "n=10"), ("tokenizer", "berttokenizer_0=:512")])
def test_vendor_operators_are_bounded(model, dim):
    found = onnxray_json("plan", VENDORS / f"{model}.onnx", "--pipeline", VENDORS / "pipeline.yaml", "--dim", dim)
    assert found["buffers"] and not found["dynamic"] and not found["open_sizes"]


def test_in_place_pairs(pipeline):
    words = pipeline(VENDORS / "others.yaml")
    found = onnxray_json("analyze", VENDORS / "paged_attention.onnx", *words)
    assert [(item["output"], item["input"]) for item in found["nodes"][2]["inplace_reuse"]] == [(1, 3), (2, 4)]


@pytest.mark.parametrize("model", sorted(VENDORS.glob("*.onnx")), ids=lambda path: path.stem)
def test_a_draft_loads_and_claims_nothing(model, tmp_path):
    done = onnxray("define", model, "-o", tmp_path / "draft.yaml")
    if model.stem == "function_library":
        assert "nothing to define" in done.stderr
        return
    (tmp_path / "pipeline.yaml").write_text("operators: [draft.yaml]\npasses: [shape: {unknown_operators: error}]")
    drafted = onnxray_json("analyze", model, "--pipeline", tmp_path / "pipeline.yaml")
    plain = onnxray_json("analyze", model)
    assert drafted["requirements"] == plain["requirements"]
    for node in drafted["nodes"]:
        assert not node["domain"] or {drafted["values"][name]["type"][0] for name in node["outputs"]} == {"?"}
    assert "it exists" in refusal("define", model, "-o", tmp_path / "draft.yaml")


def test_a_draft_keeps_odd_names_as_text(model_file, pipeline):
    model = parse_model("g (float[2] x, float[2, 2] z) => (y, w) { y = my.Op <a = 1> (x)  w = my.Op(z, x) }")
    model.graph.node[0].attribute.append(onnx.helper.make_attribute("b: c\n#", "\nreplace: true"))
    for node in model.graph.node:
        node.op_type = "null"
    path = model_file(model)
    draft = onnxray("define", path).stdout
    assert "a: int?" in draft and "float[x0_0] | float[x0_0, x0_1]" in draft and "x1: float[x1_0]?" in draft
    assert onnxray_json("analyze", path, *pipeline(draft))["warnings"] == []


@pytest.mark.parametrize(
    "save",
    [
        lambda text: ("\ufeff" + text).encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
    ],
)
def test_files_as_people_save_them(tmp_path, save):
    copy = shutil.copytree(VENDORS, tmp_path / "copy")
    for path in [*copy.glob("*.yaml"), copy / "quant.onnxtxt"]:
        path.write_bytes(save(path.read_text()))
    words = ["run", VENDORS / "quant.onnx", "-i", "x=0.33,-2,0.5,9", "--pipeline"]
    assert onnxray_json(*words, copy / "pipeline.yaml") == onnxray_json(*words, VENDORS / "pipeline.yaml")
