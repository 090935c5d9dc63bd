import json
import os
import subprocess
import sys
from collections import Counter

import pytest
from PySide6.QtWidgets import QApplication, QDialog, QLabel, QMessageBox

import epviewer as package
from epviewer.ui.shell import preferences
from epviewer.ui.shell.tool_menu import TOOLS
from epviewer.ui.shell.transfer_dialogs import ExportDialog, TransferSummaryDialog
from epviewer.ui.widgets import controls
from epviewer.workspace.session import ViewKind
from tests.support.gui_driver import stored_records
from tests.support.paths import ROOT


def test_the_first_screen_says_what_to_do_and_a_project_is_remembered(new_user, folder):
    user = new_user()
    texts = [label.text() for label in user.window.findChildren(QLabel) if label.isVisible()]
    assert any("drop them here" in text for text in texts)
    user.drop(folder)
    assert user.canvas.isVisible()
    assert preferences.last_project() == folder


def test_no_key_has_two_actions_in_one_view(new_user):
    menus = new_user().window.action_registry.menu_specs
    for view in ViewKind:
        actions = [action for menu in menus if menu.view in (None, view) for action in menu.actions]
        key_counts = Counter(key for action in actions for key in action.shortcuts.split())
        assert max(key_counts.values()) == 1, view


def test_every_tool_has_a_row_in_the_menu(new_user):
    assert {tool.name for tool in TOOLS} == set(new_user().session.tools.by_name)


def test_the_shortcuts_dialog_lists_every_action_that_has_a_key(user):
    user.keys("F1")
    text = "".join(label.text() for label in user.window.findChild(QDialog).findChildren(QLabel))
    menus = user.window.action_registry.menu_specs
    actions = [action for menu in menus for action in menu.actions]
    assert all(action.title in text for action in actions if action.shortcuts and action.in_menu)
    assert len({action.title for action in actions}) == len(actions)


def test_the_help_menu_has_the_keys_and_the_version(user, monkeypatch):
    messages = []
    monkeypatch.setattr(QMessageBox, "about", lambda parent, title, text: messages.append(text))
    keys, about = user.window.action_registry.menus["Help"].actions()
    about.trigger()
    assert keys.text() == "Keys"
    assert package.__version__ in messages[0]


def test_a_narrow_list_drops_a_remark_rather_than_cut_it(qtbot):
    combo = controls.ValueComboBox(lambda _: None)
    qtbot.addWidget(combo)
    combo.set_options({"Entropy Pursuit (saved 2027-01-01)": 1}, 1)
    shown = []
    metrics = combo.fontMetrics()
    for as_wide_as in (2 * combo.currentText(), "Entropy Pursuit (saved 2027", "Entropy Purs"):
        combo.resize(metrics.horizontalAdvance(as_wide_as), 24)
        shown.append(combo.elided_text)
    assert shown[:2] == [combo.currentText(), "Entropy Pursuit"]
    assert shown[2].endswith("…")


def test_the_theme_changes_and_is_remembered(user):
    lightness = {}
    for name in ("Light", "Dark"):
        user.command(f"{name} theme")
        lightness[preferences.theme()] = user.window.grab().toImage().pixelColor(900, 3).lightness()
    assert lightness["light"] > 200 > 80 > lightness["dark"]
    QApplication.setPalette(QApplication.style().standardPalette())


@pytest.mark.slow
def test_labels_are_exported_and_imported_from_the_window(user, folder, tmp_path):
    user.box(10, 10, 90, 90)
    user.keys("Ctrl+E")
    dialog = user.window.findChild(ExportDialog)
    dialog.path_edit.setText(str(tmp_path / "o.json"))
    dialog.accept()
    user.wait()
    assert "Wrote 1 shape on 1 photo" in user.status
    drawn = stored_records(folder)
    coco = json.loads((tmp_path / "o.json").read_text())
    new_box = {"id": 99, "bbox": [200, 200, 50, 50]}
    ids = {name: coco["annotations"][0][name] for name in ("image_id", "category_id")}
    coco["annotations"].append(new_box | ids)
    (tmp_path / "o.json").write_text(json.dumps(coco))
    user.drop(tmp_path / "o.json")
    buttons = user.window.findChildren(TransferSummaryDialog)[-1].buttons.buttons()
    next(button for button in buttons if button.text() == "Import").click()
    user.wait()
    assert "Imported 1 shape" in user.status
    assert [shape.photo for shape in stored_records(folder)] == ["a2.png"] * 2
    user.command("Undo")
    assert stored_records(folder) == drawn


@pytest.mark.slow
def test_labelling_on_a_hidpi_screen_is_sharp_and_loads_only_what_it_needs(folder):
    script = """if True:
        import sys, pathlib, numpy, PIL.Image, epviewer.cli.main, epviewer.ui.app
        from tests.support.gui_driver import GuiDriver, wait_until
        app = epviewer.ui.app.ensure_application()
        folder = pathlib.Path(sys.argv[1])
        stripes = numpy.tile(numpy.uint8([0, 0, 255, 255]), (1200, 400))
        PIL.Image.fromarray(stripes).save(folder / "a2.png")
        print("alembic" in sys.modules)
        user = GuiDriver(folder)
        wait_until(lambda: "alembic.op" in sys.modules, 20)  # ahead of the first edit
        user.box(10, 10, 90, 90)
        levels = [user.colour_at((800 + x / 2, 600))[0] for x in range(16)]
        print(user.canvas.devicePixelRatioF(), max(levels) - min(levels) > 200, len(user.shapes))
        print({"torch", "numba", "pyqtgraph"} & {*sys.modules})
        user.window.close()
    """
    variables = {"QT_SCALE_FACTOR": "2", "XDG_CONFIG_HOME": str(folder)}
    process = subprocess.run(
        [sys.executable, "-c", script, folder],
        cwd=ROOT,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert process.stdout.split() == ["False", "2.0", "True", "1", "set()"], process.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack a display")
def test_with_no_display_the_window_says_what_to_use(epviewer, folder, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    code, (line,) = epviewer(folder)
    assert code == 1
    assert "epviewer detect" in line
