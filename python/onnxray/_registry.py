from __future__ import annotations

import contextlib
import functools
import numbers
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from . import _core
from ._contexts import KernelContext, ShapeContext, encode_results
from ._failures import guarded
from ._launch import Launch, LaunchContext, encode_launch
from ._model import Path
from ._types import Diagnostic, RuleEnded, Type

Span: TypeAlias = int | tuple[int, int | None]
"""A number, or the least and the most; None for no limit."""
_NO_LIMIT = 2**31 - 1


class Definitions(NamedTuple):
    """A registry at one time. It never changes, so threads share it."""

    native: _core.Registry
    callbacks: tuple[Callable[..., Any], ...] = ()
    """`native` refers to these weakly."""


@functools.cache
def standard_definitions() -> Definitions:
    return Definitions(_core.Registry.standard())


@dataclass(frozen=True)
class Device:
    name: str
    kind: str
    is_default: bool
    properties: dict[str, str]


class Registry:
    """The standard plugins, and what is added to them. Pass it as `registry=`; there is no global one.

    A session keeps the definitions that it started with.
    """

    def __init__(self) -> None:
        self._definitions = standard_definitions()
        self._lock = threading.Lock()

    def load_plugin(self, path: Path) -> None:
        """Loads a plugin library."""
        with self._changing() as native:
            native.load_plugin(os.fsencode(path))

    def load_operator_file(self, path: Path) -> None:
        """Loads an operator that is defined in YAML."""
        with self._changing() as native:
            native.load_operator_file(os.fsencode(path))

    def add_operator(
        self,
        domain: str,
        name: str,
        *,
        shape: Callable[[ShapeContext], None],
        kernel: Callable[[KernelContext], Any] | None = None,
        inputs: Span = (0, None),
        outputs: Span = (0, None),
        attributes: Mapping[str, Any] | None = None,
        opsets: Span = (0, None),
        deterministic: bool = False,
        continuous: bool = False,
        replace: bool = False,
    ) -> None:
        """Defines an operator by its shape function, and perhaps a kernel.

        `attributes` has the defaults; None declares one without. Only a `deterministic` operator is folded.
        Rounding may change only in front of a `continuous` one, which has no step as Floor or a comparison has.
        An operator that is defined already is refused, unless `replace` is set.
        """
        if not callable(shape):
            raise TypeError("the shape function must be callable")

        @guarded
        def infer(call: _core.ShapeCall, fields: Any) -> None:
            with contextlib.suppress(RuleEnded):
                if shape(ShapeContext(call, fields)) is not None:  # type: ignore[func-returns-value]
                    raise TypeError("a shape function calls node.set_output, and returns nothing")

        signature = _ends(opsets), _ends(inputs), _ends(outputs)
        defaults = {key: _tagged_default(key, value) for key, value in (attributes or {}).items()}
        flags = bool(deterministic), bool(continuous), bool(replace)
        kernels = [] if kernel is None else [_kernel_callback(kernel)]
        with self._changing(infer, *kernels) as native:
            native.add_operator(domain, name, *signature, defaults, *flags, infer)
            for run in kernels:
                native.add_kernel(domain, name, _ends(opsets), run)

    def add_kernel(
        self, domain: str, name: str, kernel: Callable[[KernelContext], Any], *, opsets: Span = (0, None)
    ) -> None:
        """Gives a kernel to an operator that has only a shape rule, such as one from YAML."""
        run = _kernel_callback(kernel)
        with self._changing(run) as native:
            native.add_kernel(domain, name, _ends(opsets), run)

    def add_kernel_source(
        self,
        domain: str,
        name: str,
        *,
        source: str,
        entry: str,
        launch: Callable[[LaunchContext], Launch],
        refuses: Callable[[LaunchContext], str | None] | None = None,
        opsets: Span = (0, None),
        backend: str = "opencl",
    ) -> None:
        """Adds a kernel that the backend compiles, and uses in place of its own. `entry` is the function to call.

        `refuses` gives the condition that a node does not meet, or None. It is asked while sizes are symbolic.
        """
        if not callable(launch):
            raise TypeError("the launch function must be callable")

        @guarded
        def describe(fields: Any, inputs: list[Type], outputs: list[Type]) -> Any:
            return encode_launch(launch(LaunchContext(fields, inputs, outputs)))

        @guarded
        def ask(fields: Any, inputs: list[Type], outputs: list[Type]) -> str | None:
            reason = refuses and refuses(LaunchContext(fields, inputs, outputs))
            return str(reason) if reason else None

        with self._changing(describe, ask) as native:
            native.add_kernel_source(backend, domain, name, _ends(opsets), source, entry, describe, ask)

    def has_shape_rule(self, domain: str, name: str) -> bool:
        return self._definitions.native.has_shape_rule(domain, name)

    @property
    def operators(self) -> list[str]:
        """Sorted, as "ai.onnx:Add"."""
        return self._definitions.native.operator_keys()

    @property
    def backends(self) -> list[str]:
        return self._definitions.native.backend_names()

    @property
    def warnings(self) -> list[Diagnostic]:
        """Why a standard plugin could not be loaded."""
        return self._definitions.native.warnings()

    def devices(self, backend: str = "opencl") -> list[Device]:
        """What a session's `device` can choose."""
        listed = self._definitions.native.devices(backend)
        return [Device(name, kind, is_default, dict(properties)) for name, kind, is_default, properties in listed]

    @contextlib.contextmanager
    def _changing(self, *callbacks: Callable[..., Any]) -> Iterator[_core.Registry]:
        with self._lock:
            native = self._definitions.native.clone()
            yield native
            self._definitions = Definitions(native, self._definitions.callbacks + callbacks)


def _kernel_callback(kernel: Callable[[KernelContext], Any]) -> Callable[..., Any]:
    if not callable(kernel):
        raise TypeError("the kernel must be callable")

    @guarded
    def run(fields: Any, inputs: list[Any], output_types: list[Type]) -> list[Any]:
        node = KernelContext(fields, inputs, output_types)
        return encode_results(node, kernel(node))

    return run


def _ends(span: Span) -> tuple[int, int]:
    least, most = (span, span) if isinstance(span, int) else span
    most = _NO_LIMIT if most is None else most
    if not 0 <= least <= most <= _NO_LIMIT:
        raise ValueError(f"{span} is no count or range of counts")
    return least, most


def _tagged_default(name: str, value: Any) -> tuple[str, Any]:
    if value is None:
        return "none", None
    is_list = isinstance(value, list | tuple)
    items = value if is_list else [value]
    for kind, base, convert in (("int", numbers.Integral, int), ("float", numbers.Real, float), ("string", str, str)):
        if all(isinstance(item, base) for item in items):
            return (f"{kind}s", [*map(convert, items)]) if is_list else (kind, convert(value))
    raise TypeError(f"the default of {name!r} must be a number, a string, a list of either, or None")
