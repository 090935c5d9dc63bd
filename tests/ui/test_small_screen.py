"""The window on a screen of 1366 x 768."""

import pytest
import shapely
from PySide6.QtCore import QSize
from PySide6.QtWidgets import QApplication, QDialog

from epviewer.ui.shell.window import WINDOW_FRAME_SIZE
from epviewer.workspace.session import ViewKind
from tests.support.gui_driver import FakeModels
from tests.support.scene_segmenter import SceneSegmenter, add_shapes, polygon

TASK_BAR_SIZE = QSize(0, 40)
WINDOW_SIZE = QSize(1366, 768) - WINDOW_FRAME_SIZE - TASK_BAR_SIZE


@pytest.fixture
def user(new_user, folder):
    user = new_user(folder, models=FakeModels(segmenter=SceneSegmenter([])))
    user.window.resize(WINDOW_SIZE)
    add_shapes(user, polygon("table", shapely.box(100, 200, 500, 400), draft=True))
    return user


@pytest.mark.slow
def test_every_view_fits_with_its_whole_toolbar(user):
    toolbar = user.window.action_registry.toolbar
    for view in set(ViewKind) - {ViewKind.WELCOME}:
        user.session.show_view(view)
        QApplication.processEvents()
        assert user.window.size() == WINDOW_SIZE, view
        fallen_off = [
            action.text()
            for action in toolbar.actions()
            if action.isVisible() and not toolbar.widgetForAction(action).isVisible()
        ]
        assert fallen_off == [], view


def test_the_photo_keeps_its_size_and_place_with_every_tool(user):
    tools = user.session.tools
    viewport = user.canvas.viewport
    assert 640 * viewport.scale > 750
    for name, tool in tools.by_name.items():
        tools.activate(tool)
        user.wait()
        assert (user.canvas.viewport, user.window.size()) == (viewport, WINDOW_SIZE), name


def test_the_list_of_keys_fits(user):
    user.keys("F1")
    size = user.window.findChild(QDialog).sizeHint()
    assert size.boundedTo(WINDOW_SIZE) == size


def test_no_two_actions_of_a_view_share_a_key(user):
    for view in ViewKind:
        keys = [
            key
            for menu in user.window.action_registry.menu_specs
            if menu.view in (None, view)
            for action in menu.actions
            for key in action.shortcuts.split()
        ]
        assert [key for key in keys if keys.count(key) > 1] == [], view
