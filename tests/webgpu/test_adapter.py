"""Choosing an adapter, its failures, and users' own kernels."""

import os
import shutil

import numpy as np
import pytest
from adapter import ODD, WEBGPU

from command import ROOT, onnxray, onnxray_json
from device_runs import normal
from installed_devices import needs_adapter
from resized_models import DECODER, DECODER_RUNS, IMAGE_RUNS, IMAGES

pytestmark = needs_adapter
DOUBLING = "g (float[2] x) => (y) { y = Add(x, x) }"


def test_an_adapter_is_chosen_by_a_flag_or_by_wgpus_variables(model_file):
    device = onnxray_json("devices", "--backend", "webgpu")["devices"][0]
    words, name = [model_file(DOUBLING), "-i", "x=1,2"], device["name"][1:6].upper()
    for wish in "0", device["kind"], name:
        assert WEBGPU.result(*words, "--device", wish, WGPU_ADAPTER_NAME="abacus") == [2, 4]
    api = device["properties"]["platform"].title()
    assert WEBGPU.result(*words, WGPU_ADAPTER_NAME=name, WGPU_BACKEND=f"dx12, {api}", WGPU_POWER_PREFERENCE="Low")
    for variable in "WGPU_ADAPTER_NAME", "WGPU_BACKEND", "WGPU_POWER_PREFERENCE":
        assert '"abacus"' in WEBGPU.run(*words, status=1, **{variable: "abacus"}).stderr


def test_adapters_are_listed_without_an_opencl_device(tmp_path):
    name = onnxray_json("devices", "--backend", "webgpu")["devices"][0]["name"]
    done = onnxray("devices", env=os.environ | {"OCL_ICD_VENDORS": str(tmp_path)})
    assert f"With --backend webgpu\n0: {name}" in done.stdout and "warning" in done.stderr


def test_without_an_adapter_it_says_what_to_install(tmp_path):
    hidden = os.environ | {"VK_ICD_FILENAMES": str(tmp_path / "none.json")}
    assert "mesa-vulkan-drivers" in onnxray("devices", "--backend", "webgpu", status=1, env=hidden).stderr


@pytest.mark.parametrize(("model", "runs"), [(DECODER, DECODER_RUNS), (IMAGES, IMAGE_RUNS)], ids=["decoder", "images"])
def test_other_sizes_compile_nothing(model_file, tmp_path, model, runs):
    files = [tmp_path / f"inputs{number}.npz" for number in range(len(runs))]
    for file, shapes in zip(files, runs, strict=True):
        np.savez(file, **{name: normal(*shape) for name, shape in shapes.items()})
    counts = [
        WEBGPU.assert_like_reference(model_file(model), "--inputs", file, **ODD, ODD_LOG="1").stderr.count("compiled\n")
        for file in files
    ]
    assert counts[0] > 0 and counts == counts[:1] * len(runs)


@pytest.mark.parametrize("rows", [100, 1000])
def test_too_little_memory_is_an_error(model_file, rows):
    model = model_file(f"g (float[{rows},1] a, float[1,1000] b) => (y) {{ y = Add(a, b) }}")
    message = WEBGPU.run(model, status=1, **ODD, ODD_MEMORY="100000").stderr
    assert ("has no room for 3.8 MiB more" if rows == 1000 else "a new one gets a new device") in message


@pytest.mark.parametrize("moment", range(1, 7))
def test_a_lost_device_is_an_error(model_file, moment):
    message = WEBGPU.run(model_file(DOUBLING), status=1, **ODD, ODD_LOSS=str(moment)).stderr
    assert "a new one gets a new device" in message


def test_an_operator_file_runs_and_reports_compile_errors(model_file, tmp_path):
    folder = shutil.copytree(ROOT / "examples/scaled_linear", tmp_path / "example")
    (folder / "only.yaml").write_text("operators: [operator.yaml]")
    text = "g (float[1,2] x, float[2,1] w, float[1] b) => (y) { y = com.example.ScaledLinear <scale = 2.0> (x, w, b) }"
    words = [model_file(text), "--pipeline", folder / "only.yaml", "-i", "x=1,2", "-i", "w=3,4", "-i", "b=5"]
    assert WEBGPU.result(*words) == WEBGPU.result(*words, "--precision", "fp16") == [[32]]
    source = folder / "scaled_linear.wgsl"
    kernel = source.read_text() + "// café"
    for encoding in "utf-8-sig", "utf-16":
        source.write_text(kernel, encoding, newline="\r\n")
        assert WEBGPU.result(*words) == [[32]]
    source.write_text(kernel, "latin-1")
    assert source.name in WEBGPU.run(*words, status=1).stderr
    source.write_text("\n\nfn scaled_linear(id: vec3<i32>, scale: f32, k: i32, m: i32) { Y[0] = misspelt; }")
    message = WEBGPU.run(*words, status=1).stderr
    assert str(source) in message and ":3:" in message and "misspelt" in message


def test_a_users_kernel_gets_int64_only_where_it_fits(model_file, tmp_path):
    (tmp_path / "only.yaml").write_text("operators: [step.yaml]")
    (tmp_path / "step.yaml").write_text("""{domain: vendor, name: Step, inputs: {x: 'T[n]', more: 'T[n]?'},
        outputs: {y: 'T[n]', odd: 'bool[n]'},
        wgsl: {source: step.wgsl, kernel: take_step, global: [n], arguments: [x, more, shape(x), y, odd]}}""")
    (tmp_path / "step.wgsl").write_text("""fn take_step(id: vec3<i32>) {
        y[id.x] = x[id.x] - T(shape_of_x[0]) + select(0, T(more[id.x]), has_more);
        odd[id.x] = u32(x[id.x] & 1) * 256u; }""")
    words = [model_file("g (int64[2] x) => (y, odd) { y, odd = vendor.Step(x) }"), "--pipeline", tmp_path / "only.yaml"]
    assert WEBGPU.result(*words, "-i", "x=-2147483646,7") == [-2147483648, 5]
    assert WEBGPU.result(*words, "-i", "x=2,7", "--only", "odd") == [False, True]
    assert "does not fit the 32 bits" in WEBGPU.run(*words, "-i", "x=1,4294967296", status=1).stderr
