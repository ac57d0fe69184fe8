"""Runs models on a GPU backend."""

import json
import os
from dataclasses import dataclass

import numpy as np

from command import ONNXRAY, onnxray
from run_files import load_array, traced_steps
from trials import Trial, build, is_close, run_words


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def nearest_results():
    """Trials of what IEEE 754 rounds to the nearest, with NumPy's results."""
    random = np.random.default_rng(0)
    spread = (random.uniform(1, 2, (2, 9000)) * 2.0 ** random.integers(-50, 50, (2, 9000))).astype(np.float32)
    edges = np.float32([0, 1, -1, 3, 1 - 2**-24, 1 + 2**-23, 4 - 2**-22, np.inf, np.nan, 3e38])
    factors = np.arange(1, 999, dtype=np.float32)
    a = np.concatenate([spread[0], -7 * factors, factors**2, np.repeat(edges, 9), [3e38]], dtype=np.float32)
    b = np.concatenate([spread[1], factors, -factors, np.tile(edges[:9], 10), [1e38]], dtype=np.float32)
    scale = np.array(0.37, np.float32)
    ties = (np.arange(255, dtype=np.float32) + 0.5) * scale
    with np.errstate(all="ignore"):
        return [
            (Trial("Div", [a, b]), a / b),
            (Trial("Reciprocal", [b[:-1]]), 1 / b[:-1]),
            (Trial("Sqrt", [a]), np.sqrt(a)),
            (Trial("QuantizeLinear", [ties, scale]), np.rint(ties / scale).astype(np.uint8)),
        ]


def run_trials(backend, folder, trials, tool=(), status=0, **variables):
    model, feeds, _ = build(trials, 24)
    for given in model.graph.input:  # proving symbolic shapes would take longer than the kernels
        for dim, size in zip(given.type.tensor_type.shape.dim, feeds[given.name].shape, strict=True):
            dim.dim_value = size
    program, *before = (*tool, ONNXRAY)
    words = run_words(folder, model, feeds, backend)
    return onnxray(*before, *words, program=program, status=status, env=os.environ | variables)


@dataclass
class Device:
    backend: str

    def run(self, model, *words, status=0, tool=(), **variables):
        """`variables` are added to the environment, and `tool` starts the command."""
        program, *before = (*tool, ONNXRAY)
        words = [*before, "run", model, "--backend", self.backend, *words]
        return onnxray(*words, program=program, status=status, env=os.environ | variables)

    def assert_like_reference(self, model, *words, tolerance=1e-4, **options):
        return self.run(model, "--compare", "reference", "--tolerance", tolerance, *words, **options)

    def traced_operators(self, model, folder):
        self.run(model, "--trace", folder / "trace.json")
        return traced_steps(folder / "trace.json")

    def result(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout)["outputs"][0]["data"]

    def assert_trials_like_reference(self, folder, trials, **options):
        """Gives what the run on the device wrote to standard error."""
        owners = [trial for trial in trials for _ in range(trial.outputs)]

        def outputs():
            return [load_array(folder / f"output_{n}.pb") for n in range(len(owners))]

        run_trials("reference", folder, trials)
        expected = outputs()
        done = run_trials(self.backend, folder, trials, **options)
        faults = [
            str(trial)
            for trial, got, want in zip(owners, outputs(), expected, strict=True)
            if (got.dtype, got.shape) != (want.dtype, want.shape)
            or not (np.array_equal(got, want) if want.dtype.kind in "iub" else is_close(got, want, trial.tolerance))
        ]
        assert not faults, "\n".join(faults)
        return done.stderr

    def results(self, folder, trials, **options):
        run_trials(self.backend, folder, trials, **options)
        return [load_array(folder / f"output_{n}.pb") for n in range(len(trials))]

    def assert_exact(self, folder, cases, **options):
        """A case is a trial with one output, and what that is to be."""
        found = self.results(folder, [trial for trial, _ in cases], **options)
        for (trial, want), got in zip(cases, found, strict=True):
            np.testing.assert_array_equal(got, want, str(trial), strict=True)

    def with_kernels(self, kind):
        """The variable that asks for the kernels of a `cpu` or a `gpu`."""
        return {f"ONNXRAY_{self.backend.upper()}_KERNELS": kind}
