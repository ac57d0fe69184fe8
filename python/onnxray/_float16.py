"""What `prepare` gives the rewrite `float16`, and takes from it."""

from collections.abc import Iterable, Mapping
from typing import Any

from . import _core
from ._model import Model


def registry_with_samples(
    steps: _core.Pipeline, registry: _core.Registry, model: Model, samples: Iterable[Mapping[str, Any]]
) -> _core.Registry:
    runs = [model._encode(inputs) for inputs in samples]
    if not runs:
        return registry
    if "float16" not in steps.rewrites(registry):
        raise TypeError("samples need float16=True")
    registry = registry.clone()
    _core.give_float16_samples(registry, runs)
    return registry


def float16_error(model: Model, report: _core.RewriteReport) -> float | None:
    """What `float16` has measured, if it has just run."""
    text = _core.float16_error(model._native)
    return float(text) if text and any(name == "float16" for name, *_ in report.lines()) else None
