"""The arguments of `prepare` that turn on the rewrites `free_sizes` and `float16`."""

from collections.abc import Iterable, Mapping
from typing import Any

from . import _core
from ._model import Model
from ._settings import plain_options


def turn_on_free_and_float16(
    steps: _core.Pipeline,
    registry: _core.Registry,
    model: Model,
    free: Mapping[str, str] | None,
    float16: bool,
    samples: Iterable[Mapping[str, Any]],
) -> _core.Registry:
    """Adds the rewrites to `steps`, and returns the registry to run them with."""
    if free:
        steps.set_options("free_sizes", plain_options({"axes": free}), True)
        steps.rules = ["free_sizes", *steps.rules]
    if float16:
        steps.rules = [*steps.rules, "float16"]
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
