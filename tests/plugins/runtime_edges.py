"""Trials of com.microsoft's operators, with inputs that only ONNX Runtime's kernels give a meaning to."""

import numpy as np

from trials import Dice, Fixed, Trial

real = Dice(32).tensor


def node(op_type, *inputs, outputs=1, **attributes):
    return Trial(op_type, list(inputs), attributes, outputs, exact=outputs == 1, domain="com.microsoft")


def masks():
    weights = Fixed(real(8, 24)), Fixed(real(24))
    for column in [[0]], [[0], [1]]:
        yield node("Attention", real(2, 3, 8), *weights, np.int32(column), num_heads=2, mask_filter_value=-3.4e38)
    yield node("MultiHeadAttention", real(2, 3, 8), real(2, 5, 8), real(2, 5, 8), num_heads=2, unidirectional=1)
    for length, past, ends in (3, 0, [2]), (3, 0, [2, 1]), (2, 3, [4]):
        fresh = [real(len(ends), length, width) for width in (16, 8, 8)]
        caches = [real(len(ends), 1, past, 8) for _ in "kv"]
        lengths = np.int32(ends), Fixed(np.array(length + past, np.int32))
        yield node("GroupQueryAttention", *fresh, *caches, *lengths, outputs=3, num_heads=2, kv_num_heads=1, causal=0)


def omitted_weights():
    for shape in (0, 2, 8), (3, 0, 8), (0, 0, 0):
        for scales, bias in (real(0), None), (real(3, 2), Fixed(real(3))):
            for given in np.asarray, Fixed:
                weights = given(np.zeros(shape, np.uint8)), given(scales)
                yield node("MatMulNBits", real(2, 32), *weights, None, None, bias, K=32, N=3, block_size=16)


def wide_rotary_tables():
    tables = real(8, 4), real(8, 4)
    yield node("RotaryEmbedding", real(2, 3, 16), np.array([1]), *tables, num_heads=2, rotary_embedding_dim=4)


FAMILIES = [masks, omitted_weights, wide_rotary_tables]
