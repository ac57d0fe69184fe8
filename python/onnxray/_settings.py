"""The keyword arguments that most functions share."""

import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from . import _core
from ._model import Path
from ._registry import Definitions, Registry, standard_definitions
from ._types import Error

Dims: TypeAlias = Mapping[str, int | tuple[int, int | None] | str]
"""For each dimension a size, or a range with both ends included: (1, 512), (0, None) or "1:512"."""
Options: TypeAlias = Mapping[str, Any]
PassOptions: TypeAlias = Mapping[str, Options]
"""By the name of the pass, as {"inplace": {"overwrite_inputs": True}}."""


class Settings(NamedTuple):
    definitions: Definitions
    pipeline: _core.Pipeline


def settle(
    registry: Registry | None, dims: Dims | None, options: PassOptions | None = None, file: Path | None = None
) -> Settings:
    """The arguments override the pipeline file, whose plugins are loaded for this call alone."""
    definitions = standard_definitions() if registry is None else registry._definitions
    pipeline = _core.Pipeline()
    if file is not None:
        definitions = definitions._replace(native=definitions.native.clone())
        pipeline = _core.Pipeline.load(os.fsencode(file), definitions.native)
    for name, size in (dims or {}).items():
        try:
            pipeline.set_dim(name, _range_text(size))
        except Error as error:
            raise Error(error.message, f"dimension {_core.in_quotes(name)}") from None
    for name, own in (options or {}).items():
        known_names("pass", name, definitions.native.analysis_names() + definitions.native.rewrite_names())
        pipeline.set_options(name, plain_options(own), True)
    pipeline.set_options("shape", {"unknown_operators": "warn"}, False)
    return Settings(definitions, pipeline)


def known_names(what: str, given: str | Iterable[str], known: list[str]) -> list[str]:
    """One name or several, as a list. Refuses one that is not known."""
    names = [given] if isinstance(given, str) else list(given)
    for name in names:
        if name not in known:
            raise Error(f"there is no {what} {_core.in_quotes(name)}{_core.did_you_mean(name, known)}")
    return names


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
