"""Keeps daemon threads out of the framework while Python shuts down.

Python ends such a thread by unwinding its stack when it next wants the GIL, which aborts the process if C++ is on it.
"""

import atexit
import os
import threading
import time

_LONGEST_WAIT_SECONDS = 5
_inside: list[int] = []
"""A thread for each call that is under way."""
_last_thread: int | None = None
"""The one that shuts Python down."""


def enter() -> None:
    thread = threading.get_ident()
    is_nested = thread in _inside
    _inside.append(thread)
    if _last_thread not in (None, thread) and not is_nested:
        leave()
        raise SystemExit


def leave() -> None:
    _inside.remove(threading.get_ident())


@atexit.register
def _wait_for_calls() -> None:
    global _last_thread
    _last_thread = threading.get_ident()
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while _inside and time.monotonic() < deadline:
        time.sleep(0.001)


def _forget_other_threads() -> None:
    _inside[:] = [thread for thread in _inside if thread == threading.get_ident()]


os.register_at_fork(after_in_child=_forget_other_threads)
