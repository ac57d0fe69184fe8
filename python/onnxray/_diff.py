"""Whether two models compute the same, and where they part."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Unpack, cast

from . import _core
from ._checks import _trials
from ._failures import surfacing
from ._model import ModelLike, Path, model_for
from ._registry import Registry
from ._session import SessionOptions, set_up
from ._settings import Statements
from ._types import Diagnostic, diagnostic_from


@dataclass(frozen=True)
class Likeness:
    """How a node or an output of B stands to A."""

    status: Literal["equal", "close", "differs", "unmatched"]
    counterpart: str | None
    """The value of A that it was held against."""
    error: float | None
    """As a share of the counterpart's largest magnitude."""
    added_error: float | None
    """In a quantized or float16 model: the error that is left when the values before it are replaced by A's."""


@dataclass(frozen=True)
class ModelDiff:
    """True unless the models differ. Nodes are those of B's main graph, by their index in the file."""

    verdict: Literal["equal", "close", "differs"]
    node: int | None
    """The first that computes something which A does not."""
    difference: Diagnostic | None
    interface: tuple[Diagnostic, ...]
    up_to_rounding: bool
    assumes: tuple[str, ...]
    unproved: tuple[Diagnostic, ...]
    runs: tuple[str, ...]
    outputs: dict[str, Likeness]
    warnings: tuple[Diagnostic, ...]
    ranking: tuple[int, ...] = field(repr=False)
    """The nodes that add an error, from the largest down."""
    nodes: tuple[Likeness, ...] = field(repr=False)

    def __bool__(self) -> bool:
        return self.verdict != "differs"


def _likeness(entry: dict[str, Any]) -> Likeness:
    return Likeness(entry["status"], entry.get("counterpart"), entry.get("error"), entry.get("added_error"))


@surfacing
def diff(
    a: ModelLike,
    b: ModelLike,
    *,
    inputs: Mapping[str, Any] | None = None,
    seed: int = 0,
    tolerance: float = 1e-3,
    registry: Registry | None = None,
    pipeline: Path | None = None,
    **stated: Unpack[Statements],
) -> ModelDiff:
    """Tries to prove that `b` computes what `a` does. Failing that, runs both, with random data for missing `inputs`.

    Raises Error if their inputs cannot be matched, or if there is neither a proof nor a run.
    """
    setup = set_up(a, cast(SessionOptions, {**stated, "registry": registry, "pipeline": pipeline}))
    other = model_for(setup.pipeline, b)
    trials = _trials(setup, inputs, seed, 0)
    found = _core.diff(setup.definitions.native, setup.model._readable(), other._readable(), trials, tolerance)
    return ModelDiff(
        found["verdict"],
        found.get("node"),
        diagnostic_from(found["difference"]) if "difference" in found else None,
        tuple(map(diagnostic_from, found["interface"])),
        found["up_to_rounding"],
        tuple(found["assumes"]),
        tuple(map(diagnostic_from, found["unproved"])),
        tuple(found["runs"]),
        {entry["name"]: _likeness(entry) for entry in found["outputs"]},
        tuple(map(diagnostic_from, found["warnings"])),
        tuple(found["ranking"]),
        tuple(map(_likeness, found["nodes"])),
    )
