"""Shape inference alone: as onnx offers it, and node by node."""

from __future__ import annotations

import contextlib
import functools
import threading
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Unpack

from . import _core
from ._failures import surfacing
from ._graph import Node
from ._model import Model, ModelLike, Path, model_for
from ._registry import Registry
from ._settings import Statements, settle
from ._types import Diagnostic, Error, ModelWarning, Type

if TYPE_CHECKING:
    import onnx


def infer_shapes(
    model: ModelLike,
    check_type: bool = False,
    strict_mode: bool = False,
    data_prop: bool = False,
    *,
    registry: Registry | None = None,
    **stated: Unpack[Statements],
) -> onnx.ModelProto:
    """Stands in for `onnx.shape_inference.infer_shapes`. Types are always checked, and data is always followed.

    A model that cannot run comes back unchanged, with a ModelWarning. In `strict_mode`, that and a wrong declared
    shape raise an Error that is also onnx's InferenceError.
    """
    return _with_shapes(Model(model), strict_mode, stated, registry).to_proto()


def infer_shapes_path(
    model_path: Path,
    output_path: Path = "",
    check_type: bool = False,
    strict_mode: bool = False,
    data_prop: bool = False,
    *,
    registry: Registry | None = None,
    **stated: Unpack[Statements],
) -> None:
    """The same from file to file, for a model of any size. Without `output_path`, it replaces the model."""
    _with_shapes(Model(model_path), strict_mode, stated, registry).save(output_path or model_path)


@surfacing
def _annotated(
    model: Model, strict: bool, stated: Statements, registry: Registry | None
) -> tuple[Model, list[Diagnostic]]:
    definitions, steps = settle(registry, stated, {"shape": {"declared_shapes": "error" if strict else "replace"}})
    steps.passes = ["shape"]
    draft = model_for(steps, model)._draft()
    analyses = steps.analyze(definitions.native, draft._native)
    analyses.annotate(draft._native)
    return draft, analyses.warnings()


def _with_shapes(model: Model, strict: bool, stated: Statements, registry: Registry | None) -> Model:
    try:
        model, remarks = _annotated(model, strict, stated, registry)
    except Error as error:
        if strict:
            raise _inference_error()(error.message, error.place, error.notes) from error.__cause__
        remarks = [Diagnostic(error.place, error.message, (*error.notes, "no shapes were added"))]
    for remark in remarks:
        warnings.warn(str(remark), ModelWarning, stacklevel=3)
    return model


@functools.cache
def _inference_error() -> type[Error]:
    try:
        from onnx.shape_inference import InferenceError
    except ImportError:
        return Error
    return type("InferenceError", (Error, InferenceError), {"__module__": "onnxray"})


class ShapeInference:
    """Infers the nodes of the main graph one at a time. It starts with the inputs and initializers."""

    def __init__(self, model: ModelLike, *, registry: Registry | None = None, **stated: Unpack[Statements]) -> None:
        self._definitions, steps = settle(registry, stated)
        self._model = model_for(steps, model)
        self._native = _core.ShapeInference.start(self._definitions.native, self._model._readable(), steps)
        self._lock = threading.Lock()

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self._model.graph.nodes

    def seed(self, name: str, type: Type) -> None:
        """Says by hand what a value is. Text in the shape is the name of a dimension."""
        with self._alone() as model:
            self._native.seed(model, name, type)

    @surfacing
    def infer(self, node: Node | int) -> list[Type]:
        """The types of a node's outputs, from what is known of its inputs. Takes one of `nodes`, or its index."""
        node = self.nodes[node.index if isinstance(node, Node) else node]
        with self._alone() as model:
            self._native.infer(model, node.index)
        return [Type() if name is None else self.type(name) for name in node.outputs]

    def type(self, name: str) -> Type:
        """What is known of a value so far."""
        with self._alone() as model:
            return self._native.type(model, name)

    @property
    def warnings(self) -> list[Diagnostic]:
        with self._alone():
            return self._native.warnings()

    @contextlib.contextmanager
    def _alone(self) -> Iterator[_core.Model]:
        if not self._lock.acquire(blocking=False):
            raise RuntimeError("this ShapeInference is in the middle of a node")
        try:
            yield self._model._readable()
        finally:
            self._lock.release()
