"""A graph, with what analyses say of it. A field is None or empty if its analysis has not run."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from ._types import Size, Type

Tag: TypeAlias = Literal["weight", "shape", "axes", "ambiguous"]


@dataclass(frozen=True)
class Value:
    name: str
    type: Type
    tag: Tag | None
    constant: bool | None
    details: dict[str, Any] = field(repr=False)
    """What other analyses say, under the keys of `analyze --json`."""

    @property
    def shape(self) -> tuple[Size | str | None, ...] | None:
        return self.type.shape


class Reuse(NamedTuple):
    """An output that may be written over an input; both by position."""

    output: int
    input: int
    kind: Literal["equal", "greater"]


@dataclass(frozen=True)
class Node:
    index: int
    """Its place in `Graph.nodes`."""
    name: str
    domain: str
    op_type: str
    inputs: tuple[str | None, ...]
    """None stands for an omitted one."""
    outputs: tuple[str | None, ...]
    subgraphs: tuple[Graph, ...] = field(repr=False)
    tag: Tag | None
    constant: bool | None
    release_after: tuple[str, ...]
    release_after_shape_tag: tuple[str, ...] = field(repr=False)
    not_used_after: tuple[str, ...]
    inplace_reuse: tuple[Reuse, ...]
    details: dict[str, Any] = field(repr=False)


@dataclass(frozen=True)
class Graph:
    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    nodes: tuple[Node, ...] = field(repr=False)
    """In an order in which they can run: the file's, where that is one."""
    values: dict[str, Value] = field(repr=False)
    """Those that this graph defines."""


def graph_from(fields: Any) -> Graph:
    name, inputs, outputs, nodes, values = fields
    return Graph(
        name,
        inputs,
        outputs,
        tuple(_node_from(index, *node) for index, node in enumerate(nodes)),
        {key: _value_from(key, *value) for key, value in values.items()},
    )


def _value_from(name: str, type: Type, found: dict[str, Any]) -> Value:
    for key in ("type", "element_type", "shape"):
        found.pop(key, None)
    return Value(name, type, found.pop("tag", None), found.pop("constant", None), found)


def _node_from(
    index: int, name: str, domain: str, op_type: str, inputs: Any, outputs: Any, subgraphs: Any, found: dict[str, Any]
) -> Node:
    return Node(
        index,
        name,
        domain,
        op_type,
        inputs,
        outputs,
        subgraphs=tuple(map(graph_from, subgraphs)),
        tag=found.pop("tag", None),
        constant=found.pop("constant", None),
        release_after=tuple(found.pop("release_after", ())),
        release_after_shape_tag=tuple(found.pop("release_after_shape_tag", ())),
        not_used_after=tuple(found.pop("not_used_after", ())),
        inplace_reuse=tuple(Reuse(**reuse) for reuse in found.pop("inplace_reuse", ())),
        details=found,
    )
