"""The Label view's Table menu."""

from functools import partial

from epviewer.ui.shell.action_context import ActionContext
from epviewer.ui.shell.action_spec import ActionSpec, MenuSpec
from epviewer.workspace.label import table_plane
from epviewer.workspace.session import ViewKind


def table_menu(context: ActionContext) -> MenuSpec:
    editor = context.session.editor
    estimator = context.session.plane_estimator
    clipboard = context.session.plane_clipboard

    def has_plane() -> bool:
        return editor.is_editable and editor.photo_labels.plane is not None

    def can_work_out() -> bool:
        return editor.is_editable and editor.photo_labels.plane is None

    def can_paste() -> bool:
        return editor.is_editable and clipboard.copier is not None

    actions = (
        ActionSpec(
            "Always show the grid",
            "Shift+T",
            estimator.toggle_grid,
            is_checked=lambda: estimator.always_shows_grid,
        ),
        ActionSpec(
            "Work out the homography",
            "Ctrl+T",
            partial(table_plane.work_out_plane, editor),
            can_work_out,
        ),
        ActionSpec("Copy the homography", "Ctrl+Shift+C", clipboard.copy, has_plane),
        ActionSpec("Paste the homography", "Ctrl+Shift+V", clipboard.paste, can_paste),
        ActionSpec(
            "Remove the homography", "", partial(table_plane.clear_plane, editor), has_plane
        ),
    )
    return MenuSpec("Table", ViewKind.LABEL, actions)
