"""The example of a fusion, built against the installed package alone."""

import json
import shutil

import numpy as np
import onnxruntime

from command import ROOT, onnxray, run_program
from run_files import traced_steps

MODEL = """g (float[n, 2] x) => (float[n, 2] y, float[n, 2] z)
    <float[2, 2] w = {1, 2, 3, 4}, float[2] b = {-5, 5}, float[1, 2] row = {1, 1}> {
    p = MatMul(x, w)  s = Add(b, p)  y = Relu(s)
    q = MatMul(y, w)  t = Add(q, row)  z = Relu(t)
}"""


def test_it_fuses_explains_and_runs(prefix, model_file, tmp_path):
    sources = shutil.copytree(ROOT / "examples/fuse_dense", tmp_path / "example")
    assert len((sources / "fuse_dense.cpp").read_text().splitlines()) <= 10
    run_program("cmake", "-S", sources, "-B", sources / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run_program("cmake", "--build", sources / "build")

    def command(name, *words):
        words = [model_file(MODEL), "--pipeline", sources / "build/pipeline.yaml", "--json", *words]
        return json.loads(onnxray(name, *words, program=prefix / "bin/onnxray").stdout)

    (line,) = command("prepare", "-o", tmp_path / "out.onnx", "--verify", "--explain", "dense")["rewrites"]
    assert (line["changes"], line["nodes_removed"]) == (1, 2)
    (miss,) = line["misses"]
    assert miss["place"] == "node 5 (Relu)" and "shape(b) is [1, 2]" in miss["message"]
    session = onnxruntime.InferenceSession(tmp_path / "out.onnx", providers=["CPUExecutionProvider"])
    assert session.run(["y"], {"x": np.float32([[1, 1]])})[0].tolist() == [[0, 11]]

    assert command("run", "-i", "x=1,1", "--trace", tmp_path / "trace.json")["outputs"][0]["data"] == [[0, 11]]
    assert "FusedGemm" in traced_steps(tmp_path / "trace.json")
