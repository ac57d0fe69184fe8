"""Analyzes, simplifies and runs ONNX models.

>>> analyze("model.onnx").values["Y"].shape
>>> Session.from_path("model.onnx").run({"X": [[1, 2]]})
"""

from ._analysis import Analysis, Buffer, Fit, Plan, Requirement, analyze, define, fit, plan
from ._checks import Agreement, ClaimCounts, Verification, compare_models, compare_sessions, difference, verify
from ._contexts import KernelContext, NodeContext, Operand, ShapeContext
from ._core import Condition, Dim, GraphView, NodeView, ValueView, maximum, minimum
from ._core import version as __version__
from ._cost import Bounds, Cost, Layer, Tally, cost
from ._depends import AxisDependence, Dependence, Mixing, ReceptiveField, depends
from ._diff import Likeness, ModelDiff, diff
from ._explain import Explanation, Gap, Report, Step, draw, report, why
from ._graph import Graph, Node, Reuse, Value
from ._inference import ShapeInference, infer_shapes, infer_shapes_path
from ._inputs import random_inputs, read_inputs, read_labels
from ._launch import Launch, LaunchContext
from ._model import Model
from ._parts import extract, first_non_finite, show_values
from ._passes import AnalysisContext, Match, RewriteContext
from ._prepare import AppliedRewrite, Prepared, prepare
from ._registry import Device, Registry
from ._session import OperatorTime, Session, Stream, check
from ._types import Diagnostic, Error, GateError, ModelWarning, Type

__all__ = [
    "Agreement", "Analysis", "AnalysisContext", "AppliedRewrite", "AxisDependence", "Bounds", "Buffer", "ClaimCounts",
    "Condition", "Cost", "Dependence", "Device", "Diagnostic", "Dim", "Error", "Explanation", "Fit", "Gap", "GateError",
    "Graph", "GraphView", "KernelContext", "Launch", "LaunchContext", "Layer", "Likeness", "Match", "Mixing", "Model",
    "ModelDiff", "ModelWarning", "Node", "NodeContext", "NodeView", "Operand", "OperatorTime", "Plan", "Prepared",
    "ReceptiveField", "Registry", "Report", "Requirement", "Reuse", "RewriteContext", "Session", "ShapeContext",
    "ShapeInference", "Step", "Stream", "Tally", "Type", "Value", "ValueView", "Verification", "__version__", "analyze",
    "check", "compare_models", "compare_sessions", "cost", "define", "depends", "diff", "difference", "draw", "extract",
    "first_non_finite", "fit", "infer_shapes", "infer_shapes_path", "maximum", "minimum", "plan", "prepare",
    "random_inputs", "read_inputs", "read_labels", "report", "show_values", "verify", "why",
]  # fmt: skip
