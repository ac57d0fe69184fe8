"""Quantized results may be one step from ONNX Runtime's, which rounds in between."""

from itertools import product

import numpy as np
import pytest
from microsoft_trials import check, dice, node, positive, quantized, real, scale, whole, zero
from onnx import TensorProto, helper

from trials import Fixed

eight_bits = pytest.mark.parametrize("dtype", [np.uint8, np.int8])


def test_conversions(tmp_path):
    trials = [node("DequantizeLinear", whole(np.int32, 3, low=-999, high=999), scale(0.1))]
    for dtype in np.uint8, np.int8, np.uint16, np.int16:
        per_axis = Fixed(positive(3)), Fixed(whole(dtype, 3, low=0, high=9))
        trials += [
            node("QuantizeLinear", real(2, 3) * 4, scale(0.02), zero(dtype)),
            node("QuantizeLinear", real(3, 2), *per_axis, axis=0),
            node("DequantizeLinear", *quantized(dtype, 2, 3)),
            node("DequantizeLinear", whole(dtype, 2, 3), *per_axis, axis=-1),
        ]
    check(tmp_path, trials)


@eight_bits
def test_qlinear_family(tmp_path, dtype):
    x, y, result = quantized(dtype, 2, 3, 4), quantized(dtype, 3, 1, step=0.0171), quantized(dtype, step=0.0313)[1:]
    shares = scale(1 / 256), zero(dtype, np.iinfo(dtype).min)
    mean = (x[0].astype(float) - x[2].array).mean((0, 2)) * x[1].array / result[0].array + result[1].array
    trials = [
        node("QLinearAdd", *x, *y, *result),
        node("QLinearAdd", *x, *y, result[0]),
        node("QLinearMul", *x, *y, *result),
        node("QLinearSigmoid", *x, *shares),
        node("QLinearLeakyRelu", *x, *result, alpha=0.2),
        node("QLinearSoftmax", *x, *shares, axis=1, opset=11),
        node("QLinearSoftmax", *x, *shares, axis=1, opset=13),
        node("QLinearWhere", real(3, 4) > 0, *x, *y, *result),
        node("QLinearConcat", *result, *x, *quantized(dtype, 2, 1, 4, step=0.01), *x, axis=-2),
        node("QLinearConcat", *result, *quantized(dtype, 0, 0, 1), *x, axis=1),
        node("QLinearReduceMean", *x, *result, axes=[0, -1], keepdims=0, expected=[np.rint(mean).astype(dtype)]),
    ]
    overhanging = {"kernel_shape": [2, 3], "strides": [2, 2], "ceil_mode": 1}
    for last in 0, 1:
        image = quantized(dtype, 2, 4, 5, 4)
        weights = (
            Fixed(whole(np.int8, 3, 4, 2, 2, low=-60, high=60)),
            Fixed(positive(3) / 4),
            Fixed(np.zeros(3, np.int8)),
        )
        window = {"channels_last": last, "pads": [1, 0, 0, 1], "strides": [2, 1]}
        trials += [
            node("QLinearGlobalAveragePool", *image, *result, channels_last=last),
            node("QLinearAveragePool", *image, *result, kernel_shape=[2, 3], count_include_pad=last, **window),
            node("QLinearAveragePool", *image, *result, count_include_pad=last, **overhanging),
            node("QLinearConv", *image, *weights, *result, whole(np.int32, 3, low=-999, high=999), **window),
        ]
    for trial in trials:
        trial.tolerance = 1
    trials.append(
        node(
            "NhwcMaxPool", whole(dtype, 2, 6, 5, 3), kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 0, 0], ceil_mode=1
        )
    )
    check(tmp_path, trials)


@eight_bits
def test_halves_round_exactly_as_in_onnx_runtime(tmp_path, dtype):
    def small(*shape, step=0.5):
        return whole(dtype, *shape, low=0, high=15), scale(step), zero(dtype, 1)

    x, y, result = small(2, 5, 4, 4), small(4, 4, step=0.25), small()[1:]
    weights = Fixed(whole(np.int8, 2, 5, 1, 1, low=-2, high=2)), scale(0.5), zero(np.int8, 0)
    trials = [
        node("QLinearAdd", *x, *y, *result),
        node("QLinearMul", *x, *y, *result),
        node("QLinearLeakyRelu", *y, *result),
        node("QLinearConcat", *result, *y, *y, axis=0),
        node("QLinearWhere", real(4, 4) > 0, *x, *y, *result),
        node("QLinearAveragePool", *x, *result, kernel_shape=[1, 2]),
        node("QLinearGlobalAveragePool", *small(4, 8, 1, 2), *result, channels_last=0),
        node("QLinearConv", *x, *weights, *result),
    ]
    check(tmp_path, trials)


@eight_bits
def test_quantized_products(tmp_path, dtype):
    trials = []
    for columns, bias in product([(), (5,)], [None, real(5)]):
        b = Fixed(whole(dtype, 4, 5, high=60, low=0))
        b_scale, b_zero = Fixed(positive(*columns)), Fixed(whole(dtype, *columns, low=20, high=40))
        a, a_scale, a_zero = quantized(np.uint8, 2, 3, 4)
        c = None if bias is None else whole(np.int32, 5, low=-999, high=999)
        trials += [
            node("MatMulIntegerToFloat", a, b, a_scale, b_scale, a_zero, b_zero, bias),
            node("MatMulIntegerToFloat", a, b, b_scale, a_scale, None, None, bias),
            node("DynamicQuantizeMatMul", real(2, 3, 4), b, b_scale, b_zero, bias),
            node("QGemm", a[0], a_scale, a_zero, b, b_scale, b_zero, c, alpha=0.5),
            node(
                "QGemm",
                a[0].T,
                a_scale,
                a_zero,
                Fixed(b.array.T),
                b_scale,
                b_zero,
                c,
                scale(0.05),
                zero(np.uint8, 99),
                transA=1,
                transB=1,
                tolerance=1,
            ),
        ]
    check(tmp_path, trials)


def test_quantized_lstm(tmp_path):
    trials = []
    for (direction, count), columns in product([("forward", 1), ("bidirectional", 2)], [(), (12,)]):
        w, r = (Fixed(whole(np.int8, count, rows, 12, low=-40, high=40)) for rows in (4, 3))
        parameters = [
            Fixed(array) for _ in "WR" for array in (positive(count, *columns), np.zeros((count, *columns), np.int8))
        ]
        states = real(count, 2, 3), real(count, 2, 3)
        trials.append(
            node(
                "DynamicQuantizeLSTM",
                real(5, 2, 4),
                w,
                r,
                real(count, 24),
                None,
                *states,
                None,
                *parameters,
                hidden_size=3,
                direction=direction,
                outputs=3,
                tolerance=2e-3,
            )
        )
    check(tmp_path, trials)


def test_packed_products(tmp_path):
    trials = []
    for bits, (depth, blocks) in product([2, 4, 8], [(32, 2), (40, 3)]):
        operands = real(2, 3, depth), Fixed(whole(np.uint8, 70, blocks, 2 * bits)), Fixed(positive(70, blocks))
        packing = {"K": depth, "N": 70, "bits": bits, "block_size": 16}
        trials += [
            node("MatMulNBits", *operands, **packing),
            node(
                "MatMulNBits",
                *operands,
                Fixed(whole(np.uint8, 70, (blocks * bits + 7) // 8)),
                None,
                Fixed(real(70)),
                **packing,
            ),
        ]
        if bits == 4:
            trials.append(node("MatMulNBits", *operands, Fixed(real(70, blocks) + 8), **packing))
        if bits == 4 and depth == 32:
            trials.append(node("MatMulNBits", *operands, None, Fixed(whole(np.int32, depth, low=0, high=1)), **packing))
    for kind in 0, 1:
        trials.append(
            node(
                "MatMulBnb4",
                real(3, 24),
                Fixed(whole(np.uint8, 60)),
                Fixed(real(8)),
                K=24,
                N=5,
                block_size=16,
                quant_type=kind,
            )
        )
    check(tmp_path, trials)


def test_gather_block_quantized(tmp_path):
    indices = np.array([[0, -1, 2], [2, 1, 0]])
    trials = []
    for bits, has_zeros in product([4, 8], [False, True]):
        zeros = Fixed(whole(np.uint8, 4, bits // 4)) if has_zeros else None
        trials.append(
            node(
                "GatherBlockQuantized",
                Fixed(whole(np.uint8, 4, 4 * bits)),
                indices,
                Fixed(real(4, 2)),
                zeros,
                bits=bits,
                block_size=16,
            )
        )
    for (kind, low), axis, has_zeros in product(
        [(TensorProto.INT4, -8), (TensorProto.UINT4, 0)], [0, 1], [False, True]
    ):
        data, zeros = (
            Fixed(dice.random.integers(low, low + 16, shape).astype(helper.tensor_dtype_to_np_dtype(kind)))
            for shape in [(3, 35, 3), (3, 3, 3)]
        )
        trials.append(
            node(
                "GatherBlockQuantized",
                data,
                indices,
                Fixed(real(3, 3, 3)),
                zeros if has_zeros else None,
                gather_axis=axis,
                block_size=16,
            )
        )
    check(tmp_path, trials)


def test_an_index_outside_a_quantized_table_gives_zeros(tmp_path):
    data, scales = whole(np.uint8, 3, 32), real(3, 2)
    table = (data - 128.0) * np.repeat(scales, 16, 1)
    nothing = np.zeros(32)
    cases = [
        (data, scales, [1, 3, -3, -4, 2**63 - 1], [table[1], nothing, table[0], nothing, nothing]),
        (data[:0], scales[:0], [0], [nothing]),
    ]
    trials = [
        node(
            "GatherBlockQuantized",
            Fixed(numbers),
            Fixed(np.array(indices)),
            steps,
            bits=8,
            block_size=16,
            expected=[np.stack(rows)],
        )
        for numbers, steps, indices, rows in cases
    ]
    check(tmp_path, trials)
