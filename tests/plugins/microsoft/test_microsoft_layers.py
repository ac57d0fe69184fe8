"""Activations, normalizations, embeddings, fused products and convolutions, and mixtures of experts."""

import math
from itertools import product

import numpy as np
from microsoft_trials import check, int32, node, positive, real, scale, softmax, whole, zero

from trials import Fixed, Trial, build, runtime


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


def test_activations(tmp_path):
    x, bias, skip = real(2, 3, 4) * 3, real(4), real(2, 3, 4)
    left, right = np.split(x + bias, 2, -1)
    check(
        tmp_path,
        [
            node("Gelu", x),
            node("Gelu", real(0, 2)),
            node("FastGelu", x),
            node("FastGelu", x, bias),
            node("BiasGelu", x, bias),
            node("QuickGelu", x),
            node("QuickGelu", x, alpha=1.0),
            node("BiasAdd", x, bias, skip, expected=[x + bias + skip]),
            node("BiasSplitGelu", x, bias, expected=[left * gelu(right)]),
            node("BiasSoftmax", x, skip[:1], axis=2, is_inner_broadcast=0, expected=[softmax(x + skip[:1])]),
            node(
                "BiasSoftmax",
                x,
                skip,
                is_inner_broadcast=0,
                expected=[softmax((x + skip).reshape(2, 12)).reshape(x.shape)],
            ),
        ],
    )


def test_layer_normalizations(tmp_path):
    x = real(2, 3, 4)
    trials = [
        node("LayerNormalization", x, real(4), domain=""),
        node("LayerNormalization", x, real(3, 4), real(3, 4), axis=1, epsilon=0.1, outputs=3, domain=""),
        node("SimplifiedLayerNormalization", x, real(4), outputs=2, domain=""),
        node("SimplifiedLayerNormalization", x, real(3, 4), axis=-2, domain=""),
        node("SkipLayerNormalization", real(3, 4), real(3, 4), real(4)),
    ]
    for skip, bias in product([real(2, 3, 4), real(1, 3, 4), real(3, 4)], [None, real(4)]):
        trials.append(node("SkipLayerNormalization", x, skip, real(4), real(4), bias))
        trials.append(node("SkipSimplifiedLayerNormalization", x, skip, real(4), bias, epsilon=0.01))
    total = 2 * x + 1
    mean, inverse = total.mean(-1, keepdims=True), 1 / total.std(-1, keepdims=True)
    ones = np.ones(4, np.float32)
    trials.append(
        node(
            "SkipLayerNormalization",
            x,
            x,
            ones,
            None,
            ones,
            outputs=4,
            expected=[(total - mean) * inverse, mean, inverse, total],
        )
    )
    check(tmp_path, trials, opset=14)


def test_group_normalizations(tmp_path):
    x, gamma, beta, bias = real(2, 3, 5, 6), real(6), real(6), real(6)

    def normalized(image):
        groups = image.reshape(2, 15, 2, 3)
        groups = (groups - groups.mean((1, 3), keepdims=True)) / np.sqrt(groups.var((1, 3), keepdims=True) + 1e-5)
        return groups.reshape(image.shape) * gamma + beta

    y = normalized(x)
    trials = [
        node("GroupNorm", x, gamma, beta, groups=2, activation=1, expected=[y / (1 + np.exp(-y))]),
        node(
            "GroupNorm",
            x.transpose(0, 3, 1, 2),
            gamma,
            beta,
            groups=2,
            activation=0,
            channels_last=0,
            expected=[y.transpose(0, 3, 1, 2)],
        ),
    ]
    for skip in real(2, 3, 5, 6), real(2, 1, 1, 6), real(2, 6):
        total = x + bias + (skip[:, None, None] if skip.ndim == 2 else skip)
        trials.append(
            node(
                "SkipGroupNorm",
                x,
                gamma,
                beta,
                skip,
                bias,
                groups=2,
                activation=0,
                outputs=2,
                expected=[normalized(total), total],
            )
        )
    check(tmp_path, trials)


def test_embeddings(tmp_path):
    ids, kinds, mask = (
        whole(np.int32, 2, 3, low=0, high=6),
        whole(np.int32, 2, 3, low=0, high=1),
        int32([1, 1, 0], [1, 1, 1]),
    )
    words, positions, segments, gamma, beta = map(Fixed, (real(7, 4), real(5, 4), real(2, 4), real(4), real(4)))
    tables = [Fixed(whole(np.uint8, *shape)) for shape in [(7, 4), (5, 4), (2, 4), (4,), (4,)]]
    check(
        tmp_path,
        [
            node("EmbedLayerNormalization", ids, kinds, words, positions, segments, gamma, beta, mask, outputs=3),
            node("EmbedLayerNormalization", ids, None, words, positions, None, gamma, beta, outputs=2),
            node("EmbedLayerNormalization", ids, None, words, positions, segments, gamma, beta, outputs=2),
            node(
                "EmbedLayerNormalization",
                ids,
                None,
                words,
                positions,
                None,
                gamma,
                beta,
                None,
                int32([4, 0, 2]),
                outputs=2,
            ),
            node(
                "QEmbedLayerNormalization",
                ids,
                kinds,
                *tables,
                mask,
                *[scale(n / 100) for n in range(1, 6)],
                *[zero(np.uint8, 100 + n) for n in range(5)],
                outputs=2,
                epsilon=1e-5,
            ),
        ],
    )


def test_fused_products(tmp_path):
    def factor(rows, columns, transposed, batch_inside):
        rows, columns = (columns, rows) if transposed else (rows, columns)
        return real(rows, 2, 6, columns) if batch_inside else real(2, 6, rows, columns)

    trials = [
        node(
            "FusedMatMul",
            factor(3, 4, a, batch_a),
            factor(4, 5, b, batch_b),
            transA=a,
            transB=b,
            transBatchA=batch_a,
            transBatchB=batch_b,
            alpha=0.5,
        )
        for a, b, batch_a, batch_b in product([0, 1], repeat=4)
    ]
    trials += [
        node("FusedMatMul", real(4), real(2, 4, 3), transA=1),
        node("FusedMatMul", real(2, 1, 3, 4), real(5, 2, 4), transB=1),
        node("TransposeMatMul", real(4, 3), real(4, 2), transA=1),
        node("FusedGemm", real(4, 3), real(5, 4), real(5), transA=1, transB=1, alpha=2.0, beta=0.5, activation="Relu"),
        node("CDist", real(3, 4), real(5, 4), metric="sqeuclidean"),
        node("CDist", real(3, 4), real(5, 4), metric="euclidean"),
    ]
    parameters = {
        "Tanh": "",
        "Sigmoid": "",
        "Softplus": "",
        "Softsign": "",
        "LeakyRelu": "alpha",
        "Elu": "alpha",
        "ThresholdedRelu": "alpha",
        "Selu": "alpha gamma",
        "HardSigmoid": "alpha beta",
        "ScaledTanh": "alpha beta",
        "ParametricSoftplus": "alpha beta",
    }
    for name, own in parameters.items():
        given = {f"activation_{key}": 0.3 + place / 4 for place, key in enumerate(own.split())}
        trials.append(node("FusedGemm", real(3, 4), real(4, 5), activation=name, **given))
    a, b, bias = real(2, 3, 4), real(4, 5), real(5)
    trials.append(node("GemmFastGelu", a, b, bias, expected=runtime(*build([node("FastGelu", a @ b, bias)], 21)[:2])))
    check(tmp_path, trials)


def test_fused_convolutions(tmp_path):
    x, w, bias, z = real(2, 4, 6, 5), real(6, 2, 3, 2), real(6), real(2, 6, 3, 5)
    window = {"group": 2, "pads": [1, 0, 1, 1], "strides": [2, 1]}
    (y,) = runtime(*build([Trial("Conv", [x, w, bias], window)], 21)[:2])
    x_last, w_last, y_last, z_last = (np.moveaxis(image, 1, -1) for image in (x, w, y, z))
    w = Fixed(w)
    check(
        tmp_path,
        [
            node("FusedConv", x, w, activation="Tanh", **window),
            node("FusedConv", x, w, bias, z, activation="Relu", **window),
            node("FusedConv", x, w, bias, activation="Clip", activation_params=[-0.5, 0.25], **window),
            node("FusedConv", x, w, bias, activation="HardSigmoid", activation_params=[0.3, 0.4], **window),
            node("FusedConv", real(1, 2, 7), Fixed(real(3, 2, 2)), activation="LeakyRelu", activation_params=[0.1]),
            node("NhwcConv", x_last, Fixed(w_last), bias, expected=[y_last], **window),
            node(
                "NhwcFusedConv",
                x_last,
                w,
                bias,
                z_last,
                activation="Relu",
                expected=[np.maximum(y_last + z_last, 0)],
                **window,
            ),
        ],
    )


def test_mixtures_of_experts(tmp_path):
    x, routes = real(2, 3, 8), real(6, 4)
    swiglu = {
        "activation_type": "swiglu",
        "swiglu_fusion": 1,
        "activation_alpha": 1.702,
        "activation_beta": 1.0,
        "swiglu_limit": 0.9,
    }
    trials = [
        node(
            "MoE",
            x,
            routes,
            real(4, 6, 8),
            real(4, 6),
            real(4, 8, 6),
            real(4, 8),
            k=2,
            activation_type=name,
            normalize_routing_weights=normalize,
        )
        for name, normalize in product(["relu", "gelu", "silu", "identity"], [0, 1])
    ]
    trials.append(node("MoE", x[0], routes[:3], real(4, 12, 8), None, real(4, 8, 6), k=2, **swiglu))

    first, second, third = real(4, 6, 8), real(4, 8, 6), real(4, 6, 8)
    tokens, best = x.reshape(6, 8, 1), routes.argmax(1)
    gate = first[best] @ tokens
    y = (second[best] @ (gate / (1 + np.exp(-gate)) * (third[best] @ tokens))).reshape(x.shape)
    trials.append(
        node(
            "MoE",
            x,
            routes,
            first,
            None,
            second,
            None,
            third,
            activation_type="silu",
            normalize_routing_weights=1,
            expected=[y],
        )
    )

    for bits, blocks, has_zeros in product([4, 8], [(), (2,)], [False, True]):
        packing = 8 // bits
        layers, zeros = [], []
        for outputs in 64, 32:
            layers += [
                Fixed(whole(np.uint8, 4, outputs, 32 // packing)),
                Fixed(positive(4, outputs, *blocks) / bits),
                Fixed(real(4, outputs)),
            ]
            zeros.append(Fixed(whole(np.uint8, 4, *((outputs, 2 // packing) if blocks else (outputs // packing,)))))
        trials.append(
            node(
                "QMoE",
                real(2, 3, 32),
                routes,
                *layers,
                None,
                None,
                None,
                *(zeros if has_zeros else []),
                k=2,
                expert_weight_bits=bits,
                normalize_routing_weights=int(has_zeros),
                **swiglu,
                **({"block_size": 16} if blocks else {}),
            )
        )
    trials.append(
        node(
            "QMoE",
            real(6, 32),
            routes,
            *layers,
            None,
            None,
            None,
            *zeros,
            None,
            positive(6, 4),
            k=2,
            expert_weight_bits=8,
            block_size=16,
            **swiglu,
        )
    )
    for trial in trials:
        # ONNX Runtime rounds the activations to int8 for these.
        if trial.attributes.get("expert_weight_bits") == 8 and "block_size" in trial.attributes:
            trial.tolerance = 0.02
    check(tmp_path, trials)
