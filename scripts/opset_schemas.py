"""Prints plugins/opsets/schemas.inc: the signature of each version of each operator of ai.onnx, from onnx.defs."""

from collections.abc import Iterable, Iterator
from typing import Any

import onnx
from onnx import defs, helper

KINDS = ("tensor(", "seq(tensor(", "optional(tensor(", "optional(seq(tensor(")
NUMBERS = {name.lower(): number for name, number in onnx.TensorProto.DataType.items()}


def histories() -> Iterator[list[defs.OpSchema]]:
    """For each operator, its versions from the oldest."""
    schemas = [schema for schema in defs.get_all_schemas_with_history() if schema.domain == ""]
    for name in sorted({schema.name for schema in schemas}):
        yield sorted((schema for schema in schemas if schema.name == name), key=lambda schema: schema.since_version)


def meaning(schema: defs.OpSchema) -> Any:
    """All that the schema says, but for types."""
    attributes = {
        name: (one.type, one.required, one.default_value.SerializeToString(), one.description.split())
        for name, one in schema.attributes.items()
    }
    ports = [[(port.option, port.description.split()) for port in side] for side in (schema.inputs, schema.outputs)]
    return (schema.doc or "").split(), attributes, ports


def masks(types: Iterable[str]) -> tuple[int, ...]:
    """For each of KINDS, a bit for each element type."""
    return tuple(
        sum(1 << NUMBERS[text[len(kind) :].rstrip(")")] for text in types if text.startswith(kind)) for kind in KINDS
    )


def signature(schema: defs.OpSchema, type_sets: dict[tuple[int, ...], int]) -> list[str]:
    letters: dict[str, str] = {}

    def word(port: defs.OpSchema.FormalParameter) -> str:
        letter = letters.setdefault(port.type_str, chr(ord("a") + len(letters)))
        is_variadic = port.option == defs.OpSchema.FormalParameterOption.Variadic
        number = type_sets.setdefault(masks(port.types), len(type_sets))
        return f"{letter if port.is_homogeneous else '_'}{number}{'*' if is_variadic else ''}"

    return [" ".join(map(word, schema.inputs)), " ".join(map(word, schema.outputs))]


def text() -> str:
    type_sets: dict[tuple[int, ...], int] = {}
    rows = []
    for history in histories():
        for older, schema in zip([None, *history], history, strict=False):
            change = "New" if older is None else "Types" if meaning(older) == meaning(schema) else "More"
            change = "Deprecated" if schema.deprecated else change
            texts = ", ".join(
                f'"{part}"' for part in [*signature(schema, type_sets), " ".join(sorted(schema.attributes))]
            )
            rows.append(f'  {{"{schema.name}", {schema.since_version}, Change::{change}, {texts}}},')
    newest = defs.onnx_opset_version()
    releases = [*(row[1:3] for row in helper.VERSION_TABLE), (onnx.IR_VERSION, newest)]
    ir_versions = [min(ir for ir, last in releases if last >= opset) for opset in range(newest + 1)]
    lines = [
        f"// scripts/opset_schemas.py writes this file, from onnx {onnx.__version__}.",
        f"constexpr int ir_versions[] = {{{', '.join(map(str, ir_versions))}}};",
        "constexpr TypeSet type_sets[] = {",
        *(f"  {{{', '.join(map(hex, type_set))}}}," for type_set in type_sets),
        "};",
        "constexpr Schema schemas[] = {",
        *rows,
        "};",
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(text(), end="")
