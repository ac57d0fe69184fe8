import operator
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

from . import _core
from ._failures import surfacing
from ._float16 import float16_error, registry_with_samples, set_float16_options
from ._model import Model, ModelLike, Path, model_for
from ._registry import Registry
from ._settings import PassOptions, Statements, known_names, settle
from ._types import Diagnostic, refuse_failures


@dataclass(frozen=True)
class AppliedRewrite:
    """What one rewrite did."""

    name: str
    changes: int
    nodes_removed: int


@dataclass(frozen=True)
class Prepared:
    model: Model
    rewrites: tuple[AppliedRewrite, ...]
    """Those that changed something."""
    assumes: tuple[str, ...]
    """The new model equals the old one for inputs that meet these conditions."""
    warnings: tuple[Diagnostic, ...]
    misses: Mapping[str, tuple[Diagnostic, ...]]
    """For each rewrite in `explain`, and for attention that is left: why it did not match, the nearest miss first."""
    float16_error: float | None = None
    """The largest error on the samples, as a share of an output's largest value."""


@surfacing
def prepare(
    model: ModelLike,
    *,
    opset: int | None = None,
    target: Path | None = None,
    ignore_discontinuities: bool = False,
    rewrites: Iterable[str] | None = None,
    skip: Iterable[str] = (),
    explain: Iterable[str] = (),
    free: Mapping[str, str] | None = None,
    float16: bool = False,
    samples: Iterable[Mapping[str, Any]] = (),
    ranges: Mapping[str, tuple[float, float]] | None = None,
    tolerance: float | None = None,
    options: PassOptions | None = None,
    pipeline: Path | None = None,
    registry: Registry | None = None,
    **stated: Unpack[Statements],
) -> Prepared:
    """Binds dimensions, folds constants and simplifies a copy of the model.

    It runs `rewrites`, or those of the `pipeline` file, or else the default ones, less those in `skip`. Analyses that
    the file lists then annotate the result. Raises GateError if the result does not meet what the file requires.
    With `opset` or `target`, it fits the model to that opset or runtime, or raises Error with what is in the way.
    `ignore_discontinuities` lets them decompose a node even if its rounding reaches a discontinuity such as Floor.

    `free` names fixed axes, as {"image:0": "batch"}. `float16` converts what the inputs' `ranges` or `samples` show to
    be safe, and raises Error if an output of a sample then errs by more than `tolerance` of its largest value.
    """
    definitions, steps = settle(registry, stated, options, pipeline)
    known = definitions.native
    if rewrites is not None:
        steps.passes = known_names("rewrite", rewrites, known.rewrite_names())
    skipped, explained = (known_names("rewrite", names, known.rewrite_names()) for names in (skip, explain))
    draft = model_for(steps, model)._draft()
    steps.retarget(
        {axis: str(name) for axis, name in (free or {}).items()},
        bool(float16),
        None if opset is None else operator.index(opset),
        None if target is None else os.fsencode(target),
        bool(ignore_discontinuities),
    )
    set_float16_options(steps, known, ranges, tolerance)
    known = registry_with_samples(steps, known, draft, samples)
    report = _core.prepare(steps, known, draft._native, skipped, explained)
    refuse_failures(steps.failures_of_prepared(known, draft._native, report))
    lines = report.lines()
    return Prepared(
        model=draft,
        rewrites=tuple(AppliedRewrite(name, changes, removed) for name, changes, removed, _ in lines if changes),
        misses={name: tuple(misses) for name, _, _, misses in lines if misses or name in explained},
        assumes=tuple(report.assumptions),
        warnings=(*draft._native.warnings(), *report.warnings),
        float16_error=float16_error(draft, report),
    )
