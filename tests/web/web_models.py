"""Models with large weights, and a browser."""

import shutil

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from text_model import parse_model

GIB = 1 << 30


def launch(playwright, *arguments):
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)


def chain(weights):
    width = weights[0].dims[0]
    steps = " ".join(f"x{i + 1} = MatMul(x{i}, {weight.name})" for i, weight in enumerate(weights))
    model = parse_model(f"g (float[batch, {width}] x0) => (float[batch, {width}] x{len(weights)}) {{ {steps} }}")
    model.graph.initializer.extend(weights)
    return model


def external(name, element_type, dims, offset, length):
    tensor = TensorProto(name=name, data_type=element_type, dims=dims, data_location=TensorProto.EXTERNAL)
    for key, value in {"location": "weights.bin", "offset": offset, "length": length}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def save_huge(folder):
    """A model beside 6 GiB of weights, in a sparse file. Its output's shape, [batch, 32, 128], is at the very end."""
    size = 4 * 4096 * 4096
    model = chain([external(f"w{i}", TensorProto.FLOAT, [4096, 4096], i * size, size) for i in range(96)])
    model.graph.initializer.append(external("target", TensorProto.INT64, [3], 6 * GIB, 24))
    model.graph.node.append(helper.make_node("Reshape", ["x96", "target"], ["y"]))
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", TensorProto.FLOAT, None))
    (folder / "huge.onnx").write_bytes(model.SerializeToString())
    with open(folder / "weights.bin", "wb") as data:
        for i in range(96):  # no two weights are equal
            data.seek(i * size)
            data.write(np.float32(i).tobytes())
        data.seek(6 * GIB)
        data.write(np.array([0, 32, 128], np.int64).tobytes())
    return folder / "huge.onnx", folder / "weights.bin"


def random_weights(count, width):
    random = np.random.default_rng(0)
    return [random.standard_normal((width, width), np.float32) for _ in range(count)]


def save_chain(path, arrays, **options):
    onnx.save(chain([numpy_helper.from_array(array, f"w{i}") for i, array in enumerate(arrays)]), path, **options)
    return path


def settle(page, action):
    """Does it, waits for the work that it starts, and gives the page's message."""
    page.evaluate("delete document.body.dataset.status")
    action()
    page.wait_for_selector("body[data-status]:not([data-status=busy])", timeout=120_000)
    return page.text_content("#message")


def drop(page, *paths):
    """As from a file manager."""
    event = {"x": 600, "y": 400, "data": {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}}
    tools = page.context.new_cdp_session(page)
    kinds = ("dragEnter", "dragOver", "drop")
    return settle(page, lambda: [tools.send("Input.dispatchDragEvent", {"type": kind, **event}) for kind in kinds])
