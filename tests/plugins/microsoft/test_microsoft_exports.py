"""Operators that only some converters write: Tokenizer, and those that onnx has dropped."""

import numpy as np
from microsoft_trials import check, node, real

from trials import compare

TEXTS = np.array([["the quick  brown", "a,b;; cd"], ["", "größer als 12 x"]], object)


def test_tokenizer(tmp_path):
    ways = [
        ({"tokenexp": "[a-z]+"}, 2),
        ({"tokenexp": r"\b\w\w+\b"}, 1),
        ({"tokenexp": "absent"}, 1),
        ({"separators": [" ", "[,;]"]}, 1),
        ({"separators": [" +"]}, 3),
        ({"separators": [""]}, 1),
    ]
    trials = [
        node("Tokenizer", texts, exact=False, mark=mark, mincharnum=shortest, pad_value="#", **way)
        for way, shortest in ways
        for texts, mark in [(TEXTS, 0), (TEXTS[0], 1)]
    ]
    lines = np.array(["a\nb", "c"], object)
    trials.append(node("Tokenizer", lines, exact=False, mark=0, mincharnum=1, pad_value="#", tokenexp="."))
    # An empty input gets no axis for the tokens.
    compare(tmp_path, trials, 21, size_range="1:")


def test_experimental_operators(tmp_path):
    image = real(2, 3, 5, 6)
    trials = [
        node(name, image, domain="", alpha=1.5, beta=0.25) for name in ("Affine", "ParametricSoftplus", "ScaledTanh")
    ]
    trials += [
        node("ImageScaler", image, domain="", scale=0.5, bias=[1.0, 2.0, 3.0]),
        node("Crop", image, domain="", border=[1, 2, 3, 0]),
        node("Crop", image, domain="", border=[2, 1, 0, 0], scale=[2, 3]),
    ]
    check(tmp_path, trials, opset=8)
