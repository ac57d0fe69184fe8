"""The command inside this process, where it can load plugins that are written in Python."""

import os
import signal
import sys

from . import _core
from ._failures import surfacing
from ._registry import keeping_callbacks, standard_definitions


def run(words: list[str]) -> int:
    """Returns the exit status. A fault in a plugin's own code is raised, with its traceback."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.stdout = sys.stderr  # a plugin's prints must not get into the results
    try:
        with keeping_callbacks():
            return surfacing(_core.run_command)(standard_definitions().native, [os.fsencode(word) for word in words])
    except SystemExit:
        return 1  # a plugin has cut the command short, whatever status it chose
