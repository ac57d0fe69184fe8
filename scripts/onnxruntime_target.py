"""Writes config/targets/onnxruntime.yaml, the profile of the installed ONNX Runtime's CPU provider.

Operators and types come from its kernel registry and its schemas. What those do not say is found by loading models of
one node: the newest versions, and the operators that it runs by expanding them as functions.
"""

import argparse
import itertools
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import onnx
import onnxruntime
from onnx import helper
from onnxruntime.capi import _pybind_state as native

PROFILE = Path(__file__).resolve().parents[1] / "config/targets/onnxruntime.yaml"
NO_END = 2**31 - 1

Types: TypeAlias = dict[str, frozenset[str]]
"""The types that each type variable may be."""
Schema: TypeAlias = Any
Kernel: TypeAlias = Any

# Kernels that refuse an attribute when the session is made.
CONDITIONS = {name: "layout == 0" for name in ("GRU", "LSTM", "RNN")}

# For the models of one node: the attributes that a function requires, and the shapes of its inputs if not [2, 4, 4].
REQUIRED_ATTRIBUTES: dict[str, dict[str, Any]] = {
    "Attention": {"q_num_heads": 2, "kv_num_heads": 2},
    "GroupNormalization": {"num_groups": 2},
    "LinearAttention": {"q_num_heads": 2, "kv_num_heads": 2, "update_rule": "linear"},
}
INPUT_SHAPES: dict[str, list[list[int]]] = {
    "AffineGrid": [[2, 2, 3], [4]],
    "CausalConvWithState": [[2, 4, 4], [4, 1, 2]],
    "CenterCropPad": [[2, 4, 4], [3]],
    "Clip": [[2], [], []],
    "GroupNormalization": [[2, 2, 4], [2], [2]],
    "NegativeLogLikelihoodLoss": [[2, 4], [2]],
    "Range": [[], [], []],
    "RotaryEmbedding": [[1, 1, 2, 4], [1, 2, 2], [1, 2, 2]],
    "SoftmaxCrossEntropyLoss": [[2, 4], [2]],
}

TYPE_SETS = {
    "reals": "float16 float double",
    "signed": "int8 int16 int32 int64",
    "unsigned": "uint8 uint16 uint32 uint64",
    "numbers": "reals signed unsigned",
    "basic": "numbers bool string",
    "float8": "float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz",
}


class Form(NamedTuple):
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    types: tuple[tuple[str, frozenset[str]], ...]


def type_name(text: str) -> str:
    """`seq(tensor(float))` is `seq(float)` in a profile."""
    return re.sub(r"\btensor\((\w+)\)", r"\1", text.replace(" ", "")).replace("sparse_tensor", "sparse")


def variable_of(parameter: Any) -> str:
    """A parameter of one fixed type goes by its own name."""
    return str(parameter.name if "(" in parameter.typeStr else parameter.typeStr)


def schema_types(schema: Schema) -> Types:
    return {variable_of(port): frozenset(map(type_name, port.types)) for port in [*schema.inputs, *schema.outputs]}


def kernel_types(schema: Schema, kernel: Kernel) -> list[Types]:
    """A kernel constrains a type variable or a parameter. A node with float16 inputs runs as float, between casts."""
    allowed = schema_types(schema)
    own = dict(allowed)
    variables = {port.name: variable_of(port) for port in [*schema.inputs, *schema.outputs]}
    for key, listed in kernel.type_constraints.items():
        variable = key if key in allowed else variables.get(key)
        if variable is not None:
            own[variable] &= set(map(type_name, listed))
    halves = {name: allowed[name] & {"float16"} for name in own if "float" in own[name]}
    of_inputs = {name: halves[name] for name in map(variable_of, schema.inputs) if halves.get(name)}
    widened = own | {name: own[name] | halves[name] for name in halves}
    with_any_inputs = own | {name: widened[name] for name in of_inputs}
    return [with_any_inputs, widened | of_inputs] if of_inputs else [own]


def serves(kernel: Kernel, schema: Schema) -> bool:
    """A kernel without a last version is for its first version alone."""
    first, last = kernel.version_range
    return bool(first == schema.since_version or first < schema.since_version <= last < NO_END)


def loads(model: onnx.ModelProto) -> bool:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    except Exception:
        return False
    return True


def newest(is_taken: Callable[[int], bool], start: int) -> int | None:
    """The last version that is taken, or None if there is no end to them."""
    return next((version - 1 for version in range(start, 100) if not is_taken(version)), None)


def loads_versions(opsets: dict[str, int], ir_version: int = 8) -> bool:
    graph = onnx.parser.parse_graph("g (float[1] x) => (float[1] y) { y = Identity(x) }")
    imports = [helper.make_opsetid(domain, opset) for domain, opset in ({"": 13} | opsets).items()]
    return loads(helper.make_model(graph, opset_imports=imports, ir_version=ir_version))


def probed_inputs(schema: Schema) -> list[Any]:
    return list(schema.inputs[: max(schema.min_input, len(INPUT_SHAPES.get(schema.name, [])))])


def loads_node(schema: Schema, opset: int, chosen: dict[str, str]) -> bool:
    shapes = itertools.chain(INPUT_SHAPES.get(schema.name, []), itertools.repeat([2, 4, 4]))
    inputs = [
        helper.make_tensor_value_info(port.name, getattr(onnx.TensorProto, chosen[variable_of(port)].upper()), shape)
        for port, shape in zip(probed_inputs(schema), shapes, strict=False)
    ]
    outputs = [onnx.ValueInfoProto(name=f"out{index}") for index in range(max(schema.min_output, 1))]
    names = [[value.name for value in values] for values in (inputs, outputs)]
    node = helper.make_node(schema.name, names[0], names[1], **REQUIRED_ATTRIBUTES.get(schema.name, {}))
    graph = helper.make_graph([node], "g", inputs, outputs)
    return loads(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10))


def expanded_types(schema: Schema, opset: int, by_kernels: list[Types]) -> list[Types]:
    """The types for which the function's body loads. The variables are varied one at a time, and all together."""
    allowed = schema_types(schema)
    if any(attribute.type.name == "GRAPH" for attribute in schema.attributes.values()):
        return [allowed]  # its work is in its subgraph
    varied = dict.fromkeys(variable_of(port) for port in probed_inputs(schema))
    if not varied:
        return []
    usual = {name: next(t for t in ("float", "int64", *sorted(allowed[name])) if t in allowed[name]) for name in varied}

    def is_taken(chosen: dict[str, str]) -> bool:
        has_kernel = any(all(chosen[name] in types[name] for name in chosen) for types in by_kernels)
        return has_kernel or loads_node(schema, opset, chosen)

    found = {name: frozenset(t for t in allowed[name] if is_taken(usual | {name: t})) for name in varied}
    alternatives = [found] if all(found.values()) else []
    for shared in sorted(allowed[next(iter(varied))]):
        chosen = {name: shared if shared in allowed[name] else usual[name] for name in varied}
        if chosen != usual | {next(iter(varied)): shared} and is_taken(chosen):
            alternatives.append({name: frozenset([t]) for name, t in chosen.items()})
    return [allowed | types for types in alternatives if not any(contains(own, types) for own in by_kernels)]


def contains(outer: Types, inner: Types) -> bool:
    return all(inner[name] <= outer[name] for name in inner)


def merged(alternatives: list[Types]) -> list[Types]:
    """Joins those that differ in one variable, and drops those that another contains."""
    left = [types for types in alternatives if all(types.values())]
    for a, b in itertools.permutations(left, 2):
        if sum(a[name] != b[name] for name in a) <= 1 or contains(b, a):
            others = [types for types in left if types is not a and types is not b]
            return merged([*others, {name: a[name] | b[name] for name in a}])
    return left


def form_of(schema: Schema, types: Types) -> Form:
    """Of variadic values that may differ in type, a kernel is chosen by the first alone."""
    allowed = schema_types(schema)
    named: Types = {}

    def names(ports: list[Any]) -> Iterator[str]:
        for port in ports:
            name, is_variadic = variable_of(port), port.option.name == "Variadic"
            if is_variadic and not port.isHomogeneous and types[name] != allowed[name]:
                if name not in named:
                    named[name] = types[name]
                    yield name
                named["Further"] = allowed[name]
                yield "Further..."
            else:
                named[name] = types[name]
                yield name + "..." * is_variadic

    return Form(tuple(names(schema.inputs)), tuple(names(schema.outputs)), tuple(named.items()))


def operator_forms(versions: list[Schema], kernels: list[Kernel], last_opset: int) -> dict[Form, list[int]]:
    """Each form, with the opsets that have it."""
    name, domain = versions[0].name, versions[0].domain
    known: Schema = onnx.defs.get_schema(name) if domain == "" and onnx.defs.has(name) else None
    is_function = known.has_function or known.has_context_dependent_function if known else domain == "" and not kernels
    forms = defaultdict(list)
    for opset in range(versions[0].since_version, last_opset + 1):
        schema = [version for version in versions if version.since_version <= opset][-1]
        if schema.deprecated:
            continue
        alternatives = [types for kernel in kernels if serves(kernel, schema) for types in kernel_types(schema, kernel)]
        if is_function:
            alternatives += expanded_types(schema, opset, merged(alternatives))
        for types in sorted(merged(alternatives), key=lambda types: [sorted(listed) for listed in types.values()]):
            forms[form_of(schema, types)].append(opset)
    return forms


def members(word: str) -> set[str]:
    return set().union(*map(members, TYPE_SETS[word].split())) if word in TYPE_SETS else {word}


def types_text(types: frozenset[str]) -> str:
    left, words = set(types), []
    for container in ("{}", "seq({})", "optional({})", "optional(seq({}))"):
        for name in sorted(TYPE_SETS, key=lambda name: -len(members(name))):
            covered = {container.format(member) for member in members(name)}
            if covered <= left:
                left -= covered
                words.append(container.format(name))
    words += [f'"{name}"' if "," in name else name for name in sorted(left)]
    return words[0] if len(words) == 1 else f"[{', '.join(words)}]"


def form_lines(forms: dict[Form, list[int]], last_opset: int, condition: str | None) -> Iterator[str]:
    for form, opsets in forms.items():
        for _, run in itertools.groupby(enumerate(opsets), lambda pair: pair[1] - pair[0]):
            span = [opset for _, opset in run]
            first, last = span[0], "" if span[-1] == last_opset else span[-1]
            fields = [] if (first, last) == (1, "") else [f'opsets: "{first}:{last}"']
            fields += [f"inputs: [{', '.join(form.inputs)}]", f"outputs: [{', '.join(form.outputs)}]"]
            fields.append("types: {" + ", ".join(f"{name}: {types_text(types)}" for name, types in form.types) + "}")
            yield "    - {" + ", ".join(fields + ([f"require: {condition}"] if condition else [])) + "}\n"


def profile_text() -> str:
    schemas, kernels = defaultdict(list), defaultdict(list)
    for schema in sorted(native.get_all_operator_schema(), key=lambda schema: schema.since_version):
        schemas[schema.domain, schema.name].append(schema)
    for kernel in native.get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider":
            kernels[kernel.domain, kernel.op_name].append(kernel)
    domains = sorted({domain for domain, _ in kernels})
    limits = {}
    for domain in domains:
        limits[domain] = newest(lambda opset: loads_versions({domain: opset}), 1)  # noqa: B023

    names_by_forms = defaultdict(list)
    for (domain, name), versions in sorted(schemas.items()):
        if domain in domains and (domain, name) != ("", "Constant"):
            last = limits[domain] or versions[-1].since_version
            forms = operator_forms(versions, kernels[domain, name], last)
            lines = "".join(form_lines(forms, last, None if domain else CONDITIONS.get(name)))
            if lines:
                names_by_forms[lines].append(f"{domain}.{name}" if domain else name)

    ranges = ", ".join(f'{domain or "ai.onnx"}: "1:{last}"' for domain, last in limits.items() if last)
    head = f"""\
        # The CPU provider of ONNX Runtime {onnxruntime.__version__}. scripts/onnxruntime_target.py writes this file.
        ir_version: {newest(lambda version: loads_versions({}, version), 8)}
        opsets: {{{ranges}}}
        check_names: false
        type_sets:
        """
    sets = "".join(f"  {name}: [{', '.join(words.split())}]\n" for name, words in TYPE_SETS.items())
    operators = "".join(f"  {', '.join(names)}:\n{lines}" for lines, names in names_by_forms.items())
    return f"{textwrap.dedent(head)}{sets}operators:\n  Constant:  # becomes an initializer\n{operators}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=PROFILE)
    parser.parse_args().output.write_text(profile_text())
