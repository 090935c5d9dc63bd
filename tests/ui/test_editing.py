import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog

from epviewer.records.labels import Label
from epviewer.records.project import CompleteLabel
from tests.support.gui_driver import RELEASE, RIGHT, SHIFT, stored_records


@pytest.fixture
def nested(user):
    """A table, a plate on it and a utensil on that, drawn smallest first."""
    for key, box in {"4": (280, 180, 320, 220), "1": (200, 100, 400, 300)}.items():
        user.keys(key)
        user.box(*box)
    user.keys("5")
    user.polygon((50, 50), (600, 50), (600, 400), (50, 400))
    user.keys("V")
    return user


def selected(user):
    return [shape.label for shape in user.editor.selected_shapes]


def boxes_of(user):
    return [shape.box.round(3).tolist() for shape in user.shapes]


def test_the_smallest_shape_wins_the_click_and_clicking_again_cycles(nested):
    selections = []
    for _ in range(4):
        nested.click((300, 200))
        selections += selected(nested)
    assert selections == ["utensil", "plate", "table", "utensil"]
    nested.click((100, 350), (220, 120))
    assert selected(nested) == ["plate"]
    nested.click((20, 20))
    assert selected(nested) == []


def test_vertices_are_moved_inserted_and_deleted(nested):
    def table():
        return np.round(nested.shapes[2].parts[0]).tolist()

    nested.click((100, 350))
    nested.drag((51, 50), (31, 40))
    nested.drag((600, 200), (630, 210))
    nested.double_click((300, 400))
    assert table() == [[30, 40], [600, 50], [630, 210], [600, 400], [300, 400], [50, 400]]
    nested.click((600, 50), (630, 210), (300, 400), (50, 400), button=RIGHT)
    assert table() == [[30, 40], [600, 400], [50, 400]]
    assert "at least 3 points" in nested.status


def test_a_box_s_corner_may_pass_its_opposite(nested):
    nested.click((300, 200))
    nested.drag((320, 220), (250, 230))
    assert boxes_of(nested)[0] == [250, 180, 280, 230]


def test_several_shapes_move_together_but_not_out_of_the_photo(nested):
    nested.drag((150, 80), (450, 350), modifiers=SHIFT)
    assert selected(nested) == ["utensil", "plate"]
    nested.drag((220, 120), (230, -500))
    nested.keys("Right", "Shift+Down")
    assert boxes_of(nested)[:2] == [[291, 90, 331, 130], [211, 10, 411, 210]]
    nested.click((300, 110), modifiers=SHIFT)
    assert selected(nested) == ["plate"]


def test_escape_in_the_middle_of_a_drag_changes_nothing(nested):
    before = nested.shapes
    nested.drag((300, 200), (350, 250), drop=False)
    nested.keys("Esc")
    nested.drag((350, 250), (350, 250))
    assert nested.shapes == before


def test_locked_and_hidden_shapes_let_clicks_through_and_stay(nested, folder):
    nested.click((300, 200))
    nested.keys("K", "Del", "Right", "2")
    assert "locked" in nested.status
    nested.keys("Esc")
    nested.click((300, 200))
    tinted = nested.colour_at((220, 280))
    nested.keys("H")
    assert (nested.colour_at((220, 280)) != tinted).any()
    nested.click((300, 200))
    assert selected(nested) == ["table"]
    assert [(shape.label, shape.locked, shape.hidden) for shape in stored_records(folder)[:2]] == [
        ("utensil", True, False),
        ("plate", False, True),
    ]
    nested.keys("Shift+H")
    assert not any(shape.hidden for shape in nested.shapes)


def test_shapes_are_copied_between_photos_duplicated_and_relabelled(nested, folder):
    nested.click((300, 200))
    nested.keys("Ctrl+C", "D", "Ctrl+V", "Ctrl+D", "3")
    assert [shape.label for shape in stored_records(folder, photo="a10.png")] == [
        "utensil",
        "glass",
    ]
    assert boxes_of(nested) == [[280, 180, 320, 220], [289.6, 189.6, 329.6, 229.6]]
    nested.keys("Ctrl+A", "J")
    assert [len(shape.parts) for shape in nested.shapes] == [2]
    nested.keys("Shift+J", "Del")
    assert len(stored_records(folder)) == 3


@pytest.mark.slow
def test_undo_and_redo_go_back_to_the_photo_of_each_edit(nested, folder):
    nested.keys("D")
    for step in range(60):
        nested.box(step, 0, 100, 100)
    everything = stored_records(folder)
    nested.keys("D", *["Ctrl+Z"] * 61)
    assert (nested.editor.photo_name, len(stored_records(folder))) == ("a2.png", 2)
    nested.keys(*["Ctrl+Shift+Z"] * 61)
    assert (nested.editor.photo_name, stored_records(folder)) == ("a10.png", everything)


def test_the_shape_list_selects_and_follows(nested):
    shapes = nested.view.panel.shapes
    middle = shapes.visualRect(shapes.model().index(1)).center()
    QTest.mouseClick(shapes.viewport(), Qt.MouseButton.LeftButton, pos=middle)
    assert selected(nested) == ["plate"]
    nested.click((300, 200))
    assert [index.row() for index in shapes.selectedIndexes()] == [0]


def test_attributes_keep_their_types(nested, folder, monkeypatch):
    text = 'ignore = Yes\nlot = 1.10\nn = 2\nnote = 007 <b>\nodd = NaN\nchipped\nsize = "12"'
    monkeypatch.setattr(QInputDialog, "getMultiLineText", lambda *_: (text, True))
    nested.click((300, 200))
    nested.keys("I")
    expected = {
        "ignore": 1,
        "lot": "1.10",
        "n": 2,
        "note": "007 <b>",
        "odd": "NaN",
        "chipped": True,
        "size": "12",
    }
    assert stored_records(folder)[0].attributes == expected


def counts(user):
    model = user.view.panel.labels.model()
    rows = (
        [model.index(row, column).data() for column in (1, 2, 3)] for row in range(model.rowCount())
    )
    return {name: (here, in_all) for name, here, in_all in rows}


def shapes_and_labels(folder):
    complete = set(stored_records(folder, CompleteLabel))
    return stored_records(folder), stored_records(folder, Label), complete


def test_a_label_is_renamed_and_merged_across_the_project_and_back(nested, folder, monkeypatch):
    nested.keys("W")
    nested.type_in(nested.view.panel.new_label, " Fork ")
    nested.box(10, 10, 50, 50)
    nested.type_in(nested.view.panel.new_label, "FORK")
    assert (counts(nested)["Fork"], counts(nested)["utensil"]) == (("1", "1"), ("0", "1"))
    before = shapes_and_labels(folder)

    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("Plate", True))
    nested.keys("4", "F2")
    assert "already stands for the label plate" in nested.banner
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("cutlery", True))
    monkeypatch.setattr(QInputDialog, "getItem", lambda *_, **__: ("cutlery", True))
    nested.keys("F2", "6")
    nested.command("Delete label")
    assert "merge it" in nested.banner
    nested.command("Merge label")
    assert counts(nested)["cutlery"] == ("1", "2")
    assert stored_records(folder, Label, name="cutlery")[0].synonyms == ("utensil", "Fork")
    complete = stored_records(folder, CompleteLabel, label="cutlery")
    assert complete == [CompleteLabel("a2.png", "cutlery")]  # it is done

    nested.keys("Ctrl+Z", "Ctrl+Z")
    assert shapes_and_labels(folder) == before


def test_a_key_in_the_middle_of_a_drag_acts_on_what_is_seen(nested):
    nested.drag((300, 200), (350, 200), drop=False)
    nested.keys("Left")
    nested.mouse(RELEASE, (350, 200))
    assert (boxes_of(nested)[0], nested.banner) == ([329, 180, 369, 220], "")


def test_a_renamed_label_keeps_its_copies_until_its_old_name_is_a_label_again(nested, monkeypatch):
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("Teller", True))
    nested.keys("1", "V")
    nested.click((220, 120))
    nested.keys("Ctrl+C", "F2", "Ctrl+V")
    assert (selected(nested), "plate" in counts(nested)) == (["Teller"], False)
    nested.type_in(nested.view.panel.new_label, "plate")
    assert counts(nested)["plate"] == ("0", "0")
    nested.keys("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert (counts(nested)["plate"], nested.banner) == (("1", "1"), "")


def test_forgetting_a_photo_is_undone_past_later_edits(nested, folder):
    nested.keys("W", "A")
    before = stored_records(folder)
    nested.command("Forget this photo's labels")
    nested.box(10, 10, 50, 50)
    nested.keys("Ctrl+Z", "Ctrl+Z")
    assert stored_records(folder) == before
    assert nested.banner == ""
    assert nested.editor.photo_labels.entry.done


def test_choosing_from_the_list_finishes_the_unfinished_polygon(nested):
    nested.keys("P")
    nested.click((10, 10), (40, 10), (40, 40))
    nested.view.panel.shapes.setCurrentIndex(nested.view.panel.shapes.model().index(0))
    assert len(nested.shapes) == 4
    assert nested.editor.photo_labels.sketch is None
    assert selected(nested) == ["utensil"]
