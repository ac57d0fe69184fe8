"""How a kernel that is given as source text is called."""

import numbers
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ._contexts import NodeContext
from ._types import ElementTypeLike, Error, Type, element_type_name


class LaunchContext(NodeContext):
    """A node with the types of its inputs and outputs. Tensors are dense and row-major."""

    input_types: list[Type]
    output_types: list[Type]

    def __init__(self, fields: Any, input_types: list[Type], output_types: list[Type]) -> None:
        super().__init__(fields)
        self.input_types = input_types
        self.output_types = output_types

    def input_shape(self, index: int) -> tuple[int, ...]:
        """Refuses a size that is no number. At a launch, each is one."""
        return _numbers(self.input_types[index])

    def output_shape(self, index: int) -> tuple[int, ...]:
        return _numbers(self.output_types[index])


def _numbers(type: Type) -> tuple[int, ...]:
    sizes = tuple(size for size in type.shape or () if isinstance(size, int))
    if type.shape is None or len(sizes) != len(type.shape):
        raise Error(f"the sizes of {type} are not all known")
    return sizes


@dataclass(frozen=True)
class Launch:
    """One call of the kernel."""

    @dataclass(frozen=True)
    class Input:
        """As an argument: a pointer to the first element of the node's input."""

        index: int

    @dataclass(frozen=True)
    class Output:
        """As an argument: a pointer to the first element of the node's output."""

        index: int

    global_size: Sequence[int]
    """Work items along one to three axes."""
    arguments: Sequence[Input | Output | int | float | Sequence[int]]
    """An int is a `long`, a float a `float`, and a sequence a pointer to `long`s."""
    local_size: Sequence[int] = ()
    types: Mapping[str, ElementTypeLike] = field(default_factory=dict)
    """Macros that name element types."""
    macros: Mapping[str, object] = field(default_factory=dict)
    names: Sequence[str] = ()
    """Of the arguments, by position. A WGSL kernel knows its tensors and sequences by these."""


def _tagged(argument: Any) -> tuple[str, Any]:
    if isinstance(argument, Launch.Input | Launch.Output):
        return "input" if isinstance(argument, Launch.Input) else "output", operator.index(argument.index)
    if isinstance(argument, numbers.Integral):
        return "int", int(argument)
    if isinstance(argument, numbers.Real):
        return "float", float(argument)
    return "ints", [*map(operator.index, argument)]


def encode_launch(launch: Launch) -> tuple[Any, ...]:
    if not isinstance(launch, Launch):
        raise TypeError(f"a launch function returns a Launch, not {type(launch).__name__}")
    return (
        [*map(operator.index, launch.global_size)],
        [*map(_tagged, launch.arguments)],
        [*map(operator.index, launch.local_size)],
        {name: element_type_name(given) for name, given in launch.types.items()},
        {name: str(value) for name, value in launch.macros.items()},
        [*map(str, launch.names)],
    )
