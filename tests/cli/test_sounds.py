"""How a sound becomes the samples that its model wants."""

import json
import wave

import numpy as np
import pytest
import soundfile

from command import onnxray_json, refusal

STEREO = np.int16([[0, 100], [-32768, 32767], [16384, 0], [5, 7], [-9, 1]])
FLOATS = STEREO / 32768


@pytest.fixture
def words(model_file, tmp_path):
    """The command for a model that gives back its input."""

    def make(kind, samples=STEREO, rate=16000, **config):
        with wave.open(str(tmp_path / "x.wav"), "wb") as file:
            file.setparams((samples.shape[1], samples.itemsize, rate, 0, "NONE", ""))
            file.writeframes(samples.tobytes())
        (tmp_path / "preprocessor_config.json").write_text(json.dumps({"sampling_rate": 16000} | config))
        return ["run", model_file(f"g ({kind} x) => (y) {{ y = Identity(x) }}"), "-i", tmp_path / "x.wav"]

    return make


def given(words, *more):
    return np.array(onnxray_json(*words, *more)["outputs"][0]["data"])


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("float[t]", FLOATS.mean(1)),
        ("float[b, t]", FLOATS.mean(1)[None]),
        ("float[b, 1, 5]", FLOATS.mean(1)[None, None]),
        ("float[b, t, 1]", FLOATS.mean(1)[None, :, None]),
        ("float[b, c, t]", FLOATS.T[None]),
        ("float[t, 2]", FLOATS),
        ("int16[2, t]", STEREO.T),
    ],
)
def test_the_shape_says_what_becomes_of_the_channels(words, kind, expected):
    found = given(words(kind))
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("samples", [np.uint8([[128], [192], [0]]), np.int32([[0], [2**30], [-(2**31)]])])
def test_every_depth_spans_the_same_range(words, samples):
    assert given(words("float[t]", samples)).tolist() == [0, 0.5, -1]


def tone(rate):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate // 10) / rate)


def test_a_sound_is_resampled_to_the_rate_that_is_stated(words):
    samples = np.int16(32768 * tone(44100))[:, None]
    assert "nothing says which rate" in refusal(*words("float[t]", samples, 44100, sampling_rate=None))
    command = words("float[t]", samples, 44100, sampling_rate=16000)
    np.testing.assert_allclose(given(command)[100:-100], tone(16000)[100:-100], atol=1e-3)
    np.testing.assert_allclose(given(command, "--sample-rate", 8000)[100:-100], tone(8000)[100:-100], atol=1e-3)


def test_a_preprocessor_config_may_ask_for_unit_variance(words):
    mono = FLOATS.mean(1)
    found = given(words("float[t]", sampling_rate=16000, feature_size=1, do_normalize=True))
    np.testing.assert_allclose(found, (mono - mono.mean()) / np.sqrt(mono.var() + 1e-7), 1e-5)


def test_a_sound_that_does_not_suit_is_refused(words, tmp_path):
    assert "5 samples at 16000 Hz" in refusal(*words("float[1, 16000]"))
    assert "2 channels" in refusal(*words("float[1, 80, t]"))
    command = words("float[t]")
    whole = (tmp_path / "x.wav").read_bytes()
    for length in 0, 20, len(whole) - 12:
        (tmp_path / "x.wav").write_bytes(whole[:length])
        assert "x.wav: the sound" in refusal(*command)
    assert "features" in refusal(*words("float[b, f, t]", sampling_rate=16000, feature_size=80))


def test_a_rate_that_would_swell_the_sound_is_refused(words):
    assert "1 Hz, too few" in refusal(*words("float[t]", rate=1))


def test_a_deeply_nested_setting_is_refused(words, tmp_path):
    command = words("float[t]")
    (tmp_path / "preprocessor_config.json").write_text('{"sampling_rate": ' + "[" * 300_000 + "]" * 300_000 + "}")
    assert '"sampling_rate" must be a number' in refusal(*command)


def test_half_a_moment_at_the_end_is_left_out(words, tmp_path):
    command = words("float[t]")
    whole = (tmp_path / "x.wav").read_bytes()
    (tmp_path / "x.wav").write_bytes(whole[:40] + b"\0\0\0\1" + whole[44:] + b"\1\1")  # with a length past the end
    np.testing.assert_allclose(given(command), FLOATS.mean(1))


def test_a_recording_that_was_never_closed_is_refused(words, tmp_path):
    command = words("float[t]")
    whole = (tmp_path / "x.wav").read_bytes()
    (tmp_path / "x.wav").write_bytes(whole[:4] + bytes(4) + whole[8:40] + bytes(4) + whole[44:])
    assert "no samples" in refusal(*command)


@pytest.mark.parametrize(
    ("form", "coding"),
    [("FLAC", "PCM_16"), ("OGG", "VORBIS"), ("OGG", "OPUS"), ("RF64", "PCM_16"), ("MP3", "MPEG_LAYER_III")],
)
def test_other_formats_are_read_whole_or_not_at_all(words, tmp_path, form, coding):
    command = words("float[t]")
    samples = np.sin(np.arange(64000) / 9) / 2
    soundfile.write(tmp_path / "x.wav", samples, 16000, coding, format=form)
    np.testing.assert_allclose(given(command)[1000:-1000], samples[1000:-1000], atol=0.1)
    whole = (tmp_path / "x.wav").read_bytes()
    (tmp_path / "x.wav").write_bytes(whole[:-100])
    assert "x.wav: the sound is" in refusal(*command)
