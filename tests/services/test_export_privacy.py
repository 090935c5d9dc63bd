"""An export tells neither where a photo was taken nor in whose folders it lies."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from epviewer.formats.common.privacy import redact_attributes
from epviewer.formats.labels.coco.coco_reader import read_coco
from epviewer.formats.labels.writing.photo_copies import plan_photo_copy
from epviewer.photos.decoder import read_header, read_photo
from epviewer.records.labels import box_shape
from tests.support.gui_driver import stored_records
from tests.support.heic_files import copy_heic
from tests.support.label_files import FORMATS, project_with, write_photo

BOX = box_shape("plate", np.array([5, 10, 25, 18]))
SECRET = b"SECRET-PLACE"
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/" exif:GPSLatitude="' + SECRET + b'"/>'
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def write_geotagged_photo(path, orientation=1, **options):
    """Its position is in every place that its format has for one."""
    if path.suffix == ".heic":
        assert SECRET in copy_heic(f"geotagged-{orientation}", path).read_bytes()
        return path
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif[ExifTags.Base.ImageDescription] = SECRET.decode()
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: SECRET.decode()}
    exif[ExifTags.IFD.Exif] = {
        ExifTags.Base.FocalLengthIn35mmFilm: 28,
        ExifTags.Base.MakerNote: SECRET,
    }
    if path.suffix == ".tif":
        exif[ExifTags.Base.XMLPacket] = XMP
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", XMP)
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype="u1"))
    if path.suffix == ".mpo":
        options = {"save_all": True, "append_images": [image]}
    metadata = {"xmp": XMP, "icc_profile": PROFILE, "pnginfo": text, "comment": SECRET}
    image.save(path, exif=exif.tobytes(), **metadata, **options)
    if path.suffix != ".avif":
        trailer = io.BytesIO()
        image.save(trailer, "JPEG", exif=exif)
        path.write_bytes(path.read_bytes() + trailer.getvalue())
    assert SECRET in path.read_bytes()
    return path


def copy_of(original):
    copy = plan_photo_copy(original)
    out = original.with_name(f"copy{copy.new_suffix or original.suffix}")
    copy.write(out)
    return out


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize(
    "suffix", [".jpg", ".mpo", ".png", ".webp", ".tif", ".heic", ".avif", ".gif"]
)
def test_a_copy_has_the_lens_but_no_position(tmp_path, suffix, orientation):
    original = write_geotagged_photo(tmp_path / f"a{suffix}", orientation)
    copy = copy_of(original)
    assert SECRET not in copy.read_bytes()
    with Image.open(copy) as image:
        assert not image.getexif().get_ifd(ExifTags.IFD.GPSInfo)
        assert image.size == read_photo(original).pixels.shape[1::-1]
    focal = read_header(original).focal
    assert read_header(copy).focal == (None if focal is None else pytest.approx(focal, rel=1e-3))


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        (".jpg", {}),
        (".jpg", {"progressive": True, "restart_marker_blocks": 2}),
        (".mpo", {}),
        (".png", {}),
        (".webp", {}),
        (".tif", {}),
    ],
)
def test_a_copy_that_is_upright_already_has_the_same_pixels(tmp_path, suffix, options):
    original = write_geotagged_photo(tmp_path / f"a{suffix}", **options)
    with Image.open(original) as before, Image.open(copy_of(original)) as after:
        assert np.array_equal(before, after)
        assert after.info["icc_profile"] == PROFILE
        assert after.getexif().get_ifd(ExifTags.IFD.Exif) == {
            ExifTags.Base.FocalLengthIn35mmFilm: 28
        }


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".bmp"])
def test_a_photo_with_nothing_to_hide_is_copied_byte_for_byte(tmp_path, suffix):
    original = write_photo(tmp_path / f"a{suffix}")
    assert copy_of(original).read_bytes() == original.read_bytes()


def test_a_copy_does_not_trust_a_lens_that_its_original_doubts(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: 28}
    original = write_photo(tmp_path / "a.jpg", exif=exif, xmp=b'<x crs:HasCrop="True"/>')
    assert read_header(original).focal is None
    assert read_header(copy_of(original)).focal is None


def test_a_photo_that_cannot_be_stripped_is_named_and_not_copied(epviewer, tmp_path):
    file = write_geotagged_photo(tmp_path / "a.jpg")
    content = file.read_bytes()
    file.write_bytes(content[: content.index(b"\xff\xda") + 300])
    project = project_with(tmp_path / "labels.epv", {file: [BOX]})
    code, lines = epviewer("export", project, tmp_path / "out", "--format", "cvat")
    assert code == 1
    assert "it was not copied" in lines[0]
    assert not list((tmp_path / "out").rglob("*.jpg"))


def all_names_and_text(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    names = [path.relative_to(folder).as_posix() for path in files]
    return "".join(names + [path.read_text("latin-1") for path in files]).lower()


@pytest.mark.parametrize("photos", ["--photos", "--no-photos"])
@pytest.mark.parametrize("is_far_apart", [False, True])
@pytest.mark.parametrize("label_format", FORMATS)
def test_no_folder_above_the_photos_is_named(
    epviewer, tmp_path, label_format, is_far_apart, photos
):
    home = tmp_path / "alice/acme"
    shape = replace(BOX, maker=f"model:{home}/net", attributes={"from": "C:\\Users\\alice\\m.png"})
    fields = {"attributes": {"path": f"{home}/a.jpg", "GPSLatitude": "48.8584"}}
    files = {write_photo(home / "shoot/a.jpg"): ([shape], fields)}
    if is_far_apart:
        files[write_photo(tmp_path / "mnt/initech/shoot/a.jpg")] = [BOX]
    project = project_with(tmp_path / "work/labels.epv", files)
    out = tmp_path / "sent/for-acme"
    assert epviewer("export", project, out, "--format", label_format, photos)[0] == 0
    exported_text = (
        all_names_and_text(out.parent).replace("for-acme/", "").replace("for-acme-images", "")
    )
    if label_format == "coco":
        exported_text = exported_text.replace("for-acme", "")  # the file's own name
    assert [word for word in ("alice", "acme", "initech", "48.8584") if word in exported_text] == []

    before = stored_records(project)
    assert epviewer("import", project, out)[0] == 0
    assert stored_records(project) == before


def test_the_home_folder_is_not_named_even_if_it_holds_the_photos(epviewer, tmp_path, monkeypatch):
    home = tmp_path / "alice"
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    files = {
        write_photo(home / "a.jpg"): [BOX],
        write_photo(home / "clients/acme/shoot/b.jpg"): [BOX],
    }
    out = tmp_path / "out/o.json"
    epviewer("export", project_with(home / "labels.epv", files), out)
    names = [image["file_name"] for image in json.loads(out.read_text())["images"]]
    assert names == ["photos/a.jpg", "shoot/b.jpg"]
    assert "alice" not in all_names_and_text(out.parent)


def test_our_coco_finds_its_photos_without_naming_the_folders(epviewer, tmp_path):
    file = write_photo(tmp_path / "clients/acme/shoot/a.jpg")
    write_photo(tmp_path / "clients/initech/shoot/a.jpg")
    project = project_with(file.with_name("labels.epv"), {file: [BOX]})
    out = tmp_path / "sent/o.json"
    epviewer("export", project, out)
    assert "acme" not in out.read_text()
    assert read_coco(out).photos[0].path.samefile(file)


@pytest.mark.parametrize(
    ("given", "redacted"),
    [
        ("/home/alice/My Clients/a.jpg", "a.jpg"),
        ("D:\\Clients\\a.jpg", "a.jpg"),
        ("\\\\nas\\clients\\a.jpg", "a.jpg"),
        ("file:///home/alice/a.jpg", "a.jpg"),
        ("../../alice/a.jpg", "a.jpg"),
        ("cropped from /home/alice/a.jpg today", "cropped from a.jpg today"),
        ("http://images.example.org/val/1.jpg", "http://images.example.org/val/1.jpg"),
        ("knife/fork/spoon, 1/2/2020 <b></b>", "knife/fork/spoon, 1/2/2020 <b></b>"),
    ],
)
def test_a_path_in_an_attribute_keeps_only_its_last_name(given, redacted):
    attributes = {"note": [given], "exif": {"GPSInfo": 1, "lat": 2, "plate": 3, "geometry": 4}}
    assert redact_attributes(attributes) == {
        "note": [redacted],
        "exif": {"plate": 3, "geometry": 4},
    }
