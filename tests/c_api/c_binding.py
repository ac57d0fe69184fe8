"""onnxray/c_api.h through ctypes, as another language would bind it."""

import ctypes as c
import re

import numpy as np
import onnx

from command import BUILD, ROOT

library = c.CDLL(str(BUILD / "lib/libonnxray.so"))


class String(c.Structure):
    _fields_ = [("data", c.c_void_p), ("size", c.c_size_t)]

    @classmethod
    def of(cls, text):
        content = text.encode()
        string = cls(c.cast(content, c.c_void_p), len(content))
        string.content = content
        return string

    def __str__(self):
        return c.string_at(self.data, self.size).decode()


class Strings(c.Structure):
    _fields_ = [("items", c.POINTER(String)), ("count", c.c_size_t)]


class Type(c.Structure):
    _fields_ = [("text", String), ("element_type", c.c_int32), ("rank", c.c_int32)]
    _fields_ += [("sizes", c.POINTER(c.c_int64)), ("dims", c.POINTER(String))]


class Requirement(c.Structure):
    _fields_ = [("condition", String), ("place", String), ("reason", String)]


class Tensor(c.Structure):
    _fields_ = [("name", String), ("element_type", c.c_int32), ("rank", c.c_int32)]
    _fields_ += [("sizes", c.POINTER(c.c_int64)), ("data", c.c_void_p), ("byte_count", c.c_size_t)]

    @classmethod
    def of(cls, name, array):
        label, sizes = String.of(name), (c.c_int64 * array.ndim)(*array.shape)
        strings = [String.of(text) for text in array.flat] if array.dtype == object else None
        data = array if strings is None else np.frombuffer((String * array.size)(*strings), np.uint8)
        number = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = cls(label, number, array.ndim, sizes, data.ctypes.data, data.nbytes)
        tensor.kept = label, sizes, strings, data
        return tensor

    def array(self):
        shape, content = self.sizes[: self.rank], c.string_at(self.data, self.byte_count)
        if self.element_type != onnx.TensorProto.STRING:
            return np.frombuffer(content, onnx.helper.tensor_dtype_to_np_dtype(self.element_type)).reshape(shape)
        strings = (String * (self.byte_count // c.sizeof(String))).from_buffer_copy(content)
        return np.array([str(string) for string in strings], object).reshape(shape)


class SessionOptions(c.Structure):
    _fields_ = [("backend", c.c_char_p), ("device", c.c_char_p), ("threads", c.c_int32), ("fallback", c.c_int32)]


HEADER = (ROOT / "framework/include/onnxray/c_api.h").read_text()
# The name and the parameters of each function.
FUNCTIONS = {
    name: [] if parameters == "void" else [" ".join(parameter.split()) for parameter in parameters.split(",")]
    for name, parameters in re.findall(r"ONNXRAY_API [^(]* onnxray_(\w+)\(([^)]*)\)", HEADER)
}
for name, parameters in FUNCTIONS.items():
    plain = {"onnxray_string": String, "size_t": c.c_size_t, "int64_t": c.c_int64}
    function = getattr(library, f"onnxray_{name}")
    function.argtypes = [c.c_void_p if "*" in parameter else plain[parameter.split()[0]] for parameter in parameters]
    function.restype = c.c_char_p if name in ("version", "error_text", "error_place") else c.c_void_p


class Failure(Exception):
    """Its arguments are the text and the place."""


def call(name, *arguments):
    paths_encoded = [bytes(argument) if hasattr(argument, "__fspath__") else argument for argument in arguments]
    error = getattr(library, f"onnxray_{name}")(*paths_encoded)
    if error and not name.endswith("_free"):
        text, place = library.onnxray_error_text(error), library.onnxray_error_place(error)
        library.onnxray_error_free(error)
        raise Failure(text.decode(), place.decode())


def get(kind, name, *arguments):
    """What the function writes through its last parameter."""
    result = kind()
    call(name, *arguments, c.byref(result))
    return result


def handle(name, *arguments):
    return get(c.c_void_p, name, *arguments)


def texts(name, owner):
    found = get(Strings, name, owner)
    return [str(item) for item in found.items[: found.count]]


def run(session, *tensors):
    return handle("session_run", session, (Tensor * len(tensors))(*tensors), len(tensors))
