"""The formats that are only numbers, whose meaning has to be worked out."""

import pytest

from epviewer.records.labels import ShapeKind
from epviewer.util.errors import UserError
from tests.support.gui_driver import stored_records
from tests.support.label_files import write_photo
from tests.support.label_reading import ROW, coco_content, read_source, write_files

CORNERS = [[400, 900], [1200, 900], [1000, 400], [600, 400]]


def read_rows(folder, *rows):
    """Each row is in a file of its own."""
    return read_source(write_files(folder, {f"{index}.txt": row for index, row in enumerate(rows)}))


@pytest.mark.parametrize(
    "row", ["0 0,5 0,5 0,2 0,2", "0,0.5,0.5,0.2,0.2", "0, 0.5, 0.5, 0.2, 0.2", "0 5E-1 .5 .2 .2"]
)
def test_commas_in_a_row(tmp_path, row):
    (shape,) = read_rows(tmp_path, row).shapes
    assert shape.box == pytest.approx([400, 400, 600, 600])
    assert not shape.draft


@pytest.mark.parametrize(
    ("rows", "attributes", "note"),
    [
        (["0 .5 .5 .2 .2 .9", "0 .1 .1 .1 .1 .9"], {"score": 0.9}, ""),
        (["0 .5 .5 .2 .2 .3"], {"score": 0.3}, "ambiguous"),
        (["0 .3 .5 .5 .2 .2", "0 .99 .6 .6 .1 .1"], {"score": 0.3}, "before the box"),
        (["0 .5 .5 .2 .2 .9 1", "0 .5 .5 .2 .2 .8 7"], {"score": 0.9, "track_id": 1}, ""),
        (["0 .5 .5 .2 .2 .9 1"], {"score": 0.9, "track_id": 1}, "could be a triangle"),
        (["0 .5 .5 .2 .2 1", "0 .5 .5 .2 .2 2"], {"track_id": 1}, ""),
    ],
)
def test_extra_columns_are_inferred_from_the_whole_source(tmp_path, rows, attributes, note):
    result = read_rows(tmp_path, *rows)
    shape = result.shapes[0]
    assert shape.box == pytest.approx([400, 400, 600, 600])
    assert shape.draft
    assert shape.attributes == attributes
    if note:
        assert note in result.notes
    else:
        assert "row" not in result.notes


def test_a_triangle_among_polygons_is_one(tmp_path):
    result = read_rows(tmp_path, "0 .5 .5 .2 .2 .9 1", "0 .1 .1 .9 .1 .9 .9 .1 .8")
    assert [(shape.kind, shape.draft) for shape in result.shapes] == [
        (ShapeKind.POLYGON, False)
    ] * 2


@pytest.mark.parametrize(
    ("rows", "reason"),
    [(["0 .5 .5 .2 .2 1.57"], "angle"), (["0 .5 .5 .2 .2 .9 .8"] * 10, "ambiguous")],
)
def test_columns_that_cannot_be_told_are_skipped(tmp_path, rows, reason):
    result = read_rows(tmp_path, *rows)
    assert result.shapes == []
    assert not any(result.done.values())
    assert reason in result.problems


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({"data.yaml": "nc: 2"}, ["class 0", "class 1"]),
        ({"tables.yaml": "nc: 1"}, ["class 0"]),
        ({"data.yaml": "nc: 1", "classes.txt": "plate"}, ["plate"]),
        ({"labels.txt": "plate\r\nwine glass\r\n"}, ["plate", "wine glass"]),
        ({"labels.txt": ROW}, ["class 0"]),
    ],
)
def test_the_classes_as_each_tool_lists_them(tmp_path, files, names):
    result = read_source(write_files(tmp_path, {"a.txt": ROW} | files))
    assert result.categories == names
    assert result.problems == ""


def test_labels_named_after_the_whole_photo(tmp_path):
    write_photo(tmp_path / "images/a.jpg")
    result = read_source(
        write_files(tmp_path, {"data.yaml": "names: [plate]", "labels/a.jpg.txt": ROW})
    )
    assert {name: len(photo.shapes) for name, photo in result.photos.items()} == {"a.jpg": 1}


def read_plane(folder, delimiter, x2, length, width=""):
    header = ["file_name", "x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4", "length_m", "width_m"]
    row = ["a.jpg", "400", "900", x2, "900", "1000", "400", "600", "400", length, width]
    text = "\n".join(map(delimiter.join, [header, row, ["Total", *row[1:]]]))
    (photo,) = read_source(write_files(folder, {"h.csv": text})).photos.values()
    return photo.plane


@pytest.mark.parametrize(
    ("delimiter", "x2", "length", "expected"),
    [
        (";", "1.200", "1,65", 1200),
        (";", "1.200,5", "1,65", 1200.5),
        (";", "1 200,5", "1,65", 1200.5),
        (";", "900,125", "1,650", 900.125),
        ("\t", "1,200", "1.65", 1200),
        ("\t", "900.125", "1.650", 900.125),
        (",", '"1,200"', "1.65", 1200),
        (",", '"1,200.5"', "1.65", 1200.5),
    ],
)
def test_a_file_s_other_numbers_show_its_decimal_separator(
    tmp_path, delimiter, x2, length, expected
):
    plane = read_plane(tmp_path, delimiter, x2, length)
    assert plane.corners[1][0] == expected
    assert plane.length == 1.65


@pytest.mark.parametrize(
    ("x2", "length", "width", "reason"),
    [
        ("1.200", "2", "", "x2: 1.200 may have decimals"),
        ("1200", "165", "", "a length of 165 m .* mistake of units"),
        ("1200", "1,65", "90", "a width of 90 m"),
    ],
)
def test_a_row_that_cannot_be_meant_is_skipped(tmp_path, x2, length, width, reason):
    with pytest.raises(UserError, match=f"line 2: {reason}"):
        read_plane(tmp_path, ";", x2, length, width)


@pytest.mark.parametrize("size", [{"length": 165}, {"plate_diameter": 25}])
def test_a_mistake_of_units_in_the_extension_costs_only_the_homography(tmp_path, size):
    extension = {"done": True, "split": "val", "plane": {"corners": CORNERS, **size}}
    result = read_source(write_files(tmp_path, {"a.json": coco_content([{}], epviewer=extension)}))
    photo = result.photos["a.jpg"]
    assert photo.plane is None
    assert photo.done
    assert photo.split == "val"
    assert len(photo.shapes) == 1
    assert "mistake of units" in result.problems


@pytest.mark.parametrize(
    ("source", "label"), [("set/labels", "plate"), ("a/set/labels", "class 0")]
)
def test_a_distant_list_of_classes_is_named_or_passed_over(epviewer, tmp_path, source, label):
    write_files(tmp_path, {f"{source}/a.txt": ROW, "other.names": "plate"})
    _, lines = epviewer("import", tmp_path, tmp_path / source)
    assert [shape.label for shape in stored_records(tmp_path)] == [label]
    assert ("other.names" in str(lines)) == (label == "plate")
