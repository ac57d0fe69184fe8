"""Carries an exception from a callback past the framework, to the code that made the call.

To the framework, a callback's failure is an Error, and some of those it takes in its stride: one in a branch means
that the branch cannot run. A bug in a callback means no such thing, so it always ends the call.
"""

import functools
import threading
import traceback
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from . import _shutdown
from ._types import Error

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class _Raised(threading.local):
    by_callbacks: list[BaseException] | None = None
    """During a call into the framework on this thread: the last refusal, or the first other exception."""


_raised = _Raised()


def _is_bug(raised: list[BaseException] | None) -> bool:
    return raised is not None and any(not isinstance(exception, Error) for exception in raised)


def guarded(callback: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """`callback`, for the framework to call."""

    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        raised = _raised.by_callbacks
        if _is_bug(raised):
            raise Error("an earlier callback has failed")
        try:
            return callback(*arguments, **keywords)
        except BaseException as exception:
            if raised is not None:
                raised[:] = [exception]
            if isinstance(exception, Error):
                raise
            # On a backend's own thread, this text is all that reaches the caller.
            notes = traceback.format_exc().splitlines() if raised is None else []
            raise Error(f"{type(exception).__name__}: {exception}", notes=notes) from None

    return call


def surfacing(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Decorates a function in which the framework may call back or release the GIL."""

    @functools.wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        _shutdown.enter()
        outer = _raised.by_callbacks
        raised: list[BaseException] = []
        _raised.by_callbacks = raised
        try:
            result = function(*arguments, **keywords)
        except Error as error:
            if not _is_bug(raised):
                if raised and raised[0].args[:1] == error.args:
                    raise error from raised.pop()
                raise
            if error.place:
                raised[0].add_note(f"at {error.place}")
        finally:
            _raised.by_callbacks = outer
            _shutdown.leave()
        if _is_bug(raised):
            raise raised.pop()
        return result

    return call
