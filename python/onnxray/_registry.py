from __future__ import annotations

import contextlib
import contextvars
import functools
import hashlib
import os
import sys
import threading
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from . import _core
from ._attributes import all_tagged
from ._contexts import KernelContext, ShapeContext, encode_results
from ._failures import guarded, surfacing
from ._launch import Launch, LaunchContext, encode_launch
from ._model import Path
from ._passes import AnalysisContext, Match, RewriteContext
from ._types import Diagnostic, Error, RuleEnded, Type

Span: TypeAlias = int | tuple[int, int | None]
"""A number, or the least and the most; None for no limit."""
_NO_LIMIT = 2**31 - 1
_STANDARD_TRAITS = (
    "view", "may_overwrite", "reads_only_shape", "size_inputs", "axes_inputs", "passes_on", "continuous",
    "ignores_rounding", "gives_sizes",
)  # fmt: skip
_new_callbacks: contextvars.ContextVar[list[Callable[..., Any]]] = contextvars.ContextVar("new_callbacks")


class Definitions(NamedTuple):
    """A registry at one time. It never changes, so threads share it."""

    native: _core.Registry
    callbacks: tuple[Callable[..., Any], ...] = ()
    """`native` refers to these weakly."""


@functools.cache
def standard_definitions() -> Definitions:
    native = _core.Registry.standard()
    native.add_loader(_load_python_plugin)
    return Definitions(native)


@contextlib.contextmanager
def keeping_callbacks() -> Iterator[list[Callable[..., Any]]]:
    """Collects the functions of the Python plugins that are loaded meanwhile."""
    callbacks: list[Callable[..., Any]] = []
    token = _new_callbacks.set(callbacks)
    try:
        yield callbacks
    finally:
        _new_callbacks.reset(token)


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

    @surfacing
    def load_plugin(self, path: Path) -> None:
        """Loads a plugin library, or a .py file with a function `register(registry)`."""
        with self._changing() as native:
            native.load_plugin(os.fsencode(path))

    def load_operator_file(self, path: Path) -> None:
        """Loads the operators of a YAML file, or of a library of functions in an .onnx or .onnxtxt file."""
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
        traits: Mapping[str, Any] | None = None,
    ) -> None:
        """Defines an operator by its shape function, and perhaps a kernel.

        `attributes` has the defaults; None declares one without. Only a `deterministic` operator is folded.
        Rounding may change only in front of a `continuous` one, which has no jump as Floor or a comparison has.
        An operator that is defined already is refused, unless `replace` is set.
        `traits` has the other standard ones, as {"view": True, "size_inputs": [1], "may_overwrite": {1: [0]}}.
        """
        if not callable(shape):
            raise TypeError("the shape function must be callable")

        @guarded
        def infer(call: _core.ShapeCall, fields: Any) -> None:
            with contextlib.suppress(RuleEnded):
                if shape(ShapeContext(call, fields)) is not None:  # type: ignore[func-returns-value]
                    raise TypeError("a shape function calls node.set_output, and returns nothing")

        signature = _ends(opsets), _ends(inputs), _ends(outputs)
        defaults = all_tagged(attributes)
        flags = bool(deterministic), bool(continuous), bool(replace)
        kernels = [] if kernel is None else [_kernel_callback(kernel)]
        with self._changing(infer, *kernels) as native:
            native.add_operator(domain, name, *signature, defaults, *flags, _standard_traits(traits or {}), infer)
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

    def attach(self, domain: str, name: str, trait: str, value: Any, *, opsets: Span = (0, None)) -> None:
        """Gives anyone's operator a value for a trait of your own, which `node.trait(trait)` reads.

        C++ plugins can read a bool, an int, a float or a str.
        """
        if trait in _STANDARD_TRAITS or trait == "deterministic":
            raise ValueError(f"{trait!r} is a standard trait, which only add_operator gives")
        sources = [] if isinstance(value, int | float | str) else [lambda: value]
        with self._changing(*sources) as native:
            native.attach(domain, name, _ends(opsets), trait, sources[0] if sources else value)

    def add_analysis(
        self,
        name: str,
        run: Callable[[AnalysisContext], None],
        *,
        needs: Iterable[str] = (),
        options: Mapping[str, Any] | None = None,
        annotation_key: str = "",
    ) -> None:
        """Defines a pass that reads the model, and reports what it finds.

        `options` has the defaults. With an `annotation_key`, each finding is written into the model as text.
        """

        @guarded
        def call(native: _core.AnalysisCall, chosen: dict[str, Any]) -> None:
            if run(AnalysisContext(native, chosen)) is not None:  # type: ignore[func-returns-value]
                raise TypeError("an analysis calls context.report, and returns nothing")

        with self._changing(call) as native:
            _core.add_analysis(native, name, _summary_of(run), list(needs), dict(options or {}), annotation_key, call)

    def add_rewrite(
        self,
        name: str,
        run: Callable[[RewriteContext], None],
        *,
        options: Mapping[str, Any] | None = None,
        default: bool = False,
    ) -> None:
        """Defines a pass that edits the graph. A `default` one runs in `prepare` without being listed."""

        @guarded
        def call(native: _core.RewriteCall, chosen: dict[str, Any]) -> None:
            run(RewriteContext(native, chosen))

        with self._changing(call) as native:
            _core.add_rewrite(native, name, _summary_of(run), dict(options or {}), bool(default), call)

    def add_pattern(
        self,
        name: str,
        match: str,
        replace: str,
        *where: str | Callable[[Match], bool],
        exact: bool = False,
        default: bool = False,
    ) -> None:
        """Defines a rewrite by two formulas, and conditions as text or functions.

        An `exact` replacement rounds as the matched nodes do.
        """
        conditions = [each if isinstance(each, str) else _condition_callback(each) for each in where]
        with self._changing(*(each for each in conditions if not isinstance(each, str))) as native:
            _core.add_pattern(native, name, match, replace, conditions, bool(exact), bool(default))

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
        with self._lock, keeping_callbacks() as loaded:
            native = self._definitions.native.clone()
            yield native
            self._definitions = Definitions(native, (*self._definitions.callbacks, *callbacks, *loaded))


def _summary_of(function: Callable[..., Any]) -> str:
    if not callable(function):
        raise TypeError("a pass must be callable")
    return (function.__doc__ or "").strip().partition("\n")[0]


def _condition_callback(condition: Callable[[Match], bool]) -> Callable[..., bool]:
    if not callable(condition):
        raise TypeError("a condition is text or a function")
    return guarded(lambda call: bool(condition(Match(call))))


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


def _standard_traits(traits: Mapping[str, Any]) -> list[tuple[str, int, list[int]]]:
    """Each as (name, output, inputs)."""
    listed = []
    for name, given in traits.items():
        if name not in _STANDARD_TRAITS:
            hint = _core.did_you_mean(name, list(_STANDARD_TRAITS))
            raise ValueError(f"there is no standard trait {name!r}{hint} `attach` gives one of your own")
        if given is False or given is None:
            continue
        by_output = given if isinstance(given, Mapping) else {0: 0 if given is True else given}
        for output, inputs in by_output.items():
            listed.append((name, output, [inputs] if isinstance(inputs, int) else list(inputs)))
    return listed


class _PluginRegistry(Registry):
    """What a plugin's `register` gets. It fills the registry that is loading the plugin."""

    def __init__(self, native: _core.Registry) -> None:
        self._definitions = Definitions(native)

    @contextlib.contextmanager
    def _changing(self, *callbacks: Callable[..., Any]) -> Iterator[_core.Registry]:
        _new_callbacks.get().extend(callbacks)
        yield self._definitions.native


@guarded
def _load_python_plugin(native: _core.Registry, path: str) -> bool:
    if not path.lower().endswith(".py"):
        return False
    name = f"onnxray_plugin_{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}"
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = path
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec", dont_inherit=True), vars(module))
    if not callable(getattr(module, "register", None)):
        raise Error("a Python plugin needs a function register(registry)", path)
    registry = _PluginRegistry(native)
    try:
        module.register(registry)
    finally:
        del registry._definitions  # the loader may drop what it stands for
    return True
