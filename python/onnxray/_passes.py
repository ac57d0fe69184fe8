"""What an analysis, a rewrite and a pattern's condition are given. None of it may be used once the function returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._attributes import all_tagged, tagged
from ._core import GraphView, NodeView, ValueView
from ._data import encode
from ._types import Type

State = TypeVar("State")


class PassContext:
    options: dict[str, Any]
    """The pass's options, with their defaults."""

    def __init__(self, call: _core.AnalysisCall | _core.RewriteCall, options: dict[str, Any]) -> None:
        self._call = call
        self.options = options

    @property
    def graph(self) -> GraphView:
        """The main graph."""
        return self._call.graphs()[0]

    def nodes(self) -> Iterator[NodeView]:
        """Those of all graphs, as they are at the start, less any that are removed meanwhile.

        An analysis also gets the nodes inside each call.
        """
        listed = [node for graph in self._call.graphs() for node in graph.nodes]
        return (node for node in listed if not node.is_removed)

    def warn(self, message: str, node: NodeView | None = None) -> None:
        self._call.warn("" if node is None else node.place, message)


class AnalysisContext(PassContext):
    _call: _core.AnalysisCall

    def report(self, subject: NodeView | ValueView | None, finding: Any) -> None:
        """Shows a finding about a node, a value or the model: as text, and in JSON under the analysis's name."""
        self._call.report(_checked_subject(subject), _plain(finding), str(finding))

    def result(self, analysis: str, subject: NodeView | ValueView | None = None) -> dict[str, Any]:
        """What another analysis says of a node, a value or the model, under the keys of `analyze --json`."""
        return self._call.result(analysis, _checked_subject(subject))

    def solve(
        self,
        join: Callable[[State, State], State],
        bottom: State,
        *,
        seed: Callable[[ValueView], State] | None = None,
        transfer: Callable[[NodeView, list[State]], Sequence[State]] | None = None,
        direction: Literal["forward", "backward"] = "forward",
        control_edges: bool = False,
        widen: Callable[[State, State], State] | None = None,
    ) -> dict[ValueView, State]:
        """Dataflow through branches, loops and calls. Returns each value's state.

        Going forward, `transfer` gets the states of a node's inputs and gives one for each output; going backward, the
        other way round. By default all get the join. States compare by `==`, and must not be changed in place.
        """
        if direction not in ("forward", "backward"):
            raise ValueError(f"the direction is forward or backward, not {direction!r}")
        return self._call.solve(direction == "forward", join, bottom, seed, transfer, bool(control_edges), widen)


class RewriteContext(PassContext):
    """A value that stays in the graph must keep its content. Rewrites are run again until none changes anything.

    An operator is named as "Relu" or "com.microsoft.Gelu".
    """

    _call: _core.RewriteCall

    def is_op(self, node: NodeView | None, op: str) -> bool:
        """Whether it is a node of this operator, with its usual meaning."""
        return node is not None and self._call.is_op(node, *_domain_and_name(op))

    def is_constant(self, value: ValueView) -> bool:
        return self._call.is_constant(value)

    def may_round(self, node: NodeView) -> bool:
        """Whether the last bits of its outputs may change, as no Floor, Cast or comparison would see it."""
        return self._call.may_round(node)

    def add_node(
        self,
        op: str,
        inputs: Sequence[ValueView | None],
        attributes: Mapping[str, Any] | None = None,
        *,
        before: NodeView,
        outputs: int = 1,
    ) -> NodeView:
        return self._call.add_node(before, *_domain_and_name(op), list(inputs), all_tagged(attributes), outputs)

    def add_constant(self, array: ArrayLike, *, user: NodeView) -> ValueView:
        """An initializer in the graph of `user`."""
        return self._call.add_constant(user, encode(np.asarray(array), Type()))

    def become(
        self, node: NodeView, op: str, inputs: Sequence[ValueView | None], attributes: Mapping[str, Any] | None = None
    ) -> None:
        """Turns the node into another computation of its first output. What is left unused goes."""
        self._call.become(node, *_domain_and_name(op), list(inputs), all_tagged(attributes))

    def replace(self, node: NodeView, *values: ValueView | None) -> bool:
        """Removes the node, and has these stand for its outputs. False if that would gain nothing."""
        return self._call.replace(node, list(values))

    def set_input(self, node: NodeView, index: int, value: ValueView) -> None:
        self._call.set_input(node, index, value)


class Match:
    """What the names of a pattern's formula stand for at one place."""

    def __init__(self, call: _core.MatchCall) -> None:
        self._call = call

    @property
    def root(self) -> NodeView:
        """The node of the outermost operator."""
        return self._call.root()

    def __getitem__(self, name: str) -> ValueView | None:
        """None for an omitted input."""
        return self._call.value(name)

    def give(self, name: str, given: Any) -> None:
        """Says what `$name` stands for in the replacement: a value, an array for a new constant, or an attribute."""
        if isinstance(given, ValueView):
            self._call.give_value(name, given)
        else:
            self._call.give(name, tagged(name, np.asarray(given) if isinstance(given, np.generic) else given))

    def refuse(self, reason: str) -> bool:
        """For a condition to return: False, with a reason for whoever asks why the pattern did not match."""
        self._call.refuse(reason)
        return False


def _checked_subject(subject: NodeView | ValueView | None) -> NodeView | ValueView | None:
    if not isinstance(subject, NodeView | ValueView | None):
        raise TypeError(f"a subject is a node, a value or None, not {type(subject).__name__}")
    return subject


def _domain_and_name(op: str) -> tuple[str, str]:
    domain, _, name = op.rpartition(".")
    return "" if domain == "ai.onnx" else domain, name


def _plain(data: Any) -> Any:
    """What JSON can hold. All else becomes its text."""
    if isinstance(data, np.ndarray | np.generic):
        return _plain(data.tolist())
    if isinstance(data, Mapping):
        return {str(key): _plain(item) for key, item in data.items()}
    if isinstance(data, list | tuple | set | frozenset):
        return [_plain(item) for item in (sorted(data, key=str) if isinstance(data, set | frozenset) else data)]
    fits = data is None or isinstance(data, float | str) or (isinstance(data, int) and -(2**63) <= data < 2**63)
    return data if fits else str(data)
