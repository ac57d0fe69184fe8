"""Shows a model to a person: where a shape comes from, a diagram, a page."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Unpack, cast

from . import _core
from ._checks import _trials
from ._failures import surfacing
from ._model import ModelLike, Path, model_for
from ._registry import Registry
from ._session import SessionOptions, set_up
from ._settings import PassOptions, Statements, settle
from ._types import Diagnostic, Type


@dataclass(frozen=True)
class Step:
    """One value on the way to a shape."""

    value: str
    type: Type
    place: str | None
    """The node that computes it."""
    same_as: str | None
    """The earlier value whose shape, or sizes, it has unchanged."""


@dataclass(frozen=True)
class Gap:
    """Something that is unknown about a shape."""

    what: str
    place: str
    """Where it first became unknown."""
    reason: str
    remedy: str
    """Empty if the reason says it, or nothing would help."""


@dataclass(frozen=True)
class Explanation:
    steps: tuple[Step, ...]
    """Each follows those that it builds on. The last is the value that was asked about."""
    unknown: tuple[Gap, ...]


@surfacing
def why(
    model: ModelLike,
    name: str,
    *,
    options: PassOptions | None = None,
    pipeline: Path | None = None,
    registry: Registry | None = None,
    **stated: Unpack[Statements],
) -> list[Explanation]:
    """How each value of that name, in any graph, got its shape. A node's name stands for its outputs."""
    definitions, steps = settle(registry, stated, options, pipeline)
    steps.passes = ["shape"]
    analyses = steps.analyze(definitions.native, model_for(steps, model)._readable())
    return [
        Explanation(tuple(Step(*step) for step in chain), tuple(Gap(*gap) for gap in gaps))
        for chain, gaps in _core.explain(analyses, name)
    ]


@surfacing
def draw(
    model: ModelLike,
    format: Literal["dot", "mermaid", "svg"] = "svg",
    *,
    fold: bool = False,
    options: PassOptions | None = None,
    pipeline: Path | None = None,
    registry: Registry | None = None,
    **stated: Unpack[Statements],
) -> str:
    """The annotated graph. `fold` leaves out literal constants and shape arithmetic. "svg" needs Graphviz."""
    definitions, steps = settle(registry, stated, options, pipeline)
    return _core.draw(steps.analyze(definitions.native, model_for(steps, model)._readable()), format, bool(fold))


@dataclass(frozen=True)
class Report:
    html: str = field(repr=False)
    """One page that needs no network."""
    warnings: tuple[Diagnostic, ...]

    def save(self, path: Path) -> None:
        """Writes the whole file or none of it."""
        _core.write_file(os.fsencode(path), self.html)


@surfacing
def report(
    model: ModelLike,
    *,
    title: str | None = None,
    against: ModelLike | None = None,
    inputs: Mapping[str, Any] | None = None,
    seed: int = 0,
    tolerance: float = 1e-3,
    options: PassOptions | None = None,
    pipeline: Path | None = None,
    registry: Registry | None = None,
    **stated: Unpack[Statements],
) -> Report:
    """A web page with the graph, its shapes, the requirements, the cost and the memory plan.

    With `against`, it also shows what `diff(against, model, inputs=inputs, seed=seed, tolerance=tolerance)` finds.
    """
    definitions, steps = settle(registry, stated, options, pipeline)
    loaded = model_for(steps, model)
    if title is None:
        title = os.fsdecode(os.path.basename(loaded._path)) or "model"
    original = trials = None
    if against is not None:
        setup = set_up(against, cast(SessionOptions, {**stated, "registry": registry, "pipeline": pipeline}))
        original, trials = setup.model._readable(), _trials(setup, inputs, seed, 0)
    html, warnings = _core.report(definitions.native, loaded._readable(), steps, title, original, trials, tolerance)
    return Report(html, tuple(warnings))
