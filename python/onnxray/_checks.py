"""Holds claims, backends and models against real runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Unpack

from . import _core
from ._data import encode
from ._failures import surfacing
from ._model import ModelLike, model_for
from ._session import Session, SessionOptions, Setup, set_up
from ._types import Diagnostic, Type


@dataclass(frozen=True)
class ClaimCounts:
    """How many claims of each kind were held against a run."""

    shapes: int
    constants: int
    releases: int
    inplace: int
    kernels: int
    dependences: int


@dataclass(frozen=True)
class Verification:
    """True if no claim proved false."""

    faults: tuple[Diagnostic, ...]
    checked: ClaimCounts
    runs: tuple[str, ...]
    """The inputs of each, in words."""
    warnings: tuple[Diagnostic, ...]

    def __bool__(self) -> bool:
        return not self.faults


@dataclass(frozen=True)
class Agreement:
    """True if nothing differs."""

    difference: Diagnostic | None
    """The first, after which nothing more is compared."""
    runs: tuple[str, ...]
    values: int
    """How many were compared."""

    def __bool__(self) -> bool:
        return self.difference is None


def _trials(setup: Setup, inputs: Mapping[str, Any] | None, seed: int, runs: int) -> _core.TrialOptions:
    if seed < 0 or runs < 0:
        raise ValueError("seed and runs cannot be negative")
    return _core.TrialOptions(setup.model._encode(inputs or {}), seed, runs, setup.options)


@surfacing
def verify(
    model: ModelLike,
    *,
    inputs: Mapping[str, Any] | None = None,
    seed: int = 0,
    runs: int = 3,
    **options: Unpack[SessionOptions],
) -> Verification:
    """Runs the model node by node, and checks its annotations and those that `analyze` would write.

    Inputs that are not given get random data. A session, on "reference" by default, must then give the same outputs.
    Raises Error if no run succeeds.
    """
    setup = set_up(model, options, "reference")
    trials = _trials(setup, inputs, seed, runs)
    faults, counts, made, warnings = _core.verify(
        setup.definitions.native, setup.model._readable(), setup.pipeline, trials, setup.model._path
    )
    return Verification(tuple(faults), ClaimCounts(*counts), tuple(made), tuple(warnings))


@surfacing
def compare_models(
    changed: ModelLike,
    original: ModelLike,
    *,
    inputs: Mapping[str, Any] | None = None,
    seed: int = 0,
    runs: int = 3,
    tolerance: float = 1e-3,
    **options: Unpack[SessionOptions],
) -> Agreement:
    """Runs both on `inputs` if they are complete, otherwise on random data, and compares the outputs by position.

    Outputs that depend on random numbers are left out. Raises Error if `original` accepts none of the data.
    """
    setup = set_up(original, options, "reference")
    trials = _trials(setup, inputs, seed, runs)
    other = model_for(setup.pipeline, changed)
    found, made, values = _core.compare_models(
        setup.definitions.native, other._readable(), setup.model._readable(), trials, tolerance
    )
    return Agreement(found, tuple(made), values)


@surfacing
def compare_sessions(
    session: Session, baseline: Session, inputs: Mapping[str, Any], *, tolerance: float = 1e-3
) -> Agreement:
    """Runs two sessions of one model, and names the first node whose output differs."""
    found, made, values = _core.compare_sessions(
        session._runnable(), baseline._runnable(), session.model._encode(inputs), tolerance
    )
    return Agreement(found, tuple(made), values)


def difference(got: Any, expected: Any, *, tolerance: float = 1e-3) -> str | None:
    """How one output of a session differs from another, in words, or None.

    A float may be off by `tolerance` times the largest finite magnitude in its tensor; all else must be equal.
    """
    return _core.difference(_as_output(got), _as_output(expected), tolerance)


def _as_output(data: Any) -> Any:
    return [_as_output(item) for item in data] if isinstance(data, list) else encode(data, Type())
