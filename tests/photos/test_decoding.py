import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from epviewer.photos.decoder import read_header, read_photo, write_upright
from epviewer.photos.listing import list_photos
from epviewer.util.errors import UserError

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
    assert list_photos(tmp_path) == [tmp_path / "b.JPG", tmp_path / "sub/a.png"]


def test_real_cameras_and_editors_files_open(shared):
    folders = ("camera_exif", "exif_orientation", "other_images", "png")
    paths = [path for name in folders for path in list_photos(shared / "formats" / name)]
    assert len(paths) > 40
    for path in paths:
        pixels = read_photo(path).pixels
        with Image.open(path) as image:
            assert pixels.shape == (*ImageOps.exif_transpose(image).size[::-1], 3)


RAMP = np.arange(256, dtype=np.uint8).reshape(8, 32)
COLOUR_RAMP = np.dstack([RAMP, RAMP[::-1], RAMP // 2])


def write_deep(path, samples):
    assert cv2.imwrite(path, samples[..., ::-1] if samples.ndim == 3 else samples)


@pytest.mark.parametrize("pixels", [RAMP, COLOUR_RAMP], ids=["grey", "colour"])
@pytest.mark.parametrize(
    ("suffix", "kind", "black", "white"),
    [
        ("tif", np.float32, 0, 1),
        ("tif", np.float64, 0, 1),
        ("tif", np.float32, 0, 255),
        ("tif", np.float32, 0, 65535),
        ("tif", np.float32, -1, 1),
        ("tif", np.float32, 0, 0.004),
        ("tif", np.float32, 0, 6),
        ("tif", np.int32, 0, 255),
        ("tif", np.int32, -100_000, 900_000),
        ("tif", np.int16, -1000, 3000),
        ("tif", np.uint16, 0, 65535),
        ("tif", np.uint16, 0, 4095),
        ("png", np.uint16, 0, 65535),
        ("png", np.uint16, 0, 1023),
    ],
)
def test_deep_pixels_of_any_range_can_be_seen(tmp_path, capfd, pixels, suffix, kind, black, white):
    path = tmp_path / f"a.{suffix}"
    write_deep(path, (black + pixels / 255 * (white - black)).astype(kind))
    photo = read_photo(path)
    assert np.abs(photo.pixels - np.atleast_3d(pixels).astype(int)).max() <= 1
    assert read_header(path).frame == photo.frame
    assert capfd.readouterr().err == ""


def test_what_is_no_number_does_not_spoil_the_rest(tmp_path):
    samples = (RAMP / 255).astype(np.float32)
    samples[0, :4] = np.nan, np.inf, -np.inf, np.finfo(np.float32).min
    write_deep(tmp_path / "a.tif", samples)
    grey = read_photo(tmp_path / "a.tif").pixels[..., 0]
    assert grey[0, :4].tolist() == [0, 255, 0, 0]
    assert np.array_equal(grey[1:], RAMP[1:])
    write_deep(tmp_path / "a.tif", np.full((4, 4), np.nan, np.float32))
    assert not read_photo(tmp_path / "a.tif").pixels.any()


def exif_with(*entries):
    """Each entry is a tag, a type, a count, and four bytes of value or offset."""
    fields = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"II*\0" + struct.pack("<IH", 8, len(entries)) + fields + bytes(4)


TURNED = (0x0112, 3, 1, b"\6")
FAR_AWAY = b"\xff\xff\xff\x7f"
# With the orientation that can still be read.
ODD_EXIF = {
    "no TIFF header": (b"not EXIF at all", 1),
    "a header cut short": (b"II*\0\x08", 1),
    "a directory cut short": (exif_with(TURNED)[:15], 1),
    "an orientation out of range": (exif_with((0x0112, 3, 1, b"\x09")), 1),
    "an orientation in words": (exif_with((0x0112, 2, 4, b"top")), 1),
    "a pointer to nowhere": (exif_with(TURNED, (0x8769, 4, 1, FAR_AWAY)), 6),
    "a negative pointer": (exif_with(TURNED, (0x8769, 9, 1, b"\xff" * 4)), 6),
    "a value beyond the end": (exif_with(TURNED, (0x0131, 2, 99, FAR_AWAY)), 6),
    "a number for a name": (exif_with((0x010F, 11, 1, b"1234"), TURNED), 6),
    "a letter for a resolution": (exif_with((0x011A, 2, 2, b"7"), (0x0128, 3, 1, b"\2")), 1),
}


def file_with_exif(suffix, exif):
    """The EXIF takes the place of a sound one, since Pillow would not write all of them."""
    sound = exif_with(*[(0x9000 + number, 3, 1, b"\1") for number in range(4)])
    Image.fromarray(COLOUR_RAMP).save(file := io.BytesIO(), suffix, exif=b"Exif\0\0" + sound)
    exif = exif.ljust(len(sound), b"\0")
    content = file.getvalue().replace(sound, exif)
    assert exif in content
    checksums = (zlib.crc32(b"eXIf" + data).to_bytes(4) for data in (sound, exif))
    return content.replace(*checksums)


@pytest.mark.parametrize(("exif", "orientation"), ODD_EXIF.values(), ids=ODD_EXIF)
@pytest.mark.parametrize("suffix", ["png", "jpeg", "webp"])
def test_odd_exif_does_not_spoil_a_photo(tmp_path, recwarn, suffix, exif, orientation):
    path = tmp_path / f"a.{suffix}"
    path.write_bytes(file_with_exif(suffix, exif))
    header = read_header(path)
    assert header.orientation == orientation
    assert read_photo(path).frame == header.frame
    write_upright(path, tmp_path / f"copy.{suffix}")
    assert read_photo(tmp_path / f"copy.{suffix}").frame == header.frame
    assert not recwarn


def test_a_png_whose_exif_fails_its_checksum_opens(tmp_path):
    content = file_with_exif("png", exif_with(TURNED))
    (tmp_path / "a.png").write_bytes(content.replace(b"II*", b"IJ*"))
    assert np.array_equal(read_photo(tmp_path / "a.png").pixels, COLOUR_RAMP)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
@pytest.mark.parametrize(
    "entry",
    [(0x0112, 3, 1, b"\x09"), (0x0112, 2, 4, b"top"), (0x8769, 9, 1, b"\xff" * 4)],
    ids=["out of range", "in words", "a negative pointer"],
)
def test_a_tiff_s_odd_tag_is_passed_over_in_silence(tmp_path, capfd, compression, entry):
    path = tmp_path / "a.tif"
    Image.fromarray(COLOUR_RAMP).save(path, compression=compression, tiffinfo={0x0112: 1})
    sound = struct.pack("<HHI4s", 0x0112, 3, 1, b"\1")
    assert sound in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(sound, struct.pack("<HHI4s", *entry)))
    assert np.array_equal(read_photo(path).pixels, COLOUR_RAMP)
    assert read_header(path).orientation == 1
    assert capfd.readouterr().err == ""


def test_a_tiff_that_only_its_xmp_turns_has_one_frame(tmp_path):
    Image.fromarray(RAMP).save(tmp_path / "a.tif", tiffinfo={700: b'<a tiff:Orientation="6"/>'})
    assert read_header(tmp_path / "a.tif").frame == read_photo(tmp_path / "a.tif").frame


@pytest.mark.parametrize("pixels", [np.dstack([COLOUR_RAMP, RAMP]), RAMP.astype(np.uint16) * 251])
def test_an_upright_png_keeps_its_opacity_and_its_depth(tmp_path, pixels):
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=exif_with(TURNED))
    write_upright(tmp_path / "a.png", tmp_path / "copy.png")
    with Image.open(tmp_path / "copy.png") as copy:
        assert np.array_equal(copy, np.rot90(pixels, -1))
