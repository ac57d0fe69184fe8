"""The cpu backend beside ONNX Runtime: latency, time to the first result, and peak resident memory. Linux only.

usage: PYTHONPATH=build/python python bench/cpu.py [--zoo DIR] [--minilm] [--decoder CASE] [CASE...]

A case is a folder with model.onnx and test_data_set_0/input_N.pb. Each runtime has a fresh Python process for each
model, and the two take turns. ONNX Runtime has all its optimisations on. The time to the first result starts after
the import. Each ratio is ours over theirs.
"""

import argparse
import itertools
import multiprocessing
import os
import re
import signal
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

Feeds = dict[str, Any]
MINILM = "Xenova/all-MiniLM-L6-v2"
MINILM_SIZES = [(1, 16), (1, 128), (8, 128)]
DECODED_TOKENS = 256


@dataclass
class Case:
    name: str
    model: str
    feeds: Feeds
    is_decoder: bool = False  # each run reads one token and the cache that the last one gave
    in_mean: bool = True


def opener(runtime: str) -> Callable[[str, int], Callable[[Feeds], list[Any]]]:
    """Imports only the runtime that this process measures."""
    if runtime == "onnxray":
        import onnxray

        def open_ours(model: str, threads: int) -> Callable[[Feeds], list[Any]]:
            session = onnxray.Session(model, backend="cpu", threads=threads)
            return lambda feeds: list(session.run(feeds).values())

        return open_ours

    import onnxruntime

    def open_theirs(model: str, threads: int) -> Callable[[Feeds], list[Any]]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        return lambda feeds: list(session.run(None, feeds))

    return open_theirs


def next_step(feeds: Feeds, outputs: list[Any]) -> Feeds:
    """The outputs after the first are the caches, in the order of the inputs."""
    caches = [name for name in feeds if name.startswith("past")]
    mask = np.ones((1, feeds["attention_mask"].shape[1] + 1), np.int64)
    return feeds | dict(zip(caches, outputs[1:], strict=True)) | {"attention_mask": mask}


def serve(pipe: Connection, runtime: str, case: Case, threads: int) -> None:
    """Sends its first result, then the times of some runs for each request, and at last its peak memory."""
    open_session = opener(runtime)
    start = time.perf_counter()
    run = open_session(case.model, threads)
    first = run(case.feeds)[0]
    pipe.send((time.perf_counter() - start, first))
    while seconds := pipe.recv():
        times: list[float] = []
        feeds = case.feeds
        while len(times) < DECODED_TOKENS if case.is_decoder else sum(times) < seconds:
            start = time.perf_counter()
            outputs = run(feeds)
            times.append(time.perf_counter() - start)
            if case.is_decoder:
                feeds = next_step(feeds, outputs)
        pipe.send(times)
    pipe.send(int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024)


class Worker:
    """It is stopped while it waits, so that its spinning threads take nothing from the other."""

    def __init__(self, runtime: str, case: Case, threads: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(far_end, runtime, case, threads))
        self.process.start()
        far_end.close()
        self.first_seconds, self.first_result = self.pipe.recv()
        self.times: list[float] = []
        self.notify(signal.SIGSTOP)

    def notify(self, number: int) -> None:
        if self.process.pid is not None:
            os.kill(self.process.pid, number)

    def take_turn(self, seconds: float) -> None:
        self.notify(signal.SIGCONT)
        self.pipe.send(seconds)
        self.times += self.pipe.recv()
        self.notify(signal.SIGSTOP)

    def finish(self) -> list[float]:
        """Milliseconds for a run and to the first result, and MiB."""
        self.notify(signal.SIGCONT)
        self.pipe.send(0)
        figures = [1e3 * statistics.median(self.times), 1e3 * self.first_seconds, self.pipe.recv()]
        self.process.join()
        return figures


def compare(case: Case, threads: int, rounds: int, seconds: float) -> float:
    """Prints a row, and returns the ratio of the latencies."""
    Path(case.model).read_bytes()  # so that neither waits for the disk
    workers: list[Worker] = []
    try:
        for runtime in ("onnxray", "onnxruntime"):
            workers.append(Worker(runtime, case, threads))
        for _, worker in itertools.product(range(rounds), workers):
            worker.take_turn(seconds)
        ours, theirs = (worker.finish() for worker in workers)
    finally:
        for worker in workers:
            worker.process.kill()
    got, expected = (np.asarray(worker.first_result, np.float64) for worker in workers)
    cells = [f"{a:.4g} / {b:.4g} = {a / b:.2f}" for a, b in zip(ours, theirs, strict=True)]
    difference = np.abs(got - expected).max() / np.abs(expected).max()
    print("|", " | ".join([case.name, str(threads), *cells, f"{difference:.0e}"]), "|", flush=True)
    return ours[0] / theirs[0]


def recorded_case(folder: Path) -> Case:
    import onnx

    files = sorted(folder.glob("test_data_set_0/input_*.pb"), key=lambda file: int(file.stem.partition("_")[2]))
    tensors = [onnx.load_tensor(str(file)) for file in files]
    feeds = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}
    return Case(folder.name, str(folder / "model.onnx"), feeds)


def decoder_case(folder: Path) -> Case:
    case = recorded_case(folder)
    feeds = {name: array[:1, :, :1].copy() for name, array in case.feeds.items() if name.startswith("past")}
    feeds |= {"input_ids": np.ones((1, 1), np.int64), "attention_mask": np.ones((1, 2), np.int64)}
    return Case(f"{case.name}, a step", case.model, feeds, is_decoder=True, in_mean=False)


def minilm_cases() -> Iterator[Case]:
    from huggingface_hub import hf_hub_download

    for name, file in ("MiniLM", "model.onnx"), ("MiniLM int8", "model_quantized.onnx"):
        model = hf_hub_download(MINILM, f"onnx/{file}")
        for size in MINILM_SIZES:
            tokens = np.random.default_rng(0).integers(1000, 20000, size)
            feeds = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": 0 * tokens}
            yield Case(f"{name} {size[0]}x{size[1]}", model, feeds, in_mean=name == "MiniLM")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", type=Path)
    parser.add_argument("--zoo", type=Path, help="a folder of cases")
    parser.add_argument("--minilm", action="store_true", help=f"{MINILM} from the model hub, in float and int8")
    parser.add_argument("--decoder", type=Path, help=f"a case with a cache, which grows over {DECODED_TOKENS} steps")
    parser.add_argument("--only", default="", help="a regular expression for the names of cases")
    parser.add_argument("--threads", type=int, action="append", help="1 and 2 by default")
    parser.add_argument("--rounds", type=int, default=5, help="the turns that each runtime has")
    parser.add_argument("--seconds", type=float, default=0.2, help="of a turn")
    arguments = parser.parse_args()
    folders = [*arguments.cases, *sorted(arguments.zoo.iterdir() if arguments.zoo else [])]
    cases = [*map(recorded_case, folders), *(minilm_cases() if arguments.minilm else [])]
    cases += [decoder_case(arguments.decoder)] if arguments.decoder else []

    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy's threads would spin too
    print("| Model | Threads | Latency, ms | First result, ms | Peak memory, MiB | Difference |")
    print("|---|---|---|---|---|---|")
    ratios = []
    for case, threads in itertools.product(cases, arguments.threads or [1, 2]):
        if re.search(arguments.only, case.name):
            ratio = compare(case, threads, arguments.rounds, arguments.seconds)
            ratios += [ratio] if case.in_mean else []
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"\nLatency without int8 and the decoder: geometric mean {mean:.2f}, worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
