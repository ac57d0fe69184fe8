"""Small files that ask for endless work end quickly, with a result or a refusal, under caps on memory and time."""

import resource

import onnx
import pytest

from command import SANITIZED, onnxray, refusal
from text_model import parse_model

HEADER = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]>\n'
FUNCTION = '<domain: "local", opset_import: ["" : 21, "local" : 1]>\n'


def caps():
    if SANITIZED:
        return
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def chain(count, step, inputs="float[n] v0", constants=""):
    """`step` makes {new} from {old}."""
    nodes = "\n".join(step.format(old=f"v{i}", new=f"v{i + 1}") for i in range(count))
    return f"g ({inputs}) => (v{count}) <{constants}> {{ {nodes} }}"


def calls(depth, fan):
    bodies = [" ".join(f"y{k + 1} = local.F{level + 1}(y{k})" for k in range(fan)) for level in range(depth - 1)]
    bodies.append(f"y{fan} = Relu(y0)")
    functions = [f"{FUNCTION}F{level} (y0) => (y{fan}) {{ {body} }}" for level, body in enumerate(bodies)]
    return HEADER + "g (float[n] x) => (y) { y = local.F0(x) }\n" + "\n".join(functions)


def field(number, content):
    length, size = b"", len(content)
    while size > 127:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


def nested_graphs(depth):
    """As bytes, since protobuf itself stops at 100 levels."""
    graph = onnx.GraphProto(name="innermost").SerializeToString()
    for _ in range(depth):
        attribute = onnx.AttributeProto(name="body", type="GRAPH").SerializeToString() + field(6, graph)
        graph = field(1, onnx.NodeProto(op_type="Nest").SerializeToString() + field(5, attribute))
    return onnx.ModelProto(ir_version=10, opset_import=[{"version": 21}]).SerializeToString() + field(7, graph)


def nested_loops(depth):
    body = f"r{depth} = Concat <axis = 0> (s{depth}, s{depth})"
    for k in reversed(range(depth)):
        ports = f"(int64 i{k}, bool c{k}, s{k + 1}) => (c{k}, r{k + 1})"
        body = f"r{k} = Loop <body = b{k} {ports} {{ {body} }}> (trips, , s{k})"
    return f"g (int64 trips, float[n] s0) => (r0) {{ {body} }}"


def branches_in_calls(depth, nesting):
    """Each function calls the next from inside nested branches."""
    functions = []
    for level in range(depth):
        body = f"y{nesting} = " + (f"local.F{level + 1}(x, c)" if level + 1 < depth else "Relu(x)")
        for k in reversed(range(nesting)):
            other = f"e{k} () => (z{k}) {{ z{k} = Neg(x) }}"
            body = f"y{k} = If <then_branch = t{k} () => (y{k + 1}) {{ {body} }}, else_branch = {other}> (c)"
        functions.append(f"{FUNCTION}F{level} (x, c) => (y0) {{ {body} }}")
    return HEADER + "g (float[n] x, bool c) => (y) { y = local.F0(x, c) }\n" + "\n".join(functions)


def ranked(rank):
    return f"g (float[{', '.join(['1'] * rank)}] x) => (y) {{ y = Relu(x) }}"


def saved(folder, model):
    path = folder / "model.onnx"
    path.write_bytes(model if isinstance(model, bytes) else parse_model(model).SerializeToString())
    return path


COMMANDS = {
    "analyze": "analyze -o out.onnx",
    "prepare": "prepare -o out.onnx",
    "cost": "cost",
    "depends": "depends",
    "define": "define",
    "check": "check --target wonnx",
    "diff": "diff model.onnx",
    "extract": "extract -o out.onnx --to {output}",
    "opset": "prepare -o out.onnx --opset 17",
    "target": "prepare -o out.onnx --target wonnx",
    "float16": "prepare -o out.onnx --float16",
    "free": "prepare -o out.onnx --free {input}:0=freed",
}


def capped(command, path, status, input="x", output="y"):
    name, *words = COMMANDS[command].format(input=input, output=output).split()
    return onnxray(name, path, *words, status=status, preexec_fn=caps, cwd=path.parent)


PAST_A_LIMIT = {
    "nested more than 48 deep": nested_graphs(3000),
    "calls are nested more than 48 deep": calls(2000, 1),
    "with those in functions, subgraphs are nested more than 48 deep": branches_in_calls(48, 25),
    "more than 1000000 nodes": calls(40, 2),
    "calls itself": calls(2, 1).replace("Relu", "local.F0"),
    "the limit is 64": ranked(65),
}


@pytest.mark.parametrize("cause", PAST_A_LIMIT)
def test_a_model_past_a_limit_is_refused(tmp_path, cause):
    path = saved(tmp_path, PAST_A_LIMIT[cause])
    for command in COMMANDS:
        assert cause in capped(command, path, status=1).stderr


@pytest.mark.parametrize(
    ("key", "enough", "model"),
    [
        ("nesting", 256, nested_graphs(256)),
        ("nesting", 60, branches_in_calls(6, 10)),
        ("call_depth", 256, calls(256, 1)),
        ("rank", 65, ranked(65)),
    ],
    ids=["nesting", "nesting in calls", "call_depth", "rank"],
)
def test_a_pipeline_sets_the_limits(tmp_path, key, enough, model):
    path, pipeline = saved(tmp_path, model), tmp_path / "limits.yaml"
    pipeline.write_text(f"limits: {{{key}: {enough}}}")
    onnxray("analyze", path, "--pipeline", pipeline, "-o", tmp_path / "out.onnx")
    pipeline.write_text(f"limits: {{{key}: {enough - 1}}}")
    assert str(enough - 1) in refusal("analyze", path, "--pipeline", pipeline).rpartition(".onnx")[2]


@pytest.mark.parametrize(("text", "cause"), [("nesting: 257", "from 0 to 256"), ("rnak: 1", 'did you mean "rank"')])
def test_a_wrong_limit_is_refused(tmp_path, text, cause):
    (tmp_path / "limits.yaml").write_text(f"limits: {{{text}}}")
    assert cause in refusal("plugins", "--pipeline", tmp_path / "limits.yaml")


ONES = "ConstantOfShape <value = int64[1] {1}>"
GREEDY = {
    "loops": nested_loops(25),
    "endless loop": """g () => (y) <int64 many = {9223372036854775807}, int64[1] x = {1}> {
        y = Loop <body = b (int64 i, bool c, s) => (c, r) { r = Add(s, s) }> (many, , x) }""",
    "doubled constant": chain(70, "{new} = Concat <axis = 0> ({old}, {old})", "", "int64[1] v0 = {1}"),
    "doubled string": chain(60, "{new} = StringConcat({old}, {old})", "", 'string v0 = {"ab"}'),
    "repeated string": 'g () => (y) <string[1] x = {"' + "a" * 100_000 + '"}, int64[1] n = {60000}> { y = Tile(x, n) }',
    "doubled rank": chain(40, "{new} = Gather({old}, {old})", "int64[1, 1] v0"),
    "doubled constant rank": chain(40, "{new} = Gather({old}, {old})", "", "int64[1, 1] v0 = {0}"),
    "squared size": chain(
        12, "s{new} = Shape({old}) {new}a = Tile({old}, s{new}) {new} = Concat <axis = 0> ({new}a, v0)"
    ),
    "many axes that may be empty": chain(
        100,
        "s{new} = Shape({old}) {new}a = Tile({old}, s{new}) {new} = Concat <axis = 0> ({new}a, v0)",
        f"float[{', '.join('?' * 40)}] v0",
    ),
    "nested sequences": chain(3000, "{new} = SequenceConstruct({old}, {old})"),
    "nested optionals": chain(3000, "{new} = Optional({old})"),
    "wide window": """g () => (y) <float[1, 1, 1, 1] x = {1}> { y = AveragePool <count_include_pad = 1,
        kernel_shape = [2000001, 2000001], pads = [1000000, 1000000, 1000000, 1000000]> (x) }""",
    "many parts": "g (float[4000000000] x) => (y) { y = SplitToSequence(x) }",
    "empty but long": f"""g () => (y) <int64[2] s = {{4000000000000, 0}}> {{
        x = {ONES} (s) y = Concat <axis = 1> (x, x) }}""",
}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("name", GREEDY)
def test_a_greedy_model_gets_little_work(tmp_path, name, command):
    path = saved(tmp_path, GREEDY[name])
    graph = onnx.load(path).graph
    done = capped(command, path, None, *(ports[0].name if ports else "x" for ports in (graph.input, graph.output)))
    assert done.returncode == 0 or (done.returncode == 1 and "error: " in done.stderr)
    assert "memory" not in done.stderr
    if done.returncode == 0 and "out.onnx" in COMMANDS[command]:
        onnxray("info", tmp_path / "out.onnx")


def test_a_run_refuses_a_rank_past_the_limit(tmp_path):
    assert "would have 65 axes; the limit is 64" in refusal("run", saved(tmp_path, GREEDY["doubled constant rank"]))


def test_a_run_refuses_an_input_past_the_limit(tmp_path):
    (tmp_path / "x.json").write_text("[" * 300_000 + "1" + "]" * 300_000)
    done = onnxray(
        "run", saved(tmp_path, "g (x) => (y) { y = Relu(x) }"), "-i", tmp_path / "x.json", status=1, preexec_fn=caps
    )
    assert "it has 300000 axes; the limit is 64" in done.stderr


DOUBLING_ALTERNATIVES = "a0 = Relu(x); " + "".join(f"a{i + 1} = a{i} | a{i}; " for i in range(60))


@pytest.mark.parametrize(
    ("match", "replacement", "status", "text"),
    [
        (DOUBLING_ALTERNATIVES + "a60", "Abs(x)", 1, "more than 100000 terms"),
        ("Relu(x)", DOUBLING_ALTERNATIVES + "Neg(a60)", 1, "more than 100000 terms"),
        ("Relu(x)", "Add(x, " + "[" * 400 + ")", 1, "nested more than 64 deep"),
        ("Relu(x)", "(Sin(" * 60 + "x" + ") | x)" * 60, 0, "60 nodes"),
        ("Relu(x)", "Relu(" * 250 + "x" + ")" * 250, 1, "more nodes in each round"),
    ],
    ids=["doubling formula", "doubling replacement", "brackets", "nested alternatives", "matches its replacement"],
)
def test_a_greedy_rule_gets_little_work(tmp_path, match, replacement, status, text):
    (tmp_path / "rules.yaml").write_text(f"rules: {{greedy: {{match: '{match}', replace: '{replacement}'}}}}")
    words = [saved(tmp_path, ranked(1)), "--pipeline", tmp_path / "rules.yaml", "-o", tmp_path / "out.onnx"]
    done = onnxray("prepare", *words, status=status, preexec_fn=caps)
    assert text in done.stdout + done.stderr


def test_a_target_gets_only_so_many_constants_folded(tmp_path):
    (tmp_path / "target.yaml").write_text("operators: {Add:}")
    model = f"g (int64[1] x) => (y) <int64[1] s = {{100000000}}> {{ w = {ONES} (s) y = Add(x, w) }}"
    words = [saved(tmp_path, model), "--target", tmp_path / "target.yaml", "-o", tmp_path / "out.onnx"]
    assert "cannot be made to meet" in refusal("prepare", *words)
