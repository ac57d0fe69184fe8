"""Ctrl-C stops a long call. Each test is a process of its own, as a call that did not stop would never end."""

import os
import subprocess
import sys

import pytest

import onnxray
from command import BUILD, ROOT, fixture_plugin

PRELUDE = """
import os, signal, threading, time
import onnxray
from text_model import parse_model

def is_interrupted(call):
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        call()
    except KeyboardInterrupt:
        return True
"""
LOOP = """g (int64 n, float[1] x) => (y) {
  y = Loop (n, , x) <body = b (int64 i, bool c, float[1] v) => (c, w) { w = Neg(v) }>
}"""


def run_script(script):
    folders = os.pathsep.join(map(str, [BUILD / "python", ROOT / "tests/support"]))
    words = [sys.executable, "-c", PRELUDE + script]
    done = subprocess.run(words, env=os.environ | {"PYTHONPATH": folders}, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("backend", onnxray.Registry().backends)
def test_a_loop_that_never_ends(backend):
    run_script(f"""
session = onnxray.Session(parse_model({LOOP!r}), backend={backend!r})
for _ in range(2):
    assert is_interrupted(lambda: session.run({{"n": 2**62, "x": [1]}}))
    assert session.run({{"n": 3, "x": [1]}})["y"].tolist() == [-1]
""")


@pytest.mark.parametrize("call", ["analyze", "prepare", "Session"])
def test_a_call_that_infers_shapes(call):
    # The fixture's rule takes a while for each node, so the call would outlast the test.
    run_script(f"""
registry = onnxray.Registry()
registry.load_plugin({str(fixture_plugin("slow"))!r})
nodes = " ".join(f"v{{i + 1}} = com.example.Slow(v{{i}})" for i in range(20_000))
model = onnxray.Model(parse_model(f"g (float[1] v0) => (v20000) {{{{ {{nodes}} }}}}"))
assert is_interrupted(lambda: onnxray.{call}(model, registry=registry))
""")
