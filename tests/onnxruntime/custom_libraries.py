"""Runs a model with a custom-operator library, in ONNX Runtime and in the command."""

import json

import numpy as np
import onnxruntime

from command import onnxray_json


def runtime_outputs(path, library, feeds):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.register_custom_ops_library(str(library))
    return onnxruntime.InferenceSession(path, options).run(None, feeds)


def input_words(folder, feeds):
    words = []
    for name, array in feeds.items():
        (folder / f"{name}.json").write_text(json.dumps(array.tolist()))
        words += ["-i", f"{name}={folder / name}.json"]
    return words


def assert_runs_alike(path, library, feeds, *words):
    """Returns the outputs."""
    expected = runtime_outputs(path, library, feeds)
    found = onnxray_json("run", path, "--plugin", library, *input_words(path.parent, feeds), *words)["outputs"]
    for output, array in zip(found, expected, strict=True):
        assert output["element_type"] == {"float32": "float", "object": "string"}.get(
            array.dtype.name, array.dtype.name
        )
        np.testing.assert_array_equal(np.array(output["data"], array.dtype), array, strict=True)
    return expected
