"""Compares single nodes with a peer. Many share one model, so that the command starts only twice."""

from dataclasses import dataclass, field

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from command import onnxray, onnxray_json
from plain_runtime import open_session
from run_files import load_array
from text_model import evaluate, shapes

onnxruntime.set_default_logger_severity(4)


@dataclass
class Fixed:
    """An input that is an initializer. All sizes of the other inputs are symbolic."""

    array: np.ndarray

    def __repr__(self):
        return str(self.array.tolist() if self.array.size <= 8 else self.array.shape)


@dataclass
class Trial:
    op_type: str
    inputs: list
    attributes: dict = field(default_factory=dict)
    outputs: int = 1
    exact: bool = True  # whether each output size must be known in terms of the input sizes
    domain: str = ""
    version: int = 1  # of that domain
    tolerance: float = 1e-4
    expected: list | None = None  # the outputs by the specification, where the peer has no kernel

    def __str__(self):
        inputs = [given.shape if isinstance(given, np.ndarray) else given for given in self.inputs]
        return f"{self.op_type} {self.attributes} {inputs}"


def integers(*numbers):
    return Fixed(np.array(numbers, np.int64))


def floats(*numbers):
    return Fixed(np.array(numbers, np.float32))


class Dice:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def number(self, low, high):
        return int(self.random.integers(low, high + 1))

    def numbers(self, count, low, high):
        return [self.number(low, high) for _ in range(count)]

    def pick(self, *options):
        return options[self.number(0, len(options) - 1)]

    def maybe(self, option):
        return self.pick(option, None)

    def tensor(self, *shape, low=-1, high=1, dtype=np.float32):
        return np.asarray(self.random.uniform(low, high, shape)).astype(dtype)


def build(trials, opset):
    """The model, its input data, and the size that each dimension's name has in that data."""
    graph, feeds, sizes = helper.make_graph([], "trials", [], []), {}, {}
    for number, trial in enumerate(trials):
        names = ["" if given is None else f"x{number}_{index}" for index, given in enumerate(trial.inputs)]
        for name, given in zip(names, trial.inputs, strict=True):
            if isinstance(given, Fixed):
                graph.initializer.append(numpy_helper.from_array(given.array, name))
            elif given is not None:
                dims = {f"{name}_{axis}": size for axis, size in enumerate(given.shape)}
                declared = [dim if size > 0 else 0 for dim, size in dims.items()]
                graph.input.append(
                    helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(given.dtype), declared)
                )
                feeds[name] = given
                sizes.update(dims)
        while names and not names[-1]:
            names.pop()
        outputs = [f"y{number}_{index}" for index in range(trial.outputs)]
        graph.node.append(helper.make_node(trial.op_type, names, outputs, domain=trial.domain, **trial.attributes))
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
    versions = {trial.domain: trial.version for trial in trials} | {"": opset}
    imports = [helper.make_opsetid(domain, version) for domain, version in versions.items()]
    return helper.make_model(graph, ir_version=10, opset_imports=imports), feeds, sizes


def runtime(model, feeds):
    return open_session(model).run(None, feeds)


def reference(model, feeds):
    return ReferenceEvaluator(model).run(None, feeds)


def run_words(folder, model, feeds, backend="reference"):
    """Saves the model and its data, and gives the words that run it."""
    onnx.save(model, folder / "model.onnx")
    for index, (name, array) in enumerate(feeds.items()):
        onnx.save_tensor(numpy_helper.from_array(array, name), folder / f"input_{index}.pb")
    return "run", folder / "model.onnx", "--backend", backend, "--inputs", folder, "--outputs", folder


def run(folder, trials, opset):
    model, feeds, _ = build(trials, opset)
    onnxray(*run_words(folder, model, feeds))
    return [load_array(folder / f"output_{n}.pb") for n in range(len(model.graph.output))]


def is_claimed_rightly(trial, claim, shape, sizes):
    if claim is None or len(claim) != len(shape):
        return False
    for dim, size in zip(claim, shape, strict=True):
        try:
            if evaluate(dim, sizes) != size:
                return False
        except (NameError, SyntaxError):
            if trial.exact:
                return False
    return True


def is_close(got, want, tolerance):
    if want.dtype == object:
        return np.array_equal(got, want)
    return np.allclose(got, want, rtol=1e-3, atol=tolerance, equal_nan=True)


def compare(folder, trials, opset, peer=runtime, size_range=None):
    """Checks types, symbolic shapes, requirements and values against the peer, or else a trial's `expected`.

    `size_range` is stated for every axis.
    """
    expected = []
    for trial in trials:
        try:
            outputs = trial.expected or peer(*build([trial], opset)[:2])
        except Exception as error:
            raise AssertionError(f"the peer refuses {trial}: {error}") from error
        expected += [(trial, np.asarray(output)) for output in outputs]
    assert expected, "there are no trials"

    computed = run(folder, trials, opset)
    sizes = build(trials, opset)[2]
    stated = [f"--dim={name}={size_range}" for name, size in sizes.items() if size_range and size > 0]
    report = onnxray_json("analyze", folder / "model.onnx", "-o", folder / "annotated.onnx", *stated)
    faults = [f"{need} is broken" for need in report["requirements"] if not evaluate(need["condition"], sizes)]
    annotated = onnx.load(folder / "annotated.onnx")
    claims = shapes(annotated)
    for value, got, (trial, want) in zip(annotated.graph.output, computed, expected, strict=True):
        claimed_type = helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        if claimed_type != want.dtype or not is_claimed_rightly(trial, claims[value.name], want.shape, sizes):
            faults.append(f"{trial}: claimed {claimed_type}{claims[value.name]} for {want.dtype}{want.shape}")
        elif (got.dtype, got.shape) != (want.dtype, want.shape):
            faults.append(f"{trial}: computed {got.dtype}{got.shape} for {want.dtype}{want.shape}")
        elif not is_close(got, want, trial.tolerance):
            faults.append(f"{trial}: other elements in {value.name}")
    assert not faults, "\n".join(faults)
