"""The planned arena beside the growth of ONNX Runtime's resident memory while it runs the same model. Linux only.

usage: python bench/memory.py [--onnxray COMMAND] CASE...

A case is a folder with model.onnx and test_data_set_0/input_N.pb.
"""

import argparse
import ctypes
import json
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import onnx
import onnxruntime

MIB = 2**20
RUNS = 3  # ONNX Runtime learns its own plan in the first run, and uses it from the second


def status_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def load_inputs(case: Path) -> dict[str, Any]:
    tensors = [onnx.load_tensor(str(file)) for file in sorted(case.glob("test_data_set_0/input_*.pb"))]
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}


def runtime_growth(case: Path, optimized: bool) -> int:
    """From the resident bytes of a loaded session to the most during its runs."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(case / "model.onnx", options, providers=["CPUExecutionProvider"])
    inputs = load_inputs(case)
    ctypes.CDLL(None).malloc_trim(0)  # or the runs would reuse, unseen, what loading has freed
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = status_bytes("VmRSS")
    for _ in range(RUNS):
        session.run(None, inputs)
    return status_bytes("VmHWM") - before


def in_fresh_process(case: Path, optimized: bool) -> int:
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(runtime_growth, case, optimized).result()


def plan(onnxray: str, case: Path) -> Any:
    def ask(*words: str) -> Any:
        return json.loads(subprocess.check_output([onnxray, *words, str(case / "model.onnx"), "--json"]))

    inputs, values = load_inputs(case), ask("analyze")["values"]
    pairs = [pair for name in inputs for pair in zip(values[name]["shape"], inputs[name].shape, strict=True)]
    return ask("plan", *{f"--dim={dim}={size}" for dim, size in pairs if isinstance(dim, str)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--onnxray", default=str(Path(__file__).resolve().parents[1] / "build/bin/onnxray"))
    parser.add_argument("cases", nargs="+", type=Path)
    arguments = parser.parse_args()
    print("| Model | Arena, MiB | Lower bound | ONNX Runtime's growth | Without its optimizer | Arena / growth |")
    print("|---|---|---|---|---|---|")
    for case in arguments.cases:
        planned = plan(arguments.onnxray, case)
        growth = in_fresh_process(case, optimized=True)
        sizes = [planned["arena_bytes"], planned["lower_bound"], growth, in_fresh_process(case, optimized=False)]
        cells = [case.name, *(f"{size / MIB:.1f}" for size in sizes), f"{planned['arena_bytes'] / max(growth, 1):.2f}"]
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
