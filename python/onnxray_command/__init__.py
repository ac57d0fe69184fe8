"""Starts the onnxray command. It is outside the package, which takes longer to import than most commands run."""

import importlib.util
import os
import signal
import sys
from typing import NoReturn


def main() -> NoReturn:
    package = importlib.util.find_spec("onnxray")
    if package is None or package.origin is None:
        sys.exit("error: the package onnxray is not installed")
    program = os.path.join(os.path.dirname(package.origin), "bin", "onnxray")
    # Python ignores these, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(program, ["onnxray", *sys.argv[1:]])
