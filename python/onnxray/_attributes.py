"""Attributes in the form in which the compiled module takes them: (kind, value)."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._data import encode
from ._types import Type


def tagged(name: str, value: Any) -> tuple[str, Any]:
    if value is None:
        return "none", None
    if isinstance(value, np.ndarray):
        return "tensor", encode(value, Type())
    is_list = isinstance(value, list | tuple)
    items = value if is_list else [value]
    for kind, base, convert in (("int", numbers.Integral, int), ("float", numbers.Real, float), ("string", str, str)):
        if all(isinstance(item, base) for item in items):
            return (f"{kind}s", [*map(convert, items)]) if is_list else (kind, convert(value))
    raise TypeError(f"the attribute {name!r} must be a number, a string, a list of either, an array or None")


def all_tagged(attributes: Mapping[str, Any] | None) -> dict[str, tuple[str, Any]]:
    return {name: tagged(name, value) for name, value in (attributes or {}).items()}
