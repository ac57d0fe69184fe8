"""The webgpu backend over Chromium's WebGPU. Its WGSL compiler is another than wgpu's, and stricter."""

import shutil

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from PIL import Image
from playwright.sync_api import sync_playwright
from web_models import drop, launch, settle

import layer_trials
import operator_trials
from command import ROOT, onnxray
from run_files import load_array
from text_model import parse_model
from trials import Dice, build, is_close, run_words

# Keeps the devices that the package asks for, so that a test can take them away.
SPY = """const request = GPUAdapter.prototype.requestDevice;
    globalThis.devices = [];
    GPUAdapter.prototype.requestDevice = async function(...given) {
      devices.push(await request.apply(this, given));
      return devices.at(-1);
    };"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright, "--enable-unsafe-webgpu")


@pytest.fixture
def visit(browser):
    context = browser.new_context(viewport={"width": 1400, "height": 1100})
    problems = []

    def open_page(address):
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.add_init_script(SPY)
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert problems == []


@pytest.fixture
def script(web_build, serve, visit, tmp_path):
    """script(body, **names) runs the body of an async function in a page that is served from tmp_path."""
    (tmp_path / "onnxray").symlink_to(web_build / "package")
    page = visit(serve(tmp_path))
    return lambda body, **names: page.evaluate(
        f"""async ({{{", ".join(names)}}}) => {{
          const onnxray = await import('./onnxray/index.js');
          const bytes = async path => new Uint8Array(await (await fetch(path)).arrayBuffer());
          const failure = promise => promise.then(() => null, error => `${{error.name}}: ${{error.message}}`);
          {body} }}""",
        names,
    )


def outputs_in_browser(script, model, data, *words):
    """The paths are relative to the page."""
    written = script(
        """const files = Object.fromEntries(await Promise.all(paths.map(async path => [path, await bytes(path)])));
           const line = ['run', paths[0], '--backend', 'webgpu', '--outputs=.', ...words];
           const done = await onnxray.command(line, {files});
           if (done.status !== 0) throw new Error(done.stderr);
           return Object.fromEntries(Object.entries(done.files).map(([name, own]) => [name, own.toHex()]));""",
        paths=[model, *data],
        words=[f"--inputs={data[0].rpartition('/')[0]}", *words],
    )
    files = [written[f"output_{number}.pb"] for number in range(len(written))]
    return [numpy_helper.to_array(onnx.load_tensor_from_string(bytes.fromhex(file))) for file in files]


def assert_like_stored(script, tmp_path, case, data, *words, tolerance=1e-3):
    (tmp_path / case.name).symlink_to(case)
    inputs = [f"{case.name}/{path.relative_to(case)}" for path in data.glob("input_*.pb")]
    found = outputs_in_browser(script, f"{case.name}/model.onnx", inputs, *words)
    assert len(found) == len(list(data.glob("output_*.pb")))
    for number, array in enumerate(found):
        expected = load_array(data / f"output_{number}.pb")
        is_exact = expected.dtype.kind in "iub"
        assert np.array_equal(array, expected) if is_exact else is_close(array, expected, tolerance), (case, number)


FAMILIES = [operator_trials.movement, operator_trials.indexing, operator_trials.lines, operator_trials.normalizations]
FAMILIES += [operator_trials.windows, operator_trials.attention, operator_trials.quantization, operator_trials.fused]
FAMILIES += [layer_trials.products, layer_trials.convolutions, layer_trials.elements]


@pytest.mark.parametrize("family", [*FAMILIES, lambda dice: layer_trials.integer_layers(dice, 2)])
def test_kernels_agree_with_the_reference(script, tmp_path, tmp_path_factory, family):
    case = tmp_path_factory.mktemp("case")
    onnxray(*run_words(case, *build(list(family(Dice(11))), 24)[:2]))
    assert_like_stored(script, tmp_path, case, case, "--fallback")


@pytest.mark.parametrize("name", ["bert_dynamo", "bert_script", "bert_fused", "llama_int4", "mobilenet_dynamo"])
def test_models_give_onnx_runtimes_outputs_without_fallback(script, tmp_path, corpus, name):
    case = corpus / "models" / name
    assert_like_stored(script, tmp_path, case, case / "test_data_set_1")


def test_runs_are_promises_and_take_turns(script, model_file):
    found = script(
        """const session = await onnxray.Session.fromBytes(await bytes(model), {backend: 'webgpu'});
           const divisor = new BigInt64Array(1), a = {shape: [1], data: BigInt64Array.of(2n ** 40n)}, runs = [];
           for (const number of [1n, 0n, -4n]) {
             divisor[0] = number;
             runs.push(session.run({a, b: {shape: [1], data: divisor}}));
           }
           const results = runs.map(run => run.then(({y}) => String(y.data), error => error.message));
           await session.close();
           return [...await Promise.all(results), await failure((async () => session.run({}))())];""",
        model=model_file("g (int64[n] a, int64[n] b) => (y) { y = Div(a, b) }").name,
    )
    zero, closed = "node 0 (Div): an integer divisor must not be 0", "OnnxrayError: the session is closed"
    assert found == [str(2**40), zero, str(-(2**38)), closed]


def test_a_lost_device_is_an_error_and_a_new_session_works(script, model_file):
    *errors, doubled = script(
        """const open = async () => onnxray.Session.fromBytes(await bytes(model), {backend: 'webgpu'});
           const x = {shape: [2], data: Float32Array.of(1, 2)};
           const session = await open();
           await session.run({x});
           devices[0].destroy();
           const errors = [await failure(session.run({x})), await failure(session.run({x}))];
           await session.close();
           return [...errors, [...(await (await open()).run({x})).y.data]];""",
        model=model_file("g (float[2] x) => (y) { y = Add(x, x) }").name,
    )
    assert doubled == [2, 4]
    assert all(error.startswith("OnnxrayError") and "was lost" in error for error in errors), errors


def test_too_little_memory_is_an_error_and_the_session_goes_on(script, model_file):
    error, small = script(
        """const session = await onnxray.Session.fromBytes(await bytes(model), {backend: 'webgpu'});
           const run = n => session.run({a: {shape: [n, 1], data: new Float32Array(n).fill(3)}});
           return [await failure(run(40000)), [...(await run(1)).y.data]];""",
        model=model_file("g (float[n,1] a) => (y) { b = Transpose(a) y = Add(a, b) }").name,
    )
    assert "out of device memory" in error and small == [6]


def test_a_users_kernel_runs(script, model_file, tmp_path):
    names = ["operator.yaml", "scaled_linear.wgsl", "scaled_linear.cl"]
    for name in names:
        shutil.copy(ROOT / "examples/scaled_linear" / name, tmp_path)
    text = """g (float[1,2] x) => (y) <float[2,1] w = {3, 4}, float[1] b = {5}> {
        y = com.example.ScaledLinear <scale = 2.0> (x, w, b) }"""
    assert [32] == script(
        """const files = Object.fromEntries(await Promise.all(names.map(async name => [name, await bytes(name)])));
           const options = {backend: 'webgpu', pipeline: 'operators: [operator.yaml]', files};
           const session = await onnxray.Session.fromBytes(await bytes(model), options);
           return [...(await session.run({x: {shape: [1, 2], data: Float32Array.of(1, 2)}})).y.data];""",
        model=model_file(text).name,
        names=names,
    )


def test_without_webgpu_it_says_so(node, model_file):
    path = model_file("g (float[2] x) => (y) { y = Add(x, x) }")
    assert "there is no WebGPU" in node(
        "return failure(() => onnxray.Session.fromBytes(p, {backend: 'webgpu'}));", p=path
    )


@pytest.fixture
def classifier(model_file, tmp_path):
    """A model that tells a picture's main colour, its labels, and a green picture."""
    text = "g (float[1,3,224,224] x) => (y) { c = Conv(x, w) p = GlobalAveragePool(c) y = Flatten(p) }"
    (tmp_path / "labels.txt").write_text("red\n<b>green</b>\nblue\n")
    Image.new("RGB", (300, 260), (90, 200, 20)).save(tmp_path / "picture.png")
    model = model_file(parse_model(text, w=np.eye(3, dtype=np.float32).reshape(3, 3, 1, 1)))
    return model, tmp_path / "labels.txt", tmp_path / "picture.png"


@pytest.mark.parametrize("backend", ["cpu", "webgpu"])
def test_the_page_runs_a_model_on_a_picture_or_on_numbers(web_build, serve, visit, classifier, model_file, backend):
    model, labels, picture = classifier
    page = visit(serve(web_build / "page"))

    def run():
        page.select_option("#backend", backend)
        return settle(page, lambda: page.click("#run > button")) or page.text_content("#results")

    drop(page, model)
    settle(page, lambda: page.click("#set-up-run"))
    page.set_input_files("#run-inputs [type=file]", picture)
    page.set_input_files("#class-names", labels)
    assert "how the model wants its colours normalized" in run()
    page.select_option("#normalize", "0:1")
    expected = onnxray("run", model, "-i", picture, "--normalize", "0:1", "--labels", labels).stdout
    assert run().endswith(expected) and expected.startswith("<b>green</b>")

    drop(page, model_file("g (float[3] x) => (y) { y = Mul(x, x) }"))
    settle(page, lambda: page.click("#set-up-run"))
    page.fill("#run-inputs input:not([type])", "1, -2, 3")
    assert "1, 4, 9" in run()


def test_the_example_classifies_a_picture(web_build, serve, visit, classifier, tmp_path):
    folder = shutil.copytree(ROOT / "examples/web/classify", tmp_path / "site")
    (folder / "onnxray").symlink_to(web_build / "package")
    page = visit(serve(folder))
    for name, path in zip(["model", "labels", "picture"], classifier, strict=True):
        page.set_input_files(f"#{name}", path)
    page.wait_for_selector("#result:has-text('green')", timeout=120_000)
    assert page.text_content("#result").splitlines()[0] == f"{(200 / 255 - 0.456) / 0.224:.2f}  <b>green</b>"
