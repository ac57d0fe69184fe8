"""A part of a model, and the values inside a run."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from . import _core
from ._data import decode
from ._failures import surfacing
from ._model import Model, ModelLike, Path, model_for
from ._registry import Registry
from ._session import RunOptions, set_up_to_run
from ._settings import PassOptions, Statements, as_names, settle
from ._types import Diagnostic, ModelWarning, refuse_failures


@surfacing
def extract(
    model: ModelLike,
    inputs: str | Iterable[str] = (),
    outputs: str | Iterable[str] = (),
    *,
    options: PassOptions | None = None,
    pipeline: Path | None = None,
    registry: Registry | None = None,
    **stated: Unpack[Statements],
) -> Model:
    """The part that computes the values `outputs` from the values `inputs`, with proved shapes on both.

    Each defaults to the `pipeline` file's, or else the model's own. Raises Error if the cut leaves a value undefined,
    and GateError if the part does not meet what the file requires.
    """
    definitions, steps = settle(registry, stated, options, pipeline)
    part = Model(model_for(steps, model))
    part._native, notes, failures = _core.extract(
        definitions.native, part._readable(), steps, as_names(inputs), as_names(outputs)
    )
    refuse_failures(failures)
    for note in notes:
        warnings.warn(str(note), ModelWarning, stacklevel=3)
    return part


@surfacing
def show_values(
    model: ModelLike, inputs: Mapping[str, Any], names: str | Iterable[str], **options: Unpack[RunOptions]
) -> dict[str, Any]:
    """The values of these names, in any graph. One that is computed several times is a list, and never, None."""
    definitions, loaded, chosen, _ = set_up_to_run(model, options)
    wanted = as_names(names)
    values = _core.show_values(definitions.native, loaded._readable(), loaded._encode(inputs), wanted, chosen)
    return dict(zip(wanted, decode(values), strict=True))


@surfacing
def first_non_finite(
    model: ModelLike, inputs: Mapping[str, Any], *, infinities: bool = True, **options: Unpack[RunOptions]
) -> Diagnostic | None:
    """The first input or node that gives a NaN or, with `infinities`, an infinity. The run ends there."""
    definitions, loaded, chosen, _ = set_up_to_run(model, options)
    return _core.first_non_finite(
        definitions.native, loaded._readable(), loaded._encode(inputs), bool(infinities), chosen
    )
