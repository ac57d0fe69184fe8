"""Greedy decoding with a stream beside ONNX Runtime: tokens a second, and whether they are the same tokens.

usage: PYTHONPATH=build/python python bench/tokens.py MODEL...

A model takes input_ids, attention_mask, perhaps position_ids, and a cache with one open size beside the batch. Its
first output is the logits.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime

import onnxray

Step = Callable[[dict[str, Any]], Any]


def our_step(stream: onnxray.Stream) -> Step:
    return lambda inputs: next(iter(stream.run(inputs).values()))


def their_step(session: Any, links: dict[str, str], empty: dict[str, Any]) -> Step:
    cache = dict(empty)

    def step(inputs: dict[str, Any]) -> Any:
        logits, *present = session.run([session.get_outputs()[0].name, *links.values()], inputs | cache)
        cache.update(zip(links, present, strict=True))
        return logits

    return step


def decode(step: Step, prompt: int, count: int, takes_positions: bool) -> tuple[list[int], list[float]]:
    """The new tokens, and the seconds that each took after the prompt."""
    tokens = np.random.default_rng(0).integers(1000, 20000, prompt).tolist()
    times, seen = [], 0
    while len(tokens) <= prompt + count:
        inputs = {"input_ids": np.array([tokens[seen:]]), "attention_mask": np.ones((1, len(tokens)), np.int64)}
        if takes_positions:
            inputs["position_ids"] = np.arange(seen, len(tokens))[None]
        seen, start = len(tokens), time.perf_counter()
        tokens.append(int(step(inputs)[0, -1].argmax()))
        times.append(time.perf_counter() - start)
    return tokens[prompt + 1 :], times[1:]


def compare(model: str, threads: int, prompt: int, count: int) -> str:
    ours = onnxray.Session(model, threads=threads)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    theirs = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    links = ours.stream().links
    shapes = {port.name: port.shape[1:] for port in theirs.get_inputs() if port.name in links}
    dtypes = {name: np.float16 if ours.inputs[name].element_type == "float16" else np.float32 for name in shapes}
    empty = {
        name: np.zeros([1, *(size if isinstance(size, int) else 0 for size in shape)], dtypes[name])
        for name, shape in shapes.items()
    }
    steps = our_step(ours.stream()), their_step(theirs, links, empty)
    (a, our_times), (b, their_times) = (decode(step, prompt, count, "position_ids" in ours.inputs) for step in steps)
    speeds = [1 / statistics.mean(times) for times in (our_times, their_times)]
    same = next((index for index, pair in enumerate(zip(a, b, strict=True)) if len(set(pair)) > 1), count)
    return f"{speeds[0]:.1f} | {speeds[1]:.1f} | {speeds[0] / speeds[1]:.2f} | {same} of {count}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    print("| Model | Prompt | Tokens a second | ONNX Runtime | Ratio | The same tokens |")
    print("|---|---|---|---|---|---|")
    for model in arguments.models:
        for prompt, count in (16, 256), (2048, 32):
            print(f"| {model} | {prompt} | {compare(model, arguments.threads, prompt, count)} |", flush=True)


if __name__ == "__main__":
    main()
