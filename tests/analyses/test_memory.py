import pytest

from command import onnxray, onnxray_json, refusal
from random_flow import IN_PLACE, VIEWS, random_flow

ATTENTION = """g (float[batch, seq, 16] X) => (Y) {
    keys = Transpose <perm = [0, 2, 1]> (X)
    scores = MatMul(X, keys)
    weights = Softmax(scores)
    Y = MatMul(weights, X)
}"""

POOLED = """g (float[1, 1, 16, width] X) => (Y) {
    small = MaxPool <kernel_shape = [1, 4], strides = [1, 4]> (X)
    wide = Concat <axis = 3> (small, small, small, small)
    Y = Sub(wide, X)
}"""


def replay(model, plan, sizes):
    """Runs the plan on labels in place of data. Fails if a node finds that its input was overwritten."""
    buffers, intact, made = plan["buffers"], {}, {"X", "last"}
    assert sorted(plan["order"]) == list(range(len(model.graph.node)))
    for node in [model.graph.node[index] for index in plan["order"]]:
        target = node.output[0]
        assert made.issuperset(node.input)
        assert all(name in intact for name in node.input if name in buffers)
        made.add(target)
        if target not in buffers:
            assert node.op_type == "Shape" or (node.op_type in VIEWS and node.input[0] not in buffers)
            continue
        start = buffers[target]["offset"]
        end = start + sizes[target]
        assert start % 64 == 0 and end <= plan["arena_bytes"] and sizes[target] <= buffers[target]["bytes"]
        if node.op_type in VIEWS:
            assert intact[node.input[0]] == (start, end)
        else:
            for name, (low, high) in list(intact.items()):
                if max(low, start) < min(high, end):
                    assert name not in node.input or (node.op_type in IN_PLACE and low == start)
                    del intact[name]
        intact[target] = (start, end)
    assert all(value.name in intact for value in model.graph.output if value.name in buffers)


@pytest.mark.parametrize("seed", range(20))
def test_a_plan_for_a_range_holds_for_every_size_in_it(model_file, seed):
    model, row_bytes = random_flow(seed, 60)
    plan = onnxray_json("plan", model_file(model), "--dim", "n=1:48")
    assert plan["dynamic"] == []
    assert plan["lower_bound"] <= min(plan["arena_bytes"], plan["file_order_bound"])
    for n in (1, 17, 48):
        replay(model, plan, {name: n * size for name, size in row_bytes.items()})


@pytest.mark.parametrize("seed", range(5))
def test_the_formula_gives_the_lower_bound(model_file, seed):
    plan = onnxray_json("plan", model_file(random_flow(seed)[0]), "--dim", "n=1:64")
    assert eval(plan["peak_formula"], {"n": 64}) == plan["lower_bound"]


def test_the_formula_of_attention(model_file):
    path = model_file(ATTENTION)
    plan = onnxray_json("plan", path)
    assert plan["unbounded"] == ["batch", "seq"] and plan["formula_is_exact"]
    for batch, seq in [(1, 1), (3, 7), (2, 1000)]:
        assert eval(plan["peak_formula"], {"batch": batch, "seq": seq}) == 4 * batch * seq * (seq + 16)
    assert plan["peak_formula"] in onnxray("plan", path).stdout


def test_the_report_names_the_peak_and_counts_the_rest(model_file):
    path = model_file("""g (float[n, 2] X) => (Y) <float[2, 4] W = {1, 2, 3, 4, 5, 6, 7, 8}> {
        w = Neg(W)
        a = Abs(X)
        b = MatMul(a, w)
        Y = Relu(b)
    }""")
    plan = onnxray_json("plan", path, "--dim", "n=16")
    assert (plan["arena_bytes"], plan["lower_bound"]) == (128 + 256, 128 + 256)
    assert (plan["weight_bytes"], plan["input_bytes"], plan["outside_bytes"]) == (32, 128, 32)
    assert (plan["peak"]["node"], plan["peak"]["values"]) == (2, ["b", "a"])
    assert plan["buffers"].keys() == {"a", "b", "Y"} and plan["buffers"]["Y"]["overwrites"] == "b"
    assert "(MatMul)" in onnxray("plan", path, "--dim", "n=16").stdout


def test_branches_run_one_after_the_other(model_file, tmp_path):
    path = model_file("""g (float[256] X) => (Y) {
        a = Neg(X) b = Abs(X) c = Exp(X)
        p = ReduceSum(a) q = ReduceSum(b) r = ReduceSum(c)
        Y = Sum(p, q, r)
    }""")
    plan = onnxray_json("plan", path)
    assert (plan["arena_bytes"], plan["file_order_bound"]) == (1024 + 3 * 64, 3 * 1024 + 64)
    pipeline = tmp_path / "pipeline.yaml"
    pipeline.write_text("passes: [memory: {reorder: false}]")
    assert onnxray_json("plan", path, "--pipeline", pipeline)["order"] == list(range(7))


def test_a_plan_can_do_without_overwriting(model_file, tmp_path):
    path = model_file("g (float[16] X) => (Y) { a = Neg(X) Y = Relu(a) }")
    pipeline = tmp_path / "pipeline.yaml"
    pipeline.write_text("passes: [memory: {inplace: false}]")
    assert onnxray_json("plan", path)["arena_bytes"] == 64
    assert onnxray_json("plan", path, "--pipeline", pipeline)["arena_bytes"] == 128


def test_sizes_that_depend_on_data_get_their_bound_or_are_dynamic(model_file):
    path = model_file(
        "g (float[5, 4] X, int64[1] size) => (found, filled) { found = NonZero(X) filled = ConstantOfShape(size) }"
    )
    plan = onnxray_json("plan", path)
    assert plan["buffers"]["found"]["bytes"] == 2 * 20 * 8
    assert plan["dynamic"] == ["filled"]


def test_a_capture_lives_until_its_reader_has_run(model_file):
    path = model_file("""g (float[16] X, bool c) => (Y) {
        a = Neg(X)
        Y = If(c) <then_branch = t () => (p) { p = Abs(a) }, else_branch = e () => (q) { q = Exp(a) }>
    }""")
    plan = onnxray_json("plan", path)
    assert (plan["arena_bytes"], plan["outside_bytes"]) == (128, 64)


def test_the_text_gives_a_limit_that_the_model_requires(model_file):
    path = model_file("""g (float[n] X) => (Y) <float[4] table = {1, 2, 3, 4}, int64[1] start = {0}> {
        end = Shape(X) part = Slice(table, start, end) Y = Add(X, part) }""")
    assert "<= n <= 4" in onnxray("plan", path).stdout


def test_too_many_bytes_are_refused(model_file):
    assert "bytes" in refusal("plan", model_file(ATTENTION), "--dim", "batch=1", "--dim", f"seq={2**40}")


@pytest.mark.parametrize("budget", [400, 100_000, 2**33])
def test_fit_is_tight(model_file, budget):
    words = ["plan", model_file(ATTENTION), "--dim", "batch=2"]
    size = onnxray_json(*words, "--fit", "seq", "--budget", budget)["fit"]["size"]
    fitting, following = (onnxray_json(*words, "--dim", f"seq={seq}")["total_bytes"] for seq in (size, size + 1))
    assert fitting <= budget < following


def test_fit_skips_the_sizes_that_the_model_refuses(model_file, tmp_path):
    (tmp_path / "alone.yaml").write_text('passes: [memory: {backend: ""}]')
    words = ["--fit", "width", "--budget", "10 kB", "--pipeline", tmp_path / "alone.yaml"]
    fit = onnxray_json("plan", model_file(POOLED), *words)["fit"]
    assert (fit["size"], fit["next_size"], fit["budget_bytes"]) == (68, 72, 10_000)  # 144 bytes for each column


def test_fit_stays_in_the_range(model_file):
    fit = onnxray_json("plan", model_file(POOLED), "--dim", "width=4:42", "--fit", "width", "--budget", "1.5GiB")["fit"]
    assert (fit["size"], fit["next_size"], fit["budget_bytes"]) == (40, None, 3 * 2**29)


def test_fit_says_why_it_has_no_answer(model_file):
    path = model_file(ATTENTION)
    assert "grow with batch" in refusal("plan", path, "--fit", "seq", "--budget", "1MiB")
    assert 'did you mean "seq"' in refusal("plan", path, "--fit", "sq", "--budget", "1MiB")
    assert "nothing fits" in refusal("plan", path, "--dim", "batch=1", "--fit", "seq", "--budget", "10")
    onnxray("plan", path, "--fit", "seq", status=2)
    for budget in ["lots", "1XB", "-1", "nan", "9999999PiB"]:
        onnxray("plan", path, "--fit", "seq", f"--budget={budget}", status=2)


def test_the_order_counts_nodes_as_the_file_has_them(model_file):
    plan = onnxray_json("plan", model_file("g (float[4] X) => (Y) { Y = Neg(b) a = Abs(X) b = Exp(a) }"))
    assert plan["order"] == [1, 2, 0]


def test_fit_never_gains_by_leaving_a_tensor_out(model_file):
    path = model_file("g (bool[n] X) => (Y) { Y = NonZero(X) }")
    plan = onnxray_json("plan", path, "--fit", "n", "--budget", "8GiB")
    assert plan["dynamic"] == [] and plan["buffers"]["Y"]["bytes"] == 8 * plan["fit"]["size"] > 2**30
