"""How an image becomes the numbers that its model wants."""

import json
import zlib

import numpy as np
import onnx
import pytest
from PIL import ExifTags, Image, ImageOps

from command import onnxray, onnxray_json, refusal
from text_model import parse_model

COLOURS = np.random.default_rng(0).integers(0, 256, (2, 5, 3), np.uint8)
MEAN, STD = [0.1, 0.2, 0.3], [0.5, 0.25, 0.125]
HWC = "float[h, w, 3]"


@pytest.fixture
def words(tmp_path):
    """The command for a model that gives back its input."""

    def make(kind=HWC, image=None, name="x.png", config=None, metadata=None, folder=".", **options):
        model = parse_model(f"g ({kind} x) => (y) {{ y = Identity(x) }}")
        onnx.helper.set_model_props(model, metadata or {})
        (tmp_path / folder).mkdir(exist_ok=True)
        onnx.save(model, tmp_path / folder / "m.onnx")
        Image.fromarray(COLOURS if image is None else image).save(tmp_path / name, **options)
        if config is not None:
            (tmp_path / "preprocessor_config.json").write_text(json.dumps(config), "utf-8-sig")
        return ["run", tmp_path / folder / "m.onnx", "-i", tmp_path / name]

    return make


def given(words, *more):
    return np.array(onnxray_json(*words, *more)["outputs"][0]["data"])


@pytest.mark.parametrize("config", [None, {}, {"do_normalize": True}, {"do_normalize": False, "sampling_rate": 8000}])
def test_colours_are_never_normalized_by_a_guess(words, config):
    assert "--normalize" in refusal(*words(config=config))


def test_a_mean_needs_its_deviation(words):
    assert "both --mean and --std" in refusal(*words(), "--mean", 0.5)


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("imagenet", (COLOURS / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]),
        ("0:1", COLOURS / 255),
        ("-1:1", COLOURS / 127.5 - 1),
        ("0:255", COLOURS),
        ("none", COLOURS),
    ],
)
def test_the_user_has_the_last_word(words, how, expected):
    found = given(words(config={"image_mean": MEAN, "image_std": STD}), "--normalize", how)
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("folder", [".", "onnx"])
@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"image_mean": MEAN, "image_std": STD}, (COLOURS / 255 - MEAN) / STD),
        ({"image_mean": 0.5, "image_std": 0.5, "rescale_factor": 0.5}, COLOURS - 1.0),
        ({"image_mean": MEAN, "image_std": STD, "do_rescale": False}, (COLOURS - np.array(MEAN)) / STD),
        ({"image_mean": MEAN, "image_std": STD, "do_normalize": False}, COLOURS / 255),
        ({"do_rescale": True, "do_flip_channel_order": True}, COLOURS[..., ::-1] / 255),
    ],
)
def test_a_preprocessor_config_says_how(words, folder, config, expected):
    np.testing.assert_allclose(given(words(config=config, folder=folder)), expected, 1e-6, 1e-6)


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({"Image.BitmapPixelFormat": "Bgr8", "Image.NominalPixelRange": "NominalRange_0_255"}, COLOURS[..., ::-1]),
        ({"image.nominalpixelrange": "NORMALIZED_1_1"}, COLOURS / 127.5 - 1),
        ({"Image.NominalPixelRange": "NominalRange_16_235"}, 16 + COLOURS / 255 * 219),
        ({"author": "Ultralytics", "stride": "32", "names": "{0: 'cat'}"}, COLOURS / 255),
        ({"image_mean": str(MEAN), "image_std": str(tuple(STD))}, (COLOURS / 255 - MEAN) / STD),
        ({"mean": "120 110 100", "std": "60"}, (COLOURS - np.array([120, 110, 100])) / 60),
    ],
)
def test_metadata_says_how(words, metadata, expected):
    np.testing.assert_allclose(given(words(metadata=metadata)), expected, 1e-6, 1e-6)


def test_a_png_may_start_its_data_with_an_empty_chunk(words):
    command = words("uint8[h, w, 3]")
    whole = command[-1].read_bytes()
    start = whole.index(b"IDAT") - 4
    command[-1].write_bytes(whole[:start] + bytes(4) + b"IDAT" + zlib.crc32(b"IDAT").to_bytes(4) + whole[start:])
    np.testing.assert_array_equal(given(command), COLOURS)


def test_descriptions_that_are_damaged_or_disagree_are_refused(words):
    config = {"image_mean": MEAN, "image_std": STD}
    assert "another way" in refusal(*words(config=config, metadata={"Image.NominalPixelRange": "Normalized_0_1"}))
    assert '"image_std" must be' in refusal(*words(config=config | {"image_std": "high"}))
    assert "deviation of 0" in refusal(*words(config=config | {"image_std": 0}))
    assert "no valid JSON object" in refusal(*words(config=[]))


@pytest.mark.parametrize(
    ("config", "resized", "box"),
    [
        ({"size": 12}, (12, 12), None),
        ({"size": {"height": 10, "width": 20}, "resample": 3}, (20, 10), None),
        ({"size": {"shortest_edge": 24, "longest_edge": 30}}, (30, 20), None),
        ({"size": {"shortest_edge": 16}, "do_center_crop": True, "crop_size": 12}, (24, 16), (6, 2, 18, 14)),
        ({"size": 14, "crop_pct": 0.875}, (24, 16), (5, 1, 19, 15)),
        ({"size": 12, "do_resize": False}, (60, 40), None),
        ({"size": 28, "keep_aspect_ratio": True, "ensure_multiple_of": 4}, (40, 28), None),  # 42 rounds to even
        ({"size": 90, "keep_aspect_ratio": True, "ensure_multiple_of": 14}, (84, 56), None),  # the width is nearer
        ({"size": {"shortest_edge": 20}, "do_pad": True, "image_processor_type": "DetrImageProcessor"}, (30, 20), None),
    ],
)
def test_a_preprocessor_config_sizes_the_image(words, config, resized, box):
    ramp = np.add.outer(np.arange(40) * 3, np.arange(60) * 2).astype(np.uint8)
    expected = Image.fromarray(ramp).resize(resized, config.get("resample", 2)).crop(box)
    np.testing.assert_allclose(given(words("int64[1, h, w]", ramp, config=config))[0], np.asarray(expected), atol=2)


@pytest.mark.parametrize(
    ("config", "key"),
    [
        ({"size": {"longest_edge": 8}, "do_pad": True, "pad_size": {"height": 8, "width": 8}}, "do_pad"),
        ({"size": {"longest_edge": 8}}, "longest_edge"),
        ({"size": {"max_height": 8, "max_width": 8}}, "max_height"),
        ({"size_divisor": 4}, "size_divisor"),
        ({"size": 8, "resample": 0}, "resample"),
        ({"size": 8, "do_thumbnail": True}, "do_thumbnail"),
    ],
)
def test_an_image_is_not_stretched_in_place_of_another_step(words, config, key):
    assert f'asks for "{key}"' in refusal(*words("uint8[8, 8, 3]", config=config))
    np.testing.assert_array_equal(given(words("uint8[2, 5, 3]", config=config)), COLOURS)


def test_a_drawing_on_a_transparent_canvas_does_not_become_a_blank(words):
    drawing = np.dstack([0 * COLOURS, COLOURS[..., 0]])
    assert "only the transparency" in refusal(*words("float[1, 1, h, w]", drawing))
    rgba = words("uint8[h, w, 4]", drawing, metadata={"Image.BitmapPixelFormat": "Rgba8"})
    np.testing.assert_array_equal(given(rgba), drawing)


DEPTH = np.uint16([[100, 255], [1000, 65535]])


@pytest.mark.parametrize(
    ("kind", "more", "expected"),
    [
        ("uint16", [], DEPTH),
        ("int32", [], DEPTH),
        ("float", [], DEPTH / 65535),
        ("float", ["--normalize", "none"], DEPTH),
    ],
)
def test_sixteen_bits_stay_sixteen_bits(words, kind, more, expected):
    np.testing.assert_allclose(given(words(f"{kind}[1, 1, h, w]", DEPTH), *more)[0, 0], expected, 1e-6)


def test_a_level_that_the_type_cannot_hold_is_refused(words):
    assert "65535, is no int16" in refusal(*words("int16[h, w]", DEPTH))


@pytest.mark.parametrize(
    ("kind", "shape"),
    [("[batch, 2, 5]", (1, 2, 5)), ("[a, h, w]", (1, 2, 5)), ("[h, w]", (2, 5)), ("[n, 10]", (1, 10))],
)
def test_a_grey_image_needs_no_axis_for_channels(words, kind, shape):
    found = given(words("float" + kind, COLOURS[..., 0]))
    assert found.shape == shape
    np.testing.assert_allclose(found.ravel(), COLOURS[..., 0].ravel() / 255, 1e-6)


def test_axes_in_doubt_are_refused(words):
    assert "--layout" in refusal(*words("uint8[a, h, w]"))
    assert given(words("uint8[a, h, w]"), "--layout", "nchw").shape == (3, 2, 5)
    assert given(words("uint8[n, h, w, channels]")).shape == (1, 2, 5, 3)
    assert "10 pixels" in refusal(*words("float[1, 784]"))


def test_webp(words, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    command = words("uint8[h, w, 3]", name="x.webp", lossless=True, exif=exif)
    np.testing.assert_array_equal(given(command), np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / "x.webp"))))
    assert given(command).shape == (5, 2, 3)
    (tmp_path / "x.webp").write_bytes((tmp_path / "x.webp").read_bytes()[:40])
    assert "cannot be decoded" in refusal(*command)
    assert "transparency" in onnxray(*words("uint8[h, w, 3]", np.dstack([COLOURS, COLOURS[..., 0]]), "x.webp")).stderr


def test_a_model_that_decodes_gets_the_file(words, tmp_path):
    assert bytes(given(words("uint8[n]")).tolist()) == (tmp_path / "x.png").read_bytes()


@pytest.mark.parametrize("table", [0, -1])
def test_a_jpeg_with_too_many_huffman_codes_is_refused(words, tmp_path, table):
    command = words(name="x.jpg", progressive=True)  # so there are tables between its scans too
    pieces = (tmp_path / "x.jpg").read_bytes().split(b"\xff\xc4")
    index = range(1, len(pieces))[table]
    pieces[index] = pieces[index][:2] + b"\x13" + b"\xff" * 16 + pieces[index][19:]
    (tmp_path / "x.jpg").write_bytes(b"\xff\xc4".join(pieces))
    assert "it is damaged" in refusal(*command, "--normalize", "0:1")
