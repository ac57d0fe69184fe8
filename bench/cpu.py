"""The cpu backend beside ONNX Runtime and OpenVINO: latency, time to the first result, and peak memory. Linux only.

usage: PYTHONPATH=build/python python bench/cpu.py [--openvino] CASE...

A case is a folder with model.onnx and test_data_set_N/input_N.pb. Each runtime has a fresh Python process for each
model, and they take turns. The peers have all their optimisations on, in float32. The time to the first result starts
after the import. Each ratio is over ONNX Runtime's figure; that of the latencies is a geometric mean over the inputs.
`pip install --no-deps openvino` gives that peer without its telemetry.
"""

import argparse
import contextlib
import itertools
import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

Feeds = dict[str, Any]


def opener(runtime: str) -> Callable[[str, int], Callable[[Feeds], list[Any]]]:
    """Imports only the runtime that this process measures."""
    if runtime == "onnxray":
        import onnxray

        def open_ours(model: str, threads: int) -> Callable[[Feeds], list[Any]]:
            session = onnxray.Session(model, backend="cpu", threads=threads)
            return lambda feeds: list(session.run(feeds).values())

        return open_ours

    if runtime == "openvino":
        import openvino

        def open_intels(model: str, threads: int) -> Callable[[Feeds], list[Any]]:
            settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
            compiled = openvino.Core().compile_model(model, "CPU", settings)
            return lambda feeds: list(compiled(feeds).values())

        return open_intels

    import onnxruntime

    def open_theirs(model: str, threads: int) -> Callable[[Feeds], list[Any]]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        return lambda feeds: list(session.run(None, feeds))

    return open_theirs


def serve(pipe: Connection, runtime: str, model: str, inputs: list[Feeds], threads: int) -> None:
    """Sends the time to its first result, then those of some runs for each request, and at last its peak memory."""
    open_session = opener(runtime)
    start = time.perf_counter()
    run = open_session(model, threads)
    run(inputs[0])
    pipe.send(time.perf_counter() - start)
    while seconds := pipe.recv():
        for feeds in inputs:
            times: list[float] = []
            while sum(times) < seconds:
                start = time.perf_counter()
                run(feeds)
                times.append(time.perf_counter() - start)
            pipe.send(times)
    pipe.send(int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024)


class Worker:
    """It is stopped while it waits, so that its spinning threads take nothing from the others."""

    def __init__(self, runtime: str, model: str, inputs: list[Feeds], threads: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(far_end, runtime, model, inputs, threads))
        self.process.start()
        far_end.close()
        self.first_seconds = self.pipe.recv()
        self.times: list[list[float]] = [[] for _ in inputs]
        self.notify(signal.SIGSTOP)

    def notify(self, number: int) -> None:
        if self.process.pid is not None:
            os.kill(self.process.pid, number)

    def take_turn(self, seconds: float) -> None:
        self.notify(signal.SIGCONT)
        self.pipe.send(seconds)
        for times in self.times:
            times += self.pipe.recv()
        self.notify(signal.SIGSTOP)

    def finish(self) -> list[float]:
        """Seconds for a run and to the first result, and MiB."""
        self.notify(signal.SIGCONT)
        self.pipe.send(0)
        return [statistics.geometric_mean(map(statistics.median, self.times)), self.first_seconds, self.pipe.recv()]


def recorded_inputs(folder: Path) -> Feeds:
    import onnx

    tensors = map(onnx.load_tensor, map(str, folder.glob("input_*.pb")))
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}


def compare(case: Path, threads: int, arguments: argparse.Namespace) -> list[float]:
    """Our three ratios, and that of OpenVINO's latency; NaN if it is not asked, or refuses the model."""
    inputs = [recorded_inputs(folder) for folder in sorted(case.glob("test_data_set_*"))]
    (case / "model.onnx").read_bytes()  # so that none waits for the disk
    workers: list[Worker] = []
    figures: list[list[float]] = []
    try:
        for runtime in ["onnxray", "onnxruntime"]:
            workers.append(Worker(runtime, str(case / "model.onnx"), inputs, threads))
        with contextlib.suppress(EOFError):
            if arguments.openvino:
                workers.append(Worker("openvino", str(case / "model.onnx"), inputs, threads))
                workers[2].take_turn(arguments.seconds)
        taking_part = [worker for worker in workers if worker in workers[:2] or all(worker.times)]
        for _, worker in itertools.product(range(arguments.rounds), taking_part):
            worker.take_turn(arguments.seconds)
        figures = [worker.finish() for worker in taking_part]
    finally:
        for worker in workers:
            worker.process.kill()
    ours, theirs, *intels = figures
    return [*np.divide(ours, theirs), intels[0][0] / theirs[0] if intels else np.nan]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--openvino", action="store_true", help="measure it too")
    parser.add_argument("--threads", type=int, action="append", help="1 and 2 by default")
    parser.add_argument("--rounds", type=int, default=3, help="the turns that each runtime has")
    parser.add_argument("--seconds", type=float, default=0.2, help="of a turn, for each input")
    arguments = parser.parse_args()

    def print_row(name: str, ratios: Any) -> None:
        cells = [", ".join("-" if np.isnan(ratio) else f"{ratio:.2f}" for ratio in column) for column in ratios.T]
        print("|", " | ".join([name, *cells]), "|", flush=True)

    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy's threads would spin too
    print("| Model | Latency | Time to the first result | Peak memory | OpenVINO's latency |")
    print("|---|---|---|---|---|")
    rows = []
    for case in arguments.cases:
        rows.append(np.array([compare(case, threads, arguments) for threads in arguments.threads or [1, 2]]))
        print_row(case.name, rows[-1])
    print_row("Geometric mean", np.exp(np.ma.masked_invalid(np.log(rows)).mean(axis=0).filled(np.nan)))


if __name__ == "__main__":
    main()
