"""Which part of each input a part of each output depends on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Unpack

from ._failures import surfacing
from ._model import ModelLike, Path, model_for
from ._registry import Registry
from ._settings import PassOptions, Statements, set_ranges, settle
from ._types import Diagnostic


@dataclass(frozen=True)
class ReceptiveField:
    """A dependence that repeats: `output_step` positions of the output belong to each `input_step` of the input."""

    size: int
    input_step: int
    output_step: int
    before: int
    """The overlap that a chunk of whole steps needs at its start."""
    after: int


@dataclass(frozen=True)
class AxisDependence:
    """A position on the output's axis depends on no position outside `first` to `last` on the input's."""

    output: str
    axis: int
    input: str
    input_axis: int
    first: str
    """An expression of `Dependence.index` and the input sizes."""
    last: str
    field: ReceptiveField | None = None


@dataclass(frozen=True)
class Mixing:
    """Where the positions of an input's axis may first come together on their way to an output."""

    output: str
    input: str
    input_axis: int
    node: int
    place: str
    whole_from: int | None
    """The first node that may read all positions for one element."""


@dataclass(frozen=True)
class Dependence:
    """A pair of axes without a claim may depend on all positions, unless `independent` lists its input."""

    index: str
    claims: tuple[AxisDependence, ...]
    mixing: tuple[Mixing, ...]
    independent: dict[str, list[str]]
    """For an output, the inputs whose elements it does not depend on."""
    assumes: tuple[str, ...]
    warnings: tuple[Diagnostic, ...]


@surfacing
def depends(
    model: ModelLike,
    *,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    options: PassOptions | None = None,
    pipeline: Path | None = None,
    registry: Registry | None = None,
    **stated: Unpack[Statements],
) -> Dependence:
    """Finds which positions depend on which. `ranges` says what an input's numbers can be, as {"mask": (1, 1)}."""
    definitions, steps = settle(registry, stated, options, pipeline)
    set_ranges(steps, "depends", ranges)
    steps.passes = ["depends"]
    native = model_for(steps, model)._readable()
    analyses = steps.analyze(definitions.native, native)
    found = analyses.findings()
    return Dependence(
        index=found["index"],
        claims=tuple(
            AxisDependence(**claim | {"field": ReceptiveField(**claim["field"]) if "field" in claim else None})
            for claim in found["dependence"]
        ),
        mixing=tuple(Mixing(**fields) for fields in found["mixing"]),
        independent=found["independent"],
        assumes=tuple(found["dependence_assumes"]),
        warnings=(*native.warnings(), *analyses.warnings()),
    )
