"""Gives the commands seeded mutations of models, under caps on memory and time.

Each must end with status 0, or with status 1 and a message. A file that does not is kept.
"""

import argparse
import random
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import onnx

MOST_BYTES = 2 << 30
MOST_SECONDS = 10
GOOD_ENDINGS = ("done", "refused")
WILD_NUMBERS = [*range(-3, 6), 64, 2**16, 2**31 - 1, 2**31, -(2**31), 2**40, 2**62, 2**63 - 1, -(2**63)]


def graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs(attribute.g)


def change_tensor(tensor: onnx.TensorProto, dice: random.Random) -> None:
    if tensor.int64_data:
        tensor.int64_data[dice.randrange(len(tensor.int64_data))] = dice.choice(WILD_NUMBERS)
    elif len(data := tensor.raw_data) >= 8:
        start = 8 * dice.randrange(len(data) // 8)
        tensor.raw_data = (
            data[:start] + dice.choice(WILD_NUMBERS).to_bytes(8, "little", signed=True) + data[start + 8 :]
        )


def change_graph(model: onnx.ModelProto, dice: random.Random) -> None:
    """One change that leaves the file readable. Choosing among nothing raises IndexError."""
    graph = dice.choice(list(graphs(model.graph)))
    node, other = dice.choice(graph.node), dice.choice(graph.node)
    attributes = [attribute for each in graph.node for attribute in each.attribute]
    number = dice.choice(WILD_NUMBERS)
    match dice.randrange(8):
        case 0:
            node.op_type = other.op_type
        case 1:
            node.input[dice.choice(range(len(node.input)))] = dice.choice([*other.input, *other.output, ""])
        case 2:
            dice.choice([each for each in attributes if each.type == each.INT]).i = number
        case 3:
            numbers = dice.choice([each.ints for each in attributes if each.ints])
            numbers[dice.randrange(len(numbers))] = number
        case 4:
            dice.choice(dice.choice(graph.input).type.tensor_type.shape.dim).dim_value = number
        case 5:
            dice.choice(model.opset_import).version = dice.randrange(30)
        case _:
            tensors = [*graph.initializer, *(each.t for each in attributes if each.HasField("t"))]
            change_tensor(dice.choice([each for each in tensors if each.data_type == each.INT64]), dice)


def mutated(content: bytes, dice: random.Random) -> bytes:
    if dice.random() < 0.7:
        model = onnx.load_from_string(content)
        changes = dice.randint(1, 3)
        for _ in range(20):
            try:
                change_graph(model, dice)
            except IndexError:
                continue
            if (changes := changes - 1) == 0:
                break
        return bytes(model.SerializeToString())
    data = bytearray(content)
    for _ in range(dice.randint(1, 4)):
        start = int(len(data) * dice.random() ** 2)  # the nodes come before the weights
        data[start : start + dice.choice([1, 1, 1, 1, 0, 9, len(data)])] = dice.randbytes(1)
    return bytes(data)


def command_lines(source: Path, path: Path, dice: random.Random) -> dict[str, list[object]]:
    """For each kind of work, the words that ask for it on `path`, which is a mutation of `source`."""
    graph = onnx.load(source, load_external_data=False).graph
    values = [name for node in graph.node for name in node.output if name] or ["none"]
    inputs = [value.name for value in graph.input] or ["none"]
    output: list[object] = ["-o", path.with_name("out.onnx")]
    prepare = ["prepare", path, *output]
    return {
        "analyze": ["analyze", path, *output],
        "cost": ["cost", path],
        "depends": ["depends", path],
        "diff": ["diff", source, path],
        "extract": ["extract", path, *output, f"{dice.choice(['--from', '--to'])}={dice.choice(values)}"],
        "opset": [*prepare, "--opset", dice.randint(11, 25)],
        "target": [*prepare, "--target", dice.choice(["wonnx", "udon", "onnxruntime"])],
        "float16": [*prepare, "--float16"],
        "free": [*prepare, f"--free={dice.choice(inputs)}:{dice.randrange(2)}=freed"],
    }


def ending(words: list[str]) -> str:
    def caps() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))

    try:  # the cap is on processor time, which a busy machine does not stretch
        done = subprocess.run(words, capture_output=True, preexec_fn=caps, timeout=30 * MOST_SECONDS)
    except subprocess.TimeoutExpired:
        return "hung"
    if done.returncode == 1 and b"differs: " not in done.stdout:
        return "refused" if b"error: " in done.stderr else "refused without a message"
    return "done" if done.returncode in (0, 1) else f"status {done.returncode}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the onnxray program")
    parser.add_argument("folders", type=Path, nargs="+", help="with .onnx files, at any depth")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first mutation")
    parser.add_argument("--keep", type=Path, default=Path("build"), help="the folder for files that fail")
    options = parser.parse_args()
    models = sorted(path for folder in options.folders for path in folder.rglob("*.onnx"))
    if not models:
        parser.error("there are no models there")
    endings: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        for seed in range(options.first, options.first + options.count):
            source = models[seed % len(models)]
            dice = random.Random(seed)
            path.write_bytes(content := mutated(source.read_bytes(), dice))
            kind, words = dice.choice(list(command_lines(source, path, dice).items()))
            result = ending([str(word) for word in (options.command, *words)])
            endings[kind, result] += 1
            if result not in GOOD_ENDINGS:
                (kept := options.keep / f"mutation-{seed}.onnx").write_bytes(content)
                print(f"{kept}, from {source}: {result} in {' '.join(map(str, words))}", flush=True)
    for (kind, result), count in sorted(endings.items()):
        print(f"{kind}: {count} {result}")
    return 0 if all(result in GOOD_ENDINGS for _, result in endings) else 1


if __name__ == "__main__":
    sys.exit(main())
