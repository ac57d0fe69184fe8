from collections.abc import Iterable
from dataclasses import dataclass
from typing import Unpack

from . import _core
from ._failures import surfacing
from ._model import Model, ModelLike, Path, model_for
from ._registry import Registry
from ._settings import PassOptions, Statements, known_names, settle
from ._types import Diagnostic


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


@surfacing
def prepare(
    model: ModelLike,
    *,
    skip: Iterable[str] = (),
    options: PassOptions | None = None,
    pipeline: Path | None = None,
    registry: Registry | None = None,
    **stated: Unpack[Statements],
) -> Prepared:
    """Binds dimensions, folds constants and simplifies a copy of the model.

    It runs the rewrites of the `pipeline` file, or else the default ones, less those in `skip`. Analyses that the
    file lists then annotate the result.
    """
    definitions, steps = settle(registry, stated, options, pipeline)
    known = definitions.native
    listed = steps.passes
    names = [name for name in listed or () if name in known.rewrite_names()]
    analyses = [name for name in listed or () if name not in names]
    if not names and listed != []:
        names = _core.default_rewrites(known)
    skipped = known_names("rewrite", skip, known.rewrite_names())

    draft = model_for(steps, model)._draft()
    report = _core.rewrite(known, draft._native, [name for name in names if name not in skipped], steps)
    if analyses:
        steps.passes = analyses
        steps.analyze(known, draft._native).annotate(draft._native)
    return Prepared(
        model=draft,
        rewrites=tuple(AppliedRewrite(name, changes, removed) for name, changes, removed in report.lines() if changes),
        assumes=tuple(report.assumptions),
        warnings=(*draft._native.warnings(), *report.warnings),
    )
