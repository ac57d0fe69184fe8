"""Writes the fuzzers' first inputs: the models, texts and data in the tree, and those that the tests left behind."""

import argparse
import hashlib
import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import soundfile
from onnx import numpy_helper

ROOT = Path(__file__).resolve().parents[1]
LONGEST_SEED = 6000
MOST_OF_A_KIND = 4
EXPRESSIONS = [
    "past + seq\n2*{past len} - 1",
    "(height + 31) // 32\nheight % 32\n32*(height // 32)",
    "min(a, b) * max(a - 3, 0)\na - b\n(a*b + 7) // b",
    "broadcast(a, b)\n-(n % -3) // (m + 1)",
    "9223372036854775807 * n // 4611686018427387904\n-9223372036854775807 - 1",
]
PATTERNS = [
    "Add(MatMul(x, w), b)\nGemm(x, w, b)\nrank(x) == 2 and is_constant(w) and shape(b) == shape(w)[1:]",
    "LeakyRelu<alpha=slope>(x)\ng = Elu<alpha=2 * slope>(x); Mul(g, 0.5)\nslope < 1 if opset > 9 else is_input(x)",
    "Pow(x, 2) | Mul(x, x)\nGelu(x) | com.microsoft.Gelu(x)\ntype(x) in ['float', 'double'] or not is_output(x)",
    "t = Transpose<...>(Reshape(x, [0, 1, -1]))\nTranspose<...t>(Reshape(x, [-1, 1, 2]))\nis_fixed(shape(x)[1:])",
    "Transpose<perm=p>(shared Reshape(x, s))\nUnsqueeze(x, [len(p) - 1])\nis_distinct(p + [3])\nvalue(s)[-1] < 0",
    "Clip(x, low?, high?)\nMin(x, high)\nis_absent(low) and value(high) / 2 == 1.0",
    "Relu(x)\nx\nattribute(producer(x), 'perm') == [i for i in range(3) if i % 2 != 5] or size(x) // 2 > 0",
    "MatMul(x, w, ...)\nAdd(x, 1)\nall(e > 0 for e in elements(w)) and any(op(n) == 'MatMul' for n in readers(w))",
    "Pow(_, k)\nSqrt(k)\nmax(product(shape(k)), 1) >= min(-3, rank(k))",
]
BORDER = b"\n=====\n"
# As in targets/data.cpp: the extensions in their order, and for each kind of file the positions of inputs that suit it.
EXTENSIONS = [".csv", ".tsv", ".txt", ".json", ".npz", ".wav", ".png"]
SUITED_INPUTS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".npz"], (4, 5, 6)),
    ".json": (4, 5, 6, 7, 8),
    ".wav": (2, 3),
    **dict.fromkeys([".png", ".jpg", ".webp"], (0, 1)),
}


def with_data(model: onnx.ModelProto, folder: Path) -> onnx.ModelProto:
    """Takes sizes from the input files in `folder`, and contents too unless they are many floats."""
    for path, given in zip(sorted(folder.glob("input_*.pb")), list(model.graph.input), strict=False):
        try:
            tensor = onnx.load_tensor(path)
            array = numpy_helper.to_array(tensor)
        except Exception:  # a sequence, or damaged on purpose
            continue
        named = next((value for value in model.graph.input if value.name == tensor.name), given)
        if not named.type.HasField("tensor_type"):
            continue
        if array.size <= 16 and (array.ndim < 2 or array.dtype.kind != "f"):
            model.graph.initializer.append(numpy_helper.from_array(array, named.name))
            model.graph.input.remove(named)
        else:
            named.type.CopyFrom(onnx.helper.make_tensor_type_proto(tensor.data_type, array.shape))
    return model


def pieces(model: onnx.ModelProto) -> Iterator[onnx.ModelProto]:
    """The model, or each of its nodes where they stand side by side, as in the tests of operators."""
    graph = model.graph
    computed = {name for node in graph.node for name in node.output if name}
    is_connected = any(computed.intersection(node.input) for node in graph.node)
    if len(graph.node) < 2 or is_connected or model.functions:
        yield model
        return
    for node in graph.node:
        inputs = [value for value in graph.input if value.name in node.input]
        weights = [tensor for tensor in graph.initializer if tensor.name in node.input]
        outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
        alone = onnx.helper.make_graph([node], "", inputs, outputs, weights)
        yield onnx.helper.make_model(alone, ir_version=model.ir_version, opset_imports=model.opset_import)


def models(paths: list[Path]) -> Iterator[bytes]:
    seen: Counter[tuple[str, ...]] = Counter()
    for path in paths:
        try:
            model = onnx.load(path, load_external_data=False)
        except Exception:  # damaged on purpose
            yield path.read_bytes()
            continue
        for piece in pieces(with_data(model, next(path.parent.glob("test_data_set_0"), path.parent))):
            kind = tuple(str(part) for node in piece.graph.node for part in (node.op_type, len(node.input)))
            if piece.ByteSize() <= LONGEST_SEED and seen[kind] < MOST_OF_A_KIND:
                seen[kind] += 1
                yield piece.SerializeToString()


def arrays() -> Iterator[bytes]:
    for code in ["<f4", ">i8", "b1", ">c8", "<U3", "S2"]:
        np.save(buffer := io.BytesIO(), np.asfortranarray(np.arange(6).reshape(2, 3).astype(code)))
        yield buffer.getvalue()


def with_models(paths: list[Path], mark: bytes) -> Iterator[bytes]:
    """The YAML files that match `mark`, each with a model that lies beside it if there is a small one."""
    for path in paths:
        if re.search(mark, text := path.read_bytes()):
            beside = (model for model in sorted(path.parent.glob("*.onnx")) if model.is_file())
            small = next((model for model in beside if len(text) + model.stat().st_size < LONGEST_SEED), None)
            yield text + BORDER + small.read_bytes() if small else text


def texts_in_tests() -> Iterator[bytes]:
    for path in sorted((ROOT / "tests").rglob("*_test.cpp")):
        yield from (text for text in re.findall(rb'R"\((.*?)\)"', path.read_bytes(), re.DOTALL) if b"=>" in text)


def data_files(suffix: str, paths: list[Path]) -> Iterator[bytes]:
    extension = EXTENSIONS.index(suffix) if suffix in EXTENSIONS else len(EXTENSIONS) - 1
    for path in paths:
        config = path.with_name("preprocessor_config.json")
        content = path.read_bytes() + (BORDER + config.read_bytes() if config.is_file() else b"")
        yield from (bytes([extension, position]) + content for position in SUITED_INPUTS[suffix])


def compressed_sounds() -> Iterator[bytes]:
    for form, coding in [("FLAC", "PCM_16"), ("OGG", "VORBIS"), ("OGG", "OPUS"), ("MP3", "MPEG_LAYER_III")]:
        soundfile.write(buffer := io.BytesIO(), np.sin(np.arange(600) / 9) / 2, 16000, coding, format=form)
        yield from (bytes([EXTENSIONS.index(".wav"), place]) + buffer.getvalue() for place in SUITED_INPUTS[".wav"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="gets a folder for each fuzzer")
    parser.add_argument("sources", type=Path, nargs="*", help="further folders, such as pytest's --basetemp")
    options = parser.parse_args()
    folders = [ROOT / "examples", ROOT / "config", *options.sources, Path(onnx.__file__).parent / "backend/test/data"]

    def files(suffix: str) -> list[Path]:
        found = sorted(path for folder in folders for path in folder.rglob(f"*{suffix}"))
        return [path for path in found if path.is_file() and path.stat().st_size < 1 << 20]

    graphs = list(models(files(".onnx")))
    seeds = {
        "model": graphs,
        "kernels": graphs,
        "expression": [text.encode() for text in EXPRESSIONS],
        "yaml": [path.read_bytes() for path in files(".yaml")],
        "pattern": [text.encode() for text in PATTERNS],
        "operator": list(with_models(files(".yaml"), rb"\b(outputs|body)\W?:")),
        "profile": list(with_models(files(".yaml"), rb"(?m)^(extends:|operators:\s+\{?[A-Z])")),
        "text": [*texts_in_tests(), *(path.read_bytes() for path in files(".onnxtxt"))],
        "data": [
            *compressed_sounds(),
            *(seed for suffix in SUITED_INPUTS for seed in data_files(suffix, files(suffix))),
        ],
        "npy": [*arrays(), *(path.read_bytes() for path in files(".npy"))],
    }
    for target, contents in seeds.items():
        (options.corpus / target).mkdir(parents=True, exist_ok=True)
        for content in contents:
            if len(content) <= LONGEST_SEED:
                (options.corpus / target / hashlib.sha1(content).hexdigest()).write_bytes(content)


if __name__ == "__main__":
    main()
