"""Selecting photos in the list, and editing all of them in one step."""

import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog

from epviewer.records.labels import PlaneAnnotation, Shape, ShapeKind, box_shape
from epviewer.records.project import CompleteLabel, PhotoEntry
from epviewer.store.edits import additions_of, assign_to_photo
from epviewer.ui.label.label_list import LabelColumn
from epviewer.ui.label.statistics_window import StatisticsWindow
from epviewer.ui.shell.photo_dialogs import MarkDoneDialog, RandomSplitDialog
from epviewer.workspace.project import bulk_editor
from tests.support.gui_driver import LEFT, PLAIN, SHIFT, choose_item, stored_records, wait_until
from tests.support.label_files import project_with, write_photo

CONTROL = Qt.KeyboardModifier.ControlModifier
TRIANGLE = (((0.0, 0.0), (40.0, 0.0), (0.0, 20.0)),)


def click_row(user, row, modifiers=PLAIN):
    photos = user.view.photos
    centre = photos.view.visualRect(photos.model.index(row)).center()
    QTest.mouseClick(photos.view.viewport(), LEFT, modifiers, centre)
    user.wait()


def splits_in(folder):
    return {entry.path: entry.split for entry in stored_records(folder, PhotoEntry) if entry.split}


def box(label, side=10, score=None):
    fields = {} if score is None else {"draft": True, "attributes": {"score": score}}
    return box_shape(label, np.array([0.0, 0, side, side]), **fields)


@pytest.fixture
def mixed(new_user, tmp_path):
    """A user at five photos, none of them done."""
    shapes = {
        "boxes": [box("plate"), box("plate", 40)],
        "doubtful": [box("plate", score=0.5), box("plate", 20, score=0.2)],
        "empty": [],
        "outlined": [Shape("table", ShapeKind.POLYGON, TRIANGLE), box("plate")],
        "sure": [box("plate", score=0.95)],
    }
    photos = {
        write_photo(tmp_path / f"{name}.png"): (rows, {"done": False})
        for name, rows in shapes.items()
    }
    project_with(tmp_path / "labels.epv", photos, ["plate", "table"])
    return new_user(tmp_path)


def test_control_and_shift_select_and_going_elsewhere_ends_the_selection(mixed):
    def selected():
        return [name[0] for name in mixed.session.many_photos.selected_names]

    click_row(mixed, 1)
    click_row(mixed, 3, SHIFT)
    assert (selected(), mixed.editor.photo_name) == (["d", "e", "o"], "doubtful.png")
    click_row(mixed, 2, CONTROL)
    click_row(mixed, 0, CONTROL)
    assert (selected(), mixed.view.photos.counts.text()) == (["b", "d", "o"], "3 of 5 selected")
    choose_item(mixed.view.photos.filter, "With boxes")
    assert selected() == ["b", "o"]  # nothing that is out of sight is edited
    choose_item(mixed.view.photos.filter, "All photos")
    mixed.keys("D")
    assert selected() == ["e"]


@pytest.mark.parametrize("is_large", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_split_of_new_photos_is_one_step(user, folder, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(bulk_editor, "MAX_SMALL_EDIT", 0)
    monkeypatch.setattr(QInputDialog, "getItem", lambda *_: ("val", True))
    (folder / "bad.png").write_text("no photo")
    user.keys("F5", "Ctrl+Shift+A", "Shift+U")
    assert splits_in(folder) == dict.fromkeys(["a2.png", "a10.png", "süd/b.png"], "val")
    assert "1 photo was left out" in user.banner
    assert user.editor.photo_index.totals.splits == ["val"]
    user.keys("Ctrl+Z")
    assert (splits_in(folder), user.editor.photo_index.totals.splits) == ({}, [])


@pytest.mark.slow
def test_the_user_draws_on_while_a_large_edit_is_written_undone_and_redone(
    mixed, tmp_path, monkeypatch
):
    def state():
        totals = mixed.editor.photo_index.totals
        assert totals.shape_counts["plate"] == len(
            stored_records(tmp_path, label="plate", draft=False)
        )
        assert totals.split_counts["val"] == len(splits_in(tmp_path))
        return len(splits_in(tmp_path)), totals.shape_counts["plate"]

    monkeypatch.setattr(bulk_editor, "MAX_SMALL_EDIT", 0)
    monkeypatch.setattr(bulk_editor, "MAX_SMALL_STEP_BYTES", 0)
    editor = mixed.editor
    mixed.keys("Ctrl+Shift+A")
    mixed.session.many_photos.set_split("val")
    wait_until(lambda: editor.edit_history.is_paused)
    editor.commit("Draw", additions_of(assign_to_photo([box("plate", 30)], editor.photo_name)))
    mixed.wait()
    states = [state()]
    for key in ("Ctrl+Z", "Ctrl+Z", "Ctrl+Y", "Ctrl+Y"):
        mixed.keys(key)
        states.append(state())
    assert states == [(5, 4), (5, 3), (0, 3), (5, 3), (5, 4)]

    mixed.session.many_photos.set_split("test")
    wait_until(lambda: editor.edit_history.is_paused)
    mixed.session.many_photos.bulk_editor.cancel()
    assert len(set(splits_in(tmp_path).values())) == 1  # whole or not at all
    assert not editor.edit_history.is_paused


def test_marking_many_asks_about_drafts_and_empty_photos(mixed, tmp_path):
    def done():
        return [entry.path[0] for entry in stored_records(tmp_path, PhotoEntry) if entry.done]

    before = stored_records(tmp_path)
    mixed.keys("Ctrl+Shift+A", "M")
    mixed.window.findChild(MarkDoneDialog).accept()
    assert (done(), stored_records(tmp_path)) == (["b", "o"], before)
    assert len(stored_records(tmp_path, CompleteLabel)) == 4

    mixed.keys("Ctrl+Z", "M")
    dialog = mixed.window.findChildren(MarkDoneDialog)[-1]
    dialog.with_drafted.setChecked(True)
    dialog.accept()
    assert done() == ["b", "d", "o", "s"]
    kept = stored_records(tmp_path, photo="doubtful.png")
    assert [(shape.score, shape.draft) for shape in kept] == [(0.5, False)]
    mixed.keys("Shift+M")
    assert (done(), stored_records(tmp_path, CompleteLabel)) == ([], [])
    mixed.keys("Ctrl+Z", "Ctrl+Z")
    assert sorted(stored_records(tmp_path), key=str) == sorted(before, key=str)


def test_filters_and_the_order_of_doubt(mixed):
    photos = mixed.view.photos
    for name, expected in {"Boxes only": "b", "No table": "bdes", "With drafts": "ds"}.items():
        choose_item(photos.filter, name)
        assert "".join(name[0] for name in photos.model.names) == expected
    choose_item(photos.filter, "All photos")
    choose_item(photos.order, "Most doubt first")
    assert "".join(name[0] for name in photos.model.names) == "dsbeo"
    click_row(mixed, 0)
    mixed.keys("D", "F5")
    assert (mixed.editor.photo_name, photos.model.names[0]) == ("sure.png", "doubtful.png")


def test_a_homography_is_copied_to_photos_of_its_size(user, folder):
    Image.new("RGB", (320, 240)).save(folder / "small.png")
    user.keys("F5", "C")
    user.click((150, 120), (490, 120), (590, 400), (50, 400))
    user.keys("V", "Ctrl+Shift+A")
    user.command("Copy this homography to the selected")
    planes = stored_records(folder, PlaneAnnotation)
    assert sorted(plane.photo for plane in planes) == ["a10.png", "a2.png", "süd/b.png"]
    assert len({plane.corners for plane in planes}) == 1
    assert "small.png: it has 320 x 240" in user.banner
    user.keys("Ctrl+Z")
    assert [plane.photo for plane in stored_records(folder, PlaneAnnotation)] == ["a2.png"]


@pytest.mark.slow
def test_a_random_split_has_its_shares_and_keeps_copies_together(new_user, tmp_path, rng):
    for number in range(16):
        coarse = Image.fromarray(rng.integers(256, size=(6, 8, 3), dtype=np.uint8))
        coarse.resize((320, 240), Image.Resampling.BICUBIC).save(tmp_path / f"{number}.png")
    for number in (0, 1):
        shutil.copy(tmp_path / f"{number}.png", tmp_path / f"copy {number}.png")
        Image.open(tmp_path / f"{number}.png").resize((200, 150)).save(tmp_path / f"x{number}.jpg")
    user = new_user(tmp_path)

    def split(seed, redo=False):
        user.command("Split at random")
        dialog = user.window.findChildren(RandomSplitDialog)[-1]
        dialog.percents["val"].setValue(30)
        dialog.percents["test"].setValue(20)
        dialog.seed.setValue(seed)
        dialog.redo_splits.setChecked(redo)
        dialog.accept()
        user.wait()
        return splits_in(tmp_path)

    first = split(seed=0)
    others = [split(seed, redo=True) for seed in (1, 2, 0)]
    assert others[0] != first == others[-1]
    for splits in others:
        assert Counter(splits.values()) == {"train": 10, "val": 6, "test": 4}
        for number in (0, 1):
            assert (
                splits[f"{number}.png"] == splits[f"copy {number}.png"] == splits[f"x{number}.jpg"]
            )

    tested = [name for name in first if first[name] == "test"]
    for name in tested:
        Image.open(tmp_path / name).save(tmp_path / f"later {name}.jpg")
    user.keys("F5")
    assert split(seed=5) == first | {f"later {name}.jpg": "test" for name in tested}


def test_a_hidden_label_is_neither_painted_nor_selected(user, folder):
    user.box(100, 100, 300, 300)
    user.keys("V", "Esc")
    shown = user.colour_at((200, 100))
    labels = user.view.panel.labels
    eye = labels.visualRect(labels.model().index(0, LabelColumn.SHOWN)).center()
    QTest.mouseClick(labels.viewport(), LEFT, PLAIN, eye)
    assert (user.colour_at((200, 100)) == user.colour_at((500, 400))).all()
    user.keys("Ctrl+A")
    assert not user.editor.selected_ids
    user.keys("Alt+H")
    assert (user.colour_at((200, 100)) == shown).all()
    assert not stored_records(folder)[0].hidden


def test_statistics_count_and_measure_by_label_and_split(mixed):
    mixed.type_in(mixed.view.panel.split, "val")
    mixed.command("Statistics")
    window = mixed.window.findChild(StatisticsWindow)
    wait_until(window.shapes.topLevelItemCount)
    rows = {line.split("\t")[0]: line.split("\t")[1:] for line in window.as_text().splitlines()}
    assert rows["no split"][:5] == ["4", "0", "3", "2", "1"]
    # Photos, shapes, drafts, boxes; small, medium, large; the sizes.
    assert rows["plate"] == ["2", "3", "2", "3", "2", "1", "0", "10", "10", "37"]
    assert rows["plate, val"][:3] == ["1", "2", "0"]
    assert rows["table"][-2] == "20"
    assert rows["table, val"][:2] == ["0", "0"]


@pytest.mark.parametrize("max_small", [400, pytest.param(0, marks=pytest.mark.slow)])
def test_imported_tables_get_their_homographies_in_one_step(
    mixed, tmp_path, monkeypatch, max_small
):
    monkeypatch.setattr(bulk_editor, "MAX_SMALL_EDIT", max_small)
    mixed.keys("Ctrl+Shift+A")
    mixed.command("Work out the homographies of the selected")
    assert [plane.photo for plane in stored_records(tmp_path, PlaneAnnotation)] == ["outlined.png"]
    assert "Worked out 1 homography" in mixed.status
    mixed.keys("Ctrl+Z")
    assert stored_records(tmp_path, PlaneAnnotation) == []
