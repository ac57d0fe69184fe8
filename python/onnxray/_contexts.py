"""What a shape function and a kernel are given."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

from numpy.typing import NDArray

from . import _core
from ._data import as_array, decode, encode
from ._types import ElementTypeLike, Error, RuleEnded, Size, Type


class NodeContext:
    """A node of the operator."""

    name: str
    domain: str
    op_type: str
    opset: int
    input_names: tuple[str | None, ...]
    """None stands for an omitted one."""
    output_names: tuple[str | None, ...]
    attributes: dict[str, Any]
    """The node's own, and the operator's defaults. A tensor is an array, and a graph is None."""

    def __init__(self, fields: Any) -> None:
        self.name, self.domain, self.op_type, self.opset, self.input_names, self.output_names, attributes = fields
        self.attributes = {name: decode(value) for name, value in attributes.items()}

    def attribute(self, name: str) -> Any:
        """Refuses a node that lacks it."""
        if name not in self.attributes:
            raise Error(f"the attribute {_core.in_quotes(name)} is required")
        return self.attributes[name]


@dataclass(frozen=True)
class Operand:
    """An input in a shape function. Where one "gives up", the function ends there, and its outputs stay as set."""

    _call: _core.ShapeCall
    index: int

    @property
    def type(self) -> Type:
        return self._call.type(self.index)

    @property
    def element_type(self) -> str | None:
        return self._call.element_type(self.index)

    @property
    def shape(self) -> tuple[Size, ...]:
        """Gives up if the rank is unknown."""
        return tuple(self._call.shape(self.index))

    @property
    def content(self) -> NDArray[Any] | None:
        """A copy of the tensor, if it is known and of a modest size. While a model runs, it always is."""
        content: NDArray[Any] | None = decode(self._call.content(self.index))
        return content

    def with_rank(self, rank: int) -> Operand:
        """Refuses another rank; an unknown rank becomes this one."""
        self._call.with_rank(self.index, rank)
        return self

    def with_min_rank(self, rank: int) -> Operand:
        """Refuses a lower rank; gives up if it is unknown."""
        self._call.with_min_rank(self.index, rank)
        return self

    def integers(self) -> list[Size]:
        """The elements of a short integer tensor, such as a target shape. Gives up if their number is not known."""
        return self._call.integers(self.index)


def _check_no_names(type: Type | None) -> None:
    while type is not None:
        if any(isinstance(size, str) for size in type.shape or ()):
            raise TypeError("an output's sizes are computed from those of the inputs, or None; they cannot be text")
        type = type.inner


class ShapeContext(NodeContext):
    """What a shape function reads and sets. The function runs with symbolic sizes, and with those of each run."""

    def __init__(self, call: _core.ShapeCall, fields: Any) -> None:
        super().__init__(fields)
        self._call = call

    def has_input(self, index: int) -> bool:
        return 0 <= index < len(self.input_names) and self.input_names[index] is not None

    def input(self, index: int) -> Operand:
        """Refuses a node that omits it."""
        if not self.has_input(index):
            raise Error(f"input {index} is required")
        return Operand(self._call, index)

    def set_output(
        self, index: int, type: Type | ElementTypeLike | None, shape: Iterable[Size | None] | None = None
    ) -> None:
        """Takes a Type, or an element type and a shape. None stands for what is not known."""
        if not isinstance(type, Type):
            type = Type.tensor(type, shape)
        elif shape is not None:
            raise TypeError("a Type has its own shape")
        _check_no_names(type)
        self._call.set_output(index, type)

    def require(self, condition: _core.Condition | bool, what: str) -> None:
        """States that no run succeeds without `condition`, which becomes a requirement of the model."""
        self._call.require(_as_condition(condition), what)

    def require_equal(self, a: Size, b: Size, what: str) -> Size:
        """Returns the simpler of the two. `what` names them: "X's columns and W's rows"."""
        return self._call.require_equal(a, b, what)

    def require_same_type(self, *inputs: int) -> str | None:
        """The element type that these inputs, or all, must share."""
        return self._call.require_same_type(inputs or range(len(self.input_names)))

    def broadcast(self, a: Iterable[Size], b: Iterable[Size]) -> tuple[Size, ...]:
        """Broadcasts two shapes, and requires that this is possible."""
        return tuple(self._call.broadcast(list(a), list(b)))

    def proves(self, condition: _core.Condition | bool) -> bool:
        """Whether it holds in every run. False does not mean that it never does."""
        return self._call.proves(_as_condition(condition))

    def select(self, condition: _core.Condition | bool, yes: Size, no: Size) -> Size:
        """`yes if condition else no`, for symbolic sizes."""
        return self._call.select(_as_condition(condition), yes, no)

    def data_dependent(self, at_most: Size | None = None) -> Size:
        """A new size that only the data decides."""
        return self._call.unbounded_size() if at_most is None else self._call.bounded_size(at_most)

    def give_up(self, reason: str) -> NoReturn:
        """Ends the function without an error. The outputs keep what has been set."""
        self._call.give_up(reason)
        raise RuleEnded

    def warn(self, message: str) -> None:
        self._call.warn(message)


def _as_condition(condition: _core.Condition | bool) -> _core.Condition:
    return condition if isinstance(condition, _core.Condition) else _core.Condition(bool(condition))


class KernelContext(NodeContext):
    """What a kernel reads. It returns its output, or a tuple of them."""

    inputs: list[Any]
    """Copies, as `Session.run` would give them; None for an omitted one."""
    output_types: list[Type]
    """What the shape function said."""

    def __init__(self, fields: Any, inputs: list[Any], output_types: list[Type]) -> None:
        super().__init__(fields)
        self.inputs = decode(inputs)
        self.output_types = output_types


def encode_results(node: KernelContext, returned: Any) -> list[Any]:
    results = returned if isinstance(returned, tuple) else (returned,)
    if any(name is not None for name in node.output_names[len(results) :]):
        raise Error(f"the node has {len(node.output_names)} outputs, but the kernel returned {len(results)}")
    return [
        None if name is None else _encode_result(index, result, type)
        for index, (name, result, type) in enumerate(zip(node.output_names, results, node.output_types, strict=False))
    ]


def _encode_result(index: int, result: Any, type: Type) -> Any:
    if type.kind != "tensor":
        return encode(result, type)
    if result is None:
        raise Error(f"the kernel returned None as output {index}")
    array = as_array(result, type.element_type)
    if type.shape is not None and (
        array.ndim != len(type.shape)
        or any(isinstance(size, int) and size != got for size, got in zip(type.shape, array.shape, strict=True))
    ):
        raise Error(f"the kernel gave the shape {list(array.shape)} to output {index}, but the shape rule says {type}")
    return encode(array, type)
