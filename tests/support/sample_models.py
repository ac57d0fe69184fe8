"""Models that several tests of the command share."""

from pathlib import Path

import onnx

from command import ROOT
from text_model import parse_model

FIVE_ANALYSES = ROOT / "examples/five_analyses/model.onnx"
SCALED_LINEAR = ROOT / "examples/scaled_linear/model.onnx"

PATCHES = """g (float[batch, height, 6] X) => (Y) <int64[1] zero = {0}, int64[1] one = {1}, int64[2] rest = {-1, 24}> {
  sizes = Shape(X)
  first = Slice(sizes, zero, one)
  target = Concat <axis = 0> (first, rest)
  active = Relu(X)
  [fold] patches = Reshape(active, target)
  squashed = Tanh(patches)
  Y = Concat <axis = 1> (squashed, patches)
}"""

BRANCHES = """g (float[n] X, bool c) => (Y) {
  Y = If(c) <then_branch = yes () => (float[] a) { a = Relu(X) },
             else_branch = no () => (float[] b) { b = Neg(X) }>
}"""

ODD_NAME = '</script><b id=odd>"q" \\N &amp; `x` %%{a}\n\x1b[31m'
"""`save_odd_names` adds a byte that is no UTF-8."""
ODD_NAME_PRINTED = '</script><b id=odd>"q" \\N &amp; `x` %%{a}\\n\\x1b[31m'


def save_odd_names(path: Path) -> Path:
    """A model in which a value, a node and a dimension have ODD_NAME, and the input ends in the byte 0xff."""
    model = parse_model('g (float[n] "in@") => (Y) { a = Relu("in@") Y = Neg(a) }')
    first, second = model.graph.node
    first.name = first.output[0] = second.input[0] = ODD_NAME
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = ODD_NAME
    onnx.save(model, path)
    path.write_bytes(path.read_bytes().replace(b"in@", b"in\xff"))
    return path
