"""The installed tree of another target, which scripts/build-for names in the environment."""

import os
import subprocess
from pathlib import Path

PREFIX = Path(os.environ["PORT_PREFIX"])
RUNNER = os.environ["PORT_RUNNER"]
COMPILER = os.environ["PORT_COMPILER"]
(COMMAND,) = PREFIX.glob("bin/onnxray*")
IS_WINDOWS = COMMAND.suffix == ".exe"


def start(program, *words, status=0, **options):
    """Gives the finished process, whose output is bytes."""
    done = subprocess.run([RUNNER, program, *map(str, words)], capture_output=True, timeout=300, **options)
    assert done.returncode == status, done.stderr.decode(errors="replace")
    return done


def onnxray(*words, **options):
    return start(COMMAND, *words, **options)
