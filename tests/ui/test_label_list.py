"""The list of labels, and that its work does not grow with labels that are out of view."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from epviewer.records.labels import Label, box_shape
from epviewer.store.edits import additions_of
from epviewer.ui.label import photo_list
from epviewer.ui.label.label_list import LabelColumn, LabelRows
from epviewer.ui.label.shape_list import ShapeList
from epviewer.workspace.label.shape_edits import assign_to_photo
from tests.support.gui_driver import click, stored_records

LABEL_COUNT = 3000


@pytest.fixture
def crowded(user):
    labels = [Label(f"kind {number}", position=100 + number) for number in range(LABEL_COUNT)]
    user.editor.commit_to_project("Add labels", additions_of(labels))
    user.wait()
    return user


def cell(user, name, column):
    row = [label.name for label in user.editor.labels].index(name)
    return user.view.panel.labels.model().index(row, column)


def click_cell(user, name, column):
    table = user.view.panel.labels
    index = cell(user, name, column)
    table.scrollTo(index)
    click(table.viewport(), QPointF(table.visualRect(index).center()))
    user.wait()


def test_a_label_far_down_the_list_is_chosen_counted_and_ticked(crowded, folder):
    click_cell(crowded, "kind 2500", LabelColumn.NAME)
    crowded.box(10, 10, 50, 50)
    click_cell(crowded, "kind 2499", LabelColumn.COMPLETE)

    assert [shape.label for shape in stored_records(folder)] == ["kind 2500"]
    texts = [cell(crowded, "kind 2500", column).data() for column in LabelColumn]
    assert texts == ["", "kind 2500", "1", "1", "☐", ""]
    assert cell(crowded, "kind 2499", LabelColumn.COMPLETE).data() == "☑"
    assert crowded.view.panel.labels.currentIndex() == cell(crowded, "kind 2500", LabelColumn.NAME)


def test_edits_touch_only_the_labels_in_view(crowded, monkeypatch):
    rows_read = set()
    filters_made = []
    text = LabelRows.text

    def counted_text(rows, row, column):
        rows_read.add(row)
        return text(rows, row, column)

    monkeypatch.setattr(LabelRows, "text", counted_text)
    monkeypatch.setattr(photo_list, "PhotoFilter", lambda **fields: filters_made.append(fields))
    crowded.box(10, 10, 50, 50)
    crowded.keys("V", "Ctrl+A", "2", "Ctrl+Z", "W")
    assert 0 < len(rows_read) < 50
    assert filters_made == []


def test_neighbouring_shapes_are_selected_as_one_range(user):
    boxes = [box_shape("plate", [x, 10, x + 5, 20]) for x in range(300)]
    user.editor.commit("Add", additions_of(assign_to_photo(boxes, user.editor.photo_name)))
    user.editor.select(shape.id for row, shape in enumerate(user.shapes) if row != 100)
    ranges = user.view.panel.shapes.selectionModel().selection()
    assert [(rows.top(), rows.bottom()) for rows in ranges] == [(0, 99), (101, 299)]


def test_the_list_of_shapes_starts_at_its_top_on_another_photo(user):
    for _ in range(2):
        boxes = [box_shape("plate", np.array([x, 10.0, x + 5, 20])) for x in range(0, 600, 10)]
        user.editor.commit("Add", additions_of(assign_to_photo(boxes, user.editor.photo_name)))
        user.keys("D")
    user.keys("A")
    shape_list = user.window.findChild(ShapeList)
    shape_list.scrollToBottom()
    assert shape_list.verticalScrollBar().value() > 0
    user.keys("A")
    assert shape_list.verticalScrollBar().value() == 0
