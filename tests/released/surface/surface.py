"""Lists the public surface, one name to a line. At a release, add to the frozen list:

PYTHONPATH=tests/support:build/python python tests/released/surface/surface.py > tests/released/surface/VERSION.txt
"""

import inspect
import json
import re
import sys
import tempfile
import typing

import onnx

from command import onnxray, onnxray_json
from text_model import parse_model

MODELS = {
    "rich": """g (float[n, 4] x, bool c) => (y, z, found) <int64[2] to = {-1, 8}, float tiny = {1e-12}> {
      a = Exp(x)  b = LeakyRelu <alpha = 1e-12> (a)  v = Reshape(b, to)  y = Add(v, tiny)
      found = NonZero(x)  size = Shape(x)  filled = ConstantOfShape <value = float[1] {1e9}> (size)
      z = If(c) <then_branch = t () => (p) { p = Neg(filled) }, else_branch = e () => (q) { q = Abs(x) }>
    }""",
    "odd": "g (float[2] x) => (y) { y = my.Op(x) }",
    "false": "g (float[1, 3] x) => (float[1, 7] y) { y = Relu(x) }",
}
INVOCATIONS = """
analyze rich
analyze odd absent
info rich
why rich found
plan rich --dim n=2
plan rich --fit n --budget 1MB
prepare rich -o out.onnx --verify
precision rich --dim n=2 --seed 1
run rich --backend reference --runs 1 --compare reference
run false --backend reference --top 1
verify false
check odd
plugins
ops Relu
devices
"""
BY_NAME = {"analyze.values", "analyze.nodes.subgraphs.values", "info.opsets", "info.operators", "plan.buffers"}
BY_NAME |= {"plan.ranges", "devices.devices.properties"}
"""The keys of these objects come from the model or the device."""


def command_line():
    for command in re.findall(r"^  ([a-z]+)  ", onnxray("--help").stdout, re.MULTILINE):
        yield f"command {command}"
        text = onnxray(command, "--help").stdout
        for names, choices in re.findall(r"^  ([-\w,]+)(?: (\w+(?:\|\w+)+))?", text, re.MULTILINE):
            for name in names.split(","):
                if name not in ("-h", "--help"):
                    yield from (f"command {command} {name} {choice}".strip() for choice in choices.split("|"))


def passes_and_backends():
    found = onnxray_json("plugins")
    for kind, key in [("pass", "analyses"), ("pass", "rewrites"), ("backend", "backends")]:
        for item in found[key]:
            yield f"{kind} {item['name']}"
            for option in item["options"]:
                yield from (f"{kind} {item['name']} {option['name']} {c}".strip() for c in option["choices"] or [""])


def members(value, path):
    if isinstance(value, list):
        for item in value:
            yield from members(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.{'*' if path in BY_NAME else key}"
            yield f"json {inner}"
            yield from members(item, inner)


def json_members():
    with tempfile.TemporaryDirectory() as folder:
        for name, text in MODELS.items():
            onnx.save(parse_model(text), f"{folder}/{name}")
        for words in map(str.split, INVOCATIONS.strip().splitlines()):
            for line in onnxray(*words, "--json", status=None, cwd=folder).stdout.splitlines():
                yield from members(json.loads(line), words[0])


def parameters(function, path):
    """A parameter has a line for each way to pass it, and one if it may be left out."""
    try:
        listed = [item for item in inspect.signature(function).parameters.values() if item.name != "self"]
    except ValueError:  # a compiled function
        return
    for position, item in enumerate(listed):
        if item.kind == item.VAR_KEYWORD and isinstance(item.annotation, str):
            (options,) = typing.get_args(eval(item.annotation, vars(sys.modules[function.__module__])))
            yield from (f"python {path}({name}=)" for name in options.__annotations__)
        if item.kind == item.VAR_POSITIONAL and item.name != "args":
            yield f"python {path}(*)"
        if item.kind in (item.POSITIONAL_OR_KEYWORD, item.KEYWORD_ONLY):
            yield f"python {path}({item.name}=)"
        if item.kind == item.POSITIONAL_OR_KEYWORD:
            yield f"python {path}({item.name}) at {position}"
        if item.default is not item.empty:
            yield f"python {path}({item.name}) optional"


MADE_BY_USERS = {"Diagnostic", "Error", "Launch", "Launch.Input", "Launch.Output", "Model", "Registry", "Session"}
MADE_BY_USERS |= {"ShapeInference", "Type"}
"""The constructors of the other classes are private."""


def python_names(thing, path):
    yield f"python {path}"
    if callable(thing) and (not isinstance(thing, type) or path in MADE_BY_USERS):
        yield from parameters(thing, path)
    if not isinstance(thing, type):
        return
    own = [vars(base) for base in thing.__mro__ if base.__module__.startswith("onnxray")]
    names = {name for scope in own for name in [*scope, *scope.get("__annotations__", ())]}
    is_arithmetic = thing.__module__ == "onnxray._core"
    for name in names:
        if not name.startswith("_"):
            yield from python_names(getattr(thing, name, None), f"{path}.{name}")
        elif (
            is_arithmetic
            and hasattr(int, name)
            and callable(getattr(int, name))
            and name not in ("__new__", "__init__")
        ):
            yield f"python {path}.{name}"


def python_package():
    import onnxray as package

    for name in package.__all__:
        yield from python_names(getattr(package, name), name)


if __name__ == "__main__":
    print("\n".join(sorted({*command_line(), *passes_and_backends(), *json_members(), *python_package()})))
