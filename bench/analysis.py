"""The speed and memory of `analyze`, beside its peers in the same run. Linux only.

usage: python bench/analysis.py [--onnxray COMMAND] peers MODEL...   each tool's time, from file to file
       python bench/analysis.py [--onnxray COMMAND] scaling          chains of 10,000 to 1,000,000 nodes
       python bench/analysis.py [--onnxray COMMAND] heavy MODEL...   resident memory, and writing beside cp
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnx
from onnx import helper
from shape_peers import PEERS


def spawn(*words: object) -> float:
    """Runs a process, and returns its peak resident memory in MiB."""
    with tempfile.NamedTemporaryFile() as report:
        # A child of this process would start with Python's own peak, so a small one does the measuring.
        measured = ["/usr/bin/time", "-f", "%M", "-o", report.name, *map(str, words)]
        subprocess.run(measured, stdout=subprocess.DEVNULL, check=True)
        return int(Path(report.name).read_text()) / 1024


def median_seconds(tasks: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The tasks take turns, after a round that is not counted."""
    times: dict[str, list[float]] = {name: [] for name in tasks}
    for _ in range(rounds + 1):
        for name, task in tasks.items():
            start = time.perf_counter()
            task()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def compare_with_peers(command: str, model: Path, out: Path) -> None:
    def by_peer(name: str) -> Callable[[], object]:
        return lambda: onnx.save(PEERS[name](onnx.load(model)), out)

    def by_command(*words: object) -> Callable[[], object]:
        return lambda: subprocess.run([command, *map(str, words)], stdout=subprocess.DEVNULL, check=True)

    seconds = median_seconds(
        {
            "onnxray analyze": by_command("analyze", model, "-o", out),
            "onnx": lambda: onnx.shape_inference.infer_shapes_path(model, out, data_prop=True),
        },
        rounds=21,
    )
    seconds |= median_seconds({name: by_peer(name) for name in PEERS if name != "onnx"}, rounds=3)
    print(model)
    for name, taken in seconds.items():
        print(f"  {name:24}{1000 * taken:8.1f} ms {taken / seconds['onnx']:6.2f} x onnx")


def chain(length: int) -> onnx.ModelProto:
    graph = helper.make_graph([], "chain", [helper.make_tensor_value_info("v0", onnx.TensorProto.FLOAT, ["n", 8])], [])
    for i in range(length):
        inputs = [f"v{i}", f"v{i - 1}"] if i % 2 else [f"v{i}"]
        graph.node.add(op_type="Add" if i % 2 else "Relu", input=inputs, output=[f"v{i + 1}"])
    graph.output.add(name=f"v{length}")
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])


def measure_scaling(command: str, out: Path) -> None:
    previous = None
    for length in (10_000, 100_000, 1_000_000):
        model = out.with_name("chain.onnx")
        onnx.save(chain(length), model)
        words = (command, "analyze", model, "-o", out)
        seconds, memory = median_seconds({"": partial(spawn, *words)}, rounds=3)[""], spawn(*words)
        growth = f"  x{seconds / previous[0]:.1f} time, x{memory / previous[1]:.1f} memory" if previous else ""
        print(f"{length:9,} nodes {seconds:7.3f} s {memory:7.0f} MiB{growth}")
        previous = seconds, memory


def measure_heavy(command: str, model: Path, out: Path) -> None:
    print(f"{model}: {spawn(command, 'analyze', model):.0f} MiB resident")
    if model.stat().st_size < 2**28:  # its weights are in another file
        return

    def anew(*words: object) -> Callable[[], object]:
        def task() -> None:
            spawn(*words)
            os.unlink(out)

        return task

    seconds = median_seconds({"write": anew(command, "analyze", model, "-o", out), "cp": anew("cp", model, out)}, 3)
    print(f"  writing {seconds['write']:.2f} s, cp {seconds['cp']:.2f} s: {seconds['write'] / seconds['cp']:.2f} x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--onnxray", default="build/bin/onnxray")
    parser.add_argument("mode", choices=["peers", "scaling", "heavy"])
    parser.add_argument("models", nargs="*", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out.onnx"
        if arguments.mode == "scaling":
            measure_scaling(arguments.onnxray, out)
        for model in arguments.models:
            (compare_with_peers if arguments.mode == "peers" else measure_heavy)(arguments.onnxray, model, out)


if __name__ == "__main__":
    main()
