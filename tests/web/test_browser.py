"""The static page, and the package in a Web Worker, in headless Chromium."""

import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from web_models import drop, launch, random_weights, save_chain, save_huge, settle

from command import ROOT, onnxray, run_program
from sample_models import FIVE_ANALYSES, ODD_NAME_PRINTED, PATCHES, save_odd_names


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(playwright):
    return launch(playwright)


@pytest.fixture
def open_page(web_build, serve):
    """open_page(browser) gives the page. It must raise no error, and ask only for its own files."""
    address = serve(web_build / "page")
    problems, contexts = [], []

    def check_request(request):
        if request.method != "GET" or not (web_build / "page" / request.url.removeprefix(address)).exists():
            problems.append(request.url)

    def start(browser):
        contexts.append(browser.new_context(viewport={"width": 1400, "height": 1100}))
        contexts[-1].on("request", check_request)
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.goto(address)
        return page

    yield start
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def page(open_page, browser):
    return open_page(browser)


def download(page, label):
    with page.expect_download(timeout=120_000) as started:
        page.get_by_role("button", name=label, exact=True).click()
    return started.value.path().read_bytes()


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_the_corpus_gives_the_commands_json(page, corpus):
    paths = sorted(corpus.glob("models/*/model.onnx"))
    assert paths
    for path in paths:
        assert drop(page, path) == "" and page.locator(".node").count() > 0, path
        native = onnxray("analyze", path.name, "--json", cwd=path.parent).stdout
        assert download(page, "Analyses").decode() == native, path


def test_a_changed_dimension_reaches_the_plan_and_the_downloads(page, model_file, tmp_path):
    path = model_file(PATCHES)
    drop(page, path)
    page.get_by_role("spinbutton", name="batch").fill("5")
    page.get_by_role("spinbutton", name="height").fill("40")
    assert "float[5, 10, 24]" in texts(page, ".shape")
    onnxray("analyze", path, "-o", tmp_path / "native.onnx")
    assert download(page, "Annotated model") == (tmp_path / "native.onnx").read_bytes()

    assert settle(page, lambda: page.click("#replan")) == ""
    assert "as planned for batch = 5, height = 40" in page.inner_text("#arena-caption")
    page.check("#bind")
    onnxray("prepare", path, "-o", tmp_path / "native.onnx", "--dim", "batch=5", "--dim", "height=40")
    assert download(page, "Prepared model") == (tmp_path / "native.onnx").read_bytes()
    assert json.loads(download(page, "Plan"))["arena_bytes"] == 4 * (5 * 40 * 6) * 4

    page.get_by_role("spinbutton", name="height").fill("41")
    assert '"fold"' in settle(page, lambda: page.click("#replan"))
    assert page.is_visible("#arena")


def test_a_model_of_6_gib_opens_and_its_data_can_follow(page, tmp_path):
    model, data = save_huge(tmp_path)

    def output_type():
        return page.evaluate("typeText(values.findIndex(value => value?.name === 'y'), false)")

    assert "External data is missing: weights.bin" in drop(page, model)
    assert "32" not in output_type()
    assert drop(page, data) == ""
    assert output_type() == "float[batch, 32, 128]"
    for command, label in [("analyze", "Annotated model"), ("prepare", "Prepared model")]:
        onnxray(command, model, "-o", tmp_path / "native.onnx")
        assert download(page, label) == (tmp_path / "native.onnx").read_bytes()


def test_a_folder_with_two_models(page, tmp_path):
    (tmp_path / "hub/onnx/data").mkdir(parents=True)
    shutil.copy(FIVE_ANALYSES, tmp_path / "hub/a.onnx")
    save_chain(tmp_path / "hub/onnx/b.onnx", random_weights(1, 64), save_as_external_data=True, location="data/w")
    assert drop(page, tmp_path / "hub") == ""
    assert texts(page, "#models option") == ["hub/a.onnx", "hub/onnx/b.onnx"]
    assert settle(page, lambda: page.select_option("#models", index=1)) == ""
    assert texts(page, ".node text") == ["MatMul"]


def test_a_file_that_is_no_model_gives_a_message_and_the_next_works(page, tmp_path):
    drop(page, FIVE_ANALYSES)
    for name, content in [
        ("-notes.txt", b"<html>"),
        ("empty.onnx", b""),
        ("cut.onnx", FIVE_ANALYSES.read_bytes()[:99]),
    ]:
        (tmp_path / name).write_bytes(content)
        native = onnxray("analyze", "--", name, cwd=tmp_path, status=1).stderr
        assert f"error: {drop(page, tmp_path / name)}\n" == native
        assert not page.is_visible("#viewport")
    assert settle(page, lambda: page.set_input_files("#picker", FIVE_ANALYSES)) == ""
    assert texts(page, ".node text") == ["Mul", "Add", "Relu", "Reshape"]


def test_too_little_memory_gives_a_message_and_the_next_works(playwright, open_page, tmp_path):
    page = open_page(launch(playwright, "--js-flags=--wasm-max-mem-pages=1024"))  # 64 MiB
    assert "memory" in drop(page, save_chain(tmp_path / "large.onnx", [np.ones((4096, 4096), np.float32)]))
    assert drop(page, FIVE_ANALYSES) == ""
    assert page.locator(".node").count() == 4


def test_odd_names_stay_text(page, tmp_path):
    name = "<img id=odd src=x> é.onnx"
    assert drop(page, save_odd_names(tmp_path / name)) == ""
    assert page.text_content("#title") == name
    assert texts(page, "#dims code") == [ODD_NAME_PRINTED]
    (tmp_path / name).write_text("no model")
    assert drop(page, tmp_path / name).startswith(name)
    assert page.locator("#odd").count() == 0


def test_work_can_be_cancelled(page):
    page.context.route("**/worker.js", lambda route: route.fulfill(body="", content_type="text/javascript"))
    page.reload()  # with a worker that never answers
    page.set_input_files("#picker", FIVE_ANALYSES)
    assert page.is_visible("#progress") and "Analyzing model.onnx" in page.inner_text("#status")
    page.context.unroute("**/worker.js")
    page.get_by_role("button", name="Cancel").click()
    assert not page.is_visible("#status")
    assert drop(page, FIVE_ANALYSES) == ""


ASK_WORKER = """script => new Promise((resolve, reject) => Object.assign(
        new Worker(script, {type: 'module'}), {onmessage: ({data}) => resolve(data), onerror: reject})
    .postMessage({X: {shape: [3, 4], data: new Float32Array(12).fill(-99)}}))"""


def test_the_package_works_in_a_worker(project, serve, browser):
    shutil.copy(FIVE_ANALYSES, project)
    (project / "worker.js").write_text(
        """import {analyze} from './node_modules/onnxray/index.js';
           postMessage((await analyze(await (await fetch('model.onnx')).blob())).values.Z.type);"""
    )
    page = browser.new_page()
    page.goto(serve(project))
    assert page.evaluate(ASK_WORKER, "worker.js") == "float[3, 4]"


def test_the_example_of_a_bundled_worker(project, serve, browser):
    shutil.copy(ROOT / "examples/web/worker.js", project)
    run_program(*(project / "worker.js").read_text().splitlines()[1].split()[2:], cwd=project)
    shutil.copy(FIVE_ANALYSES, project / "public")
    page = browser.new_page()
    page.goto(serve(project))
    answer = page.evaluate(ASK_WORKER, "public/worker.js")["outputs"]["Z"]
    assert (answer["shape"], list(answer["data"])) == ([3, 4], [0] * 12)

    (code,) = project.glob("public/*.wasm")
    code.write_text("<!doctype html>")  # as a development server answers
    page = browser.new_page()
    page.goto(serve(project))
    assert "to load()" in page.evaluate(ASK_WORKER, "public/worker.js")["error"]


def test_dependence_a_diff_and_a_part(page, model_file, tmp_path):
    path = model_file("g (float[n, 4] x) => (y) { a = Relu(x) b = Exp(a) y = Neg(b) }")
    drop(page, path)
    assert settle(page, lambda: page.click("#depends")) == ""
    assert texts(page, "#dependence li") == onnxray("depends", path).stdout.splitlines()

    original = model_file("g (float[n, 4] x) => (y) { a = Relu(x) b = Sin(a) y = Neg(b) }")
    assert settle(page, lambda: page.set_input_files("#original-picker", original)) == ""
    assert texts(page, "#verdict") == ["differs"] and texts(page, "#diff a") == ["Exp #1"]

    page.fill("#cut-from", "a")
    page.fill("#cut-to", "b")
    onnxray("extract", path, "--from", "a", "--to", "b", "-o", tmp_path / "native.onnx")
    assert download(page, "Part of the model") == (tmp_path / "native.onnx").read_bytes()
