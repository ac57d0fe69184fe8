"""The report, in headless Chromium."""

import itertools
import random
import shutil

import numpy as np
import onnx
import pytest
from playwright.sync_api import sync_playwright

from command import onnxray, onnxray_json, refusal
from sample_models import BRANCHES, FIVE_ANALYSES, ODD_NAME_PRINTED, PATCHES, save_odd_names
from text_model import parse_model


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def report(browser, tmp_path):
    """report(path, *words) opens the model's report. The page must raise no error and ask for nothing."""
    problems = []
    context = browser.new_context(viewport={"width": 1400, "height": 1100}, offline=True)

    def show(path, *words, **options):
        file = tmp_path / "report.html"
        onnxray("report", path, "-o", file, *words, **options)
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url == file.as_uri() or problems.append(request.url))
        page.goto(file.as_uri())
        assert page.get_attribute("body", "data-ready"), problems
        return page

    yield show
    context.close()
    assert problems == []


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def peak(page):
    return int(page.get_attribute("#peak", "title").split()[0])


def test_shape_arithmetic_is_folded_until_asked_for(report):
    page = report(FIVE_ANALYSES)
    assert texts(page, ".node text") == ["Mul", "Add", "Relu", "Reshape"]
    page.check("#unfold")
    assert texts(page, ".node text") == ["Constant", "Mul", "Add", "Relu", "Shape", "Reshape"]
    assert "int64[2]" in texts(page, ".shape")

    def set_apart(colouring):
        page.select_option("#colour", colouring)
        fills = page.eval_on_selector_all(".node rect", "all => all.map(rect => getComputedStyle(rect).fill)")
        return [name for name, fill in zip(texts(page, ".node text"), fills, strict=True) if fill != fills[2]]

    assert set_apart("tag") == ["Shape"]
    assert set_apart("constant") == ["Constant", "Mul"]
    assert set_apart("inPlace") == ["Relu", "Reshape"]


def test_the_total_says_what_it_leaves_out(report, model_file):
    entries = texts(report(model_file("g (int64[1] size) => (Y) { Y = ConstantOfShape(size) }")), "#total dd")
    assert entries[0].startswith("more than ") and "ConstantOfShape" in entries[1]


def test_a_dimension_changes_shapes_requirements_and_live_bytes(report, model_file):
    path = model_file(PATCHES)
    page = report(path, "--dim", "height=8")
    assert "float[batch, height // 4, 24]" in texts(page, ".shape")
    assert "height % 4 == 0" in texts(page, "#requirements .met")
    assert peak(page) == 4 * (8 * 6) * 4  # two tensors of X's size, and their concatenation

    page.get_by_role("spinbutton", name="batch").fill("5")
    page.get_by_role("spinbutton", name="height").fill("40")
    assert "float[5, 10, 24]" in texts(page, ".shape")
    assert peak(page) == 4 * (5 * 40 * 6) * 4
    assert peak(page) == onnxray_json("plan", path, "--dim", "batch=5", "--dim", "height=40")["arena_bytes"]

    page.get_by_role("spinbutton", name="height").fill("41")
    assert texts(page, "#requirements .broken") == ["height % 4 == 0"]


def test_formulas_follow_python(report):
    page = report(FIVE_ANALYSES)
    for code in ["(d0 - 20) // 3", "(d0 - 20) % 3", "-d0 + 2*d1*d1 - 1", "min(d0, max(d1, 4)) - -3", "d0 // d1 // 2"]:
        assert page.evaluate("code => Number(evaluateCode(code, [7, 3]))", code) == eval(code, {"d0": 7, "d1": 3})


def test_the_starting_sizes_meet_the_requirements(report, model_file):
    page = report(model_file(PATCHES.replace("24", "30")))
    assert "height % 5 == 0" in texts(page, "#requirements .met")
    assert page.is_visible("#arena")


def test_sizes_that_the_model_refuses_are_an_error(model_file, tmp_path):
    assert '"fold"' in refusal("report", model_file(PATCHES), "-o", tmp_path / "out.html", "--dim", "height=6")


def test_search_reaches_the_far_end_of_a_long_graph(report, model_file):
    chain = " ".join(f"v{i + 1} = Add(v{i}, v0)" for i in range(700))
    page = report(model_file(f"g (float[n] v0) => (Y) {{ {chain} [needle] Y = LeakyRelu <alpha = 0.5> (v700) }}"))
    assert page.locator(".node").count() < 200
    page.fill("#search", "NEEDLE")
    page.press("#search", "Enter")
    assert texts(page, ".chosen text") == ["LeakyRelu"]
    assert 0 < page.locator(".box.chosen").bounding_box()["y"] < 1100
    assert "v700" in page.inner_text("#panel") and "0.5" in page.inner_text("#panel")

    width = page.locator(".box.chosen").bounding_box()["width"]
    page.click("#zoom-in")
    assert page.locator(".box.chosen").bounding_box()["width"] > 1.2 * width


def test_a_click_shows_a_node_inside_a_subgraph(report, model_file):
    page = report(model_file(BRANCHES))
    page.locator(".node.nested", has_text="Neg").click()
    assert texts(page, "#panel h3") == ["Neg"]
    assert texts(page, "#panel a") == ["If #0", "X", "b"]


def test_light_and_dark(report):
    page = report(FIVE_ANALYSES)
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    page.reload()
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
    page.click("#theme")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == light


def test_odd_names_stay_text(report, tmp_path):
    page = report(save_odd_names(tmp_path / "odd.onnx"))
    page.locator(".node", has_text="Relu").click()
    assert texts(page, "#panel a") == ["in\\xff", ODD_NAME_PRINTED]
    assert texts(page, "#dims code") == [ODD_NAME_PRINTED]
    assert page.locator("#odd").count() == 0


def test_boxes_keep_apart_and_lines_run_down(report, model_file):
    choose = random.Random(0).choice
    steps = " ".join(f"v{i} = Add(v{choose(range(i))}, v{choose(range(i)[-3:])})" for i in range(1, 300))
    page = report(model_file(f"g (float[n] v0) => (v299) {{ {steps} }}"))
    bands = page.evaluate("content.whole.bands")
    boxes = [box[3:] for band in bands for box in band["boxes"]]
    assert len(bands) > 1 and len(boxes) > 300
    for (x, y, width, height), (x2, y2, width2, height2) in itertools.combinations(boxes, 2):
        assert 2 * abs(x - x2) >= width + width2 or 2 * abs(y - y2) >= height + height2
    assert all(curve[1] < curve[-1] for band in bands for _, curve, *_ in band["edges"])


def test_missing_external_data_is_named(report, tmp_path):
    model = onnx.load(FIVE_ANALYSES)
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(np.ones(4, np.float32), "W"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    assert texts(report(tmp_path / "m.onnx"), "#warnings li") == []
    (tmp_path / "w.bin").unlink()
    assert '"w.bin" is missing' in report(tmp_path / "m.onnx").inner_text("#warnings")


def test_a_model_without_nodes(report, model_file):
    assert texts(report(model_file("g (float[n] X) => (X) {}")), ".box text") == ["X", "X"]


def decoder(layers, last="Relu"):
    """Each layer has a weight and a cache of its own, and reads one mask."""
    ports = ["".join(f", float[n, 4] {name}{i}" for i in range(layers)) for name in ("past", "present")]
    mask = " ".join(f"m{i + 1} = Sin(m{i})" for i in range(7))
    body = " ".join(
        f"p{i} = MatMul(h{i}, w{i}) present{i} = Add(p{i}, past{i}) q{i} = Mul(present{i}, m7) "
        f"t{i} = Tanh(q{i}) h{i + 1} = Add(t{i}, h{i})"
        for i in range(layers)
    )
    model = parse_model(
        f"g (float[n, 4] x, float[n, 4] m0{ports[0]}) => (float[n, 4] y{ports[1]}) "
        f"{{ {mask} h0 = Exp(x) {body} y = {last}(h{layers}) }}"
    )
    weights = np.random.default_rng(1).normal(size=(layers, 4, 4)).astype(np.float32)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(weight, f"w{i}") for i, weight in enumerate(weights))
    return model


def test_repeated_layers_are_one_box_that_opens(report, model_file):
    page = report(model_file(decoder(12)))
    assert sorted(texts(page, ".group text")) == ["12 inputs", "12 outputs", "12 × layer", "7 nodes for all layers"]
    assert texts(page, ".node text") == ["Exp", "Relu"]
    page.locator(".group", has_text="× layer").click()
    assert texts(page, ".chosen text") == ["MatMul"] and texts(page, ".group") == []
    page.check("#stack")
    page.fill("#search", "q7")
    assert texts(page, ".found text") == ["12 × layer"]
    page.press("#search", "Enter")
    assert texts(page, ".chosen text") == ["Mul"] and "present7" in page.inner_text("#panel")


def test_a_small_graph_starts_open(report, model_file):
    page = report(model_file(decoder(3)))
    assert texts(page, ".group") == [] and texts(page, ".node text").count("MatMul") == 3


def test_the_cost_follows_a_dimension(report, model_file):
    page = report(model_file(decoder(3)), "--dim", "n=2")
    assert texts(page, "#cost dd")[0] == str(3 * 2 * 4 * 4)
    page.get_by_role("spinbutton", name="n").fill("1000")
    assert texts(page, "#cost dd")[0] == texts(page, "#macs-caption b")[0] == "48 k"


def test_a_diff_leads_to_the_node_that_differs(report, model_file, tmp_path):
    original = model_file(decoder(3))
    assert texts(report(original, "--against", original), "#verdict") == ["equal"]
    page = report(model_file(decoder(3, last="Neg")), "--against", original)
    assert texts(page, "#verdict") == ["differs"]
    page.locator("#diff a").first.click()
    assert texts(page, ".chosen text") == ["Neg"]
    fills = page.eval_on_selector_all(".node", "all => all.map(box => box.style.getPropertyValue('--fill'))")
    assert fills == ["var(--green)"] * (len(fills) - 1) + ["var(--red)"]

    other = shutil.copy(original, tmp_path / "original")
    assert "names a model" in onnxray("report", original, "--against", other, "-o", other, status=2).stderr
