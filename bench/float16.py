"""The error of `prepare --float16`, beside that of ONNX Runtime's converter.

usage: python bench/float16.py [--onnxray COMMAND] CASE...

A case is a folder with model.onnx, test_data_set_0 and test_data_set_1. onnxray converts on the first set. Both results
run on the second, on the reference backend, which rounds every value to its type, and in ONNX Runtime, which computes
most float16 nodes in float32. An error is the largest difference from the recorded outputs, as a share of an output's
largest value.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnxruntime.transformers.float16 import convert_float_to_float16


def read_outputs(folder: Path) -> list[Any]:
    count = len(list(folder.glob("output_*.pb")))
    return [numpy_helper.to_array(onnx.load_tensor(folder / f"output_{index}.pb")) for index in range(count)]


def error(got: list[Any], expected: list[Any]) -> float:
    """NaN or infinite if an output is not finite."""
    return float(np.max([np.abs(a - b).max() / np.abs(b).max() for a, b in zip(got, expected, strict=True)]))


def describe(command: str, model: Path, data: Path) -> str:
    expected, computed = read_outputs(data), model.parent / "outputs"
    words = ["run", str(model), "--backend", "reference", "--inputs", str(data), "--outputs", str(computed)]
    subprocess.run([command, *words], check=True, capture_output=True)
    feeds = {tensor.name: numpy_helper.to_array(tensor) for tensor in map(onnx.load_tensor, data.glob("input_*.pb"))}
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    theirs = onnxruntime.InferenceSession(str(model), options).run(None, feeds)
    return (
        f"{model.stat().st_size / 2**20:.0f} MiB, error {error(read_outputs(computed), expected):.2g} with each value "
        f"rounded, {error(theirs, expected):.2g} in ONNX Runtime"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--onnxray", default="build/bin/onnxray")
    parser.add_argument("cases", nargs="+", type=Path)
    arguments = parser.parse_args()
    for case in arguments.cases:
        with tempfile.TemporaryDirectory() as folder:
            source, output, data = case / "model.onnx", Path(folder) / "out.onnx", case / "test_data_set_1"
            words = ["prepare", source, "-o", output, "--float16", "--inputs", case / "test_data_set_0"]
            subprocess.run([arguments.onnxray, *words], check=True, capture_output=True)
            print(f"{case.name}, onnxray: {describe(arguments.onnxray, output, data)}", flush=True)
            onnx.save(convert_float_to_float16(onnx.load(source), keep_io_types=True), output)
            print(f"{case.name}, ONNX Runtime's converter: {describe(arguments.onnxray, output, data)}", flush=True)


if __name__ == "__main__":
    main()
