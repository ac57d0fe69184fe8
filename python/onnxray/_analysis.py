from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Unpack

from . import _core
from ._failures import surfacing
from ._graph import Graph, graph_from
from ._model import Model, ModelLike, Path, model_for
from ._registry import Definitions, Registry
from ._settings import PassOptions, Statements, known_names, settle
from ._types import Diagnostic, refuse_failures


@dataclass(frozen=True)
class Requirement:
    """A condition on input sizes that every successful run meets, as "height % 4 == 0"."""

    condition: str
    node: str
    place: str = field(repr=False)
    reason: str


@dataclass(frozen=True)
class Analysis(Graph):
    """The main graph with all that was proved."""

    requirements: tuple[Requirement, ...]
    assumes: tuple[str, ...]
    warnings: tuple[Diagnostic, ...]
    details: dict[str, Any] = field(repr=False)
    """What other analyses say of the model, under the keys of `analyze --json`."""
    model: Model = field(repr=False, compare=False)
    """A copy of the model with the annotations."""


@surfacing
def analyze(
    model: ModelLike,
    *,
    passes: Iterable[str] | None = None,
    options: PassOptions | None = None,
    pipeline: Path | None = None,
    registry: Registry | None = None,
    **stated: Unpack[Statements],
) -> Analysis:
    """Runs the `passes`: by default those of the `pipeline` file, or else the five standard analyses.

    Raises GateError if the model does not meet what that file requires.
    """
    definitions, steps = settle(registry, stated, options, pipeline)
    if passes is not None:
        steps.passes = known_names("analysis", passes, definitions.native.analysis_names())
    draft = model_for(steps, model)._draft()
    analyses = steps.analyze(definitions.native, draft._native)
    refuse_failures(steps.failures(analyses))
    graph, found = graph_from(analyses.graph()), analyses.findings()
    analyses.annotate(draft._native)
    return Analysis(
        **vars(graph),
        requirements=tuple(Requirement(**fields) for fields in found.pop("requirements", ())),
        assumes=tuple(found.pop("assumes", ())),
        warnings=(*definitions.native.warnings(), *draft._native.warnings(), *analyses.warnings()),
        details=found,
        model=draft,
    )


@surfacing
def define(
    model: ModelLike, *, pipeline: Path | None = None, registry: Registry | None = None, **stated: Unpack[Statements]
) -> str | None:
    """The text of a first operator file for the model's unknown operators, or None if it has none."""
    definitions, steps = settle(registry, stated, {"shape": {"unknown_operators": "warn"}}, pipeline)
    steps.passes = []
    return steps.analyze(definitions.native, model_for(steps, model)._readable()).draft_operator_file()


@dataclass(frozen=True)
class Buffer:
    """A value's place in the arena, and the value whose place it shares or takes over."""

    offset: int
    bytes: int
    view_of: str | None = None
    overwrites: str | None = None


@dataclass(frozen=True)
class Plan:
    """An order for the nodes, and one arena for their tensors."""

    order: tuple[int, ...] = field(repr=False)
    """Each node of the main graph, by its `Node.index`."""
    buffers: dict[str, Buffer] = field(repr=False)
    arena_bytes: int
    lower_bound: int
    """The most bytes that are alive at once in this order."""
    weight_bytes: int
    total_bytes: int
    """Arena, inputs, weights, other tensors, and what the backend's session needs beyond them."""
    is_complete: bool
    """Whether the total counts every tensor."""
    left_out: tuple[str, ...] = field(repr=False)
    """All that the total leaves out, in words."""
    open_sizes: tuple[str, ...]
    """The sizes that depend on data and have no usable bound. `dims` takes one for each."""
    dynamic: tuple[str, ...] = field(repr=False)
    """The values whose size has no usable bound. They are not counted."""
    unbounded: tuple[str, ...]
    """The input dimensions that need an upper limit."""
    peak_formula: str | None
    """The bytes alive at the peak, over the input dimensions; None if all that matter are bound."""
    warnings: tuple[Diagnostic, ...]
    details: dict[str, Any] = field(repr=False)
    """The rest of `plan --json`."""


@surfacing
def plan(
    model: ModelLike,
    *,
    options: PassOptions | None = None,
    pipeline: Path | None = None,
    registry: Registry | None = None,
    **stated: Unpack[Statements],
) -> Plan:
    """Plans the memory of a run. `dims` should give each input dimension a size or an upper limit."""
    definitions, steps = settle(registry, stated, options, pipeline)
    return _plan(definitions, steps, model_for(steps, model)._readable())


@dataclass(frozen=True)
class Fit:
    """The largest size of a dimension that is within a budget."""

    size: int
    next_size: int | None
    """The next size that the model accepts, if any."""
    next_total_bytes: int | None
    """Its total, which is over the budget; None also if it is too large to count."""
    plan: Plan = field(repr=False)
    """The plan at `size`."""


@surfacing
def fit(
    model: ModelLike,
    dim: str,
    budget: int | str,
    *,
    options: PassOptions | None = None,
    pipeline: Path | None = None,
    registry: Registry | None = None,
    **stated: Unpack[Statements],
) -> Fit:
    """The largest size of `dim` whose plan has a total of at most `budget`: bytes, or text such as "512MiB"."""
    definitions, steps = settle(registry, stated, options, pipeline)
    native = model_for(steps, model)._readable()
    return Fit(*_core.fit(definitions.native, native, steps, dim, str(budget)), _plan(definitions, steps, native))


def _plan(definitions: Definitions, steps: _core.Pipeline, native: _core.Model) -> Plan:
    steps.passes = ["memory"]
    analyses = steps.analyze(definitions.native, native)
    found = analyses.findings()
    # The command's numbers are those of the file, which a rewritten model no longer has.
    indices = dict(zip(found.pop("order"), analyses.planned_order(), strict=True))
    if found["peak"]:
        found["peak"]["node"] = indices[found["peak"]["node"]]
    return Plan(
        order=tuple(indices.values()),
        buffers={name: Buffer(**fields) for name, fields in found.pop("buffers").items()},
        arena_bytes=found.pop("arena_bytes"),
        lower_bound=found.pop("lower_bound"),
        weight_bytes=found.pop("weight_bytes"),
        total_bytes=found.pop("total_bytes"),
        is_complete=found.pop("is_complete"),
        left_out=tuple(found.pop("left_out")),
        open_sizes=tuple(size["name"] for size in found.pop("open_sizes")),
        dynamic=tuple(found.pop("dynamic")),
        unbounded=tuple(found.pop("unbounded")),
        peak_formula=found.pop("peak_formula"),
        warnings=(*native.warnings(), *analyses.warnings()),
        details=found,
    )
