import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps
from PIL.ExifTags import IFD, Base

from epviewer.photos.decoder import read_header, read_photo, write_upright
from epviewer.photos.listing import list_photos, sort_naturally
from epviewer.util.errors import UserError
from tests.support.heic_files import BLUE, copy_heic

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
    exif[Base.Orientation] = orientation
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
    ],
)
def test_every_kind_of_pixel_becomes_8_bit_rgb(tmp_path, name, image, colour):
    image.save(tmp_path / name)
    assert read_photo(tmp_path / name).pixels[4, 4].tolist() == pytest.approx(colour, abs=4)


def test_heic_is_decoded(tmp_path):
    pixels = read_photo(copy_heic("blue", tmp_path / "phone.heic")).pixels
    assert pixels[4, 4].tolist() == pytest.approx(BLUE, abs=4)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "heic", "tif"])
def test_a_truncated_photo_is_named(tmp_path, rng, suffix):
    path = tmp_path / f"cut.{suffix}"
    if suffix == "heic":
        copy_heic("noise", path)
    else:
        Image.fromarray(rng.integers(256, size=(96, 96, 3), dtype=np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UserError, match=rf"^.*cut\.{suffix}: .*cut short.*$"):
        read_photo(path)


def test_what_is_no_photo_is_named_with_the_cause(tmp_path):
    (tmp_path / "notes.jpg").write_text("a table")
    Image.new("1", (20_000, 10_000)).save(tmp_path / "huge.png")
    causes = {"notes.jpg": "not an image", "gone.jpg": "No such", "huge.png": "limit"}
    for name, cause in causes.items():
        with pytest.raises(UserError, match=f"{name}: .*{cause}"):
            read_photo(tmp_path / name)


def test_a_folder_s_photos_leave_out_hidden_and_other_files(tmp_path):
    for name in ("b.JPG", "sub/a.png", "._b.JPG", ".cache/c.jpg", "labels.json"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list_photos(tmp_path) == [tmp_path / "b.JPG", tmp_path / "sub/a.png"]


def test_an_evaluations_plots_are_no_photos(tmp_path):
    (tmp_path / "out").mkdir()
    for name in ("results.json", "summary.csv", "levels.png", "dinner.png", "../levels.png"):
        (tmp_path / "out" / name).touch()
    assert list_photos(tmp_path) == [tmp_path / "levels.png", tmp_path / "out/dinner.png"]


def test_names_sort_by_their_numbers_and_then_by_case():
    names = ["a/9.jpg", "B.jpg", "b.jpg", "img02.jpg", "img2.jpg", "IMG10.jpg"]
    assert sort_naturally(reversed(names)) == names
    assert sort_naturally([]) == []


@pytest.mark.slow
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


def write_high_depth(path, samples):
    assert cv2.imwrite(path, samples[..., ::-1] if samples.ndim == 3 else samples)


@pytest.mark.parametrize("pixels", [RAMP, COLOUR_RAMP], ids=["grey", "colour"])
@pytest.mark.parametrize(
    ("suffix", "dtype", "black", "white"),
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
def test_high_depth_pixels_of_any_range_can_be_seen(
    tmp_path, capfd, pixels, suffix, dtype, black, white
):
    path = tmp_path / f"a.{suffix}"
    write_high_depth(path, (black + pixels / 255 * (white - black)).astype(dtype))
    photo = read_photo(path)
    assert np.abs(photo.pixels - np.atleast_3d(pixels).astype(int)).max() <= 1
    assert read_header(path).frame == photo.frame
    assert capfd.readouterr().err == ""


def test_what_is_no_number_does_not_spoil_the_rest(tmp_path):
    samples = (RAMP / 255).astype(np.float32)
    samples[0, :4] = np.nan, np.inf, -np.inf, np.finfo(np.float32).min
    write_high_depth(tmp_path / "a.tif", samples)
    grey = read_photo(tmp_path / "a.tif").pixels[..., 0]
    assert grey[0, :4].tolist() == [0, 255, 0, 0]
    assert np.array_equal(grey[1:], RAMP[1:])
    write_high_depth(tmp_path / "a.tif", np.full((4, 4), np.nan, np.float32))
    assert not read_photo(tmp_path / "a.tif").pixels.any()


def exif_with(*entries):
    """Each entry is a tag, a type, a count, and four bytes of value or offset."""
    fields = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"II*\0" + struct.pack("<IH", 8, len(entries)) + fields + bytes(4)


ROTATED_TAG = (Base.Orientation, 3, 1, b"\6")
OFFSET_BEYOND_THE_END = b"\xff\xff\xff\x7f"
# With the orientation that can still be read.
ODD_EXIF = {
    "no TIFF header": (b"not EXIF at all", 1),
    "a header cut short": (b"II*\0\x08", 1),
    "a directory cut short": (exif_with(ROTATED_TAG)[:15], 1),
    "an orientation out of range": (exif_with((Base.Orientation, 3, 1, b"\x09")), 1),
    "an orientation in words": (exif_with((Base.Orientation, 2, 4, b"top")), 1),
    "a pointer to nowhere": (exif_with(ROTATED_TAG, (IFD.Exif, 4, 1, OFFSET_BEYOND_THE_END)), 6),
    "a negative pointer": (exif_with(ROTATED_TAG, (IFD.Exif, 9, 1, b"\xff" * 4)), 6),
    "a value beyond the end": (
        exif_with(ROTATED_TAG, (Base.Software, 2, 99, OFFSET_BEYOND_THE_END)),
        6,
    ),
    "a number for a name": (exif_with((Base.Make, 11, 1, b"1234"), ROTATED_TAG), 6),
    "a letter for a resolution": (
        exif_with((Base.XResolution, 2, 2, b"7"), (Base.ResolutionUnit, 3, 1, b"\2")),
        1,
    ),
}


def file_with_exif(suffix, exif):
    """The EXIF takes the place of a valid one, since Pillow would not write all of them."""
    valid = exif_with(*[(0x9000 + number, 3, 1, b"\1") for number in range(4)])
    file = io.BytesIO()
    Image.fromarray(COLOUR_RAMP).save(file, suffix, exif=b"Exif\0\0" + valid)
    exif = exif.ljust(len(valid), b"\0")
    content = file.getvalue().replace(valid, exif)
    assert exif in content
    old_checksum = zlib.crc32(b"eXIf" + valid).to_bytes(4)
    new_checksum = zlib.crc32(b"eXIf" + exif).to_bytes(4)
    return content.replace(old_checksum, new_checksum)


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
    content = file_with_exif("png", exif_with(ROTATED_TAG))
    (tmp_path / "a.png").write_bytes(content.replace(b"II*", b"IJ*"))
    assert np.array_equal(read_photo(tmp_path / "a.png").pixels, COLOUR_RAMP)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
@pytest.mark.parametrize(
    "entry",
    [
        (Base.Orientation, 3, 1, b"\x09"),
        (Base.Orientation, 2, 4, b"top"),
        (IFD.Exif, 9, 1, b"\xff" * 4),
    ],
    ids=["out of range", "in words", "a negative pointer"],
)
def test_a_tiff_s_odd_tag_is_passed_over(tmp_path, capfd, compression, entry):
    path = tmp_path / "a.tif"
    Image.fromarray(COLOUR_RAMP).save(path, compression=compression, tiffinfo={Base.Orientation: 1})
    valid = struct.pack("<HHI4s", Base.Orientation, 3, 1, b"\1")
    assert valid in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(valid, struct.pack("<HHI4s", *entry)))
    assert np.array_equal(read_photo(path).pixels, COLOUR_RAMP)
    assert read_header(path).orientation == 1
    # Pillow has no public way to keep libtiff from printing this one complaint.
    lines = capfd.readouterr().err.splitlines()
    assert [line for line in lines if 'Bad value 9 for "Orientation"' not in line] == []


def test_a_tiff_that_only_its_xmp_rotates_has_one_frame(tmp_path):
    Image.fromarray(RAMP).save(
        tmp_path / "a.tif", tiffinfo={Base.XMLPacket: b'<a tiff:Orientation="6"/>'}
    )
    assert read_header(tmp_path / "a.tif").frame == read_photo(tmp_path / "a.tif").frame


@pytest.mark.parametrize("pixels", [np.dstack([COLOUR_RAMP, RAMP]), RAMP.astype(np.uint16) * 251])
def test_an_upright_png_keeps_its_opacity_and_its_depth(tmp_path, pixels):
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=exif_with(ROTATED_TAG))
    write_upright(tmp_path / "a.png", tmp_path / "copy.png")
    with Image.open(tmp_path / "copy.png") as copy:
        assert np.array_equal(copy, np.rot90(pixels, -1))
