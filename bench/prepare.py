"""The time that `prepare` takes and the nodes that it keeps, beside onnxslim's on the same models.

usage: python bench/prepare.py [--onnxray COMMAND] [--runs N] MODEL...

Both go from file to file. onnxray is timed as a whole process, onnxslim inside a running Python.
"""

import argparse
import contextlib
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import onnx
import onnxslim


def measure(simplify: Callable[[Path, Path], object], model: Path, runs: int) -> tuple[float, int]:
    """The fastest run's seconds, and the nodes that are left."""
    with tempfile.TemporaryDirectory() as folder:
        output, times = Path(folder) / "out.onnx", []
        for _ in range(runs):
            start = time.perf_counter()
            simplify(model, output)
            times.append(time.perf_counter() - start)
        return min(times), count_nodes(output)


def count_nodes(model: Path) -> int:
    return len(onnx.load(model, load_external_data=False).graph.node)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--onnxray", default="build/bin/onnxray")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("models", nargs="+", type=Path)
    options = parser.parse_args()

    def prepare(model: Path, output: Path) -> None:
        subprocess.run([options.onnxray, "prepare", model, "-o", output], check=True, stdout=subprocess.DEVNULL)

    def slim(model: Path, output: Path) -> None:
        with contextlib.redirect_stdout(None):
            onnxslim.slim(str(model), str(output))

    print("| Model | Nodes | Kept | Seconds | Kept by onnxslim | Its seconds | Times as fast |")
    print("|---|---|---|---|---|---|---|")
    for model in options.models:
        ours, kept = measure(prepare, model, options.runs)
        theirs, kept_by_them = measure(slim, model, options.runs)
        name = model.parent.name if model.name == "model.onnx" else model.stem
        cells = [name, count_nodes(model), kept, f"{ours:.3f}", kept_by_them, f"{theirs:.2f}", f"{theirs / ours:.1f}"]
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
