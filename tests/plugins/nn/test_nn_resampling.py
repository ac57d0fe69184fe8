"""Resize, Upsample and the grid operators with random attributes."""

import numpy as np
import pytest

from trials import Dice, Trial, compare, floats, integers, reference, runtime

COORDINATES = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")


def filtering(dice):
    mode = dice.pick("nearest", "linear", "cubic")
    attributes = {"mode": mode, "coordinate_transformation_mode": dice.pick(*COORDINATES)}
    if mode == "nearest":
        return attributes | {"nearest_mode": dice.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")}
    return attributes | {
        "antialias": dice.number(0, 1),
        "exclude_outside": dice.number(0, 1),
        "cubic_coeff_a": dice.pick(-0.75, -0.5),
    }


def resize_by_scales(dice):
    scales = [dice.pick(0.5, 0.75, 1, 1.5, 2, 2.25) for _ in range(2)]
    attributes = filtering(dice) | {"axes": dice.pick([1, 2], [2, 0])}
    return Trial("Resize", [dice.tensor(*dice.numbers(3, 4, 7)), None, floats(*scales)], attributes)


def resize_to_sizes(dice):
    attributes = filtering(dice) | {"keep_aspect_ratio_policy": dice.pick("stretch", "not_larger", "not_smaller")}
    # The reference divides by a rounded scale, which may tip a coordinate to the other neighbour unless it is exact.
    sizes = [dice.pick(4, 8), dice.pick(4, 8)] if attributes["mode"] == "nearest" else dice.numbers(2, 4, 7)
    return Trial(
        "Resize",
        [dice.tensor(*sizes), None, None, integers(*dice.numbers(2, 4, 11))],
        attributes,
        exact=attributes["keep_aspect_ratio_policy"] == "stretch",
    )


def crop_and_resize(dice):
    attributes = filtering(dice) | {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    roi = dice.tensor(4, low=-0.3, high=1.3)
    return Trial("Resize", [dice.tensor(5, 6), roi, None, integers(*dice.numbers(2, 1, 8))], attributes)


def resize_integers(dice):
    x = dice.tensor(4, 5, low=0, high=255, dtype=np.uint8)
    return Trial("Resize", [x, None, floats(2, 4)], {"mode": dice.pick("nearest", "linear", "cubic")})


def resize_by_simple_fractions(dice):
    scales = floats(1, 1, dice.pick(1 / 3, 0.6, 1.2, 0.8, 3), dice.pick(0.1, 1.25, 2 / 3))
    attributes = {"mode": "linear", "coordinate_transformation_mode": dice.pick("half_pixel", "half_pixel_symmetric")}
    return Trial("Resize", [dice.tensor(1, 1, *dice.numbers(2, 10, 30)), None, scales], attributes)


def legacy_resize(dice):
    scales = floats(1, 1, dice.pick(0.5, 0.75, 1.5), dice.pick(0.5, 2, 2.5))
    attributes = {"mode": dice.pick("nearest", "linear")}
    return Trial("Resize", [dice.tensor(1, 2, *dice.numbers(2, 3, 7)), scales], attributes)


def upsample(dice):
    attributes = {"mode": dice.pick("nearest", "linear"), "scales": [1.0, 1.0, dice.pick(1.5, 2.0), 3.0]}
    return Trial("Upsample", [dice.tensor(1, 2, *dice.numbers(2, 1, 5))], attributes)


def grid_sample(dice):
    axes = dice.number(2, 3)
    mode = dice.pick("nearest", "linear", "cubic" if axes == 2 else "linear")
    padding = dice.pick("zeros", "border", "reflection")
    grid = dice.tensor(2, *dice.numbers(axes, 1, 4), axes, low=-4, high=4)
    attributes = {"mode": mode, "padding_mode": padding, "align_corners": dice.number(0, 1)}
    return Trial("GridSample", [dice.tensor(2, 2, *dice.numbers(axes, 4, 6)), grid], attributes)


def affine_grid(dice):
    axes = dice.number(2, 3)
    inputs = [dice.tensor(2, axes, axes + 1), integers(2, 3, *dice.numbers(axes, 2, 4))]
    return Trial("AffineGrid", inputs, {"align_corners": dice.number(0, 1)})


@pytest.mark.parametrize(
    ("make", "opset", "count", "peer"),
    [
        (resize_by_scales, 19, 30, reference),
        (resize_to_sizes, 19, 50, reference),
        (crop_and_resize, 19, 20, reference),
        (resize_integers, 19, 6, reference),
        (resize_by_simple_fractions, 19, 15, runtime),
        (legacy_resize, 10, 15, runtime),
        (upsample, 7, 8, runtime),
        (grid_sample, 20, 40, runtime),
        (affine_grid, 20, 8, runtime),
    ],
)
def test_agrees_with_a_peer(tmp_path, make, opset, count, peer):
    dice = Dice(3)
    compare(tmp_path, [make(dice) for _ in range(count)], opset, peer, size_range="1:4096")
