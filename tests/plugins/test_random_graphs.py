"""On random graphs, whatever the analysis claims holds in every run of ONNX Runtime that succeeds.

ONNXRAY_SEEDS=FIRST:END tries other graphs.
"""

import faulthandler
import multiprocessing
import os
import re
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

import numpy as np
import onnx
import pytest

from command import onnxray, onnxray_json
from installed_devices import needs_adapter
from random_graphs import NAMES, RandomGraph, peer
from run_files import load_array
from text_model import evaluate, shapes
from trials import run_words

SEEDS = range(*map(int, os.environ.get("ONNXRAY_SEEDS", "0:40").split(":")))


def value_at(text, sizes):
    """None where the text has a name that `sizes` lacks."""
    try:
        return evaluate(text, sizes)
    except NameError:
        return None


def check_run(claimed, requirements, sizes, values):
    """A name that inference made up stands for one size in each run."""
    known = dict(sizes)
    pairs = []
    for name, value in values.items():
        if claimed[name] is not None:
            assert len(claimed[name]) == value.ndim, f"{name} is {value.shape} at {sizes}, not {claimed[name]}"
            pairs += [(name, dim, size) for dim, size in zip(claimed[name], value.shape, strict=True)]
    for _, dim, size in pairs:
        if re.fullmatch(r"[^\W\d]\w*", str(dim)):
            known.setdefault(dim, size)
    for name, dim, size in pairs:
        assert value_at(dim, known) in (size, None), f"{name} is {values[name].shape} at {known}, not {claimed[name]}"
    for requirement in requirements:
        assert value_at(requirement["condition"], known) is not False, f"{requirement} rules out {known}, which runs"


def graph_and_runs(seed, count):
    """A graph, and its values in the runs that succeed. With an even seed, sizes may be 0."""
    graph = RandomGraph(seed)
    model = graph.model(with_shapes=False)
    runs = [(graph.home, {output.name: graph.values[output.name] for output in model.graph.output})]
    run = peer(model)
    for _ in range(count):
        sizes = {name: graph.pick(size, size, seed % 2, 1, *range(2, 8)) for name, size in graph.home.items()}
        if values := run(graph.feeds(sizes)):
            runs.append((sizes, values))
    return graph, runs


def observed(seed, count):
    """`graph_and_runs` in a process of its own, as ONNX Runtime crashes on some empty tensors."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), faulthandler.disable) as pool:
        try:
            return pool.submit(graph_and_runs, seed, count).result()
        except BrokenProcessPool:
            assert "ONNXRAY_SEEDS" in os.environ, "ONNX Runtime crashed on one of the usual seeds"
            pytest.skip("ONNX Runtime crashed")


@pytest.mark.parametrize("seed", SEEDS)
def test_shapes_and_requirements_hold_at_random_sizes(seed, tmp_path):
    graph, runs = observed(seed, 60)
    path = tmp_path / "model.onnx"
    onnx.save(graph.model(), path)
    used = [name for name in NAMES if any(name in shape for shape in graph.inputs.values())]
    ranges = [word for name in used for word in ("--dim", f"{name}={seed % 2}:")]
    requirements = onnxray_json("analyze", path, "-o", path, *ranges)["requirements"]
    claimed = shapes(onnx.load(path))
    for sizes, values in runs:
        check_run(claimed, requirements, sizes, values)


@pytest.mark.parametrize("backend", ["reference", pytest.param("webgpu", marks=needs_adapter)])
@pytest.mark.parametrize("seed", SEEDS[::2])
def test_kernels_give_the_same_values(seed, tmp_path, backend):
    graph, _ = observed(seed, 0)
    model = graph.model()
    feeds = {name: graph.values[name] for name in graph.inputs}
    onnxray(*run_words(tmp_path, model, feeds, backend), "--fallback")
    for i, output in enumerate(model.graph.output):
        computed = load_array(tmp_path / f"output_{i}.pb")
        np.testing.assert_allclose(computed, graph.values[output.name], 1e-5, 1e-5, err_msg=output.name, strict=True)
