"""Importing and exporting in the window."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtWidgets import QFileDialog

from epviewer.records.labels import Label, box_shape
from epviewer.store.edits import additions_of
from epviewer.ui.label.shape_list import ShapeList
from epviewer.ui.shell.transfer_dialogs import ExportDialog, TransferSummaryDialog
from tests.support.gui_driver import choose_item, stored_records, wait_until
from tests.support.label_files import BOX, boxes_in, write_labels, write_photo

SIZE = 640, 480


def visible_dialog(user, dialog_class):
    (dialog,) = [dialog for dialog in user.window.findChildren(dialog_class) if dialog.isVisible()]
    return dialog


def summary_of(user):
    return visible_dialog(user, TransferSummaryDialog)


def button_of(user, text):
    return next(button for button in summary_of(user).buttons.buttons() if button.text() == text)


def press(user, text):
    button_of(user, text).click()
    user.wait()


@pytest.mark.slow
def test_an_import_asks_for_what_it_lacks_and_is_undone_as_one(user, folder, tmp_path, monkeypatch):
    name = "<img src=x>.png"
    label = "<b>fork</b>"
    for label_format in ("voc", "labelme"):
        write_labels(label_format, tmp_path / "labels", {name: [(label, *BOX)]}, SIZE)
    chosen = [write_photo(tmp_path / "far" / name, SIZE).parent, tmp_path / "labels"]
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(chosen.pop()))
    user.command("Import a folder of labels")
    press(user, "Pascal VOC")
    assert name in summary_of(user).details.toPlainText()
    assert summary_of(user).headline.textFormat() is Qt.TextFormat.PlainText
    press(user, "Import")
    user.command("Undo")
    assert stored_records(folder) == []
    assert len(stored_records(folder, Label)) == 5
    user.command("Redo")
    press(user, "Find the photos…")
    press(user, "Import")
    assert boxes_in(folder) == {f"../far/{name}": [(label, *BOX)]}
    assert user.editor.photo_index.missing_names == set()
    assert "1 was there already" in user.status
    for _ in range(2):  # no step may use the photo's old name
        user.command("Undo")
        assert user.banner == ""


@pytest.mark.slow
def test_an_import_shows_its_changes_first_and_writes_nothing_if_cancelled(user, folder):
    (source,) = write_labels("cvat", folder, {"a2.png": [("glass", *BOX)]}, SIZE)
    user.drop(source)
    user.wait()
    assert "a2.png: added glass (1); becomes done" in summary_of(user).details.toPlainText()
    press(user, "Cancel")
    assert not (folder / "labels.epv").exists()


@pytest.mark.slow
def test_the_preview_offers_to_rescale(user, folder):
    (source,) = write_labels("cvat", folder, {"a2.png": [("glass", *BOX)]}, (320, 240))
    user.drop(source)
    user.wait()
    press(user, "Rescale the labels")
    press(user, "Import")
    assert boxes_in(folder) == {"a2.png": [("glass", *(2 * side for side in BOX))]}


@pytest.mark.parametrize("has_file", [False, True])
@pytest.mark.slow
def test_what_is_drawn_while_an_import_writes_is_kept(user, folder, has_file):
    (source,) = write_labels("cvat", folder, {"a2.png": [("glass", *BOX)]}, SIZE)
    if has_file:
        user.box(300, 300, 400, 400)
    user.session.transfers.import_from(source)
    user.wait()
    button_of(user, "Import").click()
    wait_until(lambda: user.editor.edit_history.is_paused)
    user.editor.commit("Draw", additions_of([box_shape("plate", BOX, id="mine", photo="a2.png")]))
    assert "mine" in [shape.id for shape in user.shapes]
    assert user.banner == ""
    user.wait()
    labels_after_undo = ["glass", "plate"] if has_file else ["glass"]
    assert len(stored_records(folder)) == len(user.shapes) == len(labels_after_undo) + 1
    user.command("Undo")
    assert sorted(shape.label for shape in stored_records(folder)) == labels_after_undo


def export_as(user, format_name, done_only=False):
    user.command("Export labels")
    dialog = visible_dialog(user, ExportDialog)
    choose_item(dialog.format_combo, format_name)
    dialog.done_only.setChecked(done_only)
    dialog.accept()
    user.wait()


def test_the_export_dialog_replaces_a_corrected_file_only_after_asking(user, tmp_path):
    user.box(100, 100, 200, 200)
    user.keys("W")
    export_as(user, "YOLO")
    press(user, "Close")
    file = tmp_path / "photos-yolo/labels/a2.txt"
    file.write_text("changed")
    for answer, is_written in (("Close", False), ("Export anyway", True)):
        export_as(user, "YOLO")
        press(user, answer)
        assert (file.read_text() != "changed") is is_written
    assert "Wrote 1 shape on 1 photo" in user.status


def test_the_export_dialog_shows_only_the_switches_that_the_format_heeds(user):
    user.command("Export labels")
    dialog = visible_dialog(user, ExportDialog)
    for format_name, shown in (("COCO JSON", dialog.done_only), ("YOLO", dialog.copy_photos)):
        choose_item(dialog.format_combo, format_name)
        assert [box for box in (dialog.copy_photos, dialog.done_only) if box.isVisible()] == [shown]


def test_the_export_dialog_can_leave_out_unfinished_photos(user):
    user.box(100, 100, 200, 200)
    user.keys("W")
    user.box(100, 100, 200, 200)
    export_as(user, "COCO JSON", done_only=True)
    assert "Wrote 1 shape on 1 photo" in user.status


@pytest.mark.parametrize("path", ["~nobody-at-all/labels.json", "x" * 300])
def test_the_export_dialog_names_a_path_that_cannot_be_used_and_stays_open(user, path):
    user.command("Export labels")
    dialog = user.window.findChild(ExportDialog)
    dialog.path_edit.setText(path)
    dialog.accept()
    assert user.banner.startswith(f"{path}: ")
    assert dialog.isVisible()


@pytest.mark.slow
def test_a_shape_s_tooltip_shows_imported_text_as_text(user, folder):
    (source,) = write_labels("voc", folder, {"a2.png": [("plate", *BOX)]}, SIZE)
    source.write_text(source.read_text().replace("<bndbox>", "<pose>&lt;h1>x</pose><bndbox>"))
    user.drop(source)
    user.wait()
    press(user, "Import")
    model = user.view.findChild(ShapeList).model()
    tooltip = model.data(model.index(0), Qt.ItemDataRole.ToolTipRole)
    assert "pose = <h1>x" in QTextDocumentFragment.fromHtml(tooltip).toPlainText()
