"""For the Udon compiler's modes: models that it takes, each with changes that break one condition.

A model is `inputs: nodes`, with `@N` in front unless its opset is 21. An input after `const` is an initializer. One
after `must` is too, and the model is refused if it is not. The output is that of a lone node, or else `y`.
A change is `old -> new; old -> new`. With it goes a part of the refusal, TAKEN, or INVALID if ONNX itself forbids it.
"""

TAKEN = None
INVALID = "invalid"

IMAGE = "float[1,4,8,8] x"
PAIR = "float[2,4] a, float[2,4] b"
FLOATS_ONLY = "the target takes float, double ("

UDON = {
    "float[2,2] a, float[2,2] b: Gemm<alpha=2.0, beta=3.0, transA=1, transB=1>(a, b, b)": {
        "float -> double": TAKEN,
        "float -> float16": "is float16",
        "float -> int32; 2.0 -> 1.0; 3.0 -> 1.0": TAKEN,
        "float -> uint64; 3.0 -> 1.0": "alpha is 2",
        "float -> int64; 2.0 -> 1.0": "beta is 3",
        "[2,2] a -> [2,2,2] a": INVALID,
    },
    "@8 float[2,2] a: Gemm(a, a, a)": {"float -> int32": FLOATS_ONLY},
    "int64[5,2,3] a, int64[3,2] b: MatMul(a, b)": {
        "[5,2,3] -> [3]": "rank(A) is 1",
        "[3,2] -> [3]": "rank(B) is 1",
        "int64 -> float16": "is float16",
    },
    "@8 float[2,2] a: MatMul(a, a)": {"float -> int32": FLOATS_ONLY},
    "@5 float[2] a: Add(a, a)": {"float -> int32": FLOATS_ONLY, "@5 -> @6; float -> int32": TAKEN},
    "@13 uint32[2] a: Sub(a, a)": {"uint32 -> int8": "is int8"},
    "@14 int8[2,1] a, int8[3] b: Mul(a, b)": {"int8 -> float16": "is float16", "int8[3] -> int16[3]": INVALID},
    "@13 double[2] x: Relu(x)": {"double -> int32": FLOATS_ONLY},
    "@14 int16[2] x: Relu(x)": {"int16 -> uint8": "is uint8"},
    "bool[2] x: Identity(x)": {"bool -> float16": "is float16", "Identity -> Not": "no operator Not"},
    "@8 float[2,3] x: Flatten(x)": {"float -> int32": FLOATS_ONLY},
    "@9 bool[2,3] x: Flatten<axis=2>(x)": {"bool -> float16": "is float16", "axis=2 -> axis=3": INVALID},
    "@4 float[2,3] x: Reshape<shape=[6]>(x)": {"float -> int32": FLOATS_ONLY},
    "@5 int32[2,3] x, must int64[1] s = {6}: Reshape(x, s)": {"int32 -> float16": "is float16"},
    "int32[2,3] x, must int64[1] s = {0}: Unsqueeze(x, s)": {"int32 -> float16": "is float16"},
    # What all modes do while they read a model.
    "float[2] x: y = Constant<value_int=1>()": {'value_int=1 -> value_string="a"': "type(Y) is string"},
    "float[2] x, must bool t = {0}: y, m = Dropout(x, , t)": {
        "{0} -> {1}": "value(training_mode) is 1",
        "y, m -> m, y": "not is_output(mask)",
    },
    "float[2] x: Cast<to=1>(x)": {"to=1 -> to=7": "is int64", "float -> double": "is double"},
    "float[2,3] x: s = Shape(x)  c = Cast<to=7>(s)  y = Reshape(x, c)": {"[2,3] -> [n,3]": "bind them with --dim"},
    "const float[2] x = {0, 1}: NonZero(x)": {"const -> ;  = {0, 1} -> ": "Y must be a constant"},
    "@10 const float[2] x, const int64[1] i, const float[1] u: Scatter(x, i, u)": {
        "const float[2] -> float[2]": "Y must be a constant",
        "@10 -> @11; const float[2] -> float[2]": "opsets 1 to 10",
    },
}

PAD_CONV = f"""{IMAGE}, const int64[8] p = {{0,0,1,1,0,0,1,1}}, const float[4,4,3,3] w:
    t = Pad<mode="reflect">(x, p)  y = Conv<group=1>(t, w)"""
RESIZE = f'{IMAGE}, const float[4] s = {{1,1,2,2}}: Resize<mode="linear">(x, , s)'
UPSAMPLE = f'@9 {IMAGE}, const float[4] s = {{1,1,2,2}}: Upsample<mode="linear">(x, s)'
SIGNAL = "[1,4,8,8] -> [1,4,8]; [4] s = {1,1,2,2} -> [3] s = {1,1,2}"
VOLUME = "[1,4,8,8] -> [1,4,8,8,8]; [4] s = {1,1,2,2} -> [5] s = {1,1,2,2,2}"

GPU_8BIT = {
    "float[4] x, must float s, must uint8 z: QuantizeLinear(x, s, z)": {"uint8 -> uint16": "is uint16"},
    "int8[4] x, must float s, must int8 z: DequantizeLinear(x, s, z)": {"int8 -> int16": "is int16"},
    "float[4] x: h = Cast<to=10>(x)  f = Cast<to=1>(h)  y = Relu(f)": {
        "f = Cast<to=1>(h) -> f = Abs(h)": "op(n) is Abs",
        "float[4] -> float16[4]": "op(producer(X)) is none",
        "to=1> -> to=11>": 'the type of "f" is double',
        "float[4] -> int32[4]": "is int32",
    },
    f'{IMAGE}, must float[4,4,3,3] w: Conv<group=1, auto_pad="SAME_UPPER", strides=[2,2]>(x, w)': {
        "group=1 -> group=4; [4,4,3,3] -> [4,1,3,3]": TAKEN,
        "group=1 -> group=4; [4,4,3,3] -> [8,1,3,3]": "shape(W)[0] is 8",
        "group=1 -> group=2; [4,4,3,3] -> [4,2,3,3]": "group is 2",
        "3,3] -> 3,1]": "shape(W)[-1] is 1",
        "8,8] -> 8]; 3,3] -> 4]; [2,2] -> [2]": "rank(W) is 3",
        "strides -> dilations": "d is 2",
        "strides -> dilations; SAME_UPPER -> VALID": TAKEN,
    },
    PAD_CONV: {
        "reflect -> edge": "mode is edge",
        "Conv<group=1>(t, w) -> Relu(t)": "op(n) is Relu",
        "group=1 -> pads=[0,1,0,1]": "p is 1",
        'group=1 -> auto_pad="SAME_UPPER"': "is SAME_UPPER",
    },
    f"{IMAGE}: y = MaxPool<kernel_shape=[2,2]>(x)": {
        "[2,2] -> [2,3]": "kernel_shape[-1] is 3",
        "8,8] -> 8]; [2,2] -> [2]": "len(kernel_shape) is 1",
        "> -> , dilations=[2,2]>": "d is 2",
        "y = -> y, i =": "is_absent(Indices)",
    },
    RESIZE: {
        "linear -> nearest": "mode is nearest",
        '> -> , coordinate_transformation_mode="align_corners">': TAKEN,
        '> -> , coordinate_transformation_mode="half_pixel_symmetric">': "is half_pixel_symmetric",
        "{1,1, -> {1,2,": "shape(Y)[:2] is [1, 8]",
        SIGNAL: "rank(X) is 3",
        "> -> , antialias=1>": "antialias is 1",
        'float[4] s = {1,1,2,2} -> int64[4] s = {1,4,8,8}; >(x, , s) -> , keep_aspect_ratio_policy="not_larger">(x, , , s)': "is not_larger",  # noqa: E501
        "float[1, -> @10 float[1,; x, , s -> x, s": "opsets from 11",
        "float[1, -> @11 float[1,; x, , s -> x, r, s; const -> const float[0] r = {}, const": TAKEN,
    },
    UPSAMPLE: {
        "linear -> nearest": "mode is nearest",
        "{1,1, -> {1,2,": "shape(Y)[:2] is [1, 8]",
        SIGNAL: "rank(X) is 3",
        "@9 -> @10": "opsets 7 to 9",
    },
    'float[1,36,2,2] x: DepthToSpace<blocksize=2, mode="CRD">(x)': {"=2 -> =3": "is 1", "=2 -> =4": INVALID},
    f"{IMAGE}: Concat<axis=-3>(x, x, x, x)": {
        "-3 -> 2": "is 2",
        "(x, -> (x, x,": "len(inputs) is 5",
        "[1,4, -> [1,6,": "shape(x)[1] % 4 is 2",
        "[1,4, -> [1,c,": "not proved for all sizes",
    },
    f"{PAIR}: Add(a, b)": {"float[2,4] b -> const float[2,4] b": "not is_constant(B)", "[2,4] b -> [4] b": "is [4]"},
    f"{IMAGE}, must float[4] s, must float[4] b: InstanceNormalization(x, s, b)": {},
    f"{IMAGE}, must float[4,1,1] s: PRelu(x, s)": {"[4,1,1] -> [1]": TAKEN, "[4,1,1] -> [8]": "size(slope) is 8"},
    f"{IMAGE}, must float a, must float b: Clip(x, a, b)": {},
    "int8[4] q, const float s: x = DequantizeLinear(q, s)  r = Relu(x)  y = Tanh(x)": {
        "Tanh -> Elu": TAKEN,
        "Tanh -> Sigmoid": TAKEN,
        "Tanh(x) -> Tanh(r)": "op(producer(X)) is Relu",
        "Tanh -> Softmax": "no operator Softmax",
    },
}

RECURRENT = {
    "hidden_size=4 -> hidden_size=4, clip=1.0": "clip is 1",
    "[3,1,2] x -> [3,2,2] x; [1] n = {3} -> [2] n = {3,3}; [1,1,4] -> [1,2,4]": "shape(X)[1] is 2",
    "[3,1,2] x -> [1,1,2] x; {3} -> {1}; hidden_size=4 -> hidden_size=4, layout=1": "layout is 1",
    "{3} -> {2}": "n is 2",
}


def recurrent(name, gates, further_inputs="", attributes=""):
    weights = f"const float[1,{4 * gates},2] w, const float[1,{4 * gates},4] r"
    states = "must int32[1] n = {3}, must float[1,1,4] h" + (", must float[1,1,4] c" if further_inputs else "")
    return f"float[3,1,2] x, {weights}, {states}: {name}<hidden_size=4{attributes}>(x, w, r, , n, h{further_inputs})"


def bidirectional(name, gates, attributes=""):
    def text(size):
        weights = f"const float[2,{size * gates},2] w, const float[2,{size * gates},{size}] r"
        return f'{weights}: {name}<hidden_size={size}, direction="bidirectional"{attributes}>(x, w, r)'

    return {f"float[3,1,2] x, {text(4)}": {f"{text(4)} -> {text(3)}": "shape(R)[2] % 4 is 3"}}


ONE_NUMBER = {
    "const float[1,1,1] b -> const float[4] b": "any(size(x) == 1",
    "const float[1,1,1] b -> float b": "fixed is []",
}
POOL = {
    "8,8] -> 8]; [2,2] -> [2]; [1,1,1,1] -> [1,1]": TAKEN,
    "8,8] -> 8,8,8]; [2,2] -> [2,2,2]; [1,1,1,1] -> [1,1,1,1,1,1]": "len(kernel_shape) is 3",
}
SCATTER = "float[3,2] x, must int64[2,2] i = {0,0,1,2}, must float[2,2] u"

GPU_FLOAT = {
    f"{PAIR}: Add(a, b)": {
        "float[2,4] b -> const float[3,2,4] b": TAKEN,
        "[2,4] a -> [1,6,1] a; [2,4] b -> [1,1,8] b; Add -> Div": TAKEN,
        "[2,4] b -> [3] b": INVALID,
    },
    "float[4] x: Cast<to=1>(x)": {"to=1 -> to=10": "is float16", "float -> int32": "is int32"},
    'float[4] x: Gelu<approximate="tanh">(x)': {"tanh -> fast": "approximate is fast"},
    "float[1,36,2,2] x: DepthToSpace<blocksize=3>(x)": {},
    "must int8[4] x, must float s, must int8 z: DequantizeLinear(x, s, z)": {"int8 -> int16": "is int16"},
    "float[2,4] a, const float[1,1,1] b: Pow(a, b)": ONE_NUMBER | {"(a, b) -> (b, a)": TAKEN},
    "float[2,4] a, const float[1,1,1] b: Mod<fmod=1>(a, b)": ONE_NUMBER
    | {"fmod=1 -> fmod=0; float -> int32": "fmod is 0"},
    f"{IMAGE}, must float[4,1,1] s: PRelu(x, s)": {"[4,1,1] -> [8]": TAKEN, "[4,1,1] -> [8,1]": "on_axis_1 is false"},
    "must bool[4] c, const float[4] a, float[4] b: Where(c, a, b)": {
        "(c, a, b) -> (c, b, a)": TAKEN,
        "const float -> float": "is_constant(X) != is_constant(Y)",
    },
    "float[6,1] a, float[1,8] b, const float[8] c: Max(a, b)": {
        "(a, b) -> (a, c, a, a, a, a, a, a, a, a)": TAKEN,
        "(a, b) -> (a)": "len(inputs) is 1",
        "Max(a, b) -> Min(a, a, b)": "shape(x) is [1, 8]",
    },
    "float[4] a, float[1] b, const float[4] c: Sum(a, a, a, a, a, a, a, a)": {
        "(a, -> (a, a,": "len(inputs) is 9",
        "(a, a, a, a, a, a, a, a) -> (a, c)": TAKEN,
        "(a, -> (c,": "len(fixed) is 1",
        "(a, -> (b,": "shape(x) is [4]",
    },
    "float[4] a, float[1] b, const float[4] c: Mean(a, a)": {
        "(a, a) -> (a)": "len(inputs) is 1",
        "(a, -> (c,": "len(fixed) is 1",
        "(a, -> (b,": "shape(x) is [4]",
    },
    "float[1,3,3] a, const float[3,3] w: MatMul(a, w)": {
        "(a, w) -> (w, a)": TAKEN,
        "(a, w) -> (a, a)": TAKEN,
        "[3,3] w -> [2,3,3] w": "rank(x) is 3",
    },
    """float[1,16] a, must uint8[4,1,8] b, must float[4] s, must uint8[4] z:
        com.microsoft.MatMulNBits<K=16, N=4, bits=4, block_size=16>(a, b, s, z)""": {
        "bits=4 -> bits=8; [4,1,8] -> [4,1,16]": "bits is 8"
    },
    "float[3,3] a, const float[3] c: Gemm<transB=1, alpha=2.0>(a, a, c)": {
        "transB -> transA": "transA is 1",
        "[3] c -> [1] c": TAKEN,
        "[3] c -> [3,1] c": "shape(C)[-1] is 1",
    },
    "float[2,4] x, must int64 a = {-1}: CumSum(x, a)": {"{-1} -> {0}": "is 0"},
    "float[1,8,1] x, must int64 n = {8}, must int64 a = {1}: DFT(x, n, a)": {},
    f'{IMAGE}, must float[4,2,3,1] w: Conv<group=2, auto_pad="SAME_LOWER">(x, w)': {
        "8,8] -> 8]; 3,1] -> 3]": TAKEN,
        "8,8] -> 8,8,8]; 3,1] -> 3,1,1]": "rank(X) is 5",
        "group=2 -> group=2, dilations=[2,2]": "d is 2",
    },
    f"{IMAGE}, must float[4,4,3,3] w: ConvTranspose<strides=[2,2], output_shape=[17,16]>(x, w)": {
        "17,16 -> 17,18": "reach[i] is 17",
        "8,8] -> 8,8,8]; 3,3] -> 3,3,3]; <strides=[2,2], output_shape=[17,16]> -> ": "rank(X) is 5",
    },
    f"{IMAGE}: y = MaxPool<kernel_shape=[2,2], pads=[1,1,1,1]>(x)": POOL
    | {
        "y = -> y, i =": "is_absent(Indices)",
        "> -> , dilations=[1,8]>": TAKEN,
        "> -> , dilations=[1,9]>": "each_window_reads_input is false",  # it reads the positions -1 and 8
    },
    f"{IMAGE}: AveragePool<kernel_shape=[2,2], pads=[1,1,1,1]>(x)": POOL | {"1,1,1,1 -> 1,1,1,2": "pads[i] is 2"},
    f"{IMAGE}: LpPool<p=1, kernel_shape=[2,2], pads=[1,1,1,1]>(x)": POOL
    | {"1,1,1,1 -> 1,1,1,2": "pads[i] is 2", "p=1 -> p=3": "p is 3", "p=1 -> dilations=[2,2]": "d is 2"},
    "float[1,4,9] v, must int64[2] i = {4,4}, must int64[2] b = {2,2}: x = Relu(v)  y = Col2Im(x, i, b)": {
        "Col2Im(x -> Col2Im(v": "not is_input(X)",
        "[2] i = {4,4} -> [3] i = {4,4,1}; [2] b = {2,2} -> [3] b = {2,2,1}": "size(block_shape) is 3",
    },
    "float[1,16,1] x, must int64 s = {2}, must float[4] w, must int64 n = {4}: STFT<onesided=0>(x, s, w, n)": {
        "[1,16, -> [2,16,": "shape(signal)[0] is 2",
        "16,1] -> 16,2]": "is [2]",
    },
    RESIZE: {
        "linear -> nearest": TAKEN,
        '"linear" -> "cubic", antialias=1': TAKEN,
        '"linear" -> "cubic", exclude_outside=1': "exclude_outside is 1",
        '"linear" -> "nearest", antialias=1': "antialias is 1",
        '> -> , coordinate_transformation_mode="half_pixel_symmetric">': TAKEN,
        '>(x, , s) -> , coordinate_transformation_mode="tf_crop_and_resize">(x, r, s); const -> const float[8] r = {0,0,0,0,1,1,1,1}, const': "is tf_crop_and_resize",  # noqa: E501
        "float[1, -> @10 float[1,; x, , s -> x, s": TAKEN,
        "{1,1, -> {1,2,": "shape(Y)[:2] is [1, 8]",
        SIGNAL: TAKEN,
        f"{SIGNAL}; linear -> cubic": "mode is cubic",
        VOLUME: "rank(X) is 5",
    },
    """float[1,2,16] x, const float[4] r, const int64[2] s = {3,17}:
        Resize<axes=[1,2], keep_aspect_ratio_policy="not_larger">(x, , , s)""": {
        "{3,17} -> {3,15}": "rounds_down is false",  # 2 * 15 / 16 is rounded up
        "[1,2,16] -> [1,1,2,16]; [1,2], -> [2,3],; {3,17} -> {3,15}": TAKEN,
        "x, , , s -> x, r, , s": "size(roi) is 4",
        "const int64[2] s = {3,17} -> int64[2] s": "is_constant(sizes)",
    },
    UPSAMPLE: {
        "linear -> nearest": TAKEN,
        "{1,1, -> {1,2,": "shape(Y)[:2] is [1, 8]",
        VOLUME: "rank(X) is 5",
        "@9 -> @10": "opsets 7 to 9",
    },
    "float[2,4] x, must float[4] s, must float[4] b: y = LayerNormalization<axis=1>(x, s, b)": {
        "axis=1 -> axis=0": "axis % rank(X) is 0",
        "y = -> y, m =": "len(outputs) is 2",
    },
    "@23 float[2,4] x, must float[4] s: RMSNormalization<axis=-1>(x, s)": {"-1 -> 0": "axis % rank(X) is 0"},
    f"@18 {IMAGE}, must float[2] s, must float[2] b: GroupNormalization<num_groups=2>(x, s, b)": {
        "@18 -> @21; [2] -> [4]": "size(scale) is 4",
        "[2] -> [3]; =2 -> =3": INVALID,
    },
    f"""{IMAGE}, must float[4] s, must float[4] b, must float[4] m, must float[4] v:
        y = BatchNormalization(x, s, b, m, v)""": {
        "y = BatchNormalization -> y, p, q = BatchNormalization<training_mode=1>": "is 1"
    },
    f"{IMAGE}: LpNormalization<axis=1, p=1>(x)": {
        "axis=1 -> axis=-1": TAKEN,
        "axis=1 -> axis=2": "is 2",
        "p=1 -> p=3": INVALID,
    },
    f"{IMAGE}: MeanVarianceNormalization(x)": {
        "(x) -> <axes=[0,-1]>(x)": TAKEN,
        "(x) -> <axes=[1,2,3]>(x)": "over_image is false",
        "[1,4, -> [2,4,": "over_image is false",
    },
    f"{IMAGE}, must int64[1] a = {{1}}: ReduceLogSumExp(x, a)": {},
    "float[1,4,8] x: GlobalMaxPool(x)": {"4,8] -> 4]": "rank(X) is 2"},
    f"{IMAGE}: GlobalLpPool<p=1>(x)": {"p=1 -> p=3": "p is 3"},
    "float[1,2048] x: y = ArgMax<axis=1>(x)": {
        "2048 -> 2049": "is 2049",
        "y = ArgMax<axis=1>(x) -> i = ArgMin(x)  y = Identity(i)": "readers(Y) is [node 1 (Identity)]",
    },
    recurrent("LSTM", 4, ", c"): RECURRENT
    | {
        '=4 -> =4, activations=["Sigmoid", "Tanh", "Tanh"]': TAKEN,
        '=4 -> =4, activations=["Sigmoid", "Tanh", "Relu"]': "is Relu",
        "=4 -> =4, input_forget=1": "input_forget is 1",
        "h, c) -> h, c, p); 2] x -> 2] x, const float[1,12] p": "is_absent(P)",
    },
    recurrent("GRU", 3, attributes=", linear_before_reset=1"): RECURRENT
    | {"reset=1 -> reset=0": "linear_before_reset is 0", '=4 -> =4, activations=["Sigmoid", "Relu"]': "is Relu"},
    recurrent("RNN", 1): RECURRENT
    | {'=4 -> =4, activations=["Relu"]': TAKEN, '=4 -> =4, activations=["Sigmoid"]': "a is Sigmoid"},
    **bidirectional("LSTM", 4),
    **bidirectional("GRU", 3, ", linear_before_reset=1"),
    **bidirectional("RNN", 1),
    "float[1,3,6] x, const float[1,1,6] c: Concat<axis=1>(c, x, x, x, x, x, x, x, x)": {"float -> int64": "is int64"},
    "float[4] x, must int64[2] s = {1,3}: y, z = Split(x, s)": {},
    """float[4] x, must int64[1] b, must int64[1] e, must int64[1] a = {0}, must int64[1] s = {-1}:
        Slice(x, b, e, a, s)""": {"{-1} -> {0}": INVALID},
    '@19 float[4] x, const int64[2] p = {-1,2}, const float v: Pad<mode="constant">(x, p, v)': {
        "const float v -> float v": "is_constant(constant_value)",
        "constant -> wrap": TAKEN,
        "constant -> wrap; @19 -> @18": "opset is 18",
    },
    '@28 float[1,1,6,6] x: SpaceToDepth<blocksize=3, mode="DCR">(x)': {
        "DCR -> CRD": "mode is CRD",
        '@28 -> @13; , mode="DCR" -> ': TAKEN,
    },
    "float[4] x, must int64[1] s = {4}: Tile(x, s)": {"Tile -> Expand": TAKEN, "Tile -> CenterCropPad": TAKEN},
    "float[4,4] x, must int64 k: Trilu(x, k)": {},
    "float[3,4] x, const int64[2] i = {-1,0}: Gather<axis=1>(x, i)": {
        "const int64[2] i = {-1,0} -> int64[2] i": "is_constant(indices)",
        "{-1,0} -> {4,0}": INVALID,
    },
    "const float[65536,4] t, int64[1,n] i: j = Abs(i)  y = Gather<axis=0>(t, i)": {
        "axis=0 -> axis=1": "axis % rank(data) is 1",
        "(t, i) -> (t, j)": "is_input(indices)",
        "[1,n] -> [2,n]": "shape(indices)[0] is 2",
        "65536 -> 65537": "is 65537",
        "65536,4 -> 8,6": "% 4 is 2",
    },
    "float[3,2] x, must int64[2,2] i: GatherElements(x, i)": {"GatherElements -> GatherND": TAKEN},
    "float[3,2] x, must bool[3] c: Compress<axis=0>(x, c)": {"<axis=0> -> ": "axis is absent"},
    "float[3,2] x, must int64[2,2] i = {0,1,2,1}, must float[2] u: ScatterND(x, i, u)": {
        "{0,1,2,1} -> {-1,1,2,1}": "places is [[2, 1], [2, 1]]",
        '(x -> <reduction="add">(x': "reduction is add",
    },
    f"{SCATTER}: ScatterElements(x, i, u)": {"{0,0,1,2} -> {0,2,1,-1}": "is_distinct(places)"},
    f"@10 {SCATTER}: Scatter(x, i, u)": {
        "{0,0,1,2} -> {0,0,0,2}": "is_distinct(places)",
        "@10 -> @11": "opsets 1 to 10",
    },
}

CASES = {"udon": UDON, "udon-gpu-8bit": GPU_8BIT, "udon-gpu-float": GPU_FLOAT}
