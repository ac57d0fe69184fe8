from notes import value_notes


def tagged(model):
    return {name: tag for name, tag in value_notes(model, "value_tag").items() if tag != "weight"}


def shape_tags(names):
    return dict.fromkeys(names.split(), "shape")


def test_uses_flow_back_through_shape_arithmetic(annotated):
    model = annotated("""g (float[n, 6] X) => (Y) <int64 index = {0}, int64[1] axis = {0}, int64[1] rest = {-1}> {
        s = Shape(X)
        rows = Gather(s, index)
        list = Unsqueeze(rows, axis)
        target = Concat <axis = 0> (list, rest)
        Y = Reshape(X, target)
    }""")
    assert tagged(model) == shape_tags("s rows list rest target") | {"axis": "axes"}


def test_a_constant_in_both_roles_is_ambiguous_by_itself(annotated):
    model = annotated("""g (float[n, 1] X) => (Y, Z) <int64[1] one = {1}> {
        s = Shape(X)
        target = Concat <axis = 0> (s, one)
        Y = Reshape(X, target)
        Z = Squeeze(X, one)
    }""")
    assert tagged(model) == shape_tags("s target") | {"one": "ambiguous"}


def test_data_made_from_sizes_or_scaled_by_them_is_data(annotated):
    model = annotated("""g (float[4] X) => (filled, steps, Y) <int64 zero = {0}, int64 one = {1}> {
        s = Shape(X)
        filled = ConstantOfShape(s)
        count = Size(X)
        steps = Range(zero, count, one)
        divisor = Cast <to = 1> (count)
        Y = Div(X, divisor)
    }""")
    assert tagged(model) == shape_tags("s count zero one divisor")


def test_a_size_taken_from_data_leaves_the_data_alone(annotated):
    model = annotated("""g (int64[batch, seq] mask) => (Y) {
        longest = ReduceMax <keepdims = 0> (mask)
        axis = Constant <value_ints = [0]> ()
        size = Unsqueeze(longest, axis)
        Y = ConstantOfShape(size)
    }""")
    assert tagged(model) == shape_tags("longest size") | {"axis": "axes"}


def test_a_use_flows_forward_too(annotated):
    model = annotated("g (float[2, 3] X, int64[1] a) => (Y, copy) { Y = ReduceSum(X, a) copy = Identity(a) }")
    assert tagged(model) == {"a": "axes", "copy": "axes"}


def test_tags_cross_subgraph_borders_both_ways(annotated):
    model = annotated("""g (float[6] X, int64[2] given, int64 n, bool c) => (Y, s) {
        doubled = Loop(n, , given) <body = b (int64 i, bool go, int64[2] sum) => (go, next) { next = Add(sum, sum) }>
        Y = Reshape(X, doubled)
        s = If(c) <then_branch = a () => (t) { t = Shape(X) }, else_branch = b () => (e) { e = Shape(X) }>
    }""")
    assert tagged(model).items() >= shape_tags("given sum next doubled t e s").items()
    assert not tagged(model).keys() & {"X", "Y", "c", "go"}


def test_each_call_of_a_function_has_its_own_tags(annotated):
    model = annotated("""<ir_version: 10, opset_import: ["" : 21, "f" : 1]>
        g (float[6] X, int64[2] size, int64[2] data) => (Y, Z) {
            target = f.Copy(size)
            Y = f.Fold(X, target)
            Z = f.Copy(data)
        }
        <domain: "f", opset_import: ["" : 21]> Copy (x) => (y) { y = Identity(x) }
        <domain: "f", opset_import: ["" : 21]> Fold (x, s) => (y) { y = Reshape(x, s) }""")
    assert tagged(model) == shape_tags("size target")
