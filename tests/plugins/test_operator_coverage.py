"""Every operator that onnx defines has a shape rule and a reference kernel, in each version."""

import onnx

from command import onnxray_json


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
