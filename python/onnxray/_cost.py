"""What a run of a model costs."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, Unpack

from . import _core
from ._failures import surfacing
from ._model import ModelLike, Path, model_for
from ._registry import Registry
from ._settings import PassOptions, Statements, settle
from ._types import Diagnostic, diagnostic_from, refuse_failures

Count: TypeAlias = int | str | None
"""A number, a formula over the model's sizes, or None if there is no exact one."""


class Bounds(NamedTuple):
    least: Count
    most: Count
    limit: int | None
    """A number that is not exceeded within the stated ranges."""


@dataclass(frozen=True)
class Tally:
    """What some nodes cost, as the file has them."""

    macs: Count
    other_ops: Count
    bytes_moved: Count
    parameters: int
    weight_bytes: int
    bounds: dict[str, Bounds]
    """For each of the first three that is None, or a formula with a limit."""


@dataclass(frozen=True)
class Layer(Tally):
    name: str
    """What its nodes' names start with, if that tells it from the others."""
    nodes: tuple[int, ...] = field(repr=False)
    last: int
    """The node that hands its result to the next layer."""


@dataclass(frozen=True)
class Cost(Tally):
    """The whole model's tally, and its parts. Nodes of the main graph go by their index in the file."""

    nodes: dict[int, Tally] = field(repr=False)
    operators: dict[str, Tally] = field(repr=False)
    """The costliest first."""
    stacks: tuple[tuple[Layer, ...], ...] = field(repr=False)
    """Each row of repeated layers."""
    outside_layers: Tally = field(repr=False)
    uncounted: tuple[Diagnostic, ...]
    """Why a count has no upper bound."""
    warnings: tuple[Diagnostic, ...]


def _count(formula: str | None) -> Count:
    return int(formula) if formula is not None and formula.isdecimal() else formula


def _tally_fields(found: dict[str, Any]) -> dict[str, Any]:
    bounds = {
        name: Bounds(_count(own["least"]), _count(own["most"]), own["limit"])
        for name, own in found.get("bounds", {}).items()
    }
    counts = {name: _count(found[name]) for name in ("macs", "other_ops", "bytes_moved")}
    return {**counts, "parameters": found["parameters"], "weight_bytes": found["weight_bytes"], "bounds": bounds}


def _layer(found: dict[str, Any]) -> Layer:
    return Layer(**_tally_fields(found), name=found["name"], nodes=tuple(found["nodes"]), last=found["last"])


@surfacing
def cost(
    model: ModelLike,
    *,
    options: PassOptions | None = None,
    pipeline: Path | None = None,
    registry: Registry | None = None,
    **stated: Unpack[Statements],
) -> Cost:
    """Counts arithmetic, bytes moved and parameters. Raises GateError if the `pipeline` file requires less."""
    definitions, steps = settle(registry, stated, options, pipeline)
    steps.passes = ["cost"]
    native = model_for(steps, model)._readable()
    analyses = steps.analyze(definitions.native, native)
    refuse_failures(steps.failures(analyses))
    found = _core.cost(analyses)
    return Cost(
        **_tally_fields(found),
        nodes={node["node"]: Tally(**_tally_fields(node)) for node in found["nodes"]},
        operators={own["operator"]: Tally(**_tally_fields(own)) for own in found["operators"]},
        stacks=tuple(tuple(map(_layer, stack)) for stack in found["stacks"]),
        outside_layers=Tally(**_tally_fields(found["outside_layers"])),
        uncounted=tuple(map(diagnostic_from, found["uncounted"])),
        warnings=(*native.warnings(), *analyses.warnings()),
    )
