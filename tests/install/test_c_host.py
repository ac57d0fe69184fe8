"""The example in C, built by a C compiler alone against an installed tree."""

import subprocess

import numpy as np
import onnxruntime

from command import ROOT, run_program


def test_c_host(prefix, model_file, tmp_path):
    strict = "-DCMAKE_C_FLAGS=-pedantic -Wall -Wextra -Wstrict-prototypes -Werror"
    run_program("cmake", "-S", ROOT / "examples/c_host", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", strict)
    run_program("cmake", "--build", tmp_path)
    program, prepared = tmp_path / "c_host", tmp_path / "prepared.onnx"
    x = np.float32([[1, 2, 3, 4], [-9, -8, -7, -6], [0, 0, 0, 0]])
    reshaping = model_file("g (float[n, 4] X) => (Z) <int64[2] s = {2, 6}> { Z = Reshape(X, s) }")
    for path, first_lines in {
        ROOT / "examples/five_analyses/model.onnx": ["Z is float[3, 4]"],
        reshaping: ["Z is float[2, 6]", "requires n == 3"],
    }.items():
        (expected,) = onnxruntime.InferenceSession(path).run(None, {"X": x})
        assert run_program(program, path, prepared).splitlines() == first_lines + [f"{z:g}" for z in expected.flat]
        np.testing.assert_allclose(onnxruntime.InferenceSession(prepared).run(None, {"X": x})[0], expected)

    done = subprocess.run([program, tmp_path / "absent.onnx", prepared], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith(f"error: {tmp_path}/absent.onnx: ")
