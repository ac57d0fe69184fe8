"""What `prepare` gives the rewrite `float16`, and takes from it."""

from collections.abc import Iterable, Mapping
from typing import Any

from . import _core
from ._model import Model
from ._settings import set_ranges


def set_float16_options(
    steps: _core.Pipeline,
    registry: _core.Registry,
    ranges: Mapping[str, tuple[float, float]] | None,
    tolerance: float | None,
) -> None:
    if (ranges or tolerance is not None) and "float16" not in steps.rewrites(registry):
        raise TypeError("ranges and tolerance need float16=True")
    set_ranges(steps, "float16", ranges)
    if tolerance is not None:
        steps.set_options("float16", {"tolerance": float(tolerance)}, True)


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
