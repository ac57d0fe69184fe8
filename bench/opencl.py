"""The opencl backend: its GEMM beside CLBlast, and models beside ONNX Runtime's CPU provider.

usage: python bench/opencl.py [--gemm] [--start-up] [CASE...]

A case is a folder with model.onnx and test_data_set_0/input_N.pb. Times are medians of warm runs. Ours include the
copies to and from the device; CLBlast's do not. Start-up is loading and the first run, with empty and full caches.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from clblast import gemm_milliseconds

ROOT = Path(__file__).resolve().parents[1]
GEMM_SIZES = [(128, 768, 3072), (1024, 1024, 1024)]
Feeds = dict[str, Any]


def our_times(command: str, model: Path, feeds: Feeds, runs: int, cache: str | None = None) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        for index, (name, array) in enumerate(feeds.items()):
            onnx.save_tensor(onnx.numpy_helper.from_array(array, name), f"{folder}/input_{index}.pb")
        words = [
            command,
            "run",
            str(model),
            "--backend",
            "opencl",
            "--fallback",
            "--inputs",
            folder,
            "--outputs",
            folder,
        ]
        caches = {"ONNXRAY_CACHE_DIR": cache, "POCL_CACHE_DIR": cache} if cache else {}
        output = subprocess.check_output(
            [*words, "--benchmark", "--runs", str(runs), "--json"], env=os.environ | caches
        )
    return dict(json.loads(output)["benchmark"])


def runtime_milliseconds(model: Path, feeds: Feeds, runs: int) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    times = []
    for _ in range(1 + runs):
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def compare_gemm(command: str, runs: int) -> None:
    print("| GEMM | GFLOP/s, B constant | B an input | CLBlast | Ratios |\n|---|---|---|---|---|")
    for rows, depth, columns in GEMM_SIZES:
        a, b = (np.random.default_rng(0).random(shape, np.float32) for shape in ((rows, depth), (depth, columns)))
        model = onnx.parser.parse_model(
            f'<ir_version: 10, opset_import: ["" : 21]> gemm (float[{rows},{depth}] A, float[{depth},{columns}] B)'
            f" => (float[{rows},{columns}] C) {{ C = MatMul(A, B) }}"
        )
        model.graph.initializer.append(onnx.numpy_helper.from_array(b, "B"))
        with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
            onnx.save(model, file.name)
            ours = [
                our_times(command, Path(file.name), feeds, runs)["median_ms"] for feeds in ({"A": a}, {"A": a, "B": b})
            ]
        theirs = gemm_milliseconds(rows, depth, columns)
        speeds = " | ".join(f"{2e-6 * rows * depth * columns / ms:.1f}" for ms in [*ours, theirs])
        print(f"| {rows}x{depth}x{columns} | {speeds} | {theirs / ours[0]:.1f}, {theirs / ours[1]:.1f} |", flush=True)


def compare_models(command: str, cases: dict[str, tuple[Path, Feeds]], runs: int, start_up: bool) -> None:
    headings = ["Model", "OpenCL, ms", "ONNX Runtime, ms", "Ratio", *["First start, s", "Cached start, s"] * start_up]
    print("|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    ratios = []
    for name, (model, feeds) in cases.items():
        with tempfile.TemporaryDirectory() as cache:
            timings = [our_times(command, model, feeds, runs, cache if start_up else None) for _ in range(1 + start_up)]
        ours, theirs = timings[-1]["median_ms"], runtime_milliseconds(model, feeds, runs)
        ratios.append(ours / theirs)
        starts = [(timing["load_ms"] + timing["first_run_ms"]) / 1e3 for timing in timings if start_up]
        print(
            "|",
            name,
            "|",
            " | ".join(f"{figure:.2f}" for figure in [ours, theirs, ours / theirs, *starts]),
            "|",
            flush=True,
        )
    print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}")


def recorded_feeds(case: Path) -> Feeds:
    tensors = [onnx.load_tensor(str(file)) for file in sorted(case.glob("test_data_set_0/input_*.pb"))]
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", type=Path)
    parser.add_argument("--onnxray", default=str(ROOT / "build/bin/onnxray"), help="the command")
    parser.add_argument("--gemm", action="store_true", help="needs Debian's libclblast1")
    parser.add_argument("--start-up", action="store_true", help="compile all kernels anew for each model")
    parser.add_argument("--runs", type=int, default=20)
    arguments = parser.parse_args()
    if cases := {folder.name: (folder / "model.onnx", recorded_feeds(folder)) for folder in arguments.cases}:
        compare_models(arguments.onnxray, cases, arguments.runs, arguments.start_up)
    if arguments.gemm:
        compare_gemm(arguments.onnxray, arguments.runs)


if __name__ == "__main__":
    main()
