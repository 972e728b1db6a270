import numpy as np
import pytest
from PIL import Image

import gibbs_gui as gibbs
from gibbs_core.errors import InputError
from gibbs_core.read.attachments import data_from
from gibbs_core.read.data import from_python, read_data
from gibbs_core.read.image_data import takes_image, with_data
from gibbs_core.read.models import Source, open_source
from tests.support import SEED

RAMP = np.arange(12).reshape(3, 4) / 11


def read(picture, path, **options):
    picture.save(path, **options)
    found = read_data(path)
    return found.arrays["image"], " ".join(found.notes)


@pytest.mark.parametrize("suffix", ["png", "BMP", "gif", "tif", "pgm", "jpg", "webp"])
def test_each_format_gives_grey_levels_from_the_top_down(tmp_path, suffix):
    picture = Image.fromarray(np.rint(255 * RAMP).astype(np.uint8))
    levels, notes = read(picture, tmp_path / f"a.{suffix}", quality=100 if suffix != "tif" else None)
    assert levels == pytest.approx(RAMP, abs=0.02)
    assert not notes
    assert from_python({"y": picture}).arrays["y"] == pytest.approx(RAMP, abs=0.002)


def test_sixteen_bits_keep_their_digits(tmp_path):
    levels, _ = read(Image.fromarray(np.rint(65535 * RAMP).astype(np.uint16)), tmp_path / "a.png")
    assert levels == pytest.approx(RAMP, abs=1e-5)


def test_colour_and_transparency(tmp_path):
    pixels = np.array([[[0, 255, 0, 255], [0, 0, 0, 0], [0, 0, 0, 255]]], np.uint8)
    levels, notes = read(Image.fromarray(pixels), tmp_path / "a.png")
    assert levels[0] == pytest.approx([0.587, 1, 0], abs=0.003)
    assert "transparent is white" in notes
    assert "turned to grey" in notes


def test_a_photograph_is_turned_upright_and_scaled_down(tmp_path):
    pixels, exif = np.zeros((768, 1024), np.uint8), Image.Exif()
    pixels[:, :512], exif[0x0112] = 255, 6  # the camera was on its side, so its left is the top
    levels, notes = read(Image.fromarray(pixels), tmp_path / "a.jpg", exif=exif)
    assert levels.shape == (512, 384)
    assert (levels[:250].min(), levels[262:].max()) == (1, 0)
    assert "scaled down from 768 × 1,024 pixels to 384 × 512" in notes


def test_what_is_no_picture_is_refused(tmp_path):
    path = tmp_path / "a.png"
    Image.effect_noise((60, 60), 50).save(path)
    for content, cause in ((path.read_bytes()[:900], "cannot be read"), (b"y\n1\n", "not a picture"), (b"", "not a")):
        path.write_bytes(content)
        with pytest.raises(InputError, match=f"a.png.*{cause}"):
            read_data(path)
    Image.new("1", (9000, 9000)).save(path)
    with pytest.raises(InputError, match="at most 80 million pixels"):
        read_data(path)


def test_a_picture_fills_the_name_that_the_model_asks_for(tmp_path):
    for name in ("photo", "clean", "noisy"):
        Image.new("L", (4, 3)).save(tmp_path / f"{name}.png")
    photo, clean, noisy = (data_from(tmp_path / f"{name}.png") for name in ("photo", "clean", "noisy"))

    def given(source, files):
        return [(file.name, *file.shapes) for file in with_data(source, files)]

    assert given(Source("m", "density", "data y\nvar x"), photo) == [("photo.png", "y")]
    both = Source("m", "density", "data clean, noisy\nvar x")
    assert given(both, noisy + clean) == [("noisy.png", "noisy"), ("clean.png", "clean")]
    assert given(open_source("denoising"), photo) == [("photo.png", "image")]
    assert not takes_image(open_source("bivariate-normal"))


def test_a_clean_picture_is_spoiled_restored_saved_and_reopened(tmp_path):
    rows, columns = np.indices((60, 90))
    clean, path = np.hypot(rows - 25, columns - 35) < 20, tmp_path / "disc.png"
    Image.fromarray(clean).save(path)
    fit = gibbs.sample("denoising", data=path, parameters={"noise": 0.15}, draws=100, burn_in=30, chains=2, seed=SEED)
    assert fit["changed"].mean() == pytest.approx(0.15, abs=0.02)
    assert ((fit.mean("x") > 0) != clean).mean() < 0.01
    assert fit["x"].mean(axis=(0, 1)) == pytest.approx(fit.mean("x"))
    with pytest.raises(InputError):
        fit.save(path)
    fit.save(tmp_path / "restored.png")
    assert np.asarray(Image.open(tmp_path / "restored.png")) == pytest.approx(127.5 * (1 + fit.mean("x")), abs=0.51)
    fit.save(tmp_path / "work.gibbs")
    path.unlink()
    assert np.array_equal(gibbs.load(tmp_path / "work.gibbs").mean("x"), fit.mean("x"))


def test_the_verdict_tells_disorder_from_two_phases():
    text = open_source("ising").text.replace("n = 128", "n = 66")
    assert gibbs.sample(text, parameters={"J": 0.2}, draws=2000, burn_in=100, seed=SEED).verdict.ok
    ordered = gibbs.sample(text, parameters={"J": 0.6}, draws=300, burn_in=300, seed=SEED)
    assert ordered["magnetisation"][[1, 3]].mean(axis=1) == pytest.approx([0.96, -0.96], abs=0.02)
    assert ordered.verdict.ok is False
    assert "magnetisation" in " ".join(ordered.verdict.reasons)


def test_a_large_lattice_with_no_summaries_is_given_some():
    text = "var s[1..5000] in {0, 1}\nlog_density = sum(s[i]*s[i + 1] for i in 1..4999)/2"
    fit = gibbs.sample(text, draws=20, burn_in=0, chains=1, estimates=["sum(s)"])
    s = fit["s"]
    assert list(fit) == ["mean(s)", "log_density"]
    assert fit["sum(s)"] == pytest.approx(s.sum(axis=2))
    assert fit["log_density"] == pytest.approx((s[..., 1:] * s[..., :-1]).sum(axis=2) / 2)
