"""Analyzes, simplifies and runs ONNX models.

>>> analyze("model.onnx").values["Y"].shape
>>> Session.from_path("model.onnx").run({"X": [[1, 2]]})
"""

from ._analysis import Analysis, Buffer, Fit, Plan, Requirement, analyze, fit, plan
from ._checks import Agreement, ClaimCounts, Verification, compare_models, compare_sessions, difference, verify
from ._contexts import KernelContext, NodeContext, Operand, ShapeContext
from ._core import Condition, Dim, maximum, minimum
from ._core import version as __version__
from ._explain import Explanation, Gap, Report, Step, draw, report, why
from ._graph import Graph, Node, Reuse, Value
from ._inference import ShapeInference, infer_shapes, infer_shapes_path
from ._inputs import random_inputs, read_inputs, read_labels
from ._launch import Launch, LaunchContext
from ._model import Model
from ._prepare import AppliedRewrite, Prepared, prepare
from ._registry import Device, Registry
from ._session import Session, check
from ._types import Diagnostic, Error, ModelWarning, Type

__all__ = [
    "Agreement", "Analysis", "AppliedRewrite", "Buffer", "ClaimCounts", "Condition", "Device", "Diagnostic", "Dim",
    "Error", "Explanation", "Fit", "Gap", "Graph", "KernelContext", "Launch", "LaunchContext", "Model", "ModelWarning",
    "Node", "NodeContext", "Operand", "Plan", "Prepared", "Registry", "Report", "Requirement", "Reuse", "Session",
    "ShapeContext", "ShapeInference", "Step", "Type", "Value", "Verification", "__version__", "analyze", "check",
    "compare_models", "compare_sessions", "difference", "draw", "fit", "infer_shapes", "infer_shapes_path", "maximum",
    "minimum", "plan", "prepare", "random_inputs", "read_inputs", "read_labels", "report", "verify", "why",
]  # fmt: skip
