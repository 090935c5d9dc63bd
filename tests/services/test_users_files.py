"""The kinds of fault that other labelling tools' users have reported, in every format."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageOps

from epviewer.photos.decoder import read_photo
from epviewer.records.labels import Label, ShapeKind
from epviewer.records.project import CompleteLabel, PhotoEntry
from epviewer.services.datasets import read_dataset
from epviewer.util.progress import ignore_progress
from tests.support.gui_driver import stored_records
from tests.support.heic_files import BLUE, copy_heic
from tests.support.label_files import BOX, FORMATS, SIZE, boxes_in, write_labels, write_photo

PLATE = ("plate", *BOX)
# YOLO's files do not name their photos.
FORMATS_WITH_NAMES = [label_format for label_format in FORMATS if label_format != "yolo"]
all_formats = pytest.mark.parametrize("label_format", FORMATS)


def marked_photo(path, orientation):
    """White in BOX, as it is stored. Returns where that is once it is upright."""
    image = Image.new("L", SIZE)
    exif = Image.Exif()
    image.paste(255, BOX)
    exif[0x112] = orientation
    image.save(path, exif=exif)
    with Image.open(path) as saved:
        return ImageOps.exif_transpose(saved).getbbox()


def white_box(pixels):
    return Image.fromarray(np.atleast_3d(pixels)[..., 0] > 127).getbbox()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_view_export_and_detector_share_one_frame(epviewer, tmp_path, orientation):
    upright = marked_photo(tmp_path / "t.png", orientation)
    is_rotated = orientation > 4
    (source,) = write_labels(
        "coco", tmp_path, {"t.png": [("plate", *(BOX if is_rotated else upright))]}
    )
    code, lines = epviewer("import", tmp_path, source)
    assert (code, "turned upright" in lines[0]) == (0, is_rotated)
    assert ("taken as upright" in lines[0]) == (orientation in (2, 3, 4))
    assert white_box(read_photo(tmp_path / "t.png").pixels) == upright
    assert tuple(stored_records(tmp_path)[0].box) == upright
    assert tuple(read_dataset(source, None, ignore_progress).photos[0].shapes[0].box) == upright

    epviewer("export", tmp_path, tmp_path / "voc", "--format", "voc")
    with Image.open(tmp_path / "voc/JPEGImages/t.jpg") as copy:  # as a reader that ignores EXIF
        assert (white_box(np.asarray(copy)), copy.getexif().get(0x112, 1)) == (upright, 1)
    assert "1 was there already" in epviewer("import", tmp_path, tmp_path / "voc")[1][-1]


@pytest.mark.parametrize("orientation", [2, 3, 4])
@pytest.mark.parametrize("tool_ignores_exif", [True, False])
def test_a_sideways_photo_tells_how_an_upside_down_one_was_labelled(
    epviewer, tmp_path, orientation, tool_ignores_exif
):
    upright = marked_photo(tmp_path / "t.png", orientation)
    marked_photo(tmp_path / "sideways.png", 6)
    box = BOX if tool_ignores_exif else upright
    (source,) = write_labels("coco", tmp_path, {"t.png": [("plate", *box)], "sideways.png": []})
    content = json.loads(source.read_text())
    if not tool_ignores_exif:
        content["images"][1] |= {"width": SIZE[1], "height": SIZE[0]}
    source.write_text(json.dumps(content))

    for _ in range(2):
        code, lines = epviewer("import", tmp_path, source)
        assert (code, "taken as upright" in str(lines)) == (0, False)
        assert boxes_in(tmp_path) == {"t.png": [("plate", *upright)]}
    assert tuple(read_dataset(source, None, ignore_progress).photos[0].shapes[0].box) == upright


@pytest.mark.parametrize("label_format", FORMATS_WITH_NAMES)
@pytest.mark.parametrize(
    ("name", "actual"),
    [
        ("..\\photos\\a.jpg", "photos/a.jpg"),
        ("C:\\Users\\ana\\Desktop\\a.jpg", "labels/a.jpg"),
        ("/home/ana/old/a.jpg", "labels/moved/a.jpg"),
        ("..\\photos\\a.jpg", "Photos/a.jpg"),
        ("a.JPG", "labels/a.jpg"),
        ("a.jpg", "labels/a.JPG"),
        ("su\u0308d.jpg", "labels/s\u00fcd.jpg"),
    ],
)
def test_a_photo_is_found_under_a_name_from_another_machine(
    epviewer, tmp_path, label_format, name, actual
):
    write_photo(tmp_path / actual)
    source = write_labels(label_format, tmp_path / "labels", {name: [PLATE]})[0]
    assert epviewer("import", tmp_path, source)[0] == 0
    assert boxes_in(tmp_path) == {actual: [PLATE]}


@all_formats
def test_photos_with_like_names_are_kept_apart(epviewer, tmp_path, label_format):
    names = ["a/1.jpg", "b/1.jpg", "a.jpg", "x.webp", "x.webp.jpg", "bee.jpg", "honeybee.jpg"]
    photos = {name: [("plate", index, 0, 30, 30)] for index, name in enumerate([*names, "a.png"])}
    given = {name: photos[name] for name in (names if label_format == "yolo" else photos)}
    shades = {name: 20 * number for number, name in enumerate(photos)}

    def save(name):
        Image.new("L", SIZE, shades[name]).save(write_photo(tmp_path / "in" / name))

    for name in given:
        save(name)
    write_labels(label_format, tmp_path / "in", given)
    assert epviewer("import", tmp_path / "in", tmp_path / "in")[0] == 0
    assert boxes_in(tmp_path / "in") == given

    save("a.png")
    epviewer("import", tmp_path / "in", *write_labels("coco", tmp_path / "in", photos))
    out = tmp_path / ("out.json" if label_format == "coco" else "out")
    assert epviewer("export", tmp_path / "in", out, "--format", label_format)[0] == 0
    assert epviewer("import", tmp_path, out)[0] == 0
    back = {rows[0]: tmp_path / name for name, rows in boxes_in(tmp_path).items()}
    assert len(stored_records(tmp_path)) == len(back) == len(photos)
    for name, (row,) in photos.items():
        with Image.open(back[row]) as copy:  # VOC's may have been encoded anew
            assert np.mean(copy) == pytest.approx(shades[name], abs=2)


@all_formats
def test_an_absent_photo_does_not_take_another_of_its_name(epviewer, tmp_path, label_format):
    for name in ("b/1.jpg", "honeybee.jpg"):
        write_photo(tmp_path / name)
    write_labels(label_format, tmp_path, {"a/1.jpg": [PLATE], "bee.jpg": [PLATE]})
    code, lines = epviewer("import", tmp_path, tmp_path)
    assert (code, "2 photos not found" in lines[0]) == (0, True)
    epviewer("import", tmp_path, tmp_path)  # which looks for them again
    assert [entry.hash for entry in stored_records(tmp_path, PhotoEntry)] == [None, None]


def test_a_yolo_file_that_fits_two_photos_says_so(epviewer, tmp_path):
    for name in ("a.jpg", "a.png", "b.jpg"):
        write_photo(tmp_path / name)
    write_labels("yolo", tmp_path, {"a.jpg": [PLATE], "b.jpg": [PLATE]})
    code, lines = epviewer("import", tmp_path, tmp_path)
    assert (code, "a.txt: its photo could be a.jpg or a.png" in lines[0]) == (1, True)
    assert boxes_in(tmp_path) == {"b.jpg": [PLATE]}


@all_formats
def test_a_byte_order_mark_and_crlf_change_nothing(epviewer, tmp_path, label_format):
    photos = {"食卓/süd 1.jpg": [("Löffel", *BOX), ("皿", 1, 2, 3, 4)]}
    write_photo(tmp_path / "食卓/süd 1.jpg")
    write_labels(label_format, tmp_path, photos, encoding="utf-8-sig", newline="\r\n")
    assert epviewer("import", tmp_path, tmp_path)[0] == 0
    assert boxes_in(tmp_path) == photos


@all_formats
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_text_that_is_not_utf_8_is_refused(epviewer, tmp_path, label_format, encoding):
    files = write_labels(label_format, tmp_path, {"a.jpg": [("Löffel", *BOX)]}, encoding=encoding)
    code, (line,) = epviewer("import", tmp_path, files[0])
    assert (code, "not UTF-8" in line, any(str(file) in line for file in files)) == (1, True, True)
    assert not (tmp_path / "labels.epv").exists()


@pytest.mark.slow
def test_a_locale_without_utf_8_changes_nothing(tmp_path):
    photos = {"süd.jpg": [("皿", *BOX)]}
    write_photo(tmp_path / "食卓/süd.jpg")
    write_labels("voc", tmp_path / "食卓", photos)
    ascii_environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for arguments in (["import", "食卓", "食卓"], ["export", "食卓", "出", "--format", "yolo"]):
        subprocess.run(
            [sys.executable, "-m", "epviewer", *arguments],
            cwd=tmp_path,
            env=ascii_environment,
            check=True,
        )
    assert boxes_in(tmp_path / "食卓") == photos
    assert "皿" in (tmp_path / "出/data.yaml").read_text("utf-8")
    assert (tmp_path / "出/labels/süd.txt").exists()


@all_formats
def test_spellings_give_one_label(epviewer, tmp_path, label_format):
    rows = [
        (name, index, 0, 9, 9)
        for index, name in enumerate(["plate", "Plate", " plate ", "plate\n"])
    ]
    write_labels(label_format, tmp_path, {write_photo(tmp_path / "a.jpg").name: rows})
    assert epviewer("import", tmp_path, tmp_path)[0] == 0
    assert [label.name for label in stored_records(tmp_path, Label)] == ["plate"]
    assert len(stored_records(tmp_path)) == 4


@all_formats
def test_a_box_may_be_drawn_from_any_corner_and_a_nan_costs_only_itself(
    epviewer, tmp_path, label_format
):
    corners = BOX, (25, 18, 5, 10), (5, 18, 25, 10), (25, 10, 5, 18)
    rows = [("plate", *box) for box in corners] + [("glass", float("nan"), 1, 2, 3)]
    file = write_labels(label_format, tmp_path, {write_photo(tmp_path / "a.jpg").name: rows})[0]
    code, lines = epviewer("import", tmp_path, tmp_path)
    assert (code, str(file) in lines[0], "(glass)" in lines[0]) == (1, True, True)
    assert boxes_in(tmp_path) == {"a.jpg": [PLATE] * 4}
    assert [record.label for record in stored_records(tmp_path, CompleteLabel)] == ["plate"]


def test_bad_polygons_are_named_and_never_block_an_export(epviewer, tmp_path):
    polygons = {
        "bow-tie": [[0, 0], [10, 10], [10, 0], [0, 10]],
        "two points": [[0, 0], [5, 5]],
        "partly out": [[-20, 0], [20, 0], [20, 20]],
        "far out": [[100, 100], [120, 100], [120, 120]],
        "flat": [[1, 1], [2, 2], [3, 3]],
        "good": [[0, 0], [10, 0], [0, 10]],
    }
    shapes = [{"label": label, "points": points} for label, points in polygons.items()]
    content = {"imagePath": write_photo(tmp_path / "in/a.jpg").name, "shapes": shapes}
    (tmp_path / "in/a.json").write_text(json.dumps(content))
    code, lines = epviewer("import", tmp_path, tmp_path / "in")
    named = [label for label in polygons if f"({label})" in "".join(lines)]
    assert (code, named) == (1, ["bow-tie", "two points", "partly out", "far out"])
    assert len(stored_records(tmp_path)) == 5
    content["shapes"].pop(1)  # with it set aside, the photo is not done, and YOLO leaves it out
    (tmp_path / "in/a.json").write_text(json.dumps(content))
    assert epviewer("import", tmp_path, tmp_path / "in")[0] == 0
    for label_format in FORMATS:
        assert (
            epviewer("export", tmp_path, tmp_path / label_format, "--format", label_format)[0] == 0
        )
    areas = [
        annotation["area"]
        for annotation in json.loads((tmp_path / "coco").read_bytes())["annotations"]
    ]
    assert areas == [50, 300, 0, 50]  # cut at the edge, and without the one beyond it
    rows = (tmp_path / "yolo/labels/a.txt").read_text().splitlines()
    numbers = [float(field) for row in rows for field in row.split()[1:]]
    assert (len(rows), min(numbers), max(numbers) <= 1) == (4, 0, True)


def test_labelme_xml_leaves_out_only_what_is_deleted(epviewer, tmp_path):
    def polygon(*points):
        return f"<polygon>{''.join(f'<pt><x>{x}</x><y>{y}</y></pt>' for x, y in points)}</polygon>"

    triangle = polygon((0, 0), (10, 0), (0, 10))
    box = "<box><xmin>1</xmin><ymin>2</ymin><xmax>3</xmax><ymax>4</ymax></box>"
    objects = {
        "gone": f"<deleted>\n1\n</deleted>{triangle}",
        "\n cup\n": f"<id>7</id><parts><hasparts>8</hasparts></parts>{triangle}",
        "handle": f"<id>8</id><parts><ispartof>7</ispartof></parts>{triangle}",
        "masked": f"<segm>{box}<mask>m.png</mask></segm>",
        "maskless": f"<segm>{box}<mask>lost.png</mask></segm>",
        "kitchen": "",
    }
    body = "".join(f"<object><name>{name}</name>{rest}</object>" for name, rest in objects.items())
    for folder in ("Annotations", "Masks"):
        (tmp_path / folder / "f").mkdir(parents=True)
    write_photo(tmp_path / "Images/f/a.jpg")
    mask = Image.new("RGBA", SIZE)
    mask.paste("black", BOX)
    mask.save(tmp_path / "Masks/f/m.png")
    (tmp_path / "Annotations/f/a.xml").write_text(f"<annotation>{body}</annotation>")
    code, lines = epviewer("import", tmp_path, tmp_path)
    cup, handle, masked, maskless = stored_records(tmp_path)
    assert (code, cup.label, handle.attributes["part_of"]) == (0, "cup", cup.attributes["part_id"])
    assert (masked.kind, tuple(masked.extent)) == (ShapeKind.POLYGON, BOX)
    assert maskless.kind == ShapeKind.BOX
    assert stored_records(tmp_path, PhotoEntry)[0].attributes["flags"] == {"kitchen": True}
    assert all(text in "".join(lines) for text in ("deleted", "lost.png", "(kitchen)"))
    epviewer("export", tmp_path, tmp_path / "voc", "--format", "voc")
    assert "<part>\n      <name>handle" in next((tmp_path / "voc").rglob("a.xml")).read_text()


@pytest.mark.parametrize(("label_format", "count"), [("labelme", 3000), ("voc", 30), ("yolo", 30)])
@pytest.mark.slow
def test_one_truncated_file_costs_only_itself(epviewer, tmp_path, label_format, count):
    content = write_photo(tmp_path / "0.png").read_bytes()
    for number in range(count):
        (tmp_path / f"{number}.png").write_bytes(content)
    files = write_labels(
        label_format, tmp_path, {f"{number}.png": [PLATE] for number in range(count)}
    )
    files[17].write_bytes(files[17].read_bytes()[:9])
    code, lines = epviewer("import", tmp_path, tmp_path)
    assert (code, lines[0].startswith(f"epviewer: {files[17]}: "), len(lines)) == (1, True, 2)
    assert len(stored_records(tmp_path)) == count - 1


@all_formats
def test_a_photo_with_no_objects_is_labelled_and_empty(epviewer, tmp_path, label_format):
    photos = {
        write_photo(tmp_path / "in/a.jpg").name: [PLATE],
        write_photo(tmp_path / "in/b.jpg").name: [],
    }
    write_labels(label_format, tmp_path / "in", photos)
    out = tmp_path / ("out.json" if label_format == "coco" else "out")
    epviewer("import", tmp_path / "in", tmp_path / "in")
    epviewer("export", tmp_path / "in", out, "--format", label_format)
    epviewer("import", tmp_path, out)
    for project in (tmp_path / "in", tmp_path):
        assert [entry.done for entry in stored_records(project, PhotoEntry)] == [True, True]
        assert (len(stored_records(project, CompleteLabel)), len(stored_records(project))) == (2, 1)


@all_formats
@pytest.mark.parametrize("way", ["put there", "put nearby", "imported again"])
def test_labels_are_kept_until_their_photo_is_found(epviewer, tmp_path, label_format, way):
    unknown = (0, 0) if label_format in ("voc", "labelme-xml") else SIZE
    write_labels(label_format, tmp_path / "labels", {"a.png": [PLATE]}, unknown)
    project = tmp_path / "a.epv"
    out = tmp_path / "o.json"
    assert epviewer("import", project, tmp_path / "labels")[0] == 0
    assert (epviewer("check", project)[0], len(stored_records(project))) == (1, 1)
    (entry,) = stored_records(project, PhotoEntry)
    places = {"put there": entry.path, "put nearby": "labels/images/a.png"}
    file = write_photo(tmp_path / places.get(way, "far/a.png"))
    if way == "imported again":
        epviewer("import", project, tmp_path / "labels", "--images", file.parent)
    epviewer("export", project, out)  # which changes no project
    (image,), (annotation,) = (
        json.loads(out.read_bytes())[key] for key in ("images", "annotations")
    )
    assert ((image["width"], image["height"]), annotation["bbox"]) == (SIZE, [5, 10, 20, 8])
    assert epviewer("import", project, tmp_path / "labels", "--images", file.parent)[0] == 0
    assert boxes_in(project) == {file.relative_to(tmp_path).as_posix(): [PLATE]}


def test_heic_is_exported_as_a_jpeg_that_other_tools_open(epviewer, tmp_path):
    copy_heic("blue", tmp_path / "a.HEIC")
    write_labels("labelme", tmp_path, {"a.HEIC": [PLATE]}, (64, 64))
    epviewer("import", tmp_path, tmp_path)
    epviewer("export", tmp_path, tmp_path / "out", "--format", "yolo")
    with Image.open(tmp_path / "out/images/a.jpg") as copy:
        assert copy.format == "JPEG"
        assert copy.getpixel((9, 9)) == pytest.approx(BLUE, abs=5)


@pytest.mark.slow
def test_a_photo_of_100_megapixels_opens(epviewer, tmp_path):
    image = Image.new("L", (12_000, 8_400))
    image.paste(255, (11_000, 8_000, 11_900, 8_300))
    image.save(tmp_path / "a.jpg")
    write_labels("yolo", tmp_path, {"a.jpg": [("plate", 11_000, 8_000, 11_900, 8_300)]}, image.size)
    assert epviewer("import", tmp_path, tmp_path)[0] == 0
    assert white_box(read_photo(tmp_path / "a.jpg").pixels) == tuple(
        stored_records(tmp_path)[0].box.round()
    )


@pytest.mark.parametrize("order", ["AB", "BA"])
def test_an_absent_photo_does_not_take_another_data_set_s(epviewer, tmp_path, order):
    write_photo(tmp_path / "B/0001.jpg")
    for name in 2 * order:
        rows = {"0001.jpg": [(name, *BOX)]}
        epviewer("import", tmp_path, *write_labels("coco", tmp_path / name, rows))
    assert boxes_in(tmp_path)["B/0001.jpg"] == [("B", *BOX)]
    assert len(stored_records(tmp_path)) == 2


def test_one_split_does_not_take_another_s_photo(epviewer, tmp_path):
    write_photo(tmp_path / "train/0001.jpg")
    (file,) = write_labels("coco", tmp_path, {"0001.jpg": [PLATE]})
    file = file.rename(tmp_path / "val.json")
    epviewer("import", tmp_path, file)
    assert list(boxes_in(tmp_path)) == ["val/0001.jpg"]
    assert not read_dataset(file, None, ignore_progress).photos[0].path.exists()


def test_a_copied_file_of_labels_goes_with_its_own_photo(epviewer, tmp_path):
    (file,) = write_labels("voc", tmp_path, {write_photo(tmp_path / "file0.jpg").name: [PLATE]})
    write_photo(tmp_path / "copy.jpg").with_suffix(".xml").write_bytes(file.read_bytes())
    (tmp_path / "blank.xml").write_text("<annotation><filename>b.jpg</filename></annotation>")
    assert epviewer("import", tmp_path, tmp_path)[0] == 0
    assert boxes_in(tmp_path) == {"copy.jpg": [PLATE], "file0.jpg": [PLATE]}
