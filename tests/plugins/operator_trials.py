"""Seeded nodes with odd shapes for the kernels of GPU backends. Compiling is slow, so they have few variants."""

import numpy as np

from trials import Trial, floats, integers

MS = "com.microsoft"


def whole(dice, *shape, low=-9, high=9, dtype=np.int64):
    return dice.random.integers(low, high + 1, shape).astype(dtype)


def odd_shape(dice, rank):
    """One axis is long enough for whole vectors and a rest."""
    shape = dice.numbers(rank, 1, 4)
    shape[dice.number(0, rank - 1)] = dice.pick(16, 19, 37)
    return shape


def movement(dice):
    shape = odd_shape(dice, 4)
    x, axis = dice.tensor(*shape), dice.number(-4, 3)
    yield Trial("Transpose", [x], {"perm": dice.random.permutation(4).tolist()})
    yield Trial("Transpose", [dice.tensor(2, dice.number(15, 70), dice.number(15, 70))], {"perm": [0, 2, 1]})
    parts = [np.take(x, range(dice.number(0, shape[axis])), axis) for _ in range(3)]
    yield Trial("Concat", [*parts, x], {"axis": axis})
    first = dice.number(0, shape[axis])
    yield Trial("Split", [x, integers(first, shape[axis] - first)], {"axis": axis}, outputs=2)
    steps = [dice.pick(1, 2, -1, -3) for _ in shape]
    starts = [dice.number(0, 1) if step > 0 else -1 for step in steps]
    ends = [99 * step for step in steps]
    yield Trial("Slice", [x, integers(*starts), integers(*ends), None, integers(*steps)])
    yield Trial("Expand", [dice.tensor(*[dice.pick(1, size) for size in shape]), integers(2, *shape)])
    yield Trial("Tile", [x, integers(*dice.numbers(4, 1, 2))])
    for mode in ("constant", "reflect", "edge", "wrap"):
        pads = [dice.number(-1 if size > 2 else 0, 3) for size in shape * 2]
        yield Trial("Pad", [x, integers(*pads), dice.tensor()], {"mode": mode})
    yield Trial("Pad", [dice.tensor(0, 3), integers(1, 0, 1, 2)])
    yield Trial("CenterCropPad", [x, integers(*dice.numbers(4, 1, 6))])
    yield Trial("DepthToSpace", [dice.tensor(2, 12, 3, 17)], {"blocksize": 2, "mode": dice.pick("DCR", "CRD")})
    yield Trial("SpaceToDepth", [dice.tensor(2, 3, 6, 9)], {"blocksize": 3})
    yield Trial("Concat", [dice.tensor(2, 4100), dice.tensor(2, 5)], {"axis": 1})


def indexing(dice):
    shape = odd_shape(dice, 3)
    x, axis = dice.tensor(*shape), dice.number(0, 2)

    def indices(size, *sizes):
        return whole(dice, *sizes, low=-size, high=size - 1)

    yield Trial("Gather", [x, indices(shape[axis], *dice.numbers(dice.number(0, 2), 1, 3))], {"axis": axis})
    smaller = [dice.number(1, size) for size in shape]
    chosen = indices(shape[axis], *smaller)
    yield Trial("GatherElements", [x, chosen], {"axis": axis})
    reduction = dice.pick("none", "add")
    yield Trial("ScatterElements", [x, chosen, dice.tensor(*smaller)], {"axis": axis, "reduction": reduction})
    tuples = np.stack([indices(size, 5) for size in shape[: axis + 1]], -1)
    yield Trial("GatherND", [x, tuples])
    yield Trial("GatherND", [x, indices(shape[1], shape[0], 3, 1)], {"batch_dims": 1})
    yield Trial("ScatterND", [x, tuples, dice.tensor(5, *shape[axis + 1 :])], {"reduction": "add"})
    yield Trial("ScatterND", [x, tuples[:0], dice.tensor(0, *shape[axis + 1 :])])
    time = dice.number(0, 1)
    lengths = whole(dice, shape[1 - time], low=0, high=shape[time])
    yield Trial("ReverseSequence", [x, lengths], {"time_axis": time, "batch_axis": 1 - time})
    update = [dice.tensor(2, 3, 5, 7), dice.tensor(2, 3, 2, 7), whole(dice, 2, low=0, high=3)]
    yield Trial("TensorScatter", update, {"mode": dice.pick("linear", "circular")})
    yield Trial("OneHot", [whole(dice, 3, 2), integers(5), dice.tensor(2)], {"axis": axis})


def lines(dice):
    x, axis = dice.tensor(*odd_shape(dice, 4), low=-30, high=30), dice.number(0, 3)
    axes = integers(*dice.random.permutation(4)[: dice.number(1, 4)])
    for name in ("ReduceMean", "ReduceMax"):
        yield Trial(name, [x, axes], {"keepdims": dice.number(0, 1)})
    yield Trial("ReduceMean", [dice.tensor(2, 9001, dice.pick(1, 3)), integers(1)])
    yield Trial("ReduceMax", [dice.tensor(3, 0), integers(1)])
    yield Trial("ReduceSum", [whole(dice, *x.shape), axes])
    for along in (axis, -1):
        yield Trial("Softmax", [x], {"axis": along})
    ties = whole(dice, *x.shape, dtype=np.float32)
    yield Trial("ArgMax", [ties], {"axis": axis, "select_last_index": dice.number(0, 1)})
    k = integers(dice.number(1, x.shape[axis]))
    yield Trial("TopK", [ties, k], {"axis": axis, "largest": dice.number(0, 1)}, outputs=2)
    yield Trial("CumSum", [x, integers(axis)], {"reverse": dice.number(0, 1), "exclusive": dice.number(0, 1)})


def normalizations(dice):
    shape = [2, 6, *odd_shape(dice, 2)]
    x, axis = dice.tensor(*shape, low=9, high=11), dice.number(0, 3)
    scale = dice.tensor(*[dice.pick(1, size, size) for size in shape[dice.number(0, 3) :]])
    yield Trial("LayerNormalization", [x, scale, dice.tensor(*shape[axis:])], {"axis": axis}, outputs=3)
    yield Trial("RMSNormalization", [x, scale], {"axis": axis})
    rows, hidden = x[0], shape[3]
    skipped = [rows, dice.tensor(*shape[2:]), dice.tensor(hidden), dice.tensor(hidden), dice.maybe(dice.tensor(hidden))]
    yield Trial("SkipLayerNormalization", skipped, domain=MS, outputs=4)
    affine = [x, dice.tensor(6), dice.tensor(6)]
    yield Trial("InstanceNormalization", affine)
    yield Trial("GroupNormalization", affine, {"num_groups": dice.pick(1, 2, 3)})
    training = dice.number(0, 1)
    moments = [dice.tensor(6), dice.tensor(6, low=0.5)]
    yield Trial("BatchNormalization", affine + moments, {"training_mode": training}, outputs=1 + 2 * training)
    yield Trial("LRN", [x], {"size": dice.number(1, 8), "alpha": 0.1})


def windows(dice):
    rank = dice.number(1, 3)
    x = dice.tensor(2, 4, *dice.numbers(rank, 5, 8))
    sliding = {"strides": dice.numbers(rank, 1, 3), "dilations": dice.numbers(rank, 1, 2)}
    sliding |= dice.pick({"pads": dice.numbers(2 * rank, 0, 1)}, {"auto_pad": dice.pick("SAME_UPPER", "SAME_LOWER")})
    pool = sliding | {"kernel_shape": dice.numbers(rank, 2, 3), "ceil_mode": dice.number(0, 1)}
    yield Trial("MaxPool", [x], pool | {"storage_order": dice.number(0, 1)}, outputs=2)
    yield Trial("AveragePool", [x], pool | {"count_include_pad": dice.number(0, 1)})
    wide = dice.tensor(*x.shape[:-1], dice.pick(16, 37))
    yield Trial("MaxPool", [wide], pool)
    yield Trial("AveragePool", [wide], pool | {"count_include_pad": dice.number(0, 1)})
    grid = dice.tensor(2, *dice.numbers(rank, 1, 4), rank, low=-3, high=3)
    sampling = {"padding_mode": dice.pick("zeros", "border", "reflection"), "align_corners": dice.number(0, 1)}
    yield Trial("GridSample", [x, grid], sampling | {"mode": dice.pick("nearest", "linear", "cubic")})
    weights = dice.tensor(4, 3, *dice.numbers(rank, 1, 4))
    yield Trial("ConvTranspose", [x, weights, dice.maybe(dice.tensor(6))], sliding | {"group": 2})
    for mode in ("nearest", "linear", "cubic"):
        coordinates = dice.pick("half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize")
        region = floats(*dice.tensor(x.ndim, low=-0.2, high=0.3), *dice.tensor(x.ndim, low=0.7, high=1.2))
        attributes = {"mode": mode, "coordinate_transformation_mode": coordinates, "extrapolation_value": 7.0}
        sizes = integers(2, 4, *dice.numbers(rank, 2, 11))
        yield Trial("Resize", [x, region, None, sizes], attributes | {"antialias": int(mode == "cubic")})


def attention(dice):
    queries, keys, past = dice.number(1, 5), dice.pick(1, 7, 21), dice.pick(0, 3)
    packed = [dice.tensor(2, queries, 4 * 5), dice.tensor(2, keys, 2 * 5), dice.tensor(2, keys, 2 * 3)]
    mask = dice.pick(None, dice.tensor(queries, past + keys), dice.tensor(2, 1, queries, max(keys - 2, 1)) > -0.5)
    caches = [dice.tensor(2, 2, past, 5), dice.tensor(2, 2, past, 3)]
    attributes = {"q_num_heads": 4, "kv_num_heads": 2, "is_causal": dice.number(0, 1)}
    yield Trial("Attention", [*packed, mask, *caches], attributes, outputs=3)
    tables = [dice.tensor(9, 2), dice.tensor(9, 2), whole(dice, 2, queries, low=0, high=8)]
    turning = {"num_heads": 4, "rotary_embedding_dim": 4, "interleaved": dice.number(0, 1)}
    yield Trial("RotaryEmbedding", [packed[0], *tables], turning)


def spoilt(dice, x):
    """With a NaN or an infinity in some rounds."""
    x.flat[dice.number(0, x.size - 1)] = dice.pick(0, np.nan, np.inf, -np.inf)
    return x


def decoding(dice):
    """Few queries, whose keys and values are not packed."""
    queries, keys, size = dice.number(1, 6), dice.pick(1, 7, 600), dice.pick(5, 32, 37)
    values = spoilt(dice, dice.tensor(2, 2, keys, dice.pick(32, 64, 3)))
    yield Trial("Attention", [dice.tensor(2, 4, queries, size), dice.tensor(2, 2, keys, size), values])
    yield Trial("MatMul", [spoilt(dice, dice.tensor(2, queries, size)), dice.tensor(2, size, 64)])


def cell_functions(dice):
    names = ["Relu", "Softsign", "Softplus", "LeakyRelu", "Elu", "HardSigmoid", "ScaledTanh", "Affine"]
    x = spoilt(dice, dice.tensor(3, 2, 5))
    for chosen in names[:6], names[6:] + ["Tanh"] * 4:
        attributes = {"direction": "bidirectional", "hidden_size": 17, "activations": chosen}
        attributes |= {"activation_alpha": [0.5, 0.25, 0.75], "activation_beta": [0.25, 0.5]}
        yield Trial("LSTM", [x, dice.tensor(2, 68, 5), dice.tensor(2, 68, 17)], attributes, outputs=3)
    yield Trial("RNN", [x[:0], dice.tensor(1, 17, 5), dice.tensor(1, 17, 17)], {"hidden_size": 17}, outputs=2)


def recurrent(dice):
    steps, batch, hidden, layout = dice.number(1, 4), dice.number(1, 3), dice.pick(3, 19), dice.number(0, 1)
    direction = dice.pick("forward", "reverse", "bidirectional")
    count = 2 if direction == "bidirectional" else 1
    state = (batch, count, hidden) if layout else (count, batch, hidden)
    attributes = {"direction": direction, "layout": layout, "hidden_size": hidden} | dice.pick({}, {"clip": 0.7})
    for name, gates, own in (
        ("GRU", 3, {"linear_before_reset": dice.number(0, 1)}),
        ("LSTM", 4, {"input_forget": dice.number(0, 1)}),
    ):
        inputs = [dice.tensor(*((batch, steps) if layout else (steps, batch)), 5)]
        inputs += [dice.tensor(count, gates * hidden, 5), dice.tensor(count, gates * hidden, hidden)]
        optional = [dice.tensor(count, 2 * gates * hidden), whole(dice, batch, low=0, high=steps, dtype=np.int32)]
        optional += [dice.tensor(*state), dice.tensor(*state), dice.tensor(count, 3 * hidden)][: 2 * gates - 5]
        yield Trial(name, inputs + [dice.maybe(given) for given in optional], attributes | own, outputs=gates - 1)


def quantization(dice):
    shape = odd_shape(dice, 3)
    axis, block = dice.number(0, 2), dice.pick(0, 0, 3)
    blocked = [-(-size // 3) if index == axis else size for index, size in enumerate(shape)]
    each = blocked if block else dice.pick([], [shape[axis]])
    parameters = [
        whole(dice, *each, low=1, high=4, dtype=np.float32) / np.float32(2),
        whole(dice, *each, dtype=np.int8),
    ]
    parameters = [np.asarray(parameter) for parameter in parameters]
    attributes = {"axis": axis, "block_size": block}
    yield Trial("QuantizeLinear", [whole(dice, *shape, low=-200, high=200, dtype=np.float32), *parameters], attributes)
    yield Trial("DequantizeLinear", [whole(dice, *shape, low=-128, high=127, dtype=np.int8), *parameters], attributes)


def lowered(dice):
    sizes = dict(zip("abcd", odd_shape(dice, 4), strict=True))
    for equation in ("abc,acd->dab", "aab,bc,cd->a", "ab,cb,ab->", "ab,c->cba"):
        terms = equation.split("->")[0].split(",")
        yield Trial(
            "Einsum", [dice.tensor(*[sizes[letter] for letter in term]) for term in terms], {"equation": equation}
        )
    inverse, onesided = dice.number(0, 1), dice.number(0, 1)
    signal = dice.tensor(2, dice.number(2, 30), 3, 2 if inverse else 1)
    length = dice.maybe(integers(dice.number(1, 24)))
    yield Trial("DFT", [signal, length, integers(1)], {"inverse": inverse, "onesided": onesided})
    yield Trial("STFT", [dice.tensor(2, 41, 1), integers(dice.number(1, 9)), dice.tensor(dice.number(1, 20))])


def fused(dice):
    length, past = dice.number(1, 5), dice.pick(0, 17)
    total = past + length
    x = dice.tensor(2, length, 8)
    marks = [whole(dice, *shape, low=0, high=1, dtype=np.int32) for shape in ((2, total), (2, length, total))]
    for mark in marks:
        mark[..., 0] = 1
    mask = dice.pick(None, whole(dice, 2, low=1, high=total, dtype=np.int32), *marks)
    bias = dice.maybe(dice.tensor(1, 2, length, total))
    heads = {"num_heads": 2, "unidirectional": dice.number(0, 1)}
    projecting = [x, dice.tensor(8, 18), dice.tensor(18), mask, dice.tensor(2, 2, 2, past, 3), bias]
    yield Trial("Attention", projecting, heads, domain=MS, outputs=2)
    operands = dice.pick([x, x + 1, x - 1], [dice.tensor(2, length, 2, 3, 4), None, None])
    caches = [dice.tensor(2, 2, past, 4), dice.tensor(2, 2, past, 4)]
    yield Trial("MultiHeadAttention", [*operands, dice.tensor(24), mask, bias, *caches], heads, domain=MS, outputs=3)

    operands = dice.pick([dice.tensor(2, length, 16), x, x - 1], [dice.tensor(2, length, 32), None, None])
    last_keys = whole(dice, 2, low=length - 1 if past else 0, high=total - 1, dtype=np.int32)
    tables = [dice.tensor(total, 2), dice.tensor(total, 2)]
    grouped = {"num_heads": 4, "kv_num_heads": 2, "do_rotary": 1, "local_window_size": dice.pick(-1, 3)}
    inputs = [*operands, *caches, last_keys, np.array(total, np.int32), *tables, None, None, dice.maybe(dice.tensor(4))]
    yield Trial("GroupQueryAttention", inputs, grouped, domain=MS, outputs=3)
    positions = dice.pick(np.array([past]), whole(dice, 2, length, low=0, high=total - 1))
    yield Trial("RotaryEmbedding", [x, positions, *tables], domain=MS)

    ids = [whole(dice, 2, length, low=0, high=high, dtype=np.int32) for high in (6, 1, 1)]
    embeddings = [dice.tensor(rows, 19) for rows in (7, 5, 2)] + [dice.tensor(19), dice.tensor(19)]
    yield Trial("EmbedLayerNormalization", [ids[0], dice.maybe(ids[1]), *embeddings, ids[2]], domain=MS, outputs=3)
    image = [dice.tensor(2, 3, 5, 6), dice.tensor(6), dice.tensor(6), dice.tensor(*dice.pick((2, 6), (2, 3, 5, 6)))]
    grouping = {"groups": 3, "activation": dice.number(0, 1)}
    yield Trial("SkipGroupNorm", [*image, dice.tensor(6)], grouping, domain=MS, outputs=2)


FAMILIES = [movement, indexing, lines, normalizations, windows, attention, recurrent, quantization, lowered, fused]
FAMILIES += [decoding, cell_functions]

DATA = np.zeros((3, 4), np.float32)
HEADS = np.zeros((1, 2, 4), np.float32)
OUT_OF_RANGE = [
    (Trial("Gather", [DATA, np.array([0, 3])]), "out of range for an axis of size 3"),
    (Trial("GatherElements", [DATA, np.array([[-(2**63)]])]), "out of range"),
    (Trial("GatherND", [DATA, np.array([[0, 4]])]), "out of range"),
    (Trial("ScatterND", [DATA, np.array([[2**40]]), DATA[:1]]), "out of range"),
    (Trial("ScatterElements", [DATA, np.array([[-4]]), DATA[:1, :1]]), "out of range"),
    (Trial("TensorScatter", [HEADS, HEADS, np.array([1])]), "does not fit the cache"),
    (Trial("ReverseSequence", [DATA, np.array([1, 1, 4, 1])]), "not from 0 to 3"),
    (Trial("RotaryEmbedding", [HEADS, np.array([2]), DATA[:, :2], DATA[:, :2]], domain=MS), "outside the 3 rows"),
]
