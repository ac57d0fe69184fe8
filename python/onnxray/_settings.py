"""The keyword arguments that most functions share."""

import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._model import Path
from ._registry import Definitions, Registry, keeping_callbacks, standard_definitions
from ._types import Error

Dims: TypeAlias = Mapping[str, int | tuple[int, int | None] | str]
"""For each dimension a size, or a range with both ends included: (1, 512), (0, None) or "1:512"."""
Options: TypeAlias = Mapping[str, Any]
PassOptions: TypeAlias = Mapping[str, Options]
"""By the name of the pass, as {"inplace": {"overwrite_inputs": True}}."""


class Statements(TypedDict, total=False):
    """What the caller says about the model's inputs."""

    dims: Dims | None
    shapes: Mapping[str, Sequence[int | None]] | None
    """For each input the size of each axis, or None for one that stays free."""
    values: Mapping[str, ArrayLike] | None
    """The fixed content of a small input, as {"use_cache": True}."""
    constant_weights: bool
    """Weights that the model lists as inputs are taken for constants."""


class Settings(NamedTuple):
    definitions: Definitions
    pipeline: _core.Pipeline


def settle(
    registry: Registry | None, stated: Statements, options: PassOptions | None = None, file: Path | None = None
) -> Settings:
    """The arguments override the pipeline file, whose plugins are loaded for this call alone."""
    for name in stated.keys() - Statements.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {name!r}")
    definitions = standard_definitions() if registry is None else registry._definitions
    pipeline = _core.Pipeline()
    if file is not None:
        native = definitions.native.clone()
        with keeping_callbacks() as loaded:
            pipeline = _core.Pipeline.load(os.fsencode(file), native)
        definitions = Definitions(native, (*definitions.callbacks, *loaded))
    _state_each("dimension", stated.get("dims"), _range_text, pipeline.set_dim)
    _state_each("input", stated.get("shapes"), _shape_text, pipeline.set_shape)
    _state_each("input", stated.get("values"), _value_text, pipeline.set_value)
    pipeline.constant_weights = stated.get("constant_weights", pipeline.constant_weights)
    for name, own in (options or {}).items():
        known_names("pass", name, definitions.native.analysis_names() + definitions.native.rewrite_names())
        pipeline.set_options(name, plain_options(own), True)
    pipeline.set_options("shape", {"unknown_operators": "warn"}, False)
    return Settings(definitions, pipeline)


def as_names(given: str | Iterable[str]) -> list[str]:
    """One name or several, as a list."""
    return [given] if isinstance(given, str) else list(given)


def known_names(what: str, given: str | Iterable[str], known: list[str]) -> list[str]:
    """The same, but refuses one that is not known."""
    names = as_names(given)
    for name in names:
        if name not in known:
            raise Error(f"there is no {what} {_core.in_quotes(name)}{_core.did_you_mean(name, known)}")
    return names


def _state_each(
    what: str, given: Mapping[str, Any] | None, as_text: Callable[[Any], str], state: Callable[[str, str], None]
) -> None:
    for name, item in (given or {}).items():
        try:
            state(name, as_text(item))
        except Error as error:
            raise Error(error.message, f"{what} {_core.in_quotes(name)}") from None


def _shape_text(sizes: Sequence[int | None]) -> str:
    return ",".join("?" if size is None else str(operator.index(size)) for size in sizes)


def _value_text(value: ArrayLike) -> str:
    return ",".join(map(str, np.ravel(value).tolist()))


def _range_text(size: int | tuple[int, int | None] | str) -> str:
    if isinstance(size, str):
        return size
    if isinstance(size, tuple | list):
        low, high = size
        return f"{operator.index(low)}:{'' if high is None else operator.index(high)}"
    return str(operator.index(size))


def plain_options(options: Options) -> dict[str, Any]:
    return {name: _plain_option(name, value) for name, value in options.items()}


def _plain_option(name: str, value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: str(item) for key, item in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, float | str) or (isinstance(value, int) and -(2**63) <= value < 2**63):
        return value
    raise TypeError(f"the option {name!r} must be a bool, a number, a string or a mapping, not {value!r}")


def set_ranges(steps: _core.Pipeline, pass_name: str, ranges: Mapping[str, tuple[float, float]] | None) -> None:
    """Tells a pass what the inputs' numbers can be."""
    if ranges:
        steps.set_options(pass_name, {"ranges": {name: f"{low}:{high}" for name, (low, high) in ranges.items()}}, True)
