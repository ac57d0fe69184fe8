"""ONNX Runtime's time on a prepared model as a share of that on the original, and how its optimized graphs differ.

usage: python bench/prepared_latency.py [--onnxray COMMAND] [--runs N] [--seconds S] CASE... [-- FLAG...]

A case is a folder with model.onnx and test_data_set_0. The flags go to `prepare`. The time is that of the processor, on
one thread. The two models take turns, and the share is the median over those pairs of runs, with its quartiles.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime


def open_session(model: Path, scratch: Path) -> tuple[onnxruntime.InferenceSession, Counter[str]]:
    """A session with all optimizations, and the operators that they leave."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.optimized_model_filepath = str(scratch / "optimized.onnx")
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "optimized.data")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return session, operators(onnx.load(options.optimized_model_filepath, load_external_data=False).graph)


def operators(graph: onnx.GraphProto) -> Counter[str]:
    inner = (operators(entry.g) for node in graph.node for entry in node.attribute if entry.HasField("g"))
    return sum(inner, Counter(node.op_type for node in graph.node))


def read_inputs(case: Path, session: onnxruntime.InferenceSession) -> dict[str, np.ndarray]:
    tensors = [onnx.load_tensor(case / f"test_data_set_0/input_{n}.pb") for n in range(len(session.get_inputs()))]
    return {
        tensor.name or value.name: onnx.numpy_helper.to_array(tensor)
        for tensor, value in zip(tensors, session.get_inputs(), strict=True)
    }


def seconds(session: onnxruntime.InferenceSession, inputs: dict[str, np.ndarray]) -> float:
    start = time.process_time()
    session.run(None, inputs)
    return time.process_time() - start


def compare(case: Path, prepared: Path, runs: int, least_seconds: float) -> list[str]:
    original, before = open_session(case / "model.onnx", prepared.parent)
    changed, after = open_session(prepared, prepared.parent)
    after.subtract(before)
    changes = ", ".join(f"{count:+} {name}" for name, count in sorted(after.items()) if count)
    if runs == 0:
        return ["", "", "", changes]
    inputs = read_inputs(case, original)
    for session in (original, changed):
        session.run(None, inputs)
    pairs: list[tuple[float, float]] = []
    while len(pairs) < max(runs, 2) or sum(map(sum, pairs)) < least_seconds:
        order = (original, changed) if len(pairs) % 2 else (changed, original)
        times = {session: seconds(session, inputs) for session in order}
        pairs.append((times[original], times[changed]))
    low, share, high = statistics.quantiles([new / old for old, new in pairs], method="inclusive")
    milliseconds = 1000 * statistics.median(old for old, _ in pairs)
    return [f"{milliseconds:.1f}", str(len(pairs)), f"{share:.2f} ({low:.2f} to {high:.2f})", changes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--onnxray", default="build/bin/onnxray")
    parser.add_argument("--runs", type=int, default=9, help="the least number of pairs; 0 compares only the graphs")
    parser.add_argument("--seconds", type=float, default=2, help="the least time spent on each case")
    parser.add_argument("cases", nargs="+", type=Path)
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options, flags = parser.parse_args(sys.argv[1:end]), sys.argv[end + 1 :]
    onnxruntime.set_default_logger_severity(3)

    print("| Model | Original, ms | Pairs | Share | Operators that ONNX Runtime runs |")
    print("|---|---|---|---|---|")
    for case in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            prepared = Path(folder) / "prepared.onnx"
            command = [options.onnxray, "prepare", case / "model.onnx", "-o", prepared, *flags]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            cells = compare(case, prepared, options.runs, options.seconds)
        print("|", " | ".join([case.name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
