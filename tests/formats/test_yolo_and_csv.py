"""The formats that are only numbers, whose meaning has to be worked out."""

import pytest

from epviewer.records.labels import ShapeKind
from epviewer.util.errors import UserError
from tests.support.label_files import write_photo
from tests.support.label_reading import ROW, coco_content, read_source, write_files

CORNERS = [[400, 900], [1200, 900], [1000, 400], [600, 400]]


def rows_read(folder, *rows):
    """Each row is in a file of its own."""
    return read_source(
        write_files(folder, {f"{number}.txt": row for number, row in enumerate(rows)})
    )


@pytest.mark.parametrize(
    "row", ["0 0,5 0,5 0,2 0,2", "0,0.5,0.5,0.2,0.2", "0, 0.5, 0.5, 0.2, 0.2", "0 5E-1 .5 .2 .2"]
)
def test_commas_in_a_row(tmp_path, row):
    (shape,) = rows_read(tmp_path, row).shapes
    assert (shape.box, shape.draft) == (pytest.approx([400, 400, 600, 600]), False)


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
def test_extra_columns_are_judged_over_the_whole_source(tmp_path, rows, attributes, note):
    found = rows_read(tmp_path, *rows)
    shape = found.shapes[0]
    assert (shape.box, shape.draft) == (pytest.approx([400, 400, 600, 600]), True)
    assert shape.attributes == attributes
    assert note in found.notes if note else "row" not in found.notes


def test_a_triangle_among_polygons_is_one(tmp_path):
    found = rows_read(tmp_path, "0 .5 .5 .2 .2 .9 1", "0 .1 .1 .9 .1 .9 .9 .1 .8")
    assert [(shape.kind, shape.draft) for shape in found.shapes] == [(ShapeKind.POLYGON, False)] * 2


@pytest.mark.parametrize(
    ("rows", "why"),
    [(["0 .5 .5 .2 .2 1.57"], "angle"), (["0 .5 .5 .2 .2 .9 .8"] * 10, "ambiguous")],
)
def test_columns_that_cannot_be_told_are_set_aside(tmp_path, rows, why):
    found = rows_read(tmp_path, *rows)
    assert (found.shapes, any(found.done.values()), why in found.problems) == ([], False, True)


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
    found = read_source(write_files(tmp_path, {"a.txt": ROW} | files))
    assert (found.categories, found.problems) == (names, "")


def test_labels_named_after_the_whole_photo(tmp_path):
    write_photo(tmp_path / "images/a.jpg")
    found = read_source(
        write_files(tmp_path, {"data.yaml": "names: [plate]", "labels/a.jpg.txt": ROW})
    )
    assert {name: len(one.shapes) for name, one in found.photos.items()} == {"a.jpg": 1}


def plane_read(folder, mark, x2, length, width=""):
    header = ["file_name", "x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4", "length_m", "width_m"]
    row = ["a.jpg", "400", "900", x2, "900", "1000", "400", "600", "400", length, width]
    text = "\n".join(map(mark.join, [header, row, ["Total", *row[1:]]]))
    (found,) = read_source(write_files(folder, {"h.csv": text})).photos.values()
    return found.plane


@pytest.mark.parametrize(
    ("mark", "x2", "length", "expected"),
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
def test_a_file_s_other_numbers_show_its_decimal_mark(tmp_path, mark, x2, length, expected):
    plane = plane_read(tmp_path, mark, x2, length)
    assert (plane.corners[1][0], plane.length) == (expected, 1.65)


@pytest.mark.parametrize(
    ("x2", "length", "width", "why"),
    [
        ("1.200", "2", "", "x2: 1.200 may have decimals"),
        ("1200", "165", "", "a length of 165 m .* mistake of units"),
        ("1200", "1,65", "90", "a width of 90 m"),
    ],
)
def test_a_row_that_cannot_be_meant_is_set_aside(tmp_path, x2, length, width, why):
    with pytest.raises(UserError, match=f"line 2: {why}"):
        plane_read(tmp_path, ";", x2, length, width)


@pytest.mark.parametrize("size", [{"length": 165}, {"plate_diameter": 25}])
def test_a_mistake_of_units_in_our_own_field_costs_only_the_homography(tmp_path, size):
    own = {"done": True, "split": "val", "plane": {"corners": CORNERS, **size}}
    found = read_source(write_files(tmp_path, {"a.json": coco_content([{}], epviewer=own)}))
    entry = found.photos["a.jpg"]
    assert (entry.plane, entry.done, entry.split, len(entry.shapes)) == (None, True, "val", 1)
    assert "mistake of units" in found.problems
