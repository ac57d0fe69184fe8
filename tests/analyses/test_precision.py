"""What the precision analysis finds, and how it is asked."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from command import ROOT, onnxray, onnxray_json, refusal
from text_model import metadata, parse_model


@pytest.fixture
def precision(model_file):
    """precision(model, *words) gives the findings by value or attribute, and each value's entry by name."""

    def analyze(model, *words):
        report = onnxray_json("precision", model_file(model), *words)
        findings = {item.get("value") or item.get("attribute"): item for item in report["precision"]["findings"]}
        return findings, {value["name"]: value for value in report["values"]}

    return analyze


def kinds(findings):
    return {name: finding["kind"] for name, finding in findings.items()}


def write_sample(folder, *numbers):
    folder.mkdir(parents=True)
    onnx.save_tensor(numpy_helper.from_array(np.float32(numbers)), folder / "input_0.pb")


RISKS = """g (float[8] x, float[8] z) => (e, p, s, r, m, calm) <float three = {3}> {
    e = Exp(x) p = Pow(x, three) s = ReduceSumSquare(x) r = ReduceProd(x) m = Mul(x, z)
    t = Tanh(e) n = Neg(m) calm = Softmax(n) }"""
GROWTH = "g (float[2] x) => (y) { e = Exp(x) n = Neg(e) y = Sigmoid(n) }"


def test_layers_that_can_overflow_are_named(precision):
    findings, _ = precision(RISKS)
    assert kinds(findings) == dict.fromkeys("epsrm", "possible_overflow")
    assert findings["m"]["magnitude"] == 65504**2


def test_stated_ranges_decide(precision):
    assert precision(RISKS, "--range", "x=-3:3", "--range", "z=0:1000")[0] == {}
    findings, values = precision(RISKS, "--range", "x=-12:12", "--range", "z=0:1")
    assert kinds(findings) == dict.fromkeys("er", "first_overflow")
    assert values["e"]["possible"] == pytest.approx([np.exp(-12), np.exp(12)])
    assert values["s"]["possible"] == [0, 8 * 144]
    assert "seen" not in values["e"]


def test_constants_that_float16_loses(precision):
    model = """g (float[4] x) => (y) <float[4] w = {1, 0, 1e-9, -2e-8}, float[2] edge = {65519, 4e-8}> {
        mask = Constant<value_float = -3.4e38>() again = Identity(mask) a = Max(x, again) e = Neg(edge)
        y = LayerNormalization<epsilon = 1e-12>(a, w) }"""
    findings, _ = precision(model, "--range", "x=0:1")
    assert kinds(findings) == {"mask": "oversized_constant", "w": "vanishing_constant", "epsilon": "vanishing_constant"}
    assert (findings["w"]["lost"], findings["w"]["total"]) == (2, 3)
    assert [name for name, finding in findings.items() if finding["minor"]] == ["w"] == list(findings)[-1:]


def test_a_few_tiny_numbers_in_a_large_weight_are_no_finding(precision):
    model = parse_model("g (float[1000] x) => (y) { y = Mul(x, w) }", w=np.float32([1e-9] * 3 + [0.5] * 997))
    assert precision(model, "--range", "x=0:1")[0] == {}


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        (["--range", "x=0:1e6"], "oversized_input"),
        (["--range", "x=-70000:"], "oversized_input"),
        (["-i", "x=1,1e6"], "oversized_input"),
        (["--range", "x=0:1e-9"], "vanishing_value"),
        (["-i", "x=0,1e-9"], "seen_vanishing"),
        (["--range", "x=0:65504"], None),
        (["--range", "x=0:"], None),
        (["-i", "x=1e-9,-inf"], None),
    ],
)
def test_inputs_are_judged_too(precision, words, kind):
    findings, _ = precision("g (float[2] x) => (y) { y = Neg(x) }", *words)
    assert kinds(findings) == ({"x": kind} if kind else {})


def test_a_tensor_vanishes_where_its_inputs_do_not(precision):
    model = "g (float[2] x) => (y) { square = Mul(x, x) same = Neg(square) y = Abs(same) }"
    assert np.float16(np.float32(1e-4) ** 2) == 0 < np.float16(np.float32(1e-3) ** 2)
    assert kinds(precision(model, "--range", "x=0:1e-4")[0]) == {"square": "vanishing_value"}
    assert kinds(precision(model, "--range", "x=0:1e-4", "-i", "x=0,1e-4")[0]) == {"square": "vanishing_value"}
    assert kinds(precision(model, "--range", "x=0:1", "-i", "x=0,1e-4")[0]) == {"square": "seen_vanishing"}
    assert precision(model, "--range", "x=0:1e-3", "-i", "x=1e-4,1e-3")[0] == {}


def test_one_vanishing_number_counts_where_it_makes_a_result_infinite(precision):
    model = "g (float[2] x) => (y, z) { p = Exp(x) y = Log(p) z = Sqrt(p) }"
    for words, kind in [(["x=-20:0"], "vanishing_value"), (["x=-200:0", "-i", "x=-20,0"], "seen_vanishing")]:
        findings, _ = precision(model, "--range", *words)
        assert (findings["p"]["kind"], findings["p"]["op_type"]) == (kind, "Log")
    assert precision(model, "--range", "x=-16:0")[0] == {}


@pytest.mark.parametrize("element_type", ["float", "float16"])
@pytest.mark.parametrize(
    "nodes",
    [
        "a = Log(x) y = Add(a, a)",
        "a = Atanh(x) y = Add(a, a)",
        "a = ReduceMax(x) y = Add(a, a)",
        "low = Constant<value_float = -inf>() mask = CastLike(low, x) y = Add(x, mask)",
    ],
)
def test_what_is_infinite_in_float_too_is_no_finding(precision, element_type, nodes):
    model = f"g ({element_type}[n] x) => (y) {{ {nodes} }}"
    assert precision(model, "--range", "x=0:1", "--dim", "n=0:", "-i", "x=0,0.5,1")[0] == {}


def test_an_infinity_hides_no_overflow_beside_it(precision):
    model = "g (float[2] x) => (y) <float k = {1e4}> { a = Log(x) y = Mul(a, k) }"
    findings, _ = precision(model, "-i", "x=0,10000")
    assert kinds(findings) == {"y": "seen_overflow"}
    assert findings["y"]["magnitude"] == pytest.approx(1e4 * np.log(1e4))


def test_a_float16_model_is_seen_to_overflow(precision):
    assert kinds(precision(GROWTH.replace("float", "float16"), "-i", "x=0,12")[0]) == {"e": "seen_overflow"}


def test_layers_that_are_alike_make_one_finding(model_file):
    layers = " ".join(f"e{i} = Exp(x{i}) x{i + 1} = LayerNormalization<epsilon = 1e-12>(e{i}, w)" for i in range(20))
    path = model_file(f"g (float[2] x0) => (x20) <float[2] w = {{9, 9}}> {{ {layers} }}")
    words = ["precision", path, "--range", "x0=0:20"]
    found = onnxray_json(*words)["precision"]["findings"]
    assert [(item["kind"], len(item["alike"])) for item in found] == [
        ("vanishing_constant", 19),
        ("first_overflow", 19),
    ]
    assert [item["value"] for item in [found[1], *found[1]["alike"]]] == [f"e{i}" for i in range(20)]
    assert '"e19"' not in onnxray(*words).stdout and '"e19" can reach' in onnxray(*words, "--all").stdout


def test_weights_bound_a_product_column_by_column(precision):
    model = "g (float[n, 3] x) => (y) <float[3, 2] w = {1, -4, 2, 0, -1, 1}> { y = MatMul(x, w) }"
    assert precision(model, "--range", "x=0:2")[1]["y"]["possible"] == [-8, 6]


def test_attention_of_any_length_stays_within_its_values(precision):
    model = "g (float[n, n] s, float[n, 4] v) => (y) { p = Softmax(s) y = MatMul(p, v) }"
    findings, values = precision(model, "--range", "v=-2:3")
    assert findings == {} and values["y"]["possible"] == pytest.approx([-2, 3])


def test_sizes_count(precision):
    model = "g (float[n] x) => (y) { y = ReduceSum(x) }"
    assert precision(model, "--range", "x=0:1")[1]["y"]["possible"] == [0, None]
    assert precision(model, "--range", "x=0:1", "--dim", "n=1:512")[1]["y"]["possible"] == [0, 512]


def test_branches_loops_and_functions(precision):
    model = """<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
    g (float[n] x, bool c, int64 count) => (chosen, doubled, called) {
        chosen = If(c) <then_branch = a () => (p) { p = Neg(x) }, else_branch = b () => (q) { q = Add(x, x) }>
        doubled = Loop(count, c, x) <body = l (int64 i, bool go, float[n] s) => (on, t) {
            on = Identity(go) t = Add(s, s) }>
        [call] called = local.Squashed(chosen) }
    <domain: "local", opset_import: ["" : 21]>
    Squashed (u) => (w) { v = Exp(u) w = Tanh(v) }"""
    findings, values = precision(model, "--range", "x=1:10")
    assert values["chosen"]["possible"] == [-10, 20]
    assert values["doubled"]["possible"] == [None, None] and findings["t"]["kind"] == "possible_overflow"
    assert values["called"]["possible"] == pytest.approx([0, 1], abs=1e-4)
    assert (findings[None]["node"], findings[None]["magnitude"]) == ("call", pytest.approx(np.exp(20)))


def test_node_without_a_rule_is_listed_apart(model_file):
    path = model_file("g (float[2] x) => (float[2] y) { [odd] y = com.example.Odd(x) }")
    report = onnxray_json("precision", path, "--range", "x=0:1")["precision"]
    assert report["findings"] == [] and ["odd" in place for place in report["without_rule"]] == [True]


def test_seen_is_kept_apart_from_possible(precision):
    findings, values = precision(GROWTH, "-i", "x=0,1")
    assert kinds(findings) == {"e": "possible_overflow"}
    assert values["e"]["possible"] == [0, None] and values["e"]["seen"] == pytest.approx([1, np.e])
    findings, _ = precision(GROWTH, "-i", "x=0,12")
    assert kinds(findings) == {"e": "seen_overflow"} and findings["e"]["magnitude"] == pytest.approx(np.exp(12))


def test_sample_outside_its_range_is_warned_of(model_file):
    done = onnxray("precision", model_file(GROWTH), "--range", "x=0:1", "-i", "x=0,12")
    assert "from 0 to 12, but the bounds are for 0 to 1" in done.stderr
    assert "Seen to overflow" in done.stdout


def test_inputs_that_lack_a_range_are_named(model_file):
    model = "g (int64[2] mask, float[2] x) => (y) { f = Cast<to = 1>(mask) y = Mul(f, x) }"
    assert "nothing bounds mask, x;" in onnxray("precision", model_file(model)).stdout
    assert "nothing bounds x;" in onnxray("precision", model_file(model), "--range", "mask=0:1").stdout


def test_pipeline_with_samples(tmp_path, model_file):
    write_sample(tmp_path / "data/a", -1, 0)
    write_sample(tmp_path / "data/b", 0, 2)
    pipeline = tmp_path / "pipeline.yaml"
    pipeline.write_text('passes: [{precision: {ranges: {x: "-2:20"}, samples: data}}]')
    report = onnxray_json("analyze", model_file(GROWTH), "--pipeline", pipeline)["precision"]
    assert report["samples"] == 2
    assert "seen [0.3678, 7.39]" in report["findings"][0]["message"]


def test_annotations(annotated):
    model = annotated(GROWTH, "--pipeline", ROOT / "config/precision.yaml")
    assert [metadata(node).get("onnxray.float16") for node in model.graph.node] == ["possible_overflow", None, None]
    assert metadata(model.graph.output[0])["onnxray.range"] == "0:0.5"
    assert "onnxray.float16" not in metadata(annotated(model).graph.node[0])


def test_absent_weights_are_unbounded(tmp_path):
    model = parse_model("g (float[2] x) => (y) { y = Mul(x, w) }", w=np.float32([1, 2]))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="gone", size_threshold=0)
    (tmp_path / "gone").unlink()
    done = onnxray("precision", tmp_path / "m.onnx", "--range", "x=0:2")
    assert "count as unbounded" in done.stderr and '"y" can reach' in done.stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--range", "xx=0:1"], 'did you mean "x"'),
        (["--range", "e=0:1"], "no input"),
        (["--range", "x=2:1"], "is empty"),
        (["--range", "x=nan:1"], "neither a number nor a range"),
        (["--samples", "nowhere"], "cannot read the folder"),
        (["-i", "x=1,2,3"], '"x"'),
    ],
)
def test_refusals(model_file, words, cause):
    assert cause in refusal("precision", model_file(GROWTH), *words)
