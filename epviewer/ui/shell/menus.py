"""Every command of the window, as data. The menus, the toolbar and the key sheet come from here."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from epviewer.ui.figures import saving
from epviewer.ui.shell import dialogs, transfer_dialogs
from epviewer.ui.shell.action_spec import ActionPredicate, ActionSpec, MenuSpec
from epviewer.ui.shell.detector_menus import DETECTOR_MENUS
from epviewer.ui.shell.history_dialog import HistoryDialog
from epviewer.workspace.label import label_edits, shape_edits, table_plane
from epviewer.workspace.session import ViewKind

if TYPE_CHECKING:
    from epviewer.ui.shell.window import MainWindow


def _is_open(w: "MainWindow") -> object:
    return w.editor.edit_history


def _editable(w: "MainWindow") -> object:
    return w.editor.is_editable


def _selected(w: "MainWindow") -> object:
    return w.editor.is_editable and w.editor.selected_ids


def _has_drafts(w: "MainWindow") -> object:
    return w.editor.is_editable and w.session.suggester.drafts


def _has_label(w: "MainWindow") -> object:
    return w.editor.current_label


def _edit(
    title: str, keys: str, edit: Callable[..., None], enabled: ActionPredicate = _selected
) -> ActionSpec:
    return ActionSpec(title, keys, lambda w: edit(w.editor), enabled)


def _view(view: ViewKind, key: str) -> ActionSpec:
    def shown(w: "MainWindow") -> bool:
        return w.session.view is view

    return ActionSpec(
        view.value, key, lambda w: w.session.show_view(view), _is_open, view.value.lower(), shown
    )


def _tool(name: str, key: str) -> ActionSpec:
    def take(w: "MainWindow") -> None:
        w.session.suggester.activate_tool(getattr(w.session.tools, name))

    def in_hand(w: "MainWindow") -> bool:
        return w.session.tools.current is getattr(w.session.tools, name)

    return ActionSpec(name.capitalize(), key, take, icon=name, is_checked=in_hand)


def _nudge(key: str, right: int, down: int, pixels: int) -> ActionSpec:
    def run(w: "MainWindow") -> None:
        w.session.tools.nudge(right * pixels, down * pixels)

    title = f"Nudge {key.lower()} by {pixels}"
    keys = f"{'Shift+' * (pixels > 1)}{key}"
    return ActionSpec(title, keys, run, _editable, in_menu=False)


def _digit(number: int) -> ActionSpec:
    def run(w: "MainWindow") -> None:
        shape_edits.choose_label(w.editor, w.editor.labels[number].name)

    def exists(w: "MainWindow") -> bool:
        return number < len(w.editor.labels)

    return ActionSpec(f"Label {number + 1}", str((number + 1) % 10), run, exists, in_menu=False)


def _theme(name: str) -> ActionSpec:
    title = f"{name.capitalize()} theme"
    return ActionSpec(title, "", lambda w: w.set_theme(name), is_checked=lambda w: w.theme == name)


_ARROWS = (("Left", -1, 0), ("Right", 1, 0), ("Up", 0, -1), ("Down", 0, 1))

# fmt: off
MENUS = (
    MenuSpec("File", None, (
        ActionSpec("Open photo", "Ctrl+O", dialogs.open_photo),
        ActionSpec("Open folder", "Ctrl+Shift+O", dialogs.open_folder),
        ActionSpec("Open project", "", dialogs.open_project),
        ActionSpec("Open the demo", "", lambda w: w.open_demo()),
        ActionSpec("Import labels", "Ctrl+I", transfer_dialogs.import_file, _is_open),
        ActionSpec("Import a folder of labels", "Ctrl+Shift+I", transfer_dialogs.import_folder,
               _is_open),
        ActionSpec("Export labels", "Ctrl+E", lambda w: transfer_dialogs.ExportDialog(w).open(),
               _is_open),
        ActionSpec("Export this view", "Ctrl+Shift+E", lambda w: saving.export_widget(w.current_page),
               _is_open),
        ActionSpec("History", "Ctrl+Shift+H", lambda w: HistoryDialog(w, w.session).open(), _is_open),
        ActionSpec("Save the project elsewhere", "", dialogs.save_copy, _is_open),
        ActionSpec("Quit", "Ctrl+Q", lambda w: w.close()),
    )),
    MenuSpec("View", None, (
        _view(ViewKind.LABEL, "Ctrl+1"),
        _view(ViewKind.PURSUE, "Ctrl+2"),
        _view(ViewKind.COMPARE, "Ctrl+3"),
        _view(ViewKind.EVALUATE, "Ctrl+4"),
        _view(ViewKind.MODEL, "Ctrl+5"),
        ActionSpec("Fit", "F", lambda w: w.zoom_to_fit(), lambda w: w.editor.loaded_photo),
        _theme("dark"),
        _theme("light"),
    )),
    MenuSpec("Photo", None, (
        ActionSpec("Previous photo", "A PgUp", lambda w: w.editor.go_by_offset(-1), _is_open),
        ActionSpec("Next photo", "D PgDown", lambda w: w.editor.go_by_offset(1), _is_open),
        ActionSpec("Next unlabelled", "U", lambda w: w.editor.go_to_next_unlabelled(), _is_open),
        ActionSpec("Done, and next", "W Ctrl+Return", lambda w: w.session.finish_photo(),
               lambda w: _editable(w) and w.session.view is ViewKind.LABEL),
        ActionSpec("Look for photos again", "F5", lambda w: w.editor.rescan(), _is_open),
        _edit("Forget this photo's labels", "", label_edits.forget_photo, lambda w: w.editor.photo_name),
    )),
    MenuSpec("Edit", ViewKind.LABEL, (
        ActionSpec("Undo", "Ctrl+Z", lambda w: w.session.tools.undo(), _is_open,
               "undo", shows_text=False),
        ActionSpec("Redo", "Ctrl+Shift+Z Ctrl+Y", lambda w: w.editor.redo(),
               lambda w: w.editor.edit_history and w.editor.edit_history.redo_stack, "redo", shows_text=False),
        ActionSpec("Finish the shape", "Return Enter", lambda w: w.session.tools.current.finish(),
               _editable),
        ActionSpec("Cancel", "Esc", lambda w: w.session.tools.escape()),
        _edit("Select all", "Ctrl+A", shape_edits.select_all, _editable),
        _edit("Copy", "Ctrl+C", shape_edits.copy_selected),
        _edit("Paste", "Ctrl+V", shape_edits.paste, lambda w: _editable(w) and w.editor.clipboard),
        _edit("Duplicate", "Ctrl+D", shape_edits.duplicate_selected),
        _edit("Delete", "Del Backspace", shape_edits.delete_selected),
        _edit("Join into one", "J", shape_edits.join_selected),
        _edit("Split into parts", "Shift+J", shape_edits.split_selected),
        _edit("Lock or unlock", "K", shape_edits.toggle_lock),
        _edit("Hide or show", "H", shape_edits.toggle_hidden),
        _edit("Show all", "Shift+H", shape_edits.show_all, _editable),
        ActionSpec("Attributes", "I", dialogs.set_attributes, lambda w: len(w.editor.selected_ids) == 1),
        _edit("Remove the homography", "", table_plane.clear_plane, lambda w: w.editor.photo_labels.plane),
        *(_nudge(*arrow, pixels) for pixels in (1, 10) for arrow in _ARROWS),
    )),
    MenuSpec("Tools", ViewKind.LABEL, (
        _tool("select", "V"),
        _tool("polygon", "P"),
        _tool("box", "B"),
        _tool("ellipse", "E"),
        _tool("segment", "S"),
        _tool("corners", "C"),
        _tool("ruler", "R"),
        ActionSpec("Zoom in", "+ =", lambda w: w.label_view.canvas.zoom(1.5)),
        ActionSpec("Zoom out", "-", lambda w: w.label_view.canvas.zoom(1 / 1.5)),
        ActionSpec("Brighter", "]", lambda w: w.label_view.canvas.brighten(1)),
        ActionSpec("Darker", "[", lambda w: w.label_view.canvas.brighten(-1)),
        ActionSpec("Names on shapes", "T", lambda w: w.label_view.canvas.toggle_names(),
               is_checked=lambda w: w.label_view.canvas.shows_names),
        ActionSpec("Search the photos", "Ctrl+F", lambda w: w.label_view.photos.search.setFocus()),
    )),
    MenuSpec("Labels", ViewKind.LABEL, (
        ActionSpec("New label", "L", lambda w: w.label_view.panel.new_label.setFocus()),
        ActionSpec("Rename label", "F2", dialogs.rename_label, _has_label),
        ActionSpec("Merge label", "", dialogs.merge_label, lambda w: len(w.editor.labels) > 1),
        ActionSpec("Label colour", "", dialogs.set_colour, _has_label),
        ActionSpec("Label synonyms", "", dialogs.set_synonyms, _has_label),
        ActionSpec("Move label to the top", "", dialogs.move_label_to_top, _has_label),
        ActionSpec("Delete label", "", dialogs.delete_label, _has_label),
        *map(_digit, range(10)),
    )),
    MenuSpec("Drafts", ViewKind.LABEL, (
        ActionSpec("Suggest", "G", lambda w: w.session.suggester.suggest(),
               lambda w: _editable(w) and not w.session.suggester.jobs.pending, "suggest"),
        ActionSpec("Accept", "Y", lambda w: w.session.suggester.accept(), _has_drafts, "accept"),
        ActionSpec("Fix", "X", lambda w: w.session.suggester.start_fixing(), _has_drafts, "fix"),
        ActionSpec("Reject", "N", lambda w: w.session.suggester.reject(), _has_drafts, "reject"),
        ActionSpec("Accept all", "Shift+Y", lambda w: w.session.suggester.accept(True), _has_drafts),
        ActionSpec("Reject all", "Shift+N", lambda w: w.session.suggester.reject(True), _has_drafts),
    )),
    *DETECTOR_MENUS,
    MenuSpec("Help", None, (
        ActionSpec("Keys", "F1 ?", lambda w: w.show_shortcuts()),
        ActionSpec("About", "", dialogs.show_about),
    )),
)
# fmt: on

# What the pointer does, for the key sheet.
GESTURES = (
    ("Zoom at the pointer", "Wheel"),
    ("Pan", "Right, middle or Space drag"),
    ("Select more", "Shift+click, Shift+drag"),
    ("Insert a vertex", "Drag or double-click an edge"),
    ("Delete a vertex", "Right-click it"),
    ("Pursue: a detection's grounds", "Click it"),
    ("Pursue: ask an annocell", "Double-click"),
    ("Export one picture", "Right-click it"),
)
