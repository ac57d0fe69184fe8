from __future__ import annotations

import functools
import operator
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, runtime_checkable

from . import _core
from ._data import encode
from ._failures import surfacing
from ._graph import Graph, graph_from
from ._types import Error, Type

if TYPE_CHECKING:
    import onnx

Path: TypeAlias = str | os.PathLike[str]
_DEFAULT_LIMITS = _core.Pipeline().limits()


@runtime_checkable
class Serializable(Protocol):
    """An onnx.ModelProto, without the need to import onnx."""

    def SerializeToString(self) -> bytes: ...


class Model:
    """An ONNX model, which never changes. Loading it once saves doing so in each call.

    `source` is a path, bytes or an onnx.ModelProto. Only a path gives access to external data.
    """

    _native: _core.Model
    _limits: list[int]
    """Those that it was loaded within."""
    _path = b""
    """Where to look for what goes with it, such as a preprocessor_config.json."""

    def __init__(self, source: ModelLike) -> None:
        self._load(source, source._limits if isinstance(source, Model) else _DEFAULT_LIMITS)

    @property
    def inputs(self) -> dict[str, Type]:
        """The declared type of each input that has no default."""
        return {name: type for name, type, has_default in self._native.ports(True) if not has_default}

    @property
    def outputs(self) -> dict[str, Type]:
        """The declared type of each output."""
        return {name: type for name, type, _ in self._native.ports(False)}

    @functools.cached_property
    def graph(self) -> Graph:
        """The main graph, with the declared types."""
        return graph_from(self._native.graph())

    @surfacing
    def save(self, path: Path) -> None:
        """Writes the whole file or none of it. External data that `path` could not reach is copied beside it."""
        self._readable().save(os.fsencode(path))

    def to_bytes(self) -> bytes:
        """References to external data stay as they are."""
        return self._readable().to_bytes()

    def to_proto(self) -> onnx.ModelProto:
        """Needs the package onnx."""
        import onnx

        return onnx.load_from_string(self.to_bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_within, (self.to_bytes(), self._limits)

    def __repr__(self) -> str:
        return f"<onnxray.Model from {self.inputs} to {self.outputs}>"

    @surfacing
    def _load(self, source: ModelLike, limits: list[int]) -> None:
        self._limits = limits
        if isinstance(source, Model):
            self._native, self._path = source._native, source._path
            if any(map(operator.lt, limits, source._limits)):
                _core.Model.from_bytes(source.to_bytes(), limits)  # only loading checks them
        elif isinstance(source, str | os.PathLike):
            self._native = _core.Model.load(os.fsencode(source), limits)
            self._path = os.path.abspath(os.fsencode(source))
        elif isinstance(source, bytes | bytearray | memoryview):
            self._native = _core.Model.from_bytes(bytes(source), limits)
        elif isinstance(source, Serializable):
            self._native = _core.Model.from_bytes(source.SerializeToString(), limits)
        else:
            raise TypeError(f"a model is a path, bytes or an onnx.ModelProto, not {type(source).__name__}")

    def _readable(self) -> _core.Model:
        """Reading a page that was cut off a mapped file would end the process."""
        _core.check_files(self._native)
        return self._native

    @functools.cached_property
    def _input_types(self) -> dict[str, Type]:
        return {name: type for name, type, _ in self._native.ports(True)}

    def _encode(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """The data for a run, as the compiled module takes it."""
        if not isinstance(inputs, Mapping):
            raise TypeError(f"the inputs go in a dict, by name: {', '.join(self.inputs)}")
        encoded = {}
        for name, data in inputs.items():
            try:
                encoded[name] = encode(data, self._input_types.get(name) or Type())
            except (Error, TypeError, ValueError, OverflowError) as error:
                raise Error(str(error), f"input {_core.in_quotes(name)}") from None
        return encoded

    def _draft(self) -> Model:
        """A copy that may be changed until it is handed out."""
        draft = Model(self)
        draft._native = self._readable().clone()
        return draft


ModelLike: TypeAlias = Model | Path | bytes | bytearray | memoryview | Serializable


def model_for(pipeline: _core.Pipeline, source: ModelLike) -> Model:
    """Refuses a model that is past the pipeline's limits. If it sets none, a Model keeps those it was loaded within."""
    limits = pipeline.limits()
    model = Model(source) if limits == _DEFAULT_LIMITS else _load_within(source, limits)
    if pipeline.constant_weights:
        model = model._draft()
        model._native.fix_initializers()
    return model


def _load_within(source: ModelLike, limits: list[int]) -> Model:
    model = Model.__new__(Model)
    model._load(source, limits)
    return model
