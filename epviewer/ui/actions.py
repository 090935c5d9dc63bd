"""Every command of the window, as data. The menus, the toolbar and the key sheet come from here."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from epviewer.ui import dialogs, saving, transfer_dialogs
from epviewer.ui.action import Action, Menu, Test
from epviewer.ui.detector_actions import DETECTOR_MENUS
from epviewer.ui.history_dialog import HistoryDialog
from epviewer.workspace import label_edits, measuring, shape_edits
from epviewer.workspace.desk import View

if TYPE_CHECKING:
    from epviewer.ui.window import Window


def _is_open(w: "Window") -> object:
    return w.bench.ledger


def _editable(w: "Window") -> object:
    return w.bench.editable


def _selected(w: "Window") -> object:
    return w.bench.editable and w.bench.selection


def _has_drafts(w: "Window") -> object:
    return w.bench.editable and w.desk.suggesting.drafts


def _has_label(w: "Window") -> object:
    return w.bench.label


def _edit(title: str, keys: str, edit: Callable[..., None], enabled: Test = _selected) -> Action:
    return Action(title, keys, lambda w: edit(w.bench), enabled)


def _view(view: View, key: str) -> Action:
    def shown(w: "Window") -> bool:
        return w.desk.view is view

    return Action(view.value, key, lambda w: w.desk.show(view), _is_open, view.value.lower(), shown)


def _tool(name: str, key: str) -> Action:
    def take(w: "Window") -> None:
        w.desk.suggesting.take(getattr(w.desk.tools, name))

    def in_hand(w: "Window") -> bool:
        return w.desk.tools.current is getattr(w.desk.tools, name)

    return Action(name.capitalize(), key, take, icon=name, checked=in_hand)


def _nudge(key: str, right: int, down: int, pixels: int) -> Action:
    def run(w: "Window") -> None:
        w.desk.tools.nudge(right * pixels, down * pixels)

    title, keys = f"Nudge {key.lower()} by {pixels}", f"{'Shift+' * (pixels > 1)}{key}"
    return Action(title, keys, run, _editable, listed=False)


def _digit(number: int) -> Action:
    def run(w: "Window") -> None:
        shape_edits.choose_label(w.bench, w.bench.labels[number].name)

    def exists(w: "Window") -> bool:
        return number < len(w.bench.labels)

    return Action(f"Label {number + 1}", str((number + 1) % 10), run, exists, listed=False)


def _theme(name: str) -> Action:
    title = f"{name.capitalize()} theme"
    return Action(title, "", lambda w: w.set_theme(name), checked=lambda w: w.theme == name)


_ARROWS = (("Left", -1, 0), ("Right", 1, 0), ("Up", 0, -1), ("Down", 0, 1))

# fmt: off
MENUS = (
    Menu("File", None, (
        Action("Open photo", "Ctrl+O", dialogs.open_photo),
        Action("Open folder", "Ctrl+Shift+O", dialogs.open_folder),
        Action("Open project", "", dialogs.open_project),
        Action("Open the demo", "", lambda w: w.open_demo()),
        Action("Import labels", "Ctrl+I", transfer_dialogs.import_file, _is_open),
        Action("Import a folder of labels", "Ctrl+Shift+I", transfer_dialogs.import_folder,
               _is_open),
        Action("Export labels", "Ctrl+E", lambda w: transfer_dialogs.ExportDialog(w).open(),
               _is_open),
        Action("Export this view", "Ctrl+Shift+E", lambda w: saving.export_widget(w.page),
               _is_open),
        Action("History", "Ctrl+Shift+H", lambda w: HistoryDialog(w, w.desk).open(), _is_open),
        Action("Save the project elsewhere", "", dialogs.save_copy, _is_open),
        Action("Quit", "Ctrl+Q", lambda w: w.close()),
    )),
    Menu("View", None, (
        _view(View.LABEL, "Ctrl+1"),
        _view(View.PURSUE, "Ctrl+2"),
        _view(View.COMPARE, "Ctrl+3"),
        _view(View.EVALUATE, "Ctrl+4"),
        _view(View.MODEL, "Ctrl+5"),
        Action("Fit", "F", lambda w: w.fit(), lambda w: w.bench.picture),
        _theme("dark"),
        _theme("light"),
    )),
    Menu("Photo", None, (
        Action("Previous photo", "A PgUp", lambda w: w.bench.turn(-1), _is_open),
        Action("Next photo", "D PgDown", lambda w: w.bench.turn(1), _is_open),
        Action("Next unlabelled", "U", lambda w: w.bench.next_unlabelled(), _is_open),
        Action("Done, and next", "W Ctrl+Return", lambda w: w.desk.finish_photo(),
               lambda w: _editable(w) and w.desk.view is View.LABEL),
        Action("Look for photos again", "F5", lambda w: w.bench.rescan(), _is_open),
        _edit("Forget this photo's labels", "", label_edits.forget_photo, lambda w: w.bench.name),
    )),
    Menu("Edit", View.LABEL, (
        Action("Undo", "Ctrl+Z", lambda w: w.desk.tools.undo(), _is_open,
               "undo", worded=False),
        Action("Redo", "Ctrl+Shift+Z Ctrl+Y", lambda w: w.bench.redo(),
               lambda w: w.bench.ledger and w.bench.ledger.undone, "redo", worded=False),
        Action("Finish the shape", "Return Enter", lambda w: w.desk.tools.current.finish(),
               _editable),
        Action("Cancel", "Esc", lambda w: w.desk.tools.escape()),
        _edit("Select all", "Ctrl+A", shape_edits.select_all, _editable),
        _edit("Copy", "Ctrl+C", shape_edits.copy),
        _edit("Paste", "Ctrl+V", shape_edits.paste, lambda w: _editable(w) and w.bench.clipboard),
        _edit("Duplicate", "Ctrl+D", shape_edits.duplicate),
        _edit("Delete", "Del Backspace", shape_edits.delete),
        _edit("Join into one", "J", shape_edits.join),
        _edit("Split into parts", "Shift+J", shape_edits.split),
        _edit("Lock or unlock", "K", shape_edits.toggle_lock),
        _edit("Hide or show", "H", shape_edits.toggle_hidden),
        _edit("Show all", "Shift+H", shape_edits.show_all, _editable),
        Action("Attributes", "I", dialogs.set_attributes, lambda w: len(w.bench.selection) == 1),
        _edit("Remove the homography", "", measuring.clear_plane, lambda w: w.bench.sheet.plane),
        *(_nudge(*arrow, pixels) for pixels in (1, 10) for arrow in _ARROWS),
    )),
    Menu("Tools", View.LABEL, (
        _tool("select", "V"),
        _tool("polygon", "P"),
        _tool("box", "B"),
        _tool("ellipse", "E"),
        _tool("segment", "S"),
        _tool("corners", "C"),
        _tool("ruler", "R"),
        Action("Zoom in", "+ =", lambda w: w.label_view.canvas.zoom(1.5)),
        Action("Zoom out", "-", lambda w: w.label_view.canvas.zoom(1 / 1.5)),
        Action("Brighter", "]", lambda w: w.label_view.canvas.brighten(1)),
        Action("Darker", "[", lambda w: w.label_view.canvas.brighten(-1)),
        Action("Names on shapes", "T", lambda w: w.label_view.canvas.toggle_names(),
               checked=lambda w: w.label_view.canvas.names_shown),
        Action("Search the photos", "Ctrl+F", lambda w: w.label_view.photos.search.setFocus()),
    )),
    Menu("Labels", View.LABEL, (
        Action("New label", "L", lambda w: w.label_view.panel.new_label.setFocus()),
        Action("Rename label", "F2", dialogs.rename_label, _has_label),
        Action("Merge label", "", dialogs.merge_label, lambda w: len(w.bench.labels) > 1),
        Action("Label colour", "", dialogs.set_colour, _has_label),
        Action("Label synonyms", "", dialogs.set_synonyms, _has_label),
        Action("Move label to the top", "", dialogs.move_label_to_top, _has_label),
        Action("Delete label", "", dialogs.delete_label, _has_label),
        *map(_digit, range(10)),
    )),
    Menu("Drafts", View.LABEL, (
        Action("Suggest", "G", lambda w: w.desk.suggesting.suggest(),
               lambda w: _editable(w) and not w.desk.suggesting.jobs.pending, "suggest"),
        Action("Accept", "Y", lambda w: w.desk.suggesting.accept(), _has_drafts, "accept"),
        Action("Fix", "X", lambda w: w.desk.suggesting.fix(), _has_drafts, "fix"),
        Action("Reject", "N", lambda w: w.desk.suggesting.reject(), _has_drafts, "reject"),
        Action("Accept all", "Shift+Y", lambda w: w.desk.suggesting.accept(True), _has_drafts),
        Action("Reject all", "Shift+N", lambda w: w.desk.suggesting.reject(True), _has_drafts),
    )),
    *DETECTOR_MENUS,
    Menu("Help", None, (
        Action("Keys", "F1 ?", lambda w: w.show_keys()),
        Action("About", "", dialogs.about),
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
