"""The forms in which `run` takes and gives data."""

import json

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from command import first_output, onnxray, refusal


def echoed(path, source, *words):
    return first_output(path, "-i", f"x={source}", *words)


@pytest.mark.parametrize(
    ("kind", "array"),
    [
        ("float[2, 3, 4]", np.asfortranarray(np.arange(24, dtype=np.float32).reshape(2, 3, 4))),
        ("int64[2]", np.array([-(2**62) - 1, 3], ">i8")),
        ("float16", np.float16(1.5)),
        ("bool[n, 2]", np.zeros((0, 2), bool)),
        ("string[2]", np.array(["é", "longer"])),
    ],
)
def test_npy_in_and_out(identity, tmp_path, kind, array):
    np.save(tmp_path / "año 1.npy", array)
    onnxray("run", identity(kind), "-i", f"x={tmp_path}/año 1.npy", "--outputs", tmp_path, "--format", "npy")
    written = np.load(tmp_path / "output_0.npy")
    assert (written.shape, written.dtype.str[1:]) == (array.shape, array.dtype.str[1:])
    assert written.tolist() == array.tolist()


def test_every_truncated_npy_is_refused(identity, tmp_path):
    np.save(tmp_path / "x.npy", np.float32([1, 2]))
    whole, path = (tmp_path / "x.npy").read_bytes(), identity("float[2]")
    for length in [0, 7, 11, 40, len(whole) - 1]:
        (tmp_path / "x.npy").write_bytes(whole[:length])
        assert f'input "x", {tmp_path}/x.npy: ' in refusal("run", path, "-i", tmp_path / "x.npy")


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("int64[batch, seq]", "1, 2,3", [[1, 2, 3]]),
        ("float[n, 2]", "1,2,3,4", [[1, 2], [3, 4]]),
        ("float[n, m]", "[[1], [2]]", [[1], [2]]),
        ("float[3]", "0.1,nan,-inf", [0.1, "NaN", "-Infinity"]),
        ("int64", "9007199254740993", 9007199254740993),
        ("float[1]", "3.4028235e38", [3.4028235e38]),
        ("bool[2]", "true,0", [True, False]),
        ("string[n]", "red,green", ["red", "green"]),
        ("string[1]", "one, with a comma", ["one, with a comma"]),
        ("seq(float[n])", "[[1], [2, 3]]", [[1], [2, 3]]),
    ],
)
def test_data_on_the_command_line(identity, kind, text, expected):
    assert echoed(identity(kind), text) == expected


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("int64[n]", "1,2.5", '"2.5" is no int64'),
        ("uint8[n]", "256", '"256" is no uint8'),
        ("float16[n]", "70000", '"70000" is no float16'),
        ("float[n, 2]", "1,2,3", "3 elements cannot fill float[n, 2]"),
        ("float[n, 2]", '{"x": [[1, 2]]}', "a list in JSON, not an object"),
        ("float[n, 2]", "absent.bin", "absent.bin: cannot open the file"),
        ("float[n, m]", "[[1], [2, 3]]", "not all of one length"),
        ("float[n]", "[1,", "no valid JSON"),
        ("float[n]", "[1, NaN]", "in quotes"),
        ("float[n]", "absent.npy", "absent.npy"),
    ],
)
def test_data_that_does_not_fit_is_refused(identity, kind, text, cause):
    message = refusal("run", identity(kind), "-i", f"x={text}")
    assert 'input "x"' in message
    assert cause in message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_json_files_as_people_save_them(identity, tmp_path, encoding):
    (tmp_path / "x.json").write_bytes('\r\n["é",\r\n\r\n "b"]\r\n'.encode(encoding))
    onnxray("run", identity("string[2]"), "-i", tmp_path / "x.json", "--outputs", tmp_path, "--format", "json")
    assert json.loads((tmp_path / "output_0.json").read_text()) == ["é", "b"]


LEVELS = np.uint8([[0, 51, 102], [153, 204, 255]])
COLOURS = np.stack([LEVELS, 255 - LEVELS, LEVELS // 3], axis=-1)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA"])
def test_a_grey_picture_is_the_same_however_it_is_stored(identity, tmp_path, mode):
    Image.fromarray(LEVELS).convert(mode).save(tmp_path / "x.png")
    np.testing.assert_allclose(echoed(identity("float[1, 1, 2, 3]"), tmp_path / "x.png")[0][0], LEVELS / 255, 1e-6)


def test_sixteen_bits_span_the_same_range(identity, tmp_path):
    Image.fromarray(LEVELS.astype(np.uint16) * 257).save(tmp_path / "x.png")
    assert echoed(identity("uint8[1, h, w]"), tmp_path / "x.png") == [LEVELS.tolist()]


@pytest.mark.parametrize(("alpha", "warns"), [(255, False), (0, True)])
def test_transparency_is_dropped_with_a_warning(identity, tmp_path, alpha, warns):
    Image.fromarray(np.dstack([COLOURS, np.maximum(LEVELS, alpha)])).save(tmp_path / "x.png")
    done = onnxray("run", identity("uint8[h, w, 3]"), "-i", tmp_path / "x.png", "--json")
    assert json.loads(done.stdout)["outputs"][0]["data"] == COLOURS.tolist()
    assert ("x.png: transparency is ignored" in done.stderr) == warns


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize(("name", "byte_order"), [("x.jpg", ">"), ("x.jpg", "<"), ("x.png", ">")])
def test_a_photograph_is_turned_upright(identity, tmp_path, name, byte_order, orientation):
    exif = Image.Exif()
    exif.endian = byte_order
    exif.update({ExifTags.Base.Make: "camera", ExifTags.Base.Orientation: orientation})
    Image.fromarray(LEVELS).save(tmp_path / name, exif=exif, quality=100)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / name)))
    np.testing.assert_allclose(echoed(identity("int64[1, h, w]"), tmp_path / name)[0], expected, atol=2)


@pytest.mark.parametrize("exif", [b"", b"MM\0*\xff\xff\xff\xff", b"II*\0\x08\0\0\0\xff\xff\x12\x01\x03"])
def test_damaged_exif_data_is_passed_over(identity, tmp_path, exif):
    Image.fromarray(LEVELS).save(tmp_path / "x.jpg", exif=b"Exif\0\0" + exif, quality=100)
    np.testing.assert_allclose(echoed(identity("int64[1, h, w]"), tmp_path / "x.jpg")[0], LEVELS, atol=2)


def test_colour_is_normalized_in_either_layout(identity, tmp_path):
    picture, imagenet = tmp_path / "x.png", ["--normalize", "imagenet"]
    Image.fromarray(COLOURS).save(picture)
    expected = (COLOURS / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    np.testing.assert_allclose(echoed(identity("float[n, h, w, 3]"), picture, *imagenet)[0], expected, 1e-5)
    planes = echoed(identity("float[3, h, w]"), picture, *imagenet)
    np.testing.assert_allclose(planes, expected.transpose(2, 0, 1), 1e-5)
    centred = echoed(identity("float[n, h, w, c]"), picture, "--layout", "nhwc", "--mean", 0.5, "--std", "1,2,4")
    np.testing.assert_allclose(centred[0], (COLOURS / 255 - 0.5) / [1, 2, 4], 1e-5)
    assert echoed(identity("uint8[1, 2, 3, 3]"), picture) == [COLOURS.tolist()]


def test_a_picture_is_resized_to_the_input(identity, tmp_path):
    ramp = Image.fromarray(np.add.outer(np.arange(48) * 3, np.arange(64)).astype(np.uint8))
    ramp.save(tmp_path / "x.jpg", quality=98)
    expected = np.asarray(ramp.resize((8, 6), Image.Resampling.BILINEAR)) / 255
    found = echoed(identity("float[1, 1, 6, w]"), tmp_path / "x.jpg", "--dim", "w=8")
    np.testing.assert_allclose(found[0][0], expected, atol=0.02)


def test_a_damaged_picture_is_refused(identity, tmp_path):
    Image.fromarray(COLOURS).save(tmp_path / "x.png")
    (tmp_path / "x.png").write_bytes((tmp_path / "x.png").read_bytes()[:45])
    assert "cannot be decoded" in refusal("run", identity("float[1, 3, 2, 3]"), "-i", tmp_path / "x.png")
