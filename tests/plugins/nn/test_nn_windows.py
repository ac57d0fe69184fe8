"""Convolutions and pools with random attributes."""

import numpy as np
import pytest

from trials import Dice, Fixed, Trial, compare, floats, integers, reference, run


def window(dice, axes):
    """Random attributes, without the cases in docs/runtime-differences.md. The image is at least 7 wide."""
    kernel = dice.numbers(axes, 1, 3)
    attributes = {"kernel_shape": kernel, "strides": dice.numbers(axes, 1, 3)}
    padding = dice.pick("NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    if padding == "NOTSET":
        attributes["pads"] = [dice.number(0, taps - 1) for taps in kernel * 2]
    if not padding.startswith("SAME"):
        attributes["dilations"] = dice.numbers(axes, 1, 3)
    return attributes | {"auto_pad": padding}


def image(dice, channels, axes, **options):
    return dice.tensor(dice.pick(1, 1, 2, 2, 0), channels, *dice.numbers(axes, 7, 10), **options)


def conv(dice):
    axes, (group, channels, filters) = dice.number(1, 3), dice.numbers(3, 1, 2)
    attributes = window(dice, axes) | {"group": group}
    weights = dice.tensor(group * filters, channels, *attributes["kernel_shape"])
    if dice.pick(True, False):
        del attributes["kernel_shape"]
    bias = dice.maybe(dice.tensor(group * filters))
    return Trial("Conv", [image(dice, group * channels, axes), weights, bias], attributes)


def conv_transpose(dice):
    axes, (group, channels, filters) = dice.number(1, 3), dice.numbers(3, 1, 2)
    attributes = window(dice, axes) | {"group": group}
    kernel, sizes = attributes["kernel_shape"], dice.numbers(axes, 2, 4)
    strides = attributes["strides"] = [dice.number(1, taps) for taps in kernel]
    attributes["output_padding"] = [dice.number(0, stride - 1) for stride in strides]
    if dice.number(0, 2) == 0:
        attributes["output_shape"] = [n * stride - dice.number(0, 1) for n, stride in zip(sizes, strides, strict=True)]
    x = dice.tensor(dice.number(1, 2), group * channels, *sizes)
    weights = dice.tensor(group * channels, filters, *kernel)
    return Trial("ConvTranspose", [x, weights, dice.maybe(dice.tensor(group * filters))], attributes)


def quantized_conv(dice):
    axes, group = dice.numbers(2, 1, 2)
    attributes = window(dice, axes) | {"group": group}
    octets = {"low": 0, "high": 255, "dtype": np.uint8}
    x = dice.tensor(2, 2 * group, *dice.numbers(axes, 7, 9), **octets)
    w = dice.tensor(2 * group, 2, *attributes["kernel_shape"], **octets)
    zeros = [dice.tensor(**octets) for _ in range(3)]
    if dice.pick(True, False):
        return Trial("ConvInteger", [x, w, dice.maybe(zeros[0]), dice.maybe(zeros[1])], attributes)
    scales = [dice.tensor(*shape, low=0.02, high=0.05) for shape in ([], dice.pick([], [2 * group]))]
    bias = dice.maybe(dice.tensor(2 * group, low=-999, high=999, dtype=np.int32))
    inputs = [x, scales[0], zeros[0], w, scales[1], zeros[1], np.array(0.7, np.float32), zeros[2], bias]
    return Trial("QLinearConv", inputs, attributes)


def deform_conv(dice):
    group, offset_group, stride, pad, dilation = dice.numbers(5, 1, 2)
    places = [(size + pad - dilation - 1) // stride + 1 for size in (4, 5)]
    attributes = {"group": group, "offset_group": offset_group, "strides": [stride] * 2, "pads": [pad, 0, 0, pad]}
    offsets = dice.tensor(2, 8 * offset_group, *places, low=-3, high=3)
    mask = dice.maybe(dice.tensor(2, 4 * offset_group, *places))
    inputs = [dice.tensor(2, 4, 4, 5), dice.tensor(2, 4 // group, 2, 2), offsets, dice.maybe(dice.tensor(2)), mask]
    return Trial("DeformConv", inputs, attributes | {"dilations": [dilation] * 2})


def pool(dice):
    axes = dice.number(1, 3)
    attributes = window(dice, axes)
    if attributes["auto_pad"] == "NOTSET":
        attributes["ceil_mode"] = dice.number(0, 1)
    op_type, own, outputs = dice.pick(
        ("AveragePool", {"count_include_pad": dice.number(0, 1)}, 1),
        ("LpPool", {"p": dice.number(1, 3)}, 1),
        ("MaxPool", {"storage_order": dice.number(0, 1)}, 2),
    )
    return Trial(op_type, [image(dice, 2, axes)], attributes | own, outputs)


def global_pool(dice):
    op_type, own = dice.pick(("GlobalAveragePool", {}), ("GlobalMaxPool", {}), ("GlobalLpPool", {"p": 3}))
    return Trial(op_type, [image(dice, 2, dice.number(1, 3))], own)


def max_unpool(dice):
    axes = dice.number(1, 3)
    x = dice.tensor(2, 2, *dice.numbers(axes, 2, 4))
    attributes = {"kernel_shape": [3] * axes, "strides": dice.numbers(axes, 1, 3), "pads": dice.numbers(2 * axes, 0, 1)}
    return Trial("MaxUnpool", [x, dice.random.permutation(x.size).reshape(x.shape)], attributes)


def col2im(dice):
    axes = dice.number(1, 3)
    sizes, block, pads = dice.numbers(axes, 3, 6), dice.numbers(axes, 1, 2), dice.numbers(2 * axes, 0, 2)
    strides, dilations = dice.numbers(axes, 1, 3), dice.numbers(axes, 1, 2)
    room = np.array(sizes) + pads[:axes] + pads[axes:] - (np.array(block) - 1) * dilations - 1
    columns = dice.tensor(2, 2 * np.prod(block), np.prod(room // strides + 1))
    attributes = {"pads": pads, "strides": strides, "dilations": dilations}
    return Trial("Col2Im", [columns, integers(*sizes), integers(*block)], attributes)


def roi_align(dice):
    attributes = {
        "mode": dice.pick("avg", "max"),
        "coordinate_transformation_mode": dice.pick("half_pixel", "output_half_pixel"),
        "output_height": dice.number(1, 3),
        "output_width": dice.number(1, 3),
        "sampling_ratio": dice.number(0, 2),
        "spatial_scale": dice.pick(1.0, 0.5),
    }
    corners = np.sort(dice.tensor(3, 2, 2, low=-3, high=11), axis=1).reshape(3, 4)
    return Trial("RoiAlign", [dice.tensor(2, 2, 6, 7), corners, np.array([1, 0, 1])], attributes)


def max_roi_pool(dice):
    regions = np.hstack([np.float32([[1], [0], [1]]), dice.tensor(3, 4, low=-3, high=11)])
    attributes = {"pooled_shape": dice.numbers(2, 1, 3), "spatial_scale": dice.pick(1.0, 0.5)}
    return Trial("MaxRoiPool", [dice.tensor(2, 2, 6, 7), regions], attributes)


def suppression(dice):
    batch, classes, count = dice.number(1, 2), dice.number(1, 3), dice.number(0, 12)
    limits = [integers(dice.pick(0, 2, 2**62)), dice.maybe(floats(0.2)), dice.maybe(floats(-0.3))]
    inputs = [dice.tensor(batch, count, 4, low=0), dice.tensor(batch, classes, count), *limits]
    return Trial("NonMaxSuppression", inputs, {"center_point_box": dice.number(0, 1)}, exact=False)


@pytest.mark.parametrize(
    ("make", "opset", "count"),
    [
        (conv, 22, 40),
        (conv_transpose, 22, 40),
        (quantized_conv, 21, 20),
        (deform_conv, 22, 10),
        (pool, 19, 90),
        (global_pool, 21, 12),
        (max_unpool, 22, 10),
        (roi_align, 16, 20),
        (max_roi_pool, 21, 10),
        (suppression, 11, 25),
    ],
)
def test_agrees_with_onnx_runtime(tmp_path, make, opset, count):
    dice = Dice(1)
    compare(tmp_path, [make(dice) for _ in range(count)], opset)


def test_col2im_agrees_with_the_reference(tmp_path):
    dice = Dice(1)
    compare(tmp_path, [col2im(dice) for _ in range(15)], 18, reference)


@pytest.mark.parametrize(("dtype", "large"), [(np.int64, -(2**53) - 1), (np.uint64, 2**64 - 3), (np.int8, -127)])
def test_col2im_adds_integers_exactly(tmp_path, dtype, large):
    columns = np.array([[[large, large], [1, 7]]], dtype)
    (y,) = run(tmp_path, [Trial("Col2Im", [columns, integers(1, 3), integers(1, 2)])], 18)
    assert y.ravel().tolist() == [large, large + 1, 7]


def test_causal_convolution_carries_its_state(tmp_path):
    dice, trials = Dice(2), []
    for _ in range(12):
        taps = dice.number(1, 4)
        x, weights, state = dice.tensor(2, 3, dice.number(1, 5)), dice.tensor(3, 1, taps), dice.tensor(2, 3, taps - 1)
        inputs = [x, Fixed(weights), dice.maybe(dice.tensor(3)), dice.maybe(state)]
        trials.append(Trial("CausalConvWithState", inputs, {"activation": dice.pick("none", "silu", "swish")}, 2))
    compare(tmp_path, trials, 27, reference)
