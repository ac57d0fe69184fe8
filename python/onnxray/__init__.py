"""Analyzes, simplifies and runs ONNX models.

>>> analyze("model.onnx").values["Y"].shape
>>> Session.from_path("model.onnx").run({"X": [[1, 2]]})
"""

from ._analysis import Analysis, Buffer, Plan, Requirement, analyze, plan
from ._contexts import KernelContext, NodeContext, Operand, ShapeContext
from ._core import Condition, Dim, maximum, minimum
from ._core import version as __version__
from ._graph import Graph, Node, Reuse, Value
from ._inference import ShapeInference, infer_shapes, infer_shapes_path
from ._launch import Launch, LaunchContext
from ._model import Model
from ._prepare import AppliedRewrite, Prepared, prepare
from ._registry import Device, Registry
from ._session import Session, check
from ._types import Diagnostic, Error, ModelWarning, Type

__all__ = [
    "Analysis", "AppliedRewrite", "Buffer", "Condition", "Device", "Diagnostic", "Dim", "Error", "Graph",
    "KernelContext", "Launch", "LaunchContext", "Model", "ModelWarning", "Node", "NodeContext", "Operand", "Plan",
    "Prepared", "Registry", "Requirement", "Reuse", "Session", "ShapeContext", "ShapeInference", "Type", "Value",
    "__version__", "analyze", "check", "infer_shapes", "infer_shapes_path", "maximum", "minimum", "plan", "prepare",
]  # fmt: skip
