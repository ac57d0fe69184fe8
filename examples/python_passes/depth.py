"""An analysis: how many layers lie on the longest path to each value, through branches, loops and calls."""

import onnxray


def depth(context: onnxray.AnalysisContext) -> None:
    def transfer(node: onnxray.NodeView, inputs: list[float]) -> list[float]:
        return [max(inputs, default=0) + bool(node.trait("example.layer"))] * len(node.outputs)

    none: float = 0
    depths = context.solve(max, none, transfer=transfer, widen=lambda old, new: float("inf"))
    for value, layers in depths.items():
        context.report(value, layers)
    context.report(None, f"{max(depths.values())} layers")


def register(registry: onnxray.Registry) -> None:
    registry.add_analysis("depth", depth, annotation_key="example.depth")
    for name in "Conv", "Gemm", "MatMul":
        registry.attach("", name, "example.layer", True)
