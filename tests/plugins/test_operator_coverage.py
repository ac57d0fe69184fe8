"""Every operator that onnx defines has a shape rule and a reference kernel, in each version. So do those of
ONNX Runtime's CPU provider, with the exceptions below.
"""

import onnx
from onnxruntime.capi import _pybind_state

from command import onnxray_json

UNKNOWN = {
    "MaxpoolWithMask": "It is for internal use and has no description; its kernel finds the mask by the wrong strides",
    "SparseToDenseMatMul": "It takes a sparse tensor, which no other operator makes or takes",
}
GENERATION_LOOPS = {"BeamSearch", "GreedySearch", "Sampling", "WhisperBeamSearch"}


def test_every_version_of_every_operator_is_defined():
    rows = {}
    for row in onnxray_json("ops")["operators"]:
        rows.setdefault((row["domain"], row["name"]), []).append(row)
    newest = {domain: versions[1] for domain, versions in onnx.defs.C.schema_version_map().items()}

    missing = []
    for domain, name in sorted({(schema.domain, schema.name) for schema in onnx.defs.get_all_schemas_with_history()}):
        for opset in range(1, newest[domain] + 1):
            if not onnx.defs.has(name, opset, domain) or onnx.defs.get_schema(name, opset, domain).deprecated:
                continue
            if not any(
                row["first_opset"] <= opset <= (row["last_opset"] or opset)
                and row["shape_rule"]
                and "reference" in row["kernels"]
                for row in rows.get((domain or "ai.onnx", name), [])
            ):
                missing.append(f"{domain}:{name}-{opset}")
    assert not missing


def test_the_operators_of_onnx_runtime_are_defined():
    rows = {(row["domain"], row["name"]): row for row in onnxray_json("ops")["operators"] if row["shape_rule"]}
    provided = {
        (kernel.domain or "ai.onnx", kernel.op_name)
        for kernel in _pybind_state.get_all_opkernel_def()
        if kernel.provider == "CPUExecutionProvider"
    }
    assert {name for _, name in provided - set(rows)} == set(UNKNOWN)
    assert {key[1] for key in provided & set(rows) if "reference" not in rows[key]["kernels"]} == GENERATION_LOOPS
