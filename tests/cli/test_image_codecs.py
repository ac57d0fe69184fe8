"""The forms of each image format that ImageDecoder reads, against Pillow."""

import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from command import first_output

PIXELS = np.random.default_rng(0).integers(0, 256, (5, 11, 4), np.uint8)


@pytest.fixture
def decoded(model_file, tmp_path):
    def decode(content):
        np.save(tmp_path / "file.npy", np.frombuffer(content, np.uint8))
        path = model_file("g (uint8[n] x) => (y) { y = ImageDecoder(x) }")
        return first_output(path, "--backend", "reference", "-i", tmp_path / "file.npy")

    return decode


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def by_pillow(content):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB"))


MODES = {"BMP": "1 P RGBA", "JPEG": "L CMYK", "PNG": "1 LA P RGBA", "PPM": "1 L RGB", "TIFF": "1 LA P RGBA CMYK"}


@pytest.mark.parametrize(("kind", "mode"), [(kind, mode) for kind, modes in MODES.items() for mode in modes.split()])
def test_each_way_to_store_colours(decoded, kind, mode):
    content = saved(Image.fromarray(PIXELS).convert("RGB" if mode == "P" else mode).convert(mode), kind)
    np.testing.assert_allclose(decoded(content), by_pillow(content), atol=1)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_upright(decoded, orientation):
    image = Image.fromarray(PIXELS[..., :3])
    content = saved(image, "TIFF", tiffinfo={ExifTags.Base.Orientation: orientation})
    assert decoded(content) == by_pillow(content).tolist()


@pytest.mark.parametrize(
    "content",
    [
        b"P1\n# a comment\n3 2\n101\n0 1 0",
        b"P2 2 1 15 # another\r\n 3 15",
        b"P3 1 2 255 1 2 3 40 50 60\n",
        b"P5 2 1 100\n\x20\x64",
        b"P6 1 1 65535\n\x10\x80\x80\x00\xff\xff",
    ],
    ids=lambda content: content[:2].decode(),
)
def test_portable_maps_of_any_depth(decoded, content):
    assert decoded(content) == by_pillow(content).tolist()


@pytest.mark.parametrize("content", [b"P", b"P4 9 1\n\0", b"P5 2 1 255\n\0", b"P2 1 1 15 16", b"P5 1 1 0\n\0"])
def test_a_damaged_portable_map_gives_an_empty_picture(decoded, content):
    assert decoded(content) == []
