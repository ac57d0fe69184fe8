from __future__ import annotations

import functools
import os
import threading
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Unpack, cast

from . import _core
from ._data import decode
from ._failures import surfacing
from ._model import Model, ModelLike, Path, model_for
from ._registry import Definitions, Registry
from ._settings import Options, Statements, as_names, known_names, plain_options, settle
from ._types import Diagnostic, ElementTypeLike, Type, element_type_name

_COMMAND_PRECISIONS = {"fp32": "float", "fp16": "float16"}


class SessionOptions(Statements, total=False):
    """A backend ignores what does not apply to it."""

    backend: str
    """The default, "cpu", is the fastest set of CPU kernels that is installed."""
    threads: int
    """The most that one run may use; 0 for as many as there are cores."""
    device: str | int
    """One of the backend's devices, by index, kind or a part of its name."""
    fallback: bool
    """Nodes that the device cannot run are run on the host instead of being refused."""
    precision: ElementTypeLike
    """The type in which float tensors may be stored between nodes. The command's "fp32" and "fp16" work too."""
    map_files: bool
    """Reads the weights from the model's files in place of a copy of its own, so those must not be overwritten."""
    backend_options: Options
    pipeline: Path | None
    registry: Registry | None


class RunOptions(SessionOptions, total=False):
    rewrites: Iterable[str]
    """These are run on the model first. The default is those that the `pipeline` lists."""
    outputs: Iterable[str]
    """The values that runs give: outputs, or any others of the main graph. Nodes that they do not need are left out."""


class Setup(NamedTuple):
    definitions: Definitions
    model: Model
    options: _core.SessionOptions
    pipeline: _core.Pipeline


def set_up(model: ModelLike, given: SessionOptions, usual_backend: str = "cpu") -> Setup:
    for name in given.keys() - SessionOptions.__optional_keys__:
        raise TypeError(f"unknown option {name!r}; there are: {', '.join(SessionOptions.__annotations__)}")
    stated = cast(Statements, {name: item for name, item in given.items() if name in Statements.__optional_keys__})
    definitions, pipeline = settle(given.get("registry"), stated, file=given.get("pipeline"))
    precision = given.get("precision", "float")
    options = _core.SessionOptions.of(
        given.get("backend", usual_backend),
        given.get("threads", 0),
        str(given.get("device", "")),
        bool(given.get("fallback", False)),
        element_type_name(_COMMAND_PRECISIONS.get(str(precision), precision)),
        plain_options(given.get("backend_options", {})),
        pipeline,
        bool(given.get("map_files", False)),
    )
    return Setup(definitions, model_for(pipeline, model), options, pipeline)


def set_up_to_run(model: ModelLike, given: RunOptions) -> Setup:
    shared = {name: item for name, item in given.items() if name not in ("rewrites", "outputs")}
    setup = set_up(model, cast(SessionOptions, shared))
    setup.options.outputs = list(dict.fromkeys(as_names(given.get("outputs", ()))))
    known = setup.definitions.native
    listed = given.get("rewrites", setup.pipeline.rewrites(known))
    setup.options.rewrites = known_names("rewrite", listed, known.rewrite_names())
    return setup


class OperatorTime(NamedTuple):
    """The share of one operator in a run, after the backend's fusions."""

    op_type: str
    is_reference: bool
    """These nodes ran by their reference kernel, as the backend has no other for them."""
    calls: int
    ms: float


class Session:
    """A model that is ready to run, at any input sizes and from several threads at once."""

    model: Model

    @surfacing
    def __init__(self, model: ModelLike, **options: Unpack[RunOptions]) -> None:
        """Raises Error, with all that `check` lists, if the backend cannot run the model."""
        self._definitions, self.model, chosen, _ = set_up_to_run(model, options)
        native = self.model._readable()
        self._native = _core.Session.open(self._definitions.native, native, chosen)
        self._maps_files = bool(options.get("map_files", False))
        self._output_names = chosen.outputs or [name for name, _, _ in native.ports(False)]

    @classmethod
    def from_path(cls, path: Path, **options: Unpack[RunOptions]) -> Session:
        return cls(path, **options)

    @classmethod
    def from_bytes(cls, data: bytes, **options: Unpack[RunOptions]) -> Session:
        return cls(data, **options)

    @property
    def inputs(self) -> dict[str, Type]:
        """The declared type of each input that has no default."""
        return self.model.inputs

    @property
    def outputs(self) -> dict[str, Type]:
        declared = self.model.outputs
        return {name: declared.get(name) or Type() for name in self._output_names}

    @property
    def backend(self) -> str:
        return self._native.backend()

    @property
    def warnings(self) -> list[Diagnostic]:
        return self._native.warnings()

    @surfacing
    def run(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """The outputs by name, in the graph's order. The GIL is released meanwhile.

        A tensor is an array, which is read in place if it is dense; or numbers in lists, which take the declared type.
        A sequence is a list, a map is a dict, and an absent optional is None.
        """
        outputs = self._runnable().run(self.model._encode(inputs))
        return dict(zip(self._output_names, decode(outputs), strict=True))

    @surfacing
    def time_operators(self, inputs: Mapping[str, Any], runs: int = 0) -> list[OperatorTime]:
        """The mean over `runs` runs, the slowest first; or, for 0, over as many as take half a second."""
        return [OperatorTime(*row) for row in self._runnable().time_operators(self.model._encode(inputs), runs)]

    def stream(self, state: Mapping[str, str] | None = None) -> Stream:
        """Calls that hand state on. `state` has, for each input that is kept, the output that gives its next value.

        By default those are the model's caches.
        """
        return Stream(self, _core.Stream(self._native) if state is None else _core.Stream(self._native, dict(state)))

    def _runnable(self) -> _core.Session:
        if self._maps_files:
            self.model._readable()
        return self._native


class Stream:
    """Calls of a session that hand state on. It stays in the backend, where a cache grows in place."""

    def __init__(self, session: Session, native: _core.Stream) -> None:
        self._session = session
        self._native = native
        self._turn = threading.Lock()

    @property
    def links(self) -> dict[str, str]:
        """For each input that is kept, the output that gives its next value."""
        return self._native.links()

    @property
    @surfacing
    def state(self) -> dict[str, Any]:
        """A copy of what the next call would get."""
        with self._turn:
            return {name: decode(data) for name, data in self._native.state().items()}

    @surfacing
    def run(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """The outputs that are not kept. A call that fails changes nothing.

        State in `inputs` replaces what was kept. Without a value yet it starts as zeros, and a cache as empty.
        """
        self._session._runnable()
        with self._turn:
            return {name: decode(data) for name, data in self._native.run(self._session.model._encode(inputs))}

    def fork(self) -> Stream:
        """A stream that goes on from here by itself."""
        with self._turn:
            return Stream(self._session, self._native.copy())

    def reset(self) -> None:
        with self._turn:
            self._native.reset()


@functools.cache
def _installed_target(name: bytes) -> _core.Target:
    return _core.Target.load(name)


def _check_target(model: ModelLike, target: Path, given: RunOptions) -> list[Diagnostic]:
    for name in sorted(
        given.keys() & RunOptions.__optional_keys__ - {"pipeline", "registry", *Statements.__annotations__}
    ):
        raise TypeError(f"{name!r} is about a backend, so it does not go with a target")
    name_or_path = os.fsencode(target)
    load = _installed_target if _core.Target.is_installed(name_or_path) else _core.Target.load
    profile = load(name_or_path)
    definitions, loaded, _, pipeline = set_up(model, given)
    return profile.refusals(definitions.native, loaded._readable(), pipeline)


@surfacing
def check(model: ModelLike, *, target: Path | None = None, **options: Unpack[RunOptions]) -> list[Diagnostic]:
    """Each node that the backend cannot run, and why. Nothing is run.

    With a `target`, the name or file of a profile, it is each node that another runtime would refuse.
    """
    if target is not None:
        return _check_target(model, target, options)
    definitions, loaded, chosen, _ = set_up_to_run(model, options)
    return _core.Session.check(definitions.native, loaded._readable(), chosen)
