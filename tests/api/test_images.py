"""A photo as a PIL image or an array is the photo that its file would give."""

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from epviewer.api.images import decode_image


@pytest.fixture
def pixels(rng):
    return rng.integers(0, 256, (30, 40, 3), np.uint8)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_an_opened_image_is_upright_and_has_its_focal_length(pixels, tmp_path, suffix):
    path = tmp_path / f"turned{suffix}"
    exif = Image.Exif()
    exif[Base.Orientation] = 6
    exif[IFD.Exif] = {Base.FocalLengthIn35mmFilm: 28}
    Image.fromarray(pixels).save(path, exif=exif.tobytes())
    from_file = decode_image(path)
    with Image.open(path) as image:
        from_image = decode_image(image)
    assert from_file.pixels.shape == (40, 30, 3)
    assert np.array_equal(from_image.pixels, from_file.pixels)
    assert from_image.focal == from_file.focal


@pytest.mark.parametrize(
    "convert",
    [
        lambda pixels: pixels,
        lambda pixels: pixels / 255,
        lambda pixels: pixels.astype(np.float32),
        lambda pixels: pixels.astype(np.int64),
        lambda pixels: pixels.astype(np.uint16) * 257,
        lambda pixels: pixels[..., ::-1].copy()[..., ::-1],
        lambda pixels: np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)]),
        Image.fromarray,
    ],
)
def test_an_array_of_any_usual_type_gives_the_same_pixels(pixels, convert):
    assert np.array_equal(decode_image(convert(pixels)).pixels, pixels)


def test_grey_becomes_rgb_and_the_array_is_copied(pixels):
    grey = pixels[..., :1].copy()
    photos = [decode_image(grey), decode_image(grey[..., 0])]
    grey[:] = 0
    for photo in photos:
        assert np.array_equal(photo.pixels, pixels[..., :1].repeat(3, axis=2))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.zeros((3, 30, 40)), r"\(height, width, 3\), and not \(3, 30, 40\)"),
        (np.zeros((0, 4, 3)), "shape"),
        (np.zeros((4, 4), bool), "not bool"),
        (None, "not NoneType"),
    ],
)
def test_what_is_no_image_is_named(source, message):
    with pytest.raises(ValueError, match=message):
        decode_image(source)
