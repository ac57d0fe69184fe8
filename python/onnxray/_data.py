"""Arrays, lists and dicts, to and from the form in which the compiled module takes data.

That form is None, a list for a sequence, (keys, values) for a map, or (element type, shape, elements) for a tensor.
"""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._types import Error, Type, dtype_of, element_type_name

_PACKED_BITS = {"float6e2m3": 6, "float6e3m2": 6, "int4": 4, "uint4": 4, "float4e2m1": 4, "int2": 2, "uint2": 2}
_name_of_dtype = functools.lru_cache(maxsize=64)(element_type_name)
_dtype_named = functools.cache(dtype_of)


def encode(data: Any, expected: Type) -> Any:
    """An array keeps its element type, and its memory if it is dense. Python's numbers take the expected type."""
    if type(data) is np.ndarray:
        return _encode_array(data)
    if data is None:
        return None
    if expected.kind == "optional":
        return encode(data, expected.inner or Type())
    inner = expected.inner or Type()
    if expected.kind == "sequence" and isinstance(data, list | tuple):
        return [encode(item, inner) for item in data]
    if isinstance(data, Mapping):
        keys = as_array(list(data), expected.element_type if expected.kind == "map" else None)
        return _encode_array(keys), _encode_array(as_array(list(data.values()), inner.element_type))
    is_plain = isinstance(data, list | tuple | range | int | float | complex | str | bytes)
    return _encode_array(as_array(data, expected.element_type) if is_plain else np.asarray(data))


def as_array(data: Any, element_type: str | None) -> NDArray[Any]:
    """Rounds to a floating-point type, but refuses to change a number for the sake of any other."""
    if element_type == "string":
        return np.asarray(data, dtype=object)
    given = np.asarray(data)
    if element_type is None or given.dtype == _dtype_named(element_type):
        return given
    if given.dtype.kind in "OSTU" or (given.dtype.kind == "c" and not element_type.startswith("complex")):
        raise Error(f"the elements must be numbers of the type {element_type}")
    dtype = _dtype_named(element_type)
    if "int" not in element_type and element_type != "bool":
        return given.astype(dtype)
    # Python's own integers compare exactly, whatever the widths.
    exact = np.asarray(data, dtype=object)
    with np.errstate(invalid="ignore"):
        array = (exact if given.dtype.kind == "f" or element_type == "uint64" else given).astype(dtype)
    changed = exact[array.astype(object) != exact]
    if changed.size:
        raise Error(f"{changed[0]} is no {element_type}")
    return array


def _encode_array(array: NDArray[Any]) -> Any:
    element_type = _name_of_dtype(array.dtype)
    if element_type == "string":
        strings = array.ravel().tolist()
        if not all(isinstance(text, str | bytes) for text in strings):
            raise Error("the elements of a string tensor must be str or bytes")
        return element_type, array.shape, strings
    if not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
        array = np.array(array, dtype=array.dtype.newbyteorder("="), order="C")
    elements = array.reshape(-1).view(np.uint8)
    if bits := _PACKED_BITS.get(element_type):
        elements = np.packbits(np.unpackbits(elements[:, None], 1, count=bits, bitorder="little"), bitorder="little")
    return element_type, array.shape, elements


def decode(data: Any) -> Any:
    """Leaves as it is what is in none of the forms, such as a number in an attribute."""
    if isinstance(data, list):
        return [decode(item) for item in data]
    if not isinstance(data, tuple):
        return data
    if len(data) == 2:
        return dict(zip(decode(data[0]).tolist(), decode(data[1]).tolist(), strict=True))
    element_type, shape, elements = data
    if element_type == "string":
        return np.array(elements, dtype=object).reshape(shape)
    if bits := _PACKED_BITS.get(element_type):
        stream = np.unpackbits(elements, count=math.prod(shape) * bits, bitorder="little")
        elements = np.packbits(stream.reshape(-1, bits), 1, bitorder="little").reshape(-1)
    dtype = _dtype_named(element_type)
    return elements.view(dtype).reshape(shape) if elements.size else np.empty(shape, dtype)
