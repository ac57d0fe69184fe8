"""Text-to-speech models from the model hub, whose lengths depend on data, with inputs for them."""

from collections.abc import Callable
from typing import Any

import numpy as np


def piper_inputs(length: int) -> dict[str, Any]:
    phonemes = np.random.default_rng(length).integers(1, 100, (1, length))
    return {"input": phonemes, "input_lengths": np.array([length]), "scales": np.array([0.667, 1, 0.8], np.float32)}


def kokoro_inputs(length: int) -> dict[str, Any]:
    random = np.random.default_rng(length)
    style = random.normal(0, 0.1, (1, 256)).astype(np.float32)
    return {"input_ids": random.integers(1, 100, (1, length)), "style": style, "speed": np.array([2], np.float32)}


# The repository, the file in it, and the inputs for a text of some length.
SPEECH_MODELS: dict[str, tuple[str, str, Callable[[int], dict[str, Any]]]] = {
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx", piper_inputs),
    "kokoro": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx", kokoro_inputs),
}
