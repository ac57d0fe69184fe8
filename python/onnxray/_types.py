"""Types, diagnostics and errors. The compiled module makes these by name, and reads their fields."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from . import _core

Size: TypeAlias = int | _core.Dim
"""A size inside a shape function."""
ElementTypeLike: TypeAlias = DTypeLike | int
"""ONNX's name ("float" has 32 bits), its number in TensorProto, or a NumPy dtype."""

_ML_DTYPES = {
    "bfloat16": "bfloat16",
    "float8e4m3fn": "float8_e4m3fn",
    "float8e4m3fnuz": "float8_e4m3fnuz",
    "float8e5m2": "float8_e5m2",
    "float8e5m2fnuz": "float8_e5m2fnuz",
    "float8e8m0": "float8_e8m0fnu",
    "float6e2m3": "float6_e2m3fn",
    "float6e3m2": "float6_e3m2fn",
    "float4e2m1": "float4_e2m1fn",
    "int4": "int4",
    "uint4": "uint4",
    "int2": "int2",
    "uint2": "uint2",
}
_ONNX_NAMES = {theirs: ours for ours, theirs in _ML_DTYPES.items()}


@dataclass(frozen=True)
class Diagnostic:
    """A message, with the node, input or file that it is about."""

    place: str
    message: str
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return _core.diagnostic_text(self)


def diagnostic_from(entry: dict[str, Any]) -> Diagnostic:
    """From its form in JSON."""
    return Diagnostic(entry["place"], entry["message"], tuple(entry["notes"]))


class Error(Exception):
    """A model, a configuration or data was refused."""

    __module__ = "onnxray"
    message: str
    place: str
    notes: tuple[str, ...]

    def __init__(self, message: str, place: str = "", notes: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.message = str(message)
        self.place = str(place)
        self.notes = tuple(map(str, notes))

    def __str__(self) -> str:
        return str(Diagnostic(self.place, self.message, self.notes))


class GateError(Error):
    """A model does not meet what a pipeline has under `require`."""

    __module__ = "onnxray"
    failures: tuple[tuple[str, Diagnostic], ...] = ()
    """Each with its key in `require`."""


def refuse_failures(failures: list[tuple[str, Diagnostic]]) -> None:
    if failures:
        error = GateError("the model fails the gate", notes=(f"require {key}: {cause}" for key, cause in failures))
        error.failures = tuple(failures)
        raise error


class ModelWarning(UserWarning):
    """What `infer_shapes` has to say about a model, or `read_inputs` about its data."""

    __module__ = "onnxray"


class RuleEnded(BaseException):
    """Leaves a shape function that has given up. It is no failure."""


def element_type_name(given: ElementTypeLike) -> str:
    if isinstance(given, int):
        name = _core.element_type_numbered(given)
    elif isinstance(given, str):
        name = _core.element_type_named(_ONNX_NAMES.get(given, given))
    else:
        dtype = np.dtype(given)
        name = "string" if dtype.kind in "OSTU" else _core.element_type_named(_ONNX_NAMES.get(dtype.name, dtype.name))
    if name is None:
        raise TypeError(f"{given!r} is no element type of ONNX")
    return name


def dtype_of(element_type: str) -> np.dtype[np.generic]:
    if element_type in _ML_DTYPES:
        import ml_dtypes

        scalar: type[np.generic] = getattr(ml_dtypes, _ML_DTYPES[element_type])
        return np.dtype(scalar)
    return np.dtype({"float": "float32", "string": "object"}.get(element_type, element_type))


@dataclass(frozen=True)
class Type:
    """The type of a value, as far as it is known. None stands for what is not."""

    kind: Literal["unknown", "tensor", "sparse_tensor", "sequence", "optional", "map", "opaque"] = "unknown"
    element_type: str | None = None
    """Of a tensor's elements or a map's keys, by ONNX's name."""
    shape: tuple[Size | str | None, ...] | None = None
    """A symbolic size is text, as "past + seq". Only inside a shape function is it a Dim."""
    inner: Type | None = None
    """Of a sequence's items, an optional's content or a map's values."""

    @staticmethod
    def tensor(element_type: ElementTypeLike | None, shape: Iterable[Size | str | None] | None = None) -> Type:
        name = None if element_type is None else element_type_name(element_type)
        if shape is None:
            return Type("tensor", name)
        sizes = [size if size is None or isinstance(size, str | _core.Dim) else operator.index(size) for size in shape]
        return Type("tensor", name, tuple(sizes))

    @staticmethod
    def sequence(item: Type) -> Type:
        return Type("sequence", inner=item)

    @staticmethod
    def optional(content: Type) -> Type:
        return Type("optional", inner=content)

    @property
    def dtype(self) -> np.dtype[np.generic] | None:
        return None if self.element_type is None else dtype_of(self.element_type)

    def __repr__(self) -> str:
        return _core.type_text(self)
