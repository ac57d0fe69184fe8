"""Starts the onnxray command. It is outside the package, which takes longer to import than most commands run."""

import importlib.util
import os
import signal
import sys
from typing import NoReturn


def _may_load_python(words: list[str]) -> bool:
    """Whether an argument or the pipeline may name a .py file. A wrong yes only costs time."""
    words = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    for option, word in zip(words, words[1:], strict=False):
        if word.lower().endswith(".py"):
            return True
        if option == "--pipeline" and os.path.isfile(word) and os.access(word, os.R_OK):
            with open(word, "rb") as file:
                if b".py" in file.read(1 << 20).replace(b"\0", b"").lower():
                    return True
    return False


def main() -> NoReturn:
    package = importlib.util.find_spec("onnxray")
    if package is None or package.origin is None:
        sys.exit("error: the package onnxray is not installed")
    # Python ignores these, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    words = ["onnxray", *sys.argv[1:]]
    if _may_load_python(words):
        from onnxray._command import run

        sys.exit(run(words))
    os.execv(os.path.join(os.path.dirname(package.origin), "bin", "onnxray"), words)
