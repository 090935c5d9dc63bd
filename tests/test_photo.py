import numpy as np
import pytest
from PIL import Image, ImageOps

from epviewer.scene.errors import UserError
from epviewer.scene.folders import photos_in
from epviewer.scene.photo import read_photo

UPRIGHT = np.arange(4 * 6 * 3, dtype=np.uint8).reshape(4, 6, 3)


@pytest.mark.parametrize(
    ("orientation", "stored"),
    {
        1: UPRIGHT,
        2: UPRIGHT[:, ::-1],
        3: UPRIGHT[::-1, ::-1],
        4: UPRIGHT[::-1],
        5: UPRIGHT.transpose(1, 0, 2),
        6: np.rot90(UPRIGHT),
        7: UPRIGHT[::-1, ::-1].transpose(1, 0, 2),
        8: np.rot90(UPRIGHT, -1),
    }.items(),
)
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_photo_comes_out_upright(tmp_path, orientation, stored, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(stored).save(tmp_path / f"a.{suffix}", exif=exif)
    assert np.array_equal(read_photo(tmp_path / f"a.{suffix}").pixels, UPRIGHT)


@pytest.mark.parametrize(
    ("name", "image", "colour"),
    [
        ("grey16.png", Image.fromarray(np.full((8, 8), 0x8000, np.uint16)), (128, 128, 128)),
        ("grey12.tif", Image.fromarray(np.full((8, 8), 0x800, np.uint16)), (128, 128, 128)),
        ("clear.png", Image.new("RGBA", (8, 8), (9, 9, 9, 0)), (255, 255, 255)),
        ("palette.png", Image.new("RGB", (8, 8), (200, 10, 10)).quantize(), (200, 10, 10)),
        ("cmyk.jpg", Image.new("CMYK", (8, 8), (0, 255, 255, 0)), (255, 0, 0)),
        ("phone.heic", Image.new("RGB", (64, 64), (20, 120, 220)), (20, 120, 220)),
    ],
)
def test_every_kind_of_pixel_becomes_8_bit_rgb(tmp_path, name, image, colour):
    image.save(tmp_path / name)
    assert read_photo(tmp_path / name).pixels[4, 4].tolist() == pytest.approx(colour, abs=4)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "heic", "tif"])
def test_a_truncated_photo_is_named(tmp_path, rng, suffix):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(rng.integers(256, size=(96, 96, 3), dtype=np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UserError, match=rf"^.*cut\.{suffix}: .*cut short.*$"):
        read_photo(path)


def test_what_is_no_photo_is_named_with_the_cause(tmp_path):
    (tmp_path / "notes.jpg").write_text("a table")
    Image.new("1", (20_000, 10_000)).save(tmp_path / "huge.png")
    for name, why in {
        "notes.jpg": "not an image",
        "gone.jpg": "No such",
        "huge.png": "limit",
    }.items():
        with pytest.raises(UserError, match=f"{name}: .*{why}"):
            read_photo(tmp_path / name)


def test_a_folder_s_photos_leave_out_hidden_and_other_files(tmp_path):
    for name in ("b.JPG", "sub/a.png", "._b.JPG", ".cache/c.jpg", "labels.json"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert photos_in(tmp_path) == [tmp_path / "b.JPG", tmp_path / "sub/a.png"]


def test_real_cameras_and_editors_files_open(shared):
    folders = ("camera_exif", "exif_orientation", "other_images", "png")
    paths = [path for name in folders for path in photos_in(shared / "formats" / name)]
    assert len(paths) > 40
    for path in paths:
        pixels = read_photo(path).pixels
        with Image.open(path) as image:
            assert pixels.shape == (*ImageOps.exif_transpose(image).size[::-1], 3)
