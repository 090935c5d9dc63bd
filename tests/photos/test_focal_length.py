"""The focal length that EXIF gives, after what editors do to a photo."""

import io
import runpy
import struct

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from epviewer.geometry.frame import Frame
from epviewer.photos.decoder import read_header, read_photo, write_upright
from tests.support.paths import ROOT

# A phone's 1200 x 900 pixels, whose focal length is 901 of them.
PHONE = {"FocalLength": 4.25, "FocalLengthIn35mmFilm": 26}
# 1200 x 800 pixels on a sensor 22.2 mm wide: 1,622 pixels.
REFLEX = {"FocalLength": 30.0, "FocalPlaneXResolution": 1373.0, "FocalPlaneResolutionUnit": 2}
BOTH = REFLEX | {"FocalLengthIn35mmFilm": 49}
EDITED = {"Software": "Adobe Photoshop 25.0"}
ZOOMED = {"DigitalZoomRatio": 2.0}


def exif_of(tags, tagged_size=None):
    if tagged_size:
        tags = tags | {"ExifImageWidth": tagged_size[0], "ExifImageHeight": tagged_size[1]}
    exif = Image.Exif()
    for name, value in tags.items():
        if name in ("Make", "Software", "Orientation"):
            exif[Base[name]] = value
        else:
            exif.get_ifd(IFD.Exif)[Base[name]] = value
    return exif


def about(focal, tolerance=0.01):
    return None if focal is None else pytest.approx(focal, rel=tolerance)


CASES = {
    # The tags, the size in the tags, the photo's size, and its focal length.
    "untouched": (PHONE, (1200, 900), (1200, 900), 901),
    "rotated by its tag": (PHONE | {"Orientation": 6}, (1200, 900), (1200, 900), 901),
    "rotated by a program": (PHONE, (1200, 900), (900, 1200), 901),
    "resized": (PHONE, (1200, 900), (400, 300), 300),
    "resized and rotated": (PHONE, (1200, 900), (300, 400), 300),
    "resized, size rewritten": (PHONE | EDITED, (400, 300), (400, 300), 300),
    "resized, no size": (PHONE, None, (400, 300), 300),
    "cut along one side": (PHONE, (1200, 900), (1200, 400), 901),
    "cut to a portrait": (PHONE, (1200, 900), (500, 900), 901),
    "trimmed": (PHONE, (1200, 900), (1000, 600), 901),
    "cropped, and perhaps resized": (PHONE, (1200, 900), (400, 400), None),
    "padded": (PHONE, (1200, 900), (1300, 1300), None),
    "cropped, size rewritten": (PHONE, (500, 230), (500, 230), None),
    "cropped, no size": (PHONE, None, (500, 230), None),
    "widescreen mode": (PHONE, (1200, 675), (1200, 675), 867),
    "an editor's widescreen": (PHONE | EDITED, (640, 360), (640, 360), None),
    "square": (PHONE, (900, 900), (900, 900), None),
    "zoom that is included": (PHONE | ZOOMED | {"Make": "Apple"}, None, (1200, 900), 901),
    "zoom that may not be": (PHONE | ZOOMED, None, (1200, 900), None),
    "no zoom": (PHONE | {"DigitalZoomRatio": 0.0}, None, (1200, 900), 901),
    "unknown lens": ({"FocalLengthIn35mmFilm": 0}, None, (1200, 900), None),
    "sensor, untouched": (REFLEX, (1200, 800), (1200, 800), 1622),
    "sensor, no size": (REFLEX, None, (1200, 800), 1622),
    "sensor, resized": (REFLEX, (1200, 800), (600, 400), 811),
    "sensor, halved, size rewritten": (REFLEX, (600, 400), (600, 400), None),
    "sensor, a third, size rewritten": (REFLEX, (400, 267), (400, 267), None),
    "sensor, halved, no size": (REFLEX, None, (600, 400), None),
    "sensor, shrunk to a smaller one": (REFLEX | EDITED, (714, 476), (714, 476), None),
    "sensor, cut along one side": (REFLEX, (1200, 800), (600, 800), 1622),
    "sensor, square mode": (REFLEX, (800, 800), (800, 800), 1622),
    "sensor, widescreen mode": (REFLEX, (1200, 675), (1200, 675), 1622),
    "sensor, zoomed": (REFLEX | ZOOMED, (1200, 800), (1200, 800), None),
    "both, square mode": (BOTH, (800, 800), (800, 800), 1622),
    "both, halved, size rewritten": (BOTH, (600, 400), (600, 400), 817),
    "both, cropped, size rewritten": (BOTH, (400, 400), (400, 400), None),
}


@pytest.mark.parametrize(("tags", "tagged_size", "size", "focal"), CASES.values(), ids=CASES)
def test_the_focal_length_is_right_or_absent(tmp_path, tags, tagged_size, size, focal):
    Image.new("RGB", size).save(tmp_path / "a.jpg", exif=exif_of(tags, tagged_size))
    assert read_header(tmp_path / "a.jpg").focal == about(focal)
    write_upright(tmp_path / "a.jpg", tmp_path / "copy.jpg")
    assert read_header(tmp_path / "copy.jpg").focal == about(focal)


def test_a_crop_that_the_editor_recorded_gives_none(tmp_path):
    xmp = b'<rdf:Description crs:HasCrop="True"/>'
    Image.new("RGB", (400, 300)).save(tmp_path / "a.jpg", exif=exif_of(PHONE), xmp=xmp)
    assert read_header(tmp_path / "a.jpg").focal is None


def with_thumbnail(exif, photo):
    """Pillow writes none, so it gets a second directory by hand."""
    thumbnail = io.BytesIO()
    photo.resize((160, 120)).save(thumbnail, "JPEG")
    exif.endian = ">"
    tiff = bytearray(exif.tobytes().removeprefix(b"Exif\0\0"))
    link = 10 + 12 * int.from_bytes(tiff[8:10])
    tiff[link : link + 4] = len(tiff).to_bytes(4)
    offset_tag = struct.pack(">HHII", Base.JpegIFOffset, 4, 1, len(tiff) + 30)
    length_tag = struct.pack(">HHII", Base.JpegIFByteCount, 4, 1, thumbnail.tell())
    return b"Exif\0\0" + tiff + b"\0\2" + offset_tag + length_tag + bytes(4) + thumbnail.getvalue()


@pytest.mark.parametrize(
    ("box", "size", "degrees", "focal"),
    [
        ((0, 0, 1200, 900), (600, 450), 0, 450),
        ((0, 0, 1200, 900), (600, 450), 90, 450),
        ((300, 225, 900, 675), (600, 450), 0, 901),
        ((400, 300, 800, 600), (400, 300), 270, 901),
        ((300, 150, 900, 750), (300, 300), 0, 450),
        ((0, 0, 600, 450), (600, 450), 0, None),  # far from the lens's axis
        ((550, 410, 650, 485), (100, 75), 0, None),  # too small to find
    ],
)
def test_the_camera_s_thumbnail_tells_a_crop_from_a_resize(
    tmp_path, rng, box, size, degrees, focal
):
    taken = Image.fromarray(rng.integers(256, size=(18, 24, 3), dtype=np.uint8)).resize((1200, 900))
    edited = taken.crop(box).resize(size).rotate(degrees, expand=True)
    edited.save(tmp_path / "a.jpg", exif=with_thumbnail(exif_of(PHONE, taken.size), taken))
    assert read_header(tmp_path / "a.jpg").focal == about(focal, tolerance=0.025)


def test_real_cameras_files(shared):
    folder = shared / "formats/camera_exif"
    for name, focal in {
        "IMG_5195.HEIC": 26 * 5040 / 43.27,  # cropped on the phone, from 4032 x 3024
        "iphone_hdr_NO.jpg": 57 * 4080 / 43.27,  # zoomed
        "Canon_40D.jpg": None,  # shrunk by GIMP
    }.items():
        assert read_header(folder / name).focal == about(focal)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_an_upright_copy_keeps_the_focal_length_and_no_location(tmp_path, rng, suffix):
    exif = exif_of(PHONE | {"Orientation": 6, "Make": "Somebody"}, (120, 90))
    exif.get_ifd(IFD.GPSInfo)[GPS.GPSLatitude] = (48.0, 51.0, 30.0)
    photo = Image.fromarray(rng.integers(256, size=(5, 12, 3), dtype=np.uint8)).resize((120, 50))
    original = tmp_path / f"a.{suffix}"
    copy = tmp_path / f"copy.{suffix}"
    photo.save(original, exif=exif.tobytes(), xmp=b"<exif:GPSLatitude/>", comment=b"Somebody")
    write_upright(original, copy)

    header = read_header(copy)
    assert (header.frame, header.orientation) == (Frame(50, 120), 1)
    assert header.focal == pytest.approx(read_header(original).focal, rel=1e-5)
    with Image.open(copy) as image:
        assert IFD.GPSInfo not in image.getexif()
    assert b"GPS" not in copy.read_bytes()
    assert b"Somebody" not in copy.read_bytes()
    loss = np.abs(read_photo(copy).pixels.astype(int) - read_photo(original).pixels).mean()
    assert loss <= (1.5 if suffix == "jpg" else 0)


def test_a_copy_that_is_resized_later_is_judged_anew(tmp_path):
    Image.new("RGB", (1200, 900)).save(tmp_path / "a.jpg", exif=exif_of(PHONE))
    write_upright(tmp_path / "a.jpg", tmp_path / "copy.jpg")
    with Image.open(tmp_path / "copy.jpg") as copy:
        copy.resize((400, 300)).save(tmp_path / "small.jpg", exif=copy.getexif())
    assert read_header(tmp_path / "small.jpg").focal == about(300)


@pytest.mark.slow
def test_corners_that_contradict_a_crop_s_tags_are_not_called_reliable():
    benchmark = runpy.run_path(str(ROOT / "benchmarks/calibration.py"))
    outcomes = benchmark["simulated_with_exif"](
        40, "a crop from anywhere", np.random.default_rng(0)
    )
    errors, reliable, is_in_range = outcomes.T
    assert (errors * reliable > 0.1).sum() <= 1
    assert is_in_range.mean() >= 0.7


@pytest.mark.slow
def test_a_crop_is_known_by_its_odd_size():
    benchmark = runpy.run_path(str(ROOT / "benchmarks/calibration.py"))
    outcomes = benchmark["simulated_with_exif"](
        40, "a crop from anywhere", np.random.default_rng(0), Frame(1603, 1202)
    )
    _, reliable, is_in_range = outcomes.T
    assert not reliable.any()
    assert is_in_range.mean() >= 0.9
